//! A unit that leaves in the commit in which another arrives.

use crate::harness::daemon::Daemon;
use crate::prelude::*;

/// The collector `old`, with its pod available, beside a unit that stays.
fn running() -> (World<'static>, Daemon) {
    let world = World::new();
    world.write("anchor.yaml", manifest("ConfigMap", "anchor", json!({})));
    world.push("a.yaml", gateway("old"));
    let daemon = world.start_healthy(&["old"]);
    (world, daemon)
}

/// The paths of the objects of `old`.
fn old_objects(world: &World) -> Vec<String> {
    let prefix = format!("/namespaces/{}/", world.ns);
    let is_old = |path: &String| path.contains(&prefix) && path.contains("/old-");
    world.owned().into_keys().filter(is_old).collect()
}

#[track_caller]
fn await_prune(world: &World) {
    eventually("the old collector is pruned", || {
        old_objects(world).is_empty()
    });
}

#[test]
fn a_renamed_collector_runs_until_the_new_one_is_available() {
    let (world, daemon) = running();
    let before = old_objects(&world);
    world.push("a.yaml", gateway("new"));
    daemon.sync();
    assert_eq!(old_objects(&world), before);
    assert_mentions(
        &daemon.status()["kept"],
        &["old-collector", "its replacement is not available yet"],
    );

    world
        .admin
        .mark_available(&world.path("Deployment", "new-collector"));
    await_prune(&world);
}

#[test]
fn a_rename_with_a_mistake_keeps_the_running_collector_through_restarts_and_commits() {
    let (world, daemon) = running();
    let before = old_objects(&world);
    world.push("a.yaml", collector("new", json!({"replicsa": 2})));
    daemon.failing_sync();
    assert_eq!(old_objects(&world), before);

    daemon.stop();
    let daemon = world.start();
    daemon.failing_sync();
    assert_eq!(old_objects(&world), before);

    world.push("other.yaml", manifest("ConfigMap", "other", json!({})));
    daemon.failing_sync();
    assert_eq!(old_objects(&world), before);

    world.push("a.yaml", gateway("new"));
    daemon.sync();
    assert_eq!(old_objects(&world), before);

    world
        .admin
        .mark_available(&world.path("Deployment", "new-collector"));
    await_prune(&world);
}

#[test]
fn a_rename_that_the_server_refuses_keeps_the_running_collector_until_a_commit_drops_the_new_one() {
    let (world, daemon) = running();
    let before = old_objects(&world);
    let above_its_limit = json!({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}});
    world.push("a.yaml", collector("new", above_its_limit));
    assert_mentions(daemon.failing_sync(), &["cpu limit"]);
    assert_eq!(old_objects(&world), before);

    daemon.stop();
    world.run(&["sync"]).expect(1);
    assert_eq!(old_objects(&world), before);

    world.push_removal("a.yaml");
    world.run(&["sync"]).expect(0);
    assert_eq!(
        Vec::from_iter(world.owned().into_keys()),
        [world.path("ConfigMap", "anchor")]
    );
}

#[test]
fn a_collector_that_moves_to_another_namespace_runs_until_it_is_available_there() {
    let (world, daemon) = running();
    let before = old_objects(&world);
    let elsewhere = format!("{}-elsewhere", world.ns);
    world.admin.create_namespace(&elsewhere);
    world.push(
        "a.yaml",
        merged(
            gateway("old"),
            json!({"metadata": {"namespace": elsewhere}}),
        ),
    );
    daemon.sync();
    assert_eq!(old_objects(&world), before);

    daemon.stop();
    let daemon = world.start();
    daemon.sync();
    assert_eq!(old_objects(&world), before);

    world
        .admin
        .mark_available(&path("Deployment", &elsewhere, "old-collector"));
    await_prune(&world);
}

#[test]
fn a_rename_into_a_file_that_it_breaks_keeps_the_running_collector() {
    let (world, daemon) = running();
    let before = old_objects(&world);
    let anchor = manifest("ConfigMap", "anchor", json!({}));
    let whole = format!("{anchor}\n---\n{}", gateway("new"));
    world.repo.remove("a.yaml");
    world.push("anchor.yaml", whole.trim_end_matches('}'));
    daemon.failing_sync();
    assert_eq!(old_objects(&world), before);

    world.push("anchor.yaml", whole);
    daemon.sync();
    assert_eq!(old_objects(&world), before);

    world
        .admin
        .mark_available(&world.path("Deployment", "new-collector"));
    await_prune(&world);
}
