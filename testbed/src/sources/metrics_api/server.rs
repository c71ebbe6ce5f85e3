//! Serving the metrics APIs, and registering them with the API server.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::{self, CUSTOM, EXTERNAL};
use super::selector::Selector;
use super::{Fault, MetricsApi};
use crate::control_plane::objects::Objects;
use crate::control_plane::pki::Pki;
use crate::host::runtime::Task;
use crate::scenarios::wait::eventually;

const GROUP_VERSION: &str = "metrics.k8s.io/v1beta1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListQuery {
    #[serde(default)]
    label_selector: String,
}

impl MetricsApi {
    /// Serves until the task is dropped, and returns the port.
    pub(crate) async fn serve(&self, pki: &Pki) -> Result<(u16, Task)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let tls = RustlsConfig::from_pem(pki.certificate.clone().into(), pki.key.clone().into()).await?;
        let routes = Router::new()
            .route(&format!("/apis/{GROUP_VERSION}"), get(discovery))
            .route(&format!("/apis/{GROUP_VERSION}/pods"), get(list))
            .route(&format!("/apis/{GROUP_VERSION}/namespaces/{{namespace}}/pods"), get(list))
            .merge(adapter::routes())
            .with_state(self.clone());
        let server = axum_server::from_tcp_rustls(listener, tls)?;
        let task = Task::spawn(async move {
            if let Err(error) = server.serve(routes.into_make_service()).await {
                eprintln!("the metrics API stand-in stopped: {error}");
            }
        });
        Ok((port, task))
    }

    /// Makes the API server forward `metrics.k8s.io` to the port. `objects` must be for `kube-system`.
    pub(crate) async fn register(objects: &Objects, port: u16) -> Result<()> {
        Self::forward(objects, port, "metrics.k8s.io", "v1beta1").await?;
        eventually("the metrics API to be available", || objects.list(GROUP_VERSION, "PodMetrics")).await?;
        Ok(())
    }

    /// The same for the external metrics API, and for one version of the custom one.
    pub(crate) async fn register_adapter(objects: &Objects, port: u16, custom_version: &str) -> Result<()> {
        let client = objects.client();
        for (group, version) in [(CUSTOM, custom_version), (EXTERNAL, "v1beta1")] {
            Self::forward(objects, port, group, version).await?;
            let api = format!("{group}/{version}");
            eventually(&api, || async { Ok(client.list_api_group_resources(&api).await?) }).await?;
        }
        Ok(())
    }

    async fn forward(objects: &Objects, port: u16, group: &str, version: &str) -> Result<()> {
        // Endpoints may not be on loopback, but an external name may resolve to it.
        let service = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "metrics-server"},
            "spec": {"type": "ExternalName", "externalName": "localhost"},
        });
        let api_service = json!({
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": format!("{version}.{group}")},
            "spec": {
                "group": group,
                "version": version,
                "groupPriorityMinimum": 100,
                "versionPriority": 100,
                "insecureSkipTLSVerify": true,
                "service": {"namespace": "kube-system", "name": "metrics-server", "port": port},
            },
        });
        objects.apply(&service).await?;
        objects.apply(&api_service).await?;
        Ok(())
    }
}

async fn discovery() -> Json<Value> {
    Json(json!({
        "apiVersion": "v1",
        "kind": "APIResourceList",
        "groupVersion": GROUP_VERSION,
        "resources": [{"name": "pods", "singularName": "", "namespaced": true, "kind": "PodMetrics", "verbs": ["list"]}],
    }))
}

async fn list(State(api): State<MetricsApi>, path: Option<Path<String>>, Query(query): Query<ListQuery>) -> Response {
    let namespace = path.as_ref().map(|path| path.as_str());
    while api.fault(namespace) == Some(Fault::Hang) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    if api.fault(namespace) == Some(Fault::Error) {
        let status = json!({
            "apiVersion": "v1",
            "kind": "Status",
            "status": "Failure",
            "reason": "InternalError",
            "message": "the metrics API is set to fail",
            "code": 500,
        });
        return (StatusCode::INTERNAL_SERVER_ERROR, Json(status)).into_response();
    }
    if api.fault(namespace) == Some(Fault::Huge) {
        return crate::sources::web::gibibyte(r#"{"items": ["#.into()).into_response();
    }
    let mut items = api.items(namespace, &Selector::parse(&query.label_selector));
    if api.fault(namespace) == Some(Fault::OddItems) {
        let using = |memory| json!([{"name": "app", "usage": {"memory": memory}}]);
        items.extend(["1e4294967299", "lots"].map(|odd| json!({"metadata": {"name": odd}, "containers": using(odd)})));
    }
    Json(json!({"apiVersion": GROUP_VERSION, "kind": "PodMetricsList", "metadata": {}, "items": items})).into_response()
}
