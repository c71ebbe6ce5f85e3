//! Packs waiting pods onto the nodes that exist or are on their way, and orders the next node for the rest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use jiff::SignedDuration;

use super::upkeep::UpcomingServer;
use super::{Listing, ServerOrder, ServerRound};
use crate::apportion::tie;
use crate::nodes::fit::FreeResources;
use crate::nodes::packing::{FirstFit, PackedNode, largest_first};
use crate::nodes::{ClusterNode, NodePod, NodeTemplate};
use crate::placement::Node;
use crate::{Reason, after, some_of};

const REGION: &str = "topology.kubernetes.io/region";
const ZONE: &str = "topology.kubernetes.io/zone";
/// An order that got no answer is sent again after this long, and then twice as long each time.
const RESEND: SignedDuration = SignedDuration::from_secs(2);
/// Servers that someone else deletes or relabels are noticed within this time, at the cost of one call for each page.
const LISTING_LASTS: SignedDuration = SignedDuration::from_mins(5);
/// How long a Ready node may keep the taints of its start-up, such as those of the cloud controller or the network.
const START_UP: SignedDuration = SignedDuration::from_mins(2);

impl<'a> ServerRound<'a> {
    /// What the pool's next node will be like: as its Nodes were, or else as the cloud says.
    fn shape(&self, pool: usize) -> Option<NodeTemplate> {
        let (offer, memory) =
            (&self.cloud.offers[pool].as_ref().ok()?.shape, self.plan.ledger.pools.get(&self.policy.pools[pool].name)?);
        let region = offer.node.labels.get(REGION);
        let neighbours = self
            .cloud
            .cluster_nodes
            .iter()
            .map(|one| &one.node.labels)
            .filter(|labels| region.is_some() && labels.get(REGION) == region);
        let mut labels: BTreeMap<&str, &str> =
            neighbours.filter_map(|labels| Some((ZONE, labels.get(ZONE)?))).take(1).collect();
        labels.extend(
            memory.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain(offer.node.labels.iter()),
        );
        let learned = memory.allocatable.iter().map(|(name, amount)| (name.as_str().into(), *amount));
        let allocatable =
            if memory.allocatable.is_empty() { offer.allocatable.clone() } else { Some(learned.collect()) };
        Some(NodeTemplate { node: Node { labels: labels.into_iter().collect(), ..offer.node.clone() }, allocatable })
    }

    pub(super) fn purchase(&mut self, listing: &Listing, coming: &[UpcomingServer], acts: bool) {
        self.plan.needs_listing |= self.now >= after(listing.at, LISTING_LASTS);
        if !self.cloud.any_waiting {
            self.plan.ledger.refused.clear();
        }
        self.plan.needs_pods |= self.cloud.any_waiting;
        let for_pods = self
            .cloud
            .node_pods
            .filter(|_| self.cloud.any_waiting)
            .and_then(|node_pods| self.for_pods(node_pods, coming));
        if !acts
            || self.plan.outage.is_some()
            || (self.plan.needs_pods && self.cloud.node_pods.is_none())
            || self.resend(listing)
        {
            return;
        }
        let is_short = |pool: &usize| self.can_buy(*pool) && self.plan.stocks[*pool].size < self.plan.stocks[*pool].min;
        let for_minimum = || (0..self.policy.pools.len()).find(is_short).map(|pool| (pool, "its minNodes".to_owned()));
        let Some((pool, cause)) = for_pods.or_else(for_minimum) else { return };

        let pool = self.policy.pools[pool].name.clone();
        let seed =
            format!("{} {} {} {}", self.policy.name, self.now, listing.servers.len(), self.plan.ledger.orders.len());
        let name = format!("{pool}-{:012x}", tie(self.cloud.cluster, &seed) >> 16);
        let order = ServerOrder { name, pool, cause, attempts: 1, at: self.now, ..ServerOrder::default() };
        self.plan.ledger.orders.push(self.plan.order.insert(order).clone());
    }

    /// Whether an order is still in doubt. It is sent again, under its name, once a later list lacks its server.
    fn resend(&mut self, listing: &Listing) -> bool {
        let Some(order) = self.plan.ledger.orders.iter_mut().find(|order| !order.exists && order.failure.is_none())
        else {
            return false;
        };
        let due = after(order.at, RESEND.saturating_mul(1 << order.attempts.saturating_sub(1).min(5)));
        if self.now >= due && listing.at < due {
            self.plan.needs_listing = true;
        } else if self.now >= due {
            (order.attempts, order.at) = (order.attempts.saturating_add(1), self.now);
            self.plan.order = Some(order.clone());
        }
        true
    }

    fn can_buy(&self, pool: usize) -> bool {
        let stock = &self.plan.stocks[pool];
        stock.unavailable.is_none() && stock.size < stock.max
    }

    /// The pool to buy from next, and for which pods.
    fn for_pods(&mut self, node_pods: &'a [NodePod], coming: &[UpcomingServer]) -> Option<(usize, String)> {
        // The placeholders of a scale-in must fit on the nodes that stay.
        let is_shrinking = self.cloud.nodes.moving.as_ref().is_none_or(|step| step.shrinking);
        let buyers = node_pods.iter().chain(self.cloud.placeholders.iter().filter(|_| !is_shrinking));
        let mut waiting: Vec<&NodePod> =
            buyers.filter(|one| one.node.is_none() && !one.terminating && one.unschedulable_since.is_some()).collect();
        largest_first(&mut waiting);
        self.plan.ledger.refused.retain(|uid| waiting.iter().any(|node_pod| node_pod.uid == *uid));
        let waiting = self.beyond_existing(waiting, node_pods);

        let shapes: Vec<Option<NodeTemplate>> = (0..self.policy.pools.len()).map(|pool| self.shape(pool)).collect();
        let blank = |shape: &'_ Option<NodeTemplate>| shape.as_ref().and_then(|shape| shape.room(node_pods));
        let blanks: Vec<Option<PackedNode>> =
            shapes.iter().map(|shape| Some(PackedNode::new(&shape.as_ref()?.node, blank(shape)?, []))).collect();
        let mut on_their_way: Vec<_> =
            coming.iter().filter_map(|one| Some((blanks[one.pool].clone()?, one.until))).collect();
        let mut left = Vec::new();
        for node_pod in waiting {
            let fits = |pool: &usize| blanks[*pool].as_ref().is_some_and(|bin| bin.takes(node_pod, true));
            if let Some((bin, until)) = on_their_way.iter_mut().find(|(bin, _)| bin.takes(node_pod, true)) {
                bin.add(node_pod);
                self.plan.awaited.push((node_pod.path(), *until));
            } else if (0..blanks.len()).filter(fits).any(|pool| self.can_buy(pool)) {
                left.push(node_pod);
            } else {
                let names = some_of((0..blanks.len()).filter(fits).map(|pool| &self.policy.pools[pool].name));
                let note = match names.is_empty() {
                    true => Reason::FitsNoPool.note(format!(
                        "no pool of NodeScaler {} fits its requests, selectors and tolerations",
                        self.policy.name
                    )),
                    false => Reason::NoPoolAvailable
                        .note(format!("the pools that it fits are sold out, resting or at maxNodes: {names}")),
                };
                self.plan.unserved.push((node_pod.uid.clone(), note));
            }
        }

        let fill = |pool: usize| {
            let (blank, mut bin) = (blanks[pool].as_ref()?, blanks[pool].clone()?);
            left.iter().for_each(|node_pod| {
                if bin.takes(node_pod, true) {
                    bin.add(node_pod)
                }
            });
            let unused = |resource| bin.room.left(resource) * 1_000 / blank.room.left(resource).max(1);
            let in_stock = self.cloud.offers[pool].as_ref().is_ok_and(|offer| offer.in_stock);
            let merit = (
                Reverse(self.policy.pools[pool].priority),
                !in_stock,
                unused("cpu") + unused("memory"),
                self.plan.stocks[pool].size,
                pool,
            );
            (!bin.pods.is_empty()).then_some((merit, bin.pods))
        };
        let ((.., pool), pods) =
            (0..blanks.len()).filter(|pool| self.can_buy(*pool)).filter_map(fill).min_by_key(|(merit, _)| *merit)?;
        Some((pool, format!("the pods {}", some_of(pods.iter().map(|pod| pod.path())))))
    }

    /// A young node as it will be without the taints of its start-up, if it has any.
    fn once_started(&self, cluster_node: &ClusterNode) -> Option<Node> {
        let offer = self.cloud.offers[self.policy.pool_of(&cluster_node.node)?].as_ref().ok()?;
        let taints = &offer.shape.node.taints;
        let is_young = self.now < after(cluster_node.ready_since, START_UP.max(self.policy.grace).saturating_mul(2));
        (is_young && cluster_node.node.taints.iter().any(|taint| !taints.contains(taint)))
            .then(|| Node { taints: taints.clone(), ..Node::clone(&cluster_node.node) })
    }

    /// The waiting pods for which no node has room. If the scheduler refuses one that has, a new node is no cure.
    fn beyond_existing(&mut self, mut waiting: Vec<&'a NodePod>, node_pods: &'a [NodePod]) -> Vec<&'a NodePod> {
        let mut on_node: HashMap<&str, Vec<&NodePod>> = HashMap::new();
        for node_pod in node_pods.iter().chain(self.cloud.placeholders) {
            node_pod.node.iter().for_each(|node| on_node.entry(node).or_default().push(node_pod));
        }
        let open = self.cloud.cluster_nodes.iter().filter(|one| one.node.ready && !one.node.cordoned);
        let open: Vec<(&ClusterNode, Option<Node>)> = open.map(|one| (one, self.once_started(one))).collect();
        let (mut bins, mut first_fit) = (Vec::new(), FirstFit::default());
        for (cluster_node, started) in &open {
            let pods = on_node.remove(&*cluster_node.node.name).unwrap_or_default();
            bins.push(PackedNode::new(
                started.as_ref().unwrap_or(&cluster_node.node),
                FreeResources::new(&cluster_node.allocatable),
                pods,
            ));
        }
        waiting.retain(|node_pod| {
            let since = node_pod.unschedulable_since.unwrap_or(self.now);
            let is_modelled = node_pod.hard_spreads.is_empty() && node_pod.unmodelled.is_none();
            let would_do = |index: &usize| {
                let (cluster_node, bin) = (open[*index].0, &bins[*index]);
                // Beyond the model, only a node that is as good as a new one shows that a new one would not help.
                let is_fresh = || {
                    self.policy.pool_of(&cluster_node.node).is_some()
                        && cluster_node.created >= since
                        && !bin.pods.iter().any(|one| one.node.is_some() && one.role == node_pod.role)
                };
                (is_modelled || is_fresh()) && bin.takes(node_pod, true)
            };
            let found = first_fit.onward(node_pod, &bins).find(would_do).map(|index| {
                bins[index].add(node_pod);
                let ((cluster_node, started), grace) = (&open[index], self.policy.grace);
                let patience = if started.is_some() { grace.max(START_UP) } else { grace };
                (*cluster_node, after(cluster_node.ready_since, patience), patience)
            });
            // Room that shows only later was freed by another pod, and the scheduler may not have seen it yet.
            if let Some((cluster_node, ..)) =
                found.filter(|(_, due, patience)| (*due..after(*due, *patience)).contains(&self.now))
            {
                let refused = &mut self.plan.ledger.refused;
                refused.extend((cluster_node.created >= since && refused.len() < 1_000).then(|| node_pod.uid.clone()));
            }
            if self.plan.ledger.refused.contains(&node_pod.uid) {
                let note = "the scheduler refused it a new node that had room, so no other is bought for it";
                self.plan.unserved.push((node_pod.uid.clone(), Reason::SchedulerRefused.note(note)));
                return false;
            }
            self.plan.awaited.extend(found.map(|(_, due, _)| (node_pod.path(), due)));
            found.is_none()
        });
        waiting
    }
}
