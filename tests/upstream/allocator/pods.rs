//! Runs the allocator and a collector as the pods of a synced definition would, on loopback.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::plane::{Controllers, Plane};
use crate::harness::process::Process;
use crate::harness::world::{World, collector, manifest, merged, receiving};
use crate::harness::{eventually, free_port, http_client, items, text, tools};
use crate::programs::ALLOCATOR;
use crate::sandbox::Sandbox;

static COLLECTOR: LazyLock<PathBuf> =
    LazyLock::new(|| tools::build_go("tests/collector", "remove_all_sd,enable_kubernetes_sd", &[]));

/// The name that the sandbox gives a program as its pod's.
pub const POD: &str = "pod";

/// A share of a cluster that serves the kinds of the Prometheus Operator and of cert-manager.
pub fn world() -> World<'static> {
    static PLANE: LazyLock<Plane> = LazyLock::new(|| {
        let plane = Plane::start(Controllers::None);
        for (api_version, kind) in [
            ("monitoring.coreos.com/v1", "ServiceMonitor"),
            ("monitoring.coreos.com/v1", "PodMonitor"),
            ("monitoring.coreos.com/v1", "Probe"),
            ("monitoring.coreos.com/v1alpha1", "ScrapeConfig"),
            ("cert-manager.io/v1", "Issuer"),
            ("cert-manager.io/v1", "Certificate"),
        ] {
            plane.admin.define(api_version, kind);
        }
        plane
    });
    World::on(&PLANE)
}

/// Syncs the collector `a`, which prints what it scrapes and opens no port, and registers its pod.
pub fn sync(world: &World, spec: Value, scraping: Value) {
    let client = json!({"interval": "1s", "http_sd_config": {"refresh_interval": "1s"}});
    let receiver = json!({"config": scraping, "target_allocator": client});
    let base = json!({
        "mode": "statefulset",
        "targetAllocator": {"enabled": true},
        "config": {
            "exporters": {"debug": {"verbosity": "detailed"}},
            "service": {"telemetry": {"metrics": {"level": "none"}}},
        },
    });
    let spec = merged(merged(base, receiving("prometheus", receiver)), spec);
    world.push("a.yaml", collector("a", spec));
    world.run(&["sync"]).expect(0);
    let template = world.get("StatefulSet", "a-collector")["spec"]["template"].take();
    put_running_pod(world, POD, &template["metadata"]["labels"], 1);
}

/// A pod that is ready on the node `node`, with `port` named `metrics` at the loopback address.
pub fn put_running_pod(world: &World, name: &str, labels: &Value, port: u16) {
    let ports = json!([{"name": "metrics", "containerPort": port}]);
    let spec = json!({
        "nodeName": "node",
        "serviceAccountName": "a-collector",
        "containers": [{"name": "c", "image": "i", "ports": ports}],
    });
    let pod = json!({"metadata": {"labels": labels}, "spec": spec});
    world.put(&manifest("Pod", name, pod));
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let status = json!({"phase": "Running", "podIP": "127.0.0.1", "conditions": ready});
    let path = format!("{}/status", world.path("Pod", name));
    world
        .admin
        .patch(&path, "kubelet", json!({"status": status}));
}

pub struct Running {
    pub process: Process,
    _sandbox: Sandbox,
}

/// `certificates` stands for the volume of mTLS.
fn start(
    world: &World,
    workload: &Value,
    program: &Path,
    certificates: &Path,
    arguments: &[String],
) -> Running {
    let pod = &workload["spec"]["template"]["spec"];
    let account_name = text(&pod["serviceAccountName"]);
    let account = world.admin.as_account(&world.ns, account_name);
    let sandbox = Sandbox::new(world.plane, &world.ns, &account.token);
    let volume = &pod["volumes"][0];
    let config = world.get("ConfigMap", text(&volume["configMap"]["name"]));
    for (name, content) in config["data"].as_object().unwrap() {
        sandbox.files.write(&format!("conf/{name}"), text(content));
    }
    let folder_of = |name: &str| match name == volume["name"] {
        true => sandbox.files.join("conf"),
        false => certificates.to_owned(),
    };
    let container = &pod["containers"][0];
    let mut command = sandbox.command(world.plane, program, &world.ns, container, &folder_of);
    Running {
        process: Process::start(command.args(arguments), sandbox.files.join("log")),
        _sandbox: sandbox,
    }
}

/// The loopback ports that stand for the allocator's Service.
#[derive(Clone, Copy)]
pub struct Ports {
    pub http: u16,
    pub https: u16,
}

impl Ports {
    pub fn free() -> Self {
        Self {
            http: free_port(),
            https: free_port(),
        }
    }
}

pub struct Allocator {
    pub running: Running,
    pub ports: Ports,
}

impl Allocator {
    /// Returns once its readiness probe would pass.
    pub fn start(world: &World, ports: Ports, certificates: &Path) -> Self {
        let deployment = world.get("Deployment", "a-targetallocator");
        let listening = [
            format!("--listen-addr=127.0.0.1:{}", ports.http),
            format!("--listen-addr-https=127.0.0.1:{}", ports.https),
        ];
        let running = start(world, &deployment, &ALLOCATOR, certificates, &listening);
        let mut allocator = Self { running, ports };
        let container = &deployment["spec"]["template"]["spec"]["containers"][0];
        let probe = text(&container["readinessProbe"]["httpGet"]["path"]);
        eventually("the allocator is ready", || allocator.ask(probe).is_some());
        allocator
    }

    fn ask(&mut self, path: &str) -> Option<String> {
        self.running.process.assert_running();
        let url = format!("http://127.0.0.1:{}{path}", self.ports.http);
        let response = http_client(None).get(url).send().ok()?;
        response.error_for_status().ok()?.text().ok()
    }

    pub fn get(&mut self, path: &str) -> Value {
        serde_json::from_str(&self.ask(path).unwrap()).unwrap()
    }

    /// The last parts of the names of the jobs that give the collector's pod a target, in order.
    pub fn allocated_jobs(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        for (job, link) in self.get("/jobs").as_object().unwrap() {
            let targets = self.get(&format!("{}?collector_id={POD}", text(&link["_link"])));
            if !items(&targets).is_empty() {
                names.push(job.split('/').nth(2).unwrap_or(job).to_owned());
            }
        }
        names.sort();
        names
    }
}

/// `client` is merged into the rendered `target_allocator`, as no Service's name resolves here.
pub fn start_collector(world: &World, client: Value, certificates: &Path) -> Running {
    let settings = json!({"receivers": {"prometheus": {"target_allocator": client}}});
    let workload = world.get("StatefulSet", "a-collector");
    let arguments = [format!("--config=yaml:{settings}")];
    start(world, &workload, &COLLECTOR, certificates, &arguments)
}

impl Running {
    #[track_caller]
    pub fn await_log(&mut self, signs: &[&str]) {
        eventually(&format!("the log holds {signs:?}"), || {
            self.process.assert_running();
            let log = self.process.log();
            signs.iter().all(|sign| log.contains(sign))
        });
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.process.log());
        }
    }
}
