//! What PodScalers and the webhook ask of the nodes, kept up to date one node at a time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use leeboard_core::placement::{Node, NodeConstraints};
use leeboard_core::pod::Pod;
use leeboard_core::zones::{Zone, ZonePolicy, ZoneSurvey};

use crate::kube_api::Uid;

/// An answer that nobody has asked for in this time is dropped.
const KEPT_UNUSED: Duration = Duration::from_mins(10);

/// The zone of each node at one moment, by one topology key.
#[derive(Clone, Default)]
pub struct Topology(HashMap<Arc<str>, Arc<str>>);

impl Topology {
    pub fn zone_of(&self, node: &str) -> Option<&str> {
        self.0.get(node).map(|zone| &**zone)
    }

    /// The zone of the pod's node, or of its pin while it has no known node.
    pub fn place<'a>(&'a self, pod: &'a Pod) -> Option<&'a str> {
        pod.node.as_ref().and_then(|node| self.zone_of(node)).or(pod.pin.as_ref().map(|pin| &*pin.zone))
    }

    fn add(&mut self, node: &Node, key: &str) {
        self.0.extend(node.zone(key).map(|zone| (node.name.clone(), zone.into())));
    }
}

#[derive(Default)]
pub(super) struct ZoneIndex {
    /// With `fallback` set.
    nodes: HashMap<Uid, Arc<Node>>,
    /// By topology key.
    topologies: Answers<String, Arc<Topology>>,
    /// By topology key and kind of pod. Most workloads share one.
    surveys: Answers<(String, NodeConstraints), ZoneSurvey>,
}

impl ZoneIndex {
    pub fn topology(&mut self, key: &str) -> Arc<Topology> {
        let first = || {
            let mut topology = Topology::default();
            self.nodes.values().for_each(|node| topology.add(node, key));
            Arc::new(topology)
        };
        self.topologies.get(key.to_owned(), first).clone()
    }

    /// Empty if the constraints are too large to try on every node. Such pods are not pinned.
    pub fn zones(&mut self, policy: &ZonePolicy, pods: &NodeConstraints) -> Vec<Zone> {
        if pods.are_too_large() {
            return Vec::new();
        }
        let key = (policy.topology_key.clone(), pods.without_state_tolerations());
        let first = || {
            let mut survey = ZoneSurvey::new(policy.topology_key.clone(), pods.clone());
            self.nodes.values().for_each(|node| survey.add(node));
            survey
        };
        self.surveys.get(key, first).zones(policy)
    }

    /// `None` removes the node.
    pub fn update(&mut self, uid: Uid, new: Option<Arc<Node>>) {
        let old = match new.clone() {
            Some(node) => self.nodes.insert(uid, node),
            None => self.nodes.remove(&uid),
        };
        if old == new {
            return;
        }

        for (_, survey) in self.surveys.in_use() {
            old.iter().for_each(|node| survey.remove(node));
            new.iter().for_each(|node| survey.add(node));
        }
        // After a new list, a node is removed later than its successor of the same name is added.
        let removed = old.as_ref().filter(|_| new.is_none());
        let namesake = removed.and_then(|removed| self.nodes.values().find(|node| node.name == removed.name));
        for (key, topology) in self.topologies.in_use() {
            if old.as_ref().and_then(|node| node.zone(key)) != new.as_ref().and_then(|node| node.zone(key)) {
                // This copies it only while a round holds the last one.
                let topology = Arc::make_mut(topology);
                if let Some(old) = &old {
                    topology.0.remove(&old.name);
                }
                new.iter().chain(namesake).for_each(|node| topology.add(node, key));
            }
        }
    }
}

/// Each with the time at which it was last asked for.
struct Answers<Question, Answer>(HashMap<Question, (Instant, Answer)>);

impl<Question, Answer> Default for Answers<Question, Answer> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Question: Eq + Hash, Answer> Answers<Question, Answer> {
    fn get(&mut self, question: Question, first: impl FnOnce() -> Answer) -> &Answer {
        if !self.0.contains_key(&question) {
            self.drop_unused();
        }
        let now = Instant::now();
        let (asked_at, answer) = self.0.entry(question).or_insert_with(|| (now, first()));
        *asked_at = now;
        answer
    }

    fn in_use(&mut self) -> impl Iterator<Item = (&Question, &mut Answer)> {
        self.drop_unused();
        self.0.iter_mut().map(|(question, (_, answer))| (question, answer))
    }

    fn drop_unused(&mut self) {
        let now = Instant::now();
        self.0.retain(|_, (asked_at, _)| now - *asked_at < KEPT_UNUSED);
    }
}

#[cfg(test)]
mod tests {
    use leeboard_core::placement::Toleration;
    use leeboard_core::zones::survey;
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn node(name: &str, zone: &str) -> Node {
        let labels = [(ZonePolicy::default().topology_key, zone)].into_iter().collect();
        Node { name: name.into(), labels, ready: true, ..Node::default() }
    }

    #[test]
    fn constraints_that_are_too_large_are_tried_on_no_node() {
        let mut index = ZoneIndex::default();
        index.update(Uid::parse("1"), Some(Arc::new(node("one", "a"))));
        for (tolerations, zones) in [(1_001, 0), (1_000, 1)] {
            let pods = NodeConstraints { tolerations: vec![Toleration::default(); tolerations], ..Default::default() };
            assert_eq!((index.zones(&ZonePolicy::default(), &pods).len(), index.surveys.0.len()), (zones, zones));
        }
    }

    #[test]
    fn after_any_changes_it_answers_as_a_look_at_every_node_would() {
        let (mut index, mut nodes, mut random) = (ZoneIndex::default(), HashMap::new(), StdRng::seed_from_u64(1));
        let (policy, pods) = (ZonePolicy::default(), NodeConstraints::default());
        for _ in 0..2_000 {
            let name = format!("node-{}", random.random_range(0..8));
            let zone = ["a", "b", "c", ""][random.random_range(0..4)];
            let [ready, cordoned, fallback, exists] = [0.7, 0.3, 0.3, 0.7].map(|chance| random.random_bool(chance));
            let new = exists.then(|| Arc::new(Node { ready, cordoned, fallback, ..node(&name, zone) }));
            index.update(Uid::parse(&name), new.clone());
            nodes.insert(name, new);

            assert_eq!(
                index.zones(&policy, &pods),
                survey(&policy, &pods, nodes.values().flatten().map(|node| &**node))
            );
            let topology = index.topology(&policy.topology_key);
            for (name, node) in &nodes {
                assert_eq!(topology.zone_of(name), node.as_ref().and_then(|node| node.zone(&policy.topology_key)));
            }
        }
    }

    #[test]
    fn a_node_that_was_made_again_keeps_its_zone_when_the_old_one_is_removed() {
        let (mut index, key) = (ZoneIndex::default(), ZonePolicy::default().topology_key);
        index.update(Uid::parse("old"), Some(node("one", "a").into()));
        index.topology(&key);
        index.update(Uid::parse("new"), Some(node("one", "b").into()));
        index.update(Uid::parse("old"), None);
        assert_eq!(index.topology(&key).zone_of("one"), Some("b"));
    }

    #[test]
    fn a_pod_shares_the_survey_of_its_template() {
        let (mut index, template) = (ZoneIndex::default(), NodeConstraints::default());
        let toleration = Toleration { key: "node.kubernetes.io/not-ready".into(), ..Toleration::default() };
        for pods in [template.clone(), NodeConstraints { tolerations: vec![toleration], ..template }] {
            index.zones(&ZonePolicy::default(), &pods);
        }
        assert_eq!(index.surveys.0.len(), 1);
    }
}
