//! Counts pods by zone, host or any other topology domain, as the scheduler does for one pod's spreads and affinities.

use std::collections::{HashMap, HashSet};

use super::NodePod;
use super::pod_rules::{HOSTNAME, SpreadRule};
use super::selector_index::PodSelector;
use crate::placement::{Node, NodeConstraints};

/// A node, and its position in the model, which tells apart the nodes that have no name yet.
#[derive(Clone, Copy)]
pub(super) struct IndexedNode<'a> {
    pub index: usize,
    pub node: &'a Node,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Domain<'a> {
    Label(&'a str),
    NewHost(usize),
}

impl<'a> IndexedNode<'a> {
    pub fn domain(self, key: &str) -> Option<Domain<'a>> {
        if key == HOSTNAME && self.node.name.is_empty() {
            return Some(Domain::NewHost(self.index));
        }
        self.node.labels.get(key).map(Domain::Label)
    }
}

/// Which nodes take part in one of a pod's spreads. It names no pods, so many workloads have the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SpreadScope<'a> {
    key: &'a str,
    /// Those of all the pod's spreads.
    all_keys: Vec<&'a str>,
    constraints: &'a NodeConstraints,
    pin: &'a Option<(String, String)>,
    ignores_node_affinity: bool,
    honors_taints: bool,
}

impl<'a> SpreadScope<'a> {
    pub fn of(pod: &'a NodePod, spread: &'a SpreadRule) -> Self {
        Self {
            key: &spread.key,
            all_keys: pod.topology.spreads.iter().map(|other| other.key.as_str()).collect(),
            constraints: &pod.constraints,
            pin: &pod.pin,
            ignores_node_affinity: spread.ignores_node_affinity,
            honors_taints: spread.honors_taints,
        }
    }

    /// A node takes part even if it is full, unready or cordoned.
    fn domain(&self, at: IndexedNode<'a>) -> Option<Domain<'a>> {
        let has_every_key = self.all_keys.iter().all(|key| at.domain(key).is_some());
        let is_in_pinned_zone = || self.pin.as_ref().is_none_or(|(key, zone)| at.node.labels.get(key) == Some(zone));
        let is_selected = self.ignores_node_affinity || (self.constraints.select(at.node) && is_in_pinned_zone());
        let is_tolerated = !self.honors_taints || at.node.taints.iter().all(|taint| self.constraints.tolerate(taint));
        at.domain(self.key).filter(|_| has_every_key && is_selected && is_tolerated)
    }
}

/// The domains of the nodes in a scope.
#[derive(Clone)]
pub(super) struct SpreadDomains<'a> {
    scope: SpreadScope<'a>,
    domains: HashSet<Domain<'a>>,
}

impl<'a> SpreadDomains<'a> {
    pub fn new(scope: SpreadScope<'a>) -> Self {
        Self { scope, domains: HashSet::new() }
    }

    pub fn add_node(&mut self, at: IndexedNode<'a>) {
        self.domains.extend(self.scope.domain(at));
    }
}

/// The pods that one spread selects.
#[derive(Clone)]
struct SpreadCounts<'a> {
    rule: &'a SpreadRule,
    /// The index of its [`SpreadDomains`].
    scope: usize,
    /// It leaves out the domains that have none.
    by_domain: HashMap<Domain<'a>, u32>,
}

/// Where the pods are that matter to one pod, and to those with the same namespace and rules.
#[derive(Clone)]
pub(super) struct DomainCounts<'a> {
    pod: &'a NodePod,
    spreads: Vec<SpreadCounts<'a>>,
    /// The keys and domains that hold a pod which all of its affinity terms select.
    attracting: HashSet<(&'a str, Domain<'a>)>,
    /// By topology key, the domains that its anti-affinity rules out.
    forbidden: HashMap<&'a str, HashSet<Domain<'a>>>,
}

impl<'a> DomainCounts<'a> {
    /// `index_of` gives a scope's place among the [`SpreadDomains`] that the other methods are given.
    pub fn new(pod: &'a NodePod, mut index_of: impl FnMut(SpreadScope<'a>) -> usize) -> Self {
        let counts =
            |rule| SpreadCounts { rule, scope: index_of(SpreadScope::of(pod, rule)), by_domain: HashMap::new() };
        let spreads = pod.topology.spreads.iter().map(counts).collect();
        Self { pod, spreads, attracting: HashSet::new(), forbidden: HashMap::new() }
    }

    /// Only a pod that one of these matches need be given to [`Self::count`].
    pub fn selectors(&self) -> impl Iterator<Item = PodSelector<'a>> + use<'a> {
        let (namespace, rules) = (Some(self.pod.namespace.as_str()), &self.pod.topology);
        let of_spreads = rules.spreads.iter().filter_map(|spread| spread.selector.as_ref());
        let of_terms = rules.affinity.iter().chain(&rules.anti_affinity).flat_map(|term| term.selectors());
        of_spreads.map(move |labels| PodSelector { namespace, labels }).chain(of_terms)
    }

    /// Applies the pod's own rules to another pod.
    pub fn count(&mut self, other: &NodePod, at: IndexedNode<'a>, scopes: &[SpreadDomains<'a>]) {
        let (pod, rules) = (self.pod, &self.pod.topology);
        if other.namespace == pod.namespace && !other.terminating {
            for spread in &mut self.spreads {
                // The scheduler counts no pod under an empty selector.
                let selector = spread.rule.selector.as_ref().filter(|selector| !selector.0.is_empty());
                if selector.is_some_and(|selector| selector.matches(&other.labels))
                    && let Some(domain) = scopes[spread.scope].scope.domain(at)
                {
                    *spread.by_domain.entry(domain).or_default() += 1;
                }
            }
        }

        if rules.affinity.iter().all(|term| term.selects(other)) {
            self.attracting.extend(rules.affinity.iter().filter_map(|term| Some((&*term.key, at.domain(&term.key)?))));
        }
        for term in rules.anti_affinity.iter().filter(|term| term.selects(other)) {
            self.forbidden.entry(&term.key).or_default().extend(at.domain(&term.key));
        }
    }

    /// Says of a node whether the rules allow one of these pods there.
    pub fn filter(&self, pod: &'a NodePod, scopes: &[SpreadDomains]) -> impl Fn(IndexedNode<'a>) -> bool + use<'_, 'a> {
        let fewest = self.fewest_by_spread(scopes);
        move |node| self.keeps_spreads(pod, node, &fewest) && self.keeps_affinity(pod, node) && !self.is_forbidden(node)
    }

    /// For each spread, the count that its skew is measured from.
    fn fewest_by_spread(&self, scopes: &[SpreadDomains]) -> Vec<u32> {
        let fewest = |spread: &SpreadCounts| {
            let domains = scopes[spread.scope].domains.len();
            let is_zero = domains < spread.rule.min_domains as usize || spread.by_domain.len() < domains;
            if is_zero { 0 } else { spread.by_domain.values().min().copied().unwrap_or(0) }
        };
        self.spreads.iter().map(fewest).collect()
    }

    fn keeps_spreads(&self, pod: &NodePod, at: IndexedNode<'a>, fewest: &[u32]) -> bool {
        self.spreads.iter().zip(fewest).all(|(SpreadCounts { rule, by_domain, .. }, fewest)| {
            let Some(domain) = at.domain(&rule.key) else { return false };
            let counts_itself = rule.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels));
            let with_it = by_domain.get(&domain).copied().unwrap_or(0) + u32::from(counts_itself);
            with_it.saturating_sub(*fewest) <= rule.max_skew
        })
    }

    fn keeps_affinity(&self, pod: &NodePod, at: IndexedNode<'a>) -> bool {
        let terms = &pod.topology.affinity;
        // The first of a set of pods that attract each other may go anywhere.
        let is_first = self.attracting.is_empty() && terms.iter().all(|term| term.selects(pod));
        terms.iter().all(|term| {
            at.domain(&term.key).is_some_and(|domain| is_first || self.attracting.contains(&(&*term.key, domain)))
        })
    }

    fn is_forbidden(&self, at: IndexedNode<'a>) -> bool {
        self.forbidden.iter().any(|(key, domains)| at.domain(key).is_some_and(|domain| domains.contains(&domain)))
    }
}
