//! Why a commit could not be read.

use git2::{ErrorClass, ErrorCode};

use crate::problem::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The repository on disk can't be read or written.
    #[error(transparent)]
    Storage(Problem),
    /// The repository answered, and has nothing of that name.
    #[error(transparent)]
    NotFound(Problem),
    #[error(transparent)]
    Other(#[from] Problem),
}

impl Failure {
    pub fn problem(&self) -> &Problem {
        let (Self::Storage(problem) | Self::NotFound(problem) | Self::Other(problem)) = self;
        problem
    }
}

impl From<git2::Error> for Failure {
    fn from(error: git2::Error) -> Self {
        Self::Storage(
            Problem::error(format!("can't read the repository: {}", error.message()))
                .fix("check it, and the cache's disk"),
        )
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        failure.problem().clone()
    }
}

pub fn unreachable(address: &impl std::fmt::Display, error: &git2::Error) -> Problem {
    let fix = match (error.class(), error.code()) {
        (ErrorClass::Ssh, ErrorCode::Certificate) => {
            "put the host's true key in the file of --ssh-known-hosts-file"
        }
        (_, ErrorCode::Certificate) | (ErrorClass::Ssl, _) => {
            "for a private authority, pass --git-ca-file"
        }
        (_, ErrorCode::Auth) => "check --git-token-file or --ssh-key-file",
        _ => "check --repo, and that the host can be reached",
    };
    Problem::error(format!("can't fetch {address}: {}", error.message().trim())).fix(fix)
}
