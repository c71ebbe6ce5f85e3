//! The labels that tell one NodeScaler's servers from all others in a cloud account.

use std::collections::BTreeMap;

use leeboard_api::marks;

pub struct ServerOwner {
    /// The UID of `kube-system`.
    pub cluster: String,
    pub scaler: String,
}

impl ServerOwner {
    /// The labels that all its servers have.
    pub fn selector(&self) -> [(&'static str, &str); 2] {
        [(marks::CLUSTER, &self.cluster), (marks::NODE_SCALER, &self.scaler)]
    }

    /// The labels to order a server with.
    pub fn labels(&self, pool: &str) -> BTreeMap<String, String> {
        let labels = self.selector().into_iter().chain([(marks::POOL, pool)]);
        labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub fn owns(&self, server_labels: &BTreeMap<String, String>) -> bool {
        let has = |(key, value): (&str, &str)| server_labels.get(key).is_some_and(|own| own == value);
        self.selector().into_iter().all(has) && server_labels.contains_key(marks::POOL)
    }
}
