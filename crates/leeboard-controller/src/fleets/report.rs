//! Tells of a FleetScaler's decisions through Events and series.

use leeboard_core::Note;
use leeboard_core::fleet::FleetDecision;

use crate::telemetry::{SeriesFamily, SeriesSource, SeriesWriter};

const MIN: SeriesFamily = SeriesFamily { name: "member_min_replicas", help: "The minReplicas granted to a member." };
const MAX: SeriesFamily = SeriesFamily { name: "member_max_replicas", help: "The maxReplicas granted to a member." };
const CURRENT: SeriesFamily =
    SeriesFamily { name: "member_current_replicas", help: "A member's spec.replicas, as last seen." };
const WANTED: SeriesFamily = SeriesFamily { name: "member_wanted_replicas", help: "What a member's load asks for." };
const REACHABLE: SeriesFamily =
    SeriesFamily { name: "member_reachable", help: "1 if the hub can use the member, else 0." };

/// The transfer and the problems that `new` has and `old` had not.
pub(super) fn news(new: &FleetDecision, old: &FleetDecision) -> Vec<Note> {
    let is_fresh =
        |note: &&Note, old: Option<&Note>| note.reason.is_warning() && old.is_none_or(|old| old.reason != note.reason);
    let mut notes: Vec<Note> = new.transfer.iter().filter(|_| new.round_at != old.round_at).cloned().collect();
    notes.extend(new.blocked.iter().filter(|note| is_fresh(note, old.blocked.as_ref())).cloned());
    notes.extend(new.conflict.iter().filter(|note| is_fresh(note, old.conflict.as_ref())).cloned());
    for account in &new.members {
        let before = old.members.iter().find(|old| old.name == account.name).and_then(|old| old.problem.as_ref());
        let problem = account.problem.iter().filter(|note| is_fresh(note, before));
        notes.extend(problem.map(|note| note.reason.note(format!("member {}: {}", account.name, note.message))));
    }
    notes
}

impl SeriesSource for FleetDecision {
    fn series(&self, out: &mut SeriesWriter) {
        out.decided(self.time, || self.conditions());
        for account in &self.members {
            let counts = [
                (MIN, account.grant.map(|grant| grant.min)),
                (MAX, account.grant.map(|grant| grant.max)),
                (CURRENT, account.current),
                (WANTED, account.wanted),
                (REACHABLE, Some(account.is_reachable().into())),
            ];
            for (family, count) in counts {
                count.into_iter().for_each(|count| out.add(family, &[("member", &account.name)], count));
            }
        }
    }
}
