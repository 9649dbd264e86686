//! Change windows, through restarts and failures.

use std::time::Duration;

use jiff::Timestamp;

use crate::harness::process::Process;
use crate::prelude::*;

const LEAP_DAY: &str = "0 0 29 2 *";

fn with_replicas(count: u32) -> Value {
    collector("a", json!({"replicas": count}))
}

fn replicas(world: &World) -> Value {
    world.get("Deployment", "a-collector")["spec"]["replicas"].clone()
}

/// A collector of 2 replicas, synced from a remote.
fn synced_from_a_remote() -> (World<'static>, Process) {
    let mut world = World::new();
    world.push("a.yaml", with_replicas(2));
    let (server, url) = world.repo.serve();
    world.set("repo", url);
    world.run(&["sync"]).expect(0);
    (world, server)
}

/// Cron knows no seconds, so this makes a time zone whose next minute begins after `seconds`.
fn open_a_window_in(world: &mut World, seconds: i64) {
    let opening = Timestamp::now().as_second() + seconds;
    let offset = (60 - opening % 60) as i32;
    // TZif, version 1: no transitions, one local time type, and four bytes for its name.
    let mut zone = b"TZif".to_vec();
    zone.extend([0; 16]);
    for count in [0_u32, 0, 0, 0, 1, 4] {
        zone.extend(count.to_be_bytes());
    }
    zone.extend(offset.to_be_bytes());
    zone.extend(b"\0\0TST\0");
    world.folder.write("zones/Test", zone);
    let zones = world.folder.join("zones").display().to_string();
    world.env.insert("TZDIR".to_owned(), zones);
    world.set("schedule", "TZ=Test * * * * *");
}

#[test]
fn a_restart_in_the_middle_of_a_sync_goes_on_with_that_commit() {
    let mut world = World::new();
    world.set("schedule", LEAP_DAY).set("lease-duration", "6s");
    let proxy = world.proxy();
    world.push("a.yaml", with_replicas(2));
    let daemon = world.start();
    daemon.sync();

    proxy.set(|request| {
        if request.target.contains("deployments/slow-") {
            Fault::Refuse(429)
        } else {
            Fault::None
        }
    });
    world.write("quick.yaml", gateway("quick"));
    world.write("slow.yaml", gateway("slow"));
    let begun = world.push("a.yaml", with_replicas(3));
    daemon.post("/sync");
    eventually("it is in mid-sync", || {
        replicas(&world) == 3 && world.has("Deployment", "quick-collector")
    });
    drop(daemon);
    proxy.heal();
    world.push("a.yaml", with_replicas(4));

    let mut audit = world.audit();
    let daemon = world.start();
    daemon.await_first_sync();
    let writes = audit.writes();
    assert!(!writes.concat().contains("delete "), "{writes:?}");
    assert_eq!(daemon.status()["commit"], *begun);
    assert_eq!(replicas(&world), 3);
    eventually("the commit is finished", || {
        world.has("Deployment", "slow-collector")
    });
}

#[test]
fn drift_is_repaired_between_windows_when_a_force_push_has_taken_the_commit_away() {
    let (mut world, _server) = synced_from_a_remote();
    world.write("a.yaml", with_replicas(3));
    world.write("b.yaml", gateway("b"));
    world.repo.rewrite_last_commit();
    // With no --cache-dir, each process starts with an empty cache.
    let daemon = world.set("schedule", LEAP_DAY).start();
    daemon.await_first_sync();

    world.admin.delete(&world.path("Service", "a-collector"));
    world.admin.patch(
        &world.path("Deployment", "a-collector"),
        "someone",
        json!({"spec": {"replicas": 9}}),
    );
    eventually("the drift is repaired", || {
        world.has("Service", "a-collector") && replicas(&world) != 9
    });
    assert_eq!(replicas(&world), 2);
    assert!(!world.has("Deployment", "b-collector"));

    daemon.sync();
    assert_eq!(replicas(&world), 3);
    assert!(world.has("Deployment", "b-collector"));
}

#[test]
fn a_window_whose_fetch_fails_is_not_lost() {
    let (mut world, _server) = synced_from_a_remote();
    world.push("a.yaml", with_replicas(3));
    world.repo.go_down();
    open_a_window_in(&mut world, 4);
    let daemon = world.start();
    eventually("the window's sync has failed", || {
        items(&daemon.status()["syncs"])
            .iter()
            .any(|sync| sync["ok"] == false && items(&sync["reasons"]).contains(&json!("schedule")))
    });
    assert_eq!(replicas(&world), 2);

    world.repo.come_back();
    // The next window is a minute away.
    within(
        Duration::from_secs(30),
        "the window's commit is applied",
        || replicas(&world) == 3,
    );
}
