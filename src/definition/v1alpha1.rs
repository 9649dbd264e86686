//! Rewrites a v1alpha1 `spec` as v1beta1, keeping every value's position.

use super::header::{V1ALPHA1, V1BETA1};
use super::lines::Lines;
use super::node::{Data, Entries, Node};
use super::size::Size;
use super::yaml::{self, Dialect};
use super::{pasted, vars};
use crate::problem::{Position, Problem};

/// Leaves a definition of another version as it is.
pub fn upgrade(document: &mut Node, source: &Lines) -> Result<(), Problem> {
    let is_old = |version: &&mut Node| version.text() == Some(V1ALPHA1);
    let Some(version) = document.get_mut("apiVersion").filter(is_old) else {
        return Ok(());
    };
    *version = Node::of_text(V1BETA1, version.at);
    let spec = document.get_mut("spec");
    spec.map_or(Ok(()), |spec| convert(spec, source))
}

fn convert(spec: &mut Node, source: &Lines) -> Result<(), Problem> {
    if let Some(config) = spec.get_mut("config") {
        parse_config(config, source)?;
    }
    relocate(spec, "updateStrategy", &["daemonSetUpdateStrategy"]);
    relocate(spec, "minReplicas", &["autoscaler", "minReplicas"]);
    relocate(spec, "maxReplicas", &["autoscaler", "maxReplicas"]);
    if let Some(allocator) = spec.get_mut("targetAllocator")
        && let Some(monitors) = allocator.get_mut("prometheusCR")
    {
        for selector in ["podMonitorSelector", "serviceMonitorSelector"] {
            relocate(monitors, selector, &[selector, "matchLabels"]);
            // In v1alpha1 no selector meant every monitor; in v1beta1 it means none.
            if let Some(selector) = monitors.slot(selector) {
                selector.slot("matchLabels");
            }
        }
    }
    Ok(())
}

/// Moves the entry `from` to the path `to`, unless something is there already.
fn relocate(parent: &mut Node, from: &str, to: &[&str]) {
    let Some(moved) = parent.take(from) else {
        return;
    };
    let slot = parent.slot_at(to);
    if let Some(slot) = slot
        && slot.is_null()
    {
        *slot = moved;
    }
}

fn parse_config(config: &mut Node, source: &Lines) -> Result<(), Problem> {
    let Some(text) = config.text() else {
        return Ok(());
    };
    let key = config.at;
    let block = Block::find(source, key, text);
    let in_file = |inner| {
        block
            .as_ref()
            .and_then(|block| block.place(inner))
            .unwrap_or(key)
    };
    let documents = yaml::parse_within(text, Dialect::Collector, &in_file)?;
    if let Some(problem) = pasted::in_structure(text) {
        let at = in_file(problem.position());
        return Err(problem.at(at));
    }
    if documents.len() > 1 {
        return Err(Problem::error("`spec.config` holds several YAML documents")
            .fix("merge them into one")
            .at(key));
    }
    let parsed = documents.into_iter().next().unwrap_or_default();
    let fits = Size::of(&parsed).check_as_object();
    fits.map_err(|problem| problem.at(key))?;
    config.data = if parsed.is_null() {
        Data::Map(Entries::default())
    } else {
        parsed.data
    };
    Ok(())
}

/// A config that stands in the file line for line, as it does after a `|`.
struct Block {
    /// The line before its first.
    header: u32,
    indent: u32,
    /// How many of its lines are where they are expected. A variable of several lines moves the rest.
    length: u32,
}

impl Block {
    fn find(source: &Lines, key: Position, text: &str) -> Option<Self> {
        let has_header = |number: &u32| {
            let line = source.get_if_short(*number).unwrap_or_default();
            pasted::before_comment(line).contains('|')
        };
        let header = (key.line..=key.line + 1).find(has_header)?;
        let mut indent = None;
        let mut length = 0;
        for inner in text.lines() {
            let Some(outer) = source.get(header + length + 1) else {
                break;
            };
            if outer.trim() != inner.trim() && !outer.contains(vars::OPENING) {
                break;
            }
            if indent.is_none() && !inner.trim().is_empty() {
                indent = indentation(outer).checked_sub(indentation(inner));
            }
            length += 1;
        }
        Some(Self {
            header,
            indent: indent?,
            length,
        })
    }

    fn place(&self, inner: Position) -> Option<Position> {
        // The parser reports a bracket that is never closed after the last line.
        let is_inside = (1..=self.length + 1).contains(&inner.line);
        is_inside.then_some(Position::new(
            self.header + inner.line.min(self.length),
            self.indent + inner.column,
        ))
    }
}

fn indentation(line: &str) -> u32 {
    line.bytes().take_while(|byte| *byte == b' ').count() as u32
}

#[cfg(test)]
mod tests {
    use crate::testing::{compile, problems};

    /// The problems of a definition whose `config:` is on line 5.
    fn problems_of(config: &str) -> String {
        let file = format!(
            "apiVersion: opentelemetry.io/v1alpha1\nkind: OpenTelemetryCollector\n\
             metadata: {{name: c, namespace: ns}}\nspec:\n  config:{config}"
        );
        let unix = problems(&compile(&[("c.yaml", &file)]));
        let windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
        assert_eq!(problems(&compile(&[("c.yaml", &windows)])), unix);
        unix
    }

    #[test]
    fn every_line_number_is_one_of_the_file() {
        const TWICE: &str = "    receivers:\n      otlp:\n      otlp:\n";
        for (config, want) in [
            (
                format!(" |\n{TWICE}"),
                ":8:7: ns/c: the key `otlp` is given twice, here and on line 7;",
            ),
            (
                format!(" |- # a | b\n\n\n{TWICE}"),
                ":10:7: ns/c: the key `otlp` is given twice, here and on line 9;",
            ),
            (
                format!("\n    |\n{TWICE}"),
                ":9:7: ns/c: the key `otlp` is given twice, here and on line 8;",
            ),
            (
                r#" "a: 1\nb: 2\na: 3""#.to_owned(),
                ":5:3: ns/c: the key `a` is given twice; keep",
            ),
            (
                " >\n    a: 1\n\n    b: 2\n\n    a: 3\n".to_owned(),
                ":5:3: ns/c: the key `a` is given twice; keep",
            ),
            (
                " |\n    a: 1\n    b: *none\n".to_owned(),
                ":7:8: ns/c: invalid YAML",
            ),
            (" |\n    a: 1\n    b: [c\n".to_owned(), ":7:"),
            (
                " |\n    a: &a {b: 1, b: 2}\n    c: *a\n".to_owned(),
                ":6:18: ns/c: the key `b` is given twice, here and on line 6;",
            ),
            (
                " |\n    ```yaml\n    a: 1\n    ```\n".to_owned(),
                ":6:5: ns/c: a Markdown code fence",
            ),
            (
                " |\n    a:\n    \u{a0}\u{a0}b: 1\n".to_owned(),
                ":7:5: ns/c: a non-breaking space",
            ),
        ] {
            let got = problems_of(&config);
            assert!(got.contains(&format!("c.yaml{want}")), "{config}\n{got}");
            assert!(!got.contains("at line"), "{got}");
        }
    }
}
