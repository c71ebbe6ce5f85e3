//! Pool priorities and the move back, with a stand-in for Cluster Autoscaler.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{
    Autoscaler, NodeGroup, NodeSpec, Options, PodApps, Scaler, ScalerSpec, TestEnv, ZONES, eventually, scenario_on,
};

use crate::nodes::move_back_watch::*;
use crate::scale_in::ranking::by_jobs;

pub const PREFERRED: [&str; 2] = ["nbg1", "fsn1"];
const LOCATION: &str = "example.com/location";

/// The pools are in the environment's zones in the order nbg1, fsn1, hel1, and the preferred ones are sold out.
/// Without priorities the stand-in would take hel1.
pub fn stock_out(env: &TestEnv, cores: u32) -> Result<Autoscaler> {
    let group = |(name, zone): (&str, &str)| {
        let node = NodeSpec::in_zone(zone).cores(cores).label(LOCATION, name);
        NodeGroup { name: name.into(), node, min: 0, max: 10 }
    };
    let groups = [("hel1", ZONES[2]), ("nbg1", ZONES[0]), ("fsn1", ZONES[1])].map(group);
    let autoscaler = Autoscaler::start(&env.cluster, groups.into())?;
    autoscaler.set_sold_out(&PREFERRED);
    Ok(autoscaler)
}

/// Applies a NodeScaler with the pools at 50, 50 and 30.
pub async fn node_scaler(env: &TestEnv, move_back: Value) -> Result<Scaler> {
    let pool = |name, priority| json!({"name": name, "priority": priority, "nodeSelector": {LOCATION: name}});
    let pools = [pool("nbg1", 50), pool("fsn1", 50), pool("hel1", 30)];
    let manifest = json!({
        "apiVersion": "leeboard.dev/v1alpha1",
        "kind": "NodeScaler",
        "metadata": {"name": "workers"},
        "spec": {"provider": {"type": "ClusterAutoscaler"}, "pools": pools},
    });
    let mut spec = ScalerSpec { manifest };
    if !move_back.is_null() {
        spec = spec.spec(json!({"moveBack": {"minNodeAge": "0s"}})).spec(json!({"moveBack": move_back}));
    }
    let (scaler, system) = (env.autoscale(spec).await?, env.cluster.objects("kube-system")?);
    eventually("the priorities", || system.get("v1", "ConfigMap", "cluster-autoscaler-priority-expander")).await?;
    Ok(scaler)
}

/// Ends the stock-out of some pools, and waits until the stand-in would order them again.
pub async fn restock(autoscaler: &Autoscaler, still_sold_out: &[&str]) -> Result<()> {
    autoscaler.set_sold_out(still_sold_out);
    eventually("the backoff to end", || async {
        ensure!(!PREFERRED.iter().any(|pool| !still_sold_out.contains(pool) && autoscaler.is_in_backoff(pool)));
        Ok(())
    })
    .await
}

pub async fn all_are_preferred(scaler: &Scaler) -> Result<Value> {
    decides(scaler, "the last fallback node to go", |decision| {
        decision["pools"][2]["nodes"] == 0 && decision["waiting"].to_string().contains("NothingToMove")
    })
    .await
}

fn time(value: &Value) -> Result<Timestamp> {
    Ok(value.as_str().context("a time is missing")?.parse()?)
}

#[test]
fn the_fallback_is_bought_only_when_both_preferred_pools_are_sold_out_and_zoned_pods_leave_it() {
    scenario_on(Options::default(), async |env| {
        let (_leeboard, autoscaler) = (node_leeboard(env).await?, stock_out(env, 4)?);
        node_scaler(env, Value::Null).await?;
        let web = env.deploy(roaming(env, "web", 2, 1)).await?;
        assert_eq!(web.split(), [0, 0, 2]);
        let tried: BTreeSet<_> = autoscaler.orders().into_iter().map(|order| order.group).collect();
        assert_eq!(tried.len(), 3, "{:?}", autoscaler.orders());
        let template = web.get().await?["spec"]["template"].take();

        web.set_load(&[1.0, 1.0, 1.0]);
        let zoned = env.autoscale(web.scaler().zoned().bounds(2, 2)).await?;
        zoned.says("ZonesActive", true, "Pinning").await?;
        zoned.patch(json!({"spec": {"minReplicas": 3, "maxReplicas": 3}})).await?;
        web.settles_as(&[0, 0, 3]).await?;
        assert!(web.pods().iter().any(|pod| pod.annotations().contains_key("leeboard.dev/pin")));

        restock(&autoscaler, &["nbg1"]).await?;
        let recorder = web.record();
        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        all_are_preferred(&scaler).await?;
        web.settles_as(&[0, 3, 0]).await?;
        assert!(recorder.fewest() >= 2, "{:?}", recorder.history());
        nothing_is_left(env, &[]).await?;

        assert_eq!(env.deploy(roaming(env, "batch", 1, 4)).await?.split(), [0, 1, 0]);
        assert_eq!(["nbg1", "fsn1", "hel1"].map(|pool| autoscaler.bought(pool)), [0, 2, 1]);
        assert_eq!(web.get().await?["spec"]["template"], template);
        Ok(())
    });
}

#[test]
fn nothing_is_touched_during_a_stock_out_and_two_nodes_move_back_after_it() {
    scenario_on(Options::default(), async |env| {
        let (_leeboard, autoscaler) = (node_leeboard(env).await?, stock_out(env, 4)?);
        let trail = Trail::start(env).await?;
        // Six pods on eight cores, so there is room to go sideways.
        let apps = [env.deploy(roaming(env, "web", 3, 1)).await?, env.deploy(roaming(env, "api", 3, 1)).await?];
        let (recorders, before) = (apps.each_ref().map(|app| app.record()), apps.each_ref().map(|app| app.pod_uids()));
        assert_eq!(autoscaler.bought("hel1"), 2);

        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        let mut pauses = Vec::new();
        for failures in 1..=3 {
            let first = || async {
                let mut decisions = trail.decisions();
                let at = decisions.iter().position(|decision| decision["failures"] == failures);
                let last = decisions.last().cloned().unwrap_or_default();
                Ok(decisions.swap_remove(at.with_context(|| format!("the decision is {last}"))?))
            };
            let failed = eventually("a try to fail", first).await?;
            assert!(failed["outcome"].to_string().contains("sold out"), "{failed}");
            pauses.push(time(&failed["nextTry"])?.duration_since(time(&failed["time"])?).as_secs());
        }
        assert_eq!(pauses, [1, 2, 4]);
        for decision in trail.decisions().iter().filter(|one| one["move"].is_object() && one["nextTry"].is_string()) {
            assert!(time(&decision["move"]["started"])? >= time(&decision["nextTry"])?, "{decision}");
        }
        nothing_is_left(env, &[]).await?;
        assert_eq!(apps.each_ref().map(|app| app.pod_uids()), before);
        assert_eq!(evictions(env)?, BTreeSet::new());
        assert_eq!(trail.nodes_ever(|node| is_cordoned(node) || is_fenced(node)), BTreeSet::new());
        assert_eq!(autoscaler.bought("hel1"), 2);

        let stranded = trail.bindings();
        autoscaler.set_sold_out(&[]);
        all_are_preferred(&scaler).await?;
        for (app, recorder) in apps.iter().zip(recorders) {
            app.settles_at(3).await?;
            assert_eq!(recorder.fewest(), 2, "{:?}", recorder.history());
        }
        let mut moved = trail.bindings();
        moved.retain(|pod, _| !stranded.contains_key(pod));
        assert!(moved.len() == 6 && moved.values().all(|node| !node.starts_with("hel1")), "{moved:?}");
        assert_eq!((autoscaler.bought("hel1"), autoscaler.bought("nbg1") + autoscaler.bought("fsn1")), (2, 2));
        assert!(!trail.nodes_ever(is_protected).is_empty());
        nothing_is_left(env, &[]).await?;
        no_annotation_is_left(env).await
    });
}

#[test]
fn each_blocker_keeps_its_node_and_status_names_the_pod() {
    scenario_on(Options::default(), async |env| {
        let (leeboard, autoscaler) = (node_leeboard(env).await?, stock_out(env, 4)?);
        let (trail, apps) = (Trail::start(env).await?, PodApps::start(env)?);
        // No two of these fit one node.
        let app = |name| roaming(env, name, 1, 3);
        let volume = |source: &str, value: Value| json!({"volumes": [{"name": "data", source: value}]});
        let specs = [
            app("budgeted"),
            unevictable(app("annotated")),
            app("local").pod_spec(volume("emptyDir", json!({}))),
            app("tied").pod_spec(volume("persistentVolumeClaim", json!({"claimName": "data"}))),
            app("selective").pod_spec(json!({"nodeSelector": {LOCATION: "hel1"}})),
            app("busy"),
            app("free"),
        ];
        let object = |version: &str, kind: &str, name: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let in_hel1 = json!([{"matchExpressions": [{"key": LOCATION, "operator": "In", "values": ["hel1"]}]}]);
        let affinity = json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": in_hel1}}}});
        env.bind_claim("data", "ReadWriteOnce", affinity).await?;
        let budget = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "budgeted"}}});
        for object in [
            object("policy/v1", "PodDisruptionBudget", "budget", budget),
            object("v1", "Pod", "bare", app("bare").manifest["spec"]["template"]["spec"].take()),
        ] {
            env.objects.apply(&object).await?;
        }
        let [.., busy, free] = &futures::future::try_join_all(specs.map(|spec| env.deploy(spec))).await?[..] else {
            unreachable!()
        };
        let before = eventually("all eight pods to have a node", || async {
            Some(trail.bindings()).filter(|bindings| bindings.len() == 8).context("some have none")
        })
        .await?;
        apps.set_jobs(&busy.pods()[0].name_any(), 1);
        let hold = json!({"scaleIn": {"rankBy": [by_jobs(&apps)], "holdAbove": 0}});
        env.autoscale(busy.scaler().bounds(1, 1).spec(hold)).await?;
        leeboard.evaluations(2).await?;

        autoscaler.set_sold_out(&[]);
        let (leaver, source) = (free.pods()[0].name_any(), nodes_of(free));
        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        let decision = decides(&scaler, "only the free pod's node to go", |decision| {
            decision["pools"][2]["nodes"] == 7 && decision["kept"].as_array().is_some_and(|kept| kept.len() == 7)
        })
        .await?;
        for (app, cause) in [
            ("budgeted", "PodDisruptionBudget budget"),
            ("annotated", "safe-to-evict"),
            ("bare", "no controller"),
            ("local", "local storage data"),
            ("tied", &format!("volume {}-data", env.namespace)),
            ("selective", "nodeSelector"),
            ("busy", "holdAbove"),
        ] {
            let (pod, node) = before.iter().find(|(pod, _)| pod.starts_with(app)).context(app)?;
            let kept = decision["kept"].as_array().into_iter().flatten().find(|kept| kept["node"] == **node);
            let why = kept.and_then(|kept| kept["why"].as_str()).unwrap_or_default();
            assert!(why.contains(&format!("{}/{pod}", env.namespace)) && why.contains(cause), "{app}: {decision}");
        }
        scaler.says("Moving", false, "NodesKept").await?;
        assert_eq!((evictions(env)?, trail.nodes_ever(is_cordoned)), ([leaver].into(), source));

        apps.set_jobs(&busy.pods()[0].name_any(), 0);
        busy.settles_as(&[1, 0, 0]).await
    });
}
