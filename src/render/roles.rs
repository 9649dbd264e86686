//! The ServiceAccount, and the roles and bindings that give it its derived rights.

use serde_json::{Value, json};

use super::meta::Part;
use crate::collector::permissions::Grant;
use crate::object::kind::RBAC_GROUP;
use crate::object::{names, remove};
use crate::rbac;

pub fn identity(part: &Part, grants: &[Grant]) -> Vec<Value> {
    let mut objects = Vec::new();
    if part.own_account().is_none() {
        objects.push(part.object("v1", "ServiceAccount", &part.name(), json!({})));
    }
    objects.extend(roles(part, &part.definition.name, part.suffix(), grants));
    objects
}

/// A collector and its `TargetAllocator` each grant the other what their own jobs need. `part` is the other.
pub fn for_jobs(part: &Part, grants: &[Grant]) -> Vec<Value> {
    let definition = part.definition;
    // Under another allocator these are new roles, so the old one keeps its own while old pods ask it for targets.
    let stem = match &definition.linked_allocator {
        Some(allocator) => format!("{}.{allocator}", definition.name),
        None => definition.name.clone(),
    };
    roles(part, &stem, &format!("{}-jobs", part.suffix()), grants)
}

fn roles(part: &Part, stem: &str, suffix: &str, grants: &[Grant]) -> Vec<Value> {
    let home = &part.definition.namespace;
    let mut objects = Vec::new();
    // Also at home this name keeps clear of the Roles that users wrote by hand for the operator.
    let name = names::cluster_name(home, stem, suffix);
    let rights = grants
        .iter()
        .filter(|grant| grant.holder == part.holder)
        .flat_map(|grant| &grant.rights);
    for (namespace, rights) in rbac::by_namespace(rights) {
        let kind = if namespace.is_some() {
            "Role"
        } else {
            "ClusterRole"
        };
        let binding = json!({
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": part.account()}],
        });
        for (kind, fields) in [
            (kind.to_owned(), json!({"rules": rbac::rules(&rights)})),
            (format!("{kind}Binding"), binding),
        ] {
            let mut object = part.object(&format!("{RBAC_GROUP}/v1"), &kind, &name, fields);
            let metadata = &mut object["metadata"];
            // A label of the definition's could aggregate a ClusterRole into one that others hold.
            metadata["labels"] = json!(part.selector());
            metadata["labels"]["app.kubernetes.io/managed-by"] = "otelsync".into();
            match namespace {
                Some(namespace) => metadata["namespace"] = namespace.into(),
                None => {
                    remove(metadata, "namespace");
                }
            }
            objects.push(object);
        }
    }
    objects
}
