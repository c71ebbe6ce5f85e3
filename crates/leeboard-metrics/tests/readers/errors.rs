//! A source's message is shown from its protocol's envelope, and from no other body.

use leeboard_core::Note;
use leeboard_metrics::readers;
use leeboard_net::http::Reply;
use serde_json::json;

use crate::reply;

const MESSAGE: &str = "no such\nthing for hunter2";

type Read = fn(&Reply) -> Note;

fn readers_with_envelopes() -> [(Read, String); 5] {
    let prometheus = json!({"status": "error", "errorType": "bad_data", "error": MESSAGE});
    let status = json!({"kind": "Status", "message": MESSAGE.replace("hunter2", "redis://:hunter2@queue")});
    let aws = json!({"__type": "ValidationError", "message": MESSAGE});
    let sts =
        format!("<ErrorResponse><Error><Code>AccessDenied</Code><Message>{MESSAGE}</Message></Error></ErrorResponse>");
    [
        (|reply| readers::prometheus(reply, &["hunter2".into()]).unwrap_err(), prometheus.to_string()),
        (|reply| readers::external(reply).unwrap_err(), status.to_string()),
        (|reply| readers::pods(reply, &[]).unwrap_err(), status.to_string()),
        (|reply| readers::cloudwatch(reply, &["hunter2".into()]).unwrap_err(), aws.to_string()),
        (|reply| readers::sts(reply, &["hunter2".into()]).unwrap_err(), sts),
    ]
}

#[test]
fn the_message_in_an_envelope_is_shown_on_one_line_without_secrets() {
    for (read, envelope) in readers_with_envelopes() {
        for status in [400, 403, 404, 422, 429, 500, 503] {
            let note = read(&reply(status, &envelope));
            assert!(note.message.contains("(no such thing for [redacted]);"), "{status}: {note}");
        }
    }
}

#[test]
fn no_other_body_is_shown() {
    for (read, _) in readers_with_envelopes() {
        for body in [
            "private".into(),
            "<html><Message>private</Message></html>".into(),
            json!({"status": "error", "error": "private", "message": "private"}).to_string(),
            json!({"kind": "Secret", "message": "private"}).to_string(),
            json!(["error", "private", "private"]).to_string(),
        ] {
            let note = read(&reply(500, &body));
            assert!(note.message.contains("HTTP 500") && !note.message.contains("private"), "{note}");
        }
    }
}
