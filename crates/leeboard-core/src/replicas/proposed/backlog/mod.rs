//! Sizes workers from the backlog of their queue: enough pods for what arrives, and more to work off what waits.
//!
//! These modules count time in units of `drainWithin`, and rates in pods. A backlog of 3 is what three pods work off
//! within `drainWithin`, and a growth of 3 is what three more pods would stop. Rates are estimates, so they are floats.

mod arrivals;
mod measuring;
mod trial;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use self::arrivals::ArrivalEstimate;
use self::measuring::{QueueLevel, QueueMeter};
use self::trial::PodTrial;
use super::metric::MetricProposer;
use super::usage::POD;
use crate::replicas::{BacklogEstimate, BacklogTarget, MetricRecord, Proposal, ProposalRule, Sample};
use crate::{Note, Quantity, Reason, after, some_of};

/// By metric and zone. Boxed, because the smallest map has room for eleven.
pub(super) type BacklogHistories = BTreeMap<(String, String), Box<BacklogHistory>>;

#[derive(Clone, Debug)]
pub(super) struct BacklogHistory {
    target: BacklogTarget,
    meter: QueueMeter,
    arrivals: ArrivalEstimate,
    /// Present for as long as the pods are busy.
    trial: Option<PodTrial>,
}

/// What one round knows of a queue's workers.
#[derive(Clone, Copy)]
struct Workers {
    current: u32,
    ready: u32,
}

impl BacklogHistory {
    fn new(target: BacklogTarget, level: QueueLevel, workers: Workers, now: Timestamp) -> Self {
        Self {
            target,
            meter: QueueMeter::new(level, workers.ready, now),
            arrivals: ArrivalEstimate::keeping(workers, level),
            trial: level.is_busy.then(|| PodTrial::without_history(workers, level.backlog)),
        }
    }

    fn update(&mut self, level: QueueLevel, workers: Workers, interval: SignedDuration, now: Timestamp) {
        let drain_within = self.target.drain_within;
        if self.meter.has_lost_track(level, drain_within.max(interval.saturating_mul(3)), now) {
            self.meter = QueueMeter::new(level, workers.ready, now);
            self.arrivals.resume(workers, level);
        }

        if let Some(span) = self.meter.measure(level, workers.ready, drain_within, now) {
            self.arrivals.update(&span, workers);
            let needed = whole_pods(self.arrivals.pods() + level.backlog);
            if level.is_busy {
                self.trial.get_or_insert_with(|| PodTrial::new(workers.ready)).update(&span, needed);
            }
        }
        if !level.is_busy {
            self.trial = None;
        }
    }

    fn count(&self, level: QueueLevel, workers: Workers) -> (ProposalRule, u32) {
        let needed = whole_pods(self.arrivals.pods() + level.backlog);
        match &self.trial {
            Some(trial) => trial.limit(needed, workers.current),
            None if level.is_busy => PodTrial::new(workers.ready).limit(needed, workers.current),
            None => (ProposalRule::Backlog, needed),
        }
    }
}

impl MetricProposer<'_> {
    pub fn of_backlog(
        &mut self,
        target: BacklogTarget,
        sample: Sample,
        zone: &str,
        current: u32,
        ready: u32,
    ) -> Proposal {
        // Pods beyond the count are on their way out, or belong to a rollout.
        let workers = Workers { current, ready: ready.min(current) };
        let (level, now) = (QueueLevel::of(sample, target, workers.ready), self.now);

        let fresh = || Box::new(BacklogHistory::new(target, level, workers, now));
        let history = self.memory.backlogs.entry((self.metric.name.clone(), zone.to_owned())).or_insert_with(fresh);
        if history.target != target {
            *history = fresh();
        }
        history.update(level, workers, self.interval, now);

        let (rule, replicas) = history.count(level, workers);
        let arrivals = history.arrivals.pods();
        let load = (arrivals + level.backlog).min(replicas.into());
        let proposal = Proposal {
            value: Some(sample.value),
            mean: sample.value.nanos().checked_div(current.into()).map(Quantity::from_nanos),
            read_at: Some(sample.at),
            pods: current,
            rule,
            replicas,
            load: (load * POD as f64) as u64,
            ..Proposal::default()
        };
        let mut proposal = proposal.fitted_to(sample.partitions);

        // The estimate takes every ready pod to work, so it says nothing while they do not.
        if rule != ProposalRule::PodsDoNotHelp {
            let spare_pods = f64::from(proposal.replicas.min(self.max_replicas)) - arrivals;
            proposal.backlog = Some(Box::new(BacklogEstimate {
                arrivals: Quantity::nearest(arrivals * target.pod_rate.to_f64()).unwrap_or_default(),
                drained_at: time_to_drain(target, level, spare_pods).map(|time| after(now, time)),
            }));
        }
        proposal
    }
}

fn time_to_drain(target: BacklogTarget, level: QueueLevel, spare_pods: f64) -> Option<SignedDuration> {
    if !level.is_busy || spare_pods <= 0.0 {
        return None;
    }
    let seconds = level.backlog / spare_pods * target.drain_within.as_secs_f64();
    SignedDuration::try_from_secs_f64(seconds.round()).ok()
}

/// Rounds up, but not for a float's error just above a whole number.
fn whole_pods(pods: f64) -> u32 {
    ((pods - 1e-6).ceil() as u32).min(i32::MAX as u32)
}

/// The warning for status, if any metric has found that more pods do not help.
pub(super) fn unhelpful_pods(metrics: &[MetricRecord]) -> Option<Note> {
    let mut places = Vec::new();
    for metric in metrics {
        for proposal in metric.proposals.iter().filter(|proposal| proposal.rule == ProposalRule::PodsDoNotHelp) {
            let zone = proposal.zone.as_ref().map(|zone| format!(" in {zone}")).unwrap_or_default();
            places.push(format!("{}{zone}", metric.name));
        }
    }
    if places.is_empty() {
        return None;
    }
    Some(Reason::PodsDoNotHelp.note(format!(
        "more pods did not shrink the backlog of metric {}, so the count is held; \
         look for a failing dependency, a message that cannot be processed, or a podRate that is far too high",
        some_of(places)
    )))
}
