//! Asks the PodScalers' rankers which pods a drain must leave alone, without waiting for a slow one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use jiff::SignedDuration;
use kube::core::params::ListParams;
use leeboard_api::Span;
use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::Reason;
use leeboard_core::nodes::{HoldReading, NodePod};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;

use super::rank_reads::{self, RankRead, RankReads, RawPodScaler};
use crate::context::Context;
use crate::kube_api::{CallError, IgnoredField, Kind};
use crate::target::TargetFinder;

#[derive(Default)]
pub(super) struct HeldPods {
    /// By namespace and name.
    pods: HashMap<(String, String), HoldReading>,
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
    #[serde(default)]
    max_hold: Value,
}

/// A PodScaler that has `holdAbove` and does more than observe.
struct Holder {
    object: RawPodScaler,
    target: ObjectRef,
    /// One that cannot be read is no limit.
    max_hold: Option<SignedDuration>,
}

/// What one PodScaler holds.
struct ScalerHolds {
    /// Each of its pods on the nodes at stake, and whether it is busy.
    pods: Vec<(Arc<str>, bool)>,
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
        for Holder { object, target, .. } in &holders {
            reads.push(held_by(context, object, target, nodes, answered, earlier.get(&rank_reads::key(object))));
        }
        let outcomes = join_all(reads).await;

        let (mut holds, mut slow_reads) = (Self::default(), Vec::new());
        for (Holder { object, max_hold, .. }, held) in holders.iter().zip(outcomes) {
            let namespace = object.namespace();
            let Some(ScalerHolds { pods, slow_read }) = held else {
                holds.unknown.insert(namespace.to_owned());
                continue;
            };
            for (pod, is_busy) in pods {
                // Of two PodScalers with one target, either can hold a pod.
                let reading = holds.pods.entry((namespace.to_owned(), pod.to_string())).or_insert(HoldReading::Free);
                if is_busy && *reading == HoldReading::Free {
                    *reading = HoldReading::Busy { max_hold: *max_hold };
                }
            }
            slow_reads.extend(slow_read.map(|read| (rank_reads::key(object), read)));
        }
        holds.unfinished = RankReads::while_any_runs(slow_reads);
        Ok(holds)
    }

    pub fn reading(&self, NodePod { namespace, name, .. }: &NodePod) -> HoldReading {
        if self.unknown.contains(namespace) {
            return HoldReading::Busy { max_hold: None };
        }
        self.pods.get(&(namespace.clone(), name.clone())).copied().unwrap_or(HoldReading::NotRead)
    }
}

async fn list_holders(context: &Context) -> Result<Vec<Holder>, CallError> {
    let mut holders = Vec::new();
    let add = |object: RawPodScaler| {
        let hold_spec = object.spec.as_ref().and_then(|spec| serde_json::from_str::<HoldSpec>(spec.get()).ok());
        if let Some(HoldSpec { scale_target_ref, mode, scale_in: Some(scale_in) }) = hold_spec
            && scale_in.hold_above.is_some()
            && mode.as_deref() != Some("Observe")
        {
            let max_hold = serde_json::from_value::<Span>(scale_in.max_hold).ok().map(|span| span.0);
            holders.push(Holder { object, target: scale_target_ref, max_hold });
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
    let at_stake = || target.pods.iter().filter(|pod| pod.node.as_deref().is_some_and(|node| nodes.contains(node)));
    if at_stake().next().is_none() {
        return Some(nothing);
    }

    let is_earlier = earlier.is_some();
    let mut read = earlier.unwrap_or_else(|| rank_reads::start(context, object, &target, answered.clone()));
    let free = rank_reads::free_pods(&mut read).await;
    let is_held = |name: &Arc<str>| free.as_ref().is_none_or(|free| !free.contains(name));
    Some(ScalerHolds {
        pods: at_stake().map(|pod| (pod.name.clone(), is_held(&pod.name))).collect(),
        slow_read: (is_earlier || free.is_none()).then_some(read),
    })
}
