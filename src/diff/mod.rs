//! What a commit would change. The decisions are the daemon's own, made on a real or an imagined cluster.

mod forecast;
pub mod format;
mod summary;
mod text;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

pub use self::forecast::{Action, Change, Forecast};
pub use self::summary::Summary;
use crate::cluster::observed::Observed;
use crate::cluster::seen::{Fit, LiveObject, Ownership};
use crate::cluster::workload::Workload;
use crate::compile::{Desired, ReferenceHashes};
use crate::model::settings::Limits;
use crate::model::state::State;
use crate::model::status::{Kept, short};
use crate::object::names::CONFIG_VOLUME;
use crate::object::{Instance, Kind, Object, ObjectId, UnitId, items, marks, text};
use crate::sync::plan::fate::{self, PruneDecision};
use crate::sync::plan::orphans::{self, HELD, Situation};
use crate::sync::plan::shields::{Past, ProtectedUnits};
use crate::sync::plan::{self, replacement};

/// What decides the deletions, besides the commit and the cluster.
pub struct Aftermath<'a> {
    pub shields: &'a ProtectedUnits,
    pub state: &'a State,
    pub doubted: &'a BTreeSet<Kind>,
    pub failing: &'a BTreeSet<UnitId>,
    pub limits: Limits,
}

/// An object as it is once it is applied and rolled out.
fn imagine(object: &Object, unit: &UnitId, version: &str) -> LiveObject {
    let body = object.body();
    let workload = Workload {
        observed: true,
        counted: true,
        deletes_claims: body["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"]
            == "Delete"
            && !items(&body["spec"]["volumeClaimTemplates"]).is_empty(),
        ..Workload::default()
    };
    LiveObject {
        version: version.into(),
        ownership: Ownership::Proven,
        unit: Some(unit.clone()),
        hash: Some(object.hash),
        fit: Fit::Whole,
        prune: body["metadata"]["annotations"][marks::PRUNE]
            .as_str()
            .map(|value| value == "true"),
        workload: object.id.kind.is_workload().then(|| workload.into()),
        ..LiveObject::default()
    }
}

/// Compares two commits, on a cluster that holds just the first.
pub fn between(
    mut base: Desired,
    mut desired: Desired,
    instance: &Instance,
    limits: Limits,
) -> Forecast {
    for side in [&mut base, &mut desired] {
        ReferenceHashes::default().stamp(&mut side.units, &[], instance);
    }
    let mut observed = Observed::default();
    for unit in base.units.values().filter(|unit| unit.is_applicable()) {
        unit.objects
            .iter()
            .for_each(|object| observed.insert(object.id.clone(), imagine(object, &unit.id, "1")));
    }
    let earlier = |id: &ObjectId| {
        Some(
            base.units
                .get(base.owners.get(id)?)
                .filter(|unit| unit.is_applicable())?
                .object(id)?
                .body(),
        )
    };
    let (mut changes, mut problems) = (Vec::new(), Vec::new());
    for unit in desired.units.values().filter(|unit| unit.is_applicable()) {
        for object in &unit.objects {
            let (id, seen) = (&object.id, observed.get(&object.id).map(Arc::as_ref));
            if !plan::step(object, seen, instance).may_write() {
                continue;
            }
            let (before, after) = (earlier(id), object.body());
            let action = match before.as_ref().zip(seen) {
                Some((before, seen)) if replacement::is_foreseen(&id.kind, &after, before) => {
                    problems.extend(
                        replacement::permit(
                            id,
                            &after,
                            seen,
                            &replacement::way(&id.kind, &after, before),
                        )
                        .err()
                        .map(|problem| unit.own(problem)),
                    );
                    Action::Replace
                }
                Some(_) => Action::Update,
                None => Action::Create,
            };
            changes.push(Change::new(&unit.id, id, action, before, Some(after)));
        }
    }
    let (state, nothing) = (State::default(), BTreeSet::new());
    let shields = ProtectedUnits::of(
        &desired,
        Past {
            desired: Some(&base),
            shields: &state.shields,
        },
        &orphans::absent(&desired, &observed),
    );
    let aftermath = Aftermath {
        shields: &shields,
        state: &state,
        doubted: &BTreeSet::new(),
        failing: &nothing,
        limits,
    };
    let mut forecast = conclude(&desired, &mut observed, changes, &aftermath);
    for change in &mut forecast.changes {
        change.before = change
            .compared_with
            .as_ref()
            .map_or(change.before.take(), earlier);
    }
    forecast.from = short(&base.revision.id).to_owned();
    forecast.problems.extend(problems);
    forecast
}

/// Adds what is deleted once `changes` are applied and rolled out.
pub fn conclude(
    desired: &Desired,
    observed: &mut Observed,
    mut changes: Vec<Change>,
    aftermath: &Aftermath,
) -> Forecast {
    let Aftermath {
        shields,
        state,
        doubted,
        failing,
        limits,
    } = *aftermath;
    pair_configs(&mut changes);
    let mut leftovers = Vec::new();
    for unit in desired
        .units
        .values()
        .filter(|unit| unit.is_applicable() && !failing.contains(&unit.id))
    {
        for object in &unit.objects {
            let is_shared = observed
                .get(&object.id)
                .is_some_and(|seen| seen.ownership == Ownership::Shared);
            if !is_shared {
                observed.insert(object.id.clone(), imagine(object, &unit.id, "2"));
            }
        }
        leftovers.extend(
            fate::retire(unit, desired, observed, orphans::bar(limits, state))
                .into_iter()
                .map(|left| (unit.id.clone(), left)),
        );
    }
    let pruning = orphans::plan(&Situation {
        desired,
        observed,
        shields,
        state,
        doubted,
        failing,
        confirmations: &[],
        limits,
    });
    leftovers.extend(
        pruning
            .units
            .into_iter()
            .flat_map(|(unit, objects)| objects.into_iter().map(move |left| (unit.clone(), left))),
    );
    let mut kept = Vec::new();
    for (unit, left) in leftovers {
        match left.fate {
            PruneDecision::Delete | PruneDecision::Keep(HELD) if left.seen.is_ours() => {
                changes.push(Change {
                    compared_with: Some(left.id.clone()),
                    ..Change::new(&unit, &left.id, Action::Delete, None, None)
                });
            }
            PruneDecision::Release => {
                changes.push(Change::new(&unit, &left.id, Action::Update, None, None))
            }
            PruneDecision::Keep(reason) => kept.push(Kept {
                unit: unit.to_string(),
                object: left.id.to_string(),
                reason: reason.to_owned(),
            }),
            PruneDecision::Delete | PruneDecision::Archive => {}
        }
    }
    changes.sort_by(|a, b| a.unit.cmp(&b.unit));
    Forecast {
        from: String::new(),
        to: short(&desired.revision.id).to_owned(),
        hold: pruning.hold.map(|hold| hold.reason),
        problems: desired
            .problems()
            .into_iter()
            .filter(|problem| problem.is_error())
            .cloned()
            .collect(),
        changes,
        kept,
    }
}

/// A new config has a new name, so it is compared with the one that the pods mounted before.
fn pair_configs(changes: &mut [Change]) {
    let mounted = |workload: &Option<Value>| {
        let workload = workload.as_ref()?;
        let volume = items(&workload["spec"]["template"]["spec"]["volumes"])
            .iter()
            .find(|volume| volume["name"] == CONFIG_VOLUME)?;
        Some(ObjectId::new(
            Kind::CONFIG_MAP,
            workload["metadata"]["namespace"].as_str(),
            text(&volume["configMap"]["name"]),
        ))
    };
    let successions: Vec<_> = changes
        .iter()
        .filter_map(|change| mounted(&change.after).zip(mounted(&change.before)))
        .collect();
    for change in changes
        .iter_mut()
        .filter(|change| change.action == Action::Create)
    {
        change.compared_with = successions
            .iter()
            .find(|(new, old)| *new == change.id && new != old)
            .map(|(_, old)| old.clone());
    }
}
