//! One round of a PodScaler, from snapshot to plan.

use jiff::Timestamp;

use super::control::{Control, control};
use super::proposal::Proposer;
use super::shares::{self, Share};
use super::sizing::Sizer;
use super::step::{Stepper, rollout_wait};
use super::{Action, Decision, Meaning, Memory, MetricRecord, Policy, Rule, Snapshot, Target, formula};
use crate::apportion::sum;
use crate::scale_in::{Cost, CostWrite, refresh};
use crate::zones::TargetSplit;
use crate::{Note, Reason, some_of};

/// Everything that the executor does in one round, in this order. It stops at the first write that fails.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// What the webhook steers new pods toward. `None` leaves them unpinned.
    pub aim: Option<TargetSplit>,
    pub costs: Vec<CostWrite>,
    pub action: Option<Action>,
    pub decision: Decision,
    /// Pods are due to go, and which ones depends on their ranks. Without those in the snapshot, none goes.
    pub needs_ranks: bool,
    /// How many pods the last scale-in removed in place of the chosen ones, and a note that names the survivors.
    pub wrong_victims: Option<(u32, Note)>,
}

impl Plan {
    /// Whether it writes standing costs and nothing else. Those can wait, since only a later rollout reads them.
    pub fn only_reorders(&self) -> bool {
        let is_standing = |write: &CostWrite| matches!(write.cost, Cost::Standing(_));
        self.action.is_none() && !self.costs.is_empty() && self.costs.iter().all(is_standing)
    }
}

/// What a round would come to, without remembering it. It shows what else must be read first.
pub fn preview(policy: &Policy, snapshot: &Snapshot, memory: &Memory, now: Timestamp) -> Plan {
    decide(policy, snapshot, &mut memory.clone(), now)
}

/// Plans one round. If the plan has an action and it succeeds, call [`Memory::carried_out`].
pub fn decide(policy: &Policy, snapshot: &Snapshot, memory: &mut Memory, now: Timestamp) -> Plan {
    let replicas = snapshot.replicas;
    memory.begin(policy, snapshot, now);
    let control = control(policy, snapshot, memory, now);
    let stuck = memory.full.update(policy, snapshot, now);
    let (mut shares, mut pinning) = shares::count(policy, snapshot, &stuck, memory);

    let readings = policy.metrics.iter().zip(snapshot.readings);
    let (behavior, pods) = (&policy.behavior, snapshot.pods);
    let base = if shares.iter().any(|share| share.zone.is_some()) { memory.base.min(replicas) } else { replicas };
    let mut metrics: Vec<MetricRecord> = readings
        .map(|(metric, reading)| {
            Proposer { metric, behavior, pods, replicas: base, bases: &mut memory.bases, now }.record(reading, &shares)
        })
        .collect();
    for (index, metric) in policy.metrics.iter().enumerate().take(metrics.len()) {
        if let Target::Expression(expression) = &metric.target {
            metrics[index].proposals = formula::propose(expression, &metrics, &shares, base);
        }
    }
    shares::take_proposals(&mut shares, &metrics);
    memory.drift.apply(&mut shares, &policy.behavior, now);
    if let Some(note) = pinning.as_mut().filter(|note| note.reason == Reason::Pinning) {
        note.message.extend(caveats(snapshot, &shares));
    }
    let floor = floor(&metrics);
    let leading = leading(&metrics);
    let ranking = policy.ranking.note(snapshot.order);
    let mut decision =
        Decision { time: now, current: replicas, metrics, leading, pinning, ranking, ..Decision::default() };

    if let Control::Restore(to, note) = control {
        return restore(to, note, &mut shares, memory, decision);
    }
    let fallback = memory.activity.fallback(policy, &mut decision);
    let floor = floor.max(fallback.unwrap_or(0));
    let allows_zero = policy.bounds().0 == 0;
    let waking_or_asleep = memory.activity.policy(policy, fallback.is_some(), &mut decision);
    let policy = waking_or_asleep.as_ref().unwrap_or(policy);
    Sizer { policy, allows_zero, replicas, memory, decision: &mut decision, now }.size(&mut shares, floor);
    if allows_zero && replicas == 0 && decision.desired == 0 {
        memory.agree_with_zero();
    }
    if let Control::StandBy(_) = control {
        shares.iter_mut().for_each(|share| share.planned = share.current);
        (decision.desired, decision.waiting) = (replicas, None);
    }
    decision.zones = shares.iter().filter_map(Share::record).collect();
    if let Control::Observe(note) | Control::StandBy(note) = control {
        decision.blocked = Some(note);
        return Plan { decision, ..Plan::default() };
    }

    let keeping = rollout_wait(policy, snapshot, memory, now).is_some();
    let mut plan = Plan { aim: shares::aim(&shares, keeping, memory), decision, ..Plan::default() };
    let settled = snapshot.pods.iter().filter(|placed| placed.pod.is_live()).count() <= replicas as usize;
    if settled {
        plan.wrong_victims = check_victims(snapshot, memory);
    }
    Stepper { policy, snapshot, shares: &shares, stuck: &stuck, memory, plan: &mut plan, now }.step();
    // While a scale-in is under way the ReplicaSet has yet to read the marks. A scale-out does not wait for them.
    if settled && plan.action.is_none() {
        plan.costs.extend(snapshot.pods.iter().filter_map(|placed| CostWrite::unmark(placed.pod)));
    }
    let at_rest = !snapshot.rolling && shares.iter().all(|share| share.live == share.planned);
    if at_rest && plan.aim.is_some() && plan.action.is_none() && plan.costs.is_empty() {
        let live =
            |share: &Share| share.pods.iter().map(|i| snapshot.pods[*i].pod).filter(|pod| pod.is_live()).collect();
        plan.costs = refresh(shares.iter().map(|share| (share.tie, live(share))).collect());
    }
    plan
}

/// What an operator should know although pods are pinned.
fn caveats(snapshot: &Snapshot, shares: &[Share]) -> impl Iterator<Item = String> {
    let drifting = some_of(shares.iter().filter(|share| share.drifting).map(Share::name));
    let drift = (!drifting.is_empty())
        .then(|| format!("; traffic does not seem to stay in its zone, so a floor holds under {drifting}"));
    let has_costs = snapshot.pods.iter().any(|placed| placed.pod.cost.of_application().is_some());
    let skew = has_costs.then(|| "; pods have deletion costs of their own, so a rollout may skew the split".into());
    drift.into_iter().chain(skew)
}

/// The highest count that a metric without zones proposes.
fn floor(metrics: &[MetricRecord]) -> u32 {
    let totals = metrics
        .iter()
        .filter(|metric| !matches!(metric.meaning, Meaning::Utilization | Meaning::Mean))
        .flat_map(|metric| &metric.proposals);
    let read = totals.filter(|proposal| proposal.zone.is_none() && proposal.problem.is_none());
    read.map(|proposal| proposal.replicas).max().unwrap_or(0)
}

/// The first of the metrics that propose most.
fn leading(metrics: &[MetricRecord]) -> Option<String> {
    let readable = metrics
        .iter()
        .filter(|metric| metric.proposals.iter().any(|one| one.problem.is_none() && one.rule != Rule::Input));
    let highest = readable.rev().max_by_key(|metric| sum(metric.proposals.iter().map(|proposal| proposal.replicas)));
    highest.map(|metric| metric.name.clone())
}

/// Puts a reset count back, with the last plan's split: the pods that are left say little about the load.
fn restore(to: u32, note: Note, shares: &mut [Share], memory: &mut Memory, decision: Decision) -> Plan {
    for share in shares.iter_mut() {
        share.planned = memory.zones.get(share.name()).map_or(share.current, |zone| zone.aimed);
    }
    let zones = shares.iter().filter_map(Share::record).collect();
    Plan {
        aim: shares::aim(shares, false, memory),
        action: Some(Action::Scale { to, victims: Vec::new() }),
        decision: Decision { wanted: to, desired: to, zones, action: Some(note), ..decision },
        ..Plan::default()
    }
}

fn check_victims(snapshot: &Snapshot, memory: &mut Memory) -> Option<(u32, Note)> {
    let mut victims = std::mem::take(&mut memory.victims);
    victims.sort();
    let live = snapshot.pods.iter().map(|placed| placed.pod).filter(|pod| pod.is_live());
    let survivors: Vec<&str> =
        live.filter(|pod| victims.binary_search(&pod.name).is_ok()).map(|pod| &*pod.name).collect();
    (!survivors.is_empty()).then(|| {
        let note = Reason::WrongVictim.note(format!("Kubernetes removed other pods than {}", some_of(&survivors)));
        (survivors.len() as u32, note)
    })
}
