//! An `OpenTelemetryCollector`, checked and rendered.

use serde_json::Value;

use super::links::Links;
use super::settings::Settings;
use super::unit::{Outline, Unit};
use super::{guard, injected};
use crate::collector::catalogue;
use crate::collector::mounts::Mounts;
use crate::collector::permissions::{self, Grant};
use crate::collector::{Collector, allocator, lint, own_metrics, places, ports};
use crate::definition::Definition;
use crate::definition::guard::Guard;
use crate::definition::inherited;
use crate::definition::spec::{ManagementState, Mode};
use crate::object::pod_spec;
use crate::problem::Problem;
use crate::render;

const DEFAULT_CONFIG_VERSIONS: u32 = 3;

pub fn compile(mut definition: Definition, settings: &Settings, unit: &mut Unit) -> Vec<Value> {
    let is_paired = super::allocator::link(&mut definition, unit);
    let collector = Collector::new(&definition, settings.images.of_collector(&definition));
    unit.unmanaged = definition.spec.management_state == ManagementState::Unmanaged;
    let bodies = if unit.unmanaged {
        Vec::new()
    } else {
        check_and_render(&collector, settings, unit)
    };
    if is_paired {
        super::allocator::hand_over(&collector, unit);
    }
    bodies
}

fn check_and_render(collector: &Collector, settings: &Settings, unit: &mut Unit) -> Vec<Value> {
    let definition = collector.definition;
    let is_readable = unit.error().is_none();
    let problems = &mut unit.problems;
    let image = settings.images.of_collector(definition);
    let mut doubts = Vec::new();
    let listeners = ports::listeners(collector, &mut doubts);
    let knows_all_ports = doubts.is_empty();
    problems.append(&mut doubts);
    problems.extend(lint::check(collector, &listeners));
    problems.extend(catalogue::check(collector));
    let allocator_image = settings.images.of_allocator(definition);
    allocator::release::check(definition, allocator_image, problems);
    problems.extend(foreign_allocator(definition, settings));
    let mut grants = permissions::derive(collector, problems);
    if definition.spec.mode == Mode::Sidecar {
        problems.extend(injected::ungranted(&grants));
    } else if let Some(ceiling) = &settings.ceiling {
        problems.extend(guard::collector(ceiling, definition, &mut grants));
    }
    if !is_readable {
        return Vec::new();
    }
    let ports = render::ports::assign(&definition.spec, &listeners);
    let inputs = render::Inputs {
        collector,
        listeners: &listeners,
        ports: &ports,
        grants: &grants,
        images: &settings.images,
    };
    problems.extend(render::unserved_paths(&inputs));
    let bodies = render::objects(&inputs);
    let mounts = Mounts::of(&bodies);
    problems.extend(lint::volumes::check(collector, &mounts));
    let links = Links::of_collector(
        collector,
        &listeners,
        knows_all_ports,
        &bodies,
        &mounts,
        &settings.vars,
    );
    unit.links = links.into();
    let render_with = |grants: &[Grant]| render::objects(&render::Inputs { grants, ..inputs });
    unit.without_optional_rights =
        guard::without_optional_rights(&grants, render_with, settings, &unit.id);
    unit.refers_to = pod_spec::outside_data_sources(&bodies);
    grants.shrink_to_fit();
    let config_versions = definition
        .spec
        .config_versions
        .unwrap_or(DEFAULT_CONFIG_VERSIONS) as usize;
    let places = places(&collector.resolved.config, |at| {
        unit.layer_file(at).cloned()
    });
    unit.outline = Some(Outline {
        mode: definition.spec.mode,
        pipelines: collector.pipelines().into(),
        extensions: collector.extensions().into(),
        components: places.into(),
        own_metrics: own_metrics::among(&listeners),
        config_versions,
        guard: Guard::of(&definition.labels, &definition.annotations),
        inherits_workload: inherited::is_stated(&definition.annotations),
        gap: catalogue::gap(collector, image),
    });
    unit.grants = grants;
    bodies
}

/// As with a binding to a foreign role, `render` still shows the objects, which may go beside the operator's.
fn foreign_allocator(definition: &Definition, settings: &Settings) -> Option<Problem> {
    let problem = allocator::check_label(definition)?;
    Some(match settings.ceiling {
        Some(_) => problem,
        None => problem.into_warning().named("allocator-label"),
    })
}
