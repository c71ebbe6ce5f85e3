//! The `postgresql` trigger.

use serde_json::{Value, json};

use crate::import::refusal;
use crate::import_rabbitmq::{asks_for_the_bridge, changed, input, metric_of};

const QUERY: &str = "SELECT ceil(count(*)::decimal / 16) FROM jobs WHERE state = 'queued';";

fn postgresql(settings: Value, parameters: &[&str], data: Value) -> String {
    let usual = json!({
        "query": QUERY, "targetQueryValue": "1.1",
        "host": "a, b", "port": "6432", "userName": "ann", "dbName": "shop", "sslmode": "verify-full",
    });
    input("postgresql", changed(usual, settings), parameters, data)
}

#[test]
fn each_setting_keeps_kedas_meaning() {
    let usual = json!({"query": QUERY, "target": {"type": "AverageValue", "averageValue": "1.1"}});
    let fields =
        json!({"addresses": ["a", "b"], "port": 6432, "username": "ann", "database": "shop", "sslMode": "VerifyFull"});
    let secret = |keys: Value| json!({"authSecretRef": changed(json!({"name": "login"}), json!({"keys": keys}))});
    let all = ["host", "port", "userName", "dbName", "sslmode", "password"];

    let cases: [(Value, &[&str], Value, Value); 6] = [
        (json!({}), &[], Value::Null, fields.clone()),
        (json!({}), &["password"], Value::Null, changed(fields.clone(), secret(Value::Null))),
        (
            json!({"passwordFromEnv": "FROM_SECRET"}),
            &[],
            Value::Null,
            changed(fields, secret(json!({"password": "variable"}))),
        ),
        // The TriggerAuthentication comes before the metadata, and a connection string before both.
        (json!({}), &all, json!({"sslmode": "require"}), secret(json!({"database": "dbName", "username": "userName"}))),
        (
            json!({}),
            &["connection", "password"],
            json!({"connection": "postgres://ann:hunter2@db"}),
            secret(Value::Null),
        ),
        (json!({"connectionFromEnv": "FROM_SECRET"}), &[], Value::Null, secret(json!({"connection": "variable"}))),
    ];
    for (settings, parameters, data, changes) in cases {
        let expected = json!({"type": "PostgreSql", "postgreSql": changed(usual.clone(), changes)});
        assert_eq!(metric_of(&postgresql(settings, parameters, data)), expected);
    }

    let text = postgresql(json!({"activationTargetQueryValue": "0.5"}), &[], Value::Null);
    assert_eq!(metric_of(&text)["activation"], "0.5");
}

#[test]
fn what_has_no_native_form_asks_for_the_bridge() {
    let connection = |more: &str| json!({"connection": format!("host=db user=ann password=hunter2 {more}")});
    let cases: [(Value, &[&str], Value, &str); 10] = [
        (json!({"host": null}), &["password"], Value::Null, "host: is needed"),
        (json!({"host": "/cloudsql/shop"}), &[], Value::Null, "not the address of a TCP server"),
        (json!({"port": "1,2"}), &[], Value::Null, "one port number"),
        (json!({"sslmode": "verify-ca"}), &[], Value::Null, "ca.crt"),
        (json!({}), &["sslmode"], json!({"sslmode": "hunter2"}), "one of libpq's"),
        (json!({"passwordFromEnv": "PLAIN"}), &[], Value::Null, "password: is plain text"),
        (json!({"connectionFromEnv": "PLAIN"}), &[], Value::Null, "connection: is plain text"),
        (json!({}), &["connection"], connection("sslrootcert=/ca.pem"), "names a file in sslrootcert"),
        (json!({}), &["connection"], connection("host=/cloudsql/shop"), "not the address of a TCP server"),
        (json!({}), &["connection"], connection("sslmode=verify-ca"), "ca.crt"),
    ];
    for (settings, parameters, data, cause) in cases {
        asks_for_the_bridge(&postgresql(settings, parameters, data), cause);
    }
}

/// KEDA passes over both in silence.
#[test]
fn a_password_in_the_metadata_is_named_and_never_printed() {
    for (name, text) in [("connection", "postgresql://ann:hunter2@db"), ("password", "hunter2")] {
        let message = refusal(&["import"], &postgresql(json!({name: text}), &[], Value::Null));
        assert!(message.contains(&format!("metadata.{name}")) && !message.contains("hunter2"), "{message}");
    }
}
