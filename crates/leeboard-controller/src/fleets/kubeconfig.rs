//! Makes a client from a kubeconfig that a tenant wrote. No part of its text reaches a note.

use std::net::SocketAddr;
use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::{KubeConfigOptions, Kubeconfig};
use leeboard_core::guard::UrlGuard;
use leeboard_core::{Note, Reason};
use leeboard_net::budget::Account;
use leeboard_net::dial;
use tower::{BoxError, ServiceBuilder};
use url::Url;

use super::reply_limit::limited;

/// The client, and the server that it calls.
pub(super) async fn client(
    secret: &str,
    text: &str,
    guard: &UrlGuard,
    account: &Account,
) -> Result<(kube::Client, Url), Note> {
    let bad = |problem: &str| Reason::BadKubeconfig.note(format!("the kubeconfig in Secret {secret} {problem}"));
    // Aliases can make even a short text costly.
    let text = text.to_owned();
    let file = account.compute(move || Kubeconfig::from_yaml(&text).ok()).await;
    let file = file.ok_or_else(|| bad("cannot be parsed; check it with kubectl config view"))?;
    if let Some(field) = forbidden_field(&file) {
        return Err(bad(&format!(
            "sets {field}; it may name no command, file or proxy, so use token and the fields that end in -data"
        )));
    }
    let config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
    let mut config = config.map_err(|_| bad("needs a current-context whose cluster has a server and a valid CA"))?;
    let url = guard.check(&config.cluster_url.to_string())?;
    // Two parsers may read one URL differently, so the one that was checked is the one that is called.
    config.cluster_url = url.as_str().parse().map_err(|_| bad("has a server that is not a URL"))?;
    let client = build(&config).map_err(|_| bad("has a certificate, key or token that cannot be used"))?;
    Ok((limited(client, account.clone()), url))
}

fn forbidden_field(file: &Kubeconfig) -> Option<&'static str> {
    let clusters = file.clusters.iter().filter_map(|named| named.cluster.as_ref()).flat_map(|cluster| {
        [("certificate-authority", cluster.certificate_authority.is_some()), ("proxy-url", cluster.proxy_url.is_some())]
    });
    let users = file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    clusters.chain(users).find_map(|(field, is_set)| is_set.then_some(field))
}

/// kube's own stack takes no resolver, and would use a proxy from the environment.
fn build(config: &kube::Config) -> Result<kube::Client, kube::Error> {
    let mut connector = HttpConnector::new_with_resolver(tower::service_fn(resolve));
    connector.enforce_http(false);
    connector.set_connect_timeout(Some(Duration::from_secs(3)));
    connector.set_keepalive(Some(Duration::from_secs(15)));
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(config.rustls_https_connector_with_connector(connector)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, "default"))
}

async fn resolve(name: Name) -> std::io::Result<std::vec::IntoIter<SocketAddr>> {
    Ok(dial::resolve(name.as_str(), 0).await?.into_iter())
}
