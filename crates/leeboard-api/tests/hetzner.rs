//! What the Hetzner part of a NodeScaler resolves to, and each way in which it is refused.

use jiff::SignedDuration;
use leeboard_api::Invalid;
use leeboard_api::node_scaler::{NodeProvider, NodeScalerConfig, NodeScalerSpec};
use serde_json::{Value, json};

/// A valid spec, with the field at this path set.
fn resolve(path: &str, value: Value) -> Result<NodeScalerConfig, Invalid> {
    let mut spec = json!({
        "provider": {"type": "Hetzner", "hetzner": {"tokenSecretRef": {"name": "hcloud"}, "image": "debian-13"}},
        "pools": [{"name": "nbg1", "priority": 50, "maxNodes": 3, "hetzner": {"serverType": "ccx33", "location": "nbg1"}}],
    });
    let (parent, field) = path.rsplit_once('/').unwrap();
    spec.pointer_mut(parent).unwrap()[field] = value;
    let spec: NodeScalerSpec = Invalid::parse("spec", &spec.to_string())?;
    spec.resolve("pools".into(), &Default::default(), SignedDuration::from_secs(15))
}

#[test]
fn the_defaults_are_hetzner_s_own_endpoint_and_the_documented_waits() {
    let NodeProvider::Hetzner(hetzner) = resolve("/pools/0/minNodes", json!(3)).unwrap().provider else {
        panic!("another provider")
    };
    assert_eq!(hetzner.endpoint, "https://api.hetzner.cloud/v1");
    let rules = hetzner.cloud.rules;
    assert_eq!((rules.join_timeout.as_mins(), rules.retry_after.as_mins(), rules.sizes), (10, 2, vec![(3, 3)]));
}

#[test]
fn consolidation_is_off_unless_asked_for_and_needs_prices() {
    assert_eq!(resolve("/scaleIn", json!({})).unwrap().policy.consolidation, None);
    let rules = resolve("/consolidation", json!({})).unwrap().policy.consolidation.unwrap();
    assert_eq!((rules.min_saving_percent, rules.after.as_mins()), (5, 10));

    let pools = json!([{"name": "a", "priority": 1}]);
    let spec = json!({"provider": {"type": "ClusterAutoscaler"}, "pools": pools, "consolidation": {}});
    let spec: NodeScalerSpec = Invalid::parse("spec", &spec.to_string()).unwrap();
    let refusal = spec.resolve("pools".into(), &Default::default(), SignedDuration::ZERO).unwrap_err();
    assert!(refusal.to_string().contains("spec.consolidation"), "{refusal}");
}

#[test]
fn repair_is_off_until_it_is_named() {
    for (repair, minutes) in [(Value::Null, None), (json!({}), Some(20)), (json!({"after": "5m"}), Some(5))] {
        let NodeProvider::Hetzner(hetzner) = resolve("/provider/hetzner/repair", repair).unwrap().provider else {
            panic!("another provider")
        };
        assert_eq!(hetzner.cloud.rules.repair_after.map(|after| after.as_mins()), minutes);
    }
}

#[test]
fn each_refusal_names_its_field() {
    for (path, value, field) in [
        ("/provider/hetzner", Value::Null, "spec.provider"),
        ("/provider/type", json!("ClusterAutoscaler"), "spec.provider"),
        ("/provider/clusterAutoscaler", json!({}), "spec.provider"),
        ("/provider/hetzner/endpoint", json!("ftp://cloud.test"), "spec.provider.hetzner.endpoint"),
        ("/provider/hetzner/joinTimeout", json!("0s"), "spec.provider.hetzner.joinTimeout"),
        ("/provider/hetzner/retryAfter", json!("0s"), "spec.provider.hetzner.retryAfter"),
        ("/provider/hetzner/repair", json!({"after": "0s"}), "spec.provider.hetzner.repair.after"),
        ("/provider/hetzner/serverLabels", json!({"leeboard.dev/pool": "a"}), "serverLabels.leeboard.dev/pool"),
        ("/provider/hetzner/image", Value::Null, "spec.pools[0].hetzner.image"),
        ("/pools/0/name", json!("Nbg_1"), "spec.pools[0].name"),
        ("/pools/0/name", json!("a".repeat(51)), "spec.pools[0].name"),
        ("/pools/0/nodeSelector", json!({"a": "b"}), "spec.pools[0].nodeSelector"),
        ("/pools/0/labels", json!({"team": "a b"}), "spec.pools[0].labels.team"),
        ("/pools/0/hetzner", Value::Null, "spec.pools[0].hetzner"),
        ("/pools/0/maxNodes", Value::Null, "spec.pools[0].maxNodes"),
        ("/pools/0/minNodes", json!(4), "spec.pools[0].minNodes"),
    ] {
        let refusal = resolve(path, value).expect_err(path).to_string();
        assert!(refusal.contains(field), "{path}: {refusal}");
    }
}
