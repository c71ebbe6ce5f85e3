//! The split through rolling updates, canaries and blue-green previews.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use testbed::{PodState, Sample, Startup, TestEnv, Usage, Workload, WorkloadSpec, ZONES, eventually, scenario};

use crate::A_WHILE;

/// The shape of Argo's Rollout, as far as an autoscaler sees it.
const ROLLOUTS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.HPAReplicas, labelSelectorPath: .status.selector}
";
const ARGO: &str = "argoproj.io/v1alpha1";
const HASH: &str = "rollouts-pod-template-hash";

fn new_version() -> Value {
    json!({"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})
}

async fn survives_a_rolling_update(env: &TestEnv, start: usize, max: usize) -> Result<()> {
    let leeboard = env.leeboard().await?;
    let web = env.deploy(env.deployment("web", start).spread()).await?;
    web.set_load(&[16.0, 4.0, 4.0]);
    env.autoscale(web.scaler().zoned().exact().unlimited().bounds(1, max)).await?;
    web.settles_as(&[20, 5, 5]).await?;
    leeboard.evaluations(3).await?;

    env.cluster.kubelet.set_startup(&env.namespace, Startup { delay: Duration::from_secs(1), state: PodState::READY });
    let recorder = web.record();
    web.patch(new_version()).await?;
    eventually("the update to end", || async {
        ensure!(web.pods().iter().all(|pod| pod.labels().contains_key("version")), "old pods remain");
        Ok(())
    })
    .await?;
    web.settles_as(&[20, 5, 5]).await?;
    assert!(recorder.fewest_by_zone()[0] >= 14, "{:?}", recorder.history());
    Ok(())
}

#[test]
fn the_split_survives_a_rolling_update() {
    scenario(async |env| survives_a_rolling_update(env, 30, 100).await);
}

#[test]
fn the_split_survives_a_rolling_update_at_the_maximum() {
    scenario(async |env| survives_a_rolling_update(env, 6, 30).await);
}

#[test]
fn rolling_updates_empty_no_zone_that_has_one_pod() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned().bounds(3, 3)).await?.says("ZonesActive", true, "Pinning").await?;
        web.settles_as(&[1, 1, 1]).await?;
        leeboard.evaluations(3).await?;

        let recorder = web.record();
        // By chance, one in six would go well.
        for version in ["2", "3", "4"] {
            web.patch(json!({"spec": {"template": {"metadata": {"labels": {"version": version}}}}})).await?;
            eventually("the update to end", || async {
                let is_new = |pod: &Arc<Pod>| pod.labels().get("version").is_some_and(|own| own == version);
                ensure!(web.pods().iter().all(is_new), "old pods remain");
                Ok(())
            })
            .await?;
            web.settles_as(&[1, 1, 1]).await?;
        }
        assert_eq!(recorder.fewest_by_zone(), [1, 1, 1], "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn scale_in_waits_for_a_rollout_and_scale_out_does_not() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler().zoned().exact().unlimited()).await?;
        scaler.says("ZonesActive", true, "Pinning").await?;
        env.cluster.kubelet.set_startup(&env.namespace, Startup { delay: Duration::ZERO, state: PodState::STARTING });
        web.patch(new_version()).await?;
        eventually("the update to begin", || async {
            ensure!(web.pods().iter().any(|pod| pod.labels().contains_key("version")), "no pod is new");
            Ok(())
        })
        .await?;

        web.set_load(&[0.1, 0.1, 0.1]);
        scaler.says("AbleToScale", true, "WaitingForRollout").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 6);
        web.set_load(&[8.0, 0.1, 0.1]);
        eventually("a scale-out", || async {
            ensure!(web.replicas().await? >= 12, "the count is too low");
            Ok(())
        })
        .await
    });
}

/// A Rollout with no template of its own, as with `workloadRef`. The test plays its controller.
struct Rollout<'a> {
    env: &'a TestEnv,
    workload: Workload,
}

impl<'a> Rollout<'a> {
    async fn new(env: &'a TestEnv, selector: &str) -> Result<Self> {
        env.objects.apply_yaml(ROLLOUTS).await?;
        let template = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web-template"});
        let spec = json!({"replicas": 6, "workloadRef": template});
        let manifest = json!({"apiVersion": ARGO, "kind": "Rollout", "metadata": {"name": "web"}, "spec": spec});
        let rollout = Self { env, workload: env.apply_workload(&WorkloadSpec { manifest }).await? };
        let status = Patch::Merge(json!({"status": {"HPAReplicas": 6, "selector": selector}}));
        env.objects.api(ARGO, "Rollout").await?.patch_status("web", &PatchParams::default(), &status).await?;
        rollout.size("stable", 6).await?;
        rollout.workload.settles_as(&[2, 2, 2]).await?;
        Ok(rollout)
    }

    async fn size(&self, hash: &str, replicas: usize) -> Result<()> {
        let uid = self.workload.get().await?["metadata"]["uid"].take();
        let owner = json!({"apiVersion": ARGO, "kind": "Rollout", "name": "web", "uid": uid, "controller": true});
        let set = self.env.workload_spec("ReplicaSet", "web", replicas).spread().with(json!({
            "metadata": {"name": format!("web-{hash}"), "ownerReferences": [owner]},
            "spec": {"selector": {"matchLabels": {HASH: hash}}, "template": {"metadata": {"labels": {HASH: hash}}}},
        }));
        self.env.objects.apply(&set.manifest).await.map(drop)
    }

    /// Passes the Rollout's count on to its stable ReplicaSet until the pods have this split.
    async fn follows_to(&self, split: [usize; 3]) -> Result<()> {
        eventually(&format!("the Rollout to reach {split:?}"), || async {
            let replicas = self.workload.replicas().await?;
            self.size("stable", replicas).await?;
            ensure!(
                replicas == split.iter().sum::<usize>() && self.split("stable") == split,
                "{:?}",
                self.split("stable")
            );
            Ok(())
        })
        .await
    }

    fn split(&self, hash: &str) -> [usize; 3] {
        ZONES.map(|zone| self.workload.pods_in(zone).iter().filter(|pod| pod.labels()[HASH] == hash).count())
    }

    async fn starts(&self, hash: &str, split: [usize; 3]) -> Result<()> {
        self.size(hash, split.iter().sum()).await?;
        eventually(&format!("{hash} to be placed as {split:?}"), || async {
            ensure!(self.split(hash) == split, "it is {:?}", self.split(hash));
            Ok(())
        })
        .await
    }
}

#[test]
fn a_rollout_is_sized_by_zone_and_its_canary_covers_every_zone() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let rollout = Rollout::new(env, "app=web").await?;
        rollout.workload.set_load(&[8.0, 0.8, 1.6]);
        env.autoscale(rollout.workload.scaler().zoned().exact().unlimited()).await?;
        rollout.follows_to([10, 1, 2]).await?;
        rollout.starts("canary", [1, 1, 1]).await
    });
}

#[test]
fn a_blue_green_preview_follows_the_plan_and_does_not_dilute_the_load() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let rollout = Rollout::new(env, &format!("app=web,{HASH}=stable")).await?;
        let web = &rollout.workload;
        web.set_load(&[4.8, 1.6, 1.6]);
        env.autoscale(web.scaler().zoned().exact().unlimited()).await?;
        rollout.follows_to([6, 2, 2]).await?;
        web.set_sample(Sample::of(Usage::millicores(800)));
        rollout.starts("preview", [6, 2, 2]).await?;

        for pod in web.pods().iter().filter(|pod| pod.labels()[HASH] == "preview") {
            web.set_pod_sample(pod, Sample::of(Usage::millicores(0)));
        }
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 10);
        let busy = web.pods_in(ZONES[1]).into_iter().find(|pod| pod.labels()[HASH] == "stable").unwrap();
        web.set_pod_sample(&busy, Sample::of(Usage::millicores(1600)));
        web.reaches(11).await
    });
}
