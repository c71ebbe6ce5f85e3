//! The network between a hub and one member: a loopback relay that can fail, or deliver a write late.
//!
//! Bytes pass a TCP relay, which is what fails, and then a gate that ends TLS, so that it can tell writes from reads.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum_server::tls_rustls::RustlsConfig;
use http::{Method, StatusCode};
use k8s_openapi::ByteString;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use parking_lot::Mutex;
use serde_json::json;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use crate::control_plane::processes::ControlPlane;
use crate::host::runtime::Task;
use crate::scenarios::wait::eventually;

pub struct Link {
    address: SocketAddr,
    authority: String,
    up: watch::Sender<bool>,
    gate: Arc<Gate>,
    _tasks: [Task; 2],
}

struct Gate {
    /// It has no credentials of its own, so each request keeps its sender's rights.
    upstream: Client,
    writes: Mutex<Writes>,
}

#[derive(Default)]
struct Writes {
    holding: bool,
    held: Vec<(http::Request<Vec<u8>>, oneshot::Sender<Response>)>,
}

impl Link {
    pub async fn to(plane: &ControlPlane) -> Result<Self> {
        let kubeconfig = Kubeconfig::read_from(plane.kubeconfig())?;
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        (config.auth_info, config.proxy_url) = (Default::default(), None);
        let gate = Arc::new(Gate { upstream: Client::try_from(config)?, writes: Mutex::default() });

        let inner = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let outer = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, gate_address) = (outer.local_addr()?, inner.local_addr()?);
        let tls = RustlsConfig::from_pem(plane.pki.certificate.clone().into(), plane.pki.key.clone().into()).await?;
        let app = Router::new().fallback(pass).with_state(gate.clone());
        let server = axum_server::from_tcp_rustls(inner.into_std()?, tls)?.serve(app.into_make_service());
        let up = watch::Sender::new(true);
        let tasks =
            [Task::spawn(async { drop(server.await) }), Task::spawn(relay(outer, gate_address, up.subscribe()))];
        Ok(Self { address, authority: plane.pki.authority.clone(), up, gate, _tasks: tasks })
    }

    /// A kubeconfig that leads through this link.
    pub fn kubeconfig(&self, token: &str) -> String {
        let server = format!("https://{}", self.address);
        let authority = ByteString(self.authority.clone().into_bytes());
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "member",
            "clusters": [{"name": "member", "cluster": {"server": server, "certificate-authority-data": authority}}],
            "users": [{"name": "hub", "user": {"token": token}}],
            "contexts": [{"name": "member", "context": {"cluster": "member", "user": "hub"}}],
        });
        kubeconfig.to_string()
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.up.send_replace(false);
    }

    pub fn mend(&self) {
        self.up.send_replace(true);
    }

    /// Whether new writes are held back. Those already held stay so, even if their sender gives up or dies.
    pub fn hold_writes(&self, holding: bool) {
        self.gate.writes.lock().holding = holding;
    }

    /// Waits until a write is held.
    pub async fn holds_a_write(&self) -> Result<()> {
        eventually("a write to be held", || async {
            ensure!(!self.gate.writes.lock().held.is_empty(), "none was sent");
            Ok(())
        })
        .await
    }

    /// Delivers the held writes in order, and returns the API server's status for each.
    pub async fn release(&self) -> Vec<u16> {
        let held = std::mem::take(&mut self.gate.writes.lock().held);
        let mut statuses = Vec::new();
        for (request, sender) in held {
            let response = self.gate.forward(request).await;
            statuses.push(response.status().as_u16());
            // The sender may be gone.
            let _ = sender.send(response);
        }
        statuses
    }
}

async fn relay(listener: TcpListener, to: SocketAddr, up: watch::Receiver<bool>) {
    let mut connections = JoinSet::new();
    while let Ok((mut near, _)) = listener.accept().await {
        let mut up = up.clone();
        while connections.try_join_next().is_some() {}
        connections.spawn(async move {
            let copy = async {
                let mut far = TcpStream::connect(to).await?;
                near.set_nodelay(true).and(far.set_nodelay(true))?;
                copy_bidirectional(&mut near, &mut far).await
            };
            tokio::select! {
                biased;
                _ = up.wait_for(|up| !up) => {}
                _ = copy => {}
            }
        });
    }
}

async fn pass(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let (Ok(body), Some(path)) = (to_bytes(body, usize::MAX).await, parts.uri.path_and_query().cloned()) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    (parts.uri, parts.version) = (path.into(), http::Version::HTTP_11);
    parts.headers.remove(http::header::HOST);
    let request = http::Request::from_parts(parts, body.to_vec());
    if request.method() == Method::GET || !gate.writes.lock().holding {
        return gate.forward(request).await;
    }
    let (sender, answer) = oneshot::channel();
    gate.writes.lock().held.push((request, sender));
    answer.await.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
}

impl Gate {
    async fn forward(&self, request: http::Request<Vec<u8>>) -> Response {
        match self.upstream.send(request.map(Into::into)).await {
            Ok(response) => response.map(Body::new),
            Err(error) => (StatusCode::BAD_GATEWAY, error.to_string()).into_response(),
        }
    }
}
