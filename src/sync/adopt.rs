//! Takes over an object that someone else made, where the admin allows it.

use serde_json::{Value, json};

use super::converge::{Run, Stop};
use super::plan::replacement::{self, Way};
use super::write::Next;
use crate::cluster::objects::Target;
use crate::cluster::seen::{LiveObject, Ownership};
use crate::definition::header::{COLLECTOR_KIND, OPERATOR_GROUP};
use crate::object::{Kind, Object, ObjectId, Resource, items, text};
use crate::problem::Problem;

impl Run<'_> {
    pub async fn adopt(
        &mut self,
        object: &Object,
        target: Target<'_>,
        seen: &LiveObject,
    ) -> Result<Next, Stop> {
        let (id, unit) = (&object.id, self.unit.id.clone());
        if !self.engine.settings.may_adopt(&unit, &id.kind) {
            return Err(not_ours(id, seen, &unit).into());
        }
        let Some(whole) = self.read(target).await? else {
            return Ok(Next::Again(None));
        };
        if whole.seen.is_ours() {
            return Ok(Next::Again(Some(whole.seen)));
        }
        let owners = items(&whole.json["metadata"]["ownerReferences"]);
        let is_operators =
            |owner: &&Value| text(&owner["apiVersion"]).starts_with(&format!("{OPERATOR_GROUP}/"));
        for owner in owners {
            if is_operators(&owner) {
                self.check_released(id, owner).await?;
            } else if owner["controller"] == true {
                let cause = format!(
                    "{id} is controlled by {} {}",
                    text(&owner["kind"]),
                    text(&owner["name"])
                );
                return Err(Problem::error(cause)
                    .fix("remove that owner first, with `kubectl delete --cascade=orphan`")
                    .into());
            }
        }
        let body = object.body();
        if id.kind.is_workload()
            && replacement::way(&id.kind, &body, &whole.json) == Way::Recreate
            && body["spec"]["selector"] != whole.json["spec"]["selector"]
        {
            let cause =
                format!("the selector of {id} contradicts ours, so its pods can't be kept running");
            return Err(Problem::error(cause)
                .fix("run the collector under another name, and delete this one afterwards")
                .into());
        }
        let selects_no_fewer =
            replacement::selects(&body["spec"]["selector"], &whole.json["spec"]["selector"]);
        if id.kind == Kind::SERVICE && !selects_no_fewer && !self.has_running_pods() {
            self.outcome.waiting = Some(format!("{id} is taken over once our pods are available"));
            return Ok(Next::Done);
        }
        let mut patch = self.ledger(&whole).inherit(&body).into_patch();
        patch["metadata"]["ownerReferences"] = owners
            .iter()
            .filter(|owner| !is_operators(owner))
            .cloned()
            .collect();
        if matches!(whole.seen.ownership, Ownership::OtherInstance(_)) {
            patch["metadata"]["labels"] = json!({crate::object::marks::OWNER: null});
        }
        let next = self.patch(target, &whole, patch).await?;
        if matches!(next, Next::Again(_)) {
            tracing::info!(%unit, "adopted {id}");
        }
        Ok(next)
    }

    /// Whether every workload of the unit is ours as desired, with a pod available.
    fn has_running_pods(&self) -> bool {
        self.unit
            .objects
            .iter()
            .filter(|object| object.id.kind.is_workload())
            .all(|object| {
                let seen = self
                    .engine
                    .live
                    .get(&object.id)
                    .filter(|seen| seen.hash == Some(object.hash));
                seen.is_some_and(|seen| {
                    seen.workload
                        .as_ref()
                        .is_some_and(|workload| workload.available > 0)
                })
            })
    }

    /// The operator would undo our writes for as long as it manages the resource.
    async fn check_released(&self, object: &ObjectId, owner: &Value) -> Result<(), Stop> {
        let (api_version, kind, name) = (
            text(&owner["apiVersion"]),
            text(&owner["kind"]),
            text(&owner["name"]),
        );
        let plural = format!("{}s", kind.to_lowercase());
        let version = crate::object::kind::split_api_version(api_version)
            .1
            .to_owned()
            .into();
        let resource = Resource {
            kind: Kind::of(api_version, kind),
            version,
            plural: plural.clone().into(),
            namespaced: true,
        };
        let id = ObjectId::new(resource.kind.clone(), object.namespace.as_deref(), name);
        let Some(owner) = self
            .read(Target {
                resource: &resource,
                id: &id,
            })
            .await?
        else {
            return Ok(());
        };
        if owner.json["spec"]["managementState"] == "unmanaged" {
            return Ok(());
        }
        let namespace = id.namespace.as_deref().unwrap_or_default();
        let release = format!(
            r#"kubectl -n {namespace} patch {plural} {name} --type merge -p '{{"spec":{{"managementState":"unmanaged"}}}}'"#
        );
        let what = if kind == COLLECTOR_KIND {
            "collector"
        } else {
            "Target Allocator"
        };
        Err(Problem::error(format!(
            "the OpenTelemetry Operator still manages this {what}"
        ))
        .fix(format!("first run: {release}"))
        .into())
    }
}

pub fn not_ours(id: &ObjectId, seen: &LiveObject, unit: &str) -> Problem {
    let cause = match &seen.ownership {
        Ownership::OtherInstance(other) => {
            format!("{id} exists and is not ours: it belongs to the instance {other}")
        }
        _ => format!("{id} exists and is not ours"),
    };
    Problem::error(cause).fix(format!(
        "rename one of them, or have the admin allow adoption with `--adopt {unit}`"
    ))
}
