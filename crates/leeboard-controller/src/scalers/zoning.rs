//! The zones of one PodScaler's target: which there are, whether its pods can be pinned, and what the webhook is told.

use std::sync::{Arc, Weak};

use leeboard_core::replicas::ReplicaPolicy;
use leeboard_core::zones::{PodScheduling, Zone, pinning_obstacle, survey};
use leeboard_core::{Note, Reason};

use super::claims::ClaimedVolumes;
use super::version::PodScalerVersion;
use crate::cache::Topology;
use crate::context::Context;
use crate::kube_api::Uid;
use crate::pinning::{PinningPlan, PinningPlans};
use crate::target::ScaleTarget;

#[derive(Default)]
pub(super) struct TargetZoning {
    surveyed: Option<SurveyedZones>,
    claims: ClaimedVolumes,
    /// What the webhook has from this PodScaler, and for which workload.
    published: Option<(Uid, Arc<PinningPlan>)>,
}

/// The zones for one template, which stand until a node, the template or the spec changes.
struct SurveyedZones {
    topology: Weak<Topology>,
    template: Arc<PodScheduling>,
    generation: Option<i64>,
    zones: Arc<[Zone]>,
}

impl TargetZoning {
    /// The zones that the target's pods could run in.
    pub fn zones(
        &mut self,
        version: &PodScalerVersion,
        policy: &ReplicaPolicy,
        target: &ScaleTarget,
        topology: &Arc<Topology>,
    ) -> Arc<[Zone]> {
        let (Some(policy), Some(template)) = (&policy.zones, &target.template) else { return Arc::default() };
        self.surveyed.take_if(|old| {
            old.topology.as_ptr() != Arc::as_ptr(topology)
                || old.template != *template
                || old.generation != version.generation
        });

        let surveyed = self.surveyed.get_or_insert_with(|| SurveyedZones {
            topology: Arc::downgrade(topology),
            template: template.clone(),
            generation: version.generation,
            zones: survey(policy, &template.constraints, topology.nodes.iter().map(|node| &**node)).into(),
        });
        surveyed.zones.clone()
    }

    /// Why the target's template, its ReplicaSets or a volume that all its pods mount keep them from being pinned.
    pub async fn obstacle(
        &mut self,
        context: &Context,
        version: &PodScalerVersion,
        policy: &ReplicaPolicy,
        target: &ScaleTarget,
        topology: &Topology,
        zones: &[Zone],
    ) -> Option<Note> {
        let (zone_policy, template) = (policy.zones.as_ref()?, target.template.as_deref());
        if let Some(obstacle) =
            pinning_obstacle(zone_policy, template, version.covered().as_ref(), target.running_sets())
        {
            return Some(obstacle);
        }

        let template = template?;
        self.claims.refresh(&context.api, &version.handle.namespace, template, policy.interval.unsigned_abs()).await;
        self.claims.volumes().iter().find_map(|(claim, volume)| {
            let nodes = topology.nodes.iter().map(|node| &**node);
            volume.obstacle(claim, zone_policy, &template.constraints, zones, nodes)
        })
    }

    /// Gives the webhook a plan for a workload, or none, in place of the last.
    pub fn publish(&mut self, plans: &PinningPlans, new: Option<(Uid, Arc<PinningPlan>)>) {
        // The new one comes first, so that no pod is admitted between the two.
        if let Some((workload, plan)) = &new {
            plans.set(*workload, plan.clone());
        }
        if let Some((workload, old)) = std::mem::replace(&mut self.published, new) {
            plans.withdraw(workload, &old);
        }
    }
}

/// Why the API server does not send this PodScaler's pods to the webhook, if it should and does not.
pub(super) async fn webhook_problem(context: &Context, version: &PodScalerVersion) -> Option<Note> {
    let covered = version.covered()?;
    let why = match context.settings.webhook_url {
        Some(_) => context.registration.covers(&covered).await.err()?,
        None => "the controller was started without --webhook-url".into(),
    };
    Some(Reason::WebhookUnavailable.note(why))
}
