//! Pods that share a PersistentVolumeClaim are pinned if every zone can mount its volume.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Bed, WorkloadSpec, ZONE_LABEL, ZONES, merge, scenario};

/// Makes the claim `uploads` and its volume, into which `volume_patch` is merged.
async fn bind_claim(bed: &Bed, volume_patch: Value) -> Result<()> {
    let (size, modes) = (json!({"storage": "1Gi"}), json!(["ReadWriteMany"]));
    let csi = json!({"driver": "files.example.com", "volumeHandle": bed.namespace});
    let mut volume = json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": bed.namespace},
        "spec": {"capacity": size, "accessModes": modes, "csi": csi},
    });
    merge(&mut volume, volume_patch);
    bed.objects.apply(&volume).await?;
    let spec = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": bed.namespace});
    let claim =
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "uploads"}, "spec": spec});
    bed.objects.apply(&claim).await.map(drop)
}

fn mounting(bed: &Bed) -> WorkloadSpec {
    let volumes = json!([{"name": "uploads", "persistentVolumeClaim": {"claimName": "uploads"}}]);
    bed.deployment("web", 3).pod_spec(json!({"volumes": volumes}))
}

#[test]
fn a_shared_file_system_does_not_stop_the_pinning_once_its_claim_is_bound() {
    scenario(async |bed| {
        let _leeboard = bed.leeboard().await?;
        let web = bed.apply_workload(&mounting(bed).spread()).await?;
        let scaler = bed.autoscale(web.scaler().zoned().exact().unlimited()).await?;
        assert!(scaler.says("ZonesActive", false, "CannotPin").await?.contains("uploads, which does not exist"));

        bind_claim(bed, json!({})).await?;
        web.set_load(&[4.0, 1.6, 0.8]);
        scaler.says("ZonesActive", true, "Pinning").await?;
        web.settles_as(&[5, 2, 1]).await
    });
}

async fn is_pinned_only_within_two_zones(bed: &Bed, volume_patch: Value) -> Result<()> {
    let _leeboard = bed.leeboard().await?;
    bind_claim(bed, volume_patch).await?;
    let web = bed.deploy(mounting(bed)).await?;
    web.set_load(&[0.8, 0.8, 0.0]);
    let scaler = bed.autoscale(web.scaler().zoned().exact().unlimited()).await?;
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
    scenario(async |bed| is_pinned_only_within_two_zones(bed, patch).await);
}

#[test]
fn a_volume_with_a_zone_label_allows_pins_only_to_its_zones() {
    let patch = json!({"metadata": {"labels": {"failure-domain.beta.kubernetes.io/zone": ZONES[..2].join("__")}}});
    scenario(async |bed| is_pinned_only_within_two_zones(bed, patch).await);
}
