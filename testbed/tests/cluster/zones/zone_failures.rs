//! Zones that are full, dead or emptied, and moves with no room to add first.

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::json;
use testbed::{NodeSpec, TestEnv, ZONES, eventually, is_ready, scenario};

use crate::A_WHILE;

/// An environment beside `env`, with this many cores in each zone.
async fn cramped(env: &TestEnv, cores: [u32; 3]) -> Result<TestEnv> {
    let nodes = ZONES.into_iter().zip(cores).map(|(zone, cores)| NodeSpec::in_zone(zone).cores(cores));
    TestEnv::with_nodes(&env.cluster, &format!("{}-cramped", env.namespace), nodes.collect()).await
}

fn removals(env: &TestEnv) -> Result<usize> {
    Ok(env.writes()?.iter().filter(|write| write.verb == "delete" && write.code == 200).count())
}

#[test]
fn demand_spills_from_a_full_zone_and_moves_back_once_it_has_a_new_node() {
    scenario(async |env| {
        let env = cramped(env, [8, 100, 100]).await?;
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 12).spread()).await?;
        web.set_load(&[9.6, 3.2, 3.2]);
        let zones = json!({"zones": {"spillAfter": "2s", "retryAfter": "6s"}});
        let scaler = env.autoscale(web.scaler().exact().unlimited().spec(zones)).await?;
        web.settles_as(&[8, 6, 6]).await?;
        let message = scaler.says("ScalingLimited", true, "ZoneFull").await?;
        assert!(message.contains("zone-a has room for 8 of 12"), "{message}");

        let recorder = web.record();
        env.add_node(NodeSpec::in_zone(ZONES[0])).await?;
        web.settles_as(&[12, 4, 4]).await?;
        assert_eq!(recorder.fewest(), 20, "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn a_pod_that_fits_in_no_zone_is_left_pending_after_one_try_in_each() {
    scenario(async |env| {
        let env = cramped(env, [2, 2, 2]).await?;
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[2.4, 1.6, 1.6]);
        let zones = json!({"zones": {"spillAfter": "1s", "retryAfter": "1s"}});
        let scaler = env.autoscale(web.scaler().exact().unlimited().bounds(1, 7).spec(zones)).await?;
        scaler.says("ZonesActive", false, "ZoneFull").await?;
        eventually("an unpinned pod to wait", || async {
            let pods = web.pods();
            ensure!(pods.len() == 7 && pods.iter().all(|pod| !pod.annotations().contains_key("leeboard.dev/pin")));
            Ok(())
        })
        .await?;

        let pods = web.pod_uids();
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((web.pod_uids(), removals(&env)?), (pods, 3));
        Ok(())
    });
}

async fn outlives_a_zone(env: &TestEnv, max: usize) -> Result<()> {
    let _leeboard = env.leeboard().await?;
    let web = env.deploy(env.deployment("web", 12).spread()).await?;
    web.set_load(&[3.2, 3.2, 3.2]);
    let scaler = env.autoscale(web.scaler().zoned().exact().unlimited().bounds(1, max)).await?;
    scaler.says("ZonesActive", true, "Pinning").await?;

    let in_dead_zone = || web.pods_in(ZONES[0]).iter().map(|pod| pod.name_any()).collect::<Vec<_>>();
    let lost = in_dead_zone();
    env.set_zone_ready(ZONES[0], false).await?;
    web.set_load(&[0.0, 4.8, 4.8]);
    eventually("the other zones to take over", || async {
        ensure!(web.split() == [0, 6, 6], "the split is {:?}", web.split());
        Ok(())
    })
    .await?;
    assert_eq!(in_dead_zone(), lost);

    web.set_load(&[3.2, 3.2, 3.2]);
    env.set_zone_ready(ZONES[0], true).await?;
    eventually("the split to return", || async {
        ensure!(web.split() == [4, 4, 4] && web.replicas().await? == 12, "the split is {:?}", web.split());
        Ok(())
    })
    .await
}

#[test]
fn the_pods_of_a_dead_zone_are_replaced_while_they_still_exist_and_return_with_its_nodes() {
    scenario(async |env| outlives_a_zone(env, 100).await);
}

#[test]
fn the_pods_of_a_dead_zone_are_replaced_at_the_maximum_too() {
    scenario(async |env| outlives_a_zone(env, 12).await);
}

#[test]
fn an_override_of_zero_empties_a_zone_capacity_first() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let recorder = web.record();
        let zones = json!({"zones": {"overrides": [{"name": ZONES[0], "maxReplicas": 0}]}});
        let window = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 300}}});
        env.autoscale(web.scaler().exact().spec(zones).spec(window)).await?;
        web.settles_as(&[0, 3, 3]).await?;
        assert_eq!(recorder.fewest(), 6, "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn at_the_maximum_pods_move_one_at_a_time_and_only_within_their_budget() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 30).spread()).await?;
        let budget = |unavailable: u32| {
            let spec = json!({"maxUnavailable": unavailable, "selector": {"matchLabels": {"app": "web"}}});
            json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec})
        };
        env.objects.apply(&budget(0)).await?;
        let (recorder, pods) = (web.record(), web.pod_uids());
        web.set_load(&[16.0, 4.0, 4.0]);
        let scaler = env.autoscale(web.scaler().zoned().exact().unlimited().bounds(1, 30)).await?;
        let message = scaler.says("AbleToScale", true, "DisruptionBudget").await?;
        assert!(message.contains("PodDisruptionBudget"), "{message}");
        leeboard.evaluations(3).await?;
        assert_eq!(web.pod_uids(), pods);

        // The budget now allows more than Leeboard takes.
        env.objects.apply(&budget(5)).await?;
        web.settles_as(&[20, 5, 5]).await?;
        assert_eq!((recorder.fewest(), recorder.most()), (29, 30), "{:?}", recorder.history());
        assert!(web.pods().iter().all(|pod| is_ready(pod)));
        assert_eq!(scaler.status().await?["lastScaleTime"], json!(null), "the count never changed");
        Ok(())
    });
}
