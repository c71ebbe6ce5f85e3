//! A count that fits the partitions of a log, under each type of target.

use leeboard_core::Quantity;
use leeboard_core::replicas::{Metric, MetricTarget, PartitionFit, Partitions, Reading, Sample};

use crate::queue_world::backlog_metric;
use crate::world::{Source, World, mins, requests_per_pod};

const CAPPED: Partitions = Partitions { count: 20, caps_pods: true, divide_evenly: false };
const EVEN: Partitions = Partitions { divide_evenly: true, ..CAPPED };

fn sample(world: &World, lag: i64, partitions: Partitions) -> Sample {
    Sample { partitions: Some(partitions), ..Sample::instant(Quantity::whole(lag), world.now) }
}

fn proposed(metric: Metric, pods: u32, lag: i64, partitions: Partitions) -> (u32, Option<PartitionFit>) {
    let mut world = World::plain(pods, 0.0);
    world.scale_on([(metric, Source::Fixed(Reading::Total(sample(&world, lag, partitions))))]);
    world.decide();
    (world.proposal().replicas, world.proposal().partitions)
}

#[test]
fn a_count_is_capped_and_divides_evenly_whatever_the_tolerance() {
    for (pods, lag, partitions, expected) in [
        (4, 9000, CAPPED, 20),
        (4, 700, CAPPED, 7),
        (4, 9000, Partitions { caps_pods: false, ..EVEN }, 90),
        (4, 700, Partitions { count: 0, ..EVEN }, 7),
        (4, 700, Partitions { count: 13, ..EVEN }, 13),
        (4, 700, EVEN, 10),
        (4, 0, EVEN, 0),
        // The cap applies to the count, so that a lag far above it is not tolerated just below it.
        (19, 9000, CAPPED, 20),
        // These are all within tolerance.
        (21, 2100, CAPPED, 20),
        (7, 700, EVEN, 10),
        (11, 1000, EVEN, 10),
        (10, 1050, EVEN, 10),
    ] {
        let (replicas, _) = proposed(requests_per_pod(100), pods, lag, partitions);
        assert_eq!(replicas, expected, "{pods} pods, a lag of {lag}, {partitions:?}");
    }
}

#[test]
fn every_type_of_target_is_fitted_and_records_what_it_asked_for() {
    let level = Metric::new("lag", MetricTarget::Value(Quantity::whole(1000)));
    for metric in [requests_per_pod(250), level, backlog_metric(5.0, mins(2))] {
        assert_eq!(proposed(metric, 4, 1750, EVEN), (10, Some(PartitionFit { count: 20, asked: 7 })));
    }
    assert_eq!(proposed(Metric::new("lag", MetricTarget::Input), 4, 1750, EVEN), (0, None));
}

#[test]
fn zones_that_are_sized_as_one_add_their_partitions_up() {
    let mut world = World::plain(4, 0.0);
    let zones = ["a", "b"].map(|zone| (zone.to_owned(), Ok(sample(&world, 9000, CAPPED))));
    world.scale_on([(requests_per_pod(100), Source::Fixed(Reading::Zones(zones.into())))]);
    assert_eq!(world.decide().decision.wanted, 40);
}
