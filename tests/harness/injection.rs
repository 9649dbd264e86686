//! The chart's admission policies on a control plane, and applications' pods that pass through them.

use std::sync::Once;

use serde_json::{Value, json};

use super::kube::{Kube, path};
use super::plane::Plane;
use super::process::{Ran, run};
use super::world::{World, manifest, merged};
use super::{eventually, items, project, text};

/// The namespace of the chart's release, and the one that it shares.
pub const RELEASE: &str = "injector";
pub const SHARED: &str = "offers";

pub fn install(plane: &Plane, values: &[&str]) -> Ran {
    let mut helm = plane.command("helm");
    helm.args([
        "install",
        "otelsync",
        "--namespace",
        RELEASE,
        "--create-namespace",
    ])
    .args([
        "--set",
        "repo.url=https://git.example.com/c.git,injection.enabled=true",
    ])
    .args(values.iter().flat_map(|value| ["--set", value]))
    .arg(project("charts/otelsync"));
    run(&mut helm)
}

/// A world on the shared plane, with the policies installed and an account for applications.
pub fn world() -> World<'static> {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        prepare(&Plane::shared().admin, SHARED, json!({}));
        install(
            Plane::shared(),
            &[&format!("injection.sharedNamespaces={{{SHARED}}}")],
        )
        .expect(0);
    });
    let world = World::new();
    prepare(world.admin, &world.ns, json!({}));
    world
}

/// Gives a namespace this metadata, and the account that its controller would make.
pub fn prepare(admin: &Kube, namespace: &str, metadata: Value) {
    admin.apply(
        &manifest("Namespace", namespace, json!({"metadata": metadata})),
        "admin",
    );
    let account = manifest(
        "ServiceAccount",
        "default",
        json!({"metadata": {"namespace": namespace}}),
    );
    admin.apply(&account, "admin");
}

pub fn instrumentation(name: &str, spec: Value) -> Value {
    manifest("Instrumentation", name, json!({"spec": spec}))
}

/// Annotations from `sidecar=true, inject-java=NAME` and the like.
pub fn asking(asks: &str) -> Value {
    let annotation = |pair: &str| match pair.split_once('=').unwrap() {
        ("sidecar", value) => ("sidecar.opentelemetry.io/inject".to_owned(), json!(value)),
        (key, value) if key.contains('/') => (key.to_owned(), json!(value)),
        (key, value) => (
            format!("instrumentation.opentelemetry.io/{key}"),
            json!(value),
        ),
    };
    asks.split(", ")
        .filter(|it| !it.is_empty())
        .map(annotation)
        .collect()
}

/// A pod of the Deployment `shop`, whose one container is `app`, with `changes` merged in.
pub fn pod(asks: &str, changes: Value) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-5d8f", "uid": "u1", "controller": true});
    let metadata = json!({
        "generateName": "shop-5d8f-", "labels": {"pod-template-hash": "5d8f"}, "annotations": asking(asks),
        "ownerReferences": [owner],
    });
    let spec = json!({"automountServiceAccountToken": false, "containers": [{"name": "app", "image": "registry:5000/shop:1.2"}]});
    merged(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
        changes,
    )
}

/// The pod as the API server would store it, less what differs each time. A refusal fails the test.
#[track_caller]
pub fn admit(admin: &Kube, namespace: &str, pod: &Value) -> Value {
    let admitted = admin.post(&format!("{}?dryRun=All", path("Pod", namespace, "")), pod);
    let unique =
        json!({"name": null, "uid": null, "creationTimestamp": null, "managedFields": null});
    merged(admitted, json!({"metadata": unique, "status": null}))
}

/// Waits until the API server's own cache has the parameter that these annotations ask for.
#[track_caller]
pub fn await_injection(admin: &Kube, namespace: &str, asks: &str) {
    eventually("a pod is injected", || {
        let marks =
            admit(admin, namespace, &pod(asks, json!({})))["metadata"]["annotations"].to_string();
        marks.contains("otelsync/injected-")
    });
}

#[track_caller]
pub fn container<'a>(pod: &'a Value, name: &str) -> &'a Value {
    let mut all = items(&pod["spec"]["initContainers"])
        .iter()
        .chain(items(&pod["spec"]["containers"]));
    all.find(|it| it["name"] == name)
        .unwrap_or_else(|| panic!("no container {name} in {pod}"))
}

/// The value of the last variable of this name, which is the one that counts.
pub fn variable<'a>(container: &'a Value, name: &str) -> Option<&'a str> {
    let found = items(&container["env"])
        .iter()
        .rfind(|it| it["name"] == name)?;
    Some(text(&found["value"]))
}

/// The container's variables as the kubelet would fill them in, each `$(NAME)` from those before it.
pub fn environment(container: &Value, field: impl Fn(&str) -> String) -> Vec<(String, String)> {
    let mut filled: Vec<(String, String)> = Vec::new();
    for variable in items(&container["env"]) {
        let mut value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
            Some(path) => field(path),
            None if variable["valueFrom"].is_null() => text(&variable["value"]).to_owned(),
            None => continue,
        };
        for (name, earlier) in &filled {
            value = value.replace(&format!("$({name})"), earlier);
        }
        filled.push((text(&variable["name"]).to_owned(), value));
    }
    filled
}
