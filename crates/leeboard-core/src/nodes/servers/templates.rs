//! Works out what a pool's next Node will be like, from the Nodes that it has had and from the cloud's offer.

use std::collections::BTreeMap;

use super::late_labels::late_labels_due;
use super::{EXCLUDE_FROM_LOAD_BALANCERS, EXCLUDED_BY_LEEBOARD, PoolOffer, ServerPlanner};
use crate::apportion::tie;
use crate::nodes::pod_rules::HOSTNAME;
use crate::nodes::{ClusterNode, NodeTemplate};
use crate::placement::Node;

const REGION: &str = "topology.kubernetes.io/region";
const ZONE: &str = "topology.kubernetes.io/zone";
/// No selector can name it, since it is not a valid label value.
const UNKNOWN_HOSTNAME: &str = "(new)";

impl<'a> ServerPlanner<'a> {
    /// Remembers what each pool's Nodes are really like, for when it has none.
    pub(super) fn learn_from_nodes(&mut self) {
        for (pool, offer) in self.policy.pools.iter().zip(self.cloud.offers) {
            let guessed_zone =
                offer.as_ref().ok().and_then(|offer| self.a_zone_in(offer.shape.node.labels.get(REGION)?));
            let memory = self.plan.ledger.pools.entry(pool.name.clone()).or_default();
            let Ok(offer) = offer else { continue };

            let current = fingerprint(offer, &[]);
            if memory.offer != current && memory.offer != fingerprint(offer, &LABELS_ADDED_LATER) {
                memory.labels.clear();
                memory.allocatable.clear();
            }
            memory.offer = current;

            // A Node from before a change of the server type says nothing of the next one.
            let is_alike = |cluster_node: &&ClusterNode| {
                pool.selector.matches(&cluster_node.node.labels) && agrees_with(&cluster_node.node, offer)
            };
            let alike: Vec<&ClusterNode> = self.cloud.cluster_nodes.iter().filter(is_alike).collect();
            let Some(NodeTemplate { node, allocatable }) = NodeTemplate::learned(alike.iter().copied()) else {
                continue;
            };

            if memory.labels.is_empty() {
                memory.labels.extend(guessed_zone.map(|zone| (ZONE.to_owned(), zone)));
            }
            // A young Node may yet get a label that it lacks.
            let may_have = |cluster_node: &ClusterNode, key: &str, value: &str| match cluster_node.node.labels.get(key)
            {
                Some(own) => own == value,
                None => self.now < late_labels_due(cluster_node, self.rules),
            };
            memory.labels.retain(|key, value| alike.iter().all(|cluster_node| may_have(cluster_node, key, value)));
            memory.labels.extend(node.labels.iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
            // Leeboard puts that on a Node that is about to go.
            memory.labels.retain(|key, value| key != EXCLUDE_FROM_LOAD_BALANCERS || value != EXCLUDED_BY_LEEBOARD);
            memory.allocatable =
                allocatable.into_iter().flatten().map(|(name, amount)| (name.into(), amount)).collect();
        }
    }

    /// As the pool's Nodes were, or else as the cloud says. `None` if the pool cannot be bought.
    pub(super) fn next_node(&self, pool: usize) -> Option<NodeTemplate> {
        let offered = &self.cloud.offers[pool].as_ref().ok()?.shape;
        let memory = self.plan.ledger.pools.get(&self.policy.pools[pool].name)?;

        let region = offered.node.labels.get(REGION).filter(|_| memory.labels.is_empty());
        let guessed_zone = region.and_then(|region| self.a_zone_in(region));

        // Each source overrides the one before it.
        let mut labels = BTreeMap::from([(HOSTNAME, UNKNOWN_HOSTNAME)]);
        labels.extend(guessed_zone.as_deref().map(|zone| (ZONE, zone)));
        labels.extend(memory.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        labels.extend(offered.node.labels.iter());

        let allocatable = if memory.allocatable.is_empty() {
            offered.allocatable.clone()
        } else {
            Some(memory.allocatable.iter().map(|(name, amount)| (name.as_str().into(), *amount)).collect())
        };
        Some(NodeTemplate { node: Node { labels: labels.into_iter().collect(), ..offered.node.clone() }, allocatable })
    }

    /// The zone of the first Node in the region that has one. Where only other regions' Nodes show that Nodes get a
    /// zone, it is one that counts as a zone of its own, and that no selector can name.
    fn a_zone_in(&self, region: &str) -> Option<String> {
        let all_labels = self.cloud.cluster_nodes.iter().map(|cluster_node| &cluster_node.node.labels);
        let mut zones = all_labels.filter_map(|labels| labels.get(REGION).zip(labels.get(ZONE))).peekable();
        zones.peek()?;
        Some(zones.find(|(own, _)| *own == region).map_or_else(|| format!("(in {region})"), |(_, zone)| zone.into()))
    }
}

/// The labels that an earlier build's offers lacked. A pool keeps what it learned under such an offer.
const LABELS_ADDED_LATER: [&str; 1] = ["instance.hetzner.cloud/provided-by"];

/// A hash of the offer's labels. It is stored in status, so a change here makes every pool forget what it learned.
fn fingerprint(offer: &PoolOffer, left_out: &[&str]) -> String {
    let labels = offer.shape.node.labels.iter().filter(|(key, _)| !left_out.contains(key));
    let labels: String = labels.flat_map(|(key, value)| [key, value]).collect();
    format!("{:016x}", tie(&labels, ""))
}

/// Whether none of the node's labels contradicts the offer.
fn agrees_with(node: &Node, offer: &PoolOffer) -> bool {
    offer.shape.node.labels.iter().all(|(key, value)| node.labels.get(key).is_none_or(|own| own == value))
}
