//! What every queue source must do. Each check starts from a KEDA ScaledObject, as a team that moves in would.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use testbed::{Controller, Scaler, ScalerSpec, TestEnv, eventually, merge, offline};

use crate::sources::http::said;

/// The threshold that [`QueueServer::trigger`] sets.
pub const PER_POD: u32 = 5;
pub const SECRET: &str = "queue";

/// A running server with one queue.
pub trait QueueServer {
    /// KEDA's trigger for the queue, with [`PER_POD`] messages for each pod, and no `authenticationRef`.
    fn trigger(&self) -> Value;

    /// A trigger like it, for a queue that does not exist.
    fn trigger_of_missing_queue(&self) -> Value;

    /// The parameters of a TriggerAuthentication that log in with this password, by KEDA's names.
    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String>;

    /// The password that it accepts now.
    fn password(&self) -> String;

    /// Makes it accept another password, and no longer the old one.
    async fn rotate_password(&mut self) -> Result<()>;

    async fn set_backlog(&mut self, messages: u32) -> Result<()>;

    /// Afterwards its ports refuse connections.
    async fn stop(&mut self) -> Result<()>;

    /// On the same ports, with the same queue and password.
    async fn restart(&mut self) -> Result<()>;

    /// While it hangs, it accepts connections and answers nothing.
    async fn set_hung(&mut self, is_hung: bool) -> Result<()>;

    /// The ports that Leeboard connects to.
    fn ports(&self) -> Vec<u16>;

    /// The scaler for one of its triggers. Only a server whose login KEDA's trigger cannot express needs its own.
    async fn scaler(&self, env: &TestEnv, name: &str, trigger: Value) -> Result<ScalerSpec> {
        let parameters: Vec<&str> = self.parameters("").into_keys().collect();
        imported(env, name, trigger, &parameters).await
    }
}

/// The PodScaler that `leeboard import` makes of a trigger, which must need no bridge. Only its waits are shortened.
pub async fn imported(env: &TestEnv, name: &str, trigger: Value, parameters: &[&str]) -> Result<ScalerSpec> {
    let object = |kind: &str, spec: Value| {
        let metadata = json!({"name": name, "namespace": env.namespace});
        json!({"apiVersion": "keda.sh/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let mut trigger = trigger;
    trigger["authenticationRef"] = json!({"name": name});
    let keys: Vec<_> = parameters.iter().map(|key| json!({"parameter": key, "name": SECRET, "key": key})).collect();
    let scaled =
        json!({"scaleTargetRef": {"name": name}, "cooldownPeriod": 2, "maxReplicaCount": 30, "triggers": [trigger]});
    let items = [object("ScaledObject", scaled), object("TriggerAuthentication", json!({"secretTargetRef": keys}))];

    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())?;
    let printed = offline(&["import", &file.path().display().to_string()]).await?;
    ensure!(!printed.contains("kind: ScaledObject"), "it was bridged:\n{printed}");

    let scaler = ScalerSpec { manifest: serde_saphyr::from_str(&printed)? }.exact().unlimited();
    Ok(scaler.spec(json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 2}}})))
}

/// Writes the Secret that [`imported`] scalers read. `more` is merged into it.
pub async fn store_secret(env: &TestEnv, data: Value, more: Value) -> Result<()> {
    let metadata = json!({"name": SECRET, "labels": {"leeboard.dev/readable": "true"}});
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data});
    merge(&mut secret, more);
    env.objects.apply(&secret).await.map(drop)
}

async fn store_password(env: &TestEnv, server: &impl QueueServer, password: &str) -> Result<()> {
    store_secret(env, json!(server.parameters(password)), json!({})).await
}

async fn reads(scaler: &Scaler) -> Result<()> {
    scaler.says("ScalingActive", true, "ValidMetricFound").await.map(drop)
}

pub async fn scales_from_zero_and_back(env: &TestEnv, server: &mut impl QueueServer) -> Result<()> {
    let workers = env.deploy(env.deployment("workers", 1)).await?;
    store_password(env, server, &server.password()).await?;
    server.set_backlog(0).await?;
    env.autoscale(server.scaler(env, "workers", server.trigger()).await?).await?;
    workers.settles_at(0).await?;

    server.set_backlog(2 * PER_POD + 1).await?;
    workers.settles_at(3).await?;

    server.set_backlog(0).await?;
    workers.settles_at(0).await
}

/// `missing_queue` is the reason for a queue that does not exist.
pub async fn holds_through_faults_and_recovers(
    env: &TestEnv,
    leeboard: &Controller,
    server: &mut impl QueueServer,
    missing_queue: &str,
) -> Result<()> {
    let workers = env.deploy(env.deployment("workers", 3)).await?;
    let spec = server.scaler(env, "workers", server.trigger()).await?;
    let passwords = ["wrong-0123456789".to_owned(), server.password()];
    store_password(env, server, &passwords[0]).await?;
    server.set_backlog(0).await?;
    let scaler = env.autoscale(spec.clone()).await?;
    let holds = async |reason: &str, count: usize| {
        scaler.says("ScalingActive", false, reason).await?;
        leeboard.evaluations(if reason == "SourceTimedOut" { 1 } else { crate::A_WHILE }).await?;
        ensure!(workers.replicas().await? == count, "the count changed under {reason}");
        let said = said(&scaler, leeboard).await?;
        ensure!(!passwords.iter().any(|password| said.contains(password)), "a password was shown: {said}");
        Ok::<_, anyhow::Error>(())
    };
    holds("SourceRefused", 3).await?;

    server.set_backlog(4 * PER_POD).await?;
    store_password(env, server, &server.password()).await?;
    workers.reaches(4).await?;

    server.set_hung(true).await?;
    holds("SourceTimedOut", 4).await?;
    server.set_hung(false).await?;
    reads(&scaler).await?;

    // The restart ends the old password's connections, so only the rotated Secret can make the next one.
    server.rotate_password().await?;
    server.stop().await?;
    holds("SourceFailed", 4).await?;
    server.restart().await?;
    server.set_backlog(5 * PER_POD).await?;
    store_password(env, server, &server.password()).await?;
    workers.reaches(5).await?;

    env.autoscale(server.scaler(env, "workers", server.trigger_of_missing_queue()).await?).await?;
    holds(missing_queue, 5).await?;
    env.autoscale(spec).await?;
    reads(&scaler).await
}

/// Each scaler has a `timeout` of its own, so that it makes its own reads. `field` is that of the source's type.
pub async fn many_scalers_share_connections(
    env: &TestEnv,
    leeboard: &Controller,
    server: &mut impl QueueServer,
    field: &str,
    most_connections: usize,
) -> Result<()> {
    const SCALERS: usize = 200;
    store_password(env, server, &server.password()).await?;
    server.set_backlog(0).await?;
    let spec = server.scaler(env, "workers", server.trigger()).await?;
    let spec = spec.spec(json!({"interval": "10s", "mode": "Observe"}));

    let create = async |index: usize| {
        let name = format!("workers-{index}");
        let mut spec = spec.clone().named(&name).target("apps/v1", "Deployment", &name);
        spec.manifest["spec"]["metrics"][0][field]["timeout"] = format!("{}ms", 20_000 + index).into();
        // Paused, so that it has a count to scale and costs the control plane no pod.
        env.apply_workload(&env.deployment(&name, 1).with(json!({"spec": {"paused": true}}))).await?;
        env.autoscale(spec).await
    };
    let _scalers: Vec<Scaler> = stream::iter(0..SCALERS).map(create).buffer_unordered(8).try_collect().await?;

    eventually("every scaler to have read its queue", || async {
        let scalers = env.objects.list("leeboard.dev/v1alpha1", "PodScaler").await?;
        let value = |scaler: &Value| scaler["status"]["decision"]["metrics"][0]["proposals"][0]["value"].clone();
        let read = scalers.iter().filter(|scaler| !value(scaler).is_null()).count();
        ensure!(read == SCALERS, "{read} have; the first says {}", scalers[0]["status"]);
        Ok(())
    })
    .await?;

    let connections = leeboard.connections_to(&server.ports())?;
    ensure!((1..=most_connections).contains(&connections), "there are {connections} connections");
    Ok(())
}

/// Neither `--allow-url` nor the Secret's hosts cover the server, and so no connection is made.
pub async fn keeps_within_the_guards(env: &TestEnv, server: &impl QueueServer) -> Result<()> {
    env.deploy(env.deployment("workers", 1)).await?;
    store_password(env, server, &server.password()).await?;
    let scaler = env.autoscale(server.scaler(env, "workers", server.trigger()).await?).await?;

    let narrow = env.spawn_leeboard(&env.launch().flags(&["--allow-url", "tcp://127.0.0.1:1"])).await?;
    scaler.says("ScalingActive", false, "UrlRefused").await?;
    ensure!(narrow.connections_to(&server.ports())? == 0, "it connected outside --allow-url");
    narrow.signal("TERM")?;
    narrow.exit().await?;

    let hosts = json!({"metadata": {"annotations": {"leeboard.dev/hosts": "elsewhere.test"}}});
    store_secret(env, json!(server.parameters(&server.password())), hosts).await?;
    let leeboard = env.leeboard().await?;
    scaler.says("ScalingActive", false, "SecretUnusable").await?;
    ensure!(leeboard.connections_to(&server.ports())? == 0, "it connected outside the Secret's hosts");
    Ok(())
}
