//! Holds derived grants and plain manifests against the ceiling.

use std::slice::from_ref;

use serde_json::Value;

use super::settings::Settings;
use crate::collector::permissions::{Grant, Holder};
use crate::definition::spec::given;
use crate::definition::{Definition, Manifest};
use crate::object::{Kind, Object, ObjectId, UnitId, text};
use crate::problem::{Position, Problem};
use crate::rbac::ceiling::{Advice, Ceiling, Switch};
use crate::rbac::{Right, control, granted_by, own_namespace, phrases, pod_security};

/// `flags` come in backquotes.
pub fn refusal(ceiling: &Ceiling, what: impl AsRef<str>, flags: impl std::fmt::Display) -> Problem {
    let problem = Problem::error(format!("{} is over the ceiling", what.as_ref()));
    let problem = problem.fix(format!("the admin can allow it with {flags}"));
    if ceiling.advisory {
        problem.into_warning().named("over-ceiling")
    } else {
        problem
    }
}

fn outside(what: &str) -> Problem {
    Problem::error(format!(
        "{what} is outside the namespaces that this instance is confined to"
    ))
}

pub fn placement(ceiling: &Ceiling, what: &str, namespace: Option<&str>) -> Option<Problem> {
    if !ceiling.confines_to(namespace) {
        return Some(outside(what).fix("remove it, or have the admin widen --namespaces"));
    }
    let namespace = namespace?;
    let switch = ceiling.protection(Some(namespace))?;
    let advice = Advice::from(switch);
    if switch != Switch::OwnNamespace {
        let what = format!("an object in the namespace {namespace}");
        return Some(refusal(ceiling, what, advice));
    }
    let fix = format!("move it or the daemon elsewhere, or the admin can allow it with {advice}");
    Some(refusal(ceiling, own_namespace::object_in(namespace), advice).fix(fix))
}

/// Takes the refused rights out of `grants`. For an optional right, or on an account that the
/// definition names, that is only a warning.
pub fn collector(
    ceiling: &Ceiling,
    definition: &Definition,
    grants: &mut Vec<Grant>,
) -> Vec<Problem> {
    let home = definition.namespace.as_str();
    if let Some(problem) = placement(ceiling, &format!("the namespace {home}"), Some(home)) {
        return vec![problem];
    }
    let spec = &definition.spec;
    let mut problems = Vec::new();
    grants.retain(|grant| {
        let (account, allocator_home) = match grant.holder {
            Holder::Collector => (&spec.service_account, None),
            Holder::Allocator => (&spec.target_allocator.service_account, Some(home)),
        };
        let Some(mut problem) = grant_refusal(ceiling, grant, allocator_home) else {
            return true;
        };
        if grant.is_optional {
            problems.push(grant.left_out(problem));
            return false;
        }
        let is_only_advice = !problem.is_error();
        if let Some(account) = given(account) {
            problem.cause += &format!(", so it is not granted to the ServiceAccount {account}");
            problem = problem.into_warning().named("over-ceiling");
        }
        problems.push(problem.at(grant.at));
        is_only_advice
    });
    problems
}

/// The objects that `render` gives for the rights that are not optional. Empty if all are such.
pub fn without_optional_rights(
    grants: &[Grant],
    render: impl Fn(&[Grant]) -> Vec<Value>,
    settings: &Settings,
    unit: &UnitId,
) -> Vec<Object> {
    if grants.iter().all(|grant| !grant.is_optional) {
        return Vec::new();
    }
    let mut required = grants.to_vec();
    required.retain(|grant| !grant.is_optional);
    let bodies = render(&required).into_iter();
    bodies
        .map(|body| Object::new(body, &settings.instance, unit))
        .collect()
}

fn grant_refusal(
    ceiling: &Ceiling,
    grant: &Grant,
    allocator_home: Option<&str>,
) -> Option<Problem> {
    let what = || {
        let rights = phrases(&grant.rights).join(" and ");
        format!("`{}` needs {rights}, which", grant.component)
    };
    let is_in_reach = |right: &Right| ceiling.confines_to(right.namespace.as_deref());
    if !grant.rights.iter().all(is_in_reach) {
        let fix =
            "keep the component to those namespaces, or name a `serviceAccount` that has the right";
        return Some(outside(&what()).fix(fix));
    }
    let advice = ceiling.advice(&grant.rights, allocator_home)?;
    Some(refusal(ceiling, what(), advice))
}

/// What the API server would let the daemon write, but a push must not get past the admin.
pub fn manifest(ceiling: &Ceiling, manifest: &Manifest) -> Vec<Problem> {
    let Manifest { id, body, document } = manifest;
    let namespace = if id.kind == Kind::NAMESPACE {
        Some(&*id.name)
    } else {
        id.namespace.as_deref()
    };
    let mut problems = Vec::from_iter(placement(ceiling, &id.to_string(), namespace));
    let mut refuse = |at: Position, what: &str, switch| {
        if !ceiling.allows(switch) {
            problems.push(refusal(ceiling, what, Advice::from(switch)).at(at));
        }
    };
    for (label, node) in document.dig(&["metadata", "labels"]).entries() {
        let value = text(&body["metadata"]["labels"][label]);
        if id.kind == Kind::NAMESPACE && pod_security::may_loosen(label, value) {
            let what = format!("the label `{label}: {value}`, which may loosen Pod Security,");
            refuse(node.at, &what, Switch::PodSecurityLabels);
        } else if id.kind == Kind::CLUSTER_ROLE && label.contains("aggregate-to") {
            let what = format!("the aggregation label `{label}`");
            refuse(node.at, &what, Switch::Aggregation);
        }
    }
    if id.kind == Kind::CLUSTER_ROLE && !body["aggregationRule"].is_null() {
        let at = document.locate(&["aggregationRule"]);
        refuse(at, "an `aggregationRule`", Switch::Aggregation);
    }
    if id.kind == Kind::SECRET && body["type"] == "kubernetes.io/service-account-token" {
        let at = document.locate(&["type"]);
        refuse(at, "a ServiceAccount's token Secret", Switch::TokenSecrets);
    }
    if let Some((power, switch)) = control::power_of(&id.kind, body) {
        let what = format!("this {}, which {power},", id.kind.name);
        refuse(document.locate(&["kind"]), &what, switch);
    }
    if id.kind.is_binding() {
        for subject in document.get("subjects").items() {
            let kind = subject.get("kind").text().unwrap_or_default();
            if kind != "ServiceAccount" {
                let what = format!("a binding to a {kind}");
                refuse(subject.at, &what, Switch::UserSubjects);
            }
        }
    }
    if id.kind.is_role() {
        problems.extend(role(ceiling, manifest));
    }
    problems
}

fn role(ceiling: &Ceiling, manifest: &Manifest) -> Vec<Problem> {
    let granted = granted_by(&manifest.body).unwrap_or_default();
    let mut problems = Vec::new();
    for rule in granted.chunk_by(|(index, _), (next, _)| index == next) {
        let (index, _) = rule[0];
        let rights: Vec<_> = rule.iter().map(|(_, right)| right.clone()).collect();
        let at = manifest.document.locate(&["rules", &index.to_string()]);
        if let Some(advice) = ceiling.advice(&rights, None) {
            let is_refused = |right: &&Right| ceiling.advice(from_ref(right), None).is_some();
            let refused = phrases(rights.iter().filter(is_refused));
            problems.push(refusal(ceiling, refused.join(" and "), advice).at(at));
        }
    }
    problems
}

/// The role that a binding refers to.
pub fn bound_role(binding: &Manifest) -> ObjectId {
    let reference = &binding.body["roleRef"];
    let name = text(&reference["name"]);
    if reference["kind"] == "Role" {
        ObjectId::new(Kind::ROLE, binding.id.namespace.as_deref(), name)
    } else {
        ObjectId::new(Kind::CLUSTER_ROLE, None, name)
    }
}

/// The refusal of a binding to `role`, which is not in the repository.
pub fn foreign_role(ceiling: &Ceiling, role: &ObjectId) -> Option<Problem> {
    let listed = format!("{}/{}", role.kind, role.path());
    if ceiling.roles.contains(&listed) {
        return None;
    }
    let what = format!("a binding to {role}, which is not in the repository,");
    Some(refusal(ceiling, what, format!("`--allow-role {listed}`")))
}
