//! One NodeScaler's dealings with its cloud in one round: follow the open orders, then plan and act until done.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::future::BoxFuture;
use jiff::Timestamp;
use leeboard_api::node_scaler::CloudPool;
use leeboard_core::nodes::servers::{
    self, CloudId, CloudSnapshot, OrderOutcome, PoolOffer, ServerLedger, ServerOrder, ServerPlan, ServerType,
};
use leeboard_core::nodes::{ClusterNode, NodeDecision, NodePolicy};
use leeboard_core::{Mode, Note};

use super::{Cloud, CloudCache, ServerChange, ServerOwner, cluster};
use crate::context::Context;
use crate::handle::ObjectHandle;
use crate::kube_api::CallError;
use crate::nodes::cached_pods;
use crate::nodes::inventory::PodInventory;
use crate::nodes::pod_lister::PodLister;
use crate::nodes::provider::ProviderReport;
use crate::nodes::version::NodeScalerVersion;

/// Bounds one round, so that the other work of a NodeScaler goes on while it buys many nodes.
const MAX_PLANS: usize = 60;

/// What a NodeScaler keeps between rounds, as far as its cloud needs it.
pub(in crate::nodes) trait CloudState: Send + Sync {
    fn cache(&self) -> &CloudCache;

    fn cache_mut(&mut self) -> &mut CloudCache;

    fn pods(&self) -> &PodLister;

    fn pods_mut(&mut self) -> &mut PodLister;

    /// The decision in status, which holds the ledger.
    fn last_decision(&self) -> NodeDecision;

    /// Writes the decision to status, and then the news as Events.
    fn store_decision<'a>(
        &'a mut self,
        context: &'a Context,
        version: &'a NodeScalerVersion,
        decision: NodeDecision,
        news: &'a [Note],
    ) -> BoxFuture<'a, Result<(), Note>>;
}

/// Buys and deletes the servers that are due, and says what state the pools are in.
pub(in crate::nodes) async fn supply(
    cloud: &dyn Cloud,
    context: &Context,
    version: &NodeScalerVersion,
    policy: &NodePolicy,
    cluster_nodes: &[ClusterNode],
    state: &mut dyn CloudState,
) -> Result<ProviderReport, Note> {
    if state.cache().generation != version.generation {
        let identity = cluster::identity(context).await?;
        *state.cache_mut() = CloudCache::new(version.generation, identity);
    }
    let owner = ServerOwner { cluster: state.cache().cluster.clone(), scaler: policy.name.clone() };
    let barred = cluster::rival(context).await?;

    CloudRound { cloud, context, version, policy, cluster_nodes, state, owner, barred, has_read_pods: false }
        .run()
        .await
}

struct CloudRound<'a> {
    cloud: &'a dyn Cloud,
    context: &'a Context,
    version: &'a NodeScalerVersion,
    policy: &'a NodePolicy,
    cluster_nodes: &'a [ClusterNode],
    state: &'a mut dyn CloudState,
    owner: ServerOwner,
    /// Why nothing may be bought or deleted.
    barred: Option<Note>,
    /// They are read once a plan asks for them.
    has_read_pods: bool,
}

impl CloudRound<'_> {
    /// Plans again after each order, so that a stock-out is followed by the next pool at once.
    async fn run(mut self) -> Result<ProviderReport, Note> {
        self.follow_orders().await?;

        let mut plans = 0;
        loop {
            self.state.cache_mut().refresh(self.cloud, &self.owner).await;
            let plan = self.plan();
            plans += 1;

            if self.read_pods_for(&plan).await.map_err(|error| error.note("list the pods"))? {
                continue;
            }
            if plans >= MAX_PLANS || !self.version.is_current() {
                return Ok(self.report(plan));
            }
            if plan.needs_listing {
                self.state.cache_mut().forget_listing();
                continue;
            }

            // The ledger is stored first, so that no order is sent that a crash would forget.
            self.store(plan.ledger.clone(), &[]).await?;
            self.update_nodes(&plan).await?;
            self.update_servers(&plan).await?;
            match &plan.order {
                Some(order) => self.place_order(order).await?,
                None => return Ok(self.report(plan)),
            }
        }
    }

    /// Returns whether the plan lacked pods that have now been read.
    async fn read_pods_for(&mut self, plan: &ServerPlan) -> Result<bool, CallError> {
        let Self { context, policy, cluster_nodes, .. } = *self;
        let last = self.state.last_decision();
        if plan.needs_pods && !self.has_read_pods {
            self.state.pods_mut().read(context, &policy.name, cluster_nodes, &last).await?;
        } else if self.has_read_pods && !self.state.pods().is_complete() && plan.needs_complete_list(&last.ledger) {
            self.state.pods_mut().read_all(context, &policy.name, cluster_nodes).await?;
        } else {
            return Ok(false);
        }
        self.has_read_pods = true;
        Ok(true)
    }

    fn inventory(&self) -> Option<&PodInventory> {
        self.has_read_pods.then(|| &self.state.pods().inventory)
    }

    /// Asks after the actions that still run.
    async fn follow_orders(&mut self) -> Result<(), Note> {
        let mut open = self.state.last_decision().ledger.orders;
        open.retain(|order| !order.actions.is_empty());
        if open.is_empty() || !self.state.cache_mut().may_follow_actions() {
            return Ok(());
        }

        match self.cloud.follow(&open).await {
            Ok(outcomes) => self.record(&open, outcomes).await,
            Err(failure) => {
                self.state.cache_mut().pause_calls(self.cloud, failure);
                Ok(())
            }
        }
    }

    fn plan(&mut self) -> ServerPlan {
        let nodes = cluster::nodes_by_server(self.context, self.cloud);
        for server in self.state.cache_mut().servers_mut() {
            server.node = nodes.get(&server.id).cloned();
        }

        let config = self.cloud.config();
        let offers: Vec<Result<PoolOffer, Note>> = (0..config.pools.len()).map(|pool| self.offer(pool)).collect();
        let last = self.state.last_decision();
        let inventory = self.inventory();
        let snapshot = CloudSnapshot {
            cluster: &self.owner.cluster,
            cluster_nodes: self.cluster_nodes,
            listing: self.state.cache().listing(),
            offers: &offers,
            barred: self.barred.clone(),
            any_waiting: cached_pods::any_waiting(self.context),
            node_pods: inventory.map(|inventory| &inventory.node_pods[..]),
            placeholders: inventory.map(|inventory| &inventory.placeholder_pods[..]).unwrap_or_default(),
            nodes: &last,
        };
        let plan = || servers::plan(self.policy, &config.rules, &snapshot, &last.ledger, Timestamp::now());
        // With every pod of a large cluster it takes too long for an admission to wait.
        if inventory.is_some() { tokio::task::block_in_place(plan) } else { plan() }
    }

    fn offer(&self, pool: usize) -> Result<PoolOffer, Note> {
        let CloudPool { server_type, location, taints, .. } = &self.cloud.config().pools[pool];
        let catalog = self.state.cache().catalog()?;
        let server_type = catalog.server_type(server_type)?;

        let mut labels = self.pool_labels(pool);
        for (key, value) in self.cloud.node_labels(server_type, location) {
            labels.entry(key.to_owned()).or_insert(value);
        }
        catalog.offer(server_type, location, &labels, taints)
    }

    /// The labels that Leeboard gives a pool's Nodes: those of its spec, and those that it is selected by.
    fn pool_labels(&self, pool: usize) -> BTreeMap<String, String> {
        let mut labels = self.cloud.config().pools[pool].labels.clone();
        for requirement in &self.policy.pools[pool].selector.0 {
            labels.insert(requirement.key.clone(), requirement.values.concat());
        }
        labels
    }

    async fn update_nodes(&self, plan: &ServerPlan) -> Result<(), Note> {
        for (node, pool) in &plan.label_node {
            let taints = &self.cloud.config().pools[*pool].taints;
            cluster::label_node(self.context, node, self.pool_labels(*pool), taints).await?;
        }
        for node in &plan.exclude_nodes {
            cluster::set_excluded(self.context, node, true).await?;
        }
        for node in &plan.readmit_nodes {
            cluster::set_excluded(self.context, node, false).await?;
        }
        for node in &plan.delete_nodes {
            cluster::delete_node(self.context, node).await?;
        }
        Ok(())
    }

    /// A failure of the cloud pauses all calls. A refusal puts off only those about its own server.
    async fn update_servers(&mut self, plan: &ServerPlan) -> Result<(), Note> {
        let mut ledger = self.state.last_decision().ledger;
        if let Err(failure) = self.label_and_delete(plan, &mut ledger).await {
            self.state.cache_mut().pause_calls(self.cloud, failure);
        }
        self.store(ledger, &[]).await
    }

    async fn label_and_delete(&mut self, plan: &ServerPlan, ledger: &mut ServerLedger) -> Result<(), Note> {
        for id in &plan.joined {
            match self.cloud.mark_joined(&self.owner, id).await? {
                ServerChange::Refused(why) => self.defer(ledger, id, why),
                ServerChange::Made | ServerChange::Needless => {
                    self.state.cache_mut().servers_mut().for_each(|server| server.joined |= server.id == *id);
                }
            }
        }

        let mut is_listing_outdated = false;
        for (id, note) in &plan.delete_servers {
            match self.cloud.delete(&self.owner, id).await? {
                ServerChange::Refused(why) => self.defer(ledger, id, why),
                ServerChange::Needless => is_listing_outdated = true,
                ServerChange::Made => {
                    is_listing_outdated = true;
                    self.version.handle.announce(&self.context.api, note);
                }
            }
        }
        if is_listing_outdated {
            self.state.cache_mut().forget_listing();
        }
        Ok(())
    }

    fn defer(&mut self, ledger: &mut ServerLedger, id: &CloudId, why: String) {
        if let Some(server) = self.state.cache_mut().servers_mut().find(|server| server.id == *id) {
            ledger.defer(&self.cloud.config().rules, &server.name, why, Timestamp::now());
        }
    }

    async fn place_order(&mut self, order: &ServerOrder) -> Result<(), Note> {
        let outcome = match self.server_type_of(&order.pool) {
            Some((pool, server_type)) => self.cloud.create(&self.owner, order, pool, server_type).await,
            None => OrderOutcome::Invalid("its pool has changed".into()),
        };
        self.record(std::slice::from_ref(order), vec![outcome]).await
    }

    /// Stores one outcome for each order.
    async fn record(&mut self, orders: &[ServerOrder], outcomes: Vec<OrderOutcome>) -> Result<(), Note> {
        let mut ledger = self.state.last_decision().ledger;
        let mut news = Vec::new();
        for (order, outcome) in orders.iter().zip(outcomes) {
            let is_over_limit = matches!(outcome, OrderOutcome::OverCoreLimit(_));
            news.extend(ledger.record(&self.cloud.config().rules, &order.name, outcome, Timestamp::now()));
            if is_over_limit {
                ledger.rest_along_with(&order.pool, self.pools_over_limit_with(&order.pool));
            }
        }
        self.store(ledger, &news).await
    }

    /// The pools for which the limit on cores that refused this pool leaves no room either.
    fn pools_over_limit_with(&self, pool: &str) -> Vec<&str> {
        let Some((_, refused)) = self.server_type_of(pool) else { return Vec::new() };
        let is_over = |name: &&str| self.server_type_of(name).is_some_and(|(_, own)| own.is_over_limit_with(refused));
        self.policy.pools.iter().map(|pool| pool.name.as_str()).filter(is_over).collect()
    }

    /// The index of the pool with this name, and what it buys.
    fn server_type_of(&self, pool_name: &str) -> Option<(usize, &ServerType)> {
        let pool = self.policy.pools.iter().position(|pool| pool.name == pool_name)?;
        let catalog = self.state.cache().catalog().ok()?;
        Some((pool, catalog.server_type(&self.cloud.config().pools[pool].server_type).ok()?))
    }

    async fn store(&mut self, ledger: ServerLedger, news: &[Note]) -> Result<(), Note> {
        let last = self.state.last_decision();
        if ledger == last.ledger && news.is_empty() {
            return Ok(());
        }
        let decision = NodeDecision { ledger, time: Timestamp::now(), ..last };
        self.state.store_decision(self.context, self.version, decision, news).await
    }

    fn report(&mut self, plan: ServerPlan) -> ProviderReport {
        let ServerPlan { awaited, unserved, stocks, outage, findings, .. } = plan;
        self.context.node_activity.set_awaited(self.version.uid, awaited);
        self.announce_unserved(unserved);
        ProviderReport { stocks, outage, findings, refusal: None }
    }

    /// Gives each pod for which nothing is bought one Event, and another only when the reason changes.
    fn announce_unserved(&mut self, unserved: Vec<(String, Note)>) {
        let announced_before = std::mem::take(&mut self.state.cache_mut().announced);
        if self.policy.mode != Mode::Active {
            return;
        }

        let mut announced = HashSet::new();
        let mut news: HashMap<String, Vec<Note>> = HashMap::new();
        for (uid, note) in unserved {
            let key = (uid.clone(), note.reason);
            if !announced_before.contains(&key) {
                news.entry(uid).or_default().push(note);
            }
            announced.insert(key);
        }
        for node_pod in self.inventory().into_iter().flat_map(|inventory| &inventory.node_pods) {
            for note in news.get(&node_pod.uid).into_iter().flatten() {
                ObjectHandle::pod(node_pod).announce(&self.context.api, note);
            }
        }
        self.state.cache_mut().announced = announced;
    }
}
