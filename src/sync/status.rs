//! What the engine knows, as the status.

use super::Engine;
use super::plan::fate::{self, BEING_DELETED, Leftover, PruneDecision};
use super::plan::{self, Step};
use crate::compile::Unit;
use crate::model::health::Health;
use crate::model::status::{self, Detail, Kept, ObjectStatus, Status, UnitStatus};
use crate::object::UnitId;
use crate::problem::Problem;

impl Engine {
    pub fn status(&self, detail: &Detail) -> Status {
        let (goal, state) = (self.goal(), self.state.get());
        let mut kept: Vec<_> = self
            .plan_pruning(&goal, &[])
            .units
            .iter()
            .flat_map(|(unit, leftovers)| describe_kept(unit, leftovers))
            .collect();
        if goal.desired.revision.id.is_empty() {
            kept.clear();
        }
        let mut units = Vec::with_capacity(goal.desired.units.len());
        for unit in goal.desired.units.values() {
            if unit.is_applicable() {
                let leftovers = fate::retire(
                    unit,
                    &goal.desired,
                    &self.live.observed(),
                    self.bar_to_pruning(),
                );
                kept.extend(describe_kept(&unit.id, &leftovers));
            }
            units.push(self.describe(unit, detail.covers(&unit.id)));
        }
        // A unit whose file can't be read has failed, although the commit no longer names it.
        for file in goal.desired.unparsed.iter().filter(|file| file.is_broken()) {
            for id in goal.lost_in(file) {
                let error = file
                    .problems
                    .iter()
                    .find(|problem| problem.is_error())
                    .cloned();
                units.push(UnitStatus {
                    id: id.to_string(),
                    file: file.path.to_string(),
                    state: Health::Failed,
                    error,
                    ..UnitStatus::default()
                });
            }
        }
        let journal = self.journal.lock();
        let problems = journal
            .problems
            .iter()
            .chain(goal.desired.file_problems())
            .cloned()
            .chain(self.events.denial());
        Status {
            commit: Some(goal.desired.revision.id.clone()).filter(|id| !id.is_empty()),
            message: goal.desired.revision.message.clone(),
            paused: state.paused,
            syncing: journal.syncing,
            problems: problems.collect(),
            hold: state.hold.clone(),
            last_sync: journal.last.clone(),
            syncs: journal.syncs.iter().cloned().collect(),
            units,
            kept,
            ..Status::of(&self.settings)
        }
    }

    /// How many units are in each state, without the cost of a whole status.
    pub fn census(&self) -> status::Census {
        let (goal, state) = (self.goal(), self.state.get());
        let mut census = status::Census {
            paused: state.paused,
            held: state.hold.as_ref().map_or(0, |hold| hold.units.len()),
            ..status::Census::default()
        };
        goal.desired
            .units
            .values()
            .for_each(|unit| *census.units.entry(self.verdict(unit).0.health).or_default() += 1);
        let broken = goal.desired.unparsed.iter().filter(|file| file.is_broken());
        *census.units.entry(Health::Failed).or_default() +=
            broken.flat_map(|file| goal.lost_in(file)).count();
        census
    }

    fn describe(&self, unit: &Unit, in_detail: bool) -> UnitStatus {
        let (verdict, error) = self.verdict(unit);
        let mut warnings: Vec<_> = unit
            .problems
            .iter()
            .filter(|problem| Some(*problem) != error.as_ref())
            .cloned()
            .collect();
        let mut found = self.record(&unit.id, |record| {
            let from_server = record
                .warnings
                .iter()
                .map(|(id, warning)| Problem::warning(format!("{id}: {warning}")));
            let fights = record
                .fights
                .iter()
                .filter(|fight| !fight.is_over())
                .filter_map(|fight| fight.account.clone());
            record
                .outcome
                .notes
                .iter()
                .cloned()
                .chain(from_server)
                .chain(fights)
                .collect::<Vec<_>>()
        });
        let mut objects = Vec::new();
        for object in &unit.objects {
            let (id, seen) = (&object.id, self.live.get(&object.id));
            if let Some(seen) = &seen {
                let suspended = || {
                    Problem::warning(format!(
                        "{id} is suspended, so it is neither repaired nor updated"
                    ))
                };
                found.extend(
                    seen.suspended
                        .then(|| suspended().fix("remove its annotation otelsync/suspend")),
                );
                let added = || {
                    Problem::warning(format!(
                        "others have added to {id}: {}",
                        seen.additions.join(", ")
                    ))
                };
                found.extend((!seen.additions.is_empty()).then(added));
            }
            objects.extend(in_detail.then(|| {
                let state = match plan::step(object, seen.as_deref(), &self.settings.instance) {
                    _ if seen.is_none() => "missing",
                    Step::Nothing | Step::Confirm => "in sync",
                    Step::Ask | Step::Apply => "out of sync",
                    Step::Claim => "not ours",
                    Step::Suspended => "suspended",
                    Step::AwaitDeletion => "being deleted",
                };
                ObjectStatus {
                    object: id.to_string(),
                    state: state.to_owned(),
                }
            }));
        }
        warnings.extend(found.into_iter().map(|problem| unit.own(problem)));
        let outline = unit.outline.as_ref();
        UnitStatus {
            id: unit.id.to_string(),
            file: unit.file.to_string(),
            state: verdict.health,
            detail: verdict.detail,
            last_words: verdict.last_words,
            mode: outline.map(|outline| outline.mode.name().to_owned()),
            pipelines: outline
                .map(|outline| outline.pipelines.to_vec())
                .unwrap_or_default(),
            permissions: if in_detail {
                unit.permissions()
            } else {
                Vec::new()
            },
            error,
            warnings,
            objects,
        }
    }
}

fn describe_kept<'a>(unit: &'a UnitId, leftovers: &'a [Leftover]) -> impl Iterator<Item = Kept> {
    leftovers.iter().filter_map(move |left| {
        let reason = match (left.fate, left.seen.terminating.as_deref()) {
            (PruneDecision::Archive, _) => return None,
            (PruneDecision::Keep(BEING_DELETED), Some(finalizers)) if !finalizers.is_empty() => {
                format!("{BEING_DELETED}, and waits for {finalizers}")
            }
            (PruneDecision::Keep(reason), _) => reason.to_owned(),
            (PruneDecision::Delete | PruneDecision::Release, _) => {
                "it is due to be pruned".to_owned()
            }
        };
        Some(Kept {
            unit: unit.to_string(),
            object: left.id.to_string(),
            reason,
        })
    })
}
