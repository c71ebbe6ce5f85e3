//! Asks the PodScalers' rankers which pods a drain must leave alone, without waiting for a slow one.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use kube::core::params::ListParams;
use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::Reason;
use serde::Deserialize;
use tokio::sync::Notify;

use super::rank_reads::{self, RankRead, RankReads, RawPodScaler};
use crate::context::Context;
use crate::kube_api::{CallError, IgnoredField, Kind};
use crate::target::TargetFinder;

#[derive(Default)]
pub(super) struct HeldPods {
    pods: HashSet<(String, String)>,
    /// Namespaces with a hold that could not be worked out, so that any of their pods might be under it.
    unknown: HashSet<String>,
    /// For the next round, if a ranker has yet to answer. Its pods count as held until it does.
    pub unfinished: RankReads,
}

/// As much of a spec as says whether it holds pods, and whose. It can be read where the whole spec is invalid.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HoldSpec {
    scale_target_ref: ObjectRef,
    mode: Option<String>,
    scale_in: Option<ScaleInHoldSpec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScaleInHoldSpec {
    hold_above: Option<IgnoredField>,
}

/// What one PodScaler holds.
struct ScalerHolds {
    pods: Vec<Arc<str>>,
    /// The call of its ranker, if that took longer than a round waits.
    slow_read: Option<RankRead>,
}

impl HeldPods {
    /// Reads the ranks of the workloads that have a pod on one of the `nodes`. `earlier` is the last `unfinished`.
    /// `answered` is notified when a ranker that was not waited for has answered.
    pub async fn read(
        context: &Arc<Context>,
        nodes: &BTreeSet<&str>,
        answered: &Arc<Notify>,
        earlier: RankReads,
    ) -> Result<Self, CallError> {
        let holders = list_holders(context).await?;
        let mut reads = Vec::new();
        for (object, target) in &holders {
            reads.push(held_by(context, object, target, nodes, answered, earlier.get(&rank_reads::key(object))));
        }
        let outcomes = join_all(reads).await;

        let (mut holds, mut slow_reads) = (Self::default(), Vec::new());
        for ((object, _), held) in holders.iter().zip(outcomes) {
            let namespace = object.namespace();
            let Some(ScalerHolds { pods, slow_read }) = held else {
                holds.unknown.insert(namespace.to_owned());
                continue;
            };
            holds.pods.extend(pods.iter().map(|pod| (namespace.to_owned(), pod.to_string())));
            slow_reads.extend(slow_read.map(|read| (rank_reads::key(object), read)));
        }
        holds.unfinished = RankReads::while_any_runs(slow_reads);
        Ok(holds)
    }

    pub fn covers(&self, namespace: &str, pod: &str) -> bool {
        self.unknown.contains(namespace) || self.pods.contains(&(namespace.to_owned(), pod.to_owned()))
    }
}

/// The PodScalers that have `holdAbove` and do more than observe, each with its target.
async fn list_holders(context: &Context) -> Result<Vec<(RawPodScaler, ObjectRef)>, CallError> {
    let mut holders = Vec::new();
    let add = |object: RawPodScaler| {
        let hold_spec = object.spec.as_ref().and_then(|spec| serde_json::from_str::<HoldSpec>(spec.get()).ok());
        if let Some(HoldSpec { scale_target_ref, mode, scale_in: Some(ScaleInHoldSpec { hold_above: Some(_) }) }) =
            hold_spec
            && mode.as_deref() != Some("Observe")
        {
            holders.push((object, scale_target_ref));
        }
    };
    match context.api.list(&Kind::POD_SCALER.all(), ListParams::default(), add).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(holders),
    }
}

/// `None` if the target's pods cannot be told from their neighbours.
async fn held_by(
    context: &Arc<Context>,
    object: &RawPodScaler,
    reference: &ObjectRef,
    nodes: &BTreeSet<&str>,
    answered: &Arc<Notify>,
    earlier: Option<RankRead>,
) -> Option<ScalerHolds> {
    let (namespace, settings) = (object.namespace(), &context.settings);
    if !settings.watch_namespaces.is_empty() && !settings.watch_namespaces.iter().any(|one| one == namespace) {
        return None;
    }
    context.watches.current_in(namespace, &TargetFinder::watched_kinds(reference)).await.ok()?;
    let nothing = ScalerHolds { pods: Vec::new(), slow_read: None };
    let target = match TargetFinder::default().find(context, namespace, reference).await {
        Err(note) if note.reason == Reason::TargetNotFound => return Some(nothing),
        found => found.ok()?,
    };
    if !target.pods.iter().any(|pod| pod.node.as_deref().is_some_and(|node| nodes.contains(node))) {
        return Some(nothing);
    }

    let is_earlier = earlier.is_some();
    let mut read = earlier.unwrap_or_else(|| rank_reads::start(context, object, &target, answered.clone()));
    let free = rank_reads::free_pods(&mut read).await;
    let is_held = |name: &Arc<str>| free.as_ref().is_none_or(|free| !free.contains(name));
    Some(ScalerHolds {
        pods: target.pods.iter().map(|pod| pod.name.clone()).filter(is_held).collect(),
        slow_read: (is_earlier || free.is_none()).then_some(read),
    })
}
