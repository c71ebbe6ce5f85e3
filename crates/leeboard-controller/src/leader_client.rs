//! The one way to call the API server outside watches. Every call has a deadline, and only the leader writes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Method;
use leeboard_core::{Note, Reason};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};

use crate::limiter::Limiter;

const DEADLINE: Duration = Duration::from_secs(10);
pub const FIELD_MANAGER: &str = "leeboard";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    /// The HTTP status, if the API server answered.
    pub code: Option<u16>,
    pub message: String,
}

impl CallError {
    pub fn unanswered(cause: impl ToString) -> Self {
        Self { code: None, message: cause.to_string() }
    }

    pub fn timed_out(limit: Duration) -> Self {
        Self::unanswered(format!("the API server gave no answer in {limit:.0?}"))
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    pub fn note(&self, doing: impl std::fmt::Display) -> Note {
        Reason::ApiError.note(format!("cannot {doing}: {self}"))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Create,
    Replace,
    MergePatch,
    JsonPatch,
    /// Server-side apply, which takes over fields from other managers.
    Apply,
    /// The body is the options.
    Delete,
}

#[derive(Clone)]
pub struct LeaderClient {
    client: kube::Client,
    /// Until when this replica may write.
    tenure: Arc<Mutex<Option<Instant>>>,
    /// Each write holds this for reading while it is under way.
    writes: Arc<RwLock<()>>,
    /// For PodScalers' statuses, of which a start or an outage makes one for each object at once.
    pub statuses: Limiter,
    /// Apart from those, so that a flood of Events holds back no status.
    pub events: Limiter,
}

impl LeaderClient {
    pub fn new(client: kube::Client) -> Self {
        let [statuses, events] = std::array::from_fn(|_| Limiter::new(8, Duration::from_secs(1)));
        Self { client, tenure: Arc::default(), writes: Arc::default(), statuses, events }
    }

    /// A client for another cluster, which may write only while this one may.
    pub fn toward(&self, client: kube::Client) -> Self {
        Self { client, ..self.clone() }
    }

    /// For watches.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    pub fn set_tenure(&self, end: Option<Instant>) {
        *self.tenure.lock() = end;
    }

    /// `None` unless this replica leads.
    pub fn tenure_left(&self) -> Option<Duration> {
        self.tenure
            .lock()
            .and_then(|end| end.checked_duration_since(Instant::now()))
            .filter(|left| left.as_millis() > 0)
    }

    pub fn leads(&self) -> bool {
        self.tenure_left().is_some()
    }

    /// Waits for the writes under way. Later ones wait for as long as the guard lives.
    pub async fn close(&self) -> OwnedRwLockWriteGuard<()> {
        self.writes.clone().write_owned().await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, CallError> {
        let text = self.call(http::Request::get(path), Vec::new(), DEADLINE).await?;
        serde_json::from_str(&text).map_err(CallError::unanswered)
    }

    /// `None` if the object does not exist.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, CallError> {
        self.get(path).await.map(Some).or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
    }

    /// As [`Self::find`], for a name that Kubernetes has not checked. One that no object could have is not asked for.
    pub async fn find_named<T: DeserializeOwned>(&self, collection: &str, name: &str) -> Result<Option<T>, CallError> {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || ".:_-".contains(c));
        if is_name { self.find(&format!("{collection}/{name}")).await } else { Ok(None) }
    }

    /// Hands over each item of a list, a page at a time.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, mut each: impl FnMut(T)) -> Result<(), CallError> {
        #[derive(serde::Deserialize)]
        struct ListPage<T> {
            metadata: kube::core::ListMeta,
            items: Vec<T>,
        }
        let (joint, mut token) = (if path.contains('?') { '&' } else { '?' }, String::new());
        loop {
            let ListPage { metadata, items } = self.get(&format!("{path}{joint}limit=500&continue={token}")).await?;
            items.into_iter().for_each(&mut each);
            let Some(next) = metadata.continue_.filter(|next| !next.is_empty()) else { return Ok(()) };
            token = next;
        }
    }

    /// Writes as the leader, with a deadline that falls within the tenure. Returns the reply's text.
    pub async fn write(&self, verb: Verb, path: &str, body: &impl Serialize) -> Result<String, CallError> {
        let _under_way = self.writes.read().await;
        let left = self.tenure_left().ok_or_else(|| CallError::unanswered("this replica does not hold the Lease"))?;
        self.send(verb, path, body, left.min(DEADLINE)).await
    }

    /// Writes the Lease or the webhook's Secret. Any replica may, because each such write names the version it replaces.
    pub async fn write_shared(&self, verb: Verb, path: &str, body: &impl Serialize) -> Result<String, CallError> {
        self.send(verb, path, body, DEADLINE).await
    }

    async fn send(&self, verb: Verb, path: &str, body: &impl Serialize, limit: Duration) -> Result<String, CallError> {
        let (method, content_type, force) = match verb {
            Verb::Create => (Method::POST, "application/json", ""),
            Verb::Replace => (Method::PUT, "application/json", ""),
            Verb::Delete => (Method::DELETE, "application/json", ""),
            Verb::MergePatch => (Method::PATCH, "application/merge-patch+json", ""),
            Verb::JsonPatch => (Method::PATCH, "application/json-patch+json", ""),
            Verb::Apply => (Method::PATCH, "application/apply-patch+yaml", "&force=true"),
        };
        let joint = if path.contains('?') { '&' } else { '?' };
        let request = http::Request::builder()
            .method(method)
            // The API server is told the deadline too, so that it gives up on a write that nobody waits for.
            .uri(format!("{path}{joint}fieldManager={FIELD_MANAGER}{force}&timeout={}ms", limit.as_millis()))
            .header(http::header::CONTENT_TYPE, content_type);
        self.call(request, serde_json::to_vec(body).map_err(CallError::unanswered)?, limit).await
    }

    async fn call(&self, request: http::request::Builder, body: Vec<u8>, limit: Duration) -> Result<String, CallError> {
        let request = request.body(body).map_err(CallError::unanswered)?;
        match tokio::time::timeout(limit, self.client.request_text(request)).await {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(kube::Error::Api(status))) => Err(CallError { code: Some(status.code), message: status.message }),
            Ok(Err(error)) => Err(CallError::unanswered(error)),
            Err(_) => Err(CallError::timed_out(limit)),
        }
    }
}
