//! The files of one commit.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use git2::{Oid, Repository};

use super::Failure;
use crate::problem::{Problem, shorten};
use crate::source::tree::{Shape, Tree, too_large};
use crate::source::{MAX_FILE_BYTES, Revision, Selection, Snapshot, collect};

type Node = (Oid, i32);

/// The last commit's files and folders, most of which the next commit shares.
#[derive(Default)]
pub struct Contents {
    files: HashMap<Oid, Bytes>,
    folders: HashMap<Oid, Arc<[(String, Node)]>>,
}

const FOLDER: i32 = 0o040_000;
const LINK: i32 = 0o120_000;
const SUBMODULE: i32 = 0o160_000;

pub fn snapshot(
    repository: &Repository,
    id: Oid,
    selection: &Selection,
    contents: &mut Contents,
) -> Result<Snapshot, Failure> {
    let commit = repository.find_commit(id)?;
    let message = shorten(
        &String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()),
        200,
    );
    let tree = Commit {
        repository,
        root: commit.tree_id(),
        earlier: contents,
        used: RefCell::default(),
        damaged: Cell::new(false),
    };
    let snapshot = collect::snapshot(
        &tree,
        selection,
        Revision {
            id: id.to_string(),
            message,
        },
    );
    let snapshot = snapshot.map_err(if tree.damaged.get() {
        Failure::Storage
    } else {
        Failure::Other
    })?;
    *contents = tree.used.into_inner();
    Ok(snapshot)
}

struct Commit<'a> {
    repository: &'a Repository,
    root: Oid,
    earlier: &'a Contents,
    used: RefCell<Contents>,
    damaged: Cell<bool>,
}

impl Commit<'_> {
    fn checked<T>(&self, outcome: Result<T, git2::Error>) -> Result<T, Problem> {
        outcome
            .inspect_err(|_| self.damaged.set(true))
            .map_err(|error| Failure::from(error).into())
    }
}

impl Tree for Commit<'_> {
    type Node = Node;

    fn root(&self) -> Self::Node {
        (self.root, FOLDER)
    }

    fn shape(&self, node: &Self::Node) -> Result<Shape, Problem> {
        Ok(match node.1 {
            FOLDER => Shape::Folder,
            SUBMODULE => Shape::Submodule,
            LINK => Shape::Link(String::from_utf8_lossy(&self.read(node)??).into_owned()),
            _ => Shape::File,
        })
    }

    fn children(&self, (id, _): &Self::Node) -> Result<Vec<(String, Self::Node)>, Problem> {
        let named = |entry: git2::TreeEntry| {
            (
                String::from_utf8_lossy(entry.name_bytes()).into_owned(),
                (entry.id(), entry.filemode()),
            )
        };
        let children = match self.earlier.folders.get(id) {
            Some(children) => children.clone(),
            None => self
                .checked(self.repository.find_tree(*id))?
                .iter()
                .map(named)
                .collect(),
        };
        self.used.borrow_mut().folders.insert(*id, children.clone());
        Ok(children.to_vec())
    }

    fn child(&self, (id, _): &Self::Node, name: &str) -> Result<Option<Self::Node>, Problem> {
        let tree = self.checked(self.repository.find_tree(*id))?;
        let entry = if name.contains('\0') {
            None
        } else {
            tree.get_name(name)
        };
        Ok(entry.map(|entry| (entry.id(), entry.filemode())))
    }

    fn read(&self, (id, _): &Self::Node) -> Result<Result<Bytes, Problem>, Problem> {
        let bytes = match self.earlier.files.get(id) {
            Some(bytes) => bytes.clone(),
            None if self
                .checked(self.repository.odb().and_then(|odb| odb.read_header(*id)))?
                .0
                > MAX_FILE_BYTES =>
            {
                return Ok(Err(too_large()));
            }
            None => Bytes::copy_from_slice(self.checked(self.repository.find_blob(*id))?.content()),
        };
        self.used.borrow_mut().files.insert(*id, bytes.clone());
        Ok(Ok(bytes))
    }
}
