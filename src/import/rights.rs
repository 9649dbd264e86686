//! The rights that the manifests grant a collector's accounts, and that it doesn't need.

use serde_json::Value;

use crate::compile::Unit;
use crate::object::{items, text};
use crate::rbac::{Right, granted_by, phrases};

pub struct Granted<'a> {
    /// The roles and the bindings.
    pub objects: Vec<&'a Value>,
    pub unneeded: Vec<String>,
}

pub fn of<'a>(
    unit: &Unit,
    manifests: &'a [Value],
    namespace_of: impl Fn(&Value) -> String,
) -> Granted<'a> {
    let home = unit.id.namespace().unwrap_or_default();
    let bodies = unit.objects.iter().map(|object| object.body());
    let accounts: Vec<_> = bodies
        .filter_map(|body| {
            body.pointer("/spec/template/spec/serviceAccountName")
                .cloned()
        })
        .collect();
    let is_ours = |subject: &Value| {
        subject["kind"] == "ServiceAccount"
            && accounts.contains(&subject["name"])
            && subject["namespace"].as_str().is_none_or(|it| it == home)
    };
    let mut objects = Vec::new();
    let mut granted = Vec::new();
    for binding in manifests.iter().filter(|it| {
        text(&it["kind"]).ends_with("RoleBinding") && items(&it["subjects"]).iter().any(is_ours)
    }) {
        let reference = &binding["roleRef"];
        let is_named = |it: &&Value| {
            it["kind"] == reference["kind"] && it["metadata"]["name"] == reference["name"]
        };
        let is_in_reach =
            |it: &&Value| it["kind"] == "ClusterRole" || namespace_of(it) == namespace_of(binding);
        let Some(role) = manifests.iter().filter(is_named).find(is_in_reach) else {
            continue;
        };
        let scope = (binding["kind"] == "RoleBinding").then(|| namespace_of(binding));
        let rights = granted_by(role).unwrap_or_default().into_iter();
        granted.extend(rights.map(|(_, right)| right.within(scope.as_deref())));
        objects.extend([binding, role]);
    }
    let needed = || unit.grants.iter().flat_map(|grant| &grant.rights);
    let is_spare = |right: &&Right| !needed().any(|it| it.covers(right));
    Granted {
        objects,
        unneeded: phrases(granted.iter().filter(is_spare)),
    }
}
