//! The calls on one object. Each write names the version that it expects, so none undoes a change that we don't know of.

use std::sync::Arc;

use serde_json::{Value, json};

use super::api::Api;
use super::call::{Call, Reply};
use super::error::ApiError;
use crate::model::live::LiveObject;
use crate::object::{Kind, ObjectId, Resource, items, remove, text};

/// An apply with this version creates an absent object, and conflicts with any that exists.
const ABSENT: &str = "1";

/// An object that was read whole, for when what is kept of it doesn't say enough.
pub struct FullObject {
    pub live: Arc<LiveObject>,
    pub json: Value,
}

/// One object, and the way to address it.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub resource: &'a Resource,
    pub id: &'a ObjectId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dependents {
    Delete,
    Keep,
}

impl<'a> Location<'a> {
    pub fn new(resource: &'a Resource, id: &'a ObjectId) -> Self {
        Self { resource, id }
    }

    fn call(&self, verb: &str) -> Call {
        let namespace = self.id.namespace.as_deref();
        Call::on(verb, self.resource, namespace, Some(&self.id.name))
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
        self.apply_as_given(&body, manager, force)
    }

    /// An apply that changes nothing, and so needs to name no version.
    pub fn dry_run_apply(&self, body: &Value, manager: &str, force: bool) -> Call {
        self.apply_as_given(body, manager, force).dry_run()
    }

    fn apply_as_given(&self, body: &Value, manager: &str, force: bool) -> Call {
        self.call("patch")
            .query("fieldManager", manager)
            .query("force", force.to_string())
            // An apply refuses unknown fields regardless. Otherwise the server parses it twice, for duplicate keys.
            .query("fieldValidation", "Ignore")
            .body("application/apply-patch+yaml", body)
            .trimmed(&self.id.kind)
    }

    pub fn merge(&self, mut patch: Value, version: &str, manager: &str) -> Call {
        patch["metadata"]["resourceVersion"] = version.into();
        self.call("patch")
            .query("fieldManager", manager)
            .body("application/merge-patch+json", &patch)
    }

    pub fn delete(&self, live: &LiveObject, dependents: Dependents) -> Call {
        let policy = match dependents {
            Dependents::Delete => "Background",
            Dependents::Keep => "Orphan",
        };
        let options = json!({
            "propagationPolicy": policy,
            "preconditions": {"uid": live.uid, "resourceVersion": live.version},
        });
        self.call("delete").json(&options)
    }

    /// The whole object, or `None` if the server says that it doesn't exist.
    pub async fn get(&self, api: &Api) -> Result<Option<Reply>, ApiError> {
        match api.call(&self.call("get")).await {
            Err(error) if error.code() == 404 => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// As [`Self::get`], parsed.
    pub async fn get_json(&self, api: &Api) -> Result<Option<Value>, ApiError> {
        let reply = self.get(api).await?;
        reply.map(|reply| reply.parse()).transpose()
    }

    /// Whether the server would take `body` if `old`, which has its name, were gone.
    pub async fn check_replacement(
        &self,
        api: &Api,
        body: &Value,
        old: &Value,
    ) -> Result<(), ApiError> {
        let create = Call::on("create", self.resource, self.id.namespace.as_deref(), None)
            .query("fieldValidation", "Strict")
            .json(&without_node_ports_of(old, body.clone()))
            .dry_run();
        match api.call(&create).await {
            // The name is checked last, so a conflict means that all else is valid.
            Err(error) if error.code() != 409 => Err(error),
            _ => Ok(()),
        }
    }
}

/// The node ports that an old Service holds would be refused now, but are free once it is gone.
fn without_node_ports_of(old: &Value, mut body: Value) -> Value {
    let old_ports = items(&old["spec"]["ports"]);
    if let Some(Value::Array(ports)) = body.pointer_mut("/spec/ports") {
        for port in ports {
            if old_ports
                .iter()
                .any(|old| old["nodePort"] == port["nodePort"])
            {
                remove(port, "nodePort");
            }
        }
    }
    body
}

pub fn version_of(object: &Value) -> &str {
    text(&object["metadata"]["resourceVersion"])
}

/// A built-in kind's resource.
pub fn built_in(api_version: &str, kind: &str) -> &'static Resource {
    Kind::of(api_version, kind)
        .known()
        .expect("the kind is in the table of built-in ones")
}
