//! The pods that go are those of the zones that have too many.

use leeboard_core::Reason;
use leeboard_core::pod::Readiness;
use leeboard_core::scale_in::DeletionCost;

use crate::world::{World, mins};

#[test]
fn scale_in_takes_no_zone_below_its_plan() {
    // Left to itself, the ReplicaSet would start with the crowded nodes of the first zone.
    let mut world = World::zoned(&[20, 10, 10], &[16.0, 1.6, 4.0]);
    world.run(mins(10));
    assert_eq!(world.split(), [20, 2, 5]);
    assert_eq!((world.seen.lowest_ready, world.seen.wrong_victims), (vec![20, 2, 5], 0));
}

#[test]
fn scale_in_waits_while_a_needed_pod_would_go_first_but_not_forever() {
    let mut world = World::zoned(&[10, 10, 10], &[8.0, 4.0, 8.0]);
    world.scale_down_after(mins(0));
    let stuck = &mut world.workload.pods[0];
    stuck.pod.readiness = Some(Readiness { ready: Some(false), since: world.now });
    stuck.ready_at = world.now + mins(60);
    world.run(mins(3));
    assert_eq!((world.split(), world.reason()), (vec![10, 10, 10], Reason::WaitingForPods));
    world.run(mins(5));
    assert_eq!((world.workload.ready(), world.seen.lowest_ready), (vec![10, 5, 10], vec![9, 5, 10]));
}

#[test]
fn the_costs_of_the_application_rank_pods_within_a_zone() {
    let mut world = World::zoned(&[4, 4], &[3.2, 1.6]);
    for (one, cost) in world.workload.pods.iter_mut().zip([-9, -9, -9, -9, 1, 4, 2, 3]) {
        one.pod.cost = DeletionCost::Application(cost);
    }
    world.run(mins(10));
    let mut costs: Vec<i32> = world.workload.pods.iter().map(|one| one.pod.cost.effective()).collect();
    costs.sort();
    assert_eq!(costs, [-9, -9, -9, -9, 3, 4]);
}

#[test]
fn a_marked_pod_that_survives_is_reported_and_gets_its_cost_back() {
    let mut world = World::zoned(&[4, 4], &[3.2, 2.4]);
    world.scale_down_after(mins(0));
    world.workload.pods.iter_mut().for_each(|one| one.pod.cost = DeletionCost::Application(7));
    let plan = world.decide().clone();
    world.memory.carried_out(&world.policy, &plan, world.now);
    // The ReplicaSet's cache lags, so it picks a pod before it sees the mark.
    world.workload.pods.remove(0);
    world.workload.replicas = 7;
    plan.costs.iter().for_each(|write| world.workload.write_cost(write));
    world.set_load(&[2.4, 3.2]);
    world.advance(world.policy.interval);
    world.round();
    assert_eq!(world.seen.wrong_victims, 1);
    assert!(world.workload.pods.iter().all(|one| one.pod.cost == DeletionCost::Application(7)));
}
