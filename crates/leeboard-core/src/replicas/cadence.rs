//! Decides when a PodScaler's status is written.

use jiff::{SignedDuration, Timestamp};

use super::{ReplicaDecision, Wait};
use crate::zones::ZoneState;
use crate::{Quantity, Reason, after};

/// Without news, status is written this often, so that its age shows that the controller is alive.
const HEARTBEAT: SignedDuration = SignedDuration::from_mins(1);
/// One pod's reading often moves by over 10% from round to round. With a short interval, such moves alone cause a write
/// only this often on average, which is the default interval.
const MOVE_EVERY: SignedDuration = SignedDuration::from_secs(15);
/// This many may be written in a burst, so that a reading that seldom moves shows at once.
const MOVE_BURST: i32 = 3;
/// A reading has moved if it is further than this from the one that status shows.
const MOVE_PERCENT: i128 = 10;
/// Quick rounds see many outliers. So a move of up to this is written only [`MOVE_LASTS`] after the last round without one.
const OUTLIER_PERCENT: i128 = 20;
/// A little under 5 seconds, so that rounds that far apart never wait.
const MOVE_LASTS: SignedDuration = SignedDuration::from_millis(4_500);

#[derive(Clone, Debug, Default)]
pub struct StatusCadence {
    /// When a whole burst is allowed again.
    refilled_at: Timestamp,
    /// The last round in which no reading had moved.
    unmoved_at: Timestamp,
}

impl StatusCadence {
    /// Whether `new` should replace the decision that status shows. If so, it is taken to be written.
    pub fn is_due(&mut self, new: &ReplicaDecision, shown: &ReplicaDecision) -> bool {
        let now = new.time;
        if now < shown.time {
            *self = Self::default();
        }
        if !(shown.time..after(shown.time, HEARTBEAT)).contains(&now) || new.action.is_some() || differs(new, shown) {
            return true;
        }
        if !has_moved(new, shown, MOVE_PERCENT) {
            self.unmoved_at = now;
            return false;
        }

        let has_lasted = now >= after(self.unmoved_at.max(shown.time), MOVE_LASTS);
        let is_within_burst = self.refilled_at <= after(now, MOVE_EVERY * (MOVE_BURST - 1));
        let is_due = is_within_burst && (has_lasted || has_moved(new, shown, OUTLIER_PERCENT));
        if is_due {
            self.refilled_at = after(self.refilled_at.max(now), MOVE_EVERY);
        }
        is_due
    }
}

/// Whether a count or a reason differs.
fn differs(new: &ReplicaDecision, old: &ReplicaDecision) -> bool {
    fn reasons(decision: &ReplicaDecision) -> impl Iterator<Item = Option<Reason>> {
        let waiting = decision.waiting.as_ref().map(|wait| &wait.note);
        [decision.blocked.as_ref(), waiting, decision.action.as_ref()]
            .into_iter()
            .chain(decision.feature_notes())
            .chain(decision.limits.iter().map(Some))
            .chain(decision.proposals().map(|(_, proposal)| proposal.problem.as_ref()))
            .map(|note| note.map(|note| note.reason))
    }
    fn zones(decision: &ReplicaDecision) -> impl Iterator<Item = (&str, ZoneState, u32, u32, u32)> {
        decision.zones.iter().map(|zone| (zone.name.as_str(), zone.state, zone.current, zone.ready, zone.planned))
    }
    fn held_pods(decision: &ReplicaDecision) -> Option<&Wait> {
        decision.waiting.as_ref().filter(|wait| wait.note.reason == Reason::PodsHeld)
    }
    (new.current, new.wanted, new.desired) != (old.current, old.wanted, old.desired)
        || (&new.blocked, &new.pinning, &new.zone_loss) != (&old.blocked, &old.pinning, &old.zone_loss)
        || new.would_run != old.would_run
        || held_pods(new) != held_pods(old)
        || !reasons(new).eq(reasons(old))
        || !zones(new).eq(zones(old))
}

/// Whether a reading differs by over `percent`.
fn has_moved(new: &ReplicaDecision, old: &ReplicaDecision, percent: i128) -> bool {
    let moved = |new: Option<Quantity>, old: Option<Quantity>| match (new, old) {
        (Some(new), Some(old)) => (new.nanos() - old.nanos()).abs() * 100 > old.nanos().abs() * percent,
        _ => new != old,
    };
    new.proposals().zip(old.proposals()).any(|((_, new), (_, old))| moved(new.value, old.value))
}
