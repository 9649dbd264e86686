//! YAML that kustomize reads: a file, or a patch that is written within one.

use crate::definition::Node;
use crate::definition::lines::Lines;
use crate::model::snapshot::Input;
use crate::problem::{Position, Problem};

pub struct Text {
    /// The file's path in the copy.
    pub copy: String,
    pub shown: String,
    pub content: String,
    placement: Placement,
}

#[derive(Clone, Copy)]
enum Placement {
    File,
    /// The lines stand in the file one for one.
    Block {
        lines_above: u32,
        indent: u32,
    },
    /// It is quoted or folded, so only its start is known.
    At(Position),
}

impl Text {
    pub fn of_file(input: &Input) -> Self {
        let content = String::from_utf8_lossy(&input.bytes);
        Self {
            copy: input.copy.clone(),
            shown: input.shown.clone(),
            content: Lines::new(&content).text().to_owned(),
            placement: Placement::File,
        }
    }

    /// The text that is `value`, a node of this one. `lines` are those of this one.
    pub fn within(&self, lines: &Lines, value: &Node) -> Option<Self> {
        let content = value.text()?;
        let block = block(lines, value.at, content).filter(|_| self.is_file());
        Some(Self {
            copy: self.copy.clone(),
            shown: self.shown.clone(),
            content: content.to_owned(),
            placement: block.unwrap_or(Placement::At(self.in_file(value.at))),
        })
    }

    pub fn is_file(&self) -> bool {
        matches!(self.placement, Placement::File)
    }

    pub fn in_file(&self, at: Position) -> Position {
        match self.placement {
            Placement::File => at,
            Placement::Block {
                lines_above,
                indent,
            } => Position::new(at.line + lines_above, at.column + indent),
            Placement::At(start) => start,
        }
    }

    pub fn locate(&self, problem: Problem, at: Position) -> Problem {
        problem.in_file(&self.shown).at(self.in_file(at))
    }
}

/// A block's position is its key's, its `|`'s or its first word's, so its lines start on that line or the next.
fn block(lines: &Lines, at: Position, content: &str) -> Option<Placement> {
    let written = || {
        let numbered = (1..).zip(content.lines());
        numbered.filter(|(_, line)| !line.trim().is_empty())
    };
    let (first_number, first) = written().next()?;
    let starts = [at.line, at.line.saturating_sub(first_number)];
    starts.into_iter().find_map(|lines_above| {
        let stands_there = |(number, line): (u32, &str)| {
            let outer = lines.get(lines_above + number);
            outer.is_some_and(|outer| outer.ends_with(line))
        };
        if !written().all(stands_there) {
            return None;
        }
        let indent = lines.get(lines_above + first_number)?.len() - first.len();
        Some(Placement::Block {
            lines_above,
            indent: indent.try_into().ok()?,
        })
    })
}
