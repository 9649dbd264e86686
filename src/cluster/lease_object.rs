//! The Lease as an object: where it is, what we write into it, and how it is read.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::Api;
use super::error::ApiError;
use super::objects::{Location, built_in, version_of};
use crate::object::{Instance, Kind, ObjectId, Resource, text};

const API_VERSION: &str = "coordination.k8s.io/v1";
/// Annotation: where the holder serves HTTP.
const ADDRESS: &str = "otelsync/address";
/// Annotation: the fingerprint of the certificate that it presents there.
const CERTIFICATE: &str = "otelsync/certificate";
/// Annotation: a second record of a pause, which outlives a deleted state.
const PAUSED: &str = "otelsync/paused";

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub identity: String,
    pub address: Option<String>,
    pub certificate: Option<String>,
}

/// The Lease as it was last read or written.
pub struct Record {
    pub json: Value,
    pub unchanged_since: Instant,
}

impl Record {
    /// `None` if the Lease was released.
    pub fn holder(&self) -> Option<Holder> {
        let identity = text(&self.json["spec"]["holderIdentity"]);
        (!identity.is_empty()).then(|| Holder {
            identity: identity.to_owned(),
            address: self.annotation(ADDRESS).map(str::to_owned),
            certificate: self.annotation(CERTIFICATE).map(str::to_owned),
        })
    }

    pub fn version(&self) -> &str {
        version_of(&self.json)
    }

    pub fn is_paused(&self) -> bool {
        self.annotation(PAUSED) == Some("true")
    }

    pub fn expires(&self) -> Instant {
        let seconds = self.json["spec"]["leaseDurationSeconds"].as_u64();
        self.unchanged_since + Duration::from_secs(seconds.unwrap_or_default())
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][key].as_str()
    }
}

/// With no `holder`, it releases the Lease.
pub fn body(id: &ObjectId, holder: Option<&Holder>, duration: Duration, is_paused: bool) -> Value {
    let mut annotations = json!({});
    if let Some(address) = holder.and_then(|holder| holder.address.as_deref()) {
        annotations[ADDRESS] = json!(address);
    }
    if let Some(certificate) = holder.and_then(|holder| holder.certificate.as_deref()) {
        annotations[CERTIFICATE] = json!(certificate);
    }
    if is_paused {
        annotations[PAUSED] = json!("true");
    }
    json!({
        "apiVersion": API_VERSION,
        "kind": "Lease",
        "metadata": {"namespace": id.namespace, "name": id.name, "annotations": annotations},
        "spec": {
            "holderIdentity": holder.map_or("", |holder| &holder.identity),
            "leaseDurationSeconds": duration.as_secs_f64().ceil() as u64,
            "renewTime": format!("{:.6}", Timestamp::now()),
        },
    })
}

pub fn id_of(namespace: &str, instance: &Instance) -> ObjectId {
    let kind = Kind::of(API_VERSION, "Lease");
    ObjectId::new(kind, Some(namespace), &instance.manager())
}

pub fn location(id: &ObjectId) -> Location<'_> {
    Location::new(resource(), id)
}

pub fn resource() -> &'static Resource {
    built_in(API_VERSION, "Lease")
}

/// The holder that the instance's Lease names, alive or not, and when it last renewed.
pub async fn read_holder(
    api: &Api,
    id: &ObjectId,
) -> Result<Option<(Holder, Timestamp)>, ApiError> {
    let Some(json) = location(id).get_json(api).await? else {
        return Ok(None);
    };
    let renewed = text(&json["spec"]["renewTime"]).parse().unwrap_or_default();
    let record = Record {
        json,
        unchanged_since: Instant::now(),
    };
    Ok(record.holder().map(|holder| (holder, renewed)))
}

/// Whether it names a holder, alive or not.
pub fn is_held(lease: &Value) -> bool {
    !text(&lease["spec"]["holderIdentity"]).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_outlasts_a_release_and_the_holder_does_not() {
        let id = ObjectId::new(Kind::of(API_VERSION, "Lease"), Some("ns"), "otelsync");
        let holder = Holder {
            identity: "a".to_owned(),
            address: Some("10.0.0.1:8080".to_owned()),
            certificate: Some("ab".to_owned()),
        };
        let written_by = |holder| Record {
            json: body(&id, holder, Duration::from_secs(15), true),
            unchanged_since: Instant::now(),
        };
        assert_eq!(written_by(Some(&holder)).holder().as_ref(), Some(&holder));
        assert_eq!(written_by(None).holder(), None);
        assert!(written_by(None).is_paused());
    }
}
