//! Pod Security: which level a container needs, and which labels of a Namespace could let in more pods.

use serde_json::Value;

use crate::object::{entries, items, text};

/// The one label by which Pod Security refuses pods.
pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const PREFIX: &str = "pod-security.kubernetes.io/";

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
const CONTAINER_TYPES: [&str; 5] = [
    "",
    "container_t",
    "container_init_t",
    "container_kvm_t",
    "container_engine_t",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Restricted,
    Baseline,
    Privileged,
}

impl Level {
    /// The strictest level that admits them, once the settings that `restricted` asks for are filled in.
    pub fn of<'a>(containers: impl IntoIterator<Item = &'a Value>, volumes: &[Value]) -> Self {
        let of_containers = containers.into_iter().map(of_container);
        let levels = of_containers.chain(volumes.iter().map(of_volume));
        levels.max().unwrap_or(Self::Restricted)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Restricted => "restricted",
            Self::Baseline => "baseline",
            Self::Privileged => "privileged",
        }
    }
}

fn of_container(container: &Value) -> Level {
    let context = &container["securityContext"];
    let added = || items(&context["capabilities"]["add"]).iter().map(text);
    let labels = &context["seLinuxOptions"];
    let has_host_port = |port: &Value| port["hostPort"].as_u64().unwrap_or(0) != 0;
    let calls_a_host =
        |handler: &Value| entries(handler).any(|(_, action)| !text(&action["host"]).is_empty());
    let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|probe| &container[probe]);
    let hooks = entries(&container["lifecycle"]).map(|(_, hook)| hook);
    let reaches_the_node = context["privileged"] == true
        || context["windowsOptions"]["hostProcess"] == true
        || context["procMount"] == "Unmasked"
        || context["seccompProfile"]["type"] == "Unconfined"
        || context["appArmorProfile"]["type"] == "Unconfined"
        || !CONTAINER_TYPES.contains(&text(&labels["type"]))
        || !text(&labels["user"]).is_empty()
        || !text(&labels["role"]).is_empty()
        || added().any(|it| !BASELINE_CAPABILITIES.contains(&it))
        || items(&container["ports"]).iter().any(has_host_port)
        || probes.into_iter().chain(hooks).any(calls_a_host);
    let may_be_root = context["allowPrivilegeEscalation"] == true
        || context["runAsNonRoot"] == false
        || context["runAsUser"] == 0
        || added().any(|it| it != "NET_BIND_SERVICE");
    if reaches_the_node {
        Level::Privileged
    } else if may_be_root {
        Level::Baseline
    } else {
        Level::Restricted
    }
}

fn of_volume(volume: &Value) -> Level {
    let mut sources = entries(volume).map(|(key, _)| key.as_str());
    match sources.find(|key| *key != "name") {
        Some("hostPath") => Level::Privileged,
        Some(source) if !RESTRICTED_VOLUMES.contains(&source) => Level::Baseline,
        _ => Level::Restricted,
    }
}

/// Neither the cluster's default nor the label's present value is known here, so only the strictest value is safe.
pub fn may_loosen(label: &str, value: &str) -> bool {
    match label.strip_prefix(PREFIX) {
        Some("enforce") => value != "restricted",
        // An earlier version has fewer checks.
        Some("enforce-version") => value != "latest",
        // These admit no pod, but `privileged` would switch their reports off.
        Some("warn" | "audit") => !matches!(value, "restricted" | "baseline"),
        Some("warn-version" | "audit-version") => false,
        Some(_) => true,
        // With the first OpenShift picks the level itself, and with the second it skips its own checks.
        None => label.starts_with("security.openshift.io/") || label == "openshift.io/run-level",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_needs_the_level_of_its_loosest_setting() {
        let context = |settings| json!({"securityContext": settings});
        for (container, volume, want) in [
            (
                json!({}),
                json!({"name": "v", "emptyDir": {}}),
                Level::Restricted,
            ),
            (
                context(json!({"capabilities": {"add": ["NET_BIND_SERVICE"]}})),
                json!({}),
                Level::Restricted,
            ),
            (
                context(json!({"capabilities": {"add": ["CHOWN"]}})),
                json!({}),
                Level::Baseline,
            ),
            (context(json!({"runAsUser": 0})), json!({}), Level::Baseline),
            (json!({}), json!({"name": "v", "nfs": {}}), Level::Baseline),
            (
                json!({}),
                json!({"name": "v", "hostPath": {}}),
                Level::Privileged,
            ),
            (
                context(json!({"seccompProfile": {"type": "Unconfined"}})),
                json!({}),
                Level::Privileged,
            ),
            (
                context(json!({"seLinuxOptions": {"type": "spc_t"}})),
                json!({}),
                Level::Privileged,
            ),
            (
                json!({"lifecycle": {"preStop": {"httpGet": {"host": "h"}}}}),
                json!({}),
                Level::Privileged,
            ),
        ] {
            assert_eq!(
                Level::of([&container], std::slice::from_ref(&volume)),
                want,
                "{container} {volume}"
            );
        }
    }

    #[test]
    fn only_a_label_that_can_admit_no_more_pods_passes() {
        for (name, value, loosens) in [
            ("enforce", "restricted", false),
            ("enforce", "baseline", true),
            ("enforce", "privileged", true),
            ("enforce", "", true),
            ("enforce-version", "latest", false),
            ("enforce-version", "v1.0", true),
            ("warn", "restricted", false),
            ("audit", "baseline", false),
            ("audit", "privileged", true),
            ("warn-version", "v1.30", false),
            ("exempt", "true", true),
        ] {
            let label = format!("{PREFIX}{name}");
            assert_eq!(may_loosen(&label, value), loosens, "{label}: {value}");
        }
        let label_sync = "security.openshift.io/scc.podSecurityLabelSync";
        assert!(may_loosen(label_sync, "true") && may_loosen(label_sync, "false"));
        assert!(may_loosen("openshift.io/run-level", "0"));
        assert!(!may_loosen("team", "privileged"));
    }
}
