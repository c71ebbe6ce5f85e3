//! The `kafka` and `apache-kafka` triggers.

use serde_json::{Value, json};

use crate::import::{imported, refusal};

/// Each parameter is in the Secret `kafka` under its own name. That Secret is in the input if it is given any `data`.
fn input(r#type: &str, settings: Value, parameters: &[&str], data: Value) -> String {
    let object = |kind: &str, spec: Value| json!({"apiVersion": "keda.sh/v1alpha1", "kind": kind, "metadata": {"name": "billing"}, "spec": spec});
    let mut metadata = json!({"bootstrapServers": "a:9092, b:9092", "consumerGroup": "billing", "topic": "orders"});
    metadata.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let trigger = json!({"type": r#type, "metadata": metadata, "authenticationRef": {"name": "billing"}});
    let keys: Vec<_> = parameters.iter().map(|key| json!({"parameter": key, "name": "kafka", "key": key})).collect();

    let mut items = vec![
        object("ScaledObject", json!({"scaleTargetRef": {"name": "billing"}, "triggers": [trigger]})),
        object("TriggerAuthentication", json!({"secretTargetRef": keys})),
    ];
    if !data.is_null() {
        items.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "kafka"}, "stringData": data}));
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

#[test]
fn each_setting_keeps_kedas_meaning() {
    let plain = json!({
        "addresses": ["a:9092", "b:9092"], "group": "billing", "topics": ["orders"],
        "target": {"type": "AverageValue", "averageValue": "10"},
    });
    let secret = json!({"name": "kafka"});
    let pem = json!({"name": "kafka", "keys": {"ca.crt": "ca", "tls.crt": "cert", "tls.key": "key"}});

    let cases: [(Value, &[&str], Value); 12] = [
        (json!({"version": "2.8.0", "fullMetadata": "false"}), &[], json!({})),
        (json!({"lagThreshold": "50"}), &[], json!({"target": {"type": "AverageValue", "averageValue": "50"}})),
        (
            json!({"topic": "a, b", "partitionLimitation": "5,1-3"}),
            &[],
            json!({"topics": ["a", "b"], "partitions": [1, 2, 3, 5]}),
        ),
        (json!({"topic": "", "partitionLimitation": "1"}), &[], json!({"topics": null})),
        (
            json!({"offsetResetPolicy": "earliest", "scaleToZeroOnInvalidOffset": "true"}),
            &[],
            json!({"offsetReset": "Earliest", "ignoreUncommitted": true}),
        ),
        (
            json!({"excludePersistentLag": "true", "allowIdleConsumers": "true"}),
            &[],
            json!({"stuckAfter": "30s", "allowIdleConsumers": true}),
        ),
        (json!({"limitToPartitionsWithLag": "true"}), &[], json!({"onlyPartitionsWithLag": true})),
        (
            json!({"ensureEvenDistributionOfPartitions": "true", "allowIdleConsumers": "true"}),
            &[],
            json!({"divideEvenly": true}),
        ),
        (json!({}), &["username", "password", "ca"], json!({})),
        (json!({}), &["sasl", "tls", "username", "password"], json!({"authSecretRef": secret})),
        (
            json!({"sasl": "scram_sha512"}),
            &["username", "password"],
            json!({"sasl": "ScramSha512", "tls": false, "authSecretRef": secret}),
        ),
        (json!({"tls": "enable"}), &["ca", "cert", "key"], json!({"tls": true, "sasl": "None", "authSecretRef": pem})),
    ];
    for (index, (settings, parameters, changes)) in cases.into_iter().enumerate() {
        let mut expected = plain.as_object().unwrap().clone();
        expected.extend(changes.as_object().unwrap().clone());
        expected.retain(|_, value| !value.is_null());

        let r#type = ["kafka", "apache-kafka"][index % 2];
        let (objects, notes) = imported(&["import"], &input(r#type, settings, parameters, Value::Null));
        assert_eq!(objects[0]["spec"]["metrics"], json!([{"type": "Kafka", "kafka": expected}]), "{notes}");
    }

    let text = input("kafka", json!({"activationLagThreshold": "3"}), &[], Value::Null);
    assert_eq!(imported(&["import"], &text).0[0]["spec"]["metrics"][0]["activation"], "3");
}

#[test]
fn what_has_no_native_form_asks_for_the_bridge() {
    let cases: [(Value, &[&str], Value, &str); 8] = [
        (json!({"sasl": "gssapi"}), &["username", "keytab"], Value::Null, "sasl: Leeboard has only"),
        (json!({}), &["sasl", "password"], json!({"sasl": "oauthbearer", "password": "hunter2"}), "Leeboard has only"),
        (json!({}), &["sasl", "password", "oauthTokenEndpointUri"], Value::Null, "oauthTokenEndpointUri"),
        (json!({"awsRegion": "eu-west-1"}), &["sasl", "tls"], Value::Null, "awsRegion"),
        (json!({"tls": "enable", "unsafeSsl": "true"}), &[], Value::Null, "always verifies"),
        (json!({"tls": "enable"}), &["cert", "key", "keyPassword"], Value::Null, "not encrypted"),
        (json!({"sasl": "plaintext"}), &["username"], Value::Null, "password: is missing"),
        (json!({"partitionLimitation": "0-5000"}), &[], Value::Null, "up to 1000"),
    ];
    for (settings, parameters, data, cause) in cases {
        let message = refusal(&["import"], &input("kafka", settings, parameters, data));
        assert!(message.contains(cause) && message.contains("kubectl get hpa keda-hpa-billing"), "{cause}: {message}");
        assert!(!message.contains("hunter2"));
    }
}

#[test]
fn a_password_that_the_input_does_not_show_is_not_called_missing() {
    let text = input("kafka", json!({"sasl": "plaintext"}), &["username", "password"], Value::Null);
    let message = refusal(&["import"], &text.replace("secretTargetRef", "env"));

    assert!(message.contains("password: Deployment billing is not in the input"), "{message}");
    assert!(!message.contains("is missing"), "{message}");
}
