//! `otelsync check`.

use std::ops::Range;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::flags::{Policy, Reading};
use super::output::{Outcome, print, print_json, severity};
use super::validate;
use crate::compile::Desired;
use crate::problem::{Problem, one_line};
use crate::secret;
use crate::source::Snapshot;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Args)]
pub struct Check {
    /// A folder or a file
    path: PathBuf,
    /// The form of the report
    #[arg(long, env = "OTELSYNC_FORMAT", default_value = "text")]
    format: Format,
    /// Also runs this collector's `validate` on each config
    #[arg(long, env = "OTELSYNC_COLLECTOR_BINARY", value_name = "FILE")]
    collector_binary: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    policy: Policy,
}

impl Check {
    pub fn execute(self) -> Outcome {
        let (snapshot, desired) = self.compile();
        let mut problems: Vec<_> = desired.problems().into_iter().cloned().collect();
        if let Some(binary) = &self.collector_binary {
            for unit in desired.units.values() {
                if let Some(objection) = validate::unit(binary, unit)? {
                    problems.push(objection);
                }
            }
        }
        problems.sort();
        let units = desired.units.len();
        let errors = problems.iter().filter(|problem| problem.is_error()).count();
        let warnings = problems.len() - errors;
        match self.format {
            Format::Json => print_json(&json!({
                "units": units,
                "errors": errors,
                "warnings": warnings,
                "problems": problems,
            }))?,
            Format::Github => print(problems.iter().map(annotation).collect::<String>())?,
            Format::Text => {
                let mut text = String::new();
                for problem in &problems {
                    text += &underlined(problem, &snapshot);
                    text += "\n\n";
                }
                text += &format!("{units} unit(s), {errors} error(s), {warnings} warning(s)\n");
                print(text)?;
            }
        }
        Ok(errors == 0)
    }

    /// A path that can't be read is reported like any other problem, in the format that was asked for.
    fn compile(&self) -> (Snapshot, Desired) {
        let ceiling = self.policy.advisory_ceiling();
        match self.reading.compile(&self.path, Some(ceiling)) {
            Ok(compiled) => compiled,
            Err(problem) => {
                let desired = Desired {
                    missing: Some(problem),
                    ..Desired::default()
                };
                (Snapshot::default(), desired)
            }
        }
    }
}

/// The line that a problem points at, unless it may hold a credential.
fn source_line(problem: &Problem, snapshot: &Snapshot) -> Option<String> {
    let path = problem.file.as_deref()?;
    let file = snapshot.files.iter().find(|file| &*file.path == path)?;
    let text = String::from_utf8_lossy(file.content.as_ref().ok()?);
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let index = (problem.line as usize).checked_sub(1)?;
    let line = *lines.get(index)?;
    let has_login = secret::hide(line, [""; 0]) != line;
    if has_login || is_in_secret(&lines, index) || is_near_credential(&lines, index) {
        return None;
    }
    Some(line.to_owned())
}

/// Whether the YAML document around a line looks like a Secret. It may not parse, so its text is searched.
fn is_in_secret(lines: &[&str], index: usize) -> bool {
    let is_same_document = |line: &&&str| !line.starts_with("---");
    let above = lines[..index].iter().rev().take_while(is_same_document);
    let below = lines[index..].iter().take_while(is_same_document);
    above.chain(below).any(|line| {
        let names_the_kind = line.contains("kind") && line.to_lowercase().contains("secret");
        names_the_kind || line.contains("stringData")
    })
}

/// Whether a line, or one of the three above it, names a credential.
fn is_near_credential(lines: &[&str], index: usize) -> bool {
    const SEPARATORS: [char; 7] = [' ', ':', ',', '{', '=', '"', '\''];
    let nearby = &lines[index.saturating_sub(3)..=index];
    let mut words = nearby.iter().flat_map(|line| line.split(SEPARATORS));
    words.any(secret::names_a_credential)
}

/// The bytes of the word that starts at `column`, which counts characters from 1.
fn word_at(line: &str, column: usize) -> Range<usize> {
    let start = match line.char_indices().nth(column.saturating_sub(1)) {
        Some((start, _)) => start,
        None => line.len(),
    };
    let rest = &line[start..];
    let length = rest.find([' ', ',', ']', '}']).unwrap_or(rest.len());
    let word = rest[..length].trim_end_matches(':');
    start..start + word.len()
}

/// A problem as a compiler would show it.
fn underlined(problem: &Problem, snapshot: &Snapshot) -> String {
    let level = if problem.is_error() {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let title = match &problem.unit {
        Some(unit) => format!("{unit}: {}", problem.cause),
        None => problem.cause.clone(),
    };
    let mut group = Group::with_title(level.primary_title(one_line(&title)));
    let path = problem.file.as_deref().map(one_line);
    let number = problem.line as usize;
    let column = problem.column as usize;
    if let Some(line) = source_line(problem, snapshot) {
        let underline = AnnotationKind::Primary.span(word_at(&line, column));
        let snippet = Snippet::source(line).line_start(number).path(path);
        group = group.element(snippet.annotation(underline));
    } else if let Some(path) = path {
        let mut origin = Origin::path(path);
        if number > 0 {
            origin = origin.line(number).char_column(column);
        }
        group = group.element(origin);
    }
    if let Some(fix) = &problem.fix {
        group = group.element(Level::HELP.message(one_line(fix)));
    }
    Renderer::styled().render(&[group])
}

/// A problem as a workflow command of GitHub Actions.
fn annotation(problem: &Problem) -> String {
    let mut properties = Vec::new();
    if let Some(file) = &problem.file {
        properties.push(format!("file={}", escape_property(file)));
    }
    if problem.line > 0 {
        properties.push(format!("line={},col={}", problem.line, problem.column));
    }
    let title = problem.unit.as_deref().unwrap_or("otelsync");
    properties.push(format!("title={}", escape_property(title)));
    let without_place = Problem {
        file: None,
        unit: None,
        ..problem.clone()
    };
    let message = escape_data(&without_place.to_string());
    format!(
        "::{} {}::{message}\n",
        severity(problem),
        properties.join(",")
    )
}

fn escape_data(text: &str) -> String {
    let escaped = text
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A");
    one_line(&escaped)
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
