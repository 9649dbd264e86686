//! Mistakes in a collector's config. Only what would surely fail is an error.

use std::collections::BTreeSet;

use super::env::{is_open, references};
use super::ports::{Listener, Purpose, health_check, is_any_address, is_loopback};
use super::{Class, Collector, Component, mentions};
use crate::definition::Node;
use crate::definition::spec::{Mode, given};
use crate::problem::Problem;

const SECTIONS: [&str; 6] = [
    "receivers",
    "processors",
    "exporters",
    "connectors",
    "extensions",
    "service",
];

pub fn check(collector: &Collector, listeners: &[Listener]) -> Vec<Problem> {
    let (definition, config) = (collector.definition, &collector.definition.config);
    let mut problems = Vec::new();
    structure(config, &mut problems);
    undefined_components(config, &mut problems);
    one_sided_connectors(config, &mut problems);
    shared_ports(collector, listeners, &mut problems);
    // With `--set` or another entry point, the collector may read more than this config.
    if definition.spec.args.contains_key("set") || definition.spec.command.len() > 1 {
        problems = problems.into_iter().map(Problem::into_warning).collect();
    }
    unreachable_listeners(listeners, &mut problems);
    duplicate_data(collector, &mut problems);
    unset_variables(collector, &mut problems);
    allocator_variables(collector, &mut problems);
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"]
        .into_iter()
        .filter(|_| health_check(listeners).is_none())
    {
        let written = definition.written(&[probe]);
        let idle = || {
            Problem::warning(format!(
                "`spec.{probe}` has no effect without a `health_check` extension to probe"
            ))
        };
        problems.extend(
            written
                .is_map()
                .then(|| idle().fix("add one, or remove this").at(written.at)),
        );
    }
    if given(&definition.spec.image).is_none() {
        let problem = Problem::warning(
            "`spec.image` is missing, so the default image runs, which may lack a component",
        );
        problems.push(
            problem
                .fix("name an image and its tag")
                .at(definition.locate(&[])),
        );
    }
    problems
}

/// Text in place of a map or a list is a `${…}` that the collector fills in.
fn is_deferred(node: &Node) -> bool {
    node.text().is_some_and(is_open)
}

fn structure(config: &Node, problems: &mut Vec<Problem>) {
    let mut keys = |map: &Node, allowed: &[&str], what: &str| {
        for (key, node) in map
            .entries()
            .filter(|(key, _)| !allowed.contains(key) && !key.contains("::"))
        {
            let unknown = Problem::error(format!("`{key}` is not a part of {what}")).at(node.at);
            problems.push(unknown.suggest(
                key,
                allowed.iter().copied(),
                "remove it, or check its indentation",
            ));
        }
    };
    let service = config.get("service");
    let pipelines = service.get("pipelines");
    keys(config, &SECTIONS, "a collector's config");
    keys(
        service,
        &["extensions", "pipelines", "telemetry"],
        "`service`",
    );
    for (_, pipeline) in pipelines.entries() {
        keys(
            pipeline,
            &Class::IN_PIPELINES.map(Class::section),
            "a pipeline",
        );
    }
    if pipelines.entries().next().is_none() && !is_deferred(service) && !is_deferred(pipelines) {
        let problem = Problem::warning(
            "the config has no pipeline, which the collector accepts only under a feature gate",
        );
        problems.push(
            problem
                .fix("add one under `service.pipelines`")
                .at(config.locate(&["service", "pipelines"])),
        );
    }
    const SIGNALS: [&str; 4] = ["traces", "metrics", "logs", "profiles"];
    for (name, pipeline) in pipelines
        .entries()
        .filter(|(_, pipeline)| !is_deferred(pipeline))
    {
        let signal = name.split('/').next().unwrap_or_default();
        if !SIGNALS.contains(&signal) {
            let problem =
                Problem::error(format!("`{signal}` is not a type of pipeline")).at(pipeline.at);
            problems.push(problem.suggest(
                signal,
                SIGNALS,
                "name it traces, metrics or logs, with an optional /name",
            ));
        }
        for side in ["receivers", "exporters"]
            .into_iter()
            .filter(|side| pipeline.get(side).text().is_none())
        {
            if pipeline.get(side).items().is_empty() {
                let problem = Problem::error(format!("the pipeline `{name}` has no {side}"));
                problems.push(
                    problem
                        .fix("list at least one")
                        .at(pipeline.locate(&[side])),
                );
            }
        }
    }
}

fn undefined_components(config: &Node, problems: &mut Vec<Problem>) {
    for class in Class::IN_PIPELINES.into_iter().chain([Class::Extension]) {
        let section = class.section();
        let connectors =
            matches!(class, Class::Receiver | Class::Exporter).then_some(config.get("connectors"));
        let sections = || [config.get(section)].into_iter().chain(connectors);
        if sections().any(is_deferred) {
            continue;
        }
        let defined: BTreeSet<_> = sections()
            .flat_map(Node::entries)
            .map(|(id, _)| id)
            .collect();
        for mention in mentions(config, class) {
            if let Some(id) = mention
                .text()
                .filter(|id| !defined.contains(id) && !is_open(id))
            {
                let problem = Problem::error(format!(
                    "`{id}` is used but is not defined under `{section}`"
                ))
                .at(mention.at);
                problems.push(problem.suggest(
                    id,
                    defined.iter().copied(),
                    "define it, or remove it here",
                ));
            }
        }
    }
}

fn one_sided_connectors(config: &Node, problems: &mut Vec<Problem>) {
    let mut deferred = false;
    config
        .dig(&["service", "pipelines"])
        .walk(&mut |node| deferred |= is_deferred(node));
    for (id, _) in config.get("connectors").entries().filter(|_| !deferred) {
        let used = |class| mentions(config, class).find(|mention| mention.text() == Some(id));
        let (mention, side, other) = match (used(Class::Receiver), used(Class::Exporter)) {
            (Some(mention), None) => (mention, "a receiver", "exporters"),
            (None, Some(mention)) => (mention, "an exporter", "receivers"),
            _ => continue,
        };
        let problem = Problem::error(format!("the connector `{id}` is used only as {side}"));
        problems.push(
            problem
                .fix(format!("add it to another pipeline's `{other}`"))
                .at(mention.at),
        );
    }
}

fn shared_ports(collector: &Collector, listeners: &[Listener], problems: &mut Vec<Problem>) {
    let mut sorted: Vec<_> = listeners.iter().collect();
    sorted.sort_by_key(|listener| {
        (
            listener.number,
            listener.protocol,
            listener.component.is_some(),
            listener.at,
        )
    });
    for pair in sorted.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        let overlap = first.host == second.host
            || is_any_address(&first.host)
            || is_any_address(&second.host);
        if (first.number, first.protocol) != (second.number, second.protocol) || !overlap {
            continue;
        }
        let cause = format!(
            "{} and {} both listen on port {}",
            first.owner(),
            second.owner(),
            first.number
        );
        let problem = Problem::error(cause)
            .fix("give one of them another port")
            .at(second.at);
        // One server may serve both of a component's protocols, and a distribution may move its own metrics.
        let is_default_metrics =
            first.component.is_none() && first.unset.is_some() && collector.version.is_none();
        problems.push(
            if first.owner() == second.owner() && first.purpose == Purpose::Extension
                || is_default_metrics
            {
                problem.into_warning()
            } else {
                problem
            },
        );
    }
}

fn unreachable_listeners(listeners: &[Listener], problems: &mut Vec<Problem>) {
    for listener in listeners
        .iter()
        .filter(|listener| is_loopback(&listener.host))
    {
        let cause = format!(
            "{} listens on localhost, where neither its Service nor a probe can reach it",
            listener.owner()
        );
        problems.push(
            Problem::warning(cause)
                .fix(format!("use 0.0.0.0:{}", listener.number))
                .at(listener.at),
        );
    }
}

fn duplicate_data(collector: &Collector, problems: &mut Vec<Problem>) {
    let spec = &collector.definition.spec;
    let copies = spec
        .autoscaler()
        .map_or(spec.replicas, |scaler| scaler.max_replicas);
    if spec.mode != Mode::DaemonSet && copies.unwrap_or(1) <= 1 {
        return;
    }
    for receiver in collector
        .components
        .iter()
        .filter(|component| component.class == Class::Receiver)
    {
        let fix = if receiver.is(&["k8s_cluster", "k8s_objects", "k8s_events"])
            && receiver.settings.get("k8s_leader_elector").is_null()
        {
            "give it a `k8s_leader_elector`, or run one replica"
        } else if receiver.is(&["prometheus"])
            && spec.allocator().is_none()
            && scrapes_everywhere(receiver)
        {
            "enable the Target Allocator, keep each pod to its node, or run one replica"
        } else {
            continue;
        };
        let cause = format!(
            "every pod runs `{}` over the whole cluster, which duplicates its data",
            receiver.id
        );
        problems.push(Problem::warning(cause).fix(fix).at(receiver.settings.at));
    }
}

/// Whether some job discovers targets with nothing, such as a variable, to tell one pod's share from another's.
fn scrapes_everywhere(receiver: &Component) -> bool {
    let is_unshared = |job: &Node| {
        let mut varies = false;
        job.walk(&mut |node| {
            varies |= node.text().is_some_and(|text| !references(text).is_empty())
        });
        !varies && !job.get("kubernetes_sd_configs").items().is_empty()
    };
    receiver.settings.get("target_allocator").is_null()
        && receiver
            .settings
            .dig(&["config", "scrape_configs"])
            .items()
            .iter()
            .any(is_unshared)
}

fn unset_variables(collector: &Collector, problems: &mut Vec<Problem>) {
    let definition = collector.definition;
    let mut reported = BTreeSet::new();
    let used = collector
        .components
        .iter()
        .map(|component| component.settings)
        .chain([definition.config.get("service")]);
    for settings in used {
        settings.walk(&mut |node| {
            for reference in references(node.text().unwrap_or_default()) {
                let name = reference.name;
                if reference.default.is_none()
                    && !collector.env.may_set(name)
                    && reported.insert(name)
                {
                    let problem =
                        Problem::warning(format!("nothing sets the variable `{name}`")).at(node.at);
                    let declared = definition
                        .spec
                        .env
                        .iter()
                        .map(|variable| variable.name.as_str());
                    problems.push(problem.suggest(name, declared, "add it under `spec.env`"));
                }
            }
        });
    }
}

/// The Target Allocator reads the scrape configs, and it fills no variables.
fn allocator_variables(collector: &Collector, problems: &mut Vec<Problem>) {
    if collector.definition.spec.allocator().is_none() {
        return;
    }
    collector
        .definition
        .config
        .dig(&["receivers", "prometheus", "config", "scrape_configs"])
        .walk(&mut |node| {
            let expanded = collector.env.expand(node.text().unwrap_or_default());
            for reference in references(&expanded) {
                let cause = format!(
                    "the Target Allocator gets this scrape config, and doesn't fill in `{}`",
                    reference.name
                );
                problems.push(
                    Problem::warning(cause)
                        .fix("give it a literal `value`, or use a `_file` setting")
                        .at(node.at),
                );
            }
        });
}
