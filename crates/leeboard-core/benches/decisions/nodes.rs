//! The expensive rounds of a NodeScaler, by the number of nodes. Each node runs 30 pods.

use std::fmt;

use divan::{Bencher, black_box};
use leeboard_core::labels::Selector;
use leeboard_core::nodes::servers::{
    self, CloudServer, CloudSnapshot, PoolOffer, ServerListing, ServerPlan, ServerPolicy,
};
use leeboard_core::nodes::*;
use leeboard_core::placement::{Node, NodeConstraints};
use leeboard_core::pod::{ResourceAmounts, amount};
use leeboard_core::{Mode, Note, Quantity};

use crate::{LONG_AGO, NOW, ZONES, mins, node};

/// One cluster of 500 nodes stays in the processor's cache from plan to plan, and one of 5,000 does not. Ten that take
/// turns have as many pods as the large one, so they show how the work grows apart from that.
const SIZES: [Size; 3] =
    [Size { nodes: 500, clusters: 1 }, Size { nodes: 500, clusters: 10 }, Size { nodes: 5_000, clusters: 1 }];
const PODS_PER_NODE: usize = 30;
const DAEMONS: usize = 3;
/// Of each app.
const REPLICAS: usize = 30;
/// Millicores for each pod, at which a node is full, and at which it is underused.
const BUSY: i64 = 500;
const IDLE: i64 = 200;

/// No plan, but the least that one does. It shows what growth the machine's memory alone causes.
#[divan::bench(args = SIZES, max_time = 2)]
fn add_up_requests(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let cluster = Cluster::new(nodes, BUSY);
        move || black_box(&cluster.node_pods).iter().filter_map(|pod| amount(&pod.requests, "cpu")).sum::<Quantity>()
    });
}

/// A third of the nodes are in the fallback pool, and each of those is examined.
#[divan::bench(args = SIZES, max_time = 2)]
fn move_back(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::new(nodes, BUSY);
        let rules = MoveBackRules { interval: mins(10), min_node_age: mins(10), timeout: mins(15), window: None };
        cluster.policy.move_back = Some(rules);
        let stocks = cluster.plan_servers().stocks;
        let plan = cluster.plan_nodes(&stocks);
        assert!(plan.decision.moving.is_some_and(|step| !step.shrinking) && plan.decision.kept.is_empty());
        assert_eq!(plan.reserve.len(), PODS_PER_NODE - DAEMONS);
        move || cluster.plan_nodes(&stocks)
    });
}

/// The same where nothing is known of the preferred pools, as when Cluster Autoscaler has scaled them to zero.
#[divan::bench(args = SIZES, max_time = 2)]
fn move_back_to_empty_pools(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::new(nodes, BUSY);
        let rules = MoveBackRules { interval: mins(10), min_node_age: mins(10), timeout: mins(15), window: None };
        cluster.policy.move_back = Some(rules);
        let mut stocks = cluster.plan_servers().stocks;
        for (pool, stock) in cluster.policy.pools.iter_mut().zip(&mut stocks).take(2) {
            (pool.selector, stock.size, stock.next_node) = (selector(&format!("pool=new-{}", pool.name)), 0, None);
        }
        assert!(cluster.plan_nodes(&stocks).decision.moving.is_some_and(|step| !step.shrinking));
        move || cluster.plan_nodes(&stocks)
    });
}

/// Every node is underused, and the first that is tried can go.
#[divan::bench(args = SIZES, max_time = 2)]
fn scale_in(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let cluster = Cluster::underused(nodes);
        let plan = cluster.hetzner_round();
        assert!(plan.decision.moving.is_some_and(|step| step.shrinking));
        assert_eq!(plan.reserve.len(), PODS_PER_NODE - DAEMONS);
        move || cluster.hetzner_round()
    });
}

/// Every node is underused and is tried in vain, since it has one of a set of pods that must not share a node.
#[divan::bench(args = SIZES, max_time = 2)]
fn scale_in_refused(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::underused(nodes);
        for pod in cluster.node_pods.iter_mut().skip(PODS_PER_NODE / 2).step_by(PODS_PER_NODE) {
            (pod.namespace, pod.labels) = ("shop".into(), [("app", "cache")].into_iter().collect());
            let (key, namespaces) = ("kubernetes.io/hostname".into(), vec!["shop".into()]);
            let selector = Some(selector("app=cache"));
            pod.topology.anti_affinity = vec![AffinityTerm { key, selector, namespaces, namespace_selector: None }];
        }
        let NodeDecision { moving, kept, underused, .. } = cluster.hetzner_round().decision;
        assert!(moving.is_none() && kept[0].why.contains("no other node"), "{kept:?}");
        assert_eq!(underused.values().filter(|tried| **tried == NOW).count(), nodes);
        move || cluster.hetzner_round()
    });
}

/// Every node is full, and a tenth as many pods again are waiting. One plan orders one server.
#[divan::bench(args = SIZES, max_time = 2)]
fn buy(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::new(nodes, BUSY);
        let waiting = |index| NodePod { unschedulable_since: Some(NOW), ..replica(index / REPLICAS, index, BUSY) };
        let running = cluster.node_pods.len();
        cluster.node_pods.extend((running..running + running / 10).map(waiting));
        let plan = cluster.plan_servers();
        assert!(plan.order.is_some_and(|order| order.cause.starts_with("the pods")));
        assert!(plan.awaited.is_empty() && plan.unserved.is_empty());
        move || cluster.plan_servers()
    });
}

/// The same for the pods of StatefulSets, each of which has a label of its own.
#[divan::bench(args = SIZES, max_time = 2)]
fn buy_for_unique_pods(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::new(nodes, BUSY);
        let running = cluster.node_pods.len();
        for index in running..running + running / 10 {
            let mut pod = NodePod { unschedulable_since: Some(NOW), ..replica(index / REPLICAS, index, BUSY) };
            pod.labels = pod.labels.iter().chain([("statefulset.kubernetes.io/pod-name", &*pod.name)]).collect();
            cluster.node_pods.push(pod);
        }
        assert!(cluster.plan_servers().order.is_some());
        move || cluster.plan_servers()
    });
}

/// The same where a tenth of the running apps double, and each keeps its pods on different nodes and spreads them over
/// the zones.
#[divan::bench(args = SIZES, max_time = 2)]
fn buy_for_spread_pods(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::new(nodes, BUSY);
        let running = cluster.node_pods.len();
        for index in running..running + running / 10 {
            let mut pod = replica((index - running) / REPLICAS, index, BUSY);
            pod.labels = pod.labels.iter().chain([("statefulset.kubernetes.io/pod-name", &*pod.name)]).collect();
            cluster.node_pods.push(NodePod { unschedulable_since: Some(NOW), ..pod });
        }
        for pod in cluster.node_pods.iter_mut().filter(|pod| matches!(pod.role, PodRole::Replica(_))) {
            let own_app = Some(selector(&format!("app={}", pod.labels.get("app").unwrap())));
            let key = "topology.kubernetes.io/region".into();
            pod.topology.spreads =
                vec![SpreadRule { key, max_skew: 1, selector: own_app.clone(), ..SpreadRule::default() }];
            let (key, namespaces) = ("kubernetes.io/hostname".into(), vec![pod.namespace.clone()]);
            pod.topology.anti_affinity =
                vec![AffinityTerm { key, selector: own_app, namespaces, namespace_selector: None }];
        }
        assert!(cluster.plan_servers().order.is_some());
        move || cluster.plan_servers()
    });
}

/// The better pools are full and at their maximum, and one namespace has every pod and every disruption budget.
#[divan::bench(args = SIZES, max_time = 2)]
fn move_back_without_room(bencher: Bencher, size: Size) {
    size.bench(bencher, |nodes| {
        let mut cluster = Cluster::new(nodes, BUSY);
        let rules = MoveBackRules { interval: mins(10), min_node_age: mins(10), timeout: mins(15), window: None };
        cluster.policy.move_back = Some(rules);
        cluster.node_pods.iter_mut().for_each(|pod| pod.namespace = "shop".into());
        cluster.budgets.iter_mut().for_each(|budget| budget.namespace = "shop".into());
        let mut stocks = cluster.plan_servers().stocks;
        stocks.iter_mut().for_each(|stock| stock.max = stock.size);

        let decision = cluster.plan_nodes(&stocks).decision;
        assert!(decision.moving.is_none() && !decision.movable.is_empty(), "{decision:#?}");
        move || cluster.plan_nodes(&stocks)
    });
}

#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    clusters: usize,
}

impl Size {
    /// Times one plan, of each cluster in turn. `prepare` makes a cluster of so many nodes, and returns its planner.
    fn bench<Planner: Fn() -> Plan, Plan>(self, bencher: Bencher, prepare: impl Fn(usize) -> Planner) {
        let planners: Vec<Planner> = (0..self.clusters).map(|_| prepare(self.nodes)).collect();
        let mut in_turn = planners.iter().cycle();
        bencher.bench_local(|| in_turn.next().map(|plan| plan()));
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} nodes, 1 of {}", self.nodes, self.clusters)
    }
}

struct Cluster {
    policy: NodePolicy,
    cluster_nodes: Vec<ClusterNode>,
    node_pods: Vec<NodePod>,
    budgets: Vec<DisruptionBudget>,
    listing: ServerListing,
    offers: [Result<PoolOffer, Note>; 3],
    last: NodeDecision,
}

impl Cluster {
    /// Two preferred pools and a fallback, of 15-core nodes whose pods each request `millicores`.
    fn new(nodes: usize, millicores: i64) -> Self {
        let pool = |(name, priority): (&str, u32)| NodePool {
            name: name.into(),
            priority,
            selector: selector(&format!("pool={name}")),
        };
        let pools = ZONES.into_iter().zip([50, 50, 30]).map(pool).collect();
        let allocatable = amounts(BUSY * PODS_PER_NODE as i64, 110);
        let cluster_node = |index| ClusterNode {
            node: node(index).into(),
            allocatable: allocatable.clone(),
            requested: amounts(millicores * PODS_PER_NODE as i64, PODS_PER_NODE as i64),
            created: LONG_AGO,
            ready_since: LONG_AGO,
            ..ClusterNode::default()
        };
        let cluster_nodes: Vec<ClusterNode> = (0..nodes).map(cluster_node).collect();
        let apps = nodes * PODS_PER_NODE / REPLICAS;
        let node_pod = |index: usize| {
            let (pod, slot) = (replica(index % apps, index, millicores), index % PODS_PER_NODE);
            let role = if slot < DAEMONS { PodRole::Daemon(format!("daemon-{slot}")) } else { pod.role };
            NodePod { role, ready: true, node: Some(cluster_nodes[index / PODS_PER_NODE].node.name.clone()), ..pod }
        };
        let node_pods: Vec<NodePod> = (0..nodes * PODS_PER_NODE).map(node_pod).collect();
        let budget = |pod: &NodePod| {
            let app = pod.labels.get("app").unwrap();
            let selector = selector(&format!("app={app}"));
            DisruptionBudget {
                namespace: pod.namespace.clone(),
                name: app.into(),
                selector,
                allowed: 1,
                allows_with_extra_pod: true,
            }
        };
        let server = |index: usize| CloudServer {
            name: cluster_nodes[index].node.name.to_string(),
            pool: ZONES[index % ZONES.len()].into(),
            joined: true,
            ..CloudServer::default()
        };
        let offer = |pool: usize| {
            let labels = [("pool", ZONES[pool]), ("topology.kubernetes.io/region", ZONES[pool])].into_iter().collect();
            let shape =
                NodeTemplate { node: Node { labels, ..Node::default() }, allocatable: Some(allocatable.clone()) };
            Ok(PoolOffer { shape, in_stock: true, monthly_price: None })
        };
        let (name, mode) = ("pools".into(), Mode::Active);
        Self {
            policy: NodePolicy {
                name,
                mode,
                pools,
                move_back: None,
                scale_in: None,
                consolidation: None,
                priority_cutoff: -10,
                grace: mins(1),
            },
            budgets: node_pods[..apps].iter().map(budget).collect(),
            listing: ServerListing { at: NOW, servers: (0..nodes).map(server).collect() },
            offers: [0, 1, 2].map(offer),
            last: NodeDecision::default(),
            cluster_nodes,
            node_pods,
        }
    }

    fn underused(nodes: usize) -> Self {
        let mut cluster = Self::new(nodes, IDLE);
        cluster.policy.scale_in = Some(NodeScaleInRules { below_percent: 50, after: mins(10) });
        cluster.last.underused =
            cluster.cluster_nodes.iter().map(|one| (one.node.name.to_string(), LONG_AGO)).collect();
        cluster
    }

    fn hetzner_round(&self) -> NodePlan {
        self.plan_nodes(&self.plan_servers().stocks)
    }

    fn plan_nodes(&self, stocks: &[PoolStock]) -> NodePlan {
        let snapshot = NodeSnapshot {
            cluster_nodes: &self.cluster_nodes,
            stocks,
            outage: None,
            findings: Vec::new(),
            waiting_pod: None,
            node_pods: Some(&self.node_pods),
            budgets: &self.budgets,
            placeholders: &[],
        };
        decide(&self.policy, black_box(&snapshot), &self.last, NOW)
    }

    fn plan_servers(&self) -> ServerPlan {
        let rules = ServerPolicy {
            join_timeout: mins(10),
            retry_after: mins(2),
            repair_after: None,
            sizes: vec![(0, 5_000); 3],
        };
        let cloud = CloudSnapshot {
            cluster: "ours",
            cluster_nodes: &self.cluster_nodes,
            listing: Ok(&self.listing),
            offers: &self.offers,
            barred: None,
            any_waiting: self.node_pods.last().is_some_and(|pod| pod.node.is_none()),
            node_pods: Some(&self.node_pods),
            placeholders: &[],
            nodes: &self.last,
        };
        servers::plan(&self.policy, &rules, black_box(&cloud), &self.last.ledger, NOW)
    }
}

/// A pod without a node. Each app has a disruption budget, and each namespace 20 apps.
fn replica(app: usize, index: usize, millicores: i64) -> NodePod {
    let (app, namespace) = (format!("app-{app}"), format!("team-{}", app / 20));
    NodePod {
        namespace,
        name: format!("{app}-{index}"),
        uid: format!("{index:036}"),
        labels: [("app", &*app), ("pod-template-hash", "7c9f8d6b54")].into_iter().collect(),
        role: PodRole::Replica(app),
        requests: amounts(millicores, 1),
        constraints: NodeConstraints {
            node_selector: selector("kubernetes.io/os=linux"),
            ..NodeConstraints::default()
        },
        ..NodePod::default()
    }
}

/// With 4 MB for each millicore.
fn amounts(millicores: i64, pods: i64) -> ResourceAmounts {
    let (cpu, memory) = (Quantity::from_millis(millicores), Quantity::whole(millicores * 4_000_000));
    vec![("cpu".into(), cpu), ("memory".into(), memory), ("pods".into(), Quantity::whole(pods))]
}

fn selector(text: &str) -> Selector {
    Selector::parse(text).unwrap()
}
