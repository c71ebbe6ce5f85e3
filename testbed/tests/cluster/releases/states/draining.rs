//! A move back after the first of three evictions, with its cordon, its taint and its placeholders.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use testbed::{Options, Timers, scenario_on};

use super::{OBJECTS, State};
use crate::A_WHILE;
use crate::move_back::{node_scaler, stock_out};
use crate::move_back_faults::{CLOSED, SOURCE, mid_drain, strand};
use crate::move_back_watch::*;
use crate::releases::shown::Shown;
use crate::releases::stored::{LEEBOARD, Stored, WORKLOADS, capture, name};

pub const STATE: State = State { name: "draining", store, carry_on };

fn store(folder: &Path) {
    scenario_on(Options::default(), async |bed| {
        let leeboard = node_leeboard(bed).await?;
        let (autoscaler, web) = strand(bed, 3).await?;
        autoscaler.set_timers(Timers::default());
        // A move that is given up would not be tried again.
        let scaler = node_scaler(bed, json!({"interval": "1h", "timeout": "1h"})).await?;
        mid_drain(bed, &scaler, &web).await?;
        leeboard.kill().await?;

        let mut objects = capture(&bed.objects, &[("v1", "Node")]).await?;
        objects.retain(|node| !name(node).starts_with(&bed.namespace));
        let shared = [("scheduling.k8s.io/v1", "PriorityClass"), ("v1", "ConfigMap")];
        let shared = capture(&bed.cluster.objects("kube-system")?, &shared).await?;
        let ours = ["leeboard-placeholder", "cluster-autoscaler-priority-expander"];
        objects.extend(shared.into_iter().filter(|object| ours.contains(&name(object))));
        objects.extend(capture(&bed.objects, &WORKLOADS).await?);
        let placeholders = [("v1", "Pod"), (LEEBOARD, "NodeScaler"), ("batch/v1", "Job")];
        objects.extend(capture(&bed.cluster.objects(SYSTEM)?, &placeholders).await?);
        Stored::new(folder, bed).save(OBJECTS, &objects)
    });
}

fn carry_on(folder: &Path) -> Shown {
    let mut shown = Shown::default();
    scenario_on(Options::default(), async |bed| {
        bed.cluster.create_namespace(SYSTEM).await?;
        let restored = Stored::new(folder, bed).restore(OBJECTS).await?;
        let (web, scaler) = (restored.deployment("web"), restored.scaler("NodeScaler", "workers")?);
        let autoscaler = stock_out(bed, 8)?;
        autoscaler.set_sold_out(&[]);
        autoscaler.set_timers(Timers { unneeded: Duration::from_secs(3600), ..Timers::default() });
        stall_replacements(bed);
        let (held, recorder, trail) = (placeholders(bed).await?, web.record(), Trail::start(bed).await?);
        assert_eq!(held.len(), 2);

        // It evicts no second pod while the replacement of the first is not ready.
        let leeboard = node_leeboard(bed).await?;
        leeboard.evaluations(A_WHILE).await?;
        mid_drain(bed, &scaler, &web).await?;
        assert_eq!((evictions(bed)?.len(), placeholders(bed).await?), (0, held));

        for left in [1, 0] {
            release(bed, &web).await?;
            decides(&scaler, "the next eviction", |decision| {
                decision["move"]["passengers"].as_array().is_some_and(|passengers| passengers.len() == left)
            })
            .await?;
            mid_drain(bed, &scaler, &web).await?;
            shown.note_explain(bed, "nodescaler/workers", restored.at).await?;
        }
        shown.note_series(&leeboard).await?;
        let since = Timestamp::now();
        release(bed, &web).await?;
        decides(&scaler, "the node to be empty", |decision| {
            decision["emptied"][0]["node"] == SOURCE && decision["kept"].is_array()
        })
        .await?;
        shown.note_explain(bed, "nodescaler/workers", since).await?;

        autoscaler.set_timers(Timers::default());
        nothing_is_left(bed, &[CLOSED]).await?;
        web.settles_as(&[3, 0, 0]).await?;
        assert_eq!((evictions(bed)?.len(), recorder.fewest(), autoscaler.orders()), (2, 2, Vec::new()));
        assert!(trail.decisions().iter().all(|decision| decision["failures"] == 0));
        scaler.delete().await?;
        no_annotation_is_left(bed).await
    });
    shown
}
