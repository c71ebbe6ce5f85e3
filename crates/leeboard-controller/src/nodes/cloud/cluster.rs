//! The Kubernetes side of buying servers: the cluster's identity, its Nodes, and whether another autoscaler runs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use kube::core::params::{DeleteParams, ListParams};
use leeboard_core::nodes::autoscaler::go_time;
use leeboard_core::nodes::servers::{CloudId, EXCLUDE_FROM_LOAD_BALANCERS, EXCLUDED_BY_LEEBOARD};
use leeboard_core::placement::Taint;
use leeboard_core::{Note, Reason};
use serde_json::{Value, json};

use super::Cloud;
use crate::context::Context;
use crate::kube_api::{Kind, MetadataOnly};

/// Cluster Autoscaler writes its status every scan, but a scan can block for minutes on a slow server.
const STILL_REPORTING: SignedDuration = SignedDuration::from_mins(10);

pub(super) async fn identity(context: &Context) -> Result<String, Note> {
    let namespace = context.api.get::<MetadataOnly>(&Kind::NAMESPACE.all().object("kube-system")).await;
    Ok(namespace.map_err(|error| error.note("read the UID of kube-system"))?.metadata.uid.unwrap_or_default())
}

/// Two node autoscalers would each buy a node for the same pod.
pub(super) async fn rival(context: &Context) -> Result<Option<Note>, Note> {
    let mut found = None;
    let look = |map: MetadataOnly| {
        let updated = map.annotation("cluster-autoscaler.kubernetes.io/last-updated").and_then(go_time);
        if updated.is_some_and(|at| Timestamp::now().duration_since(at).abs() < STILL_REPORTING) {
            let note = format!(
                "Cluster Autoscaler is reporting in {}, so no server is bought or deleted; remove it to hand over",
                map.namespace()
            );
            found = Some(Reason::RivalAutoscaler.note(note));
        }
    };

    let named = ListParams::default().fields("metadata.name=cluster-autoscaler-status");
    let listed = context.api.list(&Kind::CONFIG_MAP.all(), named, look).await;
    listed.map_err(|error| error.note("look for Cluster Autoscaler's status"))?;
    Ok(found)
}

/// The name of each Node that has one of this cloud's provider IDs.
pub(super) fn nodes_by_server(context: &Context, cloud: &dyn Cloud) -> HashMap<CloudId, Arc<str>> {
    let mut nodes = HashMap::new();
    for record in context.cache.nodes.records() {
        if let Some(server) = record.provider_id.and_then(|provider_id| cloud.server_id(&provider_id)) {
            nodes.insert(server, record.cluster_node.node.name.clone());
        }
    }
    nodes
}

/// Gives a Node its pool's labels and taints in one write. A conflict is left to the next round.
pub(super) async fn label_node(
    context: &Context,
    name: &str,
    labels: BTreeMap<String, String>,
    pool_taints: &[Taint],
) -> Result<(), Note> {
    let path = Kind::NODE.all().object(name);
    let labelled = async {
        let node: Value = context.api.get(&path).await?;
        let is_replaced =
            |old: &Value| pool_taints.iter().any(|new| old["key"] == *new.key && old["effect"] == *new.effect);
        let mut taints = node["spec"]["taints"].as_array().cloned().unwrap_or_default();
        taints.retain(|old| !is_replaced(old));
        taints.extend(pool_taints.iter().map(|taint| json!(taint)));

        let metadata = json!({"resourceVersion": node["metadata"]["resourceVersion"], "labels": labels});
        context.api.write(path.merge_patch(&json!({"metadata": metadata, "spec": {"taints": taints}}))).await
    };
    match labelled.await {
        Err(error) if !error.is_conflict() && !error.is_not_found() => Err(error.note(format!("label node {name}"))),
        _ => Ok(()),
    }
}

/// Sets or removes the label that takes a Node off the cloud's load balancers.
pub(super) async fn set_excluded(context: &Context, name: &str, is_excluded: bool) -> Result<(), Note> {
    let labels = json!({EXCLUDE_FROM_LOAD_BALANCERS: is_excluded.then_some(EXCLUDED_BY_LEEBOARD)});
    let patch = json!({"metadata": {"labels": labels}});
    match context.api.write(Kind::NODE.all().object(name).merge_patch(&patch)).await {
        Err(error) if !error.is_not_found() => Err(error.note(format!("label node {name}"))),
        _ => Ok(()),
    }
}

pub(super) async fn delete_node(context: &Context, name: &str) -> Result<(), Note> {
    match context.api.write(Kind::NODE.all().object(name).delete(&DeleteParams::default())).await {
        Err(error) if !error.is_not_found() => Err(error.note(format!("delete node {name}"))),
        _ => Ok(()),
    }
}
