//! A repository that lists its clusters.

use std::fs;

use crate::commands::run_in;
use crate::harness::process::Scratch;
use crate::harness::repo::Repo;
use crate::prelude::*;

const LIST: &str = ".otelsync/clusters.yaml";

fn examples(folder: &Scratch) -> Repo {
    let repo = Repo::init(folder.join("repo"));
    repo.copy_from(&project("examples"));
    repo
}

fn replace(repo: &Repo, file: &str, old: &str, new: &str) {
    let content = fs::read_to_string(repo.root.join(file)).unwrap();
    assert!(content.contains(old));
    repo.write(file, content.replace(old, new));
}

/// The arguments of the `check` that a pipeline runs.
fn check_of(pipeline: &str) -> Vec<&str> {
    let (_, rest) = pipeline.split_once(" check ").unwrap();
    let arguments = rest.lines().next().unwrap().split(' ');
    ["check"].into_iter().chain(arguments).collect()
}

#[test]
fn the_shipped_pipelines_fail_on_a_broken_overlay() {
    let folder = Scratch::new();
    let repo = examples(&folder);
    let patch = "multi-cluster/overlays/production/autoscaler.yaml";
    replace(&repo, patch, "minReplicas", "minReplcas");
    for (file, place) in [
        (
            ".github/workflows/otelsync.yml",
            format!("::error file={patch},line=8,col=5,"),
        ),
        (".gitlab-ci.yml", format!("--> {patch}:8:5")),
    ] {
        let pipeline = fs::read_to_string(repo.root.join(file)).unwrap();
        let said = run_in(&repo.root, &check_of(&pipeline)).expect(1).stdout;
        assert_eq!(said.matches("minReplcas`").count(), 1, "{said}");
        assert_mentions(said, &[&place, "(in eu-1, us-1)"]);
    }
}

#[test]
fn one_check_says_each_problem_once_and_misses_no_overlay() {
    let folder = Scratch::new();
    let repo = examples(&folder);
    replace(
        &repo,
        "multi-cluster/base/edge.yaml",
        "  resources:",
        "  resourcs:",
    );
    repo.write(
        "multi-cluster/overlays/new/kustomization.yaml",
        "resources: [../../base]",
    );
    repo.write(
        "multi-cluster/overlays/staging/forgotten.yaml",
        bare_collector(),
    );
    let report = run_in(&folder, &["check", "repo", "--format", "json"])
        .expect(1)
        .json();
    let brief = |it: &Value| json!([it["file"], it["line"], it["name"], it["clusters"]]);
    assert_eq!(
        items(&report["problems"])
            .iter()
            .map(brief)
            .collect::<Value>(),
        json!([
            [
                "repo/multi-cluster/base/edge.yaml",
                8,
                null,
                ["staging", "eu-1", "us-1"]
            ],
            [
                "repo/multi-cluster/overlays/new/kustomization.yaml",
                1,
                "unlisted",
                null
            ],
            [
                "repo/multi-cluster/overlays/staging/forgotten.yaml",
                1,
                "unlisted",
                null
            ],
        ])
    );
    assert_eq!(
        (&report["errors"], &report["warnings"]),
        (&json!(1), &json!(2))
    );
    assert_eq!(report["clusters"][0]["errors"], 0);
    run_in(&folder, &["check", "repo", "--cluster", "pilot"]).expect(0);

    repo.write(
        LIST,
        "apiVersion: otelsync/v1\nunlisted: [multi-cluster]\nclusters:\n  - {name: a, path: .}\n  - {name: b, path: gone}",
    );
    assert_mentions(
        run_in(&repo.root, &["check", "."]).expect(1).stdout,
        &[
            "--> .otelsync/clusters.yaml:5:15",
            "1 error(s), 0 warning(s)",
        ],
    );
}

fn bare_collector() -> &'static str {
    "apiVersion: opentelemetry.io/v1beta1\nkind: OpenTelemetryCollector\n"
}

#[test]
fn a_picked_cluster_is_read_with_its_own_settings() {
    let folder = Scratch::new();
    let repo = examples(&folder);
    let stated = "vars: {cluster: us-1}\n    instance: west\n    stateNamespace: sync";
    replace(&repo, LIST, "vars: {cluster: us-1}", stated);
    let picked =
        |command, code| run_in(&repo.root, &[command, ".", "--cluster", "us-1"]).expect(code);
    assert_mentions(picked("render", 0).stdout, &["x-cluster: us-1", "west"]);
    assert_mentions(
        picked("permissions", 0).stdout,
        &["west", "namespace: sync"],
    );

    let base = "multi-cluster/base/edge.yaml";
    replace(
        &repo,
        base,
        "    exporters:\n",
        "    processors: {k8s_attributes: {}}\n    exporters:\n",
    );
    replace(
        &repo,
        base,
        "[otlp], ",
        "[otlp], processors: [k8s_attributes], ",
    );
    assert_mentions(
        picked("explain", 0).stdout,
        &["telemetry/edge", &format!(" {base}:15 ")],
    );

    replace(&repo, LIST, "name: us-1", "name: us-2");
    assert_mentions(picked("render", 1).stderr, &["no cluster `us-1`"]);
}

#[test]
fn a_file_of_the_same_name_changes_no_verdict_and_a_broken_list_fails() {
    let folder = Scratch::new();
    let repo = examples(&folder);
    repo.write(LIST, "clusters: [eu, us]");
    let said = run_in(&repo.root, &["check", "."]).expect(0).stdout;
    assert_mentions(said, &["not-a-cluster-list", "8 unit(s), 0 error(s)"]);
    repo.write(
        LIST,
        "clusters: [eu] # otelsync/silence: not-a-cluster-list",
    );
    let said = run_in(&repo.root, &["check", "."]).expect(0).stdout;
    assert_mentions(said, &["0 warning(s)"]);

    repo.write(
        LIST,
        "apiVersion: otelsync/v1\nclusters:\n  - {name: a, paht: .}",
    );
    let said = run_in(&repo.root, &["check", ".", "--format", "github"])
        .expect(1)
        .stdout;
    assert_mentions(
        said,
        &["::error file=.otelsync/clusters.yaml,line=3,col=15"],
    );
}

#[test]
fn the_lists_ceiling_binds_a_check_and_never_widens_a_daemon() {
    let world = World::new();
    let role = json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]});
    world.write("role.yaml", manifest("ClusterRole", "reads-secrets", role));
    let list = |allowed| {
        let text = format!(
            "apiVersion: otelsync/v1\nclusters: [{{name: a, path: ., ceiling: {{allow: [{allowed}]}}}}]"
        );
        world.repo.write(LIST, text);
    };
    list("");
    let said = run_in(&world.repo.root, &["check", "."]).expect(1).stdout;
    assert_mentions(said, &["over the ceiling"]);
    list("secrets");
    run_in(&world.repo.root, &["check", "."]).expect(0);
    world.commit();
    let said = world.run(&["sync"]).expect(1).all();
    assert_mentions(&said, &["over the ceiling"]);
    assert!(!said.contains(LIST), "{said}");
}
