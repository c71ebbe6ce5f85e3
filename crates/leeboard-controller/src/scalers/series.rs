//! A PodScaler's series on `/metrics`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use leeboard_core::replicas::{HeadroomRecord, MetricRecord, ReplicaDecision};
use smallvec::SmallVec;

use crate::telemetry::{SeriesFamily, SeriesSource, SeriesWriter};

const CURRENT: SeriesFamily = SeriesFamily { name: "current_replicas", help: "The target's spec.replicas." };
const DESIRED: SeriesFamily = SeriesFamily { name: "desired_replicas", help: "The plan's total, after every limit." };
const WANTED: SeriesFamily =
    SeriesFamily { name: "wanted_replicas", help: "What the load asks for, before maxReplicas." };
const WOULD_RUN: SeriesFamily =
    SeriesFamily { name: "would_run_replicas", help: "In mode Observe, the total that it would go to." };
const MIN: SeriesFamily = SeriesFamily { name: "min_replicas", help: "The PodScaler's minReplicas." };
const MAX: SeriesFamily = SeriesFamily { name: "max_replicas", help: "The PodScaler's maxReplicas." };
const METRIC_VALUE: SeriesFamily = SeriesFamily { name: "metric_value", help: "A metric's reading." };
const METRIC_TARGET: SeriesFamily =
    SeriesFamily { name: "metric_target", help: "A metric's target. For a total, it is what one pod should carry." };
const ZONE_CURRENT: SeriesFamily =
    SeriesFamily { name: "zone_current_replicas", help: "A zone's part of spec.replicas." };
const ZONE_READY: SeriesFamily = SeriesFamily { name: "zone_ready_replicas", help: "A zone's ready pods." };
const ZONE_DESIRED: SeriesFamily = SeriesFamily { name: "zone_desired_replicas", help: "A zone's part of the plan." };
const ZONE_WANTED: SeriesFamily = SeriesFamily { name: "zone_wanted_replicas", help: "What a zone's load asks for." };
const ZONE_RESERVE: SeriesFamily = SeriesFamily {
    name: "zone_reserve_replicas",
    help: "A zone's planned pods that are there for the loss of another.",
};
const LOAD: SeriesFamily = SeriesFamily { name: "headroom_load_pods", help: "The load, in full pods." };
const FORECAST: SeriesFamily =
    SeriesFamily { name: "headroom_forecast_pods", help: "The highest load that is expected within one start-up." };
const MARGIN: SeriesFamily =
    SeriesFamily { name: "headroom_margin_pods", help: "What Learn keeps above the forecast." };
const STARTUP: SeriesFamily =
    SeriesFamily { name: "headroom_startup_seconds", help: "How far ahead the forecast looks." };
const AIM: SeriesFamily = SeriesFamily { name: "headroom_aim_ratio", help: "The share of load that may go unserved." };
const UNSERVED: SeriesFamily =
    SeriesFamily { name: "headroom_unserved_ratio", help: "The share of load above the ready pods' capacity." };
const LEARNED_UNSERVED: SeriesFamily =
    SeriesFamily { name: "headroom_learned_unserved_ratio", help: "The same for the counts that Learn asks for." };
const SOURCE_ERRORS: SeriesFamily =
    SeriesFamily { name: "source_errors_total", help: "Rounds in which a metric had no reading." };
const SOURCE_LATENCY: SeriesFamily =
    SeriesFamily { name: "source_latency_seconds", help: "How long the last read took." };
const UNPINNED: SeriesFamily =
    SeriesFamily { name: "unpinned_admissions_total", help: "Pods that the webhook gave no zone." };
const WRONG_VICTIMS: SeriesFamily =
    SeriesFamily { name: "wrong_victims_total", help: "Pods removed in place of the chosen ones." };

#[derive(Clone, Default)]
pub(super) struct PodScalerCounters {
    /// One for each of the policy's metrics.
    pub sources: SmallVec<[SourceCounters; 1]>,
    pub unpinned: Arc<AtomicU64>,
    pub wrong_victims: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct SourceCounters {
    pub errors: u32,
    pub latency: Duration,
}

pub(super) struct RoundRecord {
    pub decision: ReplicaDecision,
    /// `minReplicas` and `maxReplicas`, if the spec is valid.
    pub bounds: Option<(u32, u32)>,
    pub counters: PodScalerCounters,
}

impl SeriesSource for RoundRecord {
    fn series(&self, out: &mut SeriesWriter) {
        let Self { decision, bounds, counters } = self;
        out.decided(decision.time, || decision.conditions());
        out.add(UNPINNED, &[], counters.unpinned.load(Ordering::Relaxed) as f64);
        out.add(WRONG_VICTIMS, &[], counters.wrong_victims);
        if let Some((min, max)) = *bounds {
            out.add(MIN, &[], min);
            out.add(MAX, &[], max);
        }
        if decision.metrics.is_empty() {
            return;
        }
        for (family, count) in [(CURRENT, decision.current), (DESIRED, decision.desired), (WANTED, decision.wanted)] {
            out.add(family, &[], count);
        }
        if let Some(count) = decision.would_run {
            out.add(WOULD_RUN, &[], count);
        }
        for metric in &decision.metrics {
            metric_series(metric, out);
        }
        for zone in &decision.zones {
            let families = [ZONE_CURRENT, ZONE_READY, ZONE_DESIRED, ZONE_WANTED];
            for (family, count) in families.into_iter().zip([zone.current, zone.ready, zone.planned, zone.proposed]) {
                out.add(family, &[("zone", &zone.name)], count);
            }
        }
        if decision.zone_loss.is_some() {
            for zone in &decision.zones {
                out.add(ZONE_RESERVE, &[("zone", &zone.name)], zone.reserve);
            }
        }
        if let Some(headroom) = &decision.headroom {
            headroom_series(headroom, out);
        }
        for (metric, source) in decision.metrics.iter().zip(&counters.sources) {
            out.add(SOURCE_ERRORS, &[("metric", &metric.name)], source.errors);
            out.add(SOURCE_LATENCY, &[("metric", &metric.name)], source.latency.as_secs_f64());
        }
    }
}

/// A metric that was not read has no value, rather than an old one or zero.
fn metric_series(metric: &MetricRecord, out: &mut SeriesWriter) {
    if let Some(target) = metric.target {
        out.add(METRIC_TARGET, &[("metric", &metric.name)], target.to_f64());
    }
    for proposal in &metric.proposals {
        if let Some(value) = proposal.value {
            let zone = proposal.zone.as_deref().unwrap_or_default();
            out.add(METRIC_VALUE, &[("metric", &metric.name), ("zone", zone)], value.to_f64());
        }
    }
}

fn headroom_series(headroom: &HeadroomRecord, out: &mut SeriesWriter) {
    out.add(STARTUP, &[], headroom.startup.as_secs_f64());
    let percents = [headroom.aim_percent, headroom.unserved_percent, headroom.learned_unserved_percent];
    for (family, percent) in [AIM, UNSERVED, LEARNED_UNSERVED].into_iter().zip(percents) {
        out.add(family, &[], percent.to_f64() / 100.0);
    }
    for one in &headroom.forecasts {
        for (family, pods) in [(LOAD, one.load), (FORECAST, one.forecast), (MARGIN, one.margin)] {
            out.add(family, &[("zone", one.zone.as_deref().unwrap_or_default())], pods.to_f64());
        }
    }
}
