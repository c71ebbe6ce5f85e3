//! What waits for a rollout, and the standing order that carries the split through one.

use std::sync::Arc;

use leeboard_core::Reason;
use leeboard_core::apportion::tie;
use leeboard_core::scale_in::DeletionCost;
use leeboard_core::zones::{TargetSplit, ZoneTarget};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::properties::seeded;
use crate::world::{World, mins};

/// The most pods that a zone can lack of its proportion while pods go in order of cost. Ties count against it.
fn worst_shortfall(pods: &[(usize, i32)]) -> f64 {
    let mut worst = 0.0;
    for zone in pods.iter().map(|(zone, _)| *zone).collect::<std::collections::BTreeSet<_>>() {
        let mut order = pods.to_vec();
        order.sort_by_key(|(own, cost)| (-i64::from(*cost), *own == zone));
        let part = pods.iter().filter(|(own, _)| *own == zone).count() as f64 / pods.len() as f64;
        let mut shortfall = 0.0;
        for (own, _) in order {
            shortfall += part - f64::from(own == zone);
            worst = f64::max(worst, shortfall);
        }
    }
    worst
}

/// The zones that a rollout can empty, if each old pod goes once a new one is ready. Ties count against each zone.
fn emptied(old: &[(usize, i32)], aim: &TargetSplit) -> Vec<usize> {
    let is_emptied = |zone: &usize| {
        let (mut left, mut new) = (old.to_vec(), Vec::new());
        left.sort_by_key(|(own, cost)| (-i64::from(*cost), own == zone));
        while left.iter().any(|(own, _)| own == zone) {
            new.push(aim.place(new.iter().map(|name: &Arc<str>| &**name), |_| true).unwrap().zone);
            left.pop();
        }
        !new.contains(&aim.zones[*zone].name)
    };
    (0..aim.zones.len()).filter(is_emptied).collect()
}

fn standing(world: &World) -> Vec<(usize, i32)> {
    world.workload.pods.iter().map(|one| (one.zone, one.pod.cost.effective())).collect()
}

/// One pod plus 2% of all.
fn allowance(pods: usize) -> f64 {
    1.0 + 0.02 * pods as f64 + 1e-9
}

#[test]
fn scale_in_waits_for_a_rollout_for_ten_minutes_at_most() {
    let mut world = World::zoned(&[10, 10, 10], &[4.0; 3]);
    world.scale_down_after(mins(0));
    world.rolling = true;
    let deadline = world.now + mins(10);
    world.run(mins(10));
    let wait = world.plan.decision.waiting.clone().expect("it waits");
    assert_eq!(
        (wait.note.reason, wait.until, world.workload.replicas),
        (Reason::WaitingForRollout, Some(deadline), 30)
    );
    world.round();
    assert_eq!(world.workload.replicas, 15);
}

#[test]
fn scale_out_does_not_wait_and_the_move_ends_with_the_rollout() {
    let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
    world.scale_down_after(mins(0));
    world.rolling = true;
    world.round();
    assert_eq!(world.split(), [20, 10, 10]);
    world.run(mins(5));
    assert_eq!((world.seen.writes.clone(), world.reason()), (vec![40], Reason::WaitingForRollout));
    world.rolling = false;
    world.round();
    assert_eq!(world.split(), [20, 5, 5]);
}

#[test]
fn evictions_wait_for_a_rollout_and_a_lowered_maximum_does_not() {
    let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
    world.scale_down_after(mins(0));
    (world.rolling, world.policy.max) = (true, 30);
    world.run(mins(5));
    assert_eq!((world.workload.born, world.reason()), (30, Reason::WaitingForRollout));
    world.policy.max = 24;
    world.round();
    assert_eq!(world.workload.replicas, 24);
}

#[test]
fn a_rollout_that_never_ends_still_reaches_the_split() {
    for (max, lowest) in [(200, 30), (30, 29)] {
        let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
        (world.rolling, world.policy.max) = (true, max);
        world.policy.behavior.up.tolerance = Default::default();
        world.policy.behavior.down.tolerance = Default::default();
        world.run(mins(120));
        assert_eq!((world.split(), world.workload.born), (vec![20, 5, 5], 40), "under {max}: {:?}", world.seen);
        assert_eq!(world.seen.lowest_ready_total, lowest);
    }
}

#[test]
fn a_scale_in_beside_surge_pods_spares_the_hot_zone() {
    let mut world = World::zoned(&[10, 10, 10], &[16.0, 4.0, 4.0]);
    (world.rolling, world.workload.surge) = (true, 3);
    world.run(mins(60));
    assert!(world.split()[0] >= 20 && world.workload.replicas <= 33, "{:?}, {:?}", world.split(), world.seen);
    assert_eq!(world.seen.writes.len(), 2, "{:?}", world.seen);
}

#[test]
fn the_standing_order_is_refreshed_after_the_split_changes_and_not_otherwise() {
    let mut world = World::zoned(&[10, 10, 10], &[]);
    for cores in [[8.0; 3], [16.0, 4.0, 4.0], [4.0, 8.0, 16.0]] {
        world.set_load(&cores);
        world.run(mins(10));
        let pods = standing(&world);
        assert!(worst_shortfall(&pods) <= allowance(pods.len()), "{cores:?}: {pods:?}");
        world.watch();
        world.restart();
        world.run(mins(30));
        assert_eq!(world.seen.cost_writes, 0);
    }
}

#[test]
fn the_standing_order_skips_an_applications_costs_and_says_so() {
    let mut world = World::zoned(&[20, 5, 5], &[16.0, 4.0, 4.0]);
    world.workload.pods.iter_mut().step_by(5).for_each(|one| one.pod.cost = DeletionCost::Application(7));
    world.run(mins(10));
    let own = world.workload.pods.iter().filter(|one| one.pod.cost == DeletionCost::Application(7)).count();
    assert_eq!((own, world.seen.cost_writes), (6, 24));
    let note = world.plan.decision.pinning.expect("the spec asks for zones");
    assert!(note.message.contains("a rollout may skew the split"), "{note}");
}

#[test]
fn standing_costs_can_wait_and_a_stale_mark_cannot() {
    let mut world = World::zoned(&[20, 5, 5], &[16.0, 4.0, 4.0]);
    world.workload.pods.iter_mut().for_each(|one| one.pod.cost = DeletionCost::None);
    assert!(world.decide().only_reorders());
    world.workload.pods[0].pod.cost = DeletionCost::Marked(None);
    let plan = world.decide();
    assert_eq!((plan.costs.len(), plan.only_reorders()), (1, false));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn an_adopted_workload_gets_an_order_that_keeps_every_zone_near_its_proportion(split in vec(1..40u32, 1..6)) {
        let mut world = World::zoned(&split, &split.iter().map(|pods| f64::from(*pods) * 0.8).collect::<Vec<_>>());
        world.round();
        let pods = standing(&world);
        prop_assert!(worst_shortfall(&pods) <= allowance(pods.len()), "{}", worst_shortfall(&pods));
        prop_assert_eq!(&world.decide().costs, &vec![]);
    }

    #[test]
    fn no_rollout_empties_a_zone_of_a_small_workload(splits in vec(vec(1..4u32, 4), 1..4)) {
        let mut world = World::zoned(&splits[0], &[]);
        world.scale_down_after(mins(0));
        for split in splits {
            world.set_load(&split.iter().map(|pods| f64::from(*pods) * 0.8).collect::<Vec<_>>());
            world.run(mins(3));
            prop_assert_eq!(world.split(), split);
            prop_assert_eq!(emptied(&standing(&world), world.plan.aim.as_ref().unwrap()), [0; 0]);
        }
    }

    #[test]
    fn nor_does_one_that_follows_another(split in vec(1..4u32, 1..7), object in "[a-z]{4}") {
        let name = |index: usize| Arc::<str>::from(index.to_string());
        let zone = |(index, pods): (usize, &u32)| ZoneTarget { name: name(index), pods: *pods, tie: tie(&object, &name(index)) };
        let (aim, mut pods) = (TargetSplit { zones: split.iter().enumerate().map(zone).collect() }, Vec::<(usize, i32)>::new());
        for _ in 0..split.iter().sum() {
            let birth = aim.place(pods.iter().map(|(zone, _)| &*aim.zones[*zone].name), |_| true).unwrap();
            pods.push((birth.zone.parse().unwrap(), birth.cost));
        }
        prop_assert_eq!(emptied(&pods, &aim), [0; 0]);
    }

    #[test]
    fn a_new_replica_set_ends_at_the_plan_with_such_an_order(split in vec(1..40u32, 1..6)) {
        let zone = |(index, pods): (usize, &u32)| ZoneTarget { name: index.to_string().into(), pods: *pods, tie: 0 };
        let aim = TargetSplit { zones: split.iter().enumerate().map(zone).collect() };
        let (mut pods, mut counts) = (Vec::<(usize, i32)>::new(), vec![0; split.len()]);
        for born in 1..=split.iter().sum::<u32>() as usize {
            let birth = aim.place(pods.iter().map(|(zone, _)| &*aim.zones[*zone].name), |_| true).unwrap();
            let zone: usize = birth.zone.parse().unwrap();
            pods.push((zone, birth.cost));
            counts[zone] += 1;
            prop_assert!(born > split.len() || counts[zone] == 1, "every zone gets one pod first");
        }
        prop_assert_eq!(counts, split);
        prop_assert!(worst_shortfall(&pods) <= allowance(pods.len()), "{}", worst_shortfall(&pods));
    }
}
