//! Turns the rankers' readings into an order of pods, and finds the pods that must stay.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::VictimCandidate;
use crate::pod::{Phase, Pod};
use crate::replicas::{Reading, Sample};
use crate::{Note, Quantity, Reason, after};

/// A rank stands for what a pod is doing now.
const MAX_RANK_AGE: SignedDuration = SignedDuration::from_mins(3);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RankPolicy {
    /// The rankers' names, in order.
    pub rankers: Vec<String>,
    pub hold_above: Option<Quantity>,
    pub max_hold: Option<SignedDuration>,
}

/// How a workload's own controller picks the pods that go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RemovalOrder {
    /// A ReplicaSet's, in which deletion costs count.
    #[default]
    ByCost,
    /// A StatefulSet's: the highest ordinal first. Ordinals begin at `start`.
    ByOrdinal {
        start: u32,
    },
    Unknown,
}

/// What one ranker read for one pod. Lower goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Read(Quantity),
    Unreadable,
}

/// What lasts from round to round while a scale-in is due.
#[derive(Clone, Debug, Default)]
pub(crate) struct HoldTimers {
    busy_since: BTreeMap<Arc<str>, Timestamp>,
    failing_since: Option<Timestamp>,
}

impl RankPolicy {
    /// Whether ranks can change what happens to a workload with this order.
    pub(crate) fn matters(&self, order: RemovalOrder) -> bool {
        !self.rankers.is_empty() && (order == RemovalOrder::ByCost || self.hold_above.is_some())
    }

    /// Whether `holdAbove` protects a pod of which the first ranker has this sample.
    pub fn protects(&self, pod: &Pod, sample: Option<Sample>, now: Timestamp) -> bool {
        let rank = sample.filter(|sample| after(sample.at, MAX_RANK_AGE) >= now).map(|sample| sample.value);
        self.hold_above.is_some_and(|limit| rank.map_or(pod.phase != Phase::Pending, |rank| rank > limit))
    }

    /// How far the ranks count, for status.
    pub(crate) fn note(&self, order: RemovalOrder) -> Option<Note> {
        let holds = self.hold_above.is_some();
        self.rankers.first()?;

        let no_choice = "the target's pods are not in a ReplicaSet, so Leeboard cannot choose among them";
        Some(match order {
            RemovalOrder::ByCost => {
                Reason::Ranking.note(format!("the lowest pods by {} go first", self.rankers.join(", then ")))
            }
            RemovalOrder::ByOrdinal { .. } if holds => {
                Reason::Ranking.note("a StatefulSet loses its highest ordinal, so scale-in stops at the first held pod")
            }
            RemovalOrder::ByOrdinal { .. } => Reason::CostsIgnored
                .note("a StatefulSet loses its highest ordinal whatever its rank; only holdAbove has an effect"),
            RemovalOrder::Unknown if holds => {
                Reason::CostsIgnored.note(format!("{no_choice}; it scales in only while none is held"))
            }
            RemovalOrder::Unknown => Reason::CostsIgnored.note(format!("{no_choice}; only holdAbove has an effect")),
        })
    }

    /// Gives the candidates their ranks. Returns the first ranker that could read no pod.
    pub(crate) fn rank(
        &self,
        candidates: &mut [VictimCandidate],
        readings: &[Reading],
        now: Timestamp,
    ) -> Option<Note> {
        let mut failure = None;
        for (name, reading) in self.rankers.iter().zip(readings) {
            let samples = if let Reading::Pods(samples) = reading { &samples[..] } else { &[] };
            let mut any_read = false;
            for candidate in candidates.iter_mut() {
                let sample = samples.get(candidate.index).copied().flatten();
                let sample = sample.filter(|sample| after(sample.at, MAX_RANK_AGE) >= now);
                candidate.ranks.push(sample.map_or(Rank::Unreadable, |sample| Rank::Read(sample.value)));
                any_read |= sample.is_some();
            }
            if !any_read && candidates.iter().any(|candidate| candidate.pod.is_ready()) {
                let Note { reason, message } = match reading {
                    Reading::Failed(note) => note.clone(),
                    _ => Reason::NoData.note("it has a rank for no pod"),
                };
                failure.get_or_insert(reason.note(format!("ranker {name}: {message}")));
            }
        }
        failure
    }
}

impl HoldTimers {
    /// Sets `held` on the ranked candidates. Returns when the first of their holds ends, if one does.
    pub fn apply(
        &mut self,
        policy: &RankPolicy,
        candidates: &mut [VictimCandidate],
        now: Timestamp,
    ) -> Option<Timestamp> {
        let limit = Rank::Read(policy.hold_above?);
        let before = std::mem::take(&mut self.busy_since);
        let mut first_end = None;
        for candidate in candidates {
            let first = candidate.ranks.first().copied().unwrap_or(Rank::Unreadable);
            // A pod that has not started, or whose zone is dead, cannot be read and has no work to lose.
            let is_empty = first == Rank::Unreadable && (candidate.lost || candidate.pod.phase == Phase::Pending);
            if first <= limit || is_empty {
                continue;
            }
            let since = before.get(&candidate.pod.name).copied().unwrap_or(now);
            self.busy_since.insert(candidate.pod.name.clone(), since);
            let end = policy.max_hold.map(|span| after(since, span));
            candidate.held = end.is_none_or(|end| now < end);
            first_end = first_end.into_iter().chain(end.filter(|_| candidate.held)).min();
        }
        first_end
    }

    /// Until when a scale-in waits for a failed ranker, if it still does.
    pub fn waits_for_ranker(&mut self, failed: bool, limit: SignedDuration, now: Timestamp) -> Option<Timestamp> {
        self.failing_since = failed.then(|| self.failing_since.unwrap_or(now));
        self.failing_since.map(|since| after(since, limit)).filter(|until| now < *until)
    }
}

/// The lowest count, from `desired` up, at which a workload that ignores costs loses no held pod.
pub(crate) fn lowest_safe(order: RemovalOrder, candidates: &[VictimCandidate], replicas: u32, desired: u32) -> u32 {
    let keeps = |candidate: &VictimCandidate| match order {
        RemovalOrder::ByOrdinal { start } => {
            let ordinal = candidate.pod.name.rsplit('-').next().and_then(|digits| digits.parse::<u32>().ok());
            // A pod beyond the count is on its way out already.
            ordinal.map_or(Some(replicas), |ordinal| {
                Some(ordinal.checked_sub(start)?.saturating_add(1)).filter(|count| *count <= replicas)
            })
        }
        RemovalOrder::ByCost | RemovalOrder::Unknown => Some(replicas),
    };
    candidates.iter().filter(|candidate| candidate.held).filter_map(keeps).fold(desired, u32::max)
}
