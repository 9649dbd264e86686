//! Overlays on a collector, built by the real kustomize.

use crate::commands::run_in;
use crate::harness::process::{Scratch, output};
use crate::harness::tools;
use crate::prelude::*;

const HEADER: &str = "\
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: edge, namespace: obs}
";
const IMAGE: &str = "otel/opentelemetry-collector-k8s";
const CONFIG: &str = "
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
";

/// `spec` starts on line 5.
fn patch(spec: &str) -> String {
    format!("{HEADER}spec:{spec}\n")
}

fn definition(spec: &str) -> String {
    patch(&format!("{spec}\n  image: {IMAGE}:0.165.0{CONFIG}"))
}

/// A base of `edge.yaml`, and an overlay that has `more` from its second line on.
fn overlay(base: &str, more: &str) -> Scratch {
    let folder = Scratch::new();
    folder.write("base/edge.yaml", base);
    folder.write("base/kustomization.yaml", "resources: [edge.yaml]");
    folder.write(
        "eu/kustomization.yaml",
        format!("resources: [../base]\n{more}"),
    );
    folder
}

fn patched(base: &str, patch_spec: &str) -> Scratch {
    let folder = overlay(base, "patches: [{path: patch.yaml}]");
    folder.write("eu/patch.yaml", patch(patch_spec));
    folder
}

fn rendered(folder: &Scratch, path: &str) -> Vec<Value> {
    documents(&run_in(folder, &["render", path]).expect(0).stdout)
}

#[track_caller]
fn assert_same_as_plain(folder: &Scratch, plain: &str) {
    folder.write("plain.yaml", plain);
    assert_eq!(rendered(folder, "eu"), rendered(folder, "plain.yaml"));
}

/// Each problem as `FILE:LINE`, and then its name or else its cause.
fn problems(folder: &Scratch) -> Vec<String> {
    let report = run_in(folder, &["check", "eu", "--format", "json"]).json();
    let brief = |problem: &Value| {
        let what = problem.get("name").unwrap_or(&problem["cause"]);
        format!(
            "{}:{} {}",
            text(&problem["file"]),
            problem["line"],
            text(what)
        )
    };
    items(&report["problems"]).iter().map(brief).collect()
}

fn pod_of<'a>(objects: &'a [Value], name: &str) -> &'a Value {
    let has_pods = |object: &&Value| object["spec"]["template"].is_object();
    let mut workloads = objects.iter().filter(has_pods);
    let workload = workloads.find(|object| object["metadata"]["name"] == name);
    &workload.unwrap()["spec"]["template"]["spec"]
}

#[test]
fn bare_keys_outlast_patches_and_null_deletes() {
    let config = |protocols: &str, rest: &str| {
        patch(&format!(
            "\n  image: {IMAGE}:0.165.0\n  config:\n    receivers:\n      otlp:\n        protocols:{protocols}{rest}"
        ))
    };
    let base = config(
        "\n          grpc: # 4317\n          http:",
        "
    processors: {batch: }
    exporters:
      debug:
    service: {pipelines: {traces: {receivers: [otlp], processors: [batch], exporters: [debug]}}}",
    );
    let folder = overlay(
        &format!("\u{feff}{}", base.replace('\n', "\r\n")),
        "components: [../more]
patches:
  - target: {name: ed.*}
    patch: '- {op: add, path: /spec/replicas, value: 2}'
  - patch: |
      apiVersion: opentelemetry.io/v1beta1
      kind: OpenTelemetryCollector
      metadata: {name: edge, namespace: obs}
      spec:
        config:
          receivers: {otlp: {protocols: {http: null}}}
          exporters:
            nop:
            debug/loud: {verbosity: detailed}
          service: {pipelines: {traces: {exporters: [debug, debug/loud, nop]}}}",
    );
    folder.write(
        "more/kustomization.yaml",
        "kind: Component\npatches: [{path: p.yaml}]",
    );
    folder.write(
        "more/p.yaml",
        patch("\n  config:\n    exporters:\n      debug/loud:"),
    );
    let want = config(
        " {grpc: null}",
        "
    processors: {batch: null}
    exporters: {debug: null, nop: null, debug/loud: {verbosity: detailed}}
    service: {pipelines: {traces: {receivers: [otlp], processors: [batch], exporters: [debug, debug/loud, nop]}}}
  replicas: 2",
    );
    assert_same_as_plain(&folder, &want);
}

#[test]
fn keyed_lists_merge_and_an_item_keeps_one_source() {
    let base = definition(
        "
  env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}, {name: E}]
  volumes: [{name: one, emptyDir: {}}, {name: two, emptyDir: {}}]
  volumeMounts: [{name: one, mountPath: /one}]
  ports: [{name: first, port: 1001}, {name: second, port: 1002}]
  hostAliases: [{ip: 192.0.2.1, hostnames: [a]}]
  initContainers: [{name: old, image: 'old:1'}]
  additionalContainers: [{name: side, image: 'side:1', env: [{name: X, value: x}]}]",
    );
    let folder = patched(
        &base,
        "
  env:
    - name: B
    - {name: D, value: $(B)}
    - name: A
      valueFrom: {fieldRef: {fieldPath: metadata.name}}
    - {name: C, $patch: delete}
  volumes: [{name: one, configMap: {name: c}}]
  volumeMounts: [{name: two, mountPath: /two}]
  ports: [{name: first, port: 1003}]
  hostAliases: []
  imagePullSecrets: [{$patch: replace}, {name: pull}]
  initContainers: [{name: new, image: 'new:1'}, {$patch: replace}]
  additionalContainers: [{name: side, env: [{name: W, value: w}]}]",
    );
    let want = definition(
        "
  env: [{name: B, value: b}, {name: D, value: $(B)}, {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: E}]
  volumes: [{name: one, configMap: {name: c}}, {name: two, emptyDir: {}}]
  volumeMounts: [{name: two, mountPath: /two}, {name: one, mountPath: /one}]
  ports: [{name: first, port: 1003}, {name: second, port: 1002}]
  imagePullSecrets: [{name: pull}]
  initContainers: [{name: new, image: 'new:1'}]
  additionalContainers: [{name: side, image: 'side:1', env: [{name: W, value: w}, {name: X, value: x}]}]",
    );
    assert_same_as_plain(&folder, &want);
}

#[test]
fn a_transformer_patches_alike_from_a_file_a_folder_or_in_place() {
    let config = "\
apiVersion: builtin
kind: PatchTransformer
metadata: {name: p}
target: {name: edge}
patch: |
  kind: any
  metadata: {name: any}
  spec: {env: [{name: B, value: b}], config: {exporters: {nop: }}}
";
    let want = definition("\n  env: [{name: B, value: b}, {name: A, value: a}]");
    let want = want.replace("{debug: {}}", "{debug: {}, nop: null}");
    for entry in [json!("t/config.yaml"), json!("t"), json!(config)] {
        let base = definition("\n  env: [{name: A, value: a}]");
        let folder = overlay(&base, &format!("transformers: [{entry}]"));
        folder.write("eu/t/config.yaml", config);
        folder.write("eu/t/kustomization.yaml", "resources: [config.yaml]");
        assert_same_as_plain(&folder, &want);
    }
}

#[test]
fn images_replicas_and_names_reach_a_collector_of_either_version_in_a_nested_base() {
    let spec = format!(
        "
  mode: statefulset
  image: {IMAGE}:0.165.0
  serviceAccount: account
  env: [{{name: K, valueFrom: {{secretKeyRef: {{name: key, key: k}}}}}}]
  envFrom: [{{configMapRef: {{name: settings}}}}, {{secretRef: {{name: outside}}}}]
  volumes: [{{name: v, projected: {{sources: [{{secret: {{name: key}}}}]}}}}]
  initContainers: [{{name: init, image: 'tool:1'}}]
  additionalContainers: [{{name: side, image: 'tool:1', envFrom: [{{secretRef: {{name: key}}}}]}}]
  targetAllocator:
    enabled: true
    image: allocator:1
    env: [{{name: S, valueFrom: {{configMapKeyRef: {{name: settings, key: s}}}}}}]
  config: "
    );
    let config = "{receivers: {prometheus: {config: {scrape_configs: [{job_name: a}]}}}, exporters: {debug: {}}, \
        service: {pipelines: {metrics: {receivers: [prometheus], exporters: [debug]}}}}";
    let account =
        "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: account, namespace: obs}}";
    for base in [
        patch(&format!("{spec}{config}")),
        patch(&format!("{spec}'{config}'")).replace("v1beta1", "v1alpha1"),
    ] {
        let folder = overlay(
            &(base + account),
            "namePrefix: eu-
components: [../scaled]
images: [{name: tool, newTag: '2'}, {name: allocator, newName: mirror/allocator}]
secretGenerator: [{name: key, namespace: obs, literals: [k=v]}]
configMapGenerator: [{name: settings, namespace: obs, literals: [s=v]}]",
        );
        let in_base =
            format!("resources: [edge.yaml]\nimages: [{{name: {IMAGE}, newTag: 0.164.0}}]");
        folder.write("base/kustomization.yaml", in_base);
        let scaled = "kind: Component\nreplicas: [{name: edge, count: 3}]";
        folder.write("scaled/kustomization.yaml", scaled);
        let objects = rendered(&folder, "eu");
        let generated = |prefix: &str| {
            let mut names = objects
                .iter()
                .map(|object| text(&object["metadata"]["name"]));
            names.find(|name| name.starts_with(prefix)).unwrap()
        };
        let (secret, settings) = (generated("eu-key-"), generated("eu-settings-"));
        let pod = pod_of(&objects, "eu-edge-collector");
        let said = pod.to_string();
        assert_eq!(said.matches(secret).count(), 3, "{said}");
        assert_eq!(said.matches("tool:2").count(), 2, "{said}");
        assert_mentions(said, &[settings, "\"outside\"", "k8s:0.164.0"]);
        assert_eq!(pod["serviceAccountName"], "eu-account");
        let allocator = pod_of(&objects, "eu-edge-targetallocator");
        assert_mentions(allocator, &[settings, "mirror/allocator:1"]);
        let set = objects.iter().find(|it| it["kind"] == "StatefulSet");
        assert_eq!(set.unwrap()["spec"]["replicas"], 3);
    }
}

const DEPLOYMENT: &str = "
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: obs}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: 'app:1'}]}
";

#[test]
fn built_in_kinds_keep_their_rules_and_a_plain_build_can_give_the_same() {
    let base = definition("\n  env: [{name: A, value: a}]") + DEPLOYMENT;
    let second = DEPLOYMENT.replace("name: app, image", "name: second, image");
    let folder = patched(&base, &format!("\n  env: [{{name: B, value: b}}]{second}"));
    let ours = rendered(&folder, "eu");
    assert_eq!(items(&pod_of(&ours, "app")["containers"]).len(), 2);
    assert_mentions(pod_of(&ours, "edge-collector"), &["\"A\"", "\"B\""]);

    run_in(&folder, &["kustomize-config"]).expect(0);
    run_in(&folder, &["kustomize-config"]).expect(1);
    let resources = "resources: [../.otelsync/kustomize, edge.yaml]";
    folder.write("base/kustomization.yaml", resources);
    let built = output(
        tools::command("kustomize")
            .arg("build")
            .arg(folder.join("eu")),
    );
    folder.write("built.yaml", built);
    assert_eq!(rendered(&folder, "built.yaml"), ours);
    assert_eq!(rendered(&folder, "eu"), ours);
}

#[test]
fn a_users_own_schema_and_field_paths_hold_beside_ours() {
    let schema = |kind: &str| {
        json!({"definitions": {"theirs": {
            "x-kubernetes-group-version-kind": [{"group": "opentelemetry.io", "version": "v1beta1", "kind": kind}],
        }}})
        .to_string()
    };
    let folder = overlay(
        &definition("\n  env: [{name: A, value: a}]"),
        "patches: [{path: patch.yaml}]\nopenapi: {path: schema.json}\nconfigurations: [fields.yaml]",
    );
    folder.write("eu/patch.yaml", patch("\n  env: [{name: B, value: b}]"));
    let fields = "images: [{kind: OpenTelemetryCollector, path: spec/image, create: true}]";
    folder.write("eu/fields.yaml", fields);
    folder.write("eu/schema.json", schema("Other"));
    let both = definition("\n  env: [{name: B, value: b}, {name: A, value: a}]");
    assert_same_as_plain(&folder, &both);

    folder.write("eu/schema.json", schema("OpenTelemetryCollector"));
    assert_same_as_plain(&folder, &definition("\n  env: [{name: B, value: b}]"));
    assert_eq!(problems(&folder), ["eu/patch.yaml:5 patch-replaces-list"]);
}

#[test]
fn what_kustomize_passes_over_is_said_at_its_line() {
    let base = patch(&format!(
        "
  env: [{{name: A, value: a}}, {{name: B, value: b}}]
  envFrom: [{{secretRef: {{name: key}}}}]
  configmaps: [{{name: files, mountpath: x}}]
  hostAliases: [{{ip: 192.0.2.1, hostnames: [a]}}, {{ip: 192.0.2.1, hostnames: [b]}}]{CONFIG}"
    ));
    let folder = overlay(
        &base,
        &format!(
            "images: [{{name: {IMAGE}, newTag: 0.164.0}}]
secretGenerator: [{{name: key, literals: [k=hunter2]}}]
configMapGenerator: [{{name: files, namespace: obs, literals: [k=v]}}]
patches: [{{path: patch.yaml}}]"
        ),
    );
    let spec = "
  env: [{name: A, value: a}]
  hostAliases: [{ip: 192.0.2.2, hostnames: [c]}]
  config:
    receivers:
      otlp:";
    folder.write("eu/patch.yaml", patch(spec));
    let found = problems(&folder);
    for want in [
        "base/edge.yaml:6 name-not-rewritten",
        "base/edge.yaml:7 mount-path-has-hash",
        "eu/kustomization.yaml:2 image-not-written",
        "eu/kustomization.yaml:3 `metadata.namespace` is missing",
        "eu/patch.yaml:5 patch-keeps-items",
        "eu/patch.yaml:6 patch-replaces-list",
        "eu/patch.yaml:9 patch-bare-key",
    ] {
        assert!(found.iter().any(|it| it == want), "{want} in {found:#?}");
    }
    assert!(!run_in(&folder, &["check", "eu"]).all().contains("hunter2"));

    let is_silenceable = |it: &&String| it.ends_with("no-image") || it.ends_with("patch-bare-key");
    assert_eq!(found.iter().filter(is_silenceable).count(), 2);
    let comment = "# otelsync/silence: no-image, patch-bare-key\n";
    folder.write("eu/patch.yaml", patch(spec) + comment);
    assert_eq!(problems(&folder).len(), found.len() - 2);
}

#[test]
fn a_problem_points_at_the_base_or_the_patch_that_wrote_the_value() {
    let old = "
---
apiVersion: opentelemetry.io/v1alpha1
kind: OpenTelemetryCollector
metadata: {name: old, namespace: obs}
spec:
  image: otel/opentelemetry-collector-k8s:0.165.0
  config: |
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    service:
      pipelines: {traces: {receivers: [otlp], exporters: [absent]}}
";
    let folder = overlay(
        &(definition("\n  inBase: 1\n  env: [{name: A, inItem: 1}]") + old),
        "namePrefix: eu-
namespace: eu
patches:
  - path: patch.yaml
  - target: {kind: OpenTelemetryCollector, name: edge}
    patch: |-
      - op: add
        path: /spec/env/-
        value: {name: C, inOperation: 1}
  - patch: |
      apiVersion: opentelemetry.io/v1beta1
      kind: OpenTelemetryCollector
      metadata: {name: edge, namespace: obs}
      spec:
        inline: 1",
    );
    folder.write(
        "eu/patch.yaml",
        patch("\n  env:\n    - {name: B, inPatch: 1}"),
    );
    let found = problems(&folder);
    for (place, word) in [
        ("base/edge.yaml:5 ", "inBase"),
        ("base/edge.yaml:6 ", "inItem"),
        ("base/edge.yaml:24 ", "absent"),
        ("eu/patch.yaml:6 ", "inPatch"),
        ("eu/kustomization.yaml:10 ", "inOperation"),
        ("eu/kustomization.yaml:16 ", "inline"),
    ] {
        let is_there = |it: &String| it.starts_with(place) && it.contains(word);
        assert!(found.iter().any(is_there), "{place}{word} in {found:#?}");
    }
    assert_mentions(
        run_in(&folder.join("eu"), &["check", "."]).stdout,
        &[
            "--> ../base/edge.yaml:5:3",
            "--> kustomization.yaml:16:9",
            "16 |         inline: 1",
        ],
    );
}

#[test]
fn a_failed_build_points_at_its_cause() {
    let operation = "patches:\n  - target: {name: edge}\n    patch: |\n      - {op: replace, path: /spec/a/b, value: 1}";
    let folder = overlay(&definition(""), operation);
    assert_mentions(
        &problems(&folder)[0],
        &["eu/kustomization.yaml:5 kustomize failed"],
    );

    let folder = patched(&definition(""), "");
    folder.write("eu/patch.yaml", patch(" {}").replace("edge", "egde"));
    assert_mentions(&problems(&folder)[0], &["eu/patch.yaml:3 kustomize failed"]);
    folder.write("base/edge.yaml", patch("\n  a: b: c"));
    assert_mentions(&problems(&folder)[0], &["base/edge.yaml:5 invalid YAML"]);
}

#[test]
fn an_instrumentation_and_a_target_allocator_are_transformed_as_a_collector_is() {
    let files = |prefix: &str, secret: &str, tag: &str, more: &str| {
        let token =
            format!("{{name: TOKEN, valueFrom: {{secretKeyRef: {{name: {secret}, key: k}}}}}}");
        format!(
            "apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata: {{name: {prefix}agents, namespace: obs}}
spec:
  env: [{more}{token}]
  java: {{image: 'agent:{tag}', env: [{token}]}}
  exporter: {{tls: {{secretName: {secret}}}}}
---
apiVersion: opentelemetry.io/v1alpha1
kind: TargetAllocator
metadata: {{name: {prefix}ta, namespace: obs}}
spec: {{image: 'agent:{tag}', env: [{more}{token}], envFrom: [{{secretRef: {{name: {secret}}}}}]}}
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {{name: {prefix}edge, namespace: obs, labels: {{opentelemetry.io/target-allocator: {prefix}ta}}}}
spec:
  mode: statefulset
  config:
    receivers: {{prometheus: {{config: {{scrape_configs: [{{job_name: j}}]}}}}}}
    exporters: {{debug: {{}}}}
    service: {{pipelines: {{metrics: {{receivers: [prometheus], exporters: [debug]}}}}}}
"
        )
    };
    let folder = overlay(
        &files("", "token", "1", ""),
        "namePrefix: eu-
images: [{name: agent, newTag: '2'}]
secretGenerator: [{name: token, namespace: obs, literals: [k=v], options: {disableNameSuffixHash: true}}]
patches:
  - patch: '{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {name: agents, namespace: obs}, spec: {env: [{name: A, value: b}]}}'
  - patch: '{apiVersion: opentelemetry.io/v1alpha1, kind: TargetAllocator, metadata: {name: ta, namespace: obs}, spec: {env: [{name: A, value: b}]}}'",
    );
    folder.write(
        "plain.yaml",
        files("eu-", "eu-token", "2", "{name: A, value: b}, "),
    );
    let specs = |path: &str| {
        let objects = rendered(&folder, path)
            .into_iter()
            .filter(|it| it["kind"] != "Secret");
        Vec::from_iter(objects)
    };
    assert_eq!(specs("eu"), specs("plain.yaml"));
}
