//! Ranks decide which pods go, and a held pod stays.

use leeboard_core::pod::{Phase, Readiness};
use leeboard_core::replicas::Action;
use leeboard_core::scale_in::{DeletionCost, RemovalOrder};
use leeboard_core::{Quantity, Reason};

use crate::world::{Source, World, mins, requests_per_pod};

/// Adds a ranker that gives these ranks to `web-1`, `web-2` and so on.
fn ranked(mut world: World, ranks: &[i64]) -> World {
    world.scale_down_after(mins(0));
    world.policy.ranking.rankers.push("PodHttp".into());
    world.ranks.push((1..).zip(ranks).map(|(nth, rank)| (format!("web-{nth}"), *rank)).collect());
    world
}

fn wanting(wanted: i64, ranks: &[i64]) -> World {
    let mut world = World::plain(ranks.len() as u32, 0.0);
    world.scale_on([(requests_per_pod(1), Source::Total(wanted))]);
    ranked(world, ranks)
}

fn holding(mut world: World) -> World {
    world.policy.ranking.hold_above = Some(Quantity::ZERO);
    world
}

fn left(world: &World) -> Vec<u32> {
    let mut numbers: Vec<u32> = world.workload.pods.iter().map(|one| one.pod.name[4..].parse().unwrap()).collect();
    numbers.sort();
    numbers
}

fn left_after(world: &mut World, minutes: i64) -> Vec<u32> {
    world.run(mins(minutes));
    left(world)
}

fn make_unready(world: &mut World, index: usize, phase: Phase) {
    let one = &mut world.workload.pods[index];
    (one.pod.phase, one.ready_at) = (phase, world.now + mins(600));
    one.pod.readiness = Some(Readiness { ready: Some(false), since: world.now });
}

#[test]
fn the_lowest_ranks_go_and_a_second_ranker_breaks_ties() {
    let mut world = ranked(wanting(3, &[5, 1, 1, 1, -2, 9]), &[0, 3, 8, 2, 9, 0]);
    assert_eq!(left_after(&mut world, 5), [1, 3, 6]);
    assert_eq!((world.seen.rank_reads, world.seen.cost_writes, world.seen.wrong_victims), (1, 3, 0));
}

#[test]
fn the_plan_picks_the_zone_and_the_ranks_pick_the_pod() {
    let world = ranked(World::zoned(&[4, 4], &[3.2, 1.6]), &[0, 0, 0, 0, 9, 5, 5, 4]);
    assert_eq!(left_after(&mut ranked(world, &[0, 0, 0, 0, 0, 1, 2, 3]), 5), [1, 2, 3, 4, 5, 7]);
}

#[test]
fn ranks_are_not_read_at_rest_on_scale_out_or_within_the_window() {
    for wanted in [4, 6, 2] {
        let mut world = wanting(wanted, &[1, 2, 3, 4]);
        world.scale_down_after(mins(5));
        world.run(mins(4));
        assert_eq!((world.seen.rank_reads, world.seen.cost_writes), (0, 0), "{wanted} wanted");
    }
}

#[test]
fn busy_and_unreadable_pods_stay_until_they_are_free() {
    let mut world = holding(wanting(2, &[1, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0]));
    world.ranks[0].remove("web-12");
    assert_eq!((left_after(&mut world, 120), world.reason()), (vec![1, 3, 6, 9, 12], Reason::PodsHeld));
    world.ranks[0].insert("web-3".into(), 0);
    assert_eq!(left_after(&mut world, 1), [1, 6, 9, 12]);
}

#[test]
fn max_hold_ends_a_hold() {
    let mut world = holding(wanting(1, &[2, 3, 1, 0]));
    world.policy.ranking.max_hold = Some(mins(10));
    let end = world.now + mins(10);
    assert_eq!(left_after(&mut world, 10), [1, 2, 3]);
    assert_eq!(world.plan.decision.waiting.as_ref().unwrap().until, Some(end));
    assert_eq!(left_after(&mut world, 1), [2]);
}

#[test]
fn max_replicas_overrides_a_hold_only_down_to_itself() {
    let mut world = holding(wanting(1, &[6, 1, 5, 2, 4, 3]));
    world.policy.max = 4;
    assert_eq!(left_after(&mut world, 10), [1, 3, 5, 6]);
    let mut world = holding(ranked(World::zoned(&[3, 3], &[0.1, 0.1]), &[1; 6]));
    world.policy.max = 4;
    assert_eq!(left_after(&mut world, 10).len(), 4);
}

#[test]
fn scale_to_zero_waits_for_a_held_pod() {
    let mut world = holding(wanting(0, &[0, 1, 0]));
    world.policy.min = 0;
    assert_eq!(left_after(&mut world, 60), [2]);
    world.ranks[0].insert("web-2".into(), 0);
    assert_eq!(left_after(&mut world, 1), [0; 0]);
}

#[test]
fn a_pending_pod_goes_first_and_no_held_pod_follows() {
    let mut world = holding(wanting(1, &[1, 0, 1, 0]));
    make_unready(&mut world, 3, Phase::Pending);
    world.ranks[0].remove("web-4");
    assert_eq!(left_after(&mut world, 1), [1, 3]);
}

#[test]
fn a_busy_unready_pod_delays_scale_in_and_stops_it_if_held() {
    let mut worlds = [wanting(2, &[5, 0, 0, 0]), holding(wanting(2, &[5, 0, 0, 0]))];
    for world in &mut worlds {
        make_unready(world, 0, Phase::Running);
        assert_eq!((left_after(world, 3).len(), world.reason()), (4, Reason::WaitingForPods));
    }
    assert_eq!(worlds.map(|mut world| left_after(&mut world, 120).len()), [2, 4]);
}

#[test]
fn a_rollout_delays_scale_in_and_stops_it_while_a_pod_is_held() {
    let mut worlds = [wanting(2, &[5, 0, 0, 0]), holding(wanting(2, &[5, 0, 0, 0]))];
    for world in &mut worlds {
        world.rolling = true;
        assert_eq!((left_after(world, 9).len(), world.reason()), (4, Reason::WaitingForRollout));
        assert_eq!(world.seen.rank_reads, 0);
    }
    assert_eq!(worlds.map(|mut world| left_after(&mut world, 60).len()), [2, 4]);
}

#[test]
fn a_move_evicts_no_held_pod() {
    let mut world = holding(ranked(World::zoned(&[3, 3], &[4.0, 0.4]), &[0, 0, 0, 1, 1, 1]));
    world.policy.max = 6;
    assert_eq!(left_after(&mut world, 30), [1, 2, 3, 4, 5, 6]);
    assert_eq!(world.reason(), Reason::PodsHeld);
    world.ranks[0].insert("web-5".into(), 0);
    assert_eq!((left_after(&mut world, 30), world.seen.evictions.len()), (vec![1, 2, 3, 4, 6, 7], 1));
}

#[test]
fn a_failed_ranker_delays_scale_in_and_stops_it_under_a_hold() {
    let mut worlds = [wanting(2, &[0; 4]), holding(wanting(2, &[0; 4]))];
    for (world, reason) in worlds.iter_mut().zip([Reason::WaitingForRanks, Reason::PodsHeld]) {
        world.ranks[0].clear();
        assert_eq!((left_after(world, 3).len(), world.reason()), (4, reason));
    }
    assert_eq!(left_after(&mut worlds[0], 1).len(), 2);
    assert_eq!(left_after(&mut worlds[1], 60).len(), 4);
}

#[test]
fn a_target_that_ignores_costs_stops_where_a_held_pod_could_go() {
    let from_one = RemovalOrder::ByOrdinal { start: 1 };
    for (order, ranks, to, reason) in [
        (from_one, [1, 0, 1, 0, 0], Some(3), Reason::Ranking),
        (from_one, [0, 0, 0, 0, 1], None, Reason::Ranking),
        (from_one, [1, 0, 0, 0, 0], Some(1), Reason::Ranking),
        (RemovalOrder::Unknown, [1, 0, 0, 0, 0], None, Reason::CostsIgnored),
        (RemovalOrder::Unknown, [0; 5], Some(1), Reason::CostsIgnored),
    ] {
        let mut world = holding(wanting(1, &ranks));
        world.order = order;
        let plan = world.decide();
        assert_eq!(plan.action, to.map(|to| Action::Scale { to, victims: Vec::new() }), "{order:?} {ranks:?}");
        assert_eq!((plan.costs.len(), plan.decision.ranking.as_ref().unwrap().reason), (0, reason));
    }
}

#[test]
fn the_costs_of_the_application_decide_without_ranks_and_break_their_ties() {
    for has_ranker in [false, true] {
        let mut world = wanting(2, &[0; 4]);
        world.policy.ranking.rankers.truncate(has_ranker.into());
        for (one, cost) in world.workload.pods.iter_mut().zip([4, -1, 7, 2]) {
            one.pod.cost = DeletionCost::Application(cost);
        }
        assert_eq!((left_after(&mut world, 2), world.seen.cost_writes), (vec![1, 3], 0));
    }
}

#[test]
fn a_stale_mark_on_a_held_pod_is_removed_first() {
    let mut world = holding(wanting(1, &[1, 0, 0]));
    world.workload.pods[0].pod.cost = DeletionCost::Marked(Some(7));
    assert_eq!(left_after(&mut world, 1), [1]);
    assert_eq!(world.workload.pods[0].pod.cost, DeletionCost::Application(7));
}
