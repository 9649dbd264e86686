//! The one form in which every error and warning reaches a user.

use std::fmt;
use std::iter::Take;

use serde::{Deserialize, Serialize};

/// How many problems are reported of one unit or one file.
pub const MAX_PROBLEMS: usize = 100;
/// A message may quote any of a user's text.
const MAX_MESSAGE_BYTES: usize = 2000;
/// Comparing two names takes the product of their lengths.
const MAX_SUGGESTED_BYTES: usize = 256;

/// A place in a file, counted from 1. Zero means that the place is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Which of the unit's layers it is in, counted from 1. Zero is the unit's own file.
    pub layer: u16,
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const fn new(line: u32, column: u32) -> Self {
        Self {
            line,
            column,
            layer: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// What went wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub line: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub column: u32,
    /// As in [`Position`], until the unit has turned it into `file`.
    #[serde(skip)]
    pub layer: u16,
    pub severity: Severity,
    /// What a file calls this warning to silence it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Box<str>>,
    pub cause: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Problem {
    pub fn error(cause: impl Into<String>) -> Self {
        Self {
            file: None,
            line: 0,
            column: 0,
            layer: 0,
            severity: Severity::Error,
            name: None,
            unit: None,
            cause: cause.into(),
            fix: None,
        }
    }

    pub fn warning(cause: impl Into<String>) -> Self {
        Self::error(cause).into_warning()
    }

    /// Every warning about a file needs a name.
    pub fn named(self, name: &str) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    pub fn into_warning(self) -> Self {
        Self {
            severity: Severity::Warning,
            ..self
        }
    }

    pub fn into_error(self) -> Self {
        Self {
            severity: Severity::Error,
            name: None,
            ..self
        }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }

    pub fn at(self, position: Position) -> Self {
        Self {
            line: position.line,
            column: position.column,
            layer: position.layer,
            ..self
        }
    }

    pub fn in_file(self, file: &str) -> Self {
        Self {
            file: Some(file.into()),
            layer: 0,
            ..self
        }
    }

    pub fn of_unit(self, unit: &str) -> Self {
        Self {
            unit: Some(unit.into()),
            ..self
        }
    }

    /// Offers the candidate that `written` is most likely a typo of, or else `otherwise`.
    pub fn suggest<'a>(
        self,
        written: &str,
        candidates: impl IntoIterator<Item = &'a str>,
        otherwise: &str,
    ) -> Self {
        match closest(written, candidates) {
            Some(meant) => self.fix(format!("did you mean `{meant}`?")),
            None => self.fix(otherwise),
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn position(&self) -> Position {
        Position {
            line: self.line,
            column: self.column,
            layer: self.layer,
        }
    }

    /// `file:line:column`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_deref()?;
        Some(if self.line == 0 {
            file.to_owned()
        } else {
            format!("{file}:{}:{}", self.line, self.column)
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(out, "{place}: ")?;
        }
        if let Some(unit) = &self.unit {
            write!(out, "{unit}: ")?;
        }
        out.write_str(&self.cause)?;
        if let Some(fix) = &self.fix {
            write!(out, "; {fix}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}

/// Keeps `limit` problems, errors before warnings, and adds one that says if there are more.
pub fn abridge(problems: &mut Vec<Problem>, limit: usize) {
    if problems.len() > limit {
        problems.sort_by_key(|problem| (problem.severity, problem.position()));
        let next = problems[limit].clone();
        problems.truncate(limit);
        problems.sort();
        problems.push(Problem {
            name: (!next.is_error()).then(|| "more-problems".into()),
            cause: "from here on there are more problems than are shown".into(),
            fix: Some("mend the others first".into()),
            ..next
        });
        problems.shrink_to_fit();
    }
    for problem in problems {
        for message in std::iter::once(&mut problem.cause).chain(&mut problem.fix) {
            if message.len() > MAX_MESSAGE_BYTES {
                *message = shorten(message, MAX_MESSAGE_BYTES);
            }
        }
    }
}

/// A user's own `names` to suggest from, or none once there are more `problems` than are shown. Comparing each of
/// thousands of mistakes with each of thousands of names would take minutes.
pub fn candidates<'a, Names: Iterator<Item = &'a str>>(
    names: Names,
    problems: &[Problem],
) -> Take<Names> {
    names.take(if problems.len() < MAX_PROBLEMS {
        usize::MAX
    } else {
        0
    })
}

/// The candidate within a typo's distance of `written`.
pub fn closest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if written.len() > MAX_SUGGESTED_BYTES {
        return None;
    }
    let written = written.to_lowercase();
    let max_distance = (written.len() / 4).clamp(1, 3);
    let mut near = Vec::new();
    for candidate in candidates {
        if candidate.len().abs_diff(written.len()) > max_distance {
            continue;
        }
        let distance = strsim::osa_distance(&written, &candidate.to_lowercase());
        if distance <= max_distance {
            near.push((distance, candidate));
        }
    }
    near.into_iter().min().map(|(_, candidate)| candidate)
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

/// Spells out control characters, so that a user's text can't move a terminal's cursor or forge a log line.
pub fn one_line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

/// As [`one_line`], for text whose line breaks are meant.
pub fn printable(text: &str) -> String {
    text.split('\n')
        .map(one_line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// At most `limit` bytes of `text`, ending in an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let room = limit.saturating_sub('…'.len_utf8());
    format!("{}…", &text[..text.floor_char_boundary(room)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_misses() {
        let fields = ["replicas", "resources", "mode"];
        for (written, want) in [
            ("replcias", Some("replicas")),
            ("Mode", Some("mode")),
            ("colour", None),
        ] {
            assert_eq!(closest(written, fields), want, "{written}");
        }
    }

    #[test]
    fn abridging_keeps_errors_first_and_says_that_there_is_more() {
        let on = |line, problem: Problem| problem.at(Position::new(line, 1));
        let mut problems = vec![
            on(1, Problem::warning("a")),
            on(2, Problem::warning("b")),
            on(3, Problem::error("c".repeat(1 << 20))),
        ];
        abridge(&mut problems, 2);
        let kept: Vec<_> = problems.iter().map(|it| (it.line, it.is_error())).collect();
        assert_eq!(kept, [(1, false), (3, true), (2, false)]);
        assert_eq!(problems[1].cause.len(), MAX_MESSAGE_BYTES);
        assert!(problems[2].cause.contains("more problems"));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(one_line("a\x1b[2J\nb"), "a\\u{1b}[2J\\nb");
        assert_eq!(printable("a\r\nb"), "a\\r\nb");
    }

    #[test]
    fn shortening_respects_characters() {
        assert_eq!(shorten("ééééé", 8), "éé…");
        assert_eq!(shorten("short", 8), "short");
    }
}
