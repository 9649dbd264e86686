use super::*;
use crate::compile::Unit;
use crate::rbac::{self, ceiling::Ceiling};
use crate::testing::{config, definition, only_unit, unit};

fn rules(unit: &Unit, holder: Holder) -> String {
    assert_eq!(unit.error(), None);
    let grants = unit.grants.iter().filter(|grant| grant.holder == holder);
    let rights = rbac::by_namespace(grants.flat_map(|grant| &grant.rights));
    rbac::phrases(rights.into_values().flatten())
        .join("; ")
        .replace("list, watch", "LW")
        .replace(" cluster-wide", "")
}

fn reports(unit: &Unit, words: &str) -> bool {
    unit.problems
        .iter()
        .any(|problem| problem.cause.contains(words))
}

fn job(settings: &str) -> String {
    format!("receivers: {{prometheus/x: {{config: {{scrape_configs: [{{{settings}}}]}}}}}}")
}

fn discovery(settings: &str) -> String {
    job(&format!("kubernetes_sd_configs: [{{{settings}}}]"))
}

#[test]
fn each_setting_derives_its_rights_and_no_others() {
    let token = "bearer_token_file: /var/run/secrets/kubernetes.io/serviceaccount/token";
    let attributes = |settings: &str| format!("processors: {{k8sattributes: {{{settings}}}}}");
    let kubelet = |settings: &str| {
        format!("receivers: {{kubeletstats: {{auth_type: serviceAccount, {settings}}}}}")
    };
    let objects = |entry: &str| format!("receivers: {{k8s_objects: {{objects: [{{{entry}}}]}}}}");
    let detector = |settings: &str| format!("processors: {{resourcedetection: {{{settings}}}}}");
    let cases = [
        (discovery("role: pod"), "LW pods"),
        (discovery("role: pod, namespaces: {names: [a], own_namespace: true}"), "LW pods in a; LW pods in ns"),
        (
            discovery("role: endpointslice, namespaces: {names: [a]}"),
            "LW endpointslices.discovery.k8s.io in a; LW pods in a; LW services in a",
        ),
        (discovery("role: node, namespaces: {names: [a]}"), "LW nodes"),
        (
            discovery("role: ingress, attach_metadata: {node: true, namespace: true}"),
            "LW ingresses.networking.k8s.io; LW namespaces",
        ),
        (
            discovery("role: pod, namespaces: {names: [a]}, attach_metadata: {node: true, cronjob: true}"),
            "LW jobs.batch in a; LW nodes; LW pods in a",
        ),
        (discovery("role: pod, api_server: 'https://other'"), ""),
        (discovery("role: pod, kubeconfig_file: /k"), ""),
        (discovery(&format!("role: service, api_server: 'https://kubernetes.default', {token}")), "LW services"),
        (job(&format!("{token}, kubernetes_sd_configs: [{{role: node}}]")), "LW nodes; get nodes/metrics"),
        (job(&format!("{token}, static_configs: [{{targets: ['kubernetes.default:443']}}]")), "get /metrics"),
        (
            job(&format!(
                "{token}, relabel_configs: [{{target_label: __metrics_path__, replacement: '/api/v1/nodes/$$1/proxy/metrics'}}]"
            )),
            "get nodes/proxy",
        ),
        (job("static_configs: [{targets: ['node:10250']}]"), ""),
        (
            job(&format!(
                "{token}, kubernetes_sd_configs: [{{role: node}}], relabel_configs: [{{target_label: __address__, replacement: $$1}}]"
            )),
            "LW nodes; get nodes/metrics",
        ),
        (job(&format!("{token}, relabel_configs: [{{action: keep, regex: kubelet}}]")), "get nodes/metrics"),
        (attributes(""), "LW pods"),
        (attributes("passthrough: true"), ""),
        (attributes("auth_type: kubeConfig"), ""),
        (
            attributes("filter: {namespace: a}, extract: {metadata: [k8s.deployment.uid, k8s.node.name]}"),
            "LW pods in a; LW replicasets.apps in a",
        ),
        (attributes("extract: {metadata: [k8s.cluster.uid]}"), "LW namespaces named kube-system; LW pods"),
        (
            attributes(
                "extract: {metadata: [k8s.cluster.uid], labels: [{from: namespace}], annotations: [{from: node}]}",
            ),
            "LW namespaces; LW nodes; LW pods",
        ),
        ("receivers: {kubelet_stats: {}}".to_owned(), ""),
        (kubelet(""), "get nodes/stats"),
        (kubelet("metrics: {k8s.pod.cpu_limit_utilization: {enabled: true}}"), "get nodes/pods; get nodes/stats"),
        (
            kubelet("k8s_api_config: {}, metrics: {k8s.pod.cpu.node.utilization: {enabled: true}}"),
            "LW nodes; get nodes/stats",
        ),
        (
            kubelet("k8s_api_config: {}, extra_metadata_labels: [k8s.volume.type], metric_groups: [volume]"),
            "get nodes/pods; get nodes/stats; get persistentvolumeclaims; get persistentvolumes",
        ),
        (objects("name: deployments"), "list deployments.apps"),
        (objects("name: events, group: events.k8s.io, mode: watch, namespaces: [a]"), "LW events.events.k8s.io in a"),
        (objects("name: nodes, namespaces: [a]"), "list nodes"),
        (
            objects("name: services, group: serving.knative.dev, exclude_namespaces: [{regexp: a}]"),
            "list namespaces; list services.serving.knative.dev",
        ),
        ("receivers: {k8s_events: {namespaces: [a]}}".to_owned(), "LW events in a"),
        ("extensions: {k8s_observer: {observe_nodes: true, namespaces: [a]}}".to_owned(), "LW nodes; LW pods in a"),
        ("extensions: {k8s_observer: {observe_pods: false, observe_services: true}}".to_owned(), "LW services"),
        (
            "extensions: {k8s_leader_elector: {lease_name: l, lease_namespace: a}}".to_owned(),
            "create leases.coordination.k8s.io in a; get, update leases.coordination.k8s.io named l in a",
        ),
        (
            "receivers: {receiver_creator: {receivers: {kubeletstats/a: {config: {auth_type: serviceAccount}}}}}"
                .to_owned(),
            "get nodes/stats",
        ),
        (detector("detectors: [env, k8snode]"), "get namespaces named kube-system; get nodes"),
        (
            detector("detectors: [k8s_api], k8s_api: {resource_attributes: {k8s.cluster.uid: {enabled: false}}}"),
            "get nodes",
        ),
        (
            detector("detectors: [kubeadm]"),
            "get configmaps named kubeadm-config in kube-system; get namespaces named kube-system",
        ),
        (detector("detectors: [openshift, eks]"), "get infrastructures.config.openshift.io/status named cluster"),
        (
            "exporters: {loadbalancing: {resolver: {k8s: {service: b.a.svc}}}}".to_owned(),
            "LW endpointslices.discovery.k8s.io in a",
        ),
        ("exporters: {load_balancing: {resolver: {dns: {hostname: b}}}}".to_owned(), ""),
        ("exporters: {datadog: {}}".to_owned(), "get pods in ns"),
    ];
    for (components, want) in cases {
        assert_eq!(
            rules(&unit("", &components), Holder::Collector),
            want,
            "{components}"
        );
    }
}

#[test]
fn the_cluster_receiver_drops_cluster_kinds_when_it_keeps_to_namespaces() {
    let whole = rules(
        &unit(
            "",
            "receivers: {k8s_cluster: {distribution: openshift, metadata_exporters: [nop]}}",
        ),
        Holder::Collector,
    );
    for part in [
        "LW nodes",
        "LW persistentvolumes",
        "LW clusterresourcequotas",
    ] {
        assert!(whole.contains(part), "{whole}");
    }
    let scoped = rules(
        &unit(
            "",
            "receivers: {k8s_cluster: {namespaces: [a], distribution: openshift}}",
        ),
        Holder::Collector,
    );
    assert_eq!(scoped.split("; ").count(), 11, "{scoped}");
    assert_eq!(scoped.matches(" in a").count(), 11, "{scoped}");
}

#[test]
fn the_default_ceiling_admits_every_component_at_its_defaults() {
    let components = "receivers: {k8s_cluster: , k8s_events: , awscontainerinsightreceiver: }, processors: {k8s_attributes: }, extensions: {k8s_observer: }";
    let unit = unit("", components);
    let rights = unit.grants.iter().flat_map(|grant| &grant.rights);
    let refused: Vec<_> = rights
        .filter_map(|right| Ceiling::default().advice(std::slice::from_ref(right), None))
        .flat_map(|advice| advice.flags())
        .collect();
    // Container Insights' lock is the exception: it writes ConfigMaps and Events.
    assert_eq!(
        refused,
        [
            "create:configmaps",
            "create:events",
            "update:configmaps=otel-container-insight-clusterleader"
        ]
        .map(|rule| format!("--allow-rule {rule}@ns"))
    );
}

#[test]
fn variables_are_resolved_or_the_assumption_is_told() {
    let components = discovery("role: pod, namespaces: {names: ['${env:NS}']}");
    for (env, want, is_assumed) in [
        ("{name: NS, value: a}", "LW pods in a", false),
        (
            "{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}",
            "LW pods in ns",
            false,
        ),
        (
            "{name: NS, valueFrom: {configMapKeyRef: {name: c, key: k}}}",
            "LW pods",
            true,
        ),
    ] {
        let unit = unit(&format!("env: [{env}],"), &components);
        assert_eq!(rules(&unit, Holder::Collector), want);
        assert_eq!(reports(&unit, "granted in every namespace"), is_assumed);
    }
}

#[test]
fn needs_follow_the_images_tag() {
    let components = "processors: {k8sattributes: }, exporters: {loadbalancing: {resolver: {k8s: {service: b}}}}";
    for (tag, want) in [
        (
            "0.120.0",
            "LW endpoints in ns; LW pods; LW replicasets.apps",
        ),
        (
            "0.160.0",
            "LW endpointslices.discovery.k8s.io in ns; LW pods",
        ),
        (
            "latest",
            "LW endpoints in ns; LW endpointslices.discovery.k8s.io in ns; LW pods; LW replicasets.apps",
        ),
    ] {
        let unit = unit(&format!("image: 'c:{tag}',"), components);
        assert_eq!(rules(&unit, Holder::Collector), want);
        assert_eq!(reports(&unit, "no collector version"), tag == "latest");
    }
}

#[test]
fn nothing_is_derived_for_an_unused_component_or_when_it_is_turned_off() {
    let used = definition("c", &config("receivers: {k8s_events: , otlp: }"));
    assert_eq!(rules(&only_unit(&used), Holder::Collector), "LW events");
    assert_eq!(
        rules(
            &only_unit(&used.replace(r#"["k8s_events","#, "[")),
            Holder::Collector
        ),
        ""
    );
    let off = used.replace(
        "namespace: ns",
        "namespace: ns, annotations: {otelsync/derive-rbac: 'false'}",
    );
    assert_eq!(rules(&only_unit(&off), Holder::Collector), "");
}

#[test]
fn discovery_moves_to_the_allocator_and_scraping_stays() {
    let token =
        "authorization: {credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token}";
    let components = job(&format!("{token}, kubernetes_sd_configs: [{{role: node}}]"))
        .replace("prometheus/x", "prometheus");
    let plain = unit(
        "mode: statefulset, targetAllocator: {enabled: true},",
        &components,
    );
    assert_eq!(rules(&plain, Holder::Collector), "get nodes/metrics");
    assert_eq!(rules(&plain, Holder::Allocator), "LW nodes; LW pods in ns");
    let monitors = unit(
        "mode: statefulset, targetAllocator: {enabled: true, prometheusCR: {enabled: true, allowNamespaces: [a]}},",
        &components,
    );
    let rules = rules(&monitors, Holder::Allocator);
    for part in [
        "LW probes.monitoring.coreos.com in a",
        "get namespaces named a in a",
        "get, LW secrets in ns",
    ] {
        assert!(rules.contains(part), "{rules}");
    }
}

#[test]
fn rights_follow_joined_keys_and_variables_that_are_seen() {
    let observer = "{observe_pods: true, namespaces: [a]}";
    let service = "service: {extensions: [k8s_observer]}";
    let rules_of = |spec: String| rules(&only_unit(&definition("c", &spec)), Holder::Collector);
    let plain = rules_of(format!(
        "config: {{extensions: {{k8s_observer: {observer}}}, {service}}}"
    ));
    assert!(plain.contains("pods in a"), "{plain}");
    let by_variable = format!("env: [{{name: O, value: '{observer}'}}]");
    for spec in [
        format!("config: {{'extensions::k8s_observer': {observer}, {service}}}"),
        format!("{by_variable}, config: {{extensions: {{k8s_observer: '${{O}}'}}, {service}}}"),
    ] {
        assert_eq!(rules_of(spec), plain);
    }
}

#[test]
fn jobs_in_a_variable_give_rights_to_whoever_runs_them() {
    let jobs = "[{job_name: a, kubernetes_sd_configs: [{role: ingress}]}]";
    for (value, config, holder) in [
        (
            jobs.to_owned(),
            "{scrape_configs: '${J}'}",
            Holder::Allocator,
        ),
        (
            format!("{{scrape_configs: {jobs}}}"),
            "'${J}'",
            Holder::Collector,
        ),
    ] {
        let spec = format!(
            "mode: statefulset, env: [{{name: J, value: '{value}'}}], \
             targetAllocator: {{enabled: true, prometheusCR: {{enabled: true}}}},"
        );
        let receiver = format!("receivers: {{prometheus: {{config: {config}}}}}");
        let rules = rules(&unit(&spec, &receiver), holder);
        assert!(rules.contains("LW ingresses"), "{config}: {rules}");
    }
}
