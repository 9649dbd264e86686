//! What `--ref` names.

use git2::{Oid, Repository};

use super::failure::Failure;
use crate::problem::Problem;

/// A branch wins over a tag of the same name, as it does for `git clone --branch`.
pub fn candidates(reference: &str) -> [String; 3] {
    [
        format!("refs/heads/{reference}"),
        format!("refs/tags/{reference}"),
        reference.to_owned(),
    ]
}

pub fn find_commit(repository: &Repository, reference: &str) -> Result<Oid, Failure> {
    let found = candidates(reference)
        .iter()
        .find_map(|name| repository.revparse_single(name).ok()?.peel_to_commit().ok());
    found
        .map(|commit| commit.id())
        .ok_or_else(|| no_such_ref(reference))
}

pub fn is_commit_id(reference: &str) -> bool {
    reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn no_such_ref(reference: &str) -> Failure {
    let problem = Problem::error(format!(
        "the repository has no branch, tag or commit `{reference}`"
    ));
    Failure::NotFound(problem.fix("push it, or check --ref"))
}
