//! Each built-in layer in a real collector, with just the rights, mounts and variables that its pod gets.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::process::{Process, Scratch, output};
use crate::harness::server::serve_tls;
use crate::harness::world::{World, manifest, merged};
use crate::harness::{documents, eventually, project, text, tools};
use crate::sandbox::Sandbox;

static COLLECTOR: LazyLock<PathBuf> = LazyLock::new(|| {
    tools::build_go(
        "tests/collector",
        "remove_all_sd,enable_kubernetes_sd,layers",
        &[],
    )
});

struct Running {
    process: Process,
    sandbox: Sandbox,
}

impl Running {
    /// `config` is merged into one that prints all data and opens no port. `prepare` fills the folders of its volumes.
    fn start(world: &World, layers: &str, config: Value, prepare: impl Fn(&Scratch)) -> Self {
        let printing = json!({
            "exporters": {"debug": {"verbosity": "detailed", "sampling_thereafter": 1}},
            "service": {"pipelines": {"*": {"exporters": ["debug"]}}, "telemetry": {"metrics": {"level": "none"}}},
        });
        let metadata =
            json!({"name": "a", "namespace": "$NS", "annotations": {"otelsync/layers": layers}});
        let spec = json!({"image": "collector:0.165.0", "config": merged(printing, config)});
        world.push("a.yaml", json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "metadata": metadata, "spec": spec}));
        world.run(&["sync"]).expect(0);
        let kind = ["DaemonSet", "Deployment"]
            .into_iter()
            .find(|kind| world.has(kind, "a-collector"))
            .unwrap();
        let pod = &world.get(kind, "a-collector")["spec"]["template"]["spec"];
        let account = world.admin.as_account(&world.ns, "a-collector");
        let sandbox = Sandbox::new(world.plane, &world.ns, &account.token);
        let config = world.get("ConfigMap", text(&pod["volumes"][0]["configMap"]["name"]));
        for (name, content) in config["data"].as_object().unwrap() {
            sandbox
                .files
                .write(&format!("otc-internal/{name}"), text(content));
        }
        prepare(&sandbox.files);
        let volume = |name: &str| match name {
            "host-root" => PathBuf::from("/"),
            _ => sandbox.files.join(name),
        };
        let mut command = sandbox.command(
            world.plane,
            &COLLECTOR,
            &world.ns,
            &pod["containers"][0],
            &volume,
        );
        let process = Process::start(&mut command, sandbox.files.join("log"));
        Self { process, sandbox }
    }

    /// Calls `meanwhile` until the log has all `signs`, which it must do without a refusal.
    #[track_caller]
    fn prints(&mut self, signs: &[&str], mut meanwhile: impl FnMut(&Scratch)) -> String {
        eventually(&format!("it prints {signs:?}"), || {
            self.process.assert_running();
            meanwhile(&self.sandbox.files);
            let log = self.process.log();
            signs.iter().all(|sign| log.contains(sign))
        });
        let log = self.process.log();
        assert!(
            !log.contains("forbidden") && !log.contains("\terror\t"),
            "{log}"
        );
        log
    }
}

/// A pod of the Deployment `shop` on the node that the sandbox names.
fn add_pod(world: &World) -> String {
    world.put(&manifest("ServiceAccount", "default", json!({})));
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-5d8f7c9b6d", "uid": "u1", "controller": true});
    let metadata =
        json!({"ownerReferences": [owner], "labels": {"pod-template-hash": "5d8f7c9b6d"}});
    let spec =
        json!({"nodeName": "127.0.0.1", "containers": [{"name": "app", "image": "shop:1.2"}]});
    let pod = world.put(&manifest(
        "Pod",
        "shop-1",
        json!({"metadata": metadata, "spec": spec}),
    ));
    text(&pod["metadata"]["uid"]).to_owned()
}

#[test]
fn pod_logs_are_read_and_get_their_pods_names_from_either_layer_of_attributes() {
    for attributes in [
        "kubernetes-attributes-on-node@v1",
        "kubernetes-attributes@v1",
    ] {
        let world = World::new();
        let uid = add_pod(&world);
        let logs = [
            ("shop-1", "from the shop"),
            ("pod", "from the collector itself"),
        ];
        let file = |pod: &str| format!("pod-logs/{}_{pod}_{uid}/app/0.log", world.ns);
        let layers = format!("pod-logs@v1, {attributes}");
        let mut running = Running::start(&world, &layers, json!({}), |files| {
            logs.iter()
                .for_each(|(pod, _)| drop(files.write(&file(pod), "")));
        });
        let signs = [
            "Body: Str(from the shop)",
            "k8s.deployment.name: Str(shop)",
            "service.name: Str(shop)",
            "k8s.cluster.uid",
        ];
        let log = running.prints(&signs, |files| {
            for (pod, words) in logs {
                let mut log = std::fs::File::options()
                    .append(true)
                    .open(files.join(file(pod)))
                    .unwrap();
                writeln!(log, "{} stdout F {words}", jiff::Timestamp::now()).unwrap();
            }
        });
        assert!(!log.contains("from the collector itself"));
    }
}

#[test]
fn host_metrics_are_read_from_the_nodes_root() {
    let world = World::new();
    let signs = [
        "system.cpu.",
        "system.memory.usage",
        "system.network.io",
        "system.cpu.load_average",
    ];
    Running::start(&world, "host-metrics@v1", json!({}), |_| {}).prints(&signs, |_| {});
}

#[test]
fn kubelet_metrics_are_read_from_the_nodes_address() {
    let world = World::new();
    let summary = json!({"node": {"nodeName": "the-node", "memory": {"usageBytes": 1}}});
    // A real kubelet's port may be taken, and is none of this test's business.
    let endpoint = format!(
        "${{env:K8S_NODE_IP}}:{}",
        serve_tls(move |_| summary.to_string())
    );
    let config = json!({"receivers": {"kubelet_stats": {"endpoint": endpoint, "insecure_skip_verify": true}}});
    Running::start(&world, "kubelet-metrics@v1", config, |_| {})
        .prints(&["k8s.node.name: Str(the-node)"], |_| {});
}

#[test]
fn cluster_metrics_and_events_are_read_from_the_api_server() {
    let world = World::new();
    add_pod(&world);
    let config = json!({"receivers": {"k8s_cluster": {"collection_interval": "1s"}}});
    let mut running = Running::start(
        &world,
        "cluster-metrics@v1, cluster-events@v1",
        config,
        |_| {},
    );
    let regarding = json!({"kind": "Pod", "namespace": world.ns, "name": "shop-1"});
    let event = json!({"metadata": {"generateName": "e-"}, "involvedObject": regarding, "message": "it was noticed"});
    running.prints(&["k8s.pod.phase", "it was noticed"], |_| {
        world
            .admin
            .post(&format!("/api/v1/namespaces/{}/events", world.ns), &event);
    });
}

#[test]
fn the_collector_accepts_the_examples_gateway_with_its_teams_pipeline() {
    let rendered = output(
        crate::harness::daemon::otelsync()
            .arg("render")
            .arg(project("examples")),
    );
    let is_gateways = |it: &Value| {
        it["kind"] == "ConfigMap" && text(&it["metadata"]["name"]).starts_with("gateway")
    };
    let config = documents(&rendered).into_iter().find(is_gateways).unwrap();
    assert!(text(&config["data"]["collector.yaml"]).contains("filter/@shop.pipelines"));
    let files = config["data"].as_object().unwrap().values();
    output(
        Command::new(&*COLLECTOR)
            .arg("validate")
            .args(files.map(|it| format!("--config=yaml:{}", text(it)))),
    );
}
