//! Pods keep their ports, rights, configs and Secrets for as long as they run, or could be started.

use std::rc::Rc;

use super::violation::{Promise, Verdict};
use super::write::{User, Write};
use crate::object::ObjectId;
use crate::simulation::cluster::{Cluster, PodPhase};
use crate::simulation::content::{Content, Contents};
use crate::simulation::stored::{Mark, Stored};
use crate::simulation::watches::Watches;

/// The users of which the daemon knows, or could tell that it doesn't.
pub fn users(cluster: &Cluster, watches: &Watches) -> Vec<User> {
    let is_accountable = |workload: &&Rc<Stored>| {
        let seen = watches.observed.get(workload.id()).and_then(|it| it.hash);
        let is_outdated = seen != Some(workload.content.object.hash);
        let is_late = is_outdated && watches.is_late_with(workload.id());
        let is_untracked = seen.is_none() && !cluster.state_has_kind(&workload.id().kind);
        let is_hidden = !workload.has_label() || is_late || is_untracked;
        workload.is_ours() && !workload.is_terminating && !is_hidden
    };
    let workloads: Vec<_> = cluster.workloads().filter(is_accountable).collect();
    let mut users = Vec::new();
    for workload in &workloads {
        users.push(User {
            id: workload.id().clone(),
            workload: workload.content.clone(),
            is_leaving: false,
        });
    }
    for (id, pod) in &cluster.pods {
        let seen = watches.observed.pods().get(id);
        let owner = workloads.iter().find(|it| Some(it.uid) == pod.owner);
        let is_in_view = match pod.phase {
            // A workload's status doesn't count these, so only their own watch tells of them.
            PodPhase::Terminating => seen.is_some_and(|it| it.is_terminating),
            _ => seen.is_some() || owner.is_some_and(|it| it.status.existing > 0),
        };
        let is_leaving = owner.is_none() || !is_in_view;
        if !is_leaving || seen.is_some() {
            users.push(User {
                id: id.clone(),
                workload: pod.made_from.clone(),
                is_leaving,
            });
        }
    }
    users
}

impl User {
    fn is_still_there(&self, cluster: &Cluster) -> bool {
        let workload = cluster.get(&self.id);
        let has_same_template =
            workload.is_some_and(|it| it.content.digest == self.workload.digest);
        has_same_template || cluster.pods.contains_key(&self.id)
    }

    fn names(&self, id: &ObjectId) -> bool {
        let mut specs = self.workload.workload.iter();
        specs.any(|spec| spec.names.contains(id))
    }
}

/// Checks that the change from `before` to `after` takes nothing from `users`.
pub fn check_nothing_is_taken(
    before: &Stored,
    after: Option<&Stored>,
    users: &[User],
    cluster: &Cluster,
    contents: &Contents,
) -> Verdict {
    let id = before.id();
    for user in users.iter().filter(|user| user.is_still_there(cluster)) {
        if after.is_none() && user.names(id) {
            let detail = format!("{id} was deleted, and {} names it", user.id);
            return Promise::PodsKeepWhatTheyNeed.broken(detail);
        }
        let needed = contents.needed_by(&user.workload).find(|it| it.id() == id);
        let Some(needed) = needed.filter(|_| !user.is_leaving) else {
            continue;
        };
        for provision in needed.provides.intersection(&before.content.provides) {
            if !after.is_some_and(|after| after.content.provides.contains(provision)) {
                let detail = format!("{id} lost {provision:?}, which {} needs", user.id);
                return Promise::PodsKeepWhatTheyNeed.broken(detail);
            }
        }
    }
    Ok(())
}

/// A workload is written after all that its pods need.
pub fn check_roll(write: &Write, cluster: &Cluster, contents: &Contents) -> Verdict {
    let workload = write.after.filter(|after| after.spec().is_some());
    match workload.and_then(|it| first_unmet(&it.content, cluster, contents)) {
        Some(id) => {
            let detail = format!("{} was written before {id}", write.id);
            Promise::NewPodsFindWhatTheyNeed.broken(detail)
        }
        None => Ok(()),
    }
}

/// The first object that doesn't give the workload's pods what they need, although the daemon may write it.
pub fn first_unmet<'a>(
    workload: &Content,
    cluster: &Cluster,
    contents: &'a Contents,
) -> Option<&'a ObjectId> {
    let is_met = |needed: &Content| {
        cluster.get(needed.id()).is_some_and(|stored| {
            let is_off_limits =
                !stored.is_ours() || stored.is_terminating || stored.mark == Some(Mark::Suspend);
            is_off_limits || stored.content.provides.is_superset(&needed.provides)
        })
    };
    let unmet = contents.needed_by(workload).find(|needed| !is_met(needed));
    unmet.map(|needed| needed.id())
}
