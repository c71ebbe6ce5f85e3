//! A stand-in for metrics-server and an adapter, which clients reach through the API server as they do the real ones.

mod adapter;
mod samples;
mod selector;
mod server;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::kubelets::pods::Pods;
pub use adapter::Series;
use samples::Demand;
pub use samples::{Sample, Usage};

/// A way for the metrics API to be broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It answers 500.
    Error,
    /// It does not answer until the fault is lifted.
    Hang,
    /// It lists other pods too, with values that cannot be read.
    OddItems,
    /// It sends 1 GiB.
    Huge,
}

/// Decides what pods report. A workload is the pods of a namespace with one `app` label.
///
/// A pod reports the sample set for it, else the one set for its workload, else its part of its zone's load.
/// With none of these it is left out.
#[derive(Clone)]
pub struct MetricsApi {
    pods: Pods,
    state: Arc<Mutex<State>>,
}

/// A namespace and a name.
type Key = (String, String);

#[derive(Default)]
struct State {
    workloads: HashMap<Key, Demand>,
    pods: HashMap<Key, Sample>,
    custom: HashMap<Key, Vec<Series>>,
    external: HashMap<Key, Vec<Series>>,
    faults: HashMap<String, Fault>,
    outage: Option<Fault>,
}

impl MetricsApi {
    pub(crate) fn new(pods: Pods) -> Self {
        Self { pods, state: Arc::default() }
    }

    /// Sets a workload's CPU load, in cores by zone. A zone's ready pods share its load equally.
    pub fn set_load<Z: Into<String>>(&self, namespace: &str, app: &str, cores: impl IntoIterator<Item = (Z, f64)>) {
        let load = cores.into_iter().map(|(zone, cores)| (zone.into(), Usage::cores(cores).nanocores)).collect();
        self.state.lock().workloads.insert((namespace.into(), app.into()), Demand::ByZone(load));
    }

    /// Makes every pod of a workload report the same, however many there are. It replaces the workload's load.
    pub fn set_workload_sample(&self, namespace: &str, app: &str, sample: Sample) {
        self.state.lock().workloads.insert((namespace.into(), app.into()), Demand::Fixed(sample));
    }

    /// Sets or clears what one pod reports, whatever its state.
    pub fn set_pod_sample(&self, namespace: &str, pod: &str, sample: Option<Sample>) {
        let (pods, key) = (&mut self.state.lock().pods, (namespace.into(), pod.into()));
        match sample {
            Some(sample) => pods.insert(key, sample),
            None => pods.remove(&key),
        };
    }

    /// Breaks or mends the lists of one namespace. The cluster-wide list leaves a broken namespace out.
    pub fn set_fault(&self, namespace: &str, fault: Option<Fault>) {
        let faults = &mut self.state.lock().faults;
        match fault {
            Some(fault) => faults.insert(namespace.into(), fault),
            None => faults.remove(namespace),
        };
    }

    /// Breaks or mends every list.
    pub fn set_outage(&self, fault: Option<Fault>) {
        self.state.lock().outage = fault;
    }

    fn fault(&self, namespace: Option<&str>) -> Option<Fault> {
        let state = self.state.lock();
        state.outage.or_else(|| state.faults.get(namespace?).copied())
    }
}
