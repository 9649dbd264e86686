//! Mistakes in a collector's config. Only what would surely fail is an error.

mod credentials;
mod extensions;
mod listeners;
mod placement;
mod sidecar;
mod structure;
mod variables;
pub mod volumes;

pub use self::credentials::check_variables as credentials_in_variables;
pub use self::variables::needed as needed_variables;
use super::ports::{Listener, health_check};
use super::{Collector, allocator, image};
use crate::definition::spec::{Mode, given};
use crate::problem::Problem;

pub fn check(collector: &Collector, listeners: &[Listener]) -> Vec<Problem> {
    let definition = collector.definition;
    let mut problems = Vec::new();
    structure::check(&collector.resolved.beneath, &mut problems);
    extensions::check(collector, &mut problems);
    listeners::shared_ports(collector, listeners, &mut problems);
    // With `--set` or another entry point, the collector may read more than this config.
    if definition.spec.args.contains_key("set") || definition.spec.command.len() > 1 {
        let soften = |problem: Problem| problem.into_warning().named("partial-config");
        problems = problems.into_iter().map(soften).collect();
    }
    if definition.spec.mode == Mode::Sidecar {
        sidecar::check(definition, &mut problems);
    } else {
        listeners::unreachable_listeners(listeners, &mut problems);
    }
    credentials::check(definition, &mut problems);
    placement::node_local(collector, &mut problems);
    placement::duplicate_data(collector, &mut problems);
    variables::check(collector, &mut problems);
    problems.extend(image::check_annotations(&definition.annotations));
    allocator::check(collector, &mut problems);
    if health_check(listeners).is_none() {
        listeners::idle_probes(definition, &mut problems);
    }
    if given(&definition.spec.image).is_none() {
        let cause =
            "`spec.image` is missing, so the default image runs, which may lack a component";
        let problem = Problem::warning(cause)
            .named("no-image")
            .fix("name an image and its tag");
        problems.push(problem.at(definition.locate(&[])));
    }
    problems
}

#[cfg(test)]
mod tests;
