//! Applies the stabilization windows: one for each share, and one for the floor under the total.

use jiff::Timestamp;

use super::old_samples::has_old_sample;
use crate::Reason;
use crate::apportion::sum;
use crate::replicas::Wait;
use crate::replicas::behavior::StabilizationWindow;
use crate::replicas::counted::CountedShare;
use crate::replicas::planned::PlannedMemory;
use crate::replicas::proposed::{Proposed, ProposedShare};
use crate::replicas::snapshot::RoundInputs;

#[derive(Clone, Debug, Default)]
pub(super) struct Stabilizer {
    /// Not a map, since most scalers have one share and the smallest map has room for eleven.
    shares: Vec<ShareHistory>,
    total_floor: Option<StabilizationWindow>,
    /// The next round gives this to each share, since their names may not be known yet.
    all_resized: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
struct ShareHistory {
    name: Box<str>,
    /// `None` after a restart. The next round then starts one that is full of the share's count.
    window: Option<StabilizationWindow>,
    needed: u32,
    resized: Option<Timestamp>,
}

/// The counts that the recent proposals agree on.
pub(super) struct StabilizedCounts {
    pub shares: Vec<u32>,
    pub total_floor: u32,
    /// Some count is below this round's proposal.
    delays_scale_out: bool,
    /// When the first count that is above this round's proposal may fall.
    delays_scale_in_until: Option<Timestamp>,
    /// Some count stays up until its pods have samples from after the last change.
    awaits_samples: bool,
}

impl Stabilizer {
    pub fn restart(&mut self) {
        for share in &mut self.shares {
            share.window = None;
        }
        self.total_floor = None;
    }

    pub fn resized_all(&mut self, now: Timestamp) {
        self.all_resized = Some(now);
    }

    pub fn resized(&mut self, zone: &str, now: Timestamp) {
        if let Some(history) = self.shares.iter_mut().find(|history| *history.name == *zone) {
            history.resized = Some(now);
        }
    }

    pub fn need_of(&self, share: &CountedShare) -> Option<u32> {
        // A window that starts afresh must cover every pod, so an earlier need counts for nothing.
        let history = &self.shares[self.index_of(share)?];
        history.window.is_some().then_some(history.needed)
    }

    fn index_of(&self, share: &CountedShare) -> Option<usize> {
        self.shares.iter().position(|history| *history.name == *share.name())
    }

    fn history_of(&mut self, share: &CountedShare) -> &mut ShareHistory {
        let index = self.index_of(share).unwrap_or_else(|| {
            self.shares.reserve_exact(1);
            self.shares.push(ShareHistory { name: share.name().into(), ..ShareHistory::default() });
            self.shares.len() - 1
        });
        &mut self.shares[index]
    }

    /// `allowed` is what each share may have under `maxReplicas`.
    pub fn stabilize(
        &mut self,
        round: RoundInputs,
        proposed: &Proposed,
        allowed: &[u32],
        total_floor: u32,
        last_plan: &PlannedMemory,
    ) -> StabilizedCounts {
        let (behavior, now) = (&round.policy.behavior, round.now);
        let mut shares = Vec::with_capacity(allowed.len());
        let mut releases = Vec::new();
        let (mut delays_scale_out, mut awaits_samples) = (false, false);
        let all_resized = self.all_resized.take();

        for (share, &allowed) in proposed.shares.iter().zip(allowed) {
            let &CountedShare { zone, own, min, max, .. } = share.counted;
            let history = self.history_of(share.counted);
            // The clock may have been set back.
            history.resized = history.resized.max(all_resized).map(|at| at.min(now));
            let last_need = if history.window.is_some() { history.needed } else { own };
            let window = history.window.get_or_insert_with(|| StabilizationWindow::starting_at(own, now));

            // A pod that was replaced in another zone still counts here, or the total would dip inside the window.
            let last_target = zone.and_then(|_| last_plan.target_of(share.counted)).unwrap_or(0);
            let current = own.max(last_target.min(history.needed));

            let mut stable = window.stabilize(behavior, current, share.proposed.min(allowed), now);
            let kept_for_samples = current.min(last_need).min(max);
            if stable.max(min) < kept_for_samples
                && history.resized.is_some_and(|at| has_old_sample(round, share.counted, at))
            {
                (stable, awaits_samples) = (kept_for_samples, true);
            }

            let kept_while_unread = share.counted.own_and_spilled();
            let stable = match share.is_unread {
                true if share.proposed <= kept_while_unread => kept_while_unread,
                true => stable.max(kept_while_unread),
                false => stable,
            };
            let needed = stable.clamp(min, max);

            if needed > allowed && !share.is_unread {
                releases.extend(window.releases(behavior, needed));
            }
            delays_scale_out |= needed < allowed;
            shares.push(needed);
        }

        // Each share's own window starts at its count, so this one need not.
        let current = proposed.counted.count_before_move;
        let window =
            self.total_floor.get_or_insert_with(|| StabilizationWindow::starting_at(total_floor.min(current), now));
        let stable_floor = window.stabilize(behavior, current, total_floor, now);
        if stable_floor > total_floor.max(sum(shares.iter().copied())) {
            releases.extend(window.releases(behavior, stable_floor));
        }

        StabilizedCounts {
            shares,
            total_floor: stable_floor,
            delays_scale_out: delays_scale_out || stable_floor < total_floor,
            delays_scale_in_until: releases.into_iter().min(),
            awaits_samples,
        }
    }

    /// Keeps each share's need for the next round, and forgets the shares that are gone.
    pub fn remember(&mut self, shares: &[ProposedShare], needs: &[u32]) {
        self.shares.retain(|history| shares.iter().any(|share| *share.counted.name() == *history.name));
        for (share, needed) in shares.iter().zip(needs) {
            if let Some(index) = self.index_of(share.counted) {
                self.shares[index].needed = *needed;
            }
        }
    }
}

impl StabilizedCounts {
    /// What the count waits for. Sleep does not wait for the scale-down window, so whichever comes first is reported.
    pub fn wait(&self, sleeps_at: Option<Timestamp>) -> Option<Wait> {
        let scale_in_at = self.delays_scale_in_until.filter(|until| sleeps_at.is_none_or(|at| *until < at));

        let (reason, message, until) = if self.delays_scale_out {
            (Reason::ScaleUpStabilized, "a lower proposal is still inside the scale-up window", None)
        } else if scale_in_at.is_some() {
            (Reason::ScaleDownStabilized, "a higher proposal is still inside the scale-down window", scale_in_at)
        } else if sleeps_at.is_some() {
            (Reason::WaitingToSleep, "no metric is above its activation, so the last pod goes soon", sleeps_at)
        } else if self.awaits_samples {
            (Reason::ScaleDownStabilized, "the pods' samples may be from before the count last changed", None)
        } else {
            return None;
        };
        Some(Wait { note: reason.note(message), until })
    }
}
