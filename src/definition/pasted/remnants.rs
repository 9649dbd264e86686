//! Finds what keeps a file from parsing, by taking each suspect out and parsing again.

use std::borrow::Cow;

use super::characters::{LookAlike, describe};
use super::misread::{before_comment, column_of};
use crate::problem::{Position, Problem};

const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

#[derive(Clone, Copy, PartialEq)]
enum Remnant {
    ConflictMarker,
    Fence,
    Template,
    Tab,
    Character(LookAlike),
}

impl Remnant {
    /// The offset of the first in `line`.
    fn find(self, line: &str) -> Option<usize> {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let begins_with = |starts: &[&str]| starts.iter().any(|start| content.starts_with(start));
        match self {
            Self::ConflictMarker => begins_with(&CONFLICT_MARKERS).then_some(indent),
            Self::Fence => begins_with(&["```", "~~~"]).then_some(indent),
            Self::Template => before_comment(line).find("{{"),
            Self::Tab => before_comment(line).find('\t'),
            Self::Character(kind) => {
                before_comment(line).find(|it| LookAlike::of(it) == Some(kind))
            }
        }
    }

    /// `line` as it may have been meant.
    fn mend(self, line: &str) -> Cow<'_, str> {
        let Some(offset) = self.find(line) else {
            return line.into();
        };
        match self {
            Self::ConflictMarker | Self::Fence => "".into(),
            Self::Template if line[..offset].trim().is_empty() => "".into(),
            Self::Template => {
                let end = line.rfind("}}").map_or(line.len(), |end| end + 2);
                format!("{}x{}", &line[..offset], &line[end.max(offset)..]).into()
            }
            Self::Tab => line.replace('\t', "  ").into(),
            Self::Character(kind) => {
                let mended = line.replace(|it| LookAlike::of(it) == Some(kind), kind.plain);
                mended.into()
            }
        }
    }

    /// `rest` is its line, from it on.
    fn problem(self, rest: &str) -> Problem {
        match self {
            Self::ConflictMarker => Problem::error("a merge conflict marker is left in the file")
                .fix("keep one side of the conflict, and delete the markers"),
            Self::Fence => Problem::error("a Markdown code fence is not YAML")
                .fix("delete this line, and the fence at the other end"),
            Self::Template => Problem::error("`{{` begins a Helm template, which is not filled in")
                .fix("commit what `helm template` prints, or name the chart in .otelsyncignore; if it is text, quote it"),
            Self::Tab => Problem::error("a tab stands where YAML takes only spaces")
                .fix("replace it with spaces"),
            Self::Character(kind) => {
                let name = describe(rest.chars().next().unwrap_or_default());
                Problem::error(format!("{name} breaks the YAML here")).fix(kind.fix())
            }
        }
    }
}

/// The true cause of `error`, if it is something pasted. `parse` gives the error of another text.
pub fn behind_error(
    text: &str,
    error: &Problem,
    parse: impl Fn(&str) -> Option<Problem>,
) -> Option<Problem> {
    let mut suspects = vec![
        Remnant::ConflictMarker,
        Remnant::Fence,
        Remnant::Template,
        Remnant::Tab,
    ];
    for kind in text.chars().filter_map(LookAlike::of) {
        if !suspects.contains(&Remnant::Character(kind)) {
            suspects.push(Remnant::Character(kind));
        }
    }
    suspects.into_iter().find_map(|suspect| {
        let problem = nearest(suspect, text, error.line)?;
        let mut mended = String::with_capacity(text.len());
        for line in text.lines() {
            mended += &suspect.mend(line);
            mended.push('\n');
        }
        let gets_further = parse(&mended).is_none_or(|next| {
            next.line > error.line || (next.line == error.line && next.cause != error.cause)
        });
        gets_further.then_some(problem)
    })
}

/// The last `remnant` up to the line of the error, or else the first after it.
fn nearest(remnant: Remnant, text: &str, error_line: u32) -> Option<Problem> {
    let mut found = None;
    for (number, line) in (1..).zip(text.lines()) {
        if number > error_line && found.is_some() {
            break;
        }
        if let Some(offset) = remnant.find(line) {
            found = Some((number, line, offset));
        }
    }
    let (number, line, offset) = found?;
    Some(
        remnant
            .problem(&line[offset..])
            .at(Position::new(number, column_of(line, offset))),
    )
}
