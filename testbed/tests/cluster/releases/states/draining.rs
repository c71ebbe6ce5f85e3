//! A move back after the first of three evictions, with its cordon, its taint and its placeholders.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use testbed::{Options, Timers, scenario_on};

use super::{OBJECTS, State};
use crate::A_WHILE;
use crate::nodes::move_back::{node_scaler, stock_out};
use crate::nodes::move_back_faults::{CLOSED, SOURCE, mid_drain, strand};
use crate::nodes::move_back_watch::*;
use crate::releases::shown::Shown;
use crate::releases::stored::{LEEBOARD, Stored, WORKLOADS, capture, name};

pub const STATE: State = State { name: "draining", store, carry_on };

fn store(folder: &Path) {
    scenario_on(Options::default(), async |env| {
        let leeboard = node_leeboard(env).await?;
        let (autoscaler, web) = strand(env, 3).await?;
        autoscaler.set_timers(Timers::default());
        // A move that is given up would not be tried again.
        let scaler = node_scaler(env, json!({"interval": "1h", "timeout": "1h"})).await?;
        mid_drain(env, &scaler, &web).await?;
        leeboard.kill().await?;

        let mut objects = capture(&env.objects, &[("v1", "Node")]).await?;
        objects.retain(|node| !name(node).starts_with(&env.namespace));
        let shared = [("scheduling.k8s.io/v1", "PriorityClass"), ("v1", "ConfigMap")];
        let shared = capture(&env.cluster.objects("kube-system")?, &shared).await?;
        let ours = ["leeboard-placeholder", "cluster-autoscaler-priority-expander"];
        objects.extend(shared.into_iter().filter(|object| ours.contains(&name(object))));
        objects.extend(capture(&env.objects, &WORKLOADS).await?);
        let placeholders = [("v1", "Pod"), (LEEBOARD, "NodeScaler"), ("batch/v1", "Job")];
        objects.extend(capture(&env.cluster.objects(SYSTEM)?, &placeholders).await?);
        Stored::new(folder, env).save(OBJECTS, &objects)
    });
}

fn carry_on(folder: &Path) -> Shown {
    let mut shown = Shown::default();
    scenario_on(Options::default(), async |env| {
        env.cluster.create_namespace(SYSTEM).await?;
        let restored = Stored::new(folder, env).restore(OBJECTS).await?;
        let (web, scaler) = (restored.deployment("web"), restored.scaler("NodeScaler", "workers")?);
        let autoscaler = stock_out(env, 8)?;
        autoscaler.set_sold_out(&[]);
        autoscaler.set_timers(Timers { unneeded: Duration::from_secs(3600), ..Timers::default() });
        stall_replacements(env);
        let (held, recorder, trail) = (placeholders(env).await?, web.record(), Trail::start(env).await?);
        assert_eq!(held.len(), 2);

        // It evicts no second pod while the replacement of the first is not ready.
        let leeboard = node_leeboard(env).await?;
        leeboard.evaluations(A_WHILE).await?;
        mid_drain(env, &scaler, &web).await?;
        assert_eq!((evictions(env)?.len(), placeholders(env).await?), (0, held));

        for left in [1, 0] {
            release(env, &web).await?;
            decides(&scaler, "the next eviction", |decision| {
                decision["move"]["passengers"].as_array().is_some_and(|passengers| passengers.len() == left)
            })
            .await?;
            mid_drain(env, &scaler, &web).await?;
            shown.note_explain(env, "nodescaler/workers", restored.at).await?;
        }
        shown.note_series(&leeboard).await?;
        let since = Timestamp::now();
        release(env, &web).await?;
        decides(&scaler, "the node to be empty", |decision| {
            decision["emptied"][0]["node"] == SOURCE && decision["kept"].is_array()
        })
        .await?;
        shown.note_explain(env, "nodescaler/workers", since).await?;

        autoscaler.set_timers(Timers::default());
        nothing_is_left(env, &[CLOSED]).await?;
        web.settles_as(&[3, 0, 0]).await?;
        assert_eq!((evictions(env)?.len(), recorder.fewest(), autoscaler.orders()), (2, 2, Vec::new()));
        assert!(trail.decisions().iter().all(|decision| decision["failures"] == 0));
        scaler.delete().await?;
        no_annotation_is_left(env).await
    });
    shown
}
