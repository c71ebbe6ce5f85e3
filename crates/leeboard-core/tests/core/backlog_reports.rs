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
fn load_near_the_partition_count_never_gets_one_pod_more() {
    let mut queue = Queue::new(4, 4.0);
    queue.partitions = Some(Partitions { count: 5, caps_pods: true, divide_evenly: false });
    for arrivals in [5.5, 4.0].repeat(5) {
        assert!(queue.ramp(arrivals, mins(10)).most <= 5);
    }
    assert_eq!(queue.pods(), 5);
}
