//! The most that a push may grant.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use clap::ValueEnum;

pub use super::allowed_rule::AllowedRule;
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
    /// Objects in the daemon's namespace, where a pod can read its credentials
    OwnNamespace,
    /// Bindings to a User or a Group
    UserSubjects,
    /// Aggregation labels and rules on ClusterRoles
    Aggregation,
    /// Labels on Namespaces that may loosen Pod Security
    PodSecurityLabels,
    /// Secrets that hold a ServiceAccount's token
    TokenSecrets,
    /// Admission policies, their bindings, and webhook configurations
    Admission,
    /// APIServices, conversion webhooks of CRDs, and flow control
    ApiExtensions,
    /// Go's agent, and any other injected container that can reach the node
    PrivilegedInjection,
}

impl fmt::Display for Switch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        write!(out, "--allow {}", value.get_name())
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

/// Whether the ceiling admits the right with no flag, outside the protected namespaces.
pub fn is_common(right: &Right) -> bool {
    COMMON.iter().any(|common| common.covers(right))
}

fn reads_secrets(right: &Right) -> bool {
    right.reaches_secrets() && READ.contains(&&*right.verb)
}

/// The narrowest flags that lift the ceiling for something.
#[derive(Debug, Default)]
pub struct Advice {
    /// The rights that `--allow-rule` must list.
    rights: BTreeSet<Right>,
    switches: BTreeSet<Switch>,
    /// A switch that would do in place of some of those, and that allows more.
    wider: Option<Switch>,
}

impl Advice {
    pub fn flags(&self) -> Vec<String> {
        let rules = AllowedRule::covering(&self.rights).into_iter();
        let rules = rules.map(|rule| format!("--allow-rule {rule}"));
        rules
            .chain(self.switches.iter().map(Switch::to_string))
            .collect()
    }

    fn add(&mut self, switch: Switch) {
        self.switches.insert(switch);
        if switch == Switch::OwnNamespace {
            self.wider = Some(Switch::ProtectedNamespaces);
        }
    }
}

impl From<Switch> for Advice {
    fn from(switch: Switch) -> Self {
        let mut advice = Self::default();
        advice.add(switch);
        advice
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}`", self.flags().join(" "))?;
        match self.wider {
            Some(wider) => write!(out, " (`{wider}` allows more than that)"),
            None => Ok(()),
        }
    }
}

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

    /// The switch that it takes to write in the namespace, or in all of them, unless the admin has given it.
    pub fn protection(&self, namespace: Option<&str>) -> Option<Switch> {
        if self.allows(Switch::ProtectedNamespaces) {
            return None;
        }
        let Some(namespace) = namespace.filter(|it| !it.starts_with("kube-")) else {
            return Some(Switch::ProtectedNamespaces);
        };
        let is_own = self.own_namespaces.iter().any(|own| own == namespace);
        (is_own && !self.allows(Switch::OwnNamespace)).then_some(Switch::OwnNamespace)
    }

    pub fn confines_to(&self, namespace: Option<&str>) -> bool {
        self.namespaces.is_empty()
            || self
                .namespaces
                .iter()
                .any(|listed| Some(&**listed) == namespace)
    }

    /// What would admit `rights`, if any is over the ceiling.
    /// `allocator_home` is the Target Allocator's namespace, when it is the one asking.
    pub fn advice(&self, rights: &[Right], allocator_home: Option<&str>) -> Option<Advice> {
        let mut advice = Advice::default();
        for right in rights {
            self.advise(right, allocator_home, &mut advice);
        }
        if advice.switches.contains(&Switch::Secrets) {
            advice.rights.retain(|right| !reads_secrets(right));
            advice
                .wider
                .take_if(|wider| matches!(wider, Switch::Secrets | Switch::AllocatorSecrets));
        }
        (!advice.rights.is_empty() || !advice.switches.is_empty()).then_some(advice)
    }

    fn advise(&self, right: &Right, allocator_home: Option<&str>, advice: &mut Advice) {
        if right.is_wildcard() {
            if !self.allows(Switch::Wildcards) {
                advice.add(Switch::Wildcards);
            }
            return;
        }
        if !READ.contains(&&*right.verb)
            && let Some(switch) = self.protection(right.namespace.as_deref())
        {
            advice.add(switch);
        }
        if is_common(right) || self.rules.iter().any(|rule| rule.covers(right)) {
            return;
        }
        let switches = self.switches_for(right, allocator_home);
        if switches.iter().any(|switch| self.allows(*switch)) {
            return;
        }
        // `get` gives only the Secrets whose names are known, and the switch would list them all.
        let is_narrower = right.namespace.is_some()
            || right.name.is_some()
            || (right.reaches_secrets() && right.verb == "get");
        match switches.first() {
            Some(switch) if !is_narrower => {
                advice.add(*switch);
            }
            wider => {
                advice.rights.insert(right.clone());
                advice.wider = advice.wider.or(wider.copied());
            }
        }
    }

    /// The switches that admit the right, the narrowest first.
    fn switches_for(&self, right: &Right, allocator_home: Option<&str>) -> &'static [Switch] {
        if right.reaches_kubelets() && right.verb == "get" {
            return &[Switch::NodesProxy];
        }
        if !reads_secrets(right) {
            return &[];
        }
        // The daemon's namespace holds its Git credentials, so being at home there is not enough.
        let namespace = right.namespace.as_deref();
        if namespace.is_some()
            && namespace == allocator_home
            && self.protection(namespace).is_none()
        {
            &[Switch::AllocatorSecrets, Switch::Secrets]
        } else {
            &[Switch::Secrets]
        }
    }

    /// Every right that a push could grant, wildcards aside.
    pub fn admitted(&self) -> Vec<Right> {
        let mut rights = COMMON.clone();
        rights.extend(self.rules.iter().flat_map(|rule| rule.rights().to_vec()));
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
impl Ceiling {
    /// Does what `flag` does on the command line.
    pub fn allow(&mut self, flag: &str) {
        match flag.split_once(' ').unwrap() {
            ("--allow", name) => _ = self.switches.insert(Switch::from_str(name, false).unwrap()),
            ("--allow-rule", rule) => self.rules.push(rule.parse().unwrap()),
            ("--allow-role", role) => self.roles.push(role.to_owned()),
            _ => panic!("{flag} is no flag of the ceiling"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEASES: &str = "leases.coordination.k8s.io";

    fn ceiling(flags: &[&str]) -> Ceiling {
        let mut ceiling = Ceiling {
            own_namespaces: vec!["daemon".into()],
            ..Ceiling::default()
        };
        flags.iter().for_each(|flag| ceiling.allow(flag));
        ceiling
    }

    #[test]
    fn each_refusal_names_the_narrowest_flags_that_lift_it() {
        let protected = "--allow protected-namespaces";
        for (rule, want) in [
            ("list:pods", &[][..]),
            (&format!("update:{LEASES}@shop"), &[]),
            ("list:secrets", &["--allow secrets"]),
            ("get+list:secrets", &["--allow secrets"]),
            ("get:secrets", &["--allow-rule get:secrets"]),
            (
                "get+list:secrets@shop",
                &["--allow-rule get+list:secrets@shop"],
            ),
            (
                "get:secrets=key@shop",
                &["--allow-rule get:secrets=key@shop"],
            ),
            ("get:secrets=key", &["--allow-rule get:secrets=key"]),
            ("get:nodes/proxy", &["--allow nodes-proxy"]),
            ("*:pods", &["--allow wildcards"]),
            (&format!("update:{LEASES}"), &[protected]),
            (&format!("update:{LEASES}@kube-system"), &[protected]),
            (
                &format!("update:{LEASES}@daemon"),
                &["--allow own-namespace"],
            ),
            ("get+delete:pods@shop", &["--allow-rule delete:pods@shop"]),
            (
                "update:configmaps",
                &["--allow-rule update:configmaps", protected],
            ),
        ] {
            let rule: AllowedRule = rule.parse().unwrap();
            let advice = ceiling(&[]).advice(rule.rights(), None);
            assert_eq!(advice.unwrap_or_default().flags(), want, "{rule}");
            assert!(
                ceiling(want).advice(rule.rights(), None).is_none(),
                "{rule}"
            );
        }
    }

    #[test]
    fn a_flag_admits_nothing_beside_what_it_names() {
        let allocators = "--allow allocator-secrets";
        for (flag, rule, home, is_admitted) in [
            (
                "--allow-rule get:secrets@shop",
                "get:secrets=key@shop",
                None,
                true,
            ),
            (
                "--allow-rule get:secrets@shop",
                "get:secrets@other",
                None,
                false,
            ),
            ("--allow-rule get:secrets@shop", "get:secrets", None, false),
            (
                "--allow-rule get:secrets=key@shop",
                "get:secrets@shop",
                None,
                false,
            ),
            (
                "--allow-rule update:configmaps",
                "update:configmaps",
                None,
                false,
            ),
            (
                "--allow own-namespace",
                &format!("update:{LEASES}@kube-system"),
                None,
                false,
            ),
            (
                "--allow own-namespace",
                &format!("update:{LEASES}"),
                None,
                false,
            ),
            ("--allow secrets", "list:secrets@daemon", None, true),
            (allocators, "list:secrets@shop", Some("shop"), true),
            (allocators, "list:secrets@shop", None, false),
            (allocators, "list:secrets@other", Some("shop"), false),
            (allocators, "list:secrets@daemon", Some("daemon"), false),
        ] {
            let rule: AllowedRule = rule.parse().unwrap();
            let advice = ceiling(&[flag]).advice(rule.rights(), home);
            assert_eq!(advice.is_none(), is_admitted, "{flag}: {rule}");
        }
    }
}
