//! Believes the scheduler when it goes on refusing a pod for which the model sees room.
//!
//! Such a workload gets one server as a trial, and no other if that stays unused. This is remembered for the workload
//! and not for the pod, so that neither more replicas nor a pod that is made anew repeat the purchase.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::ServerPlanner;
use crate::after;
use crate::nodes::{ClusterNode, NodePod};

/// How long a refusal is kept while none of its workload's pods waits.
const REFUSAL_LASTS: SignedDuration = SignedDuration::from_hours(1);
/// The scheduler tries a pod again after up to 10 seconds.
const SCHEDULER_BACKOFF: SignedDuration = SignedDuration::from_secs(12);
/// A workload that got a node this recently is only waiting for the scheduler to get round to it.
const RECENTLY: SignedDuration = SignedDuration::from_mins(2);
/// Bounds the size of status.
const MAX_DOUBTS: usize = 200;

/// A workload with a pod that has room by the model, and still waits. It is stored in status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SchedulingDoubt {
    /// When that was first seen.
    pub since: Timestamp,
    /// When its pods began to wait.
    pub waiting_since: Timestamp,
    /// One server may be bought, to see whether the scheduler uses it.
    pub on_trial: bool,
    /// It did not.
    pub refused: bool,
    /// Since when none of its pods waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_since: Option<Timestamp>,
}

/// The waiting pods of one workload.
pub(super) struct WaitingWorkload<'a> {
    /// From [`workload_key`].
    pub key: String,
    /// Those for which the model finds room on a node that exists, each with that node.
    pub with_room: Vec<(&'a NodePod, &'a ClusterNode)>,
    pub without_room: Vec<&'a NodePod>,
    /// The pods of its [`family`] that have a node, each with that node.
    pub scheduled: Vec<(&'a NodePod, &'a ClusterNode)>,
}

impl<'a> WaitingWorkload<'a> {
    pub fn waiting(&self) -> impl Iterator<Item = &'a NodePod> + use<'_, 'a> {
        self.with_room.iter().map(|(node_pod, _)| *node_pod).chain(self.without_room.iter().copied())
    }

    /// The nodes that its pods have got since then. Kubernetes gives that time in whole seconds.
    fn nodes_got_since(&self, since: Timestamp) -> impl Iterator<Item = &'a ClusterNode> + use<'_, 'a> {
        let is_since = move |at: Timestamp| at.as_second() >= since.as_second();
        self.scheduled.iter().filter(move |(pod, _)| pod.scheduled_at.is_some_and(is_since)).map(|(_, node)| *node)
    }
}

/// What may be bought for a workload's waiting pods.
pub(super) enum Allowance {
    /// Whatever those without room need.
    AsNeeded,
    /// One server, until it shows whether the scheduler uses it.
    OneAtATime,
    /// Nothing until then, by when the scheduler should have used the room that there is.
    NothingUntil(Timestamp),
    /// One server, since the scheduler has not used that room.
    Trial,
    /// Nothing, since it has not used the new one either.
    Refused,
}

/// Names the pod's controller, or for a CronJob's pod the CronJob. A pod without a controller is its own family.
pub(super) fn family(node_pod: &NodePod) -> Cow<'_, str> {
    // A CronJob names each Job after itself and the minute of the run.
    let run = node_pod.labels.get("batch.kubernetes.io/job-name").and_then(|job| job.rsplit_once('-'));
    match (run, node_pod.owner()) {
        (Some((cron_job, minute)), _) if minute.len() >= 8 && minute.parse::<u64>().is_ok() => {
            format!("CronJob {}/{cron_job}", node_pod.namespace).into()
        }
        (_, Some(owner)) => owner.into(),
        (_, None) => node_pod.path().into(),
    }
}

/// The same for the pods of one family that ask the same of a node.
///
/// Another build may hash differently. The ledger's refused pods then carry a refusal over.
pub(super) fn workload_key(node_pod: &NodePod) -> String {
    let NodePod { requests, constraints, pin, topology, host_ports, unmodelled, .. } = node_pod;
    let revision = node_pod.labels.get("controller-revision-hash");

    let mut hasher = DefaultHasher::new();
    (family(node_pod), revision, requests, constraints, pin, topology, host_ports, unmodelled).hash(&mut hasher);
    node_pod.volumes.iter().for_each(|(_, terms)| terms.hash(&mut hasher));
    format!("{:016x}", hasher.finish())
}

impl ServerPlanner<'_> {
    /// Drops the doubts about the workloads that do not wait, and their refusals after a while.
    pub(super) fn forget_doubts(&mut self, is_waiting: impl Fn(&str) -> bool) {
        let now = self.now;
        self.plan.ledger.doubts.retain(|key, doubt| {
            is_waiting(key) || (doubt.refused && now < after(*doubt.idle_since.get_or_insert(now), REFUSAL_LASTS))
        });
    }

    pub(super) fn allowance(&mut self, workload: &WaitingWorkload) -> Allowance {
        let earlier = self.plan.ledger.doubts.remove(&workload.key);
        let was_refused = earlier.as_ref().is_some_and(|doubt| doubt.refused);
        let earlier = earlier.filter(|doubt| !is_disproved(doubt, workload));

        // An earlier version stored only the pods that were refused.
        let has_refused_pod = !was_refused && workload.waiting().any(|pod| self.plan.ledger.refused.contains(&pod.uid));
        let mut doubt = SchedulingDoubt { idle_since: None, ..earlier.unwrap_or_else(|| self.new_doubt(workload)) };
        doubt.refused |= has_refused_pod;
        let allowance = match workload.with_room.is_empty() {
            _ if doubt.refused => Allowance::Refused,
            false => self.allowance_in_doubt(workload, &doubt),
            true if doubt.on_trial => Allowance::OneAtATime,
            true => return self.allowance_without_room(workload),
        };
        doubt.on_trial |= matches!(allowance, Allowance::Trial);
        doubt.refused = matches!(allowance, Allowance::Refused);
        if self.plan.ledger.doubts.len() < MAX_DOUBTS {
            self.plan.ledger.doubts.insert(workload.key.clone(), doubt);
        }
        allowance
    }

    fn new_doubt(&self, workload: &WaitingWorkload) -> SchedulingDoubt {
        let waiting_since = workload.waiting().filter_map(|node_pod| node_pod.unschedulable_since).min();
        SchedulingDoubt { since: self.now, waiting_since: waiting_since.unwrap_or(self.now), ..Default::default() }
    }

    fn allowance_without_room(&self, workload: &WaitingWorkload) -> Allowance {
        if self.is_unproven(workload) { Allowance::OneAtATime } else { Allowance::AsNeeded }
    }

    /// Whether its pods need something that is not modelled, and none runs in a pool to show that a pool has it.
    fn is_unproven(&self, workload: &WaitingWorkload) -> bool {
        let runs_in_pool = workload.scheduled.iter().any(|(_, node)| self.policy.pool_of(&node.node).is_some());
        workload.waiting().any(|node_pod| node_pod.unmodelled.is_some()) && !runs_in_pool
    }

    fn allowance_in_doubt(&self, workload: &WaitingWorkload, doubt: &SchedulingDoubt) -> Allowance {
        let room_due = self.usable_by(workload.with_room[0].1);
        let trial_due = self.trial_node(workload, doubt).map(|node| self.usable_by(node));
        let patience = self.policy.grace.max(SCHEDULER_BACKOFF);
        let due = after(doubt.since, patience).max(trial_due.unwrap_or(room_due));
        if self.now >= due {
            return if trial_due.is_some() { Allowance::Refused } else { Allowance::Trial };
        }

        // Room on a node that has only just started, or that others have only just left, is no cause for doubt yet.
        let is_ordinary = self.now < room_due || workload.nodes_got_since(after(self.now, -RECENTLY)).next().is_some();
        if is_ordinary && !doubt.on_trial && !self.is_unproven(workload) {
            Allowance::AsNeeded
        } else {
            Allowance::NothingUntil(due)
        }
    }

    /// A pool's node that came while the workload waited, that suits it, and that none of its pods has got.
    fn trial_node(&self, workload: &WaitingWorkload, doubt: &SchedulingDoubt) -> Option<&ClusterNode> {
        let has_room = |node: &ClusterNode| workload.with_room.iter().any(|(_, own)| own.node.name == node.node.name);
        // Other pods may have filled the server that was bought as the trial. It counts all the same.
        let came_for_it = |node: &ClusterNode| {
            (doubt.on_trial && node.created >= doubt.since) || (node.created >= doubt.waiting_since && has_room(node))
        };
        self.cloud.cluster_nodes.iter().find(|node| {
            came_for_it(node)
                && node.is_open()
                && self.policy.pool_of(&node.node).is_some()
                && self.as_started(node).suits(workload.with_room[0].0)
                && !workload.scheduled.iter().any(|(_, used)| used.node.name == node.node.name)
        })
    }
}

/// Whether the scheduler has since shown that it does place the workload's pods.
fn is_disproved(doubt: &SchedulingDoubt, workload: &WaitingWorkload) -> bool {
    // Once a server has been tried, only a new node that is used shows that another would be.
    let needs_new_node = (doubt.on_trial || doubt.refused) && doubt.idle_since.is_none();
    workload.nodes_got_since(doubt.since).any(|node| !needs_new_node || node.created >= doubt.waiting_since)
}
