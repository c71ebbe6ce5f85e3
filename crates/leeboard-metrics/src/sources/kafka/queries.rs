//! The four things that are asked of a broker. None of them changes anything.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{
    BrokerId, FindCoordinatorRequest, GroupId, ListOffsetsRequest, MetadataRequest, OffsetFetchRequest, TopicName,
};
use kafka_protocol::protocol::StrBytes;
use leeboard_core::Reason;
use leeboard_core::guard::ServerAddress;
use leeboard_core::lag::ByPartition;
use leeboard_net::pool::{Failure, Query};

use super::broker::Broker;
use super::connector::BrokerConnector;
use super::spec::is_topic;

/// The numbers of some partitions, by topic.
pub(super) type PartitionSet = BTreeMap<String, BTreeSet<i32>>;

/// Which broker keeps a group's offsets.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CoordinatorOf(pub String);

#[async_trait]
impl Query<BrokerConnector> for CoordinatorOf {
    type Answer = ServerAddress;

    async fn run(&self, broker: &mut Broker) -> Result<ServerAddress, Failure> {
        let reply = broker.call(&FindCoordinatorRequest::default().with_key(self.0.clone().into())).await?;
        broker.check(reply.error_code, &format!("group {}", self.0))?;
        advertised(&reply.host, reply.port)
    }
}

/// The partitions of some topics and their leaders. A topic that does not exist is left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct LeadersOf(pub BTreeSet<String>);

#[derive(Clone)]
pub(super) struct Leaders {
    pub of_partitions: ByPartition<i32>,
    pub addresses: BTreeMap<i32, ServerAddress>,
}

#[async_trait]
impl Query<BrokerConnector> for LeadersOf {
    type Answer = Leaders;

    async fn run(&self, broker: &mut Broker) -> Result<Leaders, Failure> {
        let topics = self.0.iter().map(|name| MetadataRequestTopic::default().with_name(Some(topic_name(name))));
        let request = MetadataRequest::default().with_topics(Some(topics.collect()));
        let reply = broker.call(&request.with_allow_auto_topic_creation(false)).await?;

        let mut leaders = Leaders { of_partitions: ByPartition::new(), addresses: BTreeMap::new() };
        for listed in &reply.brokers {
            leaders.addresses.insert(listed.node_id.0, advertised(&listed.host, listed.port)?);
        }
        for topic in &reply.topics {
            let Some(name) = topic.name.as_ref().and_then(|name| self.0.get(name.as_str())) else { continue };
            if topic.error_code == ResponseError::UnknownTopicOrPartition.code() {
                continue;
            }
            broker.check(topic.error_code, &format!("topic {name}"))?;

            // A partition's own error may be only that a follower is down, so what counts is whether it has a leader.
            let partitions = topic.partitions.iter().map(|one| (one.partition_index, one.leader_id.0));
            leaders.of_partitions.insert(name.clone(), partitions.collect());
        }
        Ok(leaders)
    }
}

/// A group's offsets in some partitions, or in all. A partition that has none is left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CommittedBy {
    pub group: String,
    pub partitions: Option<PartitionSet>,
}

#[async_trait]
impl Query<BrokerConnector> for CommittedBy {
    type Answer = ByPartition<u64>;

    async fn run(&self, broker: &mut Broker) -> Result<ByPartition<u64>, Failure> {
        let of_topic = |(name, numbers): (&String, &BTreeSet<i32>)| {
            let topic = OffsetFetchRequestTopic::default().with_name(topic_name(name));
            topic.with_partition_indexes(numbers.iter().copied().collect())
        };
        let request = OffsetFetchRequest::default()
            .with_group_id(GroupId(self.group.clone().into()))
            .with_topics(self.partitions.as_ref().map(|partitions| partitions.iter().map(of_topic).collect()));
        let reply = broker.call(&request).await?;
        broker.check(reply.error_code, &format!("group {}", self.group))?;

        let mut committed = ByPartition::new();
        for topic in &reply.topics {
            let name = checked_name(&topic.name)?;
            let subject = format!("topic {name}");
            for partition in &topic.partitions {
                broker.check(partition.error_code, &subject)?;
                if let Ok(offset) = u64::try_from(partition.committed_offset) {
                    committed.entry(name.to_owned()).or_default().insert(partition.partition_index, offset);
                }
            }
        }
        Ok(committed)
    }
}

/// Where the logs of some partitions start and where they end. Only their leader can say.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct BoundsOf(pub PartitionSet);

#[derive(Clone)]
pub(super) struct Bounds {
    pub starts: ByPartition<u64>,
    pub ends: ByPartition<u64>,
}

#[async_trait]
impl Query<BrokerConnector> for BoundsOf {
    type Answer = Bounds;

    async fn run(&self, broker: &mut Broker) -> Result<Bounds, Failure> {
        const EARLIEST: i64 = -2;
        const LATEST: i64 = -1;
        // A request may name a partition only once.
        Ok(Bounds { starts: self.list(broker, EARLIEST).await?, ends: self.list(broker, LATEST).await? })
    }
}

impl BoundsOf {
    async fn list(&self, broker: &mut Broker, timestamp: i64) -> Result<ByPartition<u64>, Failure> {
        const A_CLIENT: BrokerId = BrokerId(-1);
        let partition =
            |number: &i32| ListOffsetsPartition::default().with_partition_index(*number).with_timestamp(timestamp);
        let topics = self.0.iter().map(|(name, numbers)| {
            let topic = ListOffsetsTopic::default().with_name(topic_name(name));
            topic.with_partitions(numbers.iter().map(partition).collect())
        });
        let request = ListOffsetsRequest::default().with_replica_id(A_CLIENT).with_topics(topics.collect());
        let reply = broker.call(&request).await?;

        let mut offsets = ByPartition::new();
        for topic in &reply.topics {
            let name = checked_name(&topic.name)?;
            let subject = format!("topic {name}");
            let of_topic = offsets.entry(name.to_owned()).or_default();
            for partition in &topic.partitions {
                broker.check(partition.error_code, &subject)?;
                of_topic.extend(u64::try_from(partition.offset).map(|offset| (partition.partition_index, offset)));
            }
        }
        Ok(offsets)
    }
}

fn topic_name(name: &str) -> TopicName {
    TopicName(StrBytes::from_string(name.to_owned()))
}

fn checked_name(name: &TopicName) -> Result<&str, Failure> {
    let illegal = || Failure::Answered(Reason::BadReply.note("a broker named a topic in a way that Kafka forbids"));
    Some(name.as_str()).filter(|name| is_topic(name)).ok_or_else(illegal)
}

fn advertised(host: &str, port: i32) -> Result<ServerAddress, Failure> {
    let port = u16::try_from(port).ok().filter(|_| host.len() <= 253);
    port.and_then(|port| ServerAddress::new(host, port).ok()).ok_or_else(|| {
        Failure::Answered(Reason::BadReply.note("a broker's address is not HOST:PORT; check its advertised.listeners"))
    })
}
