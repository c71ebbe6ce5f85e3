//! Buys and deletes a cloud's servers, for a provider that Leeboard calls itself.
//!
//! A server's name is stored in the `ledger` before it is ordered, and is unique in the cloud, so an order can be sent
//! again and again and makes at most one server. `upkeep` follows each from there, through `joining` and `repair` to
//! `removal`. `purchase` decides on the next, for the pods that `existing_room` finds no node for. `doubts` deals with
//! those that the scheduler refuses all the same.

mod catalog;
mod doubts;
mod existing_room;
mod id;
mod joining;
mod late_labels;
mod ledger;
mod purchase;
mod rate_limit;
mod removal;
mod repair;
mod templates;
mod upkeep;

pub use catalog::{LocationStock, PoolOffer, ServerCatalog, ServerType};
pub use doubts::SchedulingDoubt;
pub use id::CloudId;
pub use ledger::{OrderOutcome, PoolMemory, ServerLedger, ServerMemory, ServerOrder};
pub use rate_limit::{CallAllowance, RateLimitReport};
pub use removal::{EXCLUDE_FROM_LOAD_BALANCERS, EXCLUDED_BY_LEEBOARD};

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{ClusterNode, NodePod, NodePolicy, PoolStock};
use crate::{Mode, Note};

#[derive(Clone, Debug, PartialEq)]
pub struct ServerPolicy {
    pub join_timeout: SignedDuration,
    /// Before a pool that was sold out is tried again.
    pub retry_after: SignedDuration,
    /// How long a server's Node must have been dead before it is replaced. `None` replaces none.
    pub repair_after: Option<SignedDuration>,
    /// `minNodes` and `maxNodes`, for each of the policy's pools.
    pub sizes: Vec<(u32, u32)>,
}

#[derive(Clone, Debug)]
pub struct CloudSnapshot<'a> {
    /// Makes this NodeScaler's names differ from those of the same manifest in another cluster.
    pub cluster: &'a str,
    pub cluster_nodes: &'a [ClusterNode],
    /// The last complete list of the servers with this cluster's and this NodeScaler's labels, or why there is none.
    pub listing: Result<&'a ServerListing, Note>,
    /// What the cloud sells for each of the policy's pools, or why that pool cannot be bought.
    pub offers: &'a [Result<PoolOffer, Note>],
    /// Why nothing may be bought or deleted, such as another node autoscaler.
    pub barred: Option<Note>,
    /// Whether any pod, placeholders included, has no node.
    pub any_waiting: bool,
    /// Every unfinished pod, where [`ServerPlan::needs_pods`] asked for them.
    pub node_pods: Option<&'a [NodePod]>,
    /// The placeholders' pods, read along with the others.
    pub placeholders: &'a [NodePod],
    /// The NodeScaler's last decision, for the nodes that it has emptied.
    pub nodes: &'a super::NodeDecision,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServerListing {
    /// When its first page was asked for.
    pub at: Timestamp,
    pub servers: Vec<CloudServer>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CloudServer {
    pub id: CloudId,
    pub name: String,
    /// From its label.
    pub pool: String,
    pub created: Timestamp,
    /// It has the label that says that it may once have been a Ready Node. An earlier build set that on registration.
    pub joined: bool,
    /// A load balancer has it as a target.
    pub load_balanced: bool,
    pub deleting: bool,
    /// The name of the Node with its provider ID, if that is not its own name.
    pub node: Option<Arc<str>>,
}

/// The ledger is stored first, and is the next plan's `last` only once it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServerPlan {
    pub ledger: ServerLedger,
    /// The plan is not complete without the pods. Without them, carry nothing out.
    pub needs_pods: bool,
    /// The listing is too old for what is due. List, and plan again.
    pub needs_listing: bool,
    /// Send this, give its outcome to [`ServerLedger::record`], and plan again at once, so that a fallback is bought
    /// in the same round.
    pub order: Option<ServerOrder>,
    /// Servers to label as joined.
    pub joined: Vec<CloudId>,
    /// Nodes to give their pool's labels and taints, each with that pool.
    pub label_node: Vec<(Arc<str>, usize)>,
    /// Nodes to give [`EXCLUDE_FROM_LOAD_BALANCERS`], before any server is deleted.
    pub exclude_nodes: Vec<Arc<str>>,
    /// Nodes to take that label off again.
    pub readmit_nodes: Vec<Arc<str>>,
    /// Servers to delete, each with its note for an Event. List again afterwards.
    pub delete_servers: Vec<(CloudId, Note)>,
    /// Nodes whose servers Leeboard has deleted.
    pub delete_nodes: Vec<Arc<str>>,
    /// Pods, as namespace and name, for which a node is on its way. They should not spill until the given time.
    pub awaited: Vec<(String, Timestamp)>,
    /// Pods, by UID, for which nothing is bought, each with the note for an Event on it.
    pub unserved: Vec<(String, Note)>,
    /// These three go into [`super::NodeSnapshot`].
    pub stocks: Vec<PoolStock>,
    pub outage: Option<Note>,
    pub findings: Vec<Note>,
}

/// One plan in the making.
struct ServerPlanner<'a> {
    policy: &'a NodePolicy,
    rules: &'a ServerPolicy,
    cloud: &'a CloudSnapshot<'a>,
    /// Otherwise it only reports.
    may_act: bool,
    plan: ServerPlan,
    now: Timestamp,
}

pub fn plan(
    policy: &NodePolicy,
    rules: &ServerPolicy,
    cloud: &CloudSnapshot,
    last: &ServerLedger,
    now: Timestamp,
) -> ServerPlan {
    let may_act = policy.mode == Mode::Active && cloud.barred.is_none();
    let plan = ServerPlan { ledger: last.clone(), ..ServerPlan::default() };
    let mut planner = ServerPlanner { policy, rules, cloud, may_act, plan, now };

    planner.forget_expired();
    planner.learn_from_nodes();

    let halt = planner.plan.ledger.halt.as_ref().map(|wait| wait.note.clone());
    planner.plan.outage = cloud.barred.clone().or(cloud.listing.clone().err()).or(halt);

    if let Ok(listing) = cloud.listing {
        let upcoming = planner.follow_servers(listing);
        planner.count_pools(listing);

        let late_labelled = planner.nodes_with_late_labels();
        let cluster_nodes = late_labelled.as_deref().unwrap_or(cloud.cluster_nodes);
        let expected = CloudSnapshot { cluster_nodes, ..cloud.clone() };
        let mut buyer = ServerPlanner { cloud: &expected, ..planner };
        buyer.purchase(listing, &upcoming);
        buyer.plan
    } else {
        planner.count_pools(&ServerListing::default());
        planner.plan
    }
}
