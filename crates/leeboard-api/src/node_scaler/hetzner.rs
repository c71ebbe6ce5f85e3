//! The fields of the Hetzner provider.

use std::borrow::Cow;
use std::collections::BTreeMap;

use leeboard_fields::check_url;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::PoolSpec;
use super::cloud::{CloudConfig, RepairSpec, SecretKeyRef, check_labels};
use crate::{Invalid, Span};

const DEFAULT_ENDPOINT: &str = "https://api.hetzner.cloud/v1";
/// How many servers a placement group holds.
pub const PLACEMENT_GROUP_SIZE: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HetznerSpec {
    /// A read and write token for the project. The default key is token.
    pub token_secret_ref: SecretKeyRef,
    /// Default: https://api.hetzner.cloud/v1.
    #[schemars(length(min = 1, max = 2048))]
    pub endpoint: Option<String>,
    #[serde(flatten)]
    pub boot: BootSpec,
    #[schemars(length(max = 8))]
    pub networks: Option<Vec<NameOrId>>,
    #[schemars(length(max = 8))]
    pub firewalls: Option<Vec<NameOrId>>,
    #[schemars(length(max = 32))]
    pub ssh_keys: Option<Vec<NameOrId>>,
    pub public_net: Option<PublicNetSpec>,
    /// Put on each server beside Leeboard's own.
    #[schemars(extend("maxProperties" = 32))]
    pub server_labels: Option<BTreeMap<String, String>>,
    /// A server that is no Ready Node by then is deleted. Default: 10m.
    pub join_timeout: Option<Span>,
    /// Before a sold-out pool is tried again. Default: 2m.
    pub retry_after: Option<Span>,
    /// Replaces servers whose Nodes are dead. Absent, they are only reported.
    pub repair: Option<RepairSpec>,
}

/// What a server starts from. A pool's own replaces the provider's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BootSpec {
    /// A name, an id, or a label selector with an = in it, which takes the newest match.
    pub image: Option<NameOrId>,
    /// What makes the server join the cluster, up to 32 KiB. The default key is cloud-init.
    pub user_data_secret_ref: Option<SecretKeyRef>,
    /// A name, an id, or a label selector, which takes the first match that has room. A group holds 10 servers.
    pub placement_group: Option<NameOrId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PublicNetSpec {
    /// Default: true.
    pub ipv4: Option<bool>,
    /// Default: true.
    pub ipv6: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum NameOrId {
    Id(u64),
    Name(String),
}

impl NameOrId {
    /// Whether it is a label selector, and so may match several.
    pub fn is_selector(&self) -> bool {
        matches!(self, Self::Name(name) if name.contains('='))
    }
}

impl JsonSchema for NameOrId {
    fn inline_schema() -> bool {
        true
    }
    fn schema_name() -> Cow<'static, str> {
        "NameOrId".into()
    }
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true, "minLength": 1, "maxLength": 512, "minimum": 1})
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HetznerServerSpec {
    /// Such as ccx33.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9-]+$"))]
    pub server_type: String,
    /// Such as nbg1.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9-]+$"))]
    pub location: String,
    #[serde(flatten)]
    pub boot: BootSpec,
}

/// The provider as the controller uses it.
#[derive(Clone, Debug, PartialEq)]
pub struct HetznerConfig {
    pub cloud: CloudConfig,
    pub spec: HetznerSpec,
    pub endpoint: String,
    /// One for each pool.
    pub boots: Vec<BootConfig>,
}

/// What one pool's servers start from.
#[derive(Clone, Debug, PartialEq)]
pub struct BootConfig {
    pub image: NameOrId,
    pub user_data: Option<SecretKeyRef>,
    pub placement_group: Option<NameOrId>,
}

impl HetznerSpec {
    pub(super) fn resolve(&self, pools: &[PoolSpec]) -> Result<HetznerConfig, Invalid> {
        let in_provider = |invalid: Invalid| invalid.within("spec.provider.hetzner");
        let endpoint = self.endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/').to_owned();
        check_url("endpoint", &endpoint).map_err(in_provider)?;
        check_labels("serverLabels", &self.server_labels).map_err(in_provider)?;
        let mut cloud =
            CloudConfig::new(self.join_timeout, self.retry_after, self.repair.as_ref()).map_err(in_provider)?;

        let mut boots = Vec::new();
        for (index, pool) in pools.iter().enumerate() {
            let in_pool = |invalid: Invalid| invalid.within(format!("spec.pools[{index}]"));
            let server = pool.hetzner.as_ref().map(|own| (own.server_type.as_str(), own.location.as_str()));
            cloud.add_pool(pool, "hetzner", server).map_err(in_pool)?;
            boots.push(self.boot_of(pool).map_err(in_pool)?);
        }

        Ok(HetznerConfig { cloud, spec: self.clone(), endpoint, boots })
    }

    fn boot_of(&self, pool: &PoolSpec) -> Result<BootConfig, Invalid> {
        let of_pool = pool.hetzner.as_ref().map(|own| &own.boot);
        let pool_then_provider = || of_pool.into_iter().chain([&self.boot]);

        let Some(image) = pool_then_provider().find_map(|boot| boot.image.clone()) else {
            return Err(Invalid::new("hetzner.image", "is missing; give it here or in spec.provider.hetzner"));
        };
        let user_data = pool_then_provider().find_map(|boot| boot.user_data_secret_ref.clone());
        let placement_group = pool_then_provider().find_map(|boot| boot.placement_group.clone());
        Ok(BootConfig { image, user_data, placement_group })
    }
}
