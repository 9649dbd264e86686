//! Deletes and creates an object whose change the API server refuses in place.

use std::time::{Duration, Instant};

use super::context::{JobContext, secret_values};
use super::create::{self, Handover};
use crate::cluster::error::ApiError;
use crate::cluster::objects::{Dependents, FullObject, Location};
use crate::controller::job::{Done, Replaced, Replacing, Stop};
use crate::model::state::Replacement;
use crate::object::{ObjectId, kind, text};

/// How long the job that deletes the old object waits for it to go. After that the watch brings the news.
const DELETION_TIMEOUT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

pub async fn run(context: &JobContext, replacing: &Replacing) -> Result<Done, Stop> {
    let replacement = &replacing.replacement;
    let id = ObjectId::of(&replacement.body);
    let (_, version) = kind::split_api_version(text(&replacement.body["apiVersion"]));
    let found = context.discovery.resolve(&id.kind, version).await;
    let Some(resource) = found.map_err(|error| context.stop(error, doing(&id)))? else {
        return Ok(Done::Replaced(Replaced::NotBegun));
    };
    let at = Location::new(&resource, &id);
    context.watch(at).await?;

    let deletion = delete_old(context, at, replacing).await;
    if deletion == Err(ApiError::GateClosed) {
        return Err(Stop::Interrupted);
    }
    // A deletion whose answer was lost has happened all the same, so the cluster is asked.
    let replaced = match (finish(context, at, replacing).await?, deletion) {
        (Replaced::NotBegun, Err(error)) => Replaced::Refused(context.problem(&error, doing(&id))),
        (replaced, _) => replaced,
    };
    Ok(Done::Replaced(replaced))
}

fn doing(id: &ObjectId) -> String {
    format!("replace {id}")
}

/// An old object that has changed or gone is no failure.
async fn delete_old(
    context: &JobContext,
    at: Location<'_>,
    replacing: &Replacing,
) -> Result<(), ApiError> {
    let Some(old) = &replacing.old else {
        return Ok(());
    };
    let dependents = if replacing.keeps_pods {
        Dependents::Keep
    } else {
        Dependents::Delete
    };
    match context.api.call(&at.delete(old, dependents)).await {
        Err(error) if !error.is_outdated() && error.code() != 404 => Err(error),
        _ => Ok(()),
    }
}

/// Goes on from wherever this job, an earlier one or an earlier process has got to.
async fn finish(
    context: &JobContext,
    at: Location<'_>,
    replacing: &Replacing,
) -> Result<Replaced, Stop> {
    let replacement = &replacing.replacement;
    // What has outlasted an earlier job is held up, and to poll for it would slow every retry and every sync.
    let patience = match replacing.old {
        Some(_) => DELETION_TIMEOUT,
        None => Duration::ZERO,
    };
    let present = await_deletion(context, at, &replacement.uid, patience).await?;
    if let Some(present) = &present
        && (*present.live.uid == replacement.uid || !present.live.is_ours())
    {
        return Ok(Replaced::NotBegun);
    }
    context.forget(at.id, &replacement.uid);
    let Err(error) = create_new(context, at, replacement, present).await else {
        return Ok(Replaced::Whole);
    };
    let error = error.hiding(&secret_values(&replacement.body));
    match error {
        ApiError::Status {
            code: 400 | 403 | 404 | 422,
            ..
        } => Ok(Replaced::Refused(context.problem(&error, doing(at.id)))),
        _ => Err(context.stop(error, doing(at.id))),
    }
}

/// Waits while the object with this `uid` is being deleted, and returns whatever then has its name.
async fn await_deletion(
    context: &JobContext,
    at: Location<'_>,
    uid: &str,
    patience: Duration,
) -> Result<Option<FullObject>, Stop> {
    let deadline = Instant::now() + patience;
    loop {
        let present = context.read(at).await?;
        let old = present.as_ref().filter(|found| *found.live.uid == *uid);
        let Some(finalizers) = old.and_then(|old| old.live.terminating.as_deref()) else {
            return Ok(present);
        };
        if Instant::now() >= deadline {
            return Err(not_gone(at.id, finalizers));
        }
        tokio::time::sleep(POLL).await;
    }
}

fn not_gone(id: &ObjectId, finalizers: &str) -> Stop {
    let mut reason = format!("{id} is being replaced, and the old one is not gone yet");
    if !finalizers.is_empty() {
        reason += &format!(": it waits for {finalizers}");
    }
    Stop::Waiting(reason)
}

/// `made` is the new object, if an earlier try got as far as creating it.
async fn create_new(
    context: &JobContext,
    at: Location<'_>,
    replacement: &Replacement,
    made: Option<FullObject>,
) -> Result<(), ApiError> {
    let handover = Handover::of_replacement(replacement);
    let made = match made {
        Some(made) => made,
        None => {
            let reply = create::create(context, at, &replacement.body, &handover).await?;
            context.take_in(at.id, &reply)?
        }
    };
    create::hand_over(context, at, made, &handover).await?;
    Ok(())
}
