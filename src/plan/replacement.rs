//! How to make a change that the API server refuses in place.

use serde_json::{Value, json};

use super::field_owners::FieldOwners;
use crate::model::live::LiveObject;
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
    let selector = &desired["spec"]["selector"]["matchLabels"];
    let old_selector = &live["spec"]["selector"]["matchLabels"];
    let has_expressions = !desired["spec"]["selector"]["matchExpressions"].is_null();
    let contradicts =
        entries(selector).any(|(key, value)| old_selector.get(key).is_some_and(|old| old != value));
    if !kind.is_workload() || has_expressions || contradicts {
        return Way::Recreate;
    }
    if selects(selector, &live["spec"]["template"]["metadata"]["labels"]) {
        return Way::KeepPods;
    }
    Way::Relabel(json!({
        "metadata": {"annotations": {marks::HASH: RELABELLING}},
        "spec": {"template": {"metadata": {"labels": selector}}},
    }))
}

/// Whether the workload has had the patch of [`Way::Relabel`].
pub fn is_relabelled(live: &Value) -> bool {
    live["metadata"]["annotations"][marks::HASH] == RELABELLING
}

/// Only kinds that are known to hold nothing but what Git says are replaced unasked.
pub fn permit(id: &ObjectId, desired: &Value, old: &LiveObject, way: &Way) -> Result<(), Problem> {
    let annotation = desired["metadata"]["annotations"][marks::PRUNE].as_str();
    let asked = annotation.map(|value| value == "true");
    let is_vetoed = old.prune == Some(false)
        || asked == Some(false)
        || (old.controlled && old.is_ours())
        || id.kind.is_precious();
    if !is_vetoed && (asked == Some(true) || is_stateless(&id.kind, old, way)) {
        return Ok(());
    }
    let cause = format!("{id} can't be changed in place, and may not be deleted");
    Err(Problem::error(cause).fix("undo the change, or delete the object yourself"))
}

fn is_stateless(kind: &Kind, old: &LiveObject, way: &Way) -> bool {
    if kind.is_workload() {
        let workload = old.workload.as_ref();
        let deletes_claims = workload.is_some_and(|workload| workload.deletes_claims);
        return !deletes_claims || *way != Way::Recreate;
    }
    kind.is_binding() || [Kind::SERVICE, Kind::SECRET, Kind::CONFIG_MAP].contains(kind)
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
    let is_changed = |field: &&str| desired.pointer(field) != before.pointer(field);
    fixed.iter().any(is_changed)
}

/// The server keeps a headless Service headless when an apply drops `clusterIP`, and says nothing.
pub fn stays_headless(desired: &Value, live: &Value) -> bool {
    live["spec"]["clusterIP"] == "None" && desired["spec"]["clusterIP"] != "None"
}

/// What the replacement inherits, as a merge patch: others' labels and annotations, and a count that Git doesn't set.
pub fn carried(desired: &Value, live: &Value, owners: &FieldOwners) -> Value {
    let mut patch = json!({});
    for section in ["labels", "annotations"] {
        for (key, value) in entries(&live["metadata"][section]) {
            let is_declared = !desired["metadata"][section][key].is_null();
            if !is_declared && owners.others_hold(section, key) && !describes_old_object(key) {
                patch["metadata"][section][key] = value.clone();
            }
        }
    }
    if desired["spec"]["replicas"].is_null() && live["spec"]["replicas"].is_number() {
        patch["spec"]["replicas"] = live["spec"]["replicas"].clone();
    }
    patch
}

/// The first of these holds a copy of the object, and so of a Secret's values.
fn describes_old_object(key: &str) -> bool {
    key.ends_with("/last-applied-configuration") || key.ends_with("/revision")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_are_kept_wherever_the_selectors_allow_it() {
        let workload = |labels| {
            let template = json!({"metadata": {"labels": labels}});
            json!({"spec": {"selector": {"matchLabels": labels}, "template": template}})
        };
        let desired = workload(json!({"a": "1"}));
        let way_from = |old| way(&Kind::DEPLOYMENT, &desired, &workload(old));
        assert_eq!(way_from(json!({"a": "1", "b": "2"})), Way::KeepPods);
        assert!(matches!(way_from(json!({"b": "2"})), Way::Relabel(_)));
        assert_eq!(way_from(json!({"a": "2"})), Way::Recreate);
    }

    #[test]
    fn what_may_hold_data_is_replaced_only_if_asked() {
        let job = Kind::of("batch/v1", "Job");
        for (kind, annotation, is_permitted) in [
            (Kind::SERVICE, None, true),
            (Kind::SERVICE, Some("false"), false),
            (job.clone(), None, false),
            (job, Some("true"), true),
            (Kind::CLAIM, Some("true"), false),
        ] {
            let id = ObjectId::new(kind, Some("ns"), "x");
            let desired = json!({"metadata": {"annotations": {marks::PRUNE: annotation}}});
            let verdict = permit(&id, &desired, &LiveObject::default(), &Way::Recreate);
            assert_eq!(verdict.is_ok(), is_permitted, "{id} {annotation:?}");
        }
    }

    #[test]
    fn only_what_others_set_and_git_doesnt_is_carried() {
        let copy = "kubectl.kubernetes.io/last-applied-configuration";
        let held = json!({"f:theirs": {}, "f:both": {}, format!("f:{copy}"): {}});
        let entry =
            json!({"manager": "kubectl", "fieldsV1": {"f:metadata": {"f:annotations": held}}});
        let annotations = json!({"theirs": "1", "both": "1", "dropped": "1", copy: "{}"});
        let live = json!({
            "metadata": {"annotations": annotations, "managedFields": [entry]},
            "spec": {"replicas": 5},
        });
        let desired = json!({"metadata": {"annotations": {"both": "2"}}});
        assert_eq!(
            carried(&desired, &live, &FieldOwners::of(&live, "us")),
            json!({"metadata": {"annotations": {"theirs": "1"}}, "spec": {"replicas": 5}})
        );
    }
}
