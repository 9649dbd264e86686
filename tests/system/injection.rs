//! A Python program, with the real agent and the variables that admission gave it, and a real collector as its sidecar.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::backend::{Backend, Condition};
use crate::harness::collector::COLLECTOR;
use crate::harness::injection::{
    self, admit, await_injection, container, environment, instrumentation, pod,
};
use crate::harness::process::{Process, Scratch, output};
use crate::harness::world::collector;
use crate::harness::{assert_mentions, eventually, items, own_address, text, tools};

const PYTHON: &str = "/usr/bin/python3";
/// Of the default image's minor release. That image too is made by `pip install --target`.
const PACKAGES: [&str; 3] = [
    "opentelemetry-distro==0.66b2",
    "opentelemetry-instrumentation-urllib==0.66b2",
    "opentelemetry-exporter-otlp-proto-http",
];

fn agent_image() -> PathBuf {
    let folder = tools::cache().join(PACKAGES[0].replace("==", "-"));
    if !folder.join("complete").exists() {
        let has_pip = Command::new(PYTHON)
            .args(["-m", "pip", "--version"])
            .output();
        let has_pip = has_pip.is_ok_and(|it| it.status.success());
        assert!(
            has_pip,
            "{PYTHON} with pip is needed; on Debian or Ubuntu, install python3-pip"
        );
        let mut pip = Command::new(PYTHON);
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--upgrade",
            "--no-compile",
            "--target",
        ]);
        output(pip.arg(&folder).args(PACKAGES));
        std::fs::write(folder.join("complete"), "").unwrap();
    }
    folder
}

/// The container's own command and variables, with each of its volumes as a folder of `volumes`.
fn run_container(
    container: &Value,
    variables: Vec<(String, String)>,
    volumes: &Path,
    agent_image: Option<&Path>,
) {
    let mut bwrap = tools::command("bwrap");
    bwrap.args([
        "--unshare-user",
        "--clearenv",
        "--dev",
        "/dev",
        "--setenv",
        "PATH",
        "/usr/bin",
    ]);
    for system in ["/usr", "/lib", "/lib64", "/etc/ssl", "/proc"] {
        bwrap.args(["--ro-bind-try", system, system]);
    }
    if let Some(folder) = agent_image {
        bwrap
            .arg("--ro-bind")
            .arg(folder)
            .arg("/autoinstrumentation");
    }
    for mount in items(&container["volumeMounts"]) {
        let folder = volumes.join(text(&mount["name"]));
        std::fs::create_dir_all(&folder).unwrap();
        bwrap
            .arg("--bind")
            .arg(folder)
            .arg(text(&mount["mountPath"]));
    }
    for (name, value) in variables {
        bwrap.args(["--setenv", &name, &value]);
    }
    output(bwrap.args(items(&container["command"]).iter().map(text)));
}

#[test]
fn a_span_of_an_injected_program_arrives_at_its_sidecar() {
    let world = injection::world();
    let config = json!({
        "receivers": {"otlp": {"protocols": {"grpc": null, "http": {}}}},
        "exporters": {"debug": {"verbosity": "detailed"}},
        "service": {"pipelines": {"metrics": null, "traces": {"receivers": ["otlp"], "exporters": ["debug"]}}},
    });
    let only_traces = ["METRICS", "LOGS"]
        .map(|it| json!({"name": format!("OTEL_{it}_EXPORTER"), "value": "none"}));
    let agents =
        json!({"exporter": {"endpoint": "http://$(OTEL_POD_IP):4318"}, "env": only_traces});
    world.write(
        "sidecar.yaml",
        collector("s", json!({"mode": "sidecar", "config": config})),
    );
    world.push("agents.yaml", instrumentation("i", agents));
    world.run(&["sync"]).expect(0);
    for asks in ["sidecar=true", "inject-python=true"] {
        await_injection(world.admin, &world.ns, asks);
    }

    let other_service = Backend::start(Condition::Good);
    let program = format!(
        "import urllib.request; urllib.request.urlopen('{}/stock', b'')",
        other_service.url
    );
    let app = json!({"name": "app", "image": "shop:1.2", "command": [PYTHON, "-c", program]});
    let asking = pod(
        "sidecar=true, inject-python=true",
        json!({"spec": {"containers": [app]}}),
    );
    let admitted = admit(world.admin, &world.ns, &asking);
    let ip = own_address().to_string();
    let field = |path: &str| match path {
        "metadata.name" => "shop-5d8f-x".to_owned(),
        "spec.nodeName" => "node-1".to_owned(),
        _ => ip.clone(),
    };

    let files = Scratch::new();
    let sidecar = container(&admitted, "otc-container");
    let mut command = Command::new(&*COLLECTOR);
    command
        .env_clear()
        .args(items(&sidecar["args"]).iter().map(text));
    for (name, value) in environment(sidecar, field) {
        // In a pod's own network, every address means the pod's.
        command.env(name, value.replace("0.0.0.0", &ip));
    }
    let mut sidecar = Process::start(&mut command, files.join("log"));
    let copier = container(&admitted, "opentelemetry-auto-instrumentation-python");
    run_container(copier, Vec::new(), &files, Some(&agent_image()));
    eventually("the sidecar is ready", || {
        sidecar.assert_running();
        sidecar.log().contains("Everything is ready")
    });
    let app = container(&admitted, "app");
    run_container(app, environment(app, field), &files, None);

    eventually("the span arrives", || sidecar.log().contains("/stock"));
    assert_mentions(
        sidecar.log(),
        &[
            "telemetry.sdk.language: Str(python)",
            "service.name: Str(shop)",
            "service.version: Str(1.2)",
            "k8s.deployment.name: Str(shop)",
            "k8s.pod.name: Str(shop-5d8f-x)",
            "k8s.node.name: Str(node-1)",
            &format!("service.instance.id: Str({}.shop-5d8f-x.app)", world.ns),
        ],
    );
}
