//! The `aws-sqs-queue` trigger.

use serde_json::{Value, json};

use crate::import::keda::environment::word;
use crate::import::keda::queue::Place::{Auth, Env, Metadata};
use crate::import::keda::queue::{QueueTrigger, SecretKey};

const KEYS: &str = "awsAccessKeyID;awsAccessKeyId;awsSecretAccessKey;awsSessionToken";

pub fn convert(trigger: &mut QueueTrigger) -> Option<Value> {
    let queue = trigger.text_or_secret("queueURL", &[Metadata, Env], "queue");
    let endpoint = trigger.text("awsEndpoint", &[Metadata]);
    let role = identity(trigger);
    let secret = trigger.auth_secret_ref();

    if !trigger.uses_key("AWS_ACCESS_KEY_ID") {
        trigger.note_own_aws_identity();
        if secret.as_ref().is_some_and(|secret| has_keys(trigger, word(secret, "name"))) {
            let why =
                "is in a Secret with AWS keys, which Leeboard would use and KEDA does not; give it its own Secret";
            trigger.no_native_form("queueURL", why);
        }
        if endpoint.is_some() {
            trigger
                .no_native_form("awsEndpoint", "needs keys in a Secret, as Leeboard's own identity goes only to AWS");
        }
    }
    let source = json!({
        "queue": queue,
        "region": trigger.text("awsRegion", &[Metadata, Auth]),
        "includeInFlight": trigger.settings.flag("scaleOnInFlight"),
        "includeDelayed": trigger.settings.flag("scaleOnDelayed"),
        "endpoint": endpoint,
        "roleArn": role,
        "authSecretRef": secret,
        "target": trigger.target("queueLength", Some("5"))?,
    });
    Some(json!({"type": "Sqs", "activation": trigger.settings.amount("activationQueueLength"), "sqs": source}))
}

fn has_keys(trigger: &QueueTrigger, secret: &str) -> bool {
    trigger.reveal(&SecretKey { name: secret.into(), key: "AWS_ACCESS_KEY_ID".into() }).is_ok()
}

/// Takes the keys if KEDA would use them, and returns the role to assume.
fn identity(trigger: &mut QueueTrigger) -> Option<String> {
    let pod_identity = trigger.pod_identity();
    let is_operators = trigger.one_of("identityOwner", &[Metadata], &["pod", "operator"]) == Some("operator");
    let of_workload = "the role is that of the workload's ServiceAccount; write it in podIdentity.roleArn";

    let role = match word(&pod_identity, "provider") {
        "aws" => {
            if pod_identity["identityOwner"] == "workload" {
                trigger.no_native_form("podIdentity.identityOwner", of_workload);
            }
            if !word(&pod_identity, "externalID").is_empty() {
                trigger.no_native_form("podIdentity.externalID", "Leeboard assumes a role without one");
            }
            match word(&pod_identity, "roleArn") {
                "" => trigger.text("awsRoleArn", &[Auth]),
                role => Some(role.into()),
            }
        }
        "" | "aws-eks" if is_operators => None,
        "" => trigger.text("awsRoleArn", &[Auth]).or_else(|| {
            take_keys(trigger);
            None
        }),
        provider => {
            let why = if provider == "aws-eks" { of_workload } else { "Leeboard has only aws" };
            trigger.no_native_form("podIdentity.provider", why);
            None
        }
    };
    // KEDA uses one identity, and passes over the settings of the others.
    trigger.ignore(KEYS);
    trigger.ignore("awsRoleArn");
    role
}

/// KEDA takes all keys from the TriggerAuthentication, or else all from the workload.
fn take_keys(trigger: &mut QueueTrigger) {
    let has_both = if trigger.secret("awsAccessKeyID;awsAccessKeyId", &[Auth], "AWS_ACCESS_KEY_ID") {
        trigger.secret("awsSessionToken", &[Auth], "AWS_SESSION_TOKEN");
        trigger.secret("awsSecretAccessKey", &[Auth], "AWS_SECRET_ACCESS_KEY")
    } else {
        trigger.secret("awsAccessKeyID", &[Metadata, Env], "AWS_ACCESS_KEY_ID")
            && trigger.secret("awsSecretAccessKey", &[Env], "AWS_SECRET_ACCESS_KEY")
    };
    if !has_both {
        trigger.no_native_form("its identity", "the input gives no pair of keys, no role and no podIdentity");
    }
}
