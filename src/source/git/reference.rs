//! What `--ref` names: a branch, a tag or a commit.

use std::fmt;

use git2::{ErrorCode, Oid, Repository};

use super::failure::Failure;
use crate::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefKind {
    Branch,
    Tag,
    /// A commit's id, or in a local repository any other revision, such as `origin/main`.
    Commit,
}

impl RefKind {
    pub const ALL: [Self; 3] = [Self::Branch, Self::Tag, Self::Commit];

    /// The name that means this kind of `name` and no other.
    pub fn qualify(self, name: &str) -> String {
        match self {
            Self::Branch => format!("refs/heads/{name}"),
            Self::Tag => format!("refs/tags/{name}"),
            Self::Commit => name.to_owned(),
        }
    }
}

impl fmt::Display for RefKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Branch => "branch",
            Self::Tag => "tag",
            Self::Commit => "commit",
        })
    }
}

/// A commit, and how a name led to it.
pub struct Resolved {
    pub id: Oid,
    /// The full name of the ref, or else the name as it was given.
    pub name: String,
    /// Absent if the name can mean one thing only.
    pub kind: Option<RefKind>,
}

impl Resolved {
    pub fn commit(name: &str, id: Oid) -> Self {
        Self {
            id,
            name: name.to_owned(),
            kind: (!is_exact(name)).then_some(RefKind::Commit),
        }
    }
}

/// Whether `name` may be a commit's id, or the start of one.
pub fn is_commit_id(name: &str) -> bool {
    (7..=40).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn is_full_commit_id(name: &str) -> bool {
    name.len() == 40 && is_commit_id(name)
}

/// Whether `name` is never short for a branch or a tag.
fn is_exact(name: &str) -> bool {
    name == "HEAD" || name.starts_with("refs/") || is_full_commit_id(name)
}

/// Finds the ref that `name` stands for, given a way to look up full names.
pub fn find_ref(
    name: &str,
    look_up: impl Fn(&str) -> Result<Option<Oid>, Failure>,
) -> Result<Option<Resolved>, Failure> {
    if is_exact(name) {
        return Ok(look_up(name)?.map(|id| Resolved::commit(name, id)));
    }
    let branch = look_up(&RefKind::Branch.qualify(name))?;
    let tag = look_up(&RefKind::Tag.qualify(name))?;
    let (kind, id) = match (branch, tag) {
        (Some(_), Some(_)) => return Err(both_branch_and_tag(name)),
        (Some(id), None) => (RefKind::Branch, id),
        (None, Some(id)) => (RefKind::Tag, id),
        (None, None) => return Ok(None),
    };
    Ok(Some(Resolved {
        id,
        name: kind.qualify(name),
        kind: Some(kind),
    }))
}

/// Finds `name` in a repository that is read where it is.
pub fn find_locally(repository: &Repository, name: &str) -> Result<Resolved, Failure> {
    let look_up = |full_name: &str| {
        let is_ref_name =
            full_name.starts_with("refs/") && git2::Reference::is_valid_name(full_name);
        // As a revision, a missing `refs/heads/a` would be taken for `refs/tags/refs/heads/a`.
        if is_ref_name && unless_absent(repository.find_reference(full_name))?.is_none() {
            return Ok(None);
        }
        find_revision(repository, full_name)
    };
    let mut resolved = find_ref(name, look_up)?;
    if resolved.is_none() && !is_exact(name) {
        resolved = find_revision(repository, name)?.map(|id| Resolved::commit(name, id));
    }
    resolved.ok_or_else(|| not_found(name))
}

fn find_revision(repository: &Repository, revision: &str) -> Result<Option<Oid>, Failure> {
    let Some(object) = unless_absent(repository.revparse_single(revision))? else {
        return Ok(None);
    };
    Ok(unless_absent(object.peel_to_commit())?.map(|commit| commit.id()))
}

/// Finds a commit by its id, or the start of it, whatever refs there are.
pub fn find_by_id(repository: &Repository, id: &str) -> Result<Option<Resolved>, Failure> {
    if !is_commit_id(id) {
        return Ok(None);
    }
    let Some(object) = unless_absent(repository.find_object_by_prefix(id, None))? else {
        return Ok(None);
    };
    let commit = unless_absent(object.peel_to_commit())?;
    Ok(commit.map(|commit| Resolved::commit(id, commit.id())))
}

/// Tells "there is no such thing" from "the repository can't be read".
fn unless_absent<T>(outcome: Result<T, git2::Error>) -> Result<Option<T>, Failure> {
    use ErrorCode::{Ambiguous, InvalidSpec, NotFound, Peel, UnbornBranch};
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(error) => match error.code() {
            NotFound | InvalidSpec | Peel | UnbornBranch => Ok(None),
            Ambiguous => Err(id_too_short()),
            _ => Err(error.into()),
        },
    }
}

fn both_branch_and_tag(name: &str) -> Failure {
    let problem = Problem::error(format!("`{name}` is both a branch and a tag"));
    let fix = format!("write refs/heads/{name} or refs/tags/{name}");
    Failure::Other(problem.fix(fix))
}

fn id_too_short() -> Failure {
    let problem = Problem::error("several of the repository's objects begin with that id");
    Failure::Other(problem.fix("write the commit's full id"))
}

pub fn not_found(name: &str) -> Failure {
    let problem = Problem::error(format!(
        "the repository has no branch, tag or commit `{name}`"
    ));
    Failure::NotFound(problem.fix("push it, or check --ref"))
}
