//! The fields of an Sqs metric.

use leeboard_fields::{Invalid, SecretRef, Span, ZONE, check_timeout, check_url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::queue::Queue;
use crate::target::TargetSpec;

/// The messages in an Amazon SQS queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SqsSpec {
    /// A name or a URL. Default: the key queue in authSecretRef.
    #[schemars(length(min = 1, max = 512))]
    pub queue: Option<String>,
    /// Default: that of the queue's URL, or else the controller's own.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9]+(-[a-z0-9]+)*$"))]
    pub region: Option<String>,
    /// Also counts messages that were received and not yet deleted. Default: true.
    pub include_in_flight: Option<bool>,
    /// Also counts messages whose delay has not ended. Default: false.
    pub include_delayed: Option<bool>,
    /// Has the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and maybe AWS_SESSION_TOKEN. Default: the controller's identity.
    pub auth_secret_ref: Option<SecretRef>,
    /// A role to assume first.
    #[schemars(length(max = 2048), regex(pattern = "^arn:[a-z-]+:iam::[0-9]+:role/.+$"))]
    pub role_arn: Option<String>,
    /// Replaces AWS's own. It needs authSecretRef.
    #[schemars(length(min = 1, max = 2048))]
    pub endpoint: Option<String>,
    /// Default: 5s.
    pub timeout: Option<Span>,
    pub target: Option<TargetSpec>,
}

impl SqsSpec {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        match &self.queue {
            Some(queue) => {
                let queue = Queue::parse(&queue.replace(ZONE, "zone"));
                let region = queue.and_then(|queue| queue.region(self.region.as_deref()));
                region.map_err(|problem| Invalid::new("queue", problem))?;
            }
            None if self.auth_secret_ref.is_none() => {
                return Err(Invalid::new("queue", "is missing; give a name or a URL, here or in authSecretRef"));
            }
            None => {}
        }
        if self.endpoint.is_some() && self.auth_secret_ref.is_none() {
            let problem = "needs authSecretRef, since the controller's own identity goes only to AWS";
            return Err(Invalid::new("endpoint", problem));
        }
        self.endpoint.iter().try_for_each(|url| check_url("endpoint", url))?;
        check_timeout(self.timeout)
    }
}
