//! Obtains the keys of an identity, and renews those that expire.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use leeboard_core::Note;
use tokio::time::timeout;
use url::Url;

use super::environment::Environment;
use super::keys::{Keys, granted};
use super::own_identity::{SESSION_NAME, own_keys};
use super::service::{STS, timed_out};
use crate::ReadCache;
use crate::budget::Account;
use crate::http::HttpClient;

const RENEW_BEFORE: SignedDuration = SignedDuration::from_mins(5);
const RETRY: SignedDuration = SignedDuration::from_secs(5);

/// Whose keys an identity starts from.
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

#[derive(Clone)]
pub struct Aws {
    pub(super) environment: Arc<Environment>,
    http: HttpClient,
    /// By the region whose STS is asked.
    own_keys: ReadCache<String, Keys>,
    assumed_keys: ReadCache<Identity, Keys>,
}

impl Aws {
    pub(crate) fn new(http: HttpClient) -> Self {
        let environment = Arc::new(Environment::of_process());
        Self { environment, http, own_keys: ReadCache::default(), assumed_keys: ReadCache::default() }
    }

    pub(super) async fn keys(&self, identity: &Identity, deadline: Duration, account: &Account) -> Result<Keys, Note> {
        let Some(role) = &identity.role else { return self.base_keys(identity, deadline).await };

        let assume = self.clone().assume(identity.clone(), role.clone(), deadline, account.clone());
        let keys = self.assumed_keys.get_or_renew(identity.clone(), |last| renew(last, assume, deadline)).await;
        keys.map(Arc::unwrap_or_clone)
    }

    /// reqsign's own provider signs for a host of its choosing, so it could use neither `endpoint` nor the guards.
    async fn assume(self, identity: Identity, role: Role, deadline: Duration, account: Account) -> Result<Keys, Note> {
        let keys = self.base_keys(&identity, deadline).await?;
        let fields = [
            ("Action", "AssumeRole"),
            ("Version", "2011-06-15"),
            ("RoleArn", &role.arn),
            ("RoleSessionName", SESSION_NAME),
        ];
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();

        let call = STS.signed(role.sts.as_str(), &identity.region, &keys, body, deadline).await?;
        let reply = self.http.send(call, &account).await?;
        account.parse(reply.body.len(), move || granted(&reply, &keys.secrets())).await
    }

    async fn base_keys(&self, identity: &Identity, deadline: Duration) -> Result<Keys, Note> {
        if let Base::Keys(keys) = &identity.base {
            return Ok(keys.clone());
        }
        let region = self.environment.own_region().unwrap_or(&identity.region).to_owned();
        let fetch = own_keys(self.environment.clone(), region.clone());
        self.own_keys.get_or_renew(region, |last| renew(last, fetch, deadline)).await.map(Arc::unwrap_or_clone)
    }
}

/// New keys and when to renew them. While renewal fails, the last keys serve until they expire.
async fn renew(
    last: Option<Arc<Keys>>,
    fetch: impl Future<Output = Result<Keys, Note>>,
    deadline: Duration,
) -> (Result<Keys, Note>, Timestamp) {
    let fetched = match last.filter(|last| last.life(Timestamp::now()) > RETRY) {
        // Half of the deadline is left for the call that the keys are for.
        Some(last) => match timeout(deadline / 2, fetch).await {
            Ok(Ok(keys)) => Ok(keys),
            _ => return (Ok(Arc::unwrap_or_clone(last)), Timestamp::now() + RETRY),
        },
        // The renewal goes on when its callers give up, and later ones would wait for it, so it needs an end of its own.
        None => timeout(deadline, fetch).await.unwrap_or_else(|_| Err(timed_out(deadline))),
    };

    let now = Timestamp::now();
    let life = fetched.as_ref().map(|keys| keys.life(now));
    let wait = life.map_or(RETRY, |life| life - RENEW_BEFORE.min(life / 2));
    (fetched, now.saturating_add(wait).unwrap_or(now))
}

#[cfg(test)]
mod tests {
    use leeboard_core::Reason;

    use super::*;

    #[tokio::test]
    async fn the_last_keys_outlive_a_failed_renewal_until_they_expire() {
        let after_failure = async |seconds| {
            let expiration = Some(Timestamp::now() + SignedDuration::from_secs(seconds));
            let last = Keys { expiration, ..Keys::fixed("id", "secret", None) };
            renew(Some(last.into()), async { Err(Reason::Throttled.note("")) }, Duration::from_secs(5)).await.0
        };
        assert!(after_failure(200).await.is_ok());
        assert!(after_failure(-1).await.is_err());
    }
}
