//! The lists of a collector's `spec` whose items have a key, by which layers and kustomize's patches merge them.

pub const OTHER_CONTAINERS: [&str; 2] = ["spec/initContainers", "spec/additionalContainers"];

/// Each path, with the fields that can tell the list's items apart, best first.
pub fn of_collector() -> Vec<(String, &'static [&'static str])> {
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
