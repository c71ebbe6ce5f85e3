//! A FleetScaler's status, rendered from its last decision.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use leeboard_core::fleet::FleetDecision;
use leeboard_core::stored;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::conditions::Transitions;
use crate::values::open_object;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FleetScalerStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The members' replicas together, each as last seen.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub current_replicas: Option<u32>,
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ClusterStatus>,
    /// The columns of kubectl get.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// The ledger of grants, and how it came about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "open_object")]
    pub decision: Option<FleetDecision>,
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    pub name: String,
    /// As granted.
    pub min_replicas: Option<u32>,
    /// As granted.
    pub max_replicas: Option<u32>,
    /// Its workload's spec.replicas, as last seen.
    pub current_replicas: Option<u32>,
    /// What its load asks for, whatever its bounds.
    pub wanted_replicas: Option<u32>,
    pub reachable: bool,
    /// Why it takes no part, or has less than it wants.
    pub reason: Option<String>,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub reachable: Option<String>,
    pub shares: Option<String>,
    pub reason: Option<String>,
}

impl FleetScalerStatus {
    /// The status that follows this one.
    pub fn after(&self, decision: FleetDecision, generation: Option<i64>) -> Self {
        let fit = |count: u32| count.min(i32::MAX as u32);
        let clusters = decision.members.iter().map(|account| {
            let note = account.problem.as_ref().or(account.short.as_ref());
            ClusterStatus {
                name: account.name.clone(),
                min_replicas: account.grant.map(|grant| fit(grant.min)),
                max_replicas: account.grant.map(|grant| fit(grant.max)),
                current_replicas: account.current.map(fit),
                wanted_replicas: account.wanted.map(fit),
                reachable: account.is_reachable(),
                reason: note.map(|note| note.reason.to_string()),
                message: note.map(|note| note.message.clone()),
            }
        });
        let clusters: Vec<_> = clusters.collect();
        let share = |cluster: &ClusterStatus| cluster.max_replicas.map_or("?".into(), |max| max.to_string());
        let reachable = clusters.iter().filter(|cluster| cluster.reachable).count();
        Self {
            observed_generation: generation,
            current_replicas: clusters
                .iter()
                .filter_map(|one| one.current_replicas)
                .reduce(u32::saturating_add)
                .map(fit),
            summary: Some(Summary {
                reachable: Some(format!("{reachable}/{}", clusters.len())),
                shares: Some(clusters.iter().map(share).collect::<Vec<_>>().join("/")),
                reason: Some(decision.headline().to_string()),
            }),
            clusters,
            conditions: Transitions::of(&self.conditions).stamp(decision.conditions(), generation, decision.time),
            decision: Some(decision),
        }
    }
}
