//! The mutating webhook that pins new pods to zones.

mod admit;
mod configuration;
mod identity;
mod registration;
mod route;

pub use configuration::PinnedWorkload;
pub use route::WebhookService;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::post;
use axum_server::tls_rustls::RustlsConfig;
use leeboard_core::zones::{TargetSplit, ZonePolicy};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::probes::IDLE;
use crate::watch::Uid;
use crate::{Context, Error, Tasks, listen};

/// Twice the largest object that the API server accepts.
const MAX_REQUEST: usize = 6 << 20;

/// The API server drops a connection after 90 idle seconds, be it a spare one that has carried no request. If the
/// webhook closed it sooner, a request could cross the close and fail, and that pod would go unpinned.
const KEEP_ALIVE: Duration = Duration::from_secs(100);

/// A ReplicaSet replaces an evicted pod at once.
const LANDING_LASTS: Duration = Duration::from_secs(30);

/// How the new pods of one workload are placed.
pub struct PinningPlan {
    pub aim: TargetSplit,
    pub zones: ZonePolicy,
    /// The volume claims that are known to be mountable in every zone.
    pub claims: Vec<String>,
    pub unpinned: Arc<AtomicU64>,
}

/// The workloads that the API server sends pods of, or why it sends none.
type RegisteredWorkloads = Result<Arc<BTreeSet<PinnedWorkload>>, String>;

pub struct Webhook {
    /// By the UID of the workload.
    pinning_plans: Mutex<HashMap<Uid, Arc<PinningPlan>>>,
    /// By the UID of a ReplicaSet: the node on which room was made for its next pod, and when.
    landings: Mutex<HashMap<Uid, (Arc<str>, Instant)>>,
    /// By the UID of the PodScaler.
    wanted: Mutex<HashMap<Uid, PinnedWorkload>>,
    wanted_changed: Notify,
    elected: Notify,
    registered: watch::Sender<RegisteredWorkloads>,
    /// The secret part of the webhook's URL.
    path: Mutex<String>,
}

impl Default for Webhook {
    fn default() -> Self {
        Self {
            pinning_plans: Mutex::default(),
            landings: Mutex::default(),
            wanted: Mutex::default(),
            wanted_changed: Notify::new(),
            elected: Notify::new(),
            registered: watch::Sender::new(Err("the webhook is not registered yet".into())),
            path: Mutex::default(),
        }
    }
}

impl Webhook {
    /// From now on, the configuration is kept pointing at this replica.
    pub fn lead(&self) {
        self.elected.notify_one();
    }

    pub fn steer(&self, workload: Uid, pinning_plan: Arc<PinningPlan>) {
        self.pinning_plans.lock().insert(workload, pinning_plan);
    }

    /// Pins a ReplicaSet's next pod to the zone of the node on which a drain has made room for it.
    pub fn land(&self, set: Uid, node: Arc<str>) {
        let mut landings = self.landings.lock();
        landings.retain(|_, (_, at)| at.elapsed() < LANDING_LASTS);
        landings.insert(set, (node, Instant::now()));
    }

    fn take_landing(&self, set: Uid) -> Option<Arc<str>> {
        self.landings.lock().remove(&set).filter(|(_, at)| at.elapsed() < LANDING_LASTS).map(|(node, _)| node)
    }

    /// Takes a pinning plan back, unless another PodScaler has replaced it.
    pub fn release(&self, workload: Uid, pinning_plan: &Arc<PinningPlan>) {
        let mut pinning_plans = self.pinning_plans.lock();
        if pinning_plans.get(&workload).is_some_and(|current| Arc::ptr_eq(current, pinning_plan)) {
            pinning_plans.remove(&workload);
        }
    }

    /// Sets which workload's pods the webhook should see for one PodScaler.
    pub fn cover(&self, scaler: Uid, workload: Option<PinnedWorkload>) {
        let mut wanted = self.wanted.lock();
        let before = match workload.clone() {
            Some(workload) => wanted.insert(scaler, workload),
            None => wanted.remove(&scaler),
        };
        if before != workload {
            self.wanted_changed.notify_one();
        }
    }

    /// Waits briefly for the API server to send this workload's pods. The error says why it does not.
    pub async fn covers(&self, workload: &PinnedWorkload) -> Result<(), String> {
        let covers = |registered: &RegisteredWorkloads| registered.as_ref().is_ok_and(|all| all.contains(workload));
        let mut registered = self.registered.subscribe();
        if tokio::time::timeout(Duration::from_secs(3), registered.wait_for(covers)).await.is_ok() {
            return Ok(());
        }
        Err(self.problem().unwrap_or_else(|| "the webhook configuration cannot be updated; see the log".into()))
    }

    /// Why the webhook is not registered, if it is not.
    pub fn problem(&self) -> Option<String> {
        self.registered.borrow().as_ref().err().cloned()
    }
}

pub async fn start(context: &Arc<Context>, tasks: &mut Tasks) -> Result<(), Error> {
    let Some(url) = context.settings.webhook_url.clone() else {
        tracing::warn!("without --webhook-url no pod is pinned, and zoned PodScalers scale as an HPA does");
        return Ok(());
    };
    let listener = listen("--webhook-listen", context.settings.webhook_listen)?;
    let identity = identity::ensure(context, &url, None).await.map_err(Error::during("keep the webhook's Secret"))?;
    let tls = RustlsConfig::from_config(identity.tls().map_err(Error::during("use the webhook's Secret"))?);
    context.webhook.path.lock().clone_from(&identity.path);
    tasks.spawn(registration::keep(context.clone(), url, identity, tls.clone()));

    let routes = Router::new()
        .route("/{*path}", post(admit::admit))
        .layer(DefaultBodyLimit::max(MAX_REQUEST))
        .layer(map_response(close_unless_admitted))
        .with_state(context.clone());
    tasks.spawn(async move {
        let served = async {
            let server = axum_server::from_tcp_rustls(listener, tls)?.map(|tls| tls.handshake_timeout(IDLE));
            let mut server = server.http1_only();
            // This also runs between requests.
            server.http_builder().http1().header_read_timeout(KEEP_ALIVE);
            server.first_request_timeout(KEEP_ALIVE).serve(routes.into_make_service()).await
        };
        Error::during("serve the webhook")(served.await.err().map_or("it stopped".into(), |error| error.to_string()))
    });
    Ok(())
}

/// A caller that lacks the secret path, or sends what the API server would not, loses its connection.
async fn close_unless_admitted(mut response: Response) -> Response {
    if !response.status().is_success() {
        response.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
    }
    response
}
