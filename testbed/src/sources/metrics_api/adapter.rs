//! A stand-in for a metrics adapter, which serves the custom and the external metrics API.

use std::collections::BTreeMap;

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::MetricsApi;
use super::selector::Selector;

pub(crate) const CUSTOM: &str = "custom.metrics.k8s.io";
pub(crate) const EXTERNAL: &str = "external.metrics.k8s.io";

/// One value of a metric.
#[derive(Clone, Debug)]
pub struct Series {
    labels: BTreeMap<String, String>,
    quantity: String,
}

impl Series {
    pub fn of(quantity: impl ToString) -> Self {
        Self { labels: BTreeMap::new(), quantity: quantity.to_string() }
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selectors {
    label_selector: String,
    metric_label_selector: String,
}

impl MetricsApi {
    /// Sets a metric of an object such as `pods/web-0` or `ingresses.networking.k8s.io/web`.
    /// The namespace's own metrics belong to `metrics`.
    pub fn set_custom(&self, namespace: &str, object: &str, metric: &str, series: impl IntoIterator<Item = Series>) {
        let key = (namespace.into(), format!("{object}/{metric}"));
        self.state.lock().custom.insert(key, series.into_iter().collect());
    }

    pub fn set_external(&self, namespace: &str, metric: &str, series: impl IntoIterator<Item = Series>) {
        self.state.lock().external.insert((namespace.into(), metric.into()), series.into_iter().collect());
    }
}

pub(super) fn routes() -> Router<MetricsApi> {
    Router::new()
        .route("/apis/{group}/{version}", get(discovery))
        .route(&format!("/apis/{CUSTOM}/{{version}}/namespaces/{{namespace}}/{{*path}}"), get(custom))
        .route(&format!("/apis/{EXTERNAL}/v1beta1/namespaces/{{namespace}}/{{metric}}"), get(external))
}

/// Clients take an empty list for a fault.
async fn discovery(Path((group, version)): Path<(String, String)>) -> Json<Value> {
    let kind = if group == CUSTOM { "MetricValueList" } else { "ExternalMetricValueList" };
    Json(json!({
        "apiVersion": "v1",
        "kind": "APIResourceList",
        "groupVersion": format!("{group}/{version}"),
        "resources": [{"name": "any", "singularName": "", "namespaced": true, "kind": kind, "verbs": ["get"]}],
    }))
}

async fn custom(
    State(api): State<MetricsApi>,
    Path((version, namespace, path)): Path<(String, String, String)>,
    Query(query): Query<Selectors>,
) -> Response {
    let Some((object, metric)) = path.rsplit_once('/') else { return not_found() };
    let objects = if object == "pods/*" {
        let (pods, selector) = (api.pods.list(Some(&namespace)), Selector::parse(&query.label_selector));
        pods.iter().filter(|pod| selector.matches(pod.labels())).map(|pod| format!("pods/{}", pod.name_any())).collect()
    } else {
        vec![object.to_owned()]
    };
    let (state, selector) = (api.state.lock(), Selector::parse(&query.metric_label_selector));
    let mut items = Vec::new();
    for one in objects {
        let series = state.custom.get(&(namespace.clone(), format!("{one}/{metric}")));
        if series.is_none() && one == object {
            return not_found();
        }
        for series in series.into_iter().flatten().filter(|series| selector.matches(&series.labels)) {
            let described = json!({"namespace": namespace, "name": one.rsplit('/').next()});
            let mut item =
                json!({"describedObject": described, "timestamp": Time(Timestamp::now()), "value": series.quantity});
            match version.as_str() {
                "v1beta1" => item["metricName"] = json!(metric),
                _ => item["metric"] = json!({"name": metric}),
            }
            items.push(item);
        }
    }
    list(&format!("{CUSTOM}/{version}"), "MetricValueList", &items)
}

async fn external(
    State(api): State<MetricsApi>,
    Path(key): Path<(String, String)>,
    Query(query): Query<Selectors>,
) -> Response {
    let (state, selector) = (api.state.lock(), Selector::parse(&query.label_selector));
    let Some(series) = state.external.get(&key) else { return not_found() };
    let item = |Series { labels, quantity }: &Series| json!({"metricName": key.1, "metricLabels": labels, "timestamp": Time(Timestamp::now()), "value": quantity});
    let items: Vec<_> = series.iter().filter(|series| selector.matches(&series.labels)).map(item).collect();
    list(&format!("{EXTERNAL}/v1beta1"), "ExternalMetricValueList", &items)
}

fn list(api_version: &str, kind: &str, items: &[Value]) -> Response {
    Json(json!({"apiVersion": api_version, "kind": kind, "metadata": {}, "items": items})).into_response()
}

fn not_found() -> Response {
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404});
    (StatusCode::NOT_FOUND, Json(status)).into_response()
}
