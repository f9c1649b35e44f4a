//! Why something that was asked for was not done. Each message is fit for whoever asked.

use std::sync::Arc;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request makes no sense, and nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// Also for what is out of scope, so that an answer never confirms another person's data.
    #[error("{0}")]
    Missing(String),
    /// Something else must be put right first.
    #[error("{0}")]
    Conflict(String),
    /// Whoever asked has not proved who they are.
    #[error("{0}")]
    Unproven(String),
    /// Whoever asked has tried too often.
    #[error("{0}")]
    Throttled(String),
    #[error("the collector is busy; try again shortly")]
    Busy,
    /// Another server, which the request depends on, has failed.
    #[error("{0}")]
    Unreachable(String),
    /// Shared, because one failed commit answers many requests.
    #[error(transparent)]
    Storage(Arc<sqlx::Error>),
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
}

impl Error {
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused(reason.into())
    }

    pub fn not_found() -> Self {
        Self::Missing("there is nothing here".to_owned())
    }

    pub fn internal(error: impl std::fmt::Display) -> Self {
        Self::Internal(anyhow::anyhow!("{error}"))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Storage(Arc::new(error))
    }
}
