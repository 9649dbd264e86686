//! Secrets and ConfigMaps whose data a commit doesn't tell. They stay as they are, and roll no collector.

use std::sync::Arc;

use crate::cluster::api::Api;
use crate::cluster::objects::{Location, built_in};
use crate::compile::{Desired, ReferenceHashes, Unit};
use crate::object::Instance;
use crate::problem::Problem;

const KEY_FIX: &str = "pass --sops-age-key-file, or set the chart's `credentials.sopsAgeKey`";

fn sealed(desired: &mut Desired) -> impl Iterator<Item = &mut Unit> {
    let units = desired.units.values_mut();
    units.filter(|unit| unit.is_sealed).map(Arc::make_mut)
}

pub fn fail_sealed(desired: &mut Desired) {
    for unit in sealed(desired) {
        let problem = Problem::error("it is encrypted, and there is no key").fix(KEY_FIX);
        unit.problems.push(unit.own(problem));
    }
}

/// For a comparison, which is often made where the key must not be. Returns a warning for each.
pub fn pass_over_sealed(desired: &mut Desired) -> Vec<Problem> {
    let pass_over = |unit: &mut Unit| {
        unit.unmanaged = true;
        let problem = Problem::warning("it is encrypted, so it is not compared with the cluster's");
        unit.own(problem.fix("pass --sops-age-key-file, or compare with --base"))
    };
    sealed(desired).map(pass_over).collect()
}

pub async fn keep_hashes(desired: &mut Desired, api: &Api, instance: &Instance) {
    for id in ReferenceHashes::in_doubt(desired) {
        match Location::new(built_in("apps/v1", &id.kind.name), &id)
            .get_json(api)
            .await
        {
            Ok(Some(present)) => ReferenceHashes::keep(desired, &present, instance),
            Ok(None) => {}
            Err(error) => {
                desired.is_unsettled = true;
                if let Some(unit) = desired
                    .units
                    .get_mut(&desired.owners[&id])
                    .map(Arc::make_mut)
                {
                    unit.problems
                        .push(unit.own(error.problem(format!("read {id}"))));
                }
            }
        }
    }
}
