//! Shares one replica budget among clusters, by moving the bounds of each one's own autoscaler.
//!
//! `ledger` keeps what each member could be using, whatever writes are lost or late. Once in each cooldown, `goals`
//! sets where the bounds should go. In every poll, `grants` moves them as far as is safe by then.
//!
//! Here a round is one move of the bounds, as in `status.decision.roundAt`. It takes several polls of the members.

mod decide;
mod demand;
mod goals;
mod grants;
mod ledger;
mod news;
mod ownership;
mod wanted;

pub use decide::{BoundsWrite, FleetDecision, FleetPlan, decide};
pub use demand::demand;
pub use ledger::{BoundsRewrite, MemberAccount};
pub use news::news;
pub use ownership::{FleetOwnerMark, MemberIdentity, OtherOwner};
pub use wanted::{ReportedDecision, ReportedHpa, ReportedPodScaler};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{Mode, Note};

/// An autoscaler's `minReplicas` and `maxReplicas`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplicaBounds {
    pub min: u32,
    pub max: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FleetPolicy {
    /// Namespace and name. Seeds the tie-breaks.
    pub name: String,
    pub mode: Mode,
    /// For the whole fleet.
    pub bounds: ReplicaBounds,
    pub members: Vec<FleetMember>,
    /// The most that one of a member's bounds moves in a round. `u32::MAX` for no limit.
    pub step: ReplicaBounds,
    pub cooldown: SignedDuration,
    /// When an unreachable member's share goes to the others. `None` reserves it for ever.
    pub reassign_after: Option<SignedDuration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FleetMember {
    pub name: String,
    pub weight: u32,
    /// Hard limits. The maximum is at least 1, and at least the minimum.
    pub limits: ReplicaBounds,
}

impl FleetMember {
    /// No autoscaler takes a maximum of zero.
    fn lowest_max(&self) -> u32 {
        self.limits.min.max(1)
    }

    fn clamp(&self, bounds: ReplicaBounds) -> ReplicaBounds {
        let max = bounds.max.min(self.limits.max).max(self.lowest_max());
        ReplicaBounds { min: bounds.min.max(self.limits.min).min(max), max }
    }
}

/// What a member shows, or why its autoscaler cannot be seen or written.
pub type MemberReading = Result<MemberState, Note>;

#[derive(Clone, Debug, PartialEq)]
pub struct MemberState {
    /// `None` if the hub has yet to create it.
    pub autoscaler: Option<MemberAutoscaler>,
    /// The workload's `spec.replicas`, read in this poll.
    pub replicas: u32,
    /// What its load asks for whatever its bounds, or why that is unknown.
    pub wanted: Result<u32, Note>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberAutoscaler {
    pub bounds: ReplicaBounds,
    /// The number on the hub's last write to it, or zero.
    pub epoch: u64,
    /// The field manager of its bounds, if that is not the hub.
    pub writer: Option<String>,
}
