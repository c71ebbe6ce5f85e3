//! TLS settings from a Secret.

use std::sync::{Arc, OnceLock};

use leeboard_core::{Note, Reason};
use leeboard_fields::SecretRef;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::Verification;
use crate::secrets::Secret;

/// PEM text. It has no `Debug`, so that the key cannot be logged.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    /// Trusted in place of the system's roots.
    pub ca: Option<String>,
    /// A client certificate followed by its key.
    pub identity: Option<String>,
}

impl Tls {
    /// From the keys `ca.crt`, `tls.crt` and `tls.key`.
    pub fn in_secret(secret: &Secret, reference: &SecretRef) -> Result<Self, Note> {
        let get = |key| secret.renamed(reference, key);

        let ca = get("ca.crt")?.map(str::to_owned);
        let identity = match (get("tls.crt")?, get("tls.key")?) {
            (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}\n")),
            (None, None) => None,
            _ => return Err(secret.unusable("must have both tls.crt and tls.key, or neither")),
        };
        Ok(Self { ca, identity })
    }

    pub(crate) fn client_config(&self, verification: Verification) -> Result<ClientConfig, Note> {
        let verifier = verification.verifier(|| match &self.ca {
            Some(ca) => trusting(ca).ok_or_else(|| not_pem("ca.crt")),
            None => trusting_system_roots(),
        })?;
        let builder = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| no_tls(&error))?.dangerous().with_custom_certificate_verifier(verifier);
        let Some(identity) = &self.identity else { return Ok(builder.with_no_client_auth()) };

        let chain = CertificateDer::pem_slice_iter(identity.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
        let key = PrivateKeyDer::from_pem_slice(identity.as_bytes()).ok();
        let config = chain.zip(key).and_then(|(chain, key)| builder.with_client_auth_cert(chain, key).ok());
        config.ok_or_else(|| not_pem("tls.crt or tls.key"))
    }
}

pub(crate) fn not_pem(keys: &str) -> Note {
    Reason::SecretUnusable.note(format!("the Secret's {keys} is not usable PEM"))
}

fn no_tls(error: &rustls::Error) -> Note {
    Reason::SourceFailed.note(format!("cannot set up TLS: {error}"))
}

/// The binary installs one whose first key exchange is the cheapest.
#[allow(deprecated, reason = "ring is the only crypto provider in the binary")]
pub(crate) fn crypto() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| rustls::crypto::ring::default_provider().into())
}

fn trusting(ca: &str) -> Option<Arc<dyn ServerCertVerifier>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(ca.as_bytes()) {
        roots.add(certificate.ok()?).ok()?;
    }
    Some(WebPkiServerVerifier::builder_with_provider(roots.into(), crypto()).build().ok()?)
}

/// The roots are read once, when the first connection needs them.
fn trusting_system_roots() -> Result<Arc<dyn ServerCertVerifier>, Note> {
    static VERIFIER: OnceLock<Result<Arc<rustls_platform_verifier::Verifier>, rustls::Error>> = OnceLock::new();

    let load = || rustls_platform_verifier::Verifier::new(crypto()).map(Arc::new);
    match VERIFIER.get_or_init(load) {
        Ok(verifier) => Ok(verifier.clone()),
        Err(error) => Err(no_tls(error)),
    }
}
