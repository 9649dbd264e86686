//! The rights that the daemon itself needs. The preflight, `otelsync permissions` and the chart all come from here.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::ceiling::{Ceiling, is_common};
use super::{FOLLOW, Right, by_namespace, phrases, rules};
use crate::model::injection::Method;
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

pub fn is_rendered(kind: &Kind) -> bool {
    static KINDS: LazyLock<Vec<&Kind>> =
        LazyLock::new(|| rendered_kinds().map(|resource| &resource.kind).collect());
    KINDS.contains(&kind)
}

/// What the daemon's needs depend on besides the repository.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub instance: &'a Instance,
    pub state_namespace: &'a str,
    pub ceiling: &'a Ceiling,
    pub adopts: bool,
    pub guards_rollouts: bool,
    pub injection: Method,
    pub token_secret: Option<&'a str>,
}

/// `right` in its own namespace, or else wherever the instance works: in each of `namespaces`, or cluster-wide.
fn everywhere(namespaces: &[String], right: Right) -> Vec<Right> {
    if right.namespace.is_some() {
        return vec![right];
    }
    match namespaces {
        [] => vec![right],
        listed => listed
            .iter()
            .map(|namespace| right.clone().within(Some(namespace)))
            .collect(),
    }
}

pub fn to_watch(resource: &Resource, namespace: Option<&str>) -> BTreeSet<Right> {
    let right = |verb: &&str| Right::on(verb, &resource.kind.group, &resource.plural);
    let rights = FOLLOW.iter().map(right);
    rights.map(|right| right.within(namespace)).collect()
}

/// To watch, apply and prune objects of one kind in one namespace.
pub fn to_manage(resource: &Resource, namespace: Option<&str>, deletes: bool) -> Vec<Right> {
    let right = |verb: &'static str| Right {
        namespace: namespace.map(Into::into),
        group: resource.kind.group.clone(),
        resource: resource.plural.clone(),
        name: None,
        verb: verb.into(),
    };
    let mut rights: Vec<_> = MANAGE.iter().copied().map(right).collect();
    if deletes {
        rights.push(right("delete"));
    }
    rights
}

/// To keep each unit's last good form in a ConfigMap, whose name no rule can know beforehand.
pub fn to_store_forms(state_namespace: &str) -> impl Iterator<Item = Right> {
    let rights = Right::each(&["get", "list", "create", "patch", "delete"], "configmaps");
    rights.map(move |right| right.within(Some(state_namespace)))
}

/// A kind that the daemon applies.
pub struct Managed<'a> {
    pub resource: &'a Resource,
    /// Absent for wherever the instance works.
    pub namespace: Option<&'a str>,
    pub deletes: bool,
}

impl Setup<'_> {
    /// To read and write one object in the daemon's own namespace.
    fn rights_to_store(&self, target: &str, name: &str) -> Vec<Right> {
        let home = Some(self.state_namespace);
        Right::each(&["get", "create", "patch"], target)
            .map(|right| right.within(home).named(Some(name)))
            .collect()
    }

    /// The state and the stored forms, the Lease, Events, the reasons why pods crash, and injection.
    fn for_itself(&self) -> Vec<Right> {
        let name = self.instance.manager();
        let home = Some(self.state_namespace);
        let mut rights: Vec<_> = to_store_forms(self.state_namespace).collect();
        rights.extend(self.rights_to_store(LEASES, &name));
        rights.push(Right::new("watch", LEASES).within(home).named(Some(&name)));
        rights.push(Right::new("create", EVENTS).within(home));
        if let Some(secret) = self.token_secret {
            rights.extend(self.rights_to_store("secrets", secret));
        }

        let mut in_each_namespace: Vec<_> = Right::each(FOLLOW, "pods").collect();
        in_each_namespace.push(Right::new("create", EVENTS));
        if self.guards_rollouts {
            in_each_namespace.push(Right::new("delete", "pods"));
            in_each_namespace.push(Right::new("delete", "replicasets.apps"));
        }
        if self.adopts {
            for plural in ["opentelemetrycollectors", "targetallocators"] {
                in_each_namespace.push(Right::on("get", "opentelemetry.io", plural));
            }
        }
        let injected = match self.injection {
            Method::Policy => Vec::from_iter(Kind::POD_TEMPLATE.known()),
            Method::Operator => Vec::from_iter(kind::FOR_THE_OPERATOR),
            Method::Off => Vec::new(),
        };
        in_each_namespace.extend(
            injected
                .into_iter()
                .flat_map(|it| to_manage(it, None, true)),
        );
        // A Namespace may ask for injection on behalf of its pods.
        if self.injection == Method::Policy && self.ceiling.namespaces.is_empty() {
            rights.extend(Right::each(FOLLOW, "namespaces"));
        }
        for right in in_each_namespace {
            rights.extend(everywhere(&self.ceiling.namespaces, right));
        }
        rights
    }

    /// For the given kinds and for the rights that the repository grants.
    pub fn needs(
        &self,
        kinds: &[Managed],
        granted: &[Right],
        hashes_references: bool,
    ) -> BTreeSet<Right> {
        let mut rights = BTreeSet::from_iter(self.for_itself());
        let namespaces = &self.ceiling.namespaces;
        let is_confined = !namespaces.is_empty();
        for managed in kinds {
            if is_confined && !managed.resource.namespaced {
                continue;
            }
            for right in to_manage(managed.resource, managed.namespace, managed.deletes) {
                rights.extend(everywhere(namespaces, right));
            }
        }
        if hashes_references {
            rights.extend(self.rights_to_store("secrets", &self.instance.key_secret()));
        }
        // A Role for a namespace that doesn't exist yet can't be installed, so common rights are cluster-wide.
        for right in granted.iter().cloned() {
            rights.insert(if is_confined || !is_common(&right) {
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
        let resources = rendered_kinds().chain(Kind::NAMESPACE.known());
        let manage = |resource: &'static Resource| Managed {
            resource,
            namespace: None,
            deletes: !resource.kind.is_precious(),
        };
        let kinds: Vec<_> = resources.map(manage).collect();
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

/// Names the rights that the daemon lacks, with the chart values that grant just those.
pub fn lacking(rights: &[Right]) -> Problem {
    let grouped = by_namespace(rights);
    let needed = grouped.values().flatten().copied();
    let cause = format!("the daemon may not {}", phrases(needed).join(", nor "));
    let mut lines = vec!["rbac:".to_owned()];
    if let Some(rights) = grouped.get(&None) {
        lines.push("  extraRules:".to_owned());
        lines.extend(rules(rights).iter().map(|rule| format!("    - {rule}")));
    }
    if grouped.keys().any(Option::is_some) {
        lines.push("  namespaceRules:".to_owned());
    }
    for (namespace, rights) in &grouped {
        let Some(namespace) = namespace else { continue };
        // In quotes, as YAML would read `on` or `007` as no text.
        lines.push(format!("    {}:", json!(namespace)));
        lines.extend(rules(rights).iter().map(|rule| format!("      - {rule}")));
    }
    let values = lines.join("\n");
    let fix =
        format!("grant it these rules by a role, or add them to the chart's values:\n{values}");
    Problem::error(cause).fix(fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_right_that_lacks_in_one_namespace_is_asked_for_only_there() {
        let rights = [
            Right::new("get", "nodes"),
            Right::new("list", "secrets").within(Some("on")),
            Right::new("get", "secrets")
                .within(Some("shop"))
                .named(Some("key")),
        ];
        let fix = lacking(&rights).fix.unwrap();
        let values: Value = serde_saphyr::from_str(fix.split_once('\n').unwrap().1).unwrap();
        let rule =
            |verb, resource| json!({"apiGroups": [""], "resources": [resource], "verbs": [verb]});
        let mut named = rule("get", "secrets");
        named["resourceNames"] = json!(["key"]);
        let in_namespaces = json!({"on": [rule("list", "secrets")], "shop": [named]});
        assert_eq!(
            values["rbac"],
            json!({"extraRules": [rule("get", "nodes")], "namespaceRules": in_namespaces})
        );
    }
}
