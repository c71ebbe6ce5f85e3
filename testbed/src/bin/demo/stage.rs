//! The cluster, with two equal Deployments and an autoscaler for each.

use std::env;

use anyhow::Result;
use serde_json::json;
use testbed::{Cluster, Controller, Options, ScalerSpec, TestEnv, Workload, cpu_utilization};

use crate::frame::{Frame, Load};

pub const TARGET_PERCENT: u32 = 80;

const REPLICAS: usize = 30;
const SCALE_DOWN_WINDOW_SECONDS: u32 = 3;

pub struct Stage {
    // First, so that it ends before the control plane does.
    controller: Controller,
    env: TestEnv,
    hpa: Workload,
    leeboard: Workload,
}

pub fn introduction() -> String {
    format!(
        "Two equal Deployments of one-core pods get the same load, and traffic stays in\n\
         its zone. One has a stock HPA. The other has the same spec as a PodScaler, plus\n\
         `zones: {{}}`. Both aim for {TARGET_PERCENT}% CPU, with the scale-down window cut to \
         {SCALE_DOWN_WINDOW_SECONDS} s.\n\
         Kubernetes and Leeboard are real; the kubelets and the load are simulated."
    )
}

impl Stage {
    pub async fn set() -> Result<Self> {
        eprintln!("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler...");
        let cluster = Cluster::start(Options::default()).await?;
        let env = TestEnv::new(&cluster, "demo").await?;

        eprintln!("Starting Leeboard and two Deployments of {REPLICAS} pods...");
        let deploy = |name| env.deploy(env.deployment(name, REPLICAS).spread());
        let (controller, hpa, leeboard) = tokio::try_join!(env.leeboard(), deploy("web-hpa"), deploy("web-leeboard"))?;
        let stage = Self { controller, env, hpa, leeboard };
        stage.set_load(crate::script::ACTS[0].load);

        let hpa = stage.env.autoscale(scaler(&stage.hpa).hpa()).await?;
        stage.env.autoscale(scaler(&stage.leeboard).zoned()).await?;
        hpa.says("ScalingActive", true, "ValidMetricFound").await?;
        Ok(stage)
    }

    pub fn set_load(&self, load: Load) {
        for workload in [&self.hpa, &self.leeboard] {
            workload.set_load(&load.map(f64::from));
        }
    }

    pub fn frame(&self, load: Load) -> Frame {
        Frame::new(load, &self.hpa.split(), &self.leeboard.split())
    }

    pub async fn report(&self) -> String {
        self.env.report().await
    }

    /// How to look around in the cluster.
    pub fn invitation(&self) -> String {
        let path = env::var_os("PATH").unwrap_or_default();
        let tools = env::split_paths(&path).find(|folder| folder.join("kubectl").is_file()).unwrap_or_default();
        let patch = json!({"spec": {"zones": {"minReplicas": 8}}});
        format!(
            "The cluster stays up until Ctrl-C. In another terminal:\n\n  \
             export KUBECONFIG='{kubeconfig}'\n  \
             export PATH='{tools}':\"$PATH\"\n  \
             kubectl -n demo get hpa,podscalers\n  \
             kubectl -n demo describe podscaler web-leeboard\n  \
             kubectl -n demo get pods -l app=web-leeboard -o wide\n  \
             kubectl -n demo patch podscaler web-leeboard --type merge -p '{patch}'\n  \
             tail -f '{log}'",
            kubeconfig = self.env.cluster.plane.kubeconfig().display(),
            tools = tools.display(),
            log = self.controller.log_path().display(),
        )
    }
}

fn scaler(workload: &Workload) -> ScalerSpec {
    workload.scaler().spec(json!({
        "metrics": [cpu_utilization(TARGET_PERCENT)],
        "behavior": {"scaleDown": {"stabilizationWindowSeconds": SCALE_DOWN_WINDOW_SECONDS}},
    }))
}
