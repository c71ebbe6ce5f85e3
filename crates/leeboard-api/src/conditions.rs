//! Gives conditions their times.

use compact_str::CompactString;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

/// Since when each condition has had its status.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transitions(Box<[(CompactString, bool, Timestamp)]>);

fn status(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}

impl Transitions {
    pub fn of(conditions: &[Condition]) -> Self {
        let transition = |one: &Condition| {
            let holds = [true, false].into_iter().find(|holds| one.status == status(*holds))?;
            Some((one.type_.as_str().into(), holds, one.last_transition_time.0))
        };
        Self(conditions.iter().filter_map(transition).collect())
    }

    /// A condition keeps its transition time for as long as its status stays.
    pub fn stamp(&self, new: Vec<leeboard_core::Condition>, generation: Option<i64>, now: Timestamp) -> Vec<Condition> {
        let stamped = new.into_iter().map(|leeboard_core::Condition { kind, holds, note }| {
            let unchanged = self.0.iter().find(|(old, held, _)| old == kind && *held == holds);
            Condition {
                type_: kind.into(),
                status: status(holds).into(),
                reason: note.reason.to_string(),
                message: note.message,
                observed_generation: generation,
                last_transition_time: Time(unchanged.map_or(now, |(.., since)| *since)),
            }
        });
        stamped.collect()
    }
}

#[cfg(test)]
mod tests {
    use leeboard_core::Reason;

    use super::*;

    #[test]
    fn only_a_new_status_or_a_new_condition_gets_a_new_time() {
        let stamp = |old: &[Condition], new: &[(&'static str, bool)], second: i64| {
            let note = Reason::Ready.note(format!("as of {second}"));
            let new = new.iter().map(|&(kind, holds)| leeboard_core::Condition { kind, holds, note: note.clone() });
            Transitions::of(old).stamp(new.collect(), None, Timestamp::from_second(second).unwrap())
        };
        let mut old = stamp(&[], &[("A", true), ("B", false), ("C", true), ("D", false)], 1);
        old[3].status = "Unknown".into();
        let new = stamp(&old, &[("B", false), ("A", true), ("C", false), ("D", false), ("E", true)], 2);
        assert_eq!(new.iter().map(|one| one.last_transition_time.0.as_second()).collect::<Vec<_>>(), [1, 1, 2, 2, 2]);
    }
}
