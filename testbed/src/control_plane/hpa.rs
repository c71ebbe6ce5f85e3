//! The stock HPA controller in a process of its own, tuned so that no rate limit or lack of workers holds it back.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::control_plane::cluster::Cluster;
use crate::host::ports::free_port;
use crate::host::process::Process;
use crate::scenarios::controller::sum_of_series;
use crate::scenarios::wait::eventually;

/// It is killed when dropped.
pub struct HpaController {
    process: Process,
    http: reqwest::Client,
    port: u16,
}

impl HpaController {
    /// The user whose requests are its own.
    pub const USER: &str = "hpa";

    /// The cluster's own controller manager must be started with this flag.
    pub const ELSEWHERE: &str = "--controllers=-horizontal-pod-autoscaler-controller";

    pub async fn start(cluster: &Cluster, period: Duration) -> Result<Self> {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "testbed-hpa"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "User", "name": Self::USER}],
        });
        cluster.objects("default")?.apply(&binding).await?;
        let mut config: Value = serde_json::from_slice(&fs::read(cluster.plane.kubeconfig())?)?;
        config["users"][0]["user"]["as"] = Self::USER.into();
        fs::write(cluster.plane.dir().join("hpa.kubeconfig"), config.to_string())?;

        let port = free_port()?;
        let flags = [
            "--controllers=horizontal-pod-autoscaler-controller",
            "--kube-api-qps=5000",
            "--kube-api-burst=10000",
            "--concurrent-horizontal-pod-autoscaler-syncs=50",
            &format!("--horizontal-pod-autoscaler-sync-period={}ms", period.as_millis()),
            "--kubeconfig=hpa.kubeconfig",
            "--leader-elect=false",
            "--bind-address=127.0.0.1",
            &format!("--secure-port={port}"),
            "--tls-cert-file=serving.crt",
            "--tls-private-key-file=serving.key",
            "--authorization-always-allow-paths=/metrics",
        ];
        let authority = reqwest::Certificate::from_pem(cluster.plane.pki.authority.as_bytes())?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build()?;
        let controller = Self { process: cluster.plane.spawn("kube-controller-manager", &flags)?, http, port };
        eventually("the HPA controller to serve its metrics", || controller.evaluations()).await?;
        Ok(controller)
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// How many times it has evaluated an HPA.
    pub async fn evaluations(&self) -> Result<f64> {
        let response = self.http.get(format!("https://127.0.0.1:{}/metrics", self.port)).send().await?;
        let text = response.error_for_status()?.text().await?;
        Ok(sum_of_series(text.lines(), "horizontal_pod_autoscaler_controller_reconciliations_total"))
    }
}
