//! Replays load through the decisions of `leeboard-core`, beside the usual alternatives.
//!
//! This crate is internal to Leeboard and offers no stable API.

pub mod example;
mod feed;
mod hpa;
mod limits;
mod load;
pub mod page;
mod replay;
mod report;
mod scaler;
pub mod trace;
mod verdict;

pub use load::Series;
pub use report::{ChartPoint, EqualHpa, Outcome, Report};

use jiff::SignedDuration;
use leeboard_api::pod_scaler::Scaler;
use serde::Serialize;

use crate::feed::LoadMetric;
use crate::hpa::{HpaPerZone, OneHpa};
use crate::load::SampledLoad;
use crate::replay::{Hindsight, ReplaySetup};
use crate::scaler::SimulatedLeeboard;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// From a pod's order until it is ready.
    pub startup: SignedDuration,
    /// How old each reading is.
    pub metric_delay: SignedDuration,
    pub traffic: Traffic,
    /// The load that fills one pod to 100%, in the unit of the traces.
    pub pod_capacity: Option<f64>,
    /// Rescales each trace so that its mean fills this many pods.
    pub mean_pods: Option<f64>,
}

impl Default for Model {
    fn default() -> Self {
        let (startup, metric_delay) = (SignedDuration::from_secs(60), SignedDuration::from_secs(30));
        Self { startup, metric_delay, traffic: Traffic::Local, pod_capacity: None, mean_pods: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Traffic {
    /// Each zone's load stays on that zone's pods.
    Local,
    /// All load is divided among all pods.
    Spread,
}

/// Says what is wrong with the input, and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Replays one series for each zone. The loop runs at the scaler's interval. `progress` gets the part that is done.
pub fn simulate(scaler: &Scaler, zones: &[Series], model: &Model, progress: &dyn Fn(f64)) -> Result<Report, Error> {
    let feed = LoadMetric::of(scaler, model)?;
    let load = SampledLoad::sample(zones, scaler.policy.interval, feed.pod_capacity, model.mean_pods)?;
    let setup = ReplaySetup::new(&load, model, &scaler.policy, &feed)?;
    let policies = vec![
        setup.replay("leeboard", SimulatedLeeboard::new(&setup), progress)?,
        setup.replay("hpa", OneHpa::new(&setup, feed.target), &|_| {})?,
        setup.replay("hpa-per-zone", HpaPerZone::new(&setup), &|_| {})?,
        setup.replay("hindsight", Hindsight, &|_| {})?,
    ];
    Ok(Report {
        scaler: scaler.policy.name.clone(),
        metric: feed.description.clone(),
        target_percent: 100.0 * feed.target,
        not_modelled: feed.not_modelled.clone(),
        model: Model { pod_capacity: Some(feed.pod_capacity), ..model.clone() },
        interval: load.interval,
        start: load.start,
        end: load.time(load.rounds()),
        zones: load.names.clone(),
        equal_hpa: equal_hpa(&setup, &policies[0], &policies[1]),
        policies,
    })
}

/// Replays only the `hpa` baseline, whose speed the benchmark compares with.
pub fn simulate_hpa(scaler: &Scaler, zones: &[Series], model: &Model) -> Result<Outcome, Error> {
    let feed = LoadMetric::of(scaler, model)?;
    let load = SampledLoad::sample(zones, scaler.policy.interval, feed.pod_capacity, model.mean_pods)?;
    let setup = ReplaySetup::new(&load, model, &scaler.policy, &feed)?;
    setup.replay("hpa", OneHpa::new(&setup, feed.target), &|_| {})
}

/// The highest whole target at which one HPA leaves no more load unserved than Leeboard does.
fn equal_hpa(setup: &ReplaySetup, leeboard: &Outcome, hpa: &Outcome) -> Option<EqualHpa> {
    let serves = |outcome: &Outcome| outcome.unserved_percent <= leeboard.unserved_percent + 1e-9;
    if serves(hpa) {
        return Some(EqualHpa { target_percent: 100.0 * setup.feed.target, mean_pods: hpa.mean_pods });
    }
    let (mut low, mut high, mut best) = (0_u32, (100.0 * setup.feed.target).ceil() as u32, None);
    while high - low > 1 {
        let percent = low.midpoint(high);
        match setup.replay("hpa", OneHpa::new(setup, f64::from(percent) / 100.0), &|_| {}) {
            Ok(outcome) if serves(&outcome) => {
                (low, best) =
                    (percent, Some(EqualHpa { target_percent: percent.into(), mean_pods: outcome.mean_pods }));
            }
            Ok(_) => high = percent,
            // It takes more pods than can be replayed, and so would any lower target.
            Err(_) => low = percent,
        }
    }
    best
}
