//! A write of the daemon's, and the rules that judge it with no memory of earlier ones.

use std::rc::Rc;

use super::violation::{Promise, Verdict};
use crate::object::ObjectId;
use crate::simulation::cluster::Change;
use crate::simulation::commit::Commit;
use crate::simulation::content::Content;
use crate::simulation::file::Flaw;
use crate::simulation::stored::{Claim, Mark, Stored};

/// A pod, or a workload's pod template.
pub struct User {
    pub id: ObjectId,
    pub workload: Rc<Content>,
    /// Its workload is going, so it is owed only the objects that its spec names.
    pub is_leaving: bool,
}

/// How things stood when the controller asked for a job. It can't be blamed for what happened later.
pub struct Basis {
    pub commit: Rc<Commit>,
    /// The daemon knows only the commit's id.
    pub is_commit_unread: bool,
    /// The newest commit that had changed the cluster.
    pub newest_written: usize,
    pub has_stopped_watch: bool,
    pub users: Vec<User>,
    pub is_replacement: bool,
}

pub struct Write<'a> {
    pub id: &'a ObjectId,
    pub before: Option<&'a Stored>,
    /// `None` for a deletion, also while a finalizer delays it.
    pub after: Option<&'a Stored>,
    pub basis: &'a Basis,
}

impl<'a> Write<'a> {
    pub fn new(change: &'a Change, basis: &'a Basis) -> Self {
        let after = change.after.as_deref();
        let before = change.before.as_deref();
        let was_terminating = before.is_some_and(|before| before.is_terminating);
        Self {
            id: &change.id,
            before,
            after: after.filter(|after| was_terminating || !after.is_terminating),
            basis,
        }
    }

    pub fn object(&self) -> &'a Stored {
        self.after.or(self.before).expect("a write has an object")
    }

    /// Whether it deletes an object for good.
    pub fn is_prune(&self) -> bool {
        self.after.is_none() && !self.basis.is_replacement
    }

    pub fn check_ownership(&self) -> Verdict {
        let id = self.id;
        let Some(before) = self.before else {
            return Ok(());
        };
        if !before.is_ours() || before.mark == Some(Mark::Suspend) {
            return Promise::OnlyOurObjects.broken(format!("{id} is foreign or suspended"));
        }
        let is_marked = matches!(before.mark, Some(Mark::NeverPrune | Mark::Controller));
        if self.after.is_none() && (is_marked || before.claim != Claim::Ours) {
            return Promise::DeletingNeedsProof.broken(format!("{id} was deleted"));
        }
        Ok(())
    }

    pub fn check_against_commit(&self) -> Verdict {
        let id = self.id;
        let commit = &self.basis.commit;
        let unit = &self.object().content.unit;
        let file = commit.units.get(unit).map(|intent| &intent.file);
        if self.is_prune() {
            let is_form_unknown = file.is_some_and(|file| file.is_broken() || !file.has_form());
            if is_form_unknown || commit.wants(id) || self.basis.is_commit_unread {
                return Promise::WantedObjectsStay.broken(format!("{id} was deleted"));
            }
            return Ok(());
        }
        let is_unwanted = match file {
            Some(file) => file.flaw == Some(Flaw::Unmanaged),
            None => self.is_absence_certain(),
        };
        if is_unwanted && !self.basis.is_replacement {
            return Promise::UnwantedObjectsAreNotWritten.broken(format!("{id} was written"));
        }
        Ok(())
    }

    /// Whether a unit that the commit lacks is known to have left Git.
    fn is_absence_certain(&self) -> bool {
        let commit = &self.basis.commit;
        !self.basis.is_commit_unread && !commit.units.is_empty() && !commit.has_garbled_file()
    }
}
