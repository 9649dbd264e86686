//! Each unit's record in the cluster: its last good form and its history.
//!
//! A record is a ConfigMap in the state namespace. That of a Secret is a Secret beside it, so that whoever can read the
//! copy could read the original.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use super::objects::{Location, built_in, version_of};
use super::state::BOOKKEEPER;
use super::watch;
use crate::model::history::Entry;
use crate::object::{Digest, Instance, Kind, Object, ObjectId, Resource, UnitId, marks, text};

const FORMAT: &str = "1";
const FORM: &str = "form.json.lz4";
const HISTORY: &str = "history.json";
/// Annotation: the digest of the form in it.
const DIGEST: &str = "otelsync/form";
/// Annotation: the unit. Only a unit's own objects bear [`marks::UNIT`].
const UNIT: &str = "otelsync/form-unit";
const FORMAT_KEY: &str = "otelsync/format";
const MAX_FORM_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct FormRecord {
    version: Option<String>,
    digest: Option<Digest>,
    /// Compressed.
    form: Vec<u8>,
    /// The newest first.
    pub history: Vec<Entry>,
}

impl FormRecord {
    pub fn set_form(&mut self, objects: &[Object], digest: Digest) {
        let bodies: Vec<_> = objects.iter().map(|it| it.body().to_string()).collect();
        let json = format!("[{}]", bodies.join(","));
        self.form = lz4_flex::compress_prepend_size(json.as_bytes());
        self.digest = Some(digest);
    }

    /// `None` if it has no form, or one that is damaged or not the unit's.
    pub fn objects(&self, unit: &UnitId) -> Option<Vec<Object>> {
        let (size, packed) = lz4_flex::block::uncompressed_size(&self.form).ok()?;
        let json = lz4_flex::decompress(packed, size.min(MAX_FORM_BYTES)).ok()?;
        let bodies: Vec<Value> = serde_json::from_slice(&json).ok()?;
        let object = |body: Value| {
            let annotations = &body["metadata"]["annotations"];
            let hash = Digest::parse(text(&annotations[marks::HASH]))?;
            // Others than the admin may write a Secret's record, and must gain nothing by that.
            let is_own = unit.is_rendered() || UnitId::manifest(&ObjectId::of(&body)) == *unit;
            is_own.then(|| Object::with_hash(body, hash))
        };
        bodies.into_iter().map(object).collect()
    }
}

pub struct FormRecords<'a> {
    pub api: &'a Api,
    pub instance: &'a Instance,
    pub state_namespace: &'a str,
}

impl FormRecords<'_> {
    pub fn id_of(&self, unit: &UnitId) -> ObjectId {
        let name = format!(
            "{}-form-{}",
            self.instance.manager(),
            Digest::of(unit.as_bytes())
        );
        let secret = unit
            .strip_prefix("Secret/")
            .and_then(|path| path.split_once('/'));
        match secret {
            Some((namespace, _)) => ObjectId::new(Kind::SECRET, Some(namespace), &name),
            None => ObjectId::new(Kind::CONFIG_MAP, Some(self.state_namespace), &name),
        }
    }

    /// The units that have a record of this kind, each with the digest of its form.
    pub async fn list(
        &self,
        kind: &Kind,
        namespace: Option<&str>,
    ) -> Result<Vec<(UnitId, Option<Digest>)>, ApiError> {
        let selector = format!("{}={}", marks::FORM_OF, self.instance);
        let call = Call::on("list", resource(kind), namespace, None)
            .query("labelSelector", selector)
            .trimmed(kind);
        let mut found = Vec::new();
        let take = |item: &[u8]| {
            let metadata = &serde_json::from_slice::<Value>(item)?["metadata"];
            let unit = UnitId::from(text(&metadata["annotations"][UNIT]));
            let id = ObjectId::new(
                kind.clone(),
                metadata["namespace"].as_str(),
                text(&metadata["name"]),
            );
            if id == self.id_of(&unit) {
                found.push((unit, Digest::parse(text(&metadata["annotations"][DIGEST]))));
            }
            Ok(())
        };
        watch::list(self.api, &call, take).await?;
        Ok(found)
    }

    /// A record that is absent, damaged or in a later format reads as an empty one.
    pub async fn read(&self, unit: &UnitId) -> Result<FormRecord, ApiError> {
        let id = self.id_of(unit);
        let Some(stored) = Location::new(resource(&id.kind), &id)
            .get_json(self.api)
            .await?
        else {
            return Ok(FormRecord::default());
        };
        let mut record = FormRecord {
            version: Some(version_of(&stored).to_owned()),
            ..FormRecord::default()
        };
        let annotations = &stored["metadata"]["annotations"];
        if annotations[FORMAT_KEY] == FORMAT {
            let file = |name| BASE64_STANDARD.decode(text(&stored[section(&id)][name]));
            record.digest = Digest::parse(text(&annotations[DIGEST]));
            record.form = file(FORM).unwrap_or_default();
            record.history =
                serde_json::from_slice(&file(HISTORY).unwrap_or_default()).unwrap_or_default();
        }
        Ok(record)
    }

    /// Conflicts if the record has changed since it was read, or exists although it was not read.
    pub async fn write(&self, unit: &UnitId, record: &FormRecord) -> Result<(), ApiError> {
        let id = self.id_of(unit);
        let form = BASE64_STANDARD.encode(&record.form);
        let history = BASE64_STANDARD.encode(json!(record.history).to_string());
        let digest = record.digest.map(|it| it.to_string()).unwrap_or_default();
        let body = json!({
            "apiVersion": "v1",
            "kind": id.kind.name,
            "metadata": {
                "namespace": id.namespace,
                "name": id.name,
                "labels": {marks::FORM_OF: self.instance.name()},
                "annotations": {FORMAT_KEY: FORMAT, UNIT: unit, DIGEST: digest},
            },
            section(&id): {FORM: form, HISTORY: history},
        });
        let at = Location::new(resource(&id.kind), &id);
        let call = at.apply(body, record.version.as_deref(), BOOKKEEPER, true);
        let written = self.api.call(&call).await;
        written.map(drop).map_err(|error| error.hiding(&[form]))
    }

    pub async fn delete(&self, unit: &UnitId) -> Result<(), ApiError> {
        let id = self.id_of(unit);
        let call = Call::on(
            "delete",
            resource(&id.kind),
            id.namespace.as_deref(),
            Some(&id.name),
        );
        match self.api.call(&call).await {
            Err(error) if error.code() != 404 => Err(error),
            _ => Ok(()),
        }
    }
}

fn resource(kind: &Kind) -> &'static Resource {
    built_in("v1", &kind.name)
}

fn section(id: &ObjectId) -> &'static str {
    if id.kind == Kind::SECRET {
        "data"
    } else {
        "binaryData"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(namespace: &str) -> Object {
        let metadata = json!({"namespace": namespace, "name": "key"});
        let body = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
        Object::new(body, &Instance::default(), &"Secret/a/key".into())
    }

    #[test]
    fn a_form_opens_only_if_it_is_whole_and_the_units_own() {
        let unit = UnitId::from("Secret/a/key");
        let mut record = FormRecord::default();
        assert!(record.objects(&unit).is_none());
        record.set_form(&[secret("a")], Digest::default());
        assert_eq!(record.objects(&unit).unwrap()[0].body(), secret("a").body());
        record.form.truncate(record.form.len() - 3);
        assert!(record.objects(&unit).is_none());
        record.form[..4].fill(0xff);
        assert!(record.objects(&unit).is_none());
        record.set_form(&[secret("a"), secret("b")], Digest::default());
        assert!(record.objects(&unit).is_none());
    }
}
