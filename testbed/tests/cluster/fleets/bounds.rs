//! How a FleetScaler moves bounds among three real clusters.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Fleet, Moment, eventually, fleet_scenario};

use crate::A_WHILE;

#[test]
fn a_surge_borrows_up_to_its_hard_limit_and_an_overloaded_fleet_returns_to_its_weights() {
    fleet_scenario(async |fleet| {
        let _hub = fleet.hub().leeboard().await?;
        let clusters = Fleet::clusters([json!({"weight": 2}), json!({"maxReplicas": 24}), json!({})]);
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 40).spec(json!({"clusters": clusters}))).await?;
        fleet.reaches_maximums([20, 10, 10]).await?;
        assert_eq!(fleet.history()[0].max, [20, 10, 10]);

        fleet.want([2, 30, 2]);
        fleet.reaches_replicas([2, 24, 2]).await?;
        let message = scaler.says("ScalingLimited", true, "MemberLimit").await?;
        assert!(message.contains("member us"), "{message}");

        fleet.want([30, 30, 30]);
        fleet.reaches_replicas([20, 10, 10]).await?;
        fleet.reaches_maximums([20, 10, 10]).await?;
        scaler.says("ScalingLimited", true, "FleetLimit").await?;
        assert!(fleet.history().iter().all(|moment| moment.max[1] <= 24));
        fleet.stayed_within(3, 40)
    });
}

#[test]
fn a_surge_of_twenty_is_granted_in_one_round() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        // The first cooldown lasts until the hub has seen the whole surge.
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 39).spec(json!({"cooldown": "1h"}))).await?;
        fleet.reaches_maximums([13, 13, 13]).await?;
        fleet.want([2, 33, 2]);
        fleet.members[1].web.settles_at(13).await?;
        // While pods start, the HPA's reading is the mean of fewer pods than it counts, and the demand looks higher.
        eventually("the HPA to read all 13 pods", || async {
            let hpa = fleet.members[1].env.objects.get("autoscaling/v2", "HorizontalPodAutoscaler", "web").await?;
            let percent = hpa["status"]["currentMetrics"][0]["resource"]["current"]["averageUtilization"].as_u64();
            ensure!(percent.is_some_and(|percent| (13 * percent).div_ceil(80) == 33), "it reads {percent:?}");
            Ok(())
        })
        .await?;
        hub.evaluations(A_WHILE).await?;
        scaler.reports(json!({"clusters": [{}, {"currentReplicas": 13, "wantedReplicas": 33}, {}]})).await?;
        scaler.says("ScalingLimited", true, "WaitingForRound").await?;

        scaler.patch(json!({"spec": {"cooldown": "2s"}})).await?;
        fleet.reaches_replicas([2, 33, 2]).await?;
        eventually("an Event for the whole transfer", || async {
            let events = scaler.events().await?;
            ensure!(events.iter().any(|event| event.message.contains("from eu 10, ap 10 to us 20")), "{events:?}");
            Ok(())
        })
        .await?;
        fleet.stayed_within(3, 39)
    });
}

/// The furthest that any member's bound moved in one write.
fn longest_step(fleet: &Fleet, bound: fn(&Moment) -> [u64; 3]) -> Option<u64> {
    let history = fleet.history();
    history.windows(2).flat_map(|pair| (0..3).map(|i| bound(&pair[0])[i].abs_diff(bound(&pair[1])[i]))).max()
}

/// Percentages are of the fleet's bounds, 10 and 30.
async fn moves_in_steps(fleet: &Fleet, step: Value, of_min: u64, of_max: u64) -> Result<()> {
    let _hub = fleet.hub().leeboard().await?;
    fleet.hub().autoscale(fleet.scaler(10, 30).spec(json!({"maxStep": step}))).await?;
    fleet.reaches_maximums([10, 10, 10]).await?;
    fleet.want([1, 17, 1]);
    fleet.reaches("both bounds to follow the load", |now| now.replicas[1] >= 17 && now.min == [1, 8, 1]).await?;
    assert!(longest_step(fleet, |moment| moment.min) <= Some(of_min));
    assert!(longest_step(fleet, |moment| moment.max) <= Some(of_max));
    fleet.stayed_within(10, 30)
}

#[test]
fn no_bound_moves_further_than_a_step_in_replicas() {
    fleet_scenario(async |fleet| moves_in_steps(fleet, json!({"ofMin": 1, "ofMax": 2}), 1, 2).await);
}

#[test]
fn no_bound_moves_further_than_a_step_in_percent() {
    fleet_scenario(async |fleet| moves_in_steps(fleet, json!({"ofMin": "20%", "ofMax": "10%"}), 2, 3).await);
}

#[test]
fn minimums_move_to_the_busy_member_so_that_idle_ones_shrink() {
    fleet_scenario(async |fleet| {
        let _hub = fleet.hub().leeboard().await?;
        fleet.hub().autoscale(fleet.scaler(12, 45)).await?;
        fleet.reaches("an even floor", |now| now.min == [4, 4, 4] && now.replicas == [4, 4, 4]).await?;
        fleet.want([1, 12, 1]);
        fleet.reaches("the floor to move", |now| now.min == [1, 10, 1] && now.replicas == [1, 12, 1]).await?;
        fleet.want([1, 1, 12]);
        fleet.reaches("the floor to move on", |now| now.min == [1, 1, 10] && now.replicas == [1, 1, 12]).await?;
        fleet.stayed_within(12, 45)
    });
}

#[test]
fn no_bound_moves_while_paused() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(6, 18)).await?;
        fleet.reaches_maximums([6, 6, 6]).await?;
        scaler.annotate("leeboard.dev/paused", Some("true")).await?;
        scaler.says("AbleToScale", false, "Paused").await?;
        let (before, since) = (fleet.now(), fleet.history().len());

        fleet.want([1, 12, 1]);
        scaler.reports(json!({"clusters": [{}, {"currentReplicas": 6, "wantedReplicas": 12}, {}]})).await?;
        hub.evaluations(A_WHILE).await?;
        assert!(fleet.history()[since..].iter().all(|moment| (moment.min, moment.max) == (before.min, before.max)));

        scaler.annotate("leeboard.dev/paused", None).await?;
        fleet.reaches_replicas([1, 12, 1]).await?;
        fleet.stayed_within(6, 18)
    });
}

#[test]
fn pod_scalers_with_zones_work_as_members() {
    fleet_scenario(async |fleet| {
        let mut controllers = Vec::new();
        for member in &fleet.members {
            member.admit_to_pod_scalers().await?;
            controllers.push(member.env.leeboard().await?);
        }
        let us = &fleet.members[1];
        // Old pods would count in the spread of the new ones.
        us.env.deploy(us.env.deployment("web", 0)).await?;
        us.env.deploy(us.env.deployment("web", 3).spread()).await?;
        us.web.settles_as(&[1, 1, 1]).await?;
        us.web.set_load(&[0.75, 0.75, 0.75]);
        let zoned = us.web.scaler().zoned().exact().unlimited().spec(json!({"minReplicas": null, "maxReplicas": null}));
        let template = json!({"template": {"horizontalPodAutoscaler": null, "podScaler": zoned.manifest["spec"]}});
        fleet.hub().autoscale(fleet.scaler(3, 24).spec(template)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;

        us.web.set_load(&[6.35, 3.15, 1.55]);
        us.web.settles_as(&[8, 4, 2]).await?;
        fleet.stayed_within(3, 24)
    });
}

#[test]
fn a_member_whose_bounds_are_rewritten_is_charged_the_larger_and_gives_nothing() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let hpa = |member: &testbed::Member| member.web.scaler().hpa().exact().unlimited().bounds(1, 8);
        for member in &fleet.members {
            member.env.autoscale(hpa(member)).await?;
        }
        let by_name = json!({"template": null, "memberRef": {"kind": "HorizontalPodAutoscaler", "name": "web"}});
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24).spec(by_name)).await?;
        fleet.want([2, 16, 2]);
        fleet.reaches("ap to lend", |now| now.replicas == [2, 16, 2] && now.max[2] < 8).await?;

        let ap = &fleet.members[2];
        ap.env.objects.apply_as("argocd-controller", &hpa(ap).manifest).await?;
        let message = scaler.says("Ready", false, "BoundsRewritten").await?;
        assert!(message.contains("member ap") && message.contains("argocd-controller"), "{message}");

        // Of 24, ap is charged 8 although it runs 2, and eu runs 2.
        fleet.want([2, 30, 2]);
        fleet.reaches("the others to make room", |now| now.max[..2] == [2, 14] && now.replicas[1] == 14).await?;
        let since = fleet.history().len();
        ap.env.objects.apply_as("argocd-controller", &hpa(ap).manifest).await?;
        hub.evaluations(A_WHILE).await?;
        assert!(fleet.history()[since - 1..].iter().all(|moment| moment.max.iter().sum::<u64>() <= 24));
        Ok(())
    });
}

#[test]
fn clusters_are_added_reweighted_and_removed_while_it_runs() {
    fleet_scenario(async |fleet| {
        let _hub = fleet.hub().leeboard().await?;
        let clusters = |weight: u32| Fleet::clusters([json!({"weight": weight}), json!({}), json!({})]);
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24).spec(json!({"clusters": clusters(1)[..2]}))).await?;
        fleet.reaches_maximums([12, 12, 0]).await?;
        scaler.patch(json!({"spec": {"clusters": clusters(1)}})).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        scaler.patch(json!({"spec": {"clusters": clusters(2)}})).await?;
        fleet.reaches_maximums([12, 6, 6]).await?;
        // The newcomer brings two pods, and gets no more until the others have made room.
        let fits = |moment: &Moment| moment.max[2] <= 2 || moment.max.iter().sum::<u64>() <= 24;
        assert!(fleet.history().iter().all(fits));

        scaler.patch(json!({"spec": {"clusters": clusters(2)[..2]}})).await?;
        fleet.reaches_maximums([16, 8, 6]).await
    });
}
