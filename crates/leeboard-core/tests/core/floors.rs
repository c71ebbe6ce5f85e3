//! Whatever raises a count above the shares' own proposals is recorded as a floor, with its cause.

use leeboard_core::replicas::{Fallback, FloorCause};
use leeboard_core::zones::ZoneState;

use crate::world::{Source, World, cpu, mins, requests_per_pod, schedule};

/// Each floor's cause, metric and count.
fn floors(world: &mut World) -> Vec<(FloorCause, Option<&str>, u32)> {
    world.decide().decision.floors.iter().map(|floor| (floor.cause, floor.metric.as_deref(), floor.replicas)).collect()
}

#[test]
fn a_schedule_is_a_floor_while_it_is_open() {
    for mut world in [World::plain(4, 3.2), World::zoned(&[2, 2], &[1.6; 2])] {
        world.scale_on([(cpu(80), Source::Pods), schedule(6)]);
        assert_eq!(floors(&mut world), [(FloorCause::Schedule, Some("morning"), 6)]);
        assert_eq!(world.plan.decision.desired, 6);

        world.advance(mins(61));
        assert_eq!(floors(&mut world), []);
    }
}

#[test]
fn a_total_is_a_floor_only_where_there_are_zones() {
    let floor = (FloorCause::MetricWithoutZone, Some("requests"), 7);
    for (mut world, expected) in [(World::plain(4, 0.0), vec![]), (World::zoned(&[2, 2], &[]), vec![floor])] {
        world.scale_on([(requests_per_pod(100), Source::Total(700))]);
        assert_eq!(floors(&mut world), expected);
        assert_eq!(world.plan.decision.desired, 7);
    }
}

#[test]
fn fallback_is_a_floor_once_it_is_in_force() {
    let mut world = World::plain(4, 0.0);
    world.policy.fallback = Some(Fallback { after: mins(2), replicas: 6 });
    world.sources = vec![Source::Failing];
    assert_eq!(floors(&mut world), []);

    world.run(mins(2));
    assert_eq!(floors(&mut world), [(FloorCause::Fallback, Some("cpu"), 6)]);
}

#[test]
fn a_dead_zone_and_an_unread_cordoned_one_keep_the_total() {
    let mut world = World::zoned(&[5, 5], &[4.0; 2]);
    world.workload.kill_zone(0, world.now);
    assert_eq!(floors(&mut world), [(FloorCause::ZoneEmptying, None, 10)]);

    let mut world = World::zoned(&[5, 5], &[4.0; 2]);
    world.workload.zones[0].state = ZoneState::Shut;
    assert_eq!(floors(&mut world), []);
    world.sources = vec![Source::PodsExcept(0)];
    assert_eq!(floors(&mut world), [(FloorCause::ZoneUnread, None, 10)]);
}

#[test]
fn drift_is_a_floor_under_each_zone_that_loses_pods() {
    let mut world = World::zoned(&[10; 3], &[8.0; 3]);
    world.spread = Some(vec![130, 100, 100]);
    world.run(mins(90));

    let decision = &world.plan.decision;
    let floors: Vec<_> = decision.floors.iter().map(|floor| (floor.cause, floor.zone.as_deref())).collect();
    assert_eq!(floors, [(FloorCause::Drift, Some("b")), (FloorCause::Drift, Some("c"))]);
    assert_eq!(decision.zones.iter().map(|zone| zone.drifting).collect::<Vec<_>>(), [false, true, true]);
}
