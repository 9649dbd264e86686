//! Bytes to located documents, read as `kubectl` and Helm read them.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, Error, Location, Options, Spanned, UserMessageFormatter};

use super::lines::Lines;
use super::node::{Data, Node};
use super::pasted;
use super::size::{self, MAX_DEPTH, MAX_FILE_VALUES, MAX_SHARED_VALUES};
use crate::problem::{Position, Problem};

/// How plain words such as `on` and `yes` are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// As booleans, which is what a manifest undergoes on its way through `kubectl`.
    Kubernetes,
    /// As text, which is what the collector makes of a config that it is handed as a string.
    Collector,
}

/// The documents of a file, less the empty ones.
pub fn parse(bytes: &[u8], dialect: Dialect) -> Result<Vec<Node>, Problem> {
    parse_within(text(bytes)?, dialect, &|position| position)
}

/// As [`parse`], for YAML that is a value in a file. `in_file` says where a place in `text` is in that file.
pub fn parse_within(
    text: &str,
    dialect: Dialect,
    in_file: &dyn Fn(Position) -> Position,
) -> Result<Vec<Node>, Problem> {
    let text = Lines::new(text).text();
    let strict = |text: &str| documents(text, dialect, DuplicateKeyPolicy::Error);
    let failure = match strict(text) {
        Ok(mut documents) => {
            for document in &mut documents {
                document.walk_mut(&mut |node| node.at = in_file(node.at));
            }
            return Ok(documents);
        }
        Err(failure) => failure,
    };
    let mut problem = failure.problem;
    let retry = |mended: &str| strict(mended).err().map(|failure| failure.problem);
    if let Some(culprit) = pasted::behind_error(text, &problem, retry) {
        problem = culprit;
    } else if let Some(key) = failure.duplicate_key
        && let Some(first) = earlier_key(text, dialect, &key, problem.position())
        && in_file(first) != in_file(problem.position())
    {
        problem.cause += &format!(", here and on line {}", in_file(first).line);
    }
    let at = in_file(problem.position());
    Err(problem.at(at))
}

pub fn text(bytes: &[u8]) -> Result<&str, Problem> {
    str::from_utf8(bytes).map_err(|error| {
        let valid = &bytes[..error.valid_up_to()];
        let line = valid.iter().filter(|byte| **byte == b'\n').count() as u32 + 1;
        let problem = Problem::error("the file is not UTF-8 text").fix("save it as UTF-8");
        problem.at(Position::new(line, 1))
    })
}

struct Failure {
    problem: Problem,
    duplicate_key: Option<String>,
}

fn documents(
    text: &str,
    dialect: Dialect,
    duplicate_keys: DuplicateKeyPolicy,
) -> Result<Vec<Node>, Box<Failure>> {
    size::check_file(text).map_err(|problem| Failure {
        problem,
        duplicate_key: None,
    })?;
    let options = options(dialect, duplicate_keys);
    let parsed = serde_saphyr::from_multiple_with_options::<Document>(text, options);
    let nodes = parsed.map_err(|error| failure(&error))?.into_iter();
    let nodes = nodes.map(|document| document.0);
    Ok(nodes.filter(|node| !node.is_null()).collect())
}

fn options(dialect: Dialect, duplicate_keys: DuplicateKeyPolicy) -> Options {
    // The file has been measured, so the parser's own limits only must not be lower. A list or a map is two events.
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        strict_booleans: dialect == Dialect::Collector,
        duplicate_keys: duplicate_keys,
        emit_comments: false,
        // A snippet could quote a Secret's value.
        with_snippet: false,
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: MAX_DEPTH,
            max_nodes: 2 * MAX_FILE_VALUES,
            max_events: 4 * MAX_FILE_VALUES,
            max_documents: MAX_FILE_VALUES,
            max_aliases: MAX_FILE_VALUES,
            max_merge_keys: MAX_FILE_VALUES,
            max_anchors: MAX_SHARED_VALUES,
            max_recorded_anchor_events: 2 * MAX_SHARED_VALUES,
        },
    }
}

fn failure(error: &Error) -> Failure {
    let error = error.without_snippet();
    let at = error.location().as_ref().map(position).unwrap_or_default();
    let duplicate_key = match error {
        Error::DuplicateMappingKey { key, .. } => key.clone(),
        _ => None,
    };
    Failure {
        problem: describe(error).at(at),
        duplicate_key,
    }
}

fn describe(error: &Error) -> Problem {
    match error {
        Error::AliasError { error, .. } => describe(error),
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => size::too_deep(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => size::shares_too_much(),
        Error::DuplicateMappingKey { key, .. } => {
            let key = key.as_deref().unwrap_or_default();
            Problem::error(format!("the key `{key}` is given twice")).fix("keep one of them")
        }
        Error::NonFiniteFloat { .. } => {
            Problem::error("this number has no finite value").fix("quote it if it is meant as text")
        }
        _ => {
            let message = error.render_with_formatter(&UserMessageFormatter);
            let cause = message
                .split_once(" at line ")
                .map_or(message.as_str(), |(cause, _)| cause);
            Problem::error(format!("invalid YAML: {cause}"))
                .fix("check the indentation, quotes and brackets here")
        }
    }
}

/// The parser tells only where the `second` key is, so the text is read again to find the first.
fn earlier_key(text: &str, dialect: Dialect, key: &str, second: Position) -> Option<Position> {
    let mut places = Vec::new();
    for document in documents(text, dialect, DuplicateKeyPolicy::FirstWins).ok()? {
        document.walk(&mut |node| {
            if let Some(entry) = node.entry(key) {
                places.push(entry.at);
            }
        });
    }
    let is_sibling = |place: &Position| place.column == second.column || place.line == second.line;
    places
        .into_iter()
        .filter(|place| *place < second && is_sibling(place))
        .max()
}

fn position(location: &Location) -> Position {
    let narrow = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
    Position::new(narrow(location.line()), narrow(location.column()))
}

fn located(spanned: Spanned<Data>) -> Node {
    Node {
        at: position(&spanned.defined),
        data: spanned.value,
    }
}

/// A fraction of the size of the `Spanned` that it is read as, which matters in a file of many.
struct Document(Node);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::deserialize(deserializer).map(located).map(Self)
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DataVisitor)
    }
}

struct DataVisitor;

impl<'de> Visitor<'de> for DataVisitor {
    type Value = Data;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Data, E> {
        Ok(Data::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Data, E> {
        Ok(Data::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Data, E> {
        Ok(Data::Number(number.into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Data, E> {
        serde_json::Number::from_f64(number)
            .map(Data::Number)
            .ok_or_else(|| E::custom("a number must be finite"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(Data::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Data, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(located(item));
        }
        items.shrink_to_fit();
        Ok(Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, data)) = map.next_entry::<Spanned<String>, Data>()? {
            let at = position(&key.defined);
            entries.push((key.value, Node { at, data }));
        }
        Ok(Data::Map(entries.into()))
    }
}
