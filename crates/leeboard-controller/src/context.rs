//! What all tasks share. The controllers and the webhook reach each other only through this.

use std::sync::Arc;
use std::time::Duration;

use crate::cache::ClusterCache;
use crate::kube_api::LeaderClient;
use crate::leader::LeaderElection;
use crate::node_activity::NodeActivity;
use crate::pinning::{PinningPlans, WebhookRegistration};
use crate::settings::Settings;
use crate::telemetry::Telemetry;
use crate::watch::Watches;

pub struct Context {
    pub settings: Settings,
    pub api: LeaderClient,
    pub election: Arc<LeaderElection>,
    pub watches: Watches,
    pub cache: ClusterCache,
    pub pinning_plans: PinningPlans,
    pub registration: WebhookRegistration,
    pub node_activity: NodeActivity,
    pub net: Arc<leeboard_net::Net>,
    pub reader: leeboard_metrics::Reader,
    pub telemetry: Telemetry,
}

impl Context {
    pub fn new(client: kube::Client, settings: Settings) -> Self {
        let api = LeaderClient::new(client.clone());
        let secret_max_age = (4 * settings.interval.unsigned_abs()).min(Duration::from_mins(1));
        let net = Arc::new(leeboard_net::Net::new(client.clone(), settings.permissions.clone(), secret_max_age));
        Self {
            election: Arc::new(LeaderElection::new(api.clone(), &settings)),
            api,
            watches: Watches::new(client.clone(), &settings.watch_namespaces),
            cache: ClusterCache::default(),
            pinning_plans: PinningPlans::default(),
            registration: WebhookRegistration::default(),
            node_activity: NodeActivity::default(),
            reader: leeboard_metrics::Reader::new(client, net.clone()),
            net,
            telemetry: Telemetry::default(),
            settings,
        }
    }
}
