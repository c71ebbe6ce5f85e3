//! moto's SQS, with every signature verified, behind a front that can stop or hang while moto keeps its queues.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum_server::Handle;
use http::{HeaderMap, StatusCode, header};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::{RwLock, watch};

use super::aws::Moto;
use crate::host::ports::free_port;

pub struct Sqs {
    pub port: u16,
    /// The id and the secret of the only key that is accepted.
    pub key: (String, String),
    shared: Arc<Shared>,
    front: Handle<SocketAddr>,
}

struct Shared {
    /// The test's own calls are unsigned, so they keep Leeboard's out while signatures are not verified.
    moto: RwLock<Moto>,
    is_hung: watch::Sender<bool>,
    calls: AtomicUsize,
}

impl Sqs {
    pub async fn start() -> Result<Self> {
        let moto = Moto::start().await?;
        let key = moto.require_signatures().await?;
        let shared = Arc::new(Shared { moto: moto.into(), is_hung: watch::Sender::new(false), calls: 0.into() });
        let mut sqs = Self { port: free_port()?, key, shared, front: Handle::new() };
        sqs.listen().await?;
        Ok(sqs)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub async fn listen(&mut self) -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await?;
        let app = Router::new().fallback(forward).with_state(self.shared.clone());
        self.front = Handle::new();
        let server = axum_server::from_tcp(listener.into_std()?)?.handle(self.front.clone());
        tokio::spawn(server.serve(app.into_make_service()));
        Ok(())
    }

    /// Closes the port and every connection.
    pub fn stop(&self) {
        self.front.shutdown();
    }

    pub fn set_hung(&self, is_hung: bool) {
        self.shared.is_hung.send_replace(is_hung);
    }

    /// How many calls have reached the front.
    pub fn calls(&self) -> usize {
        self.shared.calls.load(Ordering::Relaxed)
    }

    pub async fn rotate_key(&mut self) -> Result<()> {
        let moto = self.shared.moto.write().await;
        moto.verify_signatures(false).await?;
        moto.iam("DeleteAccessKey", &[("AccessKeyId", &self.key.0)]).await?;
        self.key = moto.create_key().await?;
        moto.verify_signatures(true).await
    }

    /// Makes the queue anew, with this many visible, in-flight and delayed messages.
    pub async fn fill(&self, queue: &str, [visible, in_flight, delayed]: [u32; 3]) -> Result<()> {
        let moto = self.shared.moto.write().await;
        moto.verify_signatures(false).await?;

        // A queue may be purged only once in a minute.
        moto.sqs("CreateQueue", json!({"QueueName": queue})).await?;
        moto.sqs("DeleteQueue", json!({"QueueUrl": queue})).await?;
        moto.sqs("CreateQueue", json!({"QueueName": queue})).await?;

        for index in 0..visible + in_flight + delayed {
            let delay = if index < delayed { 900 } else { 0 };
            moto.sqs("SendMessage", json!({"QueueUrl": queue, "MessageBody": "job", "DelaySeconds": delay})).await?;
        }
        for _ in 0..in_flight {
            moto.sqs("ReceiveMessage", json!({"QueueUrl": queue, "VisibilityTimeout": 900})).await?;
        }
        moto.verify_signatures(true).await
    }
}

impl Drop for Sqs {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn forward(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: String) -> Response {
    shared.calls.fetch_add(1, Ordering::Relaxed);
    drop(shared.is_hung.subscribe().wait_for(|is_hung| !is_hung).await);

    let reply = async {
        let response = shared.moto.read().await.forward(headers, body).await?;
        let (status, mut headers) = (response.status(), response.headers().clone());
        // moto closes each connection, which SQS does not.
        headers.remove(header::CONNECTION);
        anyhow::Ok((status, headers, response.bytes().await?).into_response())
    };
    reply.await.unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, error.to_string()).into_response())
}
