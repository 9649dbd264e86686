//! What a daemon still knows after it has stood still for longer than its Lease.

use crate::harness::daemon::Daemon;
use crate::prelude::*;

const NAMES: [&str; 2] = ["a", "b"];

fn running() -> (World<'static>, Daemon) {
    let mut world = World::new();
    world.set("lease-duration", "6s");
    for name in NAMES {
        world.write(
            &format!("{name}.yaml"),
            collector(name, json!({"replicas": 2})),
        );
    }
    world.commit();
    let daemon = world.start_healthy(&NAMES);
    (world, daemon)
}

#[track_caller]
fn assert_drift_is_repaired(world: &World) {
    for name in NAMES {
        let service = world.path("Service", &format!("{name}-collector"));
        let workload = world.path("Deployment", &format!("{name}-collector"));
        world.admin.delete(&service);
        world
            .admin
            .patch(&workload, "someone", json!({"spec": {"replicas": 9}}));
        eventually(&format!("{name} is repaired"), || {
            world.admin.has(&service) && world.admin.get(&workload)["spec"]["replicas"] == 2
        });
    }
}

#[test]
fn broken_units_are_still_repaired_to_their_last_good_forms() {
    let (world, daemon) = running();
    world.write("a.yaml", collector("a", json!({"replicsa": 3})));
    world.push("b.yaml", "spec: [");
    daemon.failing_sync();
    world.lapse_lease(&daemon);
    daemon.failing_sync();
    assert_drift_is_repaired(&world);
    for name in NAMES {
        assert_eq!(daemon.unit(name)["state"], "Failed");
    }
}

#[test]
fn units_are_still_shown_and_repaired_while_git_is_down() {
    let (world, daemon) = running();
    let commit = daemon.status()["commit"].clone();
    world.repo.go_down();
    world.lapse_lease(&daemon);
    daemon.failing_sync();
    let status = daemon.status();
    assert_eq!(items(&status["units"]).len(), NAMES.len(), "{status}");
    assert_eq!(status["commit"], commit);
    assert_drift_is_repaired(&world);
}
