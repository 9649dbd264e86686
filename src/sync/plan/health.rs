//! How a unit's pods are doing.

use crate::model::health::Health;

use crate::cluster::observed::Observed;
use crate::cluster::seen::LiveObject;
use crate::object::{ObjectId, UnitId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub health: Health,
    pub detail: String,
    pub last_words: Option<String>,
}

/// The worst among the unit's workloads, of those that `is_current` accepts.
pub fn of_unit(
    unit: &UnitId,
    observed: &Observed,
    is_current: impl Fn(&ObjectId) -> bool,
) -> Verdict {
    let verdicts = observed
        .of_unit(unit)
        .filter(|(id, _)| is_current(id))
        .filter_map(|(id, seen)| of_workload(id, seen, observed));
    verdicts
        .max_by_key(|verdict| verdict.health)
        .unwrap_or_default()
}

fn of_workload(id: &ObjectId, seen: &LiveObject, observed: &Observed) -> Option<Verdict> {
    let workload = seen.workload.as_deref()?;
    let verdict = |health, detail: String| {
        Some(Verdict {
            health,
            detail,
            last_words: None,
        })
    };
    let crashes = observed.crashes.iter().filter(|(pod, crash)| {
        pod.namespace == id.namespace && Some(&crash.pods) == workload.pods.as_ref()
    });
    let count = format!(
        "{} of {} pods available",
        workload.available, workload.wanted
    );
    let is_set_by_git = seen.held.as_ref().is_some_and(|held| held.replicas);
    if let Some((pod, crash)) = crashes
        .min_by_key(|(pod, _)| *pod)
        .filter(|_| workload.observed)
    {
        let last_words = Some(crash.last_words.clone()).filter(|words| !words.is_empty());
        Some(Verdict {
            health: Health::Degraded,
            detail: format!("pod {}: {}", pod.name, crash.reason),
            last_words,
        })
    } else if let Some(cause) = &workload.stuck {
        verdict(Health::Degraded, format!("{id}: {cause}"))
    } else if workload.counted && workload.wanted == 0 && !is_set_by_git {
        verdict(Health::Degraded, format!("{id} is scaled to zero"))
    } else if workload.is_complete() {
        verdict(Health::Healthy, count)
    } else if !workload.observed {
        verdict(
            Health::Progressing,
            format!("{id} waits for its controller"),
        )
    } else if !workload.is_rolled_out() {
        verdict(
            Health::Progressing,
            format!("{} of {} pods updated", workload.updated, workload.wanted),
        )
    } else {
        verdict(
            if workload.was_complete {
                Health::Degraded
            } else {
                Health::Progressing
            },
            count,
        )
    }
}
