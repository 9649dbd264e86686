//! A control plane with the real operator on it: its CRDs, its webhooks, and the right to create roles.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::kube::{path, path_of, plural};
use crate::harness::plane::{Controllers, Plane};
use crate::harness::process::{Process, Scratch};
use crate::harness::{documents, eventually, free_port, items, text, until, write_certificates};
use crate::programs::{OPERATOR, OPERATOR_MODULE, module_path};

const COLLECTOR_CRD: &str = "config/crd/bases/opentelemetry.io_opentelemetrycollectors.yaml";
const CERT_MANAGER: &str = "github.com/cert-manager/cert-manager";
const OTHER_CRDS: [(&str, &str); 5] = [
    (
        OPERATOR_MODULE,
        "config/crd/bases/opentelemetry.io_instrumentations.yaml",
    ),
    (
        OPERATOR_MODULE,
        "config/crd/bases/opentelemetry.io_targetallocators.yaml",
    ),
    (CERT_MANAGER, "deploy/crds/cert-manager.io_issuers.yaml"),
    (
        CERT_MANAGER,
        "deploy/crds/cert-manager.io_certificates.yaml",
    ),
    (
        "sigs.k8s.io/gateway-api",
        "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml",
    ),
];

/// All that the operator makes for a collector, OpenShift's Routes aside.
const KINDS: [(&str, &[&str]); 9] = [
    ("v1", &["ConfigMap", "Service", "ServiceAccount"]),
    ("apps/v1", &["DaemonSet", "Deployment", "StatefulSet"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("policy/v1", &["PodDisruptionBudget"]),
    ("networking.k8s.io/v1", &["Ingress", "NetworkPolicy"]),
    (
        "rbac.authorization.k8s.io/v1",
        &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
    ),
    (
        "monitoring.coreos.com/v1",
        &["PodMonitor", "ServiceMonitor"],
    ),
    ("cert-manager.io/v1", &["Certificate", "Issuer"]),
    ("gateway.networking.k8s.io/v1", &["HTTPRoute"]),
];

pub struct Cluster {
    operator: Process,
    pub plane: Plane,
    _files: Scratch,
}

fn read(module: &str, file: &str) -> String {
    std::fs::read_to_string(module_path(module, file)).unwrap()
}

pub fn collector_crd() -> Value {
    documents(&read(OPERATOR_MODULE, COLLECTOR_CRD)).remove(0)
}

/// The operator's build puts these tags into it, from the same file.
fn default_images() -> [String; 2] {
    let versions = read(OPERATOR_MODULE, "versions.txt");
    let tag = |key: &str| versions.lines().find_map(|line| line.strip_prefix(key));
    let collector = tag("opentelemetry-collector=").unwrap();
    let allocator = tag("targetallocator=").unwrap();
    [
        format!(
            "--collector-image=ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:{collector}"
        ),
        format!(
            "--target-allocator-image=ghcr.io/open-telemetry/opentelemetry-operator/target-allocator:{allocator}"
        ),
    ]
}

/// Where the API server finds the operator's webhooks.
struct Webhooks {
    port: u16,
    authority: String,
}

impl Webhooks {
    fn client_config(&self, route: &str) -> Value {
        json!({
            "url": format!("https://127.0.0.1:{}{route}", self.port),
            "caBundle": BASE64_STANDARD.encode(&self.authority),
        })
    }
}

fn install_crds(plane: &Plane, webhooks: &Webhooks) {
    let mut collector = collector_crd();
    // The operator still converts v1alpha1, though its CRD no longer serves it.
    for version in collector["spec"]["versions"].as_array_mut().unwrap() {
        version["served"] = true.into();
    }
    let conversion = json!({
        "clientConfig": webhooks.client_config("/convert"),
        "conversionReviewVersions": ["v1"],
    });
    collector["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": conversion});
    plane.admin.create(&collector, "admin");
    for (module, file) in OTHER_CRDS {
        plane
            .admin
            .create(&documents(&read(module, file))[0], "admin");
    }
    // The Prometheus Operator's CRDs are in no module that the operator needs.
    for kind in ["ServiceMonitor", "PodMonitor"] {
        plane.admin.define("monitoring.coreos.com/v1", kind);
    }
}

fn install_webhooks(plane: &Plane, webhooks: &Webhooks) {
    for mut configuration in documents(&read(OPERATOR_MODULE, "config/webhook/manifests.yaml")) {
        for hook in configuration["webhooks"].as_array_mut().unwrap() {
            let route = text(&hook["clientConfig"]["service"]["path"]);
            hook["clientConfig"] = webhooks.client_config(route);
            hook["timeoutSeconds"] = 30.into();
        }
        plane.admin.create(&configuration, "admin");
    }
}

/// The operator creates roles and certificates only if it finds that its account may.
fn start_operator(plane: &Plane, files: &Scratch, webhooks: &Webhooks) -> Process {
    let account = json!({"name": "operator", "namespace": "default"});
    plane.admin.post(
        &path("ServiceAccount", "default", ""),
        &json!({"metadata": account}),
    );
    let binding = json!({
        "metadata": {"name": "operator"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "operator", "namespace": "default"}],
    });
    plane
        .admin
        .post(&path("ClusterRoleBinding", "", ""), &binding);
    let mut operator = Command::new(&*OPERATOR);
    operator
        .args(["--metrics-addr=0", "--health-probe-addr=0"])
        .arg(format!("--webhook-port={}", webhooks.port))
        .args(default_images())
        .args([
            "--enable-go-instrumentation",
            "--enable-nginx-instrumentation",
        ])
        .env_clear()
        .env("KUBECONFIG", plane.folder.join("kubeconfig"))
        .env("TMPDIR", &**files)
        .env("NAMESPACE", "default")
        .env("SERVICE_ACCOUNT_NAME", "operator")
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", "443");
    Process::start(&mut operator, files.join("operator.log"))
}

fn outcome((code, reply): (u16, Value)) -> Result<Value, String> {
    assert!(code < 500, "{reply}");
    match code {
        ..300 => Ok(reply),
        _ => Err(text(&reply["message"]).to_owned()),
    }
}

/// Whether the operator only ran ahead of its own cache, and will try again.
fn is_passing(message: &str) -> bool {
    ["already exists", "has been modified", "not found"]
        .iter()
        .any(|part| message.contains(part))
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.operator.log();
            let lines: Vec<_> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(10)..];
            eprintln!("The operator's log ends with:\n{}", last.join("\n"));
        }
    }
}

impl Cluster {
    /// Builds and downloads all that [`Self::start`] needs.
    pub fn prepare() {
        std::sync::LazyLock::force(&OPERATOR);
        crate::harness::tools::find("kube-apiserver");
        crate::harness::tools::find("etcd");
    }

    pub fn start() -> Self {
        let plane = Plane::start(Controllers::None);
        let files = Scratch::new();
        let certificates = files.join("k8s-webhook-server/serving-certs");
        std::fs::create_dir_all(&certificates).unwrap();
        let webhooks = Webhooks {
            port: free_port(),
            authority: write_certificates(&certificates),
        };
        install_crds(&plane, &webhooks);
        install_webhooks(&plane, &webhooks);
        let mut operator = start_operator(&plane, &files, &webhooks);
        let trial = json!({
            "apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector",
            "metadata": {"name": "trial"},
            "spec": {"config": {"receivers": {}, "exporters": {}, "service": {"pipelines": {}}}},
        });
        let dry_run = path("OpenTelemetryCollector", "default", "") + "?dryRun=All";
        eventually("the operator's webhook fills in defaults", || {
            operator.assert_running();
            let admin = &plane.admin;
            let (_, reply) = admin.send(Method::POST, &dry_run, "application/json", Some(&trial));
            reply["spec"]["mode"] == "deployment"
        });
        Self {
            operator,
            plane,
            _files: files,
        }
    }

    /// One of our objects as the API server would store it, or its refusal.
    pub fn with_defaults(&self, object: &Value) -> Result<Value, String> {
        let query = "?fieldManager=otelsync&dryRun=All&fieldValidation=Strict";
        outcome(self.plane.admin.send(
            Method::PATCH,
            &(path_of(object) + query),
            "application/apply-patch+yaml",
            Some(object),
        ))
    }

    /// Gives a definition to the operator, as `kubectl create` does, and waits until it has made the objects.
    pub fn reconcile(&self, definition: &Value) -> Result<(), String> {
        let admin = &self.plane.admin;
        let namespace = text(&definition["metadata"]["namespace"]);
        let own_path = path_of(definition);
        let (collection, name) = own_path.rsplit_once('/').unwrap();
        outcome(admin.send(
            Method::POST,
            &format!("{collection}?fieldValidation=Strict"),
            "application/json",
            Some(definition),
        ))?;
        until("the operator has reconciled the collector", || {
            let stored = admin.get(&path("OpenTelemetryCollector", namespace, name));
            let ready = &stored["status"]["conditions"][0];
            let message = text(&ready["message"]);
            match text(&ready["reason"]) {
                "Reconciled" => Some(Ok(())),
                "ReconcileError" if !is_passing(message) => Some(Err(message.to_owned())),
                _ => None,
            }
        })?;
        if definition["spec"]["targetAllocator"]["enabled"] != true {
            return Ok(());
        }
        // A TargetAllocator has no conditions, so its Events tell.
        let events =
            path("Event", namespace, "") + "?fieldSelector=involvedObject.kind=TargetAllocator";
        until("the operator has reconciled the allocator", || {
            items(&admin.get(&events)["items"])
                .iter()
                .find_map(|event| {
                    let message = text(&event["message"]);
                    match text(&event["reason"]) {
                        "Info" => Some(Ok(())),
                        "Error" if !is_passing(message) => Some(Err(message.to_owned())),
                        _ => None,
                    }
                })
        })
    }

    /// All that the operator has made, in all namespaces.
    pub fn objects(&self) -> Vec<Value> {
        let selector = "labelSelector=app.kubernetes.io/managed-by=opentelemetry-operator";
        let mut objects = Vec::new();
        for (version, kinds) in KINDS {
            let root = if version == "v1" { "api" } else { "apis" };
            for kind in kinds {
                let listing = format!("/{root}/{version}/{}?{selector}", plural(kind));
                for item in self.plane.admin.get(&listing)["items"]
                    .as_array()
                    .expect(kind)
                {
                    let mut object = item.clone();
                    object["apiVersion"] = version.into();
                    object["kind"] = (*kind).into();
                    objects.push(object);
                }
            }
        }
        objects
    }
}
