//! A commit, compiled by the real compiler.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::content::{Content, Contents, Form};
use super::file::{File, Flaw};
use super::tree::{Path, SECRET, Tree};
use crate::compile::{Compiler, Desired, ReferenceHashes, Settings};
use crate::model::snapshot::{self, Snapshot};
use crate::object::{Instance, ObjectId, UnitId};
use crate::problem::Problem;

/// A unit as its author means it, also if its file can't be read.
pub struct Intent {
    pub file: File,
    /// Empty unless [`File::has_form`].
    pub form: Form,
}

impl Intent {
    pub fn workload(&self) -> Option<&Rc<Content>> {
        self.form.iter().find(|content| content.workload.is_some())
    }
}

pub struct Commit {
    /// Later commits have higher numbers.
    pub number: usize,
    pub tree: Tree,
    pub units: BTreeMap<UnitId, Intent>,
    pub desired: Arc<Desired>,
}

impl Commit {
    pub fn id(&self) -> &str {
        &self.desired.revision.id
    }

    pub fn unit_at(&self, path: Path) -> Option<UnitId> {
        self.tree.files.get(&path).map(File::unit)
    }

    pub fn has_garbled_file(&self) -> bool {
        let mut files = self.tree.files.values();
        files.any(|file| file.flaw == Some(Flaw::Garbled))
    }

    pub fn wants(&self, id: &ObjectId) -> bool {
        let mut contents = self.units.values().flat_map(|intent| intent.form.iter());
        contents.any(|content| content.id() == id)
    }
}

fn file_name(path: Path) -> String {
    format!("{path}.yaml")
}

/// Compiles each file once for all runs. The compiler's own cache holds only a file's last version.
#[derive(Default)]
pub struct Cache {
    pub contents: Contents,
    files: HashMap<(Path, File), Rc<Desired>>,
    /// Files with their reference hashes, by the file and the Secret's file.
    annotated: HashMap<(Path, File, File), Rc<Desired>>,
}

impl Cache {
    pub fn commit(&mut self, number: usize, tree: Tree) -> Commit {
        let mut desired = Desired::default();
        desired.revision.id = format!("{number:07}");
        // Git has no empty folders.
        if tree.files.is_empty() {
            desired.missing = Some(Problem::error("the path is not in the commit"));
        }
        let mut units = BTreeMap::new();
        for (&path, file) in &tree.files {
            let part = self.annotated(path, file, tree.files.get(&SECRET));
            let intent = Intent {
                file: file.clone(),
                form: self.form(file, &part),
            };
            units.insert(file.unit(), intent);
            add(&mut desired, &part);
        }
        Commit {
            number,
            tree,
            units,
            desired: Arc::new(desired),
        }
    }

    fn form(&mut self, file: &File, part: &Desired) -> Form {
        let unit = part.units.get(&file.unit());
        let applicable = unit.filter(|unit| unit.is_applicable());
        let problems = part.problems();
        assert_eq!(applicable.is_some(), file.has_form(), "{problems:?}");
        let objects = applicable.iter().flat_map(|unit| &unit.objects);
        self.contents.add_form(objects)
    }

    fn annotated(&mut self, path: Path, file: &File, secret: Option<&File>) -> Rc<Desired> {
        let plain = self.compiled(path, file);
        let has_references = plain.units.values().any(|it| !it.refers_to.is_empty());
        let Some(secret) = secret.filter(|_| has_references) else {
            return plain;
        };
        let secret_units = self.compiled(SECRET, secret).units.clone();
        let annotate = || {
            let mut part = Desired::clone(&plain);
            part.units.extend(secret_units);
            ReferenceHashes::default().annotate(&mut part.units, b"key", &Instance::default());
            part.units.retain(|id, _| plain.units.contains_key(id));
            Rc::new(part)
        };
        let key = (path, file.clone(), secret.clone());
        self.annotated.entry(key).or_insert_with(annotate).clone()
    }

    fn compiled(&mut self, path: Path, file: &File) -> Rc<Desired> {
        let entry = self.files.entry((path, file.clone()));
        entry.or_insert_with(|| compile(path, file).into()).clone()
    }
}

fn compile(path: Path, file: &File) -> Desired {
    let snapshot = Snapshot {
        files: vec![snapshot::File {
            path: file_name(path).into(),
            content: Ok(file.text().into()),
        }],
        ..Snapshot::default()
    };
    Compiler::new(Settings::default()).compile(&snapshot, &Default::default())
}

/// No two files have an object in common, so there is nothing to settle between them.
fn add(desired: &mut Desired, part: &Desired) {
    desired.units.extend(part.units.clone());
    desired.owners.extend(part.owners.clone());
    desired.scaled.extend(part.scaled.clone());
    desired.unparsed.extend(part.unparsed.clone());
}
