//! Why a source gave no files.

use crate::problem::Problem;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The repository answered, and no longer has the pinned commit. Asking again won't help.
    #[error(transparent)]
    CommitGone(Problem),
    #[error(transparent)]
    Other(Problem),
}

impl From<ReadError> for Problem {
    fn from(error: ReadError) -> Self {
        let (ReadError::CommitGone(problem) | ReadError::Other(problem)) = error;
        problem
    }
}
