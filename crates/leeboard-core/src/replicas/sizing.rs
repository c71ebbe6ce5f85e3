//! Turns proposals into a plan: bounds, stabilization, spare replicas and rate limits, in that order.

use jiff::Timestamp;

use super::behavior::Window;
use super::shares::{Share, split};
use super::{Decision, Memory, Pause, Policy, Wait};
use crate::apportion::sum;
use crate::zones::ZoneState;
use crate::{Reason, some_of};

pub(super) struct Sizer<'a> {
    pub policy: &'a Policy,
    /// The spec allows zero, though the policy of a round in which the workload is awake does not.
    pub allows_zero: bool,
    pub replicas: u32,
    pub memory: &'a mut Memory,
    pub decision: &'a mut Decision,
    pub now: Timestamp,
}

impl Sizer<'_> {
    /// Sets each share's `needed` and `planned`. `floor` is what the metrics without a zone propose for the total.
    pub fn size(&mut self, shares: &mut [Share], floor: u32) {
        let (min, max) = self.policy.bounds();
        // The pods of a zone that is lost or being emptied are replaced before its load shows up elsewhere.
        let emptying = shares.iter().any(|share| share.max == 0 && share.current > 0);
        // No other share holds the pods that run elsewhere for a zone with no room, so missing data must.
        let unseen_guests = shares.iter().any(|share| share.held && share.room.is_some());
        let floor = if emptying || unseen_guests { floor.max(self.memory.base) } else { floor };
        let floor = floor.min(sum(shares.iter().map(|share| share.max)));

        let wants: Vec<u32> = shares.iter().map(|share| share.proposed.clamp(share.min, share.max)).collect();
        let wanted = sum(wants.iter().copied()).max(floor);
        // Under `maxReplicas`, shares follow load rather than proposals, whose rounding would make them flap.
        let fair = split(max.min(sum(wants.iter().copied())), shares, |index, share| {
            let kept = if share.held { share.own.clamp(share.min, wants[index]) } else { share.min };
            share.claim(share.load, kept, wants[index])
        });
        let floor = self.stabilize(shares, &fair, floor.min(max));
        contain(shares, max);

        let needed = sum(shares.iter().map(|share| share.needed)).max(floor);
        let targets = spread(shares, needed.clamp(min, max), min);
        self.decision.wanted = wanted.max(sum(targets.iter().copied()));
        self.explain_bounds(shares, wanted, needed);
        self.pace(shares, &targets);
        self.decision.desired = sum(shares.iter().map(|share| share.planned));

        self.memory.zones.retain(|name, _| shares.iter().any(|share| share.name() == name));
        for share in shares.iter() {
            if let Some(zone) = self.memory.zones.get_mut(share.name()) {
                zone.needed = share.needed;
            }
        }
        self.memory.base = self.memory.base.max(self.decision.desired).min(self.replicas);
    }

    /// Sets `needed` from each share's window, and returns the stabilized floor of the total.
    fn stabilize(&mut self, shares: &mut [Share], fair: &[u32], floor: u32) -> u32 {
        let (behavior, now) = (&self.policy.behavior, self.now);
        let mut held_up = Vec::new();
        let mut held_down = false;
        for (share, fair) in shares.iter_mut().zip(fair) {
            let zone = self.memory.zones.entry(share.name().to_owned()).or_default();
            let window = zone.window.get_or_insert_with(|| Window::starting_at(share.own, now));
            // A pod that was replaced in another zone still counts here, or the total would dip inside the window.
            let had = share.zone.map_or(0, |_| zone.aimed.min(zone.needed));
            let stable = window.stabilize(behavior, share.own.max(had), share.proposed.min(*fair), now);
            let stable = if share.held && share.proposed <= share.own { share.own } else { stable };
            share.needed = stable.clamp(share.min, share.max);
            if share.needed > *fair && !share.held {
                held_up.extend(window.releases(behavior, share.needed));
            }
            held_down |= share.needed < *fair;
        }
        // Each share's own window starts at its count, so this one need not.
        let window = self.memory.total.get_or_insert_with(|| Window::starting_at(floor.min(self.memory.base), now));
        let stable = window.stabilize(behavior, self.memory.base, floor, now);
        if stable > floor.max(sum(shares.iter().map(|share| share.needed))) {
            held_up.extend(window.releases(behavior, stable));
        }

        // Sleep does not wait for the window, so whichever comes first is reported.
        let sleeps_at = self.decision.waiting.as_ref().and_then(|wait| wait.until);
        if held_down || stable < floor {
            let note = Reason::ScaleUpStabilized.note("a lower proposal is still inside the scale-up window");
            self.decision.waiting = Some(Wait { note, until: None });
        } else if let Some(until) = held_up.into_iter().min().filter(|until| sleeps_at.is_none_or(|at| *until < at)) {
            let note = Reason::ScaleDownStabilized.note("a higher proposal is still inside the scale-down window");
            self.decision.waiting = Some(Wait { note, until: Some(until) });
        }
        stable
    }

    fn explain_bounds(&mut self, shares: &[Share], wanted: u32, needed: u32) {
        let (min, max) = self.policy.bounds();
        let limits = &mut self.decision.limits;
        if let Some(Pause::At(count)) = self.policy.pause {
            limits.push(Reason::PausedReplicas.note(format!("held at {count} by leeboard.dev/paused-replicas")));
        } else if self.policy.pause == Some(Pause::Asleep) {
            self.decision.wanted = 0;
            limits.push(Reason::Idle.note("no metric is above its activation, so the workload is at zero"));
        } else if wanted > max || self.replicas > max {
            limits.push(Reason::TooManyReplicas.note(format!("wants {wanted} replicas, and maxReplicas is {max}")));
        } else if needed < min && self.allows_zero {
            let note = format!("wants {wanted} replicas, and the last pod stays until the workload goes to sleep");
            limits.push(Reason::TooFewReplicas.note(note));
        } else if needed < min {
            limits.push(Reason::TooFewReplicas.note(format!("wants {wanted} replicas, and minReplicas is {min}")));
        }
        let mut full = shares.iter().filter(|share| share.state == ZoneState::Full).peekable();
        if full.peek().is_some() {
            let full = full.map(|share| format!("{} has room for {} of {}", share.name(), share.live, share.needed));
            limits.push(Reason::ZoneFull.note(format!("{}; the rest runs in other zones", some_of(full))));
        }
        let mut capped = shares.iter().filter(|share| share.proposed > share.max).peekable();
        if capped.peek().is_some() {
            let capped = capped.map(|share| format!("{} wants {} of {}", share.name(), share.proposed, share.max));
            limits.push(Reason::ZoneLimit.note(format!("a zone's maxReplicas binds: {}", some_of(capped))));
        }
    }

    /// Sets `planned`: as far from `current` toward the targets as the rate limits on the total allow.
    fn pace(&mut self, shares: &mut [Share], targets: &[u32]) {
        let (min, max) = self.policy.bounds();
        let (behavior, replicas) = (&self.policy.behavior, self.replicas);
        let scale_in_paused = self.policy.pause == Some(Pause::ScaleIn);
        let scale_out_paused = self.policy.pause == Some(Pause::ScaleOut);
        let resuming = self.memory.no_scale_in_before.is_some_and(|until| self.now < until);
        let in_bounds = (min..=max).contains(&replicas);
        // A count outside its bounds jumps to the bound, whatever the policies say.
        let (up, down) = if in_bounds {
            let zoned = shares.iter().any(|share| share.zone.is_some());
            let (up, down) = self.memory.changes.room(behavior, replicas, zoned, self.now);
            (up, if scale_in_paused || resuming { 0 } else { down })
        } else if replicas == 0 && self.policy.pause.is_none() {
            // A workload that wakes gets what the policies allow, and its first pod in any case.
            (self.memory.changes.room(behavior, 0, true, self.now).0.max(min), 0)
        } else {
            (min.saturating_sub(replicas), replicas.saturating_sub(max))
        };
        let up = if scale_out_paused { 0 } else { up };

        let rises: Vec<u32> = shares.iter().zip(targets).map(|(s, target)| target.saturating_sub(s.current)).collect();
        let falls: Vec<u32> = shares.iter().zip(targets).map(|(s, target)| s.current.saturating_sub(*target)).collect();
        let (rise, fall) = (sum(rises.iter().copied()), sum(falls.iter().copied()));
        // Removing a pod that serves nothing costs no capacity, so no policy limits it.
        let free: Vec<u32> = shares.iter().zip(&falls).map(|(share, fall)| share.useless.min(*fall)).collect();
        let down = if in_bounds { down.saturating_add(sum(free.iter().copied())) } else { down };
        // A move takes no more from the old place than it adds in the new, and adds no more than `maxReplicas` allows.
        let removed = fall.min(down).min(rise.min(up).saturating_add(fall.saturating_sub(rise)));
        let added = rise.min(up).min(max.saturating_add(removed).saturating_sub(replicas));
        let added = split(added, shares, |i, share| share.claim(rises[i].into(), 0, rises[i]));
        let removed = split(removed, shares, |i, share| share.claim(falls[i].into(), free[i], falls[i]));
        for (index, share) in shares.iter_mut().enumerate() {
            share.planned = share.current + added[index] - removed[index];
        }

        let limits = &mut self.decision.limits;
        if scale_out_paused && rise > 0 {
            limits.insert(0, Reason::PausedScaleOut.note("scale-out is paused by the annotation leeboard.dev/paused"));
        } else if in_bounds && rise > up {
            let note = format!("wants to add {rise} replicas, and behavior.scaleUp allows {up} now");
            limits.insert(0, Reason::ScaleUpLimit.note(note));
        } else if in_bounds && fall > down && scale_in_paused {
            limits.insert(0, Reason::PausedScaleIn.note("scale-in is paused by the annotation leeboard.dev/paused"));
        } else if in_bounds && fall > down {
            let note = format!("wants to remove {fall} replicas, and behavior.scaleDown allows {down} now");
            limits.insert(0, Reason::ScaleDownLimit.note(note));
        }
    }
}

/// Cuts `needed` to `max` in all. What a window still holds comes before what another zone would add.
fn contain(shares: &mut [Share], max: u32) {
    if sum(shares.iter().map(|share| share.needed)) <= max {
        return;
    }
    let kept = |share: &Share| share.needed.min(share.own.max(share.min));
    let has_room = sum(shares.iter().map(kept)) <= max;
    let contained = split(max, shares, |_, share| match has_room {
        true => share.claim(share.load, kept(share), share.needed),
        false => share.claim(share.load, share.min, kept(share)),
    });
    for (share, needed) in shares.iter_mut().zip(contained) {
        share.needed = needed;
    }
}

/// Places `total` replicas: each share's need as far as it has room, and the rest by weight.
fn spread(shares: &[Share], total: u32, min: u32) -> Vec<u32> {
    let ceiling = |share: &Share| share.room.map_or(share.max, |room| room.min(share.max));
    let placed = split(total, shares, |_, share| {
        share.claim(share.weight.into(), share.needed.min(ceiling(share)), ceiling(share))
    });
    if sum(placed.iter().copied()) >= min {
        return placed;
    }
    // The total's minimum wins over the zones' maximums.
    split(min, shares, |index, share| {
        share.claim(share.weight.into(), placed[index], if share.state == ZoneState::Open { u32::MAX } else { 0 })
    })
}
