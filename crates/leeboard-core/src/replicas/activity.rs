//! Takes a workload to zero while it is idle, and to its fallback while a metric keeps failing.

use jiff::Timestamp;

use super::{Decision, Meaning, Metric, MetricRecord, Pause, Policy, Select, Target, Wait};
use crate::{Quantity, Reason, after};

#[derive(Clone, Debug, Default)]
pub(super) struct Activity {
    idle_since: Option<Timestamp>,
    failing_since: Option<Timestamp>,
}

impl Activity {
    /// Only time in which Leeboard watched, and was in charge of this count, is idle time.
    pub fn forget_idleness(&mut self) {
        self.idle_since = None;
    }

    /// The count that `fallback` asks for, if it is in force.
    pub fn fallback(&mut self, policy: &Policy, decision: &mut Decision) -> Option<u32> {
        let failing = decision.metrics.iter().find(|metric| metric.has_failed());
        self.failing_since = failing.map(|_| self.failing_since.unwrap_or(decision.time));
        let (fallback, since) = (policy.fallback?, self.failing_since?);
        if decision.time < after(since, fallback.after) {
            return None;
        }
        let (name, replicas) = (&failing?.name, fallback.replicas);
        let note = format!("metric {name} has failed since {since:.0}, so the count is at least {replicas}");
        decision.limits.push(Reason::Fallback.note(note));
        Some(replicas)
    }

    /// For `minReplicas: 0`, the policy of this round: either asleep at zero, or awake with at least one pod.
    pub fn policy(&mut self, policy: &Policy, in_fallback: bool, decision: &mut Decision) -> Option<Policy> {
        if policy.min > 0 || matches!(policy.pause, Some(Pause::At(_))) {
            return None;
        }
        let now = decision.time;
        let active = in_fallback || policy.metrics.iter().zip(&decision.metrics).any(is_active);
        let idle = !active && decision.metrics.iter().all(is_known);
        self.idle_since = idle.then(|| self.idle_since.unwrap_or(now));
        let may_shrink = policy.pause != Some(Pause::ScaleIn) && policy.behavior.down.select != Select::Disabled;
        let sleeps_at = self.idle_since.filter(|_| may_shrink).map(|since| after(since, policy.scale_to_zero_after));

        let asleep = if decision.current == 0 { !active } else { sleeps_at.is_some_and(|at| now >= at) };
        if !asleep && sleeps_at.is_some() {
            let note = Reason::WaitingToSleep.note("no metric is above its activation, so the last pod goes soon");
            decision.waiting = Some(Wait { note, until: sleeps_at });
        }
        let pause = if asleep { Some(Pause::Asleep) } else { policy.pause };
        Some(Policy { min: 1, pause, ..policy.clone() })
    }
}

/// Zones with no pods are excused from having a value, but a metric with no value anywhere shows nothing.
fn is_known(record: &MetricRecord) -> bool {
    if record.has_failed() {
        return false;
    }
    // A reading of the pods never shows work, so a first pod that cannot start need not stay for want of one.
    let is_of_pods = matches!(record.meaning, Meaning::Utilization | Meaning::Mean);
    let mut unread = record.proposals.iter().filter(|proposal| proposal.value.is_none());
    if unread.any(|proposal| proposal.awaits_pods) {
        return is_of_pods;
    }
    record.proposals.iter().any(|proposal| proposal.value.is_some())
}

/// Only a metric that exists without pods can tell that pods are needed.
fn is_active((metric, record): (&Metric, &MetricRecord)) -> bool {
    let values = record.proposals.iter().filter_map(|proposal| proposal.value);
    let level = match record.meaning {
        _ if metric.target == Target::Input => None,
        Meaning::Total => Some(values.sum::<Quantity>()),
        Meaning::Value | Meaning::Count => values.max(),
        Meaning::Utilization | Meaning::Mean => None,
    };
    // An open schedule is a floor, whatever the activation.
    let activation = if matches!(metric.target, Target::Schedule(..)) { Quantity::ZERO } else { metric.activation };
    level.is_some_and(|level| level > activation)
}
