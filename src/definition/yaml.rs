//! Bytes to located documents, read as `kubectl` and Helm read them.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, Error, Location, Options, Spanned, UserMessageFormatter};

use super::node::{Data, Node};
use crate::problem::{Position, Problem};

const MAX_DEPTH: usize = 64;
/// Counts values after aliases are expanded.
const MAX_VALUES: usize = 1_000_000;
const MAX_TEXT_BYTES: usize = 16 << 20;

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
    let error = match documents(bytes, options(dialect, DuplicateKeyPolicy::Error)) {
        Ok(documents) => return Ok(documents),
        Err(error) => error,
    };
    match error.without_snippet() {
        Error::DuplicateMappingKey { key, location } => {
            let key = key.as_deref().unwrap_or_default();
            Err(duplicate_key(bytes, dialect, key, position(location)))
        }
        other => {
            let at = other.location().as_ref().map(position).unwrap_or_default();
            Err(describe(other).at(at))
        }
    }
}

fn documents(bytes: &[u8], options: Options) -> Result<Vec<Node>, Box<Error>> {
    let parsed = serde_saphyr::from_slice_multiple_with_options(bytes, options)?;
    let nodes = parsed.into_iter().map(located);
    Ok(nodes.filter(|node| !node.is_null()).collect())
}

/// The parser tells only where the `second` key is, so the file is read again to find the first.
fn duplicate_key(bytes: &[u8], dialect: Dialect, key: &str, second: Position) -> Problem {
    let lenient = options(dialect, DuplicateKeyPolicy::FirstWins);
    let documents = documents(bytes, lenient).unwrap_or_default();
    let mut cause = format!("the key `{key}` is given twice");
    if let Some(first) = earlier_key(&documents, key, second) {
        cause += &format!(", here and on line {}", first.line);
    }
    Problem::error(cause).fix("keep one of them").at(second)
}

fn options(dialect: Dialect, duplicate_keys: DuplicateKeyPolicy) -> Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        strict_booleans: dialect == Dialect::Collector,
        duplicate_keys: duplicate_keys,
        // A snippet could quote a Secret's value.
        with_snippet: false,
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_events: 2 * MAX_VALUES,
            max_documents: MAX_VALUES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
        },
    }
}

fn describe(error: &Error) -> Problem {
    let too_large = || {
        Problem::error(format!(
            "the file expands to over {MAX_VALUES} values or {} MiB of text",
            MAX_TEXT_BYTES >> 20
        ))
        .fix("use fewer aliases, or split the file")
    };
    match error {
        Error::AliasError { error, .. } => describe(error),
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => Problem::error(format!("the file nests deeper than {MAX_DEPTH} levels"))
            .fix("flatten it"),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => too_large(),
        Error::InvalidUtf8Input => {
            Problem::error("the file is not UTF-8 text").fix("save it as UTF-8")
        }
        Error::NonFiniteFloat { .. } => {
            Problem::error("this number has no finite value").fix("quote it if it is meant as text")
        }
        _ => {
            let message = error.render_with_formatter(&UserMessageFormatter);
            let cause = message
                .rsplit_once(" at line ")
                .map_or(message.as_str(), |(cause, _)| cause);
            Problem::error(format!("invalid YAML: {cause}"))
                .fix("check the indentation, quotes and brackets here")
        }
    }
}

/// Where the map that holds a second `key` at `second` has its first.
fn earlier_key(documents: &[Node], key: &str, second: Position) -> Option<Position> {
    let mut places = Vec::new();
    for document in documents {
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
    Position {
        line: narrow(location.line()),
        column: narrow(location.column()),
    }
}

fn located(spanned: Spanned<Data>) -> Node {
    Node {
        at: position(&spanned.defined),
        data: spanned.value,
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
        Ok(Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, data)) = map.next_entry::<Spanned<String>, Data>()? {
            let at = position(&key.defined);
            entries.push((key.value, Node { at, data }));
        }
        Ok(Data::Map(entries))
    }
}
