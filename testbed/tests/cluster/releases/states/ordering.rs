//! Two servers on order at Hetzner. One is bought and has not joined, and the order for the other is in doubt.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{CloudCall, CloudFault, Hetzner, Options, TestEnv, eventually, scenario_on};

use super::{OBJECTS, State};
use crate::A_WHILE;
use crate::nodes::hetzner_setup::{has_joined, hetzner, pool, workers};
use crate::nodes::move_back_watch::{decides, node_leeboard, roaming};
use crate::releases::facts::{items, text};
use crate::releases::shown::Shown;
use crate::releases::stored::{LEEBOARD, Stored, WORKLOADS, capture};

pub const STATE: State = State { name: "ordering", store, carry_on };

const SERVERS: &str = "servers.jsonl";
/// After a server error the server may exist or not.
const IN_DOUBT: CloudFault = CloudFault::Refuse(503, "unavailable");

async fn stored<'a>(folder: &'a Path, env: &'a TestEnv, cloud: &Hetzner) -> Result<Stored<'a>> {
    let system = env.objects.get("v1", "Namespace", "kube-system").await?;
    Ok(Stored::new(folder, env).alias("$URL", &cloud.url).alias("$CLUSTER", text(&system["metadata"]["uid"])))
}

fn order_in_doubt(decision: &Value) -> Option<&Value> {
    items(&decision["ledger"]["orders"]).find(|order| order["exists"] == false)
}

async fn is_refused(cloud: &Hetzner) -> Result<()> {
    eventually("an order to be refused", || async {
        ensure!(cloud.creates().iter().any(|call| call.status == 503), "none was");
        Ok(())
    })
    .await
}

fn store(folder: &Path) {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_join_delay(None);
        env.autoscale(workers(&cloud).spec(json!({"pools": [pool("nbg1", 50)]}))).await?;
        // Each pod needs a server of its own.
        let web = env.apply_workload(&roaming(env, "web", 1, 3)).await?;
        eventually("a server", || async { cloud.servers().pop().context("there is none") }).await?;
        cloud.fail_every(CloudCall::is_create, IN_DOUBT);
        web.patch(json!({"spec": {"replicas": 2}})).await?;
        is_refused(&cloud).await?;
        leeboard.kill().await?;

        let stored = stored(folder, env, &cloud).await?;
        let servers = cloud.servers().into_iter().map(|server| json!({"name": server.name, "labels": server.labels}));
        stored.save(SERVERS, &servers.collect::<Vec<_>>())?;
        stored.save(OBJECTS, &capture(&env.objects, &[&WORKLOADS[..], &[(LEEBOARD, "NodeScaler")]].concat()).await?)
    });
}

fn carry_on(folder: &Path) -> Shown {
    let mut shown = Shown::default();
    scenario_on(Options::default(), async |env| {
        let cloud = hetzner(env).await?;
        let stored = stored(folder, env, &cloud).await?;
        cloud.set_join_delay(None);
        for mut server in stored.load(SERVERS)? {
            let labels = serde_json::from_value(server["labels"].take())?;
            cloud.add_joining_server(text(&server["name"]), labels);
        }
        let restored = stored.restore(OBJECTS).await?;
        let scaler = restored.scaler("NodeScaler", "workers")?;
        let decision = scaler.status().await?["decision"].take();
        let ordered = text(&order_in_doubt(&decision).context("no order is in doubt")?["name"]);

        cloud.fail_every(CloudCall::is_create, IN_DOUBT);
        let leeboard = node_leeboard(env).await?;
        is_refused(&cloud).await?;
        shown.note_explain(env, "nodescaler/workers", restored.at).await?;

        cloud.heal();
        cloud.set_join_delay(Some(Duration::ZERO));
        restored.deployment("web").settles_at(2).await?;
        has_joined(&cloud, &["nbg1", "nbg1"]).await?;
        decides(&scaler, "the orders to end", |decision| decision["ledger"]["orders"].is_null()).await?;
        leeboard.evaluations(A_WHILE).await?;
        // Under another name, the first attempt could have made a second server.
        assert!(cloud.creates().iter().all(|call| call.body["name"] == ordered), "{:?}", cloud.creates());
        assert_eq!((cloud.bought().len(), cloud.servers().len()), (1, 2));
        shown.note_explain(env, "nodescaler/workers", restored.at).await?;
        shown.note_series(&leeboard).await
    });
    shown
}
