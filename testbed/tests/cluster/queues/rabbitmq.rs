//! The RabbitMq source against a real broker, over AMQP and through the management API.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use http::Method;
use serde_json::{Value, json};
use testbed::{RabbitMq, block_on, eventually, scenario};
use tokio::sync::OnceCell;

use super::checks::{self, PER_POD, QueueServer};
use super::readings2::{PRIVATE, Readings};

/// A virtual host with a quorum queue `jobs`, and a user of the same name who may neither write nor consume.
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
        self.put(&format!("permissions/{vhost}/{user}"), json!({"configure": "^$", "write": "^$", "read": "^$"})).await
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
        let mut readings = Readings::new(env, "RabbitMq");

        for (scheme, secure, in_jobs) in [("amqp", "amqps", "4"), ("http", "https", "5")] {
            let login = json!({"username": root.name, "password": root.password});
            for (name, fields, secret, expected) in [
                ("quorum", jobs.clone(), with_keys(secret(scheme), &[("password", "of-a-database")]), in_jobs),
                ("zones", json!({"queue": "in {{zone}}/+"}), secret(scheme), "1,2,3"),
                ("default-vhost", json!({"queue": "jobs", "url": bare(scheme)}), login, "7"),
                ("no-queue", json!({"queue": "none"}), secret(scheme), "QueueNotFound"),
                ("no-vhost", json!({"queue": "jobs", "vhost": "none"}), secret(scheme), "QueueNotFound"),
                ("others-vhost", jobs.clone(), with_keys(secret(scheme), &[("vhost", "/")]), "SourceRefused"),
                ("tls", jobs.clone(), with_keys(secret(secure), &tls[..1]), in_jobs),
                ("untrusted", jobs.clone(), secret(secure), "SourceFailed"),
            ] {
                readings.expect(&format!("{scheme}-{name}"), fields, secret, expected).await?;
            }
        }

        let by_certificate = json!({"queue": "jobs", "url": bare("amqps"), "vhost": shop.name});
        let wrong_port = json!({"queue": "jobs", "url": bare("http").replace("http", "amqp")});
        for (name, fields, secret, expected) in [
            ("certificate", by_certificate, with_keys(json!({}), &tls), "4"),
            ("wrong-port", wrong_port, json!({}), "BadReply"),
            ("ready", json!({"queue": "jobs", "messages": "Ready"}), secret("http"), "4"),
            ("unacknowledged", json!({"queue": "jobs", "messages": "Unacknowledged"}), secret("http"), "1"),
            ("sum", json!({"pattern": r"^part-\d+$"}), secret("http"), "6"),
            ("max", json!({"pattern": "^part-[05]00", "aggregate": "Max"}), secret("http"), "4"),
            ("mean", json!({"pattern": "^part-[05]00", "aggregate": "Mean"}), secret("http"), "3"),
            ("own-vhost-only", json!({"pattern": "jobs"}), secret("http"), "5"),
            ("no-match", json!({"pattern": "^none"}), secret("http"), "NoData"),
            ("bad-pattern", json!({"pattern": "("}), secret("http"), "SourceFailed"),
            ("pattern-over-amqp", json!({"pattern": "jobs"}), secret("amqp"), "InvalidSpec"),
        ] {
            readings.expect(name, fields, secret, expected).await?;
        }
        readings.check(&leeboard).await
    });
}
