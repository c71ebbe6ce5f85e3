//! Finds Cluster Autoscaler's pod, since nothing else shows its flags.

use std::collections::BTreeMap;

use kube::core::params::ListParams;
use leeboard_core::nodes::autoscaler::AutoscalerFlags;
use leeboard_core::{Note, Reason};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::context::Context;
use crate::kube_api::{CallError, Kind, PartialObject};

/// In intervals: how often a known pod is read again, and how often the namespace is listed while none is known.
const CHECK_EVERY: u32 = 4;
const SEARCH_EVERY: u32 = 20;

/// By namespace and status ConfigMap, so that the NodeScalers of one Cluster Autoscaler share each look.
static AUTOSCALER_PODS: Mutex<BTreeMap<(String, String), AutoscalerPod>> = Mutex::const_new(BTreeMap::new());

type CandidatePod = PartialObject<CandidatePodSpec, CandidatePodStatus>;

#[derive(Deserialize)]
struct CandidatePodSpec {
    containers: Vec<AutoscalerContainer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AutoscalerContainer {
    image: String,
    command: Vec<String>,
    args: Vec<String>,
    env: Vec<EnvVar>,
}

#[derive(Deserialize)]
struct EnvVar {
    name: String,
    value: Option<String>,
}

#[derive(Deserialize)]
struct CandidatePodStatus {
    phase: Option<String>,
}

struct AutoscalerPod {
    at: Instant,
    pod: Option<String>,
    findings: Vec<Note>,
}

/// What is wrong with its flags, as of the last look.
pub async fn findings(context: &Context, namespace: &str, status_config_map: &str) -> Vec<Note> {
    let mut autoscaler_pods = AUTOSCALER_PODS.lock().await;
    let key = (namespace.to_owned(), status_config_map.to_owned());
    let last = autoscaler_pods.get(&key);
    let known = last.and_then(|last| last.pod.clone());
    let every = if known.is_some() { CHECK_EVERY } else { SEARCH_EVERY };
    let pause = context.settings.interval.unsigned_abs().saturating_mul(every);
    if let Some(last) = last.filter(|last| last.at.elapsed() < pause) {
        return last.findings.clone();
    }
    let unseen = |why: String| {
        let advice = "check that its --expander starts with priority and that --balance-similar-node-groups is off";
        vec![Reason::AutoscalerNotSeen.note(format!("{why}; {advice}"))]
    };
    let (pod, findings) = match (look(context, namespace, status_config_map, known.as_deref()).await, last) {
        (Ok(Some((pod, flags))), _) => (Some(pod), flags.findings()),
        (Ok(None), _) => {
            (None, unseen(format!("namespace {namespace} has no pod of Cluster Autoscaler, as on managed clusters")))
        }
        (Err(_), Some(last)) => (known, last.findings.clone()),
        (Err(error), None) => (None, unseen(format!("cannot look for Cluster Autoscaler's pod: {error}"))),
    };
    autoscaler_pods.insert(key, AutoscalerPod { at: Instant::now(), pod, findings: findings.clone() });
    findings
}

async fn look(
    context: &Context,
    namespace: &str,
    status_config_map: &str,
    known: Option<&str>,
) -> Result<Option<(String, AutoscalerFlags)>, CallError> {
    let pods = Kind::POD.within(namespace);
    let read = |pod: &CandidatePod| {
        let is_live = pod.metadata.deletion_timestamp.is_none() && !matches!(phase(pod), Some("Succeeded" | "Failed"));
        let mut all = pod.spec.as_ref().filter(|_| is_live)?.containers.iter().filter_map(flags);
        Some((pod.name().to_owned(), all.find(|flags| flags.may_write(namespace, status_config_map))?))
    };
    if let Some(name) = known
        && let Some(found) = context.api.find::<CandidatePod>(&pods.object(name)).await?.as_ref().and_then(read)
    {
        return Ok(Some(found));
    }
    let mut candidates = Vec::new();
    let each = |pod: CandidatePod| {
        let rank = (phase(&pod) == Some("Running"), pod.metadata.creation_timestamp.as_ref().map(|time| time.0));
        candidates.extend(read(&pod).map(|found| (rank, found)));
    };
    context.api.list(&pods, ListParams::default(), each).await?;
    Ok(candidates.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, found)| found))
}

fn phase(pod: &CandidatePod) -> Option<&str> {
    pod.status.as_ref()?.phase.as_deref()
}

fn flags(container: &AutoscalerContainer) -> Option<AutoscalerFlags> {
    let line: Vec<String> = container.command.iter().chain(&container.args).cloned().collect();
    let env: Vec<_> = container.env.iter().filter_map(|one| Some((one.name.clone(), one.value.clone()?))).collect();
    AutoscalerFlags::of(&container.image, &line, &env)
}
