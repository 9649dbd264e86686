//! The files of one commit.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use git2::{Oid, Repository, TreeEntry};

use super::failure::Failure;
use crate::model::snapshot::{Revision, Snapshot};
use crate::problem::{Problem, shorten};
use crate::source::collect;
use crate::source::limits::{MAX_FILE_BYTES, too_large};
use crate::source::selection::Selection;
use crate::source::tree::{Shape, Tree};

#[derive(Clone, Copy)]
struct Node {
    id: Oid,
    mode: i32,
}

impl Node {
    fn of(entry: &TreeEntry) -> Self {
        Self {
            id: entry.id(),
            mode: entry.filemode(),
        }
    }
}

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
        outcome.map_err(|error| {
            self.damaged.set(true);
            Failure::from(error).into()
        })
    }
}

impl Tree for Commit<'_> {
    type Node = Node;

    fn root(&self) -> Self::Node {
        Node {
            id: self.root,
            mode: FOLDER,
        }
    }

    fn shape(&self, node: &Self::Node) -> Result<Shape, Problem> {
        Ok(match node.mode {
            FOLDER => Shape::Folder,
            SUBMODULE => Shape::Submodule,
            LINK => Shape::Link(String::from_utf8_lossy(&self.read(node)??).into_owned()),
            _ => Shape::File,
        })
    }

    fn children(&self, Node { id, .. }: &Node) -> Result<Vec<(String, Self::Node)>, Problem> {
        let named = |entry: TreeEntry| {
            (
                String::from_utf8_lossy(entry.name_bytes()).into_owned(),
                Node::of(&entry),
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

    fn child(&self, Node { id, .. }: &Node, name: &str) -> Result<Option<Self::Node>, Problem> {
        let tree = self.checked(self.repository.find_tree(*id))?;
        let entry = if name.contains('\0') {
            None
        } else {
            tree.get_name(name)
        };
        Ok(entry.map(|entry| Node::of(&entry)))
    }

    fn read(&self, Node { id, .. }: &Node) -> Result<Result<Bytes, Problem>, Problem> {
        let bytes = match self.earlier.files.get(id) {
            Some(bytes) => bytes.clone(),
            None => {
                let objects = self.checked(self.repository.odb())?;
                let (size, _) = self.checked(objects.read_header(*id))?;
                if size > MAX_FILE_BYTES {
                    return Ok(Err(too_large()));
                }
                let blob = self.checked(self.repository.find_blob(*id))?;
                Bytes::copy_from_slice(blob.content())
            }
        };
        self.used.borrow_mut().files.insert(*id, bytes.clone());
        Ok(Ok(bytes))
    }
}
