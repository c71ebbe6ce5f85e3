//! Each reader allocates of the order of its reply, whatever the reply is full of.

use leeboard_core::Quantity;
use leeboard_core::expression::Expression;
use leeboard_core::pod::Pod;
use leeboard_core::replicas::ResourceRequest;
use leeboard_metrics::readers;
use leeboard_net::http::Reply;

use crate::reply;

/// The most that `read` holds at once, in bytes.
fn peak<T>(read: impl FnOnce() -> T) -> usize {
    allocation_counter::measure(|| drop(read())).bytes_max as usize
}

/// About `size` bytes of `item`, with a number in place of each `#`.
fn many(item: &str, size: usize) -> String {
    let items: Vec<_> = (0..size / (item.len() + 1)).map(|n| item.replace('#', &n.to_string())).collect();
    items.join(",")
}

#[test]
fn a_number_beside_a_million_rows_is_read_in_a_few_bytes() {
    let reply = reply(200, format!(r#"{{"depth":1,"rows":[{}{{"a":7}}]}}"#, r#"{"a":0},"#.repeat(999_999)));
    for (pointer, value) in [("/depth", Some(1)), ("/rows/999999/a", Some(7)), ("/rows", None)] {
        let read = || readers::http(&reply, pointer).ok().map(|sample| sample.value);
        assert!(peak(|| assert_eq!(read(), value.map(Quantity::whole))) < 1024, "{pointer}");
    }
}

#[test]
fn no_reader_takes_many_times_the_size_of_its_reply() {
    type Read = fn(&Reply);
    const VECTOR: &str = r#"{"status":"success","data":{"resultType":"vector","result":[@]}}"#;
    const RESULT: &str = r#"{"MetricDataResults":[{"Id":"q0","StatusCode":"Complete","Values":[@]}]}"#;
    let prometheus: Read = |reply| {
        drop(readers::prometheus(reply, &[]));
        drop(readers::prometheus_by_zone(reply, "z", &[]));
        drop(readers::prometheus_by_pod(reply, "z", &["1"]));
    };
    let adapter: Read = |reply| {
        drop((readers::object(reply), readers::pods(reply, &["1"])));
        drop((readers::external(reply), readers::external_by_zone(reply, "z")));
    };
    let webhook: Read = |reply| drop((readers::webhook_count(reply, &["1"]), readers::webhook_ranks(reply, &["1"])));
    let aws: Read = |reply| drop((readers::cloudwatch(reply, &[]), readers::sts(reply, &[])));
    let resource: Read = |reply| {
        drop(readers::resource(reply, &Pod::default(), &ResourceRequest { resource: "cpu".into(), container: None }));
    };
    for (read, status, frame, item) in [
        (prometheus, 200, VECTOR, r##"{"metric":{"z":"#"},"value":[1,"1"]}"##),
        (prometheus, 200, VECTOR, "{}"),
        (prometheus, 200, &VECTOR.replace('@', r#"{},{"metric":{@}}"#), r##""a#":"""##),
        (prometheus, 200, &VECTOR.replace("[@]}", r#"[]},"warnings":[@]"#), r#""PromQL ""#),
        (prometheus, 400, r#"{"status":"error","errorType":"bad_data","error":"@"}"#, r"a\n"),
        (adapter, 200, r#"{"items":[@]}"#, r##"{"describedObject":{"name":"#"},"metricLabels":{"z":"#"},"value":1}"##),
        (adapter, 500, r#"{"kind":"Status","message":"no","details":{"causes":[@]}}"#, r#"{"a":0}"#),
        (webhook, 200, r#"{"zones":{@}}"#, r##""#":1"##),
        (webhook, 200, r#"{"costs":{@}}"#, r##""#":1"##),
        (webhook, 200, r#"{"targetReplicas":1,@}"#, r##""#":1"##),
        (aws, 200, RESULT, r#"{"a":0}"#),
        (aws, 200, r#"{"MetricDataResults":[@]}"#, r#"{"Id":"q#","StatusCode":""}"#),
        (aws, 400, "<ErrorResponse>@", "<a>"),
        (
            resource,
            200,
            r#"{"items":[@]}"#,
            r##"{"metadata":{"name":"#"},"containers":[{"name":"a","usage":{"cpu":1}}]}"##,
        ),
    ] {
        let reply = reply(status, frame.replace('@', &many(item, 256 << 10)));
        let (peak, size) = (peak(|| read(&reply)), reply.body.len());
        assert!(peak < 6 * size, "{peak} bytes for {size} of {frame} with {item}");
    }
}

#[test]
fn an_expression_that_would_multiply_a_pod_is_not_run() {
    let rank = |cel: &str, item: &str, size| {
        let pod = format!(r#"{{"metadata":{{"name":"web"}},"args":[{}]}}"#, many(item, size));
        let (reply, expression) = (reply(200, format!(r#"{{"items":[{pod}]}}"#)), Expression::for_rank(cel).unwrap());
        let mut is_ranked = false;
        let peak = peak(|| is_ranked = readers::pod_ranks(&reply, &["web"], &expression).unwrap()[0].is_ok());
        assert!(peak < 8 << 20, "{peak} bytes for {cel}");
        is_ranked
    };
    assert!(rank("pod.args.exists(x, x == 'b')", r#""a""#, 16 << 10));
    assert!(!rank("size(pod.args.map(x, pod))", r#""a""#, 16 << 10));
    assert!(!rank("size(pod.args)", r#"{"a":0}"#, 1 << 20));
}
