//! Looks up the volumes behind a pod template's claims. Few zoned workloads have one, so nothing watches them.

use std::time::Duration;

use leeboard_core::zones::{ClaimedVolume, PodScheduling};
use serde::Deserialize;
use tokio::time::Instant;

use crate::kube_api::{CallError, IgnoredField, Kind, LeaderClient, PartialObject};
use crate::volume::PersistentVolume;

/// In intervals. A claim can be bound, or made anew, at any time.
const READ_EVERY: u32 = 4;

#[derive(Default)]
pub(super) struct ClaimedVolumes {
    /// One for each claim of the template.
    volumes: Vec<(String, ClaimedVolume)>,
    read_at: Option<Instant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimSpec {
    volume_name: Option<String>,
}

impl ClaimedVolumes {
    pub async fn refresh(&mut self, api: &LeaderClient, namespace: &str, template: &PodScheduling, interval: Duration) {
        let is_same = self.volumes.iter().map(|(claim, _)| claim).eq(&template.shared_claims);
        if is_same && self.read_at.is_some_and(|at| at.elapsed() < interval.saturating_mul(READ_EVERY)) {
            return;
        }
        let mut volumes = Vec::new();
        for claim in &template.shared_claims {
            let known = self.volumes.iter().find(|(name, _)| name == claim).map(|(_, volume)| volume);
            let volume = match (Box::pin(look_up(api, namespace, claim)).await, known) {
                (Ok(volume), _) => volume,
                // A failed call does not end the pinning, since a volume does not move.
                (Err(_), Some(bound @ ClaimedVolume::Bound { .. })) => bound.clone(),
                (Err(error), _) => ClaimedVolume::Unknown(format!("cannot be read: {error}")),
            };
            volumes.push((claim.clone(), volume));
        }
        *self = Self { volumes, read_at: Some(Instant::now()) };
    }

    pub fn volumes(&self) -> &[(String, ClaimedVolume)] {
        &self.volumes
    }
}

async fn look_up(api: &LeaderClient, namespace: &str, claim: &str) -> Result<ClaimedVolume, CallError> {
    let claims = Kind::PERSISTENT_VOLUME_CLAIM.within(namespace);
    let Some(claim) = api.find_named::<PartialObject<ClaimSpec, IgnoredField>>(&claims, claim).await? else {
        return Ok(ClaimedVolume::Unknown("does not exist".into()));
    };
    let name = claim.spec.and_then(|spec| spec.volume_name).unwrap_or_default();
    let volume = api.find_named::<PersistentVolume>(&Kind::PERSISTENT_VOLUME.all(), &name).await?;
    Ok(match volume.and_then(|volume| volume.node_affinity()) {
        Some(node_affinity) => ClaimedVolume::Bound { name, node_affinity },
        None => ClaimedVolume::Unknown("is not bound to a volume yet".into()),
    })
}
