//! The webhook's certificate and secret path, which all replicas share through one Secret.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use leeboard_core::after;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::context::Context;
use crate::kube_api::Kind;

const SECRET: &str = "leeboard-webhook";
const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
/// Allows for an API server whose clock is behind.
const BACKDATING: SignedDuration = SignedDuration::from_hours(1);

/// The keys of the Secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct WebhookIdentity {
    #[serde(rename = "tls.crt")]
    certificate: String,
    #[serde(rename = "tls.key")]
    key: String,
    /// This certificate and the one before it, which a replica may still serve.
    #[serde(rename = "ca.crt")]
    bundle: String,
    pub path: String,
    /// The names in the certificate, with commas between them.
    hosts: String,
    #[serde(rename = "renew-at")]
    renew_at: Timestamp,
}

impl WebhookIdentity {
    fn issue(host: &str, old: Option<&Self>, now: Timestamp) -> Result<Self, rcgen::Error> {
        // Replicas outside the cluster have a host each, and all stay in the one certificate.
        let others = old.iter().flat_map(|old| old.hosts.split(',')).filter(|other| *other != host).take(15);
        let hosts: Vec<String> = [host].into_iter().chain(others).map(str::to_owned).collect();
        let mut params = rcgen::CertificateParams::new(hosts.clone())?;
        params.not_before = std::time::SystemTime::from(after(now, -BACKDATING)).into();
        params.not_after = std::time::SystemTime::from(after(now, LIFETIME)).into();
        // Go tries each trusted certificate of the issuer's name, so no two get the same.
        params.distinguished_name.push(rcgen::DnType::CommonName, format!("leeboard-{}", now.as_millisecond()));
        // A scale-out opens a connection for most pods, and the default curve makes each several times as costly.
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self {
            bundle: format!("{certificate}{}", old.map_or("", |old| &old.certificate)),
            certificate,
            key: key.serialize_pem(),
            // A Service's path may have no capital letters.
            path: old.map_or_else(|| format!("{:032x}", rand::random::<u128>()), |old| old.path.clone()),
            hosts: hosts.join(","),
            renew_at: after(now, LIFETIME / 2),
        })
    }

    fn stored_in(secret: &Secret) -> Option<Self> {
        let data = secret.data.iter().flatten().map(|(key, value)| (key, String::from_utf8_lossy(&value.0)));
        let identity: Self = serde_json::from_value(json!(data.collect::<BTreeMap<_, _>>())).ok()?;
        identity.tls().is_ok().then_some(identity)
    }

    /// What the API server must trust while the leader changes over from `serving`, which may be several issues old.
    pub fn bundle_with(&self, serving: &Self) -> String {
        let missing = if self.bundle.contains(&serving.certificate) { "" } else { &serving.certificate };
        format!("{}{missing}", self.bundle)
    }

    pub fn tls(&self) -> Result<Arc<rustls::ServerConfig>, String> {
        let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes()).map_err(|_| "bad tls.crt")?;
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).map_err(|_| "bad tls.key")?;
        let provider = rustls::crypto::CryptoProvider::get_default().ok_or("no TLS provider is installed")?;
        let builder =
            rustls::ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![certificate], key));
        config.map(Arc::new).map_err(|error| error.to_string())
    }
}

/// The identity in the Secret, after making, renewing or restoring it as needed. `known` is the one in use.
pub(super) async fn ensure(
    context: &Context,
    url: &http::Uri,
    known: Option<&WebhookIdentity>,
) -> Result<WebhookIdentity, String> {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let secrets = Kind::SECRET.within(&context.settings.namespace);
    let path = secrets.object(SECRET);
    loop {
        let secret: Option<Secret> = context.api.find(&path).await.map_err(|error| error.to_string())?;
        let stored = secret.as_ref().and_then(WebhookIdentity::stored_in);
        let now = Timestamp::now();
        let identity = match stored.as_ref().or(known) {
            Some(old) if now < old.renew_at && old.hosts.split(',').any(|name| name == host) => old.clone(),
            old => WebhookIdentity::issue(host, old, now).map_err(|error| error.to_string())?,
        };
        if stored.as_ref() == Some(&identity) {
            return Ok(identity);
        }
        let version = secret.as_ref().map(|secret| &secret.metadata.resource_version);
        let body = json!({"metadata": {"name": SECRET, "resourceVersion": version}, "stringData": identity});
        let write = if secret.is_some() { path.replace(&body) } else { secrets.create(&body) };
        match context.api.write_shared(write).await {
            Ok(_) => return Ok(identity),
            // Another replica wrote first, so its identity counts.
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error.to_string()),
        }
    }
}
