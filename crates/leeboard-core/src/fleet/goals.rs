//! Sets where one round takes each member's bounds.

use super::{Account, Bounds, Member, Policy};
use crate::apportion::{Claim, apportion, sum, tie};

/// A member whose bounds this round may move.
struct MovableMember<'a> {
    index: usize,
    member: &'a Member,
    tie: u64,
    /// `None` in its first round, which no step limits.
    from: Option<Bounds>,
    /// The maximum that leaves it every pod that it has or wants.
    need: u32,
    /// The same, without the pods that only its minimum keeps.
    firm: u32,
    /// The minimum that costs it no pod.
    busy: u32,
}

fn split(total: u32, movables: &[MovableMember], claim: impl Fn(usize, &MovableMember) -> (u32, u32, u32)) -> Vec<u32> {
    let claims = movables.iter().enumerate().map(|(index, movable)| {
        let (weight, floor, ceiling) = claim(index, movable);
        Claim { weight: weight.into(), floor, ceiling, tie: movable.tie }
    });
    apportion(total, &claims.collect::<Vec<_>>())
}

/// The fleet's maximum by weight alone.
pub(super) fn first_split(policy: &Policy) -> Vec<u32> {
    let claim = |member: &Member| Claim {
        weight: member.weight.into(),
        floor: member.lowest_max(),
        ceiling: member.limits.max,
        tie: tie(&policy.name, &member.name),
    };
    apportion(policy.bounds.max, &policy.members.iter().map(claim).collect::<Vec<_>>())
}

/// One goal for each member. An unreachable one keeps what it has.
pub(super) fn goals(policy: &Policy, accounts: &[Account]) -> Vec<Option<Bounds>> {
    let is_new = |account: &Account| account.goal.and(account.grant).is_none();
    let is_measured = |account: &Account| account.may_move() && (account.wanted.is_some() || is_new(account));
    let (mut movables, mut fixed) = divide(policy, accounts, is_measured);
    let lowest = |movables: &[MovableMember]| sum(movables.iter().map(|movable| movable.member.lowest_max()));
    if lowest(&movables).saturating_add(fixed.max) > policy.bounds.max {
        // The fleet's maximum outranks the rule that a member with no metrics gives nothing.
        (movables, fixed) = divide(policy, accounts, Account::may_move);
    }

    let budget = policy.bounds.max.saturating_sub(fixed.max).max(lowest(&movables));
    let wanted = maximums(&movables, budget);
    let from: Vec<u32> =
        movables.iter().zip(&wanted).map(|(movable, to)| movable.from.map_or(*to, |from| from.max)).collect();
    let over = sum(from.iter().copied()).saturating_sub(budget);
    let owed = policy.bounds.min.saturating_sub(fixed.min);
    let under = owed.saturating_sub(sum(from.iter().copied()));
    let maximums = approach(&movables, &from, &wanted, policy.step.max, (under, over));

    let wanted = minimums(&movables, &maximums, owed);
    let from = (0..movables.len()).map(|i| movables[i].from.map_or(wanted[i], |from| from.min.min(maximums[i])));
    let from: Vec<u32> = from.collect();
    let under = owed.saturating_sub(sum(from.iter().copied()));
    let minimums = approach(&movables, &from, &wanted, policy.step.min, (under, 0));

    let keep = |(account, member): (&Account, &Member)| match account.is_reachable() {
        true => account.grant.or(account.goal).map(|bounds| member.clamp(bounds)),
        false => account.goal.and(account.grant),
    };
    let mut goals: Vec<_> = accounts.iter().zip(&policy.members).map(keep).collect();
    for (index, movable) in movables.iter().enumerate() {
        goals[movable.index] = Some(Bounds { min: minimums[index], max: maximums[index] });
    }
    goals
}

/// The members that move, and what the others count for together.
fn divide<'a>(
    policy: &'a Policy,
    accounts: &[Account],
    moves: impl Fn(&Account) -> bool,
) -> (Vec<MovableMember<'a>>, Bounds) {
    let (mut movables, mut fixed) = (Vec::new(), Bounds::default());
    for (index, (member, account)) in policy.members.iter().zip(accounts).enumerate() {
        if !moves(account) {
            let Bounds { min, max } = account.counted();
            fixed = Bounds { min: fixed.min.saturating_add(min), max: fixed.max.saturating_add(max) };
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

fn maximums(movables: &[MovableMember], budget: u32) -> Vec<u32> {
    if sum(movables.iter().map(|movable| movable.firm)) > budget {
        return split(budget, movables, |_, movable| {
            (movable.member.weight, movable.member.lowest_max(), movable.firm)
        });
    }
    if sum(movables.iter().map(|movable| movable.need)) > budget {
        return split(budget, movables, |_, movable| (movable.member.weight, movable.firm, movable.need));
    }
    // Each keeps its headroom up to its weighted share. What it has beyond that and no longer needs goes back.
    let fair = split(budget, movables, |_, MovableMember { member, .. }| {
        (member.weight, member.lowest_max(), member.limits.max)
    });
    let kept = movables
        .iter()
        .zip(fair)
        .map(|(movable, fair)| movable.from.map_or(fair, |from| from.max.min(fair)).max(movable.need));
    let kept: Vec<u32> = kept.collect();
    if sum(kept.iter().copied()) <= budget {
        return split(budget, movables, |index, movable| {
            (movable.member.weight, kept[index], movable.member.limits.max)
        });
    }
    // Levelling the headroom takes first from whoever has most to spare.
    let headroom = budget - sum(movables.iter().map(|movable| movable.need));
    let spare = split(headroom, movables, |index, movable| (1, 0, kept[index] - movable.need));
    movables.iter().zip(spare).map(|(movable, spare)| movable.need + spare).collect()
}

/// The fleet's minimum goes to the members that are busy anyway, and what is left of it by weight.
fn minimums(movables: &[MovableMember], maximums: &[u32], owed: u32) -> Vec<u32> {
    let owed = owed.max(sum(movables.iter().map(|movable| movable.member.limits.min)));
    let free = split(owed, movables, |i, movable| {
        (movable.member.weight, movable.member.limits.min, movable.busy.min(maximums[i]))
    });
    split(owed, movables, |index, movable| (movable.member.weight, free[index], maximums[index]))
}

/// Moves from `from` toward `to` by at most `step` each, and takes from one no more than another gets.
///
/// `due` is how far the sum must rise and fall at least, since the fleet's bounds outrank the step.
fn approach(movables: &[MovableMember], from: &[u32], to: &[u32], step: u32, due: (u32, u32)) -> Vec<u32> {
    let gaps = |a: &[u32], b: &[u32]| -> Vec<u32> { a.iter().zip(b).map(|(a, b)| a.saturating_sub(*b)).collect() };
    let (rises, falls) = (gaps(to, from), gaps(from, to));
    let stepped = |gaps: &[u32]| sum(gaps.iter().map(|gap| (*gap).min(step)));
    let (rise, fall) = (sum(rises.iter().copied()), sum(falls.iter().copied()));
    let (up, down) = (stepped(&rises).max(due.0).min(rise), stepped(&falls).max(due.1).min(fall));
    let added = up.min(down.saturating_add(rise).saturating_sub(fall));
    let removed = down.min(up.saturating_add(fall).saturating_sub(rise));
    let share_out = |total: u32, gaps: &[u32]| match total <= stepped(gaps) {
        true => split(total, movables, |i, _| (gaps[i], 0, gaps[i].min(step))),
        false => split(total, movables, |i, _| (gaps[i], gaps[i].min(step), gaps[i])),
    };
    let (added, removed) = (share_out(added, &rises), share_out(removed, &falls));
    (0..from.len()).map(|index| from[index] + added[index] - removed[index]).collect()
}
