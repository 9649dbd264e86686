//! `otelsync check`.

use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::flags::{Policy, Reading};
use super::output::{Outcome, print, print_json};
use super::validate;
use crate::problem::{Problem, one_line};
use crate::rbac::ceiling::Ceiling;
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
        let (snapshot, desired) = match self.reading.compile(
            &self.path,
            Some(Ceiling {
                advisory: true,
                ..self.policy.ceiling(None)
            }),
        ) {
            Ok(read) => read,
            Err(problem) => (
                Snapshot::default(),
                crate::compile::Desired {
                    missing: Some(problem),
                    ..Default::default()
                },
            ),
        };
        let mut problems: Vec<_> = desired.problems().into_iter().cloned().collect();
        for (binary, unit) in self
            .collector_binary
            .iter()
            .flat_map(|binary| desired.units.values().map(move |unit| (binary, unit)))
        {
            problems.extend(validate::unit(binary, unit)?);
        }
        problems.sort();
        let errors = problems.iter().filter(|problem| problem.is_error()).count();
        let (warnings, units) = (problems.len() - errors, desired.units.len());
        match self.format {
            Format::Json => print_json(
                &json!({"units": units, "errors": errors, "warnings": warnings, "problems": problems}),
            )?,
            Format::Github => print(problems.iter().map(annotation).collect::<String>())?,
            Format::Text => {
                let reports: String = problems
                    .iter()
                    .map(|problem| underlined(problem, &snapshot) + "\n\n")
                    .collect();
                print(format!(
                    "{reports}{units} unit(s), {errors} error(s), {warnings} warning(s)\n"
                ))?;
            }
        }
        Ok(errors == 0)
    }
}

/// The line that a problem points at, unless it may hold a credential.
fn source_line(problem: &Problem, snapshot: &Snapshot) -> Option<String> {
    let file = snapshot
        .files
        .iter()
        .find(|file| Some(&*file.path) == problem.file.as_deref())?;
    let text = String::from_utf8_lossy(file.content.as_ref().ok()?);
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let index = (problem.line as usize).checked_sub(1)?;
    let line = *lines.get(index)?;
    let is_break = |line: &&&str| !line.starts_with("---");
    let mut document = lines[..index]
        .iter()
        .rev()
        .take_while(is_break)
        .chain(lines[index..].iter().take_while(is_break));
    let is_secret = document.any(|line| {
        line.contains("stringData")
            || line.contains("kind") && line.to_lowercase().contains("secret")
    });
    let mut words = lines[index.saturating_sub(3)..=index]
        .iter()
        .flat_map(|line| line.split([' ', ':', ',', '{', '=', '"', '\'']));
    (!is_secret && !words.any(secret::names_a_credential) && secret::hide(line, [""; 0]) == line)
        .then(|| line.to_owned())
}

fn underlined(problem: &Problem, snapshot: &Snapshot) -> String {
    let level = if problem.is_error() {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let unit = problem
        .unit
        .as_ref()
        .map(|unit| format!("{unit}: "))
        .unwrap_or_default();
    let mut group =
        Group::with_title(level.primary_title(one_line(&format!("{unit}{}", problem.cause))));
    let path = problem.file.as_deref().map(one_line);
    match (source_line(problem, snapshot), path) {
        (Some(line), path) => {
            let start = line
                .char_indices()
                .nth((problem.column as usize).saturating_sub(1))
                .map_or(line.len(), |(start, _)| start);
            let length = line[start..]
                .find([' ', ',', ']', '}'])
                .unwrap_or(line.len() - start);
            let end = start + line[start..start + length].trim_end_matches(':').len();
            group = group.element(
                Snippet::source(line)
                    .line_start(problem.line as usize)
                    .path(path)
                    .annotation(AnnotationKind::Primary.span(start..end)),
            );
        }
        (None, Some(path)) if problem.line > 0 => {
            group = group.element(
                Origin::path(path)
                    .line(problem.line as usize)
                    .char_column(problem.column as usize),
            )
        }
        (None, Some(path)) => group = group.element(Origin::path(path)),
        (None, None) => {}
    }
    Renderer::styled().render(&[group.elements(
        problem
            .fix
            .as_deref()
            .map(|fix| Level::HELP.message(one_line(fix))),
    )])
}

fn annotation(problem: &Problem) -> String {
    let data = |text: &str| {
        one_line(
            &text
                .replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A"),
        )
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut properties = Vec::from_iter(
        problem
            .file
            .as_deref()
            .map(|file| format!("file={}", property(file))),
    );
    properties.extend(
        (problem.line > 0).then(|| format!("line={},col={}", problem.line, problem.column)),
    );
    properties.push(format!(
        "title={}",
        property(problem.unit.as_deref().unwrap_or("otelsync"))
    ));
    let message = Problem {
        file: None,
        unit: None,
        ..problem.clone()
    }
    .to_string();
    format!(
        "::{} {}::{}\n",
        if problem.is_error() {
            "error"
        } else {
            "warning"
        },
        properties.join(","),
        data(&message)
    )
}
