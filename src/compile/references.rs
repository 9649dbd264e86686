//! Rolls a collector when a Secret or ConfigMap of the repository that its pods refer to changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Map, Value, json};
use sha2::Sha256;

use super::desired::Desired;
use super::unit::Unit;
use crate::object::{Digest, Instance, Object, ObjectId, UnitId, marks, pod_spec, remove};

type Units = BTreeMap<UnitId, Arc<Unit>>;

/// Annotates pod templates with a hash of the data that they refer to.
///
/// It remembers the results, so a unit is hashed anew only when it or one of its sources changes.
#[derive(Default)]
pub struct ReferenceHashes(HashMap<UnitId, Remembered>);

struct Remembered {
    original: Arc<Unit>,
    source_hashes: Vec<Digest>,
    annotated: Arc<Unit>,
}

/// The Secrets and ConfigMaps among `units` that a collector's pods refer to.
fn sources<'a>(unit: &'a Unit, units: &'a Units) -> impl Iterator<Item = &'a Object> {
    let ids: &[_] = if unit.id.is_rendered() {
        &unit.refers_to
    } else {
        &[]
    };
    ids.iter()
        .filter_map(|id| units.get(&UnitId::manifest(id))?.object(id))
}

impl ReferenceHashes {
    /// The units that get a hash.
    pub fn due(units: &Units) -> Vec<UnitId> {
        units
            .values()
            .filter(|unit| sources(unit, units).next().is_some())
            .map(|unit| unit.id.clone())
            .collect()
    }

    /// The workloads with a source whose data the commit doesn't tell, as it has an error or can't be read. That
    /// source stays as it is in the cluster, so each must [`Self::keep`] the hash that it has there.
    pub fn in_doubt(desired: &Desired) -> Vec<ObjectId> {
        let broken: Vec<_> = desired.broken_files().collect();
        let is_unknown = |id: &ObjectId| match desired.units.get(&UnitId::manifest(id)) {
            Some(source) => !source.is_applicable(),
            None => broken
                .iter()
                .any(|file| memchr::memmem::find(&file.bytes, id.name.as_bytes()).is_some()),
        };
        let units = desired
            .units
            .values()
            .filter(|unit| unit.id.is_rendered() && unit.is_applicable());
        let objects = units
            .filter(|unit| unit.refers_to.iter().any(is_unknown))
            .flat_map(|unit| &unit.objects);
        objects
            .filter(|object| object.id.kind.is_workload())
            .map(|object| object.id.clone())
            .collect()
    }

    /// Gives the workload the hash that its `present` form has.
    pub fn keep(desired: &mut Desired, present: &Value, instance: &Instance) {
        let id = ObjectId::of(present);
        let Some(unit) = desired
            .owners
            .get(&id)
            .and_then(|unit| desired.units.get_mut(unit))
        else {
            return;
        };
        let unit = Arc::make_mut(unit);
        for object in unit.objects.iter_mut().filter(|object| object.id == id) {
            let mut body = object.body();
            let annotations = &mut body["spec"]["template"]["metadata"]["annotations"];
            match present["spec"]["template"]["metadata"]["annotations"].get(marks::REFERENCES) {
                Some(hash) => annotations[marks::REFERENCES] = hash.clone(),
                None if remove(annotations, marks::REFERENCES).is_none() => continue,
                None => {}
            }
            *object = Object::new(body, instance, &unit.id);
        }
    }

    /// Replaces each unit that is due by its annotated form. Without `key`, a hash tells nothing of a Secret's value.
    pub fn annotate(&mut self, units: &mut Units, key: &[u8], instance: &Instance) {
        let mut earlier = std::mem::take(&mut self.0);
        for id in Self::due(units) {
            let original = units[&id].clone();
            let source_hashes: Vec<_> = sources(&original, units)
                .map(|source| source.hash)
                .collect();
            let is_current = |known: &Remembered| {
                Arc::ptr_eq(&known.original, &original) && known.source_hashes == source_hashes
            };
            let annotated = match earlier.remove(&id) {
                Some(known) if is_current(&known) => known.annotated,
                _ => Arc::new(annotated_form(&original, units, key, instance)),
            };
            units.insert(id.clone(), annotated.clone());
            let remembered = Remembered {
                original,
                source_hashes,
                annotated,
            };
            self.0.insert(id, remembered);
        }
    }
}

fn annotated_form(unit: &Unit, units: &Units, key: &[u8], instance: &Instance) -> Unit {
    let mut annotated = unit.clone();
    for object in &mut annotated.objects {
        if !object.id.kind.is_workload() {
            continue;
        }
        let mut body = object.body();
        let used = pod_spec::workload_data_sources(&body);
        let mut contents = Map::new();
        for source in sources(unit, units).filter(|source| used.contains(&source.id)) {
            let source_body = source.body();
            let data = json!([source_body["data"], source_body["binaryData"]]);
            contents.insert(source.id.to_string(), data);
        }
        if !contents.is_empty() {
            let hash = keyed_hash(key, &contents.into());
            body["spec"]["template"]["metadata"]["annotations"][marks::REFERENCES] = hash.into();
            *object = Object::new(body, instance, &unit.id);
        }
    }
    annotated
}

fn keyed_hash(key: &[u8], contents: &Value) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(contents.to_string().as_bytes());
    hex::encode(&mac.finalize().into_bytes()[..16])
}
