//! What Prometheus scrape configs need: to discover their targets, and to be let in by them.

use super::needs::{CLUSTER, ENDPOINT_SLICES, Holder, Needs};
use crate::collector::env::Env;
use crate::definition::Node;
use crate::rbac::FOLLOW;

const POD_TOKEN: &str = "/run/secrets/kubernetes.io/serviceaccount/token";

/// Paths that only a kubelet serves.
const KUBELET_PATHS: [&str; 3] = ["/metrics/cadvisor", "/metrics/resource", "/metrics/probes"];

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
    let definition = needs.collector.definition;
    // The allocator is handed only the jobs under this very key.
    let handed = definition
        .config
        .dig(&["receivers", "prometheus", "config", "scrape_configs"]);
    let is_allocated = definition.spec.allocator().is_some()
        && needs.component == "prometheus"
        && !handed.is_null();
    let config = settings.get("config");
    if let Some(setting) = external_jobs(config) {
        let cause = format!(
            "the scrape configs of `{}` come from elsewhere, so no rights are derived for them",
            needs.component
        );
        let fix = "write them here, or add a role and a binding beside the definition";
        needs.warn(setting, cause, fix);
    }
    let discoverer = if is_allocated {
        Holder::Allocator
    } else {
        Holder::Collector
    };
    jobs(needs, config.get("scrape_configs"), discoverer);
}

pub fn jobs(needs: &mut Needs, jobs: &Node, discoverer: Holder) {
    for job in jobs.items() {
        needs.holder = discoverer;
        for discovery in job.get("kubernetes_sd_configs").items() {
            discover(needs, discovery);
        }
        needs.holder = Holder::Collector;
        scrape(needs, job);
    }
}

/// The setting by which the receiver gets jobs that the definition doesn't spell out, if there is one.
fn external_jobs(config: &Node) -> Option<&Node> {
    let jobs = config.get("scrape_configs");
    let files = config.get("scrape_config_files");
    if config.text().is_some() {
        Some(config)
    } else if jobs.text().is_some() {
        Some(jobs)
    } else if !files.is_null() {
        Some(files)
    } else {
        None
    }
}

/// The setting by which a client sends the pod's own token, if it does.
fn pod_token<'a>(needs: &Needs, client: &'a Node) -> Option<&'a Node> {
    let settings = [
        client.get("bearer_token_file"),
        client.dig(&["authorization", "credentials_file"]),
    ];
    settings.into_iter().find(|setting| {
        let file = needs.collector.env.scalar(setting);
        file.is_some_and(|file| file.ends_with(POD_TOKEN))
    })
}

fn discover(needs: &mut Needs, discovery: &Node) {
    let is_set = |key| !discovery.get(key).text().unwrap_or_default().is_empty();
    if is_set("kubeconfig_file") || (is_set("api_server") && pod_token(needs, discovery).is_none())
    {
        return;
    }
    let written = discovery.get("role");
    let role = needs
        .text(written, "it is taken as pod")
        .unwrap_or("pod".to_owned());
    let Some((_, resources)) = ROLES.iter().find(|(name, _)| *name == role) else {
        let cause = format!("`{role}` is no discovery role");
        let fix = "use pod, service, endpoints, endpointslice, ingress or node";
        needs.warn(written, cause, fix);
        return;
    };
    if role == "node" {
        needs
            .because(written, "discovers targets")
            .grant(FOLLOW, resources, CLUSTER);
        return;
    }
    let names = discovery.dig(&["namespaces", "names"]);
    let mut scope = needs.scope(names);
    let is_unknown = scope.is_empty() && names.is_text_or_has_items();
    let own_namespace = discovery.dig(&["namespaces", "own_namespace"]);
    // It widens a list of names, but narrows the whole cluster.
    let adds_home = needs.switch(own_namespace, false, !scope.is_empty());
    if adds_home && !is_unknown {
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
    let path = relabelled(env, job, "__metrics_path__")
        .or(env.scalar(job.get("metrics_path")))
        .unwrap_or("/metrics".to_owned());
    let is_kubelet = KUBELET_PATHS.contains(&path.as_str()) || targets_kubelets(env, job);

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
            let fix =
                "if its target asks Kubernetes, add a role and a binding beside the definition";
            needs.warn(token, cause, fix);
            return;
        }
    };
    needs
        .because(token, "scrapes with the pod's token")
        .grant(&["get"], &[target], CLUSTER);
}

/// The value that the job's last rule for `label` gives it.
fn relabelled(env: &Env, job: &Node, label: &str) -> Option<String> {
    let last_first = job.get("relabel_configs").items().iter().rev();
    last_first
        .filter(|rule| rule.get("target_label").text() == Some(label))
        .find_map(|rule| env.scalar(rule.get("replacement")))
}

/// Whether the job's addresses, discovery or relabelling show that it scrapes kubelets.
fn targets_kubelets(env: &Env, job: &Node) -> bool {
    let mut addresses = Vec::from_iter(relabelled(env, job, "__address__"));
    for config in job.get("static_configs").items() {
        let targets = config.get("targets").items();
        addresses.extend(targets.iter().filter_map(|target| env.scalar(target)));
    }
    if addresses.iter().any(|address| address.ends_with(":10250")) {
        return true;
    }

    // A discovered node's address is its kubelet's, unless a rule sets another host or port.
    let finds_nodes = |discovery: &Node| discovery.get("role").text() == Some("node");
    let keeps_address = |address: &String| address.starts_with('$') && !address.contains(':');
    let discoveries = job.get("kubernetes_sd_configs").items();
    if discoveries.iter().any(finds_nodes) && addresses.iter().all(keeps_address) {
        return true;
    }

    job.get("relabel_configs").items().iter().any(|rule| {
        let regex = rule.get("regex").text().unwrap_or_default();
        rule.get("action").text() == Some("keep") && regex.contains("kubelet")
    })
}
