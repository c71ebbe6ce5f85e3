//! `leeboard run`.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;

use kube::config::{KubeConfigOptions, Kubeconfig};
use leeboard_api::Span;
use leeboard_controller::{Controllers, Settings, WebhookService};
use miette::{IntoDiagnostic, Result, WrapErr};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::permissions::PermissionFlags;

const EXAMPLE: &str = "Example, outside the cluster:
  leeboard run --kubeconfig ~/.kube/config --namespace leeboard --webhook-url https://192.0.2.10:9443";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    cluster: Cluster,
    /// Leeboard's own namespace [default: that of the context or the pod]
    #[arg(long, value_name = "NS")]
    namespace: Option<String>,
    /// Watch only this namespace; can be repeated [default: all]
    #[arg(long, value_name = "NS", value_delimiter = ',')]
    watch_namespace: Vec<String>,
    /// Which controllers to run
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "pods,fleets,nodes")]
    controllers: Vec<Controller>,
    /// Time between decisions
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = interval)]
    interval: Span,
    /// How long the other replicas wait for a silent leader
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = lease_duration)]
    lease_duration: Span,
    /// Threads for rounds, watches and the webhook; add one if the process nears a whole core for each
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: u8,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    http_listen: SocketAddr,
    /// Serve the pod webhook here
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:9443")]
    webhook_listen: SocketAddr,
    /// The base URL at which the API server reaches --webhook-listen
    #[arg(long, value_name = "URL", value_parser = webhook_url)]
    webhook_url: Option<http::Uri>,
    /// In a pod: the Service, on port 443, that selects the pod with the label leeboard.dev/leader
    #[arg(long, value_name = "NAME", conflicts_with = "webhook_url", requires = "pod_name")]
    webhook_service: Option<String>,
    /// The pod that this process runs in
    #[arg(long, value_name = "NAME", requires = "webhook_service")]
    pod_name: Option<String>,
    /// A ClusterRole whose deletion also deletes the webhook configuration
    #[arg(long, value_name = "NAME")]
    webhook_owner: Option<String>,
    /// RUST_LOG sets the level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    permissions: PermissionFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Controller {
    Pods,
    Fleets,
    Nodes,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// Which cluster to talk to.
#[derive(clap::Args)]
pub struct Cluster {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context in the kubeconfig [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Cluster {
    pub async fn config(&self) -> Result<kube::Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => {
                let file = Kubeconfig::read_from(path).map_err(first_line).wrap_err("cannot read --kubeconfig")?;
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(first_line)
            }
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(first_line),
            (None, None) => kube::Config::infer().await.map_err(first_line),
        };
        config.wrap_err("cannot tell which cluster to use; check --kubeconfig and --context")
    }
}

/// A YAML error goes on to quote the file, which holds credentials.
fn first_line(error: impl ToString) -> miette::Report {
    miette::miette!("{}", error.to_string().lines().next().unwrap_or_default())
}

pub fn interval(text: &str) -> Result<Span, &'static str> {
    Some(text.parse::<Span>()?).filter(|span| span.0.as_millis() >= 100).ok_or("must be at least 100ms")
}

fn lease_duration(text: &str) -> Result<Span, &'static str> {
    Some(text.parse::<Span>()?)
        .filter(|span| (2_000..=3_600_000).contains(&span.0.as_millis()))
        .ok_or("must be between 2s and 1h")
}

fn webhook_url(text: &str) -> Result<http::Uri, &'static str> {
    let url = text.parse::<http::Uri>().ok().filter(|url| url.scheme_str() == Some("https") && url.query().is_none());
    url.ok_or("write it as https://HOST:PORT")
}

pub fn run(args: Args) -> Result<()> {
    // Even for one thread, since only this runtime lets a long decision hand its other tasks to a second.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(args.threads.into()).enable_all().build();
    runtime.into_diagnostic()?.block_on(serve(args))
}

async fn serve(args: Args) -> Result<()> {
    // The client logs every failed call, and the controller says what each means.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("leeboard=info"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match args.log_format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }

    let mut terminate = signal(SignalKind::terminate()).into_diagnostic()?;
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let config = args.cluster.config().await?;
    let namespace = args.namespace.unwrap_or_else(|| config.default_namespace.clone());
    let service_url = args.webhook_service.as_ref().map(|name| format!("https://{name}.{namespace}.svc").parse());
    let service_url =
        service_url.transpose().into_diagnostic().wrap_err("--webhook-service is not the name of a Service")?;
    let settings = Settings {
        permissions: args.permissions.resolve(&namespace)?,
        namespace,
        webhook_service: args.webhook_service.zip(args.pod_name).map(|(name, pod)| WebhookService { name, pod }),
        webhook_owner: args.webhook_owner,
        watch_namespaces: args.watch_namespace,
        controllers: Controllers {
            pods: args.controllers.contains(&Controller::Pods),
            fleets: args.controllers.contains(&Controller::Fleets),
            nodes: args.controllers.contains(&Controller::Nodes),
        },
        interval: args.interval.0,
        lease_duration: args.lease_duration.0.unsigned_abs(),
        http_listen: args.http_listen,
        webhook_listen: args.webhook_listen,
        webhook_url: args.webhook_url.or(service_url).filter(|_| args.controllers.contains(&Controller::Pods)),
    };
    leeboard_controller::run(config, settings, stop).await.into_diagnostic()
}
