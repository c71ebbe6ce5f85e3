//! Observes a cluster and carries out what `leeboard-core` decides.
//!
//! This crate is internal to Leeboard and offers no stable API.

mod cache;
mod events;
mod fleets;
mod halt;
mod leader;
mod leader_client;
mod limiter;
mod nodes;
mod probes;
mod scalers;
mod telemetry;
mod uninstall;
mod volume;
mod watch;
mod webhook;

/// The readers of Hetzner's and fleet members' replies, as plain functions for tests and fuzzing.
pub mod readers {
    pub use crate::fleets::listing::{
        AutoscalerChange, AutoscalerList, AutoscalerText, ListPosition, UnusableReply, WatchLine,
    };
    pub use crate::nodes::hetzner::servers::read_as_each as hetzner;
}

pub use uninstall::stop;
pub use webhook::WebhookService;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use tokio::task::JoinSet;

use crate::cache::ClusterCache;
use crate::leader::LeaderElection;
use crate::leader_client::LeaderClient;
use crate::telemetry::Telemetry;
use crate::watch::Watches;
use crate::webhook::Webhook;

const INSTALL_CRDS: &str = "install the CRDs: leeboard crds | kubectl apply --server-side -f -";

/// Which kinds this process acts on.
#[derive(Clone, Copy, Debug)]
pub struct Controllers {
    pub pods: bool,
    pub fleets: bool,
    pub nodes: bool,
}

/// What the operator chose on the command line.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Leeboard's own namespace.
    pub namespace: String,
    /// With none, every namespace is watched.
    pub watch_namespaces: Vec<String>,
    pub controllers: Controllers,
    pub interval: SignedDuration,
    /// How long followers wait for a silent leader.
    pub lease_duration: Duration,
    pub permissions: leeboard_net::Permissions,
    pub http_listen: SocketAddr,
    pub webhook_listen: SocketAddr,
    /// Where the API server reaches the webhook.
    pub webhook_url: Option<http::Uri>,
    /// Inside the cluster, the Service that this URL names.
    pub webhook_service: Option<WebhookService>,
    /// The ClusterRole that owns the webhook configuration.
    pub webhook_owner: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the cluster does not know {0}; {INSTALL_CRDS}")]
    NoCrd(String),
    #[error("this replica lost the Lease leeboard: {0}")]
    Deposed(String),
    #[error("cannot {doing}: {cause}")]
    Failed { doing: String, cause: String },
}

impl Error {
    fn during<E: ToString>(doing: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Failed { doing: doing.into(), cause: cause.to_string() }
    }
}

/// What all tasks share.
struct Context {
    settings: Settings,
    api: LeaderClient,
    election: Arc<LeaderElection>,
    watches: Watches,
    cache: Arc<ClusterCache>,
    webhook: Webhook,
    nodes: nodes::NodeScalers,
    net: Arc<leeboard_net::Net>,
    reader: leeboard_metrics::Reader,
    telemetry: Telemetry,
}

/// Background tasks. None is meant to end, so the first that does ends the process.
type Tasks = JoinSet<Error>;

/// Runs until `stop` resolves or something fails for good.
pub async fn run(mut config: kube::Config, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), Error> {
    // Every caller has a deadline and a next round of its own.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(5));
    let client = kube::Client::try_from(config).map_err(Error::during("use the kubeconfig"))?;
    let api = LeaderClient::new(client.clone());
    let secret_max_age = (4 * settings.interval.unsigned_abs()).min(std::time::Duration::from_mins(1));
    let net = Arc::new(leeboard_net::Net::new(client.clone(), settings.permissions.clone(), secret_max_age));
    let context = Arc::new(Context {
        election: Arc::new(LeaderElection::new(api.clone(), &settings)),
        api,
        watches: Watches::new(client.clone(), &settings.watch_namespaces),
        cache: Arc::default(),
        webhook: Webhook::default(),
        nodes: Default::default(),
        reader: leeboard_metrics::Reader::new(client, net.clone()),
        net,
        telemetry: Telemetry::default(),
        settings,
    });
    let mut tasks = Tasks::new();
    let outcome = tokio::select! {
        outcome = serve(&context, &mut tasks) => outcome,
        () = stop => Ok(()),
    };
    if !matches!(outcome, Err(Error::Deposed(_))) {
        nodes::stop(&context).await;
        // A write that was merely dropped could still land after the next leader's.
        let _closed = context.api.close().await;
        tasks.shutdown().await;
        context.api.set_tenure(None);
        context.election.release().await;
    }
    outcome
}

async fn serve(context: &Arc<Context>, tasks: &mut Tasks) -> Result<(), Error> {
    let controllers = context.settings.controllers;
    require_some_crd(&context.api, controllers).await?;
    tasks.spawn(probes::serve(context.clone(), listen("--http-listen", context.settings.http_listen)?));
    if controllers.pods || controllers.nodes {
        cache::start(context, tasks);
    }
    if controllers.pods {
        webhook::start(context, tasks).await?;
    }

    // A replica that is still listing could do nothing with the Lease but keep it from one that is ready.
    let elected = async {
        context.watches.settled().await;
        context.election.win().await
    };
    let lease = tokio::select! {
        lease = elected => lease,
        outcome = first_end(tasks) => return outcome,
    };
    lead(context, tasks);
    tasks.spawn(context.election.renew(lease));
    first_end(tasks).await
}

/// Starts all that only the leader does.
fn lead(context: &Arc<Context>, tasks: &mut Tasks) {
    if context.settings.controllers.fleets {
        fleets::start(context, tasks);
    }
    if context.settings.controllers.nodes {
        nodes::start(context, tasks);
    }
    if context.settings.controllers.pods {
        scalers::start(context, tasks);
        // Last, because registration waits only for the watches that exist by then.
        context.webhook.lead();
    }
}

async fn first_end(tasks: &mut Tasks) -> Result<(), Error> {
    match tasks.join_next().await {
        Some(Ok(error)) => Err(error),
        Some(Err(panic)) => Err(Error::during("keep a background task running")(panic)),
        None => Ok(()),
    }
}

/// One missing CRD stops only its own controller, whose watch says so. With all missing, there is nothing to do.
async fn require_some_crd(api: &LeaderClient, controllers: Controllers) -> Result<(), Error> {
    let plurals =
        [(controllers.pods, "podscalers"), (controllers.fleets, "fleetscalers"), (controllers.nodes, "nodescalers")];
    let wanted: Vec<&str> = plurals.into_iter().filter_map(|(runs, plural)| runs.then_some(plural)).collect();
    let served = api.find::<APIResourceList>("/apis/leeboard.dev/v1alpha1").await;
    let served = served.map_err(Error::during("reach the API server"))?.unwrap_or_default().resources;
    if served.iter().any(|resource| wanted.contains(&resource.name.as_str())) {
        return Ok(());
    }
    Err(Error::NoCrd(wanted.join(" or ")))
}

fn listen(flag: &str, address: SocketAddr) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind(address).and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
    listener.map_err(Error::during(format!("listen on {address} ({flag})")))
}
