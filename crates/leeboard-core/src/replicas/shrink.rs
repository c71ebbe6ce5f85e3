//! The steps that take pods away: a scale-in, or an eviction where a move has no room to add first.

use jiff::{SignedDuration, Timestamp};

use super::step::Stepper;
use super::{Action, Pause, Wait};
use crate::apportion::sum;
use crate::scale_in::{Candidate, Rank, RemovalOrder, VictimChoice, choose, first_to_go, lowest_safe};
use crate::zones::ZoneState;
use crate::{Reason, some_of};

/// The live pods, ranked.
struct RankedPods<'a> {
    candidates: Vec<Candidate<'a>>,
    /// How many pods each share may lose. One more entry is for the pods that have no zone yet.
    surplus: Vec<u32>,
    first_hold_ends: Option<Timestamp>,
}

impl<'a> Stepper<'a> {
    /// Whether a bound demands fewer pods, which no hold or wait may delay.
    pub fn is_over_max(&self) -> bool {
        self.snapshot.replicas > self.policy.bounds().1 && self.policy.pause != Some(Pause::Asleep)
    }

    /// How long a scale-in waits for anything but a hold.
    fn limit(&self) -> SignedDuration {
        self.policy.zones.as_ref().map_or(SignedDuration::from_mins(3), |zones| zones.spill_after)
    }

    fn wait(&mut self, reason: Reason, message: String, until: Option<Timestamp>) {
        self.plan.decision.waiting = Some(Wait { note: reason.note(message), until });
    }

    /// How many pods of the plan are in no zone yet.
    fn shortfall(&self) -> u32 {
        sum(self.shares.iter().map(|share| share.planned.saturating_sub(share.live)))
    }

    /// `None` while ranks are missing, or a failed ranker is waited for.
    fn field(&mut self) -> Option<RankedPods<'a>> {
        let (pods, homeless) = (self.snapshot.pods.iter().enumerate(), self.shares.len());
        let mut candidates: Vec<Candidate> =
            pods.map(|(index, placed)| Candidate::new(placed.pod, index, homeless)).collect();
        for (group, share) in self.shares.iter().enumerate() {
            for &index in &share.pods {
                candidates[index].group = group;
                candidates[index].lost = share.state == ZoneState::Dead;
            }
        }
        candidates.retain(|candidate| candidate.pod.is_live());
        let spare =
            (candidates.iter().filter(|one| one.group == homeless).count() as u32).saturating_sub(self.shortfall());
        let surplus = self.shares.iter().map(|share| share.live.saturating_sub(share.planned)).chain([spare]).collect();
        let mut field = RankedPods { candidates, surplus, first_hold_ends: None };

        let policy = &self.policy.ranking;
        if !policy.matters(self.snapshot.order) {
            return Some(field);
        }
        self.plan.needs_ranks = true;
        let failure = policy.rank(&mut field.candidates, self.snapshot.ranks?, self.now);
        let limit = self.limit();
        let until = self.memory.holds.waits_for_ranker(failure.is_some(), limit, self.now);
        self.plan.decision.ranking = failure.clone().or(self.plan.decision.ranking.take());
        if self.is_over_max() {
            return Some(field);
        }
        field.first_hold_ends = self.memory.holds.apply(policy, &mut field.candidates, self.now);
        // Where nothing could be read and all is held, the hold says more, and may end sooner.
        let all_held = policy.hold_above.is_some()
            && field.candidates.iter().all(|one| one.ranks.first() == Some(&Rank::Unreadable));
        match failure.filter(|_| until.is_some() && !all_held) {
            Some(failure) => {
                self.wait(Reason::WaitingForRanks, format!("scale-in waits for {}", failure.message), until);
                None
            }
            None => Some(field),
        }
    }

    fn say_held(&mut self, field: &RankedPods, what: &str) {
        let mut held = field.candidates.iter().filter(|one| one.held && field.surplus[one.group] > 0).peekable();
        let names = match held.peek() {
            Some(_) => some_of(held.map(|one| &one.pod.name)),
            None => some_of(field.candidates.iter().filter(|one| one.held).map(|one| &one.pod.name)),
        };
        if !names.is_empty() {
            let message = format!("{what} waits for pods that are above holdAbove or unreadable: {names}");
            self.wait(Reason::PodsHeld, message, field.first_hold_ends);
        }
    }

    /// One step of a move that has no room to add first.
    pub fn evict(&mut self) {
        let Some(field) = self.field() else { return };
        let Some(victim) = first_to_go(&field.candidates, &field.surplus) else {
            return self.say_held(&field, "a move");
        };
        let others_down = field.candidates.iter().any(|other| !other.pod.is_ready() && other.pod.name != victim.name);
        let mut nodes = field.candidates.iter().filter_map(|one| one.pod.node.as_deref());
        if let Some(node) = nodes.find(|node| self.snapshot.draining.iter().any(|draining| draining == node)) {
            // The drain too evicts when it sees every pod ready, so together they would take two down at once.
            self.wait(
                Reason::WaitingForPods,
                format!("a move at maxReplicas waits for the drain of node {node}"),
                None,
            );
        } else if others_down || (field.candidates.len() as u32) < self.snapshot.replicas {
            self.wait(Reason::WaitingForPods, "a move at maxReplicas goes on once every pod is ready".into(), None);
            self.plan.decision.victims = vec![victim.name.to_string()];
        } else {
            let message = format!("evicted {} to move it, since maxReplicas leaves no room to add first", victim.name);
            self.act(Action::Evict(victim.into()), Reason::Evicted, message);
        }
    }

    /// Lowers the count toward `desired`. Returns whether it waits for pods in a way that has a time limit.
    pub fn scale_in(&mut self, desired: u32) -> bool {
        let Some(field) = self.field() else { return false };
        let (replicas, order) = (self.snapshot.replicas, self.snapshot.order);
        let any_held = field.candidates.iter().any(|one| one.held);
        // Each ReplicaSet of a rollout shrinks by itself, so marks promise no victim there.
        let is_blind = order != RemovalOrder::ByCost || self.memory.in_flux || (self.snapshot.rolling && any_held);
        let (to, departure) = if is_blind {
            let to = lowest_safe(order, &field.candidates, replicas, desired);
            // Without marks the standing order would take back the pods that a hot zone has just been given.
            let count = if order == RemovalOrder::ByCost { replicas - to } else { 0 };
            (
                to,
                VictimChoice {
                    marks: choose(&field.candidates, &field.surplus, count, false).marks,
                    ..VictimChoice::default()
                },
            )
        } else {
            self.departure(&field, desired)
        };

        let VictimChoice { victims, marks, obstacle } = departure;
        self.plan.decision.victims = victims.iter().take(10).map(|name| name.to_string()).collect();
        if to > desired {
            self.say_held(&field, &format!("scale-in to {desired}"));
        }
        let obstacle = obstacle.filter(|_| to > desired);
        if let Some(obstacle) = &obstacle {
            let limit = self.limit();
            let until = Some(self.memory.scale_in_deadline.deadline(limit, self.now)).filter(|until| self.now < *until);
            self.wait(Reason::WaitingForPods, format!("scale-in to {desired} waits: {obstacle}"), until);
        }
        if to < replicas {
            self.plan.costs = marks;
            self.scale(to, victims);
        }
        obstacle.is_some() || to < replicas
    }

    /// The lowest count at which the right pods go, and those pods.
    fn departure(&mut self, field: &RankedPods, desired: u32) -> (u32, VictimChoice) {
        let (replicas, over_max, limit) = (self.snapshot.replicas, self.is_over_max(), self.limit());
        let RankedPods { candidates, surplus, .. } = field;
        // Removing a pod just before it spills would hide that its zone is full.
        let will_spill =
            |one: &Candidate| one.group < self.shares.len() && one.pod.pin.is_some() && one.pod.is_waiting();
        let forced = over_max
            || (self.now >= self.memory.scale_in_deadline.deadline(limit, self.now)
                && !candidates.iter().any(will_spill));

        let live = candidates.len() as u32;
        // A lower count first cancels the pods that do not exist yet, and the plan may need those.
        let unborn = replicas.saturating_sub(live);
        let homeless = live - sum(self.shares.iter().map(|share| share.live));
        let awaited = if forced { 0 } else { self.shortfall().saturating_sub(homeless).min(unborn) };
        let departure = if live > replicas && !forced {
            VictimChoice::blocked("the last scale-in has not finished")
        } else if awaited > 0 {
            VictimChoice::blocked("pods that the plan needs do not exist yet")
        } else {
            choose(candidates, surplus, live.saturating_sub(desired), forced)
        };
        let to = (live + awaited - departure.victims.len() as u32).clamp(desired, replicas);
        (if over_max { desired } else { to }, departure)
    }
}
