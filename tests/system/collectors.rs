//! A real collector on the rendered config, with its ServiceAccount's token.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::audit::Audit;
use crate::harness::collector::COLLECTOR;
use crate::harness::kube::path_of;
use crate::harness::process::Process;
use crate::harness::server::{respond, serve};
use crate::harness::world::{World, collector, manifest, merged, receiving};
use crate::harness::{assert_mentions, eventually, items, project, text};
use crate::sandbox::Sandbox;

/// Syncs a collector that prints what it gets, and that opens no port.
pub fn synced(receiver: Value) -> World<'static> {
    let world = World::new();
    let quiet = json!({
        "exporters": {"debug": {"verbosity": "detailed"}},
        "service": {"telemetry": {"metrics": {"level": "none"}}},
    });
    world.push(
        "a.yaml",
        collector("a", merged(receiver, json!({"config": quiet}))),
    );
    world.run(&["sync"]).expect(0);
    world
}

pub fn start(world: &World) -> (Process, Sandbox) {
    let pod = world.get("Deployment", "a-collector")["spec"]["template"]["spec"].clone();
    let account = world
        .admin
        .as_account(&world.ns, text(&pod["serviceAccountName"]));
    let sandbox = Sandbox::new(world.plane, &world.ns, &account.token);
    let config = world.get("ConfigMap", text(&pod["volumes"][0]["configMap"]["name"]));
    for (name, content) in config["data"].as_object().unwrap() {
        sandbox.files.write(&format!("conf/{name}"), text(content));
    }
    let mut command = sandbox.command(
        world.plane,
        &COLLECTOR,
        &world.ns,
        &pod["containers"][0],
        &|_| sandbox.files.join("conf"),
    );
    let process = Process::start(&mut command, sandbox.files.join("log"));
    (process, sandbox)
}

fn granted(world: &World) -> BTreeSet<String> {
    let mut rights = BTreeSet::new();
    let owned = world.owned();
    for rule in owned.values().flat_map(|role| items(&role["rules"])) {
        let resources = items(&rule["resources"]);
        let urls = items(&rule["nonResourceURLs"]);
        for target in resources.iter().chain(urls) {
            for verb in items(&rule["verbs"]) {
                rights.insert(format!("{} {}", text(verb), text(target)));
            }
        }
    }
    rights
}

/// Waits until the collector has printed `signs` and has used every right but those `explained`, and meets no 403.
/// Then takes its bindings away, and sees it meet one.
fn prove(world: &World, signs: &[&str], explained: &[&str]) {
    let mut audit = Audit::begin(world.plane, &world.ns, "a-collector");
    let mut unused = granted(world);
    let (mut process, _sandbox) = start(world);
    for right in explained {
        assert!(unused.remove(*right), "{right}");
    }
    eventually("it has used its rights", || {
        process.assert_running();
        for request in audit.take() {
            assert_ne!(request.code, 403, "{request:?}");
            let target = if request.resource.is_empty() {
                &request.uri
            } else {
                &request.resource
            };
            unused.remove(&format!("{} {target}", request.verb));
            // An informer lists only if the server can't stream the list through the watch.
            if request.uri.contains("sendInitialEvents=true") {
                unused.remove(&format!("list {target}"));
            }
        }
        unused.is_empty() && signs.iter().all(|sign| process.log().contains(sign))
    });
    drop(process);

    for object in world.owned().values() {
        if object["roleRef"].is_object() {
            world.admin.delete(&path_of(object));
        }
    }
    let _again = start(world);
    eventually("it meets a 403", || {
        audit.take().iter().any(|request| request.code == 403)
    });
}

fn jobs(jobs: Value) -> Value {
    receiving(
        "prometheus",
        json!({"config": {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}}),
    )
}

#[test]
fn the_prometheus_receiver_finds_and_scrapes_a_pod() {
    let port = serve(|_, stream| {
        respond(
            &stream,
            200,
            "content-type: text/plain; version=0.0.4\r\n",
            "# TYPE proof gauge\nproof 1\n",
        )
    });
    let relabel = json!({
        "source_labels": ["__meta_kubernetes_pod_name"],
        "regex": "(.+)",
        "replacement": "seen-$$1",
        "target_label": "found",
    });
    let job = json!({
        "job_name": "j",
        "kubernetes_sd_configs": [{"role": "pod", "namespaces": {"own_namespace": true}}],
        "relabel_configs": [relabel],
    });
    let world = synced(jobs(json!([job])));
    let spec = json!({
        "serviceAccountName": "a-collector",
        "containers": [{"name": "c", "image": "i", "ports": [{"containerPort": port}]}],
    });
    world.put(&manifest("Pod", "target", json!({"spec": spec})));
    world.admin.patch(
        &format!("{}/status", world.path("Pod", "target")),
        "kubelet",
        json!({"status": {"phase": "Running", "podIP": "127.0.0.1"}}),
    );
    prove(&world, &["Name: proof", "seen-target"], &[]);
}

#[test]
fn every_discovery_role_needs_just_its_rights() {
    let everything = json!({"node": true, "namespace": true, "deployment": true, "job": true});
    for (role, attached) in [
        ("pod", &everything),
        ("endpoints", &everything),
        ("endpointslice", &everything),
        ("service", &json!({})),
        ("ingress", &json!({})),
        ("node", &json!({})),
    ] {
        // Every target is dropped: other tests' Services have addresses that are not on loopback.
        let job = json!({
            "job_name": "j",
            "kubernetes_sd_configs": [{"role": role, "attach_metadata": attached}],
            "relabel_configs": [{"action": "drop", "source_labels": ["job"], "regex": ".*"}],
        });
        prove(&synced(jobs(json!([job]))), &[], &[]);
    }
}

#[test]
fn a_scrape_of_the_api_server_is_let_in() {
    const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
    const API_SERVER: &str = "${env:KUBERNETES_SERVICE_HOST}:${env:KUBERNETES_SERVICE_PORT}";
    let job = json!({
        "job_name": "j",
        "scheme": "https",
        "sample_limit": 1,
        "tls_config": {"ca_file": format!("{ACCOUNT}/ca.crt")},
        "authorization": {"credentials_file": format!("{ACCOUNT}/token")},
        "static_configs": [{"targets": [API_SERVER]}],
    });
    prove(&synced(jobs(json!([job]))), &[], &[]);
}

#[test]
fn the_kubelet_receiver_follows_its_node() {
    let settings = json!({
        "auth_type": "serviceAccount",
        "endpoint": "127.0.0.1:1",
        "node": "${env:K8S_NODE_NAME}",
        "k8s_api_config": {"auth_type": "serviceAccount"},
        "metrics": {"k8s.pod.cpu.node.utilization": {"enabled": true}},
    });
    // It is a kubelet that checks this right, and there is none here.
    prove(
        &synced(receiving("kubeletstats", settings)),
        &[],
        &["get nodes/stats"],
    );
}

#[test]
fn check_has_the_collector_validate_each_config() {
    let world = World::new();
    let check = || {
        world.run(&[
            "check",
            ".",
            "--collector-binary",
            COLLECTOR.to_str().unwrap(),
        ])
    };
    for file in ["gateway.yaml", "scraper.yaml"] {
        let example = project("tests/plain").join(file);
        std::fs::copy(example, world.repo.root.join(file)).unwrap();
    }
    let awkward =
        json!({"a": "on", "b": "0e12", "c": "0755", "d": "12:30", "e": "1_000", "f": "2026-01-01"});
    let exporters = json!({"otlp_grpc": {"endpoint": "a:1", "headers": awkward}});
    world.write(
        "strings.yaml",
        collector("strings", json!({"config": {"exporters": exporters}})),
    );
    assert_mentions(check().expect(0).stdout, &["0 error(s), 0 warning(s)"]);
    world.write(
        "a.yaml",
        collector(
            "a",
            json!({"config": {"exporters": {"debug": {"verbosty": "basic"}}}}),
        ),
    );
    assert_mentions(
        check().expect(1).stdout,
        &["the collector rejects this config", "verbosty"],
    );
}
