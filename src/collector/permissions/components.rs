//! A function per component that calls Kubernetes, the Prometheus receiver aside.

use super::needs::{CLUSTER, ENDPOINT_SLICES, Needs, Scope};
use crate::collector::env::is_open;
use crate::definition::Node;
use crate::object::{Resource, kind};
use crate::rbac::FOLLOW;

const ACCOUNT: &str = "serviceAccount";
const GET: &[&str] = &["get"];
const LEASES: &str = "leases.coordination.k8s.io";

/// The first enabled metric whose name passes `test`.
fn enabled_metric<'a>(
    needs: &mut Needs,
    settings: &'a Node,
    test: impl Fn(&str) -> bool,
) -> Option<&'a Node> {
    for (name, metric) in settings.get("metrics").entries() {
        if test(name) && needs.is_on(metric.get("enabled")) {
            return Some(metric);
        }
    }
    None
}

fn listed<'a>(needs: &Needs, list: &'a Node, name: &str) -> Option<&'a Node> {
    list.items()
        .iter()
        .find(|item| needs.collector.env.scalar(item).as_deref() == Some(name))
}

pub fn attributes(needs: &mut Needs, settings: &Node) {
    if !needs.uses_account(settings, ACCOUNT)
        || needs.switch(settings.get("passthrough"), false, false)
    {
        return;
    }
    let scope = needs.scope(settings.dig(&["filter", "namespace"]));
    needs
        .because(settings, "looks up the pod that sent the data")
        .grant(FOLLOW, &["pods"], &scope);

    let extract = settings.get("extract");
    let metadata = extract.get("metadata");
    for (attribute, target, scope) in [
        ("k8s.node.uid", "nodes", CLUSTER),
        ("k8s.deployment.uid", "replicasets.apps", &scope),
        ("k8s.cronjob.uid", "jobs.batch", &scope),
    ] {
        if let Some(item) = listed(needs, metadata, attribute) {
            needs
                .because(item, "extracts an attribute that pods don't hold")
                .grant(FOLLOW, &[target], scope);
        }
    }
    if let Some(item) = listed(needs, metadata, "k8s.cluster.uid") {
        needs.because(item, "reads the cluster's id").grant_named(
            FOLLOW,
            "namespaces",
            Some("kube-system"),
            CLUSTER,
        );
    }
    // Without a list, the processor extracts its default attributes, and this is one of them.
    let deployment_name = if metadata.items().is_empty() {
        Some(settings)
    } else {
        listed(needs, metadata, "k8s.deployment.name")
    };
    if let Some(asked) = deployment_name {
        let guess = extract.get("deployment_name_from_replicaset");
        needs.because(asked, "looks up the names of Deployments");
        let reads_replica_sets = if guess.is_null() {
            needs.may_be_before((0, 153))
        } else {
            !needs.switch(guess, true, false)
        };
        if reads_replica_sets {
            needs.grant(FOLLOW, &["replicasets.apps"], &scope);
        }
    }
    let labels = extract.get("labels").items();
    let annotations = extract.get("annotations").items();
    for rule in labels.iter().chain(annotations) {
        let from = rule.get("from");
        let (targets, scope): (&[&str], &[String]) =
            match needs.text(from, "it is taken as pod").as_deref() {
                Some("namespace") => (&["namespaces"], CLUSTER),
                Some("node") => (&["nodes"], CLUSTER),
                Some("deployment") => (&["deployments.apps", "replicasets.apps"], &scope),
                Some("replicaset") => (&["replicasets.apps"], &scope),
                Some("statefulset") => (&["statefulsets.apps"], &scope),
                Some("daemonset") => (&["daemonsets.apps"], &scope),
                Some("job") => (&["jobs.batch"], &scope),
                Some("cronjob") => (&["cronjobs.batch", "jobs.batch"], &scope),
                _ => continue,
            };
        needs
            .because(from, "extracts labels or annotations")
            .grant(FOLLOW, targets, scope);
    }
}

pub fn kubelet_stats(needs: &mut Needs, settings: &Node) {
    let labels = settings.get("extra_metadata_labels");
    if needs.uses_account(settings, "tls") {
        needs
            .because(settings.get("auth_type"), "reads the kubelet's statistics")
            .grant(GET, &["nodes/stats"], CLUSTER);
        let of_limits = |name: &str| {
            name.ends_with("_limit_utilization") || name.ends_with("_request_utilization")
        };
        let label = labels.items().first();
        if let Some(setting) = label.or_else(|| enabled_metric(needs, settings, of_limits)) {
            needs
                .because(setting, "reads the kubelet's list of pods")
                .grant(GET, &["nodes/pods"], CLUSTER);
        }
    }
    let api = settings.get("k8s_api_config");
    if api.is_null() || !needs.uses_account(api, ACCOUNT) {
        return;
    }
    if let Some(metric) =
        enabled_metric(needs, settings, |name| name.ends_with(".node.utilization"))
    {
        needs
            .because(metric, "reads the node's capacity")
            .grant(FOLLOW, &["nodes"], CLUSTER);
    }
    let volumes = listed(needs, settings.get("metric_groups"), "volume");
    if let Some(label) = volumes.and(listed(needs, labels, "k8s.volume.type")) {
        needs.because(label, "describes claimed volumes").grant(
            GET,
            &["persistentvolumeclaims", "persistentvolumes"],
            CLUSTER,
        );
    }
}

pub fn cluster(needs: &mut Needs, settings: &Node) {
    const ALWAYS: [&str; 11] = [
        "pods",
        "services",
        "replicationcontrollers",
        "resourcequotas",
        "daemonsets.apps",
        "deployments.apps",
        "replicasets.apps",
        "statefulsets.apps",
        "jobs.batch",
        "cronjobs.batch",
        "horizontalpodautoscalers.autoscaling",
    ];
    if !needs.uses_account(settings, ACCOUNT) {
        return;
    }
    let several = settings.get("namespaces");
    let scope = if several.is_text_or_has_items() {
        needs.scope(several)
    } else {
        needs.scope(settings.get("namespace"))
    };
    needs
        .because(settings, "reports on the cluster's objects")
        .grant(FOLLOW, &ALWAYS, &scope);
    if scope.is_empty() {
        needs.grant(FOLLOW, &["nodes", "namespaces"], CLUSTER);
        let distribution = settings.get("distribution");
        let name = needs.text(distribution, "it is taken as kubernetes");
        if name.as_deref() == Some("openshift") {
            needs.because(distribution, "reports on OpenShift's quotas");
            needs.grant(
                FOLLOW,
                &["clusterresourcequotas.quota.openshift.io"],
                CLUSTER,
            );
        }
    }
    if let Some(metric) =
        enabled_metric(needs, settings, |name| name == "k8s.service.endpoint.count")
    {
        needs
            .because(metric, "counts endpoints")
            .grant(FOLLOW, &[ENDPOINT_SLICES], &scope);
    }
    cluster_volumes(needs, settings, &scope);
}

/// The cluster receiver follows volumes for their metrics and, in later releases, to describe them as metadata.
fn cluster_volumes(needs: &mut Needs, settings: &Node, scope: &Scope) {
    let in_logs = needs.collector.pipelines().iter().any(|pipeline| {
        pipeline.name.starts_with("logs") && pipeline.receivers.contains(&needs.component)
    });
    let exporter = settings.get("metadata_exporters").items().first();
    let sends_metadata = exporter.or(in_logs.then_some(settings));
    let describes_volumes = sends_metadata.filter(|_| needs.may_be_since((0, 151)));
    for (prefix, target, applies) in [
        ("k8s.persistentvolumeclaim.", "persistentvolumeclaims", true),
        (
            "k8s.persistentvolume.",
            "persistentvolumes",
            scope.is_empty(),
        ),
    ] {
        let metric = enabled_metric(needs, settings, |name| name.starts_with(prefix));
        if applies && let Some(setting) = metric.or(describes_volumes) {
            needs
                .because(setting, "reports on volumes")
                .grant(FOLLOW, &[target], scope);
        }
    }
}

/// The receiver takes the group as a preference among those that serve the name.
fn known_resource(plural: &str, group: &str) -> Option<&'static Resource> {
    let serving = || kind::known().filter(|known| known.plural == plural);
    match serving().find(|known| known.kind.group == group) {
        None if !group.contains('.') => serving().next(),
        exact => exact,
    }
}

pub fn objects(needs: &mut Needs, settings: &Node) {
    if !needs.uses_account(settings, ACCOUNT) {
        return;
    }
    for object in settings.get("objects").items() {
        let Some(plural) = needs.text(object.get("name"), "no right is derived for it") else {
            continue;
        };
        let group = needs
            .text(object.get("group"), "the resource's usual group is taken")
            .unwrap_or_default();
        let known = known_resource(&plural, &group);
        if known.is_none() && group.is_empty() {
            let cause =
                format!("the group of `{plural}` is not known, so no right is derived for it");
            needs.warn(object.get("name"), cause, "add its `group`");
            continue;
        }
        let group = known.map_or(group.as_str(), |known| &known.kind.group);
        let target = if group.is_empty() {
            plural.clone()
        } else {
            format!("{plural}.{group}")
        };
        let mode = object.get("mode");
        let pulls =
            mode.is_null() || needs.text(mode, "it is taken as watch").as_deref() == Some("pull");
        let excluded = object.get("exclude_namespaces");
        let scope = if known.is_none_or(|known| known.namespaced) {
            needs.scope(object.get("namespaces"))
        } else {
            Vec::new()
        };
        let verbs = if pulls { &["list"] } else { FOLLOW };
        needs
            .because(object.get("name"), "collects these objects")
            .grant(verbs, &[&target], &scope);
        if scope.is_empty() && !excluded.items().is_empty() {
            needs
                .because(excluded, "finds the namespaces that are not excluded")
                .grant(&["list"], &["namespaces"], CLUSTER);
        }
    }
}

pub fn events(needs: &mut Needs, settings: &Node) {
    if needs.uses_account(settings, ACCOUNT) {
        let scope = needs.scope(settings.get("namespaces"));
        needs
            .because(settings, "collects Events")
            .grant(FOLLOW, &["events"], &scope);
    }
}

pub fn observer(needs: &mut Needs, settings: &Node) {
    if !needs.uses_account(settings, ACCOUNT) {
        return;
    }
    let scope = needs.scope(settings.get("namespaces"));
    for (key, default, target, scope) in [
        ("observe_pods", true, "pods", &scope[..]),
        ("observe_services", false, "services", &scope),
        (
            "observe_ingresses",
            false,
            "ingresses.networking.k8s.io",
            &scope,
        ),
        ("observe_nodes", false, "nodes", CLUSTER),
    ] {
        if needs.switch(settings.get(key), default, true) {
            needs
                .because(settings.get(key), "observes endpoints")
                .grant(FOLLOW, &[target], scope);
        }
    }
}

pub fn leader_elector(needs: &mut Needs, settings: &Node) {
    if !needs.uses_account(settings, ACCOUNT) {
        return;
    }
    let namespace = needs.text(
        settings.get("lease_namespace"),
        "the pod's own namespace is taken",
    );
    let scope = if namespace.is_some() {
        needs.scope(settings.get("lease_namespace"))
    } else {
        needs.home()
    };
    let name = needs.text(
        settings.get("lease_name"),
        "any Lease in that namespace may be held",
    );
    needs.because(settings.get("lease_name"), "holds the leader's Lease");
    // RBAC can't limit a `create` to a name.
    needs
        .grant_named(&["get", "update"], LEASES, name.as_deref(), &scope)
        .grant(&["create"], &[LEASES], &scope);
}

pub fn resource_detection(needs: &mut Needs, settings: &Node) {
    let system = ["kube-system".to_owned()];
    for item in settings.get("detectors").items() {
        let Some(detector) = needs.text(item, "no right is derived for it") else {
            continue;
        };
        let own = settings.get(&detector);
        let wants = |needs: &mut Needs, attribute, default| {
            needs.switch(
                own.dig(&["resource_attributes", attribute, "enabled"]),
                default,
                true,
            )
        };
        needs.because(item, "detects where the collector runs");
        match detector.as_str() {
            "k8s_api" | "k8snode" | "kubeadm" if needs.uses_account(own, ACCOUNT) => {
                // This one detects all that it can before it looks at which attributes are wanted.
                let is_kubeadm = detector == "kubeadm";
                if is_kubeadm {
                    needs.grant_named(GET, "configmaps", Some("kubeadm-config"), &system);
                } else if wants(needs, "k8s.node.name", true)
                    || wants(needs, "k8s.node.uid", true)
                    || wants(needs, "host.id", false)
                {
                    needs.grant(GET, &["nodes"], CLUSTER);
                }
                if is_kubeadm || wants(needs, "k8s.cluster.uid", true) {
                    needs.grant_named(GET, "namespaces", Some("kube-system"), CLUSTER);
                }
            }
            "openshift" if own.get("token").is_null() => {
                needs.grant_named(
                    GET,
                    "infrastructures.config.openshift.io/status",
                    Some("cluster"),
                    CLUSTER,
                );
            }
            "eks" => {
                if !own.get("node_from_env_var").is_null() {
                    needs.grant(GET, &["nodes"], CLUSTER);
                }
                if needs.may_be_before((0, 130)) {
                    needs.grant_named(GET, "configmaps", Some("aws-auth"), &system);
                }
            }
            _ => {}
        }
    }
}

pub fn load_balancing(needs: &mut Needs, settings: &Node) {
    let service = settings.dig(&["resolver", "k8s", "service"]);
    let Some(address) = needs.collector.env.scalar(service) else {
        return;
    };
    let scope = match address.split('.').nth(1) {
        Some(namespace) => needs.scope(&Node::of_text(namespace, service.at)),
        None if is_open(&address) => needs.scope(service),
        None => needs.home(),
    };
    needs.because(service, "finds the backends");
    // The change from Endpoints to EndpointSlices came between these two releases.
    if needs.may_be_before((0, 140)) {
        needs.grant(FOLLOW, &["endpoints"], &scope);
    }
    let version = needs.collector.version;
    if version.is_none_or(|version| version >= (0, 138)) {
        needs.grant(FOLLOW, &[ENDPOINT_SLICES], &scope);
    }
}

pub fn container_insights(needs: &mut Needs, settings: &Node) {
    const LOCK: Option<&str> = Some("otel-container-insight-clusterleader");
    let orchestrator = needs.text(settings.get("container_orchestrator"), "it is taken as eks");
    if orchestrator.as_deref() == Some("ecs") {
        return;
    }
    let followed = [
        "pods",
        "nodes",
        "endpoints",
        ENDPOINT_SLICES,
        "replicasets.apps",
        "jobs.batch",
    ];
    needs
        .because(settings, "reports on the cluster's objects")
        .grant(FOLLOW, &followed, CLUSTER);
    needs
        .because(settings, "reads the kubelet's pods and statistics")
        .grant(GET, &["nodes/pods", "nodes/stats"], CLUSTER);
    let scope = match needs.collector.env.value("K8S_NAMESPACE") {
        Some(namespace) => needs.scope(&Node::of_text(namespace, settings.at)),
        None => needs.home(),
    };
    needs.because(settings, "elects a leader").grant(
        &["create"],
        &[LEASES, "configmaps", "events"],
        &scope,
    );
    needs
        .grant_named(&["get", "update"], LEASES, LOCK, &scope)
        .grant_named(&["get", "update"], "configmaps", LOCK, &scope);
}

pub fn datadog(needs: &mut Needs, settings: &Node) {
    if settings.get("hostname").is_null() {
        let home = needs.home();
        needs
            .because(settings, "finds its host's name")
            .grant(GET, &["pods"], &home);
    }
}
