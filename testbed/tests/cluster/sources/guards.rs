//! What a PodScaler may not make the controller read, send or repeat.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Answer, Objects, Scaler, TestEnv, Web, Workload, merge, scenario};

use crate::A_WHILE;
use crate::sources::http::{http, on, said};

/// The metadata that opens a Secret to Leeboard.
pub fn readable() -> Value {
    json!({"labels": {"leeboard.dev/readable": "true"}})
}

pub async fn put_secret(objects: &Objects, name: &str, mut metadata: Value, data: Value) -> Result<()> {
    merge(&mut metadata, json!({"name": name}));
    objects.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})).await?;
    Ok(())
}

/// A server that asks for two pods.
fn server() -> Result<Web> {
    let server = Web::start()?;
    server.always(Answer::Json(json!(2)));
    Ok(server)
}

async fn scaled_by(env: &TestEnv, name: &str, metric: Value) -> Result<(Workload, Scaler)> {
    let web = env.apply_workload(&env.deployment(name, 1)).await?;
    let scaler = env.autoscale(on(&web, metric)).await?;
    Ok((web, scaler))
}

fn with_secret(name: &str) -> Value {
    json!({"authSecretRef": {"name": name}})
}

#[test]
fn a_secret_is_used_only_while_it_is_labelled() {
    scenario(async |env| {
        let (_leeboard, server) = (env.leeboard().await?, server()?);
        put_secret(&env.objects, "key", json!({}), json!({"apiKey": "t"})).await?;
        let renamed = json!({"authSecretRef": {"name": "key", "keys": {"token": "apiKey"}}});
        let (web, scaler) = scaled_by(env, "web", http(&server.url, renamed)).await?;
        let message = scaler.says("ScalingActive", false, "SecretUnusable").await?;
        assert!(message.contains("leeboard.dev/readable=true") && server.requests().is_empty(), "{message}");

        env.objects.patch("v1", "Secret", "key", json!({"metadata": readable()})).await?;
        web.reaches(2).await?;
        assert_eq!(server.requests()[0].header("authorization"), "Bearer t");
        scaler.says("ScalingActive", true, "ValidMetricFound").await?;
        env.objects.patch("v1", "Secret", "key", json!({"metadata": {"labels": null}})).await?;
        scaler.says("ScalingActive", false, "SecretUnusable").await.map(drop)
    });
}

#[test]
fn another_namespaces_secret_is_out_of_reach_even_while_in_use() {
    scenario(async |env| {
        let next_door = TestEnv::new(&env.cluster, &format!("{}-next-door", env.namespace)).await?;
        let leeboard = env.spawn_leeboard(&env.launch().watching(&next_door.namespace)).await?;
        leeboard.ready().await?;
        let server = server()?;
        put_secret(&next_door.objects, "key", readable(), json!({"token": "t"})).await?;
        scaled_by(&next_door, "web", http(&server.url, with_secret("key"))).await?.0.reaches(2).await?;

        let (web, scaler) = scaled_by(env, "web", http(&server.url, with_secret("key"))).await?;
        scaler.says("ScalingActive", false, "SecretUnusable").await?;
        assert_eq!(web.replicas().await?, 1);
        let path = with_secret(&format!("../../{}/secrets/key", next_door.namespace));
        assert!(env.autoscale(on(&web, http(&server.url, path))).await.is_err());
        Ok(())
    });
}

#[test]
fn a_secret_goes_only_to_the_hosts_that_it_names() {
    scenario(async |env| {
        let (_leeboard, named, other) = (env.leeboard().await?, server()?, server()?);
        let mut metadata = readable();
        metadata["annotations"] = json!({"leeboard.dev/hosts": named.url.replace("http://", "")});
        put_secret(&env.objects, "key", metadata, json!({"token": "t"})).await?;
        let virtual_host = json!({"authSecretRef": {"name": "key"}, "headers": {"Host": "other.invalid"}});
        for (name, metric) in
            [("other", http(&other.url, with_secret("key"))), ("host", http(&named.url, virtual_host))]
        {
            let message = scaled_by(env, name, metric).await?.1.says("ScalingActive", false, "SecretUnusable").await?;
            assert!(message.contains("leeboard.dev/hosts"), "{message}");
        }
        assert!(other.requests().is_empty() && named.requests().is_empty());
        scaled_by(env, "named", http(&named.url, with_secret("key"))).await?.0.reaches(2).await
    });
}

#[test]
fn allow_url_admits_only_what_is_under_a_prefix() {
    scenario(async |env| {
        let (allowed, other) = (server()?, server()?);
        let at = |path: &str| http(&format!("{}{path}", allowed.url), json!({}));
        let prefix = format!("{}/team", allowed.url);
        let leeboard = env.spawn_leeboard(&env.launch().flags(&["--allow-url", &prefix])).await?;
        leeboard.ready().await?;
        for (name, metric) in [
            ("port", http(&format!("{}/team", other.url), json!({}))),
            ("longer", at("/teammate")),
            ("parent", at("/team/../other")),
            ("host", http(&prefix, json!({"headers": {"Host": "other.invalid"}}))),
        ] {
            scaled_by(env, name, metric).await?.1.says("ScalingActive", false, "UrlRefused").await?;
        }
        assert!(other.requests().is_empty() && allowed.requests().is_empty());
        scaled_by(env, "under", at("/team/queue")).await?.0.reaches(2).await
    });
}

#[test]
fn a_redirect_is_not_followed_and_a_huge_reply_is_not_read() {
    scenario(async |env| {
        let (_leeboard, first, second) = (env.leeboard().await?, Web::start()?, server()?);
        first.always(Answer::Redirect(second.url.clone()));
        let (web, scaler) = scaled_by(env, "web", http(&first.url, json!({}))).await?;
        let message = scaler.says("ScalingActive", false, "SourceFailed").await?;
        assert!(message.contains("redirect") && second.requests().is_empty(), "{message}");

        first.always(Answer::Text(200, " ".repeat(8 << 20) + "2"));
        let message = scaler.says("ScalingActive", false, "BadReply").await?;
        assert!(message.contains("8 MiB"), "{message}");
        assert_eq!(web.replicas().await?, 1);
        Ok(())
    });
}

#[test]
fn identical_reads_are_shared_only_under_identical_credentials() {
    scenario(async |env| {
        let (leeboard, server) = (env.leeboard().await?, Web::start()?);
        server.answer(|asked| match (asked.header("authorization"), asked.header("x-scope-orgid")) {
            ("Bearer one", "") => Answer::Json(json!(2)),
            ("Bearer two", "") => Answer::Json(json!(3)),
            _ => Answer::Json(json!(4)),
        });
        for token in ["one", "two"] {
            put_secret(&env.objects, token, readable(), json!({"token": token})).await?;
        }
        let tenant = json!({"authSecretRef": {"name": "one"}, "headers": {"X-Scope-OrgID": "b"}});
        for (name, more, count) in [
            ("first", with_secret("one"), 2),
            ("twin", with_secret("one"), 2),
            ("other", with_secret("two"), 3),
            ("tenant", tenant, 4),
            ("nobody", json!({}), 4),
        ] {
            let mut metric = http(&server.url, more);
            metric["interval"] = json!("1h");
            scaled_by(env, name, metric).await?.0.reaches(count).await?;
        }
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(server.requests().len(), 4);
        Ok(())
    });
}

#[test]
fn secrets_and_replies_stay_out_of_logs_status_and_events() {
    scenario(async |env| {
        let (leeboard, echo) = (env.leeboard().await?, Web::start()?);
        echo.answer(|asked| {
            let status = asked.uri.path()[1..].parse().unwrap_or(200);
            Answer::Text(status, format!("{:?}", asked.header("authorization")))
        });
        let mut scalers = Vec::new();
        for (name, status, data, reason) in [
            ("refused", 401, json!({"token": "hunter2"}), "SourceRefused"),
            ("echoed", 200, json!({"token": "hunter2"}), "BadReply"),
            ("two-lines", 200, json!({"token": "hunter2\nhunter2"}), "SecretUnusable"),
            ("no-pem", 200, json!({"tls.crt": "hunter2", "tls.key": "hunter2"}), "SecretUnusable"),
        ] {
            put_secret(&env.objects, name, readable(), data).await?;
            let url = format!("{}/{status}?key=hunter2", echo.url);
            scalers.push((scaled_by(env, name, http(&url, with_secret(name))).await?.1, reason));
        }
        for (scaler, reason) in scalers {
            scaler.says("ScalingActive", false, reason).await?;
            scaler.announces(reason).await?;
            let said = said(&scaler, &leeboard).await?;
            assert!(!said.contains("hunter2"), "{said}");
        }
        Ok(())
    });
}
