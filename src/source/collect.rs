//! Picks the files to read out of a tree.

use std::collections::HashSet;

use bytes::Bytes;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::tree::{self, Found, Shape, Tree, resolve};
use super::{
    File, IGNORE_FILE, MANIFEST_ENDINGS, MAX_ENTRIES, MAX_TOTAL_BYTES, Revision, Selection,
    Snapshot, join, kustomize,
};
use crate::problem::Problem;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
const MAX_DEPTH: usize = 64;

pub fn snapshot<T: Tree>(
    tree: &T,
    selection: &Selection,
    revision: Revision,
) -> Result<Snapshot, Problem> {
    let mut walk = Walk {
        tree,
        files: Vec::new(),
        seen: HashSet::new(),
        ignores: Vec::new(),
        links: Vec::new(),
        budget: Budget::default(),
    };
    let shown = &selection.shown_as;
    match resolve(tree, &selection.path)? {
        Found::Nothing => {
            let problem = Problem::error(format!(
                "the path `{}` is not in the repository",
                selection.path
            ));
            return Ok(Snapshot {
                revision,
                files: Vec::new(),
                missing: Some(problem.fix("check --path")),
            });
        }
        Found::Refused(problem) => return Err(problem.in_file(shown)),
        Found::File(real, node) => walk.file(shown, real, &node)?,
        Found::Folder(real, node) if kustomize::manifest_in(tree, &node)?.is_some() => {
            walk.files = kustomize::build(tree, &real, selection)?;
        }
        Found::Folder(real, node) => {
            for (end, _) in real
                .match_indices('/')
                .chain((!real.is_empty()).then_some((0, "")))
                .collect::<std::collections::BTreeSet<_>>()
            {
                walk.load_ignores(&real[..end])?;
            }
            walk.folder(shown, real, &node, 0)?;
            walk.follow_links()?;
        }
    }
    walk.files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Snapshot {
        revision,
        files: walk.files,
        missing: None,
    })
}

/// Stops a walk that is past the limits.
#[derive(Default)]
pub struct Budget {
    entries: usize,
    bytes: usize,
}

impl Budget {
    pub fn spend(&mut self, entries: usize, bytes: usize, depth: usize) -> Result<(), Problem> {
        self.entries += entries;
        self.bytes += bytes;
        if self.entries <= MAX_ENTRIES && self.bytes <= MAX_TOTAL_BYTES && depth <= MAX_DEPTH {
            return Ok(());
        }
        let megabytes = MAX_TOTAL_BYTES >> 20;
        Err(Problem::error(format!(
            "the path holds over {MAX_ENTRIES} entries, {megabytes} MiB or {MAX_DEPTH} levels"
        ))
        .fix("narrow --path, or name what isn't needed in .otelsyncignore"))
    }
}

struct Walk<'a, T> {
    tree: &'a T,
    files: Vec<File>,
    /// Real paths, so that what a link leads to is read once.
    seen: HashSet<String>,
    ignores: Vec<Gitignore>,
    /// Followed last, so that a file is known by its own name where it can be.
    links: Vec<(String, String)>,
    budget: Budget,
}

fn is_manifest(name: &str) -> bool {
    // Emacs marks a file that is being edited with a dangling link, `.#NAME`.
    !name.starts_with(".#")
        && name
            .rsplit_once('.')
            .is_some_and(|(_, ending)| MANIFEST_ENDINGS.contains(&ending))
}

impl<T: Tree> Walk<'_, T> {
    fn load_ignores(&mut self, folder: &str) -> Result<(), Problem> {
        let path = join(folder, IGNORE_FILE);
        let Found::File(_, node) = resolve(self.tree, &path)? else {
            return Ok(());
        };
        let invalid = |error| {
            Problem::error(format!("invalid pattern: {error}"))
                .fix("write it as in .gitignore")
                .in_file(&path)
        };
        let bytes = self
            .tree
            .read(&node)?
            .map_err(|problem| problem.in_file(&path))?;
        let mut patterns = GitignoreBuilder::new(format!("/{folder}"));
        for line in String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .lines()
        {
            patterns.add_line(None, line).map_err(invalid)?;
        }
        self.ignores.push(patterns.build().map_err(invalid)?);
        Ok(())
    }

    fn ignores(&self, real: &str, is_folder: bool) -> bool {
        let path = || std::path::Path::new("/").join(real);
        let deepest_first = self
            .ignores
            .iter()
            .rev()
            .filter(|patterns| path().starts_with(patterns.path()));
        deepest_first
            .map(|patterns| patterns.matched(path(), is_folder))
            .find(|found| !found.is_none())
            .is_some_and(|found| found.is_ignore())
    }

    fn folder(
        &mut self,
        shown: &str,
        real: String,
        node: &T::Node,
        depth: usize,
    ) -> Result<(), Problem> {
        if !self.seen.insert(real.clone()) {
            return Ok(());
        }
        let children = self.tree.children(node)?;
        self.budget.spend(children.len(), 0, depth)?;
        if children.iter().any(|(name, _)| name == IGNORE_FILE) {
            self.load_ignores(&real)?;
        }
        for (name, child) in children {
            let (shown, real, shape) = (
                join(shown, &name),
                join(&real, &name),
                self.tree.shape(&child)?,
            );
            let is_hidden = name.starts_with('.') && !is_manifest(&name);
            if is_hidden || self.ignores(&real, !matches!(shape, Shape::File)) {
                continue;
            }
            match shape {
                Shape::File if is_manifest(&name) => self.file(&shown, real, &child)?,
                Shape::File => {}
                Shape::Folder => self.folder(&shown, real, &child, depth + 1)?,
                Shape::Link(_) => self.links.push((shown, real)),
                Shape::Submodule => self.refuse(&shown, tree::submodule()),
            }
        }
        Ok(())
    }

    fn follow_links(&mut self) -> Result<(), Problem> {
        while let Some((shown, link)) = self.links.pop() {
            match resolve(self.tree, &link)? {
                Found::File(real, node) if is_manifest(&link) => self.file(&shown, real, &node)?,
                Found::File(..) => {}
                Found::Folder(real, node) => self.folder(&shown, real, &node, 0)?,
                Found::Nothing => self.refuse(
                    &shown,
                    Problem::error("this link leads nowhere").fix("mend it or remove it"),
                ),
                Found::Refused(problem) => self.refuse(&shown, problem),
            }
        }
        Ok(())
    }

    fn file(&mut self, shown: &str, real: String, node: &T::Node) -> Result<(), Problem> {
        if self.seen.insert(real) {
            let content = self.tree.read(node)?.and_then(refuse_pointer);
            self.budget
                .spend(0, content.as_ref().map_or(0, Bytes::len), 0)?;
            self.files.push(File {
                path: shown.into(),
                content,
            });
        }
        Ok(())
    }

    fn refuse(&mut self, shown: &str, problem: Problem) {
        self.files.push(File {
            path: shown.into(),
            content: Err(problem),
        });
    }
}

pub fn refuse_pointer(bytes: Bytes) -> Result<Bytes, Problem> {
    if bytes.starts_with(LFS_POINTER) {
        return Err(
            Problem::error("this is a Git LFS pointer, whose content is not fetched")
                .fix("store the file in Git itself"),
        );
    }
    Ok(bytes)
}
