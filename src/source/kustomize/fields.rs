//! The fields of a collector's definition that kustomize must know of. Paths are spelt as kustomize spells them.

use crate::definition::Node;

pub const IMAGES: [&str; 3] = [
    "spec/image",
    "spec/targetAllocator/image",
    // kustomize finds `initContainers` and image volumes by itself.
    "spec/additionalContainers[]/image",
];
pub const REPLICAS: &str = "spec/replicas";
pub const MOUNTED_CONFIG_MAPS: &str = "spec/configmaps/name";

const OTHER_CONTAINERS: [&str; 2] = ["spec/initContainers", "spec/additionalContainers"];

/// The lists that a patch merges into, as it does in a Pod. Each has the fields that can tell its items apart, best first.
pub fn keyed_lists() -> Vec<(String, &'static [&'static str])> {
    let own: [(&str, &[&str]); 12] = [
        ("env", &["name"]),
        ("volumes", &["name"]),
        ("volumeMounts", &["mountPath"]),
        ("ports", &["name", "port"]),
        ("configmaps", &["name"]),
        ("initContainers", &["name"]),
        ("additionalContainers", &["name"]),
        ("imagePullSecrets", &["name"]),
        ("hostAliases", &["ip"]),
        ("topologySpreadConstraints", &["topologyKey"]),
        ("targetAllocator/env", &["name"]),
        (
            "targetAllocator/topologySpreadConstraints",
            &["topologyKey"],
        ),
    ];
    let of_container: [(&str, &[&str]); 4] = [
        ("env", &["name"]),
        ("ports", &["containerPort"]),
        ("volumeMounts", &["mountPath"]),
        ("volumeDevices", &["devicePath"]),
    ];
    let mut lists = Vec::from(own.map(|(list, keys)| (format!("spec/{list}"), keys)));
    for container in OTHER_CONTAINERS {
        lists.extend(of_container.map(|(list, keys)| (format!("{container}/{list}"), keys)));
    }
    lists
}

pub fn is_container_list(path: &str) -> bool {
    OTHER_CONTAINERS.contains(&path)
}

/// The fields that hold another object's name, each after that object's kind.
pub fn references() -> Vec<(&'static str, String)> {
    const TLS: &str = "targetAllocator/mtls/tls";
    let own = [
        ("Secret", "volumes/secret/secretName"),
        ("Secret", "volumes/projected/sources/secret/name"),
        ("Secret", "volumes/csi/nodePublishSecretRef/name"),
        ("Secret", "imagePullSecrets/name"),
        ("Secret", "ingress/tls/secretName"),
        ("ConfigMap", "volumes/configMap/name"),
        ("ConfigMap", "volumes/projected/sources/configMap/name"),
        ("ConfigMap", "configmaps/name"),
        ("ServiceAccount", "serviceAccount"),
        ("ServiceAccount", "targetAllocator/serviceAccount"),
        ("Service", "serviceName"),
        (
            "PersistentVolumeClaim",
            "volumes/persistentVolumeClaim/claimName",
        ),
        ("StorageClass", "volumeClaimTemplates/spec/storageClassName"),
        ("PriorityClass", "priorityClassName"),
        ("IngressClass", "ingress/ingressClassName"),
    ];
    let of_tls = [
        ("ConfigMap", "certificateAuthorityCertificate/configMap"),
        ("Secret", "certificateAuthorityCertificate/secret"),
        ("Secret", "clientCertificate/certificateSecret"),
        ("Secret", "clientCertificate/keySecret"),
        ("Secret", "serverCertificate/certificateSecret"),
        ("Secret", "serverCertificate/keySecret"),
    ];
    let of_env = [
        ("Secret", "env/valueFrom/secretKeyRef"),
        ("ConfigMap", "env/valueFrom/configMapKeyRef"),
    ];
    let of_env_from = [
        ("Secret", "envFrom/secretRef"),
        ("ConfigMap", "envFrom/configMapRef"),
    ];
    let mut references = Vec::from(own.map(|(kind, path)| (kind, format!("spec/{path}"))));
    let mut add = |parent: &str, fields: &[(&'static str, &str)]| {
        for (kind, field) in fields {
            references.push((kind, format!("{parent}/{field}/name")));
        }
    };
    add(&format!("spec/{TLS}"), &of_tls);
    add("spec/targetAllocator", &of_env);
    for container in ["spec"].into_iter().chain(OTHER_CONTAINERS) {
        add(container, &of_env);
        add(container, &of_env_from);
    }
    references
}

/// The values at `path`. A list on the way stands for each of its items.
pub fn values_at<'a>(document: &'a Node, path: &str) -> Vec<&'a Node> {
    let mut found = vec![document];
    for step in path.split('/') {
        let parents = found.into_iter();
        let parents = parents.flat_map(|node| node.items().iter().chain([node]));
        found = parents.filter_map(|node| node.entry(step)).collect();
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// What the schema of a definition says of `schema`, or of its items if it is a list.
    fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
        let reference = schema["$ref"].as_str();
        let inner = reference
            .and_then(|pointer| root.pointer(&pointer[1..]))
            .or(schema["anyOf"].get(0))
            .or(schema["allOf"].get(0))
            .or(schema.get("items"));
        inner.map_or(schema, |inner| resolve(root, inner))
    }

    #[test]
    fn every_path_is_a_field_of_a_definition() {
        let root = crate::definition::schema::of_all_kinds();
        let mut paths = vec![REPLICAS.to_owned(), MOUNTED_CONFIG_MAPS.to_owned()];
        paths.extend(IMAGES.map(|path| path.replace("[]", "")));
        paths.extend(references().into_iter().map(|(_, path)| path));
        for (list, keys) in keyed_lists() {
            paths.extend(keys.iter().map(|key| format!("{list}/{key}")));
        }
        for path in paths {
            let field = path.split('/').fold(&root, |schema, step| {
                resolve(&root, &schema["properties"][step])
            });
            assert!(!field.is_null(), "{path}");
        }
    }
}
