//! Picks what is worth an Event from one decision and the one before it.

use super::FleetDecision;
use crate::Note;

/// The transfer and the problems that `new` has and `old` had not.
pub fn news(new: &FleetDecision, old: &FleetDecision) -> Vec<Note> {
    let mut notes = Vec::new();
    if new.round_at != old.round_at {
        notes.extend(new.transfer.clone());
    }
    notes.extend(fresh_problem(new.blocked.as_ref(), old.blocked.as_ref()).cloned());
    notes.extend(fresh_problem(new.conflict.as_ref(), old.conflict.as_ref()).cloned());

    for account in &new.members {
        let before = old.members.iter().find(|old| old.name == account.name).and_then(|old| old.problem.as_ref());
        if let Some(note) = fresh_problem(account.problem.as_ref(), before) {
            notes.push(note.reason.note(format!("member {}: {}", account.name, note.message)));
        }
    }
    notes
}

fn fresh_problem<'a>(new: Option<&'a Note>, old: Option<&Note>) -> Option<&'a Note> {
    new.filter(|new| new.reason.is_warning() && old.is_none_or(|old| old.reason != new.reason))
}
