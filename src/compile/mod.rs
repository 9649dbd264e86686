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
use crate::object::Kind;
use crate::problem::Problem;

/// What one file gave.
struct Compiled {
    bytes: Bytes,
    units: Box<[Arc<Unit>]>,
    problems: Vec<Problem>,
    /// Custom kinds that it uses, with their `apiVersion` and the scope that the catalog gave them.
    custom_kinds: Vec<(Kind, String, Option<bool>)>,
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
        // The repository's own CRDs say which of its resources are namespaced, so they are read first.
        let mut catalog = served.clone();
        let mut earlier = std::mem::take(&mut self.files);
        let mut compiled: Vec<_> = snapshot
            .files
            .iter()
            .map(|file| self.file(file, earlier.remove(&file.path), &catalog, false))
            .collect();
        let defined = compiled
            .iter()
            .flat_map(|file| &file.units)
            .filter_map(|unit| unit.defines.as_deref());
        catalog.extend(defined.map(|resource| (resource.kind.clone(), resource.clone())));
        compiled = snapshot
            .files
            .iter()
            .zip(compiled)
            .map(|(file, first)| self.file(file, Some(first), &catalog, true))
            .collect();

        let mut desired = Desired {
            revision: snapshot.revision.clone(),
            missing: snapshot.missing.clone(),
            catalog: served.clone(),
            ..Desired::default()
        };
        for (file, result) in snapshot.files.iter().zip(&compiled) {
            desired.custom_kinds.extend(
                result
                    .custom_kinds
                    .iter()
                    .map(|(kind, version, _)| (kind.clone(), version.clone())),
            );
            if !result.problems.is_empty() {
                desired.unparsed.push(UnparsedFile {
                    path: file.path.clone(),
                    problems: result.problems.clone(),
                    bytes: result.bytes.clone(),
                });
            }
        }
        assemble::units(
            compiled.iter().flat_map(|file| &file.units),
            self.settings.ceiling.as_ref(),
            &mut desired,
        );
        let readable = snapshot
            .files
            .iter()
            .zip(compiled)
            .filter(|(file, _)| file.content.is_ok());
        self.files = readable
            .map(|(file, result)| (file.path.clone(), result))
            .collect();
        desired
    }

    fn file(
        &self,
        file: &File,
        earlier: Option<Compiled>,
        catalog: &Catalog,
        is_catalog_whole: bool,
    ) -> Compiled {
        let scope = |kind: &Kind| catalog.get(kind).map(|resource| resource.namespaced);
        let bytes = match &file.content {
            Ok(bytes) => bytes,
            Err(problem) => {
                let problems = vec![problem.clone().in_file(&file.path)];
                return Compiled {
                    bytes: Bytes::new(),
                    units: Box::default(),
                    problems,
                    custom_kinds: Vec::new(),
                };
            }
        };
        let fits_catalog = |earlier: &Compiled| {
            earlier
                .custom_kinds
                .iter()
                .all(|(kind, _, assumed)| scope(kind) == *assumed)
        };
        let earlier = match earlier {
            Some(earlier)
                if earlier.bytes == bytes && (!is_catalog_whole || fits_catalog(&earlier)) =>
            {
                return earlier;
            }
            other => other.map(|earlier| earlier.units).unwrap_or_default(),
        };
        // Objects that come out the same share their memory with the last commit's, which is still in use.
        let known: HashMap<_, _> = earlier
            .iter()
            .flat_map(|unit| &unit.objects)
            .map(|object| (object.hash, object))
            .collect();
        let compile = |entry| {
            let mut unit = unit::compile(entry, &file.path, &self.settings);
            for object in &mut unit.objects {
                known
                    .get(&object.hash)
                    .into_iter()
                    .for_each(|same| object.clone_from(same));
            }
            Arc::new(unit)
        };
        let settings = &self.settings;
        let context = Context {
            default_namespace: settings.default_namespace.as_deref(),
            vars: &settings.vars,
            catalog,
        };
        let reading = definition::read(bytes, context);
        Compiled {
            bytes: bytes.clone(),
            units: reading.entries.into_iter().map(compile).collect(),
            problems: reading
                .problems
                .into_iter()
                .map(|problem| problem.in_file(&file.path))
                .collect(),
            custom_kinds: reading
                .custom_kinds
                .into_iter()
                .map(|(kind, version)| (kind.clone(), version, scope(&kind)))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests;
