//! A stand-in for what moto cannot give: faulty CloudWatch replies, short-lived keys, and a record of calls.
//!
//! It checks no signature.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::{HeaderMap, StatusCode};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

const KEY_LIFE: SignedDuration = SignedDuration::from_secs(6);

#[derive(Clone, Debug)]
pub struct AwsCall {
    /// `GetMetricData`, an action of STS, or `PodIdentity`.
    pub action: String,
    /// The id of the key that signed it, or else the token that it showed.
    pub caller: String,
    pub session_token: Option<String>,
    pub body: Value,
}

type Answer = Box<dyn Fn(&Value) -> (u16, Value) + Send>;

#[derive(Default)]
struct Inner {
    calls: Vec<AwsCall>,
    answer: Option<Answer>,
    upstream: String,
}

type Handle = Arc<Mutex<Inner>>;

/// The keys that it grants are named `ACTION-N`, and their session tokens `token-ACTION-N`.
pub struct AwsStandIn {
    pub url: String,
    inner: Handle,
    server: JoinHandle<()>,
}

impl AwsStandIn {
    pub async fn start() -> Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let (url, inner) = (format!("http://{}", listener.local_addr()?), Handle::default());
        let routes = Router::new().route("/", post(serve)).route("/v1/credentials", get(pod_identity));
        let routes = routes.with_state(inner.clone());
        Ok(Self { url, inner, server: tokio::spawn(async { drop(axum::serve(listener, routes).await) }) })
    }

    /// Passes GetMetricData on to moto.
    pub fn forward_to(&self, moto: &crate::Moto) {
        self.inner.lock().upstream = moto.url.clone();
    }

    /// Answers each GetMetricData request with a status and a body.
    pub fn answer(&self, answer: impl Fn(&Value) -> (u16, Value) + Send + 'static) {
        self.inner.lock().answer = Some(Box::new(answer));
    }

    pub fn calls(&self, action: &str) -> Vec<AwsCall> {
        self.inner.lock().calls.iter().filter(|call| call.action == action).cloned().collect()
    }
}

impl Drop for AwsStandIn {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Notes a call, and returns the name of any key that it is granted.
fn record(inner: &Handle, action: &str, headers: &HeaderMap, body: Value) -> String {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let shown = header("authorization").or(body["WebIdentityToken"].as_str()).unwrap_or_default();
    let signer = shown.split_once("Credential=").and_then(|(_, scope)| scope.split('/').next());
    let (caller, session_token) = (signer.unwrap_or(shown).into(), header("x-amz-security-token").map(str::to_owned));
    let calls = &mut inner.lock().calls;
    calls.push(AwsCall { action: action.into(), caller, session_token, body });
    format!("{action}-{}", calls.len())
}

async fn pod_identity(State(inner): State<Handle>, headers: HeaderMap) -> String {
    let (id, end) = (record(&inner, "PodIdentity", &headers, Value::Null), Timestamp::now() + KEY_LIFE);
    json!({"AccessKeyId": id, "SecretAccessKey": "dummy", "Token": format!("token-{id}"), "Expiration": end})
        .to_string()
}

async fn serve(State(inner): State<Handle>, headers: HeaderMap, body: String) -> Response {
    let reply = if headers.contains_key("x-amz-target") {
        cloudwatch(&inner, headers, body).await
    } else {
        sts(&inner, &headers, &body).map(|body| (StatusCode::OK, body))
    };
    reply.unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, error.to_string())).into_response()
}

async fn cloudwatch(inner: &Handle, headers: HeaderMap, body: String) -> Result<(StatusCode, String)> {
    let request: Value = serde_json::from_str(&body)?;
    record(inner, "GetMetricData", &headers, request.clone());
    if let Some(answer) = &inner.lock().answer {
        let (status, body) = answer(&request);
        return Ok((StatusCode::from_u16(status)?, body.to_string()));
    }
    let upstream = inner.lock().upstream.clone();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let response = http.post(upstream).headers(headers).body(body).send().await?;
    Ok((response.status(), response.text().await?))
}

fn sts(inner: &Handle, headers: &HeaderMap, body: &str) -> Result<String> {
    let Query(form) = Query::<BTreeMap<String, String>>::try_from_uri(&format!("/?{body}").parse()?)?;
    let action = form.get("Action").cloned().unwrap_or_default();
    let (id, end) = (record(inner, &action, headers, json!(form)), Timestamp::now() + KEY_LIFE);
    Ok(format!(
        "<{action}Response xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\"><{action}Result><Credentials>\
         <AccessKeyId>{id}</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey>\
         <SessionToken>token-{id}</SessionToken><Expiration>{end}</Expiration>\
         </Credentials></{action}Result></{action}Response>"
    ))
}
