//! The rights that the daemon itself needs. The preflight, `otelsync permissions` and the chart all come from here.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::ceiling::Ceiling;
use super::{FOLLOW, Right, by_namespace, phrases, rules};
use crate::object::kind::{self, RBAC_GROUP};
use crate::object::{Instance, Kind, Resource};
use crate::problem::Problem;

/// An apply that creates needs `create` besides `patch`. `get` serves to look at an object that is in the way.
const KEEP: &[&str] = &["get", "list", "watch", "create", "patch"];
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
    FOLLOW
        .iter()
        .flat_map(|verb| {
            everywhere(
                namespaces,
                Right::on(verb, &resource.kind.group, &resource.plural),
            )
        })
        .collect()
}

/// To watch, apply and prune objects of one kind in one namespace.
pub fn to_manage(
    resource: &Resource,
    namespace: Option<&str>,
    confined: bool,
    deletes: bool,
) -> Vec<Right> {
    let right = |verb: &&'static str| {
        let scope = if FOLLOW.contains(verb) && !confined {
            None
        } else {
            namespace
        };
        let (group, resource) = (resource.kind.group.clone(), resource.plural.clone());
        Right {
            namespace: scope.map(Into::into),
            group,
            resource,
            name: None,
            verb: (*verb).into(),
        }
    };
    KEEP.iter()
        .chain(deletes.then_some(&"delete"))
        .map(right)
        .collect()
}

impl Setup<'_> {
    /// The state, the Lease, Events, and the reasons why pods crash.
    fn for_itself(&self) -> Vec<Right> {
        let (name, home) = (self.instance.manager(), Some(self.state_namespace));
        let own = |target, name: &str| {
            Right::each(&["get", "create", "patch"], target)
                .map(|right| right.within(home).named(Some(name)))
                .collect()
        };
        let leases = "leases.coordination.k8s.io";
        let mut rights: Vec<Vec<Right>> = vec![own("configmaps", &name), own(leases, &name)];
        rights.push(vec![
            Right::new("watch", leases).within(home).named(Some(&name)),
            Right::new("create", EVENTS).within(home),
        ]);
        rights.extend(self.token_secret.map(|secret| own("secrets", secret)));
        let mut roaming: Vec<_> = Right::each(FOLLOW, "pods")
            .chain([Right::new("create", EVENTS)])
            .collect();
        if self.adopts {
            let operators = ["opentelemetrycollectors", "targetallocators"];
            roaming.extend(operators.map(|plural| Right::on("get", "opentelemetry.io", plural)));
        }
        rights.extend(
            roaming
                .into_iter()
                .map(|right| everywhere(&self.ceiling.namespaces, right)),
        );
        rights.concat()
    }

    /// For the given kinds (each with whether it may be deleted) and for the rights that the repository grants.
    pub fn needs(
        &self,
        kinds: &[(&Resource, bool)],
        granted: &[Right],
        stamps_references: bool,
    ) -> BTreeSet<Right> {
        let mut rights = BTreeSet::from_iter(self.for_itself());
        let namespaces = &self.ceiling.namespaces;
        for (resource, deletes) in kinds
            .iter()
            .filter(|(resource, _)| resource.namespaced || namespaces.is_empty())
        {
            rights.extend(
                to_manage(resource, None, false, *deletes)
                    .into_iter()
                    .flat_map(|right| everywhere(namespaces, right)),
            );
        }
        if stamps_references {
            let key = Right::each(&["get", "create", "patch"], "secrets");
            rights.extend(key.map(|right| {
                right
                    .within(Some(self.state_namespace))
                    .named(Some(&self.instance.key_secret()))
            }));
        }
        // A Role for a namespace that doesn't exist yet can't be installed, so unconfined rights are cluster-wide.
        rights.extend(granted.iter().map(|right| {
            if namespaces.is_empty() {
                right.clone().within(None)
            } else {
                right.clone()
            }
        }));
        rights.retain(|right| !is_withheld(right));
        rights
    }

    /// For any repository of definitions and Namespaces that stays under the ceiling.
    pub fn needs_in_general(&self) -> BTreeSet<Right> {
        let namespace = Kind::NAMESPACE.known().map(|resource| (resource, false));
        let kinds: Vec<_> = rendered_kinds()
            .map(|resource| (resource, true))
            .chain(namespace)
            .collect();
        let namespaces = &self.ceiling.namespaces;
        let grantable = self
            .ceiling
            .admitted()
            .into_iter()
            .filter(|right| namespaces.is_empty() || fits_a_role(right));
        self.needs(
            &kinds,
            &grantable
                .flat_map(|right| everywhere(namespaces, right))
                .collect::<Vec<_>>(),
            true,
        )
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
    let pair = |(namespace, rights): (Option<&str>, Vec<&Right>)| {
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules(&rights)}),
            json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": account}],
            }),
        ]
    };
    by_namespace(rights).into_iter().flat_map(pair).collect()
}

/// Names the rights that the daemon lacks, with the chart values that grant them.
pub fn lacking(rights: &[Right]) -> Problem {
    let grouped = by_namespace(rights);
    let needed: Vec<_> = grouped.into_values().flatten().collect();
    let rules: Vec<_> = rules(&needed)
        .iter()
        .map(|rule| format!("    - {rule}"))
        .collect();
    Problem::error(format!(
        "the daemon may not {}",
        phrases(needed).join(", nor ")
    ))
    .fix(format!(
        "add these rules to its role, or to the chart's values:\nrbac:\n  extraRules:\n{}",
        rules.join("\n")
    ))
}
