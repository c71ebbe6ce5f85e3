//! The fields of a Nats metric.

use leeboard_fields::{Invalid, SecretRef, Span, ZONE, check_timeout};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::servers::check_listed;
use crate::target::TargetSpec;

/// The messages that a NATS JetStream consumer has yet to deliver, or that are not yet acknowledged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NatsSpec {
    /// HOST:PORT of one or more servers. Default: the Secret's key addresses.
    #[schemars(length(max = 16), inner(length(max = 300)))]
    pub addresses: Option<Vec<String>>,
    pub monitoring: Option<MonitoringSpec>,
    #[schemars(length(min = 1, max = 255))]
    pub stream: String,
    #[schemars(length(min = 1, max = 255))]
    pub consumer: String,
    /// A JetStream domain. Default: that of the server.
    #[schemars(length(max = 255))]
    pub domain: Option<String>,
    /// Replies come to subjects under this. Default: _INBOX.
    #[schemars(length(max = 255))]
    pub inbox_prefix: Option<String>,
    /// Default: false.
    pub tls: Option<bool>,
    /// Default: the Secret's key username.
    #[schemars(length(max = 256))]
    pub username: Option<String>,
    /// Has the keys username and password, or token, nkey or creds; and maybe ca.crt, tls.crt and tls.key.
    pub auth_secret_ref: Option<SecretRef>,
    /// Default: 5s.
    pub timeout: Option<Span>,
    pub target: Option<TargetSpec>,
}

/// The addresses are those of the HTTP monitoring port, which needs no login.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MonitoringSpec {
    /// The name or ID of the stream's account. Default: the Secret's key account, or $G.
    #[schemars(length(max = 255))]
    pub account: Option<String>,
}

impl NatsSpec {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        check_listed(&self.addresses, &self.auth_secret_ref)?;

        let names =
            [("stream", Some(&self.stream)), ("consumer", Some(&self.consumer)), ("domain", self.domain.as_ref())];
        for (field, name) in names {
            if name.is_some_and(|name| !is_name(&name.replace(ZONE, "zone"))) {
                return Err(Invalid::new(field, "is not a NATS name; remove any space, dot, * and >"));
            }
        }
        if self.inbox_prefix.as_ref().is_some_and(|prefix| !prefix.split('.').all(is_name)) {
            return Err(Invalid::new("inboxPrefix", "is not a NATS subject; remove any space, *, > and final dot"));
        }

        let for_login = [("domain", &self.domain), ("inboxPrefix", &self.inbox_prefix), ("username", &self.username)];
        let unused = for_login.iter().find(|(_, value)| value.is_some() && self.monitoring.is_some());
        if let Some((field, _)) = unused {
            return Err(Invalid::new(*field, "has no use with monitoring; remove one of them"));
        }
        check_timeout(self.timeout)
    }
}

/// Whether it is one part of a subject. Anything else could turn the request into another, such as one that deletes.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control() || ".*>".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(field: &str, value: Value) -> Option<Invalid> {
        let mut spec =
            json!({"addresses": ["nats"], "stream": "jobs-{{zone}}", "consumer": "workers", "domain": "hub"});
        spec[field] = value;
        serde_json::from_value::<NatsSpec>(spec).unwrap().check().err()
    }

    #[test]
    fn no_name_can_change_the_request() {
        assert!(refusal("inboxPrefix", json!("_INBOX.leeboard")).is_none());
        for field in ["stream", "consumer", "domain", "inboxPrefix"] {
            for name in ["", "a b", "a\r\nPUB", "a.>", "*", "a."] {
                assert!(refusal(field, json!(name)).is_some(), "{field}: {name:?}");
            }
        }
        assert!(refusal("domain", json!("API.STREAM.DELETE")).is_some());
    }

    #[test]
    fn a_field_that_monitoring_would_ignore_is_refused() {
        assert!(refusal("monitoring", json!({})).is_some());
    }
}
