//! Every reason that Cluster Autoscaler 1.30 to 1.35 gives in the Event `NotTriggerScaleUp`.

use leeboard_core::nodes::autoscaler::fits_no_template;

const OTHER_POOL: &str = "2 node(s) didn't match Pod's node affinity/selector";

fn is_declined(reasons: &str) -> bool {
    fits_no_template(&format!("pod didn't trigger scale-up: {reasons}"))
}

#[test]
fn a_group_that_was_ruled_out_says_nothing_against_the_pools_selector() {
    for reason in [
        "1 in backoff after failed scale-up",
        "12 max node group size reached",
        "1 not ready for scale-up",
        "1 atomic scale-up exceeds cluster node count limit",
        "1 not all pods would fit and scale-up is using all-or-nothing strategy",
        "1 max cluster cpu, memory limit reached",
        "1 exceeded quota: \"cluster-wide\", resources: cpu, memory",
    ] {
        for reasons in [reason.to_owned(), format!("{reason}, {OTHER_POOL}"), format!("{OTHER_POOL}, {reason}")] {
            assert!(!is_declined(&reasons), "{reasons}");
        }
    }
    assert!(!is_declined("max total nodes in cluster reached"));
    assert!(!is_declined("") && !fits_no_template(""));
}

#[test]
fn only_the_schedulers_reasons_mean_that_no_template_fits() {
    for reasons in [
        OTHER_POOL,
        "1 Insufficient cpu, 1 Insufficient memory",
        "1 node(s) exceed max volume count",
        "1 node(s) had untolerated taint {backoff: true}",
    ] {
        assert!(is_declined(reasons), "{reasons}");
    }
}
