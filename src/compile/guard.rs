//! Holds derived grants and plain manifests against the ceiling.

use std::collections::BTreeMap;

use crate::collector::permissions::{Grant, Holder};
use crate::definition::spec::given;
use crate::definition::{Definition, Manifest};
use crate::object::{Kind, ObjectId, text};
use crate::problem::{Position, Problem};
use crate::rbac::ceiling::{Ceiling, Switch};
use crate::rbac::{Right, granted_by, phrases};

fn refusal(ceiling: &Ceiling, what: impl AsRef<str>, flag: impl std::fmt::Display) -> Problem {
    let problem = Problem::error(format!("{} is over the ceiling", what.as_ref()));
    let problem = problem.fix(format!("the admin can allow it with `{flag}`"));
    if ceiling.advisory {
        problem.into_warning()
    } else {
        problem
    }
}

fn outside(what: &str) -> Problem {
    Problem::error(format!(
        "{what} is outside the namespaces that this instance is confined to"
    ))
}

fn placement(ceiling: &Ceiling, what: &str, namespace: Option<&str>) -> Option<Problem> {
    if !ceiling.confines_to(namespace) {
        return Some(outside(what).fix("remove it, or have the admin widen --namespaces"));
    }
    let protected = namespace.filter(|namespace| ceiling.protects(namespace))?;
    Some(refusal(
        ceiling,
        format!("an object in the namespace {protected}"),
        Switch::ProtectedNamespaces,
    ))
}

/// Takes the refused rights out of `grants`. On an account that the definition names, that is only a warning.
pub fn collector(
    ceiling: &Ceiling,
    definition: &Definition,
    grants: &mut Vec<Grant>,
) -> Vec<Problem> {
    let home = definition.namespace.as_str();
    if let Some(problem) = placement(ceiling, &format!("the namespace {home}"), Some(home)) {
        return vec![problem];
    }
    let mut problems = Vec::new();
    grants.retain(|grant| {
        let (account, allocator_home) = match grant.holder {
            Holder::Collector => (&definition.spec.service_account, None),
            Holder::Allocator => (&definition.spec.target_allocator.service_account, Some(home)),
        };
        let need = || format!("`{}` needs {}, which", grant.component, phrases(&grant.rights).join(" and "));
        let problem = if grant.rights.iter().all(|right| ceiling.confines_to(right.namespace.as_deref())) {
            flags(ceiling, &grant.rights, allocator_home).into_keys().next().map(|flag| refusal(ceiling, need(), flag))
        } else {
            Some(
                outside(&need())
                    .fix("keep the component to those namespaces, or name a `serviceAccount` that has the right"),
            )
        };
        let Some(mut problem) = problem else { return true };
        let stays = !problem.is_error();
        if let Some(account) = given(account) {
            problem.cause += &format!(", so it is not granted to the ServiceAccount {account}");
            problem = problem.into_warning();
        }
        problems.push(problem.at(grant.at));
        stays
    });
    problems
}

/// The refused rights by the flag that would admit them. Verbs on one resource share a flag.
fn flags<'a>(
    ceiling: &Ceiling,
    rights: &'a [Right],
    allocator_home: Option<&str>,
) -> BTreeMap<String, Vec<&'a Right>> {
    let mut refused = BTreeMap::<String, Vec<&Right>>::new();
    for right in rights {
        let Some(mut flag) = ceiling.refusal(right, allocator_home) else {
            continue;
        };
        if flag.starts_with("--allow-rule") {
            let siblings = rights
                .iter()
                .filter(|other| other.resource == right.resource && other.group == right.group);
            let mut verbs: Vec<_> = siblings
                .map(|other| &*other.verb)
                .filter(|verb| *verb != "*")
                .collect();
            verbs.sort_unstable();
            verbs.dedup();
            flag = format!("--allow-rule {}:{}", verbs.join("+"), right.target());
        }
        refused.entry(flag).or_default().push(right);
    }
    refused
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
    let mut refuse = |at: Position, what: String, switch| {
        problems.extend((!ceiling.allows(switch)).then(|| refusal(ceiling, what, switch).at(at)));
    };
    for (label, node) in document.dig(&["metadata", "labels"]).entries() {
        if id.kind == Kind::NAMESPACE
            && POD_SECURITY_PREFIXES
                .iter()
                .any(|prefix| label.starts_with(prefix))
        {
            refuse(
                node.at,
                format!("the Pod Security label `{label}`"),
                Switch::PodSecurityLabels,
            );
        } else if id.kind == Kind::CLUSTER_ROLE && label.contains("aggregate-to") {
            refuse(
                node.at,
                format!("the aggregation label `{label}`"),
                Switch::Aggregation,
            );
        }
    }
    if id.kind == Kind::CLUSTER_ROLE && !body["aggregationRule"].is_null() {
        refuse(
            document.locate(&["aggregationRule"]),
            "an `aggregationRule`".to_owned(),
            Switch::Aggregation,
        );
    }
    if id.kind == Kind::SECRET && body["type"] == "kubernetes.io/service-account-token" {
        refuse(
            document.locate(&["type"]),
            "a ServiceAccount's token Secret".to_owned(),
            Switch::TokenSecrets,
        );
    }
    for subject in document
        .get("subjects")
        .items()
        .iter()
        .filter(|_| id.kind.is_binding())
    {
        let kind = subject.get("kind").text().unwrap_or_default();
        if kind != "ServiceAccount" {
            refuse(
                subject.at,
                format!("a binding to a {kind}"),
                Switch::UserSubjects,
            );
        }
    }
    if id.kind.is_role() {
        problems.extend(role(ceiling, manifest));
    }
    problems
}

const POD_SECURITY_PREFIXES: [&str; 2] = ["pod-security.kubernetes.io/", "security.openshift.io/"];

fn role(ceiling: &Ceiling, manifest: &Manifest) -> Vec<Problem> {
    let granted = granted_by(&manifest.body).unwrap_or_default();
    let mut problems = Vec::new();
    for rule in granted.chunk_by(|a, b| a.0 == b.0) {
        let rights: Vec<_> = rule.iter().map(|(_, right)| right.clone()).collect();
        let at = manifest.document.locate(&["rules", &rule[0].0.to_string()]);
        for (flag, refused) in flags(ceiling, &rights, None) {
            problems.push(refusal(ceiling, phrases(refused).join(" and "), flag).at(at));
        }
    }
    problems
}

/// The role that a binding refers to.
pub fn bound_role(binding: &Manifest) -> ObjectId {
    let reference = &binding.body["roleRef"];
    match reference["kind"] == "Role" {
        true => ObjectId::new(
            Kind::ROLE,
            binding.id.namespace.as_deref(),
            text(&reference["name"]),
        ),
        false => ObjectId::new(Kind::CLUSTER_ROLE, None, text(&reference["name"])),
    }
}

/// The refusal of a binding to `role`, which is not in the repository.
pub fn foreign_role(ceiling: &Ceiling, role: &ObjectId) -> Option<Problem> {
    let listed = format!("{}/{}", role.kind, role.path());
    let what = || format!("a binding to {role}, which is not in the repository,");
    (!ceiling.roles.contains(&listed))
        .then(|| refusal(ceiling, what(), format!("--allow-role {listed}")))
}
