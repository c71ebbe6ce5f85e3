//! What surrounds a plan: the time of the next round, stalls, the outcome of writes, and problems worth telling.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use leeboard_core::Reason;
use leeboard_core::expression::Expression;
use leeboard_core::replicas::{Metric, MetricTarget};
use leeboard_core::round::{
    ConflictRetries, KnownProblems, RoundFailure, StallDetector, finish, is_costly_to_compile, is_costly_to_decide,
    max_read_age, until_next_round,
};

use crate::world::{World, secs};

#[test]
fn a_namespaces_rounds_start_together_and_an_interval_apart() {
    let next = |namespace, now: Timestamp| now + until_next_round(namespace, secs(15), now);
    let first = next("shop", Timestamp::UNIX_EPOCH);
    for late in [0, 1, 7_000, 14_999] {
        assert_eq!(next("shop", first + SignedDuration::from_millis(late)), first + secs(15), "{late}");
    }
    assert_ne!(next("bank", Timestamp::UNIX_EPOCH), first);
}

#[test]
fn namespaces_start_their_rounds_at_each_tenth_of_a_second() {
    let start = |index| until_next_round(&format!("team-{index}"), secs(1), Timestamp::UNIX_EPOCH).as_millis();
    let starts: std::collections::BTreeSet<u128> = (0..200).map(start).collect();
    assert!(starts.iter().copied().eq((100..=1_000).step_by(100)), "{starts:?}");
}

#[test]
fn conflicts_are_retried_five_times_in_a_row_with_growing_pauses() {
    let mut retries = ConflictRetries::default();
    let conflicts = [true, true, true, true, true, true, true, false, true];
    let pauses = conflicts.map(|had_conflict| retries.after_round(had_conflict).map(|pause| pause.as_millis()));
    assert_eq!(pauses, [Some(100), Some(200), Some(400), Some(800), Some(1600), None, None, None, Some(100)]);
}

#[test]
fn a_gap_is_a_stall_if_it_outlasts_the_window_and_two_usual_gaps() {
    let (interval, window) = (Duration::from_secs(10), Duration::from_secs(60));
    let cases = [
        ([10, 80, 10], [false, false, false]),
        ([10, 81, 10], [false, true, false]),
        ([100, 100, 261], [true, false, true]),
    ];
    for (gaps, stalls) in cases {
        let (mut detector, mut now) = (StallDetector::default(), Instant::now());
        detector.observe(interval, window, now);
        let is_stall = |gap| {
            now += Duration::from_secs(gap);
            detector.observe(interval, window, now);
            detector.take_stall()
        };
        assert_eq!(gaps.map(is_stall), stalls, "{gaps:?}");
    }

    let mut detector = StallDetector::default();
    detector.miss_round();
    assert_eq!([detector.take_stall(), detector.take_stall()], [true, false]);
}

#[test]
fn only_a_write_that_is_known_to_have_landed_shows_as_an_action() {
    let (error, budget) = (Reason::ApiError, Reason::DisruptionBudget);
    // The outcome, then what blocks, what is waited for, and whether the old count would now be a surprise.
    let cases = [
        (Ok(()), None, None, true),
        (Err(RoundFailure::Refused(error.note(""))), Some(error), None, false),
        (Err(RoundFailure::Refused(budget.note(""))), None, Some(budget), false),
        (Err(RoundFailure::Unanswered(error.note(""))), Some(error), None, false),
    ];
    for (written, blocked, waiting, is_surprise) in cases {
        let mut world = World::plain(2, 4.0);
        let mut plan = world.decide().clone();
        assert!(plan.action.is_some());
        plan.decision.waiting = None;
        assert!(
            finish(&world.policy, plan.clone(), Err(RoundFailure::Outdated), &mut world.memory, world.now).is_none()
        );

        let round = finish(&world.policy, plan, written.clone(), &mut world.memory, world.now).unwrap();
        assert_eq!((round.has_scaled, round.decision.action.is_some()), (written.is_ok(), written.is_ok()));
        assert_eq!(round.decision.blocked.map(|note| note.reason), blocked);
        assert_eq!(round.decision.waiting.map(|wait| wait.note.reason), waiting);
        assert_eq!(world.memory.is_surprised_by(2), is_surprise, "{written:?}");
    }
}

#[test]
fn a_problem_is_fresh_once_for_as_long_as_it_lasts() {
    let (error, no_data) = (Reason::ApiError, Reason::NoData);
    let rounds: [(&[Reason], &[Reason]); 4] = [
        (&[error, error, Reason::Ready], &[error]),
        (&[error, no_data], &[no_data]),
        (&[no_data], &[]),
        (&[error, no_data], &[error]),
    ];
    let mut known = KnownProblems::default();
    for (reasons, expected) in rounds {
        let fresh = known.fresh(reasons.iter().map(|reason| reason.note("")));
        assert_eq!(fresh.iter().map(|note| note.reason).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn only_long_or_often_evaluated_expressions_are_costly() {
    assert_eq!([0, 256, 257].map(is_costly_to_compile), [false, false, true]);

    let mut policy = World::plain(2, 1.0).policy;
    assert!(!is_costly_to_decide(&policy, 100));
    policy.metrics.push(Metric::new("formula", MetricTarget::Expression(Expression::for_count("1").unwrap().into())));
    assert_eq!([0, 3, 100].map(|zones| is_costly_to_decide(&policy, zones)), [false, false, true]);
}

#[test]
fn a_round_shares_no_read_from_before_its_last_change_of_the_count() {
    let now = Timestamp::constant(1_800_000_000, 0);
    // The last is a time from a leader whose clock was ahead.
    for (scaled_ago, seconds) in [(None, 10), (Some(3), 3), (Some(0), 0), (Some(60), 10), (Some(-60), 10)] {
        let last_scale_time = scaled_ago.map(|ago| now - secs(ago));
        assert_eq!(max_read_age(secs(20), last_scale_time, now), Duration::from_secs(seconds), "{scaled_ago:?}");
    }
}
