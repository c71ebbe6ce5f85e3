//! One PodScaler's task: it runs a round, waits for the next, and cleans up when the PodScaler is deleted.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use leeboard_core::Mode;
use leeboard_core::replicas::ReplicaPlan;
use leeboard_core::scale_in::CostWrite;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::time::Instant;

use super::execute::PlanExecutor;
use super::memory::TargetMemory;
use super::registry::PodScalerRegistry;
use super::round::{PodRound, PodScalerState};
use super::version::PodScalerVersion;
use crate::cache::WorkloadKind;
use crate::context::Context;

/// How long a scale-in that is under way may take to read the deletion costs.
const MARKS_NEEDED_FOR: Duration = Duration::from_secs(2);

pub(super) struct PodScalerWorker {
    context: Arc<Context>,
    registry: Arc<PodScalerRegistry>,
    versions: watch::Receiver<Arc<PodScalerVersion>>,
    state: PodScalerState,
}

impl PodScalerWorker {
    pub fn new(
        context: Arc<Context>,
        registry: Arc<PodScalerRegistry>,
        versions: watch::Receiver<Arc<PodScalerVersion>>,
        status: Option<Box<RawValue>>,
    ) -> Self {
        Self { context, registry, versions, state: PodScalerState::resume(status.as_deref()) }
    }

    /// Runs until the PodScaler is deleted. All is boxed, so that a worker at rest takes no room for a round.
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

        self.state.zoning.publish(&self.context.pinning_plans, None);
        let version = self.versions.borrow().clone();
        self.state.offers.withdraw(&self.context, &version);
        self.context.telemetry.forget(version.uid);
        Box::pin(self.unmark(&version)).await;
    }

    async fn round(&mut self, version: &Arc<PodScalerVersion>) -> Duration {
        let is_current = &|| matches!(self.versions.has_changed(), Ok(false));
        let round = PodRound { context: &self.context, registry: &self.registry, version, is_current };
        self.state.run_round(&round).await
    }

    /// Waits for the next round, a change of the PodScaler, a count that someone else wrote, or a drain's request.
    /// A status and standing costs are written meanwhile, if they get a slot, so that a backlog delays no round.
    async fn rest(&mut self, version: &PodScalerVersion, next_round: Instant) {
        let context = &self.context;
        let PodScalerState { memory, offers, reporter, standing_costs, .. } = &mut self.state;
        let mut woken = pin!(async {
            tokio::select! {
                () = tokio::time::sleep_until(next_round) => {}
                _ = self.versions.changed() => {}
                () = resized_by_another(context, version, memory) => {}
                () = offers.requested() => {}
            }
        });

        if reporter.is_due() {
            tokio::select! {
                biased;
                slot = context.api.statuses.slot() => Box::pin(slot.spend(reporter.write(&context.api))).await,
                () = &mut woken => return,
            }
        }
        if standing_costs.is_due() {
            tokio::select! {
                biased;
                () = &mut woken => return,
                slot = self.registry.costs.slot() => Box::pin(slot.spend(standing_costs.write(context, version))).await,
            }
        }
        woken.await;
    }

    /// Takes off the marks that a deleted PodScaler leaves, once a scale-in under way has had time to read them.
    async fn unmark(&mut self, version: &PodScalerVersion) -> Option<()> {
        let scaler = version.scaler.as_ref().ok().filter(|scaler| scaler.policy.mode == Mode::Active)?;
        tokio::time::sleep(MARKS_NEEDED_FOR).await;

        let (context, namespace, reference) = (&self.context, &version.handle.namespace, &scaler.target);
        let target = self.state.finder.find(context, namespace, reference).await.ok()?;
        let costs = target.pods.iter().filter_map(|pod| CostWrite::unmark(pod)).collect();
        let executor = PlanExecutor { context, namespace, reference, target: &target, is_current: &|| false };
        executor.carry_out(&ReplicaPlan { costs, ..ReplicaPlan::default() }).await.ok()
    }
}

/// Waits until the target has a count that this PodScaler did not write.
async fn resized_by_another(context: &Context, version: &PodScalerVersion, memory: &TargetMemory) {
    let replicas = || {
        let target = &version.scaler.as_ref().ok()?.target;
        let found = context.cache.workloads.find(WorkloadKind::of(target)?, &version.handle.namespace, &target.name)?;
        Some(found.replicas)
    };
    loop {
        version.resized.notified().await;
        if replicas().is_some_and(|replicas| memory.is_surprised_by(replicas)) {
            return;
        }
    }
}
