//! The RabbitMq source against a real broker, over AMQP and through the management API.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};
use testbed::{Controller, RabbitMq, TestEnv, block_on, eventually, merge, scenario};
use tokio::sync::OnceCell;

use super::checks::{self, PER_POD, QueueServer};
use super::readings::{gives, observe, secret};
use crate::sources::http::{on, said};

const KIND: &str = "RabbitMq";
/// What no status, Event or log may show.
pub(super) const PRIVATE: &str = "hunter2";

/// A name, the metric's fields, the data of its Secret, and the number or the reason that it must give.
pub(super) type Case<'a> = (&'a str, Value, Value, Result<u32, &'a str>);

/// A metric of a type such as `RabbitMq`, with a Secret of its own.
pub(super) async fn with_secret(env: &TestEnv, kind: &str, name: &str, fields: Value, data: Value) -> Result<Value> {
    let target = json!({"type": "AverageValue", "averageValue": 1});
    let mut source = json!({"authSecretRef": secret(env, name, data, None).await?, "target": target});
    merge(&mut source, fields);
    Ok(json!({"type": kind, kind[..1].to_lowercase() + &kind[1..]: source}))
}

/// Runs the cases side by side. None may show [`PRIVATE`].
pub(super) async fn all_give_and_hide(
    env: &TestEnv,
    leeboard: &Controller,
    kind: &str,
    cases: Vec<Case<'_>>,
) -> Result<()> {
    let mut started = Vec::new();
    for (name, fields, data, expected) in cases {
        let metric = with_secret(env, kind, name, fields, data).await?;
        started.push((name, observe(env, name, metric).await?, expected));
    }
    for (name, scaler, expected) in started {
        gives(&scaler, expected).await.context(name.to_owned())?;
        let said = said(&scaler, leeboard).await?;
        ensure!(!said.contains(PRIVATE), "{name} showed what is private: {said}");
        scaler.delete().await?;
    }
    Ok(())
}

/// Waits until a metric with the zone placeholder reads 1, 2 and 3 in the three zones.
pub(super) async fn reads_each_zone(env: &TestEnv, metric: Value) -> Result<()> {
    let workload = env.deployment("zoned", 1).with(json!({"spec": {"paused": true}})).spread();
    let spec = on(&env.apply_workload(&workload).await?, metric).spec(json!({"mode": "Observe"}));
    let scaler = env.autoscale(spec.zoned()).await?;

    eventually("each zone to have its own reading", || async {
        let status = scaler.status().await?;
        let proposals = status["decision"]["metrics"][0]["proposals"].as_array().into_iter().flatten();
        ensure!(proposals.map(|proposal| &proposal["value"]).eq(["1", "2", "3"].iter()), "the status is {status}");
        Ok(())
    })
    .await?;
    scaler.delete().await.map(drop)
}

/// A virtual host with a quorum queue `jobs`, and a user of the same name who may neither declare nor publish.
struct Vhost {
    server: Arc<RabbitMq>,
    scheme: &'static str,
    name: String,
    password: String,
}

/// For the tests that leave it running, since a start is slow.
async fn shared_server() -> Result<Arc<RabbitMq>> {
    static SERVER: OnceCell<Arc<RabbitMq>> = OnceCell::const_new();
    SERVER.get_or_try_init(|| async { RabbitMq::start().await.map(Arc::new) }).await.cloned()
}

fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

impl Vhost {
    async fn create(server: Arc<RabbitMq>, scheme: &'static str, name: &str) -> Result<Self> {
        let vhost = Self { server, scheme, name: name.into(), password: format!("{PRIVATE}_/@: +#?") };
        vhost.put(&format!("vhosts/{}", escaped(name)), json!({})).await?;
        vhost.admit(name).await?;
        vhost.declare(&["jobs".into()], "quorum").await?;
        Ok(vhost)
    }

    async fn put(&self, path: &str, body: Value) -> Result<()> {
        self.server.call(Method::PUT, path, body).await.map(drop)
    }

    async fn admit(&self, user: &str) -> Result<()> {
        let (vhost, user) = (escaped(&self.name), escaped(user));
        self.put(&format!("users/{user}"), json!({"password": self.password, "tags": "management"})).await?;
        // After 4.2.5, a passive declare needs some permission on the queue.
        self.put(&format!("permissions/{vhost}/{user}"), json!({"configure": "^$", "write": "^$", "read": ".*"})).await
    }

    async fn declare(&self, queues: &[String], kind: &str) -> Result<()> {
        let arguments = json!({"x-queue-type": kind});
        let queue = |name| json!({"name": name, "durable": true, "auto_delete": false, "arguments": arguments});
        let definitions = json!({"queues": Value::from_iter(queues.iter().map(queue))});
        self.server.call(Method::POST, &format!("definitions/{}", escaped(&self.name)), definitions).await.map(drop)
    }

    async fn publish(&self, queue: &str, messages: u32) -> Result<()> {
        let path = format!("exchanges/{}/amq.default/publish", escaped(&self.name));
        for _ in 0..messages {
            let message = json!({"properties": {}, "routing_key": queue, "payload": "x", "payload_encoding": "string"});
            let reply = self.server.call(Method::POST, &path, message).await?;
            ensure!(reply["routed"] == true, "{queue} took no message");
        }
        Ok(())
    }

    fn url(&self, scheme: &str, password: &str) -> String {
        let (name, port) = (escaped(&self.name), self.server.port(scheme));
        format!("{scheme}://{name}:{}@127.0.0.1:{port}/{name}", escaped(password))
    }
}

fn trigger_of(queue: &str) -> Value {
    json!({"type": "rabbitmq", "metadata": {"queueName": queue, "mode": "QueueLength", "value": PER_POD.to_string()}})
}

impl QueueServer for Vhost {
    fn trigger(&self) -> Value {
        trigger_of("jobs")
    }

    fn trigger_of_missing_queue(&self) -> Value {
        trigger_of("missing")
    }

    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String> {
        [("host", self.url(self.scheme, password))].into()
    }

    fn password(&self) -> String {
        self.password.clone()
    }

    async fn rotate_password(&mut self) -> Result<()> {
        self.password += "-rotated";
        self.admit(&self.name).await
    }

    async fn set_backlog(&mut self, messages: u32) -> Result<()> {
        // After a restart the queue must first elect a leader.
        let contents = format!("queues/{}/jobs/contents", escaped(&self.name));
        eventually("the queue to be emptied", || self.server.call(Method::DELETE, &contents, json!({}))).await?;
        self.publish("jobs", messages).await
    }

    async fn stop(&mut self) -> Result<()> {
        self.server.stop();
        Ok(())
    }

    async fn restart(&mut self) -> Result<()> {
        self.server.restart().await
    }

    async fn set_hung(&mut self, is_hung: bool) -> Result<()> {
        self.server.set_hung(is_hung)
    }

    fn ports(&self) -> Vec<u16> {
        vec![self.server.port(self.scheme)]
    }
}

#[test]
fn each_fault_holds_the_count_and_a_missing_queue_is_not_created() {
    let server = Arc::new(block_on(RabbitMq::start()).unwrap());
    for scheme in ["amqp", "http"] {
        scenario(async |env| {
            let mut vhost = Vhost::create(server.clone(), scheme, scheme).await?;
            checks::holds_through_faults_and_recovers(env, &env.leeboard().await?, &mut vhost, "QueueNotFound").await?;

            let queues = server.call(Method::GET, &format!("queues/{scheme}?columns=name"), json!({})).await?;
            assert_eq!(queues, json!([{"name": "jobs"}]));
            Ok(())
        });
    }
}

#[test]
fn an_imported_trigger_scales_from_zero_and_back_within_the_guards() {
    for scheme in ["amqp", "http"] {
        let vhost = async |name: &str| Vhost::create(shared_server().await?, scheme, name).await;
        scenario(async |env| {
            let _leeboard = env.leeboard().await?;
            checks::scales_from_zero_and_back(env, &mut vhost(&env.namespace).await?).await
        });
        scenario(async |env| checks::keeps_within_the_guards(env, &vhost(&env.namespace).await?).await);
    }
}

#[test]
fn two_hundred_scalers_share_a_few_connections() {
    // The HTTP client may open a connection just before another comes free, and then keeps both.
    for (scheme, most_connections) in [("amqp", 4), ("http", 8)] {
        scenario(async |env| {
            let mut vhost = Vhost::create(shared_server().await?, scheme, &env.namespace).await?;
            let leeboard = env.leeboard().await?;
            checks::many_scalers_share_connections(env, &leeboard, &mut vhost, "rabbitMq", most_connections).await
        });
    }
}

#[test]
fn queues_patterns_virtual_hosts_and_logins_read_what_they_name() {
    scenario(async |env| {
        let (server, leeboard) = (shared_server().await?, env.leeboard().await?);
        let shop = Vhost::create(server.clone(), "amqp", "shop/eu").await?;
        let root = Vhost::create(server.clone(), "amqp", "/").await?;
        shop.admit(RabbitMq::CERTIFIED_USER).await?;
        root.publish("jobs", 7).await?;
        shop.publish("jobs", 5).await?;
        let _consumer = server.take_message(&shop.name, "jobs").await?;

        // One more than fits on a page.
        let mut queues: Vec<_> = (0..=500).map(|index| format!("part-{index:03}")).collect();
        queues.extend(env.zones().iter().map(|zone| format!("in {zone}/+")));
        shop.declare(&queues, "classic").await?;
        for (queue, messages) in [(0, 2), (500, 4), (501, 1), (502, 2), (503, 3)] {
            shop.publish(&queues[queue], messages).await?;
        }

        let secret = |scheme: &str| json!({"url": shop.url(scheme, &shop.password)});
        let with_keys = |mut secret: Value, keys: &[(&str, &str)]| {
            keys.iter().for_each(|(key, value)| secret[*key] = json!(value));
            secret
        };
        let bare = |scheme: &str| format!("{scheme}://127.0.0.1:{}/", server.port(scheme));
        let (jobs, tls) = (json!({"queue": "jobs"}), server.tls_keys());
        let unrelated_login = [("username", "postgres"), ("password", "of-a-database")];

        for (scheme, secure, in_jobs) in [("amqp", "amqps", Ok(4)), ("http", "https", Ok(5))] {
            let login = json!({"username": root.name, "password": root.password});
            let other_user = json!({"queue": "jobs", "username": root.name, "vhost": "/"});
            let cases = vec![
                ("quorum", jobs.clone(), with_keys(secret(scheme), &unrelated_login), in_jobs),
                ("default-vhost", json!({"queue": "jobs", "url": bare(scheme)}), login, Ok(7)),
                ("vhost-in-url", jobs.clone(), json!({"url": root.url(scheme, &root.password)}), Ok(7)),
                ("other-user", other_user, with_keys(secret(scheme), &[("password", &root.password)]), Ok(7)),
                ("no-queue", json!({"queue": "none"}), secret(scheme), Err("QueueNotFound")),
                ("no-vhost", json!({"queue": "jobs", "vhost": "none"}), secret(scheme), Err("QueueNotFound")),
                ("others-vhost", jobs.clone(), with_keys(secret(scheme), &[("vhost", "/")]), Err("SourceRefused")),
                ("tls", jobs.clone(), with_keys(secret(secure), &tls[..1]), in_jobs),
                ("untrusted", jobs.clone(), secret(secure), Err("SourceFailed")),
            ];
            let names: Vec<_> = cases.iter().map(|(name, ..)| format!("{scheme}-{name}")).collect();
            let cases = cases.into_iter().zip(&names).map(|(case, name)| (name.as_str(), case.1, case.2, case.3));
            all_give_and_hide(env, &leeboard, KIND, cases.collect()).await?;
        }
        let in_zone = json!({"queue": "in {{zone}}/+"});
        reads_each_zone(env, with_secret(env, KIND, "zoned", in_zone, secret("http")).await?).await?;

        let by_certificate = json!({"queue": "jobs", "url": bare("amqps"), "vhost": shop.name});
        let wrong_port = json!({"queue": "jobs", "url": bare("http").replace("http", "amqp")});
        let cases = vec![
            ("certificate", by_certificate, with_keys(json!({}), &tls), Ok(4)),
            // An HTTP server waits for the end of a line, and AMQP's greeting has none.
            ("wrong-port", wrong_port, json!({}), Err("SourceTimedOut")),
            ("ready", json!({"queue": "jobs", "messages": "Ready"}), secret("http"), Ok(4)),
            ("unacknowledged", json!({"queue": "jobs", "messages": "Unacknowledged"}), secret("http"), Ok(1)),
            ("sum", json!({"pattern": r"^part-\d+$"}), secret("http"), Ok(6)),
            ("max", json!({"pattern": "^part-[05]00", "aggregate": "Max"}), secret("http"), Ok(4)),
            ("mean", json!({"pattern": "^part-[05]00", "aggregate": "Mean"}), secret("http"), Ok(3)),
            ("empty-queues", json!({"pattern": "^part-1"}), secret("http"), Ok(0)),
            ("own-vhost-only", json!({"pattern": "jobs"}), secret("http"), Ok(5)),
            ("no-match", json!({"pattern": "^none"}), secret("http"), Err("NoData")),
            ("bad-pattern", json!({"pattern": "("}), secret("http"), Err("SourceFailed")),
            ("pattern-over-amqp", json!({"pattern": "jobs"}), secret("amqp"), Err("InvalidSpec")),
        ];
        all_give_and_hide(env, &leeboard, KIND, cases).await
    });
}

#[test]
fn a_queue_that_stays_missing_costs_one_connection_and_is_read_once_it_exists() {
    scenario(async |env| {
        let (vhost, leeboard) =
            (Vhost::create(shared_server().await?, "amqp", &env.namespace).await?, env.leeboard().await?);
        let url = json!({"url": vhost.url("amqp", &vhost.password)});
        let scaler = observe(env, "late", with_secret(env, KIND, "late", json!({"queue": "late"}), url).await?).await?;

        gives(&scaler, Err("QueueNotFound")).await?;
        leeboard.evaluations(crate::A_WHILE).await?;
        assert_eq!(leeboard.connections_to(&vhost.ports())?, 1);

        vhost.declare(&["late".into()], "classic").await?;
        vhost.publish("late", 2).await?;
        gives(&scaler, Ok(2)).await
    });
}
