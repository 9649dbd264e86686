//! What a command reads from the disk: the path that it is given, or a cluster that is listed there.

use std::path::{Path, PathBuf};

use super::output::{Outcome, complain};
use crate::clusters::{self, Cluster, LIST_FILE, Parsed};
use crate::compile::{Compiler, Desired, Settings, Unit};
use crate::model::snapshot::File;
use crate::problem::Problem;
use crate::source::kustomize::Origins;
use crate::source::{Snapshot, folder};

pub struct Subject {
    pub path: PathBuf,
    /// For a plain path, one that has no name and states nothing.
    pub cluster: Cluster,
    /// The file that lists the cluster.
    list: Option<String>,
}

pub struct Compiled {
    pub snapshot: Snapshot,
    pub desired: Desired,
    pub compiler: Compiler,
}

/// The list of clusters in `root`, if there is a file by its name.
pub fn list_in(root: &Path) -> Option<(File, Parsed)> {
    let path = root.join(LIST_FILE);
    if path.symlink_metadata().is_err() || path.is_dir() {
        return None;
    }
    let file = folder::read_one_file(&path);
    let parsed = match &file.content {
        Ok(bytes) => clusters::parse(bytes),
        Err(problem) => Parsed::Invalid(vec![problem.clone()]),
    };
    Some((file, parsed))
}

impl Subject {
    pub fn plain(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            cluster: Cluster::default(),
            list: None,
        }
    }

    pub fn listed(root: &Path, cluster: &Cluster) -> Self {
        Self {
            path: root.join(&cluster.path),
            cluster: cluster.clone(),
            list: Some(folder::shown(&root.join(LIST_FILE))),
        }
    }

    /// Puts a problem of the cluster as a whole at its line in the list.
    pub fn own(&self, problem: Problem) -> Problem {
        match &self.list {
            Some(list) if problem.file.is_none() => problem.in_file(list).at(self.cluster.at),
            _ => problem,
        }
    }

    /// `flags` count where the list states nothing.
    pub fn compile(&self, flags: Settings, kustomize: &Path) -> Result<Compiled, Problem> {
        let snapshot = folder::read_path(&self.path, kustomize.to_owned());
        let snapshot = snapshot.map_err(|problem| self.own(problem))?;
        let mut compiler = Compiler::new(self.cluster.settings(flags));
        let desired = compiler.compile(&snapshot, &Default::default());
        Ok(Compiled {
            snapshot,
            desired,
            compiler,
        })
    }
}

impl Compiled {
    /// Each at the file that a person wrote.
    pub fn problems(&self) -> Vec<Problem> {
        Origins::of(&self.snapshot).problems(self.desired.problems().into_iter().cloned())
    }

    pub fn collectors(&self) -> impl Iterator<Item = &Unit> {
        let units = self.desired.units.values().map(|unit| &**unit);
        units.filter(|unit| unit.id.is_collector())
    }

    /// The units that are not plain manifests.
    pub fn definitions(&self) -> impl Iterator<Item = &Unit> {
        let units = self.desired.units.values().map(|unit| &**unit);
        units.filter(|unit| unit.id.is_rendered())
    }

    /// Writes the problems to stderr, less those of other units if one collector is asked for. That one must exist.
    pub fn complain_about(&self, collector: Option<&str>) -> Outcome {
        let mut problems = self.problems();
        let Some(asked) = collector else {
            return Ok(complain(&problems));
        };
        problems.retain(|problem| problem.unit.as_deref().is_none_or(|unit| unit == asked));
        let is_fine = complain(&problems);
        let known = || self.definitions().map(|unit| &*unit.id);
        if !known().any(|id| id == asked) {
            let problem = Problem::error(format!("there is no collector `{asked}`"));
            return Err(problem.suggest(asked, known(), "write NAMESPACE/NAME"));
        }
        Ok(is_fine)
    }
}
