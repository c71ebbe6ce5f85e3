//! Stops an installation while it still has its rights, so that no node move is left half done.

use std::time::{Duration, Instant};

use kube::core::params::ListParams;
use serde_json::json;

use crate::error::Error;
use crate::kube_api::{Kind, LeaderClient, MetadataOnly};
use crate::nodes;

/// A pod's grace period and a little more. One that takes longer is on a dead node, and its tenure is over.
const PODS_END: Duration = Duration::from_secs(45);
const CONTROLLER: &str = "app.kubernetes.io/name=leeboard,app.kubernetes.io/component=controller";

/// Scales the chart's Deployment to zero, and then lifts whatever marks its leader could not.
pub async fn stop(config: kube::Config, namespace: &str) -> Result<(), Error> {
    let api = LeaderClient::new(kube::Client::try_from(config).map_err(Error::during("use the kubeconfig"))?);
    // It needs no Lease, since it only undoes, and does so once no leader is left.
    api.set_tenure(Some(Instant::now() + Duration::from_hours(1)));

    let scale = Kind::DEPLOYMENT.within(namespace).object("leeboard").scale();
    match api.write(scale.merge_patch(&json!({"spec": {"replicas": 0}}))).await {
        Err(error) if !error.is_not_found() => {
            return Err(Error::during("scale the Deployment leeboard to zero")(error));
        }
        _ => {}
    }

    let (pods, deadline) = (Kind::POD.within(namespace), Instant::now() + PODS_END);
    loop {
        let mut left = 0;
        api.list(&pods, ListParams::default().labels(CONTROLLER), |_: MetadataOnly| left += 1)
            .await
            .map_err(Error::during("list the controller's pods"))?;
        if left == 0 || Instant::now() >= deadline {
            return nodes::lift_all(&api).await.map_err(Error::during("lift the marks from the nodes"));
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
