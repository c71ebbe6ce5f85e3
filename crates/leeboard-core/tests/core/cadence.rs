//! When a PodScaler's status is written.

use jiff::Timestamp;
use leeboard_core::replicas::{MetricRecord, Proposal, ReplicaDecision, StatusCadence};
use leeboard_core::{Quantity, Reason};

fn reading(value: i64) -> ReplicaDecision {
    let mut proposal = Proposal::default();
    proposal.value = Some(Quantity::whole(value));
    ReplicaDecision {
        metrics: vec![MetricRecord { proposals: vec![proposal], ..Default::default() }],
        ..Default::default()
    }
}

/// The seconds at which status is written, after a first write at the first of them.
fn writes(seconds: impl IntoIterator<Item = i64>, decide: impl Fn(i64) -> ReplicaDecision) -> Vec<i64> {
    let at =
        |second| ReplicaDecision { time: Timestamp::from_second(1_800_000_000 + second).unwrap(), ..decide(second) };
    let mut seconds = seconds.into_iter();
    let (mut cadence, mut shown) = (StatusCadence::default(), at(seconds.next().unwrap()));
    let is_written = |second: &i64| {
        let is_due = cadence.is_due(&at(*second), &shown);
        if is_due {
            shown = at(*second);
        }
        is_due
    };
    seconds.filter(is_written).collect()
}

#[test]
fn jitter_is_written_once_a_minute() {
    assert_eq!(writes(0..150, |second| reading(100 + second % 11)), [60, 120]);
}

#[test]
fn a_reading_that_moves_now_and_then_is_written_at_once() {
    assert_eq!(writes(0..50, |second| reading(100 << second.clamp(20, 23))), [21, 22, 23]);
}

#[test]
fn in_quick_rounds_a_small_move_is_written_once_it_has_lasted_for_five_seconds() {
    let outliers = |second| reading(if second % 4 == 3 { 115 } else { 100 });
    assert_eq!(writes(0..70, outliers), [60]);
    assert_eq!(writes(0..50, |second| reading(if second >= 20 { 115 } else { 100 })), [24]);
    assert_eq!(writes([0, 5, 10, 15, 20], outliers), [15, 20]);
}

#[test]
fn a_reading_that_never_stops_moving_is_written_every_fifteen_seconds() {
    assert_eq!(writes(0..50, |second| reading(1 << second)), [1, 2, 3, 16, 31, 46]);
}

#[test]
fn at_the_default_interval_every_move_is_written() {
    let ticks: Vec<i64> = (0..40).map(|tick| tick * 15 - tick % 2).collect();
    assert_eq!(writes(ticks.clone(), |second| reading(1 << ((second + 1) / 15))), ticks[1..]);
}

#[test]
fn counts_reasons_and_actions_never_wait_for_a_noisy_reading() {
    let decide = |second: i64| ReplicaDecision {
        wanted: u32::from(second >= 5),
        limits: Vec::from_iter((second >= 7).then(|| Reason::TooManyReplicas.note(""))),
        action: (9..=10).contains(&second).then(|| Reason::ScaledOut.note("")),
        ..reading(1 << second)
    };
    assert_eq!(writes(0..15, decide), [1, 2, 3, 5, 7, 9, 10, 11]);
}

#[test]
fn a_clock_that_is_set_back_silences_nothing() {
    assert_eq!(writes([1000, 1001, 1002, 1003, 4, 5], |second| reading(1 << (second % 10))), [1001, 1002, 1003, 4, 5]);
}
