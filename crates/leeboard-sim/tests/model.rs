//! The model and its baselines, on generated load.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{PodScalerSpec, Scaler};
use leeboard_sim::{Model, Report, Series, Traffic, example, simulate};

const ZONED: &str = r#""maxReplicas": 1000, "zones": {}"#;

/// With no `metrics`, the target is 80% CPU.
fn scaler(fields: &str) -> Scaler {
    let spec = format!(r#"{{"scaleTargetRef": {{"kind": "Deployment", "name": "web"}}, {fields}}}"#);
    let spec: PodScalerSpec = Invalid::parse("spec", &spec).unwrap();
    spec.resolve("web".into(), &BTreeMap::new(), SignedDuration::from_secs(15)).unwrap()
}

/// Each stage lasts 20 minutes.
fn stages<const N: usize>(loads: &[[f64; N]]) -> Vec<Series> {
    let time = |stage: usize| Timestamp::from_second(1200 * stage as i64).unwrap();
    let points = |zone: usize| loads.iter().enumerate().map(|(stage, load)| (time(stage), load[zone])).collect();
    (0..N).map(|zone| Series { name: format!("z{zone}"), points: points(zone) }).collect()
}

fn replay(fields: &str, zones: &[Series], model: Model) -> Report {
    simulate(&scaler(fields), zones, &model, &|_| {}).unwrap()
}

#[test]
fn steady_even_load_is_served_without_churn() {
    let report = replay(ZONED, &stages(&[[8.0; 3]; 2]), Model::default());
    let scores = report.policies.iter().map(|one| (one.name, one.unserved_percent, one.mean_pods, one.pod_churn));
    let expected = [("leeboard", 30.0), ("hpa", 30.0), ("hpa-per-zone", 30.0), ("hindsight", 24.0)];
    assert_eq!(scores.collect::<Vec<_>>(), expected.map(|(name, pods)| (name, 0.0, pods, 0)));
}

#[test]
fn one_hpa_never_sees_a_hot_zone_unless_traffic_is_spread() {
    let zones = stages(&[[16.0, 4.0, 4.0]; 2]);
    let local = replay(ZONED, &zones, Model::default());
    assert_eq!((local.policies[0].unserved_percent, &local.policies[0].final_split[..]), (0.0, &[20, 5, 5][..]));
    assert_eq!((local.policies[1].unserved_percent, local.policies[1].minutes_overloaded), (25.0, 40.0));
    // An even spread first gives the hot zone its 16 pods at 16, 15 and 15.
    assert!((46.0..=48.0).contains(&local.equal_hpa.unwrap().mean_pods));

    let spread = replay(ZONED, &zones, Model { traffic: Traffic::Spread, ..Model::default() });
    assert!(spread.policies.iter().all(|one| one.unserved_percent == 0.0));
}

#[test]
fn a_step_is_unserved_for_the_metric_delay_and_the_start_up() {
    for (startup, delay, minutes) in [(60, 30, 1.5), (120, 60, 3.0), (0, 0, 0.0)] {
        let (startup, metric_delay) = (SignedDuration::from_secs(startup), SignedDuration::from_secs(delay));
        let report = replay(ZONED, &stages(&[[8.0], [12.0]]), Model { startup, metric_delay, ..Model::default() });
        for one in &report.policies[..3] {
            assert_eq!(one.minutes_overloaded, minutes, "{}", one.name);
        }
    }
}

#[test]
fn the_bounds_of_the_manifest_hold_for_leeboard_and_the_hpa() {
    let report = replay(r#""maxReplicas": 12, "zones": {}"#, &stages(&[[1.0; 3], [8.0; 3]]), Model::default());
    assert!(report.policies[..2].iter().all(|one| one.final_split == [4, 4, 4]));
}

#[test]
fn mean_pods_makes_the_unit_of_a_trace_irrelevant() {
    let model = Model { mean_pods: Some(8.0), ..Model::default() };
    let report = replay(ZONED, &stages(&[[0.5, 4096.0]; 2]), model);
    assert_eq!(report.policies[0].final_split, [10, 10]);
}

#[test]
fn leeboard_serves_as_much_as_an_hpa_in_each_zone_and_far_more_than_one() {
    let report = replay(ZONED, &example::load(2), Model::default());
    let [leeboard, hpa, per_zone, _] = &report.policies[..] else { panic!("four policies") };
    let scores: Vec<_> = report.policies.iter().map(|one| (one.unserved_percent, one.mean_pods)).collect();
    assert!(leeboard.unserved_percent * 30.0 <= hpa.unserved_percent, "{scores:?}");
    assert!(leeboard.unserved_percent <= 1.1 * per_zone.unserved_percent, "{scores:?}");
    assert!(leeboard.mean_pods <= 1.02 * per_zone.mean_pods, "{scores:?}");
}

#[test]
fn load_that_cannot_be_replayed_is_refused_with_the_cause() {
    let mut apart = stages(&[[1.0; 2]; 2]);
    apart[1].points.iter_mut().for_each(|(time, _)| *time += SignedDuration::from_hours(24));
    let cases = [(apart, "no time in common"), (stages(&[[1.0]]), "two values"), (stages(&[[1e9]; 2]), "--mean-pods")];
    let cases = cases.into_iter().chain([(stages(&[[1e308]; 2]), "too large to add up")]);
    for (zones, cause) in cases {
        let error = simulate(&scaler(ZONED), &zones, &Model::default(), &|_| {}).unwrap_err();
        assert!(error.0.contains(cause), "{error}");
    }
}
