//! The little that is kept of a collector's pod: what it uses, whether it is going, and why it fails.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::startup::Startup;
use crate::object::marks::{self, COLLECTOR_COMPONENT, COMPONENT_LABEL, INSTANCE_LABEL};
use crate::object::{Digest, Kind, ObjectId, items, pod_spec, text};
use crate::secret;

const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];
const REVISION_LABELS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];
const LAST_WORDS_BYTES: usize = 2048;

/// Joins pods to their workload, by the namespace and the labels that tell them from other collectors'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PodGroup(Digest);

impl PodGroup {
    pub fn of(namespace: Option<&str>, labels: &HashMap<String, String>) -> Option<Self> {
        if let Some(collector) = labels.get(marks::COLLECTOR) {
            return Some(Self(Digest::of(
                format!("{} {collector}", namespace?).as_bytes(),
            )));
        }
        let instance = labels.get(INSTANCE_LABEL)?;
        let component = labels.get(COMPONENT_LABEL)?;
        let key = format!("{} {instance} {component}", namespace?);
        Some(Self(Digest::of(key.as_bytes())))
    }
}

/// The objects that a pod needs, each by its [`ObjectId::fingerprint`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uses(Box<[u64]>);

impl Uses {
    pub fn of(spec: &Value, namespace: Option<&str>) -> Self {
        let needed = pod_spec::dependencies(spec, namespace);
        needed.iter().map(ObjectId::fingerprint).collect()
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.0.contains(&id.fingerprint())
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.iter().all(|needed| self.0.contains(&needed))
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied()
    }
}

impl FromIterator<u64> for Uses {
    fn from_iter<I: IntoIterator<Item = u64>>(fingerprints: I) -> Self {
        let distinct = BTreeSet::from_iter(fingerprints);
        Self(distinct.into_iter().collect())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    pub reason: String,
    /// A container has run and failed, as opposed to one that can't be started.
    pub has_exited: bool,
    /// The end of the container's log, as the kubelet passes it on.
    pub last_words: String,
}

/// Where the collector in a pod can be asked for its counters.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub ip: IpAddr,
    /// The container's port named `metrics`.
    pub port: Option<u16>,
    /// Differs for each pod and each start of its container.
    pub run: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub uid: Box<str>,
    pub group: PodGroup,
    /// Names the template that the pod was made from.
    pub revision: Box<str>,
    /// In seconds since 1970.
    pub created: i64,
    pub is_ready: bool,
    /// Of all its containers.
    pub restarts: u32,
    pub uses: Uses,
    pub startup: Startup,
    pub is_terminating: bool,
    /// How many seconds it was given to end in, if it is terminating.
    pub grace: u32,
    pub is_unschedulable: bool,
    pub crash: Option<Box<Crash>>,
    /// `None` until the pod has an address, and for a Target Allocator.
    pub process: Option<Process>,
}

#[derive(Deserialize)]
struct Wire {
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    namespace: String,
    labels: HashMap<String, String>,
    annotations: HashMap<String, String>,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<String>,
    deletion_grace_period_seconds: u64,
}

impl Pod {
    /// The pod is `None` if it is no collector's, or has ended for good.
    pub fn parse(json: &[u8]) -> serde_json::Result<(ObjectId, Option<Self>)> {
        let wire: Wire = serde_json::from_slice(json)?;
        let namespace = Some(wire.metadata.namespace.as_str());
        let id = ObjectId::new(Kind::POD, namespace, &wire.metadata.name);
        let has_ended = matches!(text(&wire.status["phase"]), "Succeeded" | "Failed");
        let is_terminating = wire.metadata.deletion_timestamp.is_some();
        let group = PodGroup::of(namespace, &wire.metadata.labels).filter(|_| !has_ended);
        let startup = Startup::of(&wire.spec, &wire.metadata.annotations);
        let labels = &wire.metadata.labels;
        let revision = REVISION_LABELS.iter().find_map(|key| labels.get(*key));
        let created = wire.metadata.creation_timestamp.unwrap_or_default();
        let grace = wire.metadata.deletion_grace_period_seconds;
        let pod = group.map(|group| Self {
            uid: wire.metadata.uid.as_str().into(),
            group,
            revision: revision.cloned().unwrap_or_else(|| startup.short()).into(),
            created: created.as_second(),
            is_ready: is_ready(&wire.status),
            restarts: restarts(&wire.status),
            uses: Uses::of(&wire.spec, namespace),
            startup,
            is_terminating,
            grace: grace.try_into().unwrap_or(u32::MAX),
            is_unschedulable: is_unschedulable(&wire.status),
            crash: first_crash(&wire.status).filter(|_| !is_terminating),
            process: process(&wire),
        });
        Ok((id, pod))
    }
}

fn is_ready(status: &Value) -> bool {
    let mut conditions = items(&status["conditions"]).iter();
    conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}

fn is_unschedulable(status: &Value) -> bool {
    let mut conditions = items(&status["conditions"]).iter();
    conditions.any(|it| it["type"] == "PodScheduled" && it["reason"] == "Unschedulable")
}

fn restarts(status: &Value) -> u32 {
    let containers = items(&status["containerStatuses"]).iter();
    let counts = containers.filter_map(|it| it["restartCount"].as_u64()?.try_into().ok());
    counts.fold(0, u32::saturating_add)
}

fn process(wire: &Wire) -> Option<Process> {
    let labels = &wire.metadata.labels;
    if labels.get(COMPONENT_LABEL)? != COLLECTOR_COMPONENT {
        return None;
    }
    let container = &wire.spec["containers"][0];
    let named = |list, name: &Value| items(list).iter().find(|item| item["name"] == *name);
    let port = named(&container["ports"], &"metrics".into());
    let port = port.and_then(|port| port["containerPort"].as_u64()?.try_into().ok());
    let status = named(&wire.status["containerStatuses"], &container["name"]);
    let restarts = status.and_then(|status| status["restartCount"].as_u64());
    let run = format!("{} {}", wire.metadata.uid, restarts.unwrap_or_default());
    Some(Process {
        ip: text(&wire.status["podIP"]).parse().ok()?,
        port,
        run: Digest::of(run.as_bytes()),
    })
}

pub fn first_crash(status: &Value) -> Option<Box<Crash>> {
    let first = items(&status["initContainerStatuses"]).iter();
    let mut containers = first.chain(items(&status["containerStatuses"]));
    containers.find_map(crash).map(Box::new)
}

fn crash(container: &Value) -> Option<Crash> {
    let waiting = &container["state"]["waiting"];
    let terminated = &container["state"]["terminated"];
    let waits_for = waiting["reason"].as_str();
    let is_stuck = waits_for.is_some_and(|reason| !STARTING.contains(&reason));
    let has_failed = terminated["exitCode"].as_i64().unwrap_or_default() != 0;
    if !is_stuck && !has_failed {
        return None;
    }
    let state = if is_stuck { waiting } else { terminated };
    let last_run = if is_stuck {
        &container["lastState"]["terminated"]
    } else {
        terminated
    };
    let mut reason = text(&state["reason"]).to_owned();
    if let Some(code) = last_run["exitCode"].as_i64() {
        reason += &format!(" ({}, exit code {code})", text(&last_run["reason"]));
    }
    let message = last_run["message"].as_str();
    let words = message.unwrap_or(text(&state["message"])).trim();
    let start = words.ceil_char_boundary(words.len().saturating_sub(LAST_WORDS_BYTES));
    Some(Crash {
        reason,
        has_exited: last_run["exitCode"].as_i64().is_some_and(|code| code != 0),
        last_words: secret::hide(&words[start..], [""; 0]),
    })
}

/// Whoever may write a pod's status must not be able to aim the daemon at a cloud's metadata service.
pub fn may_be_a_pod(ip: IpAddr) -> bool {
    let is_link_local = match ip.to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local() || ip.is_broadcast(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    !is_link_local && !ip.to_canonical().is_unspecified() && !ip.to_canonical().is_multicast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_that_no_pod_has_are_not_read() {
        for (ip, want) in [
            ("10.1.2.3", true),
            ("127.0.0.2", true),
            ("fd00::1", true),
            ("169.254.0.1", false),
            ("::ffff:169.254.0.1", false),
            ("fe80::1", false),
            ("0.0.0.0", false),
            ("::", false),
            ("224.0.0.1", false),
            ("255.255.255.255", false),
        ] {
            assert_eq!(may_be_a_pod(ip.parse().unwrap()), want, "{ip}");
        }
    }
}
