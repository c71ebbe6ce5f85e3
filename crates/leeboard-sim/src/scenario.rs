//! What is simulated, and the two ways to run it.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use leeboard_api::pod_scaler::Scaler;
use serde::Serialize;

use crate::hpa::{HpaPerZone, OneHpa};
use crate::replay::{Hindsight, replay};
use crate::scaler::SimulatedLeeboard;
use crate::setup::ReplaySetup;
use crate::{EqualHpa, Error, MetricFeed, Outcome, Report, Series, ZoneFailure};

/// A PodScaler and what happens to its workload. Equal scenarios give equal results.
#[derive(Clone)]
pub struct Scenario<'a> {
    /// Rounds run at its interval.
    pub scaler: &'a Scaler,
    /// One series for each zone. It feeds the first metric with a target for each pod that is not among `feeds`.
    pub load: &'a [Series],
    /// The other metrics, by name. Those that are not here are left out. The baselines follow the load alone.
    pub feeds: BTreeMap<String, MetricFeed>,
    /// Zones are open at all other times.
    pub zone_failures: Vec<ZoneFailure>,
    pub model: Model,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutoscalerKind {
    Leeboard,
    /// One HPA, whose pods are spread evenly over the zones.
    Hpa,
    HpaPerZone,
    /// The fewest pods that serve the load, with no delay.
    Hindsight,
}

impl<'a> Scenario<'a> {
    /// The load alone, in open zones, under the default model.
    pub fn new(scaler: &'a Scaler, load: &'a [Series]) -> Self {
        Self { scaler, load, feeds: BTreeMap::new(), zone_failures: Vec::new(), model: Model::default() }
    }

    /// Runs one autoscaler.
    pub fn replay(&self, kind: AutoscalerKind) -> Result<Outcome, Error> {
        kind.replay(&ReplaySetup::new(self)?, &|_| {})
    }

    /// Runs Leeboard and every baseline. `progress` gets the part that is done.
    pub fn compare(&self, progress: &dyn Fn(f64)) -> Result<Report, Error> {
        let setup = ReplaySetup::new(self)?;
        let (load, load_metric) = (&setup.load, &setup.load_metric);

        // Leeboard's replay takes nearly all of the time.
        let mut policies = vec![AutoscalerKind::Leeboard.replay(&setup, progress)?];
        for baseline in [AutoscalerKind::Hpa, AutoscalerKind::HpaPerZone, AutoscalerKind::Hindsight] {
            policies.push(baseline.replay(&setup, &|_| {})?);
        }

        Ok(Report {
            scaler: self.scaler.policy.name.clone(),
            metric: load_metric.description(),
            target_percent: 100.0 * load_metric.target,
            not_modelled: not_modelled(&setup),
            model: Model { pod_capacity: Some(load_metric.pod_capacity), ..self.model.clone() },
            interval: load.interval,
            start: load.start,
            end: load.time(load.rounds()),
            zones: load.names.clone(),
            equal_hpa: equal_hpa(&setup, &policies[0], &policies[1]),
            policies,
        })
    }
}

impl AutoscalerKind {
    fn replay(self, setup: &ReplaySetup, progress: &dyn Fn(f64)) -> Result<Outcome, Error> {
        match self {
            Self::Leeboard => replay(setup, "leeboard", SimulatedLeeboard::new(setup), progress),
            Self::Hpa => replay(setup, "hpa", OneHpa::new(setup, setup.load_metric.target), progress),
            Self::HpaPerZone => replay(setup, "hpa-per-zone", HpaPerZone::new(setup), progress),
            Self::Hindsight => replay(setup, "hindsight", Hindsight, progress),
        }
    }
}

fn not_modelled(setup: &ReplaySetup) -> Vec<String> {
    let left_out = setup.policy.metrics.iter().filter(|metric| !setup.is_fed(&metric.name));
    let metrics = left_out.map(|metric| format!("the metric {}", metric.name));
    let rankers = (!setup.policy.ranking.rankers.is_empty()).then(|| "scaleIn".to_owned());
    let always = ["node capacity and failures", "rollouts", "queueing and retries of unserved load"].map(str::to_owned);
    metrics.chain(rankers).chain(always).collect()
}

/// The highest whole target at which one HPA leaves no more load unserved than Leeboard does.
fn equal_hpa(setup: &ReplaySetup, leeboard: &Outcome, hpa: &Outcome) -> Option<EqualHpa> {
    let own_percent = 100.0 * setup.load_metric.target;
    let serves = |outcome: &Outcome| outcome.unserved_percent <= leeboard.unserved_percent + 1e-9;
    if serves(hpa) {
        return Some(EqualHpa { target_percent: own_percent, mean_pods: hpa.mean_pods });
    }

    let (mut low, mut high, mut best) = (0_u32, own_percent.ceil() as u32, None);
    while high - low > 1 {
        let percent = low.midpoint(high);
        match replay(setup, "hpa", OneHpa::new(setup, f64::from(percent) / 100.0), &|_| {}) {
            Ok(outcome) if serves(&outcome) => {
                low = percent;
                best = Some(EqualHpa { target_percent: percent.into(), mean_pods: outcome.mean_pods });
            }
            Ok(_) => high = percent,
            // It takes more pods than can be replayed, and so would any lower target.
            Err(_) => low = percent,
        }
    }
    best
}
