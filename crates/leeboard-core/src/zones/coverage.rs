//! Which workloads' new pods the webhook sees.

/// A workload whose ReplicaSets have its name, with or without a hash after it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PinnedWorkload {
    pub namespace: String,
    pub name: String,
}

impl PinnedWorkload {
    /// Whether the webhook's configuration matches the pods of this ReplicaSet.
    pub fn matches(&self, set: &str) -> bool {
        set == self.name || set.rsplit_once('-').is_some_and(|(stem, _)| stem == self.name)
    }
}
