//! Slim records of the cluster's pods, workloads, nodes and HPAs, shared by all scalers.

mod hpas;
mod nodes;
mod pods;
mod table;
mod template;
mod unreadable;
mod workloads;

pub use hpas::CachedHpa;
pub use nodes::{CachedNode, Topology};
pub use table::ObjectTable;
pub use template::PodPlacementSpec;
pub use workloads::{Workload, WorkloadKind};

use std::sync::Arc;
use std::time::Duration;

use crate::watch::Kind;
use crate::{Context, Tasks};

pub struct ClusterCache {
    pub pods: Arc<pods::PodCache>,
    pub workloads: Arc<workloads::WorkloadCache>,
    pub nodes: Arc<nodes::NodeCache>,
    pub hpas: Arc<hpas::HpaCache>,
    pub unreadable: Arc<unreadable::UnreadableObjects>,
}

impl Default for ClusterCache {
    fn default() -> Self {
        let unreadable = Arc::<unreadable::UnreadableObjects>::default();
        let pods = Arc::new(pods::PodCache::new(unreadable.clone()));
        Self { pods, workloads: Arc::default(), nodes: Arc::default(), hpas: Arc::default(), unreadable }
    }
}

pub fn start(context: &Context, tasks: &mut Tasks) {
    let (watches, cache) = (&context.watches, &context.cache);
    watches.namespaced(Kind::POD, cache.pods.clone(), tasks);
    watches.cluster_wide(Kind::NODE, cache.nodes.clone(), tasks);
    watches.namespaced(Kind::HPA, cache.hpas.clone(), tasks);
    for kind in WorkloadKind::ALL {
        watches.namespaced(kind.watched(), Arc::new(cache.workloads.sink(kind, cache.unreadable.clone())), tasks);
    }
}

/// Waits until the cache shows something, and says whether it did so within `limit`.
pub async fn shows(limit: Duration, seen: impl Fn() -> bool) -> bool {
    let poll = async {
        while !seen() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(limit, poll).await.is_ok()
}
