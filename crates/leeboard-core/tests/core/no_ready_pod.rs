//! Having no ready pod holds the count, but only a failing source starts the fallback.

use leeboard_core::expression::Expression;
use leeboard_core::replicas::{Fallback, Metric, MetricTarget};
use leeboard_core::{Quantity, Reason};

use crate::world::{Source, World, cpu, mins, requests_per_pod, total_cpu};

fn with_fallback(mut world: World, replicas: u32) -> World {
    world.policy.fallback = Some(Fallback { after: mins(2), replicas });
    world
}

/// At zero, with a queue that asks for one pod. That pod stays Pending, or else runs and never gets ready.
fn waking(beside: &[(Metric, Source)]) -> [World; 2] {
    [0, u32::MAX].map(|room| {
        let mut world = with_fallback(World::plain(0, 0.0), 8);
        (world.policy.min, world.workload.room[0], world.workload.startup) = (0, room, mins(600));
        world.scale_on([(requests_per_pod(100), Source::Total(100))].into_iter().chain(beside.to_vec()));
        world.round();
        world
    })
}

fn jobs(target: MetricTarget) -> Metric {
    Metric { is_per_pod: true, is_published_by_pods: true, ..Metric::new("jobs", target) }
}

fn ten_jobs_each() -> Metric {
    jobs(MetricTarget::AverageValue(Quantity::whole(10)))
}

fn level() -> Metric {
    Metric::new("latency", MetricTarget::Value(Quantity::whole(100)))
}

#[test]
fn a_first_pod_that_is_not_ready_starts_no_fallback() {
    let formula =
        Metric::new("formula", MetricTarget::Expression(Expression::for_count("metrics.jobs").unwrap().into()));
    for beside in [
        vec![(cpu(80), Source::Pods)],
        vec![(cpu(80), Source::Empty)],
        vec![(level(), Source::Total(100))],
        vec![(jobs(MetricTarget::Input), Source::Pods), (formula, Source::Empty)],
        vec![(ten_jobs_each(), Source::Failing)],
    ] {
        for mut world in waking(&beside) {
            world.run(mins(20));
            assert_eq!(world.seen.writes, [1], "{beside:?}");
        }
    }
}

#[test]
fn a_source_that_fails_starts_the_fallback_although_no_pod_is_ready() {
    for beside in [(cpu(80), Source::Failing), (level(), Source::Failing), (level(), Source::Empty)] {
        for mut world in waking(std::slice::from_ref(&beside)) {
            world.run(mins(20));
            assert_eq!(world.workload.replicas, 8, "{beside:?}");
        }
    }
}

#[test]
fn a_ready_pod_without_a_reading_starts_the_fallback() {
    for source in [Source::PodsExcept(0), Source::Empty, Source::Failing] {
        let mut world = with_fallback(World::plain(1, 0.8), 8);
        world.scale_on([(ten_jobs_each(), source.clone())]);
        world.run(mins(10));
        assert_eq!(world.workload.replicas, 8, "{source:?}");
    }
}

#[test]
fn a_pod_that_does_not_exist_yet_starts_no_fallback() {
    let mut world = with_fallback(World::plain(0, 0.0), 8);
    world.workload.replicas = 1;
    world.scale_on([(cpu(80), Source::Pods), (total_cpu(80), Source::Total(1))]);
    for _ in 0..20 {
        assert_eq!((world.decide().decision.desired, world.reason()), (1, Reason::NoData));
        world.advance(world.policy.interval);
    }
}

#[test]
fn a_first_pod_that_is_not_ready_goes_when_the_work_does() {
    for beside in [(cpu(80), Source::Pods), (level(), Source::Total(0))] {
        for mut world in waking(std::slice::from_ref(&beside)) {
            world.sources[0] = Source::Total(0);
            world.run(mins(10));
            assert_eq!(world.seen.writes, [1, 0], "{beside:?}");
        }
    }
}

#[test]
fn a_full_zone_with_only_a_pending_pod_starts_no_fallback() {
    let by_zone = Source::Zones(vec![Some(200), Some(200), None]);
    for metric in [(cpu(80), Source::Pods), (requests_per_pod(100), by_zone)] {
        let mut world = with_fallback(World::zoned(&[2, 2, 0], &[1.6, 1.6, 0.0]), 30);
        world.workload.room[2] = 0;
        // Trying the zone again would add one more pod for a while.
        world.zone_policy().retry_after = mins(60);
        world.scale_on([metric.clone()]);
        for _ in 0..120 {
            world.round();
            assert!(!world.limits().contains(&Reason::Fallback), "{metric:?}: {:?}", world.plan.decision);
        }
        assert_eq!(world.seen.writes.iter().max(), Some(&5), "{metric:?}");
    }
}

#[test]
fn without_pinning_only_a_zone_with_a_ready_pod_is_owed_a_value() {
    for (is_ready, expected) in [(false, 6), (true, 30)] {
        let mut world = with_fallback(World::zoned(&[2, 2, 2], &[0.0; 3]), 30);
        world.unpinnable = Some(Reason::CannotPin.note("it is a StatefulSet"));
        world.scale_on([(requests_per_pod(100), Source::Zones(vec![Some(100), Some(100), None]))]);
        if !is_ready {
            world.workload.kill_zone(2, world.now);
        }
        world.run(mins(15));
        assert_eq!(world.workload.replicas, expected);
    }
}

#[test]
fn pods_that_crash_before_they_publish_a_metric_add_no_more() {
    let mut world = with_fallback(World::plain(1, 1.0), 8);
    world.scale_on([(ten_jobs_each(), Source::Pods)]);
    (world.rolling, world.workload.surge, world.workload.startup) = (true, 1, mins(600));
    world.run(mins(30));
    assert_eq!((world.workload.pods.len(), world.seen.writes), (2, vec![]));
}

#[test]
fn pods_that_find_no_node_do_not_keep_the_count_up_once_the_load_has_gone() {
    let mut world = with_fallback(World::plain(4, 0.8), 30);
    world.workload.room[0] = 4;
    world.scale_by_hand(20);
    world.run(mins(10));
    assert_eq!(world.seen.writes, [1]);
}

#[test]
fn the_fallback_leaves_a_higher_proposal_alone_and_is_forgotten_at_zero() {
    let mut world = with_fallback(World::plain(10, 16.0), 8);
    world.policy.min = 0;
    world.scale_on([(requests_per_pod(100), Source::Failing), (cpu(80), Source::Pods)]);
    world.run(mins(10));
    assert_eq!((world.workload.replicas, world.limits()), (20, vec![Reason::Fallback]));
    world.sources[0] = Source::Total(0);
    world.run(mins(10));
    assert_eq!((world.workload.replicas, world.limits()), (0, vec![Reason::Idle]));
}
