//! Why collectors' pods fail. Nothing is kept of a pod that doesn't.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::api::parse;
use super::error::ApiError;
use super::live::{Live, Scope};
use super::watch::Sink;
use super::workload::pods_key;
use crate::object::{Kind, ObjectId, items, text};
use crate::secret;

const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];
const LAST_WORDS_BYTES: usize = 2048;

#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    /// Which workload's pod it is.
    pub pods: Box<str>,
    pub reason: String,
    /// The end of the container's log, as the kubelet passes it on.
    pub last_words: String,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    labels: HashMap<String, String>,
    deletion_timestamp: Option<String>,
}

fn crash(pod: &Pod) -> Option<Crash> {
    let mut containers = ["initContainerStatuses", "containerStatuses"]
        .iter()
        .flat_map(|list| items(&pod.status[list]));
    let (container, state) = containers.find_map(|container| {
        let (waiting, ended) = (
            &container["state"]["waiting"],
            &container["state"]["terminated"],
        );
        let is_stuck = waiting["reason"]
            .as_str()
            .is_some_and(|reason| !STARTING.contains(&reason));
        let has_failed = ended["exitCode"].as_i64().is_some_and(|code| code != 0)
            && pod.status["phase"] != "Failed";
        (is_stuck || has_failed).then_some((container, if is_stuck { waiting } else { ended }))
    })?;
    let ended = if state["exitCode"].is_null() {
        &container["lastState"]["terminated"]
    } else {
        state
    };
    let exit = ended["exitCode"]
        .as_i64()
        .map(|code| format!(" ({}, exit code {code})", text(&ended["reason"])));
    let words = ended["message"]
        .as_str()
        .unwrap_or(text(&state["message"]))
        .trim();
    Some(Crash {
        pods: pods_key(&pod.metadata.labels)
            .filter(|_| pod.metadata.deletion_timestamp.is_none())?,
        reason: format!("{}{}", text(&state["reason"]), exit.unwrap_or_default()),
        last_words: secret::hide(
            &words[words.ceil_char_boundary(words.len().saturating_sub(LAST_WORDS_BYTES))..],
            [""; 0],
        ),
    })
}

pub struct PodSink {
    live: Arc<Live>,
    scope: Scope,
    listed: HashMap<ObjectId, Crash>,
}

impl PodSink {
    pub fn new(live: Arc<Live>, scope: Scope) -> Self {
        Self {
            live,
            scope,
            listed: HashMap::new(),
        }
    }

    fn read(object: &[u8]) -> Result<(ObjectId, Option<Crash>), ApiError> {
        let pod: Pod = parse(object)?;
        Ok((
            ObjectId::new(Kind::POD, Some(&pod.metadata.namespace), &pod.metadata.name),
            crash(&pod),
        ))
    }

    fn set(&self, pod: ObjectId, crash: Option<Crash>) {
        let mut observed = self.live.observed();
        let earlier = observed.crashes.remove(&pod);
        if let Some(changed) = crash
            .as_ref()
            .or(earlier.as_ref())
            .filter(|_| crash.is_some() != earlier.is_some())
        {
            for (id, seen) in observed
                .objects()
                .filter(|(id, _)| id.namespace == pod.namespace)
            {
                if seen
                    .workload
                    .as_ref()
                    .is_some_and(|workload| workload.pods.as_ref() == Some(&changed.pods))
                {
                    self.live.touch(id.clone(), seen.unit.clone());
                }
            }
        }
        observed.crashes.extend(crash.map(|crash| (pod, crash)));
    }
}

impl Sink for PodSink {
    fn begin_list(&mut self) {
        self.listed.clear();
    }

    fn listed(&mut self, object: &[u8]) -> Result<(), ApiError> {
        let (pod, crash) = Self::read(object)?;
        self.listed.extend(crash.map(|crash| (pod, crash)));
        Ok(())
    }

    fn end_list(&mut self, _version: &str) {
        let known: Vec<_> = self
            .live
            .observed()
            .crashes
            .keys()
            .filter(|pod| self.scope.holds(pod))
            .cloned()
            .collect();
        known
            .into_iter()
            .filter(|pod| !self.listed.contains_key(pod))
            .for_each(|pod| self.set(pod, None));
        std::mem::take(&mut self.listed)
            .into_iter()
            .for_each(|(pod, crash)| self.set(pod, Some(crash)));
    }

    fn watched(&mut self, object: &[u8], is_gone: bool) -> Result<(), ApiError> {
        let (pod, crash) = Self::read(object)?;
        self.set(pod, crash.filter(|_| !is_gone));
        Ok(())
    }
}
