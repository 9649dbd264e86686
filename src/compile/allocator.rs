//! A `TargetAllocator`, and its link to the collector that names it.

use std::sync::Arc;

use serde_json::Value;

use super::guard;
use super::links::Links;
use super::pairing::{Offer, Pairing, Partners, Serving};
use super::settings::Settings;
use super::unit::Unit;
use crate::collector::permissions::{self, Grant, Holder};
use crate::collector::{Collector, allocator, lint};
use crate::definition::allocator::{Allocator, LABEL, Strategy};
use crate::definition::spec::{ManagementState, Mode};
use crate::definition::{Definition, TargetAllocator};
use crate::object::{Kind, ObjectId, UnitId, items, pod_spec, text};
use crate::problem::Problem;
use crate::render::{self, Served};

/// For an allocator, or a collector whose label has `named` one. It counts as broken until it has made its offer.
pub fn pairing(unit: &UnitId, named: Option<&str>, partners: &Partners) -> Option<Arc<Pairing>> {
    let name = named.unwrap_or(unit.name());
    let allocator = UnitId::manifest(&ObjectId::new(
        Kind::TARGET_ALLOCATOR,
        unit.namespace(),
        name,
    ));
    let is_concerned = named.is_some() || allocator == *unit;
    is_concerned.then(|| {
        Arc::new(Pairing {
            others: partners.across_from(unit, &allocator),
            offer: Offer::Broken,
            allocator,
        })
    })
}

fn offer(unit: &mut Unit, offer: Offer) {
    if let Some(pairing) = &mut unit.pairing {
        Arc::make_mut(pairing).offer = offer;
    }
}

fn others(unit: &Unit) -> Vec<(UnitId, Offer)> {
    unit.pairing
        .iter()
        .flat_map(|it| it.others.clone())
        .collect()
}

/// Gives a collector the allocator that it names. Tells whether it is to hand over its jobs.
pub fn link(definition: &mut Definition, unit: &mut Unit) -> bool {
    let has_receiver = definition
        .config
        .get("receivers")
        .entry("prometheus")
        .is_some();
    if definition.spec.allocator().is_some()
        || definition.spec.mode == Mode::Sidecar
        || !has_receiver
    {
        offer(unit, Offer::Declined);
        return false;
    }
    let Some((allocator, offered)) = others(unit).into_iter().next() else {
        return unit.pairing.is_some();
    };
    let Offer::Allocator(serving) = offered else {
        let problem = Problem::error(format!("its allocator, {allocator}, has an error"));
        unit.problems.push(problem.fix("mend that first"));
        // The label's own error would say that there is no such allocator.
        definition.labels.remove(LABEL);
        return false;
    };
    unit.problems.extend(unsuited_mode(definition, &serving));
    definition.linked_allocator = Some(allocator.name().to_owned());
    definition.spec.target_allocator = Allocator {
        enabled: true,
        service_account: Some(serving.account.clone()),
        mtls: serving.mtls.clone(),
        allow_insecure_auth_secrets: serving.hands_out_secrets,
        ..Allocator::default()
    };
    true
}

/// The operator refuses these only for an allocator in the collector's own `spec`.
fn unsuited_mode(definition: &Definition, allocator: &Serving) -> Option<Problem> {
    let cause = match (definition.spec.mode, allocator.is_per_node) {
        (Mode::DaemonSet, true) | (Mode::StatefulSet, false) => return None,
        (_, true) => "its allocator is `per-node`, so nobody scrapes on nodes where it has no pod",
        (_, false) => "its pods get new names in each rollout, so its allocator moves all targets",
    };
    let fix = "use `mode: statefulset`, or `mode: daemonset` with `allocationStrategy: per-node`";
    let problem = Problem::warning(cause).named("allocator-mode").fix(fix);
    Some(problem.at(definition.locate(&["mode"])))
}

/// A collector with an error hands over nothing, as a wrong job would stop the allocator.
pub fn hand_over(collector: &Collector, unit: &mut Unit) {
    if unit.error().is_none() {
        offer(unit, Offer::Collector(Served::of(collector).into()));
    }
}

pub fn compile(mut written: TargetAllocator, settings: &Settings, unit: &mut Unit) -> Vec<Value> {
    if unit.error().is_some() {
        return Vec::new();
    }
    let spec = &written.definition.spec;
    let serving = Serving {
        account: render::account(&written.definition, Holder::Allocator),
        mtls: spec.target_allocator.mtls.clone(),
        hands_out_secrets: allocator::hands_out_secrets(&spec.target_allocator),
        is_per_node: spec.target_allocator.allocation_strategy == Strategy::PerNode,
    };
    offer(unit, Offer::Allocator(serving.into()));
    if spec.management_state == ManagementState::Unmanaged {
        unit.unmanaged = true;
        return Vec::new();
    }
    let served = served(unit);
    let served = served.as_deref();
    written.definition.spec.service_account = served.map(|it| it.account.clone());

    let definition = &written.definition;
    let problems = &mut unit.problems;
    let jobs = served
        .into_iter()
        .flat_map(|collector| items(&collector.jobs));
    allocator::check_kind(
        &written,
        jobs.map(|job| text(&job["job_name"])).collect(),
        problems,
    );
    allocator::release::check(
        definition,
        settings.images.of_allocator(definition),
        problems,
    );
    lint::credentials_in_variables(definition.written(&[]), problems);
    let mut grants = permissions::derive(&Collector::new(definition, ""), problems);
    grants.retain(|grant| grant.holder == Holder::Allocator || served.is_some());
    if let Some(ceiling) = &settings.ceiling {
        problems.extend(guard::collector(ceiling, definition, &mut grants));
    }
    let render_with =
        |grants: &[Grant]| render::of_target_allocator(&written, served, grants, &settings.images);
    let bodies = render_with(&grants);
    unit.without_optional_rights =
        guard::without_optional_rights(&grants, render_with, settings, &unit.id);
    unit.refers_to = pod_spec::outside_data_sources(&bodies);
    unit.links = Links::of_services(&bodies).into();
    unit.grants = grants;
    bodies
}

fn served(unit: &mut Unit) -> Option<Arc<Served>> {
    let problem = match &others(unit)[..] {
        [(_, Offer::Collector(served))] => return Some(served.clone()),
        [] => Problem::warning("this allocator serves no collector of the repository")
            .named("idle-allocator")
            .fix(format!(
                "give a collector that has a `prometheus` receiver the label `{LABEL}: {}`",
                unit.id.name()
            )),
        [(collector, _)] => Problem::error(format!("its collector, {collector}, has an error"))
            .fix("mend that first"),
        [(first, _), (second, _), ..] => {
            Problem::error(format!("both {first} and {second} name this allocator"))
                .fix("give each collector an allocator of its own")
        }
    };
    unit.problems.push(problem);
    None
}

/// Applying it without its collector would take every target away, and a file that can't be read may hold that.
pub fn may_miss_collector(unit: &Unit, unreadable: &str) -> Option<Problem> {
    let pairing = unit.pairing.as_ref()?;
    let cause = format!("its collector may be in {unreadable}, which can't be read");
    let is_alone = pairing.allocator == unit.id && pairing.others.is_empty();
    is_alone.then(|| Problem::error(cause).fix("mend that first"))
}
