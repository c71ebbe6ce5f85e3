//! A restart may delay a scale-in, and never causes one.

use leeboard_core::replicas::{Pause, RateUnit};

use crate::world::{World, mins, per_minute, secs};

#[test]
fn a_restart_at_any_round_of_a_move_removes_no_pod_sooner() {
    let counts = |restart_at: Option<usize>| -> Vec<Vec<u32>> {
        let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
        let round = |round| {
            if restart_at == Some(round) {
                world.restart();
            }
            world.round();
            world.split()
        };
        (0..50).map(round).collect()
    };
    let undisturbed = counts(None);
    for at in 0..25 {
        let restarted = counts(Some(at));
        let no_fewer = restarted.iter().flatten().zip(undisturbed.iter().flatten()).all(|(new, old)| new >= old);
        assert!(no_fewer, "restart at round {at}: {restarted:?}");
        assert_eq!(restarted.last(), undisturbed.last());
    }
}

#[test]
fn a_restart_does_not_renew_a_rate_limit() {
    let mut world = World::plain(20, 1.0);
    world.scale_down_after(mins(0));
    world.policy.behavior.down.rates = per_minute(RateUnit::Pods, 1);
    world.round();
    world.restart();
    world.run(mins(1));
    assert_eq!(world.seen.writes, [19]);
}

#[test]
fn a_long_gap_between_rounds_starts_the_window_again() {
    let mut world = World::plain(20, 1.0);
    world.round();
    world.advance(mins(30));
    world.run(mins(4));
    assert_eq!(world.seen.writes, [0; 0]);
}

#[test]
fn its_own_zero_is_not_taken_for_a_stop_after_a_restart() {
    let mut world = World::plain(5, 4.0);
    world.policy.pause = Some(Pause::At(0));
    world.run(mins(1));
    world.restart();
    world.policy.pause = None;
    world.run(mins(10));
    assert_eq!(world.workload.replicas, 5);
}

#[test]
fn time_in_which_the_load_went_unseen_is_no_part_of_a_window() {
    let mut world = World::plain(10, 8.0);
    world.scale_down_after(secs(30));
    world.run(mins(2));
    world.advance(secs(30));
    world.memory.missed_rounds();
    world.set_load(&[0.8]);
    world.run(secs(30));
    assert_eq!(world.workload.replicas, 10);
    world.round();
    assert_eq!(world.workload.replicas, 1);
}

#[test]
fn a_pod_that_was_replaced_in_another_zone_lets_no_scale_in_come_early() {
    let mut world = World::zoned(&[8, 4, 6], &[6.4, 3.2, 4.8]);
    world.scale_down_after(mins(5));
    world.run(mins(6));
    world.workload.pods.iter_mut().find(|one| one.zone == 0).unwrap().zone = 1;
    world.set_load(&[0.8, 0.8, 0.8]);
    world.watch();
    world.run(mins(4));
    assert_eq!(world.seen.lowest_ready_total, 18, "{:?}", world.seen.writes);
}
