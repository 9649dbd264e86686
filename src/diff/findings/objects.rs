//! What objects other than workloads and roles give power to, or send data to.

use serde_json::Value;

use super::pod::spec_place;
use super::secrets;
use crate::diff::finding::Section::{NewDestinations, NoLongerCollected, PowerGained};
use crate::diff::finding::{Finding, beyond};
use crate::diff::forecast::{Action, Change};
use crate::object::{Kind, entries, items, text};

/// Annotations by which a cloud gives a ServiceAccount an identity of its own.
const CLOUD_IDENTITIES: [&str; 3] = [
    "eks.amazonaws.com/role-arn",
    "iam.gke.io/gcp-service-account",
    "azure.workload.identity/client-id",
];
const ENFORCED_LEVEL: &str = "pod-security.kubernetes.io/enforce";
/// The levels of Pod Security, from the loosest.
const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];
const SCRAPED_KINDS: [&str; 4] = ["ServiceMonitor", "PodMonitor", "Probe", "ScrapeConfig"];

pub fn changed(change: &Change) -> Vec<Finding> {
    let kind = &change.id.kind;
    let before = change.before.as_ref().unwrap_or(&Value::Null);
    let Some(after) = &change.after else {
        let is_monitor = !change.unit.is_rendered() && SCRAPED_KINDS.contains(&&*kind.name);
        let stops = is_monitor && change.action == Action::Delete;
        return Vec::from_iter(stops.then(|| NoLongerCollected.says("removed with its targets")));
    };
    let mut found = beyond(powers(kind, after), powers(kind, before));
    if spec_place(after).is_none() {
        found.extend(secrets::of_object(before, after));
    }
    if *kind == Kind::NAMESPACE {
        found.extend(loosened_pod_security(before, after));
    }
    if kind.name == "NetworkPolicy" && before.is_null() && !change.unit.is_rendered() {
        found.push(NoLongerCollected.says("may block traffic of the pods that it selects"));
    }
    if kind.group == "admissionregistration.k8s.io" {
        let words = "has a say in what the API server admits";
        found.push(PowerGained.says(words).dangerous());
    }
    found
}

fn powers(kind: &Kind, body: &Value) -> Vec<Finding> {
    let annotations = &body["metadata"]["annotations"];
    let mut found = Vec::new();
    if *kind == Kind::SERVICE_ACCOUNT {
        for identity in CLOUD_IDENTITIES
            .iter()
            .filter_map(|key| annotations[key].as_str())
        {
            let finding = PowerGained.says("takes the cloud identity");
            found.push(finding.and(identity).dangerous());
        }
    } else if *kind == Kind::SECRET && body["type"] == "kubernetes.io/service-account-token" {
        let account = text(&annotations["kubernetes.io/service-account.name"]);
        let finding = PowerGained.says("holds a token of the ServiceAccount");
        found.push(finding.and(account).dangerous());
    } else if *kind == Kind::VOLUME {
        let paths = ["hostPath", "local"].map(|source| body["spec"][source]["path"].as_str());
        for path in paths.into_iter().flatten() {
            found.push(
                PowerGained
                    .says("offers the hostPath")
                    .and(path)
                    .dangerous(),
            );
        }
    } else if *kind == Kind::CLUSTER_ROLE {
        for (label, _) in entries(&body["metadata"]["labels"]) {
            if let Some((_, role)) = label.split_once("/aggregate-to-") {
                let finding = PowerGained.says("adds its rules to the ClusterRole");
                found.push(finding.and(role).dangerous());
            }
        }
        if body["aggregationRule"].is_object() {
            let finding = PowerGained.says("takes its rules from other ClusterRoles");
            found.push(finding.dangerous());
        }
    } else if *kind == Kind::SERVICE
        && let Some(host) = body["spec"]["externalName"].as_str()
    {
        found.push(NewDestinations.says("what is sent to it goes to").and(host));
    }
    found.extend(backends(kind, body));
    found
}

/// Addresses that are put behind a Service by hand.
fn backends(kind: &Kind, body: &Value) -> Vec<Finding> {
    let metadata = &body["metadata"];
    let (service, groups) = match &*kind.name {
        "EndpointSlice" => (
            &metadata["labels"]["kubernetes.io/service-name"],
            &body["endpoints"],
        ),
        "Endpoints" => (&metadata["name"], &body["subsets"]),
        _ => return Vec::new(),
    };
    let mut found = Vec::new();
    for address in items(groups).iter().flat_map(|it| items(&it["addresses"])) {
        let address = address.as_str().unwrap_or(text(&address["ip"]));
        let finding = NewDestinations.says("what is sent to the Service");
        found.push(finding.and(format_args!("{} goes to {address}", text(service))));
    }
    found
}

fn loosened_pod_security(before: &Value, after: &Value) -> Option<Finding> {
    let old = before["metadata"]["labels"][ENFORCED_LEVEL].as_str();
    let new = after["metadata"]["labels"][ENFORCED_LEVEL].as_str();
    let strictness = |level| LEVELS.iter().position(|known| Some(*known) == level);
    // With no label the cluster's default holds, which may be any level.
    let may_loosen = match (strictness(old), strictness(new)) {
        (Some(old), new) => new.unwrap_or(0) < old,
        (None, new) => new == Some(0),
    };
    let [old, new] = [old, new].map(|level| level.unwrap_or("the cluster's default"));
    let finding = PowerGained.says("loosens Pod Security:");
    may_loosen.then(|| finding.and(format_args!("{old} → {new}")).dangerous())
}
