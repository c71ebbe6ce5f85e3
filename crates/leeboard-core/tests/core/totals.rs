//! One value for the whole workload, against a target for each pod.

use leeboard_core::Quantity;
use leeboard_core::replicas::{ProposalRule, ValueKind};

use crate::world::{Source, World, cpu, mins, requests_per_pod, total_cpu};

fn total(pods: u32, value: i64) -> World {
    let mut world = World::plain(pods, 0.0);
    world.scale_on([(requests_per_pod(100), Source::Total(value))]);
    world
}

#[test]
fn a_total_is_divided_by_the_target_outside_the_tolerance() {
    for (value, expected) in [(1, 1), (899, 9), (900, 10), (1100, 10), (1101, 12), (5000, 50)] {
        let mut world = total(10, value);
        world.run(mins(10));
        assert_eq!(world.workload.replicas, expected, "a total of {value}");
    }
}

#[test]
fn surge_pods_do_not_leak_into_the_count() {
    let mut world = total(11, 1000);
    (world.workload.replicas, world.workload.surge) = (10, 1);
    world.run(mins(10));
    assert_eq!(world.seen.writes, [0; 0]);
    assert_eq!((world.proposal().rule, world.proposal().replicas), (ProposalRule::WithinTolerance, 10));
}

#[test]
fn a_utilization_target_is_a_part_of_what_each_pod_requests() {
    let mut world = World::plain(10, 0.0);
    world.scale_on([(total_cpu(80), Source::Total(12))]);
    world.run(mins(10));
    assert_eq!(world.seen.writes, [15]);
    let record = &world.plan.decision.metrics[0];
    assert_eq!((record.meaning, record.target), (ValueKind::Total, Some(Quantity::from_millis(800))));
    assert_eq!(world.proposal().value, Some(Quantity::whole(12)));
}

#[test]
fn a_total_scales_to_zero_and_back() {
    for (metric, value) in [(requests_per_pod(100), 500), (total_cpu(80), 4)] {
        let mut world = World::zoned(&[1, 1, 1], &[0.0; 3]);
        (world.policy.min, world.zone_policy().each.min) = (0, 0);
        world.scale_on([(metric, Source::Total(0))]);
        world.run(mins(10));
        assert_eq!(world.workload.replicas, 0);
        world.sources = vec![Source::Total(value)];
        world.run(mins(2));
        assert_eq!(world.workload.replicas, 5);
    }
}

#[test]
fn a_total_alone_is_spread_over_zones_by_weight() {
    let mut world = World::zoned(&[4, 4, 4], &[0.0; 3]);
    world.scale_on([(requests_per_pod(100), Source::Total(4000))]);
    world.override_zone("a").weight = 2;
    world.run(mins(10));
    assert_eq!(world.split(), [20, 10, 10]);
}

#[test]
fn a_total_is_a_floor_under_what_the_zones_need() {
    for (value, expected) in [(1000, [20, 5, 5]), (4000, [20, 10, 10])] {
        let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
        world.scale_on([(cpu(80), Source::Pods), (requests_per_pod(100), Source::Total(value))]);
        world.run(mins(15));
        assert_eq!(world.split(), expected);
    }
}

#[test]
fn a_falling_total_waits_for_the_scale_down_window() {
    let mut world = World::zoned(&[10, 10, 10], &[0.0; 3]);
    world.scale_on([(requests_per_pod(100), Source::Total(3000))]);
    world.run(mins(10));
    world.sources = vec![Source::Total(900)];
    world.run(mins(4));
    assert_eq!(world.seen.writes, [0; 0]);
    world.run(mins(2));
    assert_eq!(world.split(), [3, 3, 3]);
}
