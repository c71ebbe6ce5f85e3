//! The Nats source, on real servers.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Nats, NatsOperator, Nkey, ScalerSpec, TestEnv, eventually, merge, scenario};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::checks::{self, PER_POD, QueueServer, SECRET, imported};
use super::readings::{all_give, gives, metric, observe, secret};
use crate::sources::http::on;

const PASSWORD: &str = "first-0123456789";

/// A metric for the consumer `workers` of the stream `jobs`.
fn nats(address: &str, fields: Value) -> Value {
    metric("Nats", json!({"addresses": [address], "stream": "jobs", "consumer": "workers"}), fields)
}

/// A server whose stream `jobs` has two messages pending and one unacknowledged.
async fn with_three_messages(settings: &str, login: Value) -> Result<Nats> {
    let server = Nats::start(settings, login).await?;
    server.create_queue("jobs", 1).await?;
    server.publish("jobs", 3).await?;
    server.take("jobs").await?;
    Ok(server)
}

#[derive(Clone, Copy, PartialEq)]
enum Port {
    /// What KEDA's trigger reads. It has no login.
    Monitoring,
    Client,
}

/// A server with a password, and the port on which its consumer is read.
struct Queue {
    server: Nats,
    port: Port,
}

fn with_password(password: &str) -> (String, Value) {
    let login = json!({"user": "admin", "pass": password});
    (format!("authorization {{ user: admin, password: \"{password}\" }}"), login)
}

impl Queue {
    async fn start(port: Port) -> Result<Self> {
        let (settings, login) = with_password(PASSWORD);
        let server = Nats::start(&settings, login).await?;
        server.create_queue("jobs", 1).await?;
        Ok(Self { server, port })
    }

    fn trigger_of(&self, consumer: &str) -> Value {
        json!({"type": "nats-jetstream", "metadata": {
            "natsServerMonitoringEndpoint": self.server.monitoring_address(),
            "account": "$G",
            "stream": "jobs",
            "consumer": consumer,
            "lagThreshold": PER_POD.to_string(),
        }})
    }
}

impl QueueServer for Queue {
    fn trigger(&self) -> Value {
        self.trigger_of("workers")
    }

    fn trigger_of_missing_queue(&self) -> Value {
        self.trigger_of("missing")
    }

    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String> {
        [("account", "$G".into()), ("username", "admin".into()), ("password", password.into())].into()
    }

    /// KEDA's trigger has no login, so the imported scaler is moved to the client port as a user would move it.
    async fn scaler(&self, env: &TestEnv, name: &str, trigger: Value) -> Result<ScalerSpec> {
        let mut spec = imported(env, name, trigger, &["account"]).await?;
        if self.port == Port::Client {
            let change =
                json!({"monitoring": null, "addresses": [self.server.address()], "authSecretRef": {"name": SECRET}});
            merge(&mut spec.manifest["spec"]["metrics"][0]["nats"], change);
        }
        Ok(spec)
    }

    fn password(&self) -> String {
        self.server.login["pass"].as_str().unwrap_or_default().into()
    }

    async fn rotate_password(&mut self) -> Result<()> {
        (self.server.settings, self.server.login) = with_password("second-0123456789");
        self.server.restart().await
    }

    async fn set_backlog(&mut self, messages: u32) -> Result<()> {
        // The stream only grows or is emptied, so that no reading sees it empty on the way to a higher count.
        let held = self.server.api("STREAM.INFO.jobs", Value::Null).await?["state"]["messages"].as_u64();
        let mut held = u32::try_from(held.context("the stream has no count")?)?;
        if held > messages {
            self.server.api("STREAM.PURGE.jobs", Value::Null).await?;
            held = 0;
        }
        self.server.publish("jobs", messages - held).await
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
        self.server.ports()
    }
}

#[test]
fn an_imported_scaler_scales_from_zero_and_back() {
    scenario(async |env| {
        let (mut queue, _leeboard) = (Queue::start(Port::Monitoring).await?, env.leeboard().await?);
        checks::scales_from_zero_and_back(env, &mut queue).await
    });
}

#[test]
fn the_client_port_holds_through_faults_and_recovers() {
    scenario(async |env| {
        let (mut queue, leeboard) = (Queue::start(Port::Client).await?, env.leeboard().await?);
        checks::holds_through_faults_and_recovers(env, &leeboard, &mut queue, "QueueNotFound").await
    });
}

#[test]
fn the_monitoring_port_gives_each_fault_its_reason_and_recovers() {
    scenario(async |env| {
        let (_leeboard, mut server) = (env.leeboard().await?, with_three_messages("", json!({})).await?);
        let at = |consumer: &str| nats(&server.monitoring_address(), json!({"monitoring": {}, "consumer": consumer}));
        all_give(env, vec![("missing", at("others"), Err("QueueNotFound"))]).await?;
        let scaler = observe(env, "workers", at("workers")).await?;
        gives(&scaler, Ok(3)).await?;

        server.set_hung(true)?;
        gives(&scaler, Err("SourceTimedOut")).await?;
        server.stop();
        gives(&scaler, Err("SourceFailed")).await?;
        server.restart().await?;
        server.api("STREAM.INFO.jobs", Value::Null).await?;
        server.publish("jobs", 2).await?;
        gives(&scaler, Ok(5)).await
    });
}

#[test]
fn both_ports_keep_within_the_guards() {
    for port in [Port::Monitoring, Port::Client] {
        scenario(async |env| checks::keeps_within_the_guards(env, &Queue::start(port).await?).await);
    }
}

#[test]
fn many_scalers_share_connections_to_the_client_port() {
    scenario(async |env| {
        let (mut queue, leeboard) = (Queue::start(Port::Client).await?, env.leeboard().await?);
        checks::many_scalers_share_connections(env, &leeboard, &mut queue, "nats", 4).await
    });
}

#[test]
fn many_scalers_share_connections_to_the_monitoring_port() {
    scenario(async |env| {
        let (mut queue, leeboard) = (Queue::start(Port::Monitoring).await?, env.leeboard().await?);
        // Four calls at once, and the HTTP client may open a connection just as another becomes free.
        checks::many_scalers_share_connections(env, &leeboard, &mut queue, "nats", 8).await
    });
}

#[test]
fn each_way_to_log_in_reads_its_own_account() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let (nkey, operator) = (Nkey::of_user(), NatsOperator::generate());
        let user =
            |name: &str, permissions: Value| json!({"user": name, "password": PASSWORD, "permissions": permissions});
        let least = json!({"publish": "$JS.API.CONSUMER.INFO.jobs.workers", "subscribe": "_INBOX.leeboard.>"});
        let shop_users = json!([user("admin", json!({})), user("reader", least), {"nkey": nkey.public}]);
        let accounts = json!({
            "shop": {"jetstream": "enabled", "users": shop_users},
            "blog": {"jetstream": "enabled", "users": [user("blogger", json!({}))]},
        });
        let admin = json!({"user": "admin", "pass": PASSWORD});
        let server = with_three_messages(&format!("accounts: {accounts:#}"), admin).await?;
        let by_token = format!("authorization {{ token: \"{PASSWORD}\" }}");
        let by_token = with_three_messages(&by_token, json!({"auth_token": PASSWORD})).await?;
        let by_jwt = with_three_messages(&operator.settings, operator.bearer_login).await?;

        let password = secret(env, "password", json!({"password": PASSWORD}), None).await?;
        let as_user = |name: &str, mut fields: Value| {
            (fields["username"], fields["authSecretRef"]) = (name.into(), password.clone());
            nats(&server.address(), fields)
        };
        let with = async |server: &Nats, name: &str, data: Value| {
            anyhow::Ok(nats(&server.address(), json!({"authSecretRef": secret(env, name, data, None).await?})))
        };
        let monitored = |account: &str| nats(&server.monitoring_address(), json!({"monitoring": {"account": account}}));
        let own_inbox = "_INBOX.leeboard";
        let cases = vec![
            ("least-rights", as_user("reader", json!({"inboxPrefix": own_inbox})), Ok(3)),
            ("other-inbox", as_user("reader", json!({})), Err("SourceRefused")),
            (
                "other-stream",
                as_user("reader", json!({"inboxPrefix": own_inbox, "stream": "mail"})),
                Err("SourceRefused"),
            ),
            ("other-account", as_user("blogger", json!({})), Err("QueueNotFound")),
            ("domain", as_user("admin", json!({"domain": "hub"})), Ok(3)),
            ("other-domain", as_user("admin", json!({"domain": "leaf"})), Err("SourceFailed")),
            ("no-login", nats(&server.address(), json!({})), Err("SourceRefused")),
            ("nkey", with(&server, "nkey", json!({"nkey": nkey.seed})).await?, Ok(3)),
            ("other-nkey", with(&server, "other", json!({"nkey": Nkey::of_user().seed})).await?, Err("SourceRefused")),
            ("token", with(&by_token, "token", json!({"token": PASSWORD})).await?, Ok(3)),
            ("creds", with(&by_jwt, "creds", json!({"creds": operator.creds})).await?, Ok(3)),
            ("monitored", monitored("shop"), Ok(3)),
            ("monitored-elsewhere", monitored("unknown"), Err("QueueNotFound")),
        ];
        all_give(env, cases).await
    });
}

#[test]
fn both_ports_take_tls() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let mut server = with_three_messages("", json!({})).await?;
        let certificates = secret(env, "tls", server.require_tls().await?, None).await?;

        let (client, monitoring) = (server.address(), server.monitoring_address());
        let cases = vec![
            ("client", nats(&client, json!({"tls": true, "authSecretRef": certificates})), Ok(3)),
            ("plain", nats(&client, json!({})), Err("SourceFailed")),
            ("unknown-ca", nats(&client, json!({"tls": true})), Err("SourceFailed")),
            ("https", nats(&monitoring, json!({"monitoring": {}, "tls": true, "authSecretRef": certificates})), Ok(3)),
        ];
        all_give(env, cases).await
    });
}

#[test]
fn zones_have_their_own_streams_and_pings_keep_a_connection() {
    scenario(async |env| {
        let (_leeboard, server) =
            (env.leeboard().await?, Nats::start("ping_interval: \"1s\"\nping_max: 5", json!({})).await?);
        for (stream, messages) in [("zone-a", 1), ("zone-b", 3), ("zone-c", 2)] {
            server.create_queue(stream, 1).await?;
            server.publish(stream, messages).await?;
        }
        let workers = env.deploy(env.deployment("workers", 3).spread()).await?;
        let mut metric = nats(&server.address(), json!({"stream": "{{zone}}"}));
        // A server pings only a client that has been silent for its interval.
        metric["interval"] = "3s".into();
        env.autoscale(on(&workers, metric).zoned()).await?;
        workers.settles_as(&[1, 3, 2]).await?;

        // Unanswered, its pings would have made the server close a connection by this age.
        let url = format!("http://{}/connz?sort=uptime", server.monitoring_address());
        eventually("a connection to last", || async {
            let page = reqwest::Client::builder().no_proxy().build()?.get(&url).send().await?.text().await?;
            let page: Value = serde_json::from_str(&page)?;
            let ages = page["connections"].as_array().into_iter().flatten().map(|connection| &connection["uptime"]);
            let oldest = ages.filter_map(|age| age.as_str()?.parse::<jiff::SignedDuration>().ok()).max();
            ensure!(oldest >= Some(jiff::SignedDuration::from_secs(15)), "the oldest has {oldest:?}");
            Ok(())
        })
        .await
    });
}

/// The index of the server that leads the stream's consumer, once it is another than `former`.
async fn leader(server: &Nats, stream: &str, former: Option<usize>) -> Result<usize> {
    eventually("a new leader", || async {
        let info = server.api(&format!("CONSUMER.INFO.{stream}.workers"), Value::Null).await?;
        let index = info["cluster"]["leader"].as_str().and_then(|name| name.strip_prefix('n')?.parse().ok());
        index.filter(|index| Some(*index) != former).with_context(|| format!("it has {}", info["cluster"]))
    })
    .await
}

#[test]
fn in_a_cluster_only_the_consumers_leader_is_believed() {
    scenario(async |env| {
        let (_leeboard, mut servers) = (env.leeboard().await?, Nats::cluster("").await?);
        for (stream, replicas, messages) in [("jobs", 3, 4), ("single", 1, 2)] {
            servers[0].create_queue(stream, replicas).await?;
            servers[0].publish(stream, messages).await?;
        }
        // Followers go on counting an acknowledged message as pending.
        servers[0].finish("jobs").await?;

        let first = leader(&servers[0], "jobs", None).await?;
        let follower = servers[(first + 1) % 3].monitoring_address();
        let without_replica = servers[(leader(&servers[0], "single", None).await? + 1) % 3].monitoring_address();
        let narrow = secret(env, "narrow", json!({"account": "$G"}), Some(&follower)).await?;
        let cases = vec![
            ("no-replica", nats(&without_replica, json!({"monitoring": {}, "stream": "single"})), Ok(2)),
            ("missing", nats(&follower, json!({"monitoring": {}, "consumer": "others"})), Err("QueueNotFound")),
            (
                "leader-outside-hosts",
                nats(&follower, json!({"monitoring": {}, "authSecretRef": narrow})),
                Err("SecretUnusable"),
            ),
        ];
        all_give(env, cases).await?;

        let all: Vec<String> = servers.iter().map(Nats::address).collect();
        let by_client = observe(env, "client", nats("", json!({"addresses": all}))).await?;
        let by_monitoring = observe(env, "monitoring", nats(&follower, json!({"monitoring": {}}))).await?;
        let both_give = async |messages| {
            gives(&by_client, Ok(messages)).await?;
            gives(&by_monitoring, Ok(messages)).await
        };
        both_give(3).await?;

        servers[first].stop();
        let survivor = &servers[(first + 1) % 3];
        leader(survivor, "jobs", Some(first)).await?;
        survivor.api("STREAM.PURGE.jobs", Value::Null).await?;
        survivor.publish("jobs", 7).await?;
        survivor.finish("jobs").await?;
        both_give(6).await
    });
}

#[test]
fn the_leader_is_found_among_servers_that_do_not_announce_each_other() {
    scenario(async |env| {
        let (_leeboard, servers) = (env.leeboard().await?, Nats::cluster("no_advertise: true").await?);
        servers[0].create_queue("jobs", 3).await?;
        servers[0].publish("jobs", 4).await?;
        servers[0].finish("jobs").await?;

        let follower = servers[(leader(&servers[0], "jobs", None).await? + 1) % 3].monitoring_address();
        all_give(env, vec![("workers", nats(&follower, json!({"monitoring": {}})), Ok(3))]).await
    });
}

/// Stands in for a cluster in which a member that is starting answers each request before the leader does.
async fn answer_twice(listener: &TcpListener) -> Result<()> {
    let mut stream = BufReader::new(listener.accept().await?.0);
    let greeting = json!({"server_name": "n0", "cluster": "c", "jetstream": true});
    stream.write_all(format!("INFO {greeting}\r\nPONG\r\n").as_bytes()).await?;

    let of_member = json!({"num_pending": 0, "num_ack_pending": 0}).to_string();
    let of_leader = json!({"num_pending": 6, "num_ack_pending": 1, "cluster": {"leader": "n1"}}).to_string();
    loop {
        let mut line = String::new();
        ensure!(stream.read_line(&mut line).await? > 0, "Leeboard closed the connection");
        let ["PUB", _, inbox, _] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        for reply in [&of_member, &of_leader] {
            stream.write_all(format!("MSG {inbox} 1 {}\r\n{reply}\r\n", reply.len()).as_bytes()).await?;
        }
    }
}

#[test]
fn the_zeros_of_a_member_that_is_starting_are_not_believed() {
    scenario(async |env| {
        let (_leeboard, listener) = (env.leeboard().await?, TcpListener::bind("127.0.0.1:0").await?);
        let cases = vec![("workers", nats(&listener.local_addr()?.to_string(), json!({})), Ok(7))];
        tokio::select! {
            ended = answer_twice(&listener) => ended,
            read = all_give(env, cases) => read,
        }
    });
}
