//! A collector that is renamed, moved or given another mode runs until what takes its place does.

use std::collections::{BTreeMap, BTreeSet};

use super::violation::{Promise, Verdict};
use super::write::Write;
use crate::object::{ObjectId, UnitId};
use crate::simulation::cluster::Cluster;
use crate::simulation::commit::Commit;
use crate::simulation::file::Flaw;
use crate::simulation::kubernetes::{is_serving, true_status};
use crate::simulation::stored::Stored;
use crate::simulation::tree::{COLLECTORS, Path};

#[derive(Default)]
pub struct Successions {
    /// Collectors whose file has come to hold another, which has had no pods yet.
    waiting: BTreeMap<UnitId, Path>,
    /// The workloads that have had all their pods at some time.
    have_served: BTreeSet<ObjectId>,
    /// The last commit has no flaw and renames one collector, so it is plain which took the place of which.
    is_plain: bool,
}

impl Successions {
    pub fn take_commit(&mut self, earlier: &Commit, commit: &Commit) {
        let is_changed = |path: &Path| earlier.unit_at(*path) != commit.unit_at(*path);
        let is_flawless = commit.tree.files.values().all(|file| file.flaw.is_none());
        let has_one_change = COLLECTORS.filter(is_changed).count() == 1;
        self.is_plain = self.waiting.is_empty() && is_flawless && has_one_change;
        for path in COLLECTORS {
            self.waiting.extend(earlier.unit_at(path).zip(Some(path)));
        }
        self.waiting.retain(|unit, path| {
            let file = commit.tree.files.get(path);
            file.is_some_and(|file| file.unit() != *unit && file.flaw != Some(Flaw::Unmanaged))
        });
        self.release(commit);
    }

    /// Without its state the daemon can't tell, and asks before it prunes.
    pub fn forget(&mut self) {
        self.waiting.clear();
    }

    pub fn observe(&mut self, cluster: &Cluster, commit: &Commit) {
        for workload in cluster.workloads() {
            if !self.have_served.contains(workload.id()) && is_serving(workload, cluster) {
                self.have_served.insert(workload.id().clone());
                self.release(commit);
            }
        }
    }

    fn release(&mut self, commit: &Commit) {
        self.waiting.retain(|_, path| {
            let successor = commit.unit_at(*path);
            let workload = successor.and_then(|unit| commit.units[&unit].workload());
            !workload.is_some_and(|workload| self.have_served.contains(workload.id()))
        });
    }

    /// A workload whose count is left to an autoscaler starts as large as the one whose place it takes.
    pub fn check_capacity(&self, write: &Write, cluster: &Cluster) -> Verdict {
        let new = write.object();
        let is_scaled = new.spec().is_some() && new.is_counted() && !new.declares_count();
        let is_first = write.before.is_none() && !write.basis.is_replacement;
        if !is_first || !is_scaled || write.basis.has_stopped_watch {
            return Ok(());
        }
        let is_predecessor = |old: &Stored| {
            let unit = &old.content.unit;
            let has_left = self.waiting.get(unit) == Some(&new.content.path);
            *unit == new.content.unit || (has_left && self.is_plain)
        };
        let mut counted = cluster.workloads().filter(|old| old.is_counted());
        if counted.any(|old| is_predecessor(old) && old.count > new.count) {
            let detail = format!(
                "{} starts with fewer pods than its predecessor has",
                write.id
            );
            return Promise::SuccessorComesFirst.broken(detail);
        }
        Ok(())
    }

    /// A unit whose deletion someone has confirmed waits for no other.
    pub fn check(&mut self, write: &Write, is_confirmed: bool, cluster: &Cluster) -> Verdict {
        let old = write.object();
        if !write.is_prune() || old.spec().is_none() {
            return Ok(());
        }
        self.have_served.remove(write.id);
        let unit = &old.content.unit;
        let intent = write.basis.commit.units.get(unit);
        let own_successor = intent.and_then(|intent| intent.workload());
        let has_waited = match own_successor {
            Some(successor) => self.have_served.contains(successor.id()),
            None => is_confirmed || !self.waiting.contains_key(unit),
        };
        let has_pods = old.status.existing > 0 && true_status(old, cluster).available > 0;
        if has_pods && !has_waited {
            let detail = format!("{} was deleted before its successor had pods", write.id);
            return Promise::SuccessorComesFirst.broken(detail);
        }
        Ok(())
    }
}
