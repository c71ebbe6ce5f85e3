//! What Leeboard would buy for a case, from the pods as the controller reads them.

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use leeboard_core::labels::{Selector, SelectorRequirement};
use leeboard_core::nodes::servers::{
    self, CloudSnapshot, OrderOutcome, PoolOffer, ServerLedger, ServerListing, ServerPolicy,
};
use leeboard_core::nodes::{ClusterNode, NodeDecision, NodePolicy, NodePool, NodeTemplate};
use leeboard_core::placement::{Node, Taint};
use leeboard_core::pod::ResourceAmounts;
use leeboard_core::{Mode, Quantity, Reason};
use testbed::Cluster;

use super::draw::{Case, Machine, TAINT};
use super::scheduler::LiveCase;

#[derive(Debug, Default)]
pub struct Prediction {
    /// Whether a waiting pod has room on a node that exists.
    pub sees_room: bool,
    /// The pool of each server, in the order of purchase.
    pub orders: Vec<usize>,
    /// What the pods that are left over are told.
    pub told: Vec<Reason>,
}

fn node(name: &str, machine: &Machine) -> Node {
    let taint = Taint { key: TAINT.into(), value: String::new(), effect: "NoSchedule".into() };
    let hostname = (!name.is_empty()).then_some(("kubernetes.io/hostname", name));
    let labels = machine.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain(hostname).collect();
    let taints = machine.is_tainted.then_some(taint).into_iter().collect();
    Node { name: name.into(), labels, taints, ready: true, ..Node::default() }
}

fn allocatable(machine: &Machine) -> ResourceAmounts {
    vec![("cpu".into(), Quantity::whole(machine.cores.into())), ("pods".into(), Quantity::whole(110))]
}

fn policy(case: &Case) -> NodePolicy {
    let pool = |(index, (_, priority)): (usize, &(Machine, u32))| NodePool {
        name: index.to_string(),
        priority: *priority,
        selector: Selector(vec![SelectorRequirement::equal("pool", index.to_string())]),
    };
    NodePolicy {
        name: case.name.clone(),
        mode: Mode::Active,
        pools: case.pools.iter().enumerate().map(pool).collect(),
        move_back: None,
        scale_in: None,
        consolidation: None,
        priority_cutoff: -10,
        grace: SignedDuration::from_secs(30),
    }
}

pub async fn predict(cluster: &Cluster, case: &Case, live: &LiveCase<'_>) -> Result<Prediction> {
    let all_pods = leeboard_controller::readers::read_node_pods(cluster.plane.client()?).await;
    let mut node_pods = all_pods.map_err(|error| anyhow!(error))?;
    node_pods.retain(|node_pod| node_pod.namespace == case.name);

    let existing = |(name, machine): (&String, &Machine)| ClusterNode {
        node: node(name, machine).into(),
        allocatable: allocatable(machine),
        ..ClusterNode::default()
    };
    let offer = |(machine, _): &(Machine, u32)| {
        let shape = NodeTemplate { node: node("", machine), allocatable: Some(allocatable(machine)) };
        Ok(PoolOffer { shape, in_stock: true, monthly_price: None })
    };
    let (now, minute) = (Timestamp::now(), SignedDuration::from_mins(1));
    let rules = ServerPolicy { join_timeout: minute, retry_after: minute, repair_after: None, sizes: vec![(0, 9); 2] };
    let cloud = CloudSnapshot {
        cluster: "ours",
        cluster_nodes: &live.nodes.iter().map(existing).collect::<Vec<_>>(),
        listing: Ok(&ServerListing { at: now, servers: Vec::new() }),
        offers: &case.pools.iter().map(offer).collect::<Vec<_>>(),
        barred: None,
        any_waiting: true,
        node_pods: Some(&node_pods),
        placeholders: &[],
        nodes: &NodeDecision::default(),
    };

    // As a round does, it plans again after each order.
    let (policy, mut ledger, mut prediction) = (policy(case), ServerLedger::default(), Prediction::default());
    loop {
        let plan = servers::plan(&policy, &rules, &cloud, &ledger, now);
        prediction.sees_room |= prediction.orders.is_empty() && !plan.awaited.is_empty();
        let Some(order) = plan.order else {
            prediction.told = plan.unserved.iter().map(|(_, note)| note.reason).collect();
            return Ok(prediction);
        };
        prediction.orders.push(order.pool.parse()?);
        ledger = plan.ledger;
        ledger.record(&rules, &order.name, OrderOutcome::Created(Vec::new()), now);
    }
}
