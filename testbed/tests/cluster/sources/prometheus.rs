//! Queries to a real Prometheus: units, zones, credentials, failures and scale to zero.

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{Answer, Prometheus, TestEnv, Web, Workload, ZONES, cpu_utilization, eventually, scenario};

use crate::A_WHILE;
use crate::sources::guards::{put_secret, readable};
use crate::sources::http::{on, said};

const NO_SERIES: &[(&str, f64)] = &[];

fn by_zone(values: &[f64]) -> Vec<(String, f64)> {
    ZONES.iter().zip(values).map(|(zone, value)| (format!("zone={zone:?}"), *value)).collect()
}

fn requests(cpu: &str) -> Value {
    json!({"containers": [{"name": "app", "image": "app.invalid/app", "resources": {"requests": {"cpu": cpu}}}]})
}

async fn spread(env: &TestEnv, name: &str, replicas: usize) -> Result<Workload> {
    env.deploy(env.deployment(name, replicas).spread()).await
}

#[test]
fn a_utilization_target_follows_the_pods_requests_in_any_unit() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        prometheus.set("$cores", &[(r#"part="a""#, 0.15), (r#"part="b""#, 0.2)]).await?;
        for (name, query, unit) in [("cores", "sum($cores)", None), ("millis", "1000 * sum($cores)", Some("1m"))] {
            let web = env.deploy(env.deployment(name, 1).pod_spec(requests("100m"))).await?;
            let target = json!({"type": "Utilization", "averageUtilization": 100, "averageValue": null});
            let more = json!({"measures": {"resource": "cpu", "unit": unit}, "target": target});
            env.autoscale(on(&web, prometheus.metric(query, "1", more))).await?;
            web.settles_at(4).await?;
            if unit.is_some() {
                web.patch(json!({"spec": {"template": {"spec": requests("200m")}}})).await?;
                web.settles_at(2).await?;
            }
        }
        Ok(())
    });
}

#[test]
fn totals_divide_exactly_from_any_count() {
    scenario(async |env| {
        let (prometheus, leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        let series = [(r#"of="cpu""#, 2.1), (r#"of="errors""#, 0.002), (r#"of="queue""#, 60.0)];
        prometheus.set("$load", &series).await?;
        let mut expected = Vec::new();
        for (name, query, target, from, to) in [
            ("thirds", "$load{of='cpu'}", "700m", 1, 3),
            ("tiny", "scalar($load{of='errors'})", "0.0004", 1, 5),
            ("few", "$load{of='queue'}", "6", 2, 10),
            ("many", "$load{of='queue'}", "6", 30, 10),
        ] {
            let web = env.apply_workload(&env.deployment(name, from)).await?;
            env.autoscale(on(&web, prometheus.metric(query, target, json!({})))).await?;
            expected.push((web, to));
        }
        for (web, count) in &expected {
            web.reaches(*count).await?;
        }
        leeboard.evaluations(2 * A_WHILE).await?;
        for (web, count) in &expected {
            assert_eq!(web.replicas().await?, *count, "{}", web.name());
        }
        Ok(())
    });
}

#[test]
fn the_highest_of_queue_cpu_and_memory_wins_and_is_named() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        let web = spread(env, "web", 3).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        prometheus.set("$load", &[(r#"of="queue""#, 24.0), (r#"of="bytes""#, 1e9)]).await?;
        let mut queue = prometheus.metric("$load{of='queue'}", "6", json!({}));
        let target = json!({"type": "Utilization", "averageUtilization": 100, "averageValue": null});
        let more = json!({"measures": {"resource": "memory"}, "target": target});
        let mut memory = prometheus.metric("$load{of='bytes'}", "1", more);
        (queue["name"], memory["name"]) = (json!("queue"), json!("memory"));
        let metrics = json!({"metrics": [queue, cpu_utilization(80), memory]});
        let scaler = env.autoscale(web.scaler().exact().unlimited().spec(metrics)).await?;
        let wins = async |name: &str, count| {
            web.settles_at(count).await?;
            eventually(&format!("status to name {name}"), || async {
                let message = scaler.condition("ScalingActive").await?.message;
                let named: Vec<_> = ["queue", "cpu", "memory"].into_iter().filter(|n| message.contains(n)).collect();
                ensure!(named == [name], "it says {message}");
                Ok(())
            })
            .await
        };
        wins("queue", 4).await?;
        prometheus.set("$load", &[(r#"of="queue""#, 24.0), (r#"of="bytes""#, 5e9)]).await?;
        wins("memory", 5).await?;
        prometheus.set("$load", &[(r#"of="queue""#, 6.0), (r#"of="bytes""#, 1e9)]).await?;
        wins("cpu", 3).await
    });
}

#[test]
fn a_zone_label_and_the_placeholder_each_size_three_zones() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        prometheus.set("$load", &by_zone(&[30.0, 20.0, 10.0])).await?;
        for (name, query, more) in [
            ("label", "sum by (zone) ($load)", json!({"zoneLabel": "zone"})),
            ("placeholder", r#"sum($load{zone="{{topology.kubernetes.io/zone}}", zone=~'{{zone}}'})"#, json!({})),
        ] {
            let web = spread(env, name, 3).await?;
            env.autoscale(on(&web, prometheus.metric(query, "10", more)).zoned()).await?;
            web.settles_as(&[3, 2, 1]).await?;
        }
        Ok(())
    });
}

#[test]
fn a_zone_label_adds_up_without_zones_and_must_name_one_with_them() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        prometheus.set("$load", &[(r#"zone="a""#, 30.0), (r#"zone="b""#, 10.0)]).await?;
        let mut metric = prometheus.metric("$load", "10", json!({"zoneLabel": "zone"}));
        metric["onNoData"] = json!("Zero");
        let (whole, zoned) = (spread(env, "whole", 1).await?, spread(env, "zoned", 3).await?);
        env.autoscale(on(&whole, metric.clone())).await?;
        env.autoscale(on(&zoned, metric).zoned()).await?.says("ScalingActive", false, "BadReply").await?;
        whole.reaches(4).await
    });
}

#[test]
fn a_query_by_pod_sizes_three_zones() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        let web = spread(env, "web", 3).await?;
        let mut series = vec![(r#"pod="another-workload""#.to_owned(), f64::NAN)];
        for (zone, load) in ZONES.into_iter().zip([30.0, 20.0, 10.0]) {
            series.push((format!("pod={:?}", web.pods_in(zone)[0].name_any()), load));
        }
        prometheus.set("$busy", &series).await?;
        env.autoscale(on(&web, prometheus.metric("$busy", "10", json!({"podLabel": "pod"}))).zoned()).await?;
        web.settles_as(&[3, 2, 1]).await
    });
}

#[test]
fn the_tenant_and_each_kind_of_credential_reach_the_server_and_rotate() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        prometheus.set("$queue", &[("", 2.0)]).await?;
        let admit = |gateway: &Web, authorization: &'static str| {
            let behind = format!("{}/api/v1/query", prometheus.url());
            gateway.answer(move |asked| {
                let seen = (asked.uri.path(), asked.header("x-scope-orgid"), asked.header("authorization"));
                match asked.method == "POST" && seen == ("/prometheus/api/v1/query", "team-a", authorization) {
                    true => Answer::Forward(behind.clone()),
                    false => Answer::Text(401, String::new()),
                }
            });
        };
        let ((bearer, trust), basic, (mutual, tls)) = (Web::start_tls(false)?, Web::start()?, Web::start_tls(true)?);
        let mut scalers = Vec::new();
        for (name, gateway, authorization, data) in [
            ("bearer", &bearer, "Bearer first", json!({"token": "first\n", "ca.crt": trust.authority})),
            ("basic", &basic, "Basic YW5uOnB3", json!({"username": "ann", "password": "pw"})),
            ("mutual", &mutual, "", json!({"ca.crt": tls.authority, "tls.crt": tls.certificate, "tls.key": tls.key})),
        ] {
            admit(gateway, authorization);
            put_secret(&env.objects, name, readable(), data).await?;
            let url = format!("{}/prometheus/", gateway.url);
            let more = json!({"url": url, "headers": {"X-Scope-OrgID": "team-a"}, "authSecretRef": {"name": name}});
            let web = env.deploy(env.deployment(name, 1)).await?;
            scalers.push(env.autoscale(on(&web, prometheus.metric("$queue", "1", more))).await?);
            web.reaches(2).await?;
        }

        admit(&bearer, "Bearer second");
        scalers[0].says("ScalingActive", false, "SourceRefused").await?;
        put_secret(&env.objects, "bearer", readable(), json!({"token": "second", "ca.crt": trust.authority})).await?;
        let stranger = json!({"ca.crt": tls.authority, "tls.crt": trust.certificate, "tls.key": trust.key});
        put_secret(&env.objects, "mutual", readable(), stranger).await?;
        scalers[0].says("ScalingActive", true, "ValidMetricFound").await?;
        scalers[2].says("ScalingActive", false, "SourceFailed").await.map(drop)
    });
}

#[test]
fn each_bad_result_holds_the_count_and_gives_its_own_reason() {
    scenario(async |env| {
        let (prometheus, leeboard, broken) = (Prometheus::of(env).await?, env.leeboard().await?, Web::start()?);
        prometheus.set("$queue", &[(r#"shard="private-1""#, 1.0), (r#"shard="private-2""#, 1.0)]).await?;
        broken.answer(|asked| match asked.uri.path().split('/').nth(1) {
            Some("down") => Answer::Text(503, "private".into()),
            Some("login") => Answer::Html("<html>private</html>".into()),
            Some("partial") => Answer::Json(json!({
                "status": "success", "warnings": ["private"], "data": {"resultType": "scalar", "result": [1, "1"]},
            })),
            _ => Answer::Hang,
        });
        let at = |path| json!({"url": format!("{}/{path}", broken.url)});
        let mut held = Vec::new();
        for (name, query, more, reason, detail) in [
            ("empty", "$absent", json!({}), "NoData", "no series"),
            ("nan", "sum($queue) * 0 / 0", json!({}), "NotFinite", "NaN"),
            ("several", "$queue", json!({}), "SeveralSeries", "differ in shard;"),
            ("typo", "sum(", json!({}), "SourceFailed", "400"),
            ("label", "$queue", json!({"podLabel": "pod"}), "BadReply", "podLabel"),
            ("down", "up", at("down"), "SourceFailed", "503"),
            ("login", "up", at("login"), "BadReply", "not a Prometheus"),
            ("partial", "up", at("partial"), "PartialData", "missing"),
            ("hang", "up", json!({"url": broken.url, "timeout": "300ms"}), "SourceTimedOut", "300ms"),
        ] {
            let web = env.apply_workload(&env.deployment(name, 2)).await?;
            let scaler = env.autoscale(on(&web, prometheus.metric(query, "100", more))).await?;
            held.push((web, scaler, reason, detail));
        }
        for (_, scaler, reason, detail) in &held {
            let message = scaler.says("ScalingActive", false, reason).await?;
            assert!(message.contains(detail), "{message}");
        }
        leeboard.evaluations(held.len() as u32 * A_WHILE).await?;
        for (web, scaler, ..) in &held {
            assert_eq!(web.replicas().await?, 2, "{}", web.name());
            assert!(!said(scaler, &leeboard).await?.contains("private"), "{}", web.name());
        }
        Ok(())
    });
}

#[test]
fn a_missing_series_holds_its_zone_alone() {
    scenario(async |env| {
        let (prometheus, leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        let web = spread(env, "web", 6).await?;
        prometheus.set("$load", &by_zone(&[30.0, 10.0])).await?;
        let metric = prometheus.metric("$load", "10", json!({"zoneLabel": "zone"}));
        let scaler = env.autoscale(on(&web, metric).zoned()).await?;
        web.settles_as(&[3, 1, 2]).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.split(), [3, 1, 2]);
        assert!(scaler.status().await?.to_string().contains("no value for zone-c"));
        Ok(())
    });
}

#[test]
fn fallback_starts_and_ends() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        let web = env.deploy(env.deployment("web", 1)).await?;
        prometheus.set("$queue", &[("", 2.0)]).await?;
        let fallback = json!({"fallback": {"after": "2s", "replicas": 5}});
        let scaler = env.autoscale(on(&web, prometheus.metric("$queue", "1", json!({}))).spec(fallback)).await?;
        web.reaches(2).await?;
        prometheus.set("$queue", NO_SERIES).await?;
        web.reaches(5).await?;
        eventually("status to name the fallback", || async {
            ensure!(scaler.status().await?.to_string().contains("Fallback"), "it does not");
            Ok(())
        })
        .await?;
        prometheus.set("$queue", &[("", 3.0)]).await?;
        web.reaches(3).await
    });
}

async fn sleeps_and_wakes(env: &TestEnv, zoned: bool) -> Result<()> {
    let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
    let web = spread(env, "web", 3).await?;
    prometheus.set("$queue", &by_zone(&[10.0, 10.0, 10.0])).await?;
    let mut metric = match zoned {
        true => prometheus.metric("$queue", "10", json!({"zoneLabel": "zone"})),
        false => prometheus.metric("sum($queue)", "10", json!({})),
    };
    metric["activation"] = json!(2);
    let spec = on(&web, metric).bounds(0, 10).spec(json!({"scaleToZeroAfter": "4s"}));
    let scaler = env.autoscale(if zoned { spec.zoned() } else { spec }).await?;
    scaler.says("ScalingActive", true, "ValidMetricFound").await?;

    let busy_until = std::time::Instant::now();
    prometheus.set("$queue", &by_zone(&[1.0, 0.0, 0.0])).await?;
    web.reaches(0).await?;
    assert!(busy_until.elapsed().as_secs() >= 4, "it slept after {:?}", busy_until.elapsed());
    web.settles_at(0).await?;
    prometheus.set("$queue", &by_zone(&[20.0, 10.0, 10.0])).await?;
    if zoned { web.settles_as(&[2, 1, 1]).await } else { web.settles_at(4).await }
}

#[test]
fn a_workload_goes_to_zero_and_wakes() {
    scenario(async |env| sleeps_and_wakes(env, false).await);
}

#[test]
fn a_zoned_workload_goes_to_zero_and_wakes() {
    scenario(async |env| sleeps_and_wakes(env, true).await);
}
