//! One odd item in a list is a problem for its own pod or zone alone.

use leeboard_core::expression::Expression;
use leeboard_core::pod::Pod;
use leeboard_core::replicas::ResourceRequest;
use leeboard_core::{Quantity, Reason};
use leeboard_metrics::{Samples, readers};
use serde_json::{Value, json};

use crate::reply;

fn values(samples: Samples) -> Vec<Result<Quantity, Reason>> {
    samples.into_values().map(|sample| sample.map(|sample| sample.value).map_err(|note| note.reason)).collect()
}

fn cpu_of(name: &str, items: &[Value]) -> Result<Option<Quantity>, Reason> {
    let (pod, cpu) =
        (Pod { name: name.into(), ..Pod::default() }, ResourceRequest { resource: "cpu".into(), container: None });
    let sample = readers::resource(&reply(200, json!({"items": items})), &pod, &cpu);
    sample.map(|sample| sample.map(|sample| sample.value)).map_err(|note| note.reason)
}

fn usage(name: &str, cpu: &str) -> Value {
    let containers = json!([{"name": "app", "usage": {"cpu": cpu}}]);
    json!({"metadata": {"name": name}, "timestamp": "2026-01-01T00:00:00Z", "window": "15s", "containers": containers})
}

#[test]
fn in_pod_metrics() {
    for (field, value) in [
        ("/containers/0/usage/cpu", json!("lots")),
        ("/timestamp", json!("10000-01-01T00:00:00Z")),
        ("/window", json!("long")),
        ("/containers", json!({})),
    ] {
        let mut odd = usage("odd", "1");
        *odd.pointer_mut(field).unwrap() = value;
        let items = [odd, Value::Null, json!({}), usage("huge", "1e4294967299"), usage("web", "1")];
        assert_eq!([cpu_of("web", &items), cpu_of("odd", &items)], [Ok(Some(Quantity::ONE)), Err(Reason::BadReply)]);
    }
}

#[test]
fn a_negative_usage_is_no_sample() {
    assert_eq!(cpu_of("web", &[usage("web", "-40m")]), Ok(None));
}

#[test]
fn in_an_adapters_list() {
    let item = |name: &str, value: &str| json!({"describedObject": {"name": name}, "metricLabels": {"zone": name}, "value": value});
    let list = reply(200, json!({"items": [item("a", "lots"), item("b", "-9223372036854775808m"), item("c", "1")]}));
    let expected = [Err(Reason::BadReply), Err(Reason::NotFinite), Ok(Quantity::ONE)];
    assert_eq!(values(readers::pods(&list, &["a", "b", "c"]).unwrap()), expected);
    assert_eq!(values(readers::external_by_zone(&list, "zone").unwrap()), expected);
    assert_eq!(readers::external(&list).unwrap_err().reason, Reason::BadReply, "a sum needs every part");
}

#[test]
fn in_a_query_by_pod_and_a_webhooks_costs() {
    let series = |pod: &str, value: Value| json!({"metric": {"pod": pod}, "value": value});
    let result = json!({"resultType": "vector", "result": [series("odd", json!(7)), series("web", json!([1, "1"]))]});
    let vector = reply(200, json!({"status": "success", "data": result}));
    assert_eq!(values(readers::prometheus_by_pod(&vector, "pod", &["web"]).unwrap()), [Ok(Quantity::ONE)]);
    let costs = reply(200, json!({"costs": {"odd": "lots", "web": 1}}));
    assert_eq!(readers::webhook_ranks(&costs, &["web"]).unwrap()["web"].value, Quantity::ONE);
}

#[test]
fn in_the_pods_that_an_expression_ranks() {
    let deep = r#"{"f:a":"#.repeat(500) + "{}" + &"}".repeat(500);
    let odd = format!(r#"{{"metadata": {{"name": "odd", "managedFields": [{{"fieldsV1": {deep}}}]}}}}"#);
    let list = reply(200, format!(r#"{{"items": [{odd}, {{"metadata": {{"name": "web"}}}}]}}"#));
    let ranks = readers::pod_ranks(&list, &["odd", "web"], &Expression::for_rank("size(pod.metadata.name)").unwrap());
    assert_eq!(ranks.unwrap().into_iter().map(Result::ok).collect::<Vec<_>>(), [None, Some(Quantity::whole(3))]);
}
