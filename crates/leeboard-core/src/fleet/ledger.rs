//! Keeps, for each member, the most that it could be running and the least that it is sure to run.
//!
//! Every write to a member is conditional on the version that was seen, and changes an epoch. So once the latest
//! epoch shows on the member, no earlier write can still land. Until then the member is charged for all of them.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{FleetPolicy, MemberAutoscaler, MemberReading, MemberState, ReplicaBounds};
use crate::{Note, Reason, after, stored};

/// An autoscaler may be in the middle of a sync that read its old bounds.
const SETTLING: SignedDuration = SignedDuration::from_secs(1);
/// A tool that reverted the bounds once will do so again at its next sync.
const CONTEST_REMEMBERED: SignedDuration = SignedDuration::from_mins(10);

/// One member's line in the ledger. It is stored in status, so fields are only ever added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberAccount {
    pub name: String,
    pub weight: u32,
    /// The bounds that the member is to have now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<ReplicaBounds>,
    /// Where this round takes them. Absent until the member's first round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<ReplicaBounds>,
    pub epoch: u64,
    /// When the grant was first seen on the member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Timestamp>,
    /// The most replicas that it could be running.
    pub charged: u32,
    /// The lowest `minReplicas` that it could have.
    pub assured: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable_since: Option<Timestamp>,
    /// It has been unreachable for so long that it counts for nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reassigned: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contest: Option<BoundsRewrite>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<u32>,
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub wanted: Option<u32>,
    /// Why it neither gives nor takes.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub problem: Option<Note>,
    /// Why it may run fewer replicas than it wants.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub short: Option<Note>,
}

/// Someone else rewrote the member's bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundsRewrite {
    pub writer: String,
    pub at: Timestamp,
    pub bounds: ReplicaBounds,
}

impl MemberAccount {
    pub fn is_reachable(&self) -> bool {
        self.unreachable_since.is_none()
    }

    pub(super) fn may_move(&self) -> bool {
        self.is_reachable() && self.contest.is_none()
    }

    /// What it takes from the fleet's maximum, and what it gives toward the minimum.
    pub(super) fn counted(&self) -> ReplicaBounds {
        if self.reassigned { ReplicaBounds::default() } else { ReplicaBounds { min: self.assured, max: self.charged } }
    }

    pub(super) fn is_settled(&self, now: Timestamp) -> bool {
        self.confirmed_at.is_some_and(|at| now >= after(at, SETTLING) || now < at)
    }

    pub(super) fn set_grant(&mut self, bounds: ReplicaBounds) {
        if self.grant.replace(bounds) != Some(bounds) {
            (self.epoch, self.confirmed_at) = (self.epoch.saturating_add(1), None);
            self.allow_for(bounds);
        }
    }

    /// Takes in one poll's reading. A member that has never been seen has `share` reserved for it.
    pub(super) fn observe(&mut self, policy: &FleetPolicy, member_reading: &MemberReading, share: u32, now: Timestamp) {
        match member_reading {
            Ok(seen) => self.see(seen, now),
            Err(why) => {
                let since = *self.unreachable_since.get_or_insert(now);
                self.reassigned = policy.reassign_after.is_some_and(|span| now >= after(since, span));
                let was_never_seen = self.grant.is_none() && self.current.is_none();
                if was_never_seen {
                    self.charged = share;
                }
                (self.wanted, self.problem) = (None, Some(why.clone()));
            }
        }
    }

    fn see(&mut self, seen: &MemberState, now: Timestamp) {
        self.unreachable_since = None;
        self.reassigned = false;
        self.current = Some(seen.replicas);
        self.wanted = seen.wanted.as_ref().ok().copied();
        self.problem = seen.wanted.as_ref().err().cloned();

        let Some(found) = &seen.autoscaler else {
            let granted = if self.grant.is_some() { self.charged } else { 0 };
            self.charged = granted.max(seen.replicas);
            self.assured = 0;
            self.confirmed_at = None;
            return;
        };

        // An autoscaler that is seen for the first time keeps its bounds until a round moves them.
        if self.grant.is_none() {
            self.grant = Some(found.bounds);
            self.epoch = found.epoch;
            self.confirmed_at = Some(now);
            (self.charged, self.assured) = (found.bounds.max, found.bounds.min);
        }
        self.confirm_grant(found, now);

        if self.is_settled(now) {
            (self.charged, self.assured) = (found.bounds.max, found.bounds.min);
        }
        self.charged = self.charged.max(seen.replicas);
        self.allow_for(found.bounds);

        if let Some(BoundsRewrite { writer, bounds, .. }) = self.contest.clone() {
            self.allow_for(bounds);
            let ReplicaBounds { min, max } = bounds;
            let message = format!(
                "{writer} rewrote its bounds to {min} and {max}; make that tool ignore minReplicas and maxReplicas"
            );
            self.problem = Some(Reason::BoundsRewritten.note(message));
        }
    }

    /// Notes whether the grant has reached the member, is still on its way, or was overwritten.
    fn confirm_grant(&mut self, found: &MemberAutoscaler, now: Timestamp) {
        let as_granted = self.grant == Some(found.bounds);
        if as_granted && found.epoch == self.epoch {
            self.confirmed_at.get_or_insert(now);
            self.contest.take_if(|contest| now >= after(contest.at, CONTEST_REMEMBERED));
            return;
        }

        let is_on_its_way = self.confirmed_at.is_none() && found.epoch < self.epoch;
        if is_on_its_way {
            return;
        }

        // The grant must be written again, under an epoch that no earlier write had.
        self.confirmed_at = None;
        self.epoch = self.epoch.max(found.epoch).saturating_add(1);
        if !as_granted {
            let writer =
                found.writer.as_ref().map_or("another writer".into(), |name| format!("field manager {name:?}"));
            self.contest = Some(BoundsRewrite { writer, at: now, bounds: found.bounds });
        }
    }

    /// Counts the member as if it might have these bounds too.
    fn allow_for(&mut self, bounds: ReplicaBounds) {
        self.charged = self.charged.max(bounds.max);
        self.assured = self.assured.min(bounds.min);
    }
}
