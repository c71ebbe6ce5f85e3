//! What must outlive a crash between two calls to the cloud. It is stored in status, so fields are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{CloudId, SchedulingDoubt, ServerPolicy};
use crate::replicas::Wait;
use crate::{Note, Quantity, Reason, after};

/// The first pause after the cloud has refused to change one server. A lock often lasts only for one action.
const FIRST_DEFERRAL: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerLedger {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<ServerOrder>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pools: BTreeMap<String, PoolMemory>,
    /// By name. Most servers need no entry.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub servers: BTreeMap<String, ServerMemory>,
    /// Why no pool is bought from, such as a rate limit. It is never a cause to buy the fallback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halt: Option<Wait>,
    /// The Nodes to delete once their servers are gone, by server.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub retiring: BTreeMap<String, String>,
    /// The UIDs of waiting pods that the scheduler refused a node that was bought for them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub refused: BTreeSet<String>,
    /// By a hash of the workload.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub doubts: BTreeMap<String, SchedulingDoubt>,
}

/// One server, from before it is ordered until it has started or is known not to exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerOrder {
    pub name: String,
    pub pool: String,
    /// What it is bought for.
    pub cause: String,
    pub attempts: u32,
    /// When it was last sent, or answered.
    pub at: Timestamp,
    /// The cloud has said that a server has this name.
    pub exists: bool,
    /// The cloud's actions that have yet to succeed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<CloudId>,
    /// Its server is to be deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Note>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolMemory {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resting: Option<Wait>,
    /// How many of its servers in a row failed to join.
    pub failures: u32,
    /// What its Nodes really had, for when it has none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub allocatable: BTreeMap<String, Quantity>,
    /// The offer that these were learned under. They are forgotten when it changes.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub offer: String,
}

/// What neither the cloud nor the Node says of a server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerMemory {
    /// It has been a Ready Node, or may have, and has yet to get the label that says so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    /// Since when its deletion has waited for a load balancer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excluded_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_gone_since: Option<Timestamp>,
    /// Why the cloud would not label or delete it, and when that is tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Wait>,
    /// How many such refusals there were in a row.
    pub refusals: u32,
}

impl ServerMemory {
    pub(super) fn is_deferred(&self, now: Timestamp) -> bool {
        self.refusal.as_ref().and_then(|refusal| refusal.until).is_some_and(|until| now < until)
    }
}

/// What came of an order, or of its actions.
#[derive(Clone, Debug, PartialEq)]
pub enum OrderOutcome {
    /// With the actions that still run.
    Created(Vec<CloudId>),
    /// The name is taken, by an earlier attempt or by a stranger. The next list tells which.
    Exists,
    /// Also from an action, whose server is then deleted.
    SoldOut(String),
    /// An action failed for another cause.
    Failed(String),
    /// The cloud refuses this pool's settings.
    Invalid(String),
    /// The account may have no more cores of this kind. Pools of another kind, or with fewer, may still be bought.
    OverCoreLimit(String),
    /// The cloud would refuse any pool: a rate limit, a limit on servers, a bad token.
    Refused(Note),
    /// No answer, or a server error, so the server may exist.
    Unknown(String),
}

impl ServerLedger {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns a note for an Event, if the outcome is worth one.
    pub fn record(&mut self, rules: &ServerPolicy, name: &str, outcome: OrderOutcome, now: Timestamp) -> Option<Note> {
        let index = self.orders.iter().position(|order| order.name == name)?;
        let order = &mut self.orders[index];
        let pool = order.pool.clone();
        let until = Some(after(now, rules.retry_after));

        // An action that failed shows that there is a server.
        order.exists |= matches!(outcome, OrderOutcome::Failed(_));
        // An earlier attempt that got no answer may yet make a server.
        let may_have_server = order.exists || order.attempts > 1;

        let failure = match outcome {
            OrderOutcome::Created(actions) => {
                order.actions = actions;
                if order.exists {
                    return None;
                }
                (order.exists, order.at) = (true, now);
                let message = format!("bought server {name} in pool {pool} for {}", order.cause);
                return Some(Reason::ServerBought.note(message));
            }
            OrderOutcome::Exists => {
                (order.exists, order.at) = (true, now);
                return None;
            }
            OrderOutcome::Unknown(why) => {
                order.at = now;
                let message = format!("the order for server {name} will be looked up and sent again: {why}");
                return Some(Reason::CloudError.note(message));
            }
            OrderOutcome::Refused(note) => {
                self.halt = Some(Wait { note: note.clone(), until });
                // This says nothing of the earlier attempt, so the order stays in doubt. From an action, it is final.
                if may_have_server && order.actions.is_empty() {
                    return Some(note);
                }
                note
            }
            OrderOutcome::SoldOut(why) => self.rest(&pool, Reason::SoldOut.note(why), until),
            OrderOutcome::OverCoreLimit(why) => self.rest(&pool, Reason::AccountLimit.note(why), until),
            OrderOutcome::Invalid(why) => self.rest(&pool, Reason::PoolInvalid.note(why), until),
            OrderOutcome::Failed(why) => {
                let note = Reason::ServerFailed.note(format!("server {name} did not start: {why}"));
                self.back_off(rules, &pool, note, now)
            }
        };

        if may_have_server {
            let order = &mut self.orders[index];
            (order.failure, order.at) = (Some(failure.clone()), now);
            order.actions.clear();
        } else {
            self.orders.remove(index);
        }
        Some(failure.reason.note(format!("pool {pool}: {}", failure.message)))
    }

    /// Rests `others` for as long as `pool` rests, unless they rest for longer already.
    pub fn rest_along_with<'p>(&mut self, pool: &str, others: impl IntoIterator<Item = &'p str>) {
        let Some(rest) = self.pools.get(pool).and_then(|memory| memory.resting.clone()) else { return };
        for other in others {
            let resting = &mut self.pools.entry(other.to_owned()).or_default().resting;
            if resting.as_ref().is_none_or(|own| own.until < rest.until) {
                *resting = Some(rest.clone());
            }
        }
    }

    /// Puts off the calls about one server that the cloud would not change, twice as long each time.
    pub fn defer(&mut self, rules: &ServerPolicy, server: &str, why: String, now: Timestamp) {
        let memory = self.servers.entry(server.to_owned()).or_default();
        let doubled = FIRST_DEFERRAL.saturating_mul(1 << memory.refusals.min(16));
        let until = after(now, doubled.min(rules.retry_after.saturating_mul(4)));
        memory.refusal = Some(Wait { note: Reason::ServerLocked.note(why), until: Some(until) });
        memory.refusals = memory.refusals.saturating_add(1);
    }

    fn rest(&mut self, pool: &str, note: Note, until: Option<Timestamp>) -> Note {
        self.pools.entry(pool.to_owned()).or_default().resting = Some(Wait { note: note.clone(), until });
        note
    }

    /// Each server that fails costs money, so each failure in a row doubles the pause.
    pub(super) fn back_off(&mut self, rules: &ServerPolicy, pool: &str, note: Note, now: Timestamp) -> Note {
        let memory = self.pools.entry(pool.to_owned()).or_default();
        let pause: SignedDuration = rules.retry_after.saturating_mul(1 << memory.failures.min(6));
        memory.failures = memory.failures.saturating_add(1);
        self.rest(pool, note, Some(after(now, pause)))
    }
}
