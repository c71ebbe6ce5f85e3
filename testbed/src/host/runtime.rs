//! The runtime that outlives every test, so that stand-ins can be shared among them.

use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::AbortHandle;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // An error means that the caller has installed it already.
    #[allow(deprecated, reason = "ring is the workspace's only crypto provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Runtime::new().expect("the testbed's runtime starts")
});

/// Runs a future on the testbed's runtime, from synchronous code.
pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}

/// The whole of a program's `main`. An interrupt drops `program`, which ends its processes and removes its files.
pub fn run_program(program: impl Future<Output = Result<()>>) -> ExitCode {
    let outcome = block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::select! {
            outcome = program => return outcome,
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        eprintln!("\nStopped.");
        Ok(())
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

pub(crate) fn runtime() -> &'static Runtime {
    &RUNTIME
}

/// A background task that ends when this handle is dropped.
pub(crate) struct Task(AbortHandle);

impl Task {
    pub fn spawn(future: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(RUNTIME.spawn(future).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
