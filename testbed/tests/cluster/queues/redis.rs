//! The Redis source, on real servers.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{Redis, scenario};

use super::checks::{self, PER_POD, QueueServer, imported, store_secret};
use super::readings::{all_give, gives, metric, observe, secret};
use crate::sources::http::on;

const PASSWORD: &str = "first-0123456789";

/// A metric for the key `jobs`.
fn redis(address: &str, fields: Value) -> Value {
    metric("Redis", json!({"addresses": [address], "key": "jobs"}), fields)
}

/// Runs commands whose words have no spaces.
async fn run(server: &Redis, commands: &[&str]) -> Result<()> {
    for command in commands {
        server.command(&command.split(' ').collect::<Vec<_>>()).await?;
    }
    Ok(())
}

/// A server with a password, whose queue is the list `jobs`.
struct List {
    server: Redis,
    password: String,
}

impl List {
    async fn start() -> Result<Self> {
        Ok(Self { server: Redis::with(&format!("requirepass {PASSWORD}")).await?, password: PASSWORD.into() })
    }
}

impl QueueServer for List {
    fn trigger(&self) -> Value {
        let metadata = json!({"address": self.server.address(), "listName": "jobs", "listLength": PER_POD.to_string()});
        json!({"type": "redis", "metadata": metadata})
    }

    /// A missing key is an empty queue, so what is missing here is a stream's group.
    fn trigger_of_missing_queue(&self) -> Value {
        let metadata = json!({"address": self.server.address(), "stream": "log", "consumerGroup": "missing"});
        json!({"type": "redis-streams", "metadata": metadata})
    }

    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String> {
        [("password", password.into())].into()
    }

    fn password(&self) -> String {
        self.password.clone()
    }

    async fn rotate_password(&mut self) -> Result<()> {
        self.password = "second-0123456789".into();
        self.server.configure(&format!("requirepass {}", self.password))?;
        run(&self.server, &[&format!("CONFIG SET requirepass {}", self.password)]).await
    }

    async fn set_backlog(&mut self, messages: u32) -> Result<()> {
        // In one step, so that no reading sees a list that is half filled.
        let script = "redis.call('DEL', KEYS[1]) for job = 1, ARGV[1] do redis.call('RPUSH', KEYS[1], job) end";
        self.server.command(&["EVAL", script, "1", "jobs", &messages.to_string()]).await.map(drop)
    }

    async fn stop(&mut self) -> Result<()> {
        run(&self.server, &["SAVE"]).await?;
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
        vec![self.server.port()]
    }
}

#[test]
fn an_imported_scaler_scales_from_zero_and_back() {
    scenario(async |env| {
        let (mut list, _leeboard) = (List::start().await?, env.leeboard().await?);
        checks::scales_from_zero_and_back(env, &mut list).await
    });
}

#[test]
fn it_holds_through_faults_and_recovers() {
    scenario(async |env| {
        let (mut list, leeboard) = (List::start().await?, env.leeboard().await?);
        run(&list.server, &["XADD log * a 1"]).await?;
        checks::holds_through_faults_and_recovers(env, &leeboard, &mut list, "QueueNotFound").await
    });
}

#[test]
fn it_keeps_within_the_guards() {
    scenario(async |env| checks::keeps_within_the_guards(env, &List::start().await?).await);
}

#[test]
fn many_scalers_share_connections() {
    scenario(async |env| {
        let (mut list, leeboard) = (List::start().await?, env.leeboard().await?);
        checks::many_scalers_share_connections(env, &leeboard, &mut list, "redis", 4).await
    });
}

#[test]
fn one_entry_wakes_an_imported_streams_workers_before_their_group_exists() {
    scenario(async |env| {
        let (_leeboard, List { server, .. }) = (env.leeboard().await?, List::start().await?);
        // The trigger names only the password, so the Secret's other keys are not for Redis.
        let shared = json!({"password": format!("{PASSWORD}\n"), "username": "of-the-database", "tls": "enable"});
        store_secret(env, shared, json!({})).await?;

        let metadata = json!({"address": server.address(), "stream": "log", "consumerGroup": "all", "lagCount": "5"});
        let trigger = json!({"type": "redis-streams", "metadata": metadata});
        let workers = env.deploy(env.deployment("workers", 1)).await?;
        env.autoscale(imported(env, "workers", trigger, &["password"]).await?).await?;
        workers.settles_at(0).await?;

        run(&server, &["XADD log * a 1"]).await?;
        workers.settles_at(1).await?;
        run(&server, &["XGROUP CREATE log all 0", "XREADGROUP GROUP all pod STREAMS log >"]).await?;
        workers.settles_at(0).await
    });
}

#[test]
fn each_type_of_key_is_read_in_its_database_and_zone() {
    scenario(async |env| {
        let (_leeboard, server) = (env.leeboard().await?, Redis::start().await?);
        run(&server, &["RPUSH jobs a b", "ZADD later 1 a 2 b 3 c", "SADD ids a", "HSET map a 1 b 2", "SET text 7"])
            .await?;
        run(
            &server,
            &["XADD log * a 1", "RPUSH {zone-a}:jobs a", "RPUSH {zone-b}:jobs a b c", "RPUSH {zone-c}:jobs a b"],
        )
        .await?;
        server.command_in(3, &["RPUSH", "jobs", "a", "b", "c", "d"]).await?;

        let at = |fields| redis(&server.address(), fields);
        let cases = vec![
            ("list", at(json!({})), Ok(2)),
            ("database", at(json!({"database": 3})), Ok(4)),
            ("no-database", at(json!({"database": 99})), Err("SourceFailed")),
            ("sorted-set", at(json!({"key": "later"})), Ok(3)),
            ("set", at(json!({"key": "ids"})), Ok(1)),
            ("hash", at(json!({"key": "map"})), Ok(2)),
            ("missing", at(json!({"key": "missing"})), Ok(0)),
            ("string", at(json!({"key": "text"})), Err("BadReply")),
            ("stream-as-list", at(json!({"key": "log"})), Err("BadReply")),
            ("list-as-stream", at(json!({"stream": {}})), Err("BadReply")),
        ];
        all_give(env, cases).await?;

        let workers = env.deploy(env.deployment("workers", 3).spread()).await?;
        env.autoscale(on(&workers, at(json!({"key": "{{{zone}}}:jobs"}))).zoned()).await?;
        workers.settles_as(&[1, 3, 2]).await
    });
}

#[test]
fn a_groups_backlog_is_read_also_when_redis_gives_no_lag() {
    scenario(async |env| {
        let (_leeboard, server) = (env.leeboard().await?, Redis::start().await?);
        let large = "x".repeat(50_000);
        for (key, entries, payload) in
            [("jobs", 9, "x"), ("gaps", 900, "x"), ("large", 90, &large), ("trimmed", 9, "x")]
        {
            server.repeat(entries, &["XADD", key, "1-*", "job", payload]).await?;
            run(&server, &[&format!("XGROUP CREATE {key} workers 0")]).await?;
            run(&server, &[&format!("XREADGROUP GROUP workers pod COUNT 3 STREAMS {key} >")]).await?;
        }
        run(&server, &["XACK jobs workers 1-0", "XDEL gaps 1-5", "XDEL large 1-5", "XTRIM trimmed MAXLEN 2"]).await?;
        for key in ["gaps", "large"] {
            server.says(&["XINFO", "GROUPS", key], r#""lag",null"#).await?;
        }

        let at = |key: &str, stream| redis(&server.address(), json!({"key": key, "stream": stream}));
        let lag = || json!({"group": "workers", "count": "Lag"});
        let cases = vec![
            ("length", at("jobs", json!({})), Ok(9)),
            ("lag", at("jobs", lag()), Ok(6)),
            ("pending", at("jobs", json!({"group": "workers", "count": "Pending"})), Ok(2)),
            ("both", at("jobs", json!({"group": "workers"})), Ok(8)),
            ("null-lag", at("gaps", lag()), Ok(896)),
            ("too-much-to-count", at("large", lag()), Ok(89)),
            ("trimmed", at("trimmed", lag()), Ok(2)),
            ("no-stream", at("missing", lag()), Ok(0)),
            ("no-group", at("jobs", json!({"group": "others"})), Err("QueueNotFound")),
            ("no-group-yet", at("jobs", json!({"group": "others", "onMissingGroup": "Length"})), Ok(9)),
        ];
        all_give(env, cases).await
    });
}

#[test]
fn acl_users_and_tls_are_honoured() {
    scenario(async |env| {
        let (_leeboard, (server, tls)) = (env.leeboard().await?, Redis::with_tls().await?);
        run(&server, &["RPUSH jobs a b", &format!("ACL SETUSER reader on >{PASSWORD} %R~jobs +type +llen")]).await?;

        let (plain, ca) = (server.address(), &tls.authority);
        let password = secret(env, "password", json!({"password": PASSWORD}), None).await?;
        let only_ca = secret(env, "ca", json!({"ca.crt": ca}), None).await?;
        let no_ca = secret(env, "no-ca", json!({"tls.crt": tls.certificate, "tls.key": tls.key}), None).await?;
        let (host, port) = tls.address.split_once(':').context("it has no port")?;
        let everything = json!({
            "addresses": host, "ports": port, "tls": "enable", "username": "reader", "password": PASSWORD,
            "ca.crt": ca, "tls.crt": tls.certificate, "tls.key": tls.key,
        });
        let everything = secret(env, "everything", everything, None).await?;

        let as_user =
            |user: &str, key: &str| redis(&plain, json!({"username": user, "key": key, "authSecretRef": password}));
        let cases = vec![
            ("reader", as_user("reader", "jobs"), Ok(2)),
            ("other-key", as_user("reader", "mail"), Err("SourceRefused")),
            ("other-user", as_user("nobody", "jobs"), Err("SourceRefused")),
            ("needless-password", redis(&plain, json!({"authSecretRef": password})), Ok(2)),
            ("all-in-secret", redis("", json!({"addresses": null, "authSecretRef": everything})), Ok(2)),
            ("unknown-ca", redis(&tls.address, json!({"tls": true, "authSecretRef": no_ca})), Err("SourceFailed")),
            ("no-identity", redis(&tls.address, json!({"tls": true, "authSecretRef": only_ca})), Err("SourceFailed")),
        ];
        all_give(env, cases).await
    });
}

#[test]
fn the_master_that_sentinel_names_is_read_through_a_failover() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let settings = format!("requirepass {PASSWORD}\nmasterauth {PASSWORD}\nrepl-diskless-sync-delay 0");
        let mut master = Redis::with(&settings).await?;
        let replica = Redis::with(&format!("{settings}\nreplicaof 127.0.0.1 {}", master.port())).await?;
        run(&master, &["RPUSH jobs a b"]).await?;
        replica.says(&["LLEN", "jobs"], "2").await?;

        let own_password = "requirepass sentinels-own";
        let watch = format!(
            "sentinel monitor main 127.0.0.1 {} 1\nsentinel auth-pass main {PASSWORD}\n\
             sentinel down-after-milliseconds main 3000\nsentinel failover-timeout main 10000",
            master.port()
        );
        let sentinel = Redis::sentinel(&format!("{own_password}\n{watch}")).await?;
        let (unaware, hung) = (Redis::sentinel(own_password).await?, Redis::sentinel("").await?);
        hung.set_hung(true)?;
        sentinel.says(&["SENTINEL", "REPLICAS", "main"], r#""master-link-status","ok""#).await?;

        let passwords = json!({"password": PASSWORD, "sentinelPassword": "sentinels-own"});
        let open = secret(env, "open", passwords.clone(), None).await?;
        let narrow = secret(env, "narrow", passwords, Some(&sentinel.address())).await?;
        let through = |name: &str, secret: &Value| {
            redis(&sentinel.address(), json!({"sentinel": {"master": name}, "authSecretRef": secret}))
        };
        let cases = vec![
            ("master-outside-hosts", through("main", &narrow), Err("SecretUnusable")),
            ("unknown-master", through("other", &open), Err("SourceFailed")),
        ];
        all_give(env, cases).await?;

        let mut metric = through("main", &open);
        metric["redis"]["addresses"] = json!([hung.address(), unaware.address(), sentinel.address()]);
        let scaler = observe(env, "workers", metric).await?;
        gives(&scaler, Ok(2)).await?;

        master.stop();
        replica.says(&["ROLE"], "master").await?;
        run(&replica, &["RPUSH jobs c d e"]).await?;
        gives(&scaler, Ok(5)).await
    });
}

#[test]
fn a_key_is_followed_to_another_node_of_a_cluster_and_while_it_moves() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let [first, second] = Redis::cluster(&format!("requirepass {PASSWORD}")).await?;
        run(&second, &["RPUSH jobs a b", "XADD log * a 1", "XGROUP CREATE log workers 0"]).await?;

        let open = secret(env, "open", json!({"password": PASSWORD}), None).await?;
        let narrow = secret(env, "narrow", json!({"password": PASSWORD}), Some(&first.address())).await?;
        let stream = json!({"key": "log", "stream": {"group": "workers"}, "authSecretRef": open});
        let cases = vec![
            ("stream", redis(&first.address(), stream), Ok(1)),
            ("node-outside-hosts", redis(&first.address(), json!({"authSecretRef": narrow})), Err("SecretUnusable")),
        ];
        all_give(env, cases).await?;

        let scaler = observe(env, "workers", redis(&first.address(), json!({"authSecretRef": open}))).await?;
        gives(&scaler, Ok(2)).await?;

        // Once the key has gone and its slot has not, the first node says MOVED and the second says ASK.
        let slot = first.command(&["CLUSTER", "KEYSLOT", "jobs"]).await?;
        let id_of =
            async |node: &Redis| node.command(&["CLUSTER", "MYID"]).await.map(|id| id.to_string().replace('"', ""));
        run(&first, &[&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id_of(&second).await?)]).await?;
        let migrate = format!("MIGRATE 127.0.0.1 {} jobs 0 5000 AUTH {PASSWORD}", first.port());
        let migrating = format!("CLUSTER SETSLOT {slot} MIGRATING {}", id_of(&first).await?);
        run(&second, &[&migrating, &migrate]).await?;

        let scaler =
            observe(env, "moving", redis(&second.address(), json!({"authSecretRef": open, "timeout": "6s"}))).await?;
        gives(&scaler, Ok(2)).await
    });
}
