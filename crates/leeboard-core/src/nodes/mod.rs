//! Plans for pools of nodes, whoever provides them.
//!
//! `fit` knows which pods could run on which pool, and `blockers` what keeps a pod where it is. `choice` picks a node
//! to empty, and `moving` takes that move through its steps: `reserving` proves the room with placeholders, and then
//! `draining` evicts. `shrinking` starts the same kind of move from an underused node, and `consolidation` from nodes
//! that cheaper ones could replace. `cheapest` compares what new nodes would cost.
//!
//! `demand` says which waiting pods a new node would help, by trying them in the `scheduler_model`.

pub mod autoscaler;
mod blockers;
mod budgets;
mod cheapest;
mod choice;
mod consolidation;
mod decide;
mod decision;
mod demand;
mod domain_counts;
mod draining;
mod fit;
mod holds;
mod keeping_zone;
mod lasting_pins;
mod move_record;
mod moving;
mod own_marks;
mod packing;
mod pod_index;
mod pod_rules;
mod protection;
mod relisting;
mod reserving;
mod scheduler_model;
mod selector_index;
pub mod servers;
mod shrinking;
mod slow_rankers;
mod snapshot;
mod spare_room;
mod surging;
mod topology;

pub use consolidation::{ConsolidationProposal, ConsolidationRecord, ConsolidationSteps, ReplacementServer};
pub use decide::{NodeMarks, NodePlan, PlannedEviction, PlannedPlaceholder, STATUS_TAINT, decide};
pub use decision::{EmptiedNode, KeptNode, NodeDecision, PoolRecord};
pub use demand::IgnoredPod;
pub use fit::NodeTemplate;
pub use holds::{DrainHoldTimers, HoldReading};
pub use move_record::{AwaitedReplacement, NodeMove, PodToMove, Surge};
pub use pod_rules::{AffinityTerm, CsiDriver, HostPort, SpreadRule, TopologyRules, VolumeAttachment};
pub use protection::ProtectionCheck;
pub use relisting::{ListedAt, namespaces_to_relist};
pub use slow_rankers::{RankerCall, SlowRankerCalls};
pub use snapshot::{ClusterNode, DisruptionBudget, NodePod, NodeSnapshot, Placeholder, PodRole, PoolStock};
pub use surging::{BudgetCounts, MinAvailable, PlannedSurge, is_shareable};

use jiff::SignedDuration;

use crate::Mode;
use crate::labels::Selector;
use crate::placement::Node;
use crate::schedule::Schedule;

#[derive(Clone, Debug, PartialEq)]
pub struct NodePolicy {
    pub name: String,
    pub mode: Mode,
    pub pools: Vec<NodePool>,
    pub move_back: Option<MoveBackRules>,
    /// Only where Leeboard itself deletes the servers.
    pub scale_in: Option<NodeScaleInRules>,
    /// Likewise.
    pub consolidation: Option<ConsolidationRules>,
    /// A pod with a lower priority gets no new node, and holds up no move.
    pub priority_cutoff: i32,
    /// How long the scheduler may take to place a pod for which there is room.
    pub grace: SignedDuration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodePool {
    pub name: String,
    pub priority: u32,
    /// Labels that all its nodes have, as equalities.
    pub selector: Selector,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MoveBackRules {
    pub interval: SignedDuration,
    pub min_node_age: SignedDuration,
    pub timeout: SignedDuration,
    pub window: Option<Schedule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeScaleInRules {
    /// A node is underused while its pods request less than this of both its CPU and its memory.
    pub below_percent: u32,
    pub after: SignedDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConsolidationRules {
    /// The least share of the replaced nodes' cost that a replacement must save.
    pub min_saving_percent: u32,
    /// How long a saving must have lasted, and how often one is looked for.
    pub after: SignedDuration,
}

impl NodePolicy {
    /// The first pool that selects the node.
    pub fn pool_of(&self, node: &Node) -> Option<usize> {
        self.pools.iter().position(|pool| pool.selector.matches(&node.labels))
    }

    /// Whether the pod only uses room that is spare, so that nothing is bought or kept waiting for it.
    pub fn is_expendable(&self, node_pod: &NodePod) -> bool {
        node_pod.priority < self.priority_cutoff
    }

    /// The pools that a better one exists for.
    pub fn fallbacks(&self) -> impl Iterator<Item = &NodePool> {
        self.pools.iter().filter(|pool| self.pools.iter().any(|other| other.priority > pool.priority))
    }
}
