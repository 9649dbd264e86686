//! The rights that the daemon needs for one commit.

use std::collections::{BTreeMap, BTreeSet};

use crate::compile::{Desired, ReferenceHashes};
use crate::model::injection::Method;
use crate::object::{Kind, Object, ObjectId, Resource, marks};
use crate::problem::Problem;
use crate::rbac::daemon::{self, Managed};
use crate::rbac::{self, Right};

/// Unless `--injection` is `given`, its rights are needed only if something is injected.
pub fn injection_for(desired: &Desired, given: Option<Method>) -> Method {
    if desired.units.values().any(|unit| unit.role.is_some()) {
        given.unwrap_or_default()
    } else {
        given.unwrap_or(Method::Off)
    }
}

/// The rights that the daemon needs to sync just `desired`.
pub fn needs_of(
    desired: &Desired,
    setup: &daemon::Setup,
    problems: &mut Vec<Problem>,
) -> BTreeSet<Right> {
    let granted = granted_rights(desired);
    for right in granted.iter().filter(|right| daemon::is_withheld(right)) {
        let cause =
            format!("`{right}` is left out, as it would let the daemon grant itself anything");
        problems.push(Problem::warning(cause).fix("add it by hand if you must"));
    }
    let resources = resources(desired, problems);
    let hashes_references = !ReferenceHashes::due(&desired.units).is_empty();
    let rights = setup.needs(&managed(desired, &resources), &granted, hashes_references);
    problems.extend(namespaces_to_create_first(&rights, desired));
    rights
}

fn applicable_objects(desired: &Desired) -> impl Iterator<Item = &Object> {
    let units = desired.units.values().filter(|unit| unit.is_applicable());
    // The method of injection brings the rights on its own kinds.
    units.flat_map(|unit| {
        let is_injected = |it: &&Object| unit.role.is_some() && it.id.kind.is_for_injection();
        unit.objects.iter().filter(move |it| !is_injected(it))
    })
}

/// The daemon can only grant what it holds itself.
fn granted_rights(desired: &Desired) -> Vec<Right> {
    let mut rights = Vec::new();
    for role in applicable_objects(desired).filter(|object| object.id.kind.is_role()) {
        let granted = rbac::granted_by(&role.body()).into_iter().flatten();
        rights.extend(granted.map(|(_, right)| right));
    }
    rights
}

/// The kinds in use.
fn resources(desired: &Desired, problems: &mut Vec<Problem>) -> BTreeMap<Kind, Resource> {
    let mut resources = BTreeMap::new();
    for object in applicable_objects(desired) {
        resources
            .entry(object.id.kind.clone())
            .or_insert_with(|| resource_of(object, desired, problems));
    }
    resources
}

fn managed<'a>(desired: &'a Desired, resources: &'a BTreeMap<Kind, Resource>) -> Vec<Managed<'a>> {
    let mut places = BTreeMap::<_, bool>::new();
    for object in applicable_objects(desired) {
        let kind = &object.id.kind;
        let namespace = object.id.namespace.as_deref();
        let namespace = namespace.filter(|_| !daemon::is_rendered(kind));
        let deletes =
            !kind.is_precious() || object.body()["metadata"]["annotations"][marks::PRUNE] == "true";
        *places.entry((kind, namespace)).or_default() |= deletes;
    }
    let manage = |((kind, namespace), deletes)| Managed {
        resource: &resources[kind],
        namespace,
        deletes,
    };
    places.into_iter().map(manage).collect()
}

/// Names the namespaces that get a Role, and that the daemon may not have made yet.
fn namespaces_to_create_first(rights: &BTreeSet<Right>, desired: &Desired) -> Option<Problem> {
    let mut names: BTreeSet<_> = rights
        .iter()
        .filter_map(|it| it.namespace.as_deref())
        .collect();
    names.retain(|name| {
        desired
            .owners
            .contains_key(&ObjectId::new(Kind::NAMESPACE, None, name))
    });
    if names.is_empty() {
        return None;
    }
    let names = Vec::from_iter(names).join(", ");
    let cause = format!("the Roles in {names} can be applied only once those namespaces exist");
    Some(Problem::warning(cause).fix("create them first, or apply this again after the first sync"))
}

/// There is no cluster to ask, so a kind that is neither known nor defined in `desired` is guessed at.
fn resource_of(object: &Object, desired: &Desired, problems: &mut Vec<Problem>) -> Resource {
    let kind = &object.id.kind;
    if let Some(resource) = kind.known() {
        return resource.clone();
    }
    let mut defined = desired
        .units
        .values()
        .filter_map(|unit| unit.defines.as_deref());
    if let Some(resource) = defined.find(|resource| resource.kind == *kind) {
        return resource.clone();
    }
    let plural = guess_plural(&kind.name);
    let cause = format!("the plural of {kind} is taken to be `{plural}`");
    problems.push(Problem::warning(cause).fix("check it with `kubectl api-resources`"));
    Resource {
        kind: kind.clone(),
        version: object.version.to_string().into(),
        plural: plural.into(),
        namespaced: object.id.namespace.is_some(),
    }
}

fn guess_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    if let Some(stem) = kind.strip_suffix('y')
        && !stem.ends_with(['a', 'e', 'o', 'u'])
    {
        format!("{stem}ies")
    } else if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") {
        kind + "es"
    } else {
        kind + "s"
    }
}
