//! The `rabbitmq` trigger.

use serde_json::{Value, json};

use crate::import::{imported, refusal};

/// A ScaledObject with one trigger. Each parameter is in the Secret `login` under its own name, and that Secret is in
/// the input if it is given any `data`. The workload has the variable `FROM_SECRET`, and `PLAIN` with a password.
pub fn input(r#type: &str, metadata: Value, parameters: &[&str], data: Value) -> String {
    let object = |api_version: &str, kind: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "billing"}, "spec": spec});
    let trigger = json!({"type": r#type, "metadata": metadata, "authenticationRef": {"name": "billing"}});
    let scaled = json!({"scaleTargetRef": {"name": "billing"}, "triggers": [trigger]});
    let keys: Vec<_> = parameters.iter().map(|key| json!({"parameter": key, "name": "login", "key": key})).collect();
    let variables = json!([
        {"name": "FROM_SECRET", "valueFrom": {"secretKeyRef": {"name": "login", "key": "variable"}}},
        {"name": "PLAIN", "value": "amqp://ann:hunter2@mq"},
    ]);

    let mut items = vec![
        object("keda.sh/v1alpha1", "ScaledObject", scaled),
        object("keda.sh/v1alpha1", "TriggerAuthentication", json!({"secretTargetRef": keys})),
        object(
            "apps/v1",
            "Deployment",
            json!({"template": {"spec": {"containers": [{"name": "a", "env": variables}]}}}),
        ),
    ];
    if !data.is_null() {
        items.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data}));
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// `usual` with the fields of `changes`, of which a null removes one.
pub fn changed(usual: Value, changes: Value) -> Value {
    let mut fields = usual.as_object().unwrap().clone();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// The one metric, which shows no password.
pub fn metric_of(text: &str) -> Value {
    let (objects, notes) = imported(&["import"], text);
    assert!(!format!("{objects:?}{notes}").contains("hunter2"));
    assert!(notes.contains("Backlog"), "{notes}");
    objects[0]["spec"]["metrics"][0].clone()
}

pub fn asks_for_the_bridge(text: &str, cause: &str) {
    let message = refusal(&["import"], text);
    assert!(message.contains(cause) && message.contains("kubectl get hpa keda-hpa-billing"), "{cause}: {message}");
    assert!(!message.contains("hunter2"), "{message}");
}

fn rabbitmq(settings: Value, parameters: &[&str], data: Value) -> String {
    input("rabbitmq", changed(json!({"host": "https://mq", "queueName": "orders"}), settings), parameters, data)
}

#[test]
fn each_setting_keeps_kedas_meaning() {
    let target = |amount: &str| json!({"type": "AverageValue", "averageValue": amount});
    let usual = json!({"url": "https://mq", "queue": "orders", "target": target("20")});
    let url_under = |key: &str| json!({"url": null, "authSecretRef": {"name": "login", "keys": {"url": key}}});
    let pem =
        json!({"authSecretRef": {"name": "login", "keys": {"ca.crt": "ca", "tls.crt": "cert", "tls.key": "key"}}});
    let certificates = ["tls", "ca", "cert", "key"];

    let cases: [(Value, &[&str], Value, Value); 14] = [
        (json!({"protocol": "http", "pageSize": "5", "operation": "max"}), &[], Value::Null, json!({})),
        (json!({"queueLength": "7"}), &[], Value::Null, json!({"target": target("7")})),
        (json!({"mode": "QueueLength", "value": "2.5"}), &[], Value::Null, json!({"target": target("2.5")})),
        (json!({"excludeUnacknowledged": "true"}), &[], Value::Null, json!({"messages": "Ready"})),
        (json!({"vhostName": "/", "timeout": "1500"}), &[], Value::Null, json!({"vhost": "/", "timeout": "1500ms"})),
        (json!({"host": "amqp://mq", "unsafeSsl": "true"}), &[], Value::Null, json!({"url": "amqp://mq"})),
        // The metadata comes before the TriggerAuthentication.
        (json!({}), &["host"], Value::Null, json!({})),
        (json!({"host": null}), &["host", "protocol"], json!({"host": "amqp://ann:hunter2@mq"}), url_under("host")),
        (json!({"host": null, "hostFromEnv": "FROM_SECRET"}), &[], Value::Null, url_under("variable")),
        (json!({}), &["username", "password"], Value::Null, json!({"authSecretRef": {"name": "login"}})),
        (
            json!({}),
            &["vhostName"],
            Value::Null,
            json!({"authSecretRef": {"name": "login", "keys": {"vhost": "vhostName"}}}),
        ),
        (json!({}), &certificates, Value::Null, pem),
        (json!({}), &certificates, json!({"tls": "disable"}), json!({})),
        (json!({}), &["ca"], Value::Null, json!({})),
    ];
    for (settings, parameters, data, changes) in cases {
        let expected = json!({"type": "RabbitMq", "rabbitMq": changed(usual.clone(), changes)});
        assert_eq!(metric_of(&rabbitmq(settings, parameters, data)), expected);
    }
}

#[test]
fn a_pattern_that_matches_nothing_is_zero_as_in_keda() {
    for (operation, aggregate) in [("", Value::Null), ("max", json!("Max")), ("avg", json!("Mean"))] {
        let settings = json!({"useRegex": "true", "operation": operation, "activationValue": "3"});
        let metric = metric_of(&rabbitmq(settings, &[], Value::Null));

        assert_eq!(
            [&metric["onNoData"], &metric["activation"], &metric["rabbitMq"]["pattern"]],
            ["Zero", "3", "orders"]
        );
        assert_eq!(metric["rabbitMq"]["aggregate"], aggregate);
    }
}

#[test]
fn what_has_no_native_form_asks_for_the_bridge() {
    let (no_host, url) = (json!({"host": null}), json!({"host": "amqp://ann:hunter2@mq"}));
    let cases: [(Value, &[&str], Value, &str); 12] = [
        (json!({"mode": "MessageRate", "value": "5"}), &[], Value::Null, "only QueueLength"),
        (json!({"value": "5"}), &[], Value::Null, "mode: is missing"),
        (json!({"mode": "QueueLength", "value": "5", "queueLength": "5"}), &[], Value::Null, "cannot be given with"),
        (json!({"unsafeSsl": "true"}), &[], Value::Null, "always verifies"),
        (json!({}), &["tls", "cert", "key", "keyPassword"], Value::Null, "not encrypted"),
        (json!({}), &["oauthTokenURI", "clientID", "clientSecret"], Value::Null, "oauthTokenURI"),
        (json!({}), &["password"], Value::Null, "together with username"),
        (no_host.clone(), &[], Value::Null, "host: is missing"),
        (json!({"host": null, "hostFromEnv": "PLAIN"}), &[], Value::Null, "move it to a Secret"),
        (json!({"host": null, "useRegex": "true"}), &["host"], url.clone(), "needs the management API"),
        (no_host.clone(), &["host", "username", "password"], url, "a login of its own"),
        (no_host, &["host"], json!({"host": "amqps://ann:hunter2@mq?cacertfile=/ca.pem"}), "names a file"),
    ];
    for (settings, parameters, data, cause) in cases {
        asks_for_the_bridge(&rabbitmq(settings, parameters, data), cause);
    }
}

#[test]
fn a_password_in_the_trigger_is_never_printed() {
    let message = refusal(&["import"], &rabbitmq(json!({"host": "amqp://ann:hunter2@mq"}), &[], Value::Null));
    assert!(message.contains("Secret") && !message.contains("hunter2"), "{message}");
}
