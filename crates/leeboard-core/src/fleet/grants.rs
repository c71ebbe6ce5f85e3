//! Moves each member's bounds toward its goal, as far as the ledger shows to be safe.
//!
//! A maximum falls first and rises once that has freed room. A minimum rises first and falls once that has made cover.

use jiff::Timestamp;

use super::{FleetMember, FleetPolicy, MemberAccount, ReplicaBounds};
use crate::apportion::sum;

/// A reachable member that has a goal.
struct MemberWithGoal<'a> {
    member: &'a FleetMember,
    account: &'a mut MemberAccount,
    goal: ReplicaBounds,
}

/// How far the members are from the fleet's bounds.
struct FleetSlack {
    /// By how much their maximums may still rise.
    room: u32,
    /// By how much their minimums may still fall.
    cover: u32,
}

pub(super) fn advance(policy: &FleetPolicy, accounts: &mut [MemberAccount], now: Timestamp) {
    // A member's hard minimum outranks the fleet's maximum.
    let least = accounts.iter().zip(&policy.members).map(|(account, member)| match account.may_move() {
        true => member.lowest_max(),
        false => account.counted().max,
    });
    let budget = policy.bounds.max.max(sum(least));
    let charged = sum(accounts.iter().map(|account| account.counted().max));
    let assured = sum(accounts.iter().map(|account| account.counted().min));

    let mut members = Vec::new();
    for (account, member) in accounts.iter_mut().zip(&policy.members) {
        if account.is_reachable()
            && let Some(goal) = account.goal
        {
            members.push(MemberWithGoal { member, account, goal: member.clamp(goal) });
        }
    }

    // Cover goes first to the donors whose minimum holds their maximum up.
    members.sort_by_key(|one| one.account.grant.is_none_or(|grant| grant.min <= one.goal.max));
    let mut slack =
        FleetSlack { room: budget.saturating_sub(charged), cover: assured.saturating_sub(policy.bounds.min) };
    for one in &mut members {
        one.move_toward_goal(&mut slack);
    }

    let lacks_floor = members.iter().any(|one| one.account.grant.unwrap_or_default().max < one.member.lowest_max());
    let may_dip = charged > budget || lacks_floor || policy.bounds.min >= policy.bounds.max;
    let deficit = policy.bounds.min.saturating_sub(assured);

    members.retain(|one| one.account.may_move());
    if members.iter().all(|one| one.is_at_rest(now)) {
        unblock(&mut members, deficit, may_dip);
    }
}

impl MemberWithGoal<'_> {
    fn move_toward_goal(&mut self, slack: &mut FleetSlack) {
        let Self { member, account, goal } = self;
        let affordable_max = goal.max.min(account.charged.saturating_add(slack.room));
        if affordable_max < member.lowest_max() {
            return;
        }

        // A raised minimum stays until it counts, since a donor may be waiting for it.
        let old_min = account.grant.unwrap_or_default().min;
        let lowest_min = if account.assured < old_min { old_min } else { old_min.saturating_sub(slack.cover) };
        let lowest_min = lowest_min.min(member.limits.max);

        let max = affordable_max.max(lowest_min);
        let min = goal.min.max(lowest_min).min(max);
        slack.room = slack.room.saturating_sub(max.saturating_sub(account.charged));
        slack.cover = slack.cover.saturating_sub(account.assured.saturating_sub(min));
        account.set_grant(ReplicaBounds { min, max });
    }

    /// Whether waiting would change nothing: its grant has arrived, and it is not still shrinking to it.
    fn is_at_rest(&self, now: Timestamp) -> bool {
        let account = &self.account;
        let Some(grant) = account.grant else { return true };
        account.is_settled(now) && (account.charged <= grant.max || account.problem.is_some())
    }
}

/// Where the fleet's two bounds are close, a donor waits for cover while its taker waits for room.
///
/// Any member with space between its bounds then lends cover, which also makes up a `deficit` in the fleet's minimum.
/// If none has any, the minimum dips for a moment, but only for a rule that outranks it or if it equals the maximum.
fn unblock(members: &mut [MemberWithGoal], deficit: u32, may_dip: bool) {
    let has_taker = members.iter().any(|one| one.account.grant.is_none_or(|grant| grant.max < one.goal.max));
    let above_goals = sum(members.iter().filter_map(|one| Some(one.account.grant?.max.saturating_sub(one.goal.max))));
    let to_free = if has_taker || may_dip { above_goals } else { 0 };

    let cover_needed = to_free.saturating_add(deficit);
    let mut lent = 0;
    for MemberWithGoal { account, .. } in members.iter_mut() {
        let Some(grant) = account.grant else { continue };
        let loan = grant.max.saturating_sub(grant.min).min(cover_needed - lent);
        lent += loan;
        account.set_grant(ReplicaBounds { min: grant.min + loan, ..grant });
    }

    if may_dip && to_free > 0 && lent == 0 {
        for MemberWithGoal { account, goal, .. } in members {
            let Some(grant) = account.grant else { continue };
            account.set_grant(ReplicaBounds { min: grant.min.min(goal.max), max: grant.max.min(goal.max) });
        }
    }
}
