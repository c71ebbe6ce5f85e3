//! Applies spreads and pod affinities to the pods that are yet to be placed. Each rule sees only the pods that it may select.

use std::collections::{HashMap, HashSet};

use super::NodePod;
use super::domain_counts::{Domain, DomainCounts, IndexedNode, SpreadDomains, SpreadScope};
use super::pod_rules::{AffinityTerm, TopologyRules};
use super::selector_index::SelectorIndex;
use crate::placement::NodeConstraints;

/// All that the counts depend on, of the pod that they are for. Its own labels are left out, so a StatefulSet's
/// pods share their counts too.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CountsKey<'a> {
    namespace: &'a str,
    constraints: &'a NodeConstraints,
    pin: &'a Option<(String, String)>,
    rules: &'a TopologyRules,
}

impl<'a> CountsKey<'a> {
    fn of(pod: &'a NodePod) -> Self {
        let NodePod { namespace, constraints, pin, topology, .. } = pod;
        Self { namespace, constraints, pin, rules: topology }
    }
}

/// It follows the nodes and pods that are added.
#[derive(Clone, Default)]
pub(super) struct Topology<'a> {
    /// For the pods to place that have rules of their own. The next two hold indexes into this.
    counts: Vec<DomainCounts<'a>>,
    by_key: HashMap<CountsKey<'a>, usize>,
    by_selector: SelectorIndex<'a>,
    scopes: Vec<SpreadDomains<'a>>,
    anti_affinities: AntiAffinities<'a>,
}

impl<'a> Topology<'a> {
    pub fn for_pods(to_place: &[&'a NodePod]) -> Self {
        let mut topology = Self::default();
        let Self { counts, by_key, by_selector, scopes, .. } = &mut topology;

        let mut scope_indexes = HashMap::new();
        let mut index_of_scope = |scope: SpreadScope<'a>| {
            *scope_indexes.entry(scope).or_insert_with_key(|scope| {
                scopes.push(SpreadDomains::new(scope.clone()));
                scopes.len() - 1
            })
        };
        for pod in to_place.iter().filter(|pod| !pod.topology.is_empty()) {
            by_key.entry(CountsKey::of(pod)).or_insert_with(|| {
                let new = DomainCounts::new(pod, &mut index_of_scope);
                new.selectors().for_each(|selector| by_selector.add(counts.len(), selector));
                counts.push(new);
                counts.len() - 1
            });
        }
        topology
    }

    pub fn add_node(&mut self, at: IndexedNode<'a>) {
        self.scopes.iter_mut().for_each(|scope| scope.add_node(at));
    }

    /// Its node must have been added.
    pub fn add_pod(&mut self, pod: &'a NodePod, at: IndexedNode<'a>) {
        for index in self.by_selector.may_select(pod) {
            self.counts[index].count(pod, at, &self.scopes);
        }
        pod.topology.anti_affinity.iter().for_each(|term| self.anti_affinities.add(term, at));
    }

    /// Says of a node whether the pods around it allow this one, which must have been given to [`Self::for_pods`].
    pub fn filter(&self, pod: &'a NodePod) -> impl Fn(IndexedNode<'a>) -> bool {
        let counts = (!pod.topology.is_empty()).then(|| &self.counts[self.by_key[&CountsKey::of(pod)]]);
        let own_rules = counts.map(|counts| counts.filter(pod, &self.scopes));
        let of_others = self.anti_affinities.selecting(pod);
        move |at| own_rules.as_ref().is_none_or(|allow| allow(at)) && !of_others.iter().any(|one| one.forbids(at))
    }
}

/// Those of the pods that have a node. They keep the pods that they select away, whether or not these have rules.
#[derive(Clone, Default)]
struct AntiAffinities<'a> {
    /// The next two hold indexes into this.
    all: Vec<AntiAffinity<'a>>,
    by_term: HashMap<&'a AffinityTerm, usize>,
    by_selector: SelectorIndex<'a>,
}

/// A term, and the domains of the pods that have it.
#[derive(Clone)]
struct AntiAffinity<'a> {
    term: &'a AffinityTerm,
    domains: HashSet<Domain<'a>>,
}

impl<'a> AntiAffinities<'a> {
    fn add(&mut self, term: &'a AffinityTerm, at: IndexedNode<'a>) {
        let index = *self.by_term.entry(term).or_insert_with(|| {
            term.selectors().for_each(|selector| self.by_selector.add(self.all.len(), selector));
            self.all.push(AntiAffinity { term, domains: HashSet::new() });
            self.all.len() - 1
        });
        self.all[index].domains.extend(at.domain(&term.key));
    }

    fn selecting(&self, pod: &NodePod) -> Vec<&AntiAffinity<'a>> {
        let candidates = self.by_selector.may_select(pod).into_iter().map(|index| &self.all[index]);
        candidates.filter(|one| one.term.selects(pod)).collect()
    }
}

impl<'a> AntiAffinity<'a> {
    fn forbids(&self, at: IndexedNode<'a>) -> bool {
        at.domain(&self.term.key).is_some_and(|domain| self.domains.contains(&domain))
    }
}
