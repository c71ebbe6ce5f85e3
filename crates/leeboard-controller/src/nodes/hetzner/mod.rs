//! Hetzner Cloud, as a [`Cloud`].

mod client;
mod error;
mod objects;
mod order;
mod rate_limit;
mod reply;

pub use objects::read_as_each;

use futures::FutureExt;
use futures::future::BoxFuture;
use http::Method;
use leeboard_api::marks;
use leeboard_api::node_scaler::CloudConfig;
use leeboard_api::node_scaler::hetzner::HetznerConfig;
use leeboard_core::Note;
use leeboard_core::nodes::servers::{CloudId, CloudServer, OrderOutcome, ServerOrder, ServerType};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use self::client::HetznerClient;
use self::error::HetznerFailure;
use self::objects::{HetznerServer, HetznerServerType, ServerReply};
use super::cloud::{Cloud, CloudCall, ServerChange, ServerOwner};
use crate::context::Context;

pub(super) struct HetznerCloud<'a> {
    config: &'a HetznerConfig,
    client: HetznerClient<'a>,
}

impl<'a> HetznerCloud<'a> {
    pub fn new(context: &'a Context, config: &'a HetznerConfig) -> Self {
        Self { config, client: HetznerClient::new(context, config) }
    }

    /// The server at this path as it is now, if it exists and still is the owner's.
    async fn find(&self, owner: &ServerOwner, path: &str) -> Result<Option<HetznerServer>, HetznerFailure> {
        match self.client.call(Method::GET, path, None).await {
            Ok(ServerReply { server }) => Ok(owner.owns(&server.labels).then_some(server)),
            Err(failure) if failure.is_not_found() => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    async fn change(&self, method: Method, path: &str, body: Option<&Value>) -> Result<ServerChange, Note> {
        match self.client.call::<IgnoredAny>(method, path, body).await {
            Ok(_) => Ok(ServerChange::Made),
            Err(failure) if failure.is_not_found() => Ok(ServerChange::Needless),
            Err(failure) if failure.is_about_one_server() => Ok(ServerChange::Refused(failure.note().message)),
            Err(failure) => Err(failure.note()),
        }
    }
}

fn server_path(server: &CloudId) -> String {
    format!("/servers/{}", server.as_str())
}

impl Cloud for HetznerCloud<'_> {
    fn name(&self) -> &'static str {
        self.client.http.cloud
    }

    fn config(&self) -> &CloudConfig {
        &self.config.cloud
    }

    fn server_id(&self, provider_id: &str) -> Option<CloudId> {
        let id: u64 = provider_id.strip_prefix("hcloud://")?.parse().ok()?;
        Some(CloudId::new(id))
    }

    fn node_labels(&self, server_type: &ServerType, location: &str) -> Vec<(&'static str, String)> {
        let architecture = if server_type.architecture == "arm" { "arm64" } else { "amd64" };
        vec![
            ("kubernetes.io/os", "linux".into()),
            ("kubernetes.io/arch", architecture.into()),
            ("node.kubernetes.io/instance-type", server_type.name.clone()),
            ("topology.kubernetes.io/region", location.into()),
            ("csi.hetzner.cloud/location", location.into()),
            ("instance.hetzner.cloud/provided-by", "cloud".into()),
        ]
    }

    fn server_types(&self) -> CloudCall<'_, Vec<ServerType>> {
        Box::pin(async move {
            let convert = |server_type: HetznerServerType| Some(server_type.into_server_type());
            Ok(self.client.list("server_types", &[], convert).await?)
        })
    }

    fn servers<'a>(&'a self, owner: &'a ServerOwner) -> CloudCall<'a, Vec<CloudServer>> {
        Box::pin(async move {
            let selector = owner.selector().map(|(key, value)| format!("{key}={value}")).join(",");
            let filters = [("label_selector", selector.as_str()), ("sort", "id:asc")];
            let if_owned = |server: HetznerServer| owner.owns(&server.labels).then(|| server.into_server());
            Ok(self.client.list("servers", &filters, if_owned).await?)
        })
    }

    fn create<'a>(
        &'a self,
        owner: &'a ServerOwner,
        order: &'a ServerOrder,
        pool: usize,
        server_type: &'a ServerType,
    ) -> BoxFuture<'a, OrderOutcome> {
        Box::pin(async move {
            match order::request(&self.client, self.config, owner, order, pool, server_type).await {
                Ok(request) => order::send(&self.client, &request).await,
                Err(outcome) => outcome,
            }
        })
    }

    fn follow<'a>(&'a self, orders: &'a [ServerOrder]) -> CloudCall<'a, Vec<OrderOutcome>> {
        order::follow(&self.client, orders).boxed()
    }

    fn mark_joined<'a>(&'a self, owner: &'a ServerOwner, server: &'a CloudId) -> CloudCall<'a, ServerChange> {
        Box::pin(async move {
            let path = server_path(server);
            let Some(HetznerServer { mut labels, .. }) = self.find(owner, &path).await? else {
                return Ok(ServerChange::Needless);
            };

            labels.insert(marks::JOINED.into(), "true".into());
            self.change(Method::PUT, &path, Some(&json!({"labels": labels}))).await
        })
    }

    fn delete<'a>(&'a self, owner: &'a ServerOwner, server: &'a CloudId) -> CloudCall<'a, ServerChange> {
        Box::pin(async move {
            let path = server_path(server);
            match self.find(owner, &path).await?.filter(|found| !found.is_deleting()) {
                None => Ok(ServerChange::Needless),
                Some(found) if found.is_protected() => Ok(ServerChange::Refused("it has delete protection".into())),
                Some(_) => self.change(Method::DELETE, &path, None).await,
            }
        })
    }
}
