//! Whether a volume that all of a workload's pods mount can be mounted in each of its zones.

use super::{Zone, ZonePolicy};
use crate::placement::{Node, NodeConstraints, NodeSelectorTerm};
use crate::{Note, Reason};

/// What is behind a PersistentVolumeClaim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimedVolume {
    /// With no terms, any node can mount it.
    Bound { name: String, node_affinity: Vec<NodeSelectorTerm> },
    /// Ends the sentence "the claim, which ...".
    Unknown(String),
}

impl ClaimedVolume {
    /// Why a pod that is pinned to one of the `zones` might be unable to mount the claim, if there is a cause.
    ///
    /// The nodes decide, not the affinity's keys: each storage driver has a zone label of its own.
    pub fn obstacle<'a>(
        &self,
        claim: &str,
        policy: &ZonePolicy,
        pods: &NodeConstraints,
        zones: &[Zone],
        nodes: impl IntoIterator<Item = &'a Node>,
    ) -> Option<Note> {
        let (name, terms) = match self {
            Self::Unknown(why) => {
                return Some(Reason::CannotPin.note(format!("all pods mount the claim {claim}, which {why}")));
            }
            Self::Bound { node_affinity, .. } if node_affinity.is_empty() => return None,
            Self::Bound { name, node_affinity } => (name, node_affinity),
        };
        let can_mount = |node: &Node| terms.iter().any(|term| term.matches(node));
        let zone_of = |node: &'a Node| Some((node.labels.get(&policy.topology_key)?, node));
        let nodes: Vec<(&str, &Node)> = nodes.into_iter().filter(|node| pods.admit(node)).filter_map(zone_of).collect();
        let is_reached = |zone: &str| {
            if nodes.iter().any(|(own, _)| *own == zone) {
                return nodes.iter().any(|(own, node)| *own == zone && can_mount(node));
            }
            nodes.iter().any(|(own, node)| can_mount(&its_like_in(zone, own, node)))
        };
        let mut usable = zones.iter().filter(|zone| policy.bounds(&zone.name).max > 0);
        let zone = &usable.find(|zone| !is_reached(&zone.name))?.name;
        Some(Reason::CannotPin.note(format!(
            "all pods mount the claim {claim}, and no node in {zone} can mount its volume {name}; \
             list only the volume's zones in spec.zones.names"
        )))
    }
}

/// What a node of the zone `own` would be in a zone that has none yet: the same labels, but for its name and its zone.
fn its_like_in(zone: &str, own: &str, node: &Node) -> Node {
    let shared = node.labels.iter().filter(|(key, value)| *key != "kubernetes.io/hostname" && *value != &*node.name);
    Node {
        labels: shared.map(|(key, value)| (key, if value == own { zone } else { value })).collect(),
        ..Node::default()
    }
}
