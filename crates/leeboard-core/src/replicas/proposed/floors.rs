//! Everything that raises a count above the shares' own proposals. Each is a [`Floor`] with a cause.

use jiff::Timestamp;

use super::Proposed;
use super::drift::DriftDetector;
use crate::replicas::snapshot::RoundInputs;
use crate::replicas::{Floor, FloorCause, Metric, MetricRecord, MetricTarget, ValueKind};
use crate::{Note, Reason, after};

#[derive(Clone, Debug, Default)]
pub(super) struct FloorMemory {
    drift: DriftDetector,
    /// Since when at least one metric has failed in every round.
    failing_since: Option<Timestamp>,
}

impl FloorMemory {
    /// The floors under single zones.
    pub fn of_zones(&mut self, round: RoundInputs, proposed: &Proposed) -> Vec<Floor> {
        self.drift.floors(&proposed.shares, &round.policy.behavior, round.now)
    }

    /// The floors under the total, and the note for status if `fallback` is among them.
    pub fn of_total(&mut self, round: RoundInputs, proposed: &Proposed) -> (Vec<Floor>, Option<Note>) {
        let metrics = round.policy.metrics.iter().zip(&proposed.metrics);
        let of_metrics = metrics.filter_map(|(metric, record)| of_metric_without_zone(metric, record));
        let (fallback, note) = self.fallback(round, &proposed.metrics).unzip();

        let floors = of_metrics.chain(fallback).chain(of_zones_in_trouble(proposed));
        (floors.filter(|floor| floor.replicas > 0).collect(), note)
    }

    fn fallback(&mut self, round: RoundInputs, metrics: &[MetricRecord]) -> Option<(Floor, Note)> {
        let failing = metrics.iter().find(|metric| metric.has_failed());
        self.failing_since = failing.map(|_| self.failing_since.unwrap_or(round.now));

        let (fallback, since) = (round.policy.fallback?, self.failing_since?);
        if round.now < after(since, fallback.after) {
            return None;
        }

        let (name, replicas) = (&failing?.name, fallback.replicas);
        let floor = Floor { cause: FloorCause::Fallback, metric: Some(name.clone()), replicas, ..Floor::default() };
        let message = format!("metric {name} has failed since {since:.0}, so the count is at least {replicas}");
        Some((floor, Reason::Fallback.note(message)))
    }
}

/// A schedule, or any other metric that says how many pods are needed but not where.
fn of_metric_without_zone(metric: &Metric, record: &MetricRecord) -> Option<Floor> {
    if matches!(record.meaning, ValueKind::Utilization | ValueKind::Mean) {
        return None;
    }
    let usable = record.proposals.iter().filter(|proposal| proposal.zone.is_none() && proposal.problem.is_none());
    let replicas = usable.map(|proposal| proposal.replicas).max()?;

    let cause = match metric.target {
        MetricTarget::Schedule(..) => FloorCause::Schedule,
        _ => FloorCause::MetricWithoutZone,
    };
    Some(Floor { cause, metric: Some(record.name.clone()), replicas, ..Floor::default() })
}

/// Keeps the total where it is, while the zones' readings do not show all of the load.
fn of_zones_in_trouble(proposed: &Proposed) -> Option<Floor> {
    let shares = || proposed.shares.iter();
    let cause = if shares().any(|share| share.counted.max == 0 && share.counted.current > 0) {
        // Its pods must be replaced before its load shows up in the other zones.
        FloorCause::ZoneEmptying
    } else if shares().any(|share| share.is_unread && share.counted.has_no_room()) {
        // A full zone's extra pods run in other zones. Without its reading, those zones would remove them.
        FloorCause::ZoneUnread
    } else {
        return None;
    };
    Some(Floor { cause, replicas: proposed.counted.count_before_move, ..Floor::default() })
}
