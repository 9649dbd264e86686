//! One file of the simulated repository. It says what its author means, and can be written out as YAML.

use serde_json::{Value, json};

use crate::object::UnitId;

pub const NAMESPACES: [&str; 2] = ["east", "west"];
/// Each config has a port and a discovery role of its own, so no two can stand in for each other.
pub const CONFIGS: [(u16, &str); 3] = [(4317, "pod"), (5317, "service"), (6317, "ingress")];
pub const CONFIG_VERSIONS: usize = 1;
pub const CRASHING_IMAGE: &str = "crashing:0.165.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Deployment,
    DaemonSet,
    StatefulSet,
    /// Differs from `StatefulSet` in a field that can't be changed in place.
    OrderedStatefulSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    /// The file is no YAML.
    Garbled,
    /// The definition doesn't compile.
    UnknownField,
    /// The API server refuses the workload.
    RequestAboveLimit,
    /// The pods never become ready.
    Crashing,
    /// No mistake, but the unit is to be left alone.
    Unmanaged,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Collector {
    pub namespace: &'static str,
    pub mode: Mode,
    /// An index into [`CONFIGS`].
    pub config: usize,
    pub secret: Option<String>,
    /// An autoscaler sets its count.
    pub is_scaled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Collector(Collector),
    Secret { value: bool },
    ConfigMap { value: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct File {
    pub name: String,
    pub subject: Subject,
    pub flaw: Option<Flaw>,
}

impl File {
    pub fn unit(&self) -> UnitId {
        let name = &self.name;
        let home = NAMESPACES[0];
        match &self.subject {
            Subject::Collector(collector) => UnitId::collector(collector.namespace, name),
            Subject::Secret { .. } => UnitId::from(&*format!("Secret/{home}/{name}")),
            Subject::ConfigMap { .. } => UnitId::from(&*format!("ConfigMap/{home}/{name}")),
        }
    }

    pub fn collector_mut(&mut self) -> Option<&mut Collector> {
        match &mut self.subject {
            Subject::Collector(collector) => Some(collector),
            _ => None,
        }
    }

    /// Whether it tells which objects it stands for.
    pub fn has_form(&self) -> bool {
        use Flaw::{Garbled, UnknownField, Unmanaged};
        !matches!(self.flaw, Some(Garbled | UnknownField | Unmanaged))
    }

    /// Whether it can't be applied, and so has to be kept at its last good form.
    pub fn is_broken(&self) -> bool {
        use Flaw::{Garbled, RequestAboveLimit, UnknownField};
        matches!(self.flaw, Some(Garbled | UnknownField | RequestAboveLimit))
    }

    pub fn text(&self) -> String {
        if self.flaw == Some(Flaw::Garbled) {
            return format!("metadata: {{name: {}}}\nspec: [", self.name);
        }
        let document = match &self.subject {
            Subject::Collector(collector) => self.definition(collector),
            Subject::Secret { value } => self.manifest("Secret", "stringData", *value),
            Subject::ConfigMap { value } => self.manifest("ConfigMap", "data", *value),
        };
        document.to_string()
    }

    fn manifest(&self, kind: &str, section: &str, value: bool) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": kind,
            "metadata": {"name": self.name, "namespace": NAMESPACES[0]},
            section: {"value": value.to_string()},
        })
    }

    fn definition(&self, collector: &Collector) -> Value {
        let mut spec = collector.spec();
        match self.flaw {
            Some(Flaw::UnknownField) => spec["replicsa"] = 2.into(),
            Some(Flaw::RequestAboveLimit) => {
                spec["resources"] = json!({"requests": {"cpu": "2"}, "limits": {"cpu": "1"}});
            }
            Some(Flaw::Crashing) => spec["image"] = CRASHING_IMAGE.into(),
            Some(Flaw::Unmanaged) => spec["managementState"] = "unmanaged".into(),
            Some(Flaw::Garbled) | None => {}
        }
        json!({
            "apiVersion": "opentelemetry.io/v1beta1",
            "kind": "OpenTelemetryCollector",
            "metadata": {"name": self.name, "namespace": collector.namespace},
            "spec": spec,
        })
    }
}

impl Collector {
    fn spec(&self) -> Value {
        let mut spec = json!({
            "image": "collector:0.165.0",
            "configVersions": CONFIG_VERSIONS,
            "config": self.config(),
        });
        match self.mode {
            Mode::Deployment => {}
            Mode::DaemonSet => spec["mode"] = "daemonset".into(),
            Mode::StatefulSet => spec["mode"] = "statefulset".into(),
            Mode::OrderedStatefulSet => {
                spec["mode"] = "statefulset".into();
                spec["podManagementPolicy"] = "OrderedReady".into();
            }
        }
        if self.mode != Mode::DaemonSet {
            if self.is_scaled {
                spec["autoscaler"] = json!({"maxReplicas": 5});
            } else {
                spec["replicas"] = 1.into();
            }
        }
        if let Some(secret) = &self.secret {
            spec["envFrom"] = json!([{"secretRef": {"name": secret}}]);
        }
        spec
    }

    fn config(&self) -> Value {
        let (port, role) = CONFIGS[self.config];
        let discovery = json!({"role": role, "namespaces": {"names": [self.namespace]}});
        let job = json!({"job_name": "targets", "kubernetes_sd_configs": [discovery]});
        let pipeline = json!({"receivers": ["otlp", "prometheus"], "exporters": ["debug"]});
        json!({
            "receivers": {
                "otlp": {"protocols": {"grpc": {"endpoint": format!("0.0.0.0:{port}")}}},
                "prometheus": {"config": {"scrape_configs": [job]}},
            },
            "exporters": {"debug": {}},
            "service": {"pipelines": {"metrics": pipeline}},
        })
    }
}
