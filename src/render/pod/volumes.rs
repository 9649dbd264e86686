//! The collector's volumes, and where its container has them.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::definition::Definition;
use crate::definition::spec::MountedConfigMap;
use crate::object::names::{self, CONFIG_VOLUME};
use crate::render::certificates::{self, Side};
use crate::render::meta::Part;

const FOLDER_PREFIX: &str = "configmap-";

pub fn volumes(part: &Part, config: &Value, files: &[&str]) -> Vec<Value> {
    let items: Vec<_> = files
        .iter()
        .map(|file| json!({"key": file, "path": file}))
        .collect();
    let source = json!({"name": config["metadata"]["name"], "items": items});
    let mut volumes = vec![config_volume(CONFIG_VOLUME, source)];
    volumes.extend(users_volumes(part));
    volumes.extend(certificates::volume(part, Side::Client));
    volumes
}

/// Those of `spec.volumes` and `spec.configmaps`.
pub fn users_volumes(part: &Part) -> Vec<Value> {
    let mut volumes: Vec<_> = part
        .spec
        .volumes
        .iter()
        .map(|volume| json!(volume))
        .collect();
    for mounted in &part.spec.configmaps {
        let source = json!({"name": mounted.name});
        volumes.push(config_volume(&volume_name(mounted), source));
    }
    volumes
}

pub fn mounts(part: &Part) -> Vec<Value> {
    let mut mounts = vec![json!({"name": CONFIG_VOLUME, "mountPath": "/conf"})];
    mounts.extend(users_mounts(part));
    mounts.extend(certificates::mount(part));
    mounts
}

pub fn users_mounts(part: &Part) -> Vec<Value> {
    let mut mounts: Vec<_> = part
        .spec
        .volume_mounts
        .iter()
        .map(|mount| json!(mount))
        .collect();
    let named = folders_named_in(part.definition);
    for mounted in &part.spec.configmaps {
        let parent = match mounted.mountpath.trim_matches('/') {
            "" => "/var/conf".to_owned(),
            below => format!("/var/conf/{below}"),
        };
        for folder in folders(mounted, &named) {
            let path = format!("{parent}/{folder}");
            mounts.push(json!({"name": volume_name(mounted), "mountPath": path}));
        }
    }
    mounts
}

/// The operator's folder has dashes for the dots in a ConfigMap's name, and ours keeps them. A definition that names
/// ours needs no other, and a second mount would roll its pods.
fn folders(mounted: &MountedConfigMap, named: &HashSet<&str>) -> Vec<String> {
    let ours = format!("{FOLDER_PREFIX}{}", mounted.name);
    let operators = ours.replace('.', "-");
    if ours == operators || (named.contains(&*ours) && !named.contains(&*operators)) {
        return vec![ours];
    }
    vec![ours, operators]
}

fn folders_named_in(definition: &Definition) -> HashSet<&str> {
    let mut named = HashSet::new();
    let is_separator =
        |letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '-' | '.');
    for part in [&definition.config, definition.written(&[])] {
        part.walk(&mut |node| {
            let words = node.text().unwrap_or_default().split(is_separator);
            named.extend(words.filter(|word| word.starts_with(FOLDER_PREFIX)));
        });
    }
    named
}

pub fn config_volume(name: &str, mut source: Value) -> Value {
    source["defaultMode"] = 0o644.into();
    json!({"name": name, "configMap": source})
}

fn volume_name(mounted: &MountedConfigMap) -> String {
    names::object_name(
        &format!("{FOLDER_PREFIX}{}", mounted.name),
        "",
        names::LABEL_LIMIT,
    )
}

#[cfg(test)]
mod tests {
    use crate::object::{items, text};
    use crate::testing::{body, unit};

    #[test]
    fn a_config_map_is_in_the_folder_that_the_config_names() {
        let dotted = "/var/conf/ca/configmap-root.crt";
        let dashed = "/var/conf/ca/configmap-root-crt";
        for (name, folder, want) in [
            ("root.crt", dashed, vec![dotted, dashed]),
            ("root.crt", dotted, vec![dotted]),
            ("root-crt", dashed, vec![dashed]),
        ] {
            let unit = unit(
                &format!("configmaps: [{{name: {name}, mountpath: /ca}}],"),
                &format!(
                    "exporters: {{otlp: {{endpoint: 'up:1', tls: {{ca_file: {folder}/ca.crt}}}}}}"
                ),
            );
            let pod = &body(&unit, "Deployment", "c")["spec"]["template"]["spec"];
            let mounts = items(&pod["containers"][0]["volumeMounts"]).iter().skip(1);
            let paths: Vec<_> = mounts.map(|mount| text(&mount["mountPath"])).collect();
            assert_eq!(paths, want, "{name} {folder}");
        }
    }
}
