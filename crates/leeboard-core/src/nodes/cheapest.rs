//! Finds the new nodes that run a set of pods for the least money.
//!
//! Each new node is filled with the pods that are left, largest first, as purchases do. What is searched is the pool of
//! each node in turn, the best value first, until a fixed number of steps is spent.

use std::collections::HashMap;

use super::packing::PackedNode;
use super::{NodePod, NodePolicy, PoolStock};
use crate::Quantity;
use crate::pod::amount;

/// How many times one choice of a pool may ask whether a node takes a pod. It bounds the time for any number of pods.
const PURCHASE_STEPS: usize = 200_000;
const MILLION: i128 = 1_000_000;

/// A pool that can be bought from, at a known price.
#[derive(Clone)]
pub(super) struct PricedPool<'a> {
    /// An index into the policy's pools.
    pub pool: usize,
    pub empty: PackedNode<'a>,
    pub price: Quantity,
    /// How many more servers it may get.
    pub may_add: u32,
}

impl<'a> PricedPool<'a> {
    /// `None` if it has no price.
    pub fn new(pool: usize, empty: PackedNode<'a>, stock: &PoolStock) -> Option<Self> {
        Some(Self { pool, empty, price: stock.monthly_price?, may_add: stock.max.saturating_sub(stock.size) })
    }
}

#[derive(Clone)]
pub(super) struct NewNode {
    /// An index into the offers.
    pub offer: usize,
    /// Indexes into the pods.
    pub pods: Vec<usize>,
}

/// The pools not to buy the next server from, because another of their priority runs the pods for less.
///
/// `pods` are largest first, and there is a stock and an empty node for each of the policy's pools. Only the highest
/// priority that can take a pod is compared, and only if each such pool has a price.
pub(super) fn dearer_pools<'a>(
    pods: &[&'a NodePod],
    policy: &NodePolicy,
    stocks: &[PoolStock],
    empty_nodes: &[Option<PackedNode<'a>>],
) -> Vec<usize> {
    let mut useful = Vec::new();
    for (pool, empty) in empty_nodes.iter().enumerate() {
        let Some(empty) = empty else { continue };
        if stocks[pool].can_grow() && pods.iter().any(|node_pod| empty.takes(node_pod)) {
            useful.push((pool, empty));
        }
    }
    let highest = useful.iter().map(|(pool, _)| policy.pools[*pool].priority).max();
    useful.retain(|(pool, _)| Some(policy.pools[*pool].priority) == highest);

    let offers: Option<Vec<PricedPool>> =
        useful.into_iter().map(|(pool, empty)| PricedPool::new(pool, empty.clone(), &stocks[pool])).collect();
    let Some(offers) = offers.filter(|offers| offers.len() > 1) else { return Vec::new() };

    let cheapest = cheapest_first_nodes(pods, &offers);
    (0..offers.len()).filter(|offer| !cheapest.contains(offer)).map(|offer| offers[offer].pool).collect()
}

/// The offers with which the cheapest way to run all the pods can begin. There are several if they tie.
fn cheapest_first_nodes<'a>(pods: &[&'a NodePod], offers: &[PricedPool<'a>]) -> Vec<usize> {
    let mut search = NodeSearch::new(pods, offers);
    let all: Vec<usize> = (0..pods.len()).collect();
    let Some(first) = search.first_with_a_pool(&all) else { return Vec::new() };
    let fills = search.fills(&all[first..]);

    let mut totals = Vec::new();
    for fill in &fills {
        search.restart(PURCHASE_STEPS / fills.len());
        search.add(fill, TotalCost::default());
        match &search.best {
            Some((total, _)) => totals.push((fill.node.offer, *total)),
            // With so many nodes to buy, how the last ones are filled hardly matters. They are chosen when they are due.
            None => return lowest(fills.iter().map(|fill| (fill.node.offer, fill.price_for_worth)).collect()),
        }
    }
    lowest(totals)
}

/// The cheapest new nodes that take all the pods, as far as `steps` steps can tell. `pods` are largest first.
pub(super) fn cheapest_new_nodes<'a>(
    pods: &[&'a NodePod],
    offers: &[PricedPool<'a>],
    steps: usize,
) -> Option<Vec<NewNode>> {
    let mut search = NodeSearch::new(pods, offers);
    search.restart(steps);
    search.place(&(0..pods.len()).collect::<Vec<_>>(), TotalCost::default());
    search.best.filter(|(total, _)| total.pods_left_out == 0).map(|(_, nodes)| nodes)
}

/// The offers that share the lowest score.
fn lowest<T: Copy + Ord>(scores: Vec<(usize, T)>) -> Vec<usize> {
    let least = scores.iter().map(|(_, score)| *score).min();
    scores.into_iter().filter(|(_, score)| Some(*score) == least).map(|(offer, _)| offer).collect()
}

/// The fields are compared in this order: to run more pods within `maxNodes` is worth any price.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct TotalCost {
    pods_left_out: usize,
    nanos: i128,
}

/// A new node with all the pods that it takes.
struct FilledNode {
    node: NewNode,
    pods_left: Vec<usize>,
    /// Its price over the worth of its pods, in millionths. Lower is better value.
    price_for_worth: i128,
}

struct NodeSearch<'s, 'a> {
    pods: &'s [&'a NodePod],
    offers: &'s [PricedPool<'a>],
    /// For each pod, the price of the share of a node that it takes, where that is lowest.
    worth: Vec<i128>,
    /// The nodes of the branch that is being tried.
    chosen: Vec<NewNode>,
    /// The lowest cost at which each set of pods has been left over.
    seen: HashMap<Vec<usize>, TotalCost>,
    steps_left: usize,
    best: Option<(TotalCost, Vec<NewNode>)>,
}

impl<'s, 'a> NodeSearch<'s, 'a> {
    fn new(pods: &'s [&'a NodePod], offers: &'s [PricedPool<'a>]) -> Self {
        let worth = pods.iter().map(|node_pod| worth(node_pod, offers)).collect();
        Self { pods, offers, worth, chosen: Vec::new(), seen: HashMap::new(), steps_left: 0, best: None }
    }

    fn restart(&mut self, steps: usize) {
        self.seen.clear();
        self.steps_left = steps;
        self.best = None;
    }

    /// Tries each way to go on, with these pods left and this much spent.
    fn place(&mut self, pods_left: &[usize], mut total: TotalCost) {
        let left_out = self.first_with_a_pool(pods_left).unwrap_or(pods_left.len());
        let pods_left = &pods_left[left_out..];
        total.pods_left_out += left_out;

        if self.best.as_ref().is_some_and(|(best, _)| *best <= total) {
            return;
        }
        if pods_left.is_empty() {
            self.best = Some((total, self.chosen.clone()));
            return;
        }
        if self.steps_left == 0 || self.seen.get(pods_left).is_some_and(|earlier| *earlier <= total) {
            return;
        }
        self.seen.insert(pods_left.to_vec(), total);
        self.steps_left = self.steps_left.saturating_sub(pods_left.len() * self.offers.len());

        for fill in self.fills(pods_left) {
            self.add(&fill, total);
        }
    }

    fn add(&mut self, fill: &FilledNode, total: TotalCost) {
        let nanos = total.nanos + self.offers[fill.node.offer].price.nanos();
        self.chosen.push(fill.node.clone());
        self.place(&fill.pods_left, TotalCost { nanos, ..total });
        self.chosen.pop();
    }

    /// The offers that are not at their maximum and take the pod.
    fn offers_for(&self, pod: usize) -> impl Iterator<Item = usize> {
        (0..self.offers.len()).filter(move |offer| {
            let PricedPool { empty, may_add, .. } = &self.offers[*offer];
            let added = self.chosen.iter().filter(|node| node.offer == *offer).count();
            added < *may_add as usize && empty.takes(self.pods[pod])
        })
    }

    fn first_with_a_pool(&self, pods: &[usize]) -> Option<usize> {
        pods.iter().position(|pod| self.offers_for(*pod).next().is_some())
    }

    /// The nodes that could be next, the best value first. Some node must take the first pod, so each of these does.
    fn fills(&self, pods: &[usize]) -> Vec<FilledNode> {
        let mut fills: Vec<FilledNode> = self.offers_for(pods[0]).map(|offer| self.fill(offer, pods)).collect();
        fills.sort_by_key(|fill| fill.price_for_worth);
        fills
    }

    fn fill(&self, offer: usize, pods: &[usize]) -> FilledNode {
        let mut packed = self.offers[offer].empty.clone();
        let (mut taken, mut pods_left) = (Vec::new(), Vec::new());
        for &pod in pods {
            if packed.takes(self.pods[pod]) {
                packed.add(self.pods[pod]);
                taken.push(pod);
            } else {
                pods_left.push(pod);
            }
        }

        let worth: i128 = taken.iter().map(|pod| self.worth[*pod]).sum();
        let price_for_worth = self.offers[offer].price.nanos() * MILLION / worth.max(1);
        FilledNode { node: NewNode { offer, pods: taken }, pods_left, price_for_worth }
    }
}

fn worth(node_pod: &NodePod, offers: &[PricedPool]) -> i128 {
    let price_of_share = |offer: &PricedPool| {
        let millionths = ["cpu", "memory", "pods"].map(|resource| {
            let requested = amount(&node_pod.requests, resource).unwrap_or_default().nanos();
            requested * MILLION / offer.empty.room.left(resource).max(1)
        });
        offer.price.nanos() * millionths.into_iter().fold(1, i128::max) / MILLION
    };
    offers.iter().filter(|offer| offer.empty.takes(node_pod)).map(price_of_share).min().unwrap_or(0)
}
