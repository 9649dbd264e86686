//! What is known of applications' pods, of their Namespaces and of the parameters, as far as injection goes.
//!
//! It is all read from metadata. The pods of one workload are alike in it, so they share one [`Traits`].

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Deserialize;

use crate::object::injection::{self, Payload, Role};
use crate::problem::{one_line, shorten};

/// Longer than any `NAMESPACE/NAME@REVISION`. Whoever makes a pod chooses its annotations.
const MAX_VALUE_BYTES: usize = 400;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    creation_timestamp: Timestamp,
    deletion_timestamp: Option<Timestamp>,
    labels: HashMap<String, String>,
    annotations: HashMap<String, String>,
    owner_references: Vec<OwnerReference>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct OwnerReference {
    kind: String,
    name: String,
    controller: bool,
}

/// Values of annotations, by the payload that they are about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByPayload(Box<[(Payload, Box<str>)]>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Traits {
    /// The kind in lower case and the name, such as `deployment/shop`.
    pub workload: Option<Box<str>>,
    pub asks: ByPayload,
    pub injected: ByPayload,
    pub complaints: ByPayload,
}

/// When each was created, in seconds since 1970.
pub type Pods = BTreeMap<Box<str>, i64>;

#[derive(Debug)]
pub struct Parameter {
    pub role: Role,
    pub definition: String,
    pub is_only: bool,
    pub created: i64,
    pub revisions: ByPayload,
    pub withheld: ByPayload,
}

#[derive(Debug, Default)]
pub struct Applications {
    /// Each of these is by namespace. A pod that asks for nothing is kept too, as its Namespace may come to ask.
    pub pods: BTreeMap<String, HashMap<Traits, Pods>>,
    pub parameters: BTreeMap<String, BTreeMap<String, Parameter>>,
    pub namespaces: BTreeMap<String, ByPayload>,
}

impl ByPayload {
    pub fn get(&self, payload: Payload) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| *key == payload)?;
        Some(value)
    }
}

impl Metadata {
    pub fn parse(object: &[u8]) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        serde_json::from_slice(object).map(|object: Object| object.metadata)
    }

    fn by_payload(&self, key: impl Fn(Payload) -> String) -> ByPayload {
        let value_of = |payload| {
            let value = self
                .annotations
                .get(&key(payload))
                .filter(|it| !it.is_empty())?;
            Some((payload, one_line(&shorten(value, MAX_VALUE_BYTES)).into()))
        };
        ByPayload(Payload::ALL.into_iter().filter_map(value_of).collect())
    }

    fn workload(&self) -> Option<Box<str>> {
        let owner = self
            .owner_references
            .iter()
            .find(|owner| owner.controller)?;
        let hash = self
            .labels
            .get("pod-template-hash")
            .filter(|_| owner.kind == "ReplicaSet");
        let workload = match hash.and_then(|hash| owner.name.strip_suffix(&format!("-{hash}"))) {
            Some(deployment) => format!("deployment/{deployment}"),
            None => format!("{}/{}", owner.kind.to_lowercase(), owner.name),
        };
        Some(one_line(&shorten(&workload, MAX_VALUE_BYTES)).into())
    }

    /// `None` for a pod that is going, or that only mirrors one of a kubelet's.
    fn traits(&self) -> Option<Traits> {
        let is_mirror = self.annotations.contains_key("kubernetes.io/config.mirror");
        (self.deletion_timestamp.is_none() && !is_mirror).then(|| Traits {
            workload: self.workload(),
            asks: self.by_payload(Payload::annotation),
            injected: self.by_payload(|it| it.key(injection::INJECTED)),
            complaints: self.by_payload(|it| it.key(injection::NOT_INJECTED)),
        })
    }

    fn parameter(&self) -> Option<Parameter> {
        let mark = self.labels.get(injection::MARK)?;
        Some(Parameter {
            role: Role::ALL.into_iter().find(|role| role.name() == mark)?,
            definition: one_line(&shorten(
                self.annotations.get(injection::DEFINITION)?,
                MAX_VALUE_BYTES,
            )),
            is_only: self
                .annotations
                .get(injection::ONLY)
                .is_some_and(|it| it == "true"),
            created: self.creation_timestamp.as_second(),
            revisions: self.by_payload(|it| it.key(injection::REVISION)),
            withheld: self.by_payload(|it| it.key(injection::WITHHELD)),
        })
    }
}

/// The kinds that are watched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Watched {
    Pods,
    Parameters,
    Namespaces,
}

impl Applications {
    pub fn set(&mut self, kind: Watched, object: &Metadata, is_gone: bool) {
        match kind {
            Watched::Pods => self.set_pod(object, object.traits().filter(|_| !is_gone)),
            Watched::Parameters => {
                let beside = self.parameters.entry(object.namespace.clone()).or_default();
                beside.remove(&object.name);
                let parameter = object.parameter().filter(|_| !is_gone);
                beside.extend(parameter.map(|it| (object.name.clone(), it)));
                if beside.is_empty() {
                    self.parameters.remove(&object.namespace);
                }
            }
            Watched::Namespaces if is_gone => _ = self.namespaces.remove(&object.name),
            Watched::Namespaces => {
                self.namespaces
                    .insert(object.name.clone(), object.by_payload(Payload::annotation));
            }
        }
    }

    /// Adds a pod or another object that is not here yet, as in a list.
    pub fn add(&mut self, kind: Watched, object: &Metadata) {
        match kind {
            Watched::Pods => self.add_pod(object, object.traits()),
            _ => self.set(kind, object, false),
        }
    }

    fn add_pod(&mut self, pod: &Metadata, traits: Option<Traits>) {
        let Some(traits) = traits else { return };
        let groups = self.pods.entry(pod.namespace.clone()).or_default();
        let created = pod.creation_timestamp.as_second();
        groups
            .entry(traits)
            .or_default()
            .insert(pod.name.as_str().into(), created);
    }

    fn set_pod(&mut self, pod: &Metadata, traits: Option<Traits>) {
        if let Some(groups) = self.pods.get_mut(&pod.namespace) {
            // Most news is of a pod's status, and leaves it in its group.
            let group = traits.as_ref().and_then(|traits| groups.get(traits));
            if group.is_some_and(|pods| pods.contains_key(&*pod.name)) {
                return;
            }
            groups.retain(|_, pods| pods.remove(&*pod.name).is_none() || !pods.is_empty());
            if groups.is_empty() {
                self.pods.remove(&pod.namespace);
            }
        }
        self.add_pod(pod, traits);
    }

    /// Takes what a list has `found` in place of what was known of the kind, in one namespace or in all.
    pub fn replace(&mut self, kind: Watched, namespace: Option<&str>, found: Self) {
        fn swap<T>(
            known: &mut BTreeMap<String, T>,
            namespace: Option<&str>,
            found: BTreeMap<String, T>,
        ) {
            known.retain(|name, _| namespace.is_some_and(|listed| listed != name));
            known.extend(found);
        }
        match kind {
            Watched::Pods => swap(&mut self.pods, namespace, found.pods),
            Watched::Parameters => swap(&mut self.parameters, namespace, found.parameters),
            Watched::Namespaces => swap(&mut self.namespaces, namespace, found.namespaces),
        }
    }
}
