//! How large a file and an object may be. A file is measured without expanding its aliases.

use std::collections::HashMap;
use std::ops::AddAssign;

use serde_saphyr::granit_parser::{self, Event, Marker, Parser, Span};

use super::node::{Data, Node};
use crate::problem::{Position, Problem};

pub const MAX_DEPTH: usize = 64;
pub const MAX_FILE_VALUES: usize = 500_000;
/// The parser keeps a copy of what is anchored or merged, at several times the size of a node.
pub const MAX_SHARED_VALUES: usize = 100_000;
const MAX_FILE_BYTES: usize = 16 << 20;
/// How many times its own size a file may expand to, and what any file may expand to.
const MAX_GROWTH: usize = 100;
const FREE_GROWTH_BYTES: usize = 64 << 10;
const MAX_MAP_ENTRIES: usize = 50_000;
/// YAML's own limit, for all but keys that follow a `?` or stand in braces.
const MAX_KEY_CHARACTERS: usize = 1024;

/// The API server takes no larger request.
pub const MAX_OBJECT_TEXT_BYTES: usize = 3 << 20;
const MAX_OBJECT_VALUES: usize = 150_000;
/// As JSON, even the smallest map takes 640 bytes, and rendering makes a few copies.
const MAX_OBJECT_MAPS: usize = 25_000;

/// What a value counts for, besides its text.
const BYTES_PER_VALUE: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Size {
    /// Keys, scalars, lists and maps.
    values: usize,
    pub maps: usize,
    text_bytes: usize,
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.values += other.values;
        self.maps += other.maps;
        self.text_bytes += other.text_bytes;
    }
}

impl Size {
    pub fn of(node: &Node) -> Self {
        let mut size = Self::default();
        node.walk(&mut |node| {
            size += match &node.data {
                Data::Text(text) => Self::of_scalar(text),
                _ => Self::of_container(node.is_map()),
            };
            for (key, _) in node.entries() {
                size += Self::of_scalar(key);
            }
        });
        size
    }

    fn of_scalar(text: &str) -> Self {
        Self {
            values: 1,
            maps: 0,
            text_bytes: text.len(),
        }
    }

    fn of_container(is_map: bool) -> Self {
        Self {
            values: 1,
            maps: is_map.into(),
            text_bytes: 0,
        }
    }

    /// About what it would take in a file with no aliases.
    pub fn bytes(self) -> usize {
        self.text_bytes + BYTES_PER_VALUE * self.values
    }

    pub fn check_as_object(self) -> Result<(), Problem> {
        let excess = if self.values > MAX_OBJECT_VALUES {
            format!("{MAX_OBJECT_VALUES} keys and values")
        } else if self.maps > MAX_OBJECT_MAPS {
            format!("{MAX_OBJECT_MAPS} maps")
        } else if self.text_bytes > MAX_OBJECT_TEXT_BYTES {
            format!("{} MiB of text", MAX_OBJECT_TEXT_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(Problem::error(format!("the object holds over {excess}")).fix("split it"))
    }
}

/// The parser's events, up to the first error. Reading the file proper reports that.
pub fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Span)> {
    let options = granit_parser::options! { emit_comments: false };
    Parser::new_from_str_with_options(text, options).map_while(Result::ok)
}

pub fn position(marker: Marker) -> Position {
    Position::new(marker.line() as u32, marker.col() as u32 + 1)
}

/// Refuses a file that is past the limits, at the value that takes it there.
pub fn check_file(text: &str) -> Result<(), Problem> {
    let mut meter = Meter {
        max_bytes: MAX_FILE_BYTES.min(FREE_GROWTH_BYTES + MAX_GROWTH * text.len()),
        ..Meter::default()
    };
    for (event, span) in events(text) {
        let counted = meter.count(&event);
        counted.map_err(|problem| problem.at(position(span.start)))?;
    }
    Ok(())
}

/// A list or a map whose end is still to come.
struct Open {
    anchor: Option<usize>,
    is_map: bool,
    /// Its last key was `<<`.
    is_merging: bool,
    merged_values: usize,
    children: usize,
    size: Size,
}

#[derive(Default)]
struct Meter {
    max_bytes: usize,
    total: Size,
    anchored_values: usize,
    /// Of the maps that are open: the parser drops its copy at the end of each.
    merged_values: usize,
    has_aliases: bool,
    open: Vec<Open>,
    anchors: HashMap<usize, Size>,
}

impl Meter {
    fn count(&mut self, event: &Event) -> Result<(), Problem> {
        let anchor = event.anchor_id();
        match event {
            Event::Scalar { value, .. } => {
                if self.expects_key() {
                    self.note_key(value)?;
                }
                let size = Size::of_scalar(value);
                self.total += size;
                self.finish(size, anchor);
            }
            Event::Alias { anchor_id, .. } => {
                let size = self.anchors.get(anchor_id).copied().unwrap_or_default();
                if self.expects_key() && size.values > 1 {
                    return Err(key_is_no_text());
                }
                self.has_aliases = true;
                self.total += size;
                self.finish(size, None);
            }
            Event::SequenceStart { .. } => self.begin(false, anchor)?,
            Event::MappingStart { .. } => self.begin(true, anchor)?,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                if let Some(closed) = self.open.pop() {
                    self.merged_values -= closed.merged_values;
                    self.finish(closed.size, closed.anchor);
                }
            }
            _ => {}
        }
        self.check_totals()
    }

    fn expects_key(&self) -> bool {
        let innermost = self.open.last();
        innermost.is_some_and(|open| open.is_map && open.children.is_multiple_of(2))
    }

    fn note_key(&mut self, key: &str) -> Result<(), Problem> {
        if key.chars().nth(MAX_KEY_CHARACTERS).is_some() {
            let cause = format!("this key is longer than {MAX_KEY_CHARACTERS} characters");
            return Err(Problem::error(cause).fix("shorten it"));
        }
        let map = self.open.last_mut().expect("a key is in a map");
        map.is_merging = key == "<<";
        if map.children / 2 >= MAX_MAP_ENTRIES {
            let cause = format!("this map has over {MAX_MAP_ENTRIES} entries");
            return Err(Problem::error(cause).fix("split it, or name the file in .otelsyncignore"));
        }
        Ok(())
    }

    fn begin(&mut self, is_map: bool, anchor: Option<usize>) -> Result<(), Problem> {
        if self.expects_key() {
            return Err(key_is_no_text());
        }
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep());
        }
        let size = Size::of_container(is_map);
        self.total += size;
        self.open.push(Open {
            anchor,
            is_map,
            is_merging: false,
            merged_values: 0,
            children: 0,
            size,
        });
        Ok(())
    }

    /// Adds a whole value to the list or the map that holds it.
    fn finish(&mut self, size: Size, anchor: Option<usize>) {
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, size);
            self.anchored_values += size.values;
        }
        if let Some(parent) = self.open.last_mut() {
            parent.children += 1;
            parent.size += size;
            if parent.is_merging {
                parent.merged_values += size.values;
                self.merged_values += size.values;
            }
        }
    }

    fn check_totals(&self) -> Result<(), Problem> {
        let excess = if self.total.values > MAX_FILE_VALUES {
            format!("{MAX_FILE_VALUES} keys and values")
        } else if self.total.bytes() > MAX_FILE_BYTES {
            format!("{} MiB", MAX_FILE_BYTES >> 20)
        } else if self.total.bytes() > self.max_bytes {
            format!("{MAX_GROWTH} times its size")
        } else if self.anchored_values + self.merged_values > MAX_SHARED_VALUES {
            return Err(shares_too_much());
        } else {
            return Ok(());
        };
        Err(if self.has_aliases {
            Problem::error(format!("the file expands to over {excess}"))
                .fix("use fewer aliases, or split the file")
        } else {
            Problem::error(format!("the file holds over {excess}"))
                .fix("split it, or name it in .otelsyncignore")
        })
    }
}

pub fn too_deep() -> Problem {
    Problem::error(format!("the file nests deeper than {MAX_DEPTH} levels")).fix("flatten it")
}

pub fn shares_too_much() -> Problem {
    Problem::error(format!(
        "the file anchors or merges over {MAX_SHARED_VALUES} keys and values"
    ))
    .fix("use fewer aliases, or split the file")
}

fn key_is_no_text() -> Problem {
    Problem::error("a list or a map stands where a key should")
        .fix("check the brackets here, or put the text in quotes")
}
