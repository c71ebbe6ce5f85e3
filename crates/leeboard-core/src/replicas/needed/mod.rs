//! The third stage: what is left of the proposals after stabilization and the bounds, and where those pods can run.

mod idleness;
mod stabilization;

use self::idleness::IdleTimer;
pub(super) use self::idleness::RoundBounds;
use self::stabilization::Stabilizer;
use super::counted::{Counted, CountedShare, split};
use super::planned::PlannedMemory;
use super::proposed::{Proposed, ProposedShare};
use super::snapshot::RoundInputs;
use super::{Pause, ReplicaDecision, Wait};
use crate::apportion::sum;
use crate::zones::ZoneState;
use crate::{Note, Reason, some_of};

#[derive(Clone, Debug, Default)]
pub(super) struct NeededMemory {
    stabilizer: Stabilizer,
    idle_timer: IdleTimer,
}

impl NeededMemory {
    /// Fills the stabilization windows again. Idle time starts again too, since it counts only while Leeboard watches.
    pub fn restart(&mut self) {
        self.stabilizer.restart();
        self.idle_timer = IdleTimer::default();
    }

    /// What the share needed in the last round, unless there was a restart since.
    pub fn need_of(&self, share: &CountedShare) -> Option<u32> {
        self.stabilizer.need_of(share)
    }
}

/// The counts to go to, if there were no rate limits.
pub(super) struct Needed<'a> {
    pub counted: &'a Counted<'a>,
    pub shares: Vec<NeededShare<'a>>,
    pub bounds: RoundBounds,
    /// What the load asks for, before `maxReplicas`.
    wanted: u32,
    limits: Vec<Note>,
    waiting: Option<Wait>,
}

pub(super) struct NeededShare<'a> {
    pub counted: &'a CountedShare<'a>,
    /// For its own load.
    needed: u32,
    /// The pods to run there: its need as far as it has room, and its part of the rest of the total.
    pub placed: u32,
}

impl<'a> Needed<'a> {
    pub fn new(
        round: RoundInputs,
        proposed: &Proposed<'a>,
        memory: &mut NeededMemory,
        last_plan: &PlannedMemory,
    ) -> Self {
        let counted = proposed.counted;
        let bounds = memory.idle_timer.bounds(round, proposed);

        let floor = proposed.total_floor().min(sum(counted.shares.iter().map(|share| share.max)));
        let asked = sum(proposed.shares.iter().map(ProposedShare::within_bounds));
        let allowed = share_by_load(&proposed.shares, asked.min(bounds.max));

        let stable = memory.stabilizer.stabilize(round, proposed, &allowed, floor.min(bounds.max), last_plan);
        let waiting = stable.wait(bounds.sleeps_at);
        let needs = cut_to_max(&proposed.shares, stable.shares, bounds.max);
        memory.stabilizer.remember(&proposed.shares, &needs);

        let total = sum(needs.iter().copied()).max(stable.total_floor);
        let placed = place(&counted.shares, &needs, total.clamp(bounds.min, bounds.max), bounds.min);

        let wanted = asked.max(floor);
        let total_limit = total_limit(round, bounds, wanted, total);
        let limits = total_limit.into_iter().chain(zone_limits(&proposed.shares, &needs)).collect();
        let wanted = if bounds.is_asleep { 0 } else { wanted.max(sum(placed.iter().copied())) };

        let counts = needs.into_iter().zip(placed);
        let shares = counted.shares.iter().zip(counts);
        let shares = shares.map(|(counted, (needed, placed))| NeededShare { counted, needed, placed }).collect();
        Self { counted, shares, bounds, wanted, limits, waiting }
    }

    pub fn record(self, decision: &mut ReplicaDecision) {
        decision.wanted = self.wanted;
        decision.limits.extend(self.limits);
        decision.waiting = self.waiting;
        for (zone, share) in decision.zones.iter_mut().zip(&self.shares) {
            zone.needed = share.needed;
        }
    }
}

/// Splits `total` by load. The proposals are rounded, so under `maxReplicas` a split by those would flap.
fn share_by_load(shares: &[ProposedShare], total: u32) -> Vec<u32> {
    let claims = shares.iter().map(|share| {
        let (counted, asked) = (share.counted, share.within_bounds());
        let kept = if share.is_unread { counted.own.clamp(counted.min, asked) } else { counted.min };
        counted.claim(share.load, kept, asked)
    });
    split(total, claims)
}

/// Cuts the needs to `max` in all. The pods that a share has and still needs come before those that another would add.
fn cut_to_max(shares: &[ProposedShare], needs: Vec<u32>, max: u32) -> Vec<u32> {
    if sum(needs.iter().copied()) <= max {
        return needs;
    }
    let kept = |share: &ProposedShare, needed: u32| needed.min(share.counted.own.max(share.counted.min));
    let all_kept = sum(shares.iter().zip(&needs).map(|(share, needed)| kept(share, *needed)));

    let claims = shares.iter().zip(needs).map(|(share, needed)| match all_kept <= max {
        true => share.counted.claim(share.load, kept(share, needed), needed),
        false => share.counted.claim(share.load, share.counted.min, kept(share, needed)),
    });
    split(max, claims)
}

/// Places `total` replicas: each share's need as far as it has room, and the rest by weight.
fn place(shares: &[CountedShare], needs: &[u32], total: u32, min: u32) -> Vec<u32> {
    let claims = shares.iter().zip(needs).map(|(share, &needed)| {
        let ceiling = if share.has_no_room() { share.live.min(share.max) } else { share.max };
        share.claim(share.weight.into(), needed.min(ceiling), ceiling)
    });
    let placed = split(total, claims);
    if sum(placed.iter().copied()) >= min {
        return placed;
    }

    // The total's minimum wins over the zones' maximums.
    let claims = shares.iter().zip(placed).map(|(share, placed)| {
        let ceiling = if share.state == ZoneState::Open { u32::MAX } else { 0 };
        share.claim(share.weight.into(), placed, ceiling)
    });
    split(min, claims)
}

/// The bound of the total that binds, if one does.
fn total_limit(round: RoundInputs, bounds: RoundBounds, wanted: u32, needed: u32) -> Option<Note> {
    let RoundBounds { min, max, .. } = bounds;
    let note = if let Some(Pause::At(count)) = bounds.pause {
        Reason::PausedReplicas.note(format!("held at {count} by leeboard.dev/paused-replicas"))
    } else if bounds.is_asleep {
        Reason::Idle.note("no metric is above its activation, so the workload is at zero")
    } else if wanted > max || round.snapshot.replicas > max {
        Reason::TooManyReplicas.note(format!("wants {wanted} replicas, and maxReplicas is {max}"))
    } else if needed < min && round.policy.min == 0 {
        let message = format!("wants {wanted} replicas, and the last pod stays until the workload goes to sleep");
        Reason::TooFewReplicas.note(message)
    } else if needed < min {
        Reason::TooFewReplicas.note(format!("wants {wanted} replicas, and minReplicas is {min}"))
    } else {
        return None;
    };
    Some(note)
}

/// A note for the zones that are full, and one for those at their own `maxReplicas`.
fn zone_limits(shares: &[ProposedShare], needs: &[u32]) -> Vec<Note> {
    let (mut full, mut capped) = (Vec::new(), Vec::new());
    for (ProposedShare { counted, proposed, .. }, needed) in shares.iter().zip(needs) {
        if counted.state == ZoneState::Full {
            full.push(format!("{} has room for {} of {needed}", counted.name(), counted.live));
        }
        if *proposed > counted.max {
            capped.push(format!("{} wants {proposed} of {}", counted.name(), counted.max));
        }
    }

    let mut notes = Vec::new();
    if !full.is_empty() {
        notes.push(Reason::ZoneFull.note(format!("{}; the rest runs in other zones", some_of(full))));
    }
    if !capped.is_empty() {
        notes.push(Reason::ZoneLimit.note(format!("a zone's maxReplicas binds: {}", some_of(capped))));
    }
    notes
}
