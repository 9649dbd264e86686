//! Notices a DaemonSet or StatefulSet that gets nowhere. Unlike a Deployment, it never says so itself.

use std::time::{Duration, Instant};

use crate::compile::Unit;
use crate::model::observed::Observed;
use crate::model::workload::Workload;
use crate::object::{Kind, Object, ObjectId};
use crate::plan::rollout;

/// A controller creates the pods that it owes at once, unless they are refused.
const CREATION_TIMEOUT: Duration = Duration::from_secs(10);
/// A Deployment's default `progressDeadlineSeconds`.
const PROGRESS_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq)]
struct Progress {
    generation: i64,
    wanted: i64,
    existing: i64,
    updated: i64,
    available: i64,
}

impl From<&Workload> for Progress {
    fn from(workload: &Workload) -> Self {
        Self {
            generation: workload.generation,
            wanted: workload.wanted,
            existing: workload.existing,
            updated: workload.updated,
            available: workload.available,
        }
    }
}

enum Diagnosis {
    NotAsked,
    Asked,
    Known(Option<String>),
}

/// A workload that has had too few pods available, with no change, since some time.
pub struct Stall {
    workload: Object,
    progress: Progress,
    lacks_pods: bool,
    since: Instant,
    diagnosis: Diagnosis,
}

impl Stall {
    /// The unit's stall, which is `earlier` if nothing has moved.
    pub fn of(
        form: &Unit,
        earlier: Option<Box<Self>>,
        observed: &Observed,
        now: Instant,
    ) -> Option<Box<Self>> {
        let (object, workload) = rollout::workloads(form)
            .filter(|object| object.id.kind != Kind::DEPLOYMENT)
            .filter_map(|object| Some((object, observed.get(&object.id)?.workload.as_deref()?)))
            .find(|(_, workload)| workload.observed && workload.available < workload.wanted)?;
        let progress = Progress::from(workload);
        let same = earlier.filter(|it| it.workload.id == object.id && it.progress == progress);
        same.or_else(|| {
            Some(Box::new(Self {
                workload: object.clone(),
                progress,
                lacks_pods: workload.lacks_pods(),
                since: now,
                diagnosis: Diagnosis::NotAsked,
            }))
        })
    }

    fn deadline(&self) -> Instant {
        if self.lacks_pods {
            self.since + CREATION_TIMEOUT
        } else {
            self.since + PROGRESS_TIMEOUT
        }
    }

    pub fn next_look(&self, now: Instant) -> Option<Instant> {
        Some(self.deadline()).filter(|at| now < *at)
    }

    /// The workload to diagnose. It is given once.
    pub fn take_question(&mut self, now: Instant) -> Option<Object> {
        let is_due = self.lacks_pods && self.deadline() <= now;
        if !is_due || !matches!(self.diagnosis, Diagnosis::NotAsked) {
            return None;
        }
        self.diagnosis = Diagnosis::Asked;
        Some(self.workload.clone())
    }

    pub fn take_answer(&mut self, workload: &ObjectId, cause: Option<String>) {
        if self.workload.id == *workload && matches!(self.diagnosis, Diagnosis::Asked) {
            self.diagnosis = Diagnosis::Known(cause);
        }
    }

    /// What is wrong, once its time is up.
    pub fn complaint(&self, now: Instant) -> Option<String> {
        let id = &self.workload.id;
        let wanted = self.progress.wanted;
        if let Diagnosis::Known(cause) = &self.diagnosis {
            let existing = self.progress.existing;
            let cause = cause.as_deref().unwrap_or("its Events may tell why");
            return Some(format!(
                "{id} has {existing} of {wanted} pods, and gets no more: {cause}"
            ));
        }
        let available = self.progress.available;
        let minutes = PROGRESS_TIMEOUT.as_secs() / 60;
        let is_overdue = self.since + PROGRESS_TIMEOUT <= now;
        is_overdue.then(|| {
            format!("{id} has had {available} of {wanted} pods available for {minutes} minutes")
        })
    }
}
