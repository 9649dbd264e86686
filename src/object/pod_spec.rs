//! The other objects that a pod's spec names.

use std::collections::BTreeSet;

use serde_json::Value;

use super::id::ObjectId;
use super::json::{entries, items};
use super::kind::Kind;

/// The pod template of a workload or of a PodTemplate. Null for other objects.
pub fn template(body: &Value) -> &Value {
    body.get("template").unwrap_or(&body["spec"]["template"])
}

/// The Secrets and ConfigMaps that the pod mounts or takes variables from.
pub fn data_sources(spec: &Value, namespace: Option<&str>) -> BTreeSet<ObjectId> {
    let mut found = BTreeSet::new();
    visit(spec, namespace, &mut found);
    found
}

/// The Secrets and ConfigMaps that a workload's pods mount or take variables from.
pub fn workload_data_sources(workload: &Value) -> BTreeSet<ObjectId> {
    let namespace = workload["metadata"]["namespace"].as_str();
    data_sources(&workload["spec"]["template"]["spec"], namespace)
}

/// The Secrets and ConfigMaps that the workloads among `bodies` use, less those that are among `bodies` themselves.
pub fn outside_data_sources(bodies: &[Value]) -> Vec<ObjectId> {
    let is_rendered = |id: &ObjectId| {
        bodies
            .iter()
            .any(|body| body["metadata"]["name"] == *id.name && body["kind"] == *id.kind.name)
    };
    let used = bodies.iter().flat_map(workload_data_sources);
    let mut outside: Vec<_> = used.filter(|id| !is_rendered(id)).collect();
    outside.shrink_to_fit();
    outside
}

fn visit(value: &Value, namespace: Option<&str>, found: &mut BTreeSet<ObjectId>) {
    for (field, inner) in entries(value) {
        let kind = match field.as_str() {
            "secret" | "secretRef" | "secretKeyRef" => Some(Kind::SECRET),
            "configMap" | "configMapRef" | "configMapKeyRef" => Some(Kind::CONFIG_MAP),
            _ => None,
        };
        let name = inner["name"].as_str().or(inner["secretName"].as_str());
        if let (Some(kind), Some(name)) = (kind, name) {
            found.insert(ObjectId::new(kind, namespace, name));
        }
        visit(inner, namespace, found);
    }
    for item in items(value) {
        visit(item, namespace, found);
    }
}

/// All that the pod needs in order to start and run: its data, its claims, its pull secrets and its account.
pub fn dependencies(spec: &Value, namespace: Option<&str>) -> BTreeSet<ObjectId> {
    let mut found = data_sources(spec, namespace);
    let mut add = |kind: Kind, name: &Value| {
        if let Some(name) = name.as_str() {
            found.insert(ObjectId::new(kind, namespace, name));
        }
    };
    add(Kind::SERVICE_ACCOUNT, &spec["serviceAccountName"]);
    for secret in items(&spec["imagePullSecrets"]) {
        add(Kind::SECRET, &secret["name"]);
    }
    for volume in items(&spec["volumes"]) {
        add(Kind::CLAIM, &volume["persistentVolumeClaim"]["claimName"]);
        add(Kind::SECRET, &volume["csi"]["nodePublishSecretRef"]["name"]);
    }
    found
}

/// Whether [`dependencies`] may name an object of this kind.
pub fn may_depend_on(kind: &Kind) -> bool {
    [
        Kind::SECRET,
        Kind::CONFIG_MAP,
        Kind::SERVICE_ACCOUNT,
        Kind::CLAIM,
    ]
    .contains(kind)
}
