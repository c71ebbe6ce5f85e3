//! Plans for pools of nodes, whoever provides them.
//!
//! `fit` knows which pods could run on which pool, and `blockers` what keeps a pod where it is. `choice` picks a node
//! to empty, and `moving` takes that move through its steps: `reserving` proves the room with placeholders, and then
//! `draining` evicts. `shrinking` starts the same kind of move from an underused node.

pub mod autoscaler;
mod blockers;
mod choice;
mod decide;
mod decision;
mod draining;
mod fit;
mod moving;
mod packing;
mod reserving;
pub mod servers;
mod shrinking;
mod snapshot;

pub use decide::{Eviction, Marks, Plan, Reservation, STATUS_TAINT, decide};
pub use decision::{AwaitedReplacement, Decision, EmptiedNode, KeptNode, Move, PodToMove, PoolRecord};
pub use fit::NodeTemplate;
pub use snapshot::{Budget, ClusterNode, NodePod, Placeholder, PoolStock, Role, Snapshot};

use jiff::SignedDuration;

use crate::Mode;
use crate::labels::Selector;
use crate::placement::Node;
use crate::schedule::Schedule;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub name: String,
    pub mode: Mode,
    pub pools: Vec<Pool>,
    pub move_back: Option<MoveBack>,
    /// Only where Leeboard itself deletes the servers.
    pub scale_in: Option<ScaleIn>,
    /// How long the scheduler may take to place a pod for which there is room.
    pub grace: SignedDuration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub name: String,
    pub priority: u32,
    /// Labels that all its nodes have, as equalities.
    pub selector: Selector,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MoveBack {
    pub interval: SignedDuration,
    pub min_node_age: SignedDuration,
    pub timeout: SignedDuration,
    pub window: Option<Schedule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScaleIn {
    /// A node is underused while its pods request less than this of both its CPU and its memory.
    pub below_percent: u32,
    pub after: SignedDuration,
}

impl Policy {
    /// The first pool that selects the node.
    pub fn pool_of(&self, node: &Node) -> Option<usize> {
        self.pools.iter().position(|pool| pool.selector.matches(&node.labels))
    }

    /// The pools that a better one exists for.
    pub fn fallbacks(&self) -> impl Iterator<Item = &Pool> {
        self.pools.iter().filter(|pool| self.pools.iter().any(|other| other.priority > pool.priority))
    }
}
