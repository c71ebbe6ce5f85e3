//! Picks the next write that brings the workload toward its plan, capacity first.

use std::sync::Arc;

use jiff::Timestamp;

use super::memory::ROLLOUT_WAIT;
use super::shares::Share;
use super::{Memory, Plan, Policy, Snapshot, Wait};
use crate::apportion::sum;
use crate::pod::Pod;
use crate::scale_in::HoldTimers;
use crate::zones::ZoneState;
use crate::{Reason, after, some_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Set `spec.replicas`. The victims are the pods that a scale-in is meant to remove, where Leeboard chose them.
    Scale { to: u32, victims: Vec<Arc<str>> },
    /// Delete pods that serve nothing, so that they are replaced in other zones.
    Delete(Vec<PodToRemove>),
    /// Evict a pod within its disruption budget, so that it is replaced in another zone.
    Evict(PodToRemove),
}

/// A pod to remove, provided that it still is at `version`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodToRemove {
    pub pod: Arc<str>,
    pub version: Box<str>,
}

impl From<&Pod> for PodToRemove {
    fn from(pod: &Pod) -> Self {
        Self { pod: pod.name.clone(), version: pod.version.clone() }
    }
}

pub(super) struct Stepper<'a> {
    pub policy: &'a Policy,
    pub snapshot: &'a Snapshot<'a>,
    pub shares: &'a [Share<'a>],
    /// The pods that cannot run in the zone that they are pinned to, as indexes into the snapshot.
    pub stuck: &'a [usize],
    pub memory: &'a mut Memory,
    pub plan: &'a mut Plan,
    pub now: Timestamp,
}

/// Until when scale-in and moves wait for a rollout, if they do.
pub(super) fn rollout_wait(policy: &Policy, snapshot: &Snapshot, memory: &Memory, now: Timestamp) -> Option<Timestamp> {
    let until = after(memory.rolling_since?, ROLLOUT_WAIT);
    (now < until && snapshot.replicas <= policy.bounds().1).then_some(until)
}

impl<'a> Stepper<'a> {
    pub fn step(&mut self) {
        let (replicas, desired, max) = (self.snapshot.replicas, self.plan.decision.desired, self.policy.bounds().1);
        let growth = sum(self.shares.iter().map(|share| share.planned.saturating_sub(share.current)));
        let chooses = self.plan.aim.is_some() || self.policy.ranking.matters(self.snapshot.order);
        let (rolling, mut is_patient) = (self.memory.in_flux, false);
        let rollout_wait = rollout_wait(self.policy, self.snapshot, self.memory, self.now).filter(|_| chooses);
        let lost = self.lost(growth);
        let stuck: Vec<&Pod> = self.stuck.iter().map(|index| self.snapshot.pods[*index].pod).collect();

        if growth > 0 && replicas < max {
            self.scale(replicas.saturating_add(growth).min(max), Vec::new());
        } else if !lost.is_empty() && replicas == max {
            self.delete(&lost, Reason::ReplacedLostPods, "their zone has no Ready node");
        } else if !stuck.is_empty() && (desired >= replicas || rolling) {
            self.delete(&stuck, Reason::Spilled, "their zone has no room");
        } else if rollout_wait.is_some() && (desired < replicas || growth > 0) {
            let note = Reason::WaitingForRollout.note("scale-in and moves wait for the rollout to end");
            self.plan.decision.waiting = Some(Wait { note, until: rollout_wait });
        } else if desired < replicas && !chooses {
            self.scale(desired, Vec::new());
        } else if desired < replicas {
            is_patient = self.scale_in(desired);
            if self.plan.action.is_none() && !stuck.is_empty() {
                self.delete(&stuck, Reason::Spilled, "their zone has no room");
            }
        } else if growth > 0 {
            self.evict();
        }
        if !is_patient {
            self.memory.scale_in_deadline.rest(self.shares.iter().all(|share| share.ready >= share.current));
        }
        if !self.plan.needs_ranks {
            self.memory.holds = HoldTimers::default();
        }
    }

    pub fn scale(&mut self, to: u32, victims: Vec<Arc<str>>) {
        let from = self.snapshot.replicas;
        let decision = &mut self.plan.decision;
        let mut message = format!("replicas {from} → {to}");
        if let Some(note) = decision.limits.first() {
            message += &format!("; {}", note.message);
        } else if let Some(leading) = &decision.leading {
            message += &format!(", following {leading}");
        }
        self.act(Action::Scale { to, victims }, if to > from { Reason::ScaledOut } else { Reason::ScaledIn }, message);
    }

    pub fn act(&mut self, action: Action, reason: Reason, mut message: String) {
        let decision = &mut self.plan.decision;
        if !decision.zones.is_empty() {
            let zones = decision.zones.iter().map(|zone| format!("{} {} → {}", zone.name, zone.current, zone.planned));
            message += &format!("; plan: {}", some_of(zones));
        }
        (decision.action, self.plan.action) = (Some(reason.note(message)), Some(action));
    }

    fn delete(&mut self, pods: &[&Pod], reason: Reason, why: &str) {
        let message = format!("deleted {}, since {why}", some_of(pods.iter().map(|pod| &pod.name)));
        self.act(Action::Delete(pods.iter().map(|pod| (*pod).into()).collect()), reason, message);
    }

    /// Up to `count` live pods of dead zones.
    fn lost(&self, count: u32) -> Vec<&'a Pod> {
        let dead = self.shares.iter().filter(|share| share.state == ZoneState::Dead);
        let pods = dead.flat_map(|share| &share.pods).map(|index| self.snapshot.pods[*index].pod);
        pods.filter(|pod| pod.is_live()).take(count as usize).collect()
    }
}
