//! Puts the collectors whose pods a commit changes into its rollout, and takes them out of earlier ones.

use std::collections::{BTreeMap, BTreeSet};

use super::phases;
use super::progress::Progress;
use crate::compile::Unit;
use crate::controller::context::{Context, View};
use crate::controller::record::Record;
use crate::controller::units::Units;
use crate::model::history::FormOutcome;
use crate::model::rollout::{Member, Phase, Rollout};
use crate::model::snapshot::Revision;
use crate::object::{Object, UnitId};
use crate::plan::{rollout, staging};

type Members = BTreeMap<UnitId, Member>;

/// `cx.goal` has just become the goal.
pub fn enrol(units: &mut Units, cx: &mut Context) {
    let earlier = std::mem::take(&mut cx.store.wanted.rollouts);
    if earlier.is_empty() && cx.settings.soak.is_none() {
        return;
    }
    let view = cx.view();
    let revision = &view.goal.desired.revision;
    let mut rollouts = earlier.clone();
    let mut superseded = Members::new();
    for rollout in &mut rollouts {
        take_trailer(rollout, revision, view);
        follow_other_changes(rollout, view);
        superseded.append(&mut take_superseded(rollout, units, view));
    }
    if view.settings.soak.is_some() {
        let mut members = collectors(&rollouts, &superseded, units, view);
        members.append(&mut sources(&members, &mut rollouts, view));
        rollouts.push(Rollout {
            commit: revision.id.clone(),
            author: revision.author.clone(),
            message: revision.message.clone(),
            drops: revision.drops.clone(),
            members,
            failure: None,
        });
    }
    rollouts.retain(|rollout| rollout.collectors().next().is_some());
    cx.store.wanted.rollouts = rollouts;

    let state = &cx.store.wanted;
    let before: BTreeMap<_, _> = earlier.iter().flat_map(|it| &it.members).collect();
    let after = state.rollouts.iter().flat_map(|it| it.members.keys());
    for id in before.keys().copied().chain(after) {
        if before.get(id).copied() != state.member(id) {
            units.records.entry(id).rollout = Progress::default();
            units.deferred.insert(id.clone());
        }
    }
    units.has_enrolled = true;
}

/// A later commit may say what an earlier one meant to drop, which gives that another try.
fn take_trailer(rollout: &mut Rollout, revision: &Revision, view: View) {
    let dropped = rollout.failure.as_ref().and_then(|failure| failure.dropped);
    let is_excused = dropped.is_some_and(|signal| revision.drops.contains(&signal));
    if is_excused && view.settings.soak.is_some() {
        rollout.drops.extend(&revision.drops);
        rollout.begin_anew();
    }
}

/// A change that leaves a member's pods alone, such as a new count, must not free it from its wave or its rollback.
fn follow_other_changes(rollout: &mut Rollout, view: View) {
    let culprit = rollout.failure.as_ref().and_then(|it| it.unit.clone());
    for (id, member) in &mut rollout.members {
        let Some(form) = view.goal.applicable(id).filter(|_| id.is_collector()) else {
            continue;
        };
        let digest = form.digest().to_string();
        // Any change to the one that has failed may be its mend.
        if digest != member.form
            && culprit.as_ref() != Some(id)
            && staging::pods_digest(form).to_string() == member.pods
        {
            member.form = digest;
        }
    }
}

/// Removes the collectors that the goal has changed, exempted or removed.
fn take_superseded(rollout: &mut Rollout, units: &mut Units, view: View) -> Members {
    // What was rolled back stays so, even with the guard turned off.
    let is_dropped = view.settings.soak.is_none() && rollout.failure.is_none();
    let stays = |id: &UnitId, member: &Member| match view.goal.applicable(id) {
        Some(form) => {
            !is_dropped && !form.guard().is_off && form.digest().to_string() == member.form
        }
        None => view.preserves(id),
    };
    let leaving = rollout
        .collectors()
        .filter(|(id, member)| !stays(id, member));
    let leaving: Members = leaving.map(|(id, it)| (id.clone(), it.clone())).collect();
    for (id, member) in &leaving {
        if member.phase.is_active() {
            let entry = phases::entry(rollout, member, FormOutcome::Superseded, "");
            units.records.entry(id).stored.news.push(entry);
        }
        rollout.members.remove(id);
    }
    rollout.members.retain(|id, _| view.preserves(id));
    leaving
}

fn collectors(rollouts: &[Rollout], superseded: &Members, units: &Units, view: View) -> Members {
    let mut members = Members::new();
    for (id, form) in &view.goal.desired.units {
        let is_taken = rollouts.iter().any(|it| it.members.contains_key(id));
        if !form.runs_collectors() || is_taken || form.unmanaged || form.guard().is_off {
            continue;
        }
        let unproven = superseded.get(id).filter(|it| is_unproven(it));
        let mut live = view.observed.objects().of_unit(id);
        let is_staged = live.any(|(_, live)| live.is_staged);
        let member = Member {
            form: form.digest().to_string(),
            pinned: is_staged || unproven.is_some(),
            ailing: unproven.is_some_and(|member| member.ailing),
            past: unproven.and_then(|member| member.past.clone()),
            ..Member::default()
        };
        let is_changed = form.is_applicable() && changes_running_pods(form, view);
        let base = base(&member, units.records.get(id));
        if (member.pinned || is_changed) && base.is_none_or(|base| needs_guard(base, form)) {
            let pods = staging::pods_digest(form).to_string();
            members.insert(id.clone(), Member { pods, ..member });
        }
    }
    members
}

/// Whether pods may run that have not passed.
fn is_unproven(member: &Member) -> bool {
    let has_passed = matches!(member.phase, Phase::Rolling | Phase::Done) && member.past.is_none();
    member.pinned && !has_passed
}

/// Errs on the side of yes, as only the earlier form tells what has changed.
fn changes_running_pods(form: &Unit, view: View) -> bool {
    if rollout::are_workloads_applied(form, view.observed) {
        return false;
    }
    let live = view.observed.objects().of_unit(&form.id);
    let ours = live.filter(|(_, live)| live.is_ours() && !live.suspended);
    let mut workloads = ours.filter_map(|(_, live)| live.workload.as_deref());
    workloads.any(|it| it.wanted > 0) || view.may_miss_workload_of(form)
}

/// The form that the member would go back to, if it is at hand.
pub fn base<'a>(member: &Member, record: &'a Record) -> Option<&'a Unit> {
    let form = match member.pinned {
        true => record.stored.form(),
        false => record.last_good.form(),
    };
    form.map(AsRef::as_ref)
}

pub fn needs_guard(base: &Unit, form: &Unit) -> bool {
    let changed = staging::changed_workload(base, form);
    let is_ours_to_roll = |workload: &Object| !staging::is_rolled_by_hand(&workload.body());
    !form.is_applicable() || changed.is_some_and(is_ours_to_roll)
}

/// The changed Secrets and ConfigMaps that `fresh` refer to. Going back is no help if a canary reads the same bad data.
fn sources(fresh: &Members, rollouts: &mut [Rollout], view: View) -> Members {
    let mut of_fresh = BTreeMap::new();
    let mut of_unguarded = BTreeSet::new();
    let mut of_earlier = BTreeSet::new();
    for form in view.goal.desired.units.values() {
        let is_earlier = rollouts.iter().any(|it| it.members.contains_key(&form.id));
        for source in form.refers_to.iter().map(UnitId::manifest) {
            match fresh.get(&form.id) {
                Some(member) => *of_fresh.entry(source).or_default() |= member.pinned,
                None if is_earlier => _ = of_earlier.insert(source),
                None => _ = of_unguarded.insert(source),
            }
        }
    }
    let mut pinned = BTreeSet::new();
    for rollout in rollouts {
        rollout.members.retain(|id, member| {
            // A collector that is not guarded has taken the new data, and may depend on it.
            let stays = of_earlier.contains(id) && !of_unguarded.contains(id);
            if member.pinned && of_fresh.get(id) == Some(&true) {
                pinned.insert(id.clone());
            }
            id.is_collector() || (stays && !of_fresh.contains_key(id))
        });
    }
    let is_changed = |id: &UnitId| {
        let objects = view.goal.applicable(id).map(|form| &form.objects);
        objects.into_iter().flatten().any(|object| {
            let live = view.observed.get(&object.id).filter(|live| live.is_ours());
            live.is_some_and(|live| live.hash != Some(object.hash))
        })
    };
    let mut members = Members::new();
    for id in of_fresh.into_keys().filter(|id| !of_unguarded.contains(id)) {
        let member = Member {
            pinned: pinned.contains(&id),
            ..Member::default()
        };
        if member.pinned || is_changed(&id) {
            members.insert(id, member);
        }
    }
    members
}
