//! Timelines of a drain that adds each pod's replacement first.

use leeboard_core::nodes::{MinAvailable, NodeScaleInRules};
use leeboard_core::replicas::{Pause, RateLimitChoice};
use leeboard_core::scale_in::RemovalOrder;
use leeboard_core::{Mode, Quantity, Reason};

use crate::surge_world::ScaledCluster;
use crate::world::{mins, secs};

type Change = fn(&mut ScaledCluster);

/// One replica, whose extra pod has just been added.
fn mid_surge() -> ScaledCluster {
    let mut world = ScaledCluster::new(1);
    world.run_until(|world| world.added == 1);
    world
}

fn evicted(world: &ScaledCluster) -> usize {
    world.cluster.seen.evicted.len()
}

#[test]
fn one_replica_is_never_down_and_the_count_comes_back_at_once_and_stays() {
    let cases: [(&str, Change); 7] = [
        ("the defaults", |_| {}),
        ("a failing metric", |world| world.load = None),
        ("no scale-down window", |world| world.policy.behavior.down.window = secs(0)),
        ("room for just one more", |world| world.policy.max = 2),
        ("minAvailable: 1", |world| world.budget = Some(Some(MinAvailable::Pods(1)))),
        ("minAvailable: 50%", |world| world.budget = Some(Some(MinAvailable::Percent(50)))),
        ("a behavior that allows no change", |world| {
            let behavior = &mut world.policy.behavior;
            behavior.implicit = false;
            (behavior.up.select, behavior.down.select) = (RateLimitChoice::Disabled, RateLimitChoice::Disabled);
        }),
    ];
    for (case, change) in cases {
        let mut world = ScaledCluster::new(1);
        change(&mut world);
        world.run(mins(3));
        assert!(world.is_emptied(), "{case}: {:#?}", world.cluster.decision);
        world.run(mins(10));
        assert_eq!((&world.writes[..], world.fewest_ready, evicted(&world)), (&[2, 1][..], 1, 0), "{case}");
        assert_eq!((world.pods(), &world.cluster.seen.landed[..]), (vec!["web-2"], &["nbg1-1".to_owned()][..]));
    }
}

#[test]
fn a_leader_that_is_killed_at_any_step_adds_no_second_pod_and_removes_only_the_old_one() {
    for outage in [secs(0), mins(4)] {
        for nodes_first in [false, true] {
            for killed_at in 0..70 {
                let mut world = ScaledCluster::new(1);
                world.policy.behavior.down.window = secs(0);
                for step in 0..killed_at {
                    if step % 2 == 0 { world.pod_round() } else { world.node_round() }
                }
                assert!(killed_at < 69 || world.is_emptied(), "the kills do not cover the move");

                world.kill_leader(outage);
                if nodes_first {
                    world.node_round();
                } else {
                    // With no window, this would remove an extra pod that no request keeps.
                    world.pod_round();
                }
                world.run_until(ScaledCluster::is_emptied);
                let outcome = (&world.writes[..], world.fewest_ready, world.pods(), evicted(&world));
                assert_eq!(outcome, (&[2, 1][..], 1, vec!["web-2"], 0), "{killed_at} {outage} {nodes_first}");
            }
        }
    }
}

#[test]
fn replicas_that_fill_their_new_node_take_their_placeholders_room_in_turn() {
    let mut world = ScaledCluster::new(4);
    world.budget = Some(Some(MinAvailable::Pods(4)));
    world.run_until(ScaledCluster::is_emptied);
    assert_eq!((&world.writes[..], world.fewest_ready), (&[5, 4, 5, 4, 5, 4, 5, 4][..], 4));
    assert_eq!(world.cluster.seen.bought, [0]);
}

#[test]
fn the_scale_in_of_an_underused_node_adds_first_too() {
    let mut world = ScaledCluster::new(1);
    world.cluster.policy.move_back = None;
    world.cluster.policy.scale_in = Some(NodeScaleInRules { below_percent: 50, after: mins(1) });
    world.cluster.add_node(0, mins(60));
    // Only a node with memory can be underused.
    world.cluster.cluster_node("hel1-1").allocatable.push(("memory".into(), Quantity::ONE));
    world.run_until(ScaledCluster::is_emptied);
    assert_eq!((&world.writes[..], world.fewest_ready, evicted(&world)), (&[2, 1][..], 1, 0));
}

#[test]
fn a_pod_is_evicted_where_no_pod_can_be_added() {
    let cases: [(&str, Change); 8] = [
        ("maxReplicas", |world| world.policy.max = 1),
        ("Observe", |world| world.policy.mode = Mode::Observe),
        ("Paused", |world| world.policy.mode = Mode::Paused),
        ("scale-out paused", |world| world.policy.pause = Some(Pause::ScaleOut)),
        ("scale-in paused", |world| world.policy.pause = Some(Pause::ScaleIn)),
        ("paused at a count", |world| world.policy.pause = Some(Pause::At(1))),
        ("a StatefulSet", |world| world.order = RemovalOrder::ByOrdinal { start: 0 }),
        ("a refused write", |world| world.refuses_writes = true),
    ];
    for (case, change) in cases {
        let mut world = ScaledCluster::new(1);
        change(&mut world);
        world.run(mins(3));
        assert_eq!((world.is_emptied(), world.writes.len(), evicted(&world)), (true, 0, 1), "{case}");
    }
}

#[test]
fn a_pod_that_a_quota_rules_out_is_given_up_for_an_eviction() {
    let mut world = ScaledCluster::new(1);
    world.quota = 1;
    world.run(mins(4));
    assert_eq!((world.is_emptied(), &world.writes[..], evicted(&world)), (true, &[2, 1][..], 1));
}

#[test]
fn a_budget_that_one_more_pod_would_not_meet_keeps_the_node() {
    let cases = [
        (None, 10),
        (Some(MinAvailable::Percent(100)), 10),
        (Some(MinAvailable::Percent(51)), 10),
        (Some(MinAvailable::Pods(2)), 10),
        (Some(MinAvailable::Pods(1)), 1),
    ];
    for (budget, max) in cases {
        let mut world = ScaledCluster::new(1);
        (world.budget, world.policy.max) = (Some(budget), max);
        world.run(mins(3));
        assert_eq!((world.cluster.reason(), world.writes.len()), (Reason::NodesKept, 0), "{budget:?}");
    }
}

#[test]
fn the_old_pod_stays_if_a_hold_or_a_budget_comes_while_the_new_one_starts() {
    let cases: [Change; 2] = [|world| world.cluster.model.node_pods[0].held = true, |world| world.budget = Some(None)];
    for change in cases {
        let mut world = mid_surge();
        change(&mut world);
        world.run(mins(10));
        assert_eq!(world.pods(), ["web-1", "web-2"]);

        (world.cluster.model.node_pods[0].held, world.budget) = (false, Some(Some(MinAvailable::Pods(1))));
        world.run(secs(15));
        assert_eq!(world.pods(), ["web-2"]);
    }
}

#[test]
fn a_move_that_is_given_up_takes_its_extra_pod_back_even_with_no_metric() {
    let mut world = ScaledCluster::new(1);
    (world.cluster.model.startup, world.load) = (mins(60), None);
    world.run_until(|world| world.cluster.decision.failures > 0);
    world.run(secs(5));
    assert_eq!((&world.writes[..], world.pods(), world.fewest_ready), (&[2, 1][..], vec!["web-1"], 1));
}

#[test]
fn a_pod_scaler_that_cannot_lower_the_count_again_leaves_the_old_pod_to_an_eviction() {
    let cases: [Change; 2] = [|world| world.policy.mode = Mode::Paused, |world| world.policy.min = 2];
    for change in cases {
        let mut world = mid_surge();
        change(&mut world);
        world.run_until(ScaledCluster::is_emptied);
        assert_eq!((&world.writes[..], world.fewest_ready, evicted(&world)), (&[2][..], 1, 1));
    }
}

#[test]
fn load_that_rises_meanwhile_gets_its_pods_at_once() {
    let mut world = mid_surge();
    world.load = Some(40);
    world.run(secs(5));
    assert_eq!(world.replicas, 4);
    world.run(mins(3));
    assert_eq!((world.is_emptied(), world.replicas, world.fewest_ready), (true, 4, 1));
}

#[test]
fn a_drain_waits_for_a_rollout_but_not_for_ever() {
    for (lasts, writes, evictions) in [(mins(5), &[2, 1][..], 0), (mins(12), &[][..], 1)] {
        let mut world = ScaledCluster::new(1);
        world.rolling = true;
        world.run(lasts);
        world.rolling = false;
        world.run_until(ScaledCluster::is_emptied);
        assert_eq!((&world.writes[..], evicted(&world)), (writes, evictions));
    }
}
