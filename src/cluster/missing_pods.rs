//! Why a DaemonSet or a StatefulSet gets no pods. Unlike a Deployment, neither says so in its status.

use jiff::Timestamp;
use serde_json::Value;

use super::access::Access;
use super::api::Api;
use super::call::Call;
use super::objects::{Location, built_in};
use super::watch;
use crate::model::live::LiveObject;
use crate::object::text;
use crate::problem::{one_line, shorten};
use crate::rbac::Right;

const CAUSE_BYTES: usize = 500;

/// The cause in one line, or `None` if none can be found. `body` is the form that the workload was given.
pub async fn explain(
    api: &Api,
    access: &Access,
    at: Location<'_>,
    live: &LiveObject,
    body: Option<Value>,
    manager: &str,
) -> Option<String> {
    let cause = match last_failed_create(api, access, at, &live.uid).await {
        Some(message) => message,
        None => pod_security_warning(api, at, &body?, manager).await?,
    };
    Some(shorten(&one_line(cause.trim()), CAUSE_BYTES))
}

/// Events tell of every kind of refusal, but the daemon needs no right to read them, and may have none.
async fn last_failed_create(
    api: &Api,
    access: &Access,
    at: Location<'_>,
    uid: &str,
) -> Option<String> {
    let namespace = at.id.namespace.as_deref();
    let right = Right::on("list", "", "events").within(namespace);
    if !access.holds(&right).await.ok()? {
        return None;
    }
    let selector = format!("involvedObject.uid={uid},reason=FailedCreate");
    let list =
        Call::on("list", built_in("v1", "Event"), namespace, None).query("fieldSelector", selector);
    let mut events: Vec<Value> = Vec::new();
    let keep = |json: &[u8]| {
        events.push(serde_json::from_slice(json)?);
        Ok(())
    };
    watch::list(api, &list, keep).await.ok()?;
    let newest = events.into_iter().max_by_key(last_occurrence)?;
    newest["message"].as_str().map(str::to_owned)
}

/// Which of these an Event has depends on the API that it was sent through.
fn last_occurrence(event: &Value) -> Option<Timestamp> {
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    times.into_iter().find_map(|time| text(time).parse().ok())
}

/// Pod Security refuses only pods, but warns at each write of a workload, even one that changes nothing.
/// A namespace with no `warn` label warns at the level of its `enforce` label.
async fn pod_security_warning(
    api: &Api,
    at: Location<'_>,
    body: &Value,
    manager: &str,
) -> Option<String> {
    let call = at.dry_run_apply(body, manager, true);
    let reply = api.call(&call).await.ok()?;
    let mut warnings = reply.warnings.into_iter();
    warnings.find(|warning| warning.contains("would violate PodSecurity"))
}
