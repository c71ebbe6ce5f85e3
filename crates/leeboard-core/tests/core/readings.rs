//! Totals by zone, levels, and what stands in for a reading that is missing.

use leeboard_core::replicas::{Fallback, Metric, MetricTarget, Reading, Sample};
use leeboard_core::{Quantity, Reason};

use crate::world::{Source, World, cpu, mins, requests_per_pod};

fn by_zone(values: [Option<i64>; 3]) -> World {
    let mut world = World::zoned(&[10, 10, 10], &[0.0; 3]);
    world.scale_on([(requests_per_pod(100), Source::Zones(values.into()))]);
    world
}

fn unpinnable(values: [Option<i64>; 3]) -> World {
    World { unpinnable: Some(Reason::CannotPin.note("it is a StatefulSet")), ..by_zone(values) }
}

fn level(target: i64) -> Metric {
    Metric::new("latency", MetricTarget::Value(Quantity::whole(target)))
}

#[test]
fn each_zone_follows_its_own_total_and_one_without_a_value_holds_alone() {
    for (middle, is_zero, expected) in [(Some(300), false, 3), (None, false, 10), (None, true, 1)] {
        let mut world = by_zone([Some(2000), middle, Some(500)]);
        world.policy.metrics[0].no_data_is_zero = is_zero;
        world.run(mins(15));
        assert_eq!(world.split(), [20, expected, 5]);
        assert_eq!(world.reason() == Reason::NoData, expected == 10);
    }
}

#[test]
fn series_that_name_none_of_the_zones_do_not_read_as_zero() {
    let mut world = by_zone([None; 3]);
    world.policy.metrics[0].no_data_is_zero = true;
    let sample = Sample::instant(Quantity::whole(3000), world.now + mins(15));
    world.sources = vec![Source::Fixed(Reading::Zones([("use1-az1".into(), Ok(sample))].into()))];
    world.run(mins(15));
    assert_eq!((world.reason(), world.seen.writes), (Reason::BadReply, vec![]));
}

#[test]
fn without_pinning_totals_are_summed_and_the_highest_level_counts() {
    let mut world = unpinnable([Some(150), Some(150), Some(200)]);
    world.run(mins(10));
    assert_eq!(world.seen.writes, [5]);
    let mut world = unpinnable([Some(50), Some(150), Some(100)]);
    world.policy.metrics = vec![level(100)];
    assert_eq!(world.decide().decision.desired, 45);
}

#[test]
fn without_pinning_a_zones_missing_value_blocks_scale_in_but_not_scale_out() {
    for (value, expected) in [(100, 30), (2000, 40)] {
        let mut world = unpinnable([Some(value), None, Some(value)]);
        world.run(mins(15));
        assert_eq!((world.workload.replicas, world.reason()), (expected, Reason::NoData));
    }
}

#[test]
fn without_pinning_a_zone_whose_pods_are_unready_still_needs_a_value() {
    let mut world = unpinnable([Some(100), None, Some(100)]);
    world.workload.kill_zone(1, world.now);
    world.run(mins(15));
    assert_eq!(world.seen.writes, [0; 0]);
}

#[test]
fn a_level_scales_the_count_by_its_ratio() {
    for (value, expected) in [(50, 5), (90, 10), (110, 10), (151, 16)] {
        let mut world = World::plain(10, 0.0);
        world.scale_on([(level(100), Source::Total(value))]);
        world.decide();
        assert_eq!(world.proposal().replicas, expected, "a level of {value}");
    }
}

#[test]
fn a_level_that_is_read_again_is_applied_once() {
    for (value, once, twice) in [(200, 16, 32), (50, 4, 2)] {
        let mut world = World::plain(8, 0.0);
        world.scale_down_after(mins(0));
        for _ in 0..2 {
            let sample = Sample::instant(Quantity::whole(value), world.now);
            world.scale_on([(level(100), Source::Fixed(Reading::Total(sample)))]);
            world.run(mins(2));
        }
        assert_eq!(world.seen.writes, [once, twice]);
    }
}

#[test]
fn on_no_data_zero_covers_an_empty_result_and_no_other_problem() {
    for (source, age, is_zero, expected) in [
        (Source::Empty, 0, false, 10),
        (Source::Empty, 0, true, 1),
        (Source::Failing, 0, true, 10),
        (Source::Total(0), 4, true, 10),
    ] {
        let mut world = World { sample_age: mins(age), ..World::plain(10, 0.0) };
        world.scale_on([(Metric { no_data_is_zero: is_zero, ..requests_per_pod(100) }, source.clone())]);
        world.run(mins(15));
        assert_eq!(world.workload.replicas, expected, "{source:?}");
    }
}

#[test]
fn fallback_starts_after_unbroken_failure_outlives_a_restart_and_ends() {
    for mut world in [World::plain(6, 0.0), World::zoned(&[2, 2, 2], &[0.0; 3])] {
        world.policy.fallback = Some(Fallback { after: mins(2), replicas: 12 });
        let run = |world: &mut World, source, minutes| {
            world.scale_on([(requests_per_pod(100), source)]);
            world.run(mins(minutes));
            (world.workload.replicas, world.limits().contains(&Reason::Fallback))
        };
        assert_eq!(run(&mut world, Source::Failing, 2), (6, false));
        assert_eq!(run(&mut world, Source::Total(600), 1), (6, false));
        assert_eq!(run(&mut world, Source::Failing, 2), (6, false));
        assert_eq!(run(&mut world, Source::Failing, 1), (12, true));
        world.restart();
        assert_eq!(run(&mut world, Source::Failing, 10), (12, true));
        assert_eq!(run(&mut world, Source::Total(600), 4), (12, false));
        assert_eq!(run(&mut world, Source::Total(600), 3), (6, false));
    }
}

#[test]
fn fallback_is_only_a_floor_and_stays_within_the_maximum() {
    for (pods, cores, max, expected) in [(20, 1.0, 200, 20), (4, 24.0, 200, 30), (4, 1.0, 8, 8)] {
        let mut world = World::plain(pods, cores);
        (world.policy.max, world.policy.fallback) = (max, Some(Fallback { after: mins(2), replicas: 12 }));
        world.scale_on([(requests_per_pod(100), Source::Failing), (cpu(80), Source::Pods)]);
        world.run(mins(15));
        assert_eq!(world.workload.replicas, expected);
    }
}
