//! A kustomization that makes no object, and tells kustomize of our kinds when it is named under `resources`.

use serde_json::{Value, json};

use super::fields::{self, ALLOCATOR, ALLOCATOR_LABEL, KINDS, REPLICAS};
use super::patch_target::text;
use crate::definition::Node;
use crate::definition::header::COLLECTOR_KIND;
use crate::object::kind::OPERATOR_GROUP;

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
    let mut schema = json!({"definitions": {}});
    for kind in KINDS {
        let lists = fields::keyed_lists(kind);
        let keys = lists.iter().map(|(list, keys)| (list.as_str(), keys[0]));
        define(&mut schema, kind, fields::api_of(kind).1, keys);
    }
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

/// Adds one of our kinds to an OpenAPI document, with the merge key of each list in `keys`.
pub fn define<'a>(
    schema: &mut Value,
    kind: &str,
    versions: &[&str],
    keys: impl Iterator<Item = (&'a str, &'a str)>,
) {
    let (group, _) = fields::api_of(kind);
    let in_version = |version| json!({"group": group, "version": version, "kind": kind});
    let mut definition =
        json!({KINDS_EXTENSION: Value::from_iter(versions.iter().map(in_version))});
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
    schema["definitions"][format!("otelsync.{kind}")] = definition;
}

fn field_specs(configurations: &[Node]) -> Value {
    let spec = |section: &str, kind: &str, path: &str, create: bool| {
        // kustomize refuses two entries for one path that differ in `create`.
        let mut theirs = configurations.iter().flat_map(|file| {
            let entries = file.get(section).items().iter();
            entries.flat_map(|entry| entry.get("fieldSpecs").items().iter().chain([entry]))
        });
        let same = theirs.find(|entry| {
            text(entry.get("path")) == path && ["", kind].contains(&text(entry.get("kind")))
        });
        let create = same.map_or(create, |entry| entry.get("create").to_json() == true);
        json!({"kind": kind, "path": path, "create": create})
    };
    let label = spec("nameReference", COLLECTOR_KIND, ALLOCATOR_LABEL, false);
    let mut references =
        vec![json!({"kind": ALLOCATOR, "group": OPERATOR_GROUP, "fieldSpecs": [label]})];
    let mut images = Vec::new();
    for kind in KINDS {
        for path in fields::images(kind) {
            images.push(spec("images", kind, &path, false));
        }
        for (named, path) in fields::references(kind) {
            let field = spec("nameReference", kind, &path, false);
            references.push(json!({"kind": named, "version": "v1", "fieldSpecs": [field]}));
        }
    }
    json!({
        "images": images,
        // An allocator often has its collector's name, and seldom its count.
        "replicas": [spec("replicas", COLLECTOR_KIND, REPLICAS, true)],
        "nameReference": references,
    })
}
