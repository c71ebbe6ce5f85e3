//! Running the controller: its endpoints, logs, signals and first-run messages.

use kube::ResourceExt;
use serde_json::Value;
use testbed::{Options, scenario, scenario_on};

use crate::A_WHILE;

#[test]
fn once_ready_it_is_healthy_has_a_webhook_that_fails_open_and_serves_metrics() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        leeboard.get("/healthz").await?;
        let name = format!("leeboard-{}", env.launch().namespace);
        let webhook = env.objects.get("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", &name).await?;
        assert_eq!(webhook["webhooks"][0]["failurePolicy"], "Ignore");

        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[2.4, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[3, 1, 1]).await?;
        leeboard.evaluations(2).await?;
        let metrics = leeboard.get("/metrics").await?;
        let hot_zone = |line: &str| ["desired", "\"web\"", "\"zone-a\""].iter().all(|part| line.contains(part));
        assert!(metrics.lines().any(|line| hot_zone(line) && line.ends_with(" 3")), "{metrics}");
        Ok(())
    });
}

#[test]
fn sigterm_ends_it_cleanly_and_pods_are_still_created() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned()).await?.says("ZonesActive", true, "Pinning").await?;

        leeboard.signal("TERM")?;
        assert_eq!(leeboard.exit().await?.code(), Some(0));
        web.set_replicas_as("operator", 6).await?;
        web.settles_at(6).await?;
        assert!(web.pods().iter().all(|pod| !pod.annotations().contains_key("leeboard.dev/pin")));
        Ok(())
    });
}

#[test]
fn after_a_crash_it_keeps_the_split_and_pins_again() {
    scenario(async |env| {
        let first = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[4.0, 1.6, 1.6]);
        env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[5, 2, 2]).await?;
        let pods = web.pod_uids();
        first.signal("KILL")?;
        first.exit().await?;

        let second = env.leeboard().await?;
        second.evaluations(A_WHILE).await?;
        assert_eq!(web.pod_uids(), pods);
        web.set_load(&[6.4, 1.6, 1.6]);
        web.settles_as(&[8, 2, 2]).await
    });
}

#[test]
fn json_logs_are_one_object_a_line() {
    scenario(async |env| {
        let leeboard = env.spawn_leeboard(&env.launch().flags(&["--log-format", "json"])).await?;
        leeboard.ready().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        env.autoscale(web.scaler()).await?.announces("ScaledOut").await?;
        leeboard.signal("TERM")?;
        leeboard.exit().await?;

        let log = leeboard.log();
        assert!(log.contains("ScaledOut"), "{log}");
        for line in log.lines() {
            assert!(serde_json::from_str::<Value>(line).is_ok_and(|entry| entry["level"].is_string()), "{line}");
        }
        Ok(())
    });
}

#[test]
fn kubectl_get_shows_the_target_the_bounds_and_the_count() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler().named("front").bounds(2, 17)).await?;
        scaler.reports(serde_json::json!({"currentReplicas": 6})).await?;
        scaler.says("Ready", true, "Ready").await?;

        let table = env.kubectl(&["get", "podscalers"]).await?;
        let row: Vec<_> = table.lines().nth(1).unwrap_or_default().split([' ', '/']).collect();
        for cell in ["front", "web", "2", "17", "6"] {
            assert!(row.contains(&cell), "{cell} is not in\n{table}");
        }

        scaler.annotate("leeboard.dev/paused", Some("true")).await?;
        scaler.says("AbleToScale", false, "Paused").await?;
        let table = env.kubectl(&["get", "podscalers"]).await?;
        assert!(table.contains("Paused"), "{table}");
        Ok(())
    });
}

#[test]
fn on_a_bare_cluster_it_says_what_to_install() {
    scenario_on(Options { crds: false, metrics_api: false, ..Options::default() }, async |env| {
        let early = env.spawn_leeboard(&env.launch()).await?;
        assert_eq!(early.exit().await?.code(), Some(1));
        assert!(early.log().contains("leeboard crds"), "{}", early.log());

        env.cluster.install_crds().await?;
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler()).await?;
        let message = scaler.says("ScalingActive", false, "MetricsApiMissing").await?;
        assert!(message.contains("metrics-server"), "{message}");

        env.cluster.install_metrics_api().await?;
        web.settles_at(6).await
    });
}
