//! Samples that describe other pods than the cache shows, under a scale-down window too short to hide that.

use leeboard_core::pod::Phase;
use leeboard_core::replicas::{RateUnit, Reading, Sample};
use leeboard_core::{Quantity, Reason};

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
fn a_new_leader_that_is_told_of_the_last_change_waits_too() {
    let mut world = half_idle(true);
    let scaled_at = world.now;
    freeze(&mut world, 400);
    world.round();
    world.restart();
    world.memory.count_changed(scaled_at);
    world.run(mins(2));
    assert_eq!(world.seen.writes, [6]);
}

#[test]
fn a_clock_that_is_set_back_does_not_prolong_the_wait() {
    let mut world = half_idle(false);
    world.sample_age = secs(10);
    world.memory.count_changed(world.now + mins(60));
    world.run(mins(1));
    assert_eq!(world.seen.writes, [6]);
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
