//! Carries out what others do to the cluster.

use std::rc::Rc;

use super::action::{ForeignEdit, Target};
use super::cluster::{Cluster, PodPhase};
use super::stored::{Claim, Mark, Stored};

pub fn edit(cluster: &mut Cluster, target: Target, edit: ForeignEdit) {
    let Some(old) = find(cluster, target) else {
        return;
    };
    let mut new = Stored::clone(&old);
    match edit {
        ForeignEdit::Delete => {
            cluster.delete(old.id());
            return;
        }
        ForeignEdit::KillPod => return kill_pod(cluster, &old),
        ForeignEdit::ChangeOurField => {
            new.is_drifted = true;
            new.generation += 1;
        }
        ForeignEdit::AddField => {
            new.has_addition = true;
            new.generation += 1;
        }
        ForeignEdit::Scale(_) if old.declares_count() || !old.is_counted() => return,
        ForeignEdit::Scale(count) => {
            new.count = count;
            new.generation += 1;
        }
        ForeignEdit::SetClaim(claim @ (Claim::Copy | Claim::Foreign)) => {
            if cluster.delete(old.id()).is_some() {
                return;
            }
            new = cluster.draft(old.content.clone(), old.last_used);
            new.claim = claim;
        }
        ForeignEdit::SetClaim(claim) => new.claim = claim,
        ForeignEdit::SetMark(mark) => new.mark = Some(mark),
    }
    cluster.put(new);
}

fn find(cluster: &Cluster, Target(path, sort): Target) -> Option<Rc<Stored>> {
    let is_target = |stored: &&Rc<Stored>| {
        let can_be_edited = stored.is_ours() && !stored.is_terminating;
        can_be_edited && sort.includes(&stored.id().kind) && stored.content.path == path
    };
    cluster.objects.values().find(is_target).cloned()
}

fn kill_pod(cluster: &mut Cluster, workload: &Stored) {
    let pod = cluster.pods_of(workload).next().map(|(id, _)| id.clone());
    if let Some(pod) = pod {
        cluster.set_phase(&pod, PodPhase::Terminating);
    }
}

/// Takes away all that the daemon may not undo by itself.
pub fn undo(cluster: &mut Cluster) {
    for old in cluster.objects.clone().into_values() {
        if old.mark.is_some() {
            cluster.edit(old.id(), |stored| stored.mark = None);
        }
        let is_finalized = old.is_terminating && old.mark == Some(Mark::Finalizer);
        if is_finalized || !old.is_ours() {
            cluster.delete(old.id());
        } else if old.claim != Claim::Ours {
            cluster.edit(old.id(), |stored| stored.claim = Claim::Ours);
        }
    }
}
