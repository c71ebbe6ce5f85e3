//! The kinds of object that the controller reads or writes.

use k8s_openapi::Resource;
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{
    ConfigMap, Event, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod, Secret,
};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::api::scheduling::v1::PriorityClass;
use k8s_openapi::api::storage::v1::{CSINode, StorageClass};

use super::path::Collection;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Fields are compared in order, and this one differs most often.
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
}

impl Kind {
    pub const OWN_API_VERSION: &str = "leeboard.dev/v1alpha1";

    pub const FLEET_SCALER: Self = Self::own("FleetScaler", "fleetscalers");
    pub const HEADROOM_STATE: Self = Self::own("HeadroomState", "headroomstates");
    pub const NODE_SCALER: Self = Self::own("NodeScaler", "nodescalers");
    pub const POD_SCALER: Self = Self::own("PodScaler", "podscalers");

    pub const SCALED_OBJECT: Self =
        Self { api_version: "keda.sh/v1alpha1", name: "ScaledObject", plural: "scaledobjects" };

    pub const CLUSTER_ROLE: Self = Self::of::<ClusterRole>();
    pub const CONFIG_MAP: Self = Self::of::<ConfigMap>();
    pub const CSI_NODE: Self = Self::of::<CSINode>();
    pub const DAEMON_SET: Self = Self::of::<DaemonSet>();
    pub const DEPLOYMENT: Self = Self::of::<Deployment>();
    pub const DISRUPTION_BUDGET: Self = Self::of::<PodDisruptionBudget>();
    pub const EVENT: Self = Self::of::<Event>();
    pub const HPA: Self = Self::of::<HorizontalPodAutoscaler>();
    pub const JOB: Self = Self::of::<Job>();
    pub const LEASE: Self = Self::of::<Lease>();
    pub const MUTATING_WEBHOOK_CONFIGURATION: Self = Self::of::<MutatingWebhookConfiguration>();
    pub const NAMESPACE: Self = Self::of::<Namespace>();
    pub const NODE: Self = Self::of::<Node>();
    pub const PERSISTENT_VOLUME: Self = Self::of::<PersistentVolume>();
    pub const PERSISTENT_VOLUME_CLAIM: Self = Self::of::<PersistentVolumeClaim>();
    pub const POD: Self = Self::of::<Pod>();
    pub const PRIORITY_CLASS: Self = Self::of::<PriorityClass>();
    pub const REPLICA_SET: Self = Self::of::<ReplicaSet>();
    pub const SECRET: Self = Self::of::<Secret>();
    pub const STATEFUL_SET: Self = Self::of::<StatefulSet>();
    pub const STORAGE_CLASS: Self = Self::of::<StorageClass>();

    /// It reads only constants, so none of the type's code enters the binary.
    const fn of<K: Resource>() -> Self {
        Self { api_version: K::API_VERSION, name: K::KIND, plural: K::URL_PATH_SEGMENT }
    }

    const fn own(name: &'static str, plural: &'static str) -> Self {
        Self { api_version: Self::OWN_API_VERSION, name, plural }
    }

    /// Whether it comes from one of Leeboard's CRDs.
    pub fn is_own(self) -> bool {
        self.api_version == Self::OWN_API_VERSION
    }

    /// Its objects in one namespace.
    pub fn within(self, namespace: &str) -> Collection {
        Collection::new(self.api_version, self.plural, Some(namespace))
    }

    /// Its objects in the whole cluster.
    pub fn all(self) -> Collection {
        Collection::new(self.api_version, self.plural, None)
    }
}

#[cfg(test)]
mod tests {
    use leeboard_api::fleet_scaler::FleetScaler;
    use leeboard_api::headroom_state::HeadroomState;
    use leeboard_api::node_scaler::NodeScaler;
    use leeboard_api::pod_scaler::PodScaler;

    use super::*;

    fn assert_agrees<K: kube::Resource<DynamicType = ()>>(kind: Kind) {
        assert_eq!(K::kind(&()), kind.name);
        assert_eq!(K::url_path(&(), None), kind.all().as_str());
        assert_eq!(K::url_path(&(), Some("shop")), kind.within("shop").as_str());
    }

    #[test]
    fn paths_are_those_that_kube_gives_the_types() {
        assert_agrees::<PodScaler>(Kind::POD_SCALER);
        assert_agrees::<FleetScaler>(Kind::FLEET_SCALER);
        assert_agrees::<NodeScaler>(Kind::NODE_SCALER);
        assert_agrees::<HeadroomState>(Kind::HEADROOM_STATE);
        assert_agrees::<Pod>(Kind::POD);
        assert_agrees::<Lease>(Kind::LEASE);
    }
}
