//! The set of fields that our field manager holds on a live object.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use serde_json::Value;

use crate::object::marks;

#[derive(Debug, PartialEq)]
pub struct OurFields {
    json: Box<str>,
    pub has_owner_label: bool,
    pub has_unit_annotation: bool,
    pub has_replicas: bool,
}

impl OurFields {
    /// Most objects of a kind have the same set, so they share one copy.
    pub fn shared(json: &str) -> Arc<Self> {
        static KNOWN: LazyLock<Mutex<HashMap<Box<str>, Weak<OurFields>>>> =
            LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock();
        if let Some(fields) = known.get(json).and_then(Weak::upgrade) {
            return fields;
        }
        if known.len() == known.capacity() {
            known.retain(|_, fields| fields.strong_count() > 0);
        }
        let fields = Arc::new(Self::parse(json));
        known.insert(json.into(), Arc::downgrade(&fields));
        fields
    }

    fn parse(json: &str) -> Self {
        let set: Value = serde_json::from_str(json).unwrap_or_default();
        let has = |section, key| !set["f:metadata"][section][format!("f:{key}")].is_null();
        Self {
            json: json.into(),
            has_owner_label: has("f:labels", marks::OWNER),
            has_unit_annotation: has("f:annotations", marks::UNIT),
            has_replicas: !set["f:spec"]["f:replicas"].is_null(),
        }
    }

    /// In the form that [`crate::object::fields`] works on.
    pub fn set(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}
