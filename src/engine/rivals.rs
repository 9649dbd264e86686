//! Keeps `true` from coming to mean one definition only because its rival has an error, or can't be read.

use std::sync::Arc;

use crate::cluster::api::Api;
use crate::cluster::applications::list_parameters;
use crate::compile::{Desired, mark_as_rivalled};
use crate::model::applications::Applications;
use crate::model::scope::Scope;
use crate::model::settings::Settings;
use crate::object::Kind;

/// A parameter that has a rival in the cluster keeps it for as long as the commit may have that one.
pub async fn keep(desired: &mut Desired, api: &Api, settings: &Settings) {
    let has_broken_file = desired.has_broken_file();
    let failed = desired.units.values().filter(|it| it.error().is_some());
    let failed: Vec<_> = failed
        .filter_map(|unit| Some((unit.role?, unit.id.clone())))
        .collect();
    if !desired.has_parameters || (!has_broken_file && failed.is_empty()) {
        return;
    }
    let mut live = Applications::default();
    for scope in Scope::each(&Kind::POD_TEMPLATE, &settings.namespaces) {
        // If they can't be listed they can't be applied either, which the units then say.
        _ = list_parameters(api, scope.namespace.as_deref(), &mut live).await;
    }
    for unit in desired.units.values_mut().filter(|it| it.has_parameter()) {
        let namespace = unit.id.namespace();
        let beside = namespace.and_then(|it| live.parameters.get(it));
        let mut beside = beside.into_iter().flat_map(|all| all.values());
        let has_rival = beside.any(|other| {
            let has_failed = failed.iter().any(|(role, id)| {
                *role == other.role && id.namespace() == namespace && id.name() == other.definition
            });
            let is_another = Some(other.role) == unit.role && other.definition != unit.id.name();
            is_another && !other.is_only && (has_failed || has_broken_file)
        });
        if has_rival {
            mark_as_rivalled(Arc::make_mut(unit), &settings.instance);
        }
    }
}
