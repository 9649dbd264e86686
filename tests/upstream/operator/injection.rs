//! The operator's webhook and our policies get the same definitions and the same pods, in two namespaces.

use fastrand::Rng;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::isolation;
use crate::harness::injection::{self, admit, await_injection, instrumentation, pod, prepare};
use crate::harness::world::{World, collector, manifest, merged};
use crate::harness::{eventually, items, text};

const PODS: usize = 300;
const LANGUAGES: [&str; 8] = [
    "java",
    "nodejs",
    "python",
    "dotnet",
    "go",
    "apache-httpd",
    "nginx",
    "sdk",
];
const THEIRS: &str = "theirs";

fn variables(pairs: &[(&str, &str)]) -> Value {
    pairs
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn definitions() -> Vec<Value> {
    let sections = |more: Value| {
        let fields = [
            "java",
            "nodejs",
            "python",
            "dotnet",
            "go",
            "apacheHttpd",
            "nginx",
        ];
        Value::from_iter(fields.map(|field| {
            (
                field,
                merged(
                    json!({"image": format!("{field}:1").to_lowercase()}),
                    more.clone(),
                ),
            )
        }))
    };
    let rich = json!({
        "exporter": {"endpoint": "https://c:4317", "tls": {"secretName": "tls", "configMapName": "ca", "ca_file": "ca.crt", "cert_file": "/c", "key_file": "k"}},
        "propagators": ["tracecontext", "b3multi"],
        "sampler": {"type": "parentbased_traceidratio", "argument": "0.5"},
        "resource": {"addK8sUIDAttributes": true, "resourceAttributes": {"team": "a", "service.version": "0"}},
        "defaults": {"useLabelsForResourceAttributes": true},
        "env": variables(&[("A", "common"), ("B", "common"), ("OTEL_METRICS_EXPORTER", "none"), ("JAVA_TOOL_OPTIONS", "-Xss1m")]),
        "imagePullPolicy": "Always",
        "initContainerSecurityContext": {"runAsUser": 7},
        "java": {"extensions": [{"image": "extension:1", "dir": "/jars"}]},
    });
    let own = json!({"env": variables(&[("A", "language"), ("OTEL_PROPAGATORS", "xray")])});
    vec![
        instrumentation("plain", sections(json!({}))),
        instrumentation("rich", merged(sections(own), rich)),
        collector(
            "side",
            json!({"mode": "sidecar", "volumes": [{"name": "queue", "emptyDir": {}}], "env": variables(&[("A", "b")])}),
        ),
    ]
}

fn some_pod(rng: &mut Rng) -> Value {
    let language = rng.choice(LANGUAGES).unwrap();
    let mut container = |name: &str| {
        let mut own = vec![
            ("A", "own"),
            ("OTEL_SERVICE_NAME", "own"),
            ("OTEL_TRACES_SAMPLER_ARG", "1"),
            ("OTEL_RESOURCE_ATTRIBUTES", "team=own"),
            ("JAVA_TOOL_OPTIONS", "-Xmx1g"),
            ("NODE_OPTIONS", "--no-warnings"),
            ("PYTHONPATH", "/app"),
            ("LD_LIBRARY_PATH", "/lib"),
            ("DOTNET_STARTUP_HOOKS", "/hook"),
            ("CORECLR_PROFILER", "own"),
            ("OTEL_POD_IP", "own"),
        ];
        own.retain(|_| rng.u8(..4) == 0);
        // One of the listed differences.
        own.retain(|(name, _)| language != "go" || *name != "OTEL_RESOURCE_ATTRIBUTES");
        let image = rng.choice(["shop", "shop:1.2", "host:5000/shop:3"]);
        let context = rng.bool().then(|| json!({"runAsUser": 1000}));
        json!({"name": name, "image": image, "env": variables(&own), "securityContext": context})
    };
    let spec = json!({"initContainers": [container("first")], "containers": [container("a"), container("b")]});
    let definition = rng.choice(["plain", "rich"]).unwrap();
    let mut asks = vec![
        format!("inject-{language}={definition}"),
        "otel-go-auto-target-exe=/a".to_owned(),
    ];
    let containers = match language {
        "go" | "apache-httpd" | "nginx" => rng.choice(["", "b"]),
        _ => rng.choice(["", "b", "a,b", "first,a"]),
    };
    asks.push(format!("container-names={}", containers.unwrap()));
    let others = [
        "sidecar=true",
        "otel-python-platform=musl",
        "otel-dotnet-auto-runtime=linux-musl-x64",
        "resource.opentelemetry.io/service.name=till",
        "resource.opentelemetry.io/service.version=9",
        "resource.opentelemetry.io/team=b",
    ];
    asks.extend(
        others
            .iter()
            .filter(|_| rng.u8(..4) == 0)
            .map(|it| it.to_string()),
    );
    let labels = [
        "app.kubernetes.io/instance",
        "app.kubernetes.io/name",
        "app.kubernetes.io/version",
    ];
    let labels: Value = labels
        .into_iter()
        .filter(|_| rng.bool())
        .map(|key| (key, &key[18..]))
        .collect();
    let mut pod = pod(
        &asks.join(", "),
        json!({"metadata": {"labels": labels}, "spec": spec}),
    );
    if rng.bool() {
        pod["metadata"]["ownerReferences"][0]["kind"] =
            rng.choice(["StatefulSet", "DaemonSet"]).into();
    }
    pod
}

/// Each fact about the pod as a line, less the differences that docs/injection.md lists.
fn facts(pod: &Value, namespace: &str) -> Vec<String> {
    let mut lines = vec![format!(
        "shares processes: {}",
        pod["spec"]["shareProcessNamespace"]
    )];
    lines.extend(
        items(&pod["spec"]["volumes"])
            .iter()
            .map(|it| format!("volume {}", it["name"])),
    );
    for list in ["initContainers", "containers"] {
        let containers = items(&pod["spec"][list]);
        let beside_sidecar = containers
            .iter()
            .map(|it| text(&it["name"]))
            .filter(|it| *it != "otc-container");
        lines.push(format!("{list}: {:?}", Vec::from_iter(beside_sidecar)));
        for container in containers {
            let name = text(&container["name"]);
            let mut fields = vec![
                "image",
                "imagePullPolicy",
                "resources",
                "restartPolicy",
                "securityContext",
            ];
            // The scripts that set up a web server are our own.
            let is_script = name.starts_with("otel-agent-");
            if !is_script {
                fields.extend(["command", "args"]);
            }
            lines.extend(
                fields
                    .iter()
                    .map(|field| format!("{name} {field}: {}", container[field])),
            );
            lines.extend(
                items(&container["volumeMounts"])
                    .iter()
                    .map(|it| format!("{name} mounts {it}")),
            );
            for variable in items(&container["env"])
                .iter()
                .filter(|it| !is_script && it["name"] != "OTEL_CONFIG")
            {
                let pairs = text(&variable["value"])
                    .split(',')
                    .filter(|it| !it.starts_with("k8s.deployment.uid="));
                let value = Vec::from_iter(pairs).join(",");
                lines.push(format!(
                    "{name} {}={value} {}",
                    variable["name"], variable["valueFrom"]
                ));
            }
        }
    }
    lines
        .iter()
        .map(|line| line.replace(namespace, "NAMESPACE"))
        .collect()
}

#[test]
fn a_pod_gets_from_the_policies_what_it_would_get_from_the_webhook() {
    let fetch_tools = || {
        Cluster::prepare();
        crate::harness::tools::find("helm");
    };
    isolation::with_only_loopback(fetch_tools, || {
        let cluster = Cluster::start();
        let mut world = World::on(&cluster.plane);
        let admin = world.admin;
        injection::install(&cluster.plane, &[]).expect(0);
        world.set("allow", "privileged-injection");
        world.push(
            "d.yaml",
            Vec::from_iter(definitions().iter().map(Value::to_string)).join("\n---\n"),
        );
        world.run(&["sync"]).expect(0);

        prepare(admin, THEIRS, json!({}));
        let create = |object: Value| {
            admin.create(
                &merged(object, json!({"metadata": {"namespace": THEIRS}})),
                "admin",
            )
        };
        let template =
            json!({"metadata": {"labels": {"a": "b"}}, "spec": pod("", json!({}))["spec"]});
        let workload =
            json!({"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}});
        let deployment = create(manifest("Deployment", "shop", workload.clone()));
        let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop", "uid": deployment["metadata"]["uid"]});
        let replica_set = create(manifest(
            "ReplicaSet",
            "shop-5d8f",
            merged(workload, json!({"metadata": {"ownerReferences": [owner]}})),
        ));
        create(manifest("Secret", "tls", json!({})));
        create(manifest("ConfigMap", "ca", json!({})));
        definitions().into_iter().for_each(|it| _ = create(it));

        prepare(admin, &world.ns, json!({}));
        for asks in ["sidecar=true", "inject-java=plain", "inject-java=rich"] {
            await_injection(admin, &world.ns, asks);
            eventually("the webhook injects", || {
                admit(admin, THEIRS, &pod(asks, json!({})))["spec"]["initContainers"].is_array()
            });
        }
        let mut rng = Rng::with_seed(1);
        let mut differences = std::collections::BTreeSet::new();
        for _ in 0..PODS {
            let mut pod = some_pod(&mut rng);
            pod["metadata"]["ownerReferences"][0]["uid"] = replica_set["metadata"]["uid"].clone();
            let [theirs, ours] = [THEIRS, &world.ns]
                .map(|namespace| facts(&admit(admin, namespace, &pod), namespace));
            assert!(
                ours.iter().any(|it| it.contains("k8s.container.name=")),
                "{pod}"
            );
            differences.extend(
                theirs
                    .iter()
                    .filter(|it| !ours.contains(it))
                    .map(|it| format!("only theirs: {it}")),
            );
            differences.extend(
                ours.iter()
                    .filter(|it| !theirs.contains(it))
                    .map(|it| format!("only ours: {it}")),
            );
        }
        assert!(
            differences.is_empty(),
            "{}",
            Vec::from_iter(differences).join("\n")
        );
    });
}
