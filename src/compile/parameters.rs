//! What parameters mean for other units, which only the whole commit tells.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::desired::Desired;
use super::unit::Unit;
use crate::object::{Instance, Kind, Object, UnitId, injection, marks, pod_spec};

pub fn settle(desired: &mut Desired, instance: &Instance) {
    if desired.has_parameters {
        mark_rivals(desired, instance);
        keep_sources(desired, instance);
    }
}

fn annotate(object: &mut Object, key: &str, value: Value, instance: &Instance, unit: &UnitId) {
    let mut body = object.body();
    body["metadata"]["annotations"][key] = value;
    *object = Object::new(body, instance, unit);
}

/// A policy sees one parameter at a time, so each must say whether `true` can mean it.
fn mark_rivals(desired: &mut Desired, instance: &Instance) {
    // One with an error may never have been applied, and must not take `true` from one that works.
    let place = |unit: &Unit| {
        let role = unit.role.filter(|_| unit.error().is_none())?;
        Some((role, unit.id.namespace()?.to_owned()))
    };
    let mut counts = HashMap::<_, usize>::new();
    for place in desired.units.values().filter_map(|unit| place(unit)) {
        *counts.entry(place).or_default() += 1;
    }
    let has_rival = |unit: &&mut Arc<Unit>| place(unit).is_some_and(|place| counts[&place] > 1);
    for unit in desired.units.values_mut().filter(has_rival) {
        mark_as_rivalled(Arc::make_mut(unit), instance);
    }
}

pub fn mark_as_rivalled(unit: &mut Unit, instance: &Instance) {
    let objects = unit.objects.iter_mut();
    for parameter in objects.filter(|it| it.id.kind == Kind::POD_TEMPLATE) {
        annotate(
            parameter,
            injection::ONLY,
            "false".into(),
            instance,
            &unit.id,
        );
    }
}

/// Applications' pods go on using a Secret or a ConfigMap for as long as their owners leave them running, and what
/// those pods use is not watched. So one that leaves Git together with its last mention is kept.
fn keep_sources(desired: &mut Desired, instance: &Instance) {
    let mut sources = Vec::new();
    for unit in desired.units.values().filter(|unit| unit.has_parameter()) {
        for body in unit.objects.iter().map(Object::body) {
            sources.extend(pod_spec::data_sources(
                &body["template"]["spec"],
                unit.id.namespace(),
            ));
        }
    }
    for id in sources.iter().map(UnitId::manifest) {
        let Some(unit) = desired.units.get_mut(&id) else {
            continue;
        };
        let is_undecided =
            |it: &Object| it.body()["metadata"]["annotations"][marks::PRUNE].is_null();
        if unit.objects.iter().all(is_undecided) {
            for object in &mut Arc::make_mut(unit).objects {
                annotate(object, marks::PRUNE, "false".into(), instance, &id);
            }
        }
    }
}
