//! What must change in a definition's files for a patch to do what it says, and the warnings where nothing can.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::edit::{Change, Edit};
use super::fields::{self, values_at};
use super::merge_rules::{MergeRules, is_directive, key_of};
use super::outline::{Document, Object, Role};
use super::patch_target::text;
use super::text::Text;
use crate::definition::Node;
use crate::problem::Problem;

const CONFIG: [&str; 2] = ["spec", "config"];

pub struct Wanted {
    pub text: Rc<Text>,
    pub edit: Edit,
    /// To be given if the edit is made.
    pub warning: Option<Problem>,
}

#[derive(Default)]
pub struct Findings {
    pub wanted: Vec<Wanted>,
    pub warnings: Vec<Problem>,
}

impl Findings {
    pub fn examine(&mut self, definition: &Object, rules: &MergeRules) {
        let writers = &definition.writers;
        if writers.iter().all(|writer| writer.role != Role::MergePatch) {
            return;
        }
        self.keep_bare_keys(&writers[0], writers[0].node.dig(&CONFIG));
        let lists = fields::keyed_lists(&definition.identity.kind);
        for (index, patch) in writers.iter().enumerate() {
            if patch.role != Role::MergePatch {
                continue;
            }
            let configs = writers.iter().map(|writer| writer.node.dig(&CONFIG));
            let configs: Vec<_> = configs.collect();
            self.add_bare_keys(patch, &configs, index);
            for (list, _) in &lists {
                self.examine_list(definition, index, list, rules);
            }
        }
    }

    fn want(&mut self, writer: &Document, key: &str, node: &Node, change: Change) -> &mut Wanted {
        let edit = Edit {
            at: node.at,
            change,
            key: key.to_owned(),
        };
        self.wanted.push_mut(Wanted {
            text: writer.text.clone(),
            edit,
            warning: None,
        })
    }

    /// Any patch makes kustomize drop the base's bare keys, but not those that say `null`.
    fn keep_bare_keys(&mut self, base: &Document, map: &Node) {
        for (key, value) in map.entries() {
            if value.is_null() {
                self.want(base, key, value, Change::BareToNull);
            }
            self.keep_bare_keys(base, value);
        }
    }

    /// `maps` holds what each writer has at one place in the config. The patch's own is at `index`.
    fn add_bare_keys(&mut self, patch: &Document, maps: &[&Node], index: usize) {
        for (key, value) in maps[index].entries() {
            let values: Vec<_> = maps.iter().map(|map| map.get(key)).collect();
            self.add_bare_keys(patch, &values, index);
            // A setting with no value is a setting not given, so there a deletion is right.
            let is_setting = values.iter().any(|it| !it.is_null() && !it.is_map());
            if !value.is_null() || is_setting {
                continue;
            }
            let wanted = self.want(patch, key, value, Change::BareToPlaceholder);
            if values[..index]
                .iter()
                .any(|it| it.entries().next().is_some())
            {
                let cause = format!("`{key}` has no value here, so it keeps the base's settings");
                let problem = Problem::warning(cause).named("patch-bare-key");
                let problem = problem.fix("write `null` to delete it, or `{}` to keep it");
                wanted.warning = Some(patch.text.locate(problem, value.at));
            }
        }
    }

    fn examine_list(&mut self, definition: &Object, index: usize, list: &str, rules: &MergeRules) {
        let patch = &definition.writers[index];
        let (parent_path, field) = list.rsplit_once('/').unwrap_or_default();
        for parent in maps_at(&patch.node, parent_path) {
            let Some(written) = parent.entry(field).filter(|it| !it.is_null()) else {
                continue;
            };
            let parents = same_maps(&definition.writers[..index], parent_path, parent);
            let earlier: Vec<_> = parents
                .iter()
                .filter_map(|(_, it)| it.entry(field))
                .collect();
            let key = rules.key(definition, list);
            // With no list to replace, kustomize keeps `$patch: replace` and loses the items.
            let lacks_list = earlier.is_empty() && written.items().iter().any(is_directive);
            if let Some((writer, map)) = parents.first().filter(|_| lacks_list && key.is_some()) {
                self.add_entry(writer, map, field, "[]");
            }
            let warning = match key {
                Some(key) => self.merge(patch, field, written, key, &earlier),
                None => replaced(field, written, &earlier, rules.are_theirs(definition)),
            };
            let warning = warning.map(|problem| patch.text.locate(problem, written.at));
            self.warnings.extend(warning);
        }
    }

    fn merge(
        &mut self,
        patch: &Document,
        field: &str,
        written: &Node,
        key: &str,
        earlier: &[&Node],
    ) -> Option<Problem> {
        if written.items().is_empty() {
            self.want(patch, field, written, Change::EmptyListToNull);
            return None;
        }
        let mut left_out = merged_items(earlier, key);
        let mut repeats_an_item = false;
        for item in written.items() {
            let Some(before) = key_of(item, key).and_then(|value| left_out.remove(&value)) else {
                continue;
            };
            repeats_an_item |= before.to_json() == item.to_json();
            match field {
                "env" => {
                    self.keep_one_source(patch, item, before);
                    self.keep_one_source(patch, item.get("valueFrom"), before.get("valueFrom"));
                }
                "volumes" => self.keep_one_source(patch, item, before),
                _ => {}
            }
        }
        // To repeat an item is needless in a merge, so this patch was most likely written to replace the list.
        let has_directive = written
            .items()
            .iter()
            .any(|it| it.entry("$patch").is_some());
        let stays = left_out.keys().min();
        let stays = stays.filter(|_| repeats_an_item && !has_directive)?;
        let cause = format!("this is merged into the base's `{field}`, so the item {stays} stays");
        let fix =
            "add the item `$patch: replace` to replace the list, or else list only what changes";
        Some(Problem::warning(cause).named("patch-keeps-items").fix(fix))
    }

    /// A variable or a volume has one source. Where a patch gives another, kustomize would keep both.
    fn keep_one_source(&mut self, patch: &Document, map: &Node, before: &Node) {
        let is_source =
            |(key, value): &(&str, &Node)| !matches!(*key, "name" | "$patch") && !value.is_null();
        if !map.entries().any(|entry| is_source(&entry)) {
            return;
        }
        for (source, _) in before.entries().filter(is_source) {
            self.add_entry(patch, map, source, "null");
        }
    }

    fn add_entry(&mut self, writer: &Document, map: &Node, key: &str, value: &'static str) {
        let first = map.entries().min_by_key(|(_, node)| node.at);
        if let Some((first_key, first)) = first.filter(|_| map.entry(key).is_none()) {
            let key = key.to_owned();
            self.want(writer, first_key, first, Change::AddEntry { key, value });
        }
    }
}

/// The maps at `path`, which may be a list of containers.
fn maps_at<'a>(document: &'a Node, path: &str) -> impl Iterator<Item = &'a Node> {
    let values = values_at(document, path).into_iter();
    values.flat_map(|node| node.items().iter().chain([node]))
}

/// The maps that `writers` have at `path`, where a patch has `map`. A container is known by its name.
fn same_maps<'a>(
    writers: &'a [Rc<Document>],
    path: &str,
    map: &Node,
) -> Vec<(&'a Document, &'a Node)> {
    let is_same = |it: &&Node| it.is_map() && it.get("name").text() == map.get("name").text();
    let mut found = Vec::new();
    for writer in writers {
        found.extend(
            maps_at(&writer.node, path)
                .filter(is_same)
                .map(|it| (&**writer, it)),
        );
    }
    found
}

/// The items that are left after `lists` are merged, each as it was last written.
fn merged_items<'a>(lists: &[&'a Node], key: &str) -> HashMap<String, &'a Node> {
    let mut items = HashMap::new();
    for list in lists {
        if list.items().is_empty() || list.items().iter().any(is_directive) {
            items.clear();
        }
        for item in list.items() {
            let Some(value) = key_of(item, key) else {
                continue;
            };
            if text(item.get("$patch")) == "delete" {
                items.remove(&value);
            } else {
                items.insert(value, item);
            }
        }
    }
    items
}

/// The warning for a list that can't be merged, if that loses an item.
fn replaced(
    field: &str,
    written: &Node,
    earlier: &[&Node],
    by_their_schema: bool,
) -> Option<Problem> {
    let spelt = |item: &Node| match item.get("name").text() {
        Some(name) => name.to_owned(),
        None => item.to_json().to_string(),
    };
    let kept: HashSet<_> = written.items().iter().map(spelt).collect();
    let before = earlier.last()?.items();
    if kept.is_empty() || before.iter().all(|item| kept.contains(&spelt(item))) {
        return None;
    }
    let (why, fix) = if by_their_schema {
        (
            "your `openapi` schema gives it no merge key",
            "add one there",
        )
    } else {
        (
            "the items of such a list lack their key or share it",
            "give each its own",
        )
    };
    let cause = format!("this replaces the base's `{field}`, as {why}");
    let problem = Problem::warning(cause).named("patch-replaces-list");
    Some(problem.fix(format!("{fix}, or repeat the base's items")))
}
