//! The Sqs source, against moto. Every controller here has only loopback endpoints.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Sqs, merge, scenario};

use super::checks::{self, PER_POD, QueueServer};
use crate::A_WHILE;

fn trigger_of(sqs: &Sqs, queue: &str) -> Value {
    json!({"type": "aws-sqs-queue", "metadata": {
        "queueURL": format!("{}/123456789012/{queue}", sqs.url()),
        "queueLength": PER_POD.to_string(),
        "awsRegion": "us-east-1",
        "awsEndpoint": sqs.url(),
    }})
}

impl QueueServer for Sqs {
    fn trigger(&self) -> Value {
        trigger_of(self, "jobs")
    }

    fn trigger_of_missing_queue(&self) -> Value {
        trigger_of(self, "missing")
    }

    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String> {
        [("awsAccessKeyID", self.key.0.clone()), ("awsSecretAccessKey", password.into())].into()
    }

    fn password(&self) -> String {
        self.key.1.clone()
    }

    async fn rotate_password(&mut self) -> Result<()> {
        self.rotate_key().await
    }

    async fn set_backlog(&mut self, messages: u32) -> Result<()> {
        self.fill("jobs", [messages, 0, 0]).await
    }

    async fn stop(&mut self) -> Result<()> {
        Sqs::stop(self);
        Ok(())
    }

    async fn restart(&mut self) -> Result<()> {
        self.listen().await
    }

    async fn set_hung(&mut self, is_hung: bool) -> Result<()> {
        Sqs::set_hung(self, is_hung);
        Ok(())
    }

    fn ports(&self) -> Vec<u16> {
        vec![self.port]
    }
}

#[test]
fn an_imported_scaler_scales_from_zero_and_holds_through_faults() {
    scenario(async |env| {
        let (mut sqs, leeboard) = (Sqs::start().await?, env.leeboard().await?);
        checks::holds_through_faults_and_recovers(env, &leeboard, &mut sqs, "QueueNotFound").await
    });
    scenario(async |env| {
        let (mut sqs, _leeboard) = (Sqs::start().await?, env.leeboard().await?);
        checks::scales_from_zero_and_back(env, &mut sqs).await
    });
}

#[test]
fn it_keeps_within_the_guards() {
    scenario(async |env| {
        let sqs = Sqs::start().await?;
        checks::keeps_within_the_guards(env, &sqs).await?;
        assert_eq!(sqs.calls(), 0);
        Ok(())
    });
}

#[test]
fn many_scalers_share_connections() {
    scenario(async |env| {
        let (mut sqs, leeboard) = (Sqs::start().await?, env.leeboard().await?);
        // Eight calls at once, and the HTTP client may open a connection just as another becomes free.
        checks::many_scalers_share_connections(env, &leeboard, &mut sqs, "sqs", 16).await
    });
}

#[test]
fn the_controllers_identity_reads_each_count_with_one_call_and_ignores_the_queues_host() {
    scenario(async |env| {
        let sqs = Sqs::start().await?;
        sqs.fill("jobs", [1, 2, 4]).await?;
        for (zone, visible) in env.zones().iter().zip([2, 1, 3]) {
            sqs.fill(&format!("jobs-{zone}"), [visible, 0, 0]).await?;
        }
        let queues_host = std::net::TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}/123456789012/jobs", queues_host.local_addr()?);
        checks::store_secret(env, json!({"queue": url}), json!({})).await?;

        let keys = [("AWS_ACCESS_KEY_ID", sqs.key.0.as_str()), ("AWS_SECRET_ACCESS_KEY", sqs.key.1.as_str())];
        let launch = env.launch().aws_at(&sqs.url()).env(&keys).flags(&["--aws-identity-namespace", &env.namespace]);
        let leeboard = env.spawn_leeboard(&launch).await?;
        let metrics = |fields: Value| {
            let mut source = json!({"timeout": "30s", "target": {"type": "AverageValue", "averageValue": 1}});
            merge(&mut source, fields);
            json!({"metrics": [{"type": "Sqs", "interval": "10m", "sqs": source}]})
        };

        for (name, fields, count) in [
            ("default", json!({"queue": url}), 3),
            ("visible", json!({"queue": url, "includeInFlight": false, "includeDelayed": true}), 5),
            ("in-secret", json!({"authSecretRef": {"name": "queue"}, "includeDelayed": true}), 7),
        ] {
            let workers = env.deploy(env.deployment(name, 1)).await?;
            env.autoscale(workers.scaler().exact().unlimited().spec(metrics(fields))).await?;
            workers.reaches(count).await?;
        }
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(sqs.calls(), 1);
        queues_host.set_nonblocking(true)?;
        assert!(queues_host.accept().is_err(), "it connected to the host in the queue's URL");

        let zoned = env.deploy(env.deployment("zoned", 3).spread()).await?;
        let by_name = metrics(json!({"queue": "jobs-{{zone}}"}));
        env.autoscale(zoned.scaler().zoned().exact().unlimited().spec(by_name)).await?;
        zoned.settles_as(&[2, 1, 3]).await?;

        // A Secret that has only the queue is no way around the list of namespaces.
        leeboard.signal("TERM")?;
        leeboard.exit().await?;
        let _untrusting = env.spawn_leeboard(&env.launch().aws_at(&sqs.url()).env(&keys)).await?;
        let workers = env.deploy(env.deployment("refused", 1)).await?;
        let scaler = env.autoscale(workers.scaler().spec(metrics(json!({"authSecretRef": {"name": "queue"}})))).await?;
        scaler.says("ScalingActive", false, "IdentityRefused").await.map(drop)
    });
}
