//! Takes over an object that someone else made, where the admin allows it.

use serde_json::{Value, json};

use super::applying::{Applying, Next};
use super::context::JobContext;
use crate::cluster::objects::{FullObject, Location};
use crate::controller::job::{Change, Stop};
use crate::definition::header::COLLECTOR_KIND;
use crate::model::live::{LiveObject, Ownership};
use crate::model::settings::Settings;
use crate::object::kind::OPERATOR_GROUP;
use crate::object::{Kind, Object, ObjectId, Resource, UnitId, items, kind, marks, text};
use crate::plan::replacement::{self, Way};
use crate::problem::Problem;

/// Changes only who holds the object's fields. The next try applies ours.
pub async fn run(
    applying: &Applying<'_>,
    object: &Object,
    live: &LiveObject,
) -> Result<Next, Stop> {
    let context = applying.context;
    let id = &object.id;
    check_allowed(&context.settings, applying.unit, id, live)?;
    let Some(theirs) = context.read(applying.at).await? else {
        return Ok(Next::Again(None));
    };
    if theirs.live.is_ours() {
        return Ok(Next::Again(Some(theirs.live)));
    }
    let body = object.body();
    check_possible(context, id, &body, &theirs).await?;
    if deselects_pods(id, &body, &theirs) && !applying.write.has_running_pods {
        let reason = format!("{id} is taken over once our pods are available");
        return Ok(Next::without_write(Change::Postponed(reason)));
    }
    let patch = takeover_patch(context, &body, &theirs);
    let next = applying.patch(&theirs, patch).await?;
    if matches!(next, Next::Again(_)) {
        // Told here, as it stands even if the apply that follows is refused.
        tracing::info!("adopted {id}");
    }
    Ok(next)
}

/// Only the admin can allow it.
pub fn check_allowed(
    settings: &Settings,
    unit: &UnitId,
    id: &ObjectId,
    live: &LiveObject,
) -> Result<(), Problem> {
    if settings.may_adopt(unit, &id.kind) {
        return Ok(());
    }
    let mut cause = format!("{id} exists and is not ours");
    let mut fix =
        format!("rename one of them, or have the admin allow adoption with `--adopt {unit}`");
    if let Ownership::OtherInstance(other) = &live.ownership {
        cause += &format!(": it belongs to the instance {other}");
        // Adoption is no cure while that instance wants the object: it would lose its collector.
        fix = format!(
            "to work as that instance, pass `--instance {other}` and its `--state-namespace`; \
             otherwise rename one of them, or retire that instance before the admin allows adoption"
        );
    }
    Err(Problem::error(cause).fix(fix))
}

/// Nothing else may control the object, and a workload's pods must be able to run on.
async fn check_possible(
    context: &JobContext,
    id: &ObjectId,
    body: &Value,
    theirs: &FullObject,
) -> Result<(), Stop> {
    for owner in owners(theirs) {
        if is_operators(owner) {
            check_released(context, id, owner).await?;
        } else if owner["controller"] == true {
            let kind = text(&owner["kind"]);
            let name = text(&owner["name"]);
            let cause = format!("{id} is controlled by {kind} {name}");
            let fix = "remove that owner first, with `kubectl delete --cascade=orphan`";
            return Err(Problem::error(cause).fix(fix).into());
        }
    }
    let strands_pods = id.kind.is_workload()
        && replacement::way(&id.kind, body, &theirs.json) == Way::Recreate
        && body["spec"]["selector"] != theirs.json["spec"]["selector"];
    if strands_pods {
        let cause =
            format!("the selector of {id} contradicts ours, so its pods can't be kept running");
        let fix = "keep that selector, as the definition from `otelsync import --from` does, or run the collector under another name";
        return Err(Problem::error(cause).fix(fix).into());
    }
    Ok(())
}

/// Whether the object is a Service that would no longer select the pods that it sends traffic to.
fn deselects_pods(id: &ObjectId, body: &Value, theirs: &FullObject) -> bool {
    let their_selector = &theirs.json["spec"]["selector"];
    id.kind == Kind::SERVICE && !replacement::selects(&body["spec"]["selector"], their_selector)
}

/// Makes the fields of the object's maker ours, and frees it of its former owner.
fn takeover_patch(context: &JobContext, body: &Value, theirs: &FullObject) -> Value {
    let mut patch = context.field_owners(theirs).inherit(body).into_patch();
    let other_owners = owners(theirs).iter().filter(|owner| !is_operators(owner));
    patch["metadata"]["ownerReferences"] = other_owners.cloned().collect();
    if matches!(theirs.live.ownership, Ownership::OtherInstance(_)) {
        patch["metadata"]["labels"] = json!({marks::OWNER: null});
    }
    patch
}

fn owners(object: &FullObject) -> &[Value] {
    items(&object.json["metadata"]["ownerReferences"])
}

fn is_operators(owner: &Value) -> bool {
    let (group, _) = kind::split_api_version(text(&owner["apiVersion"]));
    group == OPERATOR_GROUP
}

/// The operator would undo our writes for as long as it manages the resource.
async fn check_released(context: &JobContext, owned: &ObjectId, owner: &Value) -> Result<(), Stop> {
    let api_version = text(&owner["apiVersion"]);
    let kind = text(&owner["kind"]);
    let name = text(&owner["name"]);
    let (_, version) = kind::split_api_version(api_version);
    let resource = Resource {
        kind: Kind::of(api_version, kind),
        version: version.to_owned().into(),
        plural: format!("{}s", kind.to_lowercase()).into(),
        namespaced: true,
    };
    let id = ObjectId::new(resource.kind.clone(), owned.namespace.as_deref(), name);
    let found = context.read(Location::new(&resource, &id)).await?;
    if found.is_none_or(|found| found.json["spec"]["managementState"] == "unmanaged") {
        return Ok(());
    }

    let what = match kind {
        COLLECTOR_KIND => "collector",
        _ => "Target Allocator",
    };
    let cause = format!("the OpenTelemetry Operator still manages this {what}");
    let namespace = id.namespace.as_deref().unwrap_or_default();
    let plural = &resource.plural;
    let release = r#"{"spec":{"managementState":"unmanaged"}}"#;
    let fix = format!(
        "first run: kubectl -n {namespace} patch {plural} {name} --type merge -p '{release}'"
    );
    Err(Problem::error(cause).fix(fix).into())
}
