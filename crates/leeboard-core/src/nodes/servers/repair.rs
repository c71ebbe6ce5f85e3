//! Picks the servers whose Nodes have been dead for long enough. Their pods, or `minNodes`, then buy the new ones.

use jiff::Timestamp;

use super::ServerPlanner;
use super::removal::Removal;
use super::upkeep::TrackedServer;
use crate::{Reason, after};

/// One pool's servers, without those that are still starting.
#[derive(Clone, Copy, Default)]
pub(super) struct PoolHealth {
    servers: usize,
    unready: usize,
}

impl PoolHealth {
    /// When more than a fifth are unready, the fault is not the servers'.
    fn allows_repair(self) -> bool {
        self.unready * 5 <= self.servers
    }
}

impl ServerPlanner<'_> {
    /// A Node that is gone does not say since when, so that is remembered.
    pub(super) fn note_if_node_is_gone(&self, tracked: &mut TrackedServer) {
        let is_gone = self.rules.repair_after.is_some() && tracked.has_joined() && tracked.cluster_node.is_none();
        let since = tracked.memory.node_gone_since.unwrap_or(self.now);
        tracked.memory.node_gone_since = is_gone.then_some(since);
    }

    /// The health of each pool. Those in which it holds up a repair are reported.
    pub(super) fn check_pool_health(&mut self, servers: &[TrackedServer]) -> Vec<PoolHealth> {
        let mut health = vec![PoolHealth::default(); self.policy.pools.len()];
        for tracked in servers.iter().filter(|tracked| tracked.has_joined() || self.now >= tracked.deadline) {
            if let Some(pool) = tracked.pool {
                health[pool].servers += 1;
                health[pool].unready += usize::from(!tracked.is_ready());
            }
        }

        for (pool, own) in health.iter().enumerate().filter(|(_, own)| !own.allows_repair()) {
            if servers.iter().any(|tracked| tracked.pool == Some(pool) && self.repair_due(tracked).is_some()) {
                let message = format!(
                    "{} of the {} servers of pool {} have no Ready Node, which is more than a fifth, so none is \
                     replaced; look for a common cause, such as the network",
                    own.unready, own.servers, self.policy.pools[pool].name
                );
                self.plan.findings.push(Reason::RepairStopped.note(message));
            }
        }
        health
    }

    pub(super) fn removal_if_dead(&self, tracked: &TrackedServer, health: &[PoolHealth]) -> Option<Removal> {
        let due = self.repair_due(tracked)?;
        let message = format!("deleted server {}, which had no Ready Node for repair.after", tracked.server.name);
        health[tracked.pool?].allows_repair().then(|| Removal { note: Reason::ServerRepaired.note(message), due })
    }

    /// Since when the server has been due for repair, if it is.
    fn repair_due(&self, tracked: &TrackedServer) -> Option<Timestamp> {
        if !tracked.has_joined() || tracked.is_ready() || tracked.is_kept_by_user() {
            return None;
        }
        let unready_since = tracked.cluster_node.map(|cluster_node| cluster_node.ready_since);
        let due = after(unready_since.or(tracked.memory.node_gone_since)?, self.rules.repair_after?);
        (self.now >= due).then_some(due)
    }
}
