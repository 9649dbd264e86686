//! What a unit should be now. A sync, a repair, a prune and `diff` all go by this one answer.

use std::sync::Arc;

use super::context::View;
use super::goal::Standing;
use super::last_good;
use super::record::Record;
use crate::compile::Unit;
use crate::model::settings::Operation;
use crate::object::{ObjectId, UnitId};

/// The objects of an absent unit that the pruner has cleared for deletion.
pub type Approval = Arc<[ObjectId]>;

#[derive(Clone)]
pub enum Target {
    /// Bring it to the commit's form.
    Apply(Arc<Unit>),
    /// Repair it in its last good form, and delete nothing.
    Keep(Arc<Unit>),
    /// It is to be kept, and its last good form must first be read back from the cluster.
    Recover,
    Remove(Approval),
    Leave,
}

impl Target {
    pub fn of(id: &UnitId, record: &Record, approval: Option<&Approval>, view: View) -> Self {
        if view.is_paused() || view.goal.standing == Standing::Unread {
            return Self::Leave;
        }
        let is_current = view.goal.standing == Standing::Current;
        match (view.goal.unit(id), approval) {
            (Some(form), _)
                if is_current && form.is_applicable() && !record.is_backing_off(view.now) =>
            {
                Self::Apply(form.clone())
            }
            (None, Some(approval)) => Self::Remove(approval.clone()),
            _ if view.preserves(id) => Self::keeping(id, record, view),
            _ => Self::Leave,
        }
    }

    fn keeping(id: &UnitId, record: &Record, view: View) -> Self {
        if let Some(form) = record.last_good.form() {
            return Self::Keep(form.clone());
        }
        // A command that syncs once is gone before anything drifts.
        let is_daemon = view.settings.operation != Operation::Once;
        let has_objects = || !last_good::recoverable(id, view.observed).is_empty();
        if is_daemon && record.last_good.may_recover() && has_objects() {
            Self::Recover
        } else {
            Self::Leave
        }
    }

    pub fn form(&self) -> Option<&Arc<Unit>> {
        match self {
            Self::Apply(form) | Self::Keep(form) => Some(form),
            _ => None,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Apply(a), Self::Apply(b)) | (Self::Keep(a), Self::Keep(b)) => Arc::ptr_eq(a, b),
            (Self::Remove(a), Self::Remove(b)) => Arc::ptr_eq(a, b),
            (Self::Recover, Self::Recover) | (Self::Leave, Self::Leave) => true,
            _ => false,
        }
    }
}
