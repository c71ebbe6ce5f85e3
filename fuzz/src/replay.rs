//! Simulates what a reader accepted, since its values reach the arithmetic only there.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{PodScalerSpec, Scaler};
use leeboard_sim::{Model, Scenario, Series};
use serde_json::Value;

/// A larger replay is slow, which is no fault.
const LONGEST: SignedDuration = SignedDuration::from_mins(5);
const MOST_PODS: u32 = 1000;
const INTERVAL: SignedDuration = SignedDuration::from_secs(60);

pub fn scaler(object: &Value) -> Option<Scaler> {
    let spec: PodScalerSpec = Invalid::parse("spec", &object["spec"].to_string()).ok()?;
    let mut scaler = spec.resolve("web".into(), &BTreeMap::new(), INTERVAL).ok()?;
    scaler.policy.interval = INTERVAL;
    Some(scaler)
}

pub fn replay(scaler: &Scaler, zones: &[Series]) {
    let is_short = |zone: &Series| match zone.points[..] {
        [(first, _), .., (last, _)] => last.duration_since(first) <= LONGEST,
        _ => true,
    };
    if scaler.policy.max > MOST_PODS || !zones.iter().any(is_short) {
        return;
    }
    let model = Model { mean_pods: Some(2.0), ..Model::default() };
    let scenario = Scenario { model, ..Scenario::new(scaler, zones) };
    for outcome in scenario.compare(&|_| {}).iter().flat_map(|report| &report.policies) {
        let is_sound = (0.0..=100.000_001).contains(&outcome.unserved_percent) && outcome.mean_pods.is_finite();
        assert!(
            is_sound,
            "{} leaves {}% unserved with {} pods",
            outcome.name, outcome.unserved_percent, outcome.mean_pods
        );
    }
}
