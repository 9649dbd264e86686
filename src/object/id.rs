//! What objects and units are known by.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::json::text;
use super::kind::Kind;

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
        let kind = Kind::of(text(&body["apiVersion"]), text(&body["kind"]));
        let namespace = body["metadata"]["namespace"].as_str();
        Self::new(kind, namespace, text(&body["metadata"]["name"]))
    }

    /// Stands for the id where only equality matters, and a rare mistake errs on the safe side.
    pub fn fingerprint(&self) -> u64 {
        self.hash
    }

    /// `namespace/name`, or just the name of a cluster-scoped object.
    pub fn path(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.to_string(),
        }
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

    /// Whether its objects are made from a definition, and are not just the manifest that the id names.
    pub fn is_rendered(&self) -> bool {
        self.is_collector() || self.is_allocator() || self.is_of(&Kind::INSTRUMENTATION)
    }

    pub fn is_allocator(&self) -> bool {
        self.is_of(&Kind::TARGET_ALLOCATOR)
    }

    pub fn is_layer(&self) -> bool {
        self.is_of(&Kind::LAYER)
    }

    fn is_of(&self, kind: &Kind) -> bool {
        self.0.split('/').next() == Some(&kind.to_string())
    }

    /// `None` for a cluster-scoped manifest.
    pub fn namespace(&self) -> Option<&str> {
        self.path().split_once('/').map(|(namespace, _)| namespace)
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
