use leeboard_core::Quantity;
use serde_json::{Value, json};

use super::*;
use crate::readers;
use leeboard_net::http::Reply;

fn read(body: Value) -> Result<Quantity, Note> {
    Ok(readers::prometheus(&Reply::new(StatusCode::OK, body.to_string().into_bytes()), &[])?.value)
}

fn result(kind: &str, result: Value) -> Value {
    json!({"status": "success", "data": {"resultType": kind, "result": result}})
}

#[test]
fn a_zone_name_with_quotes_stays_text() {
    let fill = |query: &str, zone| with_zone(&query.replace('Z', ZONE), zone);
    assert_eq!(fill(r#"up{zone="Z"}"#, "eu-1.a"), r#"up{zone="eu-1.a"}"#);
    for quote in ['"', '\'', '`'] {
        let text = r"a\U00000022\U00000027\U00000060\U0000005c\U0000000a\U0000007d";
        assert_eq!(fill(&format!("up{{z={quote}Z{quote}}}"), "a\"'`\\\n}"), format!("up{{z={quote}{text}{quote}}}"));
    }
    assert_eq!(fill("# it's\nup{a='\\'', z=~`Z`, y=`Z`}", "a.b"), "# it's\nup{a='\\'', z=~`a\\x{2e}b`, y=`a.b`}");
    assert_eq!(fill(r#"up{z=~ "Z"}"#, "a|b"), r#"up{z=~ "a\U0000005cx\U0000007b7c\U0000007db"}"#);
}

#[test]
fn the_base_keeps_its_path_and_parameters() {
    assert_eq!(query_url("http://host/", None), "http://host/api/v1/query");
    let base = "http://host/prometheus/?dedup=true#top";
    assert_eq!(query_url(base, None), "http://host/prometheus/api/v1/query?dedup=true");
    assert_eq!(query_url(base, Some("query=up")), "http://host/prometheus/api/v1/query?query=up&dedup=true");
}

#[test]
fn a_float_is_read_as_the_nearest_quantity() {
    for (float, quantity) in [("2.1000000000000005", "2100m"), ("4e-04", "400u"), ("1e+06", "1M")] {
        assert_eq!(read(result("scalar", json!([1.5, float]))), Ok(quantity.parse().unwrap()));
    }
}

#[test]
fn each_unusable_result_has_its_reason_and_none_is_quoted() {
    let with = |key: &str, value| {
        let mut body = result("scalar", json!([1, "1"]));
        body[key] = value;
        body
    };
    let series = |pod| json!({"metric": {"job": "private", "pod": pod, "private text": pod}, "value": [1, "1"]});
    for (body, reason) in [
        (result("vector", json!([])), Reason::NoData),
        (result("scalar", json!([1, "+Inf"])), Reason::NotFinite),
        (result("scalar", json!([1, "private"])), Reason::BadReply),
        (result("matrix", json!([])), Reason::BadReply),
        (result("vector", json!([{"metric": {}, "histogram": [1, {}]}])), Reason::BadReply),
        (result("vector", json!([series("private-1"), series("private-2")])), Reason::SeveralSeries),
        (json!({"status": "error", "error": "private"}), Reason::SourceFailed),
        (with("status", json!("error")), Reason::SourceFailed),
        (with("warnings", json!(["private store is down"])), Reason::PartialData),
        (with("isPartial", json!(true)), Reason::PartialData),
    ] {
        let note = read(body).unwrap_err();
        assert!(note.reason == reason && !note.message.contains("private"), "{note}");
    }
    assert_eq!(read(with("warnings", json!(["PromQL info: metric might not be a counter"]))), Ok(Quantity::ONE));
}

#[test]
fn the_count_of_omitted_warnings_is_no_warning_itself() {
    let with = |warnings: &[&str]| {
        let mut body = result("scalar", json!([1, "1"]));
        body["warnings"] = json!(warnings);
        read(body).map_err(|note| note.reason)
    };
    let remark = "PromQL warning: quantile value should be between 0 and 1, got 2";
    for line in ["3 more annotations omitted", "12 more warning annotations omitted", "1 more info annotations omitted"]
    {
        assert_eq!(with(&[remark, line]), Ok(Quantity::ONE), "{line}");
        assert_eq!(with(&["a store is down", line]), Err(Reason::PartialData), "{line}");
    }
    for line in ["3 more stores omitted", "a store is down; 3 more annotations omitted"] {
        assert_eq!(with(&[remark, line]), Err(Reason::PartialData), "{line}");
    }
}
