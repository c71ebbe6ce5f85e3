//! The few things that Leeboard asks of Hetzner. Only servers with this cluster's and this NodeScaler's labels are seen.

use std::collections::BTreeMap;

use http::Method;
use jiff::Timestamp;
use leeboard_api::marks;
use leeboard_api::node_scaler::{Blueprint, NameOrId};
use leeboard_core::nodes::NodeTemplate;
use leeboard_core::nodes::servers::{Listing, Offer, OrderOutcome, Server, ServerOrder};
use leeboard_core::placement::Node;
use leeboard_core::{Note, Quantity, Reason};
use leeboard_net::http::Reply;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::client::{ApiError, Client, Failure};
use super::reply;

const MAX_USER_DATA: usize = 32 << 10;

pub(super) struct Project<'a> {
    pub client: Client<'a>,
    /// The UID of `kube-system`.
    pub cluster: &'a str,
    pub scaler: &'a str,
}

#[derive(Deserialize)]
struct Listed {
    id: u64,
    name: String,
    status: String,
    created: Timestamp,
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Named {
    id: u64,
}

#[derive(Deserialize)]
struct Action {
    id: u64,
    status: String,
    error: Option<ApiError>,
}

#[derive(Deserialize)]
struct Created {
    action: Action,
    next_actions: Option<Vec<Action>>,
}

#[derive(Deserialize)]
struct Actions {
    actions: Vec<Action>,
}

#[derive(Deserialize)]
struct Found {
    server: Listed,
}

#[derive(Clone, Deserialize)]
pub(super) struct ServerType {
    pub name: String,
    cores: i64,
    /// In GiB.
    memory: f64,
    /// In GB.
    disk: f64,
    architecture: String,
    locations: Vec<Stocked>,
}

#[derive(Clone, Deserialize)]
struct Stocked {
    name: String,
    available: Option<bool>,
}

impl ServerType {
    /// `labels` are those that Leeboard gives the pool's Nodes.
    pub fn offer(&self, blueprint: &Blueprint, mut labels: BTreeMap<String, String>) -> Result<Offer, Note> {
        let (name, location) = (&self.name, &blueprint.location);
        let stocked = self.locations.iter().find(|one| one.name == *location);
        let stocked =
            stocked.ok_or_else(|| Reason::PoolInvalid.note(format!("Hetzner does not sell {name} in {location}")))?;
        let usual = [
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", if self.architecture == "arm" { "arm64" } else { "amd64" }),
            ("node.kubernetes.io/instance-type", name),
            ("topology.kubernetes.io/region", location),
            ("csi.hetzner.cloud/location", location),
        ];
        for (key, value) in usual {
            labels.entry(key.into()).or_insert(value.into());
        }
        // The kernel and the kubelet keep some memory and disk. The pool's first Node shows how much.
        let bytes = |amount: f64| Quantity::whole(amount as i64);
        let allocatable = [
            ("cpu", Quantity::whole(self.cores)),
            ("memory", bytes(self.memory * f64::from(1 << 30) * 0.93)),
            ("ephemeral-storage", bytes(self.disk * 1e9 * 0.85)),
            ("pods", Quantity::whole(110)),
        ];
        let node = Node { labels: labels.iter().collect(), taints: blueprint.taints.clone(), ..Node::default() };
        let shape =
            NodeTemplate { node, allocatable: Some(allocatable.map(|(name, amount)| (name.into(), amount)).into()) };
        Ok(Offer { shape, in_stock: stocked.available != Some(false) })
    }
}

/// What some actions have come to.
fn progress(actions: impl IntoIterator<Item = Action>) -> OrderOutcome {
    let mut running = Vec::new();
    for Action { id, status, error } in actions {
        match (status.as_str(), error.unwrap_or_default()) {
            ("success", _) => {}
            ("error", error) if error.is_stock_out() => {
                return OrderOutcome::SoldOut(format!("Hetzner could not place it ({})", error.describe()));
            }
            // The limit is the project's, so it is no cause to try another pool.
            ("error", error) if error.code == "resource_limit_exceeded" => {
                let why = "a new server passed the project's limits; ask Hetzner to raise them";
                return OrderOutcome::Refused(Reason::AccountLimit.note(why));
            }
            ("error", error) => return OrderOutcome::Failed(error.describe()),
            _ => running.push(id),
        }
    }
    OrderOutcome::Created(running)
}

/// Reads a reply as each thing that is asked of Hetzner, and gives the number of items in it.
pub fn read_as_each(reply: &Reply) -> [Result<usize, Note>; 6] {
    let counts = [
        reply::page::<Listed>(reply, "servers").map(|page| page.items.len()),
        reply::page::<ServerType>(reply, "server_types").map(|page| page.items.len()),
        reply::page::<Named>(reply, "images").map(|page| page.items.len()),
        reply::object(reply).map(|Actions { actions }| actions.len()),
        reply::object(reply).map(|Created { next_actions, .. }| 1 + next_actions.map_or(0, |next| next.len())),
        reply::object(reply).map(|Found { .. }| 1),
    ];
    counts.map(|count| count.map_err(|failure| failure.note()))
}

impl Project<'_> {
    fn is_ours(&self, server: &Listed) -> bool {
        let has = |key: &str, value: &str| server.labels.get(key).is_some_and(|own| own == value);
        has(marks::CLUSTER, self.cluster)
            && has(marks::NODE_SCALER, self.scaler)
            && server.labels.contains_key(marks::POOL)
    }

    pub async fn listing(&self) -> Result<Listing, Failure> {
        let (at, selector) =
            (Timestamp::now(), format!("{}={},{}={}", marks::CLUSTER, self.cluster, marks::NODE_SCALER, self.scaler));
        let server = |Listed { id, name, status, created, mut labels }: Listed| {
            let (pool, joined) = (labels.remove(marks::POOL).unwrap_or_default(), labels.contains_key(marks::JOINED));
            Server { id, name, pool, created, joined, deleting: status == "deleting", node: None }
        };
        let ours = |listed: Listed| self.is_ours(&listed).then(|| server(listed));
        let servers = self.client.list("servers", &[("label_selector", &selector), ("sort", "id:asc")], ours).await?;
        Ok(Listing { at, servers })
    }

    pub async fn server_types(&self) -> Result<Vec<ServerType>, Failure> {
        self.client.list("server_types", &[], Some).await
    }

    /// The id of a network, firewall, placement group or image.
    async fn id(&self, kind: &'static str, wanted: &NameOrId, filters: &[(&str, &str)]) -> Result<u64, OrderOutcome> {
        let name = match wanted {
            NameOrId::Id(id) => return Ok(*id),
            NameOrId::Name(name) => name,
        };
        if let Ok(id) = name.parse() {
            return Ok(id);
        }
        let by = if name.contains('=') { "label_selector" } else { "name" };
        // Nothing has been ordered yet, so a failure here leaves no doubt.
        let found = self.client.list(kind, &[&[(by, name.as_str())], filters].concat(), |Named { id }| Some(id)).await;
        found
            .map_err(|failure| OrderOutcome::Refused(failure.note()))?
            .first()
            .copied()
            .ok_or_else(|| OrderOutcome::Invalid(format!("none of the project's {kind} is {name:?}")))
    }

    async fn request(
        &self,
        order: &ServerOrder,
        blueprint: &Blueprint,
        server_type: &ServerType,
    ) -> Result<Value, OrderOutcome> {
        let spec = &self.client.provider.spec;
        let mut labels = spec.server_labels.clone().unwrap_or_default();
        let own = [(marks::CLUSTER, self.cluster), (marks::NODE_SCALER, self.scaler), (marks::POOL, &order.pool)];
        labels.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let public = spec.public_net.clone().unwrap_or_default();
        let mut request = json!({
            "name": order.name,
            "server_type": blueprint.server_type,
            "location": blueprint.location,
            "labels": labels,
            "ssh_keys": spec.ssh_keys.as_deref().unwrap_or_default(),
            "public_net": {"enable_ipv4": public.ipv4 != Some(false), "enable_ipv6": public.ipv6 != Some(false)},
        });
        request["image"] = match &blueprint.image {
            NameOrId::Name(name) if !name.contains('=') => name.clone(),
            image => {
                let newest = [
                    ("architecture", server_type.architecture.as_str()),
                    ("status", "available"),
                    ("sort", "created:desc"),
                ];
                self.id("images", image, &newest).await?.to_string()
            }
        }
        .into();
        let (mut networks, mut firewalls) = (Vec::new(), Vec::new());
        for network in spec.networks.iter().flatten() {
            networks.push(self.id("networks", network, &[]).await?);
        }
        for firewall in spec.firewalls.iter().flatten() {
            firewalls.push(json!({"firewall": self.id("firewalls", firewall, &[]).await?}));
        }
        (request["networks"], request["firewalls"]) = (networks.into(), firewalls.into());
        if let Some(group) = &spec.placement_group {
            request["placement_group"] = self.id("placement_groups", group, &[]).await?.into();
        }
        if let Some(reference) = &blueprint.user_data {
            let user_data = self.client.secret(reference, "cloud-init").await.map_err(OrderOutcome::Refused)? + "\n";
            if user_data.len() > MAX_USER_DATA {
                return Err(OrderOutcome::Invalid(format!(
                    "the user data in Secret {} is over 32 KiB",
                    reference.name
                )));
            }
            request["user_data"] = user_data.into();
        }
        Ok(request)
    }

    pub async fn create(&self, order: &ServerOrder, blueprint: &Blueprint, server_type: &ServerType) -> OrderOutcome {
        let request = match self.request(order, blueprint, server_type).await {
            Ok(request) => request,
            Err(outcome) => return outcome,
        };
        match self.client.call(Method::POST, "/servers", Some(&request)).await {
            // The server exists even if an action has failed already, so that is left for `follow` to report.
            Ok(Created { action, next_actions }) => OrderOutcome::Created(
                [action].iter().chain(next_actions.iter().flatten()).map(|action| action.id).collect(),
            ),
            Err(failure) => failure.outcome(),
        }
    }

    /// What the actions of each order have come to, in one call for every 25 actions.
    pub async fn follow(&self, orders: &[&ServerOrder]) -> Result<Vec<OrderOutcome>, Failure> {
        let ids: Vec<String> = orders.iter().flat_map(|order| &order.actions).map(|id| format!("id={id}")).collect();
        let mut known = BTreeMap::new();
        for some in ids.chunks(25) {
            let Actions { actions } =
                self.client.call(Method::GET, &format!("/actions?{}", some.join("&")), None).await?;
            known.extend(actions.into_iter().map(|action| (action.id, action)));
        }
        Ok(orders.iter().map(|order| progress(order.actions.iter().filter_map(|id| known.remove(id)))).collect())
    }

    /// The server as it is now, if it exists and still is ours.
    async fn find(&self, id: u64) -> Result<Option<Listed>, Failure> {
        match self.client.call(Method::GET, &format!("/servers/{id}"), None).await {
            Ok(Found { server }) => Ok(Some(server).filter(|server| self.is_ours(server))),
            Err(failure) => {
                if failure.is_not_found() {
                    Ok(None)
                } else {
                    Err(failure)
                }
            }
        }
    }

    pub async fn mark_joined(&self, id: u64) -> Result<(), Failure> {
        let Some(Listed { mut labels, .. }) = self.find(id).await? else { return Ok(()) };
        labels.insert(marks::JOINED.into(), "true".into());
        self.client
            .call::<IgnoredAny>(Method::PUT, &format!("/servers/{id}"), Some(&json!({"labels": labels})))
            .await
            .map(drop)
    }

    /// Says whether this call deleted it.
    pub async fn delete(&self, id: u64) -> Result<bool, Failure> {
        if self.find(id).await?.is_none_or(|server| server.status == "deleting") {
            return Ok(false);
        }
        let deleted = self.client.call::<IgnoredAny>(Method::DELETE, &format!("/servers/{id}"), None).await;
        deleted.map(|_| true).or_else(|failure| if failure.is_not_found() { Ok(false) } else { Err(failure) })
    }
}
