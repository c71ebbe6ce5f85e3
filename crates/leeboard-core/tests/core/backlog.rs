//! The `Backlog` target, as timelines of a queue and its workers.

use leeboard_core::replicas::{ProposalRule, Reading, Sample, StatusCadence};
use leeboard_core::{Quantity, Reason};
use proptest::prelude::Rng;

use crate::queue_world::{POD_RATE, Queue, backlog_metric};
use crate::world::{Source, World, mins, rng, secs};

/// The interval, `drainWithin` and the scale-down window, in seconds. The first are the defaults.
const TIMES: [(i64, i64, Option<i64>); 5] =
    [(15, 120, None), (1, 10, Some(2)), (1, 20, Some(2)), (1, 10, None), (1, 20, None)];

/// Eight pods that have kept up with arrivals for 7.5 for a while.
fn settled() -> Queue {
    let mut queue = Queue::new(8, 7.5);
    queue.run(mins(20));
    queue
}

fn stuck() -> Queue {
    let mut queue = settled();
    queue.useful_pods = 0;
    queue.run(mins(20));
    assert!(queue.warns());
    queue
}

#[test]
fn steady_arrivals_settle_near_what_they_need_at_any_time_scale() {
    for times @ (_, drain_within, window) in TIMES {
        // With no late commits, the queue reads exactly zero while the pods keep up.
        for (pods, late_commit) in [(1, 0.0), (10, 0.0), (1, drain_within as f64 / 24.0)] {
            let mut queue = Queue::new(pods, 7.5).timed(times);
            queue.late_commit = late_commit;
            let window = window.unwrap_or(300);
            let start = queue.run(secs(5 * drain_within + window));
            let later = queue.run(secs(40 * drain_within + 4 * window));
            let case = format!("{times:?} from {pods}, {late_commit} s late: {start:?}, {later:?}");
            assert!(start.most <= 16 && later.fewest >= 7 && later.most <= 10, "{case}");
            assert!(!start.warned && !later.warned, "{case}");
        }
    }
}

#[test]
fn ten_pods_fall_to_one_within_half_an_hour_of_the_last_arrival() {
    for minutes in [0, 30, 33, 36, 39, 42, 45] {
        let mut queue = Queue::new(10, 9.5);
        queue.run(mins(minutes));
        assert!(queue.pods() >= 9);
        queue.arrivals = 0.0;
        queue.run(mins(30));
        assert_eq!(queue.pods(), 1, "after {minutes} minutes of load");
    }
}

#[test]
fn a_few_items_that_never_go_do_not_keep_the_pods() {
    let mut queue = Queue::new(10, 0.0);
    queue.stuck_items = 30.0;
    queue.run(mins(30));
    assert_eq!(queue.pods(), 1);
}

#[test]
fn slow_jobs_that_are_counted_while_they_run_are_not_taken_for_waiting_ones() {
    let mut world = World::plain(10, 0.0);
    // Each job takes a minute, and six are always running.
    world.scale_on([(backlog_metric(1.0 / 60.0, mins(2)), Source::Total(6))]);
    world.run(mins(10));
    assert!(world.seen.writes.iter().all(|count| *count <= 10), "{:?}", world.seen.writes);
}

#[test]
fn a_surge_is_followed_without_a_warning() {
    for times @ (_, drain_within, _) in TIMES {
        for factor in [5.0, 10.0] {
            let mut queue = Queue::new(8, 7.5).timed(times);
            queue.world.policy.max = 300;
            queue.run(secs(10 * drain_within));
            queue.arrivals *= factor;
            // The policies of an explicit `behavior` allow one doubling in 15 s, however short the other times are.
            let surge = queue.run(secs(6 * drain_within + 90));
            let wait = queue.backlog / (queue.arrivals * POD_RATE);
            assert!(!surge.warned && wait < drain_within as f64 / 4.0, "{times:?} × {factor}: {surge:?}, {wait} s");
        }
    }
}

#[test]
fn a_steady_ramp_is_followed_without_a_warning_even_with_a_wrong_rate() {
    for minutes in [10, 30, 120] {
        for pod_rate in [POD_RATE / 2.0, POD_RATE, POD_RATE * 2.0] {
            let mut queue = Queue::new(8, 7.5);
            queue.world.policy.metrics = vec![backlog_metric(pod_rate, mins(2))];
            (queue.world.policy.max, queue.late_commit) = (300, 5.0);
            let ramp = queue.ramp(75.0, mins(minutes));
            let wait = queue.backlog / (75.0 * POD_RATE);
            // Pods of half the stated rate need a second `drainWithin`, which shows only on the steepest ramp.
            let longest = if minutes == 10 && pod_rate > POD_RATE { 180.0 } else { 120.0 };
            assert!(!ramp.warned && ramp.most < 130 && wait < longest, "{minutes} min, {pod_rate}: {ramp:?}, {wait} s");
        }
    }
}

#[test]
fn pods_that_are_faster_than_stated_and_slow_to_start_do_not_swing() {
    let mut queue = Queue::new(8, 15.0);
    queue.world.policy.metrics = vec![backlog_metric(POD_RATE / 2.0, mins(2))];
    (queue.world.workload.startup, queue.late_commit) = (mins(3), 5.0);
    queue.run(mins(60));
    let later = queue.run(mins(120));
    assert!(later.fewest >= 13 && later.most <= 24, "{later:?}");
}

#[test]
fn no_draw_of_late_commits_hides_the_effect_of_slow_pods_on_a_steep_ramp() {
    for seed in 0..30 {
        let mut queue = Queue::new(8, 7.5);
        queue.world.policy.metrics = vec![backlog_metric(POD_RATE * 2.0, mins(2))];
        queue.late_commit = 5.0;
        queue.world.rng = rng(seed);
        let ramp = queue.ramp(75.0, mins(10));
        assert!(!ramp.warned, "seed {seed}: {ramp:?}");
    }
}

#[test]
fn uneven_arrivals_do_not_pass_for_pods_that_help() {
    for seed in 0..10 {
        let mut queue = Queue::new(8, 7.5);
        let mut rng = rng(seed);
        queue.useful_pods = 0;
        for _ in 0..60 {
            queue.arrivals = 6.0 + 3.0 * f64::from(rng.next_u32()) / f64::from(u32::MAX);
            queue.round();
            assert!(queue.pods() <= 50, "seed {seed}: {} pods", queue.pods());
        }
        assert!(queue.warns(), "seed {seed}");
    }
}

#[test]
fn stuck_consumers_stay_far_under_the_maximum() {
    for times @ (_, drain_within, _) in TIMES {
        for (pods, arrivals, backlog) in [(1, 7.5, 0.0), (8, 7.5, 0.0), (1, 0.0, 1e6), (1, 7.5, 1e6)] {
            let mut queue = Queue::new(pods, arrivals).timed(times);
            (queue.useful_pods, queue.backlog) = (0, backlog);
            let first = queue.run(secs(8 * drain_within + 45));
            assert!(queue.warns(), "{times:?} from {pods}, {backlog}: {first:?}");
            let later = queue.run(secs(100 * drain_within));
            assert!(first.most.max(later.most) <= 40, "{times:?} from {pods}, {backlog}: {first:?}, {later:?}");
        }
    }
}

#[test]
fn pods_that_do_not_help_are_named_in_a_condition() {
    let queue = stuck();
    let conditions = queue.world.plan.decision.conditions();
    let limited = conditions.iter().find(|condition| condition.kind == "ScalingLimited").unwrap();
    assert!(limited.holds && limited.note.reason == Reason::PodsDoNotHelp && limited.note.reason.is_warning());
    assert!(limited.note.message.contains("metric jobs"), "{}", limited.note);
    assert_eq!((queue.world.proposal().rule, &queue.world.proposal().backlog), (ProposalRule::PodsDoNotHelp, &None));
}

#[test]
fn a_hold_ends_by_itself_when_the_pods_work_again() {
    for minutes in [0, 3, 7, 12, 60] {
        let mut queue = stuck();
        queue.run(mins(minutes));
        queue.useful_pods = u32::MAX;
        queue.run(mins(2));
        assert!(!queue.warns(), "after {minutes} more minutes");
        queue.run(mins(45));
        let later = queue.run(mins(30));
        assert!(later.fewest >= 7 && later.most <= 10 && !later.warned, "after {minutes} more minutes: {later:?}");
    }
}

#[test]
fn a_hold_ends_when_the_pods_work_again_under_a_load_that_hides_it() {
    let mut queue = stuck();
    queue.run(mins(10));
    // The backlog grows exactly as fast as before.
    (queue.useful_pods, queue.arrivals) = (u32::MAX, 7.5 + f64::from(queue.pods()));
    queue.run(mins(45));
    assert!(!queue.warns() && queue.backlog < 2000.0, "{} pods, {} items", queue.pods(), queue.backlog);
}

#[test]
fn arrivals_that_come_and_go_do_not_pass_for_pods_that_help() {
    let mut queue = stuck();
    for arrivals in [0.0, 7.5].repeat(10) {
        queue.arrivals = arrivals;
        let stretch = queue.run(mins(17));
        assert!(queue.warns() && stretch.most <= 60, "{stretch:?}");
    }
}

#[test]
fn restarts_do_not_walk_stuck_consumers_up_to_the_maximum() {
    let mut queue = stuck();
    queue.run(mins(10));
    for _ in 0..5 {
        queue.world.restart();
        let stretch = queue.run(mins(30));
        assert!(queue.warns() && stretch.most <= 40, "{stretch:?}");
    }
}

#[test]
fn pods_that_never_become_ready_are_not_multiplied() {
    let mut queue = Queue::new(2, 7.5);
    queue.world.workload.startup = mins(600);
    let stretch = queue.run(mins(120));
    assert_eq!((stretch.most, queue.world.proposal().rule), (16, ProposalRule::BacklogStep));
}

#[test]
fn a_burst_wakes_the_workers_which_drain_it_and_go_back_to_sleep() {
    let mut queue = Queue::new(1, 0.0);
    queue.world.policy.min = 0;
    queue.run(mins(10));
    assert_eq!(queue.pods(), 0);

    // Ten pods work this off in two minutes.
    queue.backlog = 6000.0;
    let burst = queue.run(mins(4));
    assert_eq!((burst.most, queue.backlog), (10, 0.0));
    queue.run(mins(6));
    assert_eq!(queue.pods(), 0);
}

#[test]
fn a_burst_on_busy_pods_is_not_taken_for_a_rate() {
    let mut queue = Queue::new(8, 9.0);
    queue.backlog = 600.0;
    queue.run(secs(45));
    queue.backlog += 6000.0;
    let burst = queue.run(mins(10));
    assert!(burst.most <= 24 && !burst.warned, "{burst:?}");
}

#[test]
fn workers_that_keep_their_queue_empty_are_not_put_to_sleep() {
    let mut queue = Queue::new(10, 7.5);
    queue.world.policy.min = 0;
    assert_eq!(queue.run(mins(120)).fewest, 7);
    queue.arrivals = 0.0;
    queue.run(mins(35));
    assert_eq!(queue.pods(), 0);
}

#[test]
fn old_and_repeated_samples_still_settle() {
    for (scrape_every, rounds_late) in [(30, 0), (60, 0), (0, 4), (0, 8)] {
        let mut queue = Queue::new(4, 7.5);
        (queue.scrape_every, queue.rounds_late) = (secs(scrape_every), rounds_late);
        let (start, later) = (queue.run(mins(40)), queue.run(mins(180)));
        let case = format!("every {scrape_every} s, {rounds_late} late: {start:?}, {later:?}");
        assert!(later.fewest >= 6 && later.most <= 11 && !start.warned && !later.warned, "{case}");
    }
}

#[test]
fn the_same_sample_again_changes_nothing() {
    let mut world = World::plain(8, 0.0);
    let sample = Sample::instant(Quantity::whole(1200), world.now);
    world.scale_on([(backlog_metric(POD_RATE, mins(2)), Source::Fixed(Reading::Total(sample)))]);
    world.run(mins(3));
    assert_eq!(world.seen.writes, [10]);
}

#[test]
fn a_restart_never_lowers_the_count() {
    for backlog in [0.0, 40.0, 400.0, 4000.0, 400_000.0] {
        for ready in [0, 10, 30] {
            let mut queue = Queue::new(ready, 7.5).timed((15, 120, Some(0)));
            queue.world.scale_by_hand(30);
            queue.world.restart();
            queue.backlog = backlog;
            queue.round();
            assert!(queue.world.proposal().replicas >= 30, "{backlog} items and {ready} ready");
        }
    }
}

#[test]
fn failed_readings_hold_the_count_and_their_time_does_not_count_as_quiet() {
    let mut queue = Queue::new(10, 0.0).timed((15, 120, Some(0)));
    queue.run(mins(1));
    queue.is_failing = true;
    let failing = queue.run(mins(60));
    assert_eq!((failing.fewest, failing.most, queue.world.reason()), (10, 10, Reason::SourceFailed));
    queue.is_failing = false;
    assert_eq!(queue.run(mins(5)).fewest, 10);
}

#[test]
fn readings_that_fail_every_other_round_still_follow_a_surge() {
    let mut queue = settled();
    queue.arrivals = 30.0;
    for round in 0..60 {
        queue.is_failing = round % 2 == 0;
        queue.round();
    }
    assert!((29..=50).contains(&queue.pods()) && queue.backlog < 2000.0, "{}, {}", queue.pods(), queue.backlog);
}

#[test]
fn each_zone_is_sized_from_its_own_queue() {
    let mut world = World::zoned(&[4, 4], &[]);
    world.policy.metrics = vec![backlog_metric(POD_RATE, mins(2))];
    let mut backlogs = [0, 0];
    for _ in 0..160 {
        world.sources = vec![Source::Zones(backlogs.map(Some).into())];
        world.act();
        for ((backlog, arrivals), ready) in backlogs.iter_mut().zip([860, 190]).zip(world.workload.ready()) {
            *backlog = (*backlog + arrivals - 75 * i64::from(ready)).max(0);
        }
        world.advance(secs(15));
    }
    assert!(matches!(world.split()[..], [11..=14, 2..=4]), "{:?}", world.split());
}

#[test]
fn the_record_has_the_arrivals_and_the_end_of_the_backlog_which_cause_no_status_write() {
    let mut queue = Queue::new(12, 7.5);
    (queue.world.policy.max, queue.backlog) = (12, 14_400.0);
    queue.run(mins(8));
    let estimate = **queue.world.proposal().backlog.as_ref().unwrap();
    assert!((37.0..38.0).contains(&estimate.arrivals.to_f64()), "{estimate:?}");
    // 12 pods gain 22.5 items a second on the 14,400.
    let left = estimate.drained_at.unwrap().duration_since(queue.world.now);
    assert!((secs(155)..secs(170)).contains(&left), "{left:#}");

    let shown = queue.world.plan.decision.clone();
    let mut next = shown.clone();
    next.metrics[0].proposals[0].backlog = Some(Box::default());
    assert!(!StatusCadence::default().is_due(&next, &shown));
}

#[test]
fn extreme_values_give_a_count_within_the_bounds() {
    for pod_rate in [1e-9, 1.0, 1e18] {
        let mut world = World::plain(3, 0.0);
        world.policy.metrics = vec![backlog_metric(pod_rate, secs(1))];
        for value in [i64::MAX, 0, i64::MIN, i64::MAX, i64::MAX - 1, 1].repeat(5) {
            world.sources = vec![Source::Total(value)];
            world.round();
            assert!((1..=200).contains(&world.workload.replicas));
        }
    }
}
