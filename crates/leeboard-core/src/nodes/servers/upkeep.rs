//! Follows each server from its order to its deletion. Only a server in the listing, and so Leeboard's own, is deleted.

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::{Listing, Server, ServerOrder, ServerRound};
use crate::nodes::{ClusterNode, NodeTemplate, PoolStock, Role};
use crate::{Reason, after, some_of};

/// An order that got no answer is taken to have made no server if none shows for this long.
const LATE_SERVER: SignedDuration = SignedDuration::from_mins(2);
/// How often a server that exists is looked for, while the list lacks it.
const RELIST: SignedDuration = SignedDuration::from_secs(15);
/// A node that is down for less may only be rebooting.
const DEAD_AFTER: SignedDuration = SignedDuration::from_mins(5);

/// A node that is on its way, and until when it is waited for.
pub(super) struct UpcomingServer {
    pub pool: usize,
    pub until: Timestamp,
}

impl<'a> ServerRound<'a> {
    pub(super) fn pool_named(&self, name: &str) -> Option<usize> {
        self.policy.pools.iter().position(|pool| pool.name == name)
    }

    /// Remembers what each pool's Nodes are really like, and forgets the pauses that are over.
    pub(super) fn learn(&mut self) {
        let (ledger, now) = (&mut self.plan.ledger, self.now);
        ledger.halt.take_if(|wait| wait.until.is_none_or(|until| now >= until));
        ledger.pools.retain(|name, _| self.policy.pools.iter().any(|pool| pool.name == *name));
        for (pool, offer) in self.policy.pools.iter().zip(self.cloud.offers) {
            let memory = ledger.pools.entry(pool.name.clone()).or_default();
            memory.resting.take_if(|wait| wait.until.is_none_or(|until| now >= until));
            let Ok(offer) = offer else { continue };
            let wanted = &offer.shape.node.labels;
            let key = format!(
                "{:016x}",
                crate::apportion::tie(&wanted.iter().flat_map(|(k, v)| [k, v]).collect::<String>(), "")
            );
            if memory.offer != key {
                (memory.labels, memory.allocatable, memory.offer) = (BTreeMap::new(), BTreeMap::new(), key);
            }
            // A Node from before a change of the server type says nothing of the next one.
            let is_alike = |one: &&ClusterNode| {
                pool.selector.matches(&one.node.labels)
                    && wanted.iter().all(|(key, value)| one.node.labels.get(key).is_none_or(|own| own == value))
            };
            if let Some(NodeTemplate { node, allocatable }) =
                NodeTemplate::learned(self.cloud.cluster_nodes.iter().filter(is_alike))
            {
                memory.labels = node.labels.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
                memory.allocatable =
                    allocatable.into_iter().flatten().map(|(name, amount)| (name.into(), amount)).collect();
            }
        }
    }

    /// Returns the nodes that are on their way.
    pub(super) fn keep_up(&mut self, listing: &Listing, acts: bool) -> Vec<UpcomingServer> {
        let cluster_nodes: HashMap<&str, &ClusterNode> =
            self.cloud.cluster_nodes.iter().map(|one| (&*one.node.name, one)).collect();
        let (mut coming, mut dead, mut stray) = (Vec::new(), Vec::new(), Vec::new());
        for server in listing.servers.iter().filter(|server| !server.deleting) {
            let cluster_node = server
                .node
                .as_deref()
                .and_then(|node| cluster_nodes.get(node))
                .or(cluster_nodes.get(&*server.name))
                .copied();
            let (pool, deadline) = (self.pool_named(&server.pool), after(server.created, self.rules.join_timeout));
            stray.extend(pool.is_none().then_some(&server.name));
            let is_up = cluster_node.is_some_and(|cluster_node| {
                cluster_node.node.ready && pool.is_none_or(|pool| self.is_labelled(cluster_node, pool))
            });
            let has_failed = self.order_of(&server.name).is_some_and(|order| order.failure.is_some() && order.exists);
            if !is_up && self.now < deadline && !has_failed && (cluster_node.is_some() || !server.joined) {
                coming.extend(pool.map(|pool| UpcomingServer { pool, until: deadline }));
            }
            match cluster_node {
                Some(cluster_node) => {
                    let is_down = !cluster_node.node.ready
                        && self.now >= deadline.max(after(cluster_node.ready_since, DEAD_AFTER));
                    dead.extend(is_down.then_some(&server.name));
                    if acts {
                        self.tend(server, cluster_node, pool, listing);
                    }
                }
                None if server.joined => dead.push(&server.name),
                None if acts && (has_failed || self.now >= deadline) => self.write_off(server, listing),
                None => {}
            }
        }
        for (names, reason, what) in [
            (dead, Reason::DeadServer, "once joined and now have no Ready Node; repair or delete them"),
            (stray, Reason::RemovedPool, "belong to no pool any more; add the pool again, or drain and delete them"),
        ] {
            self.plan
                .findings
                .extend((!names.is_empty()).then(|| reason.note(format!("the servers {} {what}", some_of(names)))));
        }
        self.settle_orders(listing, &mut coming);
        if acts {
            self.retire_nodes(listing, &cluster_nodes);
        }
        coming
    }

    fn order_of(&self, name: &str) -> Option<&ServerOrder> {
        self.plan.ledger.orders.iter().find(|order| order.name == name)
    }

    fn is_labelled(&self, cluster_node: &ClusterNode, pool: usize) -> bool {
        self.policy.pools[pool].selector.matches(&cluster_node.node.labels)
    }

    /// Nothing is deleted on the word of a list that is older than the cause.
    fn is_current(&mut self, listing: &Listing, cause: Timestamp) -> bool {
        self.plan.needs_listing |= listing.at < cause;
        listing.at >= cause
    }

    fn tend(&mut self, server: &Server, cluster_node: &ClusterNode, pool: Option<usize>, listing: &Listing) {
        let name = &cluster_node.node.name;
        if !server.joined {
            self.plan.joined.push(server.id.clone());
            self.plan.ledger.pools.entry(server.pool.clone()).or_default().failures = 0;
        }
        self.plan
            .ledger
            .orders
            .retain(|order| order.name != server.name || (!server.joined && order.failure.is_none()));
        self.plan
            .label_node
            .extend(pool.filter(|pool| !self.is_labelled(cluster_node, *pool)).map(|pool| (name.clone(), pool)));

        let Some(emptied) = self.cloud.nodes.emptied.iter().find(|emptied| emptied.node == **name) else { return };
        self.plan.needs_pods = true;
        let is_in_use = |one: &crate::nodes::NodePod| {
            one.node.as_ref() == Some(name) && matches!(one.role, Role::Bare | Role::Replica(_))
        };
        let is_empty = self.cloud.node_pods.is_some_and(|node_pods| !node_pods.iter().any(is_in_use));
        if is_empty && cluster_node.node.cordoned && !cluster_node.protected && self.is_current(listing, emptied.since)
        {
            self.plan.ledger.retiring.insert(server.name.clone(), name.to_string());
            let note = Reason::ServerDeleted.note(format!("deleted server {}, whose node was emptied", server.name));
            self.plan.delete_servers.push((server.id.clone(), note));
        }
    }

    /// Deletes a server that never became a Node.
    fn write_off(&mut self, server: &Server, listing: &Listing) {
        let failure = self.order_of(&server.name).and_then(|order| Some((order.failure.clone()?, order.at)));
        let (note, cause) = failure.clone().unwrap_or_else(|| {
            let note = format!("server {} did not join within joinTimeout; check the user data", server.name);
            (Reason::JoinTimedOut.note(note), after(server.created, self.rules.join_timeout))
        });
        if !self.is_current(listing, cause) {
            return;
        }
        if failure.is_none() {
            // The order records that this failure has been counted, should the deletion have to be tried again.
            let ledger = &mut self.plan.ledger;
            ledger.back_off(self.rules, &server.pool, note.clone(), self.now);
            ledger.orders.retain(|order| order.name != server.name);
            let (name, pool, failure) = (server.name.clone(), server.pool.clone(), Some(note.clone()));
            ledger.orders.push(ServerOrder { name, pool, at: cause, exists: true, failure, ..ServerOrder::default() });
        }
        self.plan
            .delete_servers
            .push((server.id.clone(), note.reason.note(format!("deleted server {}: {}", server.name, note.message))));
    }

    /// Drops the orders that the listing has settled. The others may yet become nodes.
    fn settle_orders(&mut self, listing: &Listing, coming: &mut Vec<UpcomingServer>) {
        for mut order in std::mem::take(&mut self.plan.ledger.orders) {
            if listing.servers.iter().any(|server| server.name == order.name) {
                // A server that an earlier attempt made is good, whatever a later attempt was told.
                order.failure.take_if(|_| !std::mem::replace(&mut order.exists, true));
                order.exists = true;
                let is_open = !order.actions.is_empty() || order.failure.is_some();
                self.plan.ledger.orders.extend(is_open.then_some(order));
                continue;
            }
            // A list can lag behind the reply to an order, and to forget the order then would buy a second server.
            let shows_by = after(order.at, LATE_SERVER);
            if order.exists && order.actions.is_empty() {
                self.plan.needs_listing |= listing.at < order.at || self.now >= after(listing.at, RELIST);
            }
            let is_due = self.now >= shows_by && order.actions.is_empty();
            if is_due && self.is_current(listing, shows_by) {
                continue;
            }
            let pool = self.pool_named(&order.pool).filter(|_| order.failure.is_none());
            coming.extend(pool.map(|pool| UpcomingServer { pool, until: after(order.at, self.rules.join_timeout) }));
            self.plan.ledger.orders.push(order);
        }
    }

    fn retire_nodes(&mut self, listing: &Listing, cluster_nodes: &HashMap<&str, &ClusterNode>) {
        let plan = &mut self.plan;
        plan.ledger.retiring.retain(|server, node| {
            let Some(cluster_node) = cluster_nodes.get(node.as_str()) else { return false };
            let exists = listing.servers.iter().any(|listed| listed.name == *server && !listed.deleting);
            plan.delete_nodes.extend((!exists).then(|| cluster_node.node.name.clone()));
            true
        });
    }

    /// Counts every server that exists or may exist, so that no pool passes its maximum.
    pub(super) fn take_stock(&mut self, listing: &Listing) {
        let ledger = &self.plan.ledger;
        let is_listed = |order: &&ServerOrder| listing.servers.iter().any(|server| server.name == order.name);
        let stock = |index: usize| {
            let (name, (min, max)) = (&self.policy.pools[index].name, self.rules.sizes[index]);
            let listed = listing.servers.iter().filter(|server| server.pool == *name).count();
            let ordered = ledger.orders.iter().filter(|order| order.pool == *name && !is_listed(order)).count();
            let resting = ledger.pools.get(name).and_then(|memory| memory.resting.as_ref());
            let unavailable = self.cloud.offers[index].clone().err().or(resting.map(|wait| wait.note.clone()));
            PoolStock { min, max, size: (listed + ordered) as u32, unavailable }
        };
        self.plan.stocks = (0..self.policy.pools.len()).map(stock).collect();
    }
}
