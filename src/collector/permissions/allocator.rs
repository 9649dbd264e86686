//! What the Target Allocator needs besides the discovery of the scrape configs that it is handed.

use super::needs::{CLUSTER, Holder, Needs, Scope};
use super::prometheus;
use crate::definition::Node;
use crate::definition::allocator::PrometheusCr;
use crate::rbac::{FOLLOW, READ};

const MONITORS: [&str; 4] = [
    "servicemonitors.monitoring.coreos.com",
    "podmonitors.monitoring.coreos.com",
    "probes.monitoring.coreos.com",
    "scrapeconfigs.monitoring.coreos.com",
];

pub fn derive(needs: &mut Needs) {
    let definition = needs.collector.definition;
    let Some(allocator) = definition.own_allocator() else {
        return;
    };
    let written = definition.written(&["targetAllocator"]);
    let home = needs.home();
    needs.component = "targetAllocator".to_owned();
    // Only a `TargetAllocator` has these.
    prometheus::jobs(
        needs,
        definition.written(&["scrapeConfigs"]),
        Holder::Allocator,
    );
    needs.holder = Holder::Allocator;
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
    if allocator.prometheus_cr.selects_any() {
        needs.optional = true;
        for_some_monitors(needs, &allocator.prometheus_cr, written, &scope);
        needs.optional = false;
    }
}

/// The monitors are in the cluster and not in the repository, so this is what the selected kinds may ask for.
fn for_some_monitors(needs: &mut Needs, monitors: &PrometheusCr, written: &Node, scope: &Scope) {
    needs
        .because(
            written,
            "reads certificates that monitors keep in ConfigMaps",
        )
        .grant(&["get"], &["configmaps"], scope);

    let home = needs.home();
    let mut elsewhere = scope.to_vec();
    elsewhere.retain(|namespace| !home.contains(namespace));
    let stays_at_home = !scope.is_empty() && elsewhere.is_empty();
    if monitors.secret_namespaces.is_empty() && !stays_at_home {
        needs
            .because(written, "reads the Secrets of monitors in other namespaces")
            .grant(&["get"], &["secrets"], &elsewhere);
    }

    let has_scrape_configs = monitors.scrape_config_selector.is_some();
    let finds_pods =
        monitors.service_monitor_selector.is_some() || monitors.pod_monitor_selector.is_some();
    if finds_pods || has_scrape_configs {
        needs
            .because(written, "finds nodes and their metadata")
            .grant(FOLLOW, &["nodes"], CLUSTER);
    }
    if monitors.probe_selector.is_some() || has_scrape_configs {
        needs.because(written, "discovers Ingresses").grant(
            FOLLOW,
            &["ingresses.networking.k8s.io"],
            scope,
        );
    }
}

#[cfg(test)]
mod tests {
    use crate::compile::Unit;
    use crate::rbac::ceiling::{Ceiling, Switch};
    use crate::rbac::{granted_by, phrases};
    use crate::testing::{compile_with, config, definition};

    fn monitoring(settings: &str, ceiling: Option<Ceiling>) -> Unit {
        let spec = format!(
            "mode: statefulset, targetAllocator: {{enabled: true, prometheusCR: {{enabled: true, {settings}}}}}, {}",
            config("receivers: {prometheus: }")
        );
        let desired = compile_with(&[("c.yaml", &definition("c", &spec))], ceiling);
        let unit = Unit::clone(desired.units.values().next().unwrap());
        assert_eq!(unit.error(), None);
        unit
    }

    /// What the roles grant on the resources that only some monitors need.
    fn granted(unit: &Unit) -> String {
        let mut rights = Vec::new();
        for object in &unit.objects {
            let granted = granted_by(&object.body()).into_iter().flatten();
            rights.extend(granted.map(|(_, right)| right));
        }
        let wanted = ["configmaps", "ingresses", "nodes", "secrets"];
        rights.retain(|right| wanted.contains(&&*right.resource));
        let shown = phrases(&rights).join("; ").replace("list, watch", "LW");
        shown.replace(" cluster-wide", "")
    }

    fn left_out(unit: &Unit) -> Vec<&str> {
        let problems = unit.problems.iter();
        problems
            .filter(|problem| problem.name.as_deref() == Some("monitor-rights"))
            .map(|problem| problem.cause.as_str())
            .collect()
    }

    #[test]
    fn each_selected_kind_gets_what_its_monitors_may_need() {
        for (settings, want) in [
            ("", "get, LW secrets in ns"),
            (
                "serviceMonitorSelector: {}",
                "get configmaps; LW nodes; get secrets; LW secrets in ns",
            ),
            (
                "podMonitorSelector: {}, secretNamespaces: [a]",
                "get configmaps; LW nodes; get, LW secrets in a",
            ),
            (
                "probeSelector: {}, allowNamespaces: [ns]",
                "get configmaps in ns; LW ingresses.networking.k8s.io in ns; get, LW secrets in ns",
            ),
            (
                "scrapeConfigSelector: {}, allowNamespaces: [a]",
                "get configmaps in a; LW ingresses.networking.k8s.io in a; LW nodes; \
                 get secrets in a; get, LW secrets in ns",
            ),
        ] {
            assert_eq!(granted(&monitoring(settings, None)), want, "{settings}");
        }
    }

    #[test]
    fn a_right_over_the_ceiling_is_named_and_the_unit_applies_without_it() {
        for advisory in [false, true] {
            let ceiling = Ceiling {
                switches: [Switch::AllocatorSecrets].into(),
                advisory,
                ..Ceiling::default()
            };
            let unit = monitoring("serviceMonitorSelector: {}", Some(ceiling));
            let want = "get configmaps; LW nodes; get, LW secrets in ns";
            assert_eq!(granted(&unit), want);
            let warnings = left_out(&unit);
            assert_eq!(warnings.len(), 1);
            assert!(warnings[0].contains("get secrets cluster-wide"));
            assert!(format!("{:?}", unit.problems).contains("`secretNamespaces`"));
        }
    }

    #[test]
    fn a_confined_instance_goes_without_nodes() {
        let ceiling = Ceiling {
            switches: [Switch::AllocatorSecrets].into(),
            namespaces: vec!["ns".into()],
            ..Ceiling::default()
        };
        let settings = "podMonitorSelector: {}, allowNamespaces: [ns]";
        let unit = monitoring(settings, Some(ceiling));
        let want = "get configmaps in ns; get, LW secrets in ns";
        assert_eq!(granted(&unit), want);
        assert!(left_out(&unit)[0].contains("nodes cluster-wide"));
    }
}
