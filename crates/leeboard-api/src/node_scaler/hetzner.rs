//! The fields of the Hetzner provider.

use std::borrow::Cow;
use std::collections::BTreeMap;

use leeboard_core::nodes::servers::ServerPolicy;
use leeboard_core::placement::Taint;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{PoolSpec, or_minutes};
use crate::{Invalid, Span};
use leeboard_fields::{OBJECT_NAME, check_url};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HetznerSpec {
    /// A read and write token for the project. The default key is token.
    pub token_secret_ref: KeyRef,
    /// Default: https://api.hetzner.cloud/v1.
    #[schemars(length(min = 1, max = 2048))]
    pub endpoint: Option<String>,
    #[serde(flatten)]
    pub boot: Boot,
    #[schemars(length(max = 8))]
    pub networks: Option<Vec<NameOrId>>,
    #[schemars(length(max = 8))]
    pub firewalls: Option<Vec<NameOrId>>,
    #[schemars(length(max = 32))]
    pub ssh_keys: Option<Vec<NameOrId>>,
    pub placement_group: Option<NameOrId>,
    pub public_net: Option<PublicNet>,
    /// Put on each server beside Leeboard's own.
    #[schemars(extend("maxProperties" = 32))]
    pub server_labels: Option<BTreeMap<String, String>>,
    /// A server that is no Node by then is deleted. Default: 10m.
    pub join_timeout: Option<Span>,
    /// Before a sold-out pool is tried again. Default: 2m.
    pub retry_after: Option<Span>,
}

/// What a server starts from. A pool's own replaces the provider's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Boot {
    /// A name, an id, or a label selector with an = in it, which takes the newest match.
    pub image: Option<NameOrId>,
    /// What makes the server join the cluster, up to 32 KiB. The default key is cloud-init.
    pub user_data_secret_ref: Option<KeyRef>,
}

/// One key of a Secret in Leeboard's namespace. The Secret must be labelled leeboard.dev/readable: "true".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeyRef {
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PublicNet {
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
pub struct ServerSpec {
    /// Such as ccx33.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9-]+$"))]
    pub server_type: String,
    /// Such as nbg1.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9-]+$"))]
    pub location: String,
    #[serde(flatten)]
    pub boot: Boot,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaintSpec {
    #[schemars(length(min = 1, max = 317))]
    pub key: String,
    #[schemars(length(max = 63), regex(pattern = "^([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$"))]
    pub value: Option<String>,
    #[schemars(regex(pattern = "^(NoSchedule|PreferNoSchedule|NoExecute)$"))]
    pub effect: String,
}

/// The provider as the controller uses it.
#[derive(Clone, Debug, PartialEq)]
pub struct Hetzner {
    pub spec: HetznerSpec,
    pub endpoint: String,
    pub rules: ServerPolicy,
    /// One for each pool.
    pub servers: Vec<Blueprint>,
}

/// One pool's servers.
#[derive(Clone, Debug, PartialEq)]
pub struct Blueprint {
    pub server_type: String,
    pub location: String,
    pub image: NameOrId,
    pub user_data: Option<KeyRef>,
    /// For its Nodes.
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

impl HetznerSpec {
    pub(super) fn resolve(&self, pools: &[PoolSpec]) -> Result<Hetzner, Invalid> {
        let here = |invalid: Invalid| invalid.within("spec.provider.hetzner");
        let endpoint =
            self.endpoint.as_deref().unwrap_or("https://api.hetzner.cloud/v1").trim_end_matches('/').to_owned();
        check_url("endpoint", &endpoint).map_err(here)?;
        check_labels("serverLabels", &self.server_labels).map_err(here)?;
        let (join_timeout, retry_after) = (or_minutes(self.join_timeout, 10), or_minutes(self.retry_after, 2));
        if let Some((field, _)) =
            [("joinTimeout", join_timeout), ("retryAfter", retry_after)].iter().find(|(_, span)| span.as_secs() < 1)
        {
            return Err(here(Invalid::new(*field, "must be at least 1s")));
        }
        let resolve =
            |(index, pool)| self.blueprint(pool).map_err(|invalid| invalid.within(format!("spec.pools[{index}]")));
        let (servers, sizes) = pools.iter().enumerate().map(resolve).collect::<Result<_, _>>()?;
        Ok(Hetzner { spec: self.clone(), endpoint, rules: ServerPolicy { join_timeout, retry_after, sizes }, servers })
    }

    fn blueprint(&self, pool: &PoolSpec) -> Result<(Blueprint, (u32, u32)), Invalid> {
        let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if pool.name.len() > 50 || !pool.name.chars().all(is_inner) || pool.name.trim_matches('-') != pool.name {
            return Err(Invalid::new(
                "name",
                "begins each server's name; use up to 50 lower-case letters, digits and inner hyphens",
            ));
        }
        if pool.node_selector.is_some() {
            return Err(Invalid::new(
                "nodeSelector",
                "is for Cluster Autoscaler; Leeboard labels its own Nodes, so remove it",
            ));
        }
        check_labels("labels", &pool.labels)?;
        let own =
            pool.hetzner.as_ref().ok_or_else(|| Invalid::new("hetzner", "is missing; give serverType and location"))?;
        let max =
            pool.max_nodes.ok_or_else(|| Invalid::new("maxNodes", "is missing; it limits what this pool can cost"))?;
        let min = Some(pool.min_nodes.unwrap_or(0)).filter(|min| *min <= max);
        let min = min.ok_or_else(|| Invalid::new("minNodes", "must not be above maxNodes"))?;
        let image = own.boot.image.clone().or(self.boot.image.clone());
        let taint =
            |TaintSpec { key, value, effect }: TaintSpec| Taint { key, value: value.unwrap_or_default(), effect };
        let blueprint = Blueprint {
            server_type: own.server_type.clone(),
            location: own.location.clone(),
            image: image
                .ok_or_else(|| Invalid::new("hetzner.image", "is missing; give it here or in spec.provider.hetzner"))?,
            user_data: own.boot.user_data_secret_ref.clone().or(self.boot.user_data_secret_ref.clone()),
            labels: pool.labels.clone().unwrap_or_default(),
            taints: pool.taints.clone().unwrap_or_default().into_iter().map(taint).collect(),
        };
        Ok((blueprint, (min, max)))
    }
}

/// A label that Kubernetes refuses would leave a bought server's Node outside its pool.
fn check_labels(field: &str, labels: &Option<BTreeMap<String, String>>) -> Result<(), Invalid> {
    let is_word = |text: &str, limit: usize| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        text.len() <= limit
            && text.starts_with(is_edge)
            && text.ends_with(is_edge)
            && text.chars().all(|c| is_edge(c) || "._-".contains(c))
    };
    for (key, value) in labels.iter().flatten() {
        let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
        if prefix == "leeboard.dev" {
            return Err(Invalid::new(
                format!("{field}.{key}"),
                "leeboard.dev/ is for Leeboard's own labels; use another prefix",
            ));
        }
        if !(is_word(prefix, 253) && is_word(name, 63) && (value.is_empty() || is_word(value, 63))) {
            return Err(Invalid::new(
                format!("{field}.{key}"),
                "is not a label; use up to 63 letters, digits and inner . _ or -",
            ));
        }
    }
    Ok(())
}
