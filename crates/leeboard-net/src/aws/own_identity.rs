//! The controller's own AWS identity, from three of reqsign's providers.
//!
//! They are named one by one, since the library's default chain also reads profiles and the node's role.

use std::sync::Arc;

use bytes::Bytes;
use leeboard_core::{Note, Reason};
use parking_lot::Mutex;
use reqsign::aws::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, ECSCredentialProvider, EnvCredentialProvider,
};
use reqsign::{Context, HttpSend, ProvideCredential, StaticEnv};

use super::environment::Environment;
use super::keys::{Keys, none_granted};
use super::service::STS;
use crate::http::Reply;

pub(super) const SESSION_NAME: &str = "leeboard";
const MAX_REPLY: usize = 64 << 10;

/// In the order of AWS's SDKs: static keys, IRSA, Pod Identity.
pub(super) async fn own_keys(environment: Arc<Environment>, region: String) -> Result<Keys, Note> {
    let variables = Context::new().with_env(StaticEnv { home_dir: None, envs: environment.variables() });
    if let Ok(Some(credential)) = EnvCredentialProvider::new().provide_credential(&variables).await {
        return Ok(credential.into());
    }
    if let (Some(role), Some(file)) = (environment.get("AWS_ROLE_ARN"), environment.get("AWS_WEB_IDENTITY_TOKEN_FILE"))
    {
        return web_identity(role, read_token(file).await?, environment.sts_url(&region, None)?).await;
    }
    if let Some(url) = environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        return pod_identity(&environment, url).await;
    }
    Err(Reason::IdentityRefused
        .note("the controller has no AWS identity; set up IRSA or EKS Pod Identity for it, or give authSecretRef"))
}

async fn web_identity(role: &str, token: String, sts_url: String) -> Result<Keys, Note> {
    let provider = AssumeRoleWithWebIdentityCredentialProvider::new()
        .with_role_arn(role)
        .with_subject_token(&token)
        .with_role_session_name(SESSION_NAME.into());
    let explain = |reply: Reply| STS.accepted(&reply, &[token]).err().unwrap_or_else(none_granted);

    OperatorUrl::new("STS", sts_url).ask(provider, explain).await
}

async fn pod_identity(environment: &Environment, url: &str) -> Result<Keys, Note> {
    let mut provider = ECSCredentialProvider::new().with_endpoint(url);
    if let Some(file) = environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        provider = provider.with_auth_token(read_token(file).await?);
    } else if let Some(token) = environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN") {
        provider = provider.with_auth_token(token);
    }
    let explain = |reply: Reply| {
        let status = reply.status.as_u16();
        Reason::SourceRefused
            .note(format!("the Pod Identity agent gave no keys (HTTP {status}); check the controller's association"))
    };

    OperatorUrl::new("the Pod Identity agent", url.to_owned()).ask(provider, explain).await
}

/// Read for each fetch, since the kubelet rotates it.
async fn read_token(file: &str) -> Result<String, Note> {
    let failed = |error| Reason::SourceFailed.note(format!("cannot read the controller's AWS token file: {error}"));
    Ok(tokio::fs::read_to_string(file).await.map_err(failed)?.trim().to_owned())
}

/// Sends a provider's request to a URL that the operator set. That is not guarded, since the guard would refuse the
/// Pod Identity agent, which is link-local.
#[derive(Clone)]
struct OperatorUrl {
    server: &'static str,
    url: String,
    /// A provider's own errors can repeat the reply, so messages are worded from this instead.
    outcome: Arc<Mutex<Option<Result<Reply, Note>>>>,
}

impl OperatorUrl {
    fn new(server: &'static str, url: String) -> Self {
        Self { server, url, outcome: Arc::default() }
    }

    /// `explain` says why a reply had no keys.
    async fn ask(
        self,
        provider: impl ProvideCredential<Credential = Credential>,
        explain: impl FnOnce(Reply) -> Note,
    ) -> Result<Keys, Note> {
        let context = Context::new().with_http_send(self.clone());
        if let Ok(Some(credential)) = provider.provide_credential(&context).await {
            return Ok(credential.into());
        }
        let unsent =
            || Reason::SourceFailed.note(format!("the controller's token or URL for {} is unusable", self.server));
        let reply = self.outcome.lock().take().ok_or_else(unsent)??;
        Err(explain(reply))
    }

    async fn send(&self, request: http::Request<Bytes>) -> Result<Reply, Note> {
        let server = self.server;
        let failed = |_| Reason::SourceFailed.note(format!("cannot reach {server} for the controller's AWS identity"));
        let no_tls = |_| Reason::SourceFailed.note("cannot set up TLS; check the controller's root certificates");

        let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let (head, body) = request.into_parts();
        let request = client.build().map_err(no_tls)?.request(head.method, &self.url).headers(head.headers).body(body);
        let mut response = request.send().await.map_err(failed)?;

        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > MAX_REPLY {
                return Err(Reason::BadReply.note(format!("{server} sent too long a reply")));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { headers: std::mem::take(response.headers_mut()), ..Reply::new(response.status(), body) })
    }
}

impl HttpSend for OperatorUrl {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign::Result<http::Response<Bytes>> {
        let outcome = self.send(request).await;
        let accepted = outcome.as_ref().ok().filter(|reply| reply.status.is_success());
        let response = accepted.map(|reply| http::Response::new(Bytes::from(reply.body.clone())));

        *self.outcome.lock() = Some(outcome);
        response.ok_or_else(|| reqsign::Error::unexpected("no keys were sent"))
    }
}

impl std::fmt::Debug for OperatorUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.server)
    }
}
