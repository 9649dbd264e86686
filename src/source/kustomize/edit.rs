//! Small changes to YAML text. To parse and print it instead would change how kustomize reads `yes` or `0644`.

use std::collections::BTreeSet;

use crate::problem::Position;

/// Stands in a patch for a key with no value, which kustomize would take for a deletion.
const PLACEHOLDER: &str = "otelsync-bare-key: true";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Puts an entry before the key, which is the first of its map.
    AddEntry {
        key: String,
        value: &'static str,
    },
    BareToNull,
    BareToPlaceholder,
    EmptyListToNull,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub at: Position,
    pub change: Change,
    /// The key that is written at `at`.
    pub key: String,
}

/// The new text, and the edits that were made. An edit is left out where the text isn't as it expects.
pub fn apply<'a>(text: &str, edits: &'a BTreeSet<Edit>) -> (String, Vec<&'a Edit>) {
    let mut places = places(text).peekable();
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    let mut made = Vec::new();
    for edit in edits {
        while places.next_if(|(at, _)| *at < edit.at).is_some() {}
        let Some((_, offset)) = places.peek().filter(|(at, _)| *at == edit.at) else {
            continue;
        };
        if *offset >= copied
            && let Some(splice) = splice(text, *offset, edit)
        {
            edited += &text[copied..splice.start];
            edited += &splice.text;
            copied = splice.end;
            made.push(edit);
        }
    }
    (edited + &text[copied..], made)
}

/// One document that kustomize built. It prints a map's entries on lines of their own, so their parent is left bare.
pub fn without_placeholders(document: &str) -> String {
    let lines = document.split('\n');
    let kept = lines.filter(|line| line.trim_start() != PLACEHOLDER);
    kept.flat_map(|line| [line, "\n"]).collect()
}

/// Each character's position and offset.
fn places(text: &str) -> impl Iterator<Item = (Position, usize)> {
    let mut next = Position::new(1, 1);
    text.char_indices().map(move |(offset, character)| {
        let at = next;
        next.column += 1;
        if character == '\n' {
            next.line += 1;
            next.column = 1;
        }
        (at, offset)
    })
}

struct Splice {
    start: usize,
    end: usize,
    text: String,
}

fn splice(text: &str, offset: usize, edit: &Edit) -> Option<Splice> {
    let offset_of = |rest: &str| text.len() - rest.len();
    let insert = |start, text| {
        let end = start;
        Some(Splice { start, end, text })
    };
    let after_key = strip_key(&text[offset..], &edit.key)?;
    let after_colon = after_key.trim_start_matches(' ').strip_prefix(':');
    let value = match &edit.change {
        Change::AddEntry { key, value } if text[..offset].trim_end().ends_with('{') => {
            return insert(offset, format!("{key:?}: {value}, "));
        }
        Change::AddEntry { key, value } => {
            let indent = " ".repeat(edit.at.column as usize - 1);
            return insert(offset, format!("{key:?}: {value}\n{indent}"));
        }
        Change::EmptyListToNull => {
            let inside = skip_blanks(after_colon?).strip_prefix('[')?;
            let after_list = skip_blanks(inside).strip_prefix(']')?;
            return Some(Splice {
                start: offset_of(after_colon?),
                end: offset_of(after_list),
                text: " null".into(),
            });
        }
        Change::BareToNull => "null".to_owned(),
        Change::BareToPlaceholder => format!("{{{PLACEHOLDER}}}"),
    };
    match after_colon {
        Some(rest) if is_bare(rest) => insert(offset_of(rest), format!(" {value}")),
        // In braces, a key needs no colon.
        None if skip_blanks(after_key).starts_with([',', '}']) => {
            insert(offset_of(after_key), format!(": {value}"))
        }
        _ => None,
    }
}

fn strip_key<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    ["", "\"", "'"].into_iter().find_map(|quote| {
        let rest = text.strip_prefix(quote)?.strip_prefix(key)?;
        rest.strip_prefix(quote)
    })
}

fn skip_blanks(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix('#') {
        text = comment.split_once('\n').map_or("", |(_, rest)| rest);
    }
    text.trim_start()
}

/// Whether a value that is known to be null is not spelt out in `after_colon`.
fn is_bare(after_colon: &str) -> bool {
    let rest_of_line = after_colon.trim_start_matches([' ', '\t']);
    let next = skip_blanks(after_colon);
    let word = next.split([' ', '\t', '\r', '\n', ',', '}']).next();
    let is_spelt_out = matches!(word, Some("null" | "Null" | "NULL" | "~"));
    let has_nothing =
        rest_of_line.is_empty() || rest_of_line.starts_with(['\r', '\n', '#', ',', '}']);
    has_nothing && !is_spelt_out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::yaml::{self, Dialect};

    /// `text` with `change` made at each key `k`.
    fn edited(text: &str, change: Change) -> String {
        let mut edits = BTreeSet::new();
        for document in yaml::parse(text.as_bytes(), Dialect::Collector).unwrap() {
            document.walk(&mut |node| {
                edits.extend(node.entry("k").map(|entry| Edit {
                    at: entry.at,
                    change: change.clone(),
                    key: "k".into(),
                }));
            });
        }
        apply(text, &edits).0
    }

    #[test]
    fn only_a_bare_key_gets_a_value() {
        for (text, want) in [
            ("k:", "k: null"),
            ("a:\r\n  k:\r\n  b: 1\r\n", "a:\r\n  k: null\r\n  b: 1\r\n"),
            ("k: # null\nnullable: 1", "k: null # null\nnullable: 1"),
            ("é: {'k': , b: 1}", "é: {'k': null , b: 1}"),
            ("a: {k}\nb: {k, c}", "a: {k: null}\nb: {k: null, c}"),
            ("a: &a {k: }\nb: *a", "a: &a {k: null }\nb: *a"),
            (
                "a: &a\n  k:\nb:\n  <<: *a",
                "a: &a\n  k: null\nb:\n  <<: *a",
            ),
            ("k:\n---\nk:\n", "k: null\n---\nk: null\n"),
        ] {
            assert_eq!(edited(text, Change::BareToNull), want);
        }
        for text in [
            "k: null",
            "k: ~",
            "k:\n  null",
            "{k: null}",
            "k: &a\nb: 1",
            "k: !!null",
        ] {
            assert_eq!(edited(text, Change::BareToPlaceholder), text);
        }
    }

    #[test]
    fn deletions_are_spelt_in_the_style_of_their_map() {
        let delete = || Change::AddEntry {
            key: "v".into(),
            value: "null",
        };
        assert_eq!(edited("- k: 1", delete()), "- \"v\": null\n  k: 1");
        assert_eq!(
            edited("{\n \"k\": 1}", delete()),
            "{\n \"v\": null, \"k\": 1}"
        );
        assert_eq!(edited("k: [ ] # a", Change::EmptyListToNull), "k: null # a");
    }
}
