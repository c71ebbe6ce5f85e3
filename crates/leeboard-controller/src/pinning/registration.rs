//! Which workloads' pods the API server should send to the webhook, and which it does.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use leeboard_core::zones::PinnedWorkload;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::kube_api::Uid;

/// How long a round waits for its workload to be registered.
const REGISTRATION_WAIT: Duration = Duration::from_secs(3);

/// The workloads that the API server sends pods of, or why it sends none.
type RegisteredWorkloads = Result<Arc<BTreeSet<PinnedWorkload>>, String>;

pub struct WebhookRegistration {
    /// By the UID of the PodScaler.
    wanted: Mutex<HashMap<Uid, PinnedWorkload>>,
    pub wanted_changed: Notify,
    pub elected: Notify,
    pub registered: watch::Sender<RegisteredWorkloads>,
    /// The secret part of the webhook's URL.
    pub path: Mutex<String>,
}

impl Default for WebhookRegistration {
    fn default() -> Self {
        Self {
            wanted: Mutex::default(),
            wanted_changed: Notify::new(),
            elected: Notify::new(),
            registered: watch::Sender::new(Err("the webhook is not registered yet".into())),
            path: Mutex::default(),
        }
    }
}

impl WebhookRegistration {
    /// From now on, the configuration is kept pointing at this replica.
    pub fn lead(&self) {
        self.elected.notify_one();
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

    pub fn wanted(&self) -> BTreeSet<PinnedWorkload> {
        self.wanted.lock().values().cloned().collect()
    }

    /// Waits briefly for the API server to send this workload's pods. The error says why it does not.
    pub async fn covers(&self, workload: &PinnedWorkload) -> Result<(), String> {
        let covers = |registered: &RegisteredWorkloads| registered.as_ref().is_ok_and(|all| all.contains(workload));
        let mut registered = self.registered.subscribe();
        if tokio::time::timeout(REGISTRATION_WAIT, registered.wait_for(covers)).await.is_ok() {
            return Ok(());
        }
        Err(self.problem().unwrap_or_else(|| "the webhook configuration cannot be updated; see the log".into()))
    }

    /// Why the webhook is not registered, if it is not.
    pub fn problem(&self) -> Option<String> {
        self.registered.borrow().as_ref().err().cloned()
    }
}
