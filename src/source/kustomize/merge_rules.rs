//! Which lists of a definition a patch merges into, and by what key.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::fields::{self, KINDS, values_at};
use super::kind_folder::{self, KEY_EXTENSION, KINDS_EXTENSION, STRATEGY_EXTENSION};
use super::outline::{Object, Outline, Role};
use super::patch_target::text;
use crate::definition::Node;
use crate::object::{entries, items};

/// The merge key of each list.
type Keys = BTreeMap<String, &'static str>;

pub struct MergeRules {
    /// By kind. Only lists that are patched have one, since kustomize tidies every list that it has a rule for.
    keys: BTreeMap<&'static str, Keys>,
    /// The user's own `openapi`, which has the last word on the versions that it defines.
    theirs: Option<Value>,
}

impl MergeRules {
    pub fn new(outline: &Outline, theirs: Option<Value>) -> Self {
        let keys = KINDS.map(|kind| (kind, keys_of(kind, outline))).into();
        Self { keys, theirs }
    }

    /// The merge key of `list` in `object`. With none, a patch replaces the list.
    pub fn key(&self, object: &Object, list: &str) -> Option<&str> {
        let Some((root, definition)) =
            self.their_definition(&object.identity.kind, version(object))
        else {
            return self.keys.get(&*object.identity.kind)?.get(list).copied();
        };
        let field = list.split('/').fold(definition, |parent, step| {
            let parent = resolve(root, parent.get("items").unwrap_or(parent));
            resolve(root, &parent["properties"][step])
        });
        let merges = field[STRATEGY_EXTENSION].as_str()?.contains("merge");
        field[KEY_EXTENSION].as_str().filter(|_| merges)
    }

    pub fn are_theirs(&self, object: &Object) -> bool {
        self.their_definition(&object.identity.kind, version(object))
            .is_some()
    }

    /// The schema to give kustomize, unless it needs none from us.
    pub fn schema(&self) -> Option<Value> {
        let mut schema = None;
        for (kind, keys) in &self.keys {
            let mut versions = fields::api_of(kind).1.to_vec();
            versions.retain(|version| self.their_definition(kind, version).is_none());
            if keys.is_empty() || versions.is_empty() {
                continue;
            }
            let schema = schema.get_or_insert_with(|| self.theirs.clone().unwrap_or(json!({})));
            let keys = keys.iter().map(|(list, key)| (list.as_str(), *key));
            kind_folder::define(schema, kind, &versions, keys);
        }
        schema
    }

    /// The user's schema, and its definition of one of our kinds.
    fn their_definition(&self, kind: &str, version: &str) -> Option<(&Value, &Value)> {
        let root = self.theirs.as_ref()?;
        let is_ours = |it: &Value| it["kind"] == kind && it["version"] == version;
        let mut definitions = entries(&root["definitions"]).map(|(_, definition)| definition);
        let ours = definitions.find(|it| items(&it[KINDS_EXTENSION]).iter().any(is_ours))?;
        Some((root, ours))
    }
}

fn keys_of(kind: &str, outline: &Outline) -> Keys {
    let objects = || outline.objects.iter().filter(|it| it.identity.kind == kind);
    let writers = || objects().flat_map(|object| &object.writers);
    let mut keys = BTreeMap::new();
    for (list, candidates) in fields::keyed_lists(kind) {
        let mut patches = writers().filter(|writer| writer.role == Role::MergePatch);
        if patches.all(|patch| values_at(&patch.node, &list).is_empty()) {
            continue;
        }
        let written = writers().flat_map(|writer| values_at(&writer.node, &list));
        let written: Vec<_> = written.collect();
        let suits = |key: &&&str| written.iter().all(|list| tells_apart(key, list));
        if let Some(key) = candidates.iter().find(suits) {
            keys.insert(list, *key);
        }
    }
    keys
}

fn version(object: &Object) -> &str {
    let api_version = text(object.writers[0].node.get("apiVersion"));
    api_version.rsplit('/').next().unwrap_or_default()
}

fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let pointer = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
    pointer.and_then(|it| root.pointer(it)).unwrap_or(schema)
}

/// An item such as `$patch: replace`, which speaks of the list and is no part of it.
pub fn is_directive(item: &Node) -> bool {
    item.is_map() && item.entries().all(|(key, _)| key == "$patch")
}

/// What `item` has under `key`, in a form that can be compared.
pub fn key_of(item: &Node, key: &str) -> Option<String> {
    let value = item.get(key);
    (!value.is_null()).then(|| value.to_json().to_string())
}

/// kustomize would lose an item that lacks the key, and one of two that share it.
fn tells_apart(key: &str, list: &Node) -> bool {
    let mut seen = HashSet::new();
    let mut items = list.items().iter().filter(|item| !is_directive(item));
    items.all(|item| key_of(item, key).is_some_and(|value| seen.insert(value)))
}
