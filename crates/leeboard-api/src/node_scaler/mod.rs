//! The NodeScaler kind: pools of nodes in order of preference.

mod hetzner;
mod status;

pub use hetzner::{Blueprint, Hetzner, KeyRef, NameOrId};
pub use status::NodeScalerStatus;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use kube::CustomResource;
use leeboard_core::labels::{Requirement, Selector};
use leeboard_core::nodes::{MoveBack, Policy, Pool, ScaleIn};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::annotation;
use crate::{Invalid, Mode, Span, WindowSpec, marks};
use leeboard_fields::OBJECT_NAME;

/// Buys nodes by pool priority, and moves back when a preferred pool has stock again.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "leeboard.dev", version = "v1alpha1", kind = "NodeScaler", category = "leeboard")]
#[kube(
    status = "NodeScalerStatus",
    doc = "Buys nodes by pool priority, and moves back when a preferred pool has stock again."
)]
#[kube(printcolumn = r#"{"name": "Provider", "type": "string", "jsonPath": ".spec.provider.type"}"#)]
#[kube(printcolumn = r#"{"name": "Nodes", "type": "string", "jsonPath": ".status.summary.nodes"}"#)]
#[kube(printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.summary.reason"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct NodeScalerSpec {
    /// Active acts. Observe decides and reports, and writes only status. Paused gives up any move and changes nothing.
    #[serde(default)]
    pub mode: Mode,
    pub provider: ProviderSpec,
    /// The highest priority is used first.
    #[schemars(length(min = 1, max = 128), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub pools: Vec<PoolSpec>,
    /// Empties nodes of fallback pools onto better ones. An empty object is enough. Default: never.
    pub move_back: Option<MoveBackSpec>,
    /// With Hetzner, when an underused node goes. Default: under 50% for 10m.
    pub scale_in: Option<ScaleInSpec>,
    /// The image of the pods that hold room during a move. It must keep running. Default: Kubernetes' pause image.
    #[schemars(length(min = 1, max = 512))]
    pub placeholder_image: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderSpec {
    pub r#type: ProviderType,
    /// Cluster Autoscaler creates and deletes every machine.
    pub cluster_autoscaler: Option<ClusterAutoscalerSpec>,
    /// Leeboard buys and deletes Hetzner Cloud servers itself.
    pub hetzner: Option<hetzner::HetznerSpec>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ProviderType {
    ClusterAutoscaler,
    Hetzner,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterAutoscalerSpec {
    /// Where its ConfigMaps are. Default: kube-system.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
    /// Its --status-config-map-name. Default: cluster-autoscaler-status.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub status_config_map: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolSpec {
    /// With Cluster Autoscaler, the node group's name as its status gives it.
    #[schemars(length(min = 1, max = 512))]
    pub name: String,
    #[schemars(range(min = 1))]
    pub priority: u32,
    /// Labels that are on both the pool's real nodes and Cluster Autoscaler's template for it.
    #[schemars(extend("maxProperties" = 32))]
    pub node_selector: Option<BTreeMap<String, String>>,
    /// This and the fields below are for the Hetzner provider.
    pub hetzner: Option<hetzner::ServerSpec>,
    /// Default: 0.
    pub min_nodes: Option<u32>,
    #[schemars(range(max = 5000))]
    pub max_nodes: Option<u32>,
    /// Put on each new Node.
    #[schemars(extend("maxProperties" = 32))]
    pub labels: Option<BTreeMap<String, String>>,
    /// Put on each new Node.
    #[schemars(length(max = 16))]
    pub taints: Option<Vec<hetzner::TaintSpec>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleInSpec {
    /// A node is underused while its pods request less than this percentage of both its CPU and its memory. 0 keeps every node.
    #[schemars(range(max = 100))]
    pub below_utilization: Option<u32>,
    /// How long it must have been so.
    pub after: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveBackSpec {
    /// Time between tries. It doubles after each failure, up to 16 times. Default: 30m.
    pub interval: Option<Span>,
    /// A younger node is left alone. Default: 10m.
    pub min_node_age: Option<Span>,
    /// A move that takes longer is given up. Default: 15m.
    pub timeout: Option<Span>,
    /// Moves start only in this window. Default: at any time.
    pub window: Option<WindowSpec>,
}

/// A NodeScaler as the controller uses it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pools {
    pub policy: Policy,
    pub provider: Provider,
    pub placeholder_image: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Provider {
    ClusterAutoscaler { namespace: String, status_config_map: String },
    Hetzner(Box<Hetzner>),
}

fn or_minutes(span: Option<Span>, minutes: i64) -> SignedDuration {
    span.map_or(SignedDuration::from_mins(minutes), |span| span.0)
}

impl NodeScalerSpec {
    /// Fills in the defaults, and checks what the schema cannot. `interval` is the controller's.
    pub fn resolve(
        &self,
        name: String,
        annotations: &BTreeMap<String, String>,
        interval: SignedDuration,
    ) -> Result<Pools, Invalid> {
        if name.len() > 63 {
            return Err(Invalid::new("metadata.name", "goes into labels, so it must have at most 63 characters"));
        }
        let provider = self.provider()?;
        let buys = matches!(provider, Provider::Hetzner(_));
        let own = |spec: &PoolSpec| {
            let selector = Selector(vec![
                Requirement::equal(marks::NODE_SCALER, &name),
                Requirement::equal(marks::POOL, &spec.name),
            ]);
            Pool { name: spec.name.clone(), priority: spec.priority, selector }
        };
        let pool = |index: usize| match buys {
            true => Ok(own(&self.pools[index])),
            false => self.pool(index).map_err(|invalid| invalid.within(format!("spec.pools[{index}]"))),
        };
        let pools = (0..self.pools.len()).map(pool).collect::<Result<_, _>>()?;
        let ScaleInSpec { below_utilization, after } = self.scale_in.clone().unwrap_or_default();
        let move_back = self.move_back.as_ref().map(MoveBackSpec::resolve).transpose();
        let policy = Policy {
            name,
            mode: self.mode.with_pause(annotation(annotations, marks::PAUSED).as_deref())?,
            pools,
            scale_in: buys
                .then_some(ScaleIn { below_percent: below_utilization.unwrap_or(50), after: or_minutes(after, 10) }),
            move_back: move_back.map_err(|invalid| invalid.within("spec.moveBack"))?,
            grace: interval.saturating_mul(2).max(SignedDuration::from_secs(5)),
        };
        let placeholder_image = self.placeholder_image.clone().unwrap_or("registry.k8s.io/pause:3.10".into());
        Ok(Pools { policy, provider, placeholder_image })
    }

    fn provider(&self) -> Result<Provider, Invalid> {
        let ProviderSpec { r#type, cluster_autoscaler, hetzner } = &self.provider;
        let is_bought = |pool: &PoolSpec| {
            pool.hetzner.is_some()
                || pool.min_nodes.or(pool.max_nodes).is_some()
                || pool.labels.is_some()
                || pool.taints.is_some()
        };
        match (r#type, hetzner, self.pools.iter().position(is_bought)) {
            (ProviderType::Hetzner, Some(spec), _) if cluster_autoscaler.is_none() => {
                Ok(Provider::Hetzner(spec.resolve(&self.pools)?.into()))
            }
            (ProviderType::Hetzner, ..) | (_, Some(_), _) => {
                Err(Invalid::new("spec.provider", "give the field that type names, and no other"))
            }
            (.., Some(index)) => {
                let fix =
                    "Cluster Autoscaler has its own hetzner, minNodes, maxNodes, labels and taints; remove them here";
                Err(Invalid::new(format!("spec.pools[{index}]"), fix))
            }
            _ if self.scale_in.is_some() => {
                Err(Invalid::new("spec.scaleIn", "Cluster Autoscaler removes nodes by its own rules; remove this"))
            }
            _ => {
                let own = cluster_autoscaler.clone().unwrap_or_default();
                Ok(Provider::ClusterAutoscaler {
                    namespace: own.namespace.unwrap_or("kube-system".into()),
                    status_config_map: own.status_config_map.unwrap_or("cluster-autoscaler-status".into()),
                })
            }
        }
    }

    fn pool(&self, index: usize) -> Result<Pool, Invalid> {
        let spec = &self.pools[index];
        let labels = spec.node_selector.clone().unwrap_or_default();
        if labels.is_empty() && self.move_back.is_some() {
            return Err(Invalid::new(
                "nodeSelector",
                "is needed for moveBack; give the labels that tell this pool's nodes from others",
            ));
        }
        let differs =
            |other: &PoolSpec| other.node_selector.iter().flatten().any(|(key, value)| labels.get(key) != Some(value));
        let mut others = self
            .pools
            .iter()
            .filter(|other| other.name != spec.name && other.node_selector.as_ref().is_some_and(|all| !all.is_empty()));
        if let Some(other) = others.find(|other| !differs(other)) {
            return Err(Invalid::new(
                "nodeSelector",
                format!(
                    "its nodes would also be in pool {}; add a label to that pool's selector that differs",
                    other.name
                ),
            ));
        }
        // A pool with no selector only has a priority, and none of the nodes can be told to be its.
        let selector = match labels.is_empty() {
            true => vec![Requirement::equal(marks::POOL, "")],
            false => labels.iter().map(|(key, value)| Requirement::equal(key, value)).collect(),
        };
        Ok(Pool { name: spec.name.clone(), priority: spec.priority, selector: Selector(selector) })
    }
}

impl MoveBackSpec {
    fn resolve(&self) -> Result<MoveBack, Invalid> {
        let rules = MoveBack {
            interval: or_minutes(self.interval, 30),
            min_node_age: or_minutes(self.min_node_age, 10),
            timeout: or_minutes(self.timeout, 15),
            window: self
                .window
                .as_ref()
                .map(WindowSpec::resolve)
                .transpose()
                .map_err(|invalid| invalid.within("window"))?,
        };
        match [("interval", rules.interval), ("timeout", rules.timeout)]
            .into_iter()
            .find(|(_, span)| span.as_secs() < 1)
        {
            Some((field, _)) => Err(Invalid::new(field, "must be at least 1s")),
            None => Ok(rules),
        }
    }
}
