//! Calls the Hetzner Cloud API: with deadlines, within a budget, and with errors told apart by their code.
//!
//! No request or reply is logged. They hold the token, the user data and root passwords.

use std::time::Duration;

use http::Method;
use leeboard_api::node_scaler::Hetzner;
use leeboard_core::nodes::servers::OrderOutcome;
use leeboard_core::{Note, Reason};
use leeboard_net::Tls;
use leeboard_net::budget::Account;
use leeboard_net::http::{Call, Reply};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::reply;
use crate::context::Context;

const DEADLINE: Duration = Duration::from_secs(10);
/// With [`BURST`], under a third of the project's 3,600 calls an hour.
const ONE_CALL_EVERY: Duration = Duration::from_secs(4);
const BURST: u32 = 250;
/// 10,000 servers.
const MAX_PAGES: u64 = 200;
/// All the pages of a list. A server takes about 4 KiB.
const MAX_LIST: usize = 64 << 20;

/// Shared by all NodeScalers.
static BUDGET: Budget = Budget(Mutex::new(None));

/// The time at which every call so far has been paid for.
#[derive(Default)]
struct Budget(Mutex<Option<Instant>>);

impl Budget {
    fn spend(&self) -> bool {
        let (mut paid_at, now) = (self.0.lock(), Instant::now());
        let next = paid_at.map_or(now, |at| at.max(now)) + ONE_CALL_EVERY;
        let affordable = next <= now + ONE_CALL_EVERY * BURST;
        *paid_at = affordable.then_some(next).or(*paid_at);
        affordable
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ApiError {
    pub code: String,
    message: String,
}

#[derive(Clone, Debug)]
pub(super) enum Failure {
    /// The call was not sent.
    Unsent(Note),
    Answered(u16, ApiError),
    /// It may have taken effect.
    Unanswered(Note),
}

impl ApiError {
    pub fn is_stock_out(&self) -> bool {
        matches!(self.code.as_str(), "resource_unavailable" | "placement_error")
    }

    /// The code alone, since a message may repeat what was sent. Of bad input, the fields are named.
    pub fn describe(&self) -> String {
        let code: String = self.code.chars().filter(|c| c.is_ascii_lowercase() || *c == '_').take(64).collect();
        let fields = [
            "name",
            "image",
            "server_type",
            "location",
            "user_data",
            "ssh_key",
            "network",
            "firewall",
            "placement_group",
            "label",
            "public_net",
        ];
        let named: Vec<&str> = fields
            .into_iter()
            .filter(|field| self.code == "invalid_input" && self.message.replace(' ', "_").contains(field))
            .collect();
        if named.is_empty() { code } else { format!("{code} in {}", named.join(", ")) }
    }
}

impl Failure {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Answered(404, error) if error.code == "not_found")
    }

    pub fn note(&self) -> Note {
        let (status, error) = match self {
            Self::Unsent(note) | Self::Unanswered(note) => return note.clone(),
            Self::Answered(status, error) => (status, error),
        };
        let (reason, fix) = match (status, error.code.as_str()) {
            (429, _) | (_, "rate_limit_exceeded") => (Reason::RateLimited, "; other clients share the project's limit"),
            (_, "resource_limit_exceeded") => (Reason::AccountLimit, "; ask Hetzner to raise the project's limits"),
            (401, _) | (_, "forbidden" | "token_readonly") => {
                (Reason::BadToken, "; check tokenSecretRef, which needs read and write")
            }
            _ => (Reason::CloudError, ""),
        };
        reason.note(format!("Hetzner answered HTTP {status} {}{fix}", error.describe()))
    }

    /// What this failure of a create means for its order. Only the two codes for it are a stock-out.
    pub fn outcome(&self) -> OrderOutcome {
        match self {
            Self::Answered(..500, error) if error.is_stock_out() => {
                OrderOutcome::SoldOut(format!("Hetzner has none to sell ({})", error.describe()))
            }
            Self::Answered(_, error) if error.code == "uniqueness_error" => OrderOutcome::Exists,
            Self::Answered(400 | 404 | 422, error) if !error.code.is_empty() => {
                OrderOutcome::Invalid(self.note().message)
            }
            Self::Answered(401 | 403 | 429, _) | Self::Unsent(_) => OrderOutcome::Refused(self.note()),
            Self::Answered(..) | Self::Unanswered(_) => OrderOutcome::Unknown(self.note().message),
        }
    }
}

pub(super) struct Client<'a> {
    pub context: &'a Context,
    pub provider: &'a Hetzner,
}

impl Client<'_> {
    /// One key of a Secret that may go to the endpoint.
    pub async fn secret(
        &self,
        reference: &leeboard_api::node_scaler::KeyRef,
        default_key: &str,
    ) -> Result<String, Note> {
        let net = &self.context.net;
        let secret = net.secrets.read(&self.context.settings.namespace, &reference.name).await?;
        secret.may_go_to(&net.permissions.urls.check(&self.provider.endpoint)?)?;
        secret.required(reference.key.as_deref().unwrap_or(default_key)).map(str::to_owned)
    }

    fn account(&self) -> Account {
        self.context.net.budget.account("", "Hetzner")
    }

    pub async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, Failure> {
        let reply = self.send(method, path, body).await?;
        self.account().parse(reply.body.len(), move || reply::object(&reply)).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, Failure> {
        let token = self.secret(&self.provider.spec.token_secret_ref, "token").await.map_err(Failure::Unsent)?;
        let unsent = |reason: Reason, why: &str| Failure::Unsent(reason.note(why));
        // A change in the cloud, like a write to the API server, must end within this replica's tenure.
        let tenure = self
            .context
            .api
            .tenure_left()
            .ok_or_else(|| unsent(Reason::ApiError, "this replica does not hold the Lease"))?;
        if !BUDGET.spend() {
            return Err(unsent(
                Reason::RateLimited,
                "Leeboard has used its own share of Hetzner's rate limit, and slows down",
            ));
        }
        let call = Call {
            method,
            url: format!("{}{path}", self.provider.endpoint),
            headers: vec![
                ("authorization".into(), format!("Bearer {token}")),
                ("content-type".into(), "application/json".into()),
            ],
            body: body.map(|body| body.to_string().into_bytes()).unwrap_or_default(),
            tls: Tls::default(),
            deadline: tenure.min(DEADLINE),
        };
        let reply = self.context.net.http.send(call, &self.account()).await;
        reply.map_err(|note| Failure::Unanswered(Reason::CloudError.note(note.message)))
    }

    /// What `keep` takes from every item of a list, or nothing. `kind` is both the path and the key of the items.
    pub async fn list<T: DeserializeOwned + Send + 'static, K>(
        &self,
        kind: &'static str,
        filters: &[(&str, &str)],
        keep: impl Fn(T) -> Option<K>,
    ) -> Result<Vec<K>, Failure> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(filters).finish();
        let (mut kept, mut count, mut bytes, mut first_total) = (Vec::new(), 0, 0, None);
        for number in 1..=MAX_PAGES {
            let reply = self.send(Method::GET, &format!("/{kind}?{query}&per_page=50&page={number}"), None).await?;
            bytes += reply.body.len();
            if bytes > MAX_LIST {
                break;
            }
            let page = self.account().parse(reply.body.len(), move || reply::page::<T>(&reply, kind)).await?;
            count += page.items.len() as u64;
            kept.extend(page.items.into_iter().filter_map(&keep));
            // A deletion between two pages shifts an item off both, and the count still matches the last total.
            if page.total < *first_total.get_or_insert(page.total) {
                break;
            }
            if page.is_last {
                return if page.total.is_none_or(|total| total == count) {
                    Ok(kept)
                } else {
                    Err(reply::partial(kind))
                };
            }
        }
        Err(reply::partial(kind))
    }
}
