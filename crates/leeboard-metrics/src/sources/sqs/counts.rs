//! Words a GetQueueAttributes request, and reads its reply.

use jiff::Timestamp;
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Quantity, Reason};
use leeboard_net::aws::{self, Service};
use leeboard_net::http::{Reply, is_not};
use leeboard_net::scan;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::spec::SqsSpec;

pub(super) const SQS: Service = Service {
    name: "SQS",
    signing_name: "sqs",
    endpoint_variable: "AWS_ENDPOINT_URL_SQS",
    headers: &[("content-type", "application/x-amz-json-1.0"), ("x-amz-target", "AmazonSQS.GetQueueAttributes")],
    rights: "the keys, and that they allow sqs:GetQueueAttributes",
};

const VISIBLE: &str = "ApproximateNumberOfMessages";
const IN_FLIGHT: &str = "ApproximateNumberOfMessagesNotVisible";
const DELAYED: &str = "ApproximateNumberOfMessagesDelayed";
const EXPECTED: &str = "a GetQueueAttributes result with the counts of messages";

/// Asks for every count, so that metrics that add up different ones share a call. SQS takes a name as the URL too.
pub(super) fn request(queue: &str) -> String {
    json!({"QueueUrl": queue, "AttributeNames": [VISIBLE, IN_FLIGHT, DELAYED]}).to_string()
}

/// A count that is absent or no number is `None`.
pub(super) struct Counts {
    visible: Option<u64>,
    in_flight: Option<u64>,
    delayed: Option<u64>,
    at: Timestamp,
}

impl Counts {
    /// `secrets` are what a message must not repeat.
    pub fn in_reply(reply: &Reply, secrets: &[String]) -> Result<Self, Note> {
        #[derive(Deserialize)]
        struct Body<'a> {
            #[serde(borrow, rename = "Attributes")]
            attributes: &'a RawValue,
        }

        let is_missing = |code: String| code.contains("NonExistentQueue") || code.contains("QueueDoesNotExist");
        if aws::error_code(reply).is_some_and(is_missing) {
            return Err(Reason::QueueNotFound
                .note("SQS has no such queue, or hides it from this identity; check queue, region and the account"));
        }
        SQS.accepted(reply, secrets)?;

        let body: Body = reply.object(EXPECTED)?;
        let count = |name| scan::text_field(Some(body.attributes), name).ok()??.parse().ok();
        Ok(Self { visible: count(VISIBLE), in_flight: count(IN_FLIGHT), delayed: count(DELAYED), at: reply.at })
    }

    pub fn sample(&self, spec: &SqsSpec) -> Result<Sample, Note> {
        let counts = [
            (self.visible, true),
            (self.in_flight, spec.include_in_flight.unwrap_or(true)),
            (self.delayed, spec.include_delayed.unwrap_or(false)),
        ];
        let mut total = 0i64;
        for (count, _) in counts.into_iter().filter(|(_, is_included)| *is_included) {
            total = total.saturating_add_unsigned(count.ok_or_else(|| is_not(EXPECTED))?);
        }
        Ok(Sample::instant(Quantity::whole(total), self.at))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn read(status: u16, body: Value) -> Result<Quantity, Reason> {
        let reply = Reply::new(status.try_into().unwrap(), body.to_string().into_bytes());
        let spec = serde_json::from_value(json!({"queue": "jobs"})).unwrap();
        let sample = Counts::in_reply(&reply, &[]).and_then(|counts| counts.sample(&spec));
        sample.map(|sample| sample.value).map_err(|note| note.reason)
    }

    #[test]
    fn a_count_that_is_needed_and_missing_is_never_zero() {
        let of = |attributes| read(200, json!({"Attributes": attributes}));
        assert_eq!(of(json!({VISIBLE: "5000000000", IN_FLIGHT: "2"})), Ok(Quantity::whole(5_000_000_002)));
        for attributes in [json!({VISIBLE: "1"}), json!({VISIBLE: "-1", IN_FLIGHT: "2"}), json!([])] {
            assert_eq!(of(attributes), Err(Reason::BadReply));
        }
        assert_eq!(read(200, json!({})), Err(Reason::BadReply));
    }

    #[test]
    fn each_error_has_its_reason() {
        for (code, reason) in [
            ("com.amazonaws.sqs#QueueDoesNotExist", Reason::QueueNotFound),
            ("com.amazonaws.sqs#RequestThrottled", Reason::Throttled),
            ("com.amazon.coral.service#AccessDeniedException", Reason::SourceRefused),
            ("com.amazonaws.sqs#InvalidAddress", Reason::SourceFailed),
        ] {
            assert_eq!(read(400, json!({"__type": code})), Err(reason));
        }
    }
}
