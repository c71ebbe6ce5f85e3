//! The one cache of pods that stand-ins and tests read, and a recorder of how it changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use parking_lot::Mutex;

/// The label that says which workload a pod belongs to.
pub(crate) const APP_LABEL: &str = "app";

/// Every pod in the cluster, as the kubelet stand-in last saw it.
#[derive(Clone, Default)]
pub struct Pods(Arc<Mutex<Cache>>);

#[derive(Default)]
struct Cache {
    by_namespace: HashMap<String, BTreeMap<String, Arc<Pod>>>,
    zone_of_node: HashMap<String, String>,
    records: Vec<Weak<Mutex<Record>>>,
}

struct Record {
    namespace: String,
    app: String,
    zones: Vec<String>,
    history: Vec<Vec<usize>>,
}

/// Each split of ready pods over zones that a workload has gone through, without gaps.
pub struct Recorder(Arc<Mutex<Record>>);

/// Whether a pod takes traffic: Ready, and not being deleted.
pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

pub(crate) fn node_of(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

pub(crate) fn app_of(pod: &Pod) -> Option<&str> {
    pod.labels().get(APP_LABEL).map(String::as_str)
}

impl Pods {
    /// The pods of one namespace or of all, terminating ones included.
    pub fn list(&self, namespace: Option<&str>) -> Vec<Arc<Pod>> {
        let cache = self.0.lock();
        let chosen = cache.by_namespace.iter().filter(|(name, _)| namespace.is_none_or(|wanted| wanted == *name));
        chosen.flat_map(|(_, pods)| pods.values().cloned()).collect()
    }

    /// The pods labelled `app`, in order of name.
    pub fn of(&self, namespace: &str, app: &str) -> Vec<Arc<Pod>> {
        self.0.lock().of(namespace, app).cloned().collect()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        self.0.lock().by_namespace.get(namespace)?.get(name).cloned()
    }

    /// The zone of the node that a pod is bound to.
    pub fn zone_of(&self, pod: &Pod) -> Option<String> {
        self.0.lock().zone_of(pod).cloned()
    }

    pub(crate) fn split(&self, namespace: &str, app: &str, zones: &[String]) -> Vec<usize> {
        self.0.lock().split(namespace, app, zones)
    }

    pub(crate) fn record(&self, namespace: &str, app: &str, zones: Vec<String>) -> Recorder {
        let mut cache = self.0.lock();
        let history = vec![cache.split(namespace, app, &zones)];
        let record = Arc::new(Mutex::new(Record { namespace: namespace.into(), app: app.into(), zones, history }));
        cache.records.push(Arc::downgrade(&record));
        Recorder(record)
    }

    pub(crate) fn place_node(&self, node: &str, zone: &str) {
        self.0.lock().zone_of_node.insert(node.into(), zone.into());
    }

    pub(crate) fn insert(&self, pod: Arc<Pod>) {
        let namespace = pod.namespace().unwrap_or_default();
        let mut cache = self.0.lock();
        cache.by_namespace.entry(namespace.clone()).or_default().insert(pod.name_any(), pod);
        cache.note_change(&namespace);
    }

    pub(crate) fn remove(&self, pod: &Pod) {
        let namespace = pod.namespace().unwrap_or_default();
        let mut cache = self.0.lock();
        cache.by_namespace.entry(namespace.clone()).or_default().remove(&pod.name_any());
        cache.note_change(&namespace);
    }
}

impl Cache {
    fn of(&self, namespace: &str, app: &str) -> impl Iterator<Item = &Arc<Pod>> {
        let pods = self.by_namespace.get(namespace).into_iter().flat_map(BTreeMap::values);
        pods.filter(move |pod| app_of(pod) == Some(app))
    }

    fn zone_of(&self, pod: &Pod) -> Option<&String> {
        self.zone_of_node.get(node_of(pod)?)
    }

    fn split(&self, namespace: &str, app: &str, zones: &[String]) -> Vec<usize> {
        let ready_in = |zone| self.of(namespace, app).filter(|pod| is_ready(pod) && self.zone_of(pod) == zone).count();
        zones.iter().map(Some).map(ready_in).collect()
    }

    fn note_change(&mut self, namespace: &str) {
        self.records.retain(|record| record.strong_count() > 0);
        for record in self.records.iter().filter_map(Weak::upgrade) {
            let mut record = record.lock();
            if record.namespace == namespace {
                let split = self.split(namespace, &record.app, &record.zones);
                if record.history.last() != Some(&split) {
                    record.history.push(split);
                }
            }
        }
    }
}

impl Recorder {
    /// The splits so far, starting with the one at which recording began.
    pub fn history(&self) -> Vec<Vec<usize>> {
        self.0.lock().history.clone()
    }

    /// The fewest ready pods that each zone has had.
    pub fn fewest_by_zone(&self) -> Vec<usize> {
        let lower = |a: Vec<usize>, b: Vec<usize>| a.into_iter().zip(b).map(|(a, b)| a.min(b)).collect();
        self.history().into_iter().reduce(lower).unwrap_or_default()
    }

    /// The fewest ready pods that the workload has had.
    pub fn fewest(&self) -> usize {
        self.totals().min().unwrap_or_default()
    }

    /// The most ready pods that the workload has had.
    pub fn most(&self) -> usize {
        self.totals().max().unwrap_or_default()
    }

    fn totals(&self) -> impl Iterator<Item = usize> {
        self.history().into_iter().map(|split| split.iter().sum())
    }
}
