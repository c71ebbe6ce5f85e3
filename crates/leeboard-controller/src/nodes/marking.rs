//! Puts marks on nodes and takes them off. Each is recorded on its node in the same write, so only our own are undone.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::core::params::ListParams;
use leeboard_api::marks::{NODE_MARKS, SCALE_DOWN_DISABLED};
use leeboard_core::Note;
use leeboard_core::nodes::servers::{EXCLUDE_FROM_LOAD_BALANCERS, EXCLUDED_BY_LEEBOARD};
use leeboard_core::nodes::{ClusterNode, NodeMarks, STATUS_TAINT};
use serde_json::{Value, json};

use super::cached_pods::RequestsByNode;
use crate::context::Context;
use crate::kube_api::{CallError, Kind, LeaderClient, MetadataOnly};

/// Reads `NODESCALER:cordon,taint,protect`.
fn parse(record: &str) -> (&str, NodeMarks) {
    let (owner, made) = record.split_once(':').unwrap_or((record, ""));
    let has = |mark: &str| made.split(',').any(|one| one == mark);
    (owner, NodeMarks { cordon: has("cordon"), taint: has("taint"), protect: has("protect") })
}

fn render(owner: &str, NodeMarks { cordon, taint, protect }: NodeMarks) -> Option<String> {
    let made = [(cordon, "cordon"), (taint, "taint"), (protect, "protect")];
    let made: Vec<&str> = made.into_iter().filter_map(|(made, mark)| made.then_some(mark)).collect();
    (!made.is_empty()).then(|| format!("{owner}:{}", made.join(",")))
}

/// The marks that `owner` has recorded.
fn recorded(record: Option<&str>, owner: &str) -> NodeMarks {
    record.map(parse).filter(|(by, _)| *by == owner).map(|(_, marks)| marks).unwrap_or_default()
}

/// Every node, with what its pods request and the marks that one NodeScaler has on it.
pub(super) fn cluster_nodes(context: &Context, owner: &str) -> Vec<ClusterNode> {
    let requested = RequestsByNode::add_up(context);
    let cluster_node = |record: crate::cache::CachedNode| ClusterNode {
        marks: recorded(record.marked.as_deref(), owner).still_on(&record.cluster_node),
        requested: requested.on(&record.cluster_node.node.name),
        ..record.cluster_node
    };
    context.cache.nodes.records().into_iter().map(cluster_node).collect()
}

/// Makes `wanted` the only marks of one NodeScaler. One node's failure does not stop the others.
/// A node that is named with no marks is read afresh, since the cache may not show a mark that was just made.
pub(super) async fn set(context: &Context, owner: &str, wanted: &BTreeMap<Arc<str>, NodeMarks>) -> Result<(), Note> {
    let mut outcome = Ok(());
    for record in context.cache.nodes.records() {
        let (name, made) = (&record.cluster_node.node.name, recorded(record.marked.as_deref(), owner));
        let is_doubted = wanted.get(name) == Some(&NodeMarks::default());
        let wanted = wanted.get(name).copied().unwrap_or_default();
        if is_doubted || made != wanted || made.still_on(&record.cluster_node) != wanted {
            let marked = mark(&context.api, owner, name, wanted).await;
            outcome = outcome.and(marked.map_err(|error| error.note(format!("mark node {name}"))));
        }
    }
    outcome
}

/// Lifts the marks of NodeScalers that no longer exist.
pub(super) async fn sweep(context: &Context, exists: impl Fn(&str) -> bool) {
    for record in context.cache.nodes.records() {
        let Some((owner, _)) = record.marked.as_deref().map(parse).filter(|(owner, _)| !exists(owner)) else {
            continue;
        };
        if let Err(error) = mark(&context.api, owner, &record.cluster_node.node.name, NodeMarks::default()).await {
            tracing::warn!(node = &*record.cluster_node.node.name, %error, "cannot lift the marks of a deleted NodeScaler");
        }
    }
}

/// Lifts the marks of every NodeScaler, with no need of a cache.
pub async fn lift_all(api: &LeaderClient) -> Result<(), CallError> {
    let mut marked = Vec::new();
    let add = |node: MetadataOnly| {
        marked.extend(node.annotation(NODE_MARKS).map(|record| (parse(record).0.to_owned(), node.name().to_owned())))
    };
    api.list(&Kind::NODE.all(), ListParams::default(), add).await?;
    for (owner, node) in marked {
        mark(api, &owner, &node, NodeMarks::default()).await?;
    }
    Ok(())
}

async fn mark(api: &LeaderClient, owner: &str, name: &str, wanted: NodeMarks) -> Result<(), CallError> {
    let (path, mut tries) = (Kind::NODE.all().object(name), 0);
    loop {
        let node = api.find::<Value>(&path).await?;
        let Some(patch) = node.and_then(|node| patch(&node, owner, wanted)) else { return Ok(()) };
        match api.write(path.merge_patch(&patch)).await {
            Err(error) if error.is_conflict() && tries < 5 => tries += 1,
            written => return written.map(drop),
        }
    }
}

/// `None` if another NodeScaler has marked the node. A mark that someone else made is neither recorded nor lifted.
fn patch(node: &Value, owner: &str, wanted: NodeMarks) -> Option<Value> {
    let (annotations, spec) = (&node["metadata"]["annotations"], &node["spec"]);
    let record = annotations[NODE_MARKS].as_str();
    if record.is_some_and(|record| parse(record).0 != owner) {
        return None;
    }
    let made = recorded(record, owner);
    let (is_cordoned, is_protected) = (spec["unschedulable"] == true, annotations[SCALE_DOWN_DISABLED] == "true");
    let ours = wanted.claimable(made, is_cordoned, is_protected);

    let mut taints = spec["taints"].as_array().cloned().unwrap_or_default();
    taints.retain(|taint| taint["key"] != STATUS_TAINT);
    taints.extend(ours.taint.then(|| json!({"key": STATUS_TAINT, "effect": "NoSchedule"})));
    let mut patch = json!({
        "metadata": {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {NODE_MARKS: render(owner, ours)}},
        "spec": {"taints": taints},
    });
    if ours.cordon || made.cordon {
        patch["spec"]["unschedulable"] = json!(ours.cordon.then_some(true));
    }
    // A node that is opened again must not stay off the load balancers.
    if made.cordon && !ours.cordon && node["metadata"]["labels"][EXCLUDE_FROM_LOAD_BALANCERS] == EXCLUDED_BY_LEEBOARD {
        patch["metadata"]["labels"] = json!({EXCLUDE_FROM_LOAD_BALANCERS: null});
    }
    if ours.protect || made.protect {
        patch["metadata"]["annotations"][SCALE_DOWN_DISABLED] = json!(ours.protect.then_some("true"));
    }
    Some(patch)
}
