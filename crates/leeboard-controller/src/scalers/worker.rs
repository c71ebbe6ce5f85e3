//! One PodScaler's loop: observe, decide, carry out, report.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use leeboard_api::pod_scaler::Scaler;
use leeboard_core::apportion::tie;
use leeboard_core::replicas::{Action, Decision, Memory, Plan, PodInZone, Reading, Snapshot, Wait, decide, preview};
use leeboard_core::scale_in::CostWrite;
use leeboard_core::zones::{PodScheduling, Zone, ZonePolicy, survey};
use leeboard_core::{Mode, Note, Reason};
use leeboard_metrics::Scope;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::time::Instant;

use super::claims::ClaimedVolumes;
use super::execute::{PlanExecutor, RoundFailure};
use super::pace::DecisionRunner;
use super::registry::PodScalerRegistry;
use super::reorder::StandingCostWriter;
use super::report::PodScalerReporter;
use super::stall_detector::StallDetector;
use super::version::PodScalerVersion;
use crate::cache::{Topology, WorkloadKind};
use crate::context::Context;
use crate::kube_api::{Kind, Uid};

use crate::pinning::PinningPlan;
use crate::target::{ScaleTarget, TargetFinder, last_writer};

/// The pause before a round that a conflict cut short is tried again.
const RETRY: Duration = Duration::from_millis(100);
/// The pause doubles this often. After that the conflict is reported, and rounds keep their usual pace.
const RETRIES: u32 = 5;
const MARKS_NEEDED_FOR: Duration = Duration::from_secs(2);

pub(super) struct PodScalerWorker {
    registry: Arc<PodScalerRegistry>,
    context: Arc<Context>,
    versions: watch::Receiver<Arc<PodScalerVersion>>,
    finder: TargetFinder,
    /// Belongs to the target with this UID.
    memory: Option<(Uid, Memory)>,
    /// An earlier process left a status. It may have agreed with a zero or evicted a pod, and never changed the count.
    is_inherited: bool,
    stall_detector: StallDetector,
    survey: Option<SurveyedZones>,
    claims: ClaimedVolumes,
    pinning_plan: Option<(Uid, Arc<PinningPlan>)>,
    reporter: PodScalerReporter,

    reorder: StandingCostWriter,
    /// How many rounds in a row were cut short.
    conflicts: u32,
}

/// The zones for one template, which hold until a node, the template or the spec changes.
struct SurveyedZones {
    topology: Weak<Topology>,
    template: Arc<PodScheduling>,
    generation: Option<i64>,
    zones: Arc<[Zone]>,
}

impl PodScalerWorker {
    pub fn new(
        context: Arc<Context>,
        registry: Arc<PodScalerRegistry>,
        versions: watch::Receiver<Arc<PodScalerVersion>>,
        status: Option<Box<RawValue>>,
    ) -> Self {
        let is_inherited = status.is_some();

        Self {
            context,
            registry,
            versions,
            finder: TargetFinder::default(),
            conflicts: 0,
            memory: None,
            is_inherited,
            stall_detector: StallDetector::default(),
            survey: None,
            claims: ClaimedVolumes::default(),
            pinning_plan: None,
            reporter: PodScalerReporter::resume(status.as_deref()),
            reorder: StandingCostWriter::default(),
        }
    }

    /// Runs until the PodScaler is deleted. All is boxed, so that a worker at rest holds no room for a round.
    pub async fn run(mut self: Box<Self>) {
        let mut start = Some(self.registry.starts.slot().await);
        while self.versions.has_changed().is_ok() {
            let version = self.versions.borrow_and_update().clone();
            let round = Box::pin(self.round(&version));
            let pause = match start.take() {
                Some(slot) => Box::pin(slot.spend(round)).await,
                None => round.await,
            };
            self.rest(&version, Instant::now() + pause).await;
        }
        self.steer(None);
        let version = self.versions.borrow().clone();
        self.context.telemetry.forget(version.uid);
        Box::pin(self.unmark(&version)).await;
    }

    /// Returns the time until the next round.
    async fn round(&mut self, version: &Arc<PodScalerVersion>) -> Duration {
        let interval = version.scaler.as_ref().map_or(self.context.settings.interval, |scaler| scaler.policy.interval);
        if self.reporter.is_halted() {
            Box::pin(self.reporter.report_halt(&self.context, version)).await;
            if self.reporter.is_halted() {
                return interval.unsigned_abs();
            }
        }
        self.reorder.cancel();
        let outcome = match &version.scaler {
            Ok(scaler) => self.evaluate(version, scaler).await,
            Err(invalid) => Err(RoundFailure::Refused(invalid.clone().into())),
        };
        self.conflicts =
            if matches!(outcome, Err(RoundFailure::Outdated)) { self.conflicts.saturating_add(1) } else { 0 };
        let decision = match outcome {
            Ok(decision) => decision,
            Err(RoundFailure::Refused(note) | RoundFailure::Unanswered(note)) => {
                self.steer(None);
                Decision::blocked(note, Timestamp::now())
            }
            Err(RoundFailure::Outdated) if self.conflicts <= RETRIES => return RETRY * (1 << (self.conflicts - 1)),
            Err(RoundFailure::Outdated) => {
                let note = Reason::ApiError.note("the target or its pods keep changing between a plan and its writes");
                Decision::blocked(note, Timestamp::now())
            }
        };
        self.reporter.publish(&self.context, version, decision);
        if self.reporter.is_urgent() {
            Box::pin(self.reporter.write(&self.context.api)).await;
        }

        // The scalers of a namespace start their rounds together, so that they share its metric lists.
        let period = interval.as_millis().max(1);
        let phase = i128::from(tie(&version.handle.namespace, "")) + i128::from(Timestamp::now().as_millisecond());
        Duration::from_millis((period - phase % period) as u64)
    }

    /// Waits for the next round, a change of the PodScaler, or a count that someone else wrote.
    /// A status and standing costs are written meanwhile, if their turn comes, so that a backlog delays no round.
    async fn rest(&mut self, version: &PodScalerVersion, next_round: Instant) {
        let (context, memory) = (&self.context, &self.memory);
        let is_surprised = || {
            let (target, (_, memory)) = (&version.scaler.as_ref().ok()?.target, memory.as_ref()?);
            let found =
                context.cache.workloads.find(WorkloadKind::of(target)?, &version.handle.namespace, &target.name);
            Some(memory.is_surprised_by(found?.replicas))
        };
        let surprise = async {
            loop {
                version.resized.notified().await;
                if is_surprised() == Some(true) {
                    break;
                }
            }
        };
        let mut woken = pin!(async {
            tokio::select! {
                () = tokio::time::sleep_until(next_round) => {}
                _ = self.versions.changed() => {}
                () = surprise => {}
            }
        });
        if self.reporter.is_due() {
            tokio::select! {
                biased;
                slot = context.api.statuses.slot() => Box::pin(slot.spend(self.reporter.write(&context.api))).await,
                () = &mut woken => return,
            }
        }
        if self.reorder.is_due() {
            tokio::select! {
                biased;
                () = &mut woken => return,
                slot = self.registry.costs.slot() => Box::pin(slot.spend(self.reorder.write(context, version))).await,
            }
        }
        woken.await;
    }

    async fn evaluate(&mut self, version: &PodScalerVersion, scaler: &Scaler) -> Result<Decision, RoundFailure> {
        let (context, namespace, policy) = (self.context.clone(), &version.handle.namespace, &scaler.policy);
        let unheard = self.unheard(version).await;
        if let Err(cause) = context.watches.current_in(namespace, &watched_kinds(scaler)).await {
            self.stall_detector.lose();
            return Err(RoundFailure::Refused(Reason::ApiError.note(cause)));
        }
        let target = self.finder.find(&context, namespace, &scaler.target).await.map_err(RoundFailure::Refused)?;
        let topology = policy.zones.as_ref().map(|zones| context.cache.nodes.topology(&zones.topology_key));
        let place = |pod| PodInZone { pod, zone: topology.as_ref().and_then(|topology| topology.place(pod)) };
        let pods: Vec<PodInZone> = target.pods.iter().map(|pod| place(pod)).collect();
        let zones = self.zones(version, policy.zones.as_ref().zip(topology.as_ref()), &target);
        let unpinnable = match (unheard.or_else(|| unpinnable(version, &target)), &topology) {
            (None, Some(topology)) => self.claim_obstacle(namespace, scaler, &target, topology, &zones).await,
            (obstacle, _) => obstacle,
        };

        let names = zone_names(policy.zones.as_ref(), &zones, &pods);
        let max_age = policy.interval.unsigned_abs() / 2;
        let scope = Scope {
            namespace,
            scaler: &version.handle.name,
            target: &scaler.target,
            pods: &pods,
            owns_pods: target.owns_pods,
            zones: &names,
            max_age,
        };
        let mut readings = vec![Reading::None; scaler.sources.len()];
        self.read(scaler, &scope, None, &mut readings).await;
        let was_reset = self.memory(scaler, &target).was_reset(target.replicas);
        self.stall_detector.observe(
            policy.interval.unsigned_abs(),
            policy.behavior.down.window.unsigned_abs(),
            Instant::now(),
        );
        // A reset is undone first.
        if !was_reset && self.stall_detector.take_loss() {
            self.memory(scaler, &target).missed_rounds();
        }
        let reset_by = if was_reset { last_writer(&context.api, &target).await } else { None };
        let observed = Snapshot {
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
            rivals: &self.registry.rivals(&context.cache, version, &scaler.target),
            reset_by: reset_by.as_deref(),
        };
        let pace = DecisionRunner::of(&context.reader, policy, &scope);
        let so_far = |worker: &mut Self, readings: &[Reading]| {
            preview(
                policy,
                &Snapshot { readings, ..observed.clone() },
                worker.memory(scaler, &target),
                Timestamp::now(),
            )
        };
        if scaler.sources.iter().any(|source| source.needs_other_metrics) {
            let decision = pace.run(|| so_far(self, &readings)).await.decision;
            self.read(scaler, &scope, Some(&decision), &mut readings).await;
        }
        let mut ranks = None;
        if !scaler.rankers.is_empty() && pace.run(|| so_far(self, &readings)).await.needs_ranks {
            ranks = Some(join_all(scaler.rankers.iter().map(|ranker| context.reader.rank(ranker, &scope))).await);
        }
        if self.versions.has_changed().unwrap_or(true) {
            return Err(RoundFailure::Outdated);
        }
        let snapshot = Snapshot { readings: &readings, ranks: ranks.as_deref(), ..observed };
        let plan = pace.run(|| decide(policy, &snapshot, self.memory(scaler, &target), Timestamp::now())).await;
        self.carry_out(version, scaler, &target, plan).await
    }

    async fn carry_out(
        &mut self,
        version: &PodScalerVersion,
        scaler: &Scaler,
        target: &ScaleTarget,
        mut plan: Plan,
    ) -> Result<Decision, RoundFailure> {
        let unpinned = self.reporter.counters.unpinned.clone();
        let pinning_plan = plan.aim.take().zip(scaler.policy.zones.clone());
        let claims = target.template.iter().flat_map(|template| template.shared_claims.clone()).collect();
        self.steer(
            pinning_plan.map(|(aim, zones)| (target.uid, Arc::new(PinningPlan { aim, zones, claims, unpinned }))),
        );
        if let Some((count, note)) = &plan.wrong_victims {
            self.reporter.counters.wrong_victims += count;
            version.handle.tell(&self.context.api, note, version.observes());
        }
        for (counters, metric) in self.reporter.counters.sources.iter_mut().zip(&plan.decision.metrics) {
            counters.errors += u32::from(metric.has_failed());
        }

        self.reorder.postpone(target, &mut plan);
        match self.execute(version, scaler, target, &plan).await {
            Err(RoundFailure::Unanswered(note)) => {
                self.memory(scaler, target).maybe_carried_out(&scaler.policy, &plan, Timestamp::now());
                (plan.decision.action, plan.decision.blocked) = (None, Some(note));
            }
            Err(RoundFailure::Outdated) => return Err(RoundFailure::Outdated),
            Err(RoundFailure::Refused(note)) if note.reason == Reason::DisruptionBudget => {
                (plan.decision.action, plan.decision.waiting) = (None, Some(Wait { note, until: None }));
            }
            Err(RoundFailure::Refused(note)) => (plan.decision.action, plan.decision.blocked) = (None, Some(note)),
            Ok(()) if plan.action.is_some() => {
                let now = Timestamp::now();
                self.memory(scaler, target).carried_out(&scaler.policy, &plan, now);
                if matches!(plan.action, Some(Action::Scale { .. })) {
                    self.reporter.status.last_scale_time = Some(now);
                }
            }
            Ok(()) => {}
        }
        self.reporter.status.scaled_to_zero = self.memory(scaler, target).owns_zero();
        Ok(plan.decision)
    }

    async fn execute(
        &self,
        version: &PodScalerVersion,
        scaler: &Scaler,
        target: &ScaleTarget,
        plan: &Plan,
    ) -> Result<(), RoundFailure> {
        let (namespace, is_current) = (&version.handle.namespace, &|| matches!(self.versions.has_changed(), Ok(false)));
        let executor =
            PlanExecutor { context: &self.context, namespace, reference: &scaler.target, target, is_current };
        // Most plans have no write, and most rounds so need no room for one.
        if plan.costs.is_empty() && plan.action.is_none() { Ok(()) } else { Box::pin(executor.carry_out(plan)).await }
    }

    /// Takes off the marks that a deleted PodScaler leaves, once a scale-in under way has had time to read them.
    async fn unmark(&mut self, version: &PodScalerVersion) -> Option<()> {
        let scaler = version.scaler.as_ref().ok().filter(|scaler| scaler.policy.mode == Mode::Active)?;
        tokio::time::sleep(MARKS_NEEDED_FOR).await;
        let target = self.finder.find(&self.context, &version.handle.namespace, &scaler.target).await.ok()?;
        let plan =
            Plan { costs: target.pods.iter().filter_map(|pod| CostWrite::unmark(pod)).collect(), ..Plan::default() };
        self.execute(version, scaler, &target, &plan).await.ok()
    }

    fn memory(&mut self, scaler: &Scaler, target: &ScaleTarget) -> &mut Memory {
        self.memory.take_if(|(uid, _)| *uid != target.uid);
        let status = &self.reporter.status;
        let resumed = || match self.is_inherited || status.last_scale_time.is_some() {
            true => Memory::resumed(&scaler.policy, status.scaled_to_zero, Timestamp::now()),
            false => Memory::default(),
        };
        &mut self.memory.get_or_insert_with(|| (target.uid, resumed())).1
    }

    /// Fills in the readings that are still missing.
    async fn read(&mut self, scaler: &Scaler, scope: &Scope<'_>, so_far: Option<&Decision>, readings: &mut [Reading]) {
        let counters = &mut self.reporter.counters.sources;
        counters.resize(scaler.sources.len(), Default::default());
        let (reader, began) = (&self.context.reader, Instant::now());
        let mut reads = Vec::new();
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

    /// Why the API server does not send this PodScaler's pods to the webhook, if it should and does not.
    async fn unheard(&self, version: &PodScalerVersion) -> Option<Note> {
        let covered = version.covered()?;
        let why = match self.context.settings.webhook_url {
            Some(_) => self.context.registration.covers(&covered).await.err()?,
            None => "the controller was started without --webhook-url".into(),
        };
        Some(Reason::WebhookUnavailable.note(why))
    }

    /// Why a volume that all the target's pods mount keeps them from being pinned, if one does.
    async fn claim_obstacle(
        &mut self,
        namespace: &str,
        scaler: &Scaler,
        target: &ScaleTarget,
        topology: &Topology,
        zones: &[Zone],
    ) -> Option<Note> {
        let (policy, template) = (scaler.policy.zones.as_ref()?, target.template.as_ref()?);
        self.claims.refresh(&self.context.api, namespace, template, scaler.policy.interval.unsigned_abs()).await;
        self.claims.volumes().iter().find_map(|(claim, volume)| {
            volume.obstacle(claim, policy, &template.constraints, zones, topology.nodes.iter().map(|node| &**node))
        })
    }

    fn zones(
        &mut self,
        version: &PodScalerVersion,
        zoned: Option<(&ZonePolicy, &Arc<Topology>)>,
        target: &ScaleTarget,
    ) -> Arc<[Zone]> {
        let Some(((policy, topology), template)) = zoned.zip(target.template.as_ref()) else { return Arc::default() };
        self.survey.take_if(|old| {
            old.topology.as_ptr() != Arc::as_ptr(topology)
                || old.template != *template
                || old.generation != version.generation
        });
        let survey = self.survey.get_or_insert_with(|| SurveyedZones {
            topology: Arc::downgrade(topology),
            template: template.clone(),
            generation: version.generation,
            zones: survey(policy, &template.constraints, topology.nodes.iter().map(|node| &**node)).into(),
        });
        survey.zones.clone()
    }

    fn steer(&mut self, pinning_plan: Option<(Uid, Arc<PinningPlan>)>) {
        let plans = &self.context.pinning_plans;
        pinning_plan.iter().for_each(|(workload, new)| plans.set(*workload, new.clone()));
        if let Some((workload, old)) = std::mem::replace(&mut self.pinning_plan, pinning_plan) {
            plans.withdraw(workload, &old);
        }
    }
}

/// The kinds whose caches a round reads.
fn watched_kinds(scaler: &Scaler) -> Vec<Kind> {
    let mut kinds = TargetFinder::watched_kinds(&scaler.target);
    kinds.extend([Kind::POD_SCALER, Kind::HPA]);
    kinds.extend(scaler.policy.zones.is_some().then_some(Kind::NODE));
    kinds
}

/// Why the target's new pods cannot be pinned, if they cannot.
fn unpinnable(version: &PodScalerVersion, target: &ScaleTarget) -> Option<Note> {
    let zones = version.scaler.as_ref().ok()?.policy.zones.as_ref()?;
    let Some(template) = &target.template else {
        return Some(Reason::CannotPin.note("the target's pods are not owned by a ReplicaSet"));
    };
    if let Some(obstacle) = template.obstacle(&zones.topology_key) {
        return Some(obstacle);
    }
    let covered = version.covered()?;
    let stranger = target.sets.iter().find(|set| set.replicas > 0 && !covered.matches(&set.name))?;
    Some(Reason::CannotPin.note(format!("ReplicaSet {} is not named after the target", stranger.name)))
}

/// The zones that may have pods, for a metric that is read zone by zone.
fn zone_names<'a>(policy: Option<&ZonePolicy>, zones: &'a [Zone], pods: &[PodInZone<'a>]) -> Vec<&'a str> {
    let allowed =
        zones.iter().map(|zone| zone.name.as_str()).filter(|name| policy.is_some_and(|all| all.bounds(name).max > 0));
    allowed.chain(pods.iter().filter_map(|placed| placed.zone)).collect::<BTreeSet<_>>().into_iter().collect()
}
