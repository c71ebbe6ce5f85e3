//! A loopback HTTP or TLS server that answers as a test says, and records what it is asked.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum_server::tls_rustls::RustlsConfig;
use http::{HeaderMap, Method, StatusCode, Uri, header};
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use serde_json::Value;
use tokio::time::Instant;

use crate::control_plane::pki::Pki;
use crate::host::runtime::Task;
use crate::scenarios::wait::eventually;

/// A request that a [`Web`] received.
#[derive(Clone, Debug)]
pub struct Asked {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub at: Instant,
}

impl Asked {
    /// Empty if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub enum Answer {
    Json(Value),
    /// A status and a body.
    Text(u16, String),
    /// A body that is too large to copy for each request.
    Shared(Bytes),
    /// A status, and a body that begins with this text and goes on for 1 GiB with no line break.
    Gibibyte(u16, String),
    Html(String),
    Redirect(String),
    /// Passes the request on to this URL, as a gateway does.
    Forward(String),
    /// JSON, after this time.
    Late(std::time::Duration, Value),
    Hang,
}

type Script = Arc<dyn Fn(&Asked) -> Answer + Send + Sync>;

#[derive(Default)]
struct Shared {
    script: Mutex<Option<Script>>,
    requests: Mutex<Vec<Asked>>,
}

/// It answers 404 until it is told otherwise, and stops when dropped.
pub struct Web {
    /// With no slash at the end.
    pub url: String,
    shared: Arc<Shared>,
    _server: Task,
}

/// What a client of a TLS server needs, as PEM.
pub struct ClientTls {
    pub authority: String,
    pub certificate: String,
    pub key: String,
}

impl Web {
    pub fn start() -> Result<Self> {
        Self::serve(None)
    }

    /// If `mutual`, it admits only the client certificate that it returns.
    #[allow(deprecated, reason = "the runtime installs the only crypto provider")]
    pub fn start_tls(mutual: bool) -> Result<(Self, ClientTls)> {
        let (server, client) = (Pki::generate()?, Pki::generate()?);
        let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes());
        let mut roots = RootCertStore::empty();
        roots.add(certificate(&client.authority)?)?;
        let verifier = match mutual {
            true => WebPkiClientVerifier::builder(roots.into()).build()?,
            false => WebPkiClientVerifier::no_client_auth(),
        };
        let key = PrivateKeyDer::from_pem_slice(server.key.as_bytes())?;
        let config = ServerConfig::builder().with_client_cert_verifier(verifier);
        let web = Self::serve(Some(config.with_single_cert(vec![certificate(&server.certificate)?], key)?))?;
        Ok((web, ClientTls { authority: server.authority, certificate: client.certificate, key: client.key }))
    }

    fn serve(tls: Option<ServerConfig>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let shared = Arc::<Shared>::default();
        let app = Router::new().fallback(respond).with_state(shared.clone()).into_make_service();
        let server = match tls {
            Some(tls) => {
                let server = axum_server::from_tcp_rustls(listener, RustlsConfig::from_config(tls.into()))?;
                Task::spawn(async move { server.serve(app).await.expect("the TLS server runs") })
            }
            None => {
                let server = axum_server::from_tcp(listener)?;
                Task::spawn(async move { server.serve(app).await.expect("the HTTP server runs") })
            }
        };
        Ok(Self { url, shared, _server: server })
    }

    pub fn answer(&self, script: impl Fn(&Asked) -> Answer + Send + Sync + 'static) {
        *self.shared.script.lock() = Some(Arc::new(script));
    }

    pub fn always(&self, answer: Answer) {
        self.answer(move |_| answer.clone());
    }

    /// Oldest first.
    pub fn requests(&self) -> Vec<Asked> {
        self.shared.requests.lock().clone()
    }

    /// Waits until it has had this many requests in all, and returns them.
    pub async fn receives(&self, count: usize) -> Result<Vec<Asked>> {
        eventually(&format!("{count} requests to {}", self.url), || async {
            let requests = self.requests();
            ensure!(requests.len() >= count, "it has had {}", requests.len());
            Ok(requests)
        })
        .await
    }
}

async fn respond(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let asked = Asked { method, uri, headers, body, at: Instant::now() };
    shared.requests.lock().push(asked.clone());
    let script = shared.script.lock().clone();
    match script.map_or(Answer::Text(404, String::new()), |script| script(&asked)) {
        Answer::Json(value) => axum::Json(value).into_response(),
        Answer::Text(status, body) => (StatusCode::from_u16(status).expect("a valid status"), body).into_response(),
        Answer::Shared(body) => body.into_response(),
        Answer::Gibibyte(status, start) => {
            (StatusCode::from_u16(status).expect("a valid status"), gibibyte(start)).into_response()
        }
        Answer::Html(page) => axum::response::Html(page).into_response(),
        Answer::Redirect(to) => axum::response::Redirect::temporary(&to).into_response(),
        Answer::Forward(to) => forward(asked, &to).await.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response()),
        Answer::Late(delay, value) => {
            tokio::time::sleep(delay).await;
            axum::Json(value).into_response()
        }
        Answer::Hang => std::future::pending().await,
    }
}

pub(crate) fn gibibyte(start: String) -> Body {
    let filler = std::iter::repeat_n(Bytes::from(vec![b' '; 1 << 20]), 1 << 10);
    let chunks = [Bytes::from(start)].into_iter().chain(filler);
    Body::from_stream(futures::stream::iter(chunks.map(Ok::<_, std::convert::Infallible>)))
}

async fn forward(mut asked: Asked, to: &str) -> Result<Response> {
    asked.headers.remove(header::HOST);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let reply = client.request(asked.method, to).headers(asked.headers).body(asked.body).send().await?;
    Ok((reply.status(), reply.bytes().await?).into_response())
}
