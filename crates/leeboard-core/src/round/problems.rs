//! Tells each problem once for as long as it lasts.

use crate::{Note, Reason};

/// The problems of the last round.
#[derive(Default)]
pub struct KnownProblems(Vec<Reason>);

impl KnownProblems {
    /// Those of `notes` that are warnings and were not there last time, one for each reason.
    pub fn fresh(&mut self, notes: impl IntoIterator<Item = Note>) -> Vec<Note> {
        let before = std::mem::take(&mut self.0);
        let mut fresh = Vec::new();
        for note in notes {
            if !note.reason.is_warning() || self.0.contains(&note.reason) {
                continue;
            }
            self.0.push(note.reason);
            if !before.contains(&note.reason) {
                fresh.push(note);
            }
        }
        fresh
    }
}
