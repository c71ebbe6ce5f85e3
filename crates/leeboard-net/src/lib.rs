//! Everything that reaches outside the cluster's API: guarded connections, Secrets, identities and shared reads.
//!
//! This crate is internal to Leeboard and offers no stable API.

pub mod aws;
pub mod budget;
mod cache;
pub mod dial;
pub mod http;
pub mod pool;
pub mod quote;
pub mod scan;
pub mod secrets;
pub mod tcp;
mod tls;
mod verification;

use std::sync::Arc;
use std::time::Duration;

use leeboard_core::guard::UrlGuard;

pub use crate::cache::ReadCache;
pub use crate::tls::Tls;
pub use crate::verification::Verification;

/// What the operator allows objects to do.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub urls: UrlGuard,
    /// The namespaces that may use the controller's own AWS identity.
    pub aws_identity_namespaces: Vec<String>,
    /// Whether PodHttp may call a pod on the host network, which is to call its node.
    pub host_network_pods: bool,
}

/// One for the process, which every controller and source shares.
pub struct Net {
    pub permissions: Permissions,
    pub http: http::HttpClient,
    pub secrets: secrets::Secrets,
    pub budget: Arc<budget::Budget>,
    pub aws: aws::Aws,
}

impl Net {
    /// A Secret is read again after `secret_max_age`.
    pub fn new(client: kube::Client, permissions: Permissions, secret_max_age: Duration) -> Self {
        let http = http::HttpClient::new(permissions.urls.clone());
        Self {
            permissions,
            aws: aws::Aws::new(http.clone()),
            http,
            secrets: secrets::Secrets::new(client, secret_max_age),
            budget: Arc::default(),
        }
    }
}
