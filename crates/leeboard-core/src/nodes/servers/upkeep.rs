//! Follows each server from its order to its deletion. Only a server in the listing, and so Leeboard's own, is deleted.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::{CloudServer, ServerListing, ServerOrder, ServerPlanner};
use crate::nodes::{ClusterNode, NodePod, PoolStock};
use crate::replicas::Wait;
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

impl ServerPlanner<'_> {
    fn pool_named(&self, name: &str) -> Option<usize> {
        self.policy.pools.iter().position(|pool| pool.name == name)
    }

    fn order_named(&self, name: &str) -> Option<&ServerOrder> {
        self.plan.ledger.orders.iter().find(|order| order.name == name)
    }

    /// Forgets the pauses that are over, and the pools that were removed.
    pub(super) fn forget_expired(&mut self) {
        let now = self.now;
        let is_over = |wait: &mut Wait| wait.until.is_none_or(|until| now >= until);

        let ledger = &mut self.plan.ledger;
        ledger.halt.take_if(is_over);
        ledger.pools.retain(|name, _| self.policy.pools.iter().any(|pool| pool.name == *name));
        for memory in ledger.pools.values_mut() {
            memory.resting.take_if(is_over);
        }
    }

    /// Plans what is due for each server and order. Returns those that are yet to become usable nodes.
    pub(super) fn follow_servers(&mut self, listing: &ServerListing) -> Vec<UpcomingServer> {
        let by_name: HashMap<&str, &ClusterNode> =
            self.cloud.cluster_nodes.iter().map(|cluster_node| (&*cluster_node.node.name, cluster_node)).collect();
        let (mut upcoming, mut dead, mut without_pool) = (Vec::new(), Vec::new(), Vec::new());

        for server in listing.servers.iter().filter(|server| !server.deleting) {
            let by_provider_id = server.node.as_deref().and_then(|node| by_name.get(node));
            let cluster_node = by_provider_id.or(by_name.get(&*server.name)).copied();
            let pool = self.pool_named(&server.pool);
            let deadline = after(server.created, self.rules.join_timeout);
            let has_failed =
                self.order_named(&server.name).is_some_and(|order| order.failure.is_some() && order.exists);
            let may_still_join = self.now < deadline && !has_failed;

            match pool {
                None => without_pool.push(&server.name),
                Some(pool) if may_still_join && self.is_starting(server, cluster_node, pool) => {
                    upcoming.push(UpcomingServer { pool, until: deadline });
                }
                Some(_) => {}
            }

            match cluster_node {
                Some(cluster_node) => {
                    let dead_at = deadline.max(after(cluster_node.ready_since, DEAD_AFTER));
                    if !cluster_node.node.ready && self.now >= dead_at {
                        dead.push(&server.name);
                    }
                    if self.may_act {
                        self.finish_joining(server, cluster_node, pool);
                        self.delete_if_emptied(server, cluster_node, listing);
                    }
                }
                None if server.joined => dead.push(&server.name),
                None if self.may_act && !may_still_join => self.delete_unjoined(server, listing),
                None => {}
            }
        }

        self.report(Reason::DeadServer, &dead, "once joined and now have no Ready Node; repair or delete them");
        let fix = "belong to no pool any more; add the pool again, or drain and delete them";
        self.report(Reason::RemovedPool, &without_pool, fix);

        self.settle_orders(listing, &mut upcoming);
        if self.may_act {
            self.delete_retired_nodes(listing, &by_name);
        }
        upcoming
    }

    fn report(&mut self, reason: Reason, servers: &[&String], problem: &str) {
        if !servers.is_empty() {
            self.plan.findings.push(reason.note(format!("the servers {} {problem}", some_of(servers))));
        }
    }

    /// Whether the server has yet to become a Ready Node with its pool's labels.
    fn is_starting(&self, server: &CloudServer, cluster_node: Option<&ClusterNode>, pool: usize) -> bool {
        match cluster_node {
            Some(cluster_node) => !cluster_node.node.ready || !self.is_labelled(cluster_node, pool),
            None => !server.joined,
        }
    }

    fn is_labelled(&self, cluster_node: &ClusterNode, pool: usize) -> bool {
        self.policy.pools[pool].selector.matches(&cluster_node.node.labels)
    }

    /// Whether the listing is from `since` or later. If not, it asks for a new one: nothing is deleted or forgotten
    /// because of a list that is older than the cause.
    fn require_listing_since(&mut self, listing: &ServerListing, since: Timestamp) -> bool {
        let is_recent = listing.at >= since;
        self.plan.needs_listing |= !is_recent;
        is_recent
    }

    /// Labels a server that has a Node, and that Node.
    fn finish_joining(&mut self, server: &CloudServer, cluster_node: &ClusterNode, pool: Option<usize>) {
        if !server.joined {
            self.plan.joined.push(server.id.clone());
            self.plan.ledger.pools.entry(server.pool.clone()).or_default().failures = 0;
        }

        // A server that has a Node is good, whatever failure its order records.
        let is_done = |order: &ServerOrder| order.name == server.name && (server.joined || order.failure.is_some());
        self.plan.ledger.orders.retain(|order| !is_done(order));

        if let Some(pool) = pool
            && !self.is_labelled(cluster_node, pool)
        {
            self.plan.label_node.push((cluster_node.node.name.clone(), pool));
        }
    }

    fn delete_if_emptied(&mut self, server: &CloudServer, cluster_node: &ClusterNode, listing: &ServerListing) {
        let name = &cluster_node.node.name;
        let Some(emptied) = self.cloud.nodes.emptied.iter().find(|emptied| emptied.node == **name) else { return };
        self.plan.needs_pods = true;
        let Some(node_pods) = self.cloud.node_pods else { return };

        let uses_node = |node_pod: &NodePod| node_pod.node.as_ref() == Some(name) && node_pod.is_workload();
        let may_go = !node_pods.iter().any(uses_node) && cluster_node.node.cordoned && !cluster_node.protected;
        if may_go && self.require_listing_since(listing, emptied.since) {
            self.plan.ledger.retiring.insert(server.name.clone(), name.to_string());
            let note = Reason::ServerDeleted.note(format!("deleted server {}, whose node was emptied", server.name));
            self.plan.delete_servers.push((server.id.clone(), note));
        }
    }

    /// Deletes a server that never became a Node.
    fn delete_unjoined(&mut self, server: &CloudServer, listing: &ServerListing) {
        let recorded = self.order_named(&server.name).and_then(|order| Some((order.failure.clone()?, order.at)));
        let is_recorded = recorded.is_some();
        let (failure, failed_at) = recorded.unwrap_or_else(|| {
            let message = format!("server {} did not join within joinTimeout; check the user data", server.name);
            (Reason::JoinTimedOut.note(message), after(server.created, self.rules.join_timeout))
        });
        if !self.require_listing_since(listing, failed_at) {
            return;
        }

        if !is_recorded {
            // The order records that this failure has been counted, should the deletion have to be tried again.
            let ledger = &mut self.plan.ledger;
            ledger.back_off(self.rules, &server.pool, failure.clone(), self.now);
            ledger.orders.retain(|order| order.name != server.name);
            ledger.orders.push(ServerOrder {
                name: server.name.clone(),
                pool: server.pool.clone(),
                at: failed_at,
                exists: true,
                failure: Some(failure.clone()),
                ..ServerOrder::default()
            });
        }

        let note = failure.reason.note(format!("deleted server {}: {}", server.name, failure.message));
        self.plan.delete_servers.push((server.id.clone(), note));
    }

    /// Drops the orders that the listing has settled. The others may yet become nodes.
    fn settle_orders(&mut self, listing: &ServerListing, upcoming: &mut Vec<UpcomingServer>) {
        for mut order in std::mem::take(&mut self.plan.ledger.orders) {
            let has_actions = !order.actions.is_empty();

            if listing.has(&order.name) {
                // A server that an earlier attempt made is good, whatever a later attempt was told.
                if !order.exists {
                    order.failure = None;
                    order.exists = true;
                }
                if has_actions || order.failure.is_some() {
                    self.plan.ledger.orders.push(order);
                }
                continue;
            }

            // A list can lag behind the reply to an order, and to forget the order then would buy a second server.
            if order.exists && !has_actions {
                self.plan.needs_listing |= listing.at < order.at || self.now >= after(listing.at, RELIST);
            }
            let shows_by = after(order.at, LATE_SERVER);
            if self.now >= shows_by && !has_actions && self.require_listing_since(listing, shows_by) {
                continue;
            }

            if order.failure.is_none()
                && let Some(pool) = self.pool_named(&order.pool)
            {
                upcoming.push(UpcomingServer { pool, until: after(order.at, self.rules.join_timeout) });
            }
            self.plan.ledger.orders.push(order);
        }
    }

    /// Deletes the Node of each server that Leeboard has deleted, and forgets it once it has gone.
    fn delete_retired_nodes(&mut self, listing: &ServerListing, by_name: &HashMap<&str, &ClusterNode>) {
        self.plan.ledger.retiring.retain(|_, node| by_name.contains_key(node.as_str()));

        for (server, node) in &self.plan.ledger.retiring {
            let still_runs = listing.servers.iter().any(|listed| listed.name == *server && !listed.deleting);
            if !still_runs {
                self.plan.delete_nodes.push(node.as_str().into());
            }
        }
    }

    /// Counts every server that exists or may exist, so that no pool passes its maximum.
    pub(super) fn count_pools(&mut self, listing: &ServerListing) {
        self.plan.stocks = (0..self.policy.pools.len()).map(|pool| self.stock_of(pool, listing)).collect();
    }

    fn stock_of(&self, pool: usize, listing: &ServerListing) -> PoolStock {
        let ledger = &self.plan.ledger;
        let name = &self.policy.pools[pool].name;
        let (min, max) = self.rules.sizes[pool];

        let listed = listing.servers.iter().filter(|server| server.pool == *name).count();
        let ordered = ledger.orders.iter().filter(|order| order.pool == *name && !listing.has(&order.name)).count();

        let not_offered = self.cloud.offers[pool].as_ref().err();
        let resting = ledger.pools.get(name).and_then(|memory| memory.resting.as_ref());
        let unavailable = not_offered.or(resting.map(|wait| &wait.note)).cloned();
        let monthly_price = self.cloud.offers[pool].as_ref().ok().and_then(|offer| offer.monthly_price);
        let size = (listed + ordered) as u32;
        PoolStock { min, max, size, unavailable, monthly_price, next_node: self.next_node(pool) }
    }
}

impl ServerListing {
    fn has(&self, server_name: &str) -> bool {
        self.servers.iter().any(|server| server.name == server_name)
    }
}
