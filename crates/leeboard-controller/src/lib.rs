//! Observes a cluster and carries out what `leeboard-core` decides.
//!
//! This crate is internal to Leeboard and offers no stable API.

mod cache;
mod context;
mod crds;
mod error;
mod fleets;
mod handle;
mod kube_api;
#[cfg(test)]
mod layering;
mod leader;
mod limiter;
mod listener;
mod node_activity;
mod nodes;
mod pinning;
mod probes;
mod scalers;
mod settings;
mod status;
mod target;
mod telemetry;
mod uninstall;
mod volume;
mod watch;
mod webhook;

/// The readers of a cluster's pods and of Hetzner's and fleet members' replies, as plain functions for tests and fuzzing.
pub mod readers {
    pub use crate::fleets::listing::{AutoscalerChange, AutoscalerList, AutoscalerText, UnusableReply, WatchLine};
    pub use crate::nodes::hetzner::read_as_each as hetzner;
    pub use crate::nodes::read_node_pods;
    pub use crate::watch::ListPosition;
}

pub use error::Error;
pub use settings::{Controllers, Settings, WebhookService};
pub use uninstall::stop;

use std::sync::Arc;
use std::time::Duration;

use crate::context::Context;
use crate::error::BackgroundTasks;
use crate::listener::listen;
use crate::nodes::NodeScalers;

/// Runs until `stop` resolves or something fails for good.
pub async fn run(mut config: kube::Config, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), Error> {
    // Every caller has a deadline and a next round of its own.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(5));
    let client = kube::Client::try_from(config).map_err(Error::during("use the kubeconfig"))?;
    let context = Arc::new(Context::new(client, settings));
    let node_scalers = NodeScalers::new(context.clone());

    let mut tasks = BackgroundTasks::new();
    let outcome = tokio::select! {
            outcome = serve(&context, &node_scalers, &mut tasks) => outcome,
            () = stop => Ok(()),
    };

    if !matches!(outcome, Err(Error::Deposed(_))) {
        node_scalers.stop().await;
        // A write that was merely dropped could still land after the next leader's.
        let _closed = context.api.close().await;
        tasks.shutdown().await;
        context.api.set_tenure(None);
        context.election.release().await;
    }
    outcome
}

async fn serve(
    context: &Arc<Context>,
    node_scalers: &Arc<NodeScalers>,
    tasks: &mut BackgroundTasks,
) -> Result<(), Error> {
    let controllers = context.settings.controllers;
    crds::require_some(&context.api, controllers).await?;
    tasks.spawn(probes::serve(context.clone(), listen("--http-listen", context.settings.http_listen)?));
    if controllers.pods || controllers.nodes {
        context.cache.start(&context.watches, tasks);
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
    lead(context, node_scalers, tasks);
    tasks.spawn(context.election.renew(lease));
    first_end(tasks).await
}

/// Starts all that only the leader does.
fn lead(context: &Arc<Context>, node_scalers: &Arc<NodeScalers>, tasks: &mut BackgroundTasks) {
    if context.settings.controllers.fleets {
        fleets::start(context, tasks);
    }
    if context.settings.controllers.nodes {
        node_scalers.start(tasks);
    }
    if context.settings.controllers.pods {
        scalers::start(context, tasks);
        // Last, because registration waits only for the watches that exist by then.
        context.registration.lead();
    }
}

async fn first_end(tasks: &mut BackgroundTasks) -> Result<(), Error> {
    match tasks.join_next().await {
        Some(Ok(error)) => Err(error),
        Some(Err(panic)) => Err(Error::during("keep a background task running")(panic)),
        None => Ok(()),
    }
}
