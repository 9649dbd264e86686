//! Sets a config's place in the order of use, which decides how long it is kept.

use serde_json::json;

use super::context::{JobContext, TRIES, keeps_changing};
use crate::cluster::objects::{Location, built_in};
use crate::controller::job::{Done, Stop};
use crate::model::live::LAST_USED;
use crate::object::ObjectId;

pub async fn run(context: &JobContext, id: &ObjectId, last_used: i64) -> Result<Done, Stop> {
    let at = Location::new(built_in("v1", "ConfigMap"), id);
    let mut known = context.live.get(id);
    for _ in 0..TRIES {
        let Some(live) = known.filter(|live| live.is_ours() && !live.suspended) else {
            return Ok(Done::Checked);
        };
        let patch = json!({"metadata": {"annotations": {LAST_USED: last_used.to_string()}}});
        match context.patch(at, &live, patch, &context.manager).await {
            Ok(Some(_)) => return Ok(Done::Checked),
            Ok(None) => known = context.read(at).await?.map(|found| found.live),
            Err(error) => return Err(context.stop(error, format!("annotate {id}"))),
        }
    }
    Err(keeps_changing(id, "annotated"))
}
