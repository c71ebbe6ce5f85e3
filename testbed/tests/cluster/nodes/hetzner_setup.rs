//! What every test of the Hetzner provider begins with.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{CloudServer, HETZNER_TOKEN, Hetzner, LOCATIONS, ScalerSpec, TestEnv, eventually};

use crate::nodes::move_back_watch::SYSTEM;
use crate::sources::guards::{put_secret, readable};

pub const USER_DATA: &str = "#cloud-config\nruncmd: [join-with-a-secret]\n";

/// Starts the stand-in and stores the Secret `hetzner`. The environment needs a cluster of its own.
pub async fn hetzner(env: &TestEnv) -> Result<Hetzner> {
    let system = env.cluster.create_namespace(SYSTEM).await?;
    put_secret(&system, "hetzner", readable(), json!({"token": HETZNER_TOKEN, "cloud-init": USER_DATA})).await?;
    for (index, location) in LOCATIONS.iter().enumerate() {
        let region = json!({"metadata": {"labels": {"topology.kubernetes.io/region": location}}});
        env.objects.patch("v1", "Node", &format!("{}-node-{index}", env.namespace), region).await?;
    }
    Hetzner::start(&env.cluster)
}

/// Up to five servers of four cores, named for their location.
pub fn pool(location: &str, priority: u32) -> Value {
    let server = json!({"serverType": "ccx23", "location": location});
    json!({"name": location, "priority": priority, "maxNodes": 5, "hetzner": server})
}

/// The NodeScaler `workers`, with nbg1 and fsn1 at 50 and hel1 at 30. Change it with `spec`.
pub fn workers(cloud: &Hetzner) -> ScalerSpec {
    let provider = json!({
        "endpoint": cloud.url,
        "tokenSecretRef": {"name": "hetzner"},
        "userDataSecretRef": {"name": "hetzner"},
        "image": "ubuntu-24.04",
        "retryAfter": "2s",
    });
    let pools = [pool("nbg1", 50), pool("fsn1", 50), pool("hel1", 30)];
    let manifest = json!({
        "apiVersion": "leeboard.dev/v1alpha1",
        "kind": "NodeScaler",
        "metadata": {"name": "workers"},
        "spec": {"provider": {"type": "Hetzner", "hetzner": provider}, "pools": pools},
    });
    ScalerSpec { manifest }
}

/// A patch for `spec` that changes the provider's fields.
pub fn provider(fields: Value) -> Value {
    json!({"provider": {"hetzner": fields}})
}

pub fn locations(servers: &[CloudServer]) -> Vec<&str> {
    servers.iter().map(|server| server.location.as_str()).collect()
}

/// Waits until the project's servers, oldest first, are in these locations and are labelled as joined.
pub async fn has_joined(cloud: &Hetzner, expected: &[&str]) -> Result<Vec<CloudServer>> {
    eventually(&format!("joined servers in {expected:?}"), || async {
        let servers = cloud.servers();
        let joined = servers.iter().all(|server| server.labels.contains_key("leeboard.dev/joined"));
        ensure!(joined && locations(&servers) == expected, "there are {servers:?}");
        Ok(servers)
    })
    .await
}
