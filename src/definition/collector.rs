//! An `OpenTelemetryCollector`, read and checked against the rules of its format.

use super::allocator::Strategy;
use super::node::Node;
use super::spec::{Autoscaler, IngressType, Labels, Mode, RuleType, Spec, UpgradeStrategy, given};
use super::{header, pod_checks, typed, v1alpha1};
use crate::object::names;
use crate::problem::{Position, Problem};

#[derive(Debug)]
pub struct Definition {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub annotations: Labels,
    pub spec: Spec,
    pub config: Node,
    written_spec: Node,
}

impl Definition {
    /// A part of `spec` as it is written.
    pub fn written(&self, path: &[&str]) -> &Node {
        self.written_spec.dig(path)
    }

    /// Where a part of `spec` is written.
    pub fn locate(&self, path: &[&str]) -> Position {
        self.written_spec.locate(path)
    }
}

pub fn read(
    namespace: &str,
    name: &str,
    mut document: Node,
    source: &[u8],
    problems: &mut Vec<Problem>,
) -> Option<Definition> {
    let (labels, annotations) = header::labels_and_annotations(&document, problems);
    let top_level = ["apiVersion", "kind", "metadata", "spec"];
    for (field, node) in document
        .entries()
        .filter(|(field, _)| !top_level.contains(field))
    {
        let unknown = Problem::error(format!("unknown field `{field}`")).at(node.at);
        problems.push(unknown.suggest(field, top_level, "move it under `spec` or `metadata`"));
    }
    let Some(mut written_spec) = document.take("spec").filter(Node::is_map) else {
        problems.push(
            Problem::error("`spec` is missing or is not a map")
                .fix("add it, with a `config`")
                .at(document.at),
        );
        return None;
    };
    if document.get("apiVersion").text() == Some(header::V1ALPHA1) {
        v1alpha1::convert(&mut written_spec, source)
            .map_err(|problem| problems.push(problem))
            .ok()?;
    }
    let config = written_spec.take("config").unwrap_or(Node {
        at: written_spec.at,
        ..Node::default()
    });
    if config.text().is_some() {
        let fix = format!(
            "remove the `|` after it, or use apiVersion {}",
            header::V1ALPHA1
        );
        problems.push(
            Problem::error("in v1beta1, `spec.config` is a map and not text")
                .fix(fix)
                .at(config.at),
        );
    } else if !config.is_map() {
        problems.push(
            Problem::error("`spec.config` is missing")
                .fix("add the collector's config")
                .at(config.at),
        );
    }
    let spec = typed::read(&written_spec, "spec", problems)?;
    let (namespace, name) = (namespace.to_owned(), name.to_owned());
    let definition = Definition {
        namespace,
        name,
        labels,
        annotations,
        spec,
        config,
        written_spec,
    };
    check_values(&definition, problems);
    pod_checks::check(&definition.spec, &definition.written_spec, problems);
    check_allocator(&definition, problems);
    note_idle_fields(&definition, problems);
    definition.config.is_map().then_some(definition)
}

pub fn needs_operator(what: &str) -> Problem {
    Problem::error(format!("{what} needs the OpenTelemetry Operator"))
        .fix("apply it with the operator, and name its file in .otelsyncignore")
}

fn check_values(definition: &Definition, problems: &mut Vec<Problem>) {
    let (spec, written) = (&definition.spec, &definition.written_spec);
    let mut refuse =
        |path: &[&str], problem: Problem| problems.push(problem.at(written.locate(path)));
    if spec.mode == Mode::Sidecar {
        refuse(&["mode"], needs_operator("`mode: sidecar`"));
    }
    for path in [
        &["serviceAccount"][..],
        &["targetAllocator", "serviceAccount"],
    ] {
        if let Some(account) = written
            .dig(path)
            .text()
            .filter(|name| !name.is_empty() && !names::is_subdomain(name))
        {
            refuse(path, header::invalid_name("ServiceAccount name", account));
        }
    }
    if given(&spec.image)
        .is_some_and(|image| image.contains(char::is_whitespace) || image.ends_with(':'))
    {
        refuse(
            &["image"],
            Problem::error("`spec.image` is not an image reference").fix("write REPOSITORY:TAG"),
        );
    }
    for (index, port) in spec.ports.iter().enumerate() {
        let (path, earlier) = (["ports", &index.to_string()], &spec.ports[..index]);
        if let Some(name) = given(&port.name).filter(|name| !names::is_port_name(name)) {
            let fix = "use at most 15 lower-case letters, digits and single `-`, with at least one letter";
            refuse(
                &path,
                Problem::error(format!("`{name}` is not a valid port name")).fix(fix),
            );
        } else if earlier
            .iter()
            .any(|other| given(&other.name).is_some() && other.name == port.name)
        {
            refuse(
                &path,
                Problem::error("two entries of `spec.ports` have one name").fix("rename one"),
            );
        } else if earlier
            .iter()
            .any(|other| (other.port, other.protocol) == (port.port, port.protocol))
        {
            refuse(
                &path,
                Problem::error(format!("`spec.ports` lists {} twice", port.port)).fix("remove one"),
            );
        }
    }
    if let Some(scaler) = spec
        .autoscaler()
        .filter(|scaler| scaler.min_replicas.or(spec.replicas) > scaler.max_replicas)
    {
        let cause = format!(
            "the autoscaler's minimum is above its maximum of {}",
            scaler.max_replicas.unwrap_or(0)
        );
        refuse(
            &["autoscaler"],
            Problem::error(cause).fix("raise `maxReplicas`"),
        );
    }
    if spec
        .pod_disruption_budget
        .as_ref()
        .is_some_and(|b| b.max_unavailable.is_some() && b.min_available.is_some())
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
        refuse(
            &["ingress"],
            Problem::error("`ruleType: subdomain` has no hostname to extend").fix("set `hostname`"),
        );
    }
    problems.extend(header::check_keys(written.get("podAnnotations")));
    problems.extend(header::check_labels(written.dig(&[
        "observability",
        "metrics",
        "extraLabels",
    ])));
}

fn check_allocator(definition: &Definition, problems: &mut Vec<Problem>) {
    let Some(allocator) = definition.spec.allocator() else {
        return;
    };
    let mut refuse = |field: &str, cause: &str, fix: &str| {
        problems.push(
            Problem::error(cause)
                .fix(fix)
                .at(definition.locate(&["targetAllocator", field])),
        );
    };
    let mode = definition.spec.mode;
    if mode == Mode::Deployment {
        refuse(
            "enabled",
            "the Target Allocator doesn't work with `mode: deployment`",
            "use statefulset or daemonset",
        );
    } else if (mode == Mode::DaemonSet) != (allocator.allocation_strategy == Strategy::PerNode) {
        let cause = "`allocationStrategy: per-node` and `mode: daemonset` work only together";
        refuse("allocationStrategy", cause, "set both or neither");
    }
    if definition
        .config
        .get("receivers")
        .entry("prometheus")
        .is_none()
    {
        refuse(
            "enabled",
            "the Target Allocator has no receiver to serve",
            "add a receiver named `prometheus`",
        );
    }
    let monitors = &allocator.prometheus_cr;
    if !monitors.allow_namespaces.is_empty() && !monitors.deny_namespaces.is_empty() {
        refuse(
            "prometheusCR",
            "`allowNamespaces` and `denyNamespaces` exclude each other",
            "keep one",
        );
    }
    let tls = &allocator.mtls.tls;
    let authority = tls.certificate_authority_certificate.as_ref();
    let complete = tls.client_certificate.is_some()
        && tls.server_certificate.is_some()
        && authority
            .is_some_and(|authority| authority.secret.is_some() != authority.config_map.is_some());
    if allocator.mtls.enabled && !allocator.mtls.uses_cert_manager() && !complete {
        let fix = "set the server's, the client's and one authority's under `mtls.tls`";
        refuse("mtls", "mTLS without cert-manager lacks a certificate", fix);
    }
}

/// Fields that are accepted, as the operator's files hold them, but that change nothing here.
fn note_idle_fields(definition: &Definition, problems: &mut Vec<Problem>) {
    let (spec, written) = (&definition.spec, &definition.written_spec);
    let mut note = |field: &str, why: &str| {
        let problem =
            Problem::warning(format!("`spec.{field}` has no effect {why}")).fix("remove it");
        problems.push(problem.at(written.locate(&[field])));
    };
    if spec.upgrade_strategy == Some(UpgradeStrategy::Automatic) {
        note(
            "upgradeStrategy",
            "without the operator: the image and config change only when you change them",
        );
    }
    if spec
        .ports
        .iter()
        .any(|port| port.node_port.is_some_and(|number| number != 0))
    {
        note(
            "ports",
            "on node ports: the collector's Services are of type ClusterIP, so `nodePort` is unused",
        );
    }
    if spec.args.contains_key("config") {
        note("args", "on --config: the config is `spec.config`");
    }
    if spec
        .autoscaler
        .as_ref()
        .is_some_and(|scaler| *scaler != Autoscaler::default())
        && spec.autoscaler().is_none()
    {
        note("autoscaler", "without `maxReplicas`, or on a daemonset");
    }
    let metrics = &spec.observability.metrics;
    let is_daemon_set = spec.mode == Mode::DaemonSet;
    // The operator writes `replicas: 1` and a default budget into every resource, so those are not worth a word.
    let has_own_budget = spec
        .pod_disruption_budget
        .as_ref()
        .is_some_and(|budget| budget.min_available.is_some());
    for (field, is_idle, why) in [
        (
            "ingress",
            spec.ingress.kind.is_none() && given(&spec.ingress.hostname).is_some(),
            "without a `type`",
        ),
        (
            "targetAllocator",
            !spec.target_allocator.enabled && spec.target_allocator.prometheus_cr.enabled,
            "unless it is `enabled`",
        ),
        (
            "observability",
            !metrics.enable_metrics && !metrics.extra_labels.is_empty(),
            "on labels without `enableMetrics`",
        ),
        (
            "replicas",
            is_daemon_set && spec.replicas.is_some_and(|count| count != 1),
            "on a daemonset",
        ),
        (
            "podDisruptionBudget",
            is_daemon_set && has_own_budget,
            "on a daemonset",
        ),
    ] {
        if is_idle {
            note(field, why);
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
        let node = written.get(field);
        let is_set =
            node.text().is_some() || node.entries().next().is_some() || !node.items().is_empty();
        if is_set && spec.mode != mode {
            note(field, &format!("unless `mode` is {}", mode.name()));
        }
    }
}
