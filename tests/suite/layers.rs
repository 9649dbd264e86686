//! Layers on a cluster, in `diff` and under kustomize.

use crate::commands::run_in;
use crate::harness::process::Scratch;
use crate::prelude::*;

fn layer(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "otelsync/v1", "kind": "Layer", "metadata": {"name": name, "namespace": "$NS"}, "spec": spec})
}

fn annotated(name: &str, annotations: Value) -> Value {
    merged(
        gateway(name),
        json!({"metadata": {"annotations": annotations}}),
    )
}

#[test]
fn a_layer_changes_all_its_users_and_a_broken_or_missing_one_changes_nothing() {
    let world = World::new();
    for name in ["a", "b"] {
        world.write(
            &format!("{name}.yaml"),
            annotated(name, json!({"otelsync/layers": "common"})),
        );
    }
    world.write("c.yaml", gateway("c"));
    let base = world.push("layer.yaml", layer("common", json!({"replicas": 2})));
    world.run(&["sync"]).expect(0);
    let replicas = |name: &str| {
        world.get("Deployment", &format!("{name}-collector"))["spec"]["replicas"].take()
    };
    assert_eq!(["a", "b", "c"].map(replicas), [2, 2, 1]);

    let before = world.versions();
    for (written, want) in [
        (
            layer("common", json!({"replicas": "x"})).to_string(),
            "has an error in layer.yaml",
        ),
        (String::new(), "there is no layer `common`"),
    ] {
        world.push("layer.yaml", written);
        assert_mentions(world.run(&["sync"]).expect(1).all(), &[want]);
        assert_eq!(world.versions(), before);
    }

    world.push("layer.yaml", layer("common", json!({"replicas": 3})));
    let printed = world.run(&["diff", "--base", &base]).stdout;
    let is_named = |name: &str| printed.contains(&format!("{}/{name}", world.ns));
    assert_eq!(
        ["a", "b", "c"].map(is_named),
        [true, true, false],
        "{printed}"
    );
    world.run(&["sync"]).expect(0);
    assert_eq!(["a", "b", "c"].map(replicas), [3, 3, 1]);
}

#[test]
fn a_teams_broken_layer_stays_as_it_runs_even_for_a_daemon_that_never_saw_it_whole() {
    let world = World::new();
    let shared = annotated(
        "shared",
        json!({"otelsync/teams": "$NS", "otelsync/offers": "receivers.otlp", "otelsync/team-types": "exporters.otlp_http"}),
    );
    let team = |name: &str, endpoint: &str| {
        let pipelines = json!({"logs": {"receivers": ["otlp"], "exporters": ["otlp_http"]}});
        let config = json!({"exporters": {"otlp_http": {"endpoint": endpoint}}, "service": {"pipelines": pipelines}});
        layer(name, json!({"attachTo": "$NS/shared", "config": config}))
    };
    let running = || {
        let volumes =
            &world.get("Deployment", "shared-collector")["spec"]["template"]["spec"]["volumes"];
        world.get("ConfigMap", text(&volumes[0]["configMap"]["name"]))["data"].to_string()
    };
    world.write("shared.yaml", shared);
    world.write("pay.yaml", team("pay", "http://pay-1"));
    let base = world.push("shop.yaml", team("shop", "http://shop-1"));
    world.run(&["sync"]).expect(0);

    world.write("pay.yaml", team("pay", "http://pay-2"));
    world.push("shop.yaml", team("shop", "http://${env:KEY}"));
    for arguments in [&["diff"][..], &["diff", "--base", &base]] {
        let printed = world.run(arguments).all();
        assert!(
            printed.contains("pay-2") && !printed.contains("is removed"),
            "{printed}"
        );
    }
    let daemon = world.start();
    assert_mentions(daemon.failing_sync(), &["shop.yaml", "by `$`"]);
    assert_mentions(running(), &["http://shop-1", "http://pay-2"]);
    let unit = daemon.unit("shared");
    assert_eq!(unit["error"], Value::Null);
    assert_eq!(
        [&unit["teams"][0]["form"], &unit["teams"][1]["form"]],
        ["Current", "Kept"]
    );

    world.push("shop.yaml", "kind: [");
    daemon.failing_sync();
    assert_mentions(running(), &["http://shop-1"]);
    world.push_removal("shop.yaml");
    daemon.sync();
    assert!(!running().contains("shop-1"));
}

#[test]
fn a_layer_is_patched_and_traced_under_kustomize_and_can_be_merged_for_good() {
    const LAYER: &str = "apiVersion: otelsync/v1\nkind: Layer\nmetadata: {name: common}\n";
    let folder = Scratch::new();
    let own = annotated("a", json!({"otelsync/layers": "common, cluster-events@v1"}));
    let own = merged(
        own,
        json!({"spec": {"config": {"service": {"pipelines": {"*": {"exporters": ["debug"]}}}}}}),
    );
    folder.write("base/a.yaml", own.to_string().replace("$NS", "obs"));
    folder.write("base/layer.yaml", format!("{LAYER}spec:\n  env:\n    - {{name: A, valueFrom: {{secretKeyRef: {{name: key, key: k}}}}}}\n"));
    folder.write("base/kustomization.yaml", "resources: [a.yaml, layer.yaml]");
    folder.write(
        "eu/patch.yaml",
        format!("{LAYER}spec:\n  env: [{{name: B, value: b}}]\n  serviceName: idle\n"),
    );
    folder.write("eu/kustomization.yaml", "{namespace: obs, resources: [../base], patches: [{path: patch.yaml}], secretGenerator: [{name: key, literals: [k=v]}]}");
    let warning = &run_in(&folder, &["check", "eu", "--format", "json"]).json()["problems"][0];
    assert_eq!(
        (text(&warning["file"]), &warning["line"]),
        ("eu/patch.yaml", &json!(6)),
        "{warning}"
    );
    assert_mentions(
        run_in(&folder, &["explain", "eu"]).stdout,
        &["built-in:cluster-events@v1:"],
    );

    let plain = run_in(&folder, &["render", "--definitions", "eu"])
        .expect(0)
        .stdout;
    assert_mentions(&plain, &["name: B", "name: key-", "k8s_objects/events"]);
    assert!(!plain.contains("otelsync"), "{plain}");
    folder.write("plain.yaml", plain);
    let rendered = |path: &str| run_in(&folder, &["render", path]).expect(0).stdout;
    assert_eq!(rendered("eu"), rendered("plain.yaml"));
}
