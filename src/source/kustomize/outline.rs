//! Which documents write to which object, and in what order. kustomize doesn't tell, so its steps are followed here.

use std::rc::Rc;

use super::fields::KINDS;
use super::patch_target::{Identity, text};
use super::text::Text;
use crate::definition::header::COLLECTOR_KIND;
use crate::definition::lines::Lines;
use crate::definition::yaml::{self, Dialect};
use crate::definition::{Node, size};
use crate::model::snapshot::{Input, Kustomized};
use crate::problem::Problem;
use crate::source::limits::Budget;
use crate::source::tree::join;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Kustomization,
    Resource,
    /// An entry of `configMapGenerator` or `secretGenerator`.
    Generator,
    MergePatch,
    /// A list of RFC 6902 operations.
    JsonPatch,
}

pub struct Document {
    pub text: Rc<Text>,
    pub node: Node,
    pub role: Role,
}

#[derive(Clone)]
pub struct Object {
    pub identity: Identity,
    /// What brought it in, and then each patch.
    pub writers: Vec<Rc<Document>>,
    /// The kustomizations that transform it, innermost first.
    pub kustomizations: Vec<Rc<Document>>,
    /// Whether a hash of its content is added to its name.
    pub is_hashed: bool,
}

impl Object {
    fn new(kind: &str, metadata: &Node, writer: Rc<Document>) -> Self {
        Self {
            identity: Identity::new(kind, metadata),
            writers: vec![writer],
            kustomizations: Vec::new(),
            is_hashed: false,
        }
    }

    pub fn is_collector(&self) -> bool {
        self.identity.kind == COLLECTOR_KIND
    }
}

#[derive(Default)]
pub struct Outline {
    pub objects: Vec<Object>,
    /// Each kustomization with its folder, in the order in which kustomize opens them.
    pub kustomizations: Vec<(String, Rc<Document>)>,
    /// Patches that name an object which isn't there.
    pub stray_patches: Vec<Rc<Document>>,
    /// What doesn't parse is left out, as kustomize may still take it.
    pub unparsed: Vec<Problem>,
}

impl Outline {
    pub fn of(kustomized: &Kustomized) -> Result<Self, Problem> {
        let mut walk = Walk {
            kustomized,
            outline: Self::default(),
            open: Vec::new(),
            budget: Budget::default(),
        };
        let objects = walk.folder(&kustomized.root, Vec::new())?;
        Ok(Self {
            objects,
            ..walk.outline
        })
    }

    /// The objects of our kinds.
    pub fn definitions(&self) -> impl Iterator<Item = &Object> {
        let objects = self.objects.iter();
        objects.filter(|object| KINDS.contains(&&*object.identity.kind))
    }

    pub fn collectors(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.is_collector())
    }
}

struct Walk<'a> {
    kustomized: &'a Kustomized,
    outline: Outline,
    /// The folders that lead to the present one. A circle is left for kustomize to report.
    open: Vec<&'a str>,
    budget: Budget,
}

/// Where a document that names patches stands.
struct Holder<'a> {
    folder: &'a str,
    text: &'a Text,
    lines: Lines<'a>,
}

impl<'a> Holder<'a> {
    fn new(folder: &'a str, text: &'a Text) -> Self {
        let lines = Lines::new(&text.content);
        Self {
            folder,
            text,
            lines,
        }
    }
}

impl<'a> Walk<'a> {
    fn input(&self, folder: &str, entry: &Node) -> Option<&'a Input> {
        self.kustomized.inputs.get(&join(folder, entry.text()?))
    }

    /// What the kustomization at `path` makes. A component starts from the `objects` of the one that names it.
    fn folder(&mut self, path: &str, mut objects: Vec<Object>) -> Result<Vec<Object>, Problem> {
        let Some(input) = self.kustomized.inputs.get(path) else {
            return Ok(objects);
        };
        let folder = input.folder.as_deref();
        let Some(folder) = folder.filter(|folder| !self.open.contains(folder)) else {
            return Ok(objects);
        };
        let documents = self.parse(Text::of_file(input), Role::Kustomization)?;
        let Some(kustomization) = documents.first() else {
            return Ok(objects);
        };
        let opened = (folder.to_owned(), kustomization.clone());
        self.outline.kustomizations.push(opened);
        self.open.push(folder);
        let entries = |field| kustomization.node.get(field).items();
        for entry in entries("resources").iter().chain(entries("bases")) {
            objects.extend(self.resource(folder, entry)?);
        }
        generate(kustomization, &mut objects);
        for entry in entries("components") {
            objects = self.folder(&join(folder, text(entry)), objects)?;
        }
        self.transform(folder, kustomization, &mut objects)?;
        self.open.pop();
        Ok(objects)
    }

    fn resource(&mut self, folder: &str, entry: &Node) -> Result<Vec<Object>, Problem> {
        let Some(input) = self.input(folder, entry) else {
            return Ok(Vec::new());
        };
        if input.folder.is_some() {
            return self.folder(&join(folder, text(entry)), Vec::new());
        }
        let documents = self.parse(Text::of_file(input), Role::Resource)?;
        let object = |document: &Rc<Document>| {
            let kind = text(document.node.get("kind"));
            Object::new(kind, document.node.get("metadata"), document.clone())
        };
        Ok(documents.iter().map(object).collect())
    }

    fn transform(
        &mut self,
        folder: &str,
        kustomization: &Rc<Document>,
        objects: &mut Vec<Object>,
    ) -> Result<(), Problem> {
        let holder = Holder::new(folder, &kustomization.text);
        let entries = |field| kustomization.node.get(field).items();
        for entry in entries("patchesStrategicMerge")
            .iter()
            .chain(entries("patches"))
        {
            self.patch(&holder, entry, objects)?;
        }
        for object in objects.iter_mut() {
            rename(&mut object.identity, &kustomization.node);
            object.kustomizations.push(kustomization.clone());
        }
        for entry in entries("patchesJson6902") {
            self.patch(&holder, entry, objects)?;
        }
        for entry in entries("transformers") {
            for config in self.transformer_configs(&holder, entry)? {
                self.patch_by_transformer(folder, &config, objects)?;
            }
        }
        Ok(())
    }

    /// `entry` names a file or a folder, or is itself a config.
    fn transformer_configs(
        &mut self,
        holder: &Holder,
        entry: &Node,
    ) -> Result<Vec<Rc<Document>>, Problem> {
        if self.input(holder.folder, entry).is_none()
            && let Some(inline) = holder.text.within(&holder.lines, entry)
        {
            return self.parse(inline, Role::Resource);
        }
        let configs = self.resource(holder.folder, entry)?.into_iter();
        Ok(configs.map(|config| config.writers[0].clone()).collect())
    }

    /// The config of a built-in transformer that patches has the fields of an entry of `patches`, or lists `paths`.
    fn patch_by_transformer(
        &mut self,
        folder: &str,
        config: &Document,
        objects: &mut Vec<Object>,
    ) -> Result<(), Problem> {
        if text(config.node.get("kind")).starts_with("Patch") {
            let holder = Holder::new(folder, &config.text);
            let paths = config.node.get("paths").items().iter();
            for entry in paths.chain([&config.node]) {
                self.patch(&holder, entry, objects)?;
            }
        }
        Ok(())
    }

    /// `entry` is a path, a patch, or a map that has one of them and perhaps a `target`.
    fn patch(
        &mut self,
        holder: &Holder,
        entry: &Node,
        objects: &mut Vec<Object>,
    ) -> Result<(), Problem> {
        let (path, inline) = if entry.is_map() {
            (entry.get("path"), entry.get("patch"))
        } else {
            (entry, entry)
        };
        let file = self.input(holder.folder, path).map(Text::of_file);
        let Some(patch_text) = file.or_else(|| holder.text.within(&holder.lines, inline)) else {
            return Ok(());
        };
        for patch in self.parse(patch_text, Role::MergePatch)? {
            if !apply(&patch, entry.get("target"), objects) {
                self.outline.stray_patches.push(patch);
            }
        }
        Ok(())
    }

    fn parse(&mut self, text: Text, role: Role) -> Result<Vec<Rc<Document>>, Problem> {
        let locate = |problem: Problem| {
            let at = problem.position();
            text.locate(problem, at)
        };
        self.budget.spend(1, text.content.len(), self.open.len())?;
        // kustomize would expand aliases without a limit.
        size::check_file(&text.content).map_err(locate)?;
        let mut nodes = match yaml::parse(text.content.as_bytes(), Dialect::Collector) {
            Ok(nodes) => nodes,
            Err(problem) => {
                self.outline.unparsed.push(locate(problem));
                Vec::new()
            }
        };
        if role == Role::Resource {
            nodes = nodes
                .into_iter()
                .flat_map(crate::definition::unlist)
                .collect();
        }
        self.budget.spend(nodes.len(), 0, 0)?;
        let text = Rc::new(text);
        let document = |node: Node| {
            let is_operations = role == Role::MergePatch && !node.items().is_empty();
            Rc::new(Document {
                text: text.clone(),
                role: if is_operations { Role::JsonPatch } else { role },
                node,
            })
        };
        Ok(nodes.into_iter().map(document).collect())
    }
}

fn generate(kustomization: &Document, objects: &mut Vec<Object>) {
    let turns_hash_off = |options: &Node| options.get("disableNameSuffixHash").to_json() == true;
    let hashes = !turns_hash_off(kustomization.node.get("generatorOptions"));
    for (field, kind) in [
        ("configMapGenerator", "ConfigMap"),
        ("secretGenerator", "Secret"),
    ] {
        for entry in kustomization.node.get(field).items() {
            let writer = Rc::new(Document {
                text: kustomization.text.clone(),
                node: entry.clone(),
                role: Role::Generator,
            });
            let mut generated = Object::new(kind, entry, writer);
            generated.is_hashed = hashes && !turns_hash_off(entry.get("options"));
            if !matches!(text(entry.get("behavior")), "merge" | "replace") {
                objects.push(generated);
                continue;
            }
            let is_meant = |object: &&mut Object| object.identity.has_been(&generated.identity);
            if let Some(earlier) = objects.iter_mut().find(is_meant) {
                earlier.is_hashed &= generated.is_hashed;
                earlier.writers.extend(generated.writers);
            }
        }
    }
}

fn rename(identity: &mut Identity, kustomization: &Node) {
    let is_namespace = identity.kind == "Namespace";
    if let Some(namespace) = kustomization.get("namespace").text() {
        identity.namespaces.push(namespace.to_owned());
        if is_namespace {
            identity.names.push(namespace.to_owned());
        }
    }
    let prefix = text(kustomization.get("namePrefix"));
    let suffix = text(kustomization.get("nameSuffix"));
    if !is_namespace && (prefix, suffix) != ("", "") {
        let name = format!("{prefix}{}{suffix}", identity.name());
        identity.names.push(name);
    }
}

/// Notes `patch` on the objects that it is for. False if it names one, and that isn't there.
fn apply(patch: &Rc<Document>, target: &Node, objects: &mut Vec<Object>) -> bool {
    let named = Identity::new(text(patch.node.get("kind")), patch.node.get("metadata"));
    let is_meant = |identity: &Identity| {
        if target.is_map() {
            identity.may_be(target)
        } else {
            identity.has_been(&named)
        }
    };
    let deletes = text(patch.node.get("$patch")) == "delete";
    let has_selector = target.entries().any(|(key, _)| key.ends_with("Selector"));
    let mut is_found = target.is_map();
    objects.retain_mut(|object| {
        if !is_meant(&object.identity) {
            return true;
        }
        is_found = true;
        object.writers.push(patch.clone());
        for operation in patch.node.items() {
            let value = operation.get("value").text().map(str::to_owned);
            match text(operation.get("path")) {
                "/metadata/name" => object.identity.names.extend(value),
                "/metadata/namespace" => object.identity.namespaces.extend(value),
                _ => {}
            }
        }
        // A selector may spare it.
        !deletes || has_selector
    });
    is_found
}
