//! The vocabulary that all stages share: an object's identity and its desired form.

pub mod fields;
pub mod kind;
pub mod marks;
pub mod names;
mod packed;
pub mod pod_spec;

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use sha2::{Digest as _, Sha256};

pub use self::kind::{Kind, Resource};
pub use self::marks::Instance;
use self::packed::Packed;

/// The first half of a SHA-256.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest([u8; 16]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(std::array::from_fn({
            let full = Sha256::digest(bytes);
            move |index| full[index]
        }))
    }

    /// Keys are sorted, so equal data has one digest however it was written.
    pub fn of_json(value: &Value) -> Self {
        Self::of(&serde_json::to_vec(value).expect("every JSON value has a text"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(text, &mut bytes)
            .ok()
            .map(|()| Self(bytes))
    }

    pub fn short(&self) -> String {
        hex::encode(&self.0[..4])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub kind: Kind,
    pub namespace: Option<Box<str>>,
    pub name: Box<str>,
}

/// Which object is meant. It is cheap to clone.
#[derive(Clone, Debug, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    identity: Arc<Identity>,
    /// Every sync looks every object up, and with this it seldom has to follow the pointer.
    hash: u64,
}

impl PartialEq for ObjectId {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.identity == other.identity
    }
}

impl Hash for ObjectId {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}

impl ObjectId {
    pub fn new(kind: Kind, namespace: Option<&str>, name: &str) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let hash = HASHER.hash_one((&kind, namespace, name));
        Self {
            identity: Arc::new(Identity {
                kind,
                namespace: namespace.map(Into::into),
                name: name.into(),
            }),
            hash,
        }
    }

    pub fn of(body: &Value) -> Self {
        let (kind, metadata) = (
            Kind::of(text(&body["apiVersion"]), text(&body["kind"])),
            &body["metadata"],
        );
        Self::new(
            kind,
            metadata["namespace"].as_str(),
            text(&metadata["name"]),
        )
    }

    /// Stands for the id where only equality matters, and a rare mistake errs on the safe side.
    pub fn fingerprint(&self) -> u64 {
        self.hash
    }

    /// `namespace/name`, or just the name of a cluster-scoped object.
    pub fn path(&self) -> String {
        self.namespace.as_ref().map_or_else(
            || self.name.to_string(),
            |namespace| format!("{namespace}/{}", self.name),
        )
    }
}

impl std::ops::Deref for ObjectId {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.identity
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, self.path())
    }
}

/// `namespace/name` for a collector, and `Kind/namespace/name` or `Kind/name` for a plain manifest.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct UnitId(Arc<str>);

impl UnitId {
    pub fn collector(namespace: &str, name: &str) -> Self {
        Self(format!("{namespace}/{name}").into())
    }

    pub fn manifest(object: &ObjectId) -> Self {
        Self(format!("{}/{}", object.kind, object.path()).into())
    }

    /// Kinds begin with a capital, and namespaces can't.
    pub fn is_collector(&self) -> bool {
        !self.0.starts_with(|first: char| first.is_ascii_uppercase())
    }

    /// The id less its kind.
    pub fn path(&self) -> &str {
        if self.is_collector() {
            &self.0
        } else {
            self.0.split_once('/').map_or(&self.0, |(_, path)| path)
        }
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl From<&str> for UnitId {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl std::ops::Deref for UnitId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// An object as Git wants it.
#[derive(Clone, Debug)]
pub struct Object {
    pub id: ObjectId,
    pub version: Box<str>,
    pub hash: Digest,
    packed: Packed,
}

impl Object {
    /// Marks `body` as a part of `unit` that `instance` owns.
    pub fn new(mut body: Value, instance: &Instance, unit: &UnitId) -> Self {
        remove(&mut body["metadata"]["annotations"], marks::HASH);
        body["metadata"]["labels"][marks::OWNER] = instance.name().into();
        body["metadata"]["annotations"][marks::UNIT] = (**unit).into();
        let hash = Digest::of_json(&body);
        Self::with_hash(body, hash)
    }

    /// An object whose body already has its marks, and that is to be known by `hash`.
    pub fn with_hash(mut body: Value, hash: Digest) -> Self {
        body["metadata"]["annotations"][marks::HASH] = hash.to_string().into();
        let version = kind::split_api_version(text(&body["apiVersion"])).1.into();
        let id = ObjectId::of(&body);
        Self {
            packed: Packed::new(&id.kind, &body),
            id,
            version,
            hash,
        }
    }

    pub fn body(&self) -> Value {
        self.packed.unpack()
    }

    pub fn api_version(&self) -> String {
        kind::api_version(&self.id.kind.group, &self.version)
    }

    /// The body for a Namespace that someone else made: our fields, with no claim to the object.
    pub fn shared_body(&self, instance: &Instance) -> Value {
        let mut body = self.body();
        remove(&mut body["metadata"]["labels"], marks::OWNER);
        let annotations = &mut body["metadata"]["annotations"];
        remove(annotations, marks::UNIT);
        remove(annotations, marks::HASH);
        annotations[instance.shared_hash_key()] = self.hash.to_string().into();
        body
    }
}

/// A JSON string's text, and no text for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items, and none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON object's entries, and none for anything else.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

/// The YAML form of `value`, in which every string stays a string to Kubernetes' and the collector's readers.
pub fn to_yaml(value: &Value) -> String {
    // Folding would make a diff of two long values unreadable.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, min_fold_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).expect("every JSON value has a YAML form")
}

/// The documents as one YAML stream.
pub fn to_yaml_stream(documents: impl IntoIterator<Item = Value>) -> String {
    documents
        .into_iter()
        .map(|document| format!("---\n{}", to_yaml(&document)))
        .collect()
}
