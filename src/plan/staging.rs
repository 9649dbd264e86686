//! The staged shape of a workload, in which its controller gives the new template to one pod and no more.
//!
//! A Deployment adds a pod that never counts as available. A DaemonSet or a StatefulSet replaces only a pod that is
//! deleted, which lets us choose it. `partition` would take the last pod whatever its traffic, and `minReadySeconds`
//! makes a DaemonSet replace every pod that was started lately.

use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::rollout;
use crate::compile::Unit;
use crate::model::rollout::Canary;
use crate::model::workload::Workload;
use crate::object::{Digest, Kind, Object, marks};

const TEN_YEARS_IN_SECONDS: i32 = 315_360_000;

/// The workload whose pods `form` changes from `base`. The collector's comes before the Target Allocator's.
pub fn changed_workload<'a>(base: &Unit, form: &'a Unit) -> Option<&'a Object> {
    let has_new_pods = |new: &&Object| match base.object(&new.id) {
        Some(old) if old.hash == new.hash => false,
        Some(old) => old.body()["spec"]["template"] != new.body()["spec"]["template"],
        // A first allocator has no pods to replace.
        None => !is_allocator(new),
    };
    let changed = rollout::workloads(form).filter(has_new_pods);
    changed.min_by_key(|workload| is_allocator(workload))
}

fn is_allocator(workload: &Object) -> bool {
    let labels = &workload.body()["spec"]["template"]["metadata"]["labels"];
    labels[marks::COMPONENT_LABEL] != marks::COLLECTOR_COMPONENT
}

/// Whether its author replaces the pods, so that a new template changes none.
pub fn is_rolled_by_hand(workload: &Value) -> bool {
    workload["spec"]["updateStrategy"]["type"] == "OnDelete"
}

/// Whether its author has ruled out old and new pods side by side.
pub fn is_recreated(workload: &Value) -> bool {
    workload["spec"]["strategy"]["type"] == "Recreate"
}

/// Whether a canary comes only in the place of a pod that we delete.
pub fn needs_deletion(workload: &Object, canary: &Canary) -> bool {
    !canary.whole && workload.id.kind != Kind::DEPLOYMENT
}

pub fn workload<'a>(form: &'a Unit, canary: &Canary) -> Option<&'a Object> {
    rollout::workloads(form).find(|object| *object.id.name == canary.workload)
}

/// All that a workload says of its pods before any exist.
pub fn template_of(workload: &Object) -> Workload {
    let spec = to_raw_value(&workload.body()["spec"]).ok();
    Workload::parse(&workload.id, 0, spec.as_deref(), None)
}

/// What the live workload is known by while it soaks.
pub fn hash(workload: &Object, canary: &Canary) -> Digest {
    if canary.whole {
        return workload.hash;
    }
    let shape = format!(
        "staged {} {} {}",
        workload.hash, canary.count, canary.in_place
    );
    Digest::of(shape.as_bytes())
}

/// The same for two forms whose pods are alike.
pub fn pods_digest(form: &Unit) -> Digest {
    let pods = |it: &Object| json!([it.id.to_string(), it.body()["spec"]["template"]]);
    Digest::of_json(&rollout::workloads(form).map(pods).collect())
}

/// Whether a Deployment's own strategy lets one of `count` pods be away.
pub fn can_spare_a_pod(workload: &Value, count: i64) -> bool {
    let most = &workload["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"];
    if let Some(pods) = most.as_i64() {
        return pods > 0;
    }
    let percent = most.as_str().unwrap_or("25%").trim_end_matches('%');
    percent
        .parse::<i64>()
        .is_ok_and(|percent| count.saturating_mul(percent) >= 100)
}

/// `form`, with the canary's workload in its staged shape.
pub fn stage(form: &Unit, canary: &Canary) -> Unit {
    let mut staged = form.clone();
    for object in &mut staged.objects {
        if object.id.kind.is_workload() && *object.id.name == canary.workload && !canary.whole {
            *object = staged_shape(object, canary);
        }
    }
    staged
}

fn staged_shape(workload: &Object, canary: &Canary) -> Object {
    let mut body = workload.body();
    body["metadata"]["annotations"][marks::STAGED] = "true".into();
    let spec = &mut body["spec"];
    if workload.id.kind == Kind::DEPLOYMENT {
        // Without room for one more, as with a hostPort, the canary takes the place of an old pod.
        let surge = &spec["strategy"]["rollingUpdate"]["maxSurge"];
        let surge = i32::from(*surge != 0 && surge != "0%" && !canary.in_place);
        let steps = json!({"maxSurge": surge, "maxUnavailable": 1 - surge});
        spec["strategy"] = json!({"type": "RollingUpdate", "rollingUpdate": steps});
        spec["minReadySeconds"] = TEN_YEARS_IN_SECONDS.into();
        spec["progressDeadlineSeconds"] = i32::MAX.into();
    } else {
        spec["updateStrategy"] = json!({"type": "OnDelete"});
    }
    // A higher count would add pods of the new template, and a lower one take away pods that work.
    if spec["replicas"].is_i64() {
        spec["replicas"] = canary.count.into();
    }
    Object::with_hash(body, hash(workload, canary))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_unavailable_pods_is_rounded_down() {
        for (most, count, expected) in [
            (json!(null), 3, false),
            (json!(null), 4, true),
            (json!("50%"), 2, true),
            (json!("0%"), 100, false),
            (json!(0), 9, false),
            (json!(1), 1, true),
        ] {
            let strategy = json!({"rollingUpdate": {"maxUnavailable": most}});
            let workload = json!({"spec": {"strategy": strategy}});
            assert_eq!(
                can_spare_a_pod(&workload, count),
                expected,
                "{most} {count}"
            );
        }
    }
}
