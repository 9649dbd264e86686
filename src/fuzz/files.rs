//! A repository's files, from their text to the objects that are rendered.

use crate::clusters::{self, Parsed};
use crate::compile::{Desired, Unit};
use crate::definition::yaml::{self, Dialect};
use crate::object::{names, to_yaml};
use crate::problem::Problem;
use crate::rbac::ceiling::Ceiling;
use crate::testing::{compile_with, problems};

const EVERYTHING: &str = "\
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: a, namespace: ns, labels: {team: a}, annotations: {otelsync/silence: localhost}}
spec:
  mode: statefulset
  image: otel/opentelemetry-collector-contrib:0.158.0
  args: {feature-gates: a}
  env: [{name: A, value: '4000'}, {name: B, value: $(A)}, {name: C, valueFrom: {secretKeyRef: {name: s, key: a}}}]
  ports: [{name: extra, port: 9000, targetPort: 9001, protocol: UDP}]
  volumes: [{name: v, emptyDir: {}}]
  volumeMounts: [{name: v, mountPath: /v}]
  resources: {limits: {memory: 1Gi, cpu: 500m}}
  autoscaler: {minReplicas: 1, maxReplicas: 3}
  ingress: {type: ingress, hostname: a.example}
  observability: {metrics: {enableMetrics: true}}
  targetAllocator: {enabled: true, prometheusCR: {enabled: true, serviceMonitorSelector: {matchLabels: {a: b}}}}
  config:
    receivers:
      otlp: {protocols: {grpc: {endpoint: '0.0.0.0:${env:A}'}, http: {traces_url_path: /t}}}
      statsd: {endpoint: '[::]:8125'}
      file_log: {include: [/v/*.log], storage: file_storage}
      k8s_objects: {objects: [{name: events, group: events.k8s.io, namespaces: [a]}]}
      prometheus: {config: {scrape_configs: [{job_name: a, kubernetes_sd_configs: [{role: pod}]}]}}
    processors:
      k8s_attributes: {filter: {node_from_env_var: B}}
    connectors: {count: }
    exporters:
      otlp_grpc: &to {endpoint: 'a-collector.ns.svc:4317', headers: {api-key: '${env:C}'}}
      otlp_http: {<<: *to, endpoint: 'https://a.example/v1'}
      load_balancing: {resolver: {k8s: {service: a-collector-headless.ns}}}
    extensions:
      health_check: {endpoint: ':13133', path: /ok}
      file_storage: {directory: /v}
    service:
      extensions: [health_check, file_storage]
      telemetry: {metrics: {readers: [{pull: {exporter: {prometheus: {host: 0.0.0.0, port: 8888}}}}]}}
      pipelines:
        logs: {receivers: [otlp, file_log, k8s_objects], processors: [k8s_attributes], exporters: [count, otlp_http]}
        metrics: {receivers: [count, statsd, prometheus], exporters: [otlp_grpc, load_balancing]}
";

const V1ALPHA1: &str = "\
apiVersion: opentelemetry.io/v1alpha1
kind: OpenTelemetryCollector
metadata:
  name: b
  namespace: ns
spec:
  maxReplicas: 2
  targetAllocator: {prometheusCR: {podMonitorSelector: {a: b}}}
  config: |
    receivers:
      zipkin:
    exporters:
      debug: {}
    service:
      pipelines:
        traces: {receivers: [zipkin], exporters: [debug]}
";

const MANIFESTS: &str = "\
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ns}, stringData: {a: b}, data: {c: ZA==}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: r}
rules: [{apiGroups: [''], resources: [pods, nodes/stats], verbs: [get]}, {nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: ns, labels: {pod-security.kubernetes.io/enforce: baseline}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: r, namespace: ns}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: r}
    subjects: [{kind: ServiceAccount, name: a, namespace: ns}]
  - {apiVersion: a.example/v1, kind: A, metadata: {name: a}, spec: {scaleTargetRef: {name: a}}}
";

pub const SAMPLES: &[&str] = &[
    EVERYTHING,
    V1ALPHA1,
    MANIFESTS,
    include_str!("../../tests/plain/agent.yaml"),
    include_str!("../../tests/plain/gateway.yaml"),
    concat!(
        include_str!("../../examples/layers/base.yaml"),
        "---\n",
        include_str!("../../examples/gateway.yaml"),
        "---\n",
        include_str!("../../examples/teams/shop/pipelines.yaml"),
    ),
    include_str!("../../tests/plain/scraper.yaml"),
];

const CLUSTERS: &str = "\
apiVersion: otelsync/v1
defaults:
  vars: {tier: gold}
  ceiling: {allow: [secrets]}
clusters:
  - name: eu
    path: ./overlays/eu/
    instance: edge
    namespaces: [a, b]
  - {name: us, path: ., defaultNamespace: a}
";

fn compile(file: &str) -> Desired {
    compile_with(&[("a.yaml", file)], Some(Ceiling::default()))
}

fn assert_helps(problem: &Problem, file: &str) {
    // The parser takes a lone CR for a line break, and may point just past the end.
    let lines = file.matches(['\n', '\r']).count() + 2;
    assert!(
        (1..=lines).contains(&(problem.line as usize)),
        "no line of the file: {problem}"
    );
    assert!(problem.fix.is_some(), "no fix: {problem}");
    assert!(
        problem.is_error() || problem.name.is_some(),
        "no name: {problem}"
    );
}

fn assert_can_be_applied(unit: &Unit) {
    for object in &unit.objects {
        assert!(names::is_path_segment(&object.id.name), "{}", object.id);
        let body = object.body();
        let printed = yaml::parse(to_yaml(&body).as_bytes(), Dialect::Kubernetes);
        assert_eq!(
            printed.unwrap()[0].to_json(),
            body,
            "`render` prints another object"
        );
    }
}

fn check(file: &str) -> Desired {
    let desired = compile(file);
    for problem in desired.problems() {
        assert_helps(problem, file);
    }
    for unit in desired.units.values().filter(|unit| unit.is_applicable()) {
        assert_can_be_applied(unit);
    }
    desired
}

#[test]
fn the_samples_are_valid() {
    for sample in SAMPLES {
        let desired = crate::testing::compile(&[("a.yaml", sample)]);
        assert!(
            !problems(&desired).contains("Error"),
            "{}",
            problems(&desired)
        );
    }
    assert!(matches!(
        clusters::parse(CLUSTERS.as_bytes()),
        Parsed::List(_)
    ));
}

#[test]
fn damaged_text_is_explained_or_rendered_and_means_the_same_from_windows() {
    super::text(200, SAMPLES, |file| {
        let desired = check(file);
        if file.contains(['\r', '\u{feff}']) {
            return;
        }
        let from_windows = compile(&format!("\u{feff}{}", file.replace('\n', "\r\n")));
        assert_eq!(problems(&from_windows), problems(&desired));
        let mut pairs = from_windows.units.values().zip(desired.units.values());
        assert!(pairs.all(|(one, other)| one.matches(other)));
    });
}

#[test]
fn a_damaged_structure_is_explained_or_rendered() {
    super::structure(200, SAMPLES, |file| drop(check(file)));
}

#[test]
fn a_list_of_clusters_stays_inside_the_repository() {
    let check = |file: &str| {
        let Parsed::List(list) = clusters::parse(file.as_bytes()) else {
            return;
        };
        for cluster in &list.clusters {
            assert!(
                !cluster.path.starts_with('/') && cluster.path.split('/').all(|step| step != "..")
            );
            assert_eq!(list.named(&cluster.name).unwrap().path, cluster.path);
        }
    };
    super::text(200, &[CLUSTERS], check);
    super::structure(200, &[CLUSTERS], check);
}
