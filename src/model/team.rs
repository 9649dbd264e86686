//! A team's part in a shared collector.

use serde::{Deserialize, Serialize};

use super::component::Role;
use super::flow::{ComponentFlow, Flow, FlowVerdict, Rates};
use super::pipeline::Pipeline;
use crate::object::UnitId;

/// Parts a team's name for a component or a pipeline from the [`suffix`] of its layer.
pub const SEPARATOR: char = '@';

/// What the names of a layer's components and pipelines end in. It is stored in users' clusters.
pub fn suffix(layer: &UnitId) -> String {
    format!(
        "{SEPARATOR}{}.{}",
        layer.namespace().unwrap_or_default(),
        layer.name()
    )
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum TeamForm {
    /// The collector has the layer as it is written.
    #[default]
    Current,
    /// It has the layer's last good form.
    Kept,
    /// It has nothing of the layer.
    LeftOut,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TeamStatus {
    /// The layer's unit.
    pub layer: String,
    pub namespace: String,
    pub form: TeamForm,
    pub pipelines: Vec<String>,
    /// The worst among the components of its pipelines.
    pub verdict: FlowVerdict,
    /// `None` if it has no component of its own, as the shared ones count for all together.
    #[serde(flatten)]
    pub rates: Option<Rates>,
}

impl TeamStatus {
    /// `NAMESPACE/NAME` of its layer.
    pub fn path(&self) -> &str {
        self.layer
            .split_once('/')
            .map_or(&self.layer, |(_, path)| path)
    }

    pub fn of(layer: &UnitId, form: TeamForm, pipelines: &[Pipeline], flow: Option<&Flow>) -> Self {
        let suffix = suffix(layer);
        let own: Vec<_> = pipelines
            .iter()
            .filter(|it| it.name.ends_with(&suffix))
            .collect();
        let flow = flow.filter(|it| it.verdict != FlowVerdict::Unknown && !own.is_empty());
        let components = flow.into_iter().flat_map(|flow| &flow.components);
        let used: Vec<_> = components
            .filter(|it| own.iter().any(|pipeline| uses(pipeline, it)))
            .collect();
        let has_own = own
            .iter()
            .flat_map(|it| [&it.receivers, &it.processors, &it.exporters])
            .flatten()
            .any(|id| id.ends_with(&suffix));
        let is_own = |it: &&ComponentFlow| it.id.ends_with(&suffix);
        // A shared component that flows may do so for others alone.
        let telling = used.iter().copied().filter(|it| {
            !has_own || is_own(it) || it.verdict.is_trouble() && it.role == Role::Exporter
        });
        let verdict = telling
            .map(|it| it.verdict)
            .fold(FlowVerdict::Idle, FlowVerdict::max);
        Self {
            layer: layer.to_string(),
            namespace: layer.namespace().unwrap_or_default().to_owned(),
            form,
            pipelines: own.iter().map(|it| it.name.clone()).collect(),
            verdict: flow.map_or(FlowVerdict::Unknown, |_| verdict),
            rates: flow
                .filter(|_| has_own)
                .map(|_| rates(&own, &Vec::from_iter(used.iter().copied().filter(is_own)))),
        }
    }
}

fn uses(pipeline: &Pipeline, component: &ComponentFlow) -> bool {
    let ids = match component.role {
        Role::Receiver => &pipeline.receivers,
        Role::Processor => &pipeline.processors,
        Role::Connector | Role::Exporter => &pipeline.exporters,
    };
    let is_of_signal = component
        .signal
        .is_none_or(|it| pipeline.name.starts_with(it.name()));
    is_of_signal && ids.contains(&component.id)
}

/// Each pipeline takes in what the first of the team's `own` components in it does, and sends what the last does.
fn rates(pipelines: &[&Pipeline], own: &[&ComponentFlow]) -> Rates {
    let (mut first, mut last) = (Vec::new(), Vec::new());
    for pipeline in pipelines {
        let stage = |component: &ComponentFlow| match component.role {
            Role::Receiver => 0,
            Role::Processor => {
                1 + pipeline
                    .processors
                    .iter()
                    .take_while(|id| **id != component.id)
                    .count()
            }
            Role::Connector | Role::Exporter => usize::MAX,
        };
        let members = || (0..own.len()).filter(|index| uses(pipeline, own[*index]));
        let stages = || members().map(|index| stage(own[index]));
        let (lowest, highest) = (stages().min(), stages().max());
        first.extend(members().filter(|index| Some(stage(own[*index])) == lowest));
        last.extend(members().filter(|index| Some(stage(own[*index])) == highest));
    }
    let mut total = Rates::default();
    for (index, ComponentFlow { role, rates, .. }) in own.iter().enumerate() {
        let (taken, passed) = match role {
            Role::Receiver => (rates.accepted, rates.accepted),
            Role::Exporter => (rates.sent + rates.failed, rates.sent),
            Role::Processor | Role::Connector => (rates.accepted, rates.sent),
        };
        total.accepted += if first.contains(&index) { taken } else { 0.0 };
        total.sent += if last.contains(&index) { passed } else { 0.0 };
        total.failed += rates.failed;
    }
    total.rounded()
}
