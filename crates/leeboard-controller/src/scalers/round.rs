//! One round of a PodScaler: observe, decide, carry out, report.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use leeboard_api::pod_scaler::Scaler;
use leeboard_core::Reason;
use leeboard_core::replicas::{
    PodInZone, Reading, ReplicaDecision, ReplicaMemory, ReplicaPlan, ReplicaSnapshot, decide, preview,
};
use leeboard_core::round::{self, ConflictRetries, PushThrottle, RoundFailure, StallDetector, until_next_round};
use leeboard_core::zones::{PinningRules, zones_to_read};
use leeboard_metrics::{Pushes, Reader, Scope};
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::bridge::BridgeObserver;
use super::decision_runner::DecisionRunner;
use super::execute::PlanExecutor;
use super::headroom_state;
use super::memory::TargetMemory;
use super::offer::OfferPublisher;
use super::registry::PodScalerRegistry;
use super::reorder::StandingCostWriter;
use super::report::PodScalerReporter;
use super::series::SourceCounters;
use super::version::PodScalerVersion;
use super::zoning::{TargetZoning, webhook_problem};
use crate::context::Context;
use crate::kube_api::Kind;
use crate::pinning::PinningPlan;
use crate::target::{ScaleTarget, TargetFinder, last_writer};

/// What a round is given.
pub(super) struct PodRound<'a> {
    pub context: &'a Context,
    pub registry: &'a PodScalerRegistry,
    pub version: &'a Arc<PodScalerVersion>,
    /// Whether the PodScaler is still as `version` says.
    pub is_current: &'a (dyn Fn() -> bool + Sync),
}

/// What one round of a PodScaler leaves to the next.
pub(super) struct PodScalerState {
    pub finder: TargetFinder,
    pub memory: TargetMemory,
    pub zoning: TargetZoning,
    pub offers: OfferPublisher,
    pub reporter: PodScalerReporter,
    pub standing_costs: StandingCostWriter,
    pub pushes: Pushes,
    pub push_throttle: PushThrottle,
    /// The last round came to a decision, so `memory` is of the target that the spec names.
    pub has_decided: bool,
    bridge: BridgeObserver,
    stalls: StallDetector,
    retries: ConflictRetries,
}

impl PodScalerState {
    /// `status` is the one that the PodScaler was found with.
    pub fn resume(status: Option<&RawValue>) -> Self {
        Self {
            finder: TargetFinder::default(),
            memory: TargetMemory::new(status.is_some()),
            zoning: TargetZoning::default(),
            offers: OfferPublisher::default(),
            reporter: PodScalerReporter::resume(status),
            standing_costs: StandingCostWriter::default(),
            pushes: Pushes::default(),
            push_throttle: PushThrottle::default(),
            has_decided: false,
            bridge: BridgeObserver::default(),
            stalls: StallDetector::default(),
            retries: ConflictRetries::default(),
        }
    }

    /// Returns the time until the next round.
    pub async fn run_round(&mut self, round: &PodRound<'_>) -> Duration {
        let PodRound { context, version, .. } = *round;
        let interval = version.scaler.as_ref().map_or(context.settings.interval, |scaler| scaler.policy.interval);
        self.has_decided = false;
        if self.reporter.is_halted() {
            Box::pin(self.reporter.report_halt(context, version)).await;
            if self.reporter.is_halted() {
                self.offers.withdraw(context, version);
                self.pushes = Pushes::default();
                return interval.unsigned_abs();
            }
        }

        self.standing_costs.cancel();
        let outcome = match &version.scaler {
            Ok(scaler) => self.evaluate(round, scaler).await,
            Err(invalid) => Err(RoundFailure::Refused(invalid.clone().into())),
        };
        self.has_decided = outcome.is_ok();
        let saw_push = self.pushes.end_round(self.has_decided);
        self.push_throttle.after_round(outcome.as_ref().is_ok_and(|decision| decision.desired == 0), saw_push);
        if let Some(pause) = self.retries.after_round(matches!(outcome, Err(RoundFailure::Outdated))) {
            return pause;
        }

        let decision = match outcome {
            Ok(decision) => decision,
            Err(RoundFailure::Refused(note) | RoundFailure::Unanswered(note) | RoundFailure::CostUnanswered(note)) => {
                self.zoning.publish(&context.pinning_plans, None);
                self.offers.after_failure(context, version, &note);
                ReplicaDecision::blocked(note, Timestamp::now())
            }
            Err(RoundFailure::Outdated) => {
                let note = Reason::ApiError.note("the target or its pods keep changing between a plan and its writes");
                ReplicaDecision::blocked(note, Timestamp::now())
            }
        };
        self.reporter.publish(context, version, decision);
        if self.reporter.is_urgent() {
            Box::pin(self.reporter.write(&context.api)).await;
        }
        until_next_round(&version.handle.namespace, interval, Timestamp::now())
    }

    async fn evaluate(&mut self, round: &PodRound<'_>, scaler: &Scaler) -> Result<ReplicaDecision, RoundFailure> {
        let PodRound { context, version, .. } = *round;
        let (namespace, policy) = (&version.handle.namespace, &scaler.policy);

        // Find the target and its pods.
        let mut unpinnable = webhook_problem(context, version).await;
        if let Err(cause) = context.watches.current_in(namespace, &watched_kinds(scaler)).await {
            self.stalls.miss_round();
            return Err(RoundFailure::Refused(Reason::ApiError.note(cause)));
        }
        let target = self.finder.find(context, namespace, &scaler.target).await.map_err(RoundFailure::Refused)?;

        // Find their zones.
        let topology = policy.zones.as_ref().map(|zones| context.cache.nodes.topology(&zones.topology_key));
        let place = |pod| PodInZone { pod, zone: topology.as_ref().and_then(|topology| topology.place(pod)) };
        let pods: Vec<PodInZone> = target.pods.iter().map(|pod| place(pod)).collect();
        let zones = match policy.zones.as_ref().zip(target.template.as_ref()) {
            Some((zone_policy, template)) => context.cache.nodes.zones(zone_policy, &template.constraints),
            None => Vec::new(),
        };
        if unpinnable.is_none() {
            unpinnable = self.zoning.obstacle(context, version, policy, &target, &zones).await;
        }

        // Read the metrics.
        let zone_names = match &policy.zones {
            Some(policy) => zones_to_read(policy, &zones, pods.iter().filter_map(|placed| placed.zone)),
            None => Vec::new(),
        };
        let scope = Scope {
            namespace,
            scaler: &version.handle.name,
            target: &scaler.target,
            pods: &pods,
            owns_pods: target.owns_pods,
            zones: &zone_names,
            max_age: round::max_read_age(policy.interval, self.reporter.status.last_scale_time, Timestamp::now()),
            pushes: Some(&self.pushes),
        };
        let (mut readings, counters) = (vec![Reading::None; scaler.sources.len()], &mut self.reporter.counters.sources);
        counters.resize(scaler.sources.len(), SourceCounters::default());
        read_missing(&context.reader, scaler, &scope, None, &mut readings, counters).await;

        // Allow for what has happened since the last round. A reset is undone first.
        let memory = self.memory.of(target.uid, policy, &self.reporter.status);
        if policy.headroom.is_some() && memory.headroom().needs_restoring() {
            let was_learning = self.reporter.status.was_learning;
            let stored =
                Box::pin(headroom_state::read(&context.api, &version.handle, &scaler.target, was_learning)).await;
            memory.headroom().restore(stored, Timestamp::now());
        }
        let is_count_foreign = memory.is_surprised_by(target.replicas);
        let bridge_fault =
            self.bridge.fault(context, namespace, scaler, is_count_foreign).await.map_err(RoundFailure::Refused)?;
        let was_reset = memory.was_reset(target.replicas);
        let window = policy.behavior.down.window.unsigned_abs();
        self.stalls.observe(policy.interval.unsigned_abs(), window, Instant::now().into_std());
        if !was_reset && self.stalls.take_stall() {
            memory.missed_rounds();
        }
        let reset_by = if was_reset { last_writer(&context.api, &target).await } else { None };

        let observed = ReplicaSnapshot {
            replicas: target.replicas,
            pods: &pods,
            rolling: target.rolling,
            zones: &zones,
            unpinnable,
            readings: &[],
            ranks: None,
            order: target.order,
            ordered: &context.node_activity.awaited_in(namespace),
            draining: &context.node_activity.draining(),
            surges: &context.node_activity.surges_in(namespace),
            rivals: &round.registry.rivals(&context.cache, version, &scaler.target),
            bridge_fault: bridge_fault.as_ref(),
            reset_by: reset_by.as_deref(),
        };

        // Read what depends on the decision, by previewing that.
        let runner = DecisionRunner::of(&context.reader, policy, &scope);
        let so_far = |memory: &ReplicaMemory, readings: &[Reading]| {
            preview(policy, &ReplicaSnapshot { readings, ..observed.clone() }, memory, Timestamp::now())
        };
        if scaler.sources.iter().any(|source| source.needs_other_metrics) {
            let decision = runner.run(|| so_far(memory, &readings)).await.decision;
            read_missing(&context.reader, scaler, &scope, Some(&decision), &mut readings, counters).await;
        }
        let mut ranks = None;
        if !scaler.rankers.is_empty() && runner.run(|| so_far(memory, &readings)).await.needs_ranks {
            ranks = Some(join_all(scaler.rankers.iter().map(|ranker| context.reader.rank(ranker, &scope))).await);
        }

        if !(round.is_current)() {
            return Err(RoundFailure::Outdated);
        }
        let snapshot = ReplicaSnapshot { readings: &readings, ranks: ranks.as_deref(), ..observed };
        let plan = runner.run(|| decide(policy, &snapshot, memory, Timestamp::now())).await;
        self.carry_out(round, scaler, &target, plan).await
    }

    async fn carry_out(
        &mut self,
        round: &PodRound<'_>,
        scaler: &Scaler,
        target: &ScaleTarget,
        mut plan: ReplicaPlan,
    ) -> Result<ReplicaDecision, RoundFailure> {
        let PodRound { context, version, is_current, .. } = *round;
        let (policy, counters) = (&scaler.policy, &mut self.reporter.counters);

        // The webhook must know the new split before the ReplicaSet creates pods.
        let pinning_plan = plan.aim.take().zip(policy.zones.clone()).map(|(split, zones)| {
            let claims = target.template.as_ref().map(|template| template.shared_claims.clone()).unwrap_or_default();
            let plan =
                PinningPlan { rules: PinningRules { split, zones, claims }, unpinned: counters.unpinned.clone() };
            (target.uid, Arc::new(plan))
        });
        self.zoning.publish(&context.pinning_plans, pinning_plan);

        if let Some((count, note)) = &plan.wrong_victims {
            counters.wrong_victims += count;
            version.handle.tell(&context.api, note, version.observes());
        }
        for (source, metric) in counters.sources.iter_mut().zip(&plan.decision.metrics) {
            source.errors += u32::from(metric.has_failed());
        }

        self.standing_costs.postpone(target, &mut plan);
        let namespace = &version.handle.namespace;
        let executor = PlanExecutor { context, namespace, reference: &scaler.target, target, is_current };
        // Most plans have no write, and most rounds so need no room for one.
        let has_writes = !plan.costs.is_empty() || plan.action.is_some();
        let written = if has_writes { Box::pin(executor.carry_out(&plan)).await } else { Ok(()) };

        let (status, now) = (&mut self.reporter.status, Timestamp::now());
        let memory = self.memory.of(target.uid, policy, status);
        let finished = round::finish(policy, plan, written, memory, now).ok_or(RoundFailure::Outdated)?;
        if finished.has_scaled {
            status.last_scale_time = Some(now);
        }
        status.scaled_to_zero = memory.owns_zero();
        self.offers.publish(context, version, target, finished.offer);
        Ok(finished.decision)
    }
}

/// Fills in the readings that are still missing, all at once.
async fn read_missing(
    reader: &Reader,
    scaler: &Scaler,
    scope: &Scope<'_>,
    so_far: Option<&ReplicaDecision>,
    readings: &mut [Reading],
    counters: &mut [SourceCounters],
) {
    let (mut reads, began) = (Vec::new(), Instant::now());
    for ((source, counters), reading) in scaler.sources.iter().zip(counters).zip(readings) {
        if *reading == Reading::None {
            reads.push(async move {
                *reading = reader.read(source, scope, so_far).await;
                counters.latency = began.elapsed();
            });
        }
    }
    join_all(reads).await;
}

/// The kinds whose caches a round reads.
fn watched_kinds(scaler: &Scaler) -> Vec<Kind> {
    let mut kinds = TargetFinder::watched_kinds(&scaler.target);
    kinds.extend([Kind::POD_SCALER, Kind::HPA]);
    kinds.extend(scaler.policy.zones.is_some().then_some(Kind::NODE));
    kinds
}
