//! Plain Kubernetes objects beside the definitions.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use k8s_openapi::api::{apps, core, networking, policy, rbac};
use serde_json::Value;

use super::node::Node;
use super::{header, typed};
use crate::object::{Kind, ObjectId, Resource, entries, items, remove, text};
use crate::problem::Problem;

#[derive(Debug)]
pub struct Manifest {
    pub id: ObjectId,
    pub body: Value,
    pub document: Node,
}

pub fn read(id: ObjectId, mut document: Node, problems: &mut Vec<Problem>) -> Manifest {
    header::labels_and_annotations(&document, problems);
    let metadata = document.take("metadata").unwrap_or_default();
    check_fields(&id.kind, &document, problems);
    // A custom resource may give a null a meaning of its own.
    let mut body = if id.kind.known().is_some() {
        document.to_json_without_nulls()
    } else {
        document.to_json()
    };
    body["metadata"] = metadata.to_json_without_nulls();
    match &id.namespace {
        Some(namespace) => body["metadata"]["namespace"] = (**namespace).into(),
        None => drop(remove(&mut body["metadata"], "namespace")),
    }
    if id.kind == Kind::SECRET && !problems.iter().any(Problem::is_error) {
        fold_string_data(&mut body);
    }
    if let Some(slot) = document.slot("metadata") {
        *slot = metadata;
    }
    Manifest { id, body, document }
}

/// Catches typos before a cluster is asked. For other kinds the API server's strict validation does.
fn check_fields(kind: &Kind, document: &Node, problems: &mut Vec<Problem>) {
    macro_rules! check_as {
        ($($type:ty),*) => {$(
            if kind.group == <$type as k8s_openapi::Resource>::GROUP && kind.name == <$type as k8s_openapi::Resource>::KIND {
                typed::read::<$type>(document, "", problems);
            }
        )*};
    }
    check_as!(
        core::v1::ConfigMap,
        core::v1::Namespace,
        core::v1::PersistentVolumeClaim,
        core::v1::Secret
    );
    check_as!(
        core::v1::Service,
        core::v1::ServiceAccount,
        networking::v1::NetworkPolicy,
        policy::v1::PodDisruptionBudget
    );
    check_as!(
        rbac::v1::ClusterRole,
        rbac::v1::ClusterRoleBinding,
        rbac::v1::Role,
        rbac::v1::RoleBinding
    );
    check_as!(
        apps::v1::DaemonSet,
        apps::v1::Deployment,
        apps::v1::StatefulSet
    );
}

/// The server stores `stringData` as `data`, under no field manager, which would hide drift.
fn fold_string_data(secret: &mut Value) {
    for (key, value) in entries(&remove(secret, "stringData").unwrap_or_default()) {
        secret["data"][key] = BASE64_STANDARD.encode(text(value)).into();
    }
}

/// The kind that a CustomResourceDefinition defines.
pub fn defined_resource(crd: &Value) -> Resource {
    let spec = &crd["spec"];
    let owned = |value: &Value| text(value).to_owned().into();
    Resource {
        kind: Kind {
            group: owned(&spec["group"]),
            name: owned(&spec["names"]["kind"]),
        },
        version: items(&spec["versions"])
            .first()
            .map(|version| owned(&version["name"]))
            .unwrap_or_default(),
        plural: owned(&spec["names"]["plural"]),
        namespaced: spec["scope"] != "Cluster",
    }
}
