//! The errors that end the process.

use tokio::task::JoinSet;

pub const INSTALL_CRDS: &str = "install the CRDs: leeboard crds | kubectl apply --server-side -f -";

/// Background tasks. None is meant to end, so the first that does ends the process.
pub type BackgroundTasks = JoinSet<Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the cluster does not know {0}; {INSTALL_CRDS}")]
    NoCrd(String),
    #[error("this replica lost the Lease leeboard: {0}")]
    Deposed(String),
    #[error("cannot {doing}: {cause}")]
    Failed { doing: String, cause: String },
}

impl Error {
    pub(crate) fn during<E: ToString>(doing: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Failed { doing: doing.into(), cause: cause.to_string() }
    }
}
