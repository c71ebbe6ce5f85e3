//! Ways in which users of other autoscalers have seen queue workers swing or run away.

use leeboard_core::replicas::Partitions;

use crate::queue_world::Queue;
use crate::world::{mins, requests_per_pod};

#[test]
fn slow_starts_swing_a_threshold_between_the_bounds_but_not_a_backlog_target() {
    let slow_starting = || {
        let mut queue = Queue::new(1, 7.5);
        queue.world.workload.startup = mins(3);
        queue
    };
    let mut threshold = slow_starting();
    threshold.world.policy.metrics = vec![requests_per_pod(50)];
    threshold.run(mins(60));
    let swings = threshold.run(mins(120));
    assert_eq!((swings.fewest, swings.most), (1, 100));

    let mut queue = slow_starting();
    queue.run(mins(60));
    let steady = queue.run(mins(120));
    assert!(steady.fewest >= 7 && steady.most <= 11, "{steady:?}");
}

#[test]
fn a_queue_that_is_empty_at_any_rate_does_not_send_the_count_to_the_minimum() {
    let mut queue = Queue::new(10, 10.0);
    for _ in 0..2 {
        let (rise, fall) = (queue.ramp(30.0, mins(180)), queue.ramp(10.0, mins(180)));
        assert!(rise.fewest.min(fall.fewest) >= 8 && rise.most.max(fall.most) <= 38, "{rise:?}, {fall:?}");
    }
}

#[test]
fn lag_that_jumps_with_each_commit_does_not_flap() {
    let mut queue = Queue::new(30, 30.0);
    queue.late_commit = 5.0;
    queue.run(mins(30));
    let stretch = queue.run(mins(240));
    // Fewer than one pod in two minutes, of thirty.
    assert!(stretch.fewest >= 28 && stretch.most <= 36 && stretch.starts < 120, "{stretch:?}");
}

#[test]
fn one_stuck_partition_does_not_drive_the_count_to_the_maximum() {
    let mut queue = Queue::new(8, 7.0);
    let mut most = 0;
    for _ in 0..24 * 60 {
        // An eighth of the load goes to the partition that no consumer gets past.
        queue.stuck_items += 75.0;
        queue.round();
        most = most.max(queue.pods());
    }
    assert!(queue.warns() && most <= 30 && queue.backlog == 0.0, "{most} pods, {} items", queue.backlog);
}

#[test]
fn lag_that_stands_still_does_not_drive_the_count_to_the_maximum() {
    let mut queue = Queue::new(4, 3.0);
    queue.stuck_items = 500_000.0;
    let stretch = queue.run(mins(360));
    assert!(queue.warns() && stretch.most <= 30 && queue.backlog == 0.0, "{stretch:?}");
}

#[test]
fn a_bottleneck_behind_the_workers_stops_the_scale_out() {
    let mut queue = Queue::new(4, 7.5);
    queue.useful_pods = 5;
    let stretch = queue.run(mins(360));
    assert!(queue.warns() && stretch.most <= 30 && queue.pods() >= 5, "{stretch:?}");
}

#[test]
fn the_last_few_partitions_get_their_pods_although_they_are_within_the_tolerance() {
    let mut queue = Queue::new(23, 23.5);
    queue.partitions = Some(Partitions { count: 24, caps_pods: true, divide_evenly: false });
    queue.backlog = 55_000.0;
    assert_eq!(queue.run(mins(1)).most, 24);
}

#[test]
fn pods_are_not_removed_below_the_arrivals_while_a_backlog_is_worked_off() {
    let mut queue = Queue::new(8, 7.5).timed((15, 120, Some(0)));
    queue.backlog = 20_000.0;
    for _ in 0..120 {
        queue.round();
        assert!(queue.pods() >= 8 || queue.backlog < 300.0, "{} pods, {} items", queue.pods(), queue.backlog);
    }
    assert!(queue.backlog < 600.0, "{} items", queue.backlog);
}

#[test]
fn a_step_that_the_partitions_cut_short_is_not_taken_for_pods_that_do_not_help() {
    let mut queue = Queue::new(8, 19.0);
    (queue.partitions, queue.backlog) =
        (Some(Partitions { count: 20, caps_pods: true, divide_evenly: true }), 30_000.0);
    let stretch = queue.run(mins(90));
    assert!(!stretch.warned && queue.pods() == 20, "{stretch:?}");
}

#[test]
fn an_idle_pipeline_meets_a_huge_spike_within_a_few_start_ups() {
    let mut queue = Queue::new(1, 0.1);
    queue.world.policy.max = 500;
    queue.run(mins(30));
    queue.arrivals = 300.0;
    let spike = queue.run(mins(5));
    assert!(!spike.warned && queue.pods() >= 300, "{spike:?}");
}

#[test]
fn load_near_the_partition_count_never_gets_one_pod_more() {
    let mut queue = Queue::new(4, 4.0);
    queue.partitions = Some(Partitions { count: 5, caps_pods: true, divide_evenly: false });
    for arrivals in [5.5, 4.0].repeat(5) {
        assert!(queue.ramp(arrivals, mins(10)).most <= 5);
    }
    assert_eq!(queue.pods(), 5);
}
