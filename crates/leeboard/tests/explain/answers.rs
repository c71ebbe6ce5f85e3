//! What is asked of the API server, and what becomes of each kind of answer.

use leeboard_core::Reason;
use leeboard_core::replicas::ReplicaDecision;
use serde_json::{Value, json};

use crate::server::{explain, explain_at, object};
use crate::world::{World, mins};

#[test]
fn any_spelling_of_a_kind_leads_to_one_get() {
    for (args, path) in [
        (&["PodScaler/web"][..], "namespaces/shop/podscalers/web"),
        (&["podscaler.leeboard.dev/web", "-n", "other"], "namespaces/other/podscalers/web"),
        (&["FLEETSCALERS/web"], "namespaces/shop/fleetscalers/web"),
        (&["nodescalers/web", "-n", "other"], "nodescalers/web"),
    ] {
        let run = explain(args, Some(200), &json!({"metadata": {"generation": 1}}));
        assert_eq!(run.asked, Some(format!("GET /apis/leeboard.dev/v1alpha1/{path} HTTP/1.1")), "{}", run.err);
        assert!(run.code == Some(0) && run.out.contains("Warning: the controller has never written"), "{}", run.out);
    }
}

#[test]
fn a_bad_subject_is_wrong_usage_and_asks_nothing() {
    for args in [&["web"][..], &["hpa/web"], &["podscaler/"], &["podscaler/a/b"], &["podscaler/a", "-n", ".."]] {
        let run = explain(args, Some(200), &json!({}));
        assert_eq!((run.code, run.asked), (Some(2), None), "{args:?}");
    }
}

#[test]
fn an_unseen_spec_and_an_old_decision_are_warned_of_in_both_formats() {
    let mut world = World::plain(2, 1.0);
    let mut body = object(&world.decide().decision);
    body["metadata"]["generation"] = 2.into();
    let run = |format| explain_at(&["podscaler/web", "-o", format], Some(200), &body, world.now + mins(90)).out;
    let text = run("text");
    assert!(text.contains("has not seen the latest spec") && text.contains("is 1h 30m old"), "{text}");
    let answer: Value = serde_json::from_str(&run("json")).unwrap();
    assert_eq!((&answer["decision"], &answer["ageSeconds"]), (&body["status"]["decision"], &json!(5400)));
    assert_eq!(answer["warnings"].as_array().unwrap().len(), 2);
}

#[test]
fn text_from_status_stays_text() {
    let note = Reason::SourceFailed.note("a\x1b[2J\u{9b}b\r\u{202e}c");
    let body = object(ReplicaDecision::blocked(note, Default::default()));
    for (format, shown) in [("text", r"a\u{1b}[2J\u{9b}b\r\u{202e}c"), ("json", r"a\u001b[2J\u009bb\r\u202ec")] {
        let out = explain(&["podscaler/web", "-o", format], Some(200), &body).out;
        assert!(out.contains(shown) && !out.contains('\x1b'), "{out}");
    }
}

#[test]
fn a_floor_of_a_later_version_is_still_shown() {
    let body = object(json!({"floors": [{"cause": "Later", "zone": "a", "replicas": 3}]}));
    let out = explain(&["podscaler/web"], Some(200), &body).out;
    assert!(out.contains("at least 3 replicas in a, since a rule that this version does not know"), "{out}");
}

#[test]
fn each_failure_names_its_fix() {
    for (status, body, fix) in [
        (Some(404), json!({"details": {"name": "web"}}), "there is no PodScaler shop/web"),
        (Some(404), json!("404 page not found"), "leeboard crds"),
        (Some(403), json!({"message": "forbidden"}), "`get` on podscalers.leeboard.dev"),
        (Some(401), json!({}), "log in again"),
        (Some(200), object(json!({"current": "many"})), "-o json"),
        (None, json!({}), "no answer in 1s"),
    ] {
        let timeout = if status.is_some() { "1m" } else { "1s" };
        let run = explain(&["podscaler/web", "--request-timeout", timeout], status, &body);
        assert!(run.code == Some(1) && run.out.is_empty() && run.err.contains(fix), "{}", run.err);
    }
}
