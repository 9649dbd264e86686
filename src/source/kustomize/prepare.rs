//! The changes to the copy that make kustomize treat a collector as it treats a Deployment.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::edit::{self, Edit};
use super::merge_rules::MergeRules;
use super::outline::Outline;
use super::patches::{Findings, Wanted};
use super::text::Text;
use super::{advice, kind_folder};
use crate::definition::Node;
use crate::definition::node::Data;
use crate::definition::yaml::{self, Dialect};
use crate::model::snapshot::{Input, Kustomized};
use crate::problem::Problem;
use crate::source::tree::{join, steps};

/// For the root. Its schema holds for the whole build, and names are rewritten there, at the end.
const KIND_FOLDER: &str = ".otelsync-collector-kind";
/// For a base that sets images or replicas. It has no schema, which is slow to include.
const FIELDS_FOLDER: &str = ".otelsync-collector-fields";

#[derive(Default)]
pub struct Prepared {
    /// Paths in the copy, each with its new content.
    pub files: Vec<(String, String)>,
    pub warnings: Vec<Problem>,
}

/// What changes in a kustomization, or in another file that holds patches.
#[derive(Default)]
struct Rewrite<'a> {
    /// Each patch's text, and what it becomes.
    patches: HashMap<&'a str, String>,
    /// A folder to put first under `resources`.
    resource: Option<String>,
}

/// A build that holds no definition is left as it is.
pub fn prepare(kustomized: &Kustomized, outline: &Outline) -> Result<Prepared, Problem> {
    let mut prepared = Prepared::default();
    let unparsed = outline.unparsed.iter().cloned();
    let unparsed = unparsed.map(|it| it.into_warning().named("kustomize-input"));
    prepared.warnings.extend(unparsed);
    if outline.definitions().next().is_none() {
        return Ok(prepared);
    }
    let their_schema = their_schema(kustomized, outline);
    let parsed_schema = their_schema.map(|(_, input)| parse_schema(input));
    let rules = MergeRules::new(outline, parsed_schema.transpose()?);
    let mut schema = rules.schema();
    // The first schema that kustomize meets is the only one, and it meets the root's before ours.
    if let Some((folder, input)) = their_schema
        && folder == kustomized.root
        && let Some(schema) = schema.take()
    {
        prepared
            .files
            .push((input.copy.clone(), schema.to_string()));
    }
    let configurations = their_configurations(kustomized, outline);
    for (folder, schema) in [(KIND_FOLDER, schema.as_ref()), (FIELDS_FOLDER, None)] {
        let files = kind_folder::files(schema, &configurations).into_iter();
        prepared
            .files
            .extend(files.map(|(path, content)| (join(folder, &path), content)));
    }

    let mut findings = Findings::default();
    for definition in outline.definitions() {
        findings.examine(definition, &rules);
    }
    let mut rewrites = make_edits(&findings.wanted, &mut prepared);
    for (folder, kustomization) in &outline.kustomizations {
        let has = |field| kustomization.node.entry(field).is_some();
        let needed = if *folder == kustomized.root {
            KIND_FOLDER
        } else if has("images") || has("replicas") {
            FIELDS_FOLDER
        } else {
            continue;
        };
        let to_root = "../".repeat(steps(folder).count());
        let rewrite = rewrites.entry(&kustomization.text.copy).or_default();
        rewrite.resource = Some(to_root + needed);
    }
    let inputs = kustomized.inputs.values();
    let inputs: HashMap<_, _> = inputs.map(|input| (input.copy.as_str(), input)).collect();
    for (copy, rewrite) in rewrites {
        let content = rewrite.apply(parse(inputs[copy])?);
        prepared.files.push((copy.to_owned(), content));
    }

    prepared.warnings.extend(findings.warnings);
    prepared.warnings.extend(advice::warnings(outline));
    prepared.warnings.sort();
    prepared.warnings.dedup();
    Ok(prepared)
}

/// Edits whole files, and returns the edited patches that stand within other files.
fn make_edits<'a>(wanted: &'a [Wanted], prepared: &mut Prepared) -> BTreeMap<&'a str, Rewrite<'a>> {
    let mut by_text: BTreeMap<_, Vec<&Wanted>> = BTreeMap::new();
    for one in wanted {
        let text: &Text = &one.text;
        let inline = (!text.is_file()).then_some(text.content.as_str());
        by_text
            .entry((text.copy.as_str(), inline))
            .or_default()
            .push(one);
    }
    let mut rewrites: BTreeMap<_, Rewrite> = BTreeMap::new();
    for ((copy, inline), wanted) in by_text {
        let edits: BTreeSet<Edit> = wanted.iter().map(|one| one.edit.clone()).collect();
        let (edited, made) = edit::apply(&wanted[0].text.content, &edits);
        let made = wanted
            .iter()
            .filter(|one| made.binary_search(&&one.edit).is_ok());
        prepared
            .warnings
            .extend(made.filter_map(|one| one.warning.clone()));
        match inline {
            Some(text) => drop(
                rewrites
                    .entry(copy)
                    .or_default()
                    .patches
                    .insert(text, edited),
            ),
            None => prepared.files.push((copy.to_owned(), edited)),
        }
    }
    rewrites
}

impl Rewrite<'_> {
    /// kustomize turns such a file into JSON before it looks at it, so nothing is lost by writing it so.
    fn apply(&self, documents: Vec<Node>) -> String {
        let mut printed = Vec::new();
        for mut document in documents {
            self.replace_patches(&mut document);
            let mut document = document.to_json();
            if let Some(resource) = &self.resource {
                add_resource(&mut document, resource);
            }
            printed.push(document.to_string());
        }
        printed.join("\n---\n")
    }

    fn replace_patches(&self, document: &mut Node) {
        document.walk_mut(&mut |node| {
            if let Some(edited) = node.text().and_then(|text| self.patches.get(text)) {
                node.data = Data::Text(edited.clone());
            }
        });
        // A transformer's config may be written in place, and holds its patch in turn.
        let transformers = document.get_mut("transformers").map(|list| &mut list.data);
        let Some(Data::List(entries)) = transformers else {
            return;
        };
        let within = Self {
            patches: self.patches.clone(),
            resource: None,
        };
        for entry in entries {
            let text = entry.text().filter(|text| text.contains("patch:"));
            let parsed = text.map(|text| yaml::parse(text.as_bytes(), Dialect::Kubernetes));
            if let Some(Ok(configs)) = parsed {
                entry.data = Data::Text(within.apply(configs));
            }
        }
    }
}

fn add_resource(kustomization: &mut Value, resource: &str) {
    let Some(fields) = kustomization.as_object_mut() else {
        return;
    };
    // `openapi: {version: …}` can only name the one built-in schema, but would shut ours out.
    if fields.get("openapi").is_some_and(|it| it["path"].is_null()) {
        fields.remove("openapi");
    }
    let resources = fields.entry("resources").or_insert(Value::Null);
    if resources.is_null() {
        *resources = Value::Array(Vec::new());
    }
    if let Some(resources) = resources.as_array_mut() {
        resources.insert(0, resource.into());
    }
}

fn parse(input: &Input) -> Result<Vec<Node>, Problem> {
    yaml::parse(&input.bytes, Dialect::Kubernetes).map_err(|problem| problem.in_file(&input.shown))
}

/// The first file that is named under `openapi`, after the folder of the kustomization that names it.
fn their_schema<'a>(
    kustomized: &'a Kustomized,
    outline: &'a Outline,
) -> Option<(&'a str, &'a Input)> {
    outline
        .kustomizations
        .iter()
        .find_map(|(folder, kustomization)| {
            let path = kustomization.node.dig(&["openapi", "path"]).text()?;
            Some((folder.as_str(), kustomized.inputs.get(&join(folder, path))?))
        })
}

fn parse_schema(input: &Input) -> Result<Value, Problem> {
    let document = parse(input)?.into_iter().next().unwrap_or_default();
    let definitions = document.get("definitions");
    if !document.is_map() || !(definitions.is_map() || definitions.is_null()) {
        let problem = Problem::error("this is not an OpenAPI document").in_file(&input.shown);
        return Err(problem.fix("write a map that has `definitions`"));
    }
    Ok(document.to_json())
}

/// One that doesn't parse is left for kustomize to report.
fn their_configurations(kustomized: &Kustomized, outline: &Outline) -> Vec<Node> {
    let mut configurations = Vec::new();
    for (folder, kustomization) in &outline.kustomizations {
        let entries = kustomization.node.get("configurations").items().iter();
        let paths = entries.filter_map(Node::text);
        let inputs = paths.filter_map(|path| kustomized.inputs.get(&join(folder, path)));
        configurations.extend(inputs.flat_map(|input| parse(input).unwrap_or_default()));
    }
    configurations
}
