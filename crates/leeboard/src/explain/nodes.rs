//! A NodeScaler's decision: its pools, the move under way, and what keeps each node.

use leeboard_core::apportion::sum;
use leeboard_core::nodes::{NodeDecision, NodeMove, PoolRecord};
use leeboard_core::replicas::Wait;
use leeboard_core::{Reason, some_of};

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
        moving(page, step);
    }
    if !decision.pools.is_empty() {
        page.heading("Pools");
        let rows: Vec<_> = decision.pools.iter().map(|pool| row(page, decision, pool)).collect();
        page.table(["POOL", "PRIORITY", "NODES", "NEW NODES"], rows.into_iter());
    }
    each_node(page, decision);
}

fn row(page: &TerminalPage, decision: &NodeDecision, pool: &PoolRecord) -> [String; 4] {
    let mut state = pool.unavailable.as_ref().map_or("available".into(), |why| format!("none: {}", said(why)));
    if let Some(memory) = decision.ledger.pools.get(&pool.name) {
        let until = memory.resting.as_ref().and_then(|rest| rest.until).filter(|until| *until > decision.time);
        state.extend(until.map(|until| format!("; tried again at {}", page.future(until))));
        if memory.failures > 0 {
            state += &format!("; {} failed in a row", counted(memory.failures, "server"));
        }
    }
    [pool.name.clone(), pool.priority.to_string(), pool.nodes.to_string(), state]
}

fn moving(page: &mut TerminalPage, step: &NodeMove) {
    page.heading(format!("{} {}", if step.shrinking { "Scale-in of" } else { "Move back from" }, step.node));
    let stage = if step.draining { "evicting its pods, one at a time" } else { "proving that its pods have room" };
    page.fact("Step", TextStyle::Plain, stage);
    page.fact("To", TextStyle::Plain, step.to.join(", "));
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
