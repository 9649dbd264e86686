//! Builds a kustomization with the real `kustomize`, from a copy of just the folders that it refers to.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bytes::Bytes;

use super::limits::{Budget, MAX_TOTAL_BYTES};
use super::selection::Selection;
use super::tree::{self, Found, Tree, join, refuse_pointer, resolve};
use crate::definition::Node;
use crate::definition::yaml::{self, Dialect};
use crate::model::snapshot::File;
use crate::problem::{Problem, shorten};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Fields whose entries may be other kustomizations.
const REFERENCES: [&str; 6] = [
    "resources",
    "bases",
    "components",
    "generators",
    "transformers",
    "validators",
];
/// Fields whose values kustomize would fetch if they were URLs.
const PATHS: [&str; 8] = [
    "path",
    "files",
    "envs",
    "env",
    "crds",
    "configurations",
    "patchesStrategicMerge",
    "paths",
];
const TIMEOUT: Duration = Duration::from_secs(60);

pub fn manifest_in<T: Tree>(tree: &T, folder: &T::Node) -> Result<Option<&'static str>, Problem> {
    for name in NAMES {
        if tree.child(folder, name)?.is_some() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// A file for each object built, so that each succeeds or fails on its own.
pub fn build<T: Tree>(tree: &T, folder: &str, selection: &Selection) -> Result<Vec<File>, Problem> {
    let scratch = tempfile::tempdir().map_err(unwritable)?;
    let mut export = Export {
        tree,
        to: scratch.path(),
        visited: HashSet::new(),
        budget: Budget::default(),
    };
    export.kustomization(folder, 0)?;
    let shown = join(&selection.shown_as, NAMES[0]);
    let output = run(&selection.kustomize, scratch.path(), folder)
        .map_err(|problem| problem.in_file(&shown))?;
    let output = output.strip_suffix('\n').unwrap_or(&output);
    let documents = output.split("\n---\n").filter(|text| !text.is_empty());
    let file = |document| File {
        path: format!("{shown}#{}", object_name(document)).into(),
        content: Ok(format!("{document}\n").into()),
    };
    Ok(documents.map(file).collect())
}

/// `KIND/NAMESPACE/NAME`, from the layout that kustomize always prints.
fn object_name(document: &str) -> String {
    let kind = document
        .lines()
        .find_map(|line| line.strip_prefix("kind: "));
    let metadata = |prefix| {
        let mut lines = document.lines().skip_while(|line| *line != "metadata:");
        lines.find_map(|line| line.strip_prefix(prefix))
    };
    let parts = [kind, metadata("  namespace: "), metadata("  name: ")];
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

/// An entry of several lines is an inline document.
fn as_path(entry: &Node) -> Option<&str> {
    entry.text().filter(|text| !text.contains('\n'))
}

fn unwritable(error: std::io::Error) -> Problem {
    Problem::error(format!("can't write the files for kustomize: {error}"))
        .fix("point TMPDIR at a writable folder")
}

struct Export<'a, T> {
    tree: &'a T,
    to: &'a Path,
    visited: HashSet<String>,
    budget: Budget,
}

impl<T: Tree> Export<'_, T> {
    fn kustomization(&mut self, folder: &str, depth: usize) -> Result<(), Problem> {
        let Found::Folder(_, node) = resolve(self.tree, folder)? else {
            return Ok(());
        };
        let Some(name) = manifest_in(self.tree, &node)? else {
            return Ok(());
        };
        if !self.visited.insert(folder.to_owned()) {
            return Ok(());
        }
        let path = join(folder, name);
        for document in self.documents(&path, depth)? {
            for field in REFERENCES {
                for entry in document.get(field).items() {
                    self.reference(field, entry, folder, &path, depth)?;
                }
            }
            self.paths(&document, folder, &path, depth)?;
        }
        Ok(())
    }

    /// Copies what one entry under `field` refers to.
    fn reference(
        &mut self,
        field: &str,
        entry: &Node,
        folder: &str,
        file: &str,
        depth: usize,
    ) -> Result<(), Problem> {
        let locate = |problem: Problem| problem.in_file(file).at(entry.at);
        let Some(reference) = as_path(entry) else {
            return Ok(());
        };
        let target = join(folder, reference);
        match resolve(self.tree, &target)? {
            _ if reference.starts_with('/') => return Err(locate(remote())),
            Found::Folder(real, _) => {
                self.link(&target, &real)?;
                self.kustomization(&real, depth + 1)?;
            }
            // A built-in transformer's own config names files too.
            Found::File(..) if !matches!(field, "resources" | "bases") => {
                for config in self.documents(&target, depth)? {
                    self.paths(&config, folder, &target, depth)?;
                }
            }
            Found::File(..) => drop(self.file(&target, depth)?),
            Found::Nothing => return Err(locate(remote())),
            Found::Refused(problem) => return Err(locate(problem)),
        }
        Ok(())
    }

    /// Copies the files that `node` names, at any depth.
    fn paths(
        &mut self,
        node: &Node,
        folder: &str,
        file: &str,
        depth: usize,
    ) -> Result<(), Problem> {
        let mut named = Vec::new();
        node.walk(&mut |map| {
            for field in PATHS {
                let value = map.get(field);
                named.extend(value.items());
                named.push(value);
            }
        });
        for entry in named {
            let Some(text) = as_path(entry) else {
                continue;
            };
            // A generator's file may be written `KEY=PATH`.
            let target = text.split_once('=').map_or(text, |(_, target)| target);
            if text.contains("://") {
                return Err(remote().in_file(file).at(entry.at));
            }
            self.file(&join(folder, target), depth)?;
        }
        Ok(())
    }

    fn documents(&mut self, path: &str, depth: usize) -> Result<Vec<Node>, Problem> {
        yaml::parse(&self.file(path, depth)?, Dialect::Kubernetes)
            .map_err(|problem| problem.in_file(path))
    }

    /// Copies a file. One that isn't there is left for kustomize to report.
    fn file(&mut self, path: &str, depth: usize) -> Result<Bytes, Problem> {
        let node = match resolve(self.tree, path)? {
            Found::File(_, node) => node,
            Found::Refused(problem) => return Err(problem.in_file(path)),
            Found::Folder(..) | Found::Nothing => return Ok(Bytes::new()),
        };
        let bytes = self
            .tree
            .read(&node)?
            .and_then(refuse_pointer)
            .map_err(|problem| problem.in_file(path))?;
        self.budget.spend(1, bytes.len(), depth)?;
        let copy = self.place(path)?;
        fs::write(copy, &bytes).map_err(unwritable)?;
        Ok(bytes)
    }

    /// Keeps a linked folder a link, so that `..` within it means what it does in the repository.
    fn link(&self, written: &str, real: &str) -> Result<(), Problem> {
        let link = self.place(written)?;
        let target = self.to.join(real);
        fs::create_dir_all(&target).map_err(unwritable)?;
        if !link.exists() {
            std::os::unix::fs::symlink(target, link).map_err(unwritable)?;
        }
        Ok(())
    }

    /// Where `path` goes in the copy, with its folders made. Whatever its steps are, that is inside the copy.
    fn place(&self, path: &str) -> Result<PathBuf, Problem> {
        let mut steps = Vec::new();
        for step in tree::steps(path) {
            match step {
                ".." => steps.truncate(steps.len().saturating_sub(1)),
                _ => steps.push(step),
            }
        }
        let parent = self
            .to
            .join(steps[..steps.len().saturating_sub(1)].join("/"));
        fs::create_dir_all(parent).map_err(unwritable)?;
        Ok(self.to.join(steps.join("/")))
    }
}

fn remote() -> Problem {
    Problem::error("this names nothing in the repository, and remote bases are not fetched")
        .fix("correct the path, or copy the files in")
}

fn run(binary: &Path, root: &Path, folder: &str) -> Result<String, Problem> {
    let binary = which::which(binary).map_err(|_| {
        Problem::error(format!(
            "the path holds a kustomization, but `{}` is not installed",
            binary.display()
        ))
        .fix("install kustomize, or name it with --kustomize-binary")
    })?;
    let mut command = Command::new(&binary);
    command.args(["build", "."]).current_dir(root.join(folder));
    // It gets none of our variables, no `git` to clone with, and a proxy that can't be reached.
    command.env_clear().envs([
        ("PATH", ""),
        ("HTTP_PROXY", "http://127.0.0.1:0"),
        ("HTTPS_PROXY", "http://127.0.0.1:0"),
    ]);
    let failed = |error| {
        Problem::error(format!("can't run {}: {error}", binary.display()))
            .fix("check --kustomize-binary")
    };
    match crate::process::run(&mut command, TIMEOUT, MAX_TOTAL_BYTES + 1).map_err(failed)? {
        Ok(output) => {
            Budget::default().spend(0, output.len(), 0)?;
            Ok(output)
        }
        Err(errors) => Err(build_failed(&errors, root)),
    }
}

fn build_failed(errors: &str, root: &Path) -> Problem {
    // After its first line, or from a map or a quoted document on, the message may dump an object, and so a Secret.
    let marked = errors.lines().find(|line| line.starts_with("Error"));
    let line = marked.or(errors.lines().next()).unwrap_or_default();
    let dumps = ["map[", "{", "\\n", "literal source"].map(|dump| line.find(dump));
    let end = dumps.into_iter().flatten().min().unwrap_or(line.len());
    let message = line[..end]
        .trim_start_matches("Error: ")
        .replace(&format!("{}/", root.display()), "");
    Problem::error(format!(
        "kustomize failed: {}",
        shorten(message.trim(), 600)
    ))
    .fix("run `kustomize build` there to see all of it")
}
