//! What is injected into others' pods: an `Instrumentation`, and a collector of `mode: sidecar`.

use serde_json::Value;

use super::guard;
use super::settings::Settings;
use super::unit::Unit;
use crate::collector::lint;
use crate::collector::permissions::Grant;
use crate::definition::{Injected, Instrumentation, LONGEST_VARIABLE, Manifest};
use crate::model::injection::Method;
use crate::object::injection::{self, Payload, Role};
use crate::object::{Kind, items};
use crate::problem::Problem;
use crate::rbac::ceiling::{Advice, Ceiling, Switch};
use crate::rbac::phrases;
use crate::rbac::pod_security::Level;
use crate::render::injection::{instrumentation, sidecar};

pub fn instrumentation(
    written: &Instrumentation,
    settings: &Settings,
    unit: &mut Unit,
) -> Vec<Value> {
    if unit.error().is_some() {
        return Vec::new();
    }
    let spec = &written.document.spec;
    lint::credentials_in_variables(spec, &mut unit.problems);
    let strict = settings
        .ceiling
        .as_ref()
        .filter(|it| !it.allows(Switch::PrivilegedInjection));
    if let Some(ceiling) = strict {
        let context = spec.get("initContainerSecurityContext");
        let container = serde_json::json!({"securityContext": context.to_json()});
        if Level::of([&container], &[]) == Level::Privileged {
            unit.problems.push(too_privileged(ceiling).at(context.at));
        }
        // Every definition serves every language, so Go's agent must not fail the others.
        let go = written.spec.section(Payload::Go);
        let is_custom = written.spec.go.is_custom();
        if is_custom || go.is_some_and(|section| !section.env.is_empty()) {
            let advice = Advice::from(Switch::PrivilegedInjection);
            let refusal = guard::refusal(ceiling, "Go's agent, which is privileged,", advice);
            let refusal = refusal.at(spec.locate(&["go"]));
            // An operator gets the definition whole.
            let fails = is_custom && settings.injection == Method::Operator;
            unit.problems.push(if fails {
                refusal
            } else {
                refusal.into_warning().named("over-ceiling")
            });
        }
    }
    let may_be_privileged = strict.is_none_or(|ceiling| ceiling.advisory);
    vec![instrumentation::parameter(
        written,
        &settings.images,
        may_be_privileged,
    )]
}

fn too_privileged(ceiling: &Ceiling) -> Problem {
    let what = "adding a container that can reach the node to others' pods";
    guard::refusal(ceiling, what, Advice::from(Switch::PrivilegedInjection))
}

/// A warning for each component of a sidecar that needs rights.
pub fn ungranted(grants: &[Grant]) -> Vec<Problem> {
    let warning = |grants: &[Grant]| {
        let rights = phrases(grants.iter().flat_map(|grant| &grant.rights)).join(" and ");
        let cause = format!(
            "`{}` needs {rights}, and a sidecar runs under the application's ServiceAccount, which otelsync grants nothing",
            grants[0].component
        );
        let fix = "grant that to the account of each application that asks for this sidecar";
        Problem::warning(cause)
            .named("sidecar-rights")
            .fix(fix)
            .at(grants[0].at)
    };
    let by_component = grants.chunk_by(|one, next| one.component == next.component);
    by_component.map(warning).collect()
}

/// What is applied for a definition, given the objects that the policies would need.
pub fn by_method(
    bodies: Vec<Value>,
    written: Injected,
    settings: &Settings,
    unit: &mut Unit,
) -> Vec<Value> {
    if let Some(ceiling) = &settings.ceiling {
        let home = unit.id.namespace();
        let what = format!("the namespace {}", home.unwrap_or_default());
        unit.problems.extend(guard::placement(ceiling, &what, home));
    }
    if written.role == Role::Sidecar {
        check_sidecar(&bodies[0], settings.ceiling.as_ref(), &mut unit.problems);
    }
    match settings.injection {
        Method::Policy => bodies,
        Method::Operator => vec![written.body],
        Method::Off => {
            let problem = Problem::error("injection is turned off");
            unit.problems
                .push(problem.fix("the admin can set `injection.enabled` in the chart"));
            bodies
        }
    }
}

fn check_sidecar(parameter: &Value, ceiling: Option<&Ceiling>, problems: &mut Vec<Problem>) {
    if sidecar::config_of(parameter).is_some_and(|config| config.len() > LONGEST_VARIABLE) {
        let cause =
            "a sidecar's config is a variable, and this one is over the 128 KiB that one can hold";
        problems.push(Problem::error(cause).fix("leave the larger parts to a gateway"));
    }
    let pod = &parameter["template"]["spec"];
    let containers = items(&pod["initContainers"])
        .iter()
        .chain(items(&pod["containers"]));
    let is_privileged = Level::of(containers, items(&pod["volumes"])) == Level::Privileged;
    let strict = ceiling.filter(|it| is_privileged && !it.allows(Switch::PrivilegedInjection));
    problems.extend(strict.map(too_privileged));
}

/// A PodTemplate with the mark would be injected without having been held against the ceiling. No flag allows that.
pub fn forged_mark(manifest: &Manifest) -> Option<Problem> {
    let labels = manifest.document.dig(&["metadata", "labels"]);
    let mark = labels
        .entry(injection::MARK)
        .filter(|_| manifest.id.kind == Kind::POD_TEMPLATE)?;
    let cause = format!(
        "only otelsync may set the label `{}`, by which a PodTemplate is injected into pods",
        injection::MARK
    );
    Some(
        Problem::error(cause)
            .fix("write an Instrumentation, or a collector of `mode: sidecar`")
            .at(mark.at),
    )
}
