//! What `diff` says, and that a sync then does just that.

use std::collections::BTreeSet;

use crate::harness::kube::plural;
use crate::prelude::*;

#[test]
fn it_leads_with_what_a_reviewer_needs_and_shows_no_secret() {
    let mut world = World::new();
    let secret = |value: &str| manifest("Secret", "s", json!({"stringData": {"k": value}}));
    let exporter = |key: &str| json!({"config": {"exporters": {"debug": {"api_key": key, "note": "``` @team <b>"}}}});
    world
        .set("allow", "secrets")
        .write("gone.yaml", gateway("gone"));
    world.write("s.yaml", secret("hunter2"));
    let base = world.push(
        "a.yaml",
        collector("a", merged(scraping(&["$NS"]), exporter("hunter4"))),
    );
    world.run(&["sync"]).expect(0);
    world.write("s.yaml", secret("hunter3"));
    world.repo.remove("gone.yaml");
    let receivers = json!({"config": {"receivers": {"k8s_objects": {"objects": [{"name": "secrets"}]}}, "service": {"pipelines": {"metrics": {"receivers": ["otlp", "k8s_objects"]}}}}});
    world.push(
        "a.yaml",
        collector("a", merged(receivers, exporter("hunter5"))),
    );

    let mut audit = world.audit();
    for against in [&["--base", &*base][..], &[]] {
        let diff = |flags: &[&str]| world.run(&[&["diff"], against, flags].concat());
        let summary = diff(&["--format", "json"]).expect(0).json();
        let section = |name: &str| {
            items(&summary[name])
                .iter()
                .map(|item| text(&item["what"]).replace(&world.ns, "NS"))
                .collect::<Vec<_>>()
        };
        assert_eq!(section("permissionsGained"), ["list secrets cluster-wide"]);
        assert_eq!(section("permissionsLost"), ["list, watch pods in NS"]);
        assert_eq!(section("portsOpened"), ["4317/TCP"]);
        assert_eq!(section("restarts"), ["Deployment NS/a-collector"]);
        assert_eq!(
            section("deleted")
                .iter()
                .filter(|object| object.contains("gone-"))
                .count(),
            7
        );
        let text = diff(&["--exit-code"]).expect(1).stdout;
        let markdown = diff(&["--format", "markdown"]).stdout;
        assert_mentions(
            &text,
            &[
                "cluster-wide DANGEROUS",
                "-  k: (hidden)\n+  k: (hidden)",
                "+      k8s_objects:",
                "+        api_key: (hidden)",
            ],
        );
        assert_mentions(&markdown, &["**dangerous**", "````diff"]);
        let shown = format!("{summary}{text}{markdown}");
        assert!(
            !shown.contains("hunter")
                && !shown.contains("aHVudGVy")
                && !shown.contains("otelsync/hash"),
            "{shown}"
        );
    }
    assert!(!audit.take().iter().any(|request| request.is_write()));
    world
        .run(&["diff", "--base", "HEAD", "--exit-code"])
        .expect(0);
}

#[test]
fn a_large_change_fits_in_a_comment_and_its_hold_is_foretold() {
    let world = World::new();
    (0..60).for_each(|index| world.write(&format!("{index}.yaml"), gateway(&format!("c{index}"))));
    world.repo.commit("Add many");
    (1..60).for_each(|index| world.repo.remove(&format!("{index}.yaml")));
    world.repo.commit("Remove most");
    let comment = world
        .run(&["diff", "--base", "HEAD~1", "--format", "markdown"])
        .expect(0)
        .stdout;
    assert!(comment.len() < 65_536);
    assert_mentions(
        comment,
        &["The prune would be held", "59 of 60", "don't fit here"],
    );
}

#[test]
fn what_it_predicts_is_what_a_sync_does() {
    let mut world = World::new();
    let mut rng = fastrand::Rng::with_seed(7);
    let mut base = world
        .set("hold-units", 99)
        .push("anchor.yaml", manifest("ConfigMap", "anchor", json!({})));
    world.run(&["sync"]).expect(0);
    for _ in 0..12 {
        for name in ["a", "b", "c"] {
            let spec = json!({
                "mode": rng.choice(["deployment", "statefulset", "statefulset"]), "configVersions": 0, "replicas": rng.u8(1..3),
                "podManagementPolicy": rng.choice(["Parallel", "OrderedReady"]), "config": {"exporters": {"debug": {"n": rng.u8(..2)}}},
            });
            match rng.u8(..5) {
                0 => _ = std::fs::remove_file(world.repo.root.join(format!("{name}.yaml"))),
                1 => world.write(
                    &format!("{name}.yaml"),
                    collector(
                        name,
                        merged(spec, scraping(if rng.bool() { &[] } else { &["$NS"] })),
                    ),
                ),
                2 | 3 => world.write(&format!("{name}.yaml"), collector(name, spec)),
                _ => {}
            }
        }
        let commit = world.commit();
        let predict = |against: &[&str]| {
            let summary = world
                .run(&[&["diff", "--format", "json"], against].concat())
                .expect(0)
                .json();
            let call = |change: &Value| {
                let (kind, path) = text(&change["object"]).split_once(' ').unwrap();
                let verbs: &[&str] = match text(&change["action"]) {
                    "delete" => &["delete"],
                    "replace" => &["delete", "patch"],
                    _ => &["patch"],
                };
                verbs
                    .iter()
                    .map(|verb| {
                        format!(
                            "{verb} {} {}",
                            plural(kind),
                            path.rsplit('/').next().unwrap()
                        )
                    })
                    .collect::<Vec<_>>()
            };
            items(&summary["changes"])
                .iter()
                .flat_map(call)
                .collect::<BTreeSet<_>>()
        };
        let offline = predict(&["--base", &base]);
        let live = predict(&[]);
        let mut audit = world.audit();
        let daemon = world.start();
        eventually("all is rolled out", || {
            daemon.sync();
            world
                .owned()
                .keys()
                .filter(|path| path.starts_with("/apis/apps"))
                .for_each(|path| world.admin.mark_available(path));
            items(&daemon.status()["units"])
                .iter()
                .all(|unit| unit["state"] == "Healthy")
        });
        daemon.sync();
        daemon.stop();
        let done = BTreeSet::from_iter(audit.writes());
        assert_eq!((&offline, &live), (&done, &done));
        base = commit;
    }
}
