//! A fleet's budget through partitions, late writes and the loss of its hub.

use serde_json::json;
use testbed::{Fault, fleet_scenario};

use crate::A_WHILE;

#[test]
fn a_cut_off_member_keeps_its_share_and_trades_again_when_it_is_back() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        fleet.members[2].link.cut();
        let message = scaler.says("Ready", false, "MemberUnreachable").await?;
        assert!(message.contains("member ap"), "{message}");

        fleet.want([2, 30, 30]);
        fleet.reaches_replicas([2, 14, 8]).await?;
        hub.evaluations(A_WHILE).await?;
        scaler.reports(json!({"clusters": [{"reachable": true}, {"reachable": true}, {"reachable": false}]})).await?;

        fleet.members[2].link.mend();
        fleet.reaches_replicas([2, 11, 11]).await?;
        fleet.stayed_within(3, 24)
    });
}

#[test]
fn a_reassigned_share_goes_back_to_a_member_that_returns() {
    fleet_scenario(async |fleet| {
        let _hub = fleet.hub().leeboard().await?;
        let policy = json!({"unreachable": {"policy": "Reassign", "after": "3s"}});
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24).spec(policy)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        fleet.members[2].link.cut();
        scaler.says("Ready", false, "Reassigned").await?;
        fleet.reaches_maximums([12, 12, 8]).await?;

        fleet.members[2].link.mend();
        fleet.reaches_maximums([8, 8, 8]).await?;
        scaler.says("Ready", true, "Ready").await.map(drop)
    });
}

#[test]
fn a_delayed_raise_stays_charged_until_it_can_no_longer_land() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        let us = &fleet.members[1].link;
        us.hold_writes(true);
        fleet.want([2, 18, 2]);
        us.holds_a_write().await?;

        // The raise is no longer needed, and another member wants the same replicas.
        fleet.want([2, 2, 18]);
        scaler.reports(json!({"clusters": [{}, {}, {"wantedReplicas": 18}]})).await?;
        hub.evaluations(2).await?;
        assert!(fleet.now().max[2] < 16, "{:?}", fleet.now());
        us.hold_writes(false);
        fleet.reaches_replicas([2, 2, 18]).await?;

        let statuses = us.release().await;
        assert!(statuses.iter().all(|status| *status == 409), "{statuses:?}");
        hub.evaluations(2).await?;
        fleet.stayed_within(3, 24)
    });
}

#[test]
fn a_hub_killed_between_lowering_and_raising_remembers_the_grant() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        let us = &fleet.members[1].link;
        us.hold_writes(true);
        fleet.want([2, 18, 2]);
        us.holds_a_write().await?;
        hub.signal("KILL")?;
        hub.exit().await?;
        fleet.reaches("a donor to be lower", |now| now.max[1] == 8 && now.max.iter().sum::<u64>() < 24).await?;

        // The next hub cannot see us, whose raise is still on its way, and the donors want their replicas back.
        us.cut();
        fleet.want([18, 18, 18]);
        let hub = fleet.hub().leeboard().await?;
        scaler.says("Ready", false, "MemberUnreachable").await?;
        hub.evaluations(A_WHILE).await?;
        us.hold_writes(false);
        us.release().await;
        fleet.stayed_within(3, 24)?;

        us.mend();
        fleet.reaches("equal shares", |now| now.max == [8, 8, 8] && now.replicas == [8, 8, 8]).await?;
        fleet.stayed_within(3, 24)
    });
}

#[test]
fn members_go_on_scaling_without_the_hub_and_without_the_fleet_scaler() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        hub.signal("KILL")?;
        hub.exit().await?;
        fleet.want([5, 12, 1]);
        fleet.reaches_replicas([5, 8, 1]).await?;

        let _hub = fleet.hub().leeboard().await?;
        fleet.reaches_replicas([5, 12, 1]).await?;
        scaler.delete().await?;
        fleet.want([3, 6, 2]);
        fleet.reaches_replicas([3, 6, 2]).await?;
        fleet.stayed_within(3, 24)
    });
}

#[test]
fn a_member_without_metrics_neither_gives_nor_takes() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 24)).await?;
        fleet.reaches_maximums([8, 8, 8]).await?;
        scaler.says("Ready", true, "Ready").await?;
        let ap = &fleet.members[2].env;
        ap.cluster.metrics.set_fault(&ap.namespace, Some(Fault::Error));
        let message = scaler.says("Ready", false, "NoData").await?;
        assert!(message.contains("member ap"), "{message}");

        fleet.want([2, 30, 2]);
        fleet.reaches_replicas([2, 14, 2]).await?;
        hub.evaluations(A_WHILE).await?;
        assert!(fleet.history().iter().all(|moment| moment.max[2] == 8));
        fleet.stayed_within(3, 24)
    });
}
