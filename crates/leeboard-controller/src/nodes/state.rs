//! One NodeScaler's state, and its part of a round: observe, decide, store the decision, and only then act.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use leeboard_api::node_scaler::{NodeProvider, NodeScalerConfig, NodeScalerStatus};
use leeboard_core::Note;
use leeboard_core::nodes::{DrainHoldTimers, NodeDecision, NodePlan, NodeSnapshot, decide};
use leeboard_core::round::KnownProblems;
use serde_json::value::RawValue;
use tokio::task::block_in_place;

use super::cloud::{self, CloudCache, CloudState};
use super::eviction::evict;
use super::hetzner::HetznerCloud;
use super::holds::HeldPods;
use super::inventory::PodInventory;
use super::pod_lister::PodLister;
use super::provider::ProviderReport;
use super::rank_reads::{RankAnswer, RankReads};
use super::round::{NodeRound, RoundKind};
use super::series::PoolSeries;
use super::version::NodeScalerVersion;
use super::{autoscaler, cached_pods, marking, placeholder_job, surge};
use crate::context::Context;
use crate::kube_api::CallError;
use crate::status::StatusWriter;

pub(super) struct NodeScalerState {
    /// As it was last stored.
    status: NodeScalerStatus,
    writer: StatusWriter,
    /// That which the last write of the status left, if it is known.
    resource_version: Option<String>,
    problems: KnownProblems,
    cloud: CloudCache,
    pods: PodLister,
    /// Why the last round's plan could not be carried out.
    failure: Option<Note>,
    /// The nodes that the last plan marked.
    marked: Vec<Arc<str>>,
    /// The rankers that the last round did not wait for.
    slow_rankers: RankReads,
    hold_timers: DrainHoldTimers,
    /// The step of a surge that this round has made ready.
    surge_request: Option<surge::ReadyRequest>,
}

impl NodeScalerState {
    pub fn resume(status: Option<&RawValue>) -> Self {
        let mut writer = StatusWriter::default();
        let status = writer.read(status).unwrap_or_default();
        Self { writer, ..Self::new(status) }
    }

    fn new(status: NodeScalerStatus) -> Self {
        Self {
            status,
            cloud: Default::default(),
            pods: PodLister::default(),
            writer: StatusWriter::default(),
            resource_version: None,
            problems: KnownProblems::default(),
            failure: None,
            marked: Vec::new(),
            slow_rankers: RankReads::default(),
            hold_timers: DrainHoldTimers::default(),
            surge_request: None,
        }
    }

    pub fn is_halted(&self) -> bool {
        self.writer.is_halted()
    }

    /// The names of the placeholders that its move has.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let moving = self.status.decision.iter().filter_map(|decision| decision.moving.as_ref());
        moving.flat_map(|step| &step.pods_to_move).map(|pod_to_move| pod_to_move.placeholder.as_str())
    }

    /// The node whose pods it is evicting.
    pub fn draining(&self) -> Option<&str> {
        let step = self.status.decision.as_ref()?.moving.as_ref()?;
        step.draining.then_some(&step.node)
    }

    pub fn is_leaving_fallbacks(&self) -> bool {
        self.status.decision.as_ref().is_some_and(NodeDecision::is_leaving_fallbacks)
    }

    pub fn last(&self) -> NodeDecision {
        self.status.decision.clone().unwrap_or_default()
    }

    pub async fn run_round(&mut self, context: &Arc<Context>, version: &NodeScalerVersion, round: &NodeRound) {
        match round.kind {
            RoundKind::Decide { is_extra: true, .. } if !self.slow_rankers.has_new_answer(RankAnswer::has_arrived) => {
                return;
            }
            RoundKind::Decide { is_extra: false, .. } => self.slow_rankers.forget_spent(),
            _ => {}
        }

        if self.is_halted() {
            let Some(status) = self.writer.report_halt(context, &version.handle, version.observes()).await else {
                return;
            };
            *self = Self::new(status);
        }

        // A round that does not read the holds drops these, so that no answer waits to be used when it is old.
        let slow_rankers = std::mem::take(&mut self.slow_rankers);
        let outcome = match (&round.kind, &version.pools) {
            (RoundKind::Stop, _) => self.stand_down(context, version, self.last().blocked).await,
            (RoundKind::Outage(cause), _) => Err(cause.clone()),
            (RoundKind::Decide { warning, .. }, Ok(pools)) => {
                self.act(context, version, pools, round, warning, slow_rankers).await
            }
            (RoundKind::Decide { .. }, Err(invalid)) => {
                self.stand_down(context, version, Some(invalid.clone().into())).await
            }
        };

        self.pods.end_round();
        surge::announce(context, version.uid, &self.status, self.surge_request.take());

        self.failure = outcome.err();
        if let Some(failure) = self.failure.clone().filter(|failure| !self.last().findings.contains(failure)) {
            let mut decision = NodeDecision { time: Timestamp::now(), ..self.last() };
            decision.findings.retain(|finding| finding.reason != failure.reason);
            decision.findings.insert(0, failure);
            drop(self.store(context, version, decision, &[]).await);
        }
    }

    /// Gives up the move and every mark, even if the status cannot be written.
    async fn stand_down(
        &mut self,
        context: &Context,
        version: &NodeScalerVersion,
        blocked: Option<Note>,
    ) -> Result<(), Note> {
        let (decision, news) = self.last().stood_down(blocked, Timestamp::now());
        let bare = self.marked.drain(..).map(|node| (node, Default::default())).collect();
        let lifted = marking::set(context, &version.handle.name, &bare).await;
        let stored = self.store(context, version, decision.clone(), news.as_slice()).await;
        self.status.decision = Some(decision);
        lifted.and(stored)
    }

    async fn act(
        &mut self,
        context: &Arc<Context>,
        version: &NodeScalerVersion,
        pools: &NodeScalerConfig,
        round: &NodeRound,
        warning: &Option<Note>,
        slow_rankers: RankReads,
    ) -> Result<(), Note> {
        let policy = &pools.policy;
        let cluster_nodes = marking::cluster_nodes(context, &policy.name);
        let ProviderReport { stocks, outage, findings, refusal } = match &pools.provider {
            NodeProvider::ClusterAutoscaler { namespace, status_config_map } => {
                autoscaler::supply(context, policy, namespace, status_config_map, round, &cluster_nodes).await
            }
            NodeProvider::Hetzner(config) => {
                cloud::supply(&HetznerCloud::new(context, config), context, version, policy, &cluster_nodes, self)
                    .await?
            }
        };
        let last = self.last();
        if refusal.is_some() {
            return self.stand_down(context, version, refusal).await;
        }

        let findings = self.failure.iter().cloned().chain(findings).chain(warning.clone()).collect();
        let waiting_pod = cached_pods::first_waiting(context);
        let snapshot = NodeSnapshot {
            cluster_nodes: &cluster_nodes,
            stocks: &stocks,
            outage,
            findings,
            waiting_pod,
            node_pods: None,
            budgets: &[],
            placeholders: &[],
        };
        let mut plan = decide(policy, &snapshot, &last, Timestamp::now());
        if plan.needs_pods {
            let failed = |error: CallError| error.note("list the pods and what holds them");
            self.pods.read(context, &policy.name, &cluster_nodes, &last).await.map_err(failed)?;
            // After the pods, so that they are as fresh as can be.
            let at_stake = plan.nodes_at_stake(policy, &cluster_nodes);
            let holds =
                HeldPods::read(context, &at_stake, &round.ranker_answered, slow_rankers).await.map_err(failed)?;
            let mut are_holds_fresh = true;
            loop {
                let PodInventory { node_pods, budgets, placeholders, .. } = &mut self.pods.inventory;
                self.hold_timers.apply(node_pods, |node_pod| holds.reading(node_pod), Timestamp::now());
                surge::read_offers(context, &at_stake, node_pods).await?;
                let snapshot = NodeSnapshot { node_pods: Some(node_pods), budgets, placeholders, ..snapshot.clone() };
                // With every pod of a large cluster this takes a fifth of a second, which no admission may wait for.
                plan = block_in_place(|| decide(policy, &snapshot, &last, Timestamp::now()));

                if self.pods.is_complete() || !plan.needs_complete_list(&last) {
                    break;
                }
                self.pods.read_all(context, &policy.name, &cluster_nodes).await.map_err(failed)?;
                are_holds_fresh = false;
            }
            if !are_holds_fresh {
                (plan.eviction, plan.surge) = (None, None);
            }
            self.slow_rankers = holds.unfinished;
        }
        if !version.is_current() || (!self.slow_rankers.is_empty() && plan.should_wait_for_ranks(&last)) {
            return Ok(());
        }

        let NodePlan { decision, marks, reserve, eviction, surge, news, .. } = plan;
        if decision.moving.is_some() {
            self.slow_rankers.spend_answers();
        }
        self.store(context, version, decision, &news).await?;
        self.marked = marks.keys().cloned().collect();
        marking::set(context, &policy.name, &marks).await?;
        placeholder_job::create(context, version, pools, &self.pods.inventory, &reserve).await?;
        if let Some(planned) = surge {
            self.surge_request = surge::prepare(context, &self.pods.inventory, planned).await?;
        }
        match eviction {
            Some(eviction) => evict(context, &self.pods.inventory, &eviction).await,
            None => Ok(()),
        }
    }

    pub async fn store(
        &mut self,
        context: &Context,
        version: &NodeScalerVersion,
        decision: NodeDecision,
        news: &[Note],
    ) -> Result<(), Note> {
        context.telemetry.evaluated(version.uid, version.handle.clone(), Arc::new(PoolSeries(decision.clone())));
        let is_news = self.status.decision.as_ref().is_none_or(|old| decision.is_news(old))
            || self.status.observed_generation != version.generation;
        if !is_news && !self.writer.needs_heartbeat() {
            return Ok(());
        }

        let problems: Vec<Note> = decision.blocked.iter().chain(&decision.findings).cloned().collect();
        let status = self.status.after(decision, version.generation);
        let written =
            self.writer.write_in_order(&context.api, &version.handle, &mut self.resource_version, &status).await;
        written.map_err(|error| error.note("write the status"))?;
        self.status = status;

        for note in news.iter().chain(&self.problems.fresh(problems)) {
            version.handle.tell(&context.api, note, version.observes());
        }
        Ok(())
    }
}

impl CloudState for NodeScalerState {
    fn cache(&self) -> &CloudCache {
        &self.cloud
    }

    fn cache_mut(&mut self) -> &mut CloudCache {
        &mut self.cloud
    }

    fn pods(&self) -> &PodLister {
        &self.pods
    }

    fn pods_mut(&mut self) -> &mut PodLister {
        &mut self.pods
    }

    fn last_decision(&self) -> NodeDecision {
        self.last()
    }

    fn store_decision<'a>(
        &'a mut self,
        context: &'a Context,
        version: &'a NodeScalerVersion,
        decision: NodeDecision,
        news: &'a [Note],
    ) -> BoxFuture<'a, Result<(), Note>> {
        Box::pin(self.store(context, version, decision, news))
    }
}
