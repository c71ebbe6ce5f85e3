//! The frame of a cluster test.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use futures::FutureExt;

use crate::control_plane::cluster::{Cluster, Options};
use crate::host::runtime::block_on;
use crate::scenarios::env::TestEnv;

/// Runs a test in a new environment on the shared cluster. If it fails or panics, the environment's report is printed.
pub fn scenario(test: impl AsyncFnOnce(&TestEnv) -> Result<()>) {
    run(None, test);
}

/// As [`scenario`], on a cluster of its own, for a test that would disturb others. That costs some seconds.
pub fn scenario_on(options: Options, test: impl AsyncFnOnce(&TestEnv) -> Result<()>) {
    run(Some(options), test);
}

fn run(options: Option<Options>, test: impl AsyncFnOnce(&TestEnv) -> Result<()>) {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let outcome = block_on(async {
        let cluster = match options {
            Some(options) => Cluster::start(options).await?,
            None => Cluster::shared().await?,
        };
        let env = TestEnv::new(&cluster, &format!("bed-{}", NEXT.fetch_add(1, Ordering::Relaxed))).await?;
        let outcome = AssertUnwindSafe(test(&env)).catch_unwind().await;
        if !matches!(outcome, Ok(Ok(()))) {
            eprintln!("{}", env.report().await);
        }
        let retired = env.retire().await;
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(retired)
    });
    if let Err(error) = outcome {
        panic!("{error:#}");
    }
}
