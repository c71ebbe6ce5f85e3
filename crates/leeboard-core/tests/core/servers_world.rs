//! A model cloud under the model cluster, driven as the controller drives the server planner.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use leeboard_core::nodes::servers::*;
use leeboard_core::nodes::{ClusterNode, NodePod, NodeScaleInRules, NodeTemplate, PodRole};
use leeboard_core::placement::{Node, Taint};
use leeboard_core::pod::{ResourceAmounts, amount};
use leeboard_core::{Quantity, Reason};

use crate::nodes_world::{Cluster, ROUND, cpu};
use crate::world::{mins, secs};

pub const REGION: &str = "topology.kubernetes.io/region";

/// What goes wrong with one order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    LostReply,
    /// The reply is lost, and lists lack the server for a minute.
    Late,
    ServerError,
    RateLimit,
    FailedAction,
    NeverJoins,
    /// Its Node registers, and stays unready.
    NeverReady,
    CrashBeforeCall,
    CrashAfterCall,
}

#[derive(Clone, Default)]
pub struct Kind {
    pub cores: u32,
    /// The cores that its Nodes keep for themselves.
    pub reserved: u32,
    pub sold_out: bool,
    /// For a month.
    pub price: Option<i64>,
}

#[derive(Debug)]
pub struct Rented {
    pub server: CloudServer,
    pool: usize,
    fault: Option<Fault>,
    is_node: bool,
    /// The cloud refuses to label or delete it.
    pub is_locked: bool,
}

pub struct Project {
    pub cluster: Cluster,
    pub rules: ServerPolicy,
    pub kinds: Vec<Kind>,
    pub servers: Vec<Rented>,
    /// One for each of the next orders.
    pub faults: VecDeque<Fault>,
    /// Lists and deletions fail.
    pub is_down: bool,
    pub boot: SignedDuration,
    /// A taint that each Node has at first, and for how long.
    pub start_up: Option<(Taint, SignedDuration)>,
    /// Labels that each offer tells of, and that no Node has at first.
    pub late_labels: Vec<(&'static str, &'static str)>,
    /// How many calls were refused for a locked server.
    pub refusals: u32,
    /// The pool of each server that was made.
    pub bought: Vec<usize>,
    pub lists: u32,
    pub plan: ServerPlan,
    listing: Option<ServerListing>,
}

fn size(cores: u32) -> ResourceAmounts {
    [cpu(cores), vec![("memory".into(), "16Gi".parse().unwrap())]].concat()
}

impl Project {
    /// The pools of [`Cluster::new`], each with up to five four-core servers.
    pub fn new() -> Self {
        let mut cluster = Cluster::new();
        (cluster.policy.scale_in, cluster.restarts) =
            (Some(NodeScaleInRules { below_percent: 50, after: mins(10) }), true);
        Self {
            cluster,
            rules: ServerPolicy {
                join_timeout: mins(10),
                retry_after: mins(2),
                repair_after: None,
                sizes: vec![(0, 5); 3],
            },
            kinds: vec![Kind { cores: 4, ..Kind::default() }; 3],
            servers: Vec::new(),
            faults: VecDeque::new(),
            is_down: false,
            boot: mins(1),
            start_up: None,
            late_labels: Vec::new(),
            refusals: 0,
            bought: Vec::new(),
            lists: 0,
            plan: ServerPlan::default(),
            listing: None,
        }
    }

    pub fn pod(&mut self, app: &str, cores: u32) -> &mut NodePod {
        let (labels, role) = ([("app", app)].into_iter().collect(), PodRole::Replica(app.into()));
        let pod = NodePod { namespace: "shop".into(), labels, role, requests: cpu(cores), ..NodePod::default() };
        self.cluster.model.create(pod)
    }

    pub fn sell_out(&mut self, pools: &[usize]) {
        self.kinds.iter_mut().enumerate().for_each(|(pool, kind)| kind.sold_out = pools.contains(&pool));
    }

    /// How many servers each pool has.
    pub fn sizes(&self) -> [u32; 3] {
        [0, 1, 2].map(|pool| self.servers.iter().filter(|one| one.pool == pool).count() as u32)
    }

    pub fn waiting(&self) -> usize {
        self.cluster.model.node_pods.iter().filter(|pod| pod.node.is_none()).count()
    }

    pub fn unserved(&self) -> Vec<Reason> {
        self.plan.unserved.iter().map(|(_, note)| note.reason).collect()
    }

    /// The name of the server that was made with this index among those that are left, and of its Node.
    pub fn name(&self, index: usize) -> String {
        self.servers[index].server.name.clone()
    }

    pub fn set_ready(&mut self, node: &str, ready: bool) {
        self.cluster.node(node).ready = ready;
        self.cluster.cluster_node(node).ready_since = self.now();
    }

    pub fn set_label(&mut self, node: &str, key: &str, value: Option<&str>) {
        let node = self.cluster.node(node);
        let mut labels: BTreeMap<&str, &str> = node.labels.iter().filter(|(own, _)| *own != key).collect();
        labels.extend(value.map(|value| (key, value)));
        node.labels = labels.into_iter().collect();
    }

    /// Time passes and Nodes register, while no controller runs.
    pub fn run_without_controller(&mut self, span: SignedDuration) {
        self.cluster.model.now += span;
        self.run_nodes();
        self.listing = None;
    }

    pub fn run(&mut self, span: SignedDuration) {
        for _ in 0..span.as_secs() / ROUND {
            self.run_nodes();
            if self.round().is_none() {
                self.listing = None;
            }
            let (sizes, limits) = (self.sizes(), &self.rules.sizes);
            assert!(sizes.iter().zip(limits).all(|(size, (_, max))| size <= max), "{sizes:?} passes {limits:?}");
            self.cluster.model.outage = self.plan.outage.clone();
            self.cluster.round_with(&self.plan.stocks);
        }
    }

    fn now(&self) -> Timestamp {
        self.cluster.model.now
    }

    /// Servers join, without their pool's label and with one that no offer tells of.
    fn run_nodes(&mut self) {
        let (now, model) = (self.now(), &mut self.cluster.model);
        for one in &mut self.servers {
            let is_broken = matches!(one.fault, Some(Fault::NeverJoins | Fault::FailedAction));
            if one.is_node || is_broken || now < one.server.created + self.boot {
                continue;
            }
            one.is_node = true;
            let labels = [(REGION, &*one.server.pool), ("disk", "ssd")].into_iter().collect();
            let taints = self.start_up.iter().map(|(taint, _)| taint.clone()).collect();
            let ready = one.fault != Some(Fault::NeverReady);
            let node = Node { name: one.server.name.as_str().into(), labels, taints, ready, ..Node::default() };
            let allocatable = size(self.kinds[one.pool].cores - self.kinds[one.pool].reserved);
            model.cluster_nodes.push(ClusterNode {
                node: node.into(),
                allocatable,
                created: now,
                ready_since: now,
                ..ClusterNode::default()
            });
        }
        for cluster_node in &mut model.cluster_nodes {
            let here = model.node_pods.iter().filter(|pod| pod.node.as_ref() == Some(&cluster_node.node.name));
            let nanos: i128 = here.map(|pod| amount(&pod.requests, "cpu").unwrap().nanos()).sum();
            cluster_node.requested = cpu((nanos / 1_000_000_000) as u32);
            if let Some((taint, _)) = self.start_up.as_ref().filter(|(_, span)| now >= cluster_node.created + *span) {
                Arc::make_mut(&mut cluster_node.node).taints.retain(|one| one != taint);
            }
        }
    }

    /// `None` is a crash or a failed call, after which the listing is forgotten.
    fn round(&mut self) -> Option<()> {
        let open = self.cluster.decision.ledger.orders.iter().filter(|order| !order.actions.is_empty());
        for name in open.map(|order| order.name.clone()).collect::<Vec<_>>() {
            let fails =
                self.servers.iter().any(|one| one.server.name == name && one.fault == Some(Fault::FailedAction));
            self.record(
                &name,
                if fails { OrderOutcome::Failed("no disk".into()) } else { OrderOutcome::Created(Vec::new()) },
            );
        }
        let mut with_pods = false;
        for _ in 0..60 {
            self.list();
            self.plan = self.decide(with_pods);
            if self.plan.needs_pods && !with_pods {
                with_pods = true;
            } else if self.plan.needs_listing {
                self.listing = None;
            } else {
                self.carry_out()?;
                let Some(order) = self.plan.order.clone() else { return Some(()) };
                let outcome = self.create(&order)?;
                self.record(&order.name, outcome);
            }
        }
        panic!("the round does not end: {:#?}", self.plan);
    }

    fn list(&mut self) {
        if self.listing.is_none() && !self.is_down {
            let at = self.now();
            let shown =
                self.servers.iter().filter(|one| one.fault != Some(Fault::Late) || at >= one.server.created + secs(60));
            self.listing = Some(ServerListing { at, servers: shown.map(|one| one.server.clone()).collect() });
            self.lists += 1;
        }
    }

    fn decide(&self, with_pods: bool) -> ServerPlan {
        let Cluster { policy, model, decision, .. } = &self.cluster;
        let offer = |pool: usize| {
            let name = &*policy.pools[pool].name;
            let labels = [("pool", name), (REGION, name)].into_iter().chain(self.late_labels.iter().copied());
            let node = Node { labels: labels.collect(), ..Node::default() };
            Ok(PoolOffer {
                shape: NodeTemplate { node, allocatable: Some(size(self.kinds[pool].cores)) },
                in_stock: true,
                monthly_price: self.kinds[pool].price.map(Quantity::whole),
            })
        };
        let placeholders: Vec<NodePod> = model.placeholders.iter().map(|(_, pod)| pod.clone()).collect();
        let cloud = CloudSnapshot {
            cluster: "ours",
            cluster_nodes: &model.cluster_nodes,
            listing: self.listing.as_ref().ok_or_else(|| Reason::CloudError.note("the list failed")),
            offers: &[0, 1, 2].map(offer),
            barred: None,
            any_waiting: model.pods().any(|pod| pod.unschedulable_since.is_some()),
            node_pods: with_pods.then_some(&model.node_pods[..]),
            placeholders: if with_pods { &placeholders } else { &[] },
            nodes: decision,
        };
        plan(policy, &self.rules, &cloud, &decision.ledger, model.now)
    }

    fn carry_out(&mut self) -> Option<()> {
        let mut plan = self.plan.clone();
        self.cluster.decision.ledger = plan.ledger;
        for (node, pool) in &plan.label_node {
            let pool = self.cluster.policy.pools[*pool].name.clone();
            self.set_label(node, "pool", Some(&pool));
        }
        for node in &plan.exclude_nodes {
            self.set_label(node, EXCLUDE_FROM_LOAD_BALANCERS, Some(EXCLUDED_BY_LEEBOARD));
        }
        for node in &plan.readmit_nodes {
            self.set_label(node, EXCLUDE_FROM_LOAD_BALANCERS, None);
        }
        for node in &plan.delete_nodes {
            assert!(self.servers.iter().all(|one| one.server.name != **node), "the server of {node} still runs");
            self.cluster.model.cluster_nodes.retain(|cluster_node| cluster_node.node.name != *node);
            for pod in self.cluster.model.node_pods.iter_mut().filter(|pod| pod.node.as_ref() == Some(node)) {
                (pod.node, pod.ready) = (None, false);
            }
        }
        if self.is_down && !(plan.joined.is_empty() && plan.delete_servers.is_empty()) {
            return None;
        }
        let now = self.now();
        for Rented { server, .. } in self.servers.iter().filter(|one| one.is_locked) {
            let calls = plan.joined.extract_if(.., |id| *id == server.id).count()
                + plan.delete_servers.extract_if(.., |(id, _)| *id == server.id).count();
            if calls > 0 {
                self.refusals += 1;
                self.cluster.decision.ledger.defer(&self.rules, &server.name, "locked".into(), now);
            }
        }
        let listed = self.listing.iter_mut().flat_map(|listing| &mut listing.servers);
        for server in self.servers.iter_mut().map(|one| &mut one.server).chain(listed) {
            server.joined |= plan.joined.contains(&server.id);
        }
        for (id, _) in &plan.delete_servers {
            for gone in self.servers.extract_if(.., |one| one.server.id == *id) {
                let name = &*gone.server.name;
                let model = &self.cluster.model;
                let is_ready = model.cluster_nodes.iter().any(|one| *one.node.name == *name && one.node.ready);
                let has_pods = model.node_pods.iter().any(|pod| pod.node.as_deref() == Some(name));
                let may_be_repaired = self.rules.repair_after.is_some() && !is_ready;
                assert!(!has_pods || may_be_repaired, "{name} is in use");
            }
            self.listing = None;
        }
        Some(())
    }

    fn create(&mut self, order: &ServerOrder) -> Option<OrderOutcome> {
        let pool = self.cluster.policy.pools.iter().position(|pool| pool.name == order.pool).unwrap();
        let (fault, unknown) = (self.faults.pop_front(), OrderOutcome::Unknown("no answer".into()));
        let outcome = match fault {
            Some(Fault::CrashBeforeCall) => return None,
            Some(Fault::ServerError) => return Some(unknown),
            Some(Fault::RateLimit) => return Some(OrderOutcome::Refused(Reason::CloudError.note("slow down"))),
            _ if self.servers.iter().any(|one| one.server.name == order.name) => OrderOutcome::Exists,
            _ if self.kinds[pool].sold_out => OrderOutcome::SoldOut("no stock".into()),
            _ => {
                self.bought.push(pool);
                let (id, name) = (CloudId::new(self.bought.len()), order.name.clone());
                let server = CloudServer {
                    id: id.clone(),
                    name,
                    pool: order.pool.clone(),
                    created: self.now(),
                    ..CloudServer::default()
                };
                self.servers.push(Rented { server, pool, fault, is_node: false, is_locked: false });
                OrderOutcome::Created(vec![id])
            }
        };
        match fault {
            Some(Fault::CrashAfterCall) => None,
            Some(Fault::LostReply | Fault::Late) => Some(unknown),
            _ => Some(outcome),
        }
    }

    fn record(&mut self, name: &str, outcome: OrderOutcome) {
        let now = self.now();
        self.cluster.decision.ledger.record(&self.rules, name, outcome, now);
    }
}
