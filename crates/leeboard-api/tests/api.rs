//! What a PodScaler's metrics resolve to, and each way in which they are refused.

use jiff::SignedDuration;
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{PodScalerSpec, Scaler};
use leeboard_core::Quantity;
use leeboard_core::replicas::{BacklogTarget, MetricTarget};
use leeboard_metrics::sources::prometheus::PrometheusSpec;
use serde_json::{Value, json};

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn resolve(more: Value) -> Result<Scaler, Invalid> {
    let base = json!({"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 10, "zones": {}});
    let spec: PodScalerSpec = Invalid::parse("spec", &with(base, more).to_string())?;
    spec.resolve("shop/web".into(), &Default::default(), SignedDuration::from_secs(15))
}

/// A valid metric with this field, and then these changes to it.
fn metric(field: &str, changes: Value) -> Value {
    let base = match field {
        "prometheus" => json!({"url": "http://prometheus.test", "query": "up"}),
        "http" => json!({"url": "http://queue.test"}),
        "cloudWatch" => json!({"namespace": "AWS/SQS", "metricName": "Depth"}),
        "schedule" => json!({"start": "0 8 * * *", "end": "0 18 * * *", "replicas": 3}),
        _ => json!({"metric": {"name": "depth"}}),
    };
    let base = with(base, json!({"target": {"type": "AverageValue", "averageValue": 5}}));
    json!({"type": field[..1].to_uppercase() + &field[1..], field: with(base, changes)})
}

#[test]
fn every_spelling_of_the_placeholder_becomes_one_and_other_braces_stay() {
    for (query, expected) in [
        ("up{z='{{zone}}'}", "up{z='{{zone}}'}"),
        ("up{z='{{ example.com/rack }}',y='{{zone }}'}", "up{z='{{zone}}',y='{{zone}}'}"),
        ("up{z=~'a{2}}'}", "up{z=~'a{2}}'}"),
    ] {
        let metrics = [metric("prometheus", json!({"query": query}))];
        let scaler = resolve(json!({"zones": {"topologyKey": "example.com/rack"}, "metrics": metrics})).unwrap();
        let spec: &PrometheusSpec = (&*scaler.sources[0].spec as &dyn std::any::Any).downcast_ref().unwrap();
        assert_eq!((&*spec.query, scaler.sources[0].has_placeholder), (expected, expected.contains("zone")));
    }
}

#[test]
fn a_metrics_options_reach_the_policy() {
    let target = json!({"type": "Utilization", "averageUtilization": 80});
    let one = metric("prometheus", json!({"measures": {"resource": "cpu", "unit": "1m"}, "target": target}));
    let one = with(one, json!({"onNoData": "Zero", "activation": 0.0004, "interval": "10m"}));
    let scaler = resolve(json!({"minReplicas": 0, "metrics": [one.clone(), one]})).unwrap();
    let metric = &scaler.policy.metrics[1];
    assert_eq!((&*metric.name, metric.no_data_is_zero), ("prometheus#1", true));
    assert_eq!((metric.activation, metric.max_age), (Quantity::from_nanos(400_000), SignedDuration::from_mins(13)));
    assert_eq!(scaler.sources[1].unit, Quantity::from_millis(1));
}

#[test]
fn a_refused_metric_names_its_field() {
    let value = json!({"type": "Value", "value": 1});
    for (kind, changes, field) in [
        ("prometheus", json!({"query": "{{region}}"}), "query"),
        ("prometheus", json!({"query": "{{zone}}", "zoneLabel": "z"}), "zoneLabel"),
        ("prometheus", json!({"podLabel": "p", "zoneLabel": "z"}), "zoneLabel"),
        ("prometheus", json!({"podLabel": "p", "target": value}), "target"),
        ("prometheus", json!({"url": "prometheus:9090"}), "url"),
        ("http", json!({"url": "http://me:secret@queue.test"}), "url"),
        ("http", json!({"headers": {"X": "a\nb"}}), "headers.X"),
        ("http", json!({"timeout": "0"}), "timeout"),
        ("http", json!({"timeout": "61s"}), "timeout"),
        ("http", json!({"target": {"type": "Utilization", "averageUtilization": 80}}), "target"),
        ("http", json!({"target": {"type": "Utilization", "value": 1, "averageValue": 1}}), "target"),
        ("http", json!({"target": {"type": "Value", "value": 0}}), "target.value"),
        ("pods", json!({"target": value}), "target"),
        ("pods", json!({"metric": {"name": "{{zone}}"}}), "metric"),
        ("external", json!({"metric": {"name": "{{zone}}"}, "zoneLabel": "z"}), "zoneLabel"),
        ("cloudWatch", json!({"expression": "SELECT 1"}), "expression"),
        ("cloudWatch", json!({"namespace": null}), "metricName"),
        ("cloudWatch", json!({"period": "90s"}), "period"),
        ("cloudWatch", json!({"delay": "25h"}), "delay"),
        ("cloudWatch", json!({"endpoint": "http://aws.test"}), "endpoint"),
        ("cloudWatch", json!({"endpoint": "aws", "authSecretRef": {"name": "aws"}}), "endpoint"),
        ("cloudWatch", json!({"dimensions": {"Zone": "{{az}}"}}), "dimensions.Zone"),
        ("schedule", json!({"start": "0 0 8 * * *"}), "start"),
        ("schedule", json!({"start": "0 8 30 2 *"}), "start"),
        ("schedule", json!({"end": "0 8 * * *"}), "end"),
        ("schedule", json!({"timeZone": "Berlin"}), "timeZone"),
    ] {
        let invalid = resolve(json!({"metrics": [metric(kind, changes.clone())]})).expect_err(&changes.to_string());
        assert_eq!(invalid.field, format!("spec.metrics[0].{kind}.{field}"), "{invalid}");
    }
}

#[test]
fn a_refused_spec_names_its_field() {
    let named = with(metric("http", json!({})), json!({"name": "queue"}));
    let zonal = metric("http", json!({"url": "http://queue.test/{{zone}}"}));
    for (spec, field) in [
        (json!({"interval": "99ms"}), "spec.interval"),
        (json!({"minReplicas": 11}), "spec.minReplicas"),
        (json!({"minReplicas": 0}), "spec.minReplicas"),
        (json!({"minReplicas": 0, "metrics": [metric("prometheus", json!({"podLabel": "p"}))]}), "spec.minReplicas"),
        (json!({"metrics": [{"type": "Http"}]}), "spec.metrics[0].type"),
        (json!({"metrics": [named, named]}), "spec.metrics[1].name"),
        (json!({"zones": null, "metrics": [zonal]}), "spec.metrics[0].http.url"),
    ] {
        assert_eq!(resolve(spec).expect_err(field).field, field);
    }
}

fn expression(cel: &str) -> Value {
    json!({"type": "Expression", "expression": {"cel": cel}})
}

#[test]
fn a_refused_scale_in_names_its_field() {
    let by = |ranker: Value| json!({"rankBy": [ranker]});
    for (scale_in, field) in [
        (json!({"holdAbove": 0}), "holdAbove"),
        (json!({"rankBy": [expression("1")], "maxHold": "1h"}), "maxHold"),
        (by(json!({"type": "Resource"})), "rankBy[0].type"),
        (by(expression("replicas")), "rankBy[0].expression.cel"),
        (by(json!({"type": "Webhook", "webhook": {"url": "ranker"}})), "rankBy[0].webhook.url"),
        (by(json!({"type": "Prometheus", "prometheus": {"url": "p", "query": "up"}})), "rankBy[0].prometheus.url"),
        (by(json!({"type": "PodHttp", "podHttp": {"port": 80, "timeout": "61s"}})), "rankBy[0].podHttp.timeout"),
    ] {
        assert_eq!(resolve(json!({"scaleIn": scale_in})).expect_err(field).field, format!("spec.scaleIn.{field}"));
    }
}

#[test]
fn refused_logic_of_the_users_own_names_its_field() {
    let unnamed = metric("http", json!({"target": null}));
    let hook = |url| json!({"type": "Webhook", "name": "brain", "webhook": {"url": url}});
    for (metrics, field) in [
        (json!([unnamed]), "[0].http.target"),
        (json!([with(unnamed.clone(), json!({"name": "queue"}))]), ""),
        (json!([expression("1 +")]), "[0].expression.cel"),
        (json!([expression("metrics.queue")]), "[0].expression.cel"),
        (json!([expression("metrics.expression")]), "[0].expression.cel"),
        (json!([hook("http://brain.test"), expression("metrics.brain")]), "[1].expression.cel"),
        (json!([hook("brain")]), "[0].webhook.url"),
        (json!([hook("http://brain.test/{{zone}}")]), "[0].webhook"),
        (json!([expression("size('{{zone}}')")]), "[0].expression"),
        (json!([{"type": "PodHttp", "podHttp": {"port": 80, "path": "/{{zone}}"}}]), "[0].podHttp"),
        (
            json!([metric("podHttp", json!({"port": 80, "target": {"type": "Value", "value": 1}}))]),
            "[0].podHttp.target",
        ),
    ] {
        assert_eq!(resolve(json!({"metrics": metrics})).expect_err(field).field, format!("spec.metrics{field}"));
    }
}

#[test]
fn scale_to_zero_needs_an_expression_with_an_input_that_exists_without_pods() {
    let jobs = json!({"type": "PodHttp", "name": "jobs", "podHttp": {"port": 80}});
    let queue = with(metric("http", json!({"target": null})), json!({"name": "queue"}));
    let on = |cel| resolve(json!({"minReplicas": 0, "metrics": [jobs, queue, expression(cel)]}));
    assert_eq!(on("metrics.jobs").unwrap_err().field, "spec.minReplicas");
    assert!(on("metrics.jobs + metrics.queue").is_ok());
}

#[test]
fn a_backlog_target_takes_a_rate_and_two_minutes_unless_told_otherwise() {
    let target_of = |field, target: Value| {
        let scaler = resolve(json!({"metrics": [metric(field, json!({"target": target}))]}));
        scaler.map(|scaler| scaler.policy.metrics[0].target.clone()).map_err(|invalid| invalid.to_string())
    };
    let backlog = |seconds| {
        let drain_within = SignedDuration::from_secs(seconds);
        Ok(MetricTarget::Backlog(BacklogTarget { pod_rate: Quantity::from_millis(500), drain_within }))
    };
    for field in ["prometheus", "http", "external"] {
        assert_eq!(target_of(field, json!({"type": "Backlog", "podRate": 0.5})), backlog(120));
        assert_eq!(target_of(field, json!({"type": "Backlog", "podRate": "500m", "drainWithin": "20s"})), backlog(20));
    }
    for (field, target, problem) in [
        ("pods", json!({"type": "Backlog", "podRate": 5}), "Backlog needs one total"),
        ("http", json!({"type": "Backlog", "averageValue": 5}), "http.target.podRate: is missing"),
        ("http", json!({"type": "Backlog", "podRate": 5, "drainWithin": "0"}), "drainWithin: must be at least 1s"),
    ] {
        let refusal = target_of(field, target).unwrap_err();
        assert!(refusal.contains(problem), "{refusal}");
    }
}
