//! Gives each line of the log its sync, commit and unit.

use tracing::Span;

use crate::controller::Level;
use crate::model::status::short;
use crate::object::UnitId;
use crate::problem::one_line;

/// What the engine was at when an effect was asked for.
#[derive(Clone, Copy)]
pub struct LogContext<'a> {
    /// Counts this process's syncs from 1. `None` between syncs.
    pub sync: Option<u64>,
    pub commit: Option<&'a str>,
}

impl LogContext<'_> {
    /// For a read, which is about a commit that is not known yet.
    pub fn without_commit(self) -> Self {
        Self {
            commit: None,
            ..self
        }
    }

    pub fn span(self, unit: Option<&UnitId>) -> Span {
        // At any other level, `--log-level error` would take the fields from the lines that are left.
        tracing::error_span!(
            "engine",
            sync = self.sync,
            commit = self.commit.map(short),
            unit = unit.map(|unit| &**unit),
        )
    }
}

pub fn write(level: Level, text: &str) {
    let line = one_line(text);
    match level {
        Level::Error => tracing::error!("{line}"),
        Level::Warn => tracing::warn!("{line}"),
        Level::Info => tracing::info!("{line}"),
        Level::Debug => tracing::debug!("{line}"),
    }
}
