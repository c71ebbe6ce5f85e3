//! What one PodScaler remembers between rounds. Losing it can delay a scale-in, and never causes one.

use jiff::{SignedDuration, Timestamp};

use super::action::ActionMemory;
use super::control::{ControlMemory, CountControl};
use super::counted::CountedMemory;
use super::needed::NeededMemory;
use super::planned::PlannedMemory;
use super::proposed::{HeadroomMemory, ProposedMemory};
use super::snapshot::RoundInputs;
use super::{Action, ReplicaPlan, ReplicaPolicy};
use crate::after;

/// A part for each stage of a round. A part's fields are private, so only its own stage can change them.
#[derive(Clone, Debug, Default)]
pub struct ReplicaMemory {
    last_round: Option<Timestamp>,
    pub(super) control: ControlMemory,
    pub(super) counted: CountedMemory,
    pub(super) proposed: ProposedMemory,
    pub(super) needed: NeededMemory,
    pub(super) planned: PlannedMemory,
    pub(super) action: ActionMemory,
}

impl ReplicaMemory {
    /// The memory of an object that an earlier process has scaled, from what that one left in status.
    pub fn resumed(policy: &ReplicaPolicy, owns_zero: bool, now: Timestamp) -> Self {
        // That process may have died between a write of the count and that of the status.
        let mut needed = NeededMemory::default();
        needed.resized_all(now);
        Self {
            control: ControlMemory::resumed(owns_zero),
            needed,
            planned: PlannedMemory::resumed(&policy.behavior, now),
            ..Self::default()
        }
    }

    /// Whether the target is at a zero that Leeboard wrote or agreed with. It must outlive a restart.
    pub fn owns_zero(&self) -> bool {
        self.control.owns_zero()
    }

    /// The part that is stored outside status. It is made on first use.
    pub fn headroom(&mut self) -> &mut HeadroomMemory {
        self.proposed.headroom()
    }

    /// Whether someone else changed the count since the last round.
    pub fn is_surprised_by(&self, replicas: u32) -> bool {
        self.control.is_surprised_by(replicas)
    }

    /// Whether someone else lowered the count. A zero is a stop, not a reset.
    pub fn was_reset(&self, replicas: u32) -> bool {
        self.control.was_reset(replicas)
    }

    /// Finds out who controls the count, and forgets what no longer applies to it.
    pub(super) fn begin_round(&mut self, round: RoundInputs) -> CountControl {
        let (replicas, now) = (round.snapshot.replicas, round.now);
        let control = self.control.check(round);

        // After a gap the stabilization windows are empty, and would allow a scale-in at once.
        let longest_gap = round.policy.interval.saturating_mul(2).saturating_add(SignedDuration::from_secs(30));
        let had_gap = self.last_round.replace(now).is_none_or(|last| now < last || now > after(last, longest_gap));

        if had_gap || matches!(control, CountControl::TakeOver | CountControl::StandBy(_)) {
            self.needed.restart();
            self.planned.start_from(replicas);
            self.action.restart();
        } else if let CountControl::Observe(_) = control {
            self.planned.start_from(replicas);
        }
        control
    }

    /// Records that the load went unobserved for a while. The next round starts from the live count, with full windows.
    pub fn missed_rounds(&mut self) {
        self.last_round = None;
    }

    /// Records that the plan's action got no clear answer. Whichever count shows up next is then no reset.
    pub fn maybe_carried_out(&mut self, policy: &ReplicaPolicy, plan: &ReplicaPlan, now: Timestamp) {
        let owned_zero = self.owns_zero();
        self.carried_out(policy, plan, now);

        // The target may still be at the zero that it was meant to leave.
        if owned_zero {
            self.control.agree_with_zero();
        }
        self.control.expect_any_count();
        self.action.got_no_answer(plan.decision.current, now);
    }

    /// Records that one of the plan's deletion costs got no clear answer, so that its action was not tried.
    pub fn maybe_marked(&mut self, plan: &ReplicaPlan, now: Timestamp) {
        self.action.costs_got_no_answer(plan, now);
    }

    /// Records that the plan's action succeeded.
    pub fn carried_out(&mut self, policy: &ReplicaPolicy, plan: &ReplicaPlan, now: Timestamp) {
        match &plan.action {
            Some(Action::Scale { to, victims }) if plan.is_for_drain => {
                let from = self.control.scaled_to(*to).unwrap_or(plan.decision.current);
                self.action.scaled(from, *to, victims, now);
                if *to < from {
                    // Proposals that only kept the count as it was would bring the extra pod back.
                    self.needed.restart();
                    self.needed.resized_all(now);
                    self.planned.start_from(*to);
                }
            }
            Some(Action::Scale { to, victims }) => {
                let from = self.control.scaled_to(*to).unwrap_or(plan.decision.current);
                self.needed.resized(&plan.decision, now);
                self.planned.scaled(&policy.behavior, from, *to, plan.decision.desired, now);
                self.action.scaled(from, *to, victims, now);
            }
            Some(Action::Evict(_)) => {
                self.needed.resized(&plan.decision, now);
                self.planned.evicted(&policy.behavior, now);
            }
            Some(Action::Delete(_)) | None => {}
        }
    }
}
