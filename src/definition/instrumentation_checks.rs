//! Reads an `Instrumentation`, and refuses the values that would stop an application or its agent.

use super::document::Document;
use super::instrumentation::{Instrumentation, SamplerKind, Spec, field_of};
use super::node::Node;
use super::spec::given;
use super::{header, pod_checks, typed};
use crate::object::injection::Payload;
use crate::object::names;
use crate::problem::Problem;

/// Linux starts no program with a longer variable, its name included.
pub const LONGEST_VARIABLE: usize = 128 * 1024 - 64;
const LONGEST_PATH: usize = 256;

pub fn read(document: Document, problems: &mut Vec<Problem>) -> Option<Instrumentation> {
    let written = &document.spec;
    let spec = if written.is_null() {
        Spec::default()
    } else {
        typed::read(written, "spec", problems)?
    };
    pod_checks::check_choices(written, problems);
    problems.extend(sampler(&spec, written));
    check_tls(&spec, written.dig(&["exporter", "tls"]), problems);
    check_attributes(written.dig(&["resource", "resourceAttributes"]), problems);
    problems.extend(written.get("env").items().iter().filter_map(too_long));
    for language in Payload::languages() {
        check_section(&spec, language, written.get(field_of(language)), problems);
    }
    problems.extend(config_path(written.dig(&["apacheHttpd", "configPath"]), 1));
    problems.extend(config_path(written.dig(&["nginx", "configFile"]), 2));
    Some(Instrumentation { document, spec })
}

fn sampler(spec: &Spec, written: &Node) -> Option<Problem> {
    let argument = given(&spec.sampler.argument)?;
    let is_ratio = |text: &str| text.parse().is_ok_and(|it: f64| (0.0..=1.0).contains(&it));
    let is_setting = |pair: &str| match pair.split_once('=') {
        Some(("endpoint", address)) => !address.is_empty(),
        Some(("pollingIntervalMs", interval)) => interval.parse::<u64>().is_ok(),
        Some(("initialSamplingRate", rate)) => is_ratio(rate),
        other => other.is_some(),
    };
    let fix = match spec.sampler.kind? {
        SamplerKind::Traceidratio | SamplerKind::ParentbasedTraceidratio if !is_ratio(argument) => {
            r#"write a number from 0 to 1, such as "0.25""#
        }
        SamplerKind::JaegerRemote | SamplerKind::ParentbasedJaegerRemote
            if !argument.split(',').all(is_setting) =>
        {
            "write it as endpoint=URL,pollingIntervalMs=5000,initialSamplingRate=0.25"
        }
        _ => return None,
    };
    let problem = Problem::error("`spec.sampler.argument` doesn't suit the sampler's type");
    Some(
        problem
            .fix(fix)
            .at(written.locate(&["sampler", "argument"])),
    )
}

fn check_tls(spec: &Spec, written: &Node, problems: &mut Vec<Problem>) {
    let tls = &spec.exporter.tls;
    for field in ["secretName", "configMapName"] {
        let node = written.get(field);
        let name = node.text().unwrap_or_default();
        if !name.is_empty() && !names::is_subdomain(name) {
            problems.push(header::invalid_name(field, name).at(node.at));
        }
    }
    let has_secret = given(&tls.secret_name).is_some();
    let has_config_map = given(&tls.config_map_name).is_some();
    for (field, has_source) in [
        ("ca_file", has_secret || has_config_map),
        ("cert_file", has_secret),
        ("key_file", has_secret),
    ] {
        let node = written.get(field);
        let file = node.text().unwrap_or_default();
        if !file.is_empty() && !file.starts_with('/') && !has_source {
            let cause = format!("`{field}` is a relative path, and nothing is mounted to hold it");
            let fix = "set `secretName`, or write an absolute path";
            problems.push(Problem::error(cause).fix(fix).at(node.at));
        }
    }
}

/// The SDKs drop the whole list, or refuse to start, if one pair can't be read.
fn check_attributes(attributes: &Node, problems: &mut Vec<Problem>) {
    for (key, node) in attributes.entries() {
        let value = node.text().unwrap_or_default();
        if key.is_empty() || key.contains([',', '=']) || value.contains(',') {
            let cause =
                format!("the attribute `{key}` can't be written in OTEL_RESOURCE_ATTRIBUTES");
            let fix = "write `%2C` for a comma, and `%3D` for a `=` in a key";
            problems.push(Problem::error(cause).fix(fix).at(node.at));
        }
    }
}

fn check_section(spec: &Spec, language: Payload, written: &Node, problems: &mut Vec<Problem>) {
    let Some(section) = spec.section(language) else {
        return;
    };
    for field in ["resources", "resourceRequirements"] {
        pod_checks::check_quantities(written.get(field), problems);
    }
    problems.extend(pod_checks::bad_quantity(written.get("volumeLimitSize")));
    problems.extend(pod_checks::bad_image(written.get("image")));
    problems.extend(written.get("env").items().iter().filter_map(too_long));
    for extension in written.get("extensions").items() {
        problems.extend(pod_checks::bad_image(extension.get("image")));
    }
    if section.claim.is_some() && section.size_limit.is_some() {
        let cause = "`volumeClaimTemplate` and `volumeLimitSize` exclude each other";
        let at = written.locate(&["volumeLimitSize"]);
        problems.push(Problem::error(cause).fix("keep one").at(at));
    }
}

fn too_long(variable: &Node) -> Option<Problem> {
    let value = variable.get("value");
    let cause = "this value is over 128 KiB, and Linux would not start the application with it";
    let problem = Problem::error(cause).fix("shorten it").at(value.at);
    (value.text()?.len() > LONGEST_VARIABLE).then_some(problem)
}

/// The path goes into the web server's config, and a volume is mounted over its folder.
fn config_path(written: &Node, least_steps: usize) -> Option<Problem> {
    let path = written.text().filter(|path| !path.is_empty())?;
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._/-".contains(letter);
    let steps = path.split('/').filter(|step| !step.is_empty());
    let is_below_root = path.starts_with('/') && steps.count() >= least_steps;
    let is_valid = is_below_root && path.len() <= LONGEST_PATH && path.chars().all(is_plain);
    let problem = Problem::error("this is not a path that the agent can be set up in");
    let fix =
        "write an absolute path in a folder of its own, of letters, digits, `.`, `_`, `-` and `/`";
    (!is_valid).then(|| problem.fix(fix).at(written.at))
}
