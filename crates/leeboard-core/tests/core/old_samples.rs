//! Samples that describe other pods than the cache shows, under a scale-down window too short to hide that.

use leeboard_core::pod::Phase;
use leeboard_core::replicas::{RateUnit, Reading, Sample};
use leeboard_core::{Quantity, Reason};

use crate::workload::Replica;
use crate::world::{Source, World, mins, per_minute, secs};

/// Twelve pods that need six, with no scale-down window.
fn half_idle(is_zoned: bool) -> World {
    let mut world = if is_zoned { World::zoned(&[4, 4, 4], &[1.6; 3]) } else { World::plain(12, 4.8) };
    world.scale_down_after(secs(0));
    world
}

/// From now on each of the first pods reports the same sample, which ends now.
fn freeze(world: &mut World, millicores: i64) {
    let sample = Sample { window: secs(15), ..Sample::instant(Quantity::from_millis(millicores), world.now) };
    world.sources = vec![Source::Fixed(Reading::Pods(vec![Some(sample); 12]))];
}

#[test]
fn the_same_samples_cause_one_scale_in_only() {
    for is_zoned in [false, true] {
        let mut world = half_idle(is_zoned);
        freeze(&mut world, 400);
        world.run(mins(2));
        assert_eq!((&world.seen.writes, world.reason()), (&vec![6], Reason::ScaleDownStabilized));

        // Once they are stale, they count as missing.
        world.run(mins(5));
        assert_eq!((&world.seen.writes, world.reason()), (&vec![6], Reason::StaleData));
    }
}

#[test]
fn the_next_scale_in_waits_for_samples_that_began_after_the_last() {
    let mut world = half_idle(false);
    world.sample_age = secs(20);
    world.round();
    world.set_load(&[2.4]);
    world.run(secs(30));
    assert_eq!(world.seen.writes, [6]);
    world.round();
    assert_eq!(world.seen.writes, [6, 3]);
}

#[test]
fn old_samples_delay_no_scale_out_and_no_step_toward_the_count_that_was_needed() {
    let mut world = half_idle(false);
    world.policy.behavior.down.rates = per_minute(RateUnit::Pods, 3);
    freeze(&mut world, 400);
    world.run(secs(150));
    assert_eq!(world.seen.writes, [9, 6]);

    world.sources = vec![Source::Pods];
    world.sample_age = mins(2);
    world.set_load(&[8.0]);
    world.round();
    assert_eq!(world.seen.writes, [9, 6, 10]);
}

#[test]
fn a_new_leader_waits_too() {
    let mut world = half_idle(true);
    freeze(&mut world, 400);
    world.round();
    world.restart();
    world.run(mins(2));
    assert_eq!(world.seen.writes, [6]);
}

#[test]
fn the_same_samples_do_not_prolong_a_move_by_evictions() {
    let mut world = World::zoned(&[4, 4], &[0.0; 2]);
    world.scale_down_after(secs(0));
    (world.policy.max, world.policy.metrics[0].is_cpu, world.workload.startup) = (8, false, secs(0));

    let taken = world.now - secs(1);
    for _ in 0..10 {
        let sample = |one: &Replica| Some(Sample::instant(Quantity::from_millis([1600, 400][one.zone]), taken));
        world.sources = vec![Source::Fixed(Reading::Pods(world.workload.pods.iter().map(sample).collect()))];
        world.round();
    }
    assert_eq!(world.split(), [6, 2]);
}

#[test]
fn a_zone_that_keeps_growing_does_not_hold_another() {
    let mut world = World::zoned(&[4, 4], &[3.2; 2]);
    world.scale_down_after(secs(0));
    (world.sample_age, world.workload.startup) = (secs(45), secs(0));
    world.policy.metrics[0].is_cpu = false;
    for (growing, other) in [(4.8, 3.2), (6.4, 1.6), (8.0, 1.6)] {
        world.set_load(&[growing, other]);
        world.round();
    }
    assert_eq!(world.planned(), [10, 2]);
}

#[test]
fn the_default_window_is_not_prolonged_by_samples_that_span_as_long() {
    let mut world = World::plain(12, 0.0);
    let last_round = world.now + mins(7);
    while world.now < last_round {
        // The load falls by one pod's worth in each minute.
        let load = 800 * last_round.duration_since(world.now).as_mins().max(1);
        let each = Quantity::from_millis(load / i64::from(world.workload.replicas));
        let sample = Sample { window: mins(5), ..Sample::instant(each, world.now - secs(10)) };
        world.sources = vec![Source::Fixed(Reading::Pods(vec![Some(sample); 12]))];
        world.round();
    }
    assert_eq!(world.seen.writes, [6, 5]);
}

#[test]
fn a_clock_that_is_set_back_does_not_prolong_the_wait() {
    let mut world = half_idle(false);
    world.sample_age = secs(10);
    world.round();
    world.now -= mins(30);
    world.set_load(&[2.4]);
    world.run(mins(1));
    assert_eq!(world.seen.writes, [6, 3]);
}

#[test]
fn a_zone_keeps_a_pod_that_uses_cpu_while_the_cache_shows_it_as_pending() {
    for (millicores, expected) in [(790, 4), (0, 3)] {
        let mut world = World::zoned(&[4], &[0.0]);
        world.scale_down_after(secs(0));
        world.policy.behavior.down.tolerance = Quantity::ZERO;
        let late = &mut world.workload.pods[3].pod;
        (late.phase, late.readiness, late.started) = (Phase::Pending, None, None);

        let sample = |millicores| Some(Sample::instant(Quantity::from_millis(millicores), world.now));
        world.sources = vec![Source::Fixed(Reading::Pods([790, 790, 790, millicores].map(sample).into()))];
        assert_eq!(world.decide().decision.desired, expected);
    }
}
