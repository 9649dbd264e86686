//! A real collector that runs a Pod's rendered config, at that Pod's address.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::pod::Pod;
use super::process::{Process, Scratch};
use super::world::{World, collector, merged};
use super::{eventually, items, text, tools};

pub static COLLECTOR: LazyLock<PathBuf> = LazyLock::new(|| match env!("CARGO_CRATE_NAME") {
    // A newcomer waits for this one. tests/demo/run has the same flags.
    "demo" => tools::build_go(
        "tests/collector",
        "core,netgo,osusergo",
        &[
            "-gcflags=all=-N -l -dwarf=false",
            "-ldflags=-s -w",
            "-buildvcs=false",
        ],
    ),
    _ => tools::build_go("tests/collector", "remove_all_sd,enable_kubernetes_sd", &[]),
});

/// A collector that takes traces by OTLP/HTTP and sends them to `url` by `otlp_http`, with `spec` merged in.
pub fn forwarding(name: &str, url: &str, spec: Value) -> Value {
    let traces = json!({"receivers": ["otlp"], "exporters": ["otlp_http"]});
    let config = json!({
        "receivers": {"otlp": {"protocols": {"grpc": null, "http": {}}}},
        "exporters": {"debug": null, "otlp_http": {"endpoint": url}},
        "service": {"pipelines": {"metrics": null, "traces": traces}},
    });
    let definition = collector(name, json!({"config": config}));
    merged(definition, json!({"spec": spec}))
}

pub struct Collector {
    pub process: Process,
    pub pod: Pod,
    files: Scratch,
}

impl Collector {
    /// Runs one pod of a collector that has been synced.
    pub fn start(world: &World, collector: &str) -> Self {
        Self::run(Pod::of(world, collector))
    }

    /// Returns once the collector listens and the pod is ready.
    pub fn run(pod: Pod) -> Self {
        let files = Scratch::new();
        write_config(&pod, &files);
        let process = launch(&pod, &files);
        pod.mark_running();
        Self {
            process,
            pod,
            files,
        }
    }

    /// Kills it and starts it again. Until [`Pod::mark_restarted`], the pod's status says nothing of that.
    pub fn restart(&mut self) {
        self.process.child.kill().unwrap();
        self.process.child.wait().unwrap();
        self.process = launch(&self.pod, &self.files);
    }

    pub fn log_file(&self) -> PathBuf {
        self.files.join("log")
    }
}

fn write_config(pod: &Pod, files: &Scratch) {
    for (file, content) in pod.config()["data"].as_object().unwrap() {
        // In a pod's own network, every address means the pod's.
        let content = text(content).replace("0.0.0.0", &pod.ip.to_string());
        files.write(&format!("conf/{file}"), content);
    }
}

fn launch(pod: &Pod, files: &Scratch) -> Process {
    let container = pod.container();
    let mount = text(&container["volumeMounts"][0]["mountPath"]);
    let folder = files.join("conf").display().to_string();
    let mut command = Command::new(&*COLLECTOR);
    command.env_clear();
    for argument in items(&container["args"]) {
        command.arg(text(argument).replace(mount, &folder));
    }
    for variable in items(&container["env"]) {
        if let Some(value) = value_of(variable, pod) {
            command.env(text(&variable["name"]), value);
        }
    }
    let mut process = Process::start(&mut command, files.join("log"));
    eventually("the collector is ready", || {
        process.assert_running();
        process.log().contains("Everything is ready")
    });
    process
}

fn value_of(variable: &Value, pod: &Pod) -> Option<String> {
    let metadata = &pod.object["metadata"];
    match text(&variable["valueFrom"]["fieldRef"]["fieldPath"]) {
        "status.podIP" => Some(pod.ip.to_string()),
        "metadata.name" => Some(text(&metadata["name"]).to_owned()),
        "metadata.namespace" => Some(text(&metadata["namespace"]).to_owned()),
        _ => variable["value"].as_str().map(str::to_owned),
    }
}
