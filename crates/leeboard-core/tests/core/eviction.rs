//! At `maxReplicas` a move evicts one pod at a time.

use leeboard_core::Reason;
use leeboard_core::replicas::{RateLimitChoice, RateUnit};

use crate::world::{World, mins, per_minute, secs};

fn at_the_maximum(cores: &[f64]) -> World {
    let mut world = World::zoned(&[10, 10, 10], cores);
    world.policy.max = 30;
    world.policy.behavior.up.tolerance = Default::default();
    world.policy.behavior.down.tolerance = Default::default();
    world
}

#[test]
fn a_move_has_at_most_one_pod_down_and_evicts_no_more_than_it_must() {
    for startup in [secs(1), secs(30), mins(4)] {
        let mut world = at_the_maximum(&[16.0, 4.0, 4.0]);
        world.workload.startup = startup;
        world.run(mins(60));
        assert_eq!((world.split(), world.seen.evictions.len()), (vec![20, 5, 5], 10), "{startup:#}");
        assert_eq!((world.seen.lowest_ready_total, world.seen.writes), (29, vec![]));
    }
}

#[test]
fn a_move_evicts_nothing_while_a_drain_evicts_pods_of_the_same_workload() {
    let mut world = at_the_maximum(&[16.0, 4.0, 4.0]);
    world.draining = vec![world.workload.pods[0].pod.node.as_deref().unwrap().to_owned()];
    world.run(mins(20));
    assert_eq!(world.seen.evictions, []);

    world.draining = vec!["a node with none of its pods".into()];
    world.run(mins(60));
    assert_eq!(world.split(), [20, 5, 5]);
}

#[test]
fn evictions_obey_the_rate_limit_of_either_direction() {
    for up in [true, false] {
        let mut world = at_the_maximum(&[16.0, 4.0, 4.0]);
        world.scale_down_after(mins(0));
        world.workload.startup = secs(1);
        let rules = if up { &mut world.policy.behavior.up } else { &mut world.policy.behavior.down };
        rules.rates = per_minute(RateUnit::Pods, 1);
        world.run(mins(20));
        assert_eq!(world.split(), [20, 5, 5]);
        assert!(world.seen.evictions.windows(2).all(|pair| pair[1] >= pair[0] + mins(1)), "{:?}", world.seen);
    }
}

#[test]
fn nothing_is_evicted_while_scale_down_is_disabled() {
    let mut world = at_the_maximum(&[16.0, 4.0, 4.0]);
    world.scale_down_after(mins(0));
    world.policy.behavior.down.select = RateLimitChoice::Disabled;
    world.run(mins(20));
    assert_eq!((world.workload.born, world.limits()[0]), (30, Reason::ScaleDownLimit));
}

#[test]
fn an_override_of_zero_empties_its_zone_one_pod_at_a_time() {
    let mut world = at_the_maximum(&[8.0; 3]);
    world.override_zone("b").max = 0;
    world.run(mins(6));
    assert_eq!((world.split(), world.seen.lowest_ready_total), (vec![15, 0, 15], 29));
    assert_eq!(world.seen.evictions.len(), 10);
}

#[test]
fn an_override_of_zero_removes_nothing_until_the_replacements_are_ready() {
    for max in [200, 33] {
        let mut world = World::zoned(&[10, 10, 10], &[8.0; 3]);
        (world.policy.max, world.workload.startup) = (max, mins(2));
        // The load of the emptied zone moves with its pods.
        world.spread = Some(vec![100; 3]);
        world.override_zone("b").max = 0;
        world.run(mins(15));
        assert_eq!((world.split()[1], world.seen.lowest_ready_total, world.seen.evictions.len()), (0, 30, 0));
        assert!(world.seen.writes.starts_with(&[max.min(40)]), "{:?}", world.seen);
    }
}
