//! The parts of Hetzner's objects that Leeboard reads, and what they are in the planner's terms.

use std::collections::BTreeMap;

use jiff::Timestamp;
use leeboard_api::marks;
use leeboard_core::nodes::servers::{CloudId, CloudServer, LocationStock, ServerType};
use leeboard_core::{Note, Quantity};
use leeboard_net::http::Reply;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::error::HetznerError;
use super::reply;

#[derive(Deserialize)]
pub(super) struct HetznerServer {
    id: u64,
    name: String,
    status: String,
    created: Timestamp,
    pub labels: BTreeMap<String, String>,
    load_balancers: Option<Vec<IgnoredAny>>,
    protection: Option<HetznerProtection>,
}

#[derive(Deserialize)]
struct HetznerProtection {
    delete: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct HetznerServerType {
    name: String,
    cores: u32,
    /// `shared` or `dedicated`.
    cpu_type: Option<String>,
    /// In GiB.
    memory: f64,
    /// In GB.
    disk: f64,
    architecture: String,
    locations: Vec<HetznerLocation>,
    prices: Option<Vec<HetznerPrice>>,
}

#[derive(Deserialize)]
struct HetznerPrice {
    location: String,
    price_monthly: HetznerAmount,
}

#[derive(Deserialize)]
struct HetznerAmount {
    /// A decimal, before tax.
    net: String,
}

#[derive(Deserialize)]
struct HetznerLocation {
    name: String,
    available: Option<bool>,
}

/// A network, firewall, placement group or image.
#[derive(Deserialize)]
pub(super) struct HetznerResource {
    pub id: u64,
    /// Of a placement group.
    servers: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
pub(super) struct PlacementGroupReply {
    pub placement_group: HetznerResource,
}

/// Work that Hetzner does in the background, such as starting a server.
#[derive(Deserialize)]
pub(super) struct HetznerAction {
    pub id: u64,
    pub status: String,
    pub error: Option<HetznerError>,
}

#[derive(Deserialize)]
pub(super) struct CreateServerReply {
    pub action: HetznerAction,
    pub next_actions: Option<Vec<HetznerAction>>,
}

#[derive(Deserialize)]
pub(super) struct ActionsReply {
    pub actions: Vec<HetznerAction>,
}

#[derive(Deserialize)]
pub(super) struct ServerReply {
    pub server: HetznerServer,
}

impl HetznerResource {
    pub fn server_count(&self) -> usize {
        self.servers.as_ref().map_or(0, Vec::len)
    }
}

impl HetznerServer {
    pub fn is_protected(&self) -> bool {
        self.protection.as_ref().is_some_and(|protection| protection.delete == Some(true))
    }

    pub fn is_deleting(&self) -> bool {
        self.status == "deleting"
    }

    pub fn into_server(mut self) -> CloudServer {
        CloudServer {
            id: CloudId::new(self.id),
            pool: self.labels.remove(marks::POOL).unwrap_or_default(),
            created: self.created,
            joined: self.labels.contains_key(marks::JOINED),
            load_balanced: self.load_balancers.as_ref().is_some_and(|ids| !ids.is_empty()),
            deleting: self.is_deleting(),
            name: self.name,
            node: None,
        }
    }
}

impl HetznerServerType {
    pub fn into_server_type(self) -> ServerType {
        // The kernel and the kubelet keep some memory and disk.
        let memory_bytes = self.memory * f64::from(1 << 30) * 0.93;
        let disk_bytes = self.disk * 1e9 * 0.85;
        let allocatable = vec![
            ("cpu".into(), Quantity::whole(self.cores.into())),
            ("memory".into(), Quantity::whole(memory_bytes as i64)),
            ("ephemeral-storage".into(), Quantity::whole(disk_bytes as i64)),
            ("pods".into(), Quantity::whole(110)),
        ];

        let stock = |HetznerLocation { name, available }| {
            let price = self.prices.iter().flatten().find(|price| price.location == name);
            let monthly_price = price.and_then(|price| price.price_monthly.net.parse().ok());
            LocationStock { name, in_stock: available != Some(false), monthly_price }
        };
        let locations = self.locations.into_iter().map(stock).collect();

        let kind_by_name = if self.name.starts_with("ccx") { "dedicated" } else { "shared" };
        let core_kind = self.cpu_type.unwrap_or_else(|| kind_by_name.into());
        ServerType {
            name: self.name,
            architecture: self.architecture,
            cores: self.cores,
            core_kind,
            allocatable,
            locations,
        }
    }
}

/// Reads a reply as each thing that is asked of Hetzner, and gives the number of items in it.
pub fn read_as_each(reply: &Reply) -> [Result<usize, Note>; 6] {
    let counts = [
        reply::page::<HetznerServer>(reply, "servers").map(|page| page.items.len()),
        reply::page::<HetznerServerType>(reply, "server_types").map(|page| page.items.len()),
        reply::page::<HetznerResource>(reply, "images").map(|page| page.items.len()),
        reply::object(reply).map(|ActionsReply { actions }| actions.len()),
        reply::object(reply)
            .map(|CreateServerReply { next_actions, .. }| 1 + next_actions.map_or(0, |next| next.len())),
        reply::object(reply).map(|ServerReply { .. }| 1),
    ];
    counts.map(|count| count.map_err(Note::from))
}
