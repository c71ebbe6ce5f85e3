//! Records this build as a release. `cargo xtask record-release` runs these, and names the folder in `LEEBOARD_RECORD`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use testbed::block_on;

use super::states::{State, asleep, draining, granting, ordering, scaling_in};
use super::{facts, offer, shown};

fn folder() -> Result<PathBuf> {
    std::env::var_os("LEEBOARD_RECORD").map(PathBuf::from).context("run `cargo xtask record-release` instead")
}

/// The release carries on its own objects. That shows them to be complete, and gives its series and keys.
fn record(state: &State) -> Result<()> {
    let folder = folder()?.join(state.name);
    fs::create_dir_all(&folder)?;
    (state.store)(&folder);
    let shown = (state.carry_on)(&folder);
    facts::write(&folder.join(shown::SERIES), &shown.series)?;
    facts::write(&folder.join(shown::EXPLAIN), &shown.explain)
}

#[test]
#[ignore = "records a release"]
fn what_it_offers() -> Result<()> {
    let (folder, crds) = (folder()?, block_on(offer::crds())?);
    facts::write(&folder.join(offer::FIELDS), &crds.fields)?;
    facts::write(&folder.join(offer::REQUIRED), &crds.required)?;
    facts::write(&folder.join(offer::COMMANDS), &block_on(offer::commands())?)?;
    facts::write(&folder.join(offer::CHART), &offer::chart()?)?;
    facts::write(&folder.join(offer::REASONS), &offer::reasons())?;
    facts::write(&folder.join(offer::SIMULATE), &block_on(offer::simulate())?)
}

#[test]
#[ignore = "records a release"]
fn a_workload_asleep_at_zero() -> Result<()> {
    record(&asleep::STATE)
}

#[test]
#[ignore = "records a release"]
fn a_scale_in_half_made() -> Result<()> {
    record(&scaling_in::STATE)
}

#[test]
#[ignore = "records a release"]
fn a_grant_half_made() -> Result<()> {
    record(&granting::STATE)
}

#[test]
#[ignore = "records a release"]
fn a_server_on_order() -> Result<()> {
    record(&ordering::STATE)
}

#[test]
#[ignore = "records a release"]
fn a_node_half_drained() -> Result<()> {
    record(&draining::STATE)
}
