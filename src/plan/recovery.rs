//! Whether the rollout under way may end a unit's trouble.

use super::rollout;
use crate::compile::Unit;
use crate::model::observed::Observed;
use crate::model::workload::Workload;

/// Whether the unit's old pods are on their way out, and nothing shows that the new ones fail too.
pub fn is_possible(form: &Unit, observed: &Observed) -> bool {
    let is_hopeless = |object| {
        let applied = rollout::as_applied(object, observed);
        match applied.and_then(|live| live.workload.as_deref()) {
            Some(workload) => workload.stuck.is_some() || has_failing_new_pod(workload, observed),
            None => observed.get(&object.id).is_some_and(|live| live.suspended),
        }
    };
    rollout::has_old_pods(form, observed) && !rollout::workloads(form).any(is_hopeless)
}

fn has_failing_new_pod(workload: &Workload, observed: &Observed) -> bool {
    let pods = || observed.pods().of(workload.pods).map(|(_, pod)| pod);
    // If all pods look alike, the templates differ in something that isn't compared.
    let can_tell_apart = pods().any(|pod| !workload.resembles(pod));
    can_tell_apart && pods().any(|pod| pod.crash.is_some() && workload.resembles(pod))
}
