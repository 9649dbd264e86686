//! Rolls a collector when a Secret or ConfigMap of the repository that its pods refer to changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::unit::Unit;
use crate::object::{Digest, Instance, Object, UnitId, entries, marks, pod_spec};

type Units = BTreeMap<UnitId, Arc<Unit>>;

/// ReferenceHashes pod templates, and remembers the results: a unit is stamped anew only when it or a source changes.
#[derive(Default)]
pub struct ReferenceHashes(HashMap<UnitId, Stamped>);

struct Stamped {
    plain: Arc<Unit>,
    sources: Vec<Digest>,
    unit: Arc<Unit>,
}

fn sources<'a>(unit: &'a Unit, units: &'a Units) -> impl Iterator<Item = &'a Object> {
    let data = unit.refers_to.iter().filter(|_| unit.outline.is_some());
    data.filter_map(|id| units.get(&UnitId::manifest(id))?.object(id))
}

impl ReferenceHashes {
    /// The units that get a stamp.
    pub fn due(units: &Units) -> Vec<UnitId> {
        units
            .values()
            .filter(|unit| sources(unit, units).next().is_some())
            .map(|unit| unit.id.clone())
            .collect()
    }

    /// Without `key`, a stamp tells nothing of a Secret's value.
    pub fn stamp(&mut self, units: &mut Units, key: &[u8], instance: &Instance) {
        let mut earlier = std::mem::take(&mut self.0);
        for id in Self::due(units) {
            let plain = units[&id].clone();
            let hashes: Vec<_> = sources(&plain, units).map(|source| source.hash).collect();
            let unit = match earlier.remove(&id) {
                Some(known) if Arc::ptr_eq(&known.plain, &plain) && known.sources == hashes => {
                    known.unit
                }
                _ => Arc::new(stamped(&plain, units, key, instance)),
            };
            units.insert(id.clone(), unit.clone());
            self.0.insert(
                id,
                Stamped {
                    plain,
                    sources: hashes,
                    unit,
                },
            );
        }
    }
}

fn stamped(unit: &Unit, units: &Units, key: &[u8], instance: &Instance) -> Unit {
    let mut stamped = unit.clone();
    for workload in stamped
        .objects
        .iter_mut()
        .filter(|object| object.id.kind.is_workload())
    {
        let mut body = workload.body();
        let used = pod_spec::workload_data_sources(&body);
        let data = |source: &Object| {
            let body = source.body();
            (
                source.id.to_string(),
                json!([body["data"], body["binaryData"]]),
            )
        };
        let contents: Value = sources(unit, units)
            .filter(|source| used.contains(&source.id))
            .map(data)
            .collect();
        if entries(&contents).next().is_some() {
            let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
            let stamp = mac
                .chain_update(contents.to_string())
                .finalize()
                .into_bytes();
            body["spec"]["template"]["metadata"]["annotations"][marks::REFERENCES] =
                hex::encode(&stamp[..16]).into();
            *workload = Object::new(body, instance, &unit.id);
        }
    }
    stamped
}
