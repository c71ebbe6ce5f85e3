//! The Kafka source, against librdkafka's mock cluster.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Kafka, KafkaSecurity, Scaler, TestEnv, Workload, eventually, merge, scenario};

use super::checks::{self, PER_POD, QueueServer, store_secret};
use crate::sources::http::on;

const GROUP: &str = "billing";
const TOPIC: &str = "orders";
const PARTITIONS: usize = 6;
const OPEN: KafkaSecurity = KafkaSecurity { sasl: None, tls: false, client_certificate: false };

impl QueueServer for Kafka {
    fn trigger(&self) -> Value {
        let (servers, threshold) = (self.addresses().join(","), PER_POD.to_string());
        let metadata =
            json!({"bootstrapServers": servers, "consumerGroup": GROUP, "topic": TOPIC, "lagThreshold": threshold});
        json!({"type": "kafka", "metadata": metadata})
    }

    fn trigger_of_missing_queue(&self) -> Value {
        let mut trigger = self.trigger();
        trigger["metadata"]["topic"] = "missing".into();
        trigger
    }

    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String> {
        let parameters = [("sasl", "scram_sha512"), ("username", "reader"), ("password", password)];
        parameters.into_iter().chain([("tls", "enable"), ("ca", self.pem()[0])]).map(|(k, v)| (k, v.into())).collect()
    }

    fn password(&self) -> String {
        self.password.clone()
    }

    async fn rotate_password(&mut self) -> Result<()> {
        self.set_password("second-kafka-pa55word").await
    }

    async fn set_backlog(&mut self, messages: u32) -> Result<()> {
        let mut lags = [0; PARTITIONS];
        lags[1] = messages.into();
        self.set_lag(GROUP, TOPIC, &lags).await
    }

    async fn stop(&mut self) -> Result<()> {
        self.close().await
    }

    async fn restart(&mut self) -> Result<()> {
        self.reopen().await
    }

    async fn set_hung(&mut self, is_hung: bool) -> Result<()> {
        Kafka::set_hung(self, is_hung).await
    }

    fn ports(&self) -> Vec<u16> {
        self.ports.clone()
    }
}

async fn with_topic(security: KafkaSecurity) -> Result<Kafka> {
    let kafka = Kafka::start(security).await?;
    kafka.create_topic(TOPIC, PARTITIONS).await?;
    Ok(kafka)
}

async fn secured() -> Result<Kafka> {
    with_topic(KafkaSecurity { sasl: Some("SCRAM-SHA-512"), tls: true, ..OPEN }).await
}

/// A metric that asks for a pod for each message.
fn metric(kafka: &Kafka, name: &str, more: Value) -> Value {
    let mut source = json!({
        "addresses": kafka.addresses(), "group": GROUP, "topics": [TOPIC], "allowIdleConsumers": true,
        "target": {"type": "AverageValue", "averageValue": 1},
    });
    merge(&mut source, more);
    json!({"type": "Kafka", "name": name, "kafka": source})
}

/// A scaler that only reads, so that one can show many metrics side by side.
async fn observe(env: &TestEnv, workload: &Workload, metrics: Vec<Value>) -> Result<Scaler> {
    env.autoscale(workload.scaler().exact().spec(json!({"mode": "Observe", "metrics": metrics}))).await
}

/// Waits until a metric asks for this many pods, or fails for this reason. Returns its proposal.
async fn shows(scaler: &Scaler, name: &str, expected: impl Into<Value>) -> Result<Value> {
    let expected = expected.into();
    eventually(&format!("the metric {name} to show {expected}"), || async {
        let status = scaler.status().await?;
        let metrics = status["decision"]["metrics"].as_array().cloned().unwrap_or_default();
        let metric = metrics.into_iter().find(|metric| metric["name"] == name).unwrap_or_default();

        let proposal = &metric["proposals"][0];
        let shown = proposal.get("problem").map_or(&proposal["replicas"], |problem| &problem["reason"]);
        ensure!(*shown == expected, "it shows {proposal}");
        Ok(proposal.clone())
    })
    .await
}

#[test]
fn an_imported_trigger_scales_from_zero_and_back() {
    scenario(async |env| {
        let (_leeboard, mut kafka) = (env.leeboard().await?, secured().await?);
        checks::scales_from_zero_and_back(env, &mut kafka).await
    });
}

#[test]
fn each_fault_holds_the_count_and_no_topic_is_created() {
    scenario(async |env| {
        let (leeboard, mut kafka) = (env.leeboard().await?, secured().await?);
        checks::holds_through_faults_and_recovers(env, &leeboard, &mut kafka, "QueueNotFound").await?;
        assert_eq!(kafka.topics().await?, [TOPIC]);
        Ok(())
    });
}

#[test]
fn many_scalers_share_connections() {
    scenario(async |env| {
        let (leeboard, mut kafka) = (env.leeboard().await?, secured().await?);
        // Up to four to each of three brokers, and as many to the bootstrap servers.
        checks::many_scalers_share_connections(env, &leeboard, &mut kafka, "kafka", 16).await
    });
}

#[test]
fn the_guards_cover_the_bootstrap_servers() {
    scenario(async |env| checks::keeps_within_the_guards(env, &secured().await?).await);
}

#[test]
fn the_guards_cover_the_brokers_that_a_server_names() {
    scenario(async |env| {
        let kafka = with_topic(OPEN).await?;
        let [first, second, _] = &kafka.addresses()[..] else { unreachable!() };
        let allowed = [first, second].map(|address| format!("--allow-url=kafka://{address}"));
        let leeboard = env.spawn_leeboard(&env.launch().flags(&[&allowed[0], &allowed[1]])).await?;

        kafka.move_coordinator(GROUP, 1).await?;
        kafka.move_coordinator("far", 3).await?;
        let hosts = json!({"metadata": {"annotations": {"leeboard.dev/hosts": first}}});
        store_secret(env, json!({"addresses": first}), hosts).await?;

        let cases = [
            ("allowed", json!({"partitions": [0, 1]}), json!(2)),
            ("leader", json!({}), json!("UrlRefused")),
            ("coordinator", json!({"partitions": [0], "group": "far"}), json!("UrlRefused")),
            ("hosts", json!({"partitions": [1], "authSecretRef": {"name": "queue"}}), json!("SecretUnusable")),
        ];
        let metrics = cases.iter().map(|(name, more, _)| metric(&kafka, name, more.clone())).collect();
        let scaler = observe(env, &env.deploy(env.deployment("workers", 1)).await?, metrics).await?;
        for (name, _, expected) in cases {
            shows(&scaler, name, expected).await?;
        }
        assert_eq!(leeboard.connections_to(&kafka.ports[2..])?, 0);
        Ok(())
    });
}

#[test]
fn the_lag_agrees_with_librdkafkas_and_counts_only_what_can_be_read() {
    scenario(async |env| {
        let (_leeboard, kafka) = (env.leeboard().await?, with_topic(OPEN).await?);
        for (topic, partitions) in [("refunds", 2), ("trimmed", 1), ("denied", 1)] {
            kafka.create_topic(topic, partitions).await?;
        }
        kafka.deny_topic("denied").await?;
        kafka.append(TOPIC, &[9, 20, 0, 31, 5, 12], 1).await?;
        kafka.commit(GROUP, TOPIC, &[2, 20, 0, 1, 0, 11].map(Some)).await?;
        kafka.set_lag(GROUP, "refunds", &[4, 3]).await?;
        let by_librdkafka = kafka.lag_by_librdkafka(GROUP, json!({TOPIC: PARTITIONS, "refunds": 2})).await?;
        assert_eq!(by_librdkafka, 50);

        let (start, end) = kafka.append("trimmed", &[8], 900_000).await?[0];
        ensure!(start > 1, "the mock has kept every message");
        kafka.commit("late", "trimmed", &[Some(1)]).await?;

        let capped = |each: u32, more: Value| {
            let mut source = json!({"allowIdleConsumers": false, "target": {"averageValue": each}});
            merge(&mut source, more);
            source
        };
        let cases = [
            ("named", json!({"topics": [TOPIC, "refunds"]}), json!(by_librdkafka)),
            ("all", json!({"topics": null}), json!(by_librdkafka)),
            ("some", json!({"partitions": [0, 5]}), json!(8)),
            ("latest", json!({"group": "new"}), json!(PARTITIONS)),
            ("earliest", json!({"group": "new", "offsetReset": "Earliest"}), json!(77)),
            ("ignored", json!({"group": "new", "offsetReset": "Earliest", "ignoreUncommitted": true}), json!(0)),
            ("behind", json!({"group": "late", "topics": null}), json!(end - start)),
            ("retained", json!({"topics": ["trimmed"], "offsetReset": "Earliest"}), json!(end - start)),
            ("capped", capped(1, json!({})), json!(PARTITIONS)),
            ("with-lag", capped(1, json!({"onlyPartitionsWithLag": true})), json!(4)),
            ("even", capped(11, json!({"divideEvenly": true})), json!(PARTITIONS)),
            ("no-group", json!({"group": "new", "topics": null}), json!("QueueNotFound")),
            ("no-partition", json!({"partitions": [6]}), json!("QueueNotFound")),
            ("denied", json!({"topics": ["denied"]}), json!("SourceRefused")),
        ];
        let workers = env.deploy(env.deployment("workers", 1)).await?;
        for some in cases.chunks(7) {
            let metrics = some.iter().map(|(name, more, _)| metric(&kafka, name, more.clone())).collect();
            let scaler = observe(env, &workers, metrics).await?;
            for (name, _, expected) in some {
                shows(&scaler, name, expected.clone()).await?;
            }
        }

        let zone = &env.zones()[0];
        for (index, zone) in env.zones().iter().enumerate() {
            kafka.create_topic(&format!("jobs.{zone}"), 1).await?;
            kafka.set_lag("zonal", &format!("jobs.{zone}"), &[3 + index as u64]).await?;
        }
        let zonal = metric(&kafka, "zonal", json!({"group": "zonal", "topics": ["jobs.{{zone}}"]}));
        let scaler = env.autoscale(on(&workers, zonal).zoned().spec(json!({"mode": "Observe"}))).await?;
        assert_eq!(shows(&scaler, "zonal", 3).await?["zone"], **zone);
        Ok(())
    });
}

#[test]
fn a_stuck_partition_asks_for_no_pods_but_keeps_the_last() {
    scenario(async |env| {
        let (leeboard, kafka) = (env.leeboard().await?, with_topic(OPEN).await?);
        kafka.set_lag(GROUP, TOPIC, &[0, 0, 4, 0, 0, 0]).await?;
        let workers = env.deploy(env.deployment("workers", 1)).await?;
        let spec = on(&workers, metric(&kafka, "lag", json!({"stuckAfter": "5s"}))).bounds(0, 10);
        let scaler = env.autoscale(spec.spec(json!({"scaleToZeroAfter": "1s"}))).await?;
        workers.reaches(4).await?;

        assert_eq!(shows(&scaler, "lag", 0).await?["stuck"], 4);
        workers.settles_at(1).await?;
        leeboard.evaluations(crate::A_WHILE).await?;
        assert_eq!(workers.replicas().await?, 1);

        kafka.set_lag(GROUP, TOPIC, &[0; PARTITIONS]).await?;
        workers.settles_at(0).await
    });
}

#[test]
fn it_follows_leaders_and_the_coordinator_and_speaks_older_versions() {
    const LIST_OFFSETS: i16 = 2;
    const METADATA: i16 = 3;
    const OFFSET_FETCH: i16 = 9;
    const FIND_COORDINATOR: i16 = 10;

    scenario(async |env| {
        let (_leeboard, kafka) = (env.leeboard().await?, with_topic(OPEN).await?);
        kafka.move_coordinator(GROUP, 1).await?;
        kafka.set_lag(GROUP, TOPIC, &[1; PARTITIONS]).await?;
        let workers = env.deploy(env.deployment("workers", 1)).await?;
        let scaler = observe(env, &workers, vec![metric(&kafka, "lag", json!({}))]).await?;
        shows(&scaler, "lag", 6).await?;

        // A sum without the partition that is electing a leader would be too low.
        kafka.move_leader(TOPIC, 0, None).await?;
        shows(&scaler, "lag", "SourceFailed").await?;
        kafka.move_leader(TOPIC, 0, Some(2)).await?;
        kafka.move_coordinator(GROUP, 2).await?;
        kafka.set_lag(GROUP, TOPIC, &[2; PARTITIONS]).await?;
        shows(&scaler, "lag", 12).await?;

        // The first broker is also the bootstrap server in use.
        kafka.move_leader(TOPIC, 3, Some(3)).await?;
        kafka.set_lag(GROUP, TOPIC, &[3; PARTITIONS]).await?;
        kafka.remove_broker(1).await?;
        let scaler = observe(env, &workers, vec![metric(&kafka, "without-one", json!({}))]).await?;
        shows(&scaler, "without-one", 18).await?;

        // The lowest that Leeboard speaks, the highest of Kafka 2.0, and a broker that is too old.
        for (name, versions, expected) in [
            ("lowest", [1, 4, 2, 0], json!(18)),
            ("two", [3, 6, 4, 2], json!(18)),
            ("old", [1, 2, 2, 0], json!("BadReply")),
        ] {
            for (key, highest) in [LIST_OFFSETS, METADATA, OFFSET_FETCH, FIND_COORDINATOR].into_iter().zip(versions) {
                kafka.offer_versions(key, 0, highest).await?;
            }
            kafka.close().await?;
            kafka.reopen().await?;
            let scaler = observe(env, &workers, vec![metric(&kafka, name, json!({}))]).await?;
            shows(&scaler, name, expected).await?;
        }
        Ok(())
    });
}

#[test]
fn it_logs_in_wherever_librdkafka_does_and_says_what_is_wrong() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let plain = with_topic(KafkaSecurity { sasl: Some("PLAIN"), ..OPEN }).await?;
        let scram = with_topic(KafkaSecurity { sasl: Some("SCRAM-SHA-256"), ..OPEN }).await?;
        let mutual = with_topic(KafkaSecurity { tls: true, client_certificate: true, ..OPEN }).await?;

        let [ca, certificate, key] = mutual.pem();
        let data = json!({
            "username": "reader", "password": plain.password, "wrong": "wrong", "list": scram.addresses().join(","),
            "ca.crt": ca, "other-ca": plain.pem()[0], "cert": certificate, "key": key,
        });
        store_secret(env, data, json!({})).await?;
        let with = |keys: Value, mut source: Value| {
            source["authSecretRef"] = json!({"name": "queue", "keys": keys});
            source
        };
        let (identity, tls) = (json!({"tls.crt": "cert", "tls.key": "key"}), json!({"tls": true}));
        let stranger = json!({"tls.crt": "cert", "tls.key": "key", "ca.crt": "other-ca"});
        let from_secret = json!({"sasl": "ScramSha256", "addresses": null});

        // No group has committed, so each partition has a lag of 1.
        let cases = [
            ("plain", &plain, with(json!({}), json!({"sasl": "Plain"})), json!(PARTITIONS)),
            ("scram", &scram, with(json!({"addresses": "list"}), from_secret), json!(PARTITIONS)),
            ("mutual", &mutual, with(identity, tls.clone()), json!(PARTITIONS)),
            ("wrong", &plain, with(json!({"password": "wrong"}), json!({"sasl": "Plain"})), json!("SourceRefused")),
            ("no-login", &plain, json!({}), json!("SourceFailed")),
            ("no-certificate", &mutual, with(json!({}), tls.clone()), json!("SourceFailed")),
            ("other-ca", &mutual, with(stranger, tls), json!("SourceFailed")),
            ("no-tls", &mutual, json!({}), json!("SourceFailed")),
        ];
        let metrics = cases.iter().map(|(name, kafka, more, _)| metric(kafka, name, more.clone())).collect();
        let scaler = observe(env, &env.deploy(env.deployment("workers", 1)).await?, metrics).await?;
        for (name, _, _, expected) in cases {
            let proposal = shows(&scaler, name, expected).await?;
            let message = proposal["problem"]["message"].as_str().unwrap_or_default();
            ensure!(!["no-login", "no-tls"].contains(&name) || message.contains("tls"), "{name}: {message}");
        }
        Ok(())
    });
}
