//! The forms that each team's layer could have in a collector: as it is written, and as it runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::vetting::Vetting;
use super::{naming, slips};
use crate::compile::layering::Layers;
use crate::compile::unit::Unit;
use crate::definition::layer::Layer;
use crate::definition::size::Size;
use crate::definition::{Node, Shared};
use crate::model::team::{TeamForm, suffix};
use crate::object::UnitId;
use crate::problem::{MAX_PROBLEMS, Problem};

/// Finding the layers that are at fault takes up to two compilations for each.
const MAX_LAYERS: usize = 100;
const MAX_LAYER_BYTES: usize = 64 << 10;

/// One team's layer, and the forms of its config that are vetted.
#[derive(Default)]
pub struct Candidate {
    pub layer: Option<Arc<Layer>>,
    written: Option<Node>,
    running: Option<Node>,
    pub refusals: Vec<Problem>,
}

impl Candidate {
    pub fn config(&self, form: TeamForm) -> Option<&Node> {
        match form {
            TeamForm::Current => self.written.as_ref(),
            TeamForm::Kept => self.running.as_ref(),
            TeamForm::LeftOut => None,
        }
    }

    /// An error at another's line, as in a clash, is moved to the start of this layer.
    pub fn refuse(&mut self, attempt: &Unit) {
        let Some(layer) = &self.layer else { return };
        for error in attempt.problems.iter().filter(|it| it.is_error()) {
            let source = attempt
                .layering
                .as_ref()
                .and_then(|it| it.layer(error.layer));
            let is_here = source.is_some_and(|it| it.id == layer.id);
            let at = if is_here {
                error.position()
            } else {
                layer.spec.at
            };
            self.refusals
                .push(error.clone().at(at).in_file(&layer.file));
        }
    }

    pub fn first_of(&self, forms: &[TeamForm]) -> TeamForm {
        let found = forms.iter().find(|form| self.config(**form).is_some());
        found.copied().unwrap_or(TeamForm::LeftOut)
    }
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
    vetting
        .problems
        .extend(slips::find(spec.get("config"), vetting.platform));
    vetting.problems.truncate(MAX_PROBLEMS);
    if vetting.problems.is_empty() {
        Ok(spec.get("config").clone())
    } else {
        Err(vetting.problems)
    }
}

pub fn of(collector: &UnitId, shared: &Shared, layers: Layers) -> Vec<(UnitId, Candidate)> {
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
    let in_cluster = naming::layers_in(&config);
    for id in in_cluster.iter().cloned() {
        // The mistake may be in the very fields that say whose it is, or which collector it is for.
        let may_be_it = |failed: &UnitId| {
            *failed == id || (failed.name() == id.name() && !in_cluster.contains(failed))
        };
        if all.contains_key(&id) || running.has_broken_file || running.failed.iter().any(may_be_it)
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
