//! One Deployment, sized per zone.

use anyhow::Result;
use kube::ResourceExt;
use serde_json::json;
use testbed::{TestEnv, Workload, ZONE_LABEL, ZONES, scenario};

use crate::A_WHILE;

async fn evenly_spread(env: &TestEnv, each: usize) -> Result<Workload> {
    let web = env.deploy(env.deployment("web", 3 * each).spread()).await?;
    assert_eq!(web.split(), [each; 3]);
    Ok(web)
}

#[test]
fn a_hot_zone_hidden_by_the_average_gets_its_pods_before_the_others_shrink() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 10).await?;
        let recorder = web.record();
        web.set_load(&[9.0, 7.0, 7.0]);
        let scaler = env.autoscale(web.scaler().zoned()).await?;

        web.settles_as(&[12, 9, 9]).await?;
        scaler.says("ZonesActive", true, "Pinning").await?;
        let zone = |name, pods| json!({"name": name, "desiredReplicas": pods, "readyReplicas": pods});
        let zones = [zone(ZONES[0], 12), zone(ZONES[1], 9), zone(ZONES[2], 9)];
        scaler.reports(json!({"currentReplicas": 30, "desiredReplicas": 30, "zones": zones})).await?;

        let settled = web.pod_uids();
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.pod_uids(), settled);
        assert_eq!(recorder.fewest(), 30, "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn pods_follow_the_load_from_zone_to_zone() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 10).await?;
        let recorder = web.record();
        web.set_load(&[16.0, 4.0, 4.0]);
        env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[20, 5, 5]).await?;

        web.set_load(&[4.0, 16.0, 4.0]);
        web.settles_as(&[5, 20, 5]).await?;
        assert_eq!(recorder.fewest(), 30, "{:?}", recorder.history());
        assert_eq!(recorder.fewest_by_zone(), [5, 5, 5], "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn scale_in_takes_pods_only_from_zones_that_have_too_many() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 10).await?;
        let (recorder, original) = (web.record(), web.pod_uids());
        web.set_load(&[8.0, 4.0, 2.4]);
        env.autoscale(web.scaler().zoned()).await?;

        web.settles_as(&[10, 5, 3]).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(recorder.fewest_by_zone(), [10, 5, 3], "{:?}", recorder.history());
        assert!(web.pod_uids().is_subset(&original), "a pod was replaced");
        Ok(())
    });
}

#[test]
fn adoption_restarts_no_pod_and_scaling_leaves_the_template_alone() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 10).await?;
        let (template, original) = (web.get().await?["spec"]["template"].take(), web.pod_uids());
        web.set_load(&[8.0, 8.0, 8.0]);
        let scaler = env.autoscale(web.scaler().zoned()).await?;
        scaler.says("Ready", true, "Ready").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.pod_uids(), original);

        web.set_load(&[12.0, 8.0, 8.0]);
        web.settles_as(&[15, 10, 10]).await?;
        assert!(web.pod_uids().is_superset(&original), "a pod was replaced");
        assert_eq!(web.get().await?["spec"]["template"], template);
        assert_eq!(env.objects.list("apps/v1", "ReplicaSet").await?.len(), 1);
        for write in env.writes()?.iter().filter(|write| write.group == "apps") {
            assert_eq!(write.resource, "deployments/scale");
        }
        Ok(())
    });
}

#[test]
fn a_new_pod_is_pinned_by_a_required_node_affinity() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 2).await?;
        let original = web.pod_uids();
        web.set_load(&[1.6, 4.0, 1.6]);
        env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[2, 5, 2]).await?;

        let new: Vec<_> = web.pods().into_iter().filter(|pod| !original.contains(&pod.uid().unwrap())).collect();
        assert_eq!(new.len(), 3);
        for pod in new {
            assert!(pod.annotations().contains_key("leeboard.dev/pin"));
            let required =
                &json!(pod.spec)["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
            let pin = json!({"key": ZONE_LABEL, "operator": "In", "values": [ZONES[1]]});
            assert_eq!(required["nodeSelectorTerms"], json!([{"matchExpressions": [pin]}]));
        }
        Ok(())
    });
}

#[test]
fn deleting_the_scaler_leaves_the_count_and_the_pods_alone() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let bystander = env.deploy(env.deployment("bystander", 1)).await?;
        env.autoscale(bystander.scaler()).await?;
        let web = evenly_spread(env, 2).await?;
        web.set_load(&[4.0, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[5, 2, 2]).await?;

        let pods = web.pod_uids();
        scaler.delete().await?;
        assert!(scaler.get().await.is_err(), "a finalizer holds the scaler");
        web.set_load(&[0.1, 0.1, 0.1]);
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 9);
        assert_eq!(web.pod_uids(), pods);

        web.set_replicas_as("operator", 10).await?;
        web.settles_at(10).await?;
        let new = web.pods().into_iter().find(|pod| !pods.contains(&pod.uid().unwrap())).unwrap();
        assert!(!new.annotations().contains_key("leeboard.dev/pin"));
        Ok(())
    });
}

#[test]
fn names_keep_a_workload_to_the_zones_listed() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 2).await?;
        web.set_load(&[3.2, 2.4, 0.0]);
        env.autoscale(web.scaler().spec(json!({"zones": {"names": [ZONES[0], ZONES[1]]}}))).await?;
        web.settles_as(&[4, 3, 0]).await
    });
}

#[test]
fn overrides_replace_the_bounds_of_one_zone() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 3).await?;
        web.set_load(&[0.4, 8.0, 0.4]);
        let overrides = json!([{"name": ZONES[0], "minReplicas": 4}, {"name": ZONES[1], "maxReplicas": 6}]);
        let zones = json!({"minReplicas": 2, "maxReplicas": 5, "overrides": overrides});
        env.autoscale(web.scaler().spec(json!({"zones": zones}))).await?;
        web.settles_as(&[4, 6, 2]).await
    });
}

#[test]
fn replicas_beyond_demand_are_spread_by_weight() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = evenly_spread(env, 3).await?;
        web.set_load(&[0.4, 0.4, 0.4]);
        let zones = json!({"overrides": [{"name": ZONES[2], "weight": 2}]});
        env.autoscale(web.scaler().bounds(16, 100).spec(json!({"zones": zones}))).await?;
        web.settles_as(&[4, 4, 8]).await
    });
}
