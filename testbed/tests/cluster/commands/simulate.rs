//! The simulator against the control plane that it models.

use serde_json::Value;
use testbed::{ZONES, offline, scenario};

/// Cores in each zone, a minute apart. The load moves, grows and falls.
const TRACE: [[f64; 3]; 4] = [[3.2, 3.2, 3.2], [6.4, 1.6, 1.6], [1.6, 5.5, 3.9], [2.3, 3.1, 0.7]];

#[test]
fn a_trace_leads_to_the_same_splits_in_the_simulator_and_on_the_cluster() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 12).spread()).await?;
        let spec = web.scaler().zoned().exact().unlimited();
        let dir = tempfile::tempdir()?;
        let (manifest, trace) = (dir.path().join("web.json"), dir.path().join("load.csv"));
        std::fs::write(&manifest, spec.manifest.to_string())?;
        web.set_load(&TRACE[0]);
        env.autoscale(spec).await?;

        let mut csv = format!("time,{}\n", ZONES.join(","));
        for (minute, load @ [a, b, c]) in TRACE.iter().enumerate() {
            csv += &format!("2025-01-06T00:0{minute}:00Z,{a},{b},{c}\n");
            if minute == 0 {
                continue;
            }
            std::fs::write(&trace, &csv)?;
            let (manifest, trace) = (manifest.to_string_lossy(), trace.to_string_lossy());
            let model = ["--interval=1s", "--startup=1s", "--metric-delay=0s", "--pod-capacity=1"];
            let args = [["simulate", &manifest, "--trace", &trace], model].concat();
            let mut report: Value = serde_json::from_str(&offline(&[&args[..], &["-o", "json"]].concat()).await?)?;
            let split: Vec<usize> = serde_json::from_value(report["policies"][0]["finalSplit"].take())?;
            web.set_load(load);
            web.settles_as(&split).await?;
        }
        assert_eq!(web.split(), [3, 4, 1]);
        Ok(())
    });
}
