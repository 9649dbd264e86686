//! Chooses for each team the newest form of its layer with which the collector has no error.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::naming;
use super::vetting::Vetting;
use crate::collector::Collector;
use crate::collector::permissions::{self, Grant};
use crate::compile::layering::{Layers, Team};
use crate::compile::settings::Settings;
use crate::compile::unit::Unit;
use crate::definition::layer::{Layer, stamped};
use crate::definition::size::Size;
use crate::definition::{Content, Entry, Node, Shared};
use crate::model::team::{TeamForm, suffix};
use crate::object::UnitId;
use crate::problem::{MAX_PROBLEMS, Problem};
use crate::rbac::{Right, phrases};

/// Finding the layer that is at fault takes one compilation for each.
const MAX_LAYERS: usize = 100;
const MAX_LAYER_BYTES: usize = 64 << 10;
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

/// One team's layer, and the forms of its config that are vetted.
#[derive(Default)]
struct Candidate {
    layer: Option<Arc<Layer>>,
    written: Option<Node>,
    running: Option<Node>,
    refusals: Vec<Problem>,
}

impl Candidate {
    fn config(&self, form: TeamForm) -> Option<&Node> {
        match form {
            TeamForm::Current => self.written.as_ref(),
            TeamForm::Kept => self.running.as_ref(),
            TeamForm::LeftOut => None,
        }
    }

    fn first_of(&self, forms: &[TeamForm]) -> TeamForm {
        let found = forms.iter().find(|form| self.config(**form).is_some());
        found.copied().unwrap_or(TeamForm::LeftOut)
    }
}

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
        candidates: candidates(&entry.unit, shared, layers),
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

fn vet(spec: &Node, layer: &UnitId, shared: &Shared) -> Result<Node, Vec<Problem>> {
    let mut vetting = Vetting {
        admission: &shared.admission,
        platform: shared.document.dig(&["spec", "config"]),
        team: layer.namespace().unwrap_or_default(),
        problems: Vec::new(),
    };
    if Size::of(spec).bytes() > MAX_LAYER_BYTES {
        let problem = Problem::error(format!(
            "a team's layer may hold {} KiB",
            MAX_LAYER_BYTES >> 10
        ));
        return Err(vec![problem.fix("split it").at(spec.at)]);
    }
    vetting.check(spec);
    vetting.problems.truncate(MAX_PROBLEMS);
    if vetting.problems.is_empty() {
        Ok(spec.get("config").clone())
    } else {
        Err(vetting.problems)
    }
}

fn candidates(collector: &UnitId, shared: &Shared, layers: Layers) -> Vec<(UnitId, Candidate)> {
    let mut all = BTreeMap::<UnitId, Candidate>::new();
    for layer in layers.library.attached_to(collector) {
        let candidate = all.entry(layer.id.clone()).or_default();
        candidate.layer = Some(layer.clone());
        if layer.is_broken || layers.library.is_defined_twice(layer) {
            continue;
        }
        match vet(&layer.spec, &layer.id, shared) {
            Ok(config) => candidate.written = Some(config),
            Err(problems) => candidate
                .refusals
                .extend(problems.into_iter().map(|it| it.in_file(&layer.file))),
        }
    }
    let running = layers.running;
    let config = running
        .configs
        .get(collector)
        .and_then(|it| it.as_ref().ok());
    let config = config.map(Node::of_json).unwrap_or_default();
    for id in naming::layers_in(&config) {
        if all.contains_key(&id)
            || running.has_broken_file
            || running.failed_names.contains(id.name())
        {
            let mut spec = Node::default();
            if let Some(slot) = spec.slot("config") {
                *slot = naming::extract(&config, &suffix(&id));
            }
            // What the collector's owners have withdrawn since is not kept.
            let vetted = vet(&spec, &id, shared).ok();
            all.entry(id).or_default().running = vetted;
        }
    }
    let mut all = Vec::from_iter(all);
    // Those that run already are the last to lose their place.
    all.sort_by_key(|(_, it)| it.running.is_none());
    let usable = all
        .iter_mut()
        .filter(|(_, it)| it.written.is_some() || it.running.is_some());
    for (_, candidate) in usable.skip(MAX_LAYERS) {
        let problem = Problem::error(format!(
            "the collector has {MAX_LAYERS} layers of teams already"
        ));
        candidate
            .refusals
            .push(problem.fix("join some, or attach it to another collector"));
        (candidate.written, candidate.running) = (None, None);
    }
    all.sort_by(|(one, _), (other, _)| one.cmp(other));
    all
}

impl Chooser<'_> {
    fn choose(&mut self) -> (Unit, Vec<TeamForm>) {
        let newest = self.each_first_of(&[TeamForm::Current, TeamForm::Kept]);
        let unit = self.attempt(&newest);
        if unit.error().is_none() {
            return (unit, newest);
        }
        let mut forms = self.each_first_of(&[]);
        let mut unit = self.attempt(&forms);
        if unit.error().is_some() {
            return (unit, forms);
        }
        // What runs comes first, so that of two layers that clash it is the one that changed that fails.
        for form in [TeamForm::Kept, TeamForm::Current] {
            for index in 0..forms.len() {
                if self.candidates[index].1.config(form).is_none() {
                    continue;
                }
                let mut tried = forms.clone();
                tried[index] = form;
                let attempt = self.attempt(&tried);
                if attempt.error().is_none() {
                    (unit, forms) = (attempt, tried);
                } else if form == TeamForm::Current {
                    let errors = attempt.problems.iter().filter(|it| it.is_error());
                    self.candidates[index]
                        .1
                        .refusals
                        .extend(errors.map(|it| attempt.own(it.clone())));
                }
            }
        }
        (unit, forms)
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
