//! Sets where one round takes each member's bounds.

use super::{FleetMember, FleetPolicy, MemberAccount, ReplicaBounds};
use crate::apportion::{ShareClaim, apportion, sum, tie};

/// A member whose bounds this round may move.
struct MovableMember<'a> {
    index: usize,
    member: &'a FleetMember,
    tie: u64,
    /// `None` in its first round, which no step limits.
    from: Option<ReplicaBounds>,
    /// The maximum that leaves it every pod that it has or wants.
    need: u32,
    /// The same, without the pods that only its minimum keeps.
    firm: u32,
    /// The minimum that costs it no pod.
    busy: u32,
}

impl MovableMember<'_> {
    /// A claim by its own weight, to at least `floor` and at most `ceiling`.
    fn claim(&self, floor: u32, ceiling: u32) -> ShareClaim {
        self.claim_weighing(self.member.weight, floor, ceiling)
    }

    fn claim_weighing(&self, weight: u32, floor: u32, ceiling: u32) -> ShareClaim {
        ShareClaim { weight: weight.into(), floor, ceiling, tie: self.tie }
    }
}

/// How far the sum of one bound must move, whatever the step, since the fleet's bounds outrank that.
struct RequiredBoundChange {
    rise: u32,
    fall: u32,
}

fn split(total: u32, movables: &[MovableMember], claim: impl Fn(usize, &MovableMember) -> ShareClaim) -> Vec<u32> {
    let claims: Vec<ShareClaim> = movables.iter().enumerate().map(|(index, movable)| claim(index, movable)).collect();
    apportion(total, &claims)
}

fn total(counts: &[u32]) -> u32 {
    sum(counts.iter().copied())
}

/// The fleet's maximum by weight alone.
pub(super) fn first_split(policy: &FleetPolicy) -> Vec<u32> {
    let claim = |member: &FleetMember| ShareClaim {
        weight: member.weight.into(),
        floor: member.lowest_max(),
        ceiling: member.limits.max,
        tie: tie(&policy.name, &member.name),
    };
    apportion(policy.bounds.max, &policy.members.iter().map(claim).collect::<Vec<_>>())
}

/// One goal for each member. An unreachable one keeps what it has.
pub(super) fn goals(policy: &FleetPolicy, accounts: &[MemberAccount]) -> Vec<Option<ReplicaBounds>> {
    let is_new = |account: &MemberAccount| account.goal.and(account.grant).is_none();
    let is_measured = |account: &MemberAccount| account.may_move() && (account.wanted.is_some() || is_new(account));
    let lowest = |movables: &[MovableMember]| sum(movables.iter().map(|movable| movable.member.lowest_max()));

    let (mut movables, mut fixed) = divide(policy, accounts, is_measured);
    if lowest(&movables).saturating_add(fixed.max) > policy.bounds.max {
        // The fleet's maximum outranks the rule that a member with no metrics gives nothing.
        (movables, fixed) = divide(policy, accounts, MemberAccount::may_move);
    }

    // What is left of the fleet's bounds for the members that move.
    let budget = policy.bounds.max.saturating_sub(fixed.max).max(lowest(&movables));
    let owed = policy.bounds.min.saturating_sub(fixed.min);
    let maximums = next_maximums(&movables, budget, owed, policy.step.max);
    let minimums = next_minimums(&movables, &maximums, owed, policy.step.min);

    let keep = |(account, member): (&MemberAccount, &FleetMember)| match account.is_reachable() {
        true => account.grant.or(account.goal).map(|bounds| member.clamp(bounds)),
        false => account.goal.and(account.grant),
    };
    let mut goals: Vec<_> = accounts.iter().zip(&policy.members).map(keep).collect();
    for (index, movable) in movables.iter().enumerate() {
        goals[movable.index] = Some(ReplicaBounds { min: minimums[index], max: maximums[index] });
    }
    goals
}

fn next_maximums(movables: &[MovableMember], budget: u32, owed: u32, step: u32) -> Vec<u32> {
    let ideal = ideal_maximums(movables, budget);
    let start = |index: usize| movables[index].from.map_or(ideal[index], |from| from.max);
    let from: Vec<u32> = (0..movables.len()).map(start).collect();

    let required =
        RequiredBoundChange { rise: owed.saturating_sub(total(&from)), fall: total(&from).saturating_sub(budget) };
    approach(movables, &from, &ideal, step, required)
}

fn next_minimums(movables: &[MovableMember], maximums: &[u32], owed: u32, step: u32) -> Vec<u32> {
    let ideal = ideal_minimums(movables, maximums, owed);
    let start = |index: usize| movables[index].from.map_or(ideal[index], |from| from.min.min(maximums[index]));
    let from: Vec<u32> = (0..movables.len()).map(start).collect();

    let required = RequiredBoundChange { rise: owed.saturating_sub(total(&from)), fall: 0 };
    approach(movables, &from, &ideal, step, required)
}

/// The members that move, and what the others count for together.
fn divide<'a>(
    policy: &'a FleetPolicy,
    accounts: &[MemberAccount],
    moves: impl Fn(&MemberAccount) -> bool,
) -> (Vec<MovableMember<'a>>, ReplicaBounds) {
    let (mut movables, mut fixed) = (Vec::new(), ReplicaBounds::default());
    for (index, (member, account)) in policy.members.iter().zip(accounts).enumerate() {
        if !moves(account) {
            let ReplicaBounds { min, max } = account.counted();
            fixed = ReplicaBounds { min: fixed.min.saturating_add(min), max: fixed.max.saturating_add(max) };
            continue;
        }

        let from = account.goal.and(account.grant).map(|grant| member.clamp(grant));
        let current = account.current.unwrap_or(0);
        let busy = account.wanted.unwrap_or(current);
        let limited = |count: u32| count.min(member.limits.max).max(member.lowest_max());
        let need = limited(busy.max(current));
        let firm = if from.is_some_and(|from| current <= from.min) { limited(busy) } else { need };
        movables.push(MovableMember { index, member, tie: tie(&policy.name, &member.name), from, need, firm, busy });
    }
    (movables, fixed)
}

fn ideal_maximums(movables: &[MovableMember], budget: u32) -> Vec<u32> {
    let all_firm = sum(movables.iter().map(|movable| movable.firm));
    if all_firm > budget {
        return split(budget, movables, |_, movable| movable.claim(movable.member.lowest_max(), movable.firm));
    }
    let all_needs = sum(movables.iter().map(|movable| movable.need));
    if all_needs > budget {
        return split(budget, movables, |_, movable| movable.claim(movable.firm, movable.need));
    }

    // Each keeps its headroom up to its weighted share. What it has beyond that and no longer needs goes back.
    let shares =
        split(budget, movables, |_, movable| movable.claim(movable.member.lowest_max(), movable.member.limits.max));
    let mut kept = Vec::new();
    for (movable, share) in movables.iter().zip(shares) {
        let up_to_share = movable.from.map_or(share, |from| from.max.min(share));
        kept.push(up_to_share.max(movable.need));
    }
    if total(&kept) <= budget {
        return split(budget, movables, |index, movable| movable.claim(kept[index], movable.member.limits.max));
    }

    // Levelling the headroom takes first from whoever has most to spare.
    let headroom = budget - all_needs;
    let spare = split(headroom, movables, |index, movable| movable.claim_weighing(1, 0, kept[index] - movable.need));
    movables.iter().zip(spare).map(|(movable, spare)| movable.need + spare).collect()
}

/// The fleet's minimum goes to the members that are busy anyway, and what is left of it by weight.
fn ideal_minimums(movables: &[MovableMember], maximums: &[u32], owed: u32) -> Vec<u32> {
    let hard_minimums = sum(movables.iter().map(|movable| movable.member.limits.min));
    let owed = owed.max(hard_minimums);

    let at_no_cost = split(owed, movables, |index, movable| {
        movable.claim(movable.member.limits.min, movable.busy.min(maximums[index]))
    });
    split(owed, movables, |index, movable| movable.claim(at_no_cost[index], maximums[index]))
}

/// Moves from `from` toward `to` by at most `step` each, and takes from one no more than another gets.
fn approach(
    movables: &[MovableMember],
    from: &[u32],
    to: &[u32],
    step: u32,
    required: RequiredBoundChange,
) -> Vec<u32> {
    let rises = gaps(to, from);
    let falls = gaps(from, to);
    let (rise, fall) = (total(&rises), total(&falls));

    let may_rise = within_step(&rises, step).max(required.rise).min(rise);
    let may_fall = within_step(&falls, step).max(required.fall).min(fall);

    // One side gets ahead of the other by no more than the sum is to change in the end.
    let added = may_rise.min(may_fall.saturating_add(rise).saturating_sub(fall));
    let removed = may_fall.min(may_rise.saturating_add(fall).saturating_sub(rise));

    let added = split_by_gap(added, movables, &rises, step);
    let removed = split_by_gap(removed, movables, &falls, step);
    (0..from.len()).map(|index| from[index] + added[index] - removed[index]).collect()
}

/// By how much each of `a` is above its counterpart in `b`.
fn gaps(a: &[u32], b: &[u32]) -> Vec<u32> {
    a.iter().zip(b).map(|(a, b)| a.saturating_sub(*b)).collect()
}

/// How much of the gaps one step closes.
fn within_step(gaps: &[u32], step: u32) -> u32 {
    sum(gaps.iter().map(|gap| step.min(*gap)))
}

/// Shares a change in proportion to the gaps. No member moves by more than the step, unless the change needs that.
fn split_by_gap(change: u32, movables: &[MovableMember], gaps: &[u32], step: u32) -> Vec<u32> {
    let fits_in_step = change <= within_step(gaps, step);
    split(change, movables, |index, movable| {
        let gap = gaps[index];
        let (floor, ceiling) = if fits_in_step { (0, gap.min(step)) } else { (gap.min(step), gap) };
        movable.claim_weighing(gap, floor, ceiling)
    })
}
