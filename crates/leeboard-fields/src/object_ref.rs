//! A reference to a workload.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Names an object in the PodScaler's namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    #[schemars(length(max = 317), regex(pattern = r"^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]*$"))]
    pub api_version: Option<String>,
    #[schemars(length(max = 63), regex(pattern = "^[A-Za-z][A-Za-z0-9-]*$"))]
    pub kind: String,
    #[schemars(length(max = 253), regex(pattern = "^[A-Za-z0-9][A-Za-z0-9.:_-]*$"))]
    pub name: String,
}

impl ObjectRef {
    /// The API group. As in an HPA, the version is a hint, and the three built-in workloads need no group.
    pub fn group(&self) -> &str {
        let group = self.api_version.as_deref().and_then(|text| text.split_once('/')).map_or("", |(group, _)| group);
        let built_in = matches!(self.kind.as_str(), "Deployment" | "ReplicaSet" | "StatefulSet");
        if built_in && matches!(group, "" | "extensions") { "apps" } else { group }
    }

    pub fn is_same_object(&self, other: &Self) -> bool {
        (&self.name, &self.kind, self.group()) == (&other.name, &other.kind, other.group())
    }
}

impl std::fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
