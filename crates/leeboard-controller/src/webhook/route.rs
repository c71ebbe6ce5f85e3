//! Makes the API server's calls reach this replica: by its own URL, or by a label that its Service selects.

use std::time::Duration;

use leeboard_api::marks;
use serde_json::{Value, json};

use crate::context::Context;
use crate::leader_client::{CallError, Verb};
use crate::settings::WebhookService;
use crate::watch::{PartialObject, Unread};

/// A label has to become an endpoint, and that a rule on the API server's node.
const ENDPOINTS_FOLLOW: Duration = Duration::from_secs(2);

/// Points the Service at this replica if there is one, and returns where the API server should call.
pub(super) async fn client_config(context: &Context, url: &http::Uri, path: &str) -> Result<Value, CallError> {
    let (namespace, api) = (&context.settings.namespace, &context.api);
    let Some(WebhookService { name, pod }) = &context.settings.webhook_service else {
        return Ok(json!({"url": format!("{}/{path}", url.to_string().trim_end_matches('/'))}));
    };
    let (pods, mut labelled) = (format!("/api/v1/namespaces/{namespace}/pods"), Vec::new());
    let add = |one: PartialObject<Unread, Unread>| labelled.push(one.name().to_owned());
    api.list(&format!("{pods}?labelSelector={}", marks::LEADER), add).await?;
    let is_new = !labelled.contains(pod);
    for one in labelled.iter().filter(|other| *other != pod).chain(is_new.then_some(pod)) {
        let patch = json!({"metadata": {"labels": {marks::LEADER: (one == pod).then_some("true")}}});
        match api.write(Verb::MergePatch, &format!("{pods}/{one}"), &patch).await {
            Err(error) if one == pod || !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    if is_new {
        tokio::time::sleep(ENDPOINTS_FOLLOW).await;
    }
    Ok(json!({"service": {"namespace": namespace, "name": name, "path": format!("/{path}")}}))
}

/// The configuration's owners. With the ClusterRole of its installation, it outlives a restart but not an uninstall.
pub(super) async fn owners(context: &Context) -> Result<Value, CallError> {
    let Some(name) = &context.settings.webhook_owner else { return Ok(json!([])) };
    let version = "rbac.authorization.k8s.io/v1";
    let role: PartialObject<Unread, Unread> = context.api.get(&format!("/apis/{version}/clusterroles/{name}")).await?;
    Ok(json!([{"apiVersion": version, "kind": "ClusterRole", "name": name, "uid": role.metadata.uid}]))
}
