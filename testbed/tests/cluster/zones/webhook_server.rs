//! The webhook's certificate, its configuration, and its limits on callers.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Pod;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use testbed::{Controller, DEADLINE, TestEnv, eventually, scenario};

use crate::zones::webhook_outages::pod_of;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const CONFIGURATION: &str = "MutatingWebhookConfiguration";
const SECRET: &str = "leeboard-webhook";
const MAX_REQUEST: usize = 6 << 20;
/// The limit of 10 s, and room for a loaded machine.
const CLOSED_WITHIN: Duration = Duration::from_secs(20);

/// How long the API server keeps an idle connection for its next request.
const API_SERVER_KEEPS: Duration = Duration::from_secs(90);

/// The name of both the configuration and the ClusterRole.
fn name(env: &TestEnv) -> String {
    format!("leeboard-{}", env.launch().namespace)
}

async fn stored(env: &TestEnv, key: &str) -> Result<String> {
    let secret = env.cluster.objects(&env.launch().namespace)?.get("v1", "Secret", SECRET).await?;
    Ok(String::from_utf8(serde_json::from_value::<ByteString>(secret["data"][key].clone())?.0)?)
}

/// A pod of a zoned workload, once the webhook pins such pods.
async fn zoned_pod(env: &TestEnv) -> Result<Pod> {
    let web = env.deploy(env.deployment("web", 3).spread()).await?;
    web.set_load(&[0.8, 0.8, 0.8]);
    env.autoscale(web.scaler().zoned()).await?.says("ZonesActive", true, "Pinning").await?;
    let pod = serde_json::from_value(pod_of(env, "web").await?)?;
    eventually("a pod to be pinned", || is_pinned(env, &pod)).await?;
    Ok(pod)
}

/// The webhook fails open, so a failed admission shows as a pod without a pin.
async fn is_pinned(env: &TestEnv, pod: &Pod) -> Result<()> {
    let params = PostParams { dry_run: true, ..PostParams::default() };
    let admitted = Api::<Pod>::namespaced(env.objects.client(), &env.namespace).create(&params, pod).await?;
    ensure!(admitted.annotations().contains_key("leeboard.dev/pin"), "the pod has no pin");
    Ok(())
}

/// Posts to the secret path, trusting only the certificate that the Secret holds now.
async fn post(env: &TestEnv, leeboard: &Controller, body: String) -> Result<u16> {
    let certificate = reqwest::Certificate::from_pem(stored(env, "tls.crt").await?.as_bytes())?;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([certificate]).build()?;
    let request = client.post(format!("{}/{}", leeboard.webhook_url(), stored(env, "path").await?));
    Ok(request.header("content-type", "application/json").body(body).send().await?.status().as_u16())
}

/// Sends `text` over TLS, or with none starts no handshake. Returns all that comes before the server hangs up.
fn falls_silent(address: &str, certificate: &str, text: Option<String>, limit: Duration) -> Result<String> {
    let mut socket = TcpStream::connect(address)?;
    socket.set_read_timeout(Some(limit))?;
    let mut reply = Vec::new();
    let end = match text {
        None => socket.read_to_end(&mut reply),
        Some(text) => {
            let mut roots = rustls::RootCertStore::empty();
            roots.add(CertificateDer::from_pem_slice(certificate.as_bytes())?)?;
            let config = rustls::ClientConfig::builder_with_provider(
                rustls::crypto::CryptoProvider::get_default().unwrap().clone(),
            )
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
            let mut tls = rustls::ClientConnection::new(Arc::new(config), "127.0.0.1".try_into()?)?;
            tls.complete_io(&mut socket)?;
            let mut stream = rustls::Stream::new(&mut tls, &mut socket);
            stream.write_all(text.as_bytes())?;
            stream.read_to_end(&mut reply)
        }
    };
    let reply = String::from_utf8_lossy(&reply).into_owned();
    let is_open = end.is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut));
    ensure!(!is_open, "the connection is still open after {reply:?}");
    Ok(reply)
}

#[test]
fn a_renewal_fails_no_admission() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let (pod, old) = (zoned_pod(env).await?, stored(env, "tls.crt").await?);
        let overdue = json!({"stringData": {"renew-at": "2020-01-01T00:00:00Z"}});
        env.cluster.objects(&env.launch().namespace)?.patch("v1", "Secret", SECRET, overdue).await?;

        let (start, mut since_renewal) = (Instant::now(), 0);
        while since_renewal < 10 {
            ensure!(start.elapsed() < DEADLINE, "no new certificate is served");
            is_pinned(env, &pod).await?;
            if stored(env, "tls.crt").await? != old && post(env, &leeboard, "{}".into()).await.is_ok() {
                since_renewal += 1;
            }
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        Ok(())
    });
}

#[test]
fn a_deleted_secret_and_a_deleted_configuration_are_repaired() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let (pod, certificate) = (zoned_pod(env).await?, stored(env, "tls.crt").await?);
        env.cluster.objects(&env.launch().namespace)?.delete("v1", "Secret", SECRET).await?;
        let name = name(env);
        env.objects.delete(ADMISSION, CONFIGURATION, &name).await?;

        assert_eq!(eventually("the Secret", || stored(env, "tls.crt")).await?, certificate);
        eventually("the configuration", || env.objects.get(ADMISSION, CONFIGURATION, &name)).await?;
        eventually("a pod to be pinned again", || is_pinned(env, &pod)).await
    });
}

#[test]
fn an_owned_configuration_outlives_a_restart_and_goes_with_the_cluster_role() {
    scenario(async |env| {
        let name = name(env);
        let launch = env.launch().flags(&["--webhook-owner", &name]);
        let mut uids: Vec<Value> = Vec::new();
        for _ in 0..2 {
            let leeboard = env.spawn_leeboard(&launch).await?;
            leeboard.ready().await?;
            let registered = eventually("the configuration to point at this controller", || async {
                let found = env.objects.get(ADMISSION, CONFIGURATION, &name).await?;
                let url = found["webhooks"][0]["clientConfig"]["url"].as_str().unwrap_or_default();
                ensure!(url.starts_with(leeboard.webhook_url()), "it points elsewhere");
                Ok(())
            });
            registered.await?;
            leeboard.signal("TERM")?;
            leeboard.exit().await?;
            uids.push(env.objects.get(ADMISSION, CONFIGURATION, &name).await?["metadata"]["uid"].take());
        }
        assert_eq!(uids[0], uids[1]);

        env.objects.delete("rbac.authorization.k8s.io/v1", "ClusterRole", &name).await?;
        let configurations = env.objects.api(ADMISSION, CONFIGURATION).await?;
        eventually("the configuration to go", || async {
            ensure!(configurations.get_opt(&name).await?.is_none(), "it is still there");
            Ok(())
        })
        .await
    });
}

#[test]
fn oversized_malformed_and_idle_callers_are_refused_and_harm_no_admission() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let pod = zoned_pod(env).await?;
        let (certificate, path) = (stored(env, "tls.crt").await?, stored(env, "path").await?);
        let head =
            format!("POST /{path} HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: 2\r\n");
        let silences = [
            (None, ""),
            (Some(format!("{head}\r\n{{")), "HTTP/1.1 408"),
            (Some(format!("{head}\r\n{{}}")), "HTTP/1.1 422"),
        ];
        let silences = silences.map(|(text, status)| {
            let (address, certificate) = (leeboard.webhook_url().replace("https://", ""), certificate.clone());
            (tokio::task::spawn_blocking(move || falls_silent(&address, &certificate, text, CLOSED_WITHIN)), status)
        });

        for (body, status) in [(" ".repeat(MAX_REQUEST + 1), 413), ("{\"request\":".into(), 400), ("[]".into(), 422)] {
            let (refusal, admission) = tokio::join!(post(env, &leeboard, body), is_pinned(env, &pod));
            assert_eq!(refusal?, status);
            admission?;
        }
        for (silence, status) in silences {
            let reply = silence.await??;
            assert!(reply.starts_with(status), "{reply}");
        }
        is_pinned(env, &pod).await
    });
}

#[test]
fn a_spare_or_used_connection_is_closed_only_after_the_api_server_would_have_dropped_it() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let (certificate, path) = (stored(env, "tls.crt").await?, stored(env, "path").await?);
        let body = json!({"request": {"uid": "1", "namespace": env.namespace, "object": {"metadata": {}}}}).to_string();
        let head = format!("POST /{path} HTTP/1.1\r\nhost: a\r\ncontent-type: application/json");
        let request = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let silences = [(String::new(), ""), (head, ""), (request, "HTTP/1.1 200")].map(|(text, status)| {
            let (address, certificate) = (leeboard.webhook_url().replace("https://", ""), certificate.clone());
            let (began, limit) = (Instant::now(), API_SERVER_KEEPS + 2 * CLOSED_WITHIN);
            let silence =
                move || falls_silent(&address, &certificate, Some(text), limit).map(|reply| (reply, began.elapsed()));
            (tokio::task::spawn_blocking(silence), status)
        });
        for (silence, status) in silences {
            let (reply, open_for) = silence.await??;
            assert!(
                reply.starts_with(status) && open_for > API_SERVER_KEEPS,
                "closed after {open_for:?} and {reply:?}"
            );
        }
        Ok(())
    });
}

#[test]
fn what_a_platform_adds_to_the_namespace_selector_stays_and_aks_is_asked_to_add_nothing() {
    scenario(async |env| {
        let (_leeboard, name) = (env.leeboard().await?, name(env));
        let mut stored = env.objects.get(ADMISSION, CONFIGURATION, &name).await?;
        let added = json!({"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]});
        let expressions = &mut stored["webhooks"][0]["namespaceSelector"]["matchExpressions"];
        *expressions = json!([expressions[0], added]);
        env.objects.patch(ADMISSION, CONFIGURATION, &name, json!({"webhooks": stored["webhooks"]})).await?;

        zoned_pod(env).await?;
        let stored = env.objects.get(ADMISSION, CONFIGURATION, &name).await?;
        let own = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": [env.namespace]});
        assert_eq!(stored["webhooks"][0]["namespaceSelector"]["matchExpressions"], json!([own, added]));
        assert_eq!(stored["metadata"]["annotations"]["admissions.enforcer/disabled"], "true");
        Ok(())
    });
}
