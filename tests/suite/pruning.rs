//! What is deleted, and above all what isn't.

use crate::harness::kube::definition_of;
use crate::prelude::*;

/// Collectors `c0`, `c1`… under `fleet/`, synced once.
fn fleet(count: usize) -> World<'static> {
    let mut world = World::new();
    world.set("path", "fleet");
    (0..count).for_each(|index| {
        world.write(
            &format!("fleet/c{index}.yaml"),
            collector(&format!("c{index}"), scraping(&[])),
        )
    });
    world.commit();
    world.run(&["sync"]).expect(0);
    world
}

fn collectors(world: &World) -> usize {
    world.admin.list("Deployment", &world.ns, "").len()
}

#[test]
fn a_deleted_file_takes_all_its_objects_along_and_a_moved_one_none() {
    let world = fleet(2);
    let mut audit = world.audit();
    world.repo.git(&["mv", "fleet/c0.yaml", "fleet/moved.yml"]);
    world.commit();
    world.run(&["sync"]).expect(0);
    assert_eq!(audit.writes(), NO_WRITES);

    let count = |name: &str| {
        world
            .owned()
            .keys()
            .filter(|path| path.contains(name))
            .count()
    };
    assert_eq!((count("c0-"), count("c1-")), (7, 7));
    world.push_removal("fleet/c1.yaml");
    world.run(&["sync"]).expect(0);
    assert_eq!((count("c0-"), count("c1-")), (7, 0));
    assert_eq!(audit.writes()[0], "delete deployments c1-collector");
    assert_mentions(world.events().concat(), &["Pruned", "c1-collector"]);
}

#[test]
fn not_knowing_is_not_absence() {
    let world = fleet(2);
    let before = world.versions();
    for (flags, cause) in [
        (&["--ref", "gone"][..], "no branch, tag or commit `gone`"),
        (&["--path", "flete"], "--rebind"),
        (&["--path", "flete", "--rebind"], "is not in the repository"),
        (
            &["--repo", "git://127.0.0.1:1/down", "--rebind"],
            "can't fetch",
        ),
        (
            &["--repo", project("examples").to_str().unwrap()],
            "--rebind",
        ),
    ] {
        assert_mentions(
            world.run(&[&["sync"], flags].concat()).expect(1).all(),
            &[cause],
        );
        assert_eq!(world.versions(), before, "{flags:?}");
    }
    let original = std::fs::read_to_string(world.repo.root.join("fleet/c0.yaml")).unwrap();
    for (content, code) in [
        ("spec: [".to_owned(), 1),
        (
            original.replace("OpenTelemetryCollector", "OpenTelemetryColector"),
            1,
        ),
        (original.replace("opentelemetry.io", "opentelemetry.oi"), 1),
        (
            original
                .replace("\"$NS\"", "x")
                .replace(&format!("\"{}\"", world.ns), "\"no-such-namespace\""),
            1,
        ),
        (format!("{original}\n---\n{original}"), 1),
        ("version https://git-lfs.github.com/spec/v1\n".to_owned(), 1),
        ("replicaCount: 1".to_owned(), 0),
    ] {
        world.push("fleet/c0.yaml", &content);
        world.run(&["sync"]).expect(code);
        assert_eq!(world.versions(), before, "{content}");
    }
    world.repo.git(&["mv", "fleet", "renamed"]);
    world.commit();
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["is not in the repository"],
    );
    assert_eq!(world.versions(), before);
}

#[test]
fn another_source_under_the_same_instance_writes_nothing_at_all() {
    let mut world = fleet(1);
    world.push("test/x.yaml", gateway("x"));
    let mut audit = world.audit();
    assert_mentions(
        world.set("path", "test").run(&["sync"]).expect(1).stderr,
        &["belongs to", "`fleet`", "--rebind"],
    );
    assert_mentions(world.start().failing_sync(), &["--rebind"]);
    assert!(!audit.take().iter().any(|request| request.is_write()));
    world.commit();
    world.run(&["sync", "--rebind"]).expect(0);
    assert!(world.has("Deployment", "x-collector") && !world.has("Deployment", "c0-collector"));
}

#[test]
fn a_broken_file_protects_its_own_units_and_no_others_even_after_a_restart() {
    let world = fleet(3);
    let daemon = world.start();
    daemon.sync();
    world.write("fleet/c0.yaml", "spec: [");
    world.push_removal("fleet/c1.yaml");
    daemon.failing_sync();
    assert!(world.has("Deployment", "c0-collector") && !world.has("Deployment", "c1-collector"));
    daemon.stop();
    world.write("fleet/new.yaml", gateway("new"));
    world.push_removal("fleet/c2.yaml");
    world.run(&["sync"]).expect(1);
    assert!(world.has("Deployment", "c0-collector") && !world.has("Deployment", "c2-collector"));
}

#[test]
fn a_label_is_no_proof() {
    let world = fleet(2);
    let copy = |name: &str| {
        let fresh = json!({"metadata": {"name": name, "uid": null, "resourceVersion": null}});
        world.admin.create(
            &merged(world.get("ServiceAccount", "c1-collector"), fresh),
            "kubectl-create",
        );
    };
    copy("copied");
    world.admin.patch(
        &world.path("ServiceAccount", "c1-collector"),
        "otelsync-other",
        json!({"metadata": {"labels": {"otelsync/owner": "other"}}}),
    );
    let owner = world.get("ServiceAccount", "copied")["metadata"]["uid"].clone();
    let controller = json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "copied", "uid": owner, "controller": true});
    world.admin.patch(
        &world.path("Service", "c1-collector-monitoring"),
        "someone",
        json!({"metadata": {"ownerReferences": [controller]}}),
    );
    world.push_removal("fleet/c1.yaml");
    world.run(&["sync"]).expect(0);
    assert!(!world.has("Deployment", "c1-collector"));
    assert!(
        world.has("ServiceAccount", "copied")
            && world.has("ServiceAccount", "c1-collector")
            && world.has("Service", "c1-collector-monitoring")
    );
}

#[test]
fn an_object_made_anew_since_we_looked_stays() {
    let mut world = fleet(2);
    let proxy = world.proxy();
    let admin = world.admin.clone();
    let account = world.get("ServiceAccount", "c1-collector");
    proxy.set(move |request| {
        if request.method == "DELETE" && request.target.contains("serviceaccounts") {
            admin.delete(&crate::harness::kube::path_of(&account));
            admin.create(
                &merged(
                    account.clone(),
                    json!({"metadata": {"uid": null, "resourceVersion": null}}),
                ),
                "someone",
            );
        }
        Fault::None
    });
    world.push_removal("fleet/c1.yaml");
    world.run(&["sync"]).expect(0);
    assert!(
        world.has("ServiceAccount", "c1-collector") && !world.has("Deployment", "c1-collector")
    );
}

#[test]
fn letting_go_of_a_shared_namespace_does_not_bring_it_back() {
    let mut world = fleet(2);
    let proxy = world.proxy();
    let name = format!("{}-shared", world.ns);
    world.admin.create_namespace(&name);
    world.push(
        "fleet/namespace.yaml",
        manifest(
            "Namespace",
            &name,
            json!({"metadata": {"labels": {"team": "a"}}}),
        ),
    );
    world.run(&["sync"]).expect(0);
    let admin = world.admin.clone();
    let namespace = path("Namespace", "", &name);
    let doomed = namespace.clone();
    proxy.set(move |request| {
        if request.method == "PATCH" && request.target.starts_with(&doomed) && admin.has(&doomed) {
            admin.delete(&doomed);
            let emptied = merged(admin.get(&doomed), json!({"spec": {"finalizers": []}}));
            admin.send(
                reqwest::Method::PUT,
                &format!("{doomed}/finalize"),
                "application/json",
                Some(&emptied),
            );
        }
        Fault::None
    });
    world.push_removal("fleet/namespace.yaml");
    world.run(&["sync"]).expect(0);
    assert_eq!(world.admin.get(&namespace), Value::Null);
}

#[test]
fn a_large_prune_is_held_through_commits_and_restarts_until_it_is_confirmed() {
    let world = fleet(6);
    (1..6).for_each(|index| world.repo.remove(&format!("fleet/c{index}.yaml")));
    let held = world.commit();
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["is held", "5 of 6", &format!("--confirm-prune {held}")],
    );
    (0..20).for_each(|index| {
        world.write(
            &format!("fleet/m{index}.yaml"),
            manifest("ConfigMap", &format!("m{index}"), json!({})),
        )
    });
    world.commit();
    let daemon = world.start();
    assert_mentions(daemon.failing_sync(), &["is held"]);
    assert_eq!(
        (
            daemon.metric("otelsync_held_prunes"),
            &daemon.status()["hold"]["commit"]
        ),
        (5.0, &json!(held))
    );
    world
        .run(&[
            "trigger",
            "--url",
            &daemon.url,
            "--confirm-prune",
            "0123456789",
        ])
        .expect(1);
    assert_eq!(collectors(&world), 6);
    world
        .run(&[
            "trigger",
            "--url",
            &daemon.url,
            "--confirm-prune",
            &held[..8],
        ])
        .expect(0);
    assert_eq!(
        (collectors(&world), &daemon.status()["hold"]),
        (1, &Value::Null)
    );
}

#[test]
fn the_last_collector_goes_by_confirmation() {
    let world = fleet(1);
    let emptied = world.push_removal("fleet/c0.yaml");
    assert_mentions(world.run(&["sync"]).expect(1).stdout, &["nothing is left"]);
    assert_eq!(collectors(&world), 1);
    world.run(&["sync", "--confirm-prune", &emptied]);
    assert_eq!(world.owned().len(), 0);

    // A daemon also repairs, and must not take the prune for drift.
    world.push("fleet/c0.yaml", gateway("c0"));
    let daemon = world.start_healthy(&["c0"]);
    let emptied = world.push_removal("fleet/c0.yaml");
    daemon.failing_sync();
    assert_eq!(daemon.status()["hold"]["commit"], *emptied);
    let mut audit = world.audit();
    daemon.post(&format!("/sync?wait=true&confirm-prune={emptied}"));
    daemon.try_sync();
    daemon.try_sync();
    let writes = audit.writes();
    assert!(
        writes.iter().all(|write| write.starts_with("delete ")),
        "{writes:?}"
    );
    assert_eq!(world.owned().len(), 0);
    assert_eq!(daemon.status()["hold"], Value::Null);
}

#[test]
fn without_its_state_an_instance_waits_for_confirmation() {
    let world = fleet(2);
    world.admin.delete(&world.state_path());
    let commit = world.push_removal("fleet/c1.yaml");
    for _ in 0..2 {
        assert_mentions(world.run(&["sync"]).expect(1).stdout, &["before its state"]);
    }
    assert_eq!(collectors(&world), 2);
    world.run(&["sync", "--confirm-prune", &commit]).expect(0);
    assert_eq!(collectors(&world), 1);
}

#[test]
fn a_kind_that_has_left_the_repository_is_still_pruned() {
    let world = fleet(1);
    world.push("fleet/s.yaml", manifest("Secret", "s", json!({})));
    world.run(&["sync"]).expect(0);
    assert_mentions(world.state(), &["Secret"]);
    world.push_removal("fleet/s.yaml");
    world.run(&["sync"]).expect(0);
    assert!(!world.has("Secret", "s") && !world.state().to_string().contains("Secret"));
}

#[test]
fn what_holds_data_or_is_annotated_stays() {
    let world = fleet(1);
    let annotated = |object, value| {
        merged(
            object,
            json!({"metadata": {"annotations": {"otelsync/prune": value}}}),
        )
    };
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let stateful = json!({
        "mode": "statefulset", "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    });
    let objects = [
        manifest("Namespace", "$NS-kept", json!({})),
        annotated(manifest("Namespace", "$NS-deletable", json!({})), "true"),
        annotated(manifest("Namespace", "$NS-inhabited", json!({})), "true"),
        manifest("PersistentVolumeClaim", "claim", json!({"spec": claim})),
        definition_of("$NS.example/v1", "Widget"),
        annotated(gateway("pinned"), "false"),
        collector("stateful", stateful),
    ];
    world.write(
        "fleet/stays.yaml",
        manifest(
            "ConfigMap",
            "stays",
            json!({"metadata": {"namespace": "$NS-inhabited"}}),
        ),
    );
    world.push(
        "fleet/all.yaml",
        json!({"apiVersion": "v1", "kind": "List", "items": objects}),
    );
    world.run(&["sync"]).expect(0);
    let mut audit = world.audit();
    world.push_removal("fleet/all.yaml");
    assert_mentions(
        world.run(&["sync", "--prune=false"]).expect(0).stdout,
        &["-deletable", "pruning is off"],
    );
    assert_eq!(audit.writes(), NO_WRITES);
    assert_mentions(
        world.run(&["sync"]).expect(0).stdout,
        &["destroys data", "pinned-collector", "objects that stay"],
    );
    assert_eq!(
        audit.writes(),
        [format!("delete namespaces {}-deletable", world.ns)]
    );
}

#[test]
fn a_delete_that_fails_or_waits_is_shown_and_blocks_nothing() {
    let mut world = fleet(2);
    let proxy = world.proxy();
    proxy.set(|request| {
        if request.method == "DELETE" && request.target.contains("/services/") {
            Fault::Refuse(500)
        } else {
            Fault::None
        }
    });
    world.admin.patch(
        &world.path("Deployment", "c1-collector"),
        "someone",
        json!({"metadata": {"finalizers": ["example.com/wait"]}}),
    );
    world.push_removal("fleet/c1.yaml");
    let daemon = world.set("interval", "200ms").start();
    assert_mentions(daemon.failing_sync(), &["can't delete Service"]);
    assert_mentions(&daemon.status()["kept"], &["waits for example.com/wait"]);
    assert!(!world.has("ServiceAccount", "c1-collector"));
    proxy.heal();
    eventually("the delete is retried", || {
        !world.has("Service", "c1-collector-monitoring")
    });
}

#[test]
fn old_configs_are_kept_by_count_and_none_goes_during_a_rollout() {
    let world = World::new();
    world.commit();
    let daemon = world.start();
    let configs = || {
        world
            .admin
            .list("ConfigMap", &world.ns, "")
            .iter()
            .map(|map| map["data"].to_string())
            .collect::<Vec<_>>()
    };
    for version in 0..4 {
        world.push(
            "a.yaml",
            collector("a", json!({"configVersions": 1, "config": {"exporters": {"debug": {"version": version}}}})),
        );
        daemon.sync();
    }
    assert_eq!(configs().len(), 4);
    world
        .admin
        .mark_available(&world.path("Deployment", "a-collector"));
    eventually("the older ones go", || configs().len() == 2);
    assert_mentions(configs().concat(), &["version: 2", "version: 3"]);
}

#[test]
fn what_a_unit_that_stays_as_it_was_may_need_stays_too() {
    let world = World::new();
    let using = |secret: &str| json!({"envFrom": [{"secretRef": {"name": secret}}]});
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "r"});
    world.write("secret.yaml", manifest("Secret", "v1", json!({})));
    world.write("role.yaml", manifest("Role", "r", json!({})));
    world.write(
        "binding.yaml",
        manifest("RoleBinding", "b", json!({"roleRef": role})),
    );
    world.write(
        "mixed.yaml",
        format!(
            "other: yaml\n---\n{}",
            manifest("ConfigMap", "mixed", json!({}))
        ),
    );
    world.write("b.yaml", gateway("b"));
    world.push("a.yaml", collector("a", using("v1")));
    world.run(&["sync"]).expect(0);
    let mut audit = world.audit();
    world.admin.patch(
        &world.path("Deployment", "b-collector"),
        "on-call",
        json!({"metadata": {"annotations": {"otelsync/suspend": "true"}}}),
    );
    world.write("b.yaml", collector("b", json!({"serviceAccount": "other"})));
    world.write("secret.yaml", manifest("Secret", "v2", json!({})));
    world.write("mixed.yaml", "other: [");
    world.repo.remove("role.yaml");
    world.push(
        "a.yaml",
        collector("a", merged(using("v2"), json!({"typo": 1}))),
    );
    world.run(&["sync"]).expect(1);
    assert_eq!(audit.writes(), ["patch secrets v2"]);
}

#[test]
fn without_its_state_an_instance_retires_nothing_either() {
    let world = fleet(1);
    world.admin.delete(&world.state_path());
    let commit = world.push(
        "fleet/c0.yaml",
        collector("c0", json!({"serviceAccount": "other"})),
    );
    for _ in 0..2 {
        assert_mentions(world.run(&["sync"]).expect(1).stdout, &["before its state"]);
    }
    assert!(world.has("ServiceAccount", "c0-collector"));
    world.run(&["sync", "--confirm-prune", &commit]).expect(0);
    assert!(!world.has("ServiceAccount", "c0-collector"));
}
