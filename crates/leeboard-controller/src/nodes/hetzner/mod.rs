//! The Hetzner provider: carries out what `leeboard_core::nodes::servers` decides.

mod client;
mod cluster;
mod reply;
pub(crate) mod servers;

pub use client::Budget;

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use leeboard_api::node_scaler::Hetzner;
use leeboard_core::nodes::servers::{Cloud, Ledger, Listing, Offer, Outcome, ServerPlan, plan};
use leeboard_core::nodes::{Decision, Machine, Policy};
use leeboard_core::{Mode, Note, Reason};
use tokio::time::Instant;

use self::client::{Client, Failure};
use self::servers::{Project, ServerType};
use super::census::Census;
use super::turn::Turn;
use super::{Entry, Supply, cached_pods};
use crate::Context;

const TYPES_LAST: Duration = Duration::from_mins(30);
const POLL_ACTIONS_EVERY: Duration = Duration::from_secs(2);
/// Bounds one tick, so that the other work of a NodeScaler goes on while it buys many nodes.
const MAX_PASSES: usize = 60;

/// What is known of the cloud, so that a tick at rest makes no call.
#[derive(Default)]
pub(super) struct Known {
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

/// One NodeScaler's dealings with the cloud in one tick.
pub(super) struct Round<'a> {
    pub context: &'a Context,
    pub entry: &'a Entry,
    pub policy: &'a Policy,
    pub provider: &'a Hetzner,
    pub machines: &'a [Machine],
}

impl Known {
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

impl Round<'_> {
    /// Plans and acts again and again, so that a stock-out is followed by the next pool at once.
    pub async fn run(&self, turn: &mut Turn) -> Result<Supply, Note> {
        let (context, provider) = (self.context, self.provider);
        if turn.cloud.generation != self.entry.generation {
            turn.cloud = Known {
                generation: self.entry.generation,
                cluster: cluster::identity(context).await?,
                ..Known::default()
            };
        }
        let identity = turn.cloud.cluster.clone();
        let project = Project { client: Client { context, provider }, cluster: &identity, scaler: &self.policy.name };
        let barred = cluster::rival(context).await?;
        self.follow(turn, &project).await?;

        let (mut census, mut passes) = (None, 0);
        loop {
            turn.cloud.refresh(&project).await;
            let plan = self.plan(turn, &identity, barred.clone(), census.as_ref());
            passes += 1;
            if plan.needs_tenants && census.is_none() {
                let taken = Census::take(context, &self.policy.name).await;
                census = Some(taken.map_err(|error| error.note("list the pods"))?);
            } else if passes >= MAX_PASSES || !self.entry.is_current(context) {
                return Ok(self.conclude(turn, plan, census.as_ref()));
            } else if plan.needs_listing {
                turn.cloud.listing = None;
            } else if !self.carry_out(turn, &project, &plan).await? {
                return Ok(self.conclude(turn, plan, census.as_ref()));
            }
        }
    }

    fn plan(&self, turn: &mut Turn, cluster: &str, barred: Option<Note>, census: Option<&Census>) -> ServerPlan {
        let (last, known) = (turn.last(), &mut turn.cloud);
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
        let cloud = Cloud {
            cluster,
            machines: self.machines,
            listing: known.listing.as_ref().ok_or_else(|| known.problem()),
            offers: &offers,
            barred,
            any_waiting: cached_pods::any_waiting(self.context),
            tenants: census.map(|census| &census.tenants[..]),
            placeholders: census.map(|census| &census.placeholder_pods[..]).unwrap_or_default(),
            nodes: &last,
        };
        plan(self.policy, &self.provider.rules, &cloud, &last.ledger, Timestamp::now())
    }

    async fn store(&self, turn: &mut Turn, ledger: Ledger, news: &[Note]) -> Result<(), Note> {
        let last = turn.last();
        if ledger == last.ledger && news.is_empty() {
            return Ok(());
        }
        turn.store(self.context, self.entry, Decision { ledger, time: Timestamp::now(), ..last }, news).await
    }

    async fn record(&self, turn: &mut Turn, outcomes: Vec<(String, Outcome)>) -> Result<(), Note> {
        let mut ledger = turn.last().ledger;
        let record =
            |(name, outcome): (String, Outcome)| ledger.record(&self.provider.rules, &name, outcome, Timestamp::now());
        let news: Vec<Note> = outcomes.into_iter().filter_map(record).collect();
        self.store(turn, ledger, &news).await
    }

    /// Asks after the actions that still run.
    async fn follow(&self, turn: &mut Turn, project: &Project<'_>) -> Result<(), Note> {
        let ledger = turn.last().ledger;
        let open: Vec<_> = ledger.orders.iter().filter(|order| !order.actions.is_empty()).collect();
        if open.is_empty()
            || turn.cloud.failure.is_some()
            || turn.cloud.polled.is_some_and(|at| at.elapsed() < POLL_ACTIONS_EVERY)
        {
            return Ok(());
        }
        turn.cloud.polled = Some(Instant::now());
        match project.follow(&open).await {
            Ok(outcomes) => {
                self.record(turn, open.iter().map(|order| order.name.clone()).zip(outcomes).collect()).await
            }
            Err(failure) => {
                turn.cloud.failed(self.provider, &failure);
                Ok(())
            }
        }
    }

    /// Says whether to plan again.
    async fn carry_out(&self, turn: &mut Turn, project: &Project<'_>, plan: &ServerPlan) -> Result<bool, Note> {
        let context = self.context;
        self.store(turn, plan.ledger.clone(), &[]).await?;
        for (node, pool) in &plan.dress {
            cluster::dress(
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
                let servers = turn.cloud.listing.iter_mut().flat_map(|listing| &mut listing.servers);
                servers.filter(|server| server.id == *id).for_each(|server| server.joined = true);
            }
            for (id, note) in &plan.delete_servers {
                turn.cloud.listing = None;
                if project.delete(*id).await? {
                    self.entry.subject.announce(&context.gate, note);
                }
            }
            Ok(())
        };
        if let Err(failure) = upkeep.await {
            turn.cloud.failed(self.provider, &failure);
        }

        let Some(order) = &plan.order else { return Ok(false) };
        let pool = self.policy.pools.iter().position(|pool| pool.name == order.pool);
        let blueprint = pool.map(|pool| &self.provider.servers[pool]);
        let outcome = match blueprint
            .and_then(|blueprint| Some((blueprint, turn.cloud.server_type(&blueprint.server_type).ok()?)))
        {
            Some((blueprint, server_type)) => project.create(order, blueprint, server_type).await,
            None => Outcome::Invalid("its pool has changed".into()),
        };
        self.record(turn, vec![(order.name.clone(), outcome)]).await?;
        Ok(true)
    }

    fn conclude(&self, turn: &mut Turn, plan: ServerPlan, census: Option<&Census>) -> Supply {
        let ServerPlan { awaited, unserved, stocks, outage, findings, .. } = plan;
        self.context.nodes.awaited.lock().insert(self.entry.uid, awaited);
        let before = std::mem::take(&mut turn.cloud.told);
        for (uid, note) in unserved.into_iter().filter(|_| self.policy.mode == Mode::Active) {
            let key = (uid, note.reason);
            if let Some(tenant) = census
                .filter(|_| !before.contains(&key))
                .and_then(|all| all.tenants.iter().find(|one| one.uid == key.0))
            {
                crate::events::Subject::pod(tenant).announce(&self.context.gate, &note);
            }
            turn.cloud.told.insert(key);
        }
        Supply { stocks, outage, findings, refusal: None }
    }
}
