//! The NodeScaler kind: pools of nodes in order of preference.

mod cloud;
pub mod hetzner;
mod status;

pub use cloud::{CloudConfig, CloudPool, SecretKeyRef};
pub use status::NodeScalerStatus;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use kube::CustomResource;
use leeboard_core::labels::{Selector, SelectorRequirement};
use leeboard_core::nodes::{ConsolidationRules, MoveBackRules, NodePolicy, NodePool, NodeScaleInRules};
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
    /// With Hetzner, replaces nodes with cheaper ones. An empty object is enough. Default: never.
    pub consolidation: Option<ConsolidationSpec>,
    /// A waiting pod with a lower priority gets no new server, and holds up no move. Default: -10.
    pub pod_priority_cutoff: Option<i32>,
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
    pub hetzner: Option<hetzner::HetznerServerSpec>,
    /// Default: 0.
    pub min_nodes: Option<u32>,
    #[schemars(range(max = 5000))]
    pub max_nodes: Option<u32>,
    /// Put on each new Node.
    #[schemars(extend("maxProperties" = 32))]
    pub labels: Option<BTreeMap<String, String>>,
    /// Put on each new Node.
    #[schemars(length(max = 16))]
    pub taints: Option<Vec<cloud::TaintSpec>>,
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
pub struct ConsolidationSpec {
    /// The least percentage of the replaced nodes' cost that a replacement must save. Default: 5.
    #[schemars(range(min = 1, max = 100))]
    pub min_saving_percent: Option<u32>,
    /// How long a saving must have lasted, and how often one is looked for. Default: scaleIn.after.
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
pub struct NodeScalerConfig {
    pub policy: NodePolicy,
    pub provider: NodeProvider,
    pub placeholder_image: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeProvider {
    ClusterAutoscaler { namespace: String, status_config_map: String },
    Hetzner(Box<hetzner::HetznerConfig>),
}

fn or_minutes(span: Option<Span>, minutes: i64) -> SignedDuration {
    span.map_or(SignedDuration::from_mins(minutes), |span| span.0)
}

fn check_at_least_a_second(field: &str, span: SignedDuration) -> Result<(), Invalid> {
    if span.as_secs() < 1 { Err(Invalid::new(field, "must be at least 1s")) } else { Ok(()) }
}

impl NodeScalerSpec {
    /// Fills in the defaults, and checks what the schema cannot. `interval` is the controller's.
    pub fn resolve(
        &self,
        name: String,
        annotations: &BTreeMap<String, String>,
        interval: SignedDuration,
    ) -> Result<NodeScalerConfig, Invalid> {
        if name.len() > 63 {
            return Err(Invalid::new("metadata.name", "goes into labels, so it must have at most 63 characters"));
        }
        let provider = self.provider()?;
        let buys_servers = !matches!(provider, NodeProvider::ClusterAutoscaler { .. });

        let mut pools = Vec::new();
        for (index, spec) in self.pools.iter().enumerate() {
            let selector = if buys_servers {
                Selector(vec![
                    SelectorRequirement::equal(marks::NODE_SCALER, &name),
                    SelectorRequirement::equal(marks::POOL, &spec.name),
                ])
            } else {
                self.node_group_selector(spec).map_err(|invalid| invalid.within(format!("spec.pools[{index}]")))?
            };
            pools.push(NodePool { name: spec.name.clone(), priority: spec.priority, selector });
        }

        let mode = self.mode.with_pause(annotation(annotations, marks::PAUSED).as_deref())?;
        let move_back = self.move_back.as_ref().map(MoveBackSpec::resolve).transpose();
        let move_back = move_back.map_err(|invalid| invalid.within("spec.moveBack"))?;
        let scale_in = buys_servers.then(|| self.scale_in.clone().unwrap_or_default().resolve());
        let consolidation = self.consolidation.as_ref().zip(scale_in).map(|(spec, scale_in)| spec.resolve(scale_in));
        let grace = interval.saturating_mul(2).max(SignedDuration::from_secs(5));

        let priority_cutoff = self.pod_priority_cutoff.unwrap_or(-10);
        let policy = NodePolicy { name, mode, pools, scale_in, move_back, consolidation, priority_cutoff, grace };
        let placeholder_image = self.placeholder_image.clone().unwrap_or("registry.k8s.io/pause:3.10".into());
        Ok(NodeScalerConfig { policy, provider, placeholder_image })
    }

    fn provider(&self) -> Result<NodeProvider, Invalid> {
        match &self.provider {
            ProviderSpec { r#type: ProviderType::ClusterAutoscaler, cluster_autoscaler, hetzner: None } => {
                self.cluster_autoscaler(cluster_autoscaler.clone().unwrap_or_default())
            }
            ProviderSpec { r#type: ProviderType::Hetzner, cluster_autoscaler: None, hetzner: Some(spec) } => {
                Ok(NodeProvider::Hetzner(spec.resolve(&self.pools)?.into()))
            }
            _ => Err(Invalid::new("spec.provider", "give the field that type names, and no other")),
        }
    }

    fn cluster_autoscaler(&self, spec: ClusterAutoscalerSpec) -> Result<NodeProvider, Invalid> {
        if let Some(index) = self.pools.iter().position(PoolSpec::has_cloud_fields) {
            let fix = "Cluster Autoscaler has its own hetzner, minNodes, maxNodes, labels and taints; remove them here";
            return Err(Invalid::new(format!("spec.pools[{index}]"), fix));
        }
        if self.scale_in.is_some() {
            return Err(Invalid::new("spec.scaleIn", "Cluster Autoscaler removes nodes by its own rules; remove this"));
        }
        if self.consolidation.is_some() {
            let fix = "needs prices, which only the Hetzner provider has; remove this";
            return Err(Invalid::new("spec.consolidation", fix));
        }

        Ok(NodeProvider::ClusterAutoscaler {
            namespace: spec.namespace.unwrap_or("kube-system".into()),
            status_config_map: spec.status_config_map.unwrap_or("cluster-autoscaler-status".into()),
        })
    }

    /// Selects the nodes of a pool that Cluster Autoscaler provides.
    fn node_group_selector(&self, spec: &PoolSpec) -> Result<Selector, Invalid> {
        let labels = spec.node_selector.clone().unwrap_or_default();
        if labels.is_empty() && self.move_back.is_some() {
            let fix = "is needed for moveBack; give the labels that tell this pool's nodes from others";
            return Err(Invalid::new("nodeSelector", fix));
        }

        for other in self.pools.iter().filter(|other| other.name != spec.name) {
            let Some(other_labels) = other.node_selector.as_ref().filter(|all| !all.is_empty()) else { continue };
            if other_labels.iter().all(|(key, value)| labels.get(key) == Some(value)) {
                let other = &other.name;
                let fix = format!(
                    "its nodes would also be in pool {other}; add a label to that pool's selector that differs"
                );
                return Err(Invalid::new("nodeSelector", fix));
            }
        }

        // A pool with no selector only has a priority, and none of the nodes can be told to be its.
        if labels.is_empty() {
            return Ok(Selector(vec![SelectorRequirement::equal(marks::POOL, "")]));
        }
        Ok(Selector(labels.iter().map(|(key, value)| SelectorRequirement::equal(key, value)).collect()))
    }
}

impl PoolSpec {
    /// Whether it has a field that only applies where Leeboard buys the servers itself.
    fn has_cloud_fields(&self) -> bool {
        self.hetzner.is_some()
            || self.min_nodes.is_some()
            || self.max_nodes.is_some()
            || self.labels.is_some()
            || self.taints.is_some()
    }
}

impl ScaleInSpec {
    fn resolve(&self) -> NodeScaleInRules {
        NodeScaleInRules { below_percent: self.below_utilization.unwrap_or(50), after: or_minutes(self.after, 10) }
    }
}

impl ConsolidationSpec {
    fn resolve(&self, scale_in: NodeScaleInRules) -> ConsolidationRules {
        ConsolidationRules {
            min_saving_percent: self.min_saving_percent.unwrap_or(5),
            after: self.after.map_or(scale_in.after, |span| span.0),
        }
    }
}

impl MoveBackSpec {
    fn resolve(&self) -> Result<MoveBackRules, Invalid> {
        let window = self.window.as_ref().map(WindowSpec::resolve).transpose();
        let window = window.map_err(|invalid| invalid.within("window"))?;

        let interval = or_minutes(self.interval, 30);
        let timeout = or_minutes(self.timeout, 15);
        check_at_least_a_second("interval", interval)?;
        check_at_least_a_second("timeout", timeout)?;

        Ok(MoveBackRules { interval, min_node_age: or_minutes(self.min_node_age, 10), timeout, window })
    }
}
