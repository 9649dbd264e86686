//! What Prometheus scrape configs need: to discover their targets, and to be let in by them.

use super::needs::{CLUSTER, ENDPOINT_SLICES, Holder, Needs};
use crate::definition::Node;
use crate::rbac::FOLLOW;

const POD_TOKEN: &str = "/run/secrets/kubernetes.io/serviceaccount/token";

/// Each discovery role with the resources that it follows.
const ROLES: [(&str, &[&str]); 6] = [
    ("pod", &["pods"]),
    ("service", &["services"]),
    ("endpoints", &["endpoints", "services", "pods"]),
    ("endpointslice", &[ENDPOINT_SLICES, "services", "pods"]),
    ("ingress", &["ingresses.networking.k8s.io"]),
    ("node", &["nodes"]),
];

pub fn receiver(needs: &mut Needs, settings: &Node) {
    let is_allocated =
        needs.collector.definition.spec.allocator().is_some() && needs.component == "prometheus";
    let config = settings.get("config");
    let jobs = config.get("scrape_configs");
    let elsewhere = [config, jobs, config.get("scrape_config_files")];
    if let Some(hidden) = elsewhere
        .iter()
        .enumerate()
        .find(|(index, node)| node.text().is_some() || *index == 2 && !node.is_null())
    {
        let cause = format!(
            "the scrape configs of `{}` come from elsewhere, so no rights are derived for them",
            needs.component
        );
        needs.warn(
            hidden.1,
            cause,
            "write them here, or add a role and a binding beside the definition",
        );
    }
    for job in jobs.items() {
        needs.holder = if is_allocated {
            Holder::Allocator
        } else {
            Holder::Collector
        };
        for discovery in job.get("kubernetes_sd_configs").items() {
            discover(needs, discovery);
        }
        needs.holder = Holder::Collector;
        scrape(needs, job);
    }
}

/// The setting by which a client sends the pod's own token, if it does.
fn pod_token<'a>(needs: &Needs, client: &'a Node) -> Option<&'a Node> {
    [
        client.get("bearer_token_file"),
        client.dig(&["authorization", "credentials_file"]),
    ]
    .into_iter()
    .find(|file| {
        needs
            .collector
            .env
            .scalar(file)
            .is_some_and(|path| path.ends_with(POD_TOKEN))
    })
}

fn discover(needs: &mut Needs, discovery: &Node) {
    let is_set = |key| {
        discovery
            .get(key)
            .text()
            .is_some_and(|text| !text.is_empty())
    };
    if is_set("kubeconfig_file") || (is_set("api_server") && pod_token(needs, discovery).is_none())
    {
        return;
    }
    let written = discovery.get("role");
    let role = needs
        .text(written, "it is taken as pod")
        .unwrap_or("pod".to_owned());
    let Some((_, resources)) = ROLES.iter().find(|(name, _)| *name == role) else {
        return needs.warn(
            written,
            format!("`{role}` is no discovery role"),
            "use pod, service, endpoints, endpointslice, ingress or node",
        );
    };
    if role == "node" {
        needs
            .because(written, "discovers targets")
            .grant(FOLLOW, resources, CLUSTER);
        return;
    }
    let names = discovery.dig(&["namespaces", "names"]);
    let mut scope = needs.scope(names);
    let is_unknown = scope.is_empty() && !(names.items().is_empty() && names.text().is_none());
    if needs.switch(
        discovery.dig(&["namespaces", "own_namespace"]),
        false,
        !scope.is_empty(),
    ) && !is_unknown
    {
        scope.extend(needs.home());
    }
    needs
        .because(written, "discovers targets")
        .grant(FOLLOW, resources, &scope);

    let finds_pods = resources.contains(&"pods");
    for (key, applies, target, scope) in [
        ("namespace", true, "namespaces", CLUSTER),
        ("node", finds_pods, "nodes", CLUSTER),
        ("deployment", finds_pods, "replicasets.apps", &scope),
        ("job", finds_pods, "jobs.batch", &scope),
        ("cronjob", finds_pods, "jobs.batch", &scope),
    ] {
        let setting = discovery.dig(&["attach_metadata", key]);
        if applies && needs.is_on(setting) {
            needs
                .because(setting, "attaches metadata to targets")
                .grant(FOLLOW, &[target], scope);
        }
    }
}

/// Only a scrape that sends the pod's token is authorized by RBAC.
fn scrape(needs: &mut Needs, job: &Node) {
    let Some(token) = pod_token(needs, job) else {
        return;
    };
    let env = &needs.collector.env;
    let relabelled = |label: &str| {
        let rules = job.get("relabel_configs").items().iter().rev();
        rules
            .filter(|rule| rule.get("target_label").text() == Some(label))
            .find_map(|rule| env.scalar(rule.get("replacement")))
    };
    let path = relabelled("__metrics_path__")
        .or(env.scalar(job.get("metrics_path")))
        .unwrap_or("/metrics".to_owned());
    let targets = job
        .get("static_configs")
        .items()
        .iter()
        .flat_map(|config| config.get("targets").items());
    let addresses: Vec<_> = targets
        .filter_map(|target| env.scalar(target))
        .chain(relabelled("__address__"))
        .collect();
    let finds_nodes = job
        .get("kubernetes_sd_configs")
        .items()
        .iter()
        .any(|sd| sd.get("role").text() == Some("node"));
    let keeps_kubelets = |rule: &Node| {
        rule.get("action").text() == Some("keep")
            && rule
                .get("regex")
                .text()
                .is_some_and(|regex| regex.contains("kubelet"))
    };
    let is_kubelet = addresses.iter().any(|address| address.ends_with(":10250"))
        || (finds_nodes
            && addresses
                .iter()
                .all(|address| address.starts_with('$') && !address.contains(':')))
        || job
            .get("relabel_configs")
            .items()
            .iter()
            .any(keeps_kubelets)
        || ["/metrics/cadvisor", "/metrics/resource", "/metrics/probes"].contains(&path.as_str());

    let target = match path.as_str() {
        path if path.starts_with("/api/v1/nodes/") => "nodes/proxy",
        path if path.starts_with("/api/v1/") && path.contains("/pods/") => "pods/proxy",
        path if path.starts_with("/api/v1/") && path.contains("/services/") => "services/proxy",
        path if is_kubelet && path.starts_with("/stats") => "nodes/stats",
        path if is_kubelet && path.starts_with("/pods") => "nodes/pods",
        _ if is_kubelet => "nodes/metrics",
        "/metrics" => "/metrics",
        "/metrics/slis" => "/metrics/slis",
        path => {
            let cause =
                format!("no right is derived for a scrape of `{path}` with the pod's token");
            return needs.warn(
                token,
                cause,
                "if its target asks Kubernetes, add a role and a binding beside the definition",
            );
        }
    };
    needs
        .because(token, "scrapes with the pod's token")
        .grant(&["get"], &[target], CLUSTER);
}
