//! Why a commit is not taken, and how that is told.

use std::path::Path;

use crate::model::status::short;
use crate::problem::{Problem, shorten};

const MAX_COMMITTER_BYTES: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Unsigned,
    Unreadable,
    /// `key` is as in "the SSH key SHA256:…".
    SignedBy {
        key: String,
        flaw: Flaw,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Unlisted,
    Mismatch,
    Expired,
    NotYetValid,
    Revoked,
    NotForCommits,
    WeakHash,
    Unsupported,
}

impl Refusal {
    pub fn problem(&self, commit: &git2::Commit, file: &Path) -> Problem {
        let file = file.display();
        let sign_again = format!("push a commit that is signed with a key in {file}");
        let (what, fix) = match self {
            Self::Unsigned => ("is not signed".to_owned(), sign_again),
            Self::Unreadable => (
                "has no SSH or OpenPGP signature that can be read".to_owned(),
                sign_again,
            ),
            Self::SignedBy { key, flaw } => {
                let (clause, other_fix) = match flaw {
                    Flaw::Unlisted => ("which is not allowed", Some("add that key")),
                    Flaw::Mismatch => ("but the signature is not of this commit", None),
                    Flaw::Expired => ("which has expired", Some("renew that key there")),
                    Flaw::NotYetValid => ("which is not valid yet", None),
                    Flaw::Revoked => ("which is revoked", None),
                    Flaw::NotForCommits => ("which is not for signing commits", None),
                    Flaw::Unsupported => ("whose algorithm is not supported", None),
                    Flaw::WeakHash => ("with a hash that is not safe, such as SHA-1", None),
                };
                let fix = match other_fix {
                    Some(other) => format!("{sign_again}, or {other}"),
                    None => sign_again,
                };
                (format!("is signed by {key}, {clause}"), fix)
            }
        };
        let id = commit.id().to_string();
        let committer = shorten(&commit.committer().to_string(), MAX_COMMITTER_BYTES);
        Problem::error(format!("commit {} by {committer} {what}", short(&id))).fix(fix)
    }
}
