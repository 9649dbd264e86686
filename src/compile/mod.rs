//! Files to units: reads, checks and renders each file, then settles what depends on several files.

mod assemble;
mod desired;
mod guard;
mod references;
mod settings;
mod unit;

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;

pub use self::desired::{Desired, UnparsedFile};
pub use self::references::ReferenceHashes;
pub use self::settings::Settings;
pub use self::unit::Unit;
use crate::definition::{self, Catalog, Context};
use crate::model::snapshot::{File, Snapshot};
use crate::object::{Digest, Kind, Object};
use crate::problem::Problem;

/// What one file gave.
#[derive(Default)]
struct Compiled {
    bytes: Bytes,
    units: Box<[Arc<Unit>]>,
    problems: Vec<Problem>,
    custom_kinds: Vec<CustomKind>,
}

/// A kind that a file uses and that is not a well-known one.
struct CustomKind {
    kind: Kind,
    api_version: String,
    /// What the catalog said when the file was read, if it had the kind.
    namespaced: Option<bool>,
}

impl Compiled {
    fn objects_by_hash(&self) -> HashMap<Digest, &Object> {
        let objects = self.units.iter().flat_map(|unit| &unit.objects);
        objects.map(|object| (object.hash, object)).collect()
    }

    /// Whether `catalog` would give each custom kind the scope that it was read with.
    fn agrees_with(&self, catalog: &Catalog) -> bool {
        let agrees =
            |custom: &CustomKind| is_namespaced(catalog, &custom.kind) == custom.namespaced;
        self.custom_kinds.iter().all(agrees)
    }
}

fn is_namespaced(catalog: &Catalog, kind: &Kind) -> Option<bool> {
    catalog.get(kind).map(|resource| resource.namespaced)
}

/// Remembers each file's result, so that a commit costs only the files that it changes.
pub struct Compiler {
    pub settings: Settings,
    files: HashMap<Arc<str>, Compiled>,
}

impl Compiler {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            files: HashMap::new(),
        }
    }

    /// `served` describes the custom kinds that the cluster is known to serve.
    pub fn compile(&mut self, snapshot: &Snapshot, served: &Catalog) -> Desired {
        let compiled = self.compile_files(&snapshot.files, served);
        let mut desired = Desired {
            revision: snapshot.revision.clone(),
            missing: snapshot.missing.clone(),
            catalog: served.clone(),
            ..Desired::default()
        };
        for (file, result) in snapshot.files.iter().zip(&compiled) {
            for custom in &result.custom_kinds {
                desired
                    .custom_kinds
                    .insert(custom.kind.clone(), custom.api_version.clone());
            }
            if !result.problems.is_empty() {
                desired.unparsed.push(UnparsedFile {
                    path: file.path.clone(),
                    problems: result.problems.clone(),
                    bytes: result.bytes.clone(),
                });
            }
        }
        let units = compiled.iter().flat_map(|file| &file.units);
        assemble::units(units, self.settings.ceiling.as_ref(), &mut desired);

        for (file, result) in snapshot.files.iter().zip(compiled) {
            if file.content.is_ok() {
                self.files.insert(file.path.clone(), result);
            }
        }
        desired
    }

    /// A result for each of `files`. Takes the remembered ones, and compiles only what differs from them.
    fn compile_files(&mut self, files: &[File], served: &Catalog) -> Vec<Compiled> {
        let mut remembered = std::mem::take(&mut self.files);
        let mut compiled = Vec::with_capacity(files.len());
        for file in files {
            let is_unchanged = |earlier: &Compiled| file.content.as_ref() == Ok(&earlier.bytes);
            compiled.push(match remembered.remove(&file.path) {
                Some(earlier) if is_unchanged(&earlier) => earlier,
                earlier => self.compile_file(file, earlier.as_ref(), served),
            });
        }

        // The repository's own CRDs say which of its resources are namespaced, and only now are they known.
        let mut catalog = served.clone();
        for unit in compiled.iter().flat_map(|file| &file.units) {
            if let Some(resource) = unit.defines.as_deref() {
                catalog.insert(resource.kind.clone(), resource.clone());
            }
        }
        for (file, result) in files.iter().zip(&mut compiled) {
            if !result.agrees_with(&catalog) {
                *result = self.compile_file(file, Some(result), &catalog);
            }
        }
        compiled
    }

    fn compile_file(&self, file: &File, earlier: Option<&Compiled>, catalog: &Catalog) -> Compiled {
        let bytes = match &file.content {
            Ok(bytes) => bytes,
            Err(problem) => {
                return Compiled {
                    problems: vec![problem.clone().in_file(&file.path)],
                    ..Compiled::default()
                };
            }
        };
        let context = Context {
            default_namespace: self.settings.default_namespace.as_deref(),
            vars: &self.settings.vars,
            catalog,
        };
        let reading = definition::read(bytes, context);

        let earlier_objects = earlier.map(Compiled::objects_by_hash).unwrap_or_default();
        let mut units = Vec::with_capacity(reading.entries.len());
        for entry in reading.entries {
            let mut unit = unit::compile(entry, &file.path, &self.settings);
            // Objects that come out the same share their memory with the last commit's, which is still in use.
            for object in &mut unit.objects {
                if let Some(same) = earlier_objects.get(&object.hash) {
                    object.clone_from(same);
                }
            }
            units.push(Arc::new(unit));
        }

        let in_file = |problem: Problem| problem.in_file(&file.path);
        let custom_kind = |(kind, api_version)| CustomKind {
            namespaced: is_namespaced(catalog, &kind),
            kind,
            api_version,
        };
        Compiled {
            bytes: bytes.clone(),
            units: units.into(),
            problems: reading.problems.into_iter().map(in_file).collect(),
            custom_kinds: reading.custom_kinds.into_iter().map(custom_kind).collect(),
        }
    }
}

#[cfg(test)]
mod tests;
