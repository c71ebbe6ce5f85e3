//! Bounds, rate limits and stabilization windows.

use leeboard_core::Reason;
use leeboard_core::replicas::{RateLimitChoice, RateUnit};

use crate::world::{World, mins, per_minute, secs};

#[test]
fn under_max_replicas_zones_are_planned_in_proportion_to_their_load() {
    for start in [[10, 10, 10], [8, 8, 8], [2, 2, 2]] {
        let mut world = World::zoned(&start, &[16.0, 4.0, 4.0]);
        world.policy.max = 24;
        world.run(mins(15));
        assert_eq!((world.planned(), world.workload.replicas), (vec![16, 4, 4], 24), "from {start:?}");
        assert_eq!(world.limits(), [Reason::TooManyReplicas]);
        assert!(world.seen.writes.iter().all(|count| *count <= 24));
    }
}

#[test]
fn growth_into_max_replicas_ends_in_proportion_to_the_load() {
    let mut world = World::zoned(&[2, 2, 2], &[16.0, 4.0, 4.0]);
    world.policy.max = 24;
    world.run(mins(15));
    assert_eq!(world.split(), [16, 4, 4]);
}

#[test]
fn a_doubling_limit_takes_nothing_from_the_other_zones() {
    for implicit in [true, false] {
        let mut world = World::zoned(&[10, 10, 10], &[80.0, 8.0, 8.0]);
        world.policy.behavior.implicit = implicit;
        world.round();
        assert_eq!((world.split(), world.limits()), (vec![40, 10, 10], vec![Reason::ScaleUpLimit]));
        world.run(mins(5));
        assert_eq!(world.split(), [100, 10, 10]);
    }
}

#[test]
fn a_scale_down_limit_is_spent_on_the_zone_that_has_too_many() {
    let mut world = World::zoned(&[40, 10, 10], &[8.0; 3]);
    world.scale_down_after(mins(0));
    world.policy.behavior.down.rates = per_minute(RateUnit::Percent, 10);
    world.run(mins(1));
    assert_eq!((world.split(), world.limits()), (vec![34, 10, 10], vec![Reason::ScaleDownLimit]));
    world.round();
    assert_eq!(world.split(), [28, 10, 10]);
}

#[test]
fn a_move_obeys_the_rate_limits_in_both_directions() {
    let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
    world.scale_down_after(mins(0));
    world.policy.behavior.up.rates = per_minute(RateUnit::Pods, 2);
    world.policy.behavior.down.rates = per_minute(RateUnit::Pods, 2);
    for _ in 0..10 {
        let before = world.split();
        world.run(mins(1));
        let after = world.split();
        assert!(after[0] <= before[0] + 2, "{before:?} to {after:?}");
        assert!(after[1] + after[2] + 2 >= before[1] + before[2], "{before:?} to {after:?}");
    }
    assert_eq!(world.seen.lowest_ready_total, 30);
    assert_eq!(world.split(), [20, 5, 5]);
}

#[test]
fn a_disabled_direction_never_moves() {
    let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
    world.scale_down_after(mins(0));
    world.policy.behavior.down.select = RateLimitChoice::Disabled;
    world.run(mins(10));
    assert_eq!(world.split(), [20, 10, 10]);
}

#[test]
fn a_count_outside_its_bounds_jumps_to_the_bound() {
    for (start, expected) in [(1, 10), (50, 20)] {
        let mut world = World::plain(start, 0.8 * f64::from(start));
        (world.policy.min, world.policy.max) = (10, 20);
        world.round();
        assert_eq!(world.seen.writes, [expected]);
    }
}

#[test]
fn each_zone_has_its_own_scale_down_window() {
    let mut world = World::zoned(&[10, 10, 10], &[4.0, 8.0, 8.0]);
    let start = world.now;
    world.run(mins(3));
    assert_eq!(world.reason(), Reason::ScaleDownStabilized);
    assert_eq!(world.plan.decision.waiting.as_ref().unwrap().until, Some(start + mins(5)));
    world.set_load(&[4.0, 4.0, 8.0]);
    world.run(mins(2));
    assert_eq!(world.split(), [10, 10, 10]);
    world.round();
    assert_eq!(world.split(), [5, 10, 10]);
    world.run(mins(3));
    assert_eq!(world.split(), [5, 5, 10]);
}

#[test]
fn a_spike_shorter_than_the_scale_up_window_adds_nothing() {
    let mut world = World::zoned(&[10, 10, 10], &[16.0, 8.0, 8.0]);
    world.scale_down_after(mins(5));
    world.policy.behavior.up.window = mins(1);
    world.run(secs(45));
    assert_eq!(world.reason(), Reason::ScaleUpStabilized);
    world.set_load(&[8.0; 3]);
    world.run(mins(2));
    assert_eq!(world.seen.writes, [0; 0]);
    world.set_load(&[16.0, 8.0, 8.0]);
    world.run(mins(2));
    assert_eq!(world.split(), [20, 10, 10]);
}
