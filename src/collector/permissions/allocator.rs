//! What the Target Allocator needs besides the discovery of the scrape configs that it is handed.

use super::needs::{CLUSTER, Holder, Needs};
use crate::rbac::{FOLLOW, READ};

const MONITORS: [&str; 4] = [
    "servicemonitors.monitoring.coreos.com",
    "podmonitors.monitoring.coreos.com",
    "probes.monitoring.coreos.com",
    "scrapeconfigs.monitoring.coreos.com",
];

pub fn derive(needs: &mut Needs) {
    let definition = needs.collector.definition;
    let Some(allocator) = definition.spec.allocator() else {
        return;
    };
    let written = definition.written(&["targetAllocator"]);
    let home = needs.home();
    needs.holder = Holder::Allocator;
    needs.component = "targetAllocator".to_owned();
    needs
        .because(written, "finds the collector's pods")
        .grant(FOLLOW, &["pods"], &home);
    if !allocator.prometheus_cr.enabled {
        return;
    }
    let written = written.get("prometheusCR");
    let scope = needs.scope(written.get("allowNamespaces"));
    needs
        .because(written, "reads Prometheus monitors")
        .grant(FOLLOW, &MONITORS, &scope);
    if scope.is_empty() {
        needs.grant(FOLLOW, &["namespaces"], CLUSTER);
    }
    for namespace in &scope {
        // The API server authorizes a read of a Namespace within that namespace, so a Role will do.
        needs.grant_named(
            &["get"],
            "namespaces",
            Some(namespace),
            std::slice::from_ref(namespace),
        );
    }
    let targets = [
        "pods",
        "services",
        "endpoints",
        "endpointslices.discovery.k8s.io",
    ];
    needs
        .because(
            written,
            "discovers the targets of ServiceMonitors and PodMonitors",
        )
        .grant(FOLLOW, &targets, &scope);
    let secret_namespaces = written.get("secretNamespaces");
    let listed = needs.scope(secret_namespaces);
    let secrets_scope = if listed.is_empty() { home } else { listed };
    needs
        .because(
            secret_namespaces,
            "reads the credentials that monitors refer to",
        )
        .grant(READ, &["secrets"], &secrets_scope);
}
