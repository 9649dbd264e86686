//! What `doctor` has found. Programs read its JSON, so fields are only ever added.

use std::fmt;

use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use crate::cli::output::severity;
use crate::problem::{Problem, one_line, printable};

/// How many of one check's problems are printed as text.
const MAX_SHOWN: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Warning,
    Failed,
    Skipped,
}

#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    result: Verdict,
    /// What was found, or why nothing could be.
    detail: String,
    problems: Vec<Problem>,
}

impl Check {
    pub fn new(name: &'static str, detail: impl Into<String>, problems: Vec<Problem>) -> Self {
        let result = if problems.iter().any(Problem::is_error) {
            Verdict::Failed
        } else if problems.is_empty() {
            Verdict::Ok
        } else {
            Verdict::Warning
        };
        Self {
            name,
            result,
            detail: detail.into(),
            problems,
        }
    }

    pub fn failed(name: &'static str, problem: Problem) -> Self {
        Self::new(name, "", vec![problem])
    }

    pub fn skipped(name: &'static str, why: impl Into<String>) -> Self {
        Self {
            result: Verdict::Skipped,
            ..Self::new(name, why, Vec::new())
        }
    }

    pub fn map_problems(self, reword: impl Fn(Problem) -> Problem) -> Self {
        Self {
            problems: self.problems.into_iter().map(reword).collect(),
            ..self
        }
    }

    pub fn has_passed(&self) -> bool {
        matches!(self.result, Verdict::Ok | Verdict::Warning)
    }
}

#[derive(Default, Serialize)]
pub struct Report {
    checks: Vec<Check>,
}

impl Report {
    pub fn add(&mut self, check: Check) {
        self.checks.push(check);
    }

    pub fn is_fine(&self) -> bool {
        self.checks.iter().all(|it| it.result != Verdict::Failed)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checks.iter().try_for_each(|it| write!(out, "{it}"))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, style) = match self.result {
            Verdict::Ok => ("ok", Style::new().green()),
            Verdict::Warning => ("warning", Style::new().yellow()),
            Verdict::Failed => ("FAILED", Style::new().red()),
            Verdict::Skipped => ("skipped", Style::new().dimmed()),
        };
        let rest = format!("{:<13} {}", self.name, one_line(&self.detail));
        writeln!(out, "{:<8} {}", word.style(style), rest.trim_end())?;
        for problem in self.problems.iter().take(MAX_SHOWN) {
            let without_fix = Problem {
                fix: None,
                ..problem.clone()
            };
            let cause = one_line(&without_fix.to_string());
            writeln!(out, "    {}: {cause}", severity(problem))?;
            if let Some(fix) = &problem.fix {
                writeln!(out, "    fix: {}", printable(fix).replace('\n', "\n      "))?;
            }
        }
        if self.problems.len() > MAX_SHOWN {
            let more = self.problems.len() - MAX_SHOWN;
            writeln!(out, "    and {more} more, which --format json lists")?;
        }
        Ok(())
    }
}
