//! A PodScaler's series on `/metrics`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use leeboard_core::replicas::ReplicaDecision;

use crate::telemetry::{SeriesFamily, SeriesSource, SeriesWriter};

const CURRENT: SeriesFamily = SeriesFamily { name: "current_replicas", help: "The target's spec.replicas." };
const DESIRED: SeriesFamily = SeriesFamily { name: "desired_replicas", help: "The plan's total, after every limit." };
const WANTED: SeriesFamily =
    SeriesFamily { name: "wanted_replicas", help: "What the load asks for, before maxReplicas." };
const ZONE_CURRENT: SeriesFamily =
    SeriesFamily { name: "zone_current_replicas", help: "A zone's part of spec.replicas." };
const ZONE_READY: SeriesFamily = SeriesFamily { name: "zone_ready_replicas", help: "A zone's ready pods." };
const ZONE_DESIRED: SeriesFamily = SeriesFamily { name: "zone_desired_replicas", help: "A zone's part of the plan." };
const ZONE_WANTED: SeriesFamily = SeriesFamily { name: "zone_wanted_replicas", help: "What a zone's load asks for." };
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
    pub sources: Vec<SourceCounters>,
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
    pub counters: PodScalerCounters,
}

impl SeriesSource for RoundRecord {
    fn series(&self, out: &mut SeriesWriter) {
        let Self { decision, counters } = self;
        out.decided(decision.time, || decision.conditions());
        out.add(UNPINNED, &[], counters.unpinned.load(Ordering::Relaxed) as f64);
        out.add(WRONG_VICTIMS, &[], counters.wrong_victims);
        if decision.metrics.is_empty() {
            return;
        }
        for (family, count) in [(CURRENT, decision.current), (DESIRED, decision.desired), (WANTED, decision.wanted)] {
            out.add(family, &[], count);
        }
        for zone in &decision.zones {
            let families = [ZONE_CURRENT, ZONE_READY, ZONE_DESIRED, ZONE_WANTED];
            for (family, count) in families.into_iter().zip([zone.current, zone.ready, zone.planned, zone.proposed]) {
                out.add(family, &[("zone", &zone.name)], count);
            }
        }
        for (metric, source) in decision.metrics.iter().zip(&counters.sources) {
            out.add(SOURCE_ERRORS, &[("metric", &metric.name)], source.errors);
            out.add(SOURCE_LATENCY, &[("metric", &metric.name)], source.latency.as_secs_f64());
        }
    }
}
