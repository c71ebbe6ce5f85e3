//! A fleet whose donors have been lowered, while the raise of the member `us` is in the ledger and has not arrived.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;
use testbed::{MEMBERS, fleet_scenario};

use super::{OBJECTS, State};
use crate::A_WHILE;
use crate::releases::shown::Shown;
use crate::releases::stored::{LEEBOARD, Stored, capture};

pub const STATE: State = State { name: "granting", store, carry_on };

const BUDGET: u64 = 24;
const SHARE: u64 = BUDGET / 3;

fn store(folder: &Path) {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, BUDGET.try_into()?)).await?;
        fleet.reaches_maximums([SHARE; 3]).await?;
        let us = &fleet.members[1].link;
        us.hold_writes(true);
        fleet.want([2, 18, 2]);
        us.holds_a_write().await?;
        hub.kill().await?;
        // The cooldown then lasts until a test ends it.
        scaler.patch(json!({"spec": {"cooldown": "1h"}})).await?;

        for (name, member) in MEMBERS.iter().zip(&fleet.members) {
            let hpas = capture(&member.env.objects, &[("autoscaling/v2", "HorizontalPodAutoscaler")]).await?;
            Stored::new(folder, &member.env).save(&format!("{name}.jsonl"), &hpas)?;
        }
        let objects = capture(&fleet.hub().objects, &[(LEEBOARD, "FleetScaler")]).await?;
        Stored::new(folder, fleet.hub()).save(OBJECTS, &objects)
    });
}

fn carry_on(folder: &Path) -> Shown {
    let mut shown = Shown::default();
    fleet_scenario(async |fleet| {
        for (name, member) in MEMBERS.iter().zip(&fleet.members) {
            Stored::new(folder, &member.env).restore(&format!("{name}.jsonl")).await?;
        }
        let restored = Stored::new(folder, fleet.hub()).restore(OBJECTS).await?;
        let scaler = restored.scaler("FleetScaler", "web")?;
        let granted = scaler.status().await?["clusters"][1]["maxReplicas"].as_u64().context("us has no grant")?;
        ensure!(granted > SHARE, "us was granted only {granted}");
        fleet.reaches("us to have its old maximum", |now| now.max[1] == SHARE && !now.max.contains(&0)).await?;

        // Only the ledger tells that the raise may still land, while the donors want their replicas back.
        let us = &fleet.members[1].link;
        us.cut();
        fleet.want([18, 18, 18]);
        let hub = fleet.hub().leeboard().await?;
        let short = json!({"wantedReplicas": 18});
        scaler.reports(json!({"clusters": [short, {"reachable": false, "maxReplicas": granted}, short]})).await?;
        shown.note_explain(fleet.hub(), "fleetscaler/web", restored.at).await?;
        scaler.patch(json!({"spec": {"cooldown": "1s"}})).await?;
        hub.evaluations(A_WHILE).await?;
        for moment in fleet.history() {
            assert!(moment.max[0] + granted + moment.max[2] <= BUDGET, "{moment:?}");
        }

        fleet.want([2, 18, 2]);
        us.mend();
        fleet.reaches_replicas([2, 18, 2]).await?;
        scaler.says("Ready", true, "Ready").await?;
        shown.note_series(&hub).await?;
        fleet.stayed_within(3, BUDGET)
    });
    shown
}
