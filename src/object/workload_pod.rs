//! The pod that a workload's controller would ask the API server for.

use serde_json::{Value, json};

use super::json::{items, text};

/// Stand-ins for what the controllers make up.
const TEMPLATE_HASH: &str = "0000000000";
const SCHEDULED_MINUTE: &str = "30000000";
const RANDOM_SUFFIX: &str = "xxxxx";
const UID: &str = "00000000-0000-0000-0000-000000000000";

/// `None` for a kind that makes no pods, and for a workload without a template.
pub fn of(workload: &Value) -> Option<Value> {
    let metadata = &workload["metadata"];
    let generated = format!("{}{RANDOM_SUFFIX}", text(&metadata["generateName"]));
    let name = metadata["name"].as_str().unwrap_or(&generated);
    let spec = &workload["spec"];
    let (template, api_version, kind, owner) = match text(&workload["kind"]) {
        "Pod" => return Some(workload.clone()),
        "Deployment" => (
            &spec["template"],
            "apps/v1",
            "ReplicaSet",
            format!("{name}-{TEMPLATE_HASH}"),
        ),
        "CronJob" => (
            &spec["jobTemplate"]["spec"]["template"],
            "batch/v1",
            "Job",
            format!("{name}-{SCHEDULED_MINUTE}"),
        ),
        "Job" => (&spec["template"], "batch/v1", "Job", name.to_owned()),
        kind @ ("ReplicaSet" | "StatefulSet" | "DaemonSet") => {
            (&spec["template"], "apps/v1", kind, name.to_owned())
        }
        _ => return None,
    };
    let mut labels = template["metadata"]["labels"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    if workload["kind"] == "Deployment" {
        labels.insert("pod-template-hash".to_owned(), TEMPLATE_HASH.into());
    }
    let mut pod_spec = template["spec"].as_object()?.clone();
    let claims = items(&spec["volumeClaimTemplates"]).iter().map(|claim| {
        let name = &claim["metadata"]["name"];
        json!({"name": name, "persistentVolumeClaim": {"claimName": name}})
    });
    let mut volumes: Vec<_> = claims.collect();
    for volume in items(&template["spec"]["volumes"]) {
        // A claim takes the place of the volume of its name.
        let mut claims = items(&spec["volumeClaimTemplates"]).iter();
        if claims.all(|claim| claim["metadata"]["name"] != volume["name"]) {
            volumes.push(volume.clone());
        }
    }
    pod_spec.insert("volumes".to_owned(), volumes.into());
    let metadata = json!({
        "generateName": format!("{owner}-"),
        "labels": labels,
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": owner, "uid": UID, "controller": true}],
    });
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec}))
}

#[test]
fn a_claim_replaces_its_namesake_and_a_generated_name_is_valid() {
    let template = json!({"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}});
    let spec =
        json!({"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let pod =
        of(&json!({"kind": "StatefulSet", "metadata": {"generateName": "db-"}, "spec": spec}))
            .unwrap();
    assert_eq!(pod["metadata"]["generateName"], "db-xxxxx-");
    assert_eq!(
        pod["spec"]["volumes"],
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    );
}
