//! When Leeboard is in charge of the count: modes, pauses, rivals and resets.

use leeboard_core::replicas::{Fallback, Pause, RivalAutoscaler};
use leeboard_core::{Mode, Reason};

use crate::world::{Source, World, mins};

fn uneven() -> World {
    World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0])
}

fn settled() -> World {
    let mut world = World::zoned(&[20, 5, 5], &[16.0, 4.0, 4.0]);
    world.reset_by = Some("argocd");
    world.run(mins(10));
    world
}

fn hpa(only_bounds: Option<(u32, u32)>) -> RivalAutoscaler {
    RivalAutoscaler { name: "HorizontalPodAutoscaler web".into(), only_bounds }
}

#[test]
fn observe_reports_the_plan_and_writes_nothing() {
    let mut world = uneven();
    (world.policy.mode, world.rivals) = (Mode::Observe, vec![hpa(None)]);
    world.run(mins(10));
    assert_eq!((world.planned(), world.reason()), (vec![20, 5, 5], Reason::Observing));
    assert_eq!((world.seen.writes, world.plan.aim, world.plan.costs), (vec![], None, vec![]));
}

#[test]
fn paused_changes_nothing_and_undoes_no_manual_change() {
    let mut world = settled();
    world.policy.mode = Mode::Paused;
    world.scale_by_hand(6);
    world.run(mins(10));
    assert_eq!((world.reason(), world.seen.writes, world.plan.aim), (Reason::Paused, vec![], None));
}

#[test]
fn paused_scale_in_still_scales_out() {
    let mut world = uneven();
    world.policy.pause = Some(Pause::ScaleIn);
    world.run(mins(10));
    assert_eq!((world.split(), world.reason()), (vec![20, 10, 10], Reason::PausedScaleIn));
}

#[test]
fn paused_scale_out_still_scales_in() {
    let mut world = World::zoned(&[10, 10, 10], &[10.4, 4.0, 4.0]);
    world.policy.pause = Some(Pause::ScaleOut);
    world.run(mins(10));
    // The three pods that the first zone lacks stay in the others, so the total still covers the load.
    assert_eq!((world.split()[0], world.workload.replicas, world.reason()), (10, 23, Reason::PausedScaleOut));
    world.policy.pause = None;
    world.run(mins(10));
    assert_eq!(world.split(), [13, 5, 5]);
}

#[test]
fn paused_scale_out_adds_no_pod_for_any_cause() {
    let causes: [fn(&mut World); 5] = [
        |world| world.set_load(&[40.0; 3]),
        |world| world.policy.min = 50,
        |world| world.scale_by_hand(6),
        |world| world.workload.kill_zone(0, world.now),
        |world| {
            world.sources = vec![Source::Failing];
            world.policy.fallback = Some(Fallback { after: mins(1), replicas: 50 });
        },
    ];
    for (index, cause) in causes.into_iter().enumerate() {
        let mut world = settled();
        world.policy.pause = Some(Pause::ScaleOut);
        cause(&mut world);
        world.run(mins(10));
        assert_eq!(world.seen.writes, [0; 0], "cause {index}");
        assert_eq!(world.limits()[0], Reason::PausedScaleOut, "cause {index}");
    }
}

#[test]
fn a_pause_at_a_count_goes_there_at_once_and_scaling_resumes_after_it() {
    for count in [0, 2, 12, 300] {
        let mut world = settled();
        world.policy.pause = Some(Pause::At(count));
        world.run(mins(10));
        assert_eq!(world.seen.writes, [count]);
        assert!(world.limits().contains(&Reason::PausedReplicas));
        world.policy.pause = None;
        world.run(mins(15));
        assert_eq!(world.split(), [20, 5, 5], "after a pause at {count}");
    }
}

#[test]
fn a_zero_from_someone_else_stops_scaling_until_it_is_undone() {
    let mut world = settled();
    world.scale_by_hand(0);
    world.run(mins(10));
    assert_eq!((world.workload.replicas, world.reason()), (0, Reason::ScalingDisabled));
    world.scale_by_hand(3);
    world.run(mins(10));
    assert_eq!(world.split(), [20, 5, 5]);
}

#[test]
fn it_waits_for_a_rival_and_takes_over_with_a_full_window() {
    let mut world = uneven();
    world.rivals = vec![hpa(None)];
    world.run(mins(10));
    assert_eq!((world.reason(), world.split()), (Reason::RivalAutoscaler, vec![10, 10, 10]));
    world.rivals.clear();
    world.run(mins(4));
    assert_eq!(world.split(), [20, 10, 10]);
    world.run(mins(2));
    assert_eq!(world.split(), [20, 5, 5]);
}

#[test]
fn a_takeover_from_observe_gets_a_full_window_too() {
    let mut world = uneven();
    world.policy.mode = Mode::Observe;
    world.run(mins(10));
    world.policy.mode = Mode::Active;
    world.run(mins(4));
    assert_eq!(world.split(), [20, 10, 10]);
}

#[test]
fn a_disabled_hpa_is_no_rival_while_its_bounds_contain_ours() {
    for (bounds, waits) in [((1, 200), false), ((2, 200), true), ((1, 199), true)] {
        let mut world = uneven();
        world.rivals = vec![hpa(Some(bounds))];
        assert_eq!(world.decide().action.is_none(), waits, "{bounds:?}");
    }
}

#[test]
fn a_reset_count_is_restored_at_once_with_its_split() {
    let mut world = settled();
    world.scale_by_hand(3);
    world.round();
    assert_eq!(world.split(), [20, 5, 5]);
    let note = world.plan.decision.action.clone().unwrap();
    assert!(note.reason == Reason::Restored && note.message.contains("argocd"), "{note}");
    world.run(mins(10));
    assert_eq!(world.seen.writes, [30]);
}

#[test]
fn repeated_resets_bring_a_backoff_that_names_the_writer_and_ends() {
    let mut world = settled();
    for _ in 0..3 {
        world.scale_by_hand(3);
        world.run(mins(1));
    }
    assert_eq!(world.seen.writes, [30, 30]);
    let note = world.plan.decision.blocked.clone().unwrap();
    assert!(note.reason == Reason::ReplicasReset && note.message.contains("argocd"), "{note}");
    world.run(mins(15));
    assert_eq!(world.split(), [20, 5, 5]);
}

#[test]
fn a_restore_that_fails_counts_as_one_reset() {
    let mut world = settled();
    world.scale_by_hand(3);
    for _ in 0..5 {
        assert!(world.decide().action.is_some());
    }
}

#[test]
fn a_count_that_someone_raised_gets_a_full_window() {
    for cordoned in [false, true] {
        let mut world = settled();
        if cordoned {
            world.workload.zones[2].state = leeboard_core::zones::ZoneState::Shut;
            world.round();
        }
        world.scale_by_hand(60);
        world.run(mins(4));
        assert_eq!(world.seen.writes, [0; 0], "cordoned: {cordoned}");
        world.run(mins(2));
        assert_eq!(world.split(), [20, 5, 5]);
    }
}
