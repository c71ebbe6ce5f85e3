//! What a cloud sells, and the Node that a pool would get from it.

use std::collections::BTreeMap;

use crate::nodes::NodeTemplate;
use crate::placement::{Node, Taint};
use crate::pod::ResourceAmounts;
use crate::{Note, Quantity, Reason};

#[derive(Clone, Debug, PartialEq)]
pub struct ServerCatalog {
    /// The cloud's name, for messages.
    pub cloud: &'static str,
    pub server_types: Vec<ServerType>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServerType {
    pub name: String,
    /// In the cloud's own word.
    pub architecture: String,
    pub cores: u32,
    /// In the cloud's own word, such as `shared`. An account has one limit for the cores of each kind.
    pub core_kind: String,
    /// An estimate of what the kernel and the kubelet leave for pods. A pool's first Node shows the real amounts.
    pub allocatable: ResourceAmounts,
    /// Where it is sold.
    pub locations: Vec<LocationStock>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LocationStock {
    pub name: String,
    /// True unless the cloud says that it has none there.
    pub in_stock: bool,
    /// Before tax, in the account's currency.
    pub monthly_price: Option<Quantity>,
}

/// What the cloud sells for one pool.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolOffer {
    /// An estimate from the server type, with the labels and taints that Leeboard gives the pool's Nodes.
    pub shape: NodeTemplate,
    /// Only a hint, which orders pools of one priority.
    pub in_stock: bool,
    pub monthly_price: Option<Quantity>,
}

impl ServerType {
    /// Whether the limit on cores that `refused` ran into leaves no room for this type either.
    pub fn is_over_limit_with(&self, refused: &Self) -> bool {
        self.core_kind == refused.core_kind && self.cores >= refused.cores
    }
}

impl ServerCatalog {
    pub fn server_type(&self, name: &str) -> Result<&ServerType, Note> {
        let found = self.server_types.iter().find(|server_type| server_type.name == name);
        found.ok_or_else(|| Reason::PoolInvalid.note(format!("{} has no server type {name}", self.cloud)))
    }

    /// `labels` and `taints` are all that the Node is known to get.
    pub fn offer(
        &self,
        server_type: &ServerType,
        location: &str,
        labels: &BTreeMap<String, String>,
        taints: &[Taint],
    ) -> Result<PoolOffer, Note> {
        let Some(stock) = server_type.locations.iter().find(|stock| stock.name == location) else {
            let message = format!("{} does not sell {} in {location}", self.cloud, server_type.name);
            return Err(Reason::PoolInvalid.note(message));
        };

        let node = Node { labels: labels.iter().collect(), taints: taints.to_vec(), ..Node::default() };
        let shape = NodeTemplate { node, allocatable: Some(server_type.allocatable.clone()) };
        Ok(PoolOffer { shape, in_stock: stock.in_stock, monthly_price: stock.monthly_price })
    }
}
