//! The fields of a definition that kustomize must know of. Paths are spelt as kustomize spells them.

use crate::definition::Node;
use crate::definition::allocator_kind::{ALLOCATOR_FIELDS, POD_FIELDS};
use crate::definition::header::{COLLECTOR_KIND, LAYER_KIND};
use crate::definition::instrumentation::field_of;
use crate::definition::keyed_lists::{self, OTHER_CONTAINERS};
use crate::object::injection::Payload;
use crate::object::kind::{OPERATOR_GROUP, OWN_GROUP};

const INSTRUMENTATION: &str = "Instrumentation";
pub const ALLOCATOR: &str = "TargetAllocator";
pub const KINDS: [&str; 4] = [COLLECTOR_KIND, INSTRUMENTATION, ALLOCATOR, LAYER_KIND];
/// Where a collector names its `TargetAllocator`.
pub const ALLOCATOR_LABEL: &str = r"metadata/labels/opentelemetry.io\/target-allocator";

const IMAGES: [&str; 3] = [
    "spec/image",
    "spec/targetAllocator/image",
    // kustomize finds `initContainers` and image volumes by itself.
    "spec/additionalContainers[]/image",
];
pub const REPLICAS: &str = "spec/replicas";
pub const MOUNTED_CONFIG_MAPS: &str = "spec/configmaps/name";

const OF_ENV: [(&str, &str); 2] = [
    ("Secret", "env/valueFrom/secretKeyRef"),
    ("ConfigMap", "env/valueFrom/configMapKeyRef"),
];

/// The group of one of [`KINDS`], and its versions.
pub fn api_of(kind: &str) -> (&'static str, &'static [&'static str]) {
    match kind {
        LAYER_KIND => (OWN_GROUP, &["v1"]),
        _ => (OPERATOR_GROUP, &["v1alpha1", "v1beta1"]),
    }
}

/// The sections of an Instrumentation's languages.
fn sections() -> impl Iterator<Item = String> {
    let with_agents = Payload::languages().filter(|it| *it != Payload::Sdk);
    with_agents.map(|language| format!("spec/{}", field_of(language)))
}

/// Where a `TargetAllocator` has what a collector has at `path`, if it has that.
fn in_allocator(path: &str) -> Option<String> {
    let (fields, below): (&[&str], _) = match path.strip_prefix("spec/targetAllocator/") {
        Some(below) => (&ALLOCATOR_FIELDS, below),
        None => (&POD_FIELDS, path.strip_prefix("spec/")?),
    };
    let field = below.split(['/', '[']).next()?;
    fields.contains(&field).then(|| format!("spec/{below}"))
}

pub fn images(kind: &str) -> Vec<String> {
    match kind {
        INSTRUMENTATION => sections()
            .chain(["spec/java/extensions[]".to_owned()])
            .map(|parent| format!("{parent}/image"))
            .collect(),
        ALLOCATOR => IMAGES.into_iter().filter_map(in_allocator).collect(),
        _ => IMAGES.map(str::to_owned).into(),
    }
}

/// The lists that a patch merges into, as it does in a Pod. Each has the fields that can tell its items apart, best first.
pub fn keyed_lists(kind: &str) -> Vec<(String, &'static [&'static str])> {
    match kind {
        INSTRUMENTATION => sections()
            .chain(["spec".to_owned()])
            .map(|parent| format!("{parent}/env"))
            .chain(["spec/apacheHttpd/attrs", "spec/nginx/attrs"].map(str::to_owned))
            .map(|list| (list, &["name"][..]))
            .collect(),
        ALLOCATOR => keyed_lists::of_collector()
            .into_iter()
            .filter_map(|(list, keys)| Some((in_allocator(&list)?, keys)))
            .collect(),
        _ => keyed_lists::of_collector(),
    }
}

pub fn is_container_list(path: &str) -> bool {
    OTHER_CONTAINERS.contains(&path)
}

/// The fields that hold another object's name, each after that object's kind.
pub fn references(kind: &str) -> Vec<(&'static str, String)> {
    match kind {
        INSTRUMENTATION => {
            let mut references = vec![
                ("Secret", "spec/exporter/tls/secretName".to_owned()),
                ("ConfigMap", "spec/exporter/tls/configMapName".to_owned()),
            ];
            for parent in sections().chain(["spec".to_owned()]) {
                references
                    .extend(OF_ENV.map(|(kind, field)| (kind, format!("{parent}/{field}/name"))));
            }
            references
        }
        ALLOCATOR => references_of_collector()
            .into_iter()
            .filter_map(|(kind, path)| Some((kind, in_allocator(&path)?)))
            .collect(),
        _ => references_of_collector(),
    }
}

fn references_of_collector() -> Vec<(&'static str, String)> {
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
    add("spec/targetAllocator", &OF_ENV);
    for container in ["spec"].into_iter().chain(OTHER_CONTAINERS) {
        add(container, &OF_ENV);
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
        for (index, kind) in KINDS.into_iter().enumerate() {
            let case = &root["allOf"][index];
            assert_eq!(case["if"]["properties"]["kind"]["const"], kind);
            let mut paths = Vec::from_iter(images(kind).iter().map(|path| path.replace("[]", "")));
            if kind == COLLECTOR_KIND {
                paths.extend([REPLICAS, MOUNTED_CONFIG_MAPS].map(str::to_owned));
            }
            paths.extend(references(kind).into_iter().map(|(_, path)| path));
            for (list, keys) in keyed_lists(kind) {
                paths.extend(keys.iter().map(|key| format!("{list}/{key}")));
            }
            for path in paths {
                let is_field_of = |start: &Value| {
                    let field = path.split('/').fold(start, |schema, step| {
                        resolve(&root, &schema["properties"][step])
                    });
                    !field.is_null()
                };
                assert!(
                    is_field_of(&root) || is_field_of(&case["then"]),
                    "{kind}: {path}"
                );
            }
        }
    }
}
