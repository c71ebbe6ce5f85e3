//! `leeboard explain`, beside what the controller did.

use serde_json::{Value, json};
use testbed::{ZONES, eventually, offline, scenario};

#[test]
fn a_user_who_may_only_get_the_scaler_sees_the_arithmetic_behind_the_real_split() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[3.0, 1.5, 1.5]);
        let scaler = env.autoscale(web.scaler().zoned()).await?;

        let only_get = ["--verb=get", "--resource=podscalers.leeboard.dev", "--resource-name=web"];
        env.kubectl(&[&["create", "role", "reader"], &only_get[..]].concat()).await?;
        env.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=reader"]).await?;
        let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(env.cluster.plane.kubeconfig())?)?;
        kubeconfig["users"][0]["user"]["as"] = "reader".into();
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, kubeconfig.to_string())?;
        let path = file.path().display().to_string();
        let flags = ["explain", "--kubeconfig", &path, "-n", &env.namespace];
        let explain = |subject: &'static str| async move { offline(&[&flags[..], &[subject]].concat()).await };

        web.settles_as(&[4, 2, 2]).await?;
        let expected = [
            "Had 8 replicas, wants 8; the plan is to keep 8".to_owned(),
            "75% ÷ 80% × 4 pods = 3.75".to_owned(),
            format!("{} 4 4 4 4 4", ZONES[0]),
            format!("{} 2 2 2 2 2", ZONES[1]),
            format!("{} 2 2 2 2 2", ZONES[2]),
        ];
        eventually("explain to show the split", || async {
            let page = explain("podscaler/web").await?;
            let words = page.split_whitespace().collect::<Vec<_>>().join(" ");
            anyhow::ensure!(expected.iter().all(|part| words.contains(part)) && !page.contains("Warning"), "{page}");
            Ok(())
        })
        .await?;
        let refusal = format!("{:#}", explain("podscaler/other").await.unwrap_err());
        assert!(refusal.contains("`get` on podscalers.leeboard.dev"), "{refusal}");

        leeboard.signal("TERM")?;
        leeboard.exit().await?;
        scaler.patch(json!({"spec": {"maxReplicas": 7}})).await?;
        let page = explain("podscaler/web").await?;
        assert!(page.contains("has not seen the latest spec"), "{page}");
        Ok(())
    });
}
