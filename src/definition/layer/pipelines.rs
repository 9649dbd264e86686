//! What merging does to pipelines beyond adding up their lists.

use std::collections::BTreeSet;

use super::merge::is_removal;
use crate::definition::node::{Data, Node};
use crate::definition::size::Size;
use crate::problem::Problem;

/// As a pipeline's name, it stands for every pipeline.
const EVERY: &str = "*";
const MAX_SPREAD_BYTES: usize = 1 << 20;
const PATH: [&str; 3] = ["config", "service", "pipelines"];

fn of(spec: &mut Node) -> Option<&mut Node> {
    PATH.iter().try_fold(spec, |node, key| node.get_mut(key))
}

/// The names of all that any of `specs` has.
pub fn names<'a>(specs: impl Iterator<Item = &'a Node>) -> BTreeSet<String> {
    let pipelines = specs.flat_map(|spec| spec.dig(&PATH).entries());
    let named = pipelines.filter(|(name, _)| *name != EVERY);
    named.map(|(name, _)| name.to_owned()).collect()
}

/// Puts the lists of `*` at the head of each pipeline's.
pub fn spread(spec: &mut Node, names: &BTreeSet<String>) -> Result<(), Problem> {
    let Some(pipelines) = of(spec) else {
        return Ok(());
    };
    let Some(common) = pipelines.take(EVERY) else {
        return Ok(());
    };
    if Size::of(&common).bytes() * names.len() > MAX_SPREAD_BYTES {
        let problem = Problem::error("`*` adds over 1 MiB to the pipelines");
        return Err(problem.fix("name the pipelines that need it").at(common.at));
    }
    if !common.is_map()
        || common
            .entries()
            .any(|(_, list)| !matches!(list.data, Data::List(_)))
    {
        let problem = Problem::error("`*` is not a pipeline");
        return Err(problem
            .fix("give it lists, such as `processors: [batch]`")
            .at(common.at));
    }
    for name in names {
        let Some(pipeline) = pipelines.slot(name).filter(|it| !is_removal(it)) else {
            continue;
        };
        for (side, list) in common.entries() {
            match pipeline.slot(side) {
                Some(absent) if absent.is_null() => *absent = list.clone(),
                Some(Node {
                    data: Data::List(items),
                    ..
                }) => put_before(list.items(), items, side),
                _ => {}
            }
        }
    }
    Ok(())
}

/// An item that the pipeline lists itself stays where it has it.
fn put_before(common: &[Node], own: &mut Vec<Node>, side: &str) {
    let is_new =
        |item: &&Node| item.text().is_none() || own.iter().all(|it| it.text() != item.text());
    let added: Vec<_> = common.iter().filter(is_new).cloned().collect();
    let must_sort = side == "processors" && !added.is_empty();
    own.splice(..0, added);
    if must_sort {
        own.sort_by_key(rank);
    }
}

/// `own` is the definition's `spec` as it is written.
pub fn tidy(merged: &mut Node, own: &Node) {
    let is_removed = |sections: &[&str], item: &Node| {
        let id = item.text().unwrap_or_default();
        item.at.layer > 0
            && sections
                .iter()
                .any(|section| is_removal(own.dig(&["config", section, id])))
    };
    let service = merged
        .get_mut("config")
        .and_then(|config| config.get_mut("service"));
    if let Some(Data::List(items)) = service
        .and_then(|it| it.get_mut("extensions"))
        .map(|it| &mut it.data)
    {
        items.retain(|item| !is_removed(&["extensions"], item));
    }
    let Some(Data::Map(pipelines)) = of(merged).map(|it| &mut it.data) else {
        return;
    };
    for (_, pipeline) in pipelines.iter_mut() {
        for side in ["receivers", "processors", "exporters"] {
            let Some(Data::List(items)) = pipeline.get_mut(side).map(|it| &mut it.data) else {
                continue;
            };
            items.retain(|item| !is_removed(&[side, "connectors"], item));
            // A definition that lists them all has the last word on their order.
            if side == "processors" && items.iter().any(|item| item.at.layer > 0) {
                items.sort_by_key(rank);
            }
        }
    }
}

fn rank(processor: &Node) -> u8 {
    match processor.text().and_then(|id| id.split('/').next()) {
        Some("memory_limiter") => 0,
        Some("batch") => 2,
        _ => 1,
    }
}
