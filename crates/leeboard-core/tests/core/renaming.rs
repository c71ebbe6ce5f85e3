//! Metrics of one container, while a rollout gives it a new name.

use std::sync::Arc;

use leeboard_core::replicas::{Fallback, Metric, MetricTarget, ResourceRequest};
use leeboard_core::{Quantity, Reason};

use crate::world::{Source, World, cpu, mins};

fn utilization_of(container: &str) -> Metric {
    let of = ResourceRequest { resource: "cpu".into(), container: Some(container.into()) };
    Metric { name: container.into(), target: MetricTarget::Utilization { percent: 100, of }, ..cpu(100) }
}

/// Renames `app` to `server` in the last two of four pods, and scales on both names.
fn half_renamed(mut world: World, metric: fn(&str) -> Metric, source: &Source) -> World {
    for replica in &mut world.workload.pods[2..] {
        Arc::make_mut(&mut replica.pod.requests).containers[0].0 = "server".into();
    }
    world.scale_on(["app", "server"].map(|name| (metric(name), source.clone())));
    world.policy.fallback = Some(Fallback { after: mins(0), replicas: 30 });
    world.scale_down_after(mins(0));
    world
}

#[test]
fn each_name_is_read_from_the_pods_that_have_it() {
    for (cores, expected) in [(8.0, 8), (4.0, 4), (2.0, 2)] {
        let mut world = half_renamed(World::plain(4, cores), utilization_of, &Source::Pods);
        assert_eq!((world.decide().decision.desired, world.proposal().problem.clone()), (expected, None));
    }
}

#[test]
fn a_zone_whose_pods_all_have_the_other_name_scales_out_and_starts_no_fallback() {
    let amount_of = |container: &str| Metric {
        container: Some(container.into()),
        target: MetricTarget::AverageValue(Quantity::ONE),
        no_data_is_zero: true,
        ..utilization_of(container)
    };
    for metric in [utilization_of, amount_of] {
        let mut world = half_renamed(World::zoned(&[2, 2], &[4.0, 1.0]), metric, &Source::Pods);
        world.decide();
        assert_eq!((world.planned(), world.limits()), (vec![4, 2], vec![]));
    }
}

#[test]
fn a_total_is_compared_with_the_requests_of_the_pods_that_have_the_container() {
    let total_of = |container: &str| Metric::new(container, utilization_of(container).target);
    assert_eq!(half_renamed(World::plain(4, 0.0), total_of, &Source::Total(7)).decide().decision.desired, 7);
}

#[test]
fn a_name_that_no_pod_has_fails_the_metric() {
    let mut world = World::plain(4, 8.0);
    world.scale_on([(utilization_of("typo"), Source::Pods)]);
    assert_eq!((world.decide().decision.desired, world.reason()), (4, Reason::MissingRequest));
}
