//! Two replicas: who leads, what a follower does, and handovers.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::ByteString;
use kube::ResourceExt;
use kube::api::{DeleteParams, ListParams};
use serde_json::{Value, json};
use testbed::{Controller, PodState, Startup, TestEnv, Workload, ZONES, eventually, is_ready, scenario};

use crate::A_WHILE;

/// For tests that wait for it to expire. A leader survives a stall of four and a half seconds.
const SHORT_LEASE: Duration = Duration::from_secs(9);
/// Longer than any wait, so a takeover shows that the Lease was released.
pub const LONG_LEASE: Duration = Duration::from_secs(600);
const LEASES: &str = "coordination.k8s.io/v1";

/// The leader, and then the follower.
pub async fn pair(env: &TestEnv, lease: Duration) -> Result<(Controller, Controller)> {
    let launch = env.launch().replicated(lease);
    let (one, other) = (env.spawn_leeboard(&launch).await?, env.spawn_leeboard(&launch).await?);
    one.ready().await?;
    other.ready().await?;
    let leads = (one.leads().await?, other.leads().await?);
    assert_ne!(leads.0, leads.1, "exactly one replica leads");
    Ok(if leads.0 { (one, other) } else { (other, one) })
}

/// A workload that runs as 9/4/2, and whose plan stays so while it has no pods to measure.
pub async fn planned_as_9_4_2(env: &TestEnv) -> Result<Workload> {
    let web = env.deploy(env.deployment("web", 3).spread()).await?;
    web.set_load(&[7.2, 3.2, 1.6]);
    let fixed = |(name, pods)| json!({"name": name, "minReplicas": pods, "maxReplicas": pods});
    let overrides: Vec<_> = ZONES.into_iter().zip([9, 4, 2]).map(fixed).collect();
    env.autoscale(web.scaler().exact().spec(json!({"zones": {"overrides": overrides}}))).await?;
    web.settles_as(&[9, 4, 2]).await?;
    Ok(web)
}

async fn webhook_url(env: &TestEnv) -> Result<String> {
    let name = format!("leeboard-{}", env.launch().namespace);
    let found = env.objects.get("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", &name).await?;
    Ok(found["webhooks"][0]["clientConfig"]["url"].as_str().context("the webhook has no URL")?.into())
}

async fn takes_over(env: &TestEnv, heir: &Controller) -> Result<()> {
    eventually("the follower to lead and to point the webhook at itself", || async {
        ensure!(heir.leads().await?, "it follows");
        ensure!(
            webhook_url(env).await?.starts_with(&format!("{}/", heir.webhook_url())),
            "the webhook points elsewhere"
        );
        Ok(())
    })
    .await?;
    heir.ready().await?;
    heir.evaluations(2).await
}

/// Deletes all pods. The first 15 replacements must be right, with no move to correct them.
async fn is_reborn_as_9_4_2(env: &TestEnv, web: &Workload) -> Result<()> {
    let (old, recorder) = (web.pod_uids(), web.record());
    let pods = env.objects.api("v1", "Pod").await?;
    pods.delete_collection(&DeleteParams::default().grace_period(0), &ListParams::default()).await?;
    eventually("15 new pods", || async {
        ensure!(web.pod_uids().is_disjoint(&old) && web.split().iter().sum::<usize>() >= 15, "{:?}", web.split());
        Ok(())
    })
    .await?;
    assert_eq!(web.split(), [9, 4, 2], "{:?}", recorder.history());
    assert_eq!(recorder.most(), 15, "{:?}", recorder.history());
    assert!(web.pods().iter().all(|pod| pod.annotations().contains_key("leeboard.dev/pin")));
    Ok(())
}

#[test]
fn a_plan_comes_out_right_ten_times_of_ten_before_and_after_a_handover() {
    scenario(async |env| {
        let (leader, follower) = pair(env, LONG_LEASE).await?;
        let web = planned_as_9_4_2(env).await?;
        for _ in 0..10 {
            is_reborn_as_9_4_2(env, &web).await?;
        }

        leader.signal("TERM")?;
        assert_eq!(leader.exit().await?.code(), Some(0));
        takes_over(env, &follower).await?;
        let successor = env.spawn_leeboard(&env.launch().replicated(LONG_LEASE)).await?;
        successor.ready().await?;
        for _ in 0..10 {
            is_reborn_as_9_4_2(env, &web).await?;
        }
        assert!(!successor.leads().await?);
        Ok(())
    });
}

#[test]
fn killing_the_leader_in_the_middle_of_a_move_loses_no_capacity_and_the_other_finishes_it() {
    scenario(async |env| {
        let web = env.deploy(env.deployment("web", 12).spread()).await?;
        let (leader, follower) = pair(env, SHORT_LEASE).await?;
        let recorder = web.record();
        // The move cannot go on while its new pods stay Pending.
        env.cluster.kubelet.set_startup(&env.namespace, Startup { state: PodState::PENDING, ..Startup::default() });
        web.set_load(&[6.4, 1.6, 1.6]);
        env.autoscale(web.scaler().zoned().exact()).await?;
        eventually("the hot zone's new pods", || async {
            ensure!(web.pods_in(ZONES[0]).len() == 8, "it has {}", web.pods_in(ZONES[0]).len());
            Ok(())
        })
        .await?;

        leader.signal("KILL")?;
        leader.exit().await?;
        assert_eq!((web.replicas().await?, web.split()), (16, vec![4, 4, 4]));
        takes_over(env, &follower).await?;
        follower.evaluations(A_WHILE).await?;
        env.cluster.kubelet.set_startup(&env.namespace, Startup::default());
        for pod in web.pods().iter().filter(|pod| !is_ready(pod)) {
            web.set_pod_state(pod, PodState::READY).await?;
        }
        web.settles_as(&[8, 2, 2]).await?;
        assert_eq!(recorder.fewest(), 12, "{:?}", recorder.history());
        assert_eq!(recorder.fewest_by_zone(), [4, 2, 2], "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn a_leader_that_hung_past_its_lease_exits_without_another_write() {
    scenario(async |env| {
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        let (leader, follower) = pair(env, SHORT_LEASE).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned()).await?.says("ZonesActive", true, "Pinning").await?;
        leader.signal("STOP")?;
        takes_over(env, &follower).await?;

        // With the heir gone too, only the old leader could answer this load or repoint the webhook.
        follower.signal("TERM")?;
        follower.exit().await?;
        let url = webhook_url(env).await?;
        web.set_load(&[4.0, 4.0, 4.0]);
        leader.signal("CONT")?;
        assert_eq!(leader.exit().await?.code(), Some(1));
        assert!(leader.log().contains("lost the Lease"), "{}", leader.log());
        assert_eq!((web.replicas().await?, webhook_url(env).await?), (3, url));
        Ok(())
    });
}

#[test]
fn a_leader_restores_a_deleted_lease_and_exits_when_another_holds_it() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let system = env.cluster.objects(&env.launch().namespace)?;
        system.delete(LEASES, "Lease", "leeboard").await?;
        eventually("the Lease to be restored", || system.get(LEASES, "Lease", "leeboard")).await?;
        assert!(leeboard.leads().await?);

        system.patch(LEASES, "Lease", "leeboard", json!({"spec": {"holderIdentity": "another"}})).await?;
        assert_eq!(leeboard.exit().await?.code(), Some(1));
        assert_eq!(system.get(LEASES, "Lease", "leeboard").await?["spec"]["holderIdentity"], "another");
        Ok(())
    });
}

#[test]
fn a_follower_decides_nothing_and_admits_unpinned_under_the_shared_certificate() {
    scenario(async |env| {
        let (leader, follower) = pair(env, LONG_LEASE).await?;
        planned_as_9_4_2(env).await?;
        assert!(follower.metric("leeboard_evaluations_total").await? < 1.0);

        let system = env.cluster.objects(&env.launch().namespace)?;
        let pod = crate::zones::webhook_outages::pod_of(env, "web").await?;
        let review = json!({"request": {"uid": "1", "namespace": env.namespace, "dryRun": true, "object": pod}});
        let call = async |replica: &Controller| {
            let secret = system.get("v1", "Secret", "leeboard-webhook").await?;
            let field = |key: &str| serde_json::from_value::<ByteString>(secret["data"][key].clone());
            let certificate = reqwest::Certificate::from_pem(&field("tls.crt")?.0)?;
            let client = reqwest::Client::builder().no_proxy().tls_certs_only([certificate]).build()?;
            let request = client.post(format!("{}/{}", replica.webhook_url(), String::from_utf8(field("path")?.0)?));
            let reply = request.header("content-type", "application/json").body(review.to_string()).send().await?;
            let closes = reply.headers().get("connection").is_some_and(|value| value == "close");
            anyhow::Ok((serde_json::from_str::<Value>(&reply.text().await?)?["response"].take(), closes))
        };
        assert_eq!(call(&follower).await?, (json!({"uid": "1", "allowed": true}), true));
        let (response, closes) = call(&leader).await?;
        assert!(response["patch"].is_string() && !closes, "{response}");

        let certificate =
            async || anyhow::Ok(system.get("v1", "Secret", "leeboard-webhook").await?["data"]["tls.crt"].take());
        let old = certificate().await?;
        system
            .patch("v1", "Secret", "leeboard-webhook", json!({"stringData": {"renew-at": "2020-01-01T00:00:00Z"}}))
            .await?;
        eventually("both replicas to serve the renewed certificate", || async {
            ensure!(certificate().await? != old, "it is not renewed");
            call(&follower).await.and(call(&leader).await)
        })
        .await?;
        Ok(())
    });
}
