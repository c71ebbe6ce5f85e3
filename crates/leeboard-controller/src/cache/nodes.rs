//! Nodes, and the zone of each.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use leeboard_api::marks;
use leeboard_core::Quantity;
use leeboard_core::labels::Selector;
use leeboard_core::nodes::ClusterNode;
use leeboard_core::placement::{Node, Taint};
use leeboard_core::pod::Pod;
use parking_lot::Mutex;
use serde::Deserialize;

use super::pods::StatusCondition;
use crate::kube_api::{PartialObject, Uid};
use crate::watch::WatchSink;

#[derive(Default)]
pub struct NodeCache(Mutex<NodeIndex>);

#[derive(Default)]
struct NodeIndex {
    nodes: HashMap<Uid, CachedNode>,
    /// Select the nodes of fallback pools.
    fallbacks: Vec<Selector>,
    /// By topology key. Emptied when a node changes.
    topologies: HashMap<String, Arc<Topology>>,
}

#[derive(Clone)]
pub struct CachedNode {
    /// Without marks, which depend on who asks.
    pub cluster_node: ClusterNode,
    /// The value of [`marks::NODE_MARKS`].
    pub marked: Option<Box<str>>,
    pub provider_id: Option<Box<str>>,
}

/// The nodes at one moment, seen through one topology key.
pub struct Topology {
    pub nodes: Vec<Arc<Node>>,
    zones: HashMap<Arc<str>, Box<str>>,
}

impl Topology {
    pub fn zone_of(&self, node: &str) -> Option<&str> {
        self.zones.get(node).map(|zone| &**zone)
    }

    /// The zone of the pod's node, or of its pin while it has no known node.
    pub fn place<'a>(&'a self, pod: &'a Pod) -> Option<&'a str> {
        pod.node.as_ref().and_then(|node| self.zone_of(node)).or(pod.pin.as_ref().map(|pin| &*pin.zone))
    }
}

impl NodeCache {
    /// The same `Arc` for as long as no node changes.
    pub fn topology(&self, key: &str) -> Arc<Topology> {
        let mut state = self.0.lock();
        if let Some(known) = state.topologies.get(key) {
            return known.clone();
        }

        let (mut nodes, mut zones) = (Vec::with_capacity(state.nodes.len()), HashMap::new());
        for cached in state.nodes.values() {
            let node = &cached.cluster_node.node;
            if let Some(zone) = node.labels.get(key).filter(|zone| !zone.is_empty()) {
                zones.insert(node.name.clone(), zone.into());
            }
            let is_fallback = state.fallbacks.iter().any(|pool| pool.matches(&node.labels));
            nodes.push(if is_fallback { Arc::new(Node { fallback: true, ..Node::clone(node) }) } else { node.clone() });
        }

        let topology = Arc::new(Topology { nodes, zones });
        state.topologies.insert(key.to_owned(), topology.clone());
        topology
    }

    pub fn set_fallbacks(&self, pools: Vec<Selector>) {
        let mut state = self.0.lock();
        if state.fallbacks != pools {
            state.fallbacks = pools;
            state.topologies.clear();
        }
    }

    /// In order of name.
    pub fn records(&self) -> Vec<CachedNode> {
        let mut records: Vec<CachedNode> = self.0.lock().nodes.values().cloned().collect();
        records.sort_by(|a, b| a.cluster_node.node.name.cmp(&b.cluster_node.node.name));
        records
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    unschedulable: bool,
    #[serde(rename = "providerID")]
    provider_id: Option<Box<str>>,
    taints: Vec<Taint>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    conditions: Vec<StatusCondition>,
    allocatable: BTreeMap<Box<str>, Quantity>,
}

impl WatchSink for NodeCache {
    type Spec = NodeSpec;
    type Status = NodeStatus;

    fn put(&self, mut object: PartialObject<NodeSpec, NodeStatus>) {
        let (spec, status) = (object.spec.take().unwrap_or_default(), object.status.take().unwrap_or_default());
        let ready = status.conditions.iter().find(|one| one.r#type == "Ready");
        // A node that cannot be read gets no pod, but is not taken for dead, which would cost its pods.
        let is_unreadable = object.unreadable.is_some();
        let node = Arc::new(Node {
            name: object.name().into(),
            labels: object.metadata.labels.iter().flatten().collect(),
            taints: spec.taints,
            ready: is_unreadable || ready.is_some_and(|ready| ready.status == "True"),
            cordoned: is_unreadable || spec.unschedulable,
            fallback: false,
        });

        let created = object.created();
        let cluster_node = ClusterNode {
            node: node.clone(),
            created,
            ready_since: ready.and_then(|ready| ready.last_transition_time).unwrap_or(created),
            allocatable: status.allocatable.into_iter().collect(),
            protected: object.annotation(marks::SCALE_DOWN_DISABLED) == Some("true"),
            ..ClusterNode::default()
        };
        let record = CachedNode {
            cluster_node,
            provider_id: spec.provider_id,
            marked: object.annotation(marks::NODE_MARKS).map(Box::from),
        };

        let mut state = self.0.lock();
        let old = state.nodes.insert(Uid::of(&object.metadata), record);
        if old.is_none_or(|old| old.cluster_node.node != node) {
            state.topologies.clear();
        }
    }

    fn remove(&self, uid: Uid) {
        let mut state = self.0.lock();
        state.nodes.remove(&uid);
        state.topologies.clear();
    }

    fn uids(&self, _: Option<&str>) -> Vec<Uid> {
        self.0.lock().nodes.keys().copied().collect()
    }
}
