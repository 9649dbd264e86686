//! A plain client of the API server, which shares no code with the daemon's.

use reqwest::Method;
use serde_json::{Value, json};

use super::{eventually, http_client, items, text};

const GROUPS: [(&str, &[&str]); 11] = [
    (
        "apps/v1",
        &["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet"],
    ),
    (
        "rbac.authorization.k8s.io/v1",
        &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"],
    ),
    ("policy/v1", &["PodDisruptionBudget"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("coordination.k8s.io/v1", &["Lease"]),
    ("networking.k8s.io/v1", &["NetworkPolicy", "Ingress"]),
    ("apiextensions.k8s.io/v1", &["CustomResourceDefinition"]),
    ("opentelemetry.io/v1beta1", &["OpenTelemetryCollector"]),
    (
        "opentelemetry.io/v1alpha1",
        &["Instrumentation", "TargetAllocator"],
    ),
    ("monitoring.coreos.com/v1", &["ServiceMonitor"]),
    ("batch/v1", &["CronJob"]),
];

/// The kinds that the tests' collectors render.
pub const RENDERED: [&str; 12] = [
    "ServiceAccount",
    "ConfigMap",
    "Service",
    "Deployment",
    "DaemonSet",
    "StatefulSet",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "PodDisruptionBudget",
    "HorizontalPodAutoscaler",
];

pub fn api_version(kind: &str) -> &'static str {
    GROUPS
        .iter()
        .find(|(_, kinds)| kinds.contains(&kind))
        .map_or("v1", |(version, _)| version)
}

pub fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    kind.strip_suffix('y').map_or_else(
        || format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
        |stem| format!("{stem}ies"),
    )
}

fn path_in(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let scope = if namespace.is_empty() {
        String::new()
    } else {
        format!("/namespaces/{namespace}")
    };
    let path = format!(
        "/{}/{api_version}{scope}/{}/{name}",
        if api_version == "v1" { "api" } else { "apis" },
        plural(kind)
    );
    path.trim_end_matches('/').to_owned()
}

/// `namespace` is empty for the whole cluster, and `name` for the collection.
pub fn path(kind: &str, namespace: &str, name: &str) -> String {
    path_in(api_version(kind), kind, namespace, name)
}

pub fn path_of(object: &Value) -> String {
    let metadata = &object["metadata"];
    path_in(
        text(&object["apiVersion"]),
        text(&object["kind"]),
        text(&metadata["namespace"]),
        text(&metadata["name"]),
    )
}

#[derive(Clone)]
pub struct Kube {
    pub url: String,
    pub token: String,
    pub http: reqwest::blocking::Client,
}

impl Kube {
    pub fn new(url: String, authority: &str, token: String) -> Self {
        Self {
            url,
            token,
            http: http_client(Some(authority)),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.http
            .get(format!("{}/readyz", self.url))
            .bearer_auth(&self.token)
            .send()
            .is_ok_and(|reply| reply.status().is_success())
    }

    pub fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> (u16, Value) {
        let request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
            .header("content-type", content_type);
        let reply = request
            .body(body.map(Value::to_string).unwrap_or_default())
            .send()
            .unwrap();
        (reply.status().as_u16(), reply.json().unwrap_or_default())
    }

    #[track_caller]
    fn must(&self, method: Method, path: &str, content_type: &str, body: Option<&Value>) -> Value {
        let (code, reply) = self.send(method, path, content_type, body);
        assert!(code < 300, "{path}: {reply}");
        reply
    }

    /// The code of a GET, whose body is not read.
    pub fn code(&self, path: &str) -> u16 {
        self.http
            .get(format!("{}{path}", self.url))
            .bearer_auth(&self.token)
            .send()
            .unwrap()
            .status()
            .as_u16()
    }

    /// A null if it doesn't exist.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        match self.send(Method::GET, path, "application/json", None) {
            (200, object) => object,
            (404, _) => Value::Null,
            (_, failure) => panic!("{path}: {failure}"),
        }
    }

    #[track_caller]
    pub fn has(&self, path: &str) -> bool {
        !self.get(path).is_null()
    }

    pub fn list(&self, kind: &str, namespace: &str, selector: &str) -> Vec<Value> {
        let mut objects = items(
            &self.get(&format!(
                "{}?labelSelector={selector}",
                path(kind, namespace, "")
            ))["items"],
        )
        .to_vec();
        objects.iter_mut().for_each(|object| {
            object["kind"] = kind.into();
            object["apiVersion"] = api_version(kind).into();
        });
        objects
    }

    #[track_caller]
    pub fn apply(&self, object: &Value, manager: &str) -> Value {
        self.must(
            Method::PATCH,
            &format!("{}?fieldManager={manager}&force=true", path_of(object)),
            "application/apply-patch+yaml",
            Some(object),
        )
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        self.must(Method::POST, path, "application/json", Some(body))
    }

    #[track_caller]
    pub fn create(&self, object: &Value, manager: &str) -> Value {
        self.post(
            &format!(
                "{}?fieldManager={manager}",
                path_of(object).rsplit_once('/').unwrap().0
            ),
            object,
        )
    }

    /// A merge patch, or a JSON patch if `patch` is a list.
    #[track_caller]
    pub fn patch(&self, path: &str, manager: &str, patch: Value) -> Value {
        let content_type = if patch.is_array() {
            "application/json-patch+json"
        } else {
            "application/merge-patch+json"
        };
        self.must(
            Method::PATCH,
            &format!("{path}?fieldManager={manager}"),
            content_type,
            Some(&patch),
        )
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.must(Method::DELETE, path, "application/json", None);
    }

    pub fn create_namespace(&self, name: &str) {
        self.apply(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            "admin",
        );
    }

    pub fn as_account(&self, namespace: &str, name: &str) -> Self {
        let issued = self.post(
            &format!("{}/token", path("ServiceAccount", namespace, name)),
            &json!({"spec": {"expirationSeconds": 86_400}}),
        );
        Self {
            token: text(&issued["status"]["token"]).to_owned(),
            ..self.clone()
        }
    }

    /// Installs a namespaced kind that takes any fields.
    pub fn define(&self, api_version: &str, kind: &str) {
        self.apply(&definition_of(api_version, kind), "admin");
        eventually("the kind is served", || {
            self.code(&path_in(api_version, kind, "", "")) == 200
        });
    }

    /// Writes the status that a Deployment of one pod has while its old pod runs beside the new one.
    pub fn mark_rolling(&self, path: &str) {
        let status = json!({
            "observedGeneration": self.get(path)["metadata"]["generation"],
            "replicas": 2, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        });
        self.patch(
            &format!("{path}/status"),
            "controller",
            json!({"status": status}),
        );
    }

    /// Writes the status that a workload has once all its pods are available.
    pub fn mark_available(&self, path: &str) {
        let workload = self.get(path);
        let count = workload["spec"]["replicas"].as_i64().unwrap_or(1);
        let fields: &[&str] = match workload["kind"] == "DaemonSet" {
            true => &[
                "desiredNumberScheduled",
                "currentNumberScheduled",
                "updatedNumberScheduled",
                "numberReady",
                "numberAvailable",
            ],
            false => &[
                "replicas",
                "updatedReplicas",
                "readyReplicas",
                "availableReplicas",
            ],
        };
        let mut status: Value = fields.iter().map(|field| (*field, count)).collect();
        status["observedGeneration"] = workload["metadata"]["generation"].clone();
        // It may have been pruned meanwhile.
        let (code, reply) = self.send(
            Method::PATCH,
            &format!("{path}/status"),
            "application/merge-patch+json",
            Some(&json!({"status": status})),
        );
        assert!([200, 404].contains(&code), "{reply}");
    }
}

pub fn definition_of(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{group}", plural(kind))},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural(kind)},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}
