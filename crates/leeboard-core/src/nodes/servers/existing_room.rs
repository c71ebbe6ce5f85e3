//! Finds room for waiting pods on the nodes that exist, and picks those of the rest that a server may be bought for.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::doubts::{Allowance, WaitingWorkload, family, workload_key};
use super::{ServerListing, ServerPlanner};
use crate::nodes::packing::largest_first;
use crate::nodes::scheduler_model::SchedulerModel;
use crate::nodes::{ClusterNode, NodePod};
use crate::placement::Node;
use crate::{Reason, after};

/// How long a Ready node may keep the taints of its start-up, such as those of the cloud controller or the network.
const START_UP: SignedDuration = SignedDuration::from_mins(2);
/// Bounds the size of status.
const MAX_REFUSED: usize = 1_000;

impl<'a> ServerPlanner<'a> {
    /// The nodes as they will be once they have started. The unready Node of a server on its way is left out, since
    /// that server is counted by its pool's template.
    pub(super) fn existing_nodes(&self, listing: &ServerListing) -> Vec<Cow<'a, ClusterNode>> {
        let starting =
            listing.servers.iter().filter(|server| self.now < after(server.created, self.rules.join_timeout));
        let starting: HashSet<&str> = starting.map(|server| server.node.as_deref().unwrap_or(&server.name)).collect();

        let all = self.cloud.cluster_nodes.iter();
        let existing =
            all.filter(|cluster_node| cluster_node.node.ready || !starting.contains(&*cluster_node.node.name));
        existing.map(|cluster_node| self.as_started(cluster_node)).collect()
    }

    /// The node without the taints of its start-up, if it is young enough to still have them.
    pub(super) fn as_started<'n>(&self, cluster_node: &'n ClusterNode) -> Cow<'n, ClusterNode> {
        let is_young = self.now < after(cluster_node.ready_since, START_UP.max(self.policy.grace).saturating_mul(2));
        let pool = is_young.then(|| self.policy.pool_of(&cluster_node.node)).flatten();
        let Some(offer) = pool.and_then(|pool| self.cloud.offers[pool].as_ref().ok()) else {
            return Cow::Borrowed(cluster_node);
        };

        let pool_taints = &offer.shape.node.taints;
        if cluster_node.node.taints.iter().all(|taint| pool_taints.contains(taint)) {
            return Cow::Borrowed(cluster_node);
        }
        let node = Node { taints: pool_taints.clone(), ..Node::clone(&cluster_node.node) };
        Cow::Owned(ClusterNode { node: node.into(), ..cluster_node.clone() })
    }

    /// The time by which the scheduler should have begun to use the node.
    pub(super) fn usable_by(&self, cluster_node: &ClusterNode) -> Timestamp {
        let is_starting = matches!(self.as_started(cluster_node), Cow::Owned(_));
        after(cluster_node.ready_since, if is_starting { self.policy.grace.max(START_UP) } else { self.policy.grace })
    }

    /// Places the waiting pods in the model, and returns those that need a new node and may get one, largest first.
    pub(super) fn without_existing_room<'p>(
        &mut self,
        waiting: Vec<&'p NodePod>,
        node_pods: &'p [NodePod],
        model: &mut SchedulerModel<'p>,
    ) -> Vec<&'p NodePod>
    where
        'a: 'p,
    {
        let workloads = self.place_by_workload(waiting, node_pods, model);
        self.forget_doubts(|key| workloads.contains_key(key));

        let (mut in_need, mut refused) = (Vec::new(), BTreeSet::new());
        for workload in workloads.values() {
            match self.allowance(workload) {
                Allowance::AsNeeded => {
                    for (node_pod, node) in &workload.with_room {
                        self.plan.awaited.push((node_pod.path(), self.usable_by(node)));
                    }
                    in_need.extend(&workload.without_room);
                }
                Allowance::OneAtATime => in_need.extend(workload.without_room.first()),
                Allowance::NothingUntil(due) => {
                    self.plan.awaited.extend(workload.waiting().map(|node_pod| (node_pod.path(), due)));
                }
                Allowance::Trial => {
                    self.report_refusal(workload, "refuses it although a node has room, so one new server is tried");
                    let (node_pod, _) = workload.with_room[0];
                    model.rule_out_nodes_for(node_pod);
                    in_need.push(node_pod);
                }
                Allowance::Refused => {
                    self.report_refusal(workload, "refused it a new node that had room, so no other is bought for it");
                    refused.extend(workload.waiting().map(|node_pod| node_pod.uid.clone()));
                }
            }
        }
        self.plan.ledger.refused = refused.into_iter().take(MAX_REFUSED).collect();

        largest_first(&mut in_need);
        in_need
    }

    fn place_by_workload<'p>(
        &self,
        waiting: Vec<&'p NodePod>,
        node_pods: &'p [NodePod],
        model: &mut SchedulerModel<'p>,
    ) -> BTreeMap<String, WaitingWorkload<'p>>
    where
        'a: 'p,
    {
        let by_name: HashMap<&str, &ClusterNode> =
            self.cloud.cluster_nodes.iter().map(|cluster_node| (&*cluster_node.node.name, cluster_node)).collect();

        let mut scheduled: HashMap<Cow<str>, Vec<(&NodePod, &ClusterNode)>> =
            waiting.iter().map(|node_pod| (family(node_pod), Vec::new())).collect();
        for node_pod in node_pods {
            if let Some(siblings) = scheduled.get_mut(&family(node_pod)) {
                siblings.extend(node_pod.node.as_deref().and_then(|node| Some((node_pod, *by_name.get(node)?))));
            }
        }

        let mut workloads = BTreeMap::new();
        for node_pod in waiting {
            let workload = workloads.entry(workload_key(node_pod)).or_insert_with_key(|key: &String| {
                let scheduled = scheduled[&family(node_pod)].clone();
                WaitingWorkload { key: key.clone(), with_room: Vec::new(), without_room: Vec::new(), scheduled }
            });
            match model.place(node_pod) {
                Some(node) => workload.with_room.push((node_pod, by_name[&*node.name])),
                None => workload.without_room.push(node_pod),
            }
        }
        workloads
    }

    fn report_refusal(&mut self, workload: &WaitingWorkload, what_it_does: &str) {
        let note = Reason::SchedulerRefused.note(format!("the scheduler {what_it_does}"));
        self.plan.unserved.extend(workload.waiting().map(|node_pod| (node_pod.uid.clone(), note.clone())));
    }
}
