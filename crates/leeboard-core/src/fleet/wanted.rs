//! Works out from a member's autoscaler what its load asks for, whatever its bounds.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::demand::demand;
use crate::{Note, Quantity, Reason};

/// A PodScaler with no news writes its status once a minute.
const STALE_AFTER: SignedDuration = SignedDuration::from_mins(2);

/// The part of a PodScaler's decision that the hub needs. The member may run a later version, which records more.
#[derive(Deserialize)]
pub struct ReportedDecision {
    time: Timestamp,
    #[serde(default)]
    wanted: u32,
    blocked: Option<Note>,
    #[serde(default)]
    metrics: Vec<ReportedMetric>,
    #[serde(default)]
    zones: Vec<ReportedZone>,
}

#[derive(Deserialize)]
struct ReportedMetric {
    proposals: Vec<ReportedProposal>,
}

#[derive(Deserialize)]
struct ReportedProposal {
    zone: Option<String>,
    replicas: u32,
    problem: Option<Note>,
}

#[derive(Deserialize)]
struct ReportedZone {
    proposed: u32,
}

/// What a member's HPA says of itself.
#[derive(Clone, Debug, Default)]
pub struct ReportedHpa {
    /// Its condition `ScalingActive`.
    pub is_active: bool,
    /// Its condition `ScalingLimited`.
    pub is_limited: bool,
    /// A condition has the reason `TooManyReplicas`.
    pub is_capped: bool,
    pub current_replicas: u32,
    pub desired_replicas: u32,
    /// Each metric's reading and target.
    pub readings: Vec<(Quantity, Quantity)>,
}

impl ReportedHpa {
    pub fn wanted(&self) -> Result<u32, Note> {
        if !self.is_active {
            return Err(Reason::NoData.note("its HPA is not ScalingActive; run kubectl describe hpa there"));
        }
        let unbounded = demand(self.current_replicas, self.readings.iter().copied());
        let Some(wanted) = unbounded.filter(|_| self.is_limited) else { return Ok(self.desired_replicas) };

        // An HPA with a tolerance below the default asks for more at a reading that `demand` takes to be on target.
        let wants_more = self.is_capped && wanted == self.current_replicas;
        Ok(wanted.saturating_add(wants_more.into()))
    }
}

/// What a member's PodScaler says of itself.
pub struct ReportedPodScaler {
    /// `None` if it has none that can be read.
    pub decision: Option<ReportedDecision>,
    /// Its status is for an earlier generation of its spec.
    pub is_behind: bool,
    pub interval: SignedDuration,
    pub min_replicas: u32,
}

impl ReportedPodScaler {
    /// With `just_written`, its status has had no time to catch up with the hub's own change.
    pub fn wanted(&self, just_written: bool, now: Timestamp) -> Result<u32, Note> {
        let stale = || Reason::StaleData.note("its PodScaler's status is not current; check that Leeboard runs there");
        let decision = self.decision.as_ref().ok_or_else(stale)?;
        let is_old = now.duration_since(decision.time) > STALE_AFTER.saturating_add(self.interval);
        if is_old || (self.is_behind && !just_written) {
            return Err(stale());
        }

        if let Some(note) = &decision.blocked {
            return Err(
                Reason::NoData.note(format!("its PodScaler does not scale ({}); describe it there", note.reason))
            );
        }
        let proposals = || decision.metrics.iter().flat_map(|metric| &metric.proposals);
        if proposals().all(|proposal| proposal.problem.is_some()) {
            return Err(Reason::NoData.note("its PodScaler can read no metric; describe it there"));
        }
        if decision.wanted > self.min_replicas {
            return Ok(decision.wanted);
        }

        // `wanted` is never below minReplicas, and the proposals are.
        let by_zone = decision.zones.iter().map(|zone| zone.proposed).fold(0, u32::saturating_add);
        let in_all = proposals().filter(|proposal| proposal.zone.is_none()).map(|proposal| proposal.replicas);
        Ok(in_all.fold(by_zone, u32::max).min(decision.wanted))
    }
}
