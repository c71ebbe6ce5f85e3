//! Tells drains whether a PodScaler would add a pod for them.

use std::sync::Arc;

use leeboard_core::replicas::SurgeOffer;
use leeboard_core::{Note, Reason};
use tokio::sync::Notify;

use super::version::PodScalerVersion;
use crate::context::Context;
use crate::node_activity::WorkloadOffer;
use crate::target::ScaleTarget;

#[derive(Default)]
pub(super) struct OfferPublisher {
    wake: Arc<Notify>,
}

impl OfferPublisher {
    /// Keeps drains from evicting a pod that this PodScaler's first round may offer to replace.
    pub fn undecided(context: &Context, version: &PodScalerVersion) {
        if context.settings.controllers.nodes {
            let offer = WorkloadOffer { offer: SurgeOffer::Undecided, ..WorkloadOffer::default() };
            context.node_activity.set_offer(&version.handle.namespace, version.uid, offer);
        }
    }

    pub fn publish(&self, context: &Context, version: &PodScalerVersion, target: &ScaleTarget, offer: SurgeOffer) {
        if offer == SurgeOffer::None || !context.settings.controllers.nodes {
            return self.withdraw(context, version);
        }
        let owners = Some(target.serving.iter().copied().chain([target.uid]).collect());
        let offer = WorkloadOffer { offer, owners, template: target.template.clone(), wake: self.wake.clone() };
        context.node_activity.set_offer(&version.handle.namespace, version.uid, offer);
    }

    /// A failure of the API server passes, and must not have a workload's only pod evicted meanwhile.
    pub fn after_failure(&self, context: &Context, version: &PodScalerVersion, failure: &Note) {
        let passes = failure.reason == Reason::ApiError;
        if !(passes && context.node_activity.suspend_offer(&version.handle.namespace, version.uid)) {
            self.withdraw(context, version);
        }
    }

    pub fn withdraw(&self, context: &Context, version: &PodScalerVersion) {
        context.node_activity.withdraw_offer(&version.handle.namespace, version.uid);
    }

    /// Waits until a drain has a new request.
    pub async fn requested(&self) {
        self.wake.notified().await;
    }
}
