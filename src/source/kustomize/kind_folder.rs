//! A kustomization that makes no object, and tells kustomize of our kind when it is named under `resources`.

use serde_json::{Value, json};

use super::fields::{self, IMAGES, REPLICAS};
use super::patch_target::text;
use crate::definition::Node;
use crate::definition::header::COLLECTOR_KIND;
use crate::object::kind::OPERATOR_GROUP;

pub const VERSIONS: [&str; 2] = ["v1alpha1", "v1beta1"];
pub const KINDS_EXTENSION: &str = "x-kubernetes-group-version-kind";
pub const STRATEGY_EXTENSION: &str = "x-kubernetes-patch-strategy";
pub const KEY_EXTENSION: &str = "x-kubernetes-patch-merge-key";

const BUILT_IN_KINDS: &str = "\
# A schema of one's own takes the place of Kubernetes', unless a patch has made kustomize load that already.
configMapGenerator:
  - name: unused
patches:
  - patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: unused}, $patch: delete}'
";

/// The folder with all merge rules, for a `kustomize build` that we don't run.
pub fn for_users() -> Vec<(String, String)> {
    let lists = fields::keyed_lists();
    let keys = lists.iter().map(|(list, keys)| (list.as_str(), keys[0]));
    let mut schema = json!({"definitions": {}});
    define(&mut schema, &VERSIONS, keys);
    files(Some(&schema), &[])
}

/// Each file's path and content. `configurations` are the user's own.
pub fn files(schema: Option<&Value>, configurations: &[Node]) -> Vec<(String, String)> {
    let mut kustomization = "configurations: [fields.json]\n".to_owned();
    let mut files = vec![(
        "fields.json",
        format!("{:#}\n", field_specs(configurations)),
    )];
    if let Some(schema) = schema {
        kustomization += "resources: [built-in-kinds, schema]\n";
        files.extend([
            ("built-in-kinds/kustomization.yaml", BUILT_IN_KINDS.into()),
            (
                "schema/kustomization.yaml",
                "openapi: {path: schema.json}\n".into(),
            ),
            ("schema/schema.json", format!("{schema:#}\n")),
        ]);
    }
    files.push(("kustomization.yaml", kustomization));
    let files = files.into_iter();
    files
        .map(|(path, content)| (path.into(), content))
        .collect()
}

/// Adds our kind to an OpenAPI document, with the merge key of each list in `keys`.
pub fn define<'a>(
    schema: &mut Value,
    versions: &[&str],
    keys: impl Iterator<Item = (&'a str, &'a str)>,
) {
    let kind =
        |version| json!({"group": OPERATOR_GROUP, "version": version, "kind": COLLECTOR_KIND});
    let mut definition = json!({KINDS_EXTENSION: versions.iter().map(kind).collect::<Value>()});
    for (list, key) in keys {
        let mut field = &mut definition;
        let mut start = 0;
        for step in list.split('/') {
            if start > 0 && fields::is_container_list(&list[..start - 1]) {
                field["type"] = "array".into();
                field = &mut field["items"];
            }
            field = &mut field["properties"][step];
            start += step.len() + 1;
        }
        field["type"] = "array".into();
        field["items"]["type"] = "object".into();
        field[STRATEGY_EXTENSION] = "merge".into();
        field[KEY_EXTENSION] = key.into();
    }
    schema["definitions"][format!("otelsync.{COLLECTOR_KIND}")] = definition;
}

fn field_specs(configurations: &[Node]) -> Value {
    let spec = |section: &str, path: &str, create: bool| {
        // kustomize refuses two entries for one path that differ in `create`.
        let mut theirs = configurations.iter().flat_map(|file| {
            let entries = file.get(section).items().iter();
            entries.flat_map(|entry| entry.get("fieldSpecs").items().iter().chain([entry]))
        });
        let same = theirs.find(|entry| {
            let kind = text(entry.get("kind"));
            text(entry.get("path")) == path && ["", COLLECTOR_KIND].contains(&kind)
        });
        let create = same.map_or(create, |entry| entry.get("create").to_json() == true);
        json!({"kind": COLLECTOR_KIND, "path": path, "create": create})
    };
    let reference = |(kind, path): (&str, String)| json!({"kind": kind, "version": "v1", "fieldSpecs": [spec("nameReference", &path, false)]});
    json!({
        "images": IMAGES.map(|path| spec("images", path, false)),
        "replicas": [spec("replicas", REPLICAS, true)],
        "nameReference": fields::references().into_iter().map(reference).collect::<Value>(),
    })
}
