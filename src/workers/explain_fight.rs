//! Finds out who keeps changing an object that we keep repairing.

use super::context::JobContext;
use crate::cluster::objects::Location;
use crate::controller::job::{Done, Stop};
use crate::object::{Object, fields};
use crate::plan::step;

pub async fn run(context: &JobContext, object: &Object) -> Result<Done, Stop> {
    let id = &object.id;
    let resource = context.resolve(object).await?;
    let Some(present) = context.read(Location::new(&resource, id)).await? else {
        return Ok(Done::Explained(format!("something keeps deleting {id}")));
    };
    let lost = step::lost_fields(object, &present.live, context.instance());
    let field = match lost.first() {
        Some(path) => fields::show(path),
        None => "a field".to_owned(),
    };
    let owners = context.field_owners(&present);
    let rival = owners.rival(lost.first()).unwrap_or("unknown");
    Ok(Done::Explained(format!(
        "the manager `{rival}` keeps changing {field} of {id}"
    )))
}
