//! Times `simulate` on 11 and 110 days of three made-up zones, with the HPA baseline alone as the peer.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::Instant;

use jiff::SignedDuration;
use leeboard_api::pod_scaler::PodScalerSpec;
use leeboard_sim::{AutoscalerKind, Scenario, example};

const RUNS: usize = 3;

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    black_box(work());
    started.elapsed().as_secs_f64()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // `cargo test --all-targets` also runs this file, unoptimized and without the flag.
    if !std::env::args().any(|arg| arg == "--bench") {
        return Ok(());
    }
    let mut manifest: serde_json::Value = serde_json::from_str(example::MANIFEST)?;
    let spec: PodScalerSpec = serde_json::from_value(manifest["spec"].take())?;
    let scaler = spec.resolve("example".into(), &BTreeMap::new(), SignedDuration::from_secs(15))?;
    let loads = [example::load(11), example::load(110)];

    // The sizes alternate, so that a busy spell of the machine slows both.
    let mut best = [(f64::MAX, f64::MAX); 2];
    for _ in 0..RUNS {
        for (load, (all, hpa)) in loads.iter().zip(&mut best) {
            let scenario = Scenario::new(&scaler, load);
            *all = all.min(seconds(|| scenario.compare(&|_| {}).expect("the example is valid")));
            *hpa = hpa.min(seconds(|| scenario.replay(AutoscalerKind::Hpa).expect("the example is valid")));
        }
    }
    println!("best of {RUNS}  whole report  one HPA alone");
    for (days, (all, hpa)) in [11, 110].into_iter().zip(best) {
        println!("{days:>4} days  {all:>10.3} s  {hpa:>11.3} s");
    }
    let (short, growth) = (best[0].0, best[1].0 / best[0].0);
    println!("ten times the load takes {growth:.2} times as long");
    if short >= 2.0 || growth > 12.0 {
        return Err("11 days must take under 2 s, and 110 days at most 12 times as long".into());
    }
    Ok(())
}
