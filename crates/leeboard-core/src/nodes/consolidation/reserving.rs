//! Proves the room for a consolidation. Each placeholder may run only where the search put its pod, so the servers that
//! are bought are those that the saving was worked out for.

use jiff::SignedDuration;

use super::{ConsolidationSteps, ReplacementServer};
use crate::labels::SelectorOperator;
use crate::nodes::decide::NodePlanner;
use crate::nodes::moving::{PodWithPlaceholder, give_up};
use crate::nodes::reserving::node_name_is;
use crate::nodes::{ClusterNode, NodeMove, blockers};
use crate::placement::NodeSelectorTerm;
use crate::{Note, after};

/// How long a Ready node may take to lose the taints of its start-up and to start its placeholders.
const START_UP: SignedDuration = SignedDuration::from_mins(2);

impl NodePlanner<'_> {
    /// Plans the next placeholders: first those on existing nodes, which cost nothing, and then each new server's.
    pub fn reserve_replacement(&mut self, moving: &NodeMove, pods: &[PodWithPlaceholder]) -> Result<(), Note> {
        let mut steps = self.plan.decision.consolidation.steps.clone().ok_or_else(|| give_up("its record is lost"))?;
        self.check_later_nodes(&steps)?;

        let mut is_existing_room_proved = true;
        for pod in pods.iter().filter(|pod| pod.landing().is_none()) {
            let Some(node) = steps.to_nodes.get(&pod.node_pod.uid) else { continue };
            is_existing_room_proved = false;
            match pod.placeholder {
                None => {
                    let match_fields = vec![node_name_is(SelectorOperator::In, node)];
                    self.plan_placeholder(moving, pod, vec![NodeSelectorTerm { match_fields, ..Default::default() }]);
                }
                Some(placeholder) if placeholder.unschedulable => {
                    return Err(give_up(format!("the scheduler finds no room for {} on {node}", pod.node_pod.path())));
                }
                Some(_) => {}
            }
        }

        let lacks_room = |server: &ReplacementServer| pods_of(server, pods).any(|pod| pod.landing().is_none());
        if is_existing_room_proved && let Some(index) = steps.new_servers.iter().position(lacks_room) {
            self.reserve_new_server(moving, &mut steps, index, pods)?;
            self.plan.decision.consolidation.steps = Some(steps);
        }
        Ok(())
    }

    fn check_later_nodes(&self, steps: &ConsolidationSteps) -> Result<(), Note> {
        for node in &steps.later_nodes {
            if let Some(why) = self.snapshot.node_named(node).map_or(Some("it is gone"), blockers::of_node) {
                return Err(give_up(format!("node {node} was to be replaced too, but {why}")));
            }
        }
        Ok(())
    }

    fn reserve_new_server(
        &mut self,
        moving: &NodeMove,
        steps: &mut ConsolidationSteps,
        index: usize,
        pods: &[PodWithPlaceholder],
    ) -> Result<(), Note> {
        let server = &steps.new_servers[index];
        let name = &server.pool;
        let pool = self.pool_index(name).ok_or_else(|| give_up(format!("pool {name} was removed")))?;
        let stock = &self.snapshot.stocks[pool];

        if index >= steps.servers_begun {
            steps.servers_begun = index + 1;
            steps.size_before_order = Some(stock.size);
        }
        // Once the pool has grown nothing more is bought, even if the server turns out too small for its placeholders.
        steps.size_before_order = steps.size_before_order.filter(|before| stock.size <= *before).map(|_| stock.size);

        if let Some(why) = self.snapshot.outage.as_ref().or(stock.unavailable.as_ref()) {
            return Err(give_up(format!("pool {name} gets no new server: {}", why.message)));
        }
        match steps.size_before_order {
            Some(_) if !stock.can_grow() => return Err(give_up(format!("pool {name} is at its maximum"))),
            Some(_) => {}
            None => self.check_new_node(moving, pool)?,
        }

        let own_node = pods_of(server, pods).find_map(PodWithPlaceholder::landing);
        let other_nodes = self.nodes_in_pool(pool).map(|other| &other.node.name).filter(|name| Some(*name) != own_node);
        let match_fields = other_nodes.map(|name| node_name_is(SelectorOperator::NotIn, name)).collect();
        let term = NodeSelectorTerm { match_fields, ..self.pool_term(pool) };
        for pod in pods_of(server, pods).filter(|pod| pod.placeholder.is_none()) {
            self.plan_placeholder(moving, pod, vec![term.clone()]);
        }
        Ok(())
    }

    /// Fails if the server that was ordered has had time to start its placeholders.
    fn check_new_node(&self, moving: &NodeMove, pool: usize) -> Result<(), Note> {
        let has_all_nodes = self.nodes_in_pool(pool).count() >= self.snapshot.stocks[pool].size as usize;
        let has_had_time = |newest: &&ClusterNode| {
            let since = newest.ready_since.max(moving.started);
            newest.node.ready && self.now >= after(since, START_UP.max(self.policy.grace))
        };
        match self.nodes_in_pool(pool).max_by_key(|cluster_node| cluster_node.created).filter(has_had_time) {
            Some(newest) if has_all_nodes => {
                Err(give_up(format!("the new node {} is Ready, but not all placeholders run on it", newest.node.name)))
            }
            _ => Ok(()),
        }
    }

    /// The pool of the new server whose placeholders the consolidation waits for.
    pub fn pool_being_bought_from(&self) -> Option<usize> {
        let is_draining = self.plan.decision.moving.as_ref()?.draining;
        let steps = self.plan.decision.consolidation.steps.as_ref().filter(|_| !is_draining)?;
        self.pool_index(&steps.new_servers.get(steps.servers_begun.saturating_sub(1))?.pool)
    }

    fn pool_index(&self, name: &str) -> Option<usize> {
        self.policy.pools.iter().position(|pool| pool.name == name)
    }
}

fn pods_of<'s, 'p>(
    server: &'s ReplacementServer,
    pods: &'s [PodWithPlaceholder<'p>],
) -> impl Iterator<Item = &'s PodWithPlaceholder<'p>> {
    pods.iter().filter(|pod| server.pods.contains(&pod.node_pod.uid))
}
