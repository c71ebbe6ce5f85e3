//! Finds the cheapest place for the pods of the nodes that would go: on the nodes that stay, and on new ones.

use crate::nodes::NodePod;
use crate::nodes::cheapest::{PricedPool, cheapest_new_nodes};
use crate::nodes::packing::PackedNode;
use crate::nodes::spare_room::first_fit;
use crate::pod::amount;

/// They are bought one after another, while the old nodes still cost money.
const MAX_NEW_NODES: usize = 6;
/// Up to this many pods, every place is tried for each. Packing the largest first loses most where the pods are few.
const FEW_PODS: usize = 12;
/// How many times each of the two searches may ask whether a node takes a pod.
const STEPS: usize = 20_000;
const RESOURCES: [&str; 2] = ["cpu", "memory"];

#[derive(Clone, Default)]
pub(super) struct Packing {
    /// Of the new nodes, in billionths.
    pub cost: i128,
    /// For each new node, an index into the offers.
    pub new_nodes: Vec<usize>,
    /// For each pod, an index into the nodes that stay, followed by the new ones.
    pub places: Vec<usize>,
}

/// The cheapest packing that was found, if it costs less than `limit`. `pods` are largest first.
pub(super) fn repack<'a>(
    pods: &[&'a NodePod],
    staying: &[&PackedNode<'a>],
    offers: &[PricedPool<'a>],
    limit: i128,
) -> Option<Packing> {
    let shortfall = RESOURCES.map(|resource| {
        let requested = pods.iter().filter_map(|node_pod| amount(&node_pod.requests, resource));
        let free = staying.iter().map(|packed| packed.room.left(resource).max(0));
        requested.map(|amount| amount.nanos()).sum::<i128>() - free.sum::<i128>()
    });
    if least_cost(shortfall, offers) >= limit {
        return None;
    }

    let largest_first = pack_largest_first(pods, staying, offers).filter(|packing| packing.cost < limit);
    if pods.len() > FEW_PODS {
        return largest_first;
    }
    let mut search = PlaceSearch {
        pods,
        offers,
        nodes: staying.iter().copied().cloned().collect(),
        current: Packing::default(),
        limit: largest_first.as_ref().map_or(limit, |packing| packing.cost),
        best: largest_first,
        steps_left: STEPS,
    };
    search.place_next_pod(shortfall);
    search.best
}

/// New nodes with this much CPU and memory cannot cost less than this.
fn least_cost(shortfall: [i128; 2], offers: &[PricedPool]) -> i128 {
    let mut least = 0;
    for (resource, lacking) in RESOURCES.into_iter().zip(shortfall).filter(|(_, lacking)| *lacking > 0) {
        let pro_rata = |offer: &PricedPool| {
            let price = offer.price.nanos();
            (price.saturating_mul(lacking) / offer.empty.room.left(resource).max(1)).max(price)
        };
        least = least.max(offers.iter().map(pro_rata).min().unwrap_or(i128::MAX));
    }
    least
}

/// Fills the nodes that stay, and buys for the rest.
fn pack_largest_first<'a>(
    pods: &[&'a NodePod],
    staying: &[&PackedNode<'a>],
    offers: &[PricedPool<'a>],
) -> Option<Packing> {
    let mut places = first_fit(pods, staying);
    let rest: Vec<usize> = (0..pods.len()).filter(|pod| places[*pod].is_none()).collect();
    let rest_pods: Vec<&NodePod> = rest.iter().map(|pod| pods[*pod]).collect();

    let new_nodes = cheapest_new_nodes(&rest_pods, offers, STEPS).filter(|nodes| nodes.len() <= MAX_NEW_NODES)?;
    for (index, new_node) in new_nodes.iter().enumerate() {
        for pod in &new_node.pods {
            places[rest[*pod]] = Some(staying.len() + index);
        }
    }
    Some(Packing {
        cost: new_nodes.iter().map(|new_node| offers[new_node.offer].price.nanos()).sum(),
        new_nodes: new_nodes.iter().map(|new_node| new_node.offer).collect(),
        places: places.into_iter().collect::<Option<_>>()?,
    })
}

/// Branch and bound over the place of each pod.
struct PlaceSearch<'s, 'a> {
    pods: &'s [&'a NodePod],
    offers: &'s [PricedPool<'a>],
    /// Those that stay and then the new ones, with the pods that `current` has placed.
    nodes: Vec<PackedNode<'a>>,
    current: Packing,
    /// The cost to beat.
    limit: i128,
    best: Option<Packing>,
    steps_left: usize,
}

impl PlaceSearch<'_, '_> {
    /// `shortfall` is the CPU and the memory that all the pods request beyond the room of the nodes so far.
    fn place_next_pod(&mut self, shortfall: [i128; 2]) {
        if self.current.cost.saturating_add(least_cost(shortfall, self.offers)) >= self.limit {
            return;
        }
        let Some(&node_pod) = self.pods.get(self.current.places.len()) else {
            self.limit = self.current.cost;
            self.best = Some(self.current.clone());
            return;
        };
        let Some(steps_left) = self.steps_left.checked_sub(self.nodes.len() + self.offers.len()) else { return };
        self.steps_left = steps_left;

        for index in 0..self.nodes.len() {
            if self.nodes[index].takes(node_pod) {
                self.try_node(index, shortfall);
            }
        }
        for (index, offer) in self.offers.iter().enumerate() {
            let added = self.current.new_nodes.iter().filter(|chosen| **chosen == index).count();
            let may_add = added < offer.may_add as usize && self.current.new_nodes.len() < MAX_NEW_NODES;
            if may_add && offer.empty.takes(node_pod) {
                self.try_new_node(index, shortfall);
            }
        }
    }

    fn try_node(&mut self, index: usize, shortfall: [i128; 2]) {
        let before = self.nodes[index].clone();
        self.nodes[index].add(self.pods[self.current.places.len()]);
        self.current.places.push(index);

        self.place_next_pod(shortfall);

        self.current.places.pop();
        self.nodes[index] = before;
    }

    fn try_new_node(&mut self, offer: usize, shortfall: [i128; 2]) {
        let PricedPool { empty, price, .. } = &self.offers[offer];
        let shortfall = [0, 1].map(|resource| shortfall[resource] - empty.room.left(RESOURCES[resource]));
        self.nodes.push(empty.clone());
        self.current.new_nodes.push(offer);
        self.current.cost += price.nanos();

        self.try_node(self.nodes.len() - 1, shortfall);

        self.current.cost -= price.nanos();
        self.current.new_nodes.pop();
        self.nodes.pop();
    }
}
