//! Calls the Hetzner Cloud API with the project's token, and reads its lists page by page.

use std::time::Duration;

use http::Method;
use leeboard_api::node_scaler::SecretKeyRef;
use leeboard_api::node_scaler::hetzner::HetznerConfig;
use leeboard_net::http::Reply;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::HetznerFailure;
use super::{rate_limit, reply};
use crate::context::Context;
use crate::nodes::cloud::{CallRate, CloudClient};

/// Under a third of the project's 3,600 calls an hour.
const CALL_RATE: CallRate = CallRate { one_call_every: Duration::from_secs(4), burst: 250 };
/// 10,000 servers.
const MAX_PAGES: u64 = 200;
/// All the pages of a list. A server takes about 4 KiB.
const MAX_LIST: usize = 64 << 20;

pub(super) struct HetznerClient<'a> {
    pub http: CloudClient<'a>,
    token: &'a SecretKeyRef,
}

impl<'a> HetznerClient<'a> {
    pub fn new(context: &'a Context, config: &'a HetznerConfig) -> Self {
        let http = CloudClient { context, cloud: "Hetzner", endpoint: &config.endpoint, rate: CALL_RATE };
        Self { http, token: &config.spec.token_secret_ref }
    }

    pub async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, HetznerFailure> {
        let reply = self.send(method, path, body).await?;
        self.http.account().parse(reply.body.len(), move || reply::object(&reply)).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, HetznerFailure> {
        let token = self.http.secret(self.token, "token").await.map_err(HetznerFailure::Unsent)?;
        let headers = vec![
            ("authorization".into(), format!("Bearer {token}")),
            ("content-type".into(), "application/json".into()),
        ];
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();

        let project = format!("{} {} {:?}", self.http.endpoint, self.token.name, self.token.key);
        rate_limit::take_call(&project).map_err(HetznerFailure::Unsent)?;
        let reply = self.http.send(method, path, headers, body).await?;
        rate_limit::note_reply(project, &reply.headers);
        Ok(reply)
    }

    /// What `keep` takes from every item of a list, or nothing. `kind` is both the path and the key of the items.
    pub async fn list<T: DeserializeOwned + Send + 'static, K>(
        &self,
        kind: &'static str,
        filters: &[(&str, &str)],
        keep: impl Fn(T) -> Option<K>,
    ) -> Result<Vec<K>, HetznerFailure> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(filters).finish();
        let mut kept = Vec::new();
        let (mut items_read, mut bytes_read) = (0, 0);
        let mut first_total = None;

        for number in 1..=MAX_PAGES {
            let reply = self.send(Method::GET, &format!("/{kind}?{query}&per_page=50&page={number}"), None).await?;
            bytes_read += reply.body.len();
            if bytes_read > MAX_LIST {
                break;
            }

            let page = self.http.account().parse(reply.body.len(), move || reply::page::<T>(&reply, kind)).await?;
            items_read += page.items.len() as u64;
            kept.extend(page.items.into_iter().filter_map(&keep));

            // A deletion between two pages shifts an item off both, and the count still matches the last total.
            if page.total < *first_total.get_or_insert(page.total) {
                break;
            }
            if page.is_last {
                let is_complete = page.total.is_none_or(|total| total == items_read);
                return if is_complete { Ok(kept) } else { Err(reply::partial(kind)) };
            }
        }
        Err(reply::partial(kind))
    }
}
