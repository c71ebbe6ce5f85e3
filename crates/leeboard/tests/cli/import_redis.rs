//! The `redis` family of triggers.

use serde_json::{Value, json};

use crate::import::{imported, refusal};

/// A ScaledObject with one trigger, whose parameters are in the Secret `queue` under their own names.
///
/// The workload has the variables `PLAIN` and `HOST` as text, and `HIDDEN` from that Secret's key `hidden`.
pub fn input(r#type: &str, metadata: Value, parameters: &[&str]) -> String {
    let object = |api_version: &str, kind: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "mailer"}, "spec": spec});
    let trigger = json!({"type": r#type, "metadata": metadata, "authenticationRef": {"name": "mailer"}});
    let keys: Vec<_> = parameters.iter().map(|key| json!({"parameter": key, "name": "queue", "key": key})).collect();
    let env = json!([
        {"name": "PLAIN", "value": "hunter2"},
        {"name": "HOST", "value": "from-env"},
        {"name": "HIDDEN", "valueFrom": {"secretKeyRef": {"name": "queue", "key": "hidden"}}},
    ]);
    let items = [
        object(
            "keda.sh/v1alpha1",
            "ScaledObject",
            json!({"scaleTargetRef": {"name": "mailer"}, "triggers": [trigger]}),
        ),
        object("keda.sh/v1alpha1", "TriggerAuthentication", json!({"secretTargetRef": keys})),
        object("apps/v1", "Deployment", json!({"template": {"spec": {"containers": [{"name": "app", "env": env}]}}})),
    ];
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// `usual` with the fields of `changes` in place of its own. A null removes one.
pub fn changed(usual: &Value, changes: Value) -> Value {
    let mut fields = usual.as_object().unwrap().clone();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

pub fn per_pod(amount: &str) -> Value {
    json!({"type": "AverageValue", "averageValue": amount})
}

/// The one metric of a trigger that needs no bridge, and the notes.
pub fn metric(text: &str) -> (Value, String) {
    let (objects, notes) = imported(&["import"], text);
    assert!(objects.len() == 1 && notes.contains("Backlog"), "{notes}");
    (objects[0]["spec"]["metrics"][0].clone(), notes)
}

pub fn assert_needs_bridge(text: &str, cause: &str) {
    let message = refusal(&["import"], text);
    assert!(message.contains(cause) && message.contains("kubectl get hpa keda-hpa-mailer"), "{cause}: {message}");
    assert!(!message.contains("hunter2"), "{message}");
}

fn list(r#type: &str, settings: Value, parameters: &[&str]) -> String {
    input(r#type, changed(&json!({"address": "redis:6379", "listName": "mail"}), settings), parameters)
}

/// Each case has settings, parameters, and how its metric differs from that of a plain list.
fn assert_lists(r#type: &str, cases: Vec<(Value, &[&str], Value)>) {
    let plain = json!({"addresses": ["redis:6379"], "key": "mail", "target": per_pod("5")});
    for (settings, parameters, changes) in cases {
        let expected = json!({"type": "Redis", "redis": changed(&plain, changes)});
        assert_eq!(metric(&list(r#type, settings.clone(), parameters)).0, expected, "{settings}");
    }
}

/// The fields of a metric that reads the Secret with these keys renamed, and takes no user and no TLS from it.
fn with_secret(keys: Value, changes: Value) -> Value {
    let mut fields = json!({"authSecretRef": changed(&json!({"name": "queue"}), json!({"keys": keys}))});
    (fields["tls"], fields["username"]) = (false.into(), "".into());
    fields.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    fields
}

#[test]
fn a_list_keeps_kedas_defaults_and_settings() {
    let settings = json!({"listLength": "20", "databaseIndex": "3", "enableTLS": "true"});
    let unused = json!({"username": "no-password", "sentinelMaster": "main", "unsafeSsl": "true"});
    let cases: Vec<(Value, &[&str], Value)> = vec![
        (json!({}), &[], json!({})),
        (settings, &[], json!({"target": per_pod("20"), "database": 3, "tls": true})),
        (unused, &["ca", "sentinelPassword"], json!({})),
        (json!({"listName": "{bull}:mail:wait"}), &[], json!({"key": "{bull}:mail:wait"})),
    ];
    assert_lists("redis", cases);
    assert_eq!(metric(&list("redis", json!({"activationListLength": "3"}), &[])).0["activation"], "3");
}

#[test]
fn addresses_come_from_each_place_that_keda_reads() {
    let in_secret = |keys: Value, port: Value| with_secret(keys, json!({"addresses": null, "port": port}));
    let cases: Vec<(Value, &[&str], Value)> = vec![
        (json!({"address": "redis:6379, other:6379"}), &[], json!({})),
        (json!({"host": "other", "port": "1"}), &[], json!({})),
        (json!({"address": null, "hostFromEnv": "HOST", "port": "1"}), &[], json!({"addresses": ["from-env:1"]})),
        (json!({"address": null, "host": "fd12::7", "port": "1"}), &[], json!({"addresses": ["[fd12::7]:1"]})),
        (json!({"address": null}), &["address"], in_secret(json!({"addresses": "address"}), Value::Null)),
        (json!({"address": null, "port": "1"}), &["host"], in_secret(json!({"addresses": "host"}), json!(1))),
        (
            json!({"address": null}),
            &["host", "port"],
            in_secret(json!({"addresses": "host", "ports": "port"}), Value::Null),
        ),
    ];
    assert_lists("redis", cases);

    let nodes = json!({"address": null, "hosts": "a, b", "ports": "1, 2", "databaseIndex": "3"});
    assert_lists("redis-cluster", vec![(nodes, &[], json!({"addresses": ["a:1", "b:2"]}))]);
}

#[test]
fn only_the_keys_that_keda_would_use_are_taken_from_the_secret() {
    let pem = json!({"ca.crt": "ca", "tls.crt": "cert", "tls.key": "key"});
    let cases: Vec<(Value, &[&str], Value)> = vec![
        (json!({}), &["password"], with_secret(Value::Null, json!({}))),
        (json!({}), &["username", "password"], with_secret(Value::Null, json!({"username": null}))),
        (json!({"username": "reader"}), &["password"], with_secret(Value::Null, json!({"username": "reader"}))),
        (json!({"passwordFromEnv": "HIDDEN"}), &["password"], with_secret(json!({"password": "hidden"}), json!({}))),
        (json!({}), &["tls", "ca", "cert", "key"], with_secret(pem, json!({"tls": null}))),
    ];
    assert_lists("redis", cases);

    let sentinel = |fields: Value| with_secret(Value::Null, json!({"sentinel": fields}));
    let cases: Vec<(Value, &[&str], Value)> = vec![
        (json!({"sentinelMaster": "main"}), &[], json!({"sentinel": {"master": "main"}})),
        (json!({"sentinelMaster": "main"}), &["sentinelPassword"], sentinel(json!({"master": "main", "username": ""}))),
        (json!({}), &["sentinelMaster", "sentinelUsername", "sentinelPassword"], sentinel(json!({}))),
    ];
    assert_lists("redis-sentinel", cases);
}

#[test]
fn a_stream_is_counted_as_its_settings_tell_keda_to() {
    let usual =
        json!({"addresses": "redis:6379", "stream": "mail", "sentinelMaster": "main", "activationLagCount": "2"});
    let pending = json!({"group": "all", "count": "Pending"});
    let lag = json!({"group": "all", "count": "Lag", "onMissingGroup": "Length"});
    let cases = [
        (json!({}), json!({}), "5"),
        (json!({"streamLength": "7", "pendingEntriesCount": "8", "lagCount": "9"}), json!({}), "7"),
        (json!({"consumerGroup": "all"}), pending.clone(), "5"),
        (
            json!({"consumerGroup": "all", "streamLength": "7", "pendingEntriesCount": "8", "lagCount": "0"}),
            pending,
            "8",
        ),
        (json!({"consumerGroup": "all", "pendingEntriesCount": "8", "lagCount": "9"}), lag, "9"),
    ];
    for r#type in ["redis-streams", "redis-cluster-streams", "redis-sentinel-streams"] {
        for (settings, stream, threshold) in &cases {
            let (metric, notes) = metric(&input(r#type, changed(&usual, settings.clone()), &[]));
            let sentinel = r#type.contains("sentinel").then(|| json!({"master": "main"}));
            let source =
                json!({"addresses": ["redis:6379"], "key": "mail", "stream": stream, "target": per_pod(threshold)});
            let source = changed(&source, json!({"sentinel": sentinel}));

            assert_eq!(metric, json!({"type": "Redis", "activation": "2", "redis": source}), "{settings}");
            assert_eq!(notes.contains("wake no pod"), stream["count"] == "Pending", "{notes}");
        }
    }
}

#[test]
fn what_has_no_native_form_asks_for_the_bridge() {
    let cases: [(Value, &[&str], &str); 11] = [
        (json!({"password": "hunter2"}), &[], "move it to a Secret"),
        (json!({"passwordFromEnv": "PLAIN"}), &[], "move it to a Secret"),
        (json!({"address": "redis://:hunter2@redis:6379"}), &[], "move it to a Secret"),
        (json!({"address": "/run/redis.sock"}), &[], "addresses[0]"),
        (json!({"address": null}), &["password"], "neither an address nor a host"),
        (json!({"address": null, "hosts": "a,b", "ports": "1"}), &[], "one port for each host"),
        (json!({"address": null, "host": "a", "portFromEnv": "PLAIN"}), &[], "must be numbers"),
        (json!({"address": null, "ports": "1,2"}), &["hosts"], "move the ports"),
        (json!({"enableTLS": "true", "unsafeSsl": "true"}), &[], "always verifies"),
        (json!({"enableTLS": "true"}), &["tls"], "cannot go with enableTLS"),
        (json!({}), &["tls", "cert", "key", "keyPassword"], "not encrypted"),
    ];
    for (settings, parameters, cause) in cases {
        assert_needs_bridge(&list("redis", settings, parameters), cause);
    }
    assert_needs_bridge(&list("redis-sentinel", json!({}), &["password"]), "sentinelMaster");
}
