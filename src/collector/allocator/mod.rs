//! What a Target Allocator is handed, and mistakes in how it and its collector are set up.

mod credentials;
mod fields;
pub mod release;
pub mod scraping;

use std::collections::HashSet;

pub use self::credentials::hands_out_secrets;
use self::scraping::{Scraping, Unfilled};
use super::Collector;
use crate::definition::allocator::{Allocator, LABEL};
use crate::definition::spec::Mode;
use crate::definition::{Definition, Node, TargetAllocator};
use crate::object::names::{self, LABEL_LIMIT};
use crate::problem::Problem;

pub fn check(collector: &Collector, problems: &mut Vec<Problem>) {
    let definition = collector.definition;
    let Some(allocator) = definition.spec.allocator() else {
        return;
    };
    fields::check(definition, allocator, problems);
    let Some(receiver) = definition.config.get("receivers").entry("prometheus") else {
        return;
    };
    let scraping = Scraping::of(collector);
    if scraping.is_too_large {
        let cause = "variables add over 1 MiB to the jobs that the Target Allocator gets";
        let problem = Problem::error(cause).fix("use them in fewer places, or split the jobs");
        problems.push(problem.at(receiver.at));
    }
    problems.extend(scraping.unfilled.iter().map(unfilled));
    if definition.linked_allocator.is_none() {
        problems.extend(nothing_to_allocate(
            definition,
            allocator,
            scraping.jobs.is_text_or_has_items(),
        ));
    }
    repeated_names(&scraping.jobs, HashSet::new(), problems);
    unallocated_jobs(receiver, problems);
    unseen_client(allocator, receiver, problems);
    replaced_settings(definition, receiver.get("target_allocator"), problems);
    // That setting takes the place of every job's credentials.
    let override_for_all = receiver.dig(&["target_allocator", "http_scrape_config"]);
    if override_for_all.is_null() {
        credentials::check(allocator, &scraping.jobs, problems);
    }
}

/// `handed` are the names of the jobs that its collector gives it.
pub fn check_kind(written: &TargetAllocator, handed: HashSet<&str>, problems: &mut Vec<Problem>) {
    let definition = &written.definition;
    let allocator = &definition.spec.target_allocator;
    let jobs = definition.written(&["scrapeConfigs"]);
    fields::check(definition, allocator, problems);
    credentials::check(allocator, jobs, problems);
    // Its `args` or a collector outside the repository may bring more.
    let has_jobs = !handed.is_empty() || jobs.is_text_or_has_items();
    problems.extend(
        nothing_to_allocate(definition, allocator, has_jobs).map(|problem| {
            if problem.is_error() {
                problem.into_warning().named("idle-allocator")
            } else {
                problem
            }
        }),
    );
    repeated_names(jobs, handed, problems);
}

/// The problem of a receiver that waits to be pointed at a `TargetAllocator` which isn't there.
pub fn check_label(definition: &Definition) -> Option<Problem> {
    let name = definition.labels.get(LABEL)?;
    let receiver = definition.config.get("receivers").entry("prometheus")?;
    let has_own_client = receiver.text().is_some() || !receiver.get("target_allocator").is_null();
    if has_own_client || definition.spec.allocator().is_some() {
        return None;
    }
    if definition.spec.mode == Mode::Sidecar {
        let cause = "a Target Allocator can't serve a sidecar";
        let fix = format!("remove the label `{LABEL}`, or use `mode: statefulset`");
        return Some(Problem::error(cause).fix(fix).at(receiver.at));
    }
    let cause = format!(
        "the label `{LABEL}` names the TargetAllocator `{name}`, which the repository doesn't have"
    );
    let fix = "add it in this namespace, or give the receiver a `target_allocator` of its own";
    Some(Problem::error(cause).fix(fix).at(receiver.at))
}

fn unfilled(unfilled: &Unfilled) -> Problem {
    let cause = format!(
        "the Target Allocator gets this setting, and doesn't fill in `{}`",
        unfilled.name
    );
    let problem = if unfilled.stops_allocator {
        Problem::error(cause + ", so it exits at start")
            .fix("write the value here, or as a literal `value` under `spec.env`")
    } else {
        Problem::warning(cause)
            .named("allocator-variable")
            .fix("give it a literal `value`, or use a `_file` setting")
    };
    problem.at(unfilled.at)
}

fn nothing_to_allocate(
    definition: &Definition,
    allocator: &Allocator,
    has_jobs: bool,
) -> Option<Problem> {
    let monitors = &allocator.prometheus_cr;
    if monitors.enabled {
        let cause = "`prometheusCR` has no selector, so it selects no monitor";
        let problem = Problem::warning(cause)
            .named("no-monitor-selector")
            .fix("add `serviceMonitorSelector: {}` or `podMonitorSelector: {}` to select all")
            .at(definition.locate(&["targetAllocator", "prometheusCR"]));
        return (!monitors.selects_any()).then_some(problem);
    }
    let cause = "the Target Allocator has no job and no `prometheusCR`, so it exits at start";
    let problem = Problem::error(cause)
        .fix("write a job under the receiver's `config.scrape_configs`, or enable `prometheusCR`")
        .at(definition.locate(&["targetAllocator"]));
    (!has_jobs).then_some(problem)
}

/// The collector never sees the jobs, so not even its own validation would find this.
fn repeated_names<'a>(jobs: &'a Node, mut seen: HashSet<&'a str>, problems: &mut Vec<Problem>) {
    for written in jobs.items().iter().map(|job| job.get("job_name")) {
        if let Some(name) = written.text()
            && !seen.insert(name)
        {
            let cause =
                format!("two jobs are named `{name}`, so the Target Allocator exits at start");
            problems.push(Problem::error(cause).fix("rename one").at(written.at));
        }
    }
}

fn unallocated_jobs(receiver: &Node, problems: &mut Vec<Problem>) {
    let config = receiver.get("config");
    let files = config.get("scrape_config_files");
    for setting in [config, files] {
        if setting.is_text_or_has_items() {
            let cause = "the Target Allocator doesn't get these jobs, so every pod scrapes all their targets";
            let problem = Problem::warning(cause)
                .named("unallocated-jobs")
                .fix("write them under `config.scrape_configs`");
            problems.push(problem.at(setting.at));
        }
    }
}

/// Nothing can be added beneath a `${…}`.
fn unseen_client(allocator: &Allocator, receiver: &Node, problems: &mut Vec<Problem>) {
    let client = receiver.get("target_allocator");
    let mut settings = vec![(receiver, "address"), (client, "address")];
    if allocator.mtls.enabled {
        settings.push((client.get("tls"), "certificates"));
    }
    for (setting, what) in settings {
        if setting.text().is_some() {
            let cause = format!(
                "only the running collector knows this value, so the Target Allocator's {what} can't be added to it"
            );
            let problem = Problem::warning(cause)
                .named("allocator-client")
                .fix("write the settings here, or make sure that the value has them");
            problems.push(problem.at(setting.at));
        }
    }
}

/// The allocator is at its Service, and knows a collector by its pod's name, whatever the receiver says.
fn replaced_settings(definition: &Definition, client: &Node, problems: &mut Vec<Problem>) {
    let service = names::object_name(definition.allocator_name(), "-targetallocator", LABEL_LIMIT);
    let names_service = |endpoint: &str| {
        let mut parts = endpoint.split(['/', ':', '.']);
        parts.any(|part| part == service)
    };
    let endpoint = client.get("endpoint");
    let id = client.get("collector_id");
    let is_elsewhere = endpoint.text().is_some_and(|text| !names_service(text));
    let is_fixed = id.text().is_some_and(|text| !text.contains('$'));
    for (setting, differs, replacement) in [
        (endpoint, is_elsewhere, format!("the Service {service}")),
        (id, is_fixed, "the pod's name".to_owned()),
    ] {
        if differs {
            let cause = format!("with `spec.targetAllocator`, {replacement} replaces this setting");
            let problem = Problem::warning(cause)
                .named("allocator-client")
                .fix("remove it, or disable `spec.targetAllocator` to use another allocator");
            problems.push(problem.at(setting.at));
        }
    }
}

#[cfg(test)]
mod tests;
