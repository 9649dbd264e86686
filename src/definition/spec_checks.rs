//! Values of a collector's `spec` that are invalid, that contradict each other, or that have no effect.

use std::collections::HashSet;

use super::allocator::{Allocator, Certificates, Strategy};
use super::header;
use super::node::Node;
use super::spec::{
    Autoscaler, ExtraPort, IngressType, Mode, RuleType, Spec, UpgradeStrategy, given,
};
use crate::object::names;
use crate::problem::Problem;

const OF_A_POD_OF_ITS_OWN: [&str; 15] = [
    "additionalContainers",
    "affinity",
    "autoscaler",
    "hostAliases",
    "hostNetwork",
    "hostPID",
    "httpRoute",
    "nodeSelector",
    "podAnnotations",
    "podSecurityContext",
    "priorityClassName",
    "serviceAccount",
    "shareProcessNamespace",
    "tolerations",
    "topologySpreadConstraints",
];

/// `written` is `spec` as it stands in the file, which gives each problem its place.
pub fn check(spec: &Spec, written: &Node, config: &Node, problems: &mut Vec<Problem>) {
    check_names(written, problems);
    check_values(spec, written, problems);
    check_allocator(spec, written, config, problems);
    note_idle_fields(spec, written, problems);
}

pub fn check_names(written: &Node, problems: &mut Vec<Problem>) {
    for holder in [written, written.get("targetAllocator")] {
        let account = holder.get("serviceAccount");
        let name = account.text().unwrap_or_default();
        if !name.is_empty() && !names::is_subdomain(name) {
            problems.push(header::invalid_name("ServiceAccount name", name).at(account.at));
        }
    }
    let monitor_labels = written.dig(&["observability", "metrics", "extraLabels"]);
    header::check_keys(written.get("podAnnotations"), problems);
    header::check_labels(monitor_labels, problems);
}

pub fn check_values(spec: &Spec, written: &Node, problems: &mut Vec<Problem>) {
    let mut refuse =
        |path: &[&str], problem: Problem| problems.push(problem.at(written.locate(path)));
    let mut port_names = HashSet::new();
    let mut sockets = HashSet::new();
    for (index, port) in spec.ports.iter().enumerate() {
        let is_new_name = port_names.insert(&port.name);
        let is_new_socket = sockets.insert((port.port, port.protocol));
        if let Some(problem) = port_problem(port, is_new_name, is_new_socket) {
            refuse(&["ports", &index.to_string()], problem);
        }
    }
    if let Some(scaler) = spec.autoscaler()
        && scaler.min_replicas.or(spec.replicas) > scaler.max_replicas
    {
        let maximum = scaler.max_replicas.unwrap_or(0);
        let cause = format!("the autoscaler's minimum is above its maximum of {maximum}");
        let problem = Problem::error(cause).fix("raise `maxReplicas`");
        refuse(&["autoscaler"], problem);
    }
    if let Some(budget) = &spec.pod_disruption_budget
        && budget.max_unavailable.is_some()
        && budget.min_available.is_some()
    {
        let problem =
            Problem::error("a disruption budget has both `maxUnavailable` and `minAvailable`");
        refuse(&["podDisruptionBudget"], problem.fix("keep one"));
    }
    let ingress = &spec.ingress;
    if ingress.kind == Some(IngressType::Ingress)
        && ingress.rule_type == RuleType::Subdomain
        && given(&ingress.hostname).is_none_or(|hostname| hostname == "*")
    {
        let problem = Problem::error("`ruleType: subdomain` has no hostname to extend");
        refuse(&["ingress"], problem.fix("set `hostname`"));
    }
}

fn port_problem(port: &ExtraPort, is_new_name: bool, is_new_socket: bool) -> Option<Problem> {
    if let Some(name) = given(&port.name) {
        if !names::is_port_name(name) {
            let fix = "use at most 15 lower-case letters, digits and single `-`, with at least one letter";
            return Some(Problem::error(format!("`{name}` is not a valid port name")).fix(fix));
        }
        if !is_new_name {
            let problem = Problem::error("two entries of `spec.ports` have one name");
            return Some(problem.fix("rename one"));
        }
    }
    if !is_new_socket {
        let problem = Problem::error(format!("`spec.ports` lists {} twice", port.port));
        return Some(problem.fix("remove one"));
    }
    None
}

fn check_allocator(spec: &Spec, written: &Node, config: &Node, problems: &mut Vec<Problem>) {
    let Some(allocator) = spec.allocator() else {
        return;
    };
    let mut refuse = |field: &str, cause: &str, fix: &str| {
        let at = written.locate(&["targetAllocator", field]);
        problems.push(Problem::error(cause).fix(fix).at(at));
    };
    let is_per_node = allocator.allocation_strategy == Strategy::PerNode;
    if matches!(spec.mode, Mode::Deployment | Mode::Sidecar) {
        let mode = spec.mode.name();
        let cause = format!("the Target Allocator doesn't work with `mode: {mode}`");
        refuse("enabled", &cause, "use statefulset or daemonset");
    } else if (spec.mode == Mode::DaemonSet) != is_per_node {
        let cause = "`allocationStrategy: per-node` and `mode: daemonset` work only together";
        refuse("allocationStrategy", cause, "set both or neither");
    }
    if config.get("receivers").entry("prometheus").is_none() {
        let cause = "the Target Allocator has no receiver to serve";
        refuse("enabled", cause, "add a receiver named `prometheus`");
    }
    check_allocator_settings(allocator, written, problems);
}

/// What holds of an allocator whichever collector it serves.
pub fn check_allocator_settings(
    allocator: &Allocator,
    written: &Node,
    problems: &mut Vec<Problem>,
) {
    let mut refuse = |field: &str, cause: &str, fix: &str| {
        let at = written.locate(&["targetAllocator", field]);
        problems.push(Problem::error(cause).fix(fix).at(at));
    };
    let monitors = &allocator.prometheus_cr;
    if !monitors.allow_namespaces.is_empty() && !monitors.deny_namespaces.is_empty() {
        let cause = "`allowNamespaces` and `denyNamespaces` exclude each other";
        refuse("prometheusCR", cause, "keep one");
    }
    let mtls = &allocator.mtls;
    if mtls.enabled && !mtls.uses_cert_manager() && !is_complete(&mtls.tls) {
        let fix = "set the server's, the client's and one authority's under `mtls.tls`";
        refuse("mtls", "mTLS without cert-manager lacks a certificate", fix);
    }
}

fn is_complete(tls: &Certificates) -> bool {
    let Some(authority) = &tls.certificate_authority_certificate else {
        return false;
    };
    let has_one_source = authority.secret.is_some() != authority.config_map.is_some();
    has_one_source && tls.client_certificate.is_some() && tls.server_certificate.is_some()
}

/// Fields that are accepted, as the operator's files hold them, but that change nothing here.
fn note_idle_fields(spec: &Spec, written: &Node, problems: &mut Vec<Problem>) {
    let mut note = |field: &str, why: &str| {
        let problem = Problem::warning(format!("`spec.{field}` has no effect {why}"))
            .named("idle-field")
            .fix("remove it");
        problems.push(problem.at(written.locate(&[field])));
    };
    if spec.upgrade_strategy == Some(UpgradeStrategy::Automatic) {
        note(
            "upgradeStrategy",
            "without the operator: the image and config change only when you change them",
        );
    }
    let has_node_port = |port: &ExtraPort| port.node_port.is_some_and(|number| number != 0);
    if spec.ports.iter().any(has_node_port) {
        note(
            "ports",
            "on node ports: the collector's Services are of type ClusterIP, so `nodePort` is unused",
        );
    }
    if spec.args.contains_key("config") {
        note("args", "on --config: the config is `spec.config`");
    }
    if let Some(scaler) = &spec.autoscaler
        && *scaler != Autoscaler::default()
        && spec.autoscaler().is_none()
    {
        note("autoscaler", "without `maxReplicas`, or on a daemonset");
    }
    if spec.ingress.kind.is_some() && spec.mode == Mode::Sidecar {
        note("ingress", "on a sidecar, which has no Service");
    }
    if spec.ingress.kind.is_none() && given(&spec.ingress.hostname).is_some() {
        note("ingress", "without a `type`");
    }
    if !spec.target_allocator.enabled && spec.target_allocator.prometheus_cr.enabled {
        note("targetAllocator", "unless it is `enabled`");
    }
    let metrics = &spec.observability.metrics;
    if !metrics.enable_metrics && !metrics.extra_labels.is_empty() {
        note("observability", "on labels without `enableMetrics`");
    }
    if spec.mode == Mode::DaemonSet {
        // The operator writes `replicas: 1` and a default budget into every resource, so those are not worth a word.
        if spec.replicas.is_some_and(|count| count != 1) {
            note("replicas", "on a daemonset");
        }
        let budget = spec.pod_disruption_budget.as_ref();
        if budget.is_some_and(|budget| budget.min_available.is_some()) {
            note("podDisruptionBudget", "on a daemonset");
        }
    }
    for (field, mode) in [
        ("daemonSetUpdateStrategy", Mode::DaemonSet),
        ("deploymentUpdateStrategy", Mode::Deployment),
        ("persistentVolumeClaimRetentionPolicy", Mode::StatefulSet),
        ("podManagementPolicy", Mode::StatefulSet),
        ("serviceName", Mode::StatefulSet),
        ("volumeClaimTemplates", Mode::StatefulSet),
    ] {
        if says_something(written.get(field)) && spec.mode != mode {
            note(field, &format!("unless `mode` is {}", mode.name()));
        }
    }
    if spec.mode == Mode::Sidecar {
        for field in OF_A_POD_OF_ITS_OWN {
            if says_something(written.get(field)) {
                note(field, "on a sidecar, as the pod is the application's");
            }
        }
    }
}

/// An exported resource holds empty maps where nothing was written.
fn says_something(node: &Node) -> bool {
    let mut entries = node.entries();
    node.is_text_or_has_items()
        || node.to_json() == true
        || entries.any(|(_, inner)| !inner.is_null() && (!inner.is_map() || says_something(inner)))
}
