//! The simulated remote.

use std::rc::Rc;

use super::commit::{Cache, Commit};
use super::tree::{Edit, Tree};
use crate::controller::{ReadFailure, Revision};
use crate::problem::Problem;

pub struct Git {
    /// By number.
    commits: Vec<Rc<Commit>>,
    /// A force-push has taken away the commits before this one.
    first_reachable: usize,
    pub is_down: bool,
}

impl Git {
    pub fn new(cache: &mut Cache) -> Self {
        Self {
            commits: vec![cache.commit(0, Tree::initial()).into()],
            first_reachable: 0,
            is_down: false,
        }
    }

    pub fn head(&self) -> &Rc<Commit> {
        self.commits.last().expect("there is a first commit")
    }

    /// Also finds one that is no longer reachable.
    pub fn find(&self, id: &str) -> &Rc<Commit> {
        let number: usize = id.parse().expect("a commit's id is its number");
        &self.commits[number]
    }

    pub fn commit(&mut self, edits: &[Edit], cache: &mut Cache) {
        let mut tree = self.head().tree.clone();
        for edit in edits {
            tree.edit(*edit);
        }
        self.push(tree, cache);
    }

    pub fn revert(&mut self, cache: &mut Cache) {
        if let [.., parent, _] = &self.commits[..] {
            self.push(parent.tree.clone(), cache);
        }
    }

    pub fn force_push(&mut self, cache: &mut Cache) {
        self.commit(&[], cache);
        self.first_reachable = self.head().number;
    }

    fn push(&mut self, tree: Tree, cache: &mut Cache) {
        let commit = cache.commit(self.commits.len(), tree);
        self.commits.push(commit.into());
    }

    pub fn has(&self, commit: &Commit) -> bool {
        commit.number >= self.first_reachable
    }

    pub fn fetch(&self, revision: &Revision) -> Result<Rc<Commit>, ReadFailure> {
        let failure = |cause: &str, is_commit_gone| ReadFailure {
            problem: Problem::error(cause).fix("check the remote"),
            is_commit_gone,
        };
        let commit = match revision {
            _ if self.is_down => return Err(failure("the remote is down", false)),
            Revision::Newest => self.head(),
            Revision::Commit(id) => self.find(id),
        };
        if !self.has(commit) {
            return Err(failure("the remote no longer has the commit", true));
        }
        Ok(commit.clone())
    }
}
