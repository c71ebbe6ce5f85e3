//! What one PodScaler remembers between rounds. Losing it can delay a scale-in, and never causes one.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::activity::Activity;
use super::behavior::{Changes, Window};
use super::control::Resets;
use super::drift::Drift;
use super::spill::FullZones;
use super::totals::RatioBases;
use super::{Action, Plan, Policy, Snapshot};
use crate::after;
use crate::scale_in::{HoldTimers, ScaleInDeadline};

/// Kubernetes' own default for how long a rollout may go without progress.
pub(super) const ROLLOUT_WAIT: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The count that Leeboard last wrote or accepted, while it is in charge.
    pub(super) held: Option<u32>,
    /// The count without the extra pods of a move in progress.
    pub(super) base: u32,
    pub(super) last_round: Option<Timestamp>,
    /// By zone name. A workload without zones has one entry, with an empty name.
    /// Boxed, because the smallest map has room for eleven.
    pub(super) zones: BTreeMap<String, Box<ZoneMemory>>,
    /// Proposals for the total, as opposed to those for a zone.
    pub(super) total: Option<Window>,
    pub(super) changes: Changes,
    /// An earlier process may have used up the scale-in policies until then.
    pub(super) no_scale_in_before: Option<Timestamp>,
    pub(super) resets: Resets,
    pub(super) scale_in_deadline: ScaleInDeadline,
    pub(super) holds: HoldTimers,
    /// The pods that the last scale-in was meant to remove, until it is seen who went.
    pub(super) victims: Vec<Arc<str>>,
    pub(super) rolling_since: Option<Timestamp>,
    /// A rollout is recent or has surge pods, so the pods of the moment do not show the split.
    /// One that has come to rest, such as a paused canary, is counted and scaled like any other workload.
    pub(super) in_flux: bool,
    pub(super) full: FullZones,
    pub(super) drift: Drift,
    pub(super) activity: Activity,
    pub(super) bases: RatioBases,
    owns_zero: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ZoneMemory {
    pub window: Option<Window>,
    pub needed: u32,
    /// The count that new pods were last steered toward.
    pub aimed: u32,
}

impl Memory {
    /// The memory of an object that an earlier process has scaled, from what that one left in status.
    pub fn resumed(policy: &Policy, owns_zero: bool, now: Timestamp) -> Self {
        Self { owns_zero, no_scale_in_before: Some(after(now, policy.behavior.scale_in_period())), ..Self::default() }
    }

    /// Whether the target is at a zero that Leeboard wrote or agreed with. It must outlive a restart.
    pub fn owns_zero(&self) -> bool {
        self.owns_zero
    }

    /// Records that the policy wants the zero that the target is at. Whoever wrote it, it is no emergency stop.
    pub(super) fn agree_with_zero(&mut self) {
        self.owns_zero = true;
    }

    /// Whether someone else changed the count since the last round.
    pub fn is_surprised_by(&self, replicas: u32) -> bool {
        self.held.is_some_and(|held| held != replicas)
    }

    /// Whether someone else lowered the count. A zero is a stop, not a reset.
    pub fn was_reset(&self, replicas: u32) -> bool {
        replicas > 0 && self.held.is_some_and(|held| replicas < held)
    }

    /// Starts a round. After a gap the windows have no proposals to hold the count with, so they start again.
    pub(super) fn begin(&mut self, policy: &Policy, snapshot: &Snapshot, now: Timestamp) {
        let replicas = snapshot.replicas;
        let longest_gap = policy.interval.saturating_mul(2).saturating_add(SignedDuration::from_secs(30));
        if self.last_round.replace(now).is_none_or(|last| now < last || now > after(last, longest_gap)) {
            self.start_from(replicas);
        }
        self.owns_zero &= replicas == 0;
        self.rolling_since = snapshot.rolling.then(|| self.rolling_since.unwrap_or(now));
        let surging = || snapshot.pods.iter().filter(|placed| placed.pod.is_live()).count() > replicas as usize;
        self.in_flux = self.rolling_since.is_some_and(|since| now < after(since, ROLLOUT_WAIT) || surging());
    }

    /// Takes the live count as the new start, with full stabilization windows.
    pub(super) fn start_from(&mut self, replicas: u32) {
        self.zones.values_mut().for_each(|zone| zone.window = None);
        self.total = None;
        self.base = replicas;
        self.scale_in_deadline = ScaleInDeadline::default();
        self.activity.forget_idleness();
    }

    /// Records that the load went unobserved for a while. The next round starts from the live count, with full windows.
    pub fn missed_rounds(&mut self) {
        self.last_round = None;
    }

    /// Records that the plan's action got no clear answer. Whichever count shows up next is then no reset.
    pub fn maybe_carried_out(&mut self, policy: &Policy, plan: &Plan, now: Timestamp) {
        let owned_zero = self.owns_zero;
        self.carried_out(policy, plan, now);
        // The target may still be at the zero that it was meant to leave.
        self.owns_zero |= owned_zero;
        (self.held, self.victims) = (None, Vec::new());
    }

    /// Records that the plan's action succeeded.
    pub fn carried_out(&mut self, policy: &Policy, plan: &Plan, now: Timestamp) {
        match &plan.action {
            Some(Action::Scale { to, victims }) => {
                let from = self.held.replace(*to).unwrap_or(plan.decision.current);
                self.changes.record(&policy.behavior, from, *to, now);
                self.base = self.base.max(plan.decision.desired).min(*to);
                self.victims.clone_from(victims);
                self.owns_zero = *to == 0;
                self.resets.undone();
                if *to < from {
                    self.scale_in_deadline.scaled_in(now);
                }
            }
            // An eviction is a scale-in and a scale-out by one.
            Some(Action::Evict(_)) => {
                self.changes.record(&policy.behavior, 1, 0, now);
                self.changes.record(&policy.behavior, 0, 1, now);
            }
            Some(Action::Delete(_)) | None => {}
        }
    }
}
