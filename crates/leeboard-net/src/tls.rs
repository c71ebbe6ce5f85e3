//! TLS settings from a Secret.

use leeboard_core::Note;
use leeboard_fields::SecretRef;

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
}
