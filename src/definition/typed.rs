//! Reads a node into a Rust type, and reports every field that the type would silently lose or invent.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::node::Node;
use super::size::Size;
use crate::object::{entries, items, text};
use crate::problem::{MAX_PROBLEMS, Problem};

/// An empty map may turn into a structure of kilobytes, such as a pod's volume.
const MAX_MAPS: usize = 10_000;

/// `root` is the node's own path, such as `spec`, and may be empty.
pub fn read<T>(node: &Node, root: &str, problems: &mut Vec<Problem>) -> Option<T>
where
    T: DeserializeOwned + Serialize + JsonSchema,
{
    if Size::of(node).maps > MAX_MAPS {
        let holder = if root.is_empty() { "the object" } else { root };
        let problem = Problem::error(format!("{holder} holds over {MAX_MAPS} maps"));
        problems.push(problem.fix("split it").at(node.at));
        return None;
    }
    let written = node.to_json_without_nulls();
    let name = |path: &[String]| {
        format!("{root}.{}", path.join("."))
            .trim_matches('.')
            .to_owned()
    };
    let mut unknown = Vec::new();
    let mut note = |path: serde_ignored::Path| unknown.push(steps(&path));
    // The closure has another type for each `T`, for each of which all of Kubernetes' types would be compiled anew.
    let mut note: &mut dyn FnMut(serde_ignored::Path) = &mut note;
    let deserializer = serde_ignored::Deserializer::new(&written, &mut note);
    let parsed = serde_path_to_error::deserialize::<_, T>(deserializer);

    if !unknown.is_empty() {
        let schema = schema_of::<T>();
        unknown.sort_by_cached_key(|path| node.locate(path));
        // One more than is shown, which tells that there are more.
        for path in unknown.iter().take(MAX_PROBLEMS + 1) {
            let Some((field, parent)) = path.split_last() else {
                continue;
            };
            let problem =
                Problem::error(format!("unknown field `{}`", name(path))).at(node.locate(path));
            let fix = "remove it, or check its indentation";
            problems.push(problem.suggest(field, fields_at(&schema, parent), fix));
        }
    }
    match parsed {
        Ok(typed) => {
            let read_back = serde_json::to_value(&typed).ok()?;
            let mut missing = Vec::new();
            find_missing(&read_back, &written, &mut Vec::new(), &mut missing);
            let with_typos: HashSet<_> = unknown.iter().map(|typo| parent_of(typo)).collect();
            for path in &missing {
                // A misspelt field is missing under its right name too, and one message is enough.
                if with_typos.contains(parent_of(path)) {
                    continue;
                }
                let problem = Problem::error(format!("`{}` is missing", name(path)));
                problems.push(problem.fix("add it").at(node.locate(path)));
            }
            Some(typed)
        }
        Err(error) => {
            let path: Vec<_> = error.path().iter().map(segment).collect();
            let (cause, fix) = explain(&error.inner().to_string());
            let problem = Problem::error(format!("`{}` {cause}", name(&path)));
            problems.push(problem.fix(fix).at(node.locate(&path)));
            None
        }
    }
}

fn parent_of(path: &[String]) -> &[String] {
    &path[..path.len().saturating_sub(1)]
}

/// Making a schema takes far longer than reading a document, and one typo may be in every file of a fleet.
fn schema_of<T: JsonSchema>() -> Arc<Value> {
    static BY_TYPE: LazyLock<Mutex<HashMap<&str, Arc<Value>>>> = LazyLock::new(Mutex::default);
    let make = || Arc::new(schemars::schema_for!(T).to_value());
    let mut by_type = BY_TYPE.lock();
    let schema = by_type.entry(std::any::type_name::<T>());
    schema.or_insert_with(make).clone()
}

fn segment(segment: &serde_path_to_error::Segment) -> String {
    match segment {
        serde_path_to_error::Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    }
}

fn steps(path: &serde_ignored::Path) -> Vec<String> {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, index } => [steps(parent), vec![index.to_string()]].concat(),
        Path::Map { parent, key } => [steps(parent), vec![key.clone()]].concat(),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => steps(parent),
    }
}

/// Rewords serde's message, without the value that it quotes: that could be a credential.
fn explain(message: &str) -> (String, String) {
    const INVALID: &str = "has a value that it can't take";
    if let Some((_, expected)) = message.rsplit_once(", expected ") {
        return match in_plain_words(expected) {
            "text" => ("must be text".into(), "put the value in quotes".into()),
            expected => (INVALID.into(), format!("write {expected}")),
        };
    }
    match message.strip_prefix("missing field ") {
        Some(field) => (format!("lacks {field}"), "add it".into()),
        None => (INVALID.into(), "check its form".into()),
    }
}

/// What serde says that it expected, for someone who writes YAML and not Rust.
fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a string" => "text",
        "a sequence" => "a list",
        "a boolean" => "true or false",
        "i32" | "i64" | "u32" => "a whole number",
        "u16" | "a nonzero u16" => "a number from 1 to 65535",
        "IntOrString" => "a number or text",
        "Quantity" => "a quantity such as 500m or 1Gi",
        name if name.starts_with(char::is_uppercase) || name.starts_with("struct ") => "a map",
        other => other,
    }
}

/// Kubernetes' types fill a missing required string with an empty one.
fn find_missing(
    typed: &Value,
    written: &Value,
    path: &mut Vec<String>,
    found: &mut Vec<Vec<String>>,
) {
    let indexed = items(typed)
        .iter()
        .enumerate()
        .map(|(index, item)| (index.to_string(), item, &written[index]));
    let named = entries(typed).map(|(key, value)| (key.clone(), value, &written[key]));
    for (step, typed, written) in named.chain(indexed) {
        path.push(step);
        if written.is_null() && typed == "" {
            found.push(path.clone());
        } else if !written.is_null() {
            find_missing(typed, written, path, found);
        }
        path.pop();
    }
}

/// The names of the fields that a schema allows at `path`.
fn fields_at<'a>(root: &'a Value, path: &[String]) -> impl Iterator<Item = &'a str> {
    fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
        let reference = text(&schema["$ref"])
            .strip_prefix('#')
            .and_then(|pointer| root.pointer(pointer));
        reference
            .or(schema["anyOf"].get(0))
            .or(schema["allOf"].get(0))
            .map_or(schema, |inner| resolve(root, inner))
    }
    let mut schema = resolve(root, root);
    for step in path {
        let inner = schema["properties"].get(step).unwrap_or(&schema["items"]);
        schema = resolve(root, inner);
    }
    entries(&schema["properties"]).map(|(name, _)| name.as_str())
}
