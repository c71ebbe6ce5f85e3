//! A stand-in for the application in an environment's pods: each serves `{"jobs": N}` on its own loopback address.

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::host::runtime::Task;
use crate::scenarios::env::TestEnv;

const POLL: Duration = Duration::from_millis(20);

/// A pod has no jobs until it is told otherwise. The servers stop when this is dropped.
pub struct PodApps {
    port: u16,
    state: Arc<Mutex<State>>,
    _follower: Task,
    /// Keeps the port from other test processes, whose pods have the same addresses.
    _reservation: TcpListener,
}

#[derive(Default)]
struct State {
    jobs: HashMap<String, Option<u32>>,
    calls: Vec<String>,
}

impl PodApps {
    /// Serves the environment's pods at once, and later ones soon after they have an address.
    pub fn start(env: &TestEnv) -> Result<Self> {
        let reservation = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (port, state) = (reservation.local_addr()?.port(), Arc::<Mutex<State>>::default());
        let (env, shared, mut servers) = (env.clone(), state.clone(), HashMap::new());
        let mut follow = move || -> Result<()> {
            for pod in env.cluster.pods.list(Some(&env.namespace)) {
                if let Some(address) = address_of(&pod).filter(|address| !servers.contains_key(address)) {
                    servers.insert(address, serve(pod.name_any(), address, port, shared.clone())?);
                }
            }
            Ok(())
        };
        follow()?;
        let follower = Task::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                follow().expect("a pod's address is free");
            }
        });
        Ok(Self { port, state, _follower: follower, _reservation: reservation })
    }

    /// The value for a `podHttp` field.
    pub fn endpoint(&self) -> Value {
        json!({"port": self.port, "path": "/busy", "jsonPointer": "/jobs"})
    }

    pub fn set_jobs(&self, pod: &str, jobs: u32) {
        self.state.lock().jobs.insert(pod.into(), Some(jobs));
    }

    /// Makes a pod answer 500.
    pub fn fail(&self, pod: &str) {
        self.state.lock().jobs.insert(pod.into(), None);
    }

    /// The pod that each request went to, oldest first.
    pub fn calls(&self) -> Vec<String> {
        self.state.lock().calls.clone()
    }
}

fn address_of(pod: &Pod) -> Option<Ipv4Addr> {
    pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()
}

fn serve(pod: String, address: Ipv4Addr, port: u16, state: Arc<Mutex<State>>) -> Result<Task> {
    ensure!(address.is_loopback(), "pod {pod} has the address {address}, which is not on loopback");
    let listener = TcpListener::bind((address, port))?;
    listener.set_nonblocking(true)?;
    let answer = move || {
        let mut state = state.lock();
        state.calls.push(pod.clone());
        let jobs = state.jobs.get(&pod).copied().unwrap_or(Some(0));
        std::future::ready(jobs.map(|jobs| Json(json!({"jobs": jobs}))).ok_or(StatusCode::INTERNAL_SERVER_ERROR))
    };
    let (server, app) = (axum_server::from_tcp(listener)?, Router::new().route("/busy", get(answer)));
    Ok(Task::spawn(async move { server.serve(app.into_make_service()).await.expect("a pod's server runs") }))
}
