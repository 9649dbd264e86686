//! How a unit's pods are doing.

use crate::model::health::Health;
use crate::model::live::LiveObject;
use crate::model::observed::Observed;
use crate::object::{ObjectId, UnitId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub health: Health,
    pub detail: String,
    pub last_words: Option<String>,
}

impl Verdict {
    pub fn new(health: Health, detail: impl Into<String>) -> Self {
        Self {
            health,
            detail: detail.into(),
            last_words: None,
        }
    }
}

/// The worst among the unit's workloads, of those that `counts` accepts.
pub fn of_unit(unit: &UnitId, observed: &Observed, counts: impl Fn(&ObjectId) -> bool) -> Verdict {
    let objects = observed.objects().of_unit(unit);
    let verdicts = objects
        .filter(|(id, _)| id.kind.is_workload() && counts(id))
        .filter_map(|(id, live)| Some((of_workload(id, live, observed)?, id)));
    let worst = verdicts.max_by_key(|(verdict, id)| (verdict.health, *id));
    worst.map(|(verdict, _)| verdict).unwrap_or_default()
}

fn of_workload(id: &ObjectId, live: &LiveObject, observed: &Observed) -> Option<Verdict> {
    let workload = live.workload.as_deref()?;
    let crash = observed.pods().crash_in(workload.pods);
    if let Some((pod, crash)) = crash.filter(|_| workload.observed) {
        return Some(Verdict {
            health: Health::Degraded,
            detail: format!("pod {}: {}", pod.name, crash.reason),
            last_words: Some(crash.last_words.clone()).filter(|words| !words.is_empty()),
        });
    }
    let wanted = workload.wanted;
    let count = format!("{} of {wanted} pods available", workload.available);
    let our_fields = live.our_fields.as_deref();
    let is_set_by_git = our_fields.is_some_and(|ours| ours.has_replicas);
    let verdict = if let Some(cause) = &workload.stuck {
        Verdict::new(Health::Degraded, format!("{id}: {cause}"))
    } else if workload.counted && wanted == 0 && !is_set_by_git {
        Verdict::new(Health::Degraded, format!("{id} is scaled to zero"))
    } else if workload.is_complete() {
        Verdict::new(Health::Healthy, count)
    } else if !workload.observed {
        let detail = format!("{id} waits for its controller");
        Verdict::new(Health::Progressing, detail)
    } else if !workload.is_rolled_out() {
        let detail = format!("{} of {wanted} pods updated", workload.updated);
        Verdict::new(Health::Progressing, detail)
    } else if workload.was_complete {
        Verdict::new(Health::Degraded, count)
    } else {
        Verdict::new(Health::Progressing, count)
    };
    Some(verdict)
}
