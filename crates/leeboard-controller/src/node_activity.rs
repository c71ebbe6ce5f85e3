//! What the NodeScalers are doing that PodScalers must allow for.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::kube_api::Uid;

#[derive(Default)]
pub struct NodeActivity {
    /// For each NodeScaler, the pods that it has a node on its way for, as `namespace/name`, and until when.
    awaited: Mutex<HashMap<Uid, Vec<(String, Timestamp)>>>,
    draining: Mutex<Vec<String>>,
}

impl NodeActivity {
    pub fn set_awaited(&self, node_scaler: Uid, pods: Vec<(String, Timestamp)>) {
        self.awaited.lock().insert(node_scaler, pods);
    }

    pub fn forget(&self, node_scaler: Uid) {
        self.awaited.lock().remove(&node_scaler);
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
}
