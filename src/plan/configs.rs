//! The order in which a collector has used its configs, which decides those that are kept for rollbacks.

use std::cmp::Ordering;

use super::rollout;
use crate::compile::Unit;
use crate::model::live::{LiveObject, compare_versions};
use crate::model::observed::Observed;
use crate::object::{Kind, ObjectId};

/// Whether this object of a collector is one of its configs, of which each version has a name of its own.
pub fn is_config(id: &ObjectId) -> bool {
    id.kind == Kind::CONFIG_MAP && !id.name.ends_with("-targetallocator")
}

pub fn compare_use(a: &LiveObject, b: &LiveObject) -> Ordering {
    let by_time = a.last_used.cmp(&b.last_used);
    by_time.then_with(|| compare_versions(&a.version, &b.version))
}

/// The config that the pods are about to leave for `form`'s, if its age would rank it behind one that they left earlier.
/// It comes with the place in the order of use that mends this.
pub fn misplaced_config(
    form: &Unit,
    workload: &ObjectId,
    observed: &Observed,
) -> Option<(ObjectId, i64)> {
    let earlier_configs = || {
        let objects = observed.objects().of_unit(&form.id);
        objects.filter(|(id, _)| is_config(id) && form.object(id).is_none())
    };
    // In a change of mode, the workload that is about to be written doesn't exist yet.
    let written = observed
        .get(workload)
        .and_then(|live| live.workload.as_deref());
    let is_mounted = |id: &ObjectId| match written {
        Some(written) => written.uses.contains(id),
        None => rollout::live_workloads(&form.id, observed).any(|it| it.uses.contains(id)),
    };
    let (latest_id, latest) = earlier_configs().max_by(|a, b| compare_use(a.1, b.1))?;
    let (mounted_id, mounted) = earlier_configs().find(|(id, _)| is_mounted(id))?;
    let is_misplaced = !is_mounted(latest_id) && !mounted.suspended;
    is_misplaced.then(|| (mounted_id.clone(), latest.last_used.saturating_add(1)))
}
