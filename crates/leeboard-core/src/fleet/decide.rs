//! One poll of a FleetScaler, from what the members show to the writes that are safe.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::goals::{first_split, goals};
use super::grants::advance;
use super::{Account, Bounds, Member, MemberReading, Policy};
use crate::apportion::sum;
use crate::{Condition, Mode, Note, Reason, after, some_of, stored};

/// The ledger, and how it came about. It is stored in status, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Decision {
    pub time: Timestamp,
    /// The fleet's own.
    pub bounds: Bounds,
    pub members: Vec<Account>,
    /// When the last round that moved a bound began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round_at: Option<Timestamp>,
    /// Who gave how much to whom in that round.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Note>,
    /// When the cooldown ends, while it lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_round: Option<Timestamp>,
    /// Why the fleet's bounds cannot hold.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Note>,
    /// Why Leeboard writes to no member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<Note>,
}

/// The decision must be stored before any of the writes is sent, and is the next poll's `last` only once it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub decision: Decision,
    pub writes: Vec<Write>,
    /// A round is under way, so the next poll should come soon.
    pub in_progress: bool,
}

/// Sets both bounds and the epoch of one member's autoscaler, provided that it still is as it was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// An index into the policy's members.
    pub member: usize,
    pub bounds: Bounds,
    pub epoch: u64,
}

/// `member_readings` has one entry for each of the policy's members.
pub fn decide(policy: &Policy, member_readings: &[MemberReading], last: &Decision, now: Timestamp) -> Plan {
    let mut decision = Decision {
        time: now,
        bounds: policy.bounds,
        members: Vec::new(),
        blocked: policy.mode.blocked(),
        ..last.clone()
    };
    let was_active = last.blocked.as_ref().is_none_or(|note| note.reason != Reason::Observing);
    for ((member, member_reading), share) in policy.members.iter().zip(member_readings).zip(first_split(policy)) {
        let mut account = last.members.iter().find(|account| account.name == member.name).cloned().unwrap_or_default();
        (account.name, account.weight) = (member.name.clone(), member.weight);
        if (policy.mode == Mode::Observe || !was_active) && account.confirmed_at.is_some() && member_reading.is_ok() {
            // An observer takes the bounds as it finds them, and its goals were never acted on.
            (account.grant, account.goal, account.contest) = (None, None, None);
        }
        account.observe(policy, member_reading, share, now);
        decision.members.push(account);
    }

    let cooling = last.round_at.filter(|at| *at <= now).map(|at| after(at, policy.cooldown)).filter(|end| now < *end);
    decision.next_round = cooling;
    let is_due = cooling.is_none() && !awaits_last_step(policy, &decision.members);
    if policy.mode == Mode::Observe || (policy.mode == Mode::Active && is_due) {
        start_round(policy, &mut decision);
    }
    let mut writes = Vec::new();
    if policy.mode == Mode::Active {
        advance(policy, &mut decision.members, now);
        writes.extend(
            decision.members.iter().enumerate().filter_map(|(member, account)| write(policy, member, account, now)),
        );
    }
    decision.conflict = conflict(policy, &decision.members);
    let spare = policy.bounds.max > sum(decision.members.iter().map(floor_of_use));
    for (account, member) in decision.members.iter_mut().zip(&policy.members) {
        account.short = short(member, account, spare);
    }
    let is_moving = |account: &Account| account.may_move() && account.grant.is_some() && !account.is_settled(now);
    let in_progress = policy.mode == Mode::Active && decision.members.iter().any(is_moving);
    Plan { decision, writes, in_progress }
}

/// A round steps on from the grants. If one has yet to reach its member, the next write there would make two steps at once.
fn awaits_last_step(policy: &Policy, accounts: &[Account]) -> bool {
    let is_limited = policy.step != Bounds { min: u32::MAX, max: u32::MAX };
    let is_on_its_way =
        |account: &Account| account.may_move() && account.grant.is_some() && account.confirmed_at.is_none();
    is_limited && accounts.iter().any(is_on_its_way)
}

fn start_round(policy: &Policy, decision: &mut Decision) {
    let goals = goals(policy, &decision.members);
    let moves = |name: &str, bound: fn(Bounds) -> u32| {
        let changes = decision.members.iter().zip(&goals).filter_map(|(account, goal)| {
            Some((&account.name, i64::from(bound((*goal)?)) - i64::from(account.grant.map_or(0, bound))))
        });
        let list = |sign: i64| {
            some_of(changes.clone().filter(|(_, by)| by * sign > 0).map(|(name, by)| format!("{name} {}", by.abs())))
        };
        match (list(-1), list(1)) {
            (from, to) if from.is_empty() && to.is_empty() => None,
            (from, to) if from.is_empty() => Some(format!("{name}: raised for {to}")),
            (from, to) if to.is_empty() => Some(format!("{name}: lowered for {from}")),
            (from, to) => Some(format!("{name}: from {from} to {to}")),
        }
    };
    let moved: Vec<String> =
        [moves("maxReplicas", |b| b.max), moves("minReplicas", |b| b.min)].into_iter().flatten().collect();
    let is_new = decision.members.iter().zip(&goals).any(|(account, goal)| account.goal != *goal);
    if !moved.is_empty() && is_new && policy.mode == Mode::Active {
        (decision.round_at, decision.transfer) =
            (Some(decision.time), Some(Reason::BoundsMoved.note(moved.join("; "))));
        decision.next_round = Some(after(decision.time, policy.cooldown));
    }
    decision.members.iter_mut().zip(goals).for_each(|(account, goal)| account.goal = goal);
}

fn write(policy: &Policy, member: usize, account: &Account, now: Timestamp) -> Option<Write> {
    // Writing back at once would have the two writers change the bounds as fast as they can.
    let resting = account.contest.as_ref().is_some_and(|contest| now < after(contest.at, policy.cooldown));
    let is_due = account.is_reachable() && account.confirmed_at.is_none() && !resting;
    account.grant.filter(|_| is_due).map(|bounds| Write { member, bounds, epoch: account.epoch })
}

/// The part of the fleet's maximum that no round would take from this member for another.
fn floor_of_use(account: &Account) -> u32 {
    match (&account.problem, account.wanted) {
        (None, Some(wanted)) => wanted.max(account.current.unwrap_or(0)).min(account.charged),
        _ => account.counted().max,
    }
}

fn short(member: &Member, account: &Account, spare: bool) -> Option<Note> {
    let (wanted, max) = (account.wanted?, account.grant?.max);
    let (reason, why) = match account.goal {
        _ if wanted <= max => return None,
        _ if max >= member.limits.max => (Reason::MemberLimit, "that is its own maxReplicas"),
        Some(goal) if goal.max > max => (Reason::WaitingForDonors, "its donors have yet to shrink"),
        _ if spare => (Reason::WaitingForRound, "the rest comes in later rounds, as cooldown and maxStep allow"),
        _ => (Reason::FleetLimit, "the fleet's maxReplicas is used up"),
    };
    Some(reason.note(format!("wants {wanted} replicas and may run {max}: {why}")))
}

fn conflict(policy: &Policy, accounts: &[Account]) -> Option<Note> {
    let Bounds { min, max } = policy.bounds;
    let floors = sum(policy.members.iter().map(Member::lowest_max));
    let ceilings = sum(policy.members.iter().map(|member| member.limits.max));
    let reassigned = some_of(accounts.iter().filter(|account| account.reassigned).map(|account| &account.name));
    if floors > max {
        Some(Reason::LimitsConflict.note(format!("the clusters' minReplicas add up to {floors}, above the fleet's maxReplicas of {max}; raise it or lower them")))
    } else if ceilings < min {
        Some(Reason::LimitsConflict.note(format!("the clusters' maxReplicas add up to {ceilings}, below the fleet's minReplicas of {min}; lower it or raise them")))
    } else {
        let note = format!(
            "the share of {reassigned} went to the others, so the fleet may exceed maxReplicas if it still runs"
        );
        (!reassigned.is_empty()).then(|| Reason::Reassigned.note(note))
    }
}

impl Decision {
    fn first(&self, note: fn(&Account) -> Option<&Note>) -> Option<Note> {
        let mut named = self.members.iter().filter_map(|account| Some((&account.name, note(account)?))).peekable();
        let reason = named.peek()?.1.reason;
        let messages: Vec<String> =
            named.take(3).map(|(name, note)| format!("member {name}: {}", note.message)).collect();
        Some(reason.note(messages.join("; ")))
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let fault = self.blocked.clone().filter(|note| note.reason.is_warning());
        let fault = fault.or(self.conflict.clone()).or_else(|| self.first(|account| account.problem.as_ref()));
        let able = self.transfer.clone().unwrap_or_else(|| Reason::ReadyForNewScale.note("no bound has had to move"));
        let enough = || Reason::DesiredWithinRange.note("every member may run what it wants");
        vec![
            Condition::of(
                "Ready",
                fault.map_or_else(|| Ok(Reason::Ready.note("every member and its metrics were read")), Err),
            ),
            Condition::of("AbleToScale", self.blocked.clone().map_or(Ok(able), Err)),
            Condition::of("ScalingLimited", self.first(|account| account.short.as_ref()).ok_or_else(enough)),
        ]
    }

    /// The one reason that says most about this poll.
    pub fn headline(&self) -> Reason {
        let of_members =
            || self.first(|account| account.problem.as_ref()).or_else(|| self.first(|account| account.short.as_ref()));
        self.blocked.clone().or(self.conflict.clone()).or_else(of_members).map_or(Reason::Ready, |note| note.reason)
    }

    /// Whether anything but the time differs from `old`.
    pub fn is_news(&self, old: &Self) -> bool {
        *self != Self { time: self.time, ..old.clone() }
    }
}
