//! A consumer group's lag, and partitions that are stuck.

use jiff::Timestamp;
use leeboard_core::Quantity;
use leeboard_core::lag::{ByPartition, LagMemory, LagPolicy, Offsets, Uncommitted};
use leeboard_core::replicas::{Partitions, Reading, Sample};

use crate::world::{Source, World, mins, requests_per_pod, secs};

/// Each partition's committed offset and its end.
fn topic(partitions: &[(Option<u64>, u64)]) -> ByPartition<Offsets> {
    let offsets = partitions.iter().map(|&(committed, end)| Offsets { committed, start: 0, end });
    [("orders".to_owned(), (0..).zip(offsets).collect())].into()
}

#[test]
fn a_partitions_lag_is_what_its_consumer_can_still_read() {
    for (committed, start, end, expected) in [
        (Some(70), 0, 100, [30, 30, 30]),
        (Some(100), 40, 100, [0, 0, 0]),
        (Some(0), 0, 100, [100, 100, 100]),
        // Retention has deleted some of the backlog, or all of it.
        (Some(10), 40, 100, [60, 60, 60]),
        (Some(10), 100, 100, [0, 0, 0]),
        (None, 40, 100, [1, 60, 0]),
        (None, 100, 100, [1, 0, 0]),
        (Some(500), 40, 100, [1, 60, 0]),
        // A broker's two answers disagree.
        (Some(10), 101, 100, [0, 0, 0]),
    ] {
        let offsets = Offsets { committed, start, end };
        let lags = [Uncommitted::One, Uncommitted::Retained, Uncommitted::Nothing].map(|rule| offsets.lag(rule));
        assert_eq!(lags, expected, "{offsets:?}");
    }
}

#[test]
fn the_sample_says_how_many_pods_are_of_use() {
    let usual = LagPolicy::default();
    let with_lag = LagPolicy { only_partitions_with_lag: true, ..usual };
    for (policy, end, (count, caps_pods, divide_evenly)) in [
        (usual, 9, (3, true, false)),
        (LagPolicy { allow_idle_consumers: true, divide_evenly: true, ..usual }, 9, (3, false, true)),
        (with_lag, 9, (2, true, false)),
        (with_lag, 5, (1, true, false)),
    ] {
        let offsets = topic(&[(Some(5), end), (Some(5), end), (Some(5), 5)]);
        let sample = LagMemory::default().sample(&policy, &offsets, true, Timestamp::UNIX_EPOCH);

        assert_eq!(sample.value, Quantity::whole(2 * (end as i64 - 5)));
        assert_eq!(sample.partitions, Some(Partitions { count, caps_pods, divide_evenly }));
    }
}

#[test]
fn the_largest_offsets_do_not_overflow() {
    let offsets = topic(&[(Some(0), u64::MAX); 3]);
    let sample = LagMemory::default().sample(&LagPolicy::default(), &offsets, true, Timestamp::UNIX_EPOCH);
    assert_eq!(sample.value, Quantity::MAX);
}

#[test]
fn a_partition_is_stuck_once_it_has_had_lag_and_a_consumer_but_no_commit_for_long_enough() {
    let policy = LagPolicy { stuck_after: Some(secs(30)), uncommitted: Uncommitted::Retained, ..LagPolicy::default() };
    let mut memory = LagMemory::default();

    for (second, has_consumers, first, second_partition, moving, stuck) in [
        // Time with no pod does not count, and nor does time with no lag.
        (0, false, (None, 50), (Some(7), 7), 50, 0),
        (100, true, (None, 50), (Some(7), 7), 50, 0),
        (129, true, (None, 60), (Some(7), 7), 60, 0),
        (130, true, (None, 70), (Some(7), 17), 10, 70),
        // A consumer that crashes on the message does not start the time again.
        (140, false, (None, 70), (Some(7), 17), 10, 70),
        (160, true, (None, 70), (Some(7), 17), 0, 80),
        (161, true, (Some(1), 70), (Some(7), 17), 69, 10),
        (190, true, (Some(2), 70), (Some(17), 17), 68, 0),
        (200, true, (Some(2), 70), (Some(17), 20), 71, 0),
    ] {
        let at = Timestamp::UNIX_EPOCH + secs(second);
        let sample = memory.sample(&policy, &topic(&[first, second_partition]), has_consumers, at);
        assert_eq!((sample.value, sample.stuck), (Quantity::whole(moving), stuck), "at {second}s");
    }
}

#[test]
fn stuck_messages_ask_for_no_pods_but_keep_one_and_wake_it() {
    let readings: [fn(Sample) -> Reading; 2] =
        [Reading::Total, |sample| Reading::Zones([("a".to_owned(), Ok(sample))].into())];
    for reading in readings {
        let mut world = World::plain(5, 0.0);
        world.policy.min = 0;

        for (stuck, replicas) in [(9000, 1), (10, 0), (11, 1)] {
            for _ in 0..20 {
                let mut metric = requests_per_pod(100);
                (metric.activation, metric.no_data_is_zero) = (Quantity::whole(10), true);
                let sample = Sample { stuck, ..Sample::instant(Quantity::ZERO, world.now) };
                world.scale_on([(metric, Source::Fixed(reading(sample)))]);
                world.run(mins(1));
            }
            assert_eq!(world.workload.replicas, replicas, "{stuck} are stuck");
        }
    }
}
