//! What the hub makes of a member's autoscaler: what it wants, whose it is, and what is worth an Event.

use jiff::{SignedDuration, Timestamp};
use leeboard_core::fleet::{
    FleetDecision, FleetOwnerMark, MemberAccount, MemberIdentity, OtherOwner, ReportedHpa, ReportedPodScaler, news,
};
use leeboard_core::{Quantity, Reason};
use serde_json::{Value, json};

#[test]
fn an_hpa_wants_its_desired_count_unless_a_bound_limits_that() {
    let hpa = |is_limited, is_capped, reading: Option<i64>| ReportedHpa {
        is_active: true,
        is_limited,
        is_capped,
        current_replicas: 10,
        desired_replicas: 9,
        readings: Vec::from_iter(reading.map(|reading| (Quantity::whole(reading), Quantity::whole(100)))),
    };
    let cases = [
        (ReportedHpa::default(), Err(Reason::NoData)),
        (hpa(false, false, Some(200)), Ok(9)),
        (hpa(true, true, Some(200)), Ok(20)),
        (hpa(true, false, Some(30)), Ok(3)),
        (hpa(true, true, Some(105)), Ok(11)),
        (hpa(true, false, Some(95)), Ok(10)),
        (hpa(true, true, None), Ok(9)),
    ];
    for (hpa, wanted) in cases {
        assert_eq!(hpa.wanted().map_err(|note| note.reason), wanted, "{hpa:?}");
    }
}

#[test]
fn a_pod_scaler_is_believed_while_its_status_is_current_and_it_reads_a_metric() {
    let (start, problem) = (Timestamp::UNIX_EPOCH, json!({"reason": "NoData", "message": ""}));
    let decision =
        |wanted: u32, proposal: Value| json!({"time": start, "wanted": wanted, "metrics": [{"proposals": [proposal]}]});
    let seven = decision(7, json!({"replicas": 7}));
    let (mut zoned, mut blocked) = (decision(5, json!({"zone": "a", "replicas": 4})), seven.clone());
    zoned["zones"] = json!([{"proposed": 2}, {"proposed": 1}]);
    blocked["blocked"] = problem.clone();

    // The decision, whether it is behind the spec, whether the hub has just written that, and its age.
    let cases = [
        (seven.clone(), false, false, 150, Ok(7)),
        (seven.clone(), false, false, 151, Err(Reason::StaleData)),
        (seven.clone(), true, false, 0, Err(Reason::StaleData)),
        (seven, true, true, 0, Ok(7)),
        (Value::Null, false, false, 0, Err(Reason::StaleData)),
        (blocked, false, false, 0, Err(Reason::NoData)),
        (decision(7, json!({"replicas": 7, "problem": problem})), false, false, 0, Err(Reason::NoData)),
        (decision(5, json!({"replicas": 2})), false, false, 0, Ok(2)),
        (zoned, false, false, 0, Ok(3)),
    ];
    for (decision, is_behind, just_written, age, wanted) in cases {
        let scaler = ReportedPodScaler {
            decision: serde_json::from_value(decision.clone()).ok(),
            is_behind,
            interval: SignedDuration::from_secs(30),
            min_replicas: 5,
        };
        let found = scaler.wanted(just_written, start + SignedDuration::from_secs(age));
        assert_eq!(found.map_err(|note| note.reason), wanted, "{decision} after {age}s");
    }
}

#[test]
fn a_fleet_takes_no_autoscaler_that_is_someone_elses() {
    let claim = |fleet, member, was_created| Some(FleetOwnerMark { fleet, member, was_created });
    let cases = [
        (false, None, None),
        (true, None, Some(OtherOwner::Creator)),
        (true, claim("web", "eu", false), Some(OtherOwner::Creator)),
        (true, claim("web", "eu", true), None),
        (false, claim("api", "eu", true), Some(OtherOwner::Fleet("api"))),
        (false, claim("web", "us", true), Some(OtherOwner::Member("us"))),
        (true, claim("web", "renamed", true), None),
    ];
    for (has_template, claim, owner) in cases {
        let place = MemberIdentity { fleet: "web", member: "eu", peers: &["eu".into(), "us".into()], has_template };
        assert_eq!(place.other_owner(claim), owner, "{claim:?}");
    }
}

#[test]
fn a_transfer_and_a_problem_are_each_news_once() {
    let member = MemberAccount {
        name: "eu".into(),
        problem: Some(Reason::MemberUnreachable.note("down")),
        ..MemberAccount::default()
    };
    let decision = FleetDecision {
        round_at: Some(Timestamp::UNIX_EPOCH),
        transfer: Some(Reason::ScaledOut.note("moved")),
        blocked: Some(Reason::Observing.note("no warning")),
        members: vec![member],
        ..FleetDecision::default()
    };
    let messages: Vec<String> =
        news(&decision, &FleetDecision::default()).into_iter().map(|note| note.message).collect();
    assert_eq!(messages, ["moved", "member eu: down"]);
    assert_eq!(news(&decision, &decision), []);
}
