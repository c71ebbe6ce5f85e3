//! Recognizing the scenarios in which exact arithmetic and HPA's may differ.
//!
//! HPA truncates a mean to a whole percent or milli-unit and then computes in floats. Each step that does so is
//! taken here both ways. Nothing here predicts a count: that is for the real controllers.

use std::cmp::Ordering;

use super::adapter;
use super::scenario::{Metric, Pod, Policy, Resource, Rules, Scenario, Source, State, Target};

const DEFAULT_TOLERANCE_PERCENT: u32 = 10;

pub fn matters(scenario: &Scenario) -> bool {
    in_a_policy(scenario) || scenario.metrics.iter().any(|metric| in_a_metric(scenario, metric))
}

/// In floats, 50 pods plus 10% is 56, and 10 pods less 80% is 1.
fn in_a_policy(scenario: &Scenario) -> bool {
    let Some(behavior) = &scenario.behavior else { return false };
    let pods = scenario.replicas;
    let in_floats = |change: f64| f64::from(pods) * (1.0 + change / 100.0);
    percents(&behavior.up).any(|up| in_floats(f64::from(up)).ceil() as u32 != (pods * (100 + up)).div_ceil(100))
        || percents(&behavior.down).any(|down| in_floats(-f64::from(down)) as u32 != pods * (100 - down) / 100)
}

fn percents(rules: &Rules) -> impl Iterator<Item = u32> {
    rules.policies.iter().filter_map(|policy| match policy {
        Policy::Percent(percent) => Some(*percent),
        Policy::Pods(_) => None,
    })
}

fn in_a_metric(scenario: &Scenario, metric: &Metric) -> bool {
    let (down, up) = tolerances(scenario);
    if matches!(metric.source, Source::Object(_) | Source::External) {
        return in_a_total(scenario, metric, down, up);
    }
    let is_cpu = matches!((metric.source, metric.resource), (Source::Resource, Resource::Cpu));
    let (mut counted, mut unready, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for pod in &scenario.pods {
        match pod.state {
            State::Failed | State::Terminating => {}
            State::Missing => missing.push(pod),
            State::Pending => unready.push(pod),
            _ if pod.lacks_container(metric) => missing.push(pod),
            State::Starting | State::NeverReady if is_cpu => unready.push(pod),
            _ => counted.push(pod),
        }
    }
    let lacks_request = scenario.pods.iter().any(|pod| pod.request(metric).is_none());
    if counted.is_empty() || lacks_request && matches!(metric.target, Target::Utilization(_)) {
        return false;
    }

    let mut samples: Vec<_> = counted.into_iter().map(|pod| (pod, pod.usage(metric))).collect();
    let first = Ratio::of(metric, &samples);
    if first.exact_side() != first.hpa_side() {
        return true;
    }
    match first.exact_side() {
        Ordering::Greater => samples.extend(missing.into_iter().chain(unready).map(|pod| (pod, 0))),
        Ordering::Less => samples.extend(missing.into_iter().map(|pod| (pod, assumed_usage(pod, metric)))),
        Ordering::Equal => {}
    }
    let second = Ratio::of(metric, &samples);
    second.exact_count(down, up) != second.hpa_count(down, up)
}

/// A total is not truncated, so only the floats matter.
fn in_a_total(scenario: &Scenario, metric: &Metric, down: u32, up: u32) -> bool {
    let (total, replicas) = (adapter::total(scenario, metric), u64::from(scenario.replicas));
    let ratio = |target, pods| Ratio { total, divisor: 1, target, pods };
    match metric.target {
        Target::Value(target) => {
            let ready = scenario.pods.iter().filter(|pod| matches!(pod.state, State::Ready | State::Missing));
            let ratio = ratio(target, ready.count() as u64);
            ratio.exact_count(down, up) != ratio.hpa_count(down, up)
        }
        // Here HPA divides the total by the target directly, so only the tolerance can differ.
        Target::AverageValue(mean) | Target::Utilization(mean) => {
            let ratio = ratio(mean * replicas, replicas);
            ratio.exact_count(down, up).is_some() != ratio.hpa_count(down, up).is_some()
        }
    }
}

/// Down and up, in percent.
fn tolerances(scenario: &Scenario) -> (u32, u32) {
    let tolerance =
        |rules: Option<&Rules>| rules.and_then(|r| r.tolerance_percent).unwrap_or(DEFAULT_TOLERANCE_PERCENT);
    let down = tolerance(scenario.behavior.as_ref().map(|behavior| &behavior.down));
    let up = tolerance(scenario.behavior.as_ref().map(|behavior| &behavior.up));
    (down, up)
}

/// What a pod without a sample counts as on the way down.
fn assumed_usage(pod: &Pod, metric: &Metric) -> u64 {
    match metric.target {
        Target::Utilization(percent) => pod.request(metric).unwrap_or(0) * percent.max(100) / 100,
        Target::AverageValue(mean) | Target::Value(mean) => mean,
    }
}

/// `total / divisor / target`, in the units in which HPA truncates the first division.
struct Ratio {
    total: u64,
    divisor: u64,
    target: u64,
    pods: u64,
}

impl Ratio {
    fn of(metric: &Metric, samples: &[(&Pod, u64)]) -> Self {
        let pods = samples.len() as u64;
        let usage: u64 = samples.iter().map(|(_, usage)| usage).sum();
        match metric.target {
            Target::Utilization(percent) => {
                let requests = samples.iter().filter_map(|(pod, _)| pod.request(metric)).sum();
                Self { total: usage * 100, divisor: requests, target: percent, pods }
            }
            Target::AverageValue(mean) | Target::Value(mean) => {
                let milli_units = if metric.is_in_mebibytes() { 1000 << 20 } else { 1 };
                Self { total: usage * milli_units, divisor: pods, target: mean * milli_units, pods }
            }
        }
    }

    fn exact_side(&self) -> Ordering {
        self.total.cmp(&(self.divisor * self.target))
    }

    fn hpa_side(&self) -> Ordering {
        (self.total / self.divisor).cmp(&self.target)
    }

    /// The ratio times the pods, or `None` inside the tolerance.
    fn exact_count(&self, down: u32, up: u32) -> Option<u64> {
        let on_target = self.divisor * self.target;
        let tolerated = on_target * u64::from(100 - down)..=on_target * u64::from(100 + up);
        (!tolerated.contains(&(self.total * 100))).then(|| (self.total * self.pods).div_ceil(on_target))
    }

    fn hpa_count(&self, down: u32, up: u32) -> Option<u64> {
        let ratio = (self.total / self.divisor) as f64 / self.target as f64;
        let fraction = |percent: u32| f64::from(percent * 10) * 0.001;
        let tolerated = 1.0 - fraction(down)..=1.0 + fraction(up);
        (!tolerated.contains(&ratio)).then(|| (ratio * self.pods as f64).ceil() as u64)
    }
}
