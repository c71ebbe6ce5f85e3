//! Chooses the metric that the traces feed, and names what the model leaves out.

use leeboard_api::pod_scaler::Scaler;
use leeboard_core::replicas::{Metric, Target};

use crate::{Error, Model};

/// An `averageValue` says nothing of a pod's limit, so it is taken to be this part of it, as the default CPU target is.
const USUAL_TARGET: f64 = 0.8;

pub(crate) struct LoadMetric {
    pub metric: Metric,
    /// A total has a value for each zone.
    pub is_zonal: bool,
    /// How full the target keeps a pod.
    pub target: f64,
    pub pod_capacity: f64,
    pub description: String,
    pub not_modelled: Vec<String>,
}

impl LoadMetric {
    /// The first metric whose target is an amount for each pod.
    pub fn of(scaler: &Scaler, model: &Model) -> Result<Self, Error> {
        let (policy, metrics) = (&scaler.policy, scaler.policy.metrics.iter().zip(&scaler.sources));
        let mut usable = metrics.filter_map(|(metric, source)| {
            let (target, pod_capacity) = match metric.target {
                Target::Utilization { percent, .. } => (f64::from(percent) / 100.0, model.pod_capacity.unwrap_or(1.0)),
                Target::AverageValue(amount) => {
                    let capacity = model.pod_capacity.unwrap_or(amount.to_f64() / USUAL_TARGET);
                    (amount.to_f64() / capacity, capacity)
                }
                _ => return None,
            };
            Some((metric, source, target, pod_capacity))
        });
        let (metric, source, target, pod_capacity) = usable.next().ok_or_else(|| {
            Error(format!("PodScaler {}: spec.metrics has none that a trace can feed; add one with a Utilization or AverageValue target", policy.name))
        })?;
        let is_zonal = source.has_placeholder || source.has_zone_label;
        let form = match (metric.is_per_pod, is_zonal) {
            (true, _) => "divided among the ready pods",
            (false, true) => "as a total for each zone",
            (false, false) => "as one total for all zones",
        };

        let others = policy
            .metrics
            .iter()
            .filter(|other| other.name != metric.name)
            .map(|other| format!("the metric {}", other.name));
        let always =
            ["node capacity and failures", "rollouts", "queueing and retries of unserved load"].map(str::to_owned);
        let rankers = (!policy.ranking.rankers.is_empty()).then(|| "scaleIn".to_owned());
        let not_modelled = others.chain(rankers).chain(always).collect();
        Ok(Self {
            metric: metric.clone(),
            is_zonal,
            target,
            pod_capacity,
            description: format!("{}, {form}", metric.name),
            not_modelled,
        })
    }
}
