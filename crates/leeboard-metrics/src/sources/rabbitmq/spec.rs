//! The fields of a RabbitMq metric.

use leeboard_fields::{Invalid, SecretRef, Span, ZONE, check_timeout};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::broker_url::{BrokerUrl, Location};
use crate::target::TargetSpec;

/// The messages in a RabbitMQ queue, or in those that match a pattern.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RabbitMqSpec {
    /// amqp(s)://HOST:PORT/VHOST, or http(s):// for the management API, with no password. Default: the Secret's url.
    #[schemars(length(min = 1, max = 2048))]
    pub url: Option<String>,
    /// Default: the one in the URL, or else /.
    #[schemars(length(min = 1, max = 255))]
    pub vhost: Option<String>,
    #[schemars(length(min = 1, max = 255))]
    pub queue: Option<String>,
    /// In place of queue: a regular expression for queues' names. It needs the management API.
    #[schemars(length(min = 1, max = 1024))]
    pub pattern: Option<String>,
    /// How the queues that match pattern become one number. Default: Sum.
    pub aggregate: Option<Aggregate>,
    /// Which to count. Default: All from the management API, and Ready over AMQP, which shows no others.
    pub messages: Option<Messages>,
    /// Goes with the Secret's password.
    #[schemars(length(min = 1, max = 255))]
    pub username: Option<String>,
    /// Has any of the keys url, vhost, username, password, ca.crt, tls.crt and tls.key.
    pub auth_secret_ref: Option<SecretRef>,
    /// Default: 5s.
    pub timeout: Option<Span>,
    pub target: Option<TargetSpec>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Aggregate {
    Sum,
    Max,
    Mean,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Messages {
    Ready,
    Unacknowledged,
    All,
}

impl RabbitMqSpec {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        if self.queue.is_some() == self.pattern.is_some() {
            return Err(Invalid::new("queue", "set either queue or pattern"));
        }
        if self.aggregate.is_some() && self.pattern.is_none() {
            return Err(Invalid::new("aggregate", "is only for a pattern; remove it"));
        }
        check_timeout(self.timeout)?;

        let Some(url) = &self.url else {
            let missing = || Invalid::new("url", "is missing; set it, or name a Secret with that key in authSecretRef");
            return self.auth_secret_ref.as_ref().map(drop).ok_or_else(missing);
        };
        let url = BrokerUrl::parse(&url.replace(ZONE, "zone")).map_err(|problem| Invalid::new("url", problem))?;
        if url.password.is_some() {
            return Err(Invalid::new("url", "holds a password; put that, or the whole URL, in a Secret"));
        }
        match url.location {
            Location::Amqp { .. } => self.check_for_amqp(),
            Location::Management(_) => Ok(()),
        }
    }

    /// A URL in a Secret can be checked only when the metric is read.
    pub(super) fn check_for_amqp(&self) -> Result<(), Invalid> {
        let needs_api = |field| Err(Invalid::new(field, "needs the management API; use an http(s):// URL"));
        match (&self.pattern, self.messages) {
            (Some(_), _) => needs_api("pattern"),
            (None, Some(Messages::Unacknowledged | Messages::All)) => needs_api("messages"),
            (None, None | Some(Messages::Ready)) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_password_and_what_amqp_cannot_read_are_refused() {
        for (fields, expected) in [
            (json!({"url": "amqp://ann@mq-{{zone}}/shop", "queue": "q", "messages": "Ready"}), None),
            (json!({"authSecretRef": {"name": "mq"}, "pattern": "q", "aggregate": "Max"}), None),
            (json!({"url": "amqp://ann:hunter2@mq", "queue": "q"}), Some("url")),
            (json!({"url": "https://ann:hunter2@mq", "queue": "q"}), Some("url")),
            (json!({"queue": "q"}), Some("url")),
            (json!({"url": "http://mq"}), Some("queue")),
            (json!({"url": "http://mq", "queue": "q", "pattern": "q"}), Some("queue")),
            (json!({"url": "http://mq", "queue": "q", "aggregate": "Max"}), Some("aggregate")),
            (json!({"url": "amqp://mq", "pattern": "q"}), Some("pattern")),
            (json!({"url": "amqp://mq", "queue": "q", "messages": "All"}), Some("messages")),
        ] {
            let invalid = serde_json::from_value::<RabbitMqSpec>(fields.clone()).unwrap().check().err();
            assert_eq!(invalid.as_ref().map(|invalid| invalid.field.as_str()), expected, "{fields}");
            assert!(!format!("{invalid:?}").contains("hunter2"));
        }
    }
}
