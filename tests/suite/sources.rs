//! Links, ignore files, overlays and plain folders.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;

use crate::commands::run_in;
use crate::harness::process::Scratch;
use crate::harness::repo::Repo;
use crate::harness::tools;
use crate::prelude::*;

fn config_map(name: &str) -> String {
    manifest("ConfigMap", name, json!({"metadata": {"namespace": "ns"}})).to_string()
}

/// The names of what the last commit creates, and its problems. The work tree must read the same.
fn read_both_ways(repo: &Repo, path: &str) -> (Vec<String>, String) {
    repo.commit("Change");
    let summary = run_in(
        &repo.root,
        &[
            "diff", "--base", "empty", "--path", path, "--format", "json",
        ],
    )
    .json();
    let names: Vec<_> = items(&summary["changes"])
        .iter()
        .map(|change| {
            text(&change["object"])
                .rsplit('/')
                .next()
                .unwrap()
                .to_owned()
        })
        .collect();
    let rendered = documents(&run_in(&repo.root, &["render", path]).stdout);
    assert_eq!(
        rendered
            .iter()
            .map(|object| text(&object["metadata"]["name"]))
            .collect::<Vec<_>>(),
        names
    );
    (names, summary["problems"].to_string())
}

fn empty_repo(folder: &Scratch) -> Repo {
    let repo = Repo::init(folder.join("repo"));
    repo.commit("Start");
    repo.git(&["tag", "empty"]);
    repo
}

#[test]
fn links_inside_are_followed_and_what_cant_be_read_is_named() {
    let folder = Scratch::new();
    let repo = empty_repo(&folder);
    for (file, name) in [
        ("p/a.yml", "a"),
        ("common/b.yaml", "b"),
        ("more/c.json", "c"),
        ("p/.hidden/x.yaml", "x"),
        ("p/skip/y.yaml", "y"),
        ("p/z.bak.yaml", "z"),
    ] {
        repo.write(file, config_map(name));
    }
    repo.write(".otelsyncignore", "*.bak.yaml\n");
    repo.write("p/.otelsyncignore", "\u{feff}/skip/\r\n");
    for (target, link) in [
        ("../common/b.yaml", "p/b.yaml"),
        ("../more", "p/more"),
        ("a.yml", "p/again.yaml"),
        (".", "p/loop"),
    ] {
        symlink(target, repo.root.join(link)).unwrap();
    }
    assert_eq!(
        read_both_ways(&repo, "p"),
        (
            vec!["a".to_owned(), "b".to_owned(), "c".to_owned()],
            "[]".to_owned()
        )
    );

    folder.write("outside.yaml", config_map("outside"));
    symlink("../../outside.yaml", repo.root.join("p/out.yaml")).unwrap();
    symlink(
        folder.join("outside.yaml"),
        repo.root.join("p/absolute.yaml"),
    )
    .unwrap();
    symlink("circle.yaml", repo.root.join("p/circle.yaml")).unwrap();
    repo.write(
        "p/large.yaml",
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    );
    Repo::init(repo.root.join("p/module")).commit("Elsewhere");
    let (names, problems) = read_both_ways(&repo, "p");
    assert_eq!(names, ["a", "b", "c"]);
    assert_mentions(
        problems,
        &[
            "p/out.yaml",
            "p/absolute.yaml",
            "leads out",
            "in a circle",
            "p/large.yaml",
            "LFS pointer",
            "p/module",
            "submodule",
        ],
    );
}

#[test]
fn a_kustomization_is_built_from_the_repository_alone() {
    let folder = Scratch::new();
    let repo = empty_repo(&folder);
    repo.write("base/a.yaml", config_map("a"));
    repo.write("base/kustomization.yaml", "resources: [a.yaml]");
    repo.write("p/data/k.txt", "v");
    repo.write("p/kustomization.yaml", "resources: [../base]\nnamePrefix: p-\nconfigMapGenerator: [{name: g, namespace: ns, files: [k=data/k.txt], options: {disableNameSuffixHash: true}}]");
    assert_eq!(read_both_ways(&repo, "p").0, ["p-a", "p-g"]);

    folder.write("outside/kustomization.yaml", "resources: []");
    for (kustomization, cause) in [
        (
            "resources: ['http://127.0.0.1:1/a.yaml']",
            "remote bases are not fetched",
        ),
        (
            "resources: ['git@127.0.0.1:a/b']",
            "remote bases are not fetched",
        ),
        (
            "patches: [{path: 'http://127.0.0.1:1/a.yaml'}]",
            "remote bases are not fetched",
        ),
        ("resources: [../../outside]", "leads out of the repository"),
        ("helmCharts: [{name: chart}]", "kustomize failed"),
        (
            "secretGenerator: [{name: s, literals: [hunter2]}]",
            "kustomize failed",
        ),
    ] {
        repo.write("p/kustomization.yaml", kustomization);
        let said = run_in(&repo.root, &["render", "p"]).expect(1).stderr;
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
    repo.write("p/kustomization.yaml", "resources: [../base]");
    assert_mentions(
        run_in(&repo.root, &["render", "p", "--kustomize-binary", "absent"])
            .expect(1)
            .stderr,
        &["`absent` is not installed"],
    );
}

#[test]
fn an_overlay_syncs_and_a_failed_build_prunes_nothing() {
    let mut world = World::new();
    world
        .set("path", "overlays/production")
        .set("var", "cluster=eu,1")
        .set("kustomize-binary", tools::find("kustomize").display());
    world.repo.copy_from(&project("examples/multi-cluster"));
    world.commit();
    world.run(&["sync"]).expect(0);
    assert_eq!(
        world.admin.get(&path(
            "HorizontalPodAutoscaler",
            "telemetry",
            "edge-collector"
        ))["spec"]["maxReplicas"],
        12
    );
    assert_mentions(json!(world.owned()), &["x-cluster: eu,1"]);
    let before = world.versions();
    world.push_removal("base/edge.yaml");
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["base/kustomization.yaml:5"],
    );
    assert_eq!(world.versions(), before);
}

#[test]
fn a_plain_folder_syncs_on_save_and_a_half_written_file_deletes_nothing() {
    let mut world = World::new();
    world.push("a.yaml", gateway("a"));
    let root = world.folder.join("plain");
    let ns = world.ns.clone();
    let file = |names: &[&str]| {
        names
            .iter()
            .map(|name| format!("---\n{}\n", manifest("ConfigMap", name, json!({}))))
            .collect::<String>()
            .replace("$NS", &ns)
    };
    world.folder.write("plain/a.yaml", file(&["one", "two"]));
    // The layout of a mounted ConfigMap.
    world
        .folder
        .write("plain/..1/mounted.yaml", file(&["first"]));
    symlink("..1", root.join("..data")).unwrap();
    symlink("..data/mounted.yaml", root.join("mounted.yaml")).unwrap();
    let daemon = world.set("repo", root.display()).start();
    daemon.sync();
    let mut audit = world.audit();

    fs::rename(root.join("a.yaml"), root.join("a.yaml~")).unwrap();
    fs::write(root.join("a.yaml"), file(&["one", "two", "three"])).unwrap();
    eventually("an editor's save is synced", || {
        world.has("ConfigMap", "three")
    });

    let mut half = fs::File::create(root.join("a.yaml")).unwrap();
    half.write_all(file(&["one"]).as_bytes()).unwrap();
    eventually("the unfinished file is seen", || {
        daemon.status()["problems"]
            .to_string()
            .contains("still being written")
    });
    half.write_all(file(&["two", "three", "four"]).as_bytes())
        .unwrap();
    drop(half);
    eventually("the finished file is synced", || {
        world.has("ConfigMap", "four")
    });
    assert!(!audit.writes().concat().contains("delete"));

    world
        .folder
        .write("plain/..2/mounted.yaml", file(&["second"]));
    symlink("..2", root.join("..data_tmp")).unwrap();
    fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
    eventually("the swap is synced", || {
        world.has("ConfigMap", "second") && !world.has("ConfigMap", "first")
    });
}
