//! A FleetScaler's decision: the budget, and each member's part of it.

use leeboard_core::apportion::sum;
use leeboard_core::fleet::{FleetDecision, MemberAccount, ReplicaBounds};

use super::page::{TerminalPage, TextStyle, counted};

pub fn write(page: &mut TerminalPage, decision: &FleetDecision) {
    let members = &decision.members;
    if members.is_empty() {
        page.heading("Stopped before reading any member");
    } else {
        let running = counted(sum(members.iter().filter_map(|member| member.current)), "replica");
        let wanted = sum(members.iter().filter_map(|member| member.wanted));
        let floor = if members.iter().any(|member| member.wanted.is_none()) { "at least " } else { "" };
        page.heading(format!("Had {running}, wants {floor}{wanted}; the fleet may run {}", range(decision.bounds)));
        let charges = members.iter().filter(|member| !member.reassigned).map(|member| member.charged);
        let terms = charges.clone().map(|charge| charge.to_string()).reduce(|a, b| format!("{a} + {b}"));
        let (terms, total, max) = (terms.unwrap_or("0".into()), sum(charges), decision.bounds.max);
        page.fact("Budget", TextStyle::Plain, format!("{terms} = {total} of maxReplicas {max} is handed out"));
    }
    page.notes("Blocked", &decision.blocked);
    page.notes("Conflict", &decision.conflict);
    page.notes("Last round", &decision.transfer);
    if let Some(time) = decision.round_at {
        page.fact("", TextStyle::Plain, page.past(time));
    }
    if let Some(time) = decision.next_round {
        page.fact("Next round", TextStyle::Plain, format!("not before {}", page.future(time)));
    }
    if members.is_empty() {
        return;
    }
    page.heading("Members");
    page.table(["MEMBER", "WEIGHT", "HAD", "WANTS", "MIN", "MAX", "CHARGED", ""], members.iter().map(row));
    members.iter().for_each(|member| details(page, member));
}

fn range(ReplicaBounds { min, max }: ReplicaBounds) -> String {
    format!("{min} to {max}")
}

fn row(member: &MemberAccount) -> [String; 8] {
    let (min, max) = member.grant.map(|grant| (grant.min, grant.max)).unzip();
    let [weight, had, wants, min, max, charged] =
        [Some(member.weight), member.current, member.wanted, min, max, Some(member.charged)]
            .map(|count| count.map_or("?".into(), |count| count.to_string()));
    let remark = match (&member.problem, member.wanted.zip(member.grant)) {
        (Some(problem), _) => problem.reason.to_string(),
        (None, Some((wanted, grant))) if wanted > grant.max => format!("short by {}", wanted - grant.max),
        _ => String::new(),
    };
    [member.name.clone(), weight, had, wants, min, max, charged, remark]
}

/// A section for a member of which the table does not say everything.
fn details(page: &mut TerminalPage, member: &MemberAccount) {
    let share = if member.reassigned { "has gone to the others" } else { "is reserved for it" };
    let goal = member.goal.filter(|goal| Some(*goal) != member.grant);
    let unconfirmed = member.grant.filter(|_| member.confirmed_at.is_none());
    let is_overcharged = member.grant.is_some_and(|grant| member.charged > grant.max) && !member.reassigned;
    let facts = [
        ("Lost", member.unreachable_since.map(|time| format!("{}; its share {share}", page.past(time)))),
        ("Rewritten", member.contest.as_ref().map(|contest| page.past(contest.at))),
        ("Goal", goal.map(|goal| format!("bounds of {}", range(goal)))),
        ("Waiting", unconfirmed.map(|grant| format!("for its bounds of {} to show on it", range(grant)))),
        ("Charged", is_overcharged.then(|| format!("{}, since it could still be running that many", member.charged))),
    ];
    if member.problem.is_none() && member.short.is_none() && facts.iter().all(|(_, text)| text.is_none()) {
        return;
    }
    page.heading(format!("Member {}", member.name));
    page.notes("Problem", &member.problem);
    page.notes("Limit", &member.short);
    for (label, text) in facts {
        text.into_iter().for_each(|text| page.fact(label, TextStyle::Plain, text));
    }
}
