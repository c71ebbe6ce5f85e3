//! What the webhook cannot harm: other workloads, pod creation during an outage, and later admissions.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use leeboard_core::zones::PinnedWorkload;
use serde_json::{Value, json};
use testbed::{TestEnv, eventually, scenario};

use crate::A_WHILE;
use crate::operating::leader_election::{LONG_LEASE, pair, planned_as_9_4_2};

/// The controller's own renderer, because creating 5,000 PodScalers would take minutes.
#[allow(dead_code)]
#[path = "../../../../crates/leeboard-controller/src/webhook/configuration.rs"]
mod configuration;

const PIN: &str = "leeboard.dev/pin";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const CONFIGURATION: &str = "MutatingWebhookConfiguration";

/// A pod as the ReplicaSet of this Deployment would ask for it.
pub async fn pod_of(env: &TestEnv, deployment: &str) -> Result<Value> {
    let sets = env.objects.list("apps/v1", "ReplicaSet").await?;
    let set = sets.iter().find(|set| set["metadata"]["ownerReferences"][0]["name"] == deployment);
    let set = set.context("the Deployment has no ReplicaSet")?;
    let (name, uid) = (&set["metadata"]["name"], &set["metadata"]["uid"]);
    let mut pod = set["spec"]["template"].clone();
    pod["metadata"]["generateName"] = "trial-".into();
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": uid, "controller": true}]);
    Ok(pod)
}

async fn dry_run(env: &TestEnv, pod: &Value) -> Result<Pod> {
    let params = PostParams { dry_run: true, ..PostParams::default() };
    Ok(Api::namespaced(env.objects.client(), &env.namespace)
        .create(&params, &serde_json::from_value(pod.clone())?)
        .await?)
}

/// Applies a configuration that fails closed, and waits until it refuses `pod`. From then on, any call shows.
async fn make_calls_fail(env: &TestEnv, mut configuration: Value, pod: &Value) -> Result<()> {
    configuration["metadata"] = json!({"name": configuration["metadata"]["name"]});
    configuration["webhooks"][0]["failurePolicy"] = "Fail".into();
    env.objects.apply(&configuration).await?;
    eventually("a zoned workload's pod to call the webhook", || async {
        let error = dry_run(env, pod).await.err().context("it was admitted")?;
        ensure!(error.to_string().contains("failed calling webhook"), "{error}");
        Ok(())
    })
    .await
}

#[test]
fn with_every_replica_hung_or_dead_pods_are_created_and_unrelated_ones_never_call_the_webhook() {
    scenario(async |env| {
        let replicas: [_; 2] = pair(env, LONG_LEASE).await?.into();
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned()).await?.says("ZonesActive", true, "Pinning").await?;
        for (signal, count) in [("STOP", 4), ("KILL", 6)] {
            replicas.iter().try_for_each(|replica| replica.signal(signal))?;
            web.set_replicas_as("operator", count).await?;
            web.settles_at(count).await?;
        }
        assert!(web.pods().iter().all(|pod| !pod.annotations().contains_key(PIN)));

        let name = format!("leeboard-{}", env.launch().namespace);
        make_calls_fail(env, env.objects.get(ADMISSION, CONFIGURATION, &name).await?, &pod_of(env, "web").await?)
            .await?;
        env.deploy(env.deployment("web-api", 3)).await?;
        dry_run(env, &pod_of(env, "web-api").await?).await.map(drop)
    });
}

#[test]
fn the_api_server_accepts_the_configuration_for_5000_zoned_workloads() {
    scenario(async |env| {
        // It supplies an address that fails every call: the API server does not trust its certificate.
        let leeboard = env.leeboard().await?;
        env.deploy(env.deployment("web", 1)).await?;
        env.deploy(env.deployment("other", 1)).await?;
        let (zoned, unrelated) = (pod_of(env, "web").await?, pod_of(env, "other").await?);
        let name = format!("{}-many", env.namespace);
        let render = |prefix: &str| {
            let names = (1..5000).map(|number| format!("{prefix}{number}")).chain(["web".into()]);
            let all = names.map(|name| PinnedWorkload { namespace: env.namespace.clone(), name });
            configuration::render(&name, json!({"url": leeboard.webhook_url()}), &all.collect::<BTreeSet<_>>())
        };

        make_calls_fail(env, render("w"), &zoned).await?;
        dry_run(env, &unrelated).await?;
        // These names fit in no expression, so the whole namespace is matched.
        make_calls_fail(env, render("a-workload-with-quite-a-long-name-"), &unrelated).await?;
        env.objects.delete(ADMISSION, CONFIGURATION, &name).await
    });
}

#[test]
fn after_a_full_quota_is_lifted_the_split_comes_out_right() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 9).spread()).await?;
        let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "pods"}, "spec": {"hard": {"pods": "9"}}});
        env.objects.apply(&quota).await?;
        let pod = pod_of(env, "web").await?;
        eventually("the quota to be enforced", || async {
            let error = dry_run(env, &pod).await.err().context("a pod was admitted")?;
            ensure!(error.to_string().contains("exceeded quota"), "{error}");
            Ok(())
        })
        .await?;

        let (recorder, original) = (web.record(), web.pod_uids());
        web.set_load(&[4.8, 3.2, 2.4]);
        env.autoscale(web.scaler().zoned().exact()).await?;
        web.reaches(13).await?;
        eventually("pods to be refused", || async {
            let events = env.objects.list("v1", "Event").await?;
            let refusals = events.iter().filter(|event| event["reason"] == "FailedCreate").count();
            ensure!(refusals >= 6, "{refusals} were");
            Ok(())
        })
        .await?;
        assert_eq!(web.pod_uids(), original);

        env.objects.delete("v1", "ResourceQuota", "pods").await?;
        web.settles_as(&[6, 4, 3]).await?;
        leeboard.evaluations(A_WHILE).await?;
        let within_plan = |split: &Vec<usize>| split.iter().zip([6, 4, 3]).all(|(&pods, planned)| pods <= planned);
        assert!(recorder.history().iter().all(within_plan), "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn a_dry_run_shows_the_pin_and_reserves_nothing() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        planned_as_9_4_2(env).await?;
        let pod = pod_of(env, "web").await?;
        // Reservations would push later pods on to the other zones.
        let mut zones = BTreeSet::new();
        for _ in 0..15 {
            let admitted = dry_run(env, &pod).await?;
            let pin = admitted.annotations().get(PIN).context("the pod is not pinned")?;
            zones.extend(pin.split('/').next().map(str::to_owned));
        }
        assert_eq!(zones.len(), 1, "{zones:?}");
        Ok(())
    });
}
