//! Completes a forecast with the deletions, which are the controller's own decisions on an imagined cluster.

use std::sync::Arc;

use serde_json::Value;

use super::forecast::{Action, Change, Forecast};
use super::imagined::ImaginedDaemon;
use super::imagined_jobs::Cluster;
use crate::compile::Desired;
use crate::model::settings::Settings;
use crate::model::status::short;
use crate::object::names::CONFIG_VOLUME;
use crate::object::{Kind, ObjectId, items, text};
use crate::plan::leftovers::PruneDecision;

/// Adds what is deleted once `changes` are applied and rolled out.
pub fn conclude(
    desired: Arc<Desired>,
    cluster: Cluster,
    changes: Vec<Change>,
    settings: &Settings,
) -> Forecast {
    conclude_on(
        ImaginedDaemon::new(cluster, settings.clone()),
        desired,
        changes,
    )
}

pub fn conclude_on(
    mut daemon: ImaginedDaemon,
    desired: Arc<Desired>,
    mut changes: Vec<Change>,
) -> Forecast {
    pair_configs(&mut changes);
    daemon.sync(&desired, None);
    let hold = daemon.status().hold;
    // A reviewer wants to see what confirming the hold would delete.
    if let Some(hold) = &hold {
        daemon.sync(&desired, Some(hold.commit.clone()));
    }
    let kept = daemon.status().kept;
    for (unit, leftover) in daemon.into_removals() {
        let mut change = Change::new(&unit, &leftover.id, Action::Update, None, None);
        if leftover.decision == PruneDecision::Delete {
            change.action = Action::Delete;
            change.compared_with = Some(leftover.id);
        }
        changes.push(change);
    }
    changes.sort_by(|a, b| a.unit.cmp(&b.unit));
    let errors = desired.problems().into_iter().filter(|it| it.is_error());
    Forecast {
        from: String::new(),
        to: short(&desired.revision.id).to_owned(),
        hold: hold.map(|hold| hold.reason),
        problems: errors.cloned().collect(),
        changes,
        kept,
    }
}

/// A new config has a new name, so it is compared with the one that the pods mounted before.
fn pair_configs(changes: &mut [Change]) {
    let mounted = |workload: &Option<Value>| mounted_config(workload.as_ref()?);
    let pairs: Vec<_> = changes
        .iter()
        .filter_map(|change| mounted(&change.after).zip(mounted(&change.before)))
        .collect();
    for change in changes.iter_mut().filter(|it| it.action == Action::Create) {
        let pair = pairs
            .iter()
            .find(|(new, old)| *new == change.id && new != old);
        change.compared_with = pair.map(|(_, old)| old.clone());
    }
}

fn mounted_config(workload: &Value) -> Option<ObjectId> {
    let mut volumes = items(&workload["spec"]["template"]["spec"]["volumes"]).iter();
    let volume = volumes.find(|volume| volume["name"] == CONFIG_VOLUME)?;
    let namespace = workload["metadata"]["namespace"].as_str();
    Some(ObjectId::new(
        Kind::CONFIG_MAP,
        namespace,
        text(&volume["configMap"]["name"]),
    ))
}
