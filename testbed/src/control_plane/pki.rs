//! A certificate authority and one serving certificate for loopback.

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// Everything is PEM.
pub(crate) struct Pki {
    pub authority: String,
    pub certificate: String,
    pub key: String,
    pub public_key: String,
}

impl Pki {
    pub fn generate() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "testbed authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;

        let key = KeyPair::generate()?;
        let certificate =
            CertificateParams::new(["localhost".into(), "127.0.0.1".into()])?.signed_by(&key, &authority)?;
        Ok(Self {
            authority: authority.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
            public_key: key.public_key_pem(),
        })
    }

    /// Under the keys that Leeboard looks for in a Secret.
    pub fn as_secret(&self) -> [(&'static str, &str); 3] {
        [("ca.crt", &self.authority), ("tls.crt", &self.certificate), ("tls.key", &self.key)]
    }
}
