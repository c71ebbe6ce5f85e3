//! A NodeScaler's status, rendered from its last decision.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use leeboard_core::nodes::NodeDecision;
use leeboard_core::stored;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::conditions::Transitions;
use crate::values::open_object;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeScalerStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<PoolStatus>,
    /// The columns of kubectl get.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub summary: Option<NodeScalerSummary>,
    /// How the last plan came about, and the step that a move is at.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "open_object")]
    pub decision: Option<NodeDecision>,
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolStatus {
    pub name: String,
    pub nodes: u32,
    /// Nothing is known that would keep it from getting a new node.
    pub available: bool,
    /// What its servers cost in a month, before tax and in the account's currency. Absent without a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_cost: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeScalerSummary {
    pub nodes: Option<String>,
    pub reason: Option<String>,
}

impl NodeScalerStatus {
    /// The status that follows this one.
    pub fn after(&self, decision: NodeDecision, generation: Option<i64>) -> Self {
        let pools = decision.pools.iter().map(|pool| PoolStatus {
            name: pool.name.clone(),
            nodes: pool.nodes,
            available: pool.unavailable.is_none(),
            monthly_cost: pool.monthly_cost.map(|cost| cost.to_string()),
        });
        let nodes: Vec<String> = decision.pools.iter().map(|pool| pool.nodes.to_string()).collect();
        Self {
            observed_generation: generation,
            pools: pools.collect(),
            summary: Some(NodeScalerSummary {
                nodes: Some(nodes.join("/")),
                reason: Some(decision.headline().to_string()),
            }),
            conditions: Transitions::of(&self.conditions).stamp(decision.conditions(), generation, decision.time),
            decision: Some(decision),
        }
    }
}
