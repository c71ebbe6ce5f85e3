//! Server-side apply, as Flux uses it, takes every block that may be `{}` there.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Options, TestEnv, eventually, scenario_on};

const MANIFESTS: &str = "
kind: PodScaler
spec:
  scaleTargetRef: {kind: Deployment, name: web}
  maxReplicas: 10
  zones: {minReplicas: 2, overrides: [{name: a}]}
  behavior: {scaleUp: {selectPolicy: Min}, scaleDown: {stabilizationWindowSeconds: 60}}
  scaleIn: {rankBy: [{type: Expression, expression: {cel: '1'}}]}
---
kind: FleetScaler
spec:
  maxReplicas: 10
  clusters: [{name: eu}]
  maxStep: {ofMin: 1}
  unreachable: {policy: Reassign}
  template:
    podScaler:
      scaleTargetRef: {kind: Deployment, name: web}
      zones: {minReplicas: 2}
      behavior: {scaleUp: {selectPolicy: Min}}
---
kind: NodeScaler
spec:
  provider:
    type: Hetzner
    clusterAutoscaler: {namespace: scaling}
    hetzner: {tokenSecretRef: {name: token}, publicNet: {ipv4: false}, serverLabels: {team: shop}}
  pools: [{name: cheap, priority: 1, labels: {team: shop}, nodeSelector: {team: shop}}]
  moveBack: {interval: 1h}
  scaleIn: {after: 1h}
";

fn manifests(name: &str) -> Result<Vec<Value>> {
    let mut manifests: Vec<Value> = serde_saphyr::from_multiple(MANIFESTS)?;
    for manifest in &mut manifests {
        (manifest["apiVersion"], manifest["metadata"]) = (json!("leeboard.dev/v1alpha1"), json!({"name": name}));
    }
    Ok(manifests)
}

/// The JSON pointer of each mapping and list inside a value.
fn blocks(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => return Vec::new(),
    };
    let inside = children.into_iter().flat_map(|(name, child)| blocks(child, &format!("{pointer}/{name}")));
    inside.chain([pointer.to_owned()]).collect()
}

fn emptied(manifest: &Value, pointer: &str) -> Value {
    let mut manifest = manifest.clone();
    let block = manifest.pointer_mut(pointer).expect("the block exists");
    *block = if block.is_array() { json!([]) } else { json!({}) };
    manifest
}

/// A NodeScaler belongs to the whole cluster, and one test changes a CRD.
fn on_its_own_cluster(test: impl AsyncFnOnce(&TestEnv) -> Result<()>) {
    scenario_on(Options { metrics_api: false, audit: false, ..Options::default() }, test);
}

#[test]
fn a_block_that_can_be_created_empty_can_be_emptied() {
    on_its_own_cluster(async |env| {
        let mut tried = 0;
        for full in manifests("changed")? {
            for (index, pointer) in blocks(&full["spec"], "/spec").iter().enumerate() {
                let mut new = emptied(&full, pointer);
                new["metadata"]["name"] = json!(format!("new-{index}"));
                let Ok(created) = env.objects.apply(&new).await else { continue };
                env.objects.apply(&full).await?;
                let changed = env.objects.apply(&emptied(&full, pointer)).await;
                let changed = changed.with_context(|| format!("{pointer} of a {}", full["kind"]))?;
                assert_eq!(changed["spec"], created["spec"], "{pointer}");
                tried += 1;
            }
        }
        ensure!(tried >= 18, "only {tried} blocks can be created empty");
        Ok(())
    });
}

#[test]
fn a_block_that_was_stored_while_it_was_merged_by_field_can_be_emptied() {
    on_its_own_cluster(async |env| {
        let zones = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/zones";
        let patch = json!([{"op": "add", "path": format!("{zones}/x-kubernetes-map-type"), "value": "granular"}]);
        env.kubectl(&["patch", "crd", "podscalers.leeboard.dev", "--type=json", "--patch", &patch.to_string()]).await?;
        let full = &manifests("old")?[0];
        eventually("the earlier schema to be served", || async {
            let _ = env.objects.delete("leeboard.dev/v1alpha1", "PodScaler", "old").await;
            let stored = env.objects.apply(full).await?;
            let owned = &stored["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:zones"];
            ensure!(owned["f:minReplicas"].is_object(), "its manager owns {owned}");
            Ok(())
        })
        .await?;

        env.cluster.install_crds().await?;
        let empty = emptied(full, "/spec/zones");
        let stored = eventually("the block to be emptied", || env.objects.apply(&empty)).await?;
        assert_eq!(stored["spec"]["zones"], json!({}));
        Ok(())
    });
}
