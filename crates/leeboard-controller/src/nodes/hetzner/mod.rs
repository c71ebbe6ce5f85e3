//! The Hetzner provider: carries out what `leeboard_core::nodes::servers` decides.

mod client;
mod cluster;
mod reply;
pub(crate) mod servers;

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use leeboard_api::node_scaler::Hetzner;
use leeboard_core::nodes::servers::{CloudSnapshot, Ledger, Listing, Offer, OrderOutcome, ServerPlan, plan};
use leeboard_core::nodes::{ClusterNode, Decision, Policy};
use leeboard_core::{Mode, Note, Reason};
use tokio::time::Instant;

use self::client::{Client, Failure};
use self::servers::{Project, ServerType};
use super::cached_pods;
use super::inventory::PodInventory;
use super::provider::ProviderReport;
use super::state::NodeScalerState;
use super::version::NodeScalerVersion;
use crate::context::Context;

const TYPES_LAST: Duration = Duration::from_mins(30);
const POLL_ACTIONS_EVERY: Duration = Duration::from_secs(2);
/// Bounds one round, so that the other work of a NodeScaler goes on while it buys many nodes.
const MAX_PASSES: usize = 60;

/// What is known of the cloud, so that a round at rest makes no call.
#[derive(Default)]
pub(super) struct CloudCache {
    /// The generation of the spec that the rest was read for.
    generation: Option<i64>,
    cluster: String,
    listing: Option<Listing>,
    types: Option<(Instant, Vec<ServerType>)>,
    /// After a failed call, none but an order is made until then.
    failure: Option<(Instant, Note)>,
    polled: Option<Instant>,
    /// The pods that have had their Event, with its reason.
    told: HashSet<(String, Reason)>,
}

/// One NodeScaler's dealings with the cloud in one round.
pub(super) struct CloudRound<'a> {
    pub context: &'a Context,
    pub entry: &'a NodeScalerVersion,
    pub policy: &'a Policy,
    pub provider: &'a Hetzner,
    pub cluster_nodes: &'a [ClusterNode],
}

impl CloudCache {
    fn failed(&mut self, provider: &Hetzner, failure: &Failure) {
        let pause = provider.rules.retry_after.unsigned_abs().min(Duration::from_mins(1));
        (self.failure, self.listing) = (Some((Instant::now() + pause, failure.note())), None);
    }

    /// Reads what is missing.
    async fn refresh(&mut self, project: &Project<'_>) {
        self.failure.take_if(|(until, _)| *until <= Instant::now());
        if self.failure.is_some() {
            return;
        }
        let read = async {
            if self.types.as_ref().is_none_or(|(at, _)| at.elapsed() >= TYPES_LAST) {
                self.types = Some((Instant::now(), project.server_types().await?));
            }
            if self.listing.is_none() {
                self.listing = Some(project.listing().await?);
            }
            Ok(())
        };
        if let Err(failure) = read.await {
            self.failed(project.client.provider, &failure);
        }
    }

    fn server_type(&self, name: &str) -> Result<&ServerType, Note> {
        let (_, types) = self.types.as_ref().ok_or_else(|| self.problem())?;
        types
            .iter()
            .find(|one| one.name == name)
            .ok_or_else(|| Reason::PoolInvalid.note(format!("Hetzner has no server type {name}")))
    }

    fn problem(&self) -> Note {
        self.failure
            .as_ref()
            .map_or_else(|| Reason::CloudError.note("the servers are not listed yet"), |(_, note)| note.clone())
    }
}

impl CloudRound<'_> {
    /// Plans and acts again and again, so that a stock-out is followed by the next pool at once.
    pub async fn run(&self, state: &mut NodeScalerState) -> Result<ProviderReport, Note> {
        let (context, provider) = (self.context, self.provider);
        if state.cloud.generation != self.entry.generation {
            state.cloud = CloudCache {
                generation: self.entry.generation,
                cluster: cluster::identity(context).await?,
                ..CloudCache::default()
            };
        }
        let identity = state.cloud.cluster.clone();
        let project = Project { client: Client { context, provider }, cluster: &identity, scaler: &self.policy.name };
        let barred = cluster::rival(context).await?;
        self.follow(state, &project).await?;

        let (mut inventory, mut passes) = (None, 0);
        loop {
            state.cloud.refresh(&project).await;
            let plan = self.plan(state, &identity, barred.clone(), inventory.as_ref());
            passes += 1;
            if plan.needs_pods && inventory.is_none() {
                let taken = PodInventory::take(context, &self.policy.name).await;
                inventory = Some(taken.map_err(|error| error.note("list the pods"))?);
            } else if passes >= MAX_PASSES || !self.entry.is_current() {
                return Ok(self.conclude(state, plan, inventory.as_ref()));
            } else if plan.needs_listing {
                state.cloud.listing = None;
            } else if !self.carry_out(state, &project, &plan).await? {
                return Ok(self.conclude(state, plan, inventory.as_ref()));
            }
        }
    }

    fn plan(
        &self,
        state: &mut NodeScalerState,
        cluster: &str,
        barred: Option<Note>,
        inventory: Option<&PodInventory>,
    ) -> ServerPlan {
        let (last, known) = (state.last(), &mut state.cloud);
        let nodes = cluster::nodes_by_server(self.context);
        for server in known.listing.iter_mut().flat_map(|listing| &mut listing.servers) {
            server.node = nodes.get(&server.id).cloned();
        }
        let offer = |(index, blueprint): (usize, &leeboard_api::node_scaler::Blueprint)| {
            known
                .server_type(&blueprint.server_type)?
                .offer(blueprint, cluster::labels(self.policy, self.provider, index))
        };
        let offers: Vec<Result<Offer, Note>> = self.provider.servers.iter().enumerate().map(offer).collect();
        let cloud = CloudSnapshot {
            cluster,
            cluster_nodes: self.cluster_nodes,
            listing: known.listing.as_ref().ok_or_else(|| known.problem()),
            offers: &offers,
            barred,
            any_waiting: cached_pods::any_waiting(self.context),
            node_pods: inventory.map(|inventory| &inventory.node_pods[..]),
            placeholders: inventory.map(|inventory| &inventory.placeholder_pods[..]).unwrap_or_default(),
            nodes: &last,
        };
        plan(self.policy, &self.provider.rules, &cloud, &last.ledger, Timestamp::now())
    }

    async fn store(&self, state: &mut NodeScalerState, ledger: Ledger, news: &[Note]) -> Result<(), Note> {
        let last = state.last();
        if ledger == last.ledger && news.is_empty() {
            return Ok(());
        }
        state.store(self.context, self.entry, Decision { ledger, time: Timestamp::now(), ..last }, news).await
    }

    async fn record(&self, state: &mut NodeScalerState, outcomes: Vec<(String, OrderOutcome)>) -> Result<(), Note> {
        let mut ledger = state.last().ledger;
        let record = |(name, outcome): (String, OrderOutcome)| {
            ledger.record(&self.provider.rules, &name, outcome, Timestamp::now())
        };
        let news: Vec<Note> = outcomes.into_iter().filter_map(record).collect();
        self.store(state, ledger, &news).await
    }

    /// Asks after the actions that still run.
    async fn follow(&self, state: &mut NodeScalerState, project: &Project<'_>) -> Result<(), Note> {
        let ledger = state.last().ledger;
        let open: Vec<_> = ledger.orders.iter().filter(|order| !order.actions.is_empty()).collect();
        if open.is_empty()
            || state.cloud.failure.is_some()
            || state.cloud.polled.is_some_and(|at| at.elapsed() < POLL_ACTIONS_EVERY)
        {
            return Ok(());
        }
        state.cloud.polled = Some(Instant::now());
        match project.follow(&open).await {
            Ok(outcomes) => {
                self.record(state, open.iter().map(|order| order.name.clone()).zip(outcomes).collect()).await
            }
            Err(failure) => {
                state.cloud.failed(self.provider, &failure);
                Ok(())
            }
        }
    }

    /// Says whether to plan again.
    async fn carry_out(
        &self,
        state: &mut NodeScalerState,
        project: &Project<'_>,
        plan: &ServerPlan,
    ) -> Result<bool, Note> {
        let context = self.context;
        self.store(state, plan.ledger.clone(), &[]).await?;
        for (node, pool) in &plan.label_node {
            cluster::label_node(
                context,
                node,
                cluster::labels(self.policy, self.provider, *pool),
                &self.provider.servers[*pool].taints,
            )
            .await?;
        }
        for node in &plan.delete_nodes {
            cluster::delete_node(context, node).await?;
        }
        let upkeep = async {
            for id in &plan.joined {
                project.mark_joined(*id).await?;
                let servers = state.cloud.listing.iter_mut().flat_map(|listing| &mut listing.servers);
                servers.filter(|server| server.id == *id).for_each(|server| server.joined = true);
            }
            for (id, note) in &plan.delete_servers {
                state.cloud.listing = None;
                if project.delete(*id).await? {
                    self.entry.handle.announce(&context.api, note);
                }
            }
            Ok(())
        };
        if let Err(failure) = upkeep.await {
            state.cloud.failed(self.provider, &failure);
        }

        let Some(order) = &plan.order else { return Ok(false) };
        let pool = self.policy.pools.iter().position(|pool| pool.name == order.pool);
        let blueprint = pool.map(|pool| &self.provider.servers[pool]);
        let outcome = match blueprint
            .and_then(|blueprint| Some((blueprint, state.cloud.server_type(&blueprint.server_type).ok()?)))
        {
            Some((blueprint, server_type)) => project.create(order, blueprint, server_type).await,
            None => OrderOutcome::Invalid("its pool has changed".into()),
        };
        self.record(state, vec![(order.name.clone(), outcome)]).await?;
        Ok(true)
    }

    fn conclude(
        &self,
        state: &mut NodeScalerState,
        plan: ServerPlan,
        inventory: Option<&PodInventory>,
    ) -> ProviderReport {
        let ServerPlan { awaited, unserved, stocks, outage, findings, .. } = plan;
        self.context.node_activity.set_awaited(self.entry.uid, awaited);
        let before = std::mem::take(&mut state.cloud.told);
        for (uid, note) in unserved.into_iter().filter(|_| self.policy.mode == Mode::Active) {
            let key = (uid, note.reason);
            if let Some(node_pod) = inventory
                .filter(|_| !before.contains(&key))
                .and_then(|all| all.node_pods.iter().find(|one| one.uid == key.0))
            {
                crate::handle::ObjectHandle::pod(node_pod).announce(&self.context.api, &note);
            }
            state.cloud.told.insert(key);
        }
        ProviderReport { stocks, outage, findings, refusal: None }
    }
}
