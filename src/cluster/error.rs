//! Why a call to the API server failed.

use std::fmt;

use serde_json::Value;

use crate::object::{items, text};
use crate::problem::{Problem, shorten};
use crate::rbac::{Right, daemon};

#[derive(Clone, Debug, PartialEq)]
pub enum ApiError {
    /// The server answered with a failure.
    Status {
        code: u16,
        reason: String,
        message: String,
        causes: Vec<String>,
    },
    /// RBAC denied this very call.
    Denied(Right),
    Unreachable(String),
    /// The call was not made, because this process may not write now.
    Fenced,
}

impl ApiError {
    /// `right` is what the call needed.
    pub fn from_status(code: u16, body: &[u8], right: Option<&Right>) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = status["message"].as_str().map_or_else(
            || String::from_utf8_lossy(body).trim().to_owned(),
            str::to_owned,
        );
        // An apply that would create is authorized twice, so the verb is taken from the message.
        let denied = message
            .split_once("\" cannot ")
            .and_then(|(_, rest)| rest.split_once(" resource "))
            .map(|(verb, _)| verb);
        if let (403, Some(verb), Some(right)) = (code, denied, right) {
            return Self::Denied(Right {
                verb: verb.to_owned().into(),
                ..right.clone()
            });
        }
        let causes = items(&status["details"]["causes"])
            .iter()
            .map(|cause| text(&cause["reason"]).to_owned())
            .collect();
        Self::Status {
            code,
            reason: text(&status["reason"]).to_owned(),
            message,
            causes,
        }
    }

    pub fn code(&self) -> u16 {
        match self {
            Self::Status { code, .. } => *code,
            Self::Denied(_) => 403,
            Self::Unreachable(_) | Self::Fenced => 0,
        }
    }

    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Status { message, .. } if message.contains(words))
    }

    pub fn has_cause(&self, cause: &str) -> bool {
        matches!(self, Self::Status { causes, .. } if causes.iter().any(|given| given == cause))
    }

    /// The object is no longer as it was last seen.
    pub fn is_outdated(&self) -> bool {
        self.code() == 409 && !self.has_cause("FieldManagerConflict")
    }

    pub fn is_immutable(&self) -> bool {
        let signs = [
            "immutable",
            "may not change once set",
            "cannot change roleRef",
            "updates to statefulset spec for fields",
        ];
        self.code() == 422 && signs.iter().any(|sign| self.says(sign))
    }

    pub fn is_about_namespace(&self) -> bool {
        self.has_cause("NamespaceTerminating") || (self.code() == 404 && self.says("namespaces \""))
    }

    /// The same error with `secrets` taken out of its message.
    pub fn hiding(mut self, secrets: &[String]) -> Self {
        if let Self::Status { message, .. } = &mut self {
            *message = crate::secret::hide(message, secrets);
        }
        self
    }

    /// `doing` completes "can't …".
    pub fn problem(&self, doing: impl fmt::Display) -> Problem {
        let fix = match self {
            Self::Denied(right) => return daemon::lacking(std::slice::from_ref(right)),
            _ if self.says("attempting to grant RBAC permissions not currently held") => {
                return Problem::error(format!(
                    "can't {doing}: it grants rights that the daemon doesn't hold"
                ))
                .fix("give the daemon those rights, or `bind` on that one role");
            }
            _ if self.has_cause("NamespaceTerminating") => {
                return Problem::error(format!("can't {doing}: its namespace is being deleted"))
                    .fix("it is applied once the namespace is back");
            }
            _ if self.is_about_namespace() => {
                return Problem::error(format!("can't {doing}: its namespace does not exist"))
                    .fix("create it, or add a Namespace to the repository");
            }
            _ if self.has_cause("FieldManagerConflict") => "leave that field to its manager",
            _ if self.code() == 401 => "check the credentials for the cluster",
            _ if matches!(self.code(), 400 | 403 | 413 | 422)
                || self.says("failed to create typed patch") =>
            {
                "correct it in the repository"
            }
            _ => "check the API server; this is retried",
        };
        Problem::error(format!("can't {doing}: {self}")).fix(fix)
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status { code, message, .. } => write!(out, "{} ({code})", shorten(message, 700)),
            Self::Denied(right) => write!(out, "the daemon may not {right}"),
            Self::Unreachable(cause) => write!(out, "the API server can't be reached: {cause}"),
            Self::Fenced => out.write_str("this process is paused or does not hold the Lease"),
        }
    }
}
