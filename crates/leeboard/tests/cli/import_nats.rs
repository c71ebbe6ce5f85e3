//! The `nats-jetstream` trigger.

use serde_json::{Value, json};

use crate::import_redis::{assert_needs_bridge, changed, input, metric, per_pod};

const ENDPOINT: &str = "natsServerMonitoringEndpoint";

fn trigger(settings: Value, parameters: &[&str]) -> String {
    let usual = json!({ENDPOINT: "nats.shop:8222", "account": "$G", "stream": "mail", "consumer": "senders"});
    input("nats-jetstream", changed(&usual, settings), parameters)
}

#[test]
fn each_setting_keeps_kedas_meaning() {
    let plain = json!({
        "addresses": ["nats.shop:8222"], "monitoring": {"account": "$G"}, "stream": "mail", "consumer": "senders",
        "target": per_pod("10"),
    });
    let secret = |keys: Value| json!({"name": "queue", "keys": keys});

    // Unlike in other triggers, a parameter wins over the metadata.
    let cases: [(Value, &[&str], Value); 6] = [
        (json!({"useHttps": "false"}), &[], json!({})),
        (json!({"lagThreshold": "50", "useHttps": "true"}), &[], json!({"target": per_pod("50"), "tls": true})),
        (json!({"accountID": "ASHOP"}), &["account"], json!({"monitoring": {"account": "ASHOP"}})),
        (json!({}), &["account"], json!({"monitoring": {}, "authSecretRef": {"name": "queue"}})),
        (
            json!({}),
            &["accountID"],
            json!({"monitoring": {}, "authSecretRef": secret(json!({"account": "accountID"}))}),
        ),
        (json!({}), &[ENDPOINT], json!({"addresses": null, "authSecretRef": secret(json!({"addresses": ENDPOINT}))})),
    ];
    for (settings, parameters, changes) in cases {
        let expected = json!({"type": "Nats", "nats": changed(&plain, changes)});
        assert_eq!(metric(&trigger(settings, parameters)).0, expected);
    }
    assert_eq!(metric(&trigger(json!({"activationLagThreshold": "3"}), &[])).0["activation"], "3");
}

#[test]
fn what_has_no_native_form_asks_for_the_bridge() {
    let cases: [(Value, &[&str], &str); 5] = [
        (json!({"account": null}), &[], "neither account nor accountID"),
        (json!({ENDPOINT: null}), &["account"], ENDPOINT),
        (json!({ENDPOINT: "admin:hunter2@nats:8222"}), &[], "move it to a Secret"),
        (json!({"consumer": "a.b"}), &[], "is not a NATS name"),
        (json!({}), &["token"], "the parameter token"),
    ];
    for (settings, parameters, cause) in cases {
        assert_needs_bridge(&trigger(settings, parameters), cause);
    }
}
