//! A NodeScaler's decision: its pools, the move under way, and what keeps each node.

use leeboard_core::apportion::sum;
use leeboard_core::nodes::{NodeDecision, NodeMove, PoolRecord};
use leeboard_core::replicas::Wait;
use leeboard_core::{Quantity, Reason, some_of};

use super::page::{TerminalPage, TextStyle, counted, said};

pub fn write(page: &mut TerminalPage, decision: &NodeDecision) {
    let nodes = counted(sum(decision.pools.iter().map(|pool| pool.nodes)), "node");
    page.heading(match &decision.moving {
        _ if decision.pools.is_empty() => "Stopped before reading any pool".into(),
        Some(step) => format!("Has {nodes}; is emptying {}", step.node),
        None => format!("Has {nodes}; no move is under way"),
    });
    page.notes("Blocked", &decision.blocked);
    page.notes("Finding", &decision.findings);
    page.wait("Not buying", decision.ledger.halt.as_ref());
    // That message repeats the list of nodes, on one long line.
    let kept =
        decision.waiting.as_ref().filter(|wait| wait.note.reason == Reason::NodesKept && !decision.kept.is_empty());
    let brief = kept.map(|wait| Wait { note: Reason::NodesKept.note("the nodes below must stay"), until: wait.until });
    page.wait("Waiting", brief.as_ref().or(decision.waiting.as_ref()));
    let until = decision.waiting.as_ref().and_then(|wait| wait.until);
    if let Some(time) = decision.next_try.filter(|time| Some(*time) != until && *time > decision.time) {
        page.fact("Next try", TextStyle::Plain, page.future(time));
    }
    page.notes("Last move", &decision.outcome);
    if decision.failures > 0 {
        page.fact("Given up", TextStyle::Warning, format!("{} in a row", counted(decision.failures, "move")));
    }
    if let Some(step) = &decision.moving {
        moving(page, decision, step);
    }
    consolidation(page, decision);
    if !decision.pools.is_empty() {
        pools(page, decision);
    }
    each_node(page, decision);
}

fn pools(page: &mut TerminalPage, decision: &NodeDecision) {
    page.heading("Pools");
    let rows: Vec<_> = decision.pools.iter().map(|pool| row(page, decision, pool)).collect();
    if decision.pools.iter().all(|pool| pool.monthly_cost.is_none()) {
        let rows = rows.into_iter().map(|[name, priority, nodes, _, _, state]| [name, priority, nodes, state]);
        return page.table(["POOL", "PRIORITY", "NODES", "NEW NODES"], rows);
    }
    page.table(["POOL", "PRIORITY", "NODES", "PRICE", "MONTHLY COST", "NEW NODES"], rows.into_iter());

    let total: Quantity = decision.pools.iter().filter_map(|pool| pool.monthly_cost).sum();
    let is_partial = decision.pools.iter().any(|pool| pool.nodes > 0 && pool.monthly_cost.is_none());
    let left_out = if is_partial { ", without the pools that have no price" } else { "" };
    page.fact("Total", TextStyle::Plain, format!("{} a month before tax{left_out}", money(total)));
}

fn money(amount: Quantity) -> String {
    format!("{:.2}", amount.to_f64())
}

fn consolidation(page: &mut TerminalPage, decision: &NodeDecision) {
    let record = &decision.consolidation;
    let Some(last_try) = record.last_try.filter(|_| record.steps.is_none()) else { return };
    page.heading("Consolidation");
    match &record.proposal {
        Some(proposal) => {
            page.fact("Proposed", TextStyle::Plain, proposal.describe());
            page.fact("Since", TextStyle::Plain, page.past(proposal.since));
        }
        None => page.fact("Last try", TextStyle::Plain, format!("{}; nothing is proposed", page.past(last_try))),
    }
    if record.failures > 0 {
        page.fact("Given up", TextStyle::Warning, format!("{} in a row", counted(record.failures, "replacement")));
    }
    for kept in &record.kept {
        page.fact("Kept", TextStyle::Plain, format!("{}: {}", kept.node, kept.why));
    }
}

fn row(page: &TerminalPage, decision: &NodeDecision, pool: &PoolRecord) -> [String; 6] {
    let mut state = pool.unavailable.as_ref().map_or("available".into(), |why| format!("none: {}", said(why)));
    if let Some(memory) = decision.ledger.pools.get(&pool.name) {
        let until = memory.resting.as_ref().and_then(|rest| rest.until).filter(|until| *until > decision.time);
        state.extend(until.map(|until| format!("; tried again at {}", page.future(until))));
        if memory.failures > 0 {
            state += &format!("; {} failed in a row", counted(memory.failures, "server"));
        }
    }
    let [price, cost] = [pool.monthly_price, pool.monthly_cost].map(|amount| amount.map_or("-".into(), money));
    [pool.name.clone(), pool.priority.to_string(), pool.nodes.to_string(), price, cost, state]
}

fn moving(page: &mut TerminalPage, decision: &NodeDecision, step: &NodeMove) {
    let kind = match step {
        NodeMove { consolidating: true, .. } => "Consolidation of",
        NodeMove { shrinking: true, .. } => "Scale-in of",
        _ => "Move back from",
    };
    page.heading(format!("{kind} {}", some_of(decision.nodes_to_empty())));
    let stage = if step.draining { "evicting its pods, one at a time" } else { "proving that its pods have room" };
    page.fact("Step", TextStyle::Plain, stage);
    page.fact("To", TextStyle::Plain, step.to.join(", "));
    if let Some(steps) = decision.consolidation.steps.as_ref().filter(|steps| !steps.new_servers.is_empty()) {
        page.fact("Buys in", TextStyle::Plain, some_of(steps.new_servers.iter().map(|server| &server.pool)));
    }
    page.fact("Started", TextStyle::Plain, page.past(step.started));
    page.fact("Deadline", TextStyle::Plain, page.future(step.deadline));
    if let Some(awaited) = &step.awaited {
        let text = format!("{} {}; its replacement is not ready yet", awaited.pod, page.ago(awaited.since));
        page.fact("Evicted", TextStyle::Plain, text);
    }
    if let Some(surge) = step.surge.as_ref().filter(|surge| !surge.withdrawn) {
        let text = format!("{}/{}, which goes once an extra pod is ready", surge.namespace, surge.pod);
        page.fact("Replacing", TextStyle::Plain, text);
    }
    if !step.pods_to_move.is_empty() {
        page.fact("Yet to go", TextStyle::Plain, some_of(step.pods_to_move.iter().map(|pod_to_move| &pod_to_move.pod)));
    }
}

fn each_node(page: &mut TerminalPage, decision: &NodeDecision) {
    let mut facts = Vec::new();
    facts.extend(decision.kept.iter().map(|kept| ("Kept", format!("{}: {}", kept.node, kept.why))));
    facts.extend(
        decision.emptied.iter().map(|emptied| {
            ("Emptied", format!("{} {}; it waits to be removed", emptied.node, page.ago(emptied.since)))
        }),
    );
    facts.extend(
        decision.ignored_pods.iter().map(|one| ("Ignored", format!("the waiting pod {}: {}", one.pod, one.why))),
    );
    facts.extend(decision.destinations.iter().map(|node| ("Protected", format!("{node}, which took moved pods"))));
    facts.extend(decision.underused.iter().map(|(node, at)| ("Underused", format!("{node} since {}", page.past(*at)))));
    facts.extend(decision.ledger.orders.iter().map(|order| {
        let state = match &order.failure {
            Some(failure) => format!("failed: {}", said(failure)),
            None if order.exists => "starting".into(),
            None => format!("not confirmed after {}", counted(order.attempts, "attempt")),
        };
        ("Ordered", format!("{} in {} for {}, {}; {state}", order.name, order.pool, order.cause, page.ago(order.at)))
    }));
    facts
        .extend(decision.ledger.retiring.values().map(|node| ("Retiring", format!("{node}, once its server is gone"))));
    if !facts.is_empty() {
        page.heading("Nodes");
    }
    facts.into_iter().for_each(|(label, text)| page.fact(label, TextStyle::Plain, text));
}
