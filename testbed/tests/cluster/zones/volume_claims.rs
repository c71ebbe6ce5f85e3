//! Pods that share a PersistentVolumeClaim are pinned if every zone can mount its volume.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{TestEnv, WorkloadSpec, ZONE_LABEL, ZONES, scenario};

fn mounting(env: &TestEnv) -> WorkloadSpec {
    let volumes = json!([{"name": "uploads", "persistentVolumeClaim": {"claimName": "uploads"}}]);
    env.deployment("web", 3).pod_spec(json!({"volumes": volumes}))
}

#[test]
fn a_shared_file_system_does_not_stop_the_pinning_once_its_claim_is_bound() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.apply_workload(&mounting(env).spread()).await?;
        let scaler = env.autoscale(web.scaler().zoned().exact().unlimited()).await?;
        assert!(scaler.says("ZonesActive", false, "CannotPin").await?.contains("uploads, which does not exist"));

        env.bind_claim("uploads", "ReadWriteMany", json!({})).await?;
        web.set_load(&[4.0, 1.6, 0.8]);
        scaler.says("ZonesActive", true, "Pinning").await?;
        web.settles_as(&[5, 2, 1]).await
    });
}

async fn is_pinned_only_within_two_zones(env: &TestEnv, volume_patch: Value) -> Result<()> {
    let _leeboard = env.leeboard().await?;
    env.bind_claim("uploads", "ReadWriteMany", volume_patch).await?;
    let web = env.deploy(mounting(env)).await?;
    web.set_load(&[0.8, 0.8, 0.0]);
    let scaler = env.autoscale(web.scaler().zoned().exact().unlimited()).await?;
    let message = scaler.says("ZonesActive", false, "CannotPin").await?;
    assert!(message.contains(&format!("no node in {}", ZONES[2])), "{message}");

    web.set_load(&[3.2, 0.8, 0.0]);
    scaler.patch(json!({"spec": {"zones": {"names": ZONES[..2]}}})).await?;
    web.settles_as(&[4, 1, 0]).await
}

#[test]
fn a_volume_with_a_zone_affinity_allows_pins_only_to_its_zones() {
    let terms = json!([{"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": ZONES[..2]}]}]);
    let patch = json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}});
    scenario(async |env| is_pinned_only_within_two_zones(env, patch).await);
}

#[test]
fn a_volume_with_a_zone_label_allows_pins_only_to_its_zones() {
    let patch = json!({"metadata": {"labels": {"failure-domain.beta.kubernetes.io/zone": ZONES[..2].join("__")}}});
    scenario(async |env| is_pinned_only_within_two_zones(env, patch).await);
}
