//! Asks the PodScalers' rankers which pods a drain must leave alone, without waiting for a slow one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{ObjectRef, PodScalerSpec, Scaler};
use leeboard_core::Reason;
use leeboard_core::replicas::{Placed, Reading, Sample};
use leeboard_metrics::Scope;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::compile;
use super::target::{Finder, Target};
use crate::Context;
use crate::gate::CallError;
use crate::watch::{Object, Uid, Unread};

/// How long a NodeScaler's tick waits for a ranker. A slower one goes on by itself, and starts a tick when it ends.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Holds {
    pods: HashSet<(String, String)>,
    /// Namespaces with a hold that could not be worked out, so that any of their pods might be under it.
    unknown: HashSet<String>,
    /// For the next tick, if a ranker has yet to answer. Its pods count as held until it does.
    pub unfinished: RankReads,
}

/// By the UID and the generation of the PodScaler.
pub type RankReads = HashMap<(Uid, Option<i64>), RankRead>;

/// One call of a PodScaler's first ranker.
#[derive(Clone)]
pub struct RankRead {
    /// By the name of the pod. `None` until the call ends.
    ranks: watch::Receiver<Option<HashMap<Arc<str>, Sample>>>,
    awaited_until: Instant,
}

type PodScaler = Object<Box<RawValue>, Unread>;

/// As much of a spec as says whether it holds pods, and whose. It can be read where the whole spec is invalid.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline {
    scale_target_ref: ObjectRef,
    mode: Option<String>,
    scale_in: Option<ScaleIn>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScaleIn {
    hold_above: Option<Unread>,
}

/// What one PodScaler holds.
struct Held {
    pods: Vec<Arc<str>>,
    /// The call of its ranker if that took longer than a tick waits, and whether it had ended when `pods` were named.
    slow_read: Option<(RankRead, bool)>,
}

impl Holds {
    /// Reads the ranks of the workloads that have a pod on one of the `nodes`. `earlier` is the last `unfinished`.
    pub async fn read(context: &Arc<Context>, nodes: &BTreeSet<&str>, earlier: RankReads) -> Result<Self, CallError> {
        let holders = list_holders(context).await?;
        let key = |object: &PodScaler| (Uid::of(&object.metadata), object.metadata.generation);
        let reads = holders
            .iter()
            .map(|(object, target)| held_by(context, object, target, nodes, earlier.get(&key(object)).cloned()));
        let outcomes = join_all(reads.collect::<Vec<_>>()).await;

        let (mut holds, mut all_ended) = (Self::default(), true);
        for ((object, _), held) in holders.iter().zip(outcomes) {
            let namespace = object.namespace();
            let Some(Held { pods, slow_read }) = held else {
                holds.unknown.insert(namespace.to_owned());
                continue;
            };
            holds.pods.extend(pods.iter().map(|pod| (namespace.to_owned(), pod.to_string())));
            if let Some((read, has_ended)) = slow_read {
                holds.unfinished.insert(key(object), read);
                all_ended &= has_ended;
            }
        }
        // Slow answers are kept until the last is in. Otherwise two slow rankers would never be known in one tick.
        if all_ended {
            holds.unfinished.clear();
        }
        Ok(holds)
    }

    pub fn covers(&self, namespace: &str, pod: &str) -> bool {
        self.unknown.contains(namespace) || self.pods.contains(&(namespace.to_owned(), pod.to_owned()))
    }
}

/// The PodScalers that have `holdAbove` and do more than observe, each with its target.
async fn list_holders(context: &Context) -> Result<Vec<(PodScaler, ObjectRef)>, CallError> {
    let mut holders = Vec::new();
    let add = |object: PodScaler| {
        let outline = object.spec.as_ref().and_then(|spec| serde_json::from_str::<Outline>(spec.get()).ok());
        if let Some(Outline { scale_target_ref, mode, scale_in: Some(ScaleIn { hold_above: Some(_) }) }) = outline
            && mode.as_deref() != Some("Observe")
        {
            holders.push((object, scale_target_ref));
        }
    };
    match context.gate.list("/apis/leeboard.dev/v1alpha1/podscalers", add).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(holders),
    }
}

/// `None` if the target's pods cannot be told from their neighbours.
async fn held_by(
    context: &Arc<Context>,
    object: &PodScaler,
    reference: &ObjectRef,
    nodes: &BTreeSet<&str>,
    earlier: Option<RankRead>,
) -> Option<Held> {
    let (namespace, settings) = (object.namespace(), &context.settings);
    if !settings.watch_namespaces.is_empty() && !settings.watch_namespaces.iter().any(|one| one == namespace) {
        return None;
    }
    context.watches.current_in(namespace, &Finder::watched_kinds(reference)).await.ok()?;
    let nothing = Held { pods: Vec::new(), slow_read: None };
    let target = match Finder::default().find(context, namespace, reference).await {
        Err(note) if note.reason == Reason::TargetNotFound => return Some(nothing),
        found => found.ok()?,
    };
    if !target.pods.iter().any(|pod| pod.node.as_deref().is_some_and(|node| nodes.contains(node))) {
        return Some(nothing);
    }
    let spec = Invalid::parse::<PodScalerSpec>("spec", object.spec.as_ref()?.get());
    let Some(scaler) = resolve(context, object, spec).await else {
        return Some(Held { pods: target.pods.iter().map(|pod| pod.name.clone()).collect(), slow_read: None });
    };

    let (scaler, is_earlier) = (Arc::new(scaler), earlier.is_some());
    let mut read = earlier.unwrap_or_else(|| RankRead::start(context, namespace, &scaler, &target));
    drop(timeout_at(read.awaited_until, read.ranks.wait_for(Option::is_some)).await);
    let (ranks, now) = (read.ranks.borrow().clone(), Timestamp::now());
    let rank_of = |pod: &str| ranks.as_ref()?.get(pod).copied();
    let held = target.pods.iter().filter(|pod| scaler.policy.ranking.protects(pod, rank_of(&pod.name), now));
    Some(Held {
        pods: held.map(|pod| pod.name.clone()).collect(),
        slow_read: (is_earlier || ranks.is_none()).then_some((read, ranks.is_some())),
    })
}

/// `None` if the spec is invalid, or if its expressions take longer to compile than a tick waits.
async fn resolve(context: &Context, object: &PodScaler, spec: Result<PodScalerSpec, Invalid>) -> Option<Scaler> {
    let (spec, interval) = (spec.ok()?, context.settings.interval);
    let cel_length = compile::cel_length(&spec);
    let resolve = move || spec.resolve(String::new(), &Default::default(), interval).ok();
    if cel_length <= compile::SHORT {
        return resolve();
    }
    let account = context.reader.budget.account(object.namespace(), object.name());
    timeout_at(Instant::now() + PATIENCE, account.compile(cel_length, resolve)).await.ok()?
}

impl RankRead {
    /// The task ends within the ranker's own deadline.
    fn start(context: &Arc<Context>, namespace: &str, scaler: &Arc<Scaler>, target: &Target) -> Self {
        let (context, namespace, scaler, target) =
            (context.clone(), namespace.to_owned(), scaler.clone(), target.clone());
        let ((sender, ranks), awaited_until) = (watch::channel(None), Instant::now() + PATIENCE);
        tokio::spawn(async move {
            let ranks = first_ranks(&context, &namespace, &scaler, &target).await;
            if sender.send(Some(ranks)).is_ok() && Instant::now() >= awaited_until {
                context.nodes.wake();
            }
        });
        Self { ranks, awaited_until }
    }
}

async fn first_ranks(
    context: &Context,
    namespace: &str,
    scaler: &Scaler,
    target: &Target,
) -> HashMap<Arc<str>, Sample> {
    let Some(ranker) = scaler.rankers.first() else { return HashMap::new() };
    let pods: Vec<Placed> = target.pods.iter().map(|pod| Placed { pod, zone: None }).collect();
    let scope = Scope {
        namespace,
        scaler: &scaler.target.name,
        target: &scaler.target,
        pods: &pods,
        owns_pods: target.owns_pods,
        zones: &[],
        max_age: Duration::ZERO,
    };
    let Reading::Pods(samples) = context.reader.rank(ranker, &scope).await else { return HashMap::new() };
    target.pods.iter().zip(samples).filter_map(|(pod, sample)| Some((pod.name.clone(), sample?))).collect()
}
