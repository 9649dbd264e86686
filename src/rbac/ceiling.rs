//! The most that a push may grant.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use clap::ValueEnum;

use super::{READ, Right};

/// What the admin can allow with `--allow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Switch {
    /// Reading Secrets
    Secrets,
    /// The Target Allocator reading Secrets in its own namespace
    AllocatorSecrets,
    /// nodes/proxy, which can also run commands in any pod
    NodesProxy,
    /// Rules that hold a `*`
    Wildcards,
    /// Objects in kube-* and in the daemon's namespace, and rights to write there
    ProtectedNamespaces,
    /// Bindings to a User or a Group
    UserSubjects,
    /// Aggregation labels and rules on ClusterRoles
    Aggregation,
    /// Pod Security labels on Namespaces
    PodSecurityLabels,
    /// Secrets that hold a ServiceAccount's token
    TokenSecrets,
}

impl fmt::Display for Switch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        write!(out, "--allow {}", value.get_name())
    }
}

/// `VERBS:RESOURCE`, such as `list+watch:certificates.cert-manager.io`.
#[derive(Clone, Debug)]
pub struct AllowedRule(Vec<Right>);

impl FromStr for AllowedRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "write VERB+VERB:RESOURCE.GROUP, such as list+watch:certificates.cert-manager.io";
        let (verbs, target) = text.split_once(':').ok_or(FORM)?;
        let verbs: Vec<_> = verbs.split('+').collect();
        if target.is_empty() || verbs.contains(&"") {
            return Err(FORM);
        }
        Ok(Self(Right::each(&verbs, target).collect()))
    }
}

const READABLE: &[&str] = &[
    "configmaps",
    "endpoints",
    "events",
    "namespaces",
    "nodes",
    "persistentvolumeclaims",
    "persistentvolumes",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "services",
    "daemonsets.apps",
    "deployments.apps",
    "replicasets.apps",
    "statefulsets.apps",
    "horizontalpodautoscalers.autoscaling",
    "cronjobs.batch",
    "jobs.batch",
    "endpointslices.discovery.k8s.io",
    "events.events.k8s.io",
    "ingresses.networking.k8s.io",
    "podmonitors.monitoring.coreos.com",
    "probes.monitoring.coreos.com",
    "scrapeconfigs.monitoring.coreos.com",
    "servicemonitors.monitoring.coreos.com",
    "clusterresourcequotas.quota.openshift.io",
];
const FETCHABLE: &[&str] = &[
    "nodes/metrics",
    "nodes/pods",
    "nodes/stats",
    "/metrics",
    "/metrics/slis",
    "infrastructures.config.openshift.io/status",
];

/// What common configs derive.
static COMMON: LazyLock<Vec<Right>> = LazyLock::new(|| {
    let read = READABLE.iter().flat_map(|target| Right::each(READ, target));
    let fetch = FETCHABLE.iter().map(|target| Right::new("get", target));
    let lead = Right::each(&["create", "get", "update"], "leases.coordination.k8s.io");
    read.chain(fetch).chain(lead).collect()
});

#[derive(Clone, Debug, Default)]
pub struct Ceiling {
    pub switches: BTreeSet<Switch>,
    pub rules: Vec<AllowedRule>,
    /// Roles outside the repository that may be bound, as `ClusterRole/NAME` or `Role/NAMESPACE/NAME`.
    pub roles: Vec<String>,
    /// The namespaces that the instance is confined to. Empty for the whole cluster.
    pub namespaces: Vec<String>,
    /// Where the daemon runs and keeps its state.
    pub own_namespaces: Vec<String>,
    /// Only warn. Away from the daemon, the admin's flags may not be known.
    pub advisory: bool,
}

impl Ceiling {
    pub fn allows(&self, switch: Switch) -> bool {
        self.switches.contains(&switch)
    }

    pub fn protects(&self, namespace: &str) -> bool {
        !self.allows(Switch::ProtectedNamespaces)
            && (namespace.starts_with("kube-")
                || self.own_namespaces.iter().any(|own| own == namespace))
    }

    pub fn confines_to(&self, namespace: Option<&str>) -> bool {
        self.namespaces.is_empty()
            || self
                .namespaces
                .iter()
                .any(|listed| Some(&**listed) == namespace)
    }

    /// The flag that would admit `right`, if it is over the ceiling.
    /// `allocator_home` is the Target Allocator's namespace, when it is the one asking.
    pub fn refusal(&self, right: &Right, allocator_home: Option<&str>) -> Option<String> {
        if right.is_wildcard() {
            return self.missing_flag(Switch::Wildcards);
        }
        let only_reads = READ.contains(&&*right.verb);
        let mut allowed = self.rules.iter().flat_map(|rule| &rule.0);
        if !allowed.any(|allowed| allowed.covers(right)) {
            if right.reaches_secrets() && only_reads {
                return self.secrets_refusal(right, allocator_home);
            }
            if right.reaches_kubelets() && right.verb == "get" {
                return self.missing_flag(Switch::NodesProxy);
            }
            if !COMMON.iter().any(|common| common.covers(right)) {
                return Some(format!("--allow-rule {}:{}", right.verb, right.target()));
            }
        }
        let namespace = right.namespace.as_deref();
        let reaches_protected = namespace.is_none_or(|namespace| self.protects(namespace));
        if reaches_protected && !only_reads {
            return self.missing_flag(Switch::ProtectedNamespaces);
        }
        None
    }

    fn secrets_refusal(&self, right: &Right, allocator_home: Option<&str>) -> Option<String> {
        if self.allows(Switch::Secrets) {
            return None;
        }
        match right.namespace.as_deref() {
            // The daemon's namespace holds its Git credentials, so being at home there is not enough.
            Some(namespace) if Some(namespace) == allocator_home && !self.protects(namespace) => {
                self.missing_flag(Switch::AllocatorSecrets)
            }
            _ => Some(Switch::Secrets.to_string()),
        }
    }

    /// The flag for `switch`, unless the admin has given it.
    fn missing_flag(&self, switch: Switch) -> Option<String> {
        (!self.allows(switch)).then(|| switch.to_string())
    }

    /// Every right that a push could grant, wildcards aside.
    pub fn admitted(&self) -> Vec<Right> {
        let mut rights = COMMON.clone();
        rights.extend(self.rules.iter().flat_map(|rule| rule.0.clone()));
        if self.allows(Switch::Secrets) || self.allows(Switch::AllocatorSecrets) {
            rights.extend(Right::each(READ, "secrets"));
        }
        if self.allows(Switch::NodesProxy) {
            rights.push(Right::new("get", "nodes/proxy"));
        }
        rights
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowed_rule_does_not_open_the_protected_namespaces() {
        let ceiling = Ceiling {
            rules: vec!["update:configmaps".parse().unwrap()],
            ..Ceiling::default()
        };
        assert_eq!(
            ceiling
                .refusal(&Right::new("update", "configmaps"), None)
                .as_deref(),
            Some("--allow protected-namespaces")
        );
    }

    #[test]
    fn each_refusal_names_the_one_flag_that_lifts_it() {
        let lease = "leases.coordination.k8s.io";
        for (verb, target, namespace, home, want) in [
            ("list", "pods", None, None, None),
            ("update", lease, Some("shop"), None, None),
            (
                "list",
                "secrets",
                Some("shop"),
                None,
                Some("--allow secrets"),
            ),
            (
                "list",
                "secrets",
                Some("shop"),
                Some("shop"),
                Some("--allow allocator-secrets"),
            ),
            (
                "list",
                "secrets",
                Some("other"),
                Some("shop"),
                Some("--allow secrets"),
            ),
            (
                "list",
                "secrets",
                Some("daemon"),
                Some("daemon"),
                Some("--allow secrets"),
            ),
            (
                "get",
                "nodes/proxy",
                None,
                None,
                Some("--allow nodes-proxy"),
            ),
            ("*", "pods", None, None, Some("--allow wildcards")),
            (
                "update",
                lease,
                None,
                None,
                Some("--allow protected-namespaces"),
            ),
            (
                "update",
                lease,
                Some("kube-system"),
                None,
                Some("--allow protected-namespaces"),
            ),
            (
                "create",
                "pods/exec",
                Some("shop"),
                None,
                Some("--allow-rule create:pods/exec"),
            ),
            (
                "delete",
                "secrets",
                Some("shop"),
                None,
                Some("--allow-rule delete:secrets"),
            ),
        ] {
            let right = Right::new(verb, target).within(namespace);
            let mut ceiling = Ceiling {
                own_namespaces: vec!["daemon".into()],
                ..Ceiling::default()
            };
            assert_eq!(ceiling.refusal(&right, home).as_deref(), want, "{right}");
            match want.and_then(|flag| flag.split_once(' ')) {
                Some(("--allow", name)) => {
                    ceiling.switches = [Switch::from_str(name, false).unwrap()].into()
                }
                Some((_, rule)) => ceiling.rules.push(rule.parse().unwrap()),
                None => {}
            }
            assert_eq!(ceiling.refusal(&right, home), None, "{right}");
        }
    }
}
