//! Obtains the keys that sign a call, and renews those that expire.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use leeboard_api::SecretRef;
use leeboard_core::{Note, Reason};
use reqwest::{Client, RequestBuilder, Url};
use serde::Deserialize;

use super::environment::Environment;
use super::kept::Kept;
use super::wire::{FORM, STS, from_xml};
use crate::Reader;
use crate::budget::Account;
use crate::outbound::Reply;
use crate::secrets::Secret;

const RENEW_BEFORE: SignedDuration = SignedDuration::from_mins(5);
const RETRY: SignedDuration = SignedDuration::from_secs(5);
const MAX_REPLY: usize = 64 << 10;
const SESSION_NAME: &str = "leeboard";

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Keys {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(alias = "Token")]
    pub session_token: Option<String>,
    pub expiration: Option<Timestamp>,
}

impl Keys {
    fn fixed(id: &str, secret: &str, token: Option<&str>) -> Self {
        let session_token = token.filter(|token| !token.is_empty()).map(str::to_owned);
        Self { access_key_id: id.into(), secret_access_key: secret.into(), session_token, expiration: None }
    }

    pub fn in_secret(secret: &Secret, reference: &SecretRef) -> Result<Self, Note> {
        let required = |key| secret.renamed(reference, key)?.map_or_else(|| secret.required(key), Ok);
        let token = secret.renamed(reference, "AWS_SESSION_TOKEN")?;
        Ok(Self::fixed(required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?, token))
    }

    /// What an error message must not repeat.
    pub fn secrets(&self) -> Vec<String> {
        [&self.access_key_id, &self.secret_access_key].into_iter().chain(&self.session_token).cloned().collect()
    }

    fn life(&self, now: Timestamp) -> SignedDuration {
        self.expiration.map_or(SignedDuration::from_mins(15), |expiration| expiration.duration_since(now))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Keys(Keys),
    Controller,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Role {
    pub arn: String,
    pub sts: Url,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub base: Base,
    pub role: Option<Role>,
    pub region: String,
}

#[derive(Default)]
pub(super) struct Sessions {
    /// By the region whose STS is asked.
    own: Kept<String, Keys>,
    assumed: Kept<Identity, Keys>,
}

impl Identity {
    pub async fn keys(&self, reader: &Reader, deadline: Duration, account: &Account) -> Result<Keys, Note> {
        let Some(role) = &self.role else { return self.base_keys(reader, deadline).await };
        let assume = async {
            let (keys, body) = (self.base_keys(reader, deadline).await?, form("AssumeRole", &role.arn, &[]));
            let call = STS.signed(role.sts.as_str(), &self.region, &keys, body, deadline).await?;
            let reply = reader.outbound.send(call, account).await?;
            account.parse(reply.body.len(), move || granted(&reply, &keys.secrets())).await
        };
        reader.cloudwatch.sessions.assumed.get(self.clone(), |last| renew(last, assume, deadline)).await
    }

    async fn base_keys(&self, reader: &Reader, deadline: Duration) -> Result<Keys, Note> {
        if let Base::Keys(keys) = &self.base {
            return Ok(keys.clone());
        }
        let environment = &reader.cloudwatch.environment;
        let region = environment.own_region().unwrap_or(&self.region);
        let renew = |last| renew(last, own_keys(environment, region), deadline);
        reader.cloudwatch.sessions.own.get(region.into(), renew).await
    }
}

/// New keys and when to renew them. While renewal fails, the last keys serve until they expire.
async fn renew(
    last: Option<Keys>,
    fetch: impl Future<Output = Result<Keys, Note>>,
    deadline: Duration,
) -> (Result<Keys, Note>, Timestamp) {
    let fetched = match last.filter(|last| last.life(Timestamp::now()) > RETRY) {
        // Half of the deadline is left for the call that the keys are for.
        Some(last) => match tokio::time::timeout(deadline / 2, fetch).await {
            Ok(Ok(keys)) => Ok(keys),
            _ => return (Ok(last), Timestamp::now() + RETRY),
        },
        None => fetch.await,
    };
    let now = Timestamp::now();
    let life = fetched.as_ref().map(|keys| keys.life(now));
    let wait = life.map_or(RETRY, |life| life - RENEW_BEFORE.min(life / 2));
    (fetched, now.saturating_add(wait).unwrap_or(now))
}

/// In the order of AWS's SDKs: static keys, IRSA, Pod Identity. The node's role is never used.
async fn own_keys(environment: &Environment, region: &str) -> Result<Keys, Note> {
    let get = |name| environment.get(name);
    if let (Some(id), Some(secret)) = (get("AWS_ACCESS_KEY_ID"), get("AWS_SECRET_ACCESS_KEY")) {
        return Ok(Keys::fixed(id, secret, get("AWS_SESSION_TOKEN")));
    }
    if let (Some(role), Some(file)) = (get("AWS_ROLE_ARN"), get("AWS_WEB_IDENTITY_TOKEN_FILE")) {
        let token = token(file).await?;
        let body = form("AssumeRoleWithWebIdentity", role, &[("WebIdentityToken", &token)]);
        let request = client()?.post(environment.sts_url(region, None)?).header("content-type", FORM).body(body);
        return granted(&unguarded(request, "STS").await?, &[token]);
    }
    if let Some(url) = get("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        let token = match get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
            Some(file) => Some(token(file).await?),
            None => get("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(str::to_owned),
        };
        let request = token.iter().fold(client()?.get(url), |request, token| request.header("authorization", token));
        let reply = unguarded(request, "the Pod Identity agent").await?;
        let keys = reply.status.is_success().then(|| serde_json::from_slice(&reply.body).ok()).flatten();
        return keys.ok_or_else(|| {
            let status = reply.status.as_u16();
            Reason::SourceRefused.note(format!(
                "the Pod Identity agent gave no keys (HTTP {status}); check the controller's association"
            ))
        });
    }
    Err(Reason::IdentityRefused
        .note("the controller has no AWS identity; set up IRSA or EKS Pod Identity for it, or give authSecretRef"))
}

/// Read for each fetch, since the kubelet rotates it.
async fn token(file: &str) -> Result<String, Note> {
    let failed = |error| Reason::SourceFailed.note(format!("cannot read the controller's AWS token file: {error}"));
    Ok(tokio::fs::read_to_string(file).await.map_err(failed)?.trim().to_owned())
}

fn client() -> Result<Client, Note> {
    let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder
        .build()
        .map_err(|_| Reason::SourceFailed.note("cannot set up TLS; check the controller's root certificates"))
}

/// Only for URLs that the operator set. The guard would refuse the Pod Identity agent, which is link-local.
async fn unguarded(request: RequestBuilder, server: &str) -> Result<Reply, Note> {
    let failed = |_| Reason::SourceFailed.note(format!("cannot reach {server} for the controller's AWS identity"));
    let mut body = Vec::new();
    let mut response = request.send().await.map_err(failed)?;
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if body.len() + chunk.len() > MAX_REPLY {
            return Err(Reason::BadReply.note(format!("{server} sent too long a reply")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { headers: std::mem::take(response.headers_mut()), ..Reply::new(response.status(), body) })
}

fn form(action: &str, role: &str, more: &[(&str, &str)]) -> String {
    let fields = [("Action", action), ("Version", "2011-06-15"), ("RoleArn", role), ("RoleSessionName", SESSION_NAME)];
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).extend_pairs(more).finish()
}

/// The keys in a reply from STS.
pub(super) fn granted(reply: &Reply, secrets: &[String]) -> Result<Keys, Note> {
    #[derive(Deserialize)]
    struct Response {
        #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
        result: Grant,
    }
    #[derive(Deserialize)]
    struct Grant {
        #[serde(rename = "Credentials")]
        keys: Keys,
    }
    STS.accepted(reply, secrets)?;
    let keys = from_xml::<Response>(&reply.body).map(|response| response.result.keys);
    keys.ok_or_else(|| Reason::BadReply.note("STS sent no keys; check its URL"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_last_keys_outlive_a_failed_renewal_until_they_expire() {
        let after_failure = async |seconds| {
            let expiration = Some(Timestamp::now() + SignedDuration::from_secs(seconds));
            let last = Keys { expiration, ..Keys::fixed("id", "secret", None) };
            renew(Some(last), async { Err(Reason::Throttled.note("")) }, Duration::from_secs(5)).await.0
        };
        assert!(after_failure(200).await.is_ok());
        assert!(after_failure(-1).await.is_err());
    }
}
