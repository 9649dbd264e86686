//! Which units come with a commit, and which go.

use std::collections::BTreeSet;

use super::context::View;
use super::goal::is_known_to_have_left;
use super::record::Records;
use crate::compile::Desired;
use crate::model::state::Succession;
use crate::object::UnitId;
use crate::plan::protection::ProtectedUnits;

/// `absent` are the units that are in the cluster and not in `desired`.
pub fn of(
    desired: &Desired,
    absent: BTreeSet<UnitId>,
    protected: &ProtectedUnits,
    records: &Records,
    view: View,
) -> Succession {
    let mut change = match view.goal.as_read() {
        Some(earlier) => Succession {
            leaving: leavers(earlier, absent, protected, view),
            arriving: newcomers(earlier, desired, records, view),
        },
        None => since_stored(desired, absent, view),
    };
    // A leaver that comes back may be half deleted by now.
    let earlier_leavers = view.state().successions.iter().flat_map(|it| &it.leaving);
    let returning = earlier_leavers.filter(|id| desired.units.contains_key(id));
    change.arriving.extend(returning.cloned());
    change
}

/// A unit that an unreadable file turns out not to hold has only now left.
fn leavers(
    earlier: &Desired,
    mut absent: BTreeSet<UnitId>,
    protected: &ProtectedUnits,
    view: View,
) -> BTreeSet<UnitId> {
    let is_uncovered = |id: &UnitId| view.goal.protected.covers(id) && !protected.covers(id);
    absent.retain(|id| earlier.units.contains_key(id) || is_uncovered(id));
    absent
}

fn newcomers(
    earlier: &Desired,
    desired: &Desired,
    records: &Records,
    view: View,
) -> BTreeSet<UnitId> {
    let is_new = |id: &&UnitId| match earlier.units.get(id) {
        // It came in a pause, so the cluster meets it only with this commit.
        Some(form) => {
            let is_untried = form.is_applicable() && records.get(id).tried.is_none();
            is_untried && !view.observed.objects().has_unit(id)
        }
        // One that an unreadable file hid has been there all along.
        None => !(view.goal.protected.covers(id) && is_in_cluster(id, view)),
    };
    desired.units.keys().filter(is_new).cloned().collect()
}

fn is_in_cluster(id: &UnitId, view: View) -> bool {
    if id.is_collector() {
        let mut objects = view.observed.objects().of_unit(id);
        objects.any(|(id, _)| id.kind.is_workload() || id.kind.is_for_injection())
    } else {
        view.observed.objects().has_unit(id)
    }
}

/// After a start there is no earlier commit to compare with, so the cluster and the state stand in for it.
fn since_stored(desired: &Desired, mut leaving: BTreeSet<UnitId>, view: View) -> Succession {
    let state = view.state();
    let is_new_commit = state.commit.as_ref() != Some(&desired.revision.id);
    // What an unreadable file hid had only seemed to leave.
    let was_hidden = |id: &UnitId| state.protected.values().any(|units| units.contains(id));
    leaving.retain(|id| is_new_commit && (was_hidden(id) || !is_known_to_have_left(id, state)));
    let units = desired.units.keys().filter(|_| is_new_commit);
    let arriving = match &state.units {
        Some(earlier) => earlier.missing(units),
        // The state is from a version that stored no units.
        None => {
            let objects = view.observed.objects();
            units.filter(|id| !objects.has_unit(id)).cloned().collect()
        }
    };
    Succession { leaving, arriving }
}
