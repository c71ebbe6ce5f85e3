//! Lists whole pods, with their volumes and budgets. The cache holds too little of them, so this waits until it is due.

use std::collections::HashMap;

use kube::core::params::ListParams;
use leeboard_api::marks;
use leeboard_core::nodes::{DisruptionBudget, NodePod, Placeholder};
use leeboard_core::placement::NodeSelectorTerm;
use serde_json::Value;

use super::node_pod::{self, REQUIRED, items};
use super::placeholders;
use crate::context::Context;
use crate::kube_api::{CallError, Kind, PartialObject};
use crate::volume::PersistentVolume;

#[derive(Default)]
pub(super) struct PodInventory {
    pub node_pods: Vec<NodePod>,
    pub budgets: Vec<DisruptionBudget>,
    pub placeholders: Vec<Placeholder>,
    pub placeholder_pods: Vec<NodePod>,
    /// The required terms of each pod that has any, by its UID.
    pub anti_affinity: HashMap<String, Value>,
}

impl PodInventory {
    /// It calls only the API server. No pod is marked as held, since only a drain needs to ask the rankers.
    pub async fn take(context: &Context, owner: &str) -> Result<Self, CallError> {
        let (mut inventory, mut placeholder_pods, mut claims) = (Self::default(), Vec::new(), Vec::new());
        let add = |pod: PartialObject<Value, Value>| {
            let (node_pod, spec) = (node_pod::of(&pod), pod.spec.as_ref().unwrap_or(&Value::Null));
            match node_pod.labels.get(marks::PLACEHOLDER).filter(|_| node_pod.namespace == context.settings.namespace) {
                Some(of) if of == owner => return placeholder_pods.push(node_pod),
                Some(_) => return,
                None => {}
            }

            let own =
                items(&spec["volumes"]).filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
            claims.extend(own.map(|claim| (inventory.node_pods.len(), claim.to_owned())));

            let apart = &spec["affinity"]["podAntiAffinity"][REQUIRED];
            if apart.is_array() {
                inventory.anti_affinity.insert(node_pod.uid.clone(), apart.clone());
            }
            inventory.node_pods.push(node_pod);
        };
        let not_ended = ListParams::default().fields("status.phase!=Succeeded,status.phase!=Failed");
        context.api.list(&Kind::POD.all(), not_ended, add).await?;
        if !claims.is_empty() {
            inventory.bind(context, claims).await?;
        }

        let add = |budget: PartialObject<Value, Value>| {
            let selector = budget.spec.as_ref().and_then(|spec| node_pod::selector(&spec["selector"]));
            let allowed =
                budget.status.as_ref().and_then(|status| status["disruptionsAllowed"].as_u64()).unwrap_or(0) as u32;
            let (namespace, name) = (budget.namespace().to_owned(), budget.name().to_owned());
            inventory.budgets.extend(selector.map(|selector| DisruptionBudget { namespace, name, selector, allowed }));
        };
        context.api.list(&Kind::DISRUPTION_BUDGET.all(), ListParams::default(), add).await?;

        inventory.placeholders = placeholders::read(context, owner, &placeholder_pods).await?;
        inventory.placeholder_pods = placeholder_pods;
        Ok(inventory)
    }

    /// Ties each pod to where the volumes of its claims are.
    async fn bind(&mut self, context: &Context, claims: Vec<(usize, String)>) -> Result<(), CallError> {
        let mut volumes: HashMap<(String, String), (String, Vec<NodeSelectorTerm>)> = HashMap::new();
        let add = |volume: PersistentVolume| {
            if let Some((claim, terms)) = volume.claim().zip(volume.node_affinity()) {
                volumes.insert(claim, (volume.name().to_owned(), terms));
            }
        };
        context.api.list(&Kind::PERSISTENT_VOLUME.all(), ListParams::default(), add).await?;
        for (index, claim) in claims {
            let node_pod = &mut self.node_pods[index];
            match volumes.get(&(node_pod.namespace.clone(), claim)) {
                Some(volume) => node_pod.volumes.extend((!volume.1.is_empty()).then(|| volume.clone())),
                None => node_pod.unmodelled = Some("a volume claim that is not bound".into()),
            }
        }
        Ok(())
    }
}
