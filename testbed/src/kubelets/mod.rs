//! Stand-ins for the nodes, their kubelets and the applications in their pods.

pub(crate) mod kubelet;
pub(crate) mod nodes;
pub(crate) mod pod_apps;
pub(crate) mod pods;
