//! Files to units: reads, checks and renders each file, then settles what depends on several files.

mod across;
mod allocator;
mod assemble;
mod budget;
mod collector;
mod desired;
mod entry;
mod file;
mod guard;
mod hooks;
mod injected;
mod layer_files;
mod layering;
mod links;
mod memory;
mod pairing;
mod parameters;
mod references;
mod sends_to;
mod settings;
mod teams;
mod unit;

use std::collections::HashMap;
use std::sync::Arc;

use self::budget::Budget;
pub use self::budget::DEFAULT_MEMORY_MIB;
pub use self::desired::{Desired, UnparsedFile};
use self::file::{Compiled, Compiling, CustomKind, is_namespaced};
use self::layer_files::LayerFiles;
use self::layering::Layers;
pub use self::layering::Running;
use self::memory::Memory;
use self::pairing::Partners;
pub use self::parameters::mark_as_rivalled;
pub use self::references::ReferenceHashes;
pub use self::settings::Settings;
pub use self::teams::in_doubt as teams_in_doubt;
pub use self::unit::Unit;
use crate::definition::layer::Library;
use crate::definition::{self, Catalog, Context};
use crate::model::snapshot::{File, Snapshot};
use crate::object::{Digest, Object};
use crate::problem::{MAX_PROBLEMS, Problem, abridge};

/// A layer may change a collector's offer to its allocator. That offer depends on the allocator's, and
/// the allocator's objects depend on the collector's offer.
const ROUNDS: usize = 3;

/// Remembers each file's result, so that a commit costs only the files that it changes.
pub struct Compiler {
    pub settings: Settings,
    files: HashMap<Arc<str>, Compiled>,
    layer_files: LayerFiles,
    memory: Memory,
    /// As of the last commit, which is the best guess for the next.
    partners: Partners,
}

impl Compiler {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            files: HashMap::new(),
            layer_files: LayerFiles::default(),
            memory: Memory::default(),
            partners: Partners::default(),
        }
    }

    /// `served` describes the custom kinds that the cluster is known to serve.
    pub fn compile(&mut self, snapshot: &Snapshot, served: &Catalog) -> Desired {
        self.compile_knowing(snapshot, served, &Running::default())
    }

    /// For a commit of which [`teams_in_doubt`] names collectors.
    pub fn compile_knowing(
        &mut self,
        snapshot: &Snapshot,
        served: &Catalog,
        running: &Running,
    ) -> Desired {
        let mut desired = Desired {
            revision: snapshot.revision.clone(),
            missing: snapshot.missing.clone(),
            catalog: served.clone(),
            ..Desired::default()
        };
        let (compiled, library) = match self.compile_files(snapshot, served, running) {
            Ok(compiled) => compiled,
            Err(too_large) => {
                desired.too_large = Some(too_large);
                return desired;
            }
        };
        for (file, result) in snapshot.files.iter().zip(&compiled) {
            for custom in &result.custom_kinds {
                desired
                    .custom_kinds
                    .insert(custom.kind.clone(), custom.api_version.clone());
            }
            if !result.problems.is_empty() {
                // It is listed even if all is silenced, as it must still protect what it held before.
                let mut problems = result.problems.clone();
                problems.retain(|problem| !result.silenced.covers(problem));
                desired.unparsed.push(UnparsedFile {
                    path: file.path.clone(),
                    problems,
                    bytes: result.bytes.clone(),
                });
            }
        }
        let units = compiled.iter().flat_map(|file| &file.units);
        assemble::units(units, self.settings.ceiling.as_ref(), &mut desired);
        teams::hand_to_layers(&mut desired, &library);
        parameters::settle(&mut desired, &self.settings.instance);
        desired.behind_plain_services = across::collectors_behind(&desired.units, &desired.owners);
        self.memory.look_across(&mut desired);
        // A unit gains a problem for each of its duplicates.
        for unit in desired.units.values_mut() {
            if unit.problems.len() > MAX_PROBLEMS + 1 {
                abridge(&mut Arc::make_mut(unit).problems, MAX_PROBLEMS);
            }
        }

        for (file, result) in snapshot.files.iter().zip(compiled) {
            if file.content.is_ok() {
                self.files.insert(file.path.clone(), result);
            }
        }
        desired
    }

    /// A result for each of `files`. Takes the remembered ones, and compiles only what differs from them.
    fn compile_files(
        &mut self,
        snapshot: &Snapshot,
        served: &Catalog,
        running: &Running,
    ) -> Result<(Vec<Compiled>, Library), Problem> {
        let files = &snapshot.files;
        let mut budget = Budget::new(self.settings.memory_mib);
        let no_layers = Library::default();
        let library = self.layer_files.library(
            files,
            context(&self.settings, snapshot, served, &no_layers),
            &mut budget,
        )?;
        let layers = Layers {
            library: &library,
            running,
        };
        let mut remembered = std::mem::take(&mut self.files);
        let mut compiled = Vec::with_capacity(files.len());
        for file in files {
            let shows_all = budget.problems_allowed() == MAX_PROBLEMS;
            let is_reusable = |earlier: &Compiled| {
                file.content.as_ref() == Ok(&earlier.bytes) && !(earlier.is_abridged && shows_all)
            };
            compiled.push(match remembered.remove(&file.path) {
                Some(earlier) if is_reusable(&earlier) => {
                    budget.spend(earlier.cost, &file.path)?;
                    earlier
                }
                earlier => self.compile_file(
                    file,
                    snapshot,
                    earlier.as_ref(),
                    served,
                    layers,
                    &mut budget,
                )?,
            });
        }

        // The repository's own CRDs say which of its resources are namespaced, and only now are they known.
        let mut catalog = served.clone();
        for unit in compiled.iter().flat_map(|file| &file.units) {
            if let Some(resource) = unit.defines.as_deref() {
                catalog.insert(resource.kind.clone(), resource.clone());
            }
        }
        for _ in 0..ROUNDS {
            self.partners = Partners::default();
            for unit in compiled.iter().flat_map(|file| &file.units) {
                if let Some(pairing) = &unit.pairing {
                    self.partners.add(&unit.id, pairing);
                }
            }
            for (file, result) in files.iter().zip(&mut compiled) {
                if !result.agrees_with(&catalog, &self.partners, layers) {
                    budget.refund(result.cost);
                    *result = self.compile_file(
                        file,
                        snapshot,
                        Some(result),
                        &catalog,
                        layers,
                        &mut budget,
                    )?;
                }
            }
        }
        Ok((compiled, library))
    }

    /// Fails only if the budget is spent.
    fn compile_file(
        &self,
        file: &File,
        snapshot: &Snapshot,
        earlier: Option<&Compiled>,
        catalog: &Catalog,
        layers: Layers,
        budget: &mut Budget,
    ) -> Result<Compiled, Problem> {
        let context = context(&self.settings, snapshot, catalog, layers.library);
        let mut compiling = Compiling::begin(file, budget)?;
        let readable = file.content.as_ref().map_err(Problem::clone);
        let mut reading = match readable.and_then(|bytes| definition::read(bytes, context)) {
            Ok(reading) => reading,
            Err(problem) => return compiling.end(vec![problem]),
        };

        let earlier_objects = earlier.map(Compiled::objects_by_hash).unwrap_or_default();
        let mut problems = Vec::new();
        while let Some(entry) = reading.next() {
            compiling.grow_to(reading.expanded_bytes)?;
            match entry {
                Ok(entry) => {
                    let mut unit =
                        entry::compile(entry, &file.path, &self.settings, &self.partners, layers);
                    let is_in_layer = |it: &mut Problem| it.file.as_deref() != Some(&file.path);
                    let in_layers: Vec<_> = unit.problems.extract_if(.., is_in_layer).collect();
                    reading.point_out_pasted(&mut unit.problems);
                    unit.problems.extend(in_layers);
                    share_objects(&mut unit, &earlier_objects);
                    compiling.add(unit)?;
                }
                Err(problem) => push_bounded(&mut problems, problem),
            }
        }
        reading.point_out_pasted(&mut problems);

        let custom_kind = |(kind, api_version)| CustomKind {
            namespaced: is_namespaced(catalog, &kind),
            kind,
            api_version,
        };
        Ok(Compiled {
            custom_kinds: reading.custom_kinds.into_iter().map(custom_kind).collect(),
            silenced: reading.silenced,
            ..compiling.end(problems)?
        })
    }
}

fn context<'a>(
    settings: &'a Settings,
    snapshot: &'a Snapshot,
    catalog: &'a Catalog,
    layers: &'a Library,
) -> Context<'a> {
    Context {
        default_namespace: settings.default_namespace.as_deref(),
        vars: &settings.vars,
        catalog,
        layers,
        age_keys: settings.age_keys.as_ref(),
        built_from: snapshot.kustomized.as_deref(),
        keeps_documents: settings.keeps_documents,
    }
}

/// Objects that come out the same share their memory with the last commit's, which is still in use.
fn share_objects(unit: &mut Unit, earlier: &HashMap<Digest, &Object>) {
    for object in &mut unit.objects {
        if let Some(same) = earlier.get(&object.hash) {
            object.clone_from(same);
        }
    }
}

/// Keeps the first error and one problem more than is shown, as a file may hold 500,000 documents.
fn push_bounded(problems: &mut Vec<Problem>, problem: Problem) {
    let is_first_error = || problem.is_error() && !problems.iter().any(Problem::is_error);
    if problems.len() <= MAX_PROBLEMS || is_first_error() {
        problems.push(problem);
    }
}

#[cfg(test)]
mod allocator_tests;
#[cfg(test)]
mod layer_tests;
#[cfg(test)]
mod limit_tests;
#[cfg(test)]
mod tests;
