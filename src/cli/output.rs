//! What a command prints, and how it ends.

use std::io::{ErrorKind, Write};

use clap::ValueEnum;

use crate::problem::{Problem, one_line, printable};

/// Whether all went well. A problem that ends a command early is the error.
pub type Outcome = Result<bool, Problem>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    #[value(alias = "table")]
    Text,
    Json,
}

/// Writes a result to stdout, with colours only on a terminal. A reader that has gone away is no error.
pub fn print(text: impl AsRef<str>) -> Result<(), Problem> {
    match anstream::stdout().write_all(text.as_ref().as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Problem::error(format!("can't write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Problem> {
    let json =
        serde_json::to_string_pretty(value).map_err(|error| Problem::error(error.to_string()))?;
    print(json + "\n")
}

/// Writes problems to stderr, and tells whether none of them is an error.
pub fn complain<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> bool {
    let mut is_fine = true;
    for problem in problems {
        is_fine &= !problem.is_error();
        writeln!(std::io::stderr(), "{}", labelled(problem)).ok();
    }
    is_fine
}

/// A problem as text, after its severity.
pub fn labelled(problem: &Problem) -> String {
    let severity = severity(problem);
    let without_fix = Problem {
        fix: None,
        ..problem.clone()
    };
    let cause = one_line(&without_fix.to_string());
    match &problem.fix {
        // Only our own fixes have several lines.
        Some(fix) => format!("{severity}: {cause}; {}", printable(fix)),
        None => format!("{severity}: {cause}"),
    }
}

pub fn severity(problem: &Problem) -> &'static str {
    if problem.is_error() {
        "error"
    } else {
        "warning"
    }
}
