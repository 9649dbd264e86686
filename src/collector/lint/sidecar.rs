//! A sidecar's config is the value of a variable, which the kubelet expands before the collector does.

use crate::definition::Definition;
use crate::problem::Problem;

pub fn check(definition: &Definition, problems: &mut Vec<Problem>) {
    definition.config.walk(&mut |node| {
        let text = node.text().unwrap_or_default();
        let mut escapes = text.match_indices("$${");
        if escapes.any(|(start, _)| !text[..start].ends_with('$')) {
            let cause = "in a sidecar the kubelet turns `$${` into `${`, which the collector then reads as a variable";
            let problem = Problem::warning(cause).named("sidecar-dollars");
            problems.push(problem.fix("write `$$$${`").at(node.at));
        }
    });
}
