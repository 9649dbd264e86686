//! Chooses for each team the newest form of its layer with which the collector has no error.

use super::candidates::{self, Candidate};
use super::{naming, spare_ends};
use crate::collector::Collector;
use crate::collector::permissions::{self, Grant};
use crate::compile::layering::{Layers, Team};
use crate::compile::settings::Settings;
use crate::compile::unit::Unit;
use crate::definition::layer::{Layer, stamped};
use crate::definition::{Content, Entry, Shared};
use crate::model::team::{TeamForm, suffix};
use crate::object::UnitId;
use crate::problem::Problem;
use crate::rbac::{Right, phrases};

/// Warnings that the collector may not start, or may get a right that is not seen. One team must not risk that for all.
const RISKS: [&str; 7] = [
    "bad-address",
    "missing-extension",
    "misspelt-key",
    "partial-config",
    "refused-key",
    "shared-port",
    "unknown-rights",
];

struct Chooser<'a> {
    entry: &'a Entry,
    shared: &'a Shared,
    candidates: Vec<(UnitId, Candidate)>,
    settings: &'a Settings,
    /// Gives a unit whose problems are not yet placed in files.
    build: &'a dyn Fn(Entry) -> Unit,
}

pub fn compile(
    entry: &Entry,
    shared: &Shared,
    layers: Layers,
    settings: &Settings,
    build: &dyn Fn(Entry) -> Unit,
) -> (Unit, Vec<Team>) {
    let mut chooser = Chooser {
        entry,
        shared,
        candidates: candidates::of(&entry.unit, shared, layers),
        settings,
        build,
    };
    let (mut unit, forms) = chooser.choose();
    if let Some(Err(problem)) = layers.running.configs.get(&entry.unit) {
        unit.problems.push(problem.clone());
    }
    let team = |((layer, candidate), form): ((UnitId, Candidate), _)| {
        let refusals = candidate
            .refusals
            .into_iter()
            .map(|it| it.of_unit(&layer))
            .collect();
        Team {
            layer,
            form,
            refusals,
        }
    };
    (
        unit,
        chooser
            .candidates
            .into_iter()
            .zip(forms)
            .map(team)
            .collect(),
    )
}

impl Chooser<'_> {
    fn choose(&mut self) -> (Unit, Vec<TeamForm>) {
        let newest = self.each_first_of(&[TeamForm::Current, TeamForm::Kept]);
        let unit = self.attempt(&newest);
        if unit.error().is_none() {
            return (unit, newest);
        }
        let forms = self.each_first_of(&[]);
        let mut chosen = (self.attempt(&forms), forms);
        if chosen.0.error().is_some() {
            return chosen;
        }
        // What runs comes first, so that of two layers that clash it is the one that changed that fails.
        for form in [TeamForm::Kept, TeamForm::Current] {
            let having = (0..self.candidates.len())
                .filter(|it| self.candidates[*it].1.config(form).is_some());
            self.take_in(&Vec::from_iter(having), form, &mut chosen);
        }
        chosen
    }

    /// Gives `form` to as many of these candidates as can have it. A group that fails is tried again by halves.
    fn take_in(&mut self, indexes: &[usize], form: TeamForm, chosen: &mut (Unit, Vec<TeamForm>)) {
        if indexes.is_empty() {
            return;
        }
        let mut tried = chosen.1.clone();
        indexes.iter().for_each(|index| tried[*index] = form);
        let attempt = self.attempt(&tried);
        match *indexes {
            _ if attempt.error().is_none() => *chosen = (attempt, tried),
            [index] if form == TeamForm::Current => self.candidates[index].1.refuse(&attempt),
            [_] => {}
            _ => {
                let (first, second) = indexes.split_at(indexes.len() / 2);
                self.take_in(first, form, chosen);
                self.take_in(second, form, chosen);
            }
        }
    }

    fn each_first_of(&self, forms: &[TeamForm]) -> Vec<TeamForm> {
        self.candidates
            .iter()
            .map(|(_, it)| it.first_of(forms))
            .collect()
    }

    /// The collector with these forms of the teams' layers.
    fn attempt(&self, forms: &[TeamForm]) -> Unit {
        let mut document = self.shared.document.clone();
        let mut taken = self.entry.taken.clone();
        let config = document
            .get_mut("spec")
            .and_then(|spec| spec.get_mut("config"));
        if let Some(config) = config {
            for ((id, candidate), form) in self.candidates.iter().zip(forms) {
                let Some(part) = candidate.config(*form) else {
                    continue;
                };
                let part = stamped(part, taken.layers.len());
                naming::add(config, &part, &suffix(id));
                // A form that is kept has no lines, and its layer may be gone.
                taken.layers.push(
                    candidate
                        .layer
                        .clone()
                        .unwrap_or_else(|| Layer::absent(id).into()),
                );
            }
            spare_ends::add(config, &self.shared.admission);
        }
        let entry = self.entry.with_teams(document, taken);
        let foreign_rights = self.foreign_rights(&entry);
        let mut unit = (self.build)(entry);
        unit.problems.extend(foreign_rights);
        let own_layers = self.entry.taken.layers.len();
        for problem in &mut unit.problems {
            if usize::from(problem.layer) > own_layers
                && problem
                    .name
                    .as_deref()
                    .is_some_and(|name| RISKS.contains(&name))
            {
                *problem = problem.clone().into_error();
            }
        }
        unit
    }

    /// Whether or not the collector is granted what is derived: its account may have the right for another reason.
    fn foreign_rights(&self, entry: &Entry) -> Vec<Problem> {
        let Some(Content::Collector(definition)) = &entry.content else {
            return Vec::new();
        };
        let collector = Collector::new(definition, self.settings.images.of_collector(definition));
        let refusal = |grant: &Grant| {
            let layer = grant
                .component
                .split_whitespace()
                .find_map(naming::layer_of)?;
            let is_foreign = |right: &&Right| right.namespace.as_deref() != layer.namespace();
            let rights = phrases(grant.rights.iter().filter(is_foreign));
            let cause = format!(
                "`{}` needs {}, and a team can cause no right outside its namespace",
                grant.component,
                rights.join(" and ")
            );
            let fix = "keep it to that namespace, or ask the collector's owners to offer it";
            (!rights.is_empty()).then(|| Problem::error(cause).fix(fix).at(grant.at))
        };
        permissions::needed(&collector, &mut Vec::new())
            .iter()
            .filter_map(refusal)
            .collect()
    }
}
