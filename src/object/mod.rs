//! The vocabulary that all stages share: an object's identity and its desired form.

mod digest;
pub mod fields;
mod id;
pub mod injection;
mod json;
pub mod kind;
pub mod marks;
pub mod names;
mod packed;
pub mod pod_spec;
pub mod workload_pod;

use serde_json::Value;

pub use self::digest::Digest;
pub use self::id::{ObjectId, UnitId};
pub use self::json::{entries, items, remove, text, to_yaml, to_yaml_stream};
pub use self::kind::{Kind, Resource};
pub use self::marks::Instance;
use self::packed::Packed;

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
        let (_, version) = kind::split_api_version(text(&body["apiVersion"]));
        let id = ObjectId::of(&body);
        Self {
            packed: Packed::new(&id.kind, &body),
            id,
            version: version.into(),
            hash,
        }
    }

    pub fn body(&self) -> Value {
        self.packed.unpack()
    }

    /// What the body takes while it is not in use.
    pub fn stored_bytes(&self) -> usize {
        self.packed.stored_bytes()
    }

    pub fn json_bytes(&self) -> usize {
        self.packed.json_bytes()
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
