//! Works out a Kafka consumer group's lag from its offsets.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::replicas::{Partitions, Sample};
use crate::{Quantity, after};

/// By topic, and then by the partition's number.
pub type ByPartition<T> = BTreeMap<String, BTreeMap<i32, T>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offsets {
    /// The next message that the group will read, if it has ever committed one.
    pub committed: Option<u64>,
    /// The oldest message that is still kept.
    pub start: u64,
    /// The next message that will be written.
    pub end: u64,
}

/// What counts as the lag of a partition for which the group has no usable offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Uncommitted {
    /// Consumers start at the end, and so miss what is written while none runs. A lag of 1 keeps one running.
    #[default]
    One,
    /// Consumers start at the oldest message.
    Retained,
    Nothing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LagPolicy {
    pub uncommitted: Uncommitted,
    /// A partition that has had lag and the same committed offset for this long asks for no pods.
    pub stuck_after: Option<SignedDuration>,
    pub allow_idle_consumers: bool,
    /// Only partitions with lag count toward the most pods that are of use.
    pub only_partitions_with_lag: bool,
    pub divide_evenly: bool,
}

impl Offsets {
    pub fn lag(&self, uncommitted: Uncommitted) -> u64 {
        // An offset past the end is left from a log that was cut short. Consumers reset it, as if they had none.
        let usable = self.committed.filter(|committed| *committed <= self.end);
        match (usable, uncommitted) {
            // What retention has deleted is no work for anyone.
            (Some(committed), _) => self.end.saturating_sub(committed.max(self.start)),
            (None, Uncommitted::Retained) => self.end.saturating_sub(self.start),
            (None, Uncommitted::One) => 1,
            (None, Uncommitted::Nothing) => 0,
        }
    }
}

/// The partitions that have lag and have not moved. Empty, it takes none for stuck, so a restart lowers no count.
#[derive(Clone, Debug, Default)]
pub struct LagMemory(ByPartition<Waiting>);

#[derive(Clone, Copy, Debug)]
struct Waiting {
    committed: Option<u64>,
    since: Timestamp,
}

impl LagMemory {
    /// The lag of offsets that were read at `at`. `has_consumers` is whether any of the workload's pods is ready.
    pub fn sample(
        &mut self,
        policy: &LagPolicy,
        offsets: &ByPartition<Offsets>,
        has_consumers: bool,
        at: Timestamp,
    ) -> Sample {
        let before = std::mem::take(&mut self.0);
        let (mut moving_lag, mut stuck_lag) = (0_u64, 0_u64);
        let (mut partitions, mut moving_partitions) = (0_u32, 0_u32);

        for (topic, of_topic) in offsets {
            for (number, offsets) in of_topic {
                partitions += 1;
                let lag = offsets.lag(policy.uncommitted);
                if lag == 0 {
                    continue;
                }

                let known = before.get(topic).and_then(|waiting| waiting.get(number)).copied();
                let unmoved = known.filter(|waiting| waiting.committed == offsets.committed);
                // While no pod is there to read it, a partition is only waiting its turn.
                let waiting = unmoved.or(has_consumers.then_some(Waiting { committed: offsets.committed, since: at }));

                let mut is_stuck = false;
                if let Some((waiting, stuck_after)) = waiting.zip(policy.stuck_after) {
                    is_stuck = after(waiting.since, stuck_after) <= at;
                    self.0.entry(topic.clone()).or_default().insert(*number, waiting);
                }

                if is_stuck {
                    stuck_lag = stuck_lag.saturating_add(lag);
                } else {
                    moving_lag = moving_lag.saturating_add(lag);
                    moving_partitions += 1;
                }
            }
        }

        let count = if policy.only_partitions_with_lag { moving_partitions } else { partitions };
        let partitions = Partitions {
            count: count.max(1),
            caps_pods: !policy.allow_idle_consumers,
            divide_evenly: policy.divide_evenly,
        };
        let value = Quantity::whole(moving_lag.try_into().unwrap_or(i64::MAX));
        Sample { partitions: Some(partitions), stuck: stuck_lag, ..Sample::instant(value, at) }
    }
}
