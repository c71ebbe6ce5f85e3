//! Awkward moments for an upgrade: how a release is brought to each, and how any later build must go on from there.

pub mod asleep;
pub mod draining;
pub mod granting;
pub mod ordering;
pub mod scaling_in;

use std::path::Path;

use super::shown::Shown;

/// The file of a state's objects.
const OBJECTS: &str = "objects.jsonl";

/// Both functions take the state's folder, run a scenario, and panic if it fails.
pub struct State {
    /// Of its folder in each release.
    pub name: &'static str,
    /// Brings the build to this state, kills it, and saves what it left.
    pub store: fn(&Path),
    /// Restores what was saved, starts the build, and checks that it finishes the work.
    pub carry_on: fn(&Path) -> Shown,
}
