//! Two replicas.

use std::sync::mpsc;

use rustix::process::Signal;

use crate::harness::daemon::Daemon;
use crate::harness::proxy::Proxy;
use crate::prelude::*;

fn pair(world: &World) -> (Daemon, Daemon) {
    let leader = world.start();
    leader.sync();
    (leader, stand_by(world))
}

fn stand_by(world: &World) -> Daemon {
    let standby = world.start();
    eventually("it stands by", || standby.get("/readyz") == "standby\n");
    standby
}

fn push_fleet(world: &World, replicas: u32) -> String {
    (0..8).for_each(|index| {
        world.write(
            &format!("c{index}.yaml"),
            collector(&format!("c{index}"), json!({"replicas": replicas})),
        )
    });
    world.commit()
}

fn counts(world: &World) -> Vec<i64> {
    world
        .admin
        .list("Deployment", &world.ns, "")
        .iter()
        .map(|workload| workload["spec"]["replicas"].as_i64().unwrap())
        .collect()
}

/// The leader can't finish the second commit until the proxy is healed.
fn stuck_in_mid_sync() -> (World<'static>, Proxy, Daemon, Daemon) {
    let mut world = World::new();
    let proxy = world.set("lease-duration", "3s").proxy();
    push_fleet(&world, 1);
    let leader = world.start();
    leader.sync();
    // Both have one account, so only a proxy of its own tells the leader's requests apart.
    world.proxy();
    let standby = stand_by(&world);
    proxy.set(|request| {
        if request.target.contains("deployments/c7") {
            Fault::Refuse(429)
        } else {
            Fault::None
        }
    });
    push_fleet(&world, 2);
    leader.post("/sync");
    eventually("it is in mid-sync", || counts(&world)[0] == 2);
    (world, proxy, leader, standby)
}

#[test]
fn a_standby_serves_the_leaders_status_and_passes_requests_on() {
    let mut world = World::new();
    world
        .set("lease-duration", "5s")
        .push("a.yaml", gateway("a"));
    let (leader, standby) = pair(&world);
    let commit = world.push("b.yaml", gateway("b"));
    assert_eq!(standby.sync()["commit"], *commit);
    assert_eq!(standby.status(), leader.status());
    standby.post("/pause");
    assert_eq!(leader.status()["paused"], true);
    assert_eq!(
        (
            leader.metric("otelsync_leader"),
            standby.metric("otelsync_leader")
        ),
        (1.0, 0.0)
    );
    assert_mentions(
        world.run(&["sync"]).expect(1).stderr,
        &["a daemon holds Lease", &leader.url],
    );
}

#[test]
fn a_clean_shutdown_hands_over_without_waiting_for_the_lease() {
    let mut world = World::new();
    world
        .set("lease-duration", "1h")
        .push("a.yaml", gateway("a"));
    let (leader, standby) = pair(&world);
    leader.stop();
    eventually("the other leads", || standby.is_leader());
}

#[test]
fn the_standby_finishes_what_a_killed_leader_began() {
    let (world, proxy, leader, standby) = stuck_in_mid_sync();
    drop(leader);
    proxy.heal();
    let newest = push_fleet(&world, 3);
    assert_eq!(standby.sync()["commit"], *newest);
    assert_eq!(counts(&world), [3; 8]);
}

#[test]
fn a_leader_that_was_frozen_past_its_lease_writes_nothing_when_it_wakes() {
    let (world, proxy, leader, standby) = stuck_in_mid_sync();
    leader.process.signal(Signal::STOP);
    proxy.heal();
    push_fleet(&world, 3);
    standby.sync();
    let (seen, requests) = mpsc::channel();
    proxy.set(move |request| {
        seen.send((request.method.clone(), request.target.clone()))
            .ok();
        Fault::None
    });
    leader.process.signal(Signal::CONT);
    eventually("it stands by", || leader.get("/readyz") == "standby\n");
    let mut others = Vec::new();
    eventually("it has asked for the Lease", || {
        others.extend(requests.try_iter());
        others.iter().any(|(_, target)| target.contains("/leases"))
    });
    others.retain(|(_, target)| !target.contains("/leases"));
    assert!(
        others.iter().all(|(method, _)| method == "GET"),
        "{others:?}"
    );
    assert_eq!(counts(&world), [3; 8]);
}
