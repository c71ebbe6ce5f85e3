//! Each rule of a fleet, as a timeline.

use jiff::SignedDuration;
use leeboard_core::fleet::ReplicaBounds;
use leeboard_core::{Mode, Reason};

use crate::fleet_world::{Fleet, ROUND};

fn idle() -> Fleet {
    Fleet::settled(6, 40, &[2, 1, 1], &[2, 2, 2])
}

#[test]
fn the_first_split_follows_the_weights() {
    let split = |max, weights: &[u32]| Fleet::new(1, max, weights).run(1).maxes();
    assert_eq!(split(40, &[2, 1, 1]), [20, 10, 10]);
    assert_eq!(split(5, &[170, 110, 60]), [2, 2, 1]);
    assert_eq!(split(6, &[170, 110, 60]), [3, 2, 1]);
    assert_eq!(split(3, &[9, 1]), [2, 1]);
    let mut fleet = Fleet::new(1, 10, &[2, 3]);
    fleet.policy.members[0].limits = ReplicaBounds { min: 2, max: 6 };
    fleet.policy.members[1].limits = ReplicaBounds { min: 4, max: 8 };
    assert_eq!(fleet.run(1).maxes(), [4, 6]);
}

#[test]
fn a_cut_falls_on_the_member_above_its_share_whatever_the_step() {
    let mut fleet = Fleet::settled(2, 80, &[1, 1], &[10, 70]);
    assert_eq!(fleet.maxes(), [10, 70]);
    (fleet.policy.bounds.max, fleet.policy.step.max) = (20, 2);
    assert_eq!(fleet.run(1).maxes(), [10, 10]);
}

#[test]
fn odd_replicas_of_many_applications_spread_over_equal_clusters() {
    let on_first = |app| {
        let mut fleet = Fleet::new(3, 3, &[1, 1]);
        fleet.policy.name = format!("shop/app-{app}");
        fleet.run(1).replicas()[0]
    };
    let total: u32 = (0..100).map(on_first).sum();
    assert!((140..=160).contains(&total), "{total}");
}

#[test]
fn the_donor_with_most_to_spare_gives_first() {
    let mut fleet = Fleet::settled(3, 60, &[1, 1, 1], &[8, 18, 20]);
    assert_eq!(fleet.load(&[8, 18, 25]).run(5).maxes(), [15, 20, 25]);
    assert_eq!(fleet.stored.transfer.unwrap().message, "maxReplicas: from c0 5 to c2 5");
}

#[test]
fn a_surge_is_granted_in_one_round_and_overload_returns_to_the_weights() {
    let mut fleet = idle();
    assert_eq!(fleet.load(&[2, 30, 2]).run(5).replicas(), [2, 30, 2]);
    assert_eq!(fleet.load(&[50, 50, 50]).run(ROUND + 5).maxes(), [20, 10, 10]);
    assert_eq!(fleet.stored.headline(), Reason::FleetLimit);
    fleet.assert_within_budget();
}

#[test]
fn a_surge_stops_at_the_hard_limit() {
    let mut fleet = idle();
    fleet.policy.members[1].limits.max = 25;
    assert_eq!(fleet.load(&[2, 90, 2]).run(2 * ROUND).maxes()[1], 25);
    assert_eq!(fleet.stored.headline(), Reason::MemberLimit);
}

#[test]
fn no_bound_moves_further_than_its_step_in_a_round() {
    let mut fleet = Fleet::settled(15, 40, &[2, 1, 1], &[5, 5, 5]);
    fleet.policy.step = ReplicaBounds { min: 1, max: 2 };
    fleet.load(&[1, 30, 1]);
    for _ in 0..12 {
        let (mins, maxes) = (fleet.mins(), fleet.maxes());
        fleet.run(ROUND);
        assert!(mins.iter().zip(fleet.mins()).all(|(old, new)| old.abs_diff(new) <= 1));
        assert!(maxes.iter().zip(fleet.maxes()).all(|(old, new)| old.abs_diff(new) <= 2));
    }
    assert_eq!((fleet.mins(), fleet.maxes()[1]), (vec![1, 13, 1], 30));
    fleet.assert_within_budget();
}

#[test]
fn writes_that_are_lost_for_several_rounds_do_not_add_up_to_a_longer_step() {
    let mut fleet = Fleet::settled(15, 40, &[2, 1, 1], &[5, 5, 5]);
    fleet.policy.step = ReplicaBounds { min: 1, max: 2 };
    let (mins, maxes) = (fleet.mins(), fleet.maxes());
    fleet.load(&[1, 30, 1]);
    for _ in 0..4 * ROUND {
        fleet.plan();
        fleet.scale();
    }
    fleet.run(1);
    assert!(mins.iter().zip(fleet.mins()).all(|(old, new)| old.abs_diff(new) <= 1), "{mins:?} {:?}", fleet.mins());
    assert!(maxes.iter().zip(fleet.maxes()).all(|(old, new)| old.abs_diff(new) <= 2), "{maxes:?} {:?}", fleet.maxes());
    assert_eq!(fleet.run(12 * ROUND).mins(), [1, 13, 1]);
}

#[test]
fn a_raised_fleet_minimum_outranks_both_steps() {
    let mut fleet = idle();
    (fleet.policy.bounds, fleet.policy.step) = (ReplicaBounds { min: 80, max: 100 }, ReplicaBounds { min: 1, max: 1 });
    assert_eq!(fleet.run(5).mins().iter().sum::<u32>(), 80);
}

#[test]
fn minimums_follow_the_load_so_that_an_idle_member_shrinks() {
    let mut fleet = Fleet::settled(12, 40, &[1, 1], &[6, 6]);
    assert_eq!(fleet.load(&[1, 15]).run(5).mins(), [1, 11]);
    assert_eq!(fleet.replicas(), [1, 15]);
    fleet.assert_within_budget();
}

#[test]
fn minimums_close_to_the_maximum_stay_covered_while_they_move() {
    for cooldown in [0, 30] {
        let mut fleet = Fleet::settled(38, 40, &[1, 1, 1], &[25, 5, 5]);
        fleet.policy.cooldown = SignedDuration::from_secs(cooldown);
        assert_eq!(fleet.load(&[5, 25, 5]).run(4 * ROUND).replicas()[1], 25);
        fleet.assert_within_budget();
    }
}

#[test]
fn a_fleet_whose_minimum_equals_its_maximum_still_follows_the_load() {
    let mut fleet = Fleet::settled(20, 20, &[1, 1], &[10, 10]);
    fleet.load(&[4, 16]).run(ROUND);
    assert_eq!((fleet.mins(), fleet.maxes(), fleet.most_replicas), (vec![4, 16], vec![4, 16], 20));
}

#[test]
fn a_taker_waits_until_its_donor_has_shrunk() {
    let mut fleet = Fleet::settled(2, 40, &[1, 1], &[35, 5]);
    fleet.clusters[0].stalled = true;
    assert_eq!(fleet.load(&[35, 35]).run(3 * ROUND).maxes(), [20, 5]);
    assert_eq!(fleet.account(1).short.as_ref().unwrap().reason, Reason::WaitingForDonors);
    fleet.clusters[0].stalled = false;
    assert_eq!(fleet.run(3).maxes(), [20, 20]);
}

#[test]
fn reserve_keeps_the_share_of_a_member_that_is_cut_off() {
    let mut fleet = idle();
    fleet.clusters[0].cut_off = true;
    assert_eq!(fleet.load(&[50, 50, 2]).run(30 * ROUND).replicas(), [20, 18, 2]);
    fleet.assert_within_budget();
}

#[test]
fn reassign_hands_a_share_on_and_the_member_gets_it_back() {
    let mut fleet = idle();
    fleet.policy.reassign_after = Some(SignedDuration::from_secs(100));
    fleet.clusters[0].cut_off = true;
    assert_eq!(fleet.load(&[50, 50, 50]).run(99).maxes(), [20, 10, 10]);
    assert_eq!(fleet.run(ROUND).maxes(), [20, 20, 20]);
    assert_eq!(fleet.stored.headline(), Reason::Reassigned);
    fleet.clusters[0].cut_off = false;
    assert_eq!(fleet.run(ROUND).maxes(), [20, 10, 10]);
}

#[test]
fn a_member_without_metrics_neither_gives_nor_takes() {
    for load in [1, 50] {
        let mut fleet = idle();
        fleet.clusters[2].no_metrics = true;
        assert_eq!(fleet.load(&[2, 50, load]).run(3 * ROUND).maxes(), [2, 28, 10]);
    }
}

#[test]
fn the_fleet_minimum_holds_when_no_member_has_metrics() {
    let mut fleet = idle();
    fleet.clusters.iter_mut().for_each(|cluster| cluster.no_metrics = true);
    fleet.policy.bounds.min = 12;
    assert_eq!(fleet.run(ROUND).mins().iter().sum::<u32>(), 12);
}

#[test]
fn a_rewritten_member_is_charged_the_larger_value_and_names_the_writer() {
    for (max, left) in [(25, 13), (4, 28)] {
        let mut fleet = idle();
        fleet.rewrite(2, 2, max);
        assert_eq!(fleet.load(&[2, 50, 2]).run(3 * ROUND).maxes(), [2, left, 10]);
        assert!(fleet.account(2).problem.as_ref().unwrap().message.contains("argocd"));
        assert_eq!(fleet.run(25 * ROUND).maxes(), [2, 36, 2]);
    }
}

#[test]
fn members_can_be_added_reweighted_and_removed() {
    let mut fleet = Fleet::settled(4, 40, &[1, 1], &[50, 50]);
    fleet.add(2);
    assert_eq!(fleet.load(&[50, 50, 50]).run(2 * ROUND).maxes(), [10, 10, 20]);
    fleet.policy.members[0].weight = 5;
    assert_eq!(fleet.run(2 * ROUND).maxes(), [25, 5, 10]);
    fleet.assert_within_budget();
    fleet.policy.members.remove(0);
    fleet.clusters.remove(0);
    assert_eq!(fleet.run(2 * ROUND).maxes(), [13, 27]);
}

#[test]
fn a_new_member_keeps_its_claim_while_its_donor_is_slow() {
    let mut fleet = Fleet::settled(1, 40, &[1], &[50]);
    fleet.clusters[0].stalled = true;
    fleet.add(1);
    fleet.run(3 * ROUND).clusters[0].stalled = false;
    assert_eq!(fleet.run(3 * ROUND).maxes(), [39, 1]);
    fleet.assert_within_budget();
}

#[test]
fn nothing_is_written_while_paused_or_observing() {
    for (mode, reason) in [(Mode::Paused, Reason::Paused), (Mode::Observe, Reason::Observing)] {
        let mut fleet = idle();
        fleet.policy.mode = mode;
        fleet.load(&[2, 30, 2]).run(3 * ROUND);
        assert_eq!((fleet.writes, fleet.stored.headline()), (0, reason));
        assert_eq!(fleet.account(1).goal.unwrap().max, if mode == Mode::Observe { 30 } else { 10 });
        fleet.policy.mode = Mode::Active;
        assert_eq!(fleet.run(5).maxes()[1], 30);
    }
}

#[test]
fn hard_limits_outrank_the_fleet_and_the_conflict_is_reported() {
    for (limits, each) in [(ReplicaBounds { min: 15, max: 20 }, 15), (ReplicaBounds { min: 1, max: 1 }, 1)] {
        let mut fleet = idle();
        fleet.policy.members.iter_mut().for_each(|member| member.limits = limits);
        assert_eq!(fleet.run(2 * ROUND).replicas(), [each; 3]);
        assert_eq!(fleet.stored.headline(), Reason::LimitsConflict);
    }
}

#[test]
fn a_fleet_at_rest_changes_neither_bounds_nor_status() {
    for loads in [[0, 0, 0], [2, 30, 2], [50, 50, 50]] {
        let mut fleet = Fleet::settled(7, 41, &[1, 1, 1], &loads);
        let before = fleet.stored.clone();
        assert_eq!(fleet.run(10 * ROUND).writes, 0);
        assert!(!fleet.stored.is_news(&before));
    }
}
