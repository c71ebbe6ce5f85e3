//! Decides what a PodScaler does next.
//!
//! A workload is a list of shares: its zones, or one share for all of it. [`decide`] takes them through these stages:
//! `shares` counts what each has, `proposal` what each needs, `sizing` what each gets, and `step` picks the next write.

mod activity;
mod behavior;
mod cadence;
mod control;
mod decide;
mod decision;
mod drift;
mod formula;
mod memory;
mod policy;
mod proposal;
mod shares;
mod shrink;
mod sizing;
mod snapshot;
mod spill;
mod step;
mod totals;

pub use behavior::{Behavior, Rate, RateUnit, Rules, Select};
pub use cadence::StatusCadence;
pub use decide::{Plan, decide, preview};
pub use decision::{Decision, Meaning, MetricRecord, Proposal, Rule, Wait, ZoneRecord};
pub use memory::Memory;
pub use policy::{Fallback, Metric, Pause, Policy, Request, Target};
pub use snapshot::{PodInZone, Reading, Rival, Sample, Snapshot};
pub use step::{Action, PodToRemove};
