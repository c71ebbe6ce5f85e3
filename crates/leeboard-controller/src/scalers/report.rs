//! Publishes a PodScaler's rounds: status when there is news, Events for actions and new problems, series always.

use std::sync::Arc;

use jiff::Timestamp;
use leeboard_api::pod_scaler::Lasting;
use leeboard_core::replicas::{Decision, StatusCadence};
use leeboard_core::{Mode, Note};

use super::PodScalerVersion;
use super::series::{Counters, Round};
use crate::Context;
use crate::events::Problems;
use crate::leader_client::LeaderClient;

pub(super) struct Reporter {
    /// What the next status takes over from the last, with the changes that wait for that write.
    pub status: Lasting,
    /// What a next leader would find of that.
    stored: StoredState,
    pub counters: Counters,
    shown: StatusWrite,
    cadence: StatusCadence,
    problems: Problems,
}

/// What a leader takes over from the last: when the target was scaled, and whether to zero.
type StoredState = (Option<Timestamp>, bool);

fn stored_state(status: &Lasting) -> StoredState {
    (status.last_scale_time, status.scaled_to_zero)
}

/// The round that status shows.
#[derive(Default)]
enum StatusWrite {
    #[default]
    Unknown,
    /// It is about to, for this version of the PodScaler.
    Due(Arc<Round>, Arc<PodScalerVersion>),
    Written(Arc<Round>),
}

impl Reporter {
    pub fn new(status: Lasting) -> Self {
        let (counters, shown, cadence, problems) = Default::default();
        Self { stored: stored_state(&status), status, counters, shown, cadence, problems }
    }

    pub fn tell(&self, context: &Context, entry: &PodScalerVersion, note: &Note) {
        if entry.scaler.as_ref().is_ok_and(|scaler| scaler.policy.mode == Mode::Observe) {
            entry.subject.log(note);
        } else {
            entry.subject.announce(&context.api, note);
        }
    }

    /// Leaves the status, if it is due, to [`Self::write`].
    pub fn publish(&mut self, context: &Context, entry: &Arc<PodScalerVersion>, decision: Decision) {
        let round = Arc::new(Round { decision, counters: self.counters.clone() });
        let is_due = match &self.shown {
            StatusWrite::Written(shown) if self.status.observed_generation == entry.generation && !self.is_urgent() => {
                self.cadence.is_due(&round.decision, &shown.decision)
            }
            _ => true,
        };
        if is_due {
            let action = round.decision.action.as_ref();
            let conditions = round.decision.conditions().into_iter().map(|condition| condition.note);
            let problems = self.problems.fresh(conditions.filter(|note| Some(note) != action));
            action.into_iter().chain(&problems).for_each(|note| self.tell(context, entry, note));
            self.shown = StatusWrite::Due(round.clone(), entry.clone());
        }
        context.telemetry.evaluated(entry.uid, entry.subject.clone(), round);
    }

    pub fn is_due(&self) -> bool {
        matches!(self.shown, StatusWrite::Due(..))
    }

    /// Whether a next leader would miss something. Such a status does not wait behind others.
    pub fn is_urgent(&self) -> bool {
        stored_state(&self.status) != self.stored
    }

    /// After a failure, the next round's status is due.
    pub async fn write(&mut self, api: &LeaderClient) {
        let StatusWrite::Due(round, entry) = std::mem::take(&mut self.shown) else { return };
        let sources = entry.scaler.as_ref().map(|scaler| &scaler.sources[..]).unwrap_or_default();
        let status = self.status.after(round.decision.clone(), sources, entry.generation);
        self.status = status.lasting();
        if entry.subject.write_status(api, &status).await.is_ok() {
            (self.shown, self.stored) = (StatusWrite::Written(round), stored_state(&self.status));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_or_a_zero_that_is_not_stored_is_urgent() {
        let mut stored = Lasting::default();
        stored.last_scale_time = Some(Timestamp::MIN);
        let is_urgent_after = |change: fn(&mut Lasting)| {
            let mut reporter = Reporter::new(stored.clone());
            change(&mut reporter.status);
            reporter.is_urgent()
        };
        assert!(!is_urgent_after(|status| status.observed_generation = Some(2)));
        assert!(is_urgent_after(|status| status.last_scale_time = Some(Timestamp::MAX)));
        assert!(is_urgent_after(|status| status.scaled_to_zero = true));
    }
}
