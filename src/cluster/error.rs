//! Why a call to the API server failed.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::object::{items, text};
use crate::problem::{Problem, root_cause, shorten};
use crate::rbac::{Right, daemon};

const MESSAGE_BYTES: usize = 700;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    /// The server answered with a failure.
    #[error("{} ({code})", shorten(.message, MESSAGE_BYTES))]
    Status {
        code: u16,
        reason: String,
        message: String,
        causes: Vec<String>,
    },
    /// RBAC denied this very call.
    #[error("the daemon may not {0}")]
    Denied(Right),
    #[error("the API server can't be reached: {0}")]
    Unreachable(String),
    /// The call was not made, because this process may not write now.
    #[error("this process is paused or does not hold the Lease")]
    GateClosed,
}

impl From<serde_json::Error> for ApiError {
    /// The parser's message is left out, as it may quote a Secret.
    fn from(error: serde_json::Error) -> Self {
        Self::Unreachable(format!("its answer is unreadable ({:?})", error.classify()))
    }
}

impl ApiError {
    /// `right` is what the call needed.
    pub fn from_status(code: u16, body: &[u8], right: Option<&Right>) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = match status["message"].as_str() {
            Some(message) => message.to_owned(),
            None => String::from_utf8_lossy(body).trim().to_owned(),
        };
        if code == 403
            && let Some(right) = right
            && let Some(verb) = denied_verb(&message)
        {
            return Self::Denied(Right {
                verb: verb.to_owned().into(),
                ..right.clone()
            });
        }
        let causes = items(&status["details"]["causes"]).iter();
        let causes = causes.map(|cause| text(&cause["reason"]).to_owned());
        Self::Status {
            code,
            reason: text(&status["reason"]).to_owned(),
            message,
            causes: causes.collect(),
        }
    }

    /// For a call that can't even be sent, and that the server would refuse.
    pub fn bad_request(message: String) -> Self {
        Self::Status {
            code: 400,
            reason: "BadRequest".to_owned(),
            message,
            causes: Vec::new(),
        }
    }

    /// For a write that has met with one conflict after another.
    pub fn conflict(message: &str) -> Self {
        Self::Status {
            code: 409,
            reason: "Conflict".to_owned(),
            message: message.to_owned(),
            causes: Vec::new(),
        }
    }

    pub fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unreachable(root_cause(error))
    }

    pub fn timed_out(limit: Duration) -> Self {
        Self::Unreachable(format!("no answer within {} s", limit.as_secs().max(1)))
    }

    /// The HTTP status, or 0 if there was no answer.
    pub fn code(&self) -> u16 {
        match self {
            Self::Status { code, .. } => *code,
            Self::Denied(_) => 403,
            Self::Unreachable(_) | Self::GateClosed => 0,
        }
    }

    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Status { message, .. } if message.contains(words))
    }

    pub fn has_cause(&self, cause: &str) -> bool {
        matches!(self, Self::Status { causes, .. } if causes.iter().any(|given| given == cause))
    }

    /// The object is no longer at the version that the call named.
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
        if let Self::Denied(right) = self {
            return daemon::lacking(std::slice::from_ref(right));
        }
        let problem = |cause: &str| Problem::error(format!("can't {doing}: {cause}"));
        if self.says("attempting to grant RBAC permissions not currently held") {
            problem("it grants rights that the daemon doesn't hold")
                .fix("give the daemon those rights, or `bind` on that one role")
        } else if self.has_cause("NamespaceTerminating") {
            problem("its namespace is being deleted")
                .fix("it is applied once the namespace is back")
        } else if self.is_about_namespace() {
            problem("its namespace does not exist")
                .fix("create it, or add a Namespace to the repository")
        } else {
            problem(&self.to_string()).fix(self.general_fix())
        }
    }

    fn general_fix(&self) -> &'static str {
        let is_refused = matches!(self.code(), 400 | 403 | 413 | 422);
        if self.has_cause("FieldManagerConflict") {
            "leave that field to its manager"
        } else if self.code() == 401 {
            "check the credentials for the cluster"
        } else if is_refused || self.says("failed to create typed patch") {
            "correct it in the repository"
        } else {
            "check the API server; this is retried"
        }
    }
}

/// An apply that would create is authorized twice, so only the message tells which verb RBAC denied.
fn denied_verb(message: &str) -> Option<&str> {
    // Older servers give no reason at all for the second refusal.
    if message.trim_end().ends_with("\" is forbidden:") {
        return Some("create");
    }
    let (_, rest) = message.split_once("\" cannot ")?;
    let (verb, _) = rest.split_once(" resource ")?;
    Some(verb)
}
