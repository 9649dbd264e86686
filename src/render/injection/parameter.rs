//! The metadata that both kinds of parameter have.

use serde_json::{Value, json};

use crate::definition::spec::Labels;
use crate::object::injection::{self, Payload, Role};
use crate::object::{Digest, names};
use crate::rbac::pod_security::Level;
use crate::render::compact::compact;
use crate::render::meta::is_tracking;

/// Annotation of the template, ending in a payload's name: the Pod Security level that it needs.
pub const LEVEL: &str = "level-";

pub struct Parameter(pub Value);

impl Parameter {
    pub fn new(
        role: Role,
        namespace: &str,
        name: &str,
        labels: &Labels,
        annotations: &Labels,
    ) -> Self {
        let own = |marks: &Labels| {
            let mut marks = marks.clone();
            marks.retain(|key, _| !is_tracking(key) && !injection::is_mark(key));
            marks
        };
        let suffix = format!("-{}", role.name());
        let mut metadata = json!({
            "name": names::object_name(name, &suffix, names::SUBDOMAIN_LIMIT),
            "namespace": namespace,
            "labels": own(labels),
            "annotations": own(annotations),
        });
        metadata["labels"]["app.kubernetes.io/managed-by"] = "otelsync".into();
        metadata["labels"][injection::MARK] = role.name().into();
        metadata["annotations"][injection::DEFINITION] = name.into();
        metadata["annotations"][injection::ONLY] = "true".into();
        Self(json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata}))
    }

    /// `content` is all that a pod gets by asking for `payload`, so that a change to another leaves it current.
    pub fn offer(&mut self, payload: Payload, content: &Value, level: Level) {
        self.annotate(
            payload.key(injection::REVISION),
            &Digest::of_json(content).short(),
        );
        self.set(&payload.key(LEVEL), level.name());
    }

    pub fn withhold(&mut self, payload: Payload, reason: &str) {
        self.annotate(payload.key(injection::WITHHELD), reason);
    }

    /// A setting that only the policy reads.
    pub fn set(&mut self, key: &str, value: &str) {
        self.0["template"]["metadata"]["annotations"][key] = value.into();
    }

    pub fn with_spec(mut self, spec: Value) -> Value {
        self.0["template"]["spec"] = compact(spec);
        self.0
    }

    fn annotate(&mut self, key: String, value: &str) {
        self.0["metadata"]["annotations"][key] = value.into();
    }
}
