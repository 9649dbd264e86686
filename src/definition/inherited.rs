//! The name and the selector that a definition keeps from a workload which something else made.

use super::node::Node;
use super::shared::Labels;
use crate::object::marks::{self, COMPONENT_LABEL, WORKLOAD_NAME, WORKLOAD_SELECTOR};
use crate::object::names;
use crate::problem::Problem;

/// By these the daemon and the admission policies know a collector's pods, so no selector can ask for other values.
pub const OUR_LABELS: [&str; 4] = [
    COMPONENT_LABEL,
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/part-of",
    marks::COLLECTOR,
];

pub fn name(annotations: &Labels) -> Option<&str> {
    annotations.get(WORKLOAD_NAME).map(String::as_str)
}

pub fn is_stated(annotations: &Labels) -> bool {
    annotations.contains_key(WORKLOAD_NAME) || annotations.contains_key(WORKLOAD_SELECTOR)
}

pub fn selector(annotations: &Labels) -> Option<Labels> {
    parse(annotations.get(WORKLOAD_SELECTOR)?)
}

fn parse(selector: &str) -> Option<Labels> {
    let pair = |written: &str| {
        let (key, value) = written.trim().split_once('=')?;
        let is_valid =
            names::is_qualified(key) && names::is_label_value(value) && !OUR_LABELS.contains(&key);
        is_valid.then(|| (key.to_owned(), value.to_owned()))
    };
    selector.split(',').map(pair).collect()
}

pub fn check(annotations: &Node, problems: &mut Vec<Problem>) {
    let (name, selector) = (
        annotations.get(WORKLOAD_NAME),
        annotations.get(WORKLOAD_SELECTOR),
    );
    if name.text().is_some_and(|it| !names::is_subdomain(it)) {
        let problem = Problem::error(format!("`{WORKLOAD_NAME}` is not the name of a workload"));
        problems.push(problem.fix("write it as the cluster has it").at(name.at));
    }
    if selector.text().is_some_and(|it| parse(it).is_none()) {
        let problem = Problem::error(format!(
            "`{WORKLOAD_SELECTOR}` is not a selector that can be kept"
        ));
        let fix = format!(
            "write KEY=VALUE with commas between them, and none of {}",
            OUR_LABELS.join(", ")
        );
        problems.push(problem.fix(fix).at(selector.at));
    }
}
