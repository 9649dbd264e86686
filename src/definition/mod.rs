//! Files to typed definitions and plain manifests, or to located errors.

pub mod allocator;
pub mod allocator_kind;
mod collector;
pub mod config_keys;
mod document;
pub mod guard;
pub mod header;
pub mod instrumentation;
mod instrumentation_checks;
pub mod lines;
pub mod manifest;
pub mod node;
mod pasted;
mod pod_checks;
pub mod schema;
mod shared;
pub mod silence;
pub mod size;
pub mod spec;
mod spec_checks;
pub mod typed;
mod v1alpha1;
pub mod vars;
pub mod yaml;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::allocator_kind::TargetAllocator;
pub use self::collector::Definition;
use self::header::Class;
pub use self::instrumentation::Instrumentation;
pub use self::instrumentation_checks::LONGEST_VARIABLE;
use self::lines::Lines;
pub use self::manifest::Manifest;
pub use self::node::Node;
pub use self::silence::Silenced;
use self::size::Size;
use crate::object::injection::Role;
use crate::object::{Kind, ObjectId, Resource, UnitId, names};
use crate::problem::{Position, Problem};

/// Custom kinds that the repository's CRDs or the cluster have described.
pub type Catalog = BTreeMap<Kind, Resource>;

/// What reading needs to know besides the file.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub default_namespace: Option<&'a str>,
    pub vars: &'a vars::Vars,
    pub catalog: &'a Catalog,
}

#[derive(Debug)]
pub enum Content {
    Collector(Box<Definition>),
    Instrumentation(Box<Instrumentation>),
    TargetAllocator(Box<TargetAllocator>),
    Manifest(Manifest),
}

/// A sidecar or an `Instrumentation`.
#[derive(Debug)]
pub struct Injected {
    pub role: Role,
    /// The document, as the operator would get it.
    pub body: Value,
}

/// A document that says which unit it is, even if the rest of it is wrong.
#[derive(Debug)]
pub struct Entry {
    pub unit: UnitId,
    pub at: Position,
    /// Absent where errors leave nothing to go on with.
    pub content: Option<Content>,
    /// Only for what is injected into pods.
    pub injected: Option<Injected>,
    /// The `TargetAllocator` that a collector names by its label.
    pub names_allocator: Option<String>,
    pub problems: Vec<Problem>,
    pub silenced: Silenced,
}

/// A file's documents, read one at a time: an entry takes many times the memory of the unit that is made of it.
///
/// An error is the problem of a document that doesn't say which unit it is. With one, the entries may be incomplete.
pub struct Reading<'a> {
    documents: std::vec::IntoIter<Node>,
    source: Lines<'a>,
    context: Context<'a>,
    /// What the file's comments silence.
    pub silenced: Silenced,
    /// Kinds whose scope came from the catalog or from a guess, each with its `apiVersion`.
    pub custom_kinds: BTreeMap<Kind, String>,
    /// The size of the documents read so far, with their aliases and variables expanded.
    pub expanded_bytes: usize,
}

pub fn read<'a>(source: &'a [u8], context: Context<'a>) -> Result<Reading<'a>, Problem> {
    let documents = yaml::parse(source, yaml::Dialect::Kubernetes)?;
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
    /// Adds to each error of this file what is not as it looks on its line.
    pub fn point_out_pasted(&self, problems: &mut Vec<Problem>) {
        pasted::point_out(problems, &self.source);
    }
}

/// The items of a `kind: List` or the like, or else the document itself.
pub fn unlist(mut document: Node) -> Vec<Node> {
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
    let api_version = document.get("apiVersion").text().unwrap_or_default();
    let of_kind = |kind| UnitId::manifest(&ObjectId::new(kind, namespace.as_deref(), &name));
    let injected = role_of(&class, &document).map(|role| {
        let mut body = document.to_json();
        body["metadata"]["namespace"] = namespace.as_deref().into();
        Injected { role, body }
    });
    let label = document
        .dig(&["metadata", "labels", allocator::LABEL])
        .text();
    let is_collector = matches!(class, Class::Collector | Class::MistypedCollector(_));
    let names_allocator = label.filter(|_| is_collector).map(str::to_owned);

    let mut content = None;
    let unit = match class {
        Class::Collector => {
            let namespace = required()?;
            let is_v1alpha1 = api_version == header::V1ALPHA1;
            let document = document::read(namespace, &name, document, &mut problems);
            let definition = collector::read(document, is_v1alpha1, source, &mut problems);
            // The text of a v1alpha1 config may have aliases of its own.
            let config_bytes = definition
                .as_ref()
                .map_or(0, |it| Size::of(&it.config).bytes());
            *expanded_bytes += config_bytes.saturating_sub(size.bytes());
            content = definition.map(|definition| Content::Collector(definition.into()));
            UnitId::collector(namespace, &name)
        }
        Class::MistypedCollector(problem) => {
            let namespace = required().map_err(|_| problem.clone())?;
            problems.push(problem);
            UnitId::collector(namespace, &name)
        }
        Class::Instrumentation => {
            let document = document::read(required()?, &name, document, &mut problems);
            let read = instrumentation_checks::read(document, &mut problems);
            content = read.map(|it| Content::Instrumentation(it.into()));
            of_kind(Kind::INSTRUMENTATION)
        }
        Class::TargetAllocator => {
            let document = document::read(required()?, &name, document, &mut problems);
            let read = allocator_kind::read(document, &mut problems);
            content = read.map(|it| Content::TargetAllocator(it.into()));
            of_kind(Kind::TARGET_ALLOCATOR)
        }
        Class::Refused(kind, problem) => {
            problems.push(problem);
            of_kind(kind)
        }
        Class::Manifest(kind) => {
            if kind.known().is_none() {
                custom_kinds.insert(kind.clone(), api_version.to_owned());
            }
            let described = kind.known().or(context.catalog.get(&kind));
            let namespaced = described.map_or(namespace.is_some(), |resource| resource.namespaced);
            let namespace = if namespaced { Some(required()?) } else { None };
            let id = ObjectId::new(kind, namespace, &name);
            let manifest = manifest::read(id.clone(), document, &mut problems);
            content = Some(Content::Manifest(manifest));
            UnitId::manifest(&id)
        }
    };
    Ok(Entry {
        unit,
        at,
        content,
        injected,
        names_allocator,
        problems,
        silenced,
    })
}

fn role_of(class: &Class, document: &Node) -> Option<Role> {
    let is_sidecar = document.dig(&["spec", "mode"]).text() == Some("sidecar");
    match class {
        Class::Collector | Class::MistypedCollector(_) if is_sidecar => Some(Role::Sidecar),
        Class::Instrumentation => Some(Role::Instrumentation),
        _ => None,
    }
}
