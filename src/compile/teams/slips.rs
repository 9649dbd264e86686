//! Common slips on which a collector exits at start. In a team's layer, each would stop it for everyone.

use super::naming::PIPELINES;
use crate::collector::is_type;
use crate::definition::Node;
use crate::problem::Problem;

/// The receivers that bring only one signal.
const SIGNALS: [(&str, &[&str]); 3] = [
    ("metrics", &["prometheus", "statsd"]),
    (
        "logs",
        &["k8s_events", "k8s_objects", "fluent_forward", "syslog"],
    ),
    ("traces", &["jaeger", "zipkin"]),
];
const DURATIONS: [&str; 5] = ["timeout", "_interval", "elapsed_time", "_delay", "_wait"];

/// `platform` is the config with no team's part in it.
pub fn find(config: &Node, platform: &Node) -> Vec<Problem> {
    let mut found = Vec::new();
    let takes_profiles = platform
        .dig(&PIPELINES)
        .entries()
        .any(|(name, _)| name.starts_with("profiles"));
    for (name, pipeline) in config.dig(&PIPELINES).entries() {
        if name.starts_with("profiles") && !takes_profiles {
            let problem = Problem::error(
                "the collector has no pipeline of profiles, so it may lack their feature gate",
            );
            found.push(problem.fix("ask its owners to add one").at(pipeline.at));
        }
        found.extend(repeated(pipeline.get("processors")));
        found.extend(
            pipeline
                .get("receivers")
                .items()
                .iter()
                .filter_map(|it| wrong_signal(it, name)),
        );
    }
    found.extend(
        config
            .get("exporters")
            .entries()
            .filter_map(|(id, settings)| bad_endpoint(id, settings)),
    );
    config.walk(&mut |node| {
        found.extend(
            node.entries()
                .filter_map(|(key, value)| bad_duration(key, value)),
        )
    });
    found
}

fn repeated(processors: &Node) -> Option<Problem> {
    let mut seen = std::collections::HashSet::new();
    let again = processors
        .items()
        .iter()
        .find(|it| !seen.insert(it.text()))?;
    Some(
        Problem::error("this processor is in the pipeline twice")
            .fix("keep one")
            .at(again.at),
    )
}

fn wrong_signal(receiver: &Node, pipeline: &str) -> Option<Problem> {
    let id = receiver.text()?;
    let (signal, _) = SIGNALS.iter().find(|(_, types)| is_type(id, types))?;
    let problem = Problem::error(format!("`{id}` receives only {signal}"))
        .fix(format!("list it in a pipeline of {signal}"));
    (!pipeline.starts_with(signal)).then(|| problem.at(receiver.at))
}

fn bad_endpoint(id: &str, settings: &Node) -> Option<Problem> {
    let has_port = |endpoint: &str| {
        endpoint
            .trim_end_matches('/')
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
    };
    let has_url = |(key, value): (&str, &Node)| {
        key.ends_with("endpoint") && value.text().is_some_and(|it| it.contains("://"))
    };
    let fix = if is_type(id, &["otlp", "otlp_grpc"])
        && !settings.get("endpoint").text().is_some_and(has_port)
    {
        "write `endpoint: HOST:PORT`"
    } else if is_type(id, &["otlp_http"]) && !settings.entries().any(has_url) {
        "write `endpoint: https://HOST`"
    } else {
        return None;
    };
    Some(
        Problem::error(format!("`{id}` has no endpoint that it can use"))
            .fix(fix)
            .at(settings.locate(&["endpoint"])),
    )
}

/// Only a text that starts with no digit, as components differ in the units that they take.
fn bad_duration(key: &str, value: &Node) -> Option<Problem> {
    let is_duration = key.chars().all(|it| it.is_ascii_lowercase() || it == '_')
        && DURATIONS.iter().any(|it| key.ends_with(it));
    let is_number = value
        .text()?
        .starts_with(|first: char| first.is_ascii_digit() || ".-".contains(first));
    let problem = Problem::error(format!("`{key}` is not a duration")).fix("write one such as 30s");
    (is_duration && !is_number).then(|| problem.at(value.at))
}
