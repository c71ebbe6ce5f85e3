//! Templates that a pin would strand, or that have a node affinity of their own.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{NodeSpec, TestEnv, ZONE_LABEL, ZONES, merge, scenario};

async fn scales_as_an_hpa_under(env: &TestEnv, spread: Value, cause: &str) -> Result<()> {
    let _leeboard = env.leeboard().await?;
    let mut spec = env.deployment("web", 3).spread();
    let constraint = &mut spec.manifest["spec"]["template"]["spec"]["topologySpreadConstraints"][0];
    merge(constraint, spread);
    // Otherwise the zones of other environments would count as empty ones.
    merge(constraint, json!({"nodeTaintsPolicy": "Honor"}));
    let web = env.deploy(spec).await?;
    web.set_load(&[4.8, 1.6, 1.6]);
    let scaler = env.autoscale(web.scaler().zoned().exact().unlimited()).await?;
    let message = scaler.says("ZonesActive", false, "CannotPin").await?;
    assert!(message.contains(cause), "{message}");
    web.settles_at(10).await
}

#[test]
fn min_domains_leaves_no_pod_pending() {
    scenario(async |env| scales_as_an_hpa_under(env, json!({"minDomains": 3}), "minDomains").await);
}

#[test]
fn a_spread_that_ignores_node_affinity_leaves_no_pod_pending() {
    scenario(async |env| scales_as_an_hpa_under(env, json!({"nodeAffinityPolicy": "Ignore"}), "Ignore").await);
}

#[test]
fn a_stateful_set_is_not_pinned_and_status_says_why() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let store = env.deploy(env.workload_spec("StatefulSet", "store", 3).spread()).await?;
        store.set_load(&[1.6, 0.8, 0.8]);
        let scaler = env.autoscale(store.scaler().zoned()).await?;
        assert!(scaler.says("ZonesActive", false, "CannotPin").await?.contains("ReplicaSet"));
        store.settles_at(4).await
    });
}

#[test]
fn a_pin_joins_each_of_the_pods_own_terms_and_widens_none() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let fast = env.add_node(NodeSpec::in_zone(ZONES[0]).label("disk", "fast")).await?;
        let term = |key: &str, value: &str| json!({"key": key, "operator": "In", "values": [value]});
        let own = [term("disk", "fast"), term(ZONE_LABEL, ZONES[1])];
        let affinity = |terms: [Value; 2]| {
            let terms = terms.map(|expressions| json!({"matchExpressions": expressions}));
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})
        };
        let spec = json!({"affinity": affinity(own.clone().map(|one| json!([one])))});
        let web = env.deploy(env.deployment("web", 2).spread().pod_spec(spec)).await?;
        web.set_load(&[3.2, 0.8, 0.0]);
        env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[4, 1, 0]).await?;

        let specs: Vec<Value> = web.pods_in(ZONES[0]).iter().map(|pod| json!(pod.spec)).collect();
        assert!(specs.iter().all(|spec| spec["nodeName"] == fast));
        let narrowed = affinity(own.map(|one| json!([one, term(ZONE_LABEL, ZONES[0])])));
        assert_eq!(specs.iter().filter(|spec| spec["affinity"] == narrowed).count(), 3);
        Ok(())
    });
}
