//! What the NodeScalers are doing that PodScalers must allow for, and what PodScalers offer to a drain.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use leeboard_core::replicas::{SurgeOffer, SurgeRequest, SurgeStep};
use leeboard_core::zones::PodScheduling;
use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;

use crate::kube_api::Uid;

#[derive(Default)]
pub struct NodeActivity {
    /// For each NodeScaler, the pods that it has a node on its way for, as `namespace/name`, and until when.
    awaited: Mutex<HashMap<Uid, Vec<(String, Timestamp)>>>,
    draining: Mutex<Vec<String>>,
    /// By NodeScaler.
    surges: Mutex<HashMap<Uid, SurgeRequest>>,
    /// By namespace, and then by PodScaler.
    offers: Mutex<HashMap<String, HashMap<Uid, WorkloadOffer>>>,
}

/// One PodScaler's offer to add a pod for a drain.
#[derive(Clone, Default)]
pub struct WorkloadOffer {
    pub offer: SurgeOffer,
    /// The controllers of the pods that it is for. `None` until the PodScaler has looked: it may be for any pod.
    pub owners: Option<SmallVec<[Uid; 2]>>,
    /// What the extra pod would be like.
    pub template: Option<Arc<PodScheduling>>,
    /// Starts a round of the PodScaler.
    pub wake: Arc<Notify>,
}

impl NodeActivity {
    pub fn set_awaited(&self, node_scaler: Uid, pods: Vec<(String, Timestamp)>) {
        self.awaited.lock().insert(node_scaler, pods);
    }

    pub fn forget(&self, node_scaler: Uid) {
        self.awaited.lock().remove(&node_scaler);
        self.set_surge(node_scaler, None);
    }

    /// The names of a namespace's pods that should wait for a node rather than spill, and until when.
    pub fn awaited_in(&self, namespace: &str) -> Vec<(String, Timestamp)> {
        let in_namespace = |(path, until): &(String, Timestamp)| {
            let name = path.strip_prefix(namespace)?.strip_prefix('/')?;
            Some((name.to_owned(), *until))
        };
        self.awaited.lock().values().flatten().filter_map(in_namespace).collect()
    }

    pub fn set_draining(&self, nodes: Vec<String>) {
        *self.draining.lock() = nodes;
    }

    /// The nodes whose pods are being evicted.
    pub fn draining(&self) -> Vec<String> {
        self.draining.lock().clone()
    }

    /// Replaces a NodeScaler's request. Returns whether it asks for a write that it did not ask for before.
    pub fn set_surge(&self, node_scaler: Uid, request: Option<SurgeRequest>) -> bool {
        let mut surges = self.surges.lock();
        let old = surges.remove(&node_scaler);
        let Some(request) = request else { return false };
        let is_news = request.step != SurgeStep::Keep && old.as_ref() != Some(&request);
        surges.insert(node_scaler, request);
        is_news
    }

    pub fn surges_in(&self, namespace: &str) -> Vec<SurgeRequest> {
        self.surges.lock().values().filter(|request| request.namespace == namespace).cloned().collect()
    }

    pub fn set_offer(&self, namespace: &str, pod_scaler: Uid, offer: WorkloadOffer) {
        self.offers.lock().entry(namespace.to_owned()).or_default().insert(pod_scaler, offer);
    }

    /// Makes drains wait for the PodScaler's next round. Returns false if it is not known which pods are its own.
    pub fn suspend_offer(&self, namespace: &str, pod_scaler: Uid) -> bool {
        let mut offers = self.offers.lock();
        let own = offers.get_mut(namespace).and_then(|in_namespace| in_namespace.get_mut(&pod_scaler));
        own.filter(|own| own.owners.is_some()).map(|own| own.offer = SurgeOffer::Undecided).is_some()
    }

    pub fn withdraw_offer(&self, namespace: &str, pod_scaler: Uid) {
        let mut offers = self.offers.lock();
        let Some(in_namespace) = offers.get_mut(namespace) else { return };
        in_namespace.remove(&pod_scaler);
        if in_namespace.is_empty() {
            offers.remove(namespace);
        }
    }

    /// The offer for one controller's pods, or else that of a PodScaler which has yet to find its pods.
    pub fn offer_for(&self, namespace: &str, owner: Uid) -> Option<WorkloadOffer> {
        let offers = self.offers.lock();
        let all = || offers.get(namespace).into_iter().flat_map(HashMap::values);
        let own = all().find(|offer| offer.owners.as_ref().is_some_and(|owners| owners.contains(&owner)));
        own.or_else(|| all().find(|offer| offer.owners.is_none())).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suspended_offer_holds_back_the_drain_of_its_own_pods_only() {
        let (activity, scaler, own, other) =
            (NodeActivity::default(), Uid::parse("a"), Uid::parse("b"), Uid::parse("c"));
        activity.set_offer("shop", scaler, WorkloadOffer::default());
        assert!(!activity.suspend_offer("shop", scaler));

        let (offer, owners) = (SurgeOffer::Open { replicas: 1, min: 1, max: 2 }, Some([own].into_iter().collect()));
        activity.set_offer("shop", scaler, WorkloadOffer { offer, owners, ..WorkloadOffer::default() });
        assert!(activity.suspend_offer("shop", scaler));
        let offers = [own, other].map(|owner| activity.offer_for("shop", owner).map(|workload| workload.offer));
        assert_eq!(offers, [Some(SurgeOffer::Undecided), None]);
    }
}
