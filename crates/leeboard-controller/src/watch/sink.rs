//! Where a watch puts what it sees.

use serde::de::DeserializeOwned;

use crate::kube_api::{PartialObject, Uid};

pub trait WatchSink: Send + Sync + 'static {
    type Spec: Clone + DeserializeOwned + Send + 'static;
    type Status: Clone + DeserializeOwned + Send + 'static;

    fn put(&self, object: PartialObject<Self::Spec, Self::Status>);
    fn remove(&self, uid: Uid);
    /// What it holds in one namespace, or in all.
    fn uids(&self, namespace: Option<&str>) -> Vec<Uid>;
}
