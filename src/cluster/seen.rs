//! The little that is kept of a live object.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::api::parse;
use super::error::ApiError;
use super::workload::Workload;
use crate::object::{Digest, Instance, Kind, ObjectId, UnitId, fields, marks};

/// Whether the fields that our manager holds are all that the object's hash stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fit {
    #[default]
    Unchecked,
    Whole,
    /// They were, and then they changed.
    Drifted,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ownership {
    /// It has our label, and our manager holds that label. Only this is proof enough to delete.
    Proven,
    /// Our manager holds fields of it, but not the label.
    Unproven,
    /// A Namespace that someone else made, with or without fields of ours.
    Shared,
    OtherInstance(Box<str>),
    #[default]
    Foreign,
}

/// The set of fields that our manager holds. Most objects of a kind share one.
#[derive(Debug, PartialEq)]
pub struct Held {
    json: Box<str>,
    owner_label: bool,
    unit_annotation: bool,
    pub replicas: bool,
}

impl Held {
    pub fn set(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    fn intern(json: &str) -> Arc<Self> {
        static KNOWN: LazyLock<Mutex<HashMap<Box<str>, Weak<Held>>>> =
            LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock();
        known.get(json).and_then(Weak::upgrade).unwrap_or_else(|| {
            if known.len() == known.capacity() {
                known.retain(|_, held| held.strong_count() > 0);
            }
            let set: Value = serde_json::from_str(json).unwrap_or_default();
            let holds = |section: &str, key: &str| {
                !set["f:metadata"][section][format!("f:{key}")].is_null()
            };
            let (owner_label, unit_annotation) = (
                holds("f:labels", marks::OWNER),
                holds("f:annotations", marks::UNIT),
            );
            let held = Arc::new(Self {
                json: json.into(),
                owner_label,
                unit_annotation,
                replicas: !set["f:spec"]["f:replicas"].is_null(),
            });
            known.insert(json.into(), Arc::downgrade(&held));
            held
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LiveObject {
    pub uid: Box<str>,
    pub version: Box<str>,
    pub ownership: Ownership,
    pub unit: Option<UnitId>,
    pub hash: Option<Digest>,
    pub held: Option<Arc<Held>>,
    pub fit: Fit,
    /// Some other object is its controller.
    pub controlled: bool,
    /// The finalizers that it waits for, once it is being deleted.
    pub terminating: Option<Box<str>>,
    pub suspended: bool,
    pub prune: Option<bool>,
    /// What others have added to its spec, as `field (manager)`.
    pub additions: Box<[Box<str>]>,
    pub workload: Option<Box<Workload>>,
}

/// Serde borrows a `Cow` only as a field, and not as a map's key or value.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn lookup<'a>(map: &'a BTreeMap<Text, Text>, key: &str) -> Option<&'a str> {
    map.iter()
        .find(|(name, _)| name.0 == key)
        .map(|(_, value)| &*value.0)
}

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    spec: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata<'a> {
    name: Cow<'a, str>,
    namespace: Option<Cow<'a, str>>,
    uid: Box<str>,
    resource_version: Box<str>,
    generation: i64,
    deletion_timestamp: Option<&'a RawValue>,
    finalizers: Vec<String>,
    #[serde(borrow)]
    labels: BTreeMap<Text<'a>, Text<'a>>,
    #[serde(borrow)]
    annotations: BTreeMap<Text<'a>, Text<'a>>,
    owner_references: Vec<Value>,
    #[serde(borrow)]
    managed_fields: Vec<Entry<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    manager: String,
    operation: String,
    subresource: String,
    #[serde(borrow)]
    fields_v1: Option<&'a RawValue>,
}

impl LiveObject {
    pub fn parse(
        kind: &Kind,
        json: &[u8],
        instance: &Instance,
    ) -> Result<(ObjectId, Self), ApiError> {
        let Wire {
            metadata,
            spec,
            status,
        } = parse(json)?;
        let id = ObjectId::new(kind.clone(), metadata.namespace.as_deref(), &metadata.name);
        let manager = instance.manager();
        let entries = metadata
            .managed_fields
            .iter()
            .filter(|entry| entry.subresource.is_empty());
        let (ours, theirs): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.manager == manager && entry.operation == "Apply");
        let held = ours
            .first()
            .and_then(|entry| entry.fields_v1)
            .map(|set| Held::intern(set.get()));
        let ownership = ownership(
            kind,
            lookup(&metadata.labels, marks::OWNER),
            held.as_deref(),
            instance,
        );
        let annotation = |key: &str| lookup(&metadata.annotations, key);
        let (unit, hash) = match ownership {
            Ownership::Shared => (
                held.is_some().then(|| UnitId::manifest(&id)),
                annotation(&instance.shared_hash_key()),
            ),
            Ownership::Proven | Ownership::Unproven => (
                annotation(marks::UNIT).map(UnitId::from),
                annotation(marks::HASH),
            ),
            _ => (None, None),
        };
        let seen = Self {
            unit,
            hash: hash.and_then(Digest::parse),
            fit: Fit::Unchecked,
            controlled: metadata
                .owner_references
                .iter()
                .any(|owner| owner["controller"] == true),
            terminating: metadata
                .deletion_timestamp
                .map(|_| metadata.finalizers.join(", ").into()),
            suspended: annotation(marks::SUSPEND).is_some_and(|value| value != "false"),
            // A value that is neither is taken on the side of keeping.
            prune: annotation(marks::PRUNE).map(|value| value == "true"),
            additions: theirs
                .iter()
                .filter(|_| unit_is_ours(&ownership))
                .flat_map(|entry| additions(entry))
                .take(8)
                .collect(),
            workload: kind
                .is_workload()
                .then(|| Workload::parse(metadata.generation, spec, status).into()),
            uid: metadata.uid,
            version: metadata.resource_version,
            ownership,
            held,
        };
        Ok((id, seen))
    }

    pub fn is_ours(&self) -> bool {
        unit_is_ours(&self.ownership)
    }

    /// The hash of the form that it is known to have, unless something else stands in the way of calling it done.
    pub fn intact_form(&self) -> Option<Digest> {
        self.hash.filter(|_| {
            self.fit == Fit::Whole
                && self.ownership == Ownership::Proven
                && self.terminating.is_none()
        })
    }

    /// Takes over what only the history of an object tells.
    pub fn succeed(&mut self, earlier: &Self) {
        if self.uid != earlier.uid {
            return;
        }
        if self.is_ours() && self.unit.is_none() {
            self.unit = earlier.unit.clone();
        }
        if self.fit == Fit::Unchecked && earlier.fit != Fit::Unchecked && self.hash == earlier.hash
        {
            self.fit = if self.held == earlier.held {
                earlier.fit
            } else {
                Fit::Drifted
            };
        }
        if let (Some(workload), Some(earlier)) = (&mut self.workload, &earlier.workload) {
            workload.succeed(earlier);
        }
    }
}

fn unit_is_ours(ownership: &Ownership) -> bool {
    matches!(ownership, Ownership::Proven | Ownership::Unproven)
}

fn ownership(
    kind: &Kind,
    label: Option<&str>,
    held: Option<&Held>,
    instance: &Instance,
) -> Ownership {
    let is_ours_or_none = label.is_none_or(|label| label == instance.name());
    match held {
        Some(held) if label.is_some() && is_ours_or_none && held.owner_label => Ownership::Proven,
        Some(held) if is_ours_or_none && (held.unit_annotation || *kind != Kind::NAMESPACE) => {
            Ownership::Unproven
        }
        _ if *kind == Kind::NAMESPACE => Ownership::Shared,
        _ if is_ours_or_none => Ownership::Foreign,
        _ => Ownership::OtherInstance(label.unwrap_or_default().into()),
    }
}

fn additions(entry: &Entry) -> Vec<Box<str>> {
    let Some(set) = entry
        .fields_v1
        .filter(|set| set.get().contains("\"f:spec\""))
    else {
        return Vec::new();
    };
    let set: Value = serde_json::from_str(set.get()).unwrap_or_default();
    let is_routine =
        |path: &String| path == "spec.replicas" || path.starts_with("spec.template.metadata");
    let paths = fields::leaves(&set)
        .into_iter()
        .filter(|path| path[0] == "f:spec")
        .map(|path| fields::show(&path));
    paths
        .filter(|path| !is_routine(path))
        .map(|path| format!("{path} ({})", entry.manager).into())
        .collect()
}

/// Resource versions are decimal numbers.
pub fn compare_versions(a: &str, b: &str) -> Ordering {
    (a.len(), a).cmp(&(b.len(), b))
}
