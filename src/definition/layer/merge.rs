//! Merges layers and a definition. Every value keeps its position, and with that its layer.

use std::collections::HashMap;

use crate::definition::keyed_lists;
use crate::definition::node::{Data, Node};
use crate::problem::{Position, Problem};

/// By this a definition removes or replaces what its layers bring, as a patch does in kustomize.
pub const DIRECTIVE: &str = "$patch";

/// Two layers give a field different values.
pub struct Conflict {
    pub field: String,
    pub places: [Position; 2],
}

#[derive(Default)]
pub struct Merger<'a> {
    /// The keys that lead from `spec` to the value in hand.
    path: Vec<&'a str>,
    pub conflicts: Vec<Conflict>,
    pub problems: Vec<Problem>,
}

/// All that is written for one key or one item.
#[derive(Default)]
struct Sources<'a> {
    layers: Vec<&'a Node>,
    own: Option<&'a Node>,
}

/// [`Sources`] by what tells them apart, in the order in which they first come.
#[derive(Default)]
struct Groups<'a> {
    list: Vec<(&'a str, Sources<'a>)>,
    indexes: HashMap<String, usize>,
}

impl<'a> Groups<'a> {
    fn index(&mut self, identity: String, key: &'a str) -> usize {
        let index = *self.indexes.entry(identity).or_insert(self.list.len());
        if index == self.list.len() {
            self.list.push((key, Sources::default()));
        }
        index
    }

    fn of(&mut self, identity: String, key: &'a str) -> &mut Sources<'a> {
        let index = self.index(identity, key);
        &mut self.list[index].1
    }
}

enum ListRule {
    /// The fields that can tell its items apart, best first.
    Keyed(&'static [&'static str]),
    /// Two fields together tell them apart.
    Paired([&'static str; 2]),
    /// Equal items count once.
    Sum,
    Whole,
}

pub fn is_removal(node: &Node) -> bool {
    node.get(DIRECTIVE).text() == Some("delete")
}

fn is_replacement(node: &Node) -> bool {
    node.get(DIRECTIVE).text() == Some("replace")
}

/// An item that speaks of its list, and is no part of it.
fn replaces_list(item: &Node) -> bool {
    is_replacement(item) && item.entries().count() == 1
}

fn is_list(node: &Node) -> bool {
    matches!(node.data, Data::List(_))
}

impl<'a> Merger<'a> {
    /// `None` if the definition removes it.
    pub fn merge(&mut self, layers: &[&'a Node], own: Option<&'a Node>) -> Option<Node> {
        if let Some(own) = own {
            self.check_directive(own, layers.is_empty());
        }
        if own.is_some_and(is_removal) {
            return None;
        }
        let is_replaced =
            own.is_some_and(|own| is_replacement(own) || own.items().iter().any(replaces_list));
        let with_value = layers
            .iter()
            .copied()
            .filter(|layer| !layer.is_null() && !is_replaced);
        let mut given: Vec<_> = with_value.collect();
        let own_value = own.filter(|own| !own.is_null());
        let Some(leading) = own_value.or(given.first().copied()) else {
            return own.or(layers.first().copied()).cloned();
        };
        if let Some(bare) = own.filter(|own| own.is_null()) {
            self.warn_of_bare_key(bare, leading);
        }
        let rule = if is_list(leading) {
            self.list_rule()
        } else {
            ListRule::Whole
        };
        let joins = |other: &&Node| match rule {
            ListRule::Whole => leading.is_map() && other.is_map(),
            _ => is_list(other),
        };
        if own_value.is_none() {
            self.note_conflict(leading, given.iter().copied().filter(|other| !joins(other)));
        }
        given.retain(joins);
        let data = match rule {
            ListRule::Whole if leading.is_map() => self.merge_maps(&given, own_value),
            ListRule::Whole if is_list(leading) => Data::List(
                leading
                    .items()
                    .iter()
                    .filter(|item| !replaces_list(item))
                    .cloned()
                    .collect(),
            ),
            ListRule::Whole => leading.data.clone(),
            _ => self.merge_lists(&rule, &given, own_value),
        };
        Some(Node {
            at: leading.at,
            data,
        })
    }

    fn merge_maps(&mut self, layers: &[&'a Node], own: Option<&'a Node>) -> Data {
        let mut groups = Groups::default();
        for (key, value) in layers.iter().flat_map(|layer| layer.entries()) {
            groups.of(key.to_owned(), key).layers.push(value);
        }
        for (key, value) in own
            .into_iter()
            .flat_map(Node::entries)
            .filter(|(key, _)| *key != DIRECTIVE)
        {
            groups.of(key.to_owned(), key).own = Some(value);
        }
        let mut entries = Vec::new();
        for (key, sources) in groups.list {
            self.path.push(key);
            let merged = self.merge(&sources.layers, sources.own);
            self.path.pop();
            entries.extend(merged.map(|value| (key.to_owned(), value)));
        }
        Data::Map(entries.into())
    }

    fn merge_lists(&mut self, rule: &ListRule, layers: &[&'a Node], own: Option<&'a Node>) -> Data {
        let brought = || layers.iter().flat_map(|layer| layer.items());
        let written = || {
            own.into_iter()
                .flat_map(Node::items)
                .filter(|item| !replaces_list(item))
        };
        let is_in_all = |key: &&&str| {
            brought()
                .chain(written())
                .all(|item| item.entry(key).is_some())
        };
        let key = match rule {
            ListRule::Keyed(keys) => keys.iter().find(is_in_all).copied(),
            _ => None,
        };
        let identity = |item: &Node| match rule {
            ListRule::Paired(keys) => keys.map(|key| identity(item, Some(key))).concat(),
            _ => identity(item, key),
        };
        let mut groups = Groups::default();
        for item in brought() {
            let sources = groups.of(identity(item), "");
            // Of two in one list the later counts, as in a pod.
            sources
                .layers
                .retain(|earlier| earlier.at.layer != item.at.layer);
            sources.layers.push(item);
        }
        let brought_count = groups.list.len();
        let mut own_order = Vec::new();
        for item in written() {
            let index = groups.index(identity(item), "");
            if groups.list[index].1.own.replace(item).is_none() {
                own_order.push(index);
            }
        }
        let order = order(brought_count, &own_order).into_iter();
        let items = order.filter_map(|index| self.merge_item(&groups.list[index].1));
        Data::List(items.collect())
    }

    fn merge_item(&mut self, sources: &Sources<'a>) -> Option<Node> {
        // A variable, a volume or a mount has one source, so two can't be mixed.
        let is_whole = matches!(
            self.path.last(),
            Some(&("env" | "volumes" | "volumeMounts"))
        );
        let Sources { layers, own } = sources;
        if let Some(own) = own.filter(|own| is_whole && !is_removal(own)) {
            return self.merge(&[], Some(own));
        }
        if let [first, others @ ..] = &layers[..]
            && is_whole
            && own.is_none()
        {
            self.note_conflict(first, others.iter().copied());
            return Some(Node::clone(first));
        }
        // An item of a list is no list of that list's rule.
        match own.or(layers.first().copied()) {
            Some(item) if is_list(item) => Some(item.clone()),
            _ => self.merge(layers, *own),
        }
    }

    fn list_rule(&self) -> ListRule {
        match self.path[..] {
            ["config", "service", "extensions"] | ["config", "service", "pipelines", _, _] => {
                ListRule::Sum
            }
            ["config", "receivers", _, "config", "scrape_configs"] => {
                ListRule::Keyed(&["job_name"])
            }
            ["tolerations" | "envFrom"] | ["targetAllocator", "tolerations"] => ListRule::Sum,
            [.., "topologySpreadConstraints"] => {
                ListRule::Paired(["topologyKey", "whenUnsatisfiable"])
            }
            ["volumeClaimTemplates"] => ListRule::Keyed(&["metadata"]),
            _ => {
                let path = format!("spec/{}", self.path.join("/"));
                let mut lists = keyed_lists::of_collector().into_iter();
                let found = lists.find(|(list, _)| *list == path);
                found.map_or(ListRule::Whole, |(_, keys)| ListRule::Keyed(keys))
            }
        }
    }

    fn field(&self) -> String {
        format!("spec.{}", self.path.join("."))
    }

    fn note_conflict<'b>(&mut self, first: &Node, mut others: impl Iterator<Item = &'b Node>) {
        let differs = |other: &&Node| other.at != first.at && other.to_json() != first.to_json();
        if let Some(other) = others.find(differs) {
            let field = self.field();
            self.conflicts.push(Conflict {
                field,
                places: [first.at, other.at],
            });
        }
    }

    fn check_directive(&mut self, own: &Node, is_alone: bool) {
        let Some(directive) = own.entry(DIRECTIVE) else {
            return;
        };
        let problem = if !is_removal(own) && !is_replacement(own) {
            Problem::error(format!("`{DIRECTIVE}` has a value that it can't take"))
                .fix("write `delete` or `replace`")
        } else if is_removal(own) && is_alone {
            let cause = format!(
                "this removes nothing, as no layer brings it to `{}`",
                self.field()
            );
            Problem::warning(cause)
                .named("idle-removal")
                .fix("check its spelling, or remove it")
        } else {
            return;
        };
        self.problems.push(problem.at(directive.at));
    }

    /// `debug:` is how a component is written that has no settings, so a null can't stand for a removal.
    fn warn_of_bare_key(&mut self, bare: &Node, brought: &Node) {
        if brought.is_map() && brought.entries().next().is_none() {
            return;
        }
        let cause = format!(
            "`{}` has no value here, so it keeps that of its layer",
            self.field()
        );
        let fix = format!("write `{{{DIRECTIVE}: delete}}` to remove it, or else leave it out");
        self.problems.push(
            Problem::warning(cause)
                .named("layer-bare-key")
                .fix(fix)
                .at(bare.at),
        );
    }
}

/// With no `key`, an item is known by all of it, and a removal by the rest of it or by the `name` in it.
fn identity(item: &Node, key: Option<&str>) -> String {
    let mut item = key.map_or(item, |key| item.get(key)).clone();
    if item.take(DIRECTIVE).is_some() && item.entries().count() == 1 {
        item = item.take("name").unwrap_or(item);
    }
    item.to_json().to_string()
}

/// Items below `brought` are the layers'. The definition's stay in their order, and a new one goes before the next of
/// the layers' that the definition lists, or else last.
fn order(brought: usize, own: &[usize]) -> Vec<usize> {
    let mut listed = vec![false; brought];
    for index in own.iter().filter(|index| **index < brought) {
        listed[*index] = true;
    }
    let mut runs = own.split_inclusive(|index| *index < brought);
    let mut order = Vec::new();
    for (index, is_listed) in listed.into_iter().enumerate() {
        if is_listed {
            order.extend(runs.next().unwrap_or_default());
        } else {
            order.push(index);
        }
    }
    order.extend(runs.flatten());
    order
}
