//! Plain Kubernetes objects beside the definitions.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use k8s_openapi::api::{apps, core, networking, policy, rbac};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::node::Node;
use super::{header, typed};
use crate::object::{Kind, ObjectId, Resource, entries, remove, text};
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
        None => {
            remove(&mut body["metadata"], "namespace");
        }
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
    let check = match kind.known().map(|known| &*known.kind.name) {
        Some("ClusterRole") => check_as::<rbac::v1::ClusterRole>,
        Some("ClusterRoleBinding") => check_as::<rbac::v1::ClusterRoleBinding>,
        Some("ConfigMap") => check_as::<core::v1::ConfigMap>,
        Some("DaemonSet") => check_as::<apps::v1::DaemonSet>,
        Some("Deployment") => check_as::<apps::v1::Deployment>,
        Some("Namespace") => check_as::<core::v1::Namespace>,
        Some("NetworkPolicy") => check_as::<networking::v1::NetworkPolicy>,
        Some("PersistentVolumeClaim") => check_as::<core::v1::PersistentVolumeClaim>,
        Some("PodDisruptionBudget") => check_as::<policy::v1::PodDisruptionBudget>,
        Some("Role") => check_as::<rbac::v1::Role>,
        Some("RoleBinding") => check_as::<rbac::v1::RoleBinding>,
        Some("Secret") => check_as::<core::v1::Secret>,
        Some("Service") => check_as::<core::v1::Service>,
        Some("ServiceAccount") => check_as::<core::v1::ServiceAccount>,
        Some("StatefulSet") => check_as::<apps::v1::StatefulSet>,
        _ => return,
    };
    check(document, problems);
}

fn check_as<T>(document: &Node, problems: &mut Vec<Problem>)
where
    T: DeserializeOwned + Serialize + JsonSchema,
{
    typed::read::<T>(document, "", problems);
}

/// The server stores `stringData` as `data`, under no field manager, which would hide drift.
fn fold_string_data(secret: &mut Value) {
    let string_data = remove(secret, "stringData").unwrap_or_default();
    for (key, value) in entries(&string_data) {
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
        version: owned(&spec["versions"][0]["name"]),
        plural: owned(&spec["names"]["plural"]),
        namespaced: spec["scope"] != "Cluster",
    }
}
