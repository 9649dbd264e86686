//! The log on stderr.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output::Format;

pub fn start(format: Format, level: LevelFilter) {
    // Other crates log requests with their headers, and errors that we report ourselves.
    let only_ours = Targets::new().with_target("otelsync", level);
    let registry = tracing_subscriber::registry().with(only_ours);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    match format {
        Format::Text => {
            let is_terminal = std::io::stderr().is_terminal();
            registry.with(lines.with_ansi(is_terminal)).init();
        }
        Format::Json => {
            let lines = lines.json().flatten_event(true).with_span_list(false);
            registry.with(lines).init();
        }
    }
}
