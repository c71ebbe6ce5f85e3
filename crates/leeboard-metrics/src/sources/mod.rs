//! The lists of metric types and of rankers. A new one takes a `mod` line and a line in its list.

pub mod cloudwatch;
pub mod expression;
pub mod external;
pub mod http;
pub mod kafka;
pub mod nats;
pub mod object;
pub mod pod_expression;
pub mod pod_http;
pub mod pods;
pub mod postgresql;
pub mod prometheus;
pub mod rabbitmq;
pub mod redis;
pub mod resource;
pub mod schedule;
pub mod sqs;
pub mod webhook;

use leeboard_fields::{NonNegative, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::one_of::one_of;
use crate::source::{RankerFields, Source};

one_of! {
    pub struct MetricSpec {
        type: MetricType,
        /// Names the metric in status, expressions and webhooks. A metric with no target needs one.
        #[schemars(length(max = 63), regex(pattern = "^[A-Za-z0-9][A-Za-z0-9._/-]*$"))]
        pub name: Option<String>,
        /// What an empty result means. Default: Hold, which blocks scale-in.
        pub on_no_data: Option<OnNoData>,
        /// A workload at zero wakes when the reading is above this. Default: 0.
        pub activation: Option<NonNegative>,
        /// Read no more often than this.
        pub interval: Option<Span>,
    }

    each implements Source {
        Resource => resource: resource::ResourceSpec,
        ContainerResource => container_resource: resource::ContainerResourceSpec,
        Pods => pods: pods::PodsSpec,
        Object => object: object::ObjectSpec,
        External => external: external::ExternalSpec,
        Prometheus => prometheus: prometheus::PrometheusSpec,
        CloudWatch => cloud_watch: cloudwatch::CloudWatchSpec,
        Sqs => sqs: sqs::SqsSpec,
        Http => http: http::HttpSpec,
        Schedule => schedule: schedule::ScheduleSpec,
        PodHttp => pod_http: pod_http::PodHttpSpec,
        Expression => expression: expression::ExpressionSpec,
        Webhook => webhook: webhook::WebhookSpec,
        Kafka => kafka: kafka::KafkaSpec,
        Redis => redis: redis::RedisSpec,
        Nats => nats: nats::NatsSpec,
        RabbitMq => rabbit_mq: rabbitmq::RabbitMqSpec,
        PostgreSql => postgre_sql: postgresql::PostgreSqlSpec,
    }
}

one_of! {
    pub struct RankerSpec {
        type: RankerType,
    }

    each implements RankerFields {
        PodHttp => pod_http: pod_http::PodEndpoint,
        Prometheus => prometheus: prometheus::PodQuery,
        Resource => resource: resource::ResourceRank,
        Expression => expression: pod_expression::ExpressionRank,
        Webhook => webhook: webhook::WebhookRank,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum OnNoData {
    Hold,
    Zero,
}
