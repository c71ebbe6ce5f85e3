//! The third stage: what is left of the proposals after stabilization and the bounds, and where those pods can run.

mod idleness;
mod old_samples;
mod placement;
mod stabilization;

use jiff::Timestamp;

use self::idleness::IdleTimer;
pub(super) use self::idleness::RoundBounds;
use self::stabilization::Stabilizer;
use super::counted::{Counted, CountedShare, split};
use super::planned::PlannedMemory;
use super::proposed::{Proposed, ProposedShare};
use super::snapshot::RoundInputs;
use super::{Pause, RateLimitChoice, ReplicaDecision, Wait};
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

    /// Records that any share may have gained or lost pods.
    pub fn resized_all(&mut self, now: Timestamp) {
        self.stabilizer.resized_all(now);
    }

    /// Records a resize of each share whose count the decision changes.
    pub fn resized(&mut self, decision: &ReplicaDecision, now: Timestamp) {
        if decision.zones.is_empty() {
            self.resized_all(now);
        }
        for zone in decision.zones.iter().filter(|zone| zone.planned != zone.current) {
            self.stabilizer.resized(&zone.name, now);
        }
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

        let floors = placement::floors(&round.policy.behavior, &proposed.shares, &needs, bounds.max);
        let total = sum(needs.iter().copied()).max(sum(floors.iter().copied())).max(stable.total_floor);
        let placed = placement::place(&counted.shares, &floors, total.clamp(bounds.min, bounds.max), bounds.min);

        let wanted = asked.max(floor);
        let total_limit = total_limit(round, bounds, wanted, total);
        let limits = total_limit.into_iter().chain(zone_limits(&proposed.shares, &needs)).collect();
        let wanted = if bounds.is_asleep { 0 } else { wanted.max(sum(placed.iter().copied())) };

        let counts = needs.into_iter().zip(placed);
        let shares = counted.shares.iter().zip(counts);
        let shares = shares.map(|(counted, (needed, placed))| NeededShare { counted, needed, placed }).collect();
        Self { counted, shares, bounds, wanted, limits, waiting }
    }

    /// The total that the rate limits lead to in the end. They never get there in a direction that is turned off.
    pub fn settles_at(&self, RoundInputs { policy, snapshot, .. }: RoundInputs) -> u32 {
        let RoundBounds { min, max, pause, .. } = self.bounds;
        let within_bounds = snapshot.replicas.clamp(min, max);
        let mut total = sum(self.shares.iter().map(|share| share.placed));

        if pause == Some(Pause::ScaleIn) || policy.behavior.down.select == RateLimitChoice::Disabled {
            total = total.max(within_bounds);
        }
        if policy.behavior.up.select == RateLimitChoice::Disabled {
            total = total.min(within_bounds);
        }
        if pause == Some(Pause::ScaleOut) {
            total = total.min(snapshot.replicas);
        }
        total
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
    let kept = |share: &ProposedShare| match share.is_unread {
        true => share.counted.own_and_spilled().clamp(share.counted.min, share.within_bounds()),
        false => share.counted.min,
    };
    let for_own_load = |share: &ProposedShare| share.within_bounds().min(share.own_need()).max(kept(share));
    let (least, own, all): (CountOf, CountOf, CountOf) =
        (&|_, share| kept(share), &|_, share| for_own_load(share), &|_, share| share.within_bounds());
    fill_in_order(shares, total, &[least, own], &[all])
}

/// Cuts the needs to `max` in all. The pods that a share has and still needs come before those that another would
/// add, and every share's own load comes before any reserve.
fn cut_to_max(shares: &[ProposedShare], needs: Vec<u32>, max: u32) -> Vec<u32> {
    if sum(needs.iter().copied()) <= max {
        return needs;
    }
    let has = |share: &ProposedShare| share.counted.own.max(share.counted.min);
    let for_own_load: [CountOf; 3] = [
        &|_, share| share.counted.min,
        &|index, share| needs[index].min(has(share)).min(share.own_need()),
        &|index, share| needs[index].min(share.own_need()),
    ];
    let for_reserve: [CountOf; 2] =
        [&|index, share| needs[index].min(has(share).max(share.own_need())), &|index, _| needs[index]];
    fill_in_order(shares, max, &for_own_load, &for_reserve)
}

/// A count for the share at an index.
type CountOf<'a> = &'a dyn Fn(usize, &ProposedShare) -> u32;

/// Raises all shares from one level to the next. The step in which `total` runs out is split by the load that it is for.
fn fill_in_order<'a>(
    shares: &[ProposedShare],
    total: u32,
    for_own_load: &[CountOf<'a>],
    for_reserve: &[CountOf<'a>],
) -> Vec<u32> {
    let all = || shares.iter().enumerate();
    let level = |step: usize| for_own_load.get(step).unwrap_or_else(|| &for_reserve[step - for_own_load.len()]);
    let steps = for_own_load.len() + for_reserve.len();
    let is_enough = |step: &usize| sum(all().map(|(index, share)| level(*step)(index, share))) >= total;
    let last = (1..steps).find(is_enough).unwrap_or(steps - 1);

    let claims = all().map(|(index, share)| {
        let load = if last < for_own_load.len() { share.load } else { share.load_after_loss };
        share.counted.claim(load, level(last - 1)(index, share), level(last)(index, share))
    });
    split(total, claims)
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
