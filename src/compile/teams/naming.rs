//! A team's components and pipelines get its layer's suffix, so that they meet no other's and can be found again.

use std::collections::{BTreeSet, HashSet};

use crate::definition::layer::admission::SECTIONS;
use crate::definition::node::{Data, Node};
use crate::model::team::SEPARATOR;
use crate::object::{Kind, ObjectId, UnitId};

pub const PIPELINES: [&str; 2] = ["service", "pipelines"];
/// The settings in which connectors name pipelines.
const NAMING_PIPELINES: [&str; 3] = ["pipelines", "default_pipelines", "priority_levels"];

fn with_suffix(id: &str, suffix: &str) -> String {
    let slash = if id.contains('/') { "" } else { "/" };
    format!("{id}{slash}{suffix}")
}

fn without_suffix<'a>(id: &'a str, suffix: &str) -> Option<&'a str> {
    let stem = id.strip_suffix(suffix)?;
    Some(stem.strip_suffix('/').unwrap_or(stem))
}

/// The layer whose suffix `id` ends in.
pub fn layer_of(id: &str) -> Option<UnitId> {
    let (stem, suffix) = id.rsplit_once(SEPARATOR)?;
    let (namespace, name) = suffix.split_once('.')?;
    let is_id = stem.contains('/') && !stem.contains(':') && !suffix.contains('/');
    is_id.then(|| UnitId::manifest(&ObjectId::new(Kind::LAYER, Some(namespace), name)))
}

/// The layers that have a pipeline in a collector's config.
pub fn layers_in(config: &Node) -> BTreeSet<UnitId> {
    let pipelines = config.dig(&PIPELINES).entries();
    pipelines.filter_map(|(name, _)| layer_of(name)).collect()
}

/// The maps whose keys are ids.
fn maps() -> impl Iterator<Item = &'static [&'static str]> {
    SECTIONS
        .iter()
        .map(std::slice::from_ref)
        .chain([&PIPELINES[..]])
}

fn ids_in<'a>(config: &'a Node, path: &[&str]) -> HashSet<&'a str> {
    config.dig(path).entries().map(|(id, _)| id).collect()
}

fn rename_texts(node: &mut Node, ids: &HashSet<&str>, suffix: &str) {
    node.walk_mut(&mut |node| {
        if let Data::Text(text) = &mut node.data
            && ids.contains(text.as_str())
        {
            *text = with_suffix(text, suffix);
        }
    });
}

fn append(list: Option<&mut Node>, more: Vec<Node>) {
    if let Some(list) = list {
        list.data = Data::List([list.items(), &more].concat());
    }
}

fn extend(map: Option<&mut Node>, more: Vec<(String, Node)>) {
    if let Some(map) = map.filter(|it| it.is_null() || it.is_map()) {
        let entries = map
            .entries()
            .map(|(key, value)| (key.to_owned(), value.clone()));
        map.data = Data::Map(Vec::from_iter(entries.chain(more)).into());
    }
}

/// Adds a team's vetted config to the collector's.
pub fn add(config: &mut Node, team: &Node, suffix: &str) {
    let extensions = ids_in(team, &["extensions"]);
    let pipelines = ids_in(team, &PIPELINES);
    for path in maps() {
        let mut entries = Vec::new();
        for (id, written) in team.dig(path).entries() {
            let mut value = written.clone();
            if path == PIPELINES {
                rename_members(&mut value, team, suffix);
            } else {
                rename_texts(&mut value, &extensions, suffix);
            }
            if path == ["connectors"] {
                value.walk_mut(&mut |node| {
                    for key in NAMING_PIPELINES {
                        if let Some(named) = node.get_mut(key) {
                            rename_texts(named, &pipelines, suffix);
                        }
                    }
                });
            }
            entries.push((with_suffix(id, suffix), value));
        }
        if !entries.is_empty() {
            extend(config.slot_at(path), entries);
        }
    }
    let mut started = team.dig(&["service", "extensions"]).clone();
    rename_texts(&mut started, &extensions, suffix);
    if !started.items().is_empty() {
        append(
            config.slot_at(&["service", "extensions"]),
            started.items().to_vec(),
        );
    }
}

fn rename_members(pipeline: &mut Node, team: &Node, suffix: &str) {
    for side in ["receivers", "processors", "exporters"] {
        let mut own = ids_in(team, &[side]);
        if side != "processors" {
            own.extend(ids_in(team, &["connectors"]));
        }
        if let Some(list) = pipeline.get_mut(side) {
            rename_texts(list, &own, suffix);
        }
    }
}

/// The reverse of [`add`]: the team's config, as it was written.
pub fn extract(config: &Node, suffix: &str) -> Node {
    let mut team = Node::default();
    for path in maps() {
        let own = |(id, value): (&str, &Node)| {
            Some((without_suffix(id, suffix)?.to_owned(), value.clone()))
        };
        let entries: Vec<_> = config.dig(path).entries().filter_map(own).collect();
        if !entries.is_empty() {
            extend(team.slot_at(path), entries);
        }
    }
    let started = config.dig(&["service", "extensions"]).items().iter();
    let started = started.filter(|id| id.text().is_some_and(|id| id.ends_with(suffix)));
    append(
        team.slot_at(&["service", "extensions"]),
        started.cloned().collect(),
    );
    team.walk_mut(&mut |node| {
        if let Data::Text(text) = &mut node.data
            && let Some(stem) = without_suffix(text, suffix).filter(|_| layer_of(text).is_some())
        {
            *text = stem.to_owned();
        }
    });
    team
}
