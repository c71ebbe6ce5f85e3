//! Reads the Event `NotTriggerScaleUp`, in which Cluster Autoscaler says why it orders no node for a pod.
//!
//! Its message counts the node groups for each reason. A reason is either the scheduler's own, given for the group's
//! template, or says that the group was ruled out whatever the pod asks for.

/// How each reason of the second kind begins, from version 1.30 to 1.35.
const GROUP_RULED_OUT: [&str; 8] = [
    "in backoff after failed scale-up",
    "max node group size reached",
    "not ready for scale-up",
    "atomic scale-up exceeds cluster node count limit",
    "not all pods would fit",
    // Up to 1.34, as in "max cluster cpu, memory limit reached".
    "max cluster ",
    // From 1.35, in place of that.
    "exceeded quota",
    // From 1.33. It is the whole message, with no count.
    "max total nodes in cluster reached",
];

/// Whether the message says that every group's template was tried, and that the pod fits none.
pub fn fits_no_template(message: &str) -> bool {
    let reasons = message.split_once(':').map_or("", |(_, reasons)| reasons).trim();
    let without_count = |reason| str::trim_start_matches(reason, |c: char| c.is_ascii_digit() || c == ' ');
    let is_ruled_out = |reason: &str| GROUP_RULED_OUT.iter().any(|start| reason.starts_with(start));
    !reasons.is_empty() && !reasons.split(", ").map(without_count).any(is_ruled_out)
}
