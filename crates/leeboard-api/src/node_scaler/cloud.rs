//! The fields and checks that are the same for every cloud that Leeboard buys servers from.

use std::collections::BTreeMap;

use leeboard_core::nodes::servers::ServerPolicy;
use leeboard_core::placement::Taint;
use leeboard_fields::OBJECT_NAME;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PoolSpec, check_at_least_a_second, or_minutes};
use crate::{Invalid, Span};

/// One key of a Secret in Leeboard's namespace. The Secret must be labelled leeboard.dev/readable: "true".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RepairSpec {
    /// How long a server must have had no Ready Node. Default: 20m.
    pub after: Option<Span>,
}

/// What the controller needs of any cloud's spec.
#[derive(Clone, Debug, PartialEq)]
pub struct CloudConfig {
    pub rules: ServerPolicy,
    /// In the order of `spec.pools`.
    pub pools: Vec<CloudPool>,
}

/// Which servers one pool buys, and what their Nodes are given.
#[derive(Clone, Debug, PartialEq)]
pub struct CloudPool {
    pub server_type: String,
    pub location: String,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

impl CloudConfig {
    /// It has no pools yet.
    pub(super) fn new(
        join_timeout: Option<Span>,
        retry_after: Option<Span>,
        repair: Option<&RepairSpec>,
    ) -> Result<Self, Invalid> {
        let join_timeout = or_minutes(join_timeout, 10);
        let retry_after = or_minutes(retry_after, 2);
        check_at_least_a_second("joinTimeout", join_timeout)?;
        check_at_least_a_second("retryAfter", retry_after)?;
        let repair_after = repair.map(|repair| or_minutes(repair.after, 20));
        if let Some(after) = repair_after {
            check_at_least_a_second("repair.after", after)?;
        }

        Ok(Self {
            rules: ServerPolicy { join_timeout, retry_after, repair_after, sizes: Vec::new() },
            pools: Vec::new(),
        })
    }

    /// `server` is the server type and the location in the pool's field for this cloud, whose name is `cloud_field`.
    pub(super) fn add_pool(
        &mut self,
        pool: &PoolSpec,
        cloud_field: &str,
        server: Option<(&str, &str)>,
    ) -> Result<(), Invalid> {
        check_pool_name(&pool.name)?;
        if pool.node_selector.is_some() {
            let fix = "is for Cluster Autoscaler; Leeboard labels its own Nodes, so remove it";
            return Err(Invalid::new("nodeSelector", fix));
        }
        check_labels("labels", &pool.labels)?;
        let Some((server_type, location)) = server else {
            return Err(Invalid::new(cloud_field, "is missing; give serverType and location"));
        };

        let Some(max_nodes) = pool.max_nodes else {
            return Err(Invalid::new("maxNodes", "is missing; it limits what this pool can cost"));
        };
        let min_nodes = pool.min_nodes.unwrap_or(0);
        if min_nodes > max_nodes {
            return Err(Invalid::new("minNodes", "must not be above maxNodes"));
        }

        self.rules.sizes.push((min_nodes, max_nodes));
        self.pools.push(CloudPool {
            server_type: server_type.to_owned(),
            location: location.to_owned(),
            labels: pool.labels.clone().unwrap_or_default(),
            taints: pool.taints.iter().flatten().map(TaintSpec::resolve).collect(),
        });
        Ok(())
    }
}

impl TaintSpec {
    fn resolve(&self) -> Taint {
        Taint { key: self.key.clone(), value: self.value.clone().unwrap_or_default(), effect: self.effect.clone() }
    }
}

fn check_pool_name(name: &str) -> Result<(), Invalid> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if name.len() > 50 || !name.chars().all(is_allowed) || name.trim_matches('-') != name {
        let fix = "begins each server's name; use up to 50 lower-case letters, digits and inner hyphens";
        return Err(Invalid::new("name", fix));
    }
    Ok(())
}

/// A label that Kubernetes refuses would leave a bought server's Node outside its pool.
pub(super) fn check_labels(field: &str, labels: &Option<BTreeMap<String, String>>) -> Result<(), Invalid> {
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
