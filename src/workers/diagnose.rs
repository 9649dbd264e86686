//! Finds out why a workload lacks pods, with no more rights than the daemon has anyway.

use super::context::JobContext;
use crate::cluster::missing_pods;
use crate::cluster::objects::Location;
use crate::object::Object;

pub async fn run(context: &JobContext, workload: &Object) -> Option<String> {
    let live = context.live.get(&workload.id)?;
    let resource = context.resolve(workload).await.ok()?;
    let at = Location::new(&resource, &workload.id);
    // A dry run of any other form would tell nothing of the pods that are missing.
    let body = (live.hash == Some(workload.hash)).then(|| workload.body());
    let manager = &context.manager;
    missing_pods::explain(&context.api, &context.access, at, &live, body, manager).await
}
