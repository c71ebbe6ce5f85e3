//! What a PodScaler's owner asked for, with every default filled in.

use std::sync::Arc;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::Behavior;
use crate::expression::Expression;
use crate::scale_in::RankPolicy;
use crate::schedule::Schedule;
use crate::zones::ZonePolicy;
use crate::{Mode, Quantity};

#[derive(Clone, Debug, PartialEq)]
pub struct ReplicaPolicy {
    /// Namespace and name. Seeds the tie-breaks.
    pub name: String,
    pub mode: Mode,
    pub pause: Option<Pause>,
    pub interval: SignedDuration,
    pub min: u32,
    pub max: u32,
    pub metrics: Vec<Metric>,
    pub behavior: Behavior,
    pub fallback: Option<Fallback>,
    pub scale_to_zero_after: SignedDuration,
    pub zones: Option<ZonePolicy>,
    pub ranking: RankPolicy,
}

impl ReplicaPolicy {
    /// The bounds of the total. A pause at a count replaces both.
    pub fn bounds(&self) -> (u32, u32) {
        match self.pause {
            Some(Pause::At(count)) => (count, count),
            _ => (self.min.min(self.max), self.max),
        }
    }
}

/// A partial pause. A full one is a [`Mode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    ScaleIn,
    /// The count never rises: not from zero, not to `minReplicas`, and not to undo a reset.
    ScaleOut,
    At(u32),
}

/// The lowest total once a metric has failed for some time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fallback {
    pub after: SignedDuration,
    pub replicas: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub name: String,
    pub target: MetricTarget,
    /// A reading is one value for each pod.
    pub is_per_pod: bool,
    /// The pods publish it themselves, so its source may answer with an error until one of them is ready.
    pub is_published_by_pods: bool,
    /// The one container of each pod that a reading is of.
    pub container: Option<String>,
    /// CPU is high while a pod starts, so such samples are set aside.
    pub is_cpu: bool,
    pub no_data_is_zero: bool,
    /// A workload at zero wakes above this.
    pub activation: Quantity,
    /// An older sample is not trusted.
    pub max_age: SignedDuration,
}

impl Metric {
    pub fn new(name: impl Into<String>, target: MetricTarget) -> Self {
        // Three refreshes of metrics-server at its slowest default.
        let max_age = SignedDuration::from_mins(3);
        Self {
            name: name.into(),
            target,
            is_per_pod: false,
            is_published_by_pods: false,
            container: None,
            is_cpu: false,
            no_data_is_zero: false,
            activation: Quantity::ZERO,
            max_age,
        }
    }

    /// The container that each pod must have, because it is read or its request is.
    pub(super) fn needed_container(&self) -> Option<&str> {
        match &self.target {
            MetricTarget::Utilization { of, .. } => of.container.as_deref(),
            _ => self.container.as_deref(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum MetricTarget {
    /// A share of what each pod requests.
    Utilization { percent: u32, of: ResourceRequest },
    /// An amount for each pod.
    AverageValue(Quantity),
    /// A level that more pods lower in proportion.
    Value(Quantity),
    /// Work that waits in a queue.
    Backlog(BacklogTarget),
    /// A floor for the total while the schedule is open.
    Schedule(Box<Schedule>, u32),
    /// A count that follows from the other metrics.
    Expression(Arc<Expression>),
    /// The reading is a count.
    Count,
    /// None: only expressions and webhooks use the reading.
    Input,
}

/// Both parts are above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BacklogTarget {
    /// About what one pod works off in a second.
    pub pod_rate: Quantity,
    pub drain_within: SignedDuration,
}

impl BacklogTarget {
    /// The backlog that one pod works off within `drain_within`.
    pub fn for_each_pod(self) -> Quantity {
        Quantity::from_nanos(self.pod_rate.of(self.drain_within.as_nanos()))
    }
}

/// Names one of a pod's requests.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceRequest {
    pub resource: String,
    pub container: Option<String>,
}
