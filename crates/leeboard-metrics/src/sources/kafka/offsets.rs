//! Gathers a group's offsets from its coordinator and from the leaders of its partitions.
//!
//! Who those are is asked anew for each read, so nothing has to be forgotten when one of them moves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use leeboard_core::guard::ServerAddress;
use leeboard_core::lag::{ByPartition, Offsets};
use leeboard_core::{Note, Reason};
use leeboard_net::pool::{Connector, Pools, Query};
use tokio::time::{Instant, sleep, timeout_at};

use super::connector::BrokerConnector;
use super::queries::{Bounds, BoundsOf, CommittedBy, CoordinatorOf, Leaders, LeadersOf, PartitionSet};

/// A leader or the coordinator may move in the middle of a read, and an election takes a moment.
const RETRIES: usize = 2;
const RETRY_AFTER: Duration = Duration::from_millis(250);
/// Each gets connections of its own, so a server must not be able to name any number of them.
const MAX_LEADERS: usize = 256;
const LEADERS_AT_ONCE: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct GroupRead {
    pub bootstrap: BrokerConnector,
    pub group: String,
    /// If empty, all that the group has committed to.
    pub topics: BTreeSet<String>,
    /// If empty, all.
    pub partitions: BTreeSet<i32>,
    pub deadline: Duration,
}

pub(super) struct GroupOffsets {
    pub partitions: ByPartition<Offsets>,
    pub at: Timestamp,
}

impl GroupRead {
    pub async fn run(self, pools: Arc<Pools<BrokerConnector>>) -> Result<GroupOffsets, Note> {
        let attempt = Attempt { read: &self, pools: &pools, ends_at: Instant::now() + self.deadline };

        for _ in 0..RETRIES {
            let result = attempt.offsets().await;
            let may_pass = result.as_ref().is_err_and(|note| note.reason == Reason::SourceFailed);
            if !may_pass || Instant::now() + 2 * RETRY_AFTER > attempt.ends_at {
                return result;
            }
            sleep(RETRY_AFTER).await;
        }
        attempt.offsets().await
    }
}

struct Attempt<'a> {
    read: &'a GroupRead,
    pools: &'a Pools<BrokerConnector>,
    ends_at: Instant,
}

impl Attempt<'_> {
    async fn offsets(&self) -> Result<GroupOffsets, Note> {
        // The commits are read before the logs' ends, so that none is ahead of its end.
        let (committed, by_leader) = if self.read.topics.is_empty() {
            let committed = self.committed(None).await?;
            let by_leader = self.partitions_by_leader(committed.keys().cloned().collect()).await?;
            (committed, by_leader)
        } else {
            let by_leader = self.partitions_by_leader(self.read.topics.clone()).await?;
            let mut all = PartitionSet::new();
            for (topic, numbers) in by_leader.values().flatten() {
                all.entry(topic.clone()).or_default().extend(numbers);
            }
            (self.committed(Some(all)).await?, by_leader)
        };

        let asks: Vec<_> = by_leader.iter().map(|(leader, led)| self.bounds(leader, led)).collect();
        let bounds: Vec<Bounds> = stream::iter(asks).buffered(LEADERS_AT_ONCE).try_collect().await?;

        let mut partitions = ByPartition::new();
        for ((leader, led), Bounds { starts, ends }) in by_leader.iter().zip(&bounds) {
            for (topic, number) in led.iter().flat_map(|(topic, all)| all.iter().map(move |number| (topic, number))) {
                let find = |offsets: &ByPartition<u64>| offsets.get(topic)?.get(number).copied();
                let Some((start, end)) = find(starts).zip(find(ends)) else {
                    let why = format!("{leader} gave no offset for partition {number} of topic {topic}");
                    return Err(Reason::SourceFailed.note(why));
                };
                let offsets = Offsets { committed: find(&committed), start, end };
                partitions.entry(topic.clone()).or_default().insert(*number, offsets);
            }
        }
        Ok(GroupOffsets { partitions, at: Timestamp::now() })
    }

    async fn committed(&self, partitions: Option<PartitionSet>) -> Result<ByPartition<u64>, Note> {
        let GroupRead { bootstrap, group, .. } = self.read;
        let coordinator = self.ask(bootstrap, CoordinatorOf(group.clone())).await?;
        self.ask(&bootstrap.to(coordinator), CommittedBy { group: group.clone(), partitions }).await
    }

    async fn bounds(&self, leader: &ServerAddress, partitions: &PartitionSet) -> Result<Bounds, Note> {
        self.ask(&self.read.bootstrap.to(leader.clone()), BoundsOf(partitions.clone())).await
    }

    async fn partitions_by_leader(
        &self,
        topics: BTreeSet<String>,
    ) -> Result<BTreeMap<ServerAddress, PartitionSet>, Note> {
        let read = self.read;
        let Leaders { of_partitions, addresses } = self.ask(&read.bootstrap, LeadersOf(topics)).await?;

        // A group may still have offsets in a topic that was deleted, so only a topic that is named must exist.
        if let Some(missing) = read.topics.iter().find(|topic| !of_partitions.contains_key(*topic)) {
            return Err(Reason::QueueNotFound.note(format!("there is no topic {missing}; create it, or fix topics")));
        }
        if of_partitions.is_empty() {
            let why = format!("group {} has committed to no topic; check its name, or list its topics", read.group);
            return Err(Reason::QueueNotFound.note(why));
        }

        let mut by_leader = BTreeMap::<ServerAddress, PartitionSet>::new();
        for (topic, leaders) in &of_partitions {
            for (number, leader) in leaders {
                if !read.partitions.is_empty() && !read.partitions.contains(number) {
                    continue;
                }
                let Some(leader) = addresses.get(leader) else {
                    return Err(Reason::SourceFailed.note(format!("partition {number} of topic {topic} has no leader")));
                };
                by_leader.entry(leader.clone()).or_default().entry(topic.clone()).or_default().insert(*number);
            }
        }

        match by_leader.len() {
            0 => Err(Reason::QueueNotFound.note("the topics have none of these partitions; fix partitions")),
            1..=MAX_LEADERS => Ok(by_leader),
            _ => Err(Reason::BadReply.note(format!("over {MAX_LEADERS} brokers lead the partitions; list fewer"))),
        }
    }

    /// All queries of a read share its deadline.
    async fn ask<Q: Query<BrokerConnector>>(&self, broker: &BrokerConnector, query: Q) -> Result<Q::Answer, Note> {
        let deadline = self.read.deadline;
        let late = |_| Reason::SourceTimedOut.note(format!("{} gave no answer in {deadline:?}", broker.server()));
        timeout_at(self.ends_at, self.pools.run(broker, &query, deadline)).await.map_err(late)?
    }
}
