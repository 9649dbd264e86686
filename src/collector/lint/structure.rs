//! The shape of a config: its sections, its pipelines, and what they list.

use std::collections::{BTreeSet, HashMap};

use crate::collector::env::is_open;
use crate::collector::{Class, mentions};
use crate::definition::Node;
use crate::definition::config_keys::{SECTIONS, SERVICE_KEYS};
use crate::problem::{Problem, candidates};

/// A longer chain of connectors is not followed.
const MAX_CHAIN: usize = 32;
const SIGNALS: [&str; 4] = ["traces", "metrics", "logs", "profiles"];

pub fn check(config: &Node, problems: &mut Vec<Problem>) {
    unknown_keys(config, problems);
    malformed_pipelines(config, problems);
    undefined_components(config, problems);
    one_sided_connectors(config, problems);
    problems.extend(connector_loop(config));
}

/// Text in place of a map or a list is a `${…}` that the collector fills in.
pub fn is_deferred(node: &Node) -> bool {
    node.text().is_some_and(is_open)
}

fn unknown_keys(config: &Node, problems: &mut Vec<Problem>) {
    let mut check = |map: &Node, allowed: &[&str], what: &str| {
        for (key, node) in map.entries() {
            if allowed.contains(&key) || key.contains("::") {
                continue;
            }
            let unknown = Problem::error(format!("`{key}` is not a part of {what}")).at(node.at);
            let fix = "remove it, or check its indentation";
            problems.push(unknown.suggest(key, allowed.iter().copied(), fix));
        }
    };
    let service = config.get("service");
    let pipeline_keys = Class::IN_PIPELINES.map(Class::section);
    check(config, &SECTIONS, "a collector's config");
    check(service, &SERVICE_KEYS, "`service`");
    for (_, pipeline) in service.get("pipelines").entries() {
        check(pipeline, &pipeline_keys, "a pipeline");
    }
}

fn malformed_pipelines(config: &Node, problems: &mut Vec<Problem>) {
    let service = config.get("service");
    let pipelines = service.get("pipelines");
    if pipelines.entries().next().is_none() && !is_deferred(service) && !is_deferred(pipelines) {
        let cause =
            "the config has no pipeline, which the collector accepts only under a feature gate";
        let problem = Problem::warning(cause)
            .named("no-pipeline")
            .fix("add one under `service.pipelines`");
        problems.push(problem.at(config.locate(&["service", "pipelines"])));
    }
    for (name, pipeline) in pipelines.entries() {
        if is_deferred(pipeline) {
            continue;
        }
        let signal = name.split('/').next().unwrap_or_default();
        if !SIGNALS.contains(&signal) {
            let problem = Problem::error(format!("`{signal}` is not a type of pipeline"));
            let fix = "name it traces, metrics or logs, with an optional /name";
            problems.push(problem.suggest(signal, SIGNALS, fix).at(pipeline.at));
        }
        for side in ["receivers", "exporters"] {
            let list = pipeline.get(side);
            if list.text().is_none() && list.items().is_empty() {
                let cause = format!("the pipeline `{name}` has no {side}");
                let problem = Problem::error(cause).fix("list at least one");
                problems.push(problem.at(pipeline.locate(&[side])));
            }
        }
    }
}

fn undefined_components(config: &Node, problems: &mut Vec<Problem>) {
    for class in Class::ALL {
        let section = class.section();
        let mut sections = vec![config.get(section)];
        if matches!(class, Class::Receiver | Class::Exporter) {
            sections.push(config.get("connectors"));
        }
        if sections.iter().copied().any(is_deferred) {
            continue;
        }
        let entries = sections.into_iter().flat_map(Node::entries);
        let defined: BTreeSet<_> = entries.map(|(id, _)| id).collect();
        for mention in mentions(config, class) {
            let Some(id) = mention.text() else { continue };
            if defined.contains(id) || is_open(id) {
                continue;
            }
            let cause = format!("`{id}` is used but is not defined under `{section}`");
            let problem = Problem::error(cause).at(mention.at);
            let fix = "define it, or remove it here";
            let ids = candidates(defined.iter().copied(), problems);
            problems.push(problem.suggest(id, ids, fix));
        }
    }
}

fn one_sided_connectors(config: &Node, problems: &mut Vec<Problem>) {
    if config.dig(&["service", "pipelines"]).any(is_deferred) {
        return;
    }
    let first_mentions = |class| {
        let mut by_id = HashMap::new();
        for mention in mentions(config, class) {
            by_id.entry(mention.text()).or_insert(mention);
        }
        by_id
    };
    let receivers = first_mentions(Class::Receiver);
    let exporters = first_mentions(Class::Exporter);
    for (id, _) in config.get("connectors").entries() {
        let (mention, side, other) = match (receivers.get(&Some(id)), exporters.get(&Some(id))) {
            (Some(mention), None) => (mention, "a receiver", "exporters"),
            (None, Some(mention)) => (mention, "an exporter", "receivers"),
            _ => continue,
        };
        let cause = format!("the connector `{id}` is used only as {side}");
        let fix = format!("add it to another pipeline's `{other}`");
        problems.push(Problem::error(cause).fix(fix).at(mention.at));
    }
}

/// Takes away the pipelines that nothing feeds, until none is left or those of a loop are.
fn connector_loop(config: &Node) -> Option<Problem> {
    let connectors = config.get("connectors");
    let listed = |pipeline: &'_ Node, side| -> Vec<String> {
        let ids = pipeline.get(side).items().iter().filter_map(Node::text);
        ids.filter(|id| connectors.entry(id).is_some())
            .map(str::to_owned)
            .collect()
    };
    let pipelines = config.dig(&["service", "pipelines"]).entries();
    let sides = |(name, pipeline)| {
        (
            name,
            pipeline,
            listed(pipeline, "receivers"),
            listed(pipeline, "exporters"),
        )
    };
    let mut left: Vec<_> = pipelines.map(sides).collect();
    // A connector joins only the signals that it can, which are known to it alone unless they are the same.
    let signal = |name: &str| name.split('/').next().map(str::to_owned);
    for _ in 0..MAX_CHAIN {
        let fed: BTreeSet<_> = left
            .iter()
            .flat_map(|(name, _, _, into)| into.iter().map(|id| (signal(name), id.clone())))
            .collect();
        let count = left.len();
        left.retain(|(name, _, from, _)| {
            from.iter()
                .any(|id| fed.contains(&(signal(name), id.clone())))
        });
        if left.len() == count {
            let (name, pipeline, ..) = left.last()?;
            let cause = format!("connectors form a loop, in or before the pipeline `{name}`");
            return Some(
                Problem::error(cause)
                    .fix("take one of them out")
                    .at(pipeline.at),
            );
        }
    }
    None
}
