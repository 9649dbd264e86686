//! How to make a change that the API server refuses in place.

use serde_json::{Value, json};

use super::handover::Ledger;
use crate::cluster::seen::LiveObject;
use crate::object::{Kind, ObjectId, entries, marks};
use crate::problem::Problem;

/// Stands in for the hash of a workload whose pods are getting the labels of its next selector.
const RELABELLING: &str = "relabelling";

#[derive(Debug, PartialEq)]
pub enum Way {
    /// Delete it with its dependents, and create it.
    Recreate,
    /// Delete it alone. The new selector matches its pods, so the new workload takes them over.
    KeepPods,
    /// First roll its pods to labels that both selectors match, by this patch.
    Relabel(Value),
}

/// Whether every entry of `selector` is among `labels`.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    entries(selector).all(|(key, value)| labels[key] == *value)
}

pub fn way(kind: &Kind, desired: &Value, live: &Value) -> Way {
    let (selector, old) = (&desired["spec"]["selector"]["matchLabels"], &live["spec"]);
    let contradicts = |(key, value): (&String, &Value)| {
        old["selector"]["matchLabels"]
            .get(key)
            .is_some_and(|other| other != value)
    };
    if !kind.is_workload()
        || !desired["spec"]["selector"]["matchExpressions"].is_null()
        || entries(selector).any(contradicts)
    {
        Way::Recreate
    } else if selects(selector, &old["template"]["metadata"]["labels"]) {
        Way::KeepPods
    } else {
        Way::Relabel(
            json!({"metadata": {"annotations": {marks::HASH: RELABELLING}}, "spec": {"template": {"metadata": {"labels": selector}}}}),
        )
    }
}

/// Only kinds that are known to hold nothing but what Git says are replaced unasked.
pub fn permit(id: &ObjectId, desired: &Value, old: &LiveObject, way: &Way) -> Result<(), Problem> {
    const STATELESS: [Kind; 3] = [Kind::SERVICE, Kind::SECRET, Kind::CONFIG_MAP];
    let deletes_claims = *way == Way::Recreate
        && old
            .workload
            .as_ref()
            .is_some_and(|workload| workload.deletes_claims);
    let is_stateless = (id.kind.is_workload() && !deletes_claims)
        || id.kind.is_binding()
        || STATELESS.contains(&id.kind);
    let asked = desired["metadata"]["annotations"][marks::PRUNE]
        .as_str()
        .map(|value| value == "true");
    let is_vetoed =
        old.prune == Some(false) || asked == Some(false) || (old.controlled && old.is_ours());
    if is_vetoed || id.kind.is_precious() || !(is_stateless || asked == Some(true)) {
        let cause = format!("{id} can't be changed in place, and may not be deleted");
        return Err(Problem::error(cause).fix("undo the change, or delete the object yourself"));
    }
    Ok(())
}

/// Whether the change touches a field that is known to be immutable. With a cluster at hand, its answer is used.
pub fn is_foreseen(kind: &Kind, desired: &Value, before: &Value) -> bool {
    let fixed: &[&str] = match &*kind.name {
        "StatefulSet" => &[
            "/spec/selector",
            "/spec/serviceName",
            "/spec/podManagementPolicy",
            "/spec/volumeClaimTemplates",
        ],
        "Deployment" | "DaemonSet" => &["/spec/selector"],
        "Job" => &["/spec/selector", "/spec/template"],
        "Service" => &["/spec/clusterIP"],
        "RoleBinding" | "ClusterRoleBinding" => &["/roleRef"],
        "Secret" | "ConfigMap" if before["immutable"] == true => {
            &["/type", "/data", "/binaryData", "/immutable"]
        }
        "Secret" => &["/type"],
        _ => &[],
    };
    fixed
        .iter()
        .any(|field| desired.pointer(field) != before.pointer(field))
}

pub fn is_relabelling(live: &Value) -> bool {
    live["metadata"]["annotations"][marks::HASH] == RELABELLING
}

/// The server keeps a headless Service headless when an apply drops `clusterIP`, and says nothing.
pub fn stays_headless(desired: &Value, live: &Value) -> bool {
    live["spec"]["clusterIP"] == "None" && desired["spec"]["clusterIP"] != "None"
}

/// What the replacement inherits, as a merge patch: others' labels and annotations, and a count that Git doesn't set.
pub fn carried(desired: &Value, live: &Value, ledger: &Ledger) -> Value {
    let mut patch = json!({});
    for section in ["labels", "annotations"] {
        let is_theirs = |key: &str| {
            desired["metadata"][section][key].is_null() && ledger.others_hold(section, key)
        };
        // This one holds a copy of the object, and so of a Secret's values.
        let is_a_record =
            |key: &str| key.ends_with("/last-applied-configuration") || key.ends_with("/revision");
        for (key, value) in entries(&live["metadata"][section])
            .filter(|(key, _)| is_theirs(key) && !is_a_record(key))
        {
            patch["metadata"][section][key] = value.clone();
        }
    }
    if desired["spec"]["replicas"].is_null() && live["spec"]["replicas"].is_number() {
        patch["spec"]["replicas"] = live["spec"]["replicas"].clone();
    }
    patch
}
