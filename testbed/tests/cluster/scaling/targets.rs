//! Targets other than a Deployment.

use kube::api::{Patch, PatchParams};
use serde_json::json;
use testbed::{Sample, Usage, WorkloadSpec, scenario};

const WIDGETS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
";

#[test]
fn a_stateful_set_scales_out_and_in() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let store = env.deploy(env.workload_spec("StatefulSet", "store", 3).spread()).await?;
        store.set_load(&[1.6, 1.6, 1.6]);
        env.autoscale(store.scaler().bounds(2, 10)).await?;
        store.settles_at(6).await?;

        store.set_sample(Sample::of(Usage::millicores(100)));
        store.settles_at(2).await
    });
}

#[test]
fn a_custom_resource_installed_later_scales_through_its_scale_subresource() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        env.objects.apply_yaml(WIDGETS).await?;
        let manifest = json!({
            "apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "gizmo"}, "spec": {"replicas": 3},
        });
        let widget = env.apply_workload(&WorkloadSpec { manifest }).await?;

        // What the Widget's own controller would do.
        let uid = widget.get().await?["metadata"]["uid"].take();
        let owner = json!({
            "apiVersion": "example.com/v1", "kind": "Widget", "name": "gizmo", "uid": uid, "controller": true,
        });
        let owned = json!({"metadata": {"ownerReferences": [owner]}});
        env.deploy(env.workload_spec("ReplicaSet", "gizmo", 3).spread().with(owned)).await?;
        let status = Patch::Merge(json!({"status": {"replicas": 3, "selector": "app=gizmo"}}));
        env.objects
            .api("example.com/v1", "Widget")
            .await?
            .patch_status("gizmo", &PatchParams::default(), &status)
            .await?;

        widget.set_load(&[1.6, 1.6, 1.6]);
        env.autoscale(widget.scaler()).await?;
        widget.reaches(6).await
    });
}
