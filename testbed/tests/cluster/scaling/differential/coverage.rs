//! Making sure that agreement means something: the scenarios lead HPA down each of its paths.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::decisions::Decision;
use super::scenario::{Role, Scenario, Source, State, Target};

/// The reasons with which HPA reports a limit, a hold or a failed metric.
const REASONS: [&str; 7] = [
    "TooManyReplicas",
    "TooFewReplicas",
    "ScaleUpLimit",
    "ScaleDownLimit",
    "ScaleUpStabilized",
    "ScaleDownStabilized",
    "FailedGetResourceMetric",
];

pub fn check(scenarios: &[Scenario], hpa: &[Decision]) -> Result<()> {
    let mut counts = BTreeMap::<String, usize>::new();
    for (scenario, decision) in scenarios.iter().zip(hpa) {
        let mut count = |what: String, applies: bool| *counts.entry(what).or_default() += usize::from(applies);
        let (from, to) = (scenario.replicas, decision.replicas);
        for (outcome, happened) in [("scale-out", to > from), ("scale-in", to < from), ("hold", to == from)] {
            count(outcome.into(), happened);
            for (feature, present) in features(scenario) {
                count(format!("{outcome} with {feature}"), happened && present);
            }
        }
        count("a count below minReplicas".into(), from < scenario.min_replicas);
        count("a count above maxReplicas".into(), from > scenario.max_replicas);
        count("scale-out with no behavior".into(), to > from && scenario.behavior.is_none());
        for reason in REASONS {
            count(reason.into(), decision.gives_reason(reason));
        }
    }
    println!("Scenarios by what they cover: {counts:#?}");
    counts.retain(|_, count| *count == 0);
    ensure!(counts.is_empty(), "no scenario covers {:?}", counts.keys());
    Ok(())
}

/// What a scenario may have. Each must be seen with each outcome.
fn features(scenario: &Scenario) -> [(&'static str, bool); 19] {
    let Scenario { metrics, pods, behavior, .. } = scenario;
    let has = |states: &[State]| pods.iter().any(|pod| states.contains(&pod.state));
    let is_ready_as = |name| pods.iter().any(|pod| pod.state == State::Ready && pod.containers[0].name == name);
    let rules = || behavior.iter().flat_map(|behavior| [&behavior.up, &behavior.down]);
    let (source, target) = (metrics[0].source, metrics[0].target);
    [
        ("Pods", matches!(source, Source::Pods)),
        ("an Object's Value", matches!((source, target), (Source::Object(_), Target::Value(_)))),
        ("an Object's AverageValue", matches!((source, target), (Source::Object(_), Target::AverageValue(_)))),
        ("an External Value", matches!((source, target), (Source::External, Target::Value(_)))),
        ("an External AverageValue", matches!((source, target), (Source::External, Target::AverageValue(_)))),
        ("a missing sample", has(&[State::Missing])),
        ("a Pending pod", has(&[State::Pending])),
        ("a pod not yet ready", has(&[State::Starting, State::NeverReady])),
        ("a pod no longer ready", has(&[State::NoLongerReady])),
        ("a Failed or terminating pod", has(&[State::Failed, State::Terminating])),
        ("several metrics", metrics.len() > 1),
        ("AverageValue", metrics.iter().any(|metric| matches!(metric.target, Target::AverageValue(_)))),
        ("ContainerResource", metrics.iter().any(|metric| metric.container.is_some())),
        ("a container half renamed", is_ready_as("app") && is_ready_as("server")),
        ("a sidecar", pods[0].containers.iter().any(|container| container.role == Role::Sidecar)),
        ("pod-level requests", pods[0].pod_level_requests.is_some()),
        ("unequal requests", pods.iter().any(|pod| pod.request(&metrics[0]) != pods[0].request(&metrics[0]))),
        ("a tolerance", rules().any(|rules| rules.tolerance_percent.is_some())),
        ("selectPolicy", rules().any(|rules| rules.select.is_some() && rules.policies.len() > 1)),
    ]
}
