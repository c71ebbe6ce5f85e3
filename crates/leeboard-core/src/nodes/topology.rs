//! Counts pods by zone, host or any other topology domain, as the scheduler does for spreads and pod affinities.

use std::collections::{HashMap, HashSet};

use super::NodePod;
use super::pod_rules::{HOSTNAME, SpreadRule, TopologyRules};
use crate::labels::Labels;
use crate::placement::{Node, NodeConstraints};

/// A node, and its position in the model, which tells apart the nodes that have no name yet.
#[derive(Clone, Copy)]
pub(super) struct IndexedNode<'a> {
    pub index: usize,
    pub node: &'a Node,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Domain<'a> {
    Label(&'a str),
    NewHost(usize),
}

impl<'a> IndexedNode<'a> {
    fn domain(self, key: &str) -> Option<Domain<'a>> {
        if key == HOSTNAME && self.node.name.is_empty() {
            return Some(Domain::NewHost(self.index));
        }
        self.node.labels.get(key).map(Domain::Label)
    }
}

/// All that the counts depend on, of the pod that they are for. The replicas of a workload mostly have the same.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CountsKey<'a> {
    namespace: &'a str,
    labels: &'a Labels,
    constraints: &'a NodeConstraints,
    pin: &'a Option<(String, String)>,
    rules: &'a TopologyRules,
}

impl<'a> CountsKey<'a> {
    fn of(pod: &'a NodePod) -> Self {
        let NodePod { namespace, labels, constraints, pin, topology, .. } = pod;
        Self { namespace, labels, constraints, pin, rules: topology }
    }
}

/// The counts for each pod that is yet to be placed. They follow the nodes and pods that are added.
#[derive(Clone)]
pub(super) struct Topology<'a> {
    /// For pods with rules of their own, which any pod can affect.
    with_rules: HashMap<CountsKey<'a>, DomainCounts<'a>>,
    /// For the others, which only another pod's anti-affinity can affect.
    without_rules: HashMap<CountsKey<'a>, DomainCounts<'a>>,
}

impl<'a> Topology<'a> {
    pub fn for_pods(to_place: &[&'a NodePod]) -> Self {
        let (mut with_rules, mut without_rules) = (HashMap::new(), HashMap::new());
        for pod in to_place {
            let all = if pod.topology.is_empty() { &mut without_rules } else { &mut with_rules };
            all.entry(CountsKey::of(pod)).or_insert_with(|| DomainCounts::new(pod));
        }
        Self { with_rules, without_rules }
    }

    pub fn add_node(&mut self, node: IndexedNode<'a>) {
        self.with_rules.values_mut().for_each(|counts| counts.add_node(node));
    }

    pub fn add_pod(&mut self, pod: &'a NodePod, node: IndexedNode<'a>) {
        self.with_rules.values_mut().for_each(|counts| counts.add_pod(pod, node));
        if !pod.topology.anti_affinity.is_empty() {
            self.without_rules.values_mut().for_each(|counts| counts.add_pod(pod, node));
        }
    }

    /// Says of a node whether the pods around it allow this one, which must have been given to [`Self::for_pods`].
    pub fn filter(&self, pod: &'a NodePod) -> impl Fn(IndexedNode<'a>) -> bool {
        let all = if pod.topology.is_empty() { &self.without_rules } else { &self.with_rules };
        let counts = &all[&CountsKey::of(pod)];
        let fewest = counts.fewest_by_spread();
        move |node| counts.keeps_spreads(node, &fewest) && counts.keeps_affinity(node) && !counts.is_forbidden(node)
    }
}

/// Where the pods are that matter to one pod.
#[derive(Clone)]
struct DomainCounts<'a> {
    pod: &'a NodePod,
    /// For each of its spreads, the selected pods in each domain that takes part.
    by_spread: Vec<HashMap<Domain<'a>, u32>>,
    /// The keys and domains that hold a pod which all of its affinity terms select.
    attracting: HashSet<(&'a str, Domain<'a>)>,
    /// By topology key, the domains that its anti-affinity or another pod's rules out.
    forbidden: HashMap<&'a str, HashSet<Domain<'a>>>,
}

impl<'a> DomainCounts<'a> {
    fn new(pod: &'a NodePod) -> Self {
        let by_spread = vec![HashMap::new(); pod.topology.spreads.len()];
        Self { pod, by_spread, attracting: HashSet::new(), forbidden: HashMap::new() }
    }

    /// A node takes part in a spread even if it is full, unready or cordoned.
    fn spread_domain(&self, spread: &SpreadRule, at: IndexedNode<'a>) -> Option<Domain<'a>> {
        let pod = self.pod;
        let has_every_key = pod.topology.spreads.iter().all(|other| at.domain(&other.key).is_some());
        let is_selected =
            spread.ignores_node_affinity || (pod.constraints.select(at.node) && pod.is_pinned_to(at.node));
        let is_tolerated = !spread.honors_taints || at.node.taints.iter().all(|taint| pod.constraints.tolerate(taint));
        at.domain(&spread.key).filter(|_| has_every_key && is_selected && is_tolerated)
    }

    fn add_node(&mut self, at: IndexedNode<'a>) {
        for (index, spread) in self.pod.topology.spreads.iter().enumerate() {
            if let Some(domain) = self.spread_domain(spread, at) {
                self.by_spread[index].entry(domain).or_default();
            }
        }
    }

    fn add_pod(&mut self, other: &'a NodePod, at: IndexedNode<'a>) {
        let (pod, rules) = (self.pod, &self.pod.topology);
        if other.namespace == pod.namespace && !other.terminating {
            for (index, spread) in rules.spreads.iter().enumerate() {
                // The scheduler counts no pod under an empty selector.
                let selector = spread.selector.as_ref().filter(|selector| !selector.0.is_empty());
                if selector.is_some_and(|selector| selector.matches(&other.labels))
                    && let Some(domain) = self.spread_domain(spread, at)
                {
                    *self.by_spread[index].entry(domain).or_default() += 1;
                }
            }
        }

        if rules.affinity.iter().all(|term| term.selects(other)) {
            self.attracting.extend(rules.affinity.iter().filter_map(|term| Some((&*term.key, at.domain(&term.key)?))));
        }

        let own_terms = rules.anti_affinity.iter().filter(|term| term.selects(other));
        let its_terms = other.topology.anti_affinity.iter().filter(|term| term.selects(pod));
        for term in own_terms.chain(its_terms) {
            self.forbidden.entry(&term.key).or_default().extend(at.domain(&term.key));
        }
    }

    /// For each spread, the count that its skew is measured from.
    fn fewest_by_spread(&self) -> Vec<u32> {
        let fewest = |(spread, counts): (&SpreadRule, &HashMap<Domain, u32>)| {
            let lacks_domains = counts.len() < spread.min_domains as usize;
            counts.values().min().copied().filter(|_| !lacks_domains).unwrap_or(0)
        };
        self.pod.topology.spreads.iter().zip(&self.by_spread).map(fewest).collect()
    }

    fn keeps_spreads(&self, at: IndexedNode<'a>, fewest: &[u32]) -> bool {
        self.pod.topology.spreads.iter().enumerate().all(|(index, spread)| {
            let Some(domain) = at.domain(&spread.key) else { return false };
            let counts_itself = spread.selector.as_ref().is_some_and(|selector| selector.matches(&self.pod.labels));
            let with_it = self.by_spread[index].get(&domain).copied().unwrap_or(0) + u32::from(counts_itself);
            with_it.saturating_sub(fewest[index]) <= spread.max_skew
        })
    }

    fn keeps_affinity(&self, at: IndexedNode<'a>) -> bool {
        let terms = &self.pod.topology.affinity;
        // The first of a set of pods that attract each other may go anywhere.
        let is_first = self.attracting.is_empty() && terms.iter().all(|term| term.selects(self.pod));
        terms.iter().all(|term| {
            at.domain(&term.key).is_some_and(|domain| is_first || self.attracting.contains(&(&*term.key, domain)))
        })
    }

    fn is_forbidden(&self, at: IndexedNode<'a>) -> bool {
        self.forbidden.iter().any(|(key, domains)| at.domain(key).is_some_and(|domain| domains.contains(&domain)))
    }
}
