//! The calls on one object. Each write names the version that it expects, so none lands on an object unseen.

use serde_json::{Value, json};

use super::api::{Api, Call, Reply};
use super::error::ApiError;
use super::seen::LiveObject;
use crate::object::{Kind, ObjectId, Resource};

const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// An apply with this version creates an absent object, and conflicts with any that exists.
const ABSENT: &str = "1";

/// Asks for metadata alone, except of kinds whose status matters.
pub fn trimmed(mut call: Call, kind: &Kind, is_list: bool) -> Call {
    if !kind.is_workload() {
        call.accept = if is_list { METADATA_LIST } else { METADATA };
    }
    call
}

/// One object, and the way to address it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub resource: &'a Resource,
    pub id: &'a ObjectId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dependents {
    Delete,
    Keep,
}

impl Target<'_> {
    fn call(&self, verb: &str) -> Call {
        Call::on(
            verb,
            self.resource,
            self.id.namespace.as_deref(),
            Some(&self.id.name),
        )
    }

    /// `version` is `None` for an object that is thought absent.
    pub fn apply(
        &self,
        mut body: Value,
        version: Option<&str>,
        manager: &str,
        force: bool,
    ) -> Call {
        body["metadata"]["resourceVersion"] = version.unwrap_or(ABSENT).into();
        let call = self
            .call("patch")
            .query("fieldManager", manager)
            .query("force", force.to_string())
            // An apply refuses unknown fields regardless. Otherwise the server parses it twice, for duplicate keys.
            .query("fieldValidation", "Ignore");
        trimmed(
            call.body("application/apply-patch+yaml", &body),
            &self.id.kind,
            false,
        )
    }

    pub fn merge(&self, mut patch: Value, version: &str, manager: &str) -> Call {
        patch["metadata"]["resourceVersion"] = version.into();
        self.call("patch")
            .query("fieldManager", manager)
            .body("application/merge-patch+json", &patch)
    }

    pub fn delete(&self, seen: &LiveObject, dependents: Dependents) -> Call {
        let policy = if dependents == Dependents::Keep {
            "Orphan"
        } else {
            "Background"
        };
        let preconditions = json!({"uid": seen.uid, "resourceVersion": seen.version});
        self.call("delete")
            .json(&json!({"propagationPolicy": policy, "preconditions": preconditions}))
    }

    /// The whole object, or `None` if the server says that it doesn't exist.
    pub async fn get(&self, api: &Api) -> Result<Option<Reply>, ApiError> {
        match api.call(&self.call("get")).await {
            Err(error) if error.code() == 404 => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Whether the server would take `body` if the object that has its name were gone.
    pub async fn check_replacement(
        &self,
        api: &Api,
        body: &Value,
        old: &Value,
    ) -> Result<(), ApiError> {
        let mut body = body.clone();
        // What the old Service holds is free once it is gone.
        let held: Vec<_> = crate::object::items(&old["spec"]["ports"])
            .iter()
            .map(|port| &port["nodePort"])
            .collect();
        for port in body
            .pointer_mut("/spec/ports")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if held.contains(&&port["nodePort"]) {
                crate::object::remove(port, "nodePort");
            }
        }
        let create = Call::on("create", self.resource, self.id.namespace.as_deref(), None)
            .query("fieldValidation", "Strict");
        match api.call(&create.json(&body).dry_run()).await {
            Err(error) if error.code() != 409 => Err(error),
            _ => Ok(()),
        }
    }
}

/// A built-in kind's resource.
pub fn built_in(api_version: &str, kind: &str) -> &'static Resource {
    Kind::of(api_version, kind)
        .known()
        .expect("the kind is in the table of built-in ones")
}
