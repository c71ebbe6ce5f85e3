//! Decides whether Leeboard is in charge of the count at all.

use jiff::{SignedDuration, Timestamp};

use super::{Memory, Pause, Policy, Rival, Snapshot};
use crate::{Mode, Note, Reason, after};

const RESETS_REMEMBERED: SignedDuration = SignedDuration::from_mins(10);
const RESETS_BEFORE_BACKOFF: usize = 3;
const BACKOFF: SignedDuration = SignedDuration::from_mins(5);

pub(super) enum Control {
    InCharge,
    /// Someone lowered the count; put it back.
    Restore(u32, Note),
    /// Decide and report, but write nothing.
    Observe(Note),
    /// Write nothing, and start afresh when this ends.
    StandBy(Note),
}

/// The recent times at which another writer lowered the count.
#[derive(Clone, Debug, Default)]
pub(super) struct Resets {
    times: Vec<Timestamp>,
    /// The count of a reset that is not undone yet, so that a failed restore counts it only once.
    pending: Option<u32>,
    writer: String,
    backoff_until: Option<Timestamp>,
}

impl Rival {
    fn contends_with(&self, policy: &Policy) -> bool {
        self.only_bounds.is_none_or(|(min, max)| min > policy.min.max(1) || max < policy.max)
    }
}

pub(super) fn control(policy: &Policy, snapshot: &Snapshot, memory: &mut Memory, now: Timestamp) -> Control {
    let control = yielded(policy, snapshot, memory).unwrap_or_else(|| contested(policy, snapshot, memory, now));
    match control {
        Control::InCharge => memory.held = Some(snapshot.replicas),
        Control::Restore(..) => {}
        Control::Observe(_) => (memory.held, memory.base) = (None, snapshot.replicas),
        Control::StandBy(_) => {
            memory.held = None;
            memory.start_from(snapshot.replicas);
        }
    }
    control
}

fn yielded(policy: &Policy, snapshot: &Snapshot, memory: &Memory) -> Option<Control> {
    let rival = snapshot.rivals.iter().find(|rival| rival.contends_with(policy));
    let fixed = matches!(policy.pause, Some(Pause::At(_)));
    let note = match (policy.mode, rival) {
        (Mode::Observe, _) => return policy.mode.blocked().map(Control::Observe),
        (Mode::Paused, _) => policy.mode.blocked()?,
        (_, Some(Rival { name, only_bounds: Some((min, max)) })) => Reason::RivalAutoscaler.note(format!(
            "{name} still holds the target between {min} and {max}; widen its bounds to contain this PodScaler's"
        )),
        (_, Some(Rival { name, .. })) => Reason::RivalAutoscaler
            .note(format!("{name} scales the same target; delete it to hand over, or set mode: Observe here")),
        _ if snapshot.replicas == 0 && policy.min > 0 && !memory.owns_zero() && !fixed => Reason::ScalingDisabled
            .note("the target was scaled to zero by someone else; scale it to 1 or more to resume"),
        _ => return None,
    };
    Some(Control::StandBy(note))
}

fn contested(policy: &Policy, snapshot: &Snapshot, memory: &mut Memory, now: Timestamp) -> Control {
    let replicas = snapshot.replicas;
    let may_restore = policy.pause != Some(Pause::ScaleOut);
    let lowered_from = memory.held.filter(|_| may_restore && memory.was_reset(replicas));
    if lowered_from.is_none() && memory.held != Some(replicas) {
        // A takeover, or someone else's count that is allowed to stand: either gets a full scale-down window.
        memory.start_from(replicas);
    }
    let resets = &mut memory.resets;
    if lowered_from.is_none() {
        resets.pending = None;
    } else if resets.pending.replace(replicas) != Some(replicas) {
        resets.times.retain(|at| after(*at, RESETS_REMEMBERED) > now);
        resets.times.push(now);
        resets.writer = snapshot.reset_by.map_or("another writer".into(), |name| format!("field manager {name:?}"));
        if resets.times.len() >= RESETS_BEFORE_BACKOFF {
            resets.backoff_until = Some(after(now, BACKOFF));
        }
    }
    let writer = &resets.writer;
    if let Some(until) = resets.backoff_until.filter(|until| now < *until) {
        return Control::StandBy(Reason::ReplicasReset.note(format!(
            "{writer} keeps resetting replicas, so scaling rests until {until:.0}; remove replicas from the manifest"
        )));
    }
    let bounds = policy.bounds();
    match lowered_from.map(|held| held.clamp(bounds.0, bounds.1)) {
        Some(to) if to > replicas => Control::Restore(
            to,
            Reason::Restored.note(format!(
                "{writer} reset replicas to {replicas}; restored {to}. Remove replicas from the target's manifest"
            )),
        ),
        _ => Control::InCharge,
    }
}

impl Resets {
    pub fn undone(&mut self) {
        self.pending = None;
    }
}
