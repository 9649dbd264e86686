//! Files to typed definitions and plain manifests, or to located errors.

pub mod allocator;
pub mod allocator_kind;
mod collector;
pub mod config_keys;
mod document;
mod entry;
pub mod guard;
pub mod header;
pub mod inherited;
pub mod instrumentation;
mod instrumentation_checks;
pub mod keyed_lists;
pub mod layer;
pub mod lines;
pub mod manifest;
pub mod node;
mod pasted;
mod pod_checks;
pub mod schema;
mod shared;
pub mod silence;
pub mod size;
pub mod sops;
pub mod spec;
mod spec_checks;
pub mod typed;
mod v1alpha1;
pub mod vars;
pub mod yaml;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::allocator_kind::TargetAllocator;
pub use self::collector::Definition;
pub use self::entry::{Content, Entry, Injected, Shared};
use self::header::Class;
pub use self::instrumentation::Instrumentation;
pub use self::instrumentation_checks::LONGEST_VARIABLE;
use self::layer::admission::Admission;
use self::layer::{Layer, Library};
use self::lines::Lines;
pub use self::manifest::Manifest;
pub use self::node::Node;
pub use self::silence::Silenced;
use self::size::Size;
use self::sops::{AgeKeys, Opener};
use crate::model::snapshot::Kustomized;
use crate::object::injection::Role;
use crate::object::{Kind, ObjectId, Resource, UnitId, names};
use crate::problem::Problem;

/// Custom kinds that the repository's CRDs or the cluster have described.
pub type Catalog = BTreeMap<Kind, Resource>;

/// What reading needs to know besides the file.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub default_namespace: Option<&'a str>,
    pub vars: &'a vars::Vars,
    pub catalog: &'a Catalog,
    pub layers: &'a Library,
    pub age_keys: Option<&'a AgeKeys>,
    /// What kustomize made the file of, if it did.
    pub built_from: Option<&'a Kustomized>,
    /// Whether entries get their `plain` document.
    pub keeps_documents: bool,
}

/// A file's documents, read one at a time: an entry takes many times the memory of the unit that is made of it.
///
/// An error is the problem of a document that doesn't say which unit it is. With one, the entries may be incomplete.
pub struct Reading<'a> {
    documents: std::vec::IntoIter<Node>,
    source: Lines<'a>,
    context: Context<'a>,
    opener: Opener<'a>,
    /// What the file's comments silence.
    pub silenced: Silenced,
    /// Kinds whose scope came from the catalog or from a guess, each with its `apiVersion`.
    pub custom_kinds: BTreeMap<Kind, String>,
    /// The size of the documents read so far, with their aliases and variables expanded.
    pub expanded_bytes: usize,
}

pub fn read<'a>(source: &'a [u8], context: Context<'a>) -> Result<Reading<'a>, Problem> {
    let documents = yaml::parse(source, yaml::Dialect::Kubernetes)?;
    let opener = Opener::new(context.age_keys, source, context.built_from);
    let source = Lines::new(yaml::text(source)?);
    // What was pasted may be the very reason that a document doesn't look like an object.
    if (source.text().contains("apiVersion") || documents.iter().any(is_object))
        && let Some(problem) = pasted::in_structure(source.text())
    {
        return Err(problem);
    }
    let documents: Vec<_> = documents.into_iter().flat_map(unlist).collect();
    Ok(Reading {
        documents: documents.into_iter(),
        silenced: Silenced::by_comments(source.text()),
        source,
        context,
        opener,
        custom_kinds: BTreeMap::new(),
        expanded_bytes: 0,
    })
}

impl Iterator for Reading<'_> {
    type Item = Result<Entry, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let document = self.documents.next()?;
        Some(read_document(document, self))
    }
}

impl Reading<'_> {
    /// The file's layers, and whether some document that may be one doesn't say which it is.
    pub fn layers(mut self, file: &Arc<str>) -> (Vec<Arc<Layer>>, bool) {
        let may_be_layer = |it: &Node| {
            is_object(it) && matches!(header::classify(it), Ok(Class::Layer(_)) | Err(_))
        };
        self.documents = Vec::from_iter(self.documents.filter(may_be_layer)).into_iter();
        let mut layers = Vec::new();
        let mut may_have_more = false;
        for entry in self {
            match entry {
                Ok(Entry {
                    unit,
                    content: Some(Content::Layer(written)),
                    problems,
                    silenced,
                    ..
                }) => {
                    let is_broken = problems.iter().any(Problem::is_error);
                    layers
                        .push(Layer::new(unit, file.clone(), written, is_broken, silenced).into());
                }
                _ => may_have_more = true,
            }
        }
        (layers, may_have_more)
    }

    /// Adds to each error of this file what is not as it looks on its line.
    pub fn point_out_pasted(&self, problems: &mut Vec<Problem>) {
        pasted::point_out(problems, &self.source);
    }
}

/// The items of a `kind: List` or the like, or else the document itself.
pub fn unlist(mut document: Node) -> Vec<Node> {
    sops::hand_down(&mut document);
    let is_list = document
        .get("kind")
        .text()
        .is_some_and(|kind| kind.ends_with("List"));
    match document.get_mut("items").map(|items| &mut items.data) {
        Some(node::Data::List(items)) if is_list => {
            std::mem::take(items).into_iter().flat_map(unlist).collect()
        }
        _ => vec![document],
    }
}

/// Whether the document is meant as a Kubernetes object, however wrong it is. Repositories hold other YAML too.
fn is_object(document: &Node) -> bool {
    let api_version = document.get("apiVersion").text().unwrap_or_default();
    if api_version.starts_with("kustomize.config.k8s.io/") {
        return false;
    }
    let has = |field| document.entry(field).is_some();
    has("kind") || (has("metadata") && (has("apiVersion") || has("spec")))
}

fn read_document(mut document: Node, reading: &mut Reading) -> Result<Entry, Problem> {
    let Reading {
        source,
        context,
        opener,
        silenced,
        custom_kinds,
        expanded_bytes,
        ..
    } = reading;
    let at = document.at;
    let written_bytes = Size::of(&document).bytes();
    *expanded_bytes += written_bytes;
    if !is_object(&document) {
        let problem = Problem::warning("this is not a Kubernetes object, so it is skipped")
            .named("not-an-object");
        return Err(problem.fix("name the file in .otelsyncignore").at(at));
    }
    if let Some(problem) = sops::is_encrypted_whole(&document) {
        return Err(problem);
    }
    header::drop_server_fields(&mut document);
    let mut problems = vars::fill(&mut document, context.vars);
    let mut silenced = silenced.clone();
    silenced.take_annotation(&mut document, &mut problems);
    let size = Size::of(&document);
    *expanded_bytes += size.bytes().saturating_sub(written_bytes);
    size.check_as_object().map_err(|problem| problem.at(at))?;
    pasted::around_values(&document, source, &mut problems);
    // An unfilled variable in the header explains whatever else is wrong with it.
    let prefer_unfilled = |problem: Problem| {
        let unfilled = problems
            .iter()
            .find(|other| other.is_error() && other.line == problem.line);
        unfilled.cloned().unwrap_or(problem)
    };

    let class = header::classify(&document).map_err(prefer_unfilled)?;
    let is_valid_name = match class {
        Class::Manifest(_) => names::is_path_segment,
        _ => names::is_subdomain,
    };
    let name = header::name(&document, is_valid_name).map_err(prefer_unfilled)?;
    let name = name.to_owned();
    let namespace = header::namespace(&document, context.default_namespace)
        .map_err(prefer_unfilled)?
        .map(str::to_owned);
    let required = || {
        namespace
            .as_deref()
            .ok_or_else(|| header::missing_namespace(&document))
    };
    let of_kind = |kind| UnitId::manifest(&ObjectId::new(kind, namespace.as_deref(), &name));
    let unit = match &class {
        Class::Collector => UnitId::collector(required()?, &name),
        Class::MistypedCollector(problem) => {
            UnitId::collector(required().map_err(|_| problem.clone())?, &name)
        }
        Class::Instrumentation => required().map(|_| of_kind(Kind::INSTRUMENTATION))?,
        Class::TargetAllocator => required().map(|_| of_kind(Kind::TARGET_ALLOCATOR))?,
        Class::Layer(_) => of_kind(Kind::LAYER),
        Class::Refused(kind, _) => of_kind(kind.clone()),
        Class::Manifest(kind) => {
            if kind.known().is_none() {
                let api_version = document.get("apiVersion").text().unwrap_or_default();
                custom_kinds.insert(kind.clone(), api_version.to_owned());
            }
            let described = kind.known().or(context.catalog.get(kind));
            let namespaced = described.map_or(namespace.is_some(), |resource| resource.namespaced);
            let namespace = if namespaced { Some(required()?) } else { None };
            UnitId::manifest(&ObjectId::new(kind.clone(), namespace, &name))
        }
    };
    let mut entry = Entry {
        problems,
        silenced,
        ..Entry::new(unit, at)
    };
    let mut is_whole = true;
    if matches!(class, Class::Collector) {
        is_whole = complete_collector(&mut document, &mut entry, source, context.layers);
        // Layers add to it, and the text of a v1alpha1 config may have aliases of its own.
        *expanded_bytes += Size::of(&document).bytes().saturating_sub(size.bytes());
    }
    note_purpose(&class, &document, &mut entry);
    let admission = (matches!(class, Class::Collector) && is_whole)
        .then(|| Admission::take(&mut document, &mut entry.problems));
    if context.keeps_documents && !matches!(class, Class::Layer(_)) {
        entry.plain = Some(entry::plain(&document, &entry.unit));
    }
    // This comes last, so that no variable is filled into a plain text and no message quotes one.
    let is_secret = matches!(&class, Class::Manifest(kind) if *kind == Kind::SECRET);
    match opener.open(&mut document, is_secret, &mut entry.problems) {
        Ok(seal) => entry.seal = seal,
        Err(problem) => {
            entry.problems.push(problem);
            is_whole = false;
        }
    }
    match admission.flatten() {
        _ if !is_whole => {}
        Some(admission) => {
            entry.shared = Some(Shared {
                admission,
                document,
            })
        }
        None => read_content(class, document, &mut entry),
    }
    Ok(entry)
}

/// Makes it a v1beta1 definition that needs no layer. Tells whether that could be done.
fn complete_collector(
    document: &mut Node,
    entry: &mut Entry,
    source: &Lines,
    library: &Library,
) -> bool {
    if let Err(problem) = v1alpha1::upgrade(document, source) {
        entry.problems.push(problem);
        return false;
    }
    let (taken, mut problems) = layer::take(
        document,
        entry.unit.namespace().unwrap_or_default(),
        library,
    );
    if !taken.layers.is_empty() {
        problems.extend(Size::of(document).check_as_object().err());
    }
    let is_whole = !problems.iter().any(Problem::is_error);
    entry.taken = taken;
    entry.problems.append(&mut problems);
    is_whole
}

/// What other units must know of it, even if it has an error.
fn note_purpose(class: &Class, document: &Node, entry: &mut Entry) {
    let is_collector = matches!(class, Class::Collector | Class::MistypedCollector(_));
    let role = match class {
        Class::Instrumentation => Some(Role::Instrumentation),
        _ if is_collector && document.dig(&["spec", "mode"]).text() == Some("sidecar") => {
            Some(Role::Sidecar)
        }
        _ => None,
    };
    entry.injected = role.map(|role| Injected {
        role,
        body: entry::plain(document, &entry.unit),
    });
    let label = document
        .dig(&["metadata", "labels", allocator::LABEL])
        .text();
    entry.names_allocator = label.filter(|_| is_collector).map(str::to_owned);
}

fn read_content(class: Class, whole: Node, entry: &mut Entry) {
    let (unit, problems) = (&entry.unit, &mut entry.problems);
    let namespace = unit.namespace().unwrap_or_default();
    entry.content = match class {
        Class::Collector => return entry.read_collector(whole),
        Class::MistypedCollector(problem) | Class::Refused(_, problem) => {
            return problems.push(problem);
        }
        Class::Instrumentation => {
            let document = document::read(namespace, unit.name(), whole, problems);
            let read = instrumentation_checks::read(document, problems);
            read.map(|it| Content::Instrumentation(it.into()))
        }
        Class::TargetAllocator => {
            let document = document::read(namespace, unit.name(), whole, problems);
            let read = allocator_kind::read(document, problems);
            read.map(|it| Content::TargetAllocator(it.into()))
        }
        Class::Layer(typo) => {
            problems.extend(typo);
            let document = document::read(namespace, unit.name(), whole, problems);
            Some(Content::Layer(layer::read(document, problems)))
        }
        Class::Manifest(kind) => {
            let id = ObjectId::new(kind, unit.namespace(), unit.name());
            Some(Content::Manifest(manifest::read(id, whole, problems)))
        }
    };
}
