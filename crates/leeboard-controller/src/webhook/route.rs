//! Makes the API server's calls reach this replica: by its own URL, or by a label that its Service selects.

use std::time::Duration;

use kube::core::params::ListParams;
use leeboard_api::marks;
use serde_json::{Value, json};

use crate::context::Context;
use crate::kube_api::{CallError, Kind, MetadataOnly};
use crate::settings::WebhookService;

/// A label has to become an endpoint, and that a rule on the API server's node.
const ENDPOINTS_FOLLOW: Duration = Duration::from_secs(2);

/// Points the Service at this replica if there is one, and returns where the API server should call.
pub(super) async fn client_config(context: &Context, url: &http::Uri, path: &str) -> Result<Value, CallError> {
    let (namespace, api) = (&context.settings.namespace, &context.api);
    let Some(WebhookService { name, pod }) = &context.settings.webhook_service else {
        return Ok(json!({"url": format!("{}/{path}", url.to_string().trim_end_matches('/'))}));
    };

    let (pods, mut labelled) = (Kind::POD.within(namespace), Vec::new());
    let add = |one: MetadataOnly| labelled.push(one.name().to_owned());
    api.list(&pods, ListParams::default().labels(marks::LEADER), add).await?;

    let is_new = !labelled.contains(pod);
    let label = |one: &str, value: Option<&str>| {
        api.write(pods.object(one).merge_patch(&json!({"metadata": {"labels": {marks::LEADER: value}}})))
    };
    for former_leader in labelled.iter().filter(|other| *other != pod) {
        match label(former_leader, None).await {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    if is_new {
        label(pod, Some("true")).await?;
        tokio::time::sleep(ENDPOINTS_FOLLOW).await;
    }
    Ok(json!({"service": {"namespace": namespace, "name": name, "path": format!("/{path}")}}))
}

/// The configuration's owners. With the ClusterRole of its installation, it outlives a restart but not an uninstall.
pub(super) async fn owners(context: &Context) -> Result<Value, CallError> {
    let Some(name) = &context.settings.webhook_owner else { return Ok(json!([])) };
    let kind = Kind::CLUSTER_ROLE;
    let role: MetadataOnly = context.api.get(&kind.all().object(name)).await?;
    Ok(json!([{"apiVersion": kind.api_version, "kind": kind.name, "name": name, "uid": role.metadata.uid}]))
}
