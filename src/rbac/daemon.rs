//! The rights that the daemon itself needs. The preflight, `otelsync permissions` and the chart all come from here.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::ceiling::Ceiling;
use super::{FOLLOW, Right, by_namespace, phrases, rules};
use crate::object::kind::{self, RBAC_GROUP};
use crate::object::{Instance, Kind, Resource};
use crate::problem::Problem;

/// An apply that creates needs `create` besides `patch`. `get` serves to look at an object that is in the way.
const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch"];
const LEASES: &str = "leases.coordination.k8s.io";
const EVENTS: &str = "events.events.k8s.io";

/// The kinds that a definition can render.
pub fn rendered_kinds() -> impl Iterator<Item = &'static Resource> {
    const NAMES: [&str; 14] = [
        "ClusterRole",
        "ClusterRoleBinding",
        "ConfigMap",
        "DaemonSet",
        "Deployment",
        "HorizontalPodAutoscaler",
        "Ingress",
        "NetworkPolicy",
        "PodDisruptionBudget",
        "Role",
        "RoleBinding",
        "Service",
        "ServiceAccount",
        "StatefulSet",
    ];
    kind::BUILT_IN
        .iter()
        .filter(|resource| NAMES.contains(&&*resource.kind.name))
        .chain(kind::ADD_ONS)
}

/// What the daemon's needs depend on besides the repository.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub instance: &'a Instance,
    pub state_namespace: &'a str,
    pub ceiling: &'a Ceiling,
    pub adopts: bool,
    pub token_secret: Option<&'a str>,
}

/// `right` wherever the instance works: in each of `namespaces`, or cluster-wide if there are none.
fn everywhere(namespaces: &[String], right: Right) -> Vec<Right> {
    match namespaces {
        [] => vec![right],
        listed => listed
            .iter()
            .map(|namespace| right.clone().within(Some(namespace)))
            .collect(),
    }
}

pub fn to_watch(resource: &Resource, namespaces: &[String]) -> Vec<Right> {
    let mut rights = Vec::new();
    for verb in FOLLOW {
        let right = Right::on(verb, &resource.kind.group, &resource.plural);
        rights.extend(everywhere(namespaces, right));
    }
    rights
}

/// To watch, apply and prune objects of one kind in one namespace.
pub fn to_manage(
    resource: &Resource,
    namespace: Option<&str>,
    confined: bool,
    deletes: bool,
) -> Vec<Right> {
    let right = |verb: &'static str| {
        let is_cluster_wide = FOLLOW.contains(&verb) && !confined;
        let scope = if is_cluster_wide { None } else { namespace };
        Right {
            namespace: scope.map(Into::into),
            group: resource.kind.group.clone(),
            resource: resource.plural.clone(),
            name: None,
            verb: verb.into(),
        }
    };
    let mut rights: Vec<_> = MANAGE.iter().copied().map(right).collect();
    if deletes {
        rights.push(right("delete"));
    }
    rights
}

impl Setup<'_> {
    /// To read and write one object in the daemon's own namespace.
    fn rights_to_store(&self, target: &str, name: &str) -> Vec<Right> {
        let home = Some(self.state_namespace);
        Right::each(&["get", "create", "patch"], target)
            .map(|right| right.within(home).named(Some(name)))
            .collect()
    }

    /// The state, the Lease, Events, and the reasons why pods crash.
    fn for_itself(&self) -> Vec<Right> {
        let name = self.instance.manager();
        let home = Some(self.state_namespace);
        let mut rights = self.rights_to_store("configmaps", &name);
        rights.extend(self.rights_to_store(LEASES, &name));
        rights.push(Right::new("watch", LEASES).within(home).named(Some(&name)));
        rights.push(Right::new("create", EVENTS).within(home));
        if let Some(secret) = self.token_secret {
            rights.extend(self.rights_to_store("secrets", secret));
        }

        let mut in_each_namespace: Vec<_> = Right::each(FOLLOW, "pods").collect();
        in_each_namespace.push(Right::new("create", EVENTS));
        if self.adopts {
            for plural in ["opentelemetrycollectors", "targetallocators"] {
                in_each_namespace.push(Right::on("get", "opentelemetry.io", plural));
            }
        }
        for right in in_each_namespace {
            rights.extend(everywhere(&self.ceiling.namespaces, right));
        }
        rights
    }

    /// For the given kinds (each with whether it may be deleted) and for the rights that the repository grants.
    pub fn needs(
        &self,
        kinds: &[(&Resource, bool)],
        granted: &[Right],
        hashes_references: bool,
    ) -> BTreeSet<Right> {
        let mut rights = BTreeSet::from_iter(self.for_itself());
        let namespaces = &self.ceiling.namespaces;
        let is_confined = !namespaces.is_empty();
        for (resource, deletes) in kinds {
            if is_confined && !resource.namespaced {
                continue;
            }
            for right in to_manage(resource, None, false, *deletes) {
                rights.extend(everywhere(namespaces, right));
            }
        }
        if hashes_references {
            rights.extend(self.rights_to_store("secrets", &self.instance.key_secret()));
        }
        // A Role for a namespace that doesn't exist yet can't be installed, so unconfined rights are cluster-wide.
        for right in granted.iter().cloned() {
            rights.insert(if is_confined {
                right
            } else {
                right.within(None)
            });
        }
        rights.retain(|right| !is_withheld(right));
        rights
    }

    /// For any repository of definitions and Namespaces that stays under the ceiling.
    pub fn needs_in_general(&self) -> BTreeSet<Right> {
        let mut kinds: Vec<_> = rendered_kinds().map(|resource| (resource, true)).collect();
        if let Some(namespace) = Kind::NAMESPACE.known() {
            kinds.push((namespace, false));
        }
        let namespaces = &self.ceiling.namespaces;
        let mut grantable = Vec::new();
        for right in self.ceiling.admitted() {
            if namespaces.is_empty() || fits_a_role(&right) {
                grantable.extend(everywhere(namespaces, right));
            }
        }
        self.needs(&kinds, &grantable, true)
    }
}

/// Rights that would let the daemon give itself any other.
pub fn is_withheld(right: &Right) -> bool {
    right.is_wildcard() || matches!(&*right.verb, "escalate" | "bind" | "impersonate")
}

fn fits_a_role(right: &Right) -> bool {
    let plural = right.resource.split('/').next().unwrap_or_default();
    let cluster_scoped = kind::known().any(|known| known.plural == plural && !known.namespaced);
    !(right.is_url() || cluster_scoped || right.group.ends_with(".openshift.io"))
}

/// Roles and bindings that give `rights` to the ServiceAccount `account` in `home`.
pub fn manifests(rights: &BTreeSet<Right>, name: &str, home: &str, account: &str) -> Vec<Value> {
    let api_version = format!("{RBAC_GROUP}/v1");
    let mut objects = Vec::new();
    for (namespace, rights) in by_namespace(rights) {
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        objects.push(json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": metadata,
            "rules": rules(&rights),
        }));
        objects.push(json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": account}],
        }));
    }
    objects
}

/// Names the rights that the daemon lacks, with the chart values that grant them.
pub fn lacking(rights: &[Right]) -> Problem {
    let grouped = by_namespace(rights);
    let needed: Vec<_> = grouped.into_values().flatten().collect();
    let rules: Vec<_> = rules(&needed)
        .iter()
        .map(|rule| format!("    - {rule}"))
        .collect();
    let cause = format!("the daemon may not {}", phrases(needed).join(", nor "));
    let values = format!("rbac:\n  extraRules:\n{}", rules.join("\n"));
    let fix = format!("add these rules to its role, or to the chart's values:\n{values}");
    Problem::error(cause).fix(fix)
}
