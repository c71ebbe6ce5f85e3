//! Refuses a replay that would take more memory or time than anyone means it to.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use leeboard_core::apportion::sum;

use crate::Error;
use crate::setup::ReplaySetup;

/// The most pods that the load or the spec may ask for.
const MAX_PODS: u32 = 20_000;
/// The most that a policy may reach. Late readings can take it far past what the load asks for.
const MAX_REACHED: u32 = 5 * MAX_PODS;
/// Rounds times pods, which is some minutes of CPU.
const MAX_WORK: f64 = 1e9;
/// What a zone adds to each round, in pods.
const ZONE_WORK: f64 = 10.0;
/// What each earlier round that a window or a policy looks back at adds, in pods.
const LOOKBACK_WORK: f64 = 0.05;
/// The most readings, of all zones, that wait for the metric delay.
const MAX_DELAYED: usize = 1_000_000;
/// Outside these, a backlog would not fit the range and the nine decimals of a reading.
const POD_RATES: RangeInclusive<f64> = 1e-6..=1e9;

/// Checks what is known before the first round.
pub(crate) fn check(setup: &ReplaySetup) -> Result<(), Error> {
    let (policy, load) = (setup.policy, &setup.load);
    let floors = policy.zones.iter().flat_map(|zones| load.names.iter().map(|name| zones.bounds(name).min));
    let floors = sum(floors).min(policy.max);
    for (field, floor) in [("spec.minReplicas", policy.min), ("minReplicas in spec.zones", floors)] {
        if floor > MAX_PODS {
            let name = &policy.name;
            return Err(Error(format!(
                "PodScaler {name}: {field} asks for over {MAX_PODS} pods; lower it to simulate"
            )));
        }
    }

    let asked = |load: f64| (load / setup.load_metric.target).min(policy.max.into()).max(policy.min.max(floors).into());
    // A unit that is too small for a float makes the load infinite, or not a number.
    let fits = |load: f64| load <= MAX_PODS.into() && asked(load) <= MAX_PODS.into();
    if !load.totals().all(fits) {
        return Err(Error(format!(
            "the load asks for over {MAX_PODS} pods; say what one pod carries with --pod-capacity, or use --mean-pods"
        )));
    }
    if setup.load_metric.is_queue() && !POD_RATES.contains(&setup.load_metric.pod_capacity) {
        let (least, most) = POD_RATES.into_inner();
        return Err(Error(format!(
            "PodScaler {}: a pod must work off {least:e} to {most:e} a second; change podRate or --pod-capacity",
            policy.name
        )));
    }
    if setup.delay * load.names.len() > MAX_DELAYED {
        return Err(Error(format!("--metric-delay is over {MAX_DELAYED} steps in all zones; shorten it")));
    }
    let overhead = overhead(setup);
    work(load.totals().map(|load| asked(load) + overhead).sum())
}

/// What a round costs besides its pods, in pods.
fn overhead(setup: &ReplaySetup) -> f64 {
    let (behavior, zones) = (&setup.policy.behavior, setup.load.names.len() as f64);
    let rounds = |span: SignedDuration| span.div_duration_f64(setup.load.interval).min(setup.load.rounds() as f64);
    let spans = [&behavior.up, &behavior.down]
        .into_iter()
        .flat_map(|rules| rules.rates.iter().map(|rate| rate.period).chain([rules.window]));
    zones * (ZONE_WORK + LOOKBACK_WORK * spans.map(rounds).sum::<f64>())
}

/// Checks the sum of the pods over all rounds.
pub(crate) fn work(pod_rounds: f64) -> Result<(), Error> {
    if pod_rounds > MAX_WORK {
        return Err(Error(format!(
            "the replay's steps times its pods are over {MAX_WORK}; shorten the traces, raise --interval, or lower --mean-pods"
        )));
    }
    Ok(())
}

/// Checks a count before a policy goes to it.
pub(crate) fn count(setup: &ReplaySetup, pods: u32) -> Result<(), Error> {
    if pods > MAX_REACHED {
        let name = &setup.policy.name;
        return Err(Error(format!(
            "PodScaler {name}: a policy reaches over {MAX_REACHED} pods; lower spec.maxReplicas"
        )));
    }
    Ok(())
}
