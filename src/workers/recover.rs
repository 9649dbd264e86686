//! Reads back what we last applied, for a unit whose last good form is not known.

use super::context::JobContext;
use crate::cluster::objects::Location;
use crate::controller::job::{Done, Stop};
use crate::object::{Object, ObjectId};
use crate::plan::our_part;

pub async fn run(context: &JobContext, objects: &[(ObjectId, Box<str>)]) -> Result<Done, Stop> {
    let mut recovered = Vec::new();
    for (id, version) in objects {
        recovered.extend(recover(context, id, version).await?);
    }
    Ok(Done::Recovered(recovered))
}

async fn recover(
    context: &JobContext,
    id: &ObjectId,
    version: &str,
) -> Result<Option<Object>, Stop> {
    let found = context.discovery.resolve_any(&id.kind, version).await;
    let found = found.map_err(|error| context.stop(error, format!("read {id}")))?;
    let Some(resource) = found else {
        return Ok(None);
    };
    let present = context.read(Location::new(&resource, id)).await?;
    let ours = present.filter(|present| present.live.is_ours());
    Ok(ours.and_then(|ours| our_part::object(&ours.live, &ours.json)))
}
