//! Kinds of Kubernetes objects, and where the API serves them.

use std::borrow::Cow;
use std::fmt;

/// A kind within its API group. Versions are views of the same objects, so they are no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind {
    pub name: Cow<'static, str>,
    pub group: Cow<'static, str>,
}

/// One version of a kind, with what is needed to address it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub kind: Kind,
    pub version: Cow<'static, str>,
    pub plural: Cow<'static, str>,
    pub namespaced: bool,
}

pub const OPERATOR_GROUP: &str = "opentelemetry.io";
pub const OWN_GROUP: &str = "otelsync";
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

impl Kind {
    const fn fixed(group: &'static str, name: &'static str) -> Self {
        Self {
            group: Cow::Borrowed(group),
            name: Cow::Borrowed(name),
        }
    }

    pub const CLAIM: Self = Self::fixed("", "PersistentVolumeClaim");
    pub const CLUSTER_ROLE: Self = Self::fixed(RBAC_GROUP, "ClusterRole");
    pub const CLUSTER_ROLE_BINDING: Self = Self::fixed(RBAC_GROUP, "ClusterRoleBinding");
    pub const COLLECTOR: Self = Self::fixed(OPERATOR_GROUP, "OpenTelemetryCollector");
    pub const CONFIG_MAP: Self = Self::fixed("", "ConfigMap");
    pub const CRD: Self = Self::fixed("apiextensions.k8s.io", "CustomResourceDefinition");
    pub const DAEMON_SET: Self = Self::fixed("apps", "DaemonSet");
    pub const DEPLOYMENT: Self = Self::fixed("apps", "Deployment");
    pub const INSTRUMENTATION: Self = Self::fixed(OPERATOR_GROUP, "Instrumentation");
    pub const LAYER: Self = Self::fixed(OWN_GROUP, "Layer");
    pub const NAMESPACE: Self = Self::fixed("", "Namespace");
    pub const POD: Self = Self::fixed("", "Pod");
    pub const POD_TEMPLATE: Self = Self::fixed("", "PodTemplate");
    pub const REPLICA_SET: Self = Self::fixed("apps", "ReplicaSet");
    pub const ROLE: Self = Self::fixed(RBAC_GROUP, "Role");
    pub const ROLE_BINDING: Self = Self::fixed(RBAC_GROUP, "RoleBinding");
    pub const SECRET: Self = Self::fixed("", "Secret");
    pub const SERVICE: Self = Self::fixed("", "Service");
    pub const SERVICE_ACCOUNT: Self = Self::fixed("", "ServiceAccount");
    pub const STATEFUL_SET: Self = Self::fixed("apps", "StatefulSet");
    pub const TARGET_ALLOCATOR: Self = Self::fixed(OPERATOR_GROUP, "TargetAllocator");
    pub const VOLUME: Self = Self::fixed("", "PersistentVolume");

    pub fn of(api_version: &str, name: &str) -> Self {
        let (group, _) = split_api_version(api_version);
        match known().find(|known| known.kind.group == group && known.kind.name == name) {
            Some(known) => known.kind.clone(),
            None => Self {
                group: group.to_owned().into(),
                name: name.to_owned().into(),
            },
        }
    }

    pub fn is_workload(&self) -> bool {
        [Self::DEPLOYMENT, Self::DAEMON_SET, Self::STATEFUL_SET].contains(self)
    }

    /// What a sidecar or an `Instrumentation` is applied as.
    pub fn is_for_injection(&self) -> bool {
        [Self::POD_TEMPLATE, Self::COLLECTOR, Self::INSTRUMENTATION].contains(self)
    }

    pub fn is_role(&self) -> bool {
        [Self::ROLE, Self::CLUSTER_ROLE].contains(self)
    }

    pub fn is_binding(&self) -> bool {
        [Self::ROLE_BINDING, Self::CLUSTER_ROLE_BINDING].contains(self)
    }

    /// Other objects exist only as long as one of these does.
    pub fn is_container(&self) -> bool {
        [Self::NAMESPACE, Self::CRD].contains(self)
    }

    /// Deleting one of these destroys data or other objects.
    pub fn is_precious(&self) -> bool {
        self.is_container() || [Self::CLAIM, Self::VOLUME].contains(self)
    }

    /// How this kind is usually served, if it is a well-known one.
    pub fn known(&self) -> Option<&'static Resource> {
        known().find(|known| known.kind == *self)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(_) => out.write_str(&self.name),
            None => write!(out, "{}.{}", self.name, self.group),
        }
    }
}

impl Resource {
    const fn fixed(
        group: &'static str,
        version: &'static str,
        name: &'static str,
        plural: &'static str,
    ) -> Self {
        Self {
            kind: Kind::fixed(group, name),
            version: Cow::Borrowed(version),
            plural: Cow::Borrowed(plural),
            namespaced: true,
        }
    }

    const fn cluster_wide(mut self) -> Self {
        self.namespaced = false;
        self
    }

    pub fn api_version(&self) -> String {
        api_version(&self.kind.group, &self.version)
    }
}

pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() {
        version.to_owned()
    } else {
        format!("{group}/{version}")
    }
}

/// `apps/v1` as `("apps", "v1")`, and `v1` as `("", "v1")`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Kinds that every supported cluster serves, so that they need no discovery. Core kinds come first.
pub static BUILT_IN: &[Resource] = &[
    Resource::fixed("", "v1", "ConfigMap", "configmaps"),
    Resource::fixed("", "v1", "Endpoints", "endpoints"),
    Resource::fixed("", "v1", "Event", "events"),
    Resource::fixed("", "v1", "LimitRange", "limitranges"),
    Resource::fixed("", "v1", "Namespace", "namespaces").cluster_wide(),
    Resource::fixed("", "v1", "Node", "nodes").cluster_wide(),
    Resource::fixed("", "v1", "PersistentVolume", "persistentvolumes").cluster_wide(),
    Resource::fixed("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    Resource::fixed("", "v1", "Pod", "pods"),
    Resource::fixed("", "v1", "PodTemplate", "podtemplates"),
    Resource::fixed("", "v1", "ReplicationController", "replicationcontrollers"),
    Resource::fixed("", "v1", "ResourceQuota", "resourcequotas"),
    Resource::fixed("", "v1", "Secret", "secrets"),
    Resource::fixed("", "v1", "Service", "services"),
    Resource::fixed("", "v1", "ServiceAccount", "serviceaccounts"),
    Resource::fixed("apps", "v1", "DaemonSet", "daemonsets"),
    Resource::fixed("apps", "v1", "Deployment", "deployments"),
    Resource::fixed("apps", "v1", "ReplicaSet", "replicasets"),
    Resource::fixed("apps", "v1", "StatefulSet", "statefulsets"),
    Resource::fixed(
        "autoscaling",
        "v2",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
    ),
    Resource::fixed("batch", "v1", "CronJob", "cronjobs"),
    Resource::fixed("batch", "v1", "Job", "jobs"),
    Resource::fixed(
        "policy",
        "v1",
        "PodDisruptionBudget",
        "poddisruptionbudgets",
    ),
    Resource::fixed("coordination.k8s.io", "v1", "Lease", "leases"),
    Resource::fixed("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices"),
    Resource::fixed("events.k8s.io", "v1", "Event", "events"),
    Resource::fixed("networking.k8s.io", "v1", "Ingress", "ingresses"),
    Resource::fixed("networking.k8s.io", "v1", "IngressClass", "ingressclasses").cluster_wide(),
    Resource::fixed(
        "networking.k8s.io",
        "v1",
        "NetworkPolicy",
        "networkpolicies",
    ),
    Resource::fixed(
        "scheduling.k8s.io",
        "v1",
        "PriorityClass",
        "priorityclasses",
    )
    .cluster_wide(),
    Resource::fixed("storage.k8s.io", "v1", "StorageClass", "storageclasses").cluster_wide(),
    Resource::fixed(RBAC_GROUP, "v1", "ClusterRole", "clusterroles").cluster_wide(),
    Resource::fixed(
        RBAC_GROUP,
        "v1",
        "ClusterRoleBinding",
        "clusterrolebindings",
    )
    .cluster_wide(),
    Resource::fixed(RBAC_GROUP, "v1", "Role", "roles"),
    Resource::fixed(RBAC_GROUP, "v1", "RoleBinding", "rolebindings"),
    Resource::fixed(
        "apiextensions.k8s.io",
        "v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
    )
    .cluster_wide(),
];

/// Kinds that only some clusters serve: those that a definition can render, and PodMonitors, written beside one.
pub static ADD_ONS: &[Resource] = &[
    Resource::fixed("cert-manager.io", "v1", "Certificate", "certificates"),
    Resource::fixed("cert-manager.io", "v1", "Issuer", "issuers"),
    Resource::fixed("gateway.networking.k8s.io", "v1", "HTTPRoute", "httproutes"),
    Resource::fixed("monitoring.coreos.com", "v1", "PodMonitor", "podmonitors"),
    Resource::fixed(
        "monitoring.coreos.com",
        "v1",
        "ServiceMonitor",
        "servicemonitors",
    ),
    Resource::fixed("route.openshift.io", "v1", "Route", "routes"),
];

/// What `--injection operator` applies. They are not among the known kinds, as units are named with their group.
pub static FOR_THE_OPERATOR: &[Resource] = &[
    Resource::fixed(
        OPERATOR_GROUP,
        "v1alpha1",
        "Instrumentation",
        "instrumentations",
    ),
    Resource::fixed(
        OPERATOR_GROUP,
        "v1beta1",
        "OpenTelemetryCollector",
        "opentelemetrycollectors",
    ),
];

pub fn known() -> impl Iterator<Item = &'static Resource> {
    BUILT_IN.iter().chain(ADD_ONS)
}
