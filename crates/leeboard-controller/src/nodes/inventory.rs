//! Lists whole pods, with their volumes and budgets. The cache holds too little of them, so this waits until it is due.

use std::collections::{BTreeSet, HashMap, HashSet};

use kube::core::params::ListParams;
use leeboard_api::marks;
use leeboard_core::labels::Labels;
use leeboard_core::nodes::{DisruptionBudget, NodePod, Placeholder, PodRole};
use serde_json::Value;

use super::claims::{self, Storage};
use super::node_pod::{self, REQUIRED};
use super::placeholders;
use crate::context::Context;
use crate::kube_api::{CallError, Collection, Kind, LeaderClient, MetadataOnly, PartialObject};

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
        let mut inventory = Self::of_cluster(&context.api, &context.settings.namespace, owner).await?;
        inventory.read_budgets_and_placeholders(context, owner).await?;
        Ok(inventory)
    }

    /// Lists the pods of these namespaces and the placeholders again, and keeps the other pods as they were.
    pub async fn refresh(
        &mut self,
        context: &Context,
        owner: &str,
        mut namespaces: BTreeSet<String>,
    ) -> Result<(), CallError> {
        let (api, own_namespace) = (&context.api, &context.settings.namespace);
        namespaces.insert(own_namespace.clone());
        let collections: Vec<Collection> = namespaces.iter().map(|namespace| Kind::POD.within(namespace)).collect();
        let mut fresh = Self::of_pods(api, &collections, own_namespace, owner).await?;
        let known_labels = |namespace: &String| {
            let neighbour = self.node_pods.iter().chain(&self.placeholder_pods).find(|old| old.namespace == *namespace);
            Some((namespace.clone(), neighbour?.namespace_labels.clone()))
        };
        fresh.set_namespace_labels(&namespaces.iter().filter_map(known_labels).collect());

        // A DaemonSet that has no pod is in no list of pods.
        let stands_for_set = |old: &NodePod| matches!(&old.role, PodRole::Daemon(set) if *set == old.uid);
        self.node_pods.retain(|old| !namespaces.contains(&old.namespace) || stands_for_set(old));
        self.node_pods.extend(fresh.node_pods);
        self.anti_affinity.extend(fresh.anti_affinity);
        self.placeholder_pods = fresh.placeholder_pods;
        self.read_budgets_and_placeholders(context, owner).await
    }

    async fn read_budgets_and_placeholders(&mut self, context: &Context, owner: &str) -> Result<(), CallError> {
        self.budgets.clear();

        let add = |budget: PartialObject<Value, Value>| {
            let selector = budget.spec.as_ref().and_then(|spec| node_pod::selector(&spec["selector"]));
            let allowed =
                budget.status.as_ref().and_then(|status| status["disruptionsAllowed"].as_u64()).unwrap_or(0) as u32;
            let (namespace, name) = (budget.namespace().to_owned(), budget.name().to_owned());
            let allows_with_extra_pod = super::surge::budget_counts(&budget).allows_with_extra_pod();
            self.budgets.extend(selector.map(|selector| DisruptionBudget {
                namespace,
                name,
                selector,
                allowed,
                allows_with_extra_pod,
            }));
        };
        context.api.list(&Kind::DISRUPTION_BUDGET.all(), ListParams::default(), add).await?;

        self.placeholders = placeholders::read(context, owner, &self.placeholder_pods).await?;
        Ok(())
    }

    /// The pods, with all else that decides where they can run. `own_namespace` is where the placeholders are.
    async fn of_cluster(api: &LeaderClient, own_namespace: &str, owner: &str) -> Result<Self, CallError> {
        let mut inventory = Self::of_pods(api, &[Kind::POD.all()], own_namespace, owner).await?;
        inventory.add_daemon_sets_without_pods(api).await?;
        inventory.add_namespace_labels(api).await?;
        Ok(inventory)
    }

    async fn of_pods(
        api: &LeaderClient,
        collections: &[Collection],
        own_namespace: &str,
        owner: &str,
    ) -> Result<Self, CallError> {
        let (mut inventory, mut claims) = (Self::default(), Vec::new());
        let mut add = |pod: PartialObject<Value, Value>| {
            let (node_pod, spec) = (node_pod::of(&pod), pod.spec.as_ref().unwrap_or(&Value::Null));
            match node_pod.labels.get(marks::PLACEHOLDER).filter(|_| node_pod.namespace == own_namespace) {
                Some(of) if of == owner => return inventory.placeholder_pods.push(node_pod),
                Some(_) => return,
                None => {}
            }

            let index = inventory.node_pods.len();
            claims.extend(claims::names(pod.name(), spec).into_iter().map(|claim| (index, claim)));

            let apart = &spec["affinity"]["podAntiAffinity"][REQUIRED];
            if apart.is_array() {
                inventory.anti_affinity.insert(node_pod.uid.clone(), apart.clone());
            }
            inventory.node_pods.push(node_pod);
        };
        let not_ended = ListParams::default().fields("status.phase!=Succeeded,status.phase!=Failed");
        for collection in collections {
            api.list(collection, not_ended.clone(), &mut add).await?;
        }

        if !claims.is_empty() {
            let storage = Storage::read(api).await?;
            // A claim that waits for a local volume is compared with every free one, which can take seconds in all.
            tokio::task::block_in_place(|| storage.apply(&mut inventory.node_pods, claims));
        }
        Ok(inventory)
    }

    /// A DaemonSet for a pool that has no node has no pod to show what it will take of the first.
    async fn add_daemon_sets_without_pods(&mut self, api: &LeaderClient) -> Result<(), CallError> {
        let set_of = |node_pod: &NodePod| match &node_pod.role {
            PodRole::Daemon(set) => Some(set.clone()),
            _ => None,
        };
        let with_pods: HashSet<String> = self.node_pods.iter().filter_map(set_of).collect();

        let add = |set: PartialObject<Value, Value>| {
            let daemon = node_pod::of_daemon_set(set);
            if !daemon.terminating && !with_pods.contains(&daemon.uid) {
                self.node_pods.push(daemon);
            }
        };
        api.list(&Kind::DAEMON_SET.all(), ListParams::default(), add).await
    }

    async fn add_namespace_labels(&mut self, api: &LeaderClient) -> Result<(), CallError> {
        let selects_by_label = |node_pod: &NodePod| {
            let mut terms = node_pod.topology.affinity.iter().chain(&node_pod.topology.anti_affinity);
            terms.any(|term| term.namespace_selector.as_ref().is_some_and(|selector| !selector.0.is_empty()))
        };
        if !self.node_pods.iter().any(selects_by_label) {
            return Ok(());
        }

        let mut by_name: HashMap<String, Labels> = HashMap::new();
        let add = |namespace: MetadataOnly| {
            by_name.insert(namespace.name().to_owned(), namespace.metadata.labels.iter().flatten().collect());
        };
        api.list(&Kind::NAMESPACE.all(), ListParams::default(), add).await?;

        self.set_namespace_labels(&by_name);
        Ok(())
    }

    fn set_namespace_labels(&mut self, by_name: &HashMap<String, Labels>) {
        for node_pod in self.node_pods.iter_mut().chain(&mut self.placeholder_pods) {
            node_pod.namespace_labels = by_name.get(&node_pod.namespace).cloned().unwrap_or_default();
        }
    }
}

/// A cluster's pods, as a NodeScaler reads them.
pub async fn read_node_pods(client: kube::Client) -> Result<Vec<NodePod>, String> {
    let inventory = PodInventory::of_cluster(&LeaderClient::new(client), "", "").await;
    inventory.map(|inventory| inventory.node_pods).map_err(|error| error.to_string())
}
