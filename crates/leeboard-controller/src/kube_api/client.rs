//! The one way to call the API server outside watches. Every call has a deadline, and only the leader writes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::core::params::ListParams;
use kube::core::{ListMeta, Request};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};

use super::error::CallError;
use super::path::{Collection, ObjectPath, is_name};
use super::write::WriteRequest;
use crate::limiter::Limiter;

const DEADLINE: Duration = Duration::from_secs(10);
const PAGE_ITEMS: u32 = 500;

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

    pub async fn get<T: DeserializeOwned>(&self, object: &ObjectPath) -> Result<T, CallError> {
        let request = http::Request::get(object.as_str()).body(Vec::new()).map_err(CallError::unanswered)?;
        let text = self.call(request, DEADLINE).await?;
        serde_json::from_str(&text).map_err(CallError::unanswered)
    }

    /// `None` if the object does not exist.
    pub async fn find<T: DeserializeOwned>(&self, object: &ObjectPath) -> Result<Option<T>, CallError> {
        match self.get(object).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    /// As [`Self::find`], for a name that Kubernetes has not checked. One that no object could have is not asked for.
    pub async fn find_named<T: DeserializeOwned>(
        &self,
        collection: &Collection,
        name: &str,
    ) -> Result<Option<T>, CallError> {
        if is_name(name) { self.find(&collection.object(name)).await } else { Ok(None) }
    }

    /// Hands over each item that the selectors in `params` match, a page at a time.
    pub async fn list<T: DeserializeOwned>(
        &self,
        collection: &Collection,
        params: ListParams,
        mut each: impl FnMut(T),
    ) -> Result<(), CallError> {
        #[derive(serde::Deserialize)]
        struct ListPage<T> {
            metadata: ListMeta,
            items: Vec<T>,
        }

        let mut params = params.limit(PAGE_ITEMS);
        loop {
            let request = Request::new(collection.as_str()).list(&params).map_err(CallError::unanswered)?;
            let page = serde_json::from_str(&self.call(request, DEADLINE).await?);
            let ListPage { metadata, items } = page.map_err(CallError::unanswered)?;
            items.into_iter().for_each(&mut each);

            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    /// Writes as the leader, with a deadline that falls within the tenure. Returns the reply's text.
    pub async fn write(&self, write: WriteRequest) -> Result<String, CallError> {
        let _under_way = self.writes.read().await;
        let left = self.tenure_left().ok_or_else(|| CallError::unanswered("this replica does not hold the Lease"))?;
        let limit = left.min(DEADLINE);
        self.call(write.into_http(limit)?, limit).await
    }

    /// Writes the Lease or the webhook's Secret. Any replica may, because each such write names the version it replaces.
    pub async fn write_shared(&self, write: WriteRequest) -> Result<String, CallError> {
        self.call(write.into_http(DEADLINE)?, DEADLINE).await
    }

    async fn call(&self, request: http::Request<Vec<u8>>, limit: Duration) -> Result<String, CallError> {
        match tokio::time::timeout(limit, self.client.request_text(request)).await {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(kube::Error::Api(status))) => Err(CallError { code: Some(status.code), message: status.message }),
            Ok(Err(error)) => Err(CallError::unanswered(error)),
            Err(_) => Err(CallError::timed_out(limit)),
        }
    }
}

#[cfg(test)]
mod tests {
    use kube::client::Body;
    use serde_json::json;

    use super::*;
    use crate::kube_api::{Kind, MetadataOnly};

    /// A client of a server whose lists have two pages, and the URIs that it was asked for.
    fn client() -> (LeaderClient, Arc<Mutex<Vec<String>>>) {
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let uris = asked.clone();
        let server = tower::service_fn(move |request: http::Request<Body>| {
            let uri = request.uri().to_string();
            let (name, token) = if uri.contains("continue=") { ("second", "") } else { ("first", "more") };
            let page = json!({"metadata": {"continue": token}, "items": [{"metadata": {"name": name}}]});
            uris.lock().push(uri);
            std::future::ready(std::io::Result::Ok(http::Response::new(Body::from(page.to_string().into_bytes()))))
        });
        (LeaderClient::new(kube::Client::new(server, "shop")), asked)
    }

    #[tokio::test]
    async fn a_list_keeps_its_selector_through_every_page() {
        let ((api, asked), mut names) = (client(), Vec::new());
        let add = |pod: MetadataOnly| names.push(pod.name().to_owned());
        api.list(&Kind::POD.all(), ListParams::default().labels("app=web"), add).await.unwrap();

        assert_eq!(names, ["first", "second"]);
        let first = "/api/v1/pods?&labelSelector=app%3Dweb&limit=500";
        assert_eq!(*asked.lock(), [first.to_owned(), format!("{first}&continue=more")]);
    }

    #[tokio::test]
    async fn neither_a_followers_write_nor_an_impossible_name_is_sent() {
        let ((api, asked), pods) = (client(), Kind::POD.within("shop"));
        assert!(api.write(pods.create(&json!({}))).await.is_err());
        assert!(api.find_named::<MetadataOnly>(&pods, "../secrets/key").await.unwrap().is_none());
        assert!(asked.lock().is_empty());
    }
}
