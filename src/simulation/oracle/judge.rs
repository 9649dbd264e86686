//! Follows a run, and judges each write of the daemon's by all the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::additions::Additions;
use super::holds::Holds;
use super::needs;
use super::orders::Orders;
use super::successions::Successions;
use super::violation::{Promise, Verdict};
use super::write::Write;
use crate::object::{Kind, ObjectId, UnitId};
use crate::simulation::cluster::Cluster;
use crate::simulation::commit::Commit;
use crate::simulation::content::Contents;
use crate::simulation::file::Flaw;
use crate::simulation::tree::{Path, path_of};

pub struct Oracle {
    /// The commit that the daemon says it is at.
    pub commit: Rc<Commit>,
    pub orders: Orders,
    pub holds: Holds,
    pub successions: Successions,
    pub additions: Additions,
    /// Units that were whole at some convergence, and that this process has had in its care ever since.
    pub known_whole: BTreeSet<UnitId>,
    /// Each collector's configs in the order of use, the latest last.
    pub configs: BTreeMap<UnitId, Vec<ObjectId>>,
    /// Files whose objects others have touched since the last convergence.
    disturbed: BTreeSet<Path>,
    /// Units that have left Git, and whose deletion has begun.
    pruned: BTreeSet<UnitId>,
    /// Objects that were without their label for a while, or that were there when the state was lost. The state may not
    /// have their kind, and nothing else tells the daemon where to look.
    pub untracked: BTreeSet<ObjectId>,
}

impl Oracle {
    pub fn new(commit: Rc<Commit>) -> Self {
        Self {
            commit,
            orders: Orders::default(),
            holds: Holds::default(),
            successions: Successions::default(),
            additions: Additions::default(),
            known_whole: BTreeSet::new(),
            configs: BTreeMap::new(),
            disturbed: BTreeSet::new(),
            pruned: BTreeSet::new(),
            untracked: BTreeSet::new(),
        }
    }

    /// The units in the cluster that nothing there protects.
    fn deletable_units(&self, cluster: &Cluster) -> BTreeSet<UnitId> {
        let mut units = cluster.units();
        for stored in cluster.objects.values() {
            if !stored.is_unhindered() || self.disturbed.contains(&stored.content.path) {
                units.remove(&stored.content.unit);
            }
        }
        units
    }

    pub fn take_commit(&mut self, commit: Rc<Commit>, cluster: &Cluster) {
        let present = cluster.units();
        let deletable = self.deletable_units(cluster);
        let earlier = std::mem::replace(&mut self.commit, commit);
        let commit = &self.commit;
        self.holds
            .take_commit(&earlier, commit, &present, &deletable);
        self.successions.take_commit(&earlier, commit);
        self.pruned.retain(|unit| !commit.units.contains_key(unit));
        self.known_whole.retain(|unit| {
            let intent = commit.units.get(unit);
            intent.is_some_and(|intent| intent.file.flaw != Some(Flaw::Unmanaged))
        });
    }

    pub fn note_foreign_edit(&mut self, path: Path) {
        self.disturbed.insert(path);
        self.holds.note_foreign_edit(path);
        // The order of use is kept on the objects themselves.
        self.configs.retain(|unit, _| path_of(unit) != path);
    }

    pub fn note_unlabelled(&mut self, cluster: &Cluster) {
        let unlabelled = cluster.objects.values().filter(|it| !it.has_label());
        self.untracked.extend(unlabelled.map(|it| it.id().clone()));
    }

    pub fn note_convergence(&mut self, whole: BTreeSet<UnitId>, cluster: &Cluster) {
        self.holds.note_convergence(&whole);
        self.known_whole.extend(whole.iter().cloned());
        for unit in &whole {
            let path = path_of(unit);
            let mut objects = cluster.objects.values();
            if objects.all(|it| it.content.path != path || it.content.unit == *unit) {
                self.disturbed.remove(&path);
            }
        }
    }

    pub fn note_start_without_state(&mut self, head: &Commit, cluster: &Cluster) {
        let mut units = self.deletable_units(cluster);
        units.retain(|unit| unit.is_collector() && !head.units.contains_key(unit));
        self.holds.set_older_than_state(units);
    }

    pub fn note_new_process(&mut self) {
        self.holds.note_new_process();
        self.known_whole.clear();
        self.orders.due_commit = None;
    }

    pub fn note_lost_state(&mut self, cluster: &Cluster) {
        self.untracked.extend(cluster.objects.keys().cloned());
        self.successions.forget();
        self.additions.forget();
    }

    pub fn check(&mut self, write: &Write, cluster: &Cluster, contents: &Contents) -> Verdict {
        self.orders.check_write(write.basis)?;
        write.check_ownership()?;
        write.check_against_commit()?;
        self.check_pruning(write)?;
        let is_confirmed = self.holds.is_confirmed(&write.object().content.unit);
        self.successions.check(write, is_confirmed, cluster)?;
        self.additions.check(write)?;
        if let Some(before) = write.before {
            let users = &write.basis.users;
            needs::check_nothing_is_taken(before, write.after, users, cluster, contents)?;
        }
        // The remaining rules take for granted that nobody undoes the daemon's work meanwhile.
        if self.disturbed.contains(&write.object().content.path) {
            return Ok(());
        }
        self.note_configs(write, cluster, contents);
        self.successions.check_capacity(write, cluster)?;
        needs::check_roll(write, cluster, contents)
    }

    /// A config counts as used when it is created, and when a workload takes it up or leaves it.
    fn note_configs(&mut self, write: &Write, cluster: &Cluster, contents: &Contents) {
        let Some(after) = write.after.filter(|it| it.content.unit.is_collector()) else {
            return;
        };
        let mut used = Vec::new();
        if after.spec().is_some() {
            let live = cluster.of_unit(&after.content.unit).map(Rc::as_ref);
            let others = live.filter(|it| it.spec().is_some() && it.id() != write.id);
            let workloads = others.chain(write.before).chain([after]);
            let needed = workloads.flat_map(|it| contents.needed_by(&it.content));
            used.extend(needed.map(|content| content.id()));
        } else if write.before.is_none() {
            used.push(write.id);
        }
        let configs = self.configs.entry(after.content.unit.clone()).or_default();
        for id in used.into_iter().filter(|id| id.kind == Kind::CONFIG_MAP) {
            configs.retain(|earlier| earlier != id);
            configs.push(id.clone());
        }
    }

    fn check_pruning(&mut self, write: &Write) -> Verdict {
        let unit = &write.object().content.unit;
        let is_absent = |commit: &Commit| !commit.units.contains_key(unit);
        if !is_absent(&write.basis.commit) || !is_absent(&self.commit) {
            return Ok(());
        }
        if write.is_prune() {
            self.pruned.insert(unit.clone());
            self.configs.remove(unit);
            return self.holds.check_prune(unit, &write.basis.commit);
        }
        if write.before.is_none() && self.pruned.contains(unit) {
            let detail = format!("{} was made anew after its unit was pruned", write.id);
            return Promise::UnwantedObjectsAreNotWritten.broken(detail);
        }
        Ok(())
    }
}
