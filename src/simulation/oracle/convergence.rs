//! What the cluster must be like once all has come to rest. Broken files, holds and others' marks are still there.

use std::collections::BTreeSet;

use super::judge::Oracle;
use super::needs;
use super::violation::{Promise, Verdict, Violation};
use crate::model::health::Health;
use crate::model::status::Status;
use crate::object::{Kind, ObjectId, UnitId};
use crate::simulation::cluster::Cluster;
use crate::simulation::commit::{Commit, Intent};
use crate::simulation::content::{Content, Contents};
use crate::simulation::file::{CONFIG_VERSIONS, Flaw};
use crate::simulation::kubernetes::is_serving;
use crate::simulation::stored::{Mark, Stored};
use crate::simulation::tree::{Path, SECRET, path_of};

pub struct Convergence<'a> {
    pub oracle: &'a Oracle,
    pub cluster: &'a Cluster,
    pub contents: &'a Contents,
    pub status: &'a Status,
    /// A failed fetch may hide a newer commit, so no unit is pruned after it.
    pub has_failed_fetch: bool,
}

impl Convergence<'_> {
    fn commit(&self) -> &Commit {
        &self.oracle.commit
    }

    /// Returns the units that are wholly in the commit's form.
    pub fn check(&self) -> Result<BTreeSet<UnitId>, Violation> {
        let mut whole = BTreeSet::new();
        for (unit, intent) in &self.commit().units {
            if intent.file.flaw == Some(Flaw::Unmanaged) {
                self.check_health(unit, Health::Unmanaged)?;
            } else if intent.file.is_broken() {
                self.check_broken(unit, intent)?;
            } else if self.can_be_applied(intent) {
                self.check_applied(unit, intent)?;
                if !self.is_hindered(intent.form[0].path) {
                    whole.insert(unit.clone());
                }
            } else {
                self.check_kept(unit)?;
            }
        }
        self.check_absent_units()?;
        self.check_hold()?;
        Ok(whole)
    }

    /// Whether nothing at all gives the daemon a reason to leave something undone.
    pub fn is_clear(&self) -> bool {
        let mut files = self.commit().tree.files.values();
        let mut workloads = self.cluster.workloads();
        self.status.hold.is_none()
            && !self.commit().units.is_empty()
            && !self.has_failed_fetch
            && files.all(|file| file.flaw.is_none())
            && self.cluster.objects.values().all(|it| it.is_unhindered())
            && self.cluster.pods.values().all(|pod| pod.owner.is_some())
            && workloads.all(|workload| is_serving(workload, self.cluster))
    }

    fn is_hindered(&self, path: Path) -> bool {
        let mut objects = self.cluster.objects.values();
        objects.any(|stored| stored.content.path == path && !stored.is_unhindered())
    }

    fn can_be_applied(&self, intent: &Intent) -> bool {
        let names = intent.workload().and_then(|it| it.workload.as_ref());
        let mut names = names.iter().flat_map(|spec| &spec.names);
        let needs_secret = names.any(|id| id.kind == Kind::SECRET);
        let is_secret_in_doubt = self.is_hindered(SECRET) || self.commit().has_garbled_file();
        let is_blocked = intent.form.iter().any(|content| self.is_blocked(content));
        let may_lack_secret = needs_secret && is_secret_in_doubt;
        !is_blocked && !may_lack_secret
    }

    fn is_blocked(&self, content: &Content) -> bool {
        self.cluster.get(content.id()).is_some_and(|stored| {
            let forbids_deletion = matches!(stored.mark, Some(Mark::NeverPrune | Mark::Controller));
            let is_irreplaceable =
                forbids_deletion && stored.content.needs_replacement_for(content);
            !stored.is_ours() || stored.is_terminating || is_irreplaceable
        })
    }

    fn check_applied(&self, unit: &UnitId, intent: &Intent) -> Verdict {
        let is_rolled_out = self.is_rolled_out(unit, intent);
        for content in intent.form.iter() {
            let is_in_place = self.cluster.get(content.id()).is_some_and(|stored| {
                let is_exact = stored.content.digest == content.digest;
                let may_be_wide = !is_rolled_out && content.has_wide_shape();
                let is_wide = may_be_wide && stored.content.provides.is_superset(&content.provides);
                stored.mark == Some(Mark::Suspend) || (stored.is_intact() && (is_exact || is_wide))
            });
            if !is_in_place {
                let detail = format!("{} is not as the commit has it", content.id());
                return Promise::ClusterConverges.broken(detail);
            }
        }
        if self.is_hindered(intent.form[0].path) {
            return Ok(());
        }
        let workload = intent.workload().and_then(|it| self.cluster.get(it.id()));
        if workload.is_some_and(|workload| !is_serving(workload, self.cluster)) {
            return self.check_health(unit, Health::Degraded);
        }
        let state = self.cluster.state.as_ref();
        if state.is_none_or(|state| !state.unconfirmed) {
            self.check_leftovers(unit, intent)?;
            self.check_health(unit, Health::Healthy)?;
        }
        Ok(())
    }

    /// Whether the only pods that the unit has, or could get, are of the commit's form.
    fn is_rolled_out(&self, unit: &UnitId, intent: &Intent) -> bool {
        let mut workloads = self.cluster.of_unit(unit).filter(|it| it.spec().is_some());
        let wanted = intent.workload().map(|content| content.digest);
        workloads.all(|it| Some(it.content.digest) == wanted && is_serving(it, self.cluster))
    }

    fn is_used(&self, stored: &Stored) -> bool {
        let pods = self.cluster.pods.values().map(|pod| pod.spec());
        let templates = self.cluster.workloads().filter_map(|it| it.spec());
        let mut specs = pods.chain(templates);
        specs.any(|spec| spec.names.contains(stored.id()))
    }

    fn check_leftovers(&self, unit: &UnitId, intent: &Intent) -> Verdict {
        let objects = self.cluster.of_unit(unit);
        let is_wanted = |stored: &Stored| intent.form.iter().any(|it| it.id() == stored.id());
        let (configs, others): (Vec<_>, Vec<_>) = objects
            .filter(|stored| !is_wanted(stored) && !self.is_used(stored))
            .map(|stored| stored.id())
            .partition(|id| id.kind == Kind::CONFIG_MAP);
        if let Some(id) = others.first().or(configs.get(CONFIG_VERSIONS)) {
            return Promise::ClusterConverges.broken(format!("{id} is left over"));
        }
        let used = self.oracle.configs.get(unit).into_iter().flatten();
        let earlier = used.filter(|id| !self.commit().wants(id));
        let mut latest = earlier.rev().take(CONFIG_VERSIONS);
        match latest.find(|id| self.cluster.get(id).is_none()) {
            Some(id) => Promise::LastConfigsAreKept.broken(format!("{id} is gone")),
            None => Ok(()),
        }
    }

    fn check_broken(&self, unit: &UnitId, intent: &Intent) -> Verdict {
        if intent.file.flaw == Some(Flaw::Garbled) {
            if !self.status.is_failing() {
                return Promise::StatusIsTrue.broken(format!("the file of {unit} shows no error"));
            }
        } else if !intent.form.iter().any(|it| self.is_hindered(it.path)) {
            self.check_health(unit, Health::Failed)?;
        }
        self.check_kept(unit)
    }

    /// A unit that can't be applied is repaired in a form that works.
    fn check_kept(&self, unit: &UnitId) -> Verdict {
        let path = path_of(unit);
        if !self.oracle.known_whole.contains(unit) || self.is_hindered(path) {
            return Ok(());
        }
        let is_whole = |stored: &Stored| match stored.spec() {
            Some(_) => needs::first_unmet(&stored.content, self.cluster, self.contents).is_none(),
            None => !unit.is_collector(),
        };
        let mut objects = self.cluster.of_unit(unit);
        if objects.any(|stored| stored.is_intact() && is_whole(stored)) {
            return Ok(());
        }
        Promise::BrokenUnitIsKept.broken(format!("{unit} is not repaired"))
    }

    fn check_health(&self, unit: &UnitId, expected: Health) -> Verdict {
        let shown = self.status.units.iter().find(|shown| shown.id == **unit);
        let shown = shown.map(|shown| (shown.state, &shown.detail, &shown.error));
        if shown.is_some_and(|(state, ..)| state == expected) {
            return Ok(());
        }
        Promise::StatusIsTrue.broken(format!("{unit} is {expected:?}, and shown as {shown:?}"))
    }

    /// A hold ends with the last of its units.
    fn check_hold(&self) -> Verdict {
        let Some(hold) = self.status.hold.as_ref().filter(|_| !self.has_failed_fetch) else {
            return Ok(());
        };
        let has_objects = |unit: &UnitId| {
            self.cluster
                .objects
                .values()
                .any(|it| it.content.unit == *unit)
        };
        if !hold.units.iter().any(has_objects) {
            return Promise::StatusIsTrue.broken("a hold is shown for units that are gone");
        }
        Ok(())
    }

    fn is_of_forgotten_kind(&self, id: &ObjectId) -> bool {
        self.oracle.untracked.contains(id) && !self.cluster.state_has_kind(&id.kind)
    }

    /// What has left Git is gone, or else the status tells why it is not.
    fn check_absent_units(&self) -> Verdict {
        let is_clear = self.is_clear();
        for stored in self.cluster.objects.values() {
            let id = stored.id();
            let unit = &stored.content.unit;
            if self.commit().units.contains_key(unit) || !stored.is_unhindered() {
                continue;
            }
            if self.is_of_forgotten_kind(id) {
                continue;
            }
            if is_clear && !self.is_used(stored) {
                return Promise::ClusterConverges.broken(format!("{id} is not pruned"));
            }
            let is_listed = self
                .status
                .kept
                .iter()
                .any(|it| it.object == id.to_string());
            if !is_listed && !self.commit().has_garbled_file() {
                return Promise::StatusIsTrue.broken(format!("{id} stays for no stated reason"));
            }
        }
        Ok(())
    }
}
