//! What a fleet asks of the API server, counted in its audit log.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use crate::harness::audit::{Audit, Request};
use crate::prelude::*;

fn push_fleet(world: &World, size: usize, spec: &Value) {
    (0..size).for_each(|index| world.write(&format!("c{index}.yaml"), collector(&format!("c{index}"), spec.clone())));
    world.commit();
}

fn beyond_the_lease(audit: &mut Audit) -> Vec<Request> {
    audit.take().into_iter().filter(|request| request.resource != "leases").collect()
}

#[test]
fn a_first_sync_costs_one_request_an_object_and_creates_roles_before_bindings() {
    let overhead = |size| {
        let world = World::new();
        push_fleet(&world, size, &scraping(&[]));
        let mut audit = world.audit();
        world.start().sync();
        let (writes, others): (Vec<_>, Vec<_>) = beyond_the_lease(&mut audit)
            .into_iter()
            .partition(|request| request.is_write() && !request.is_bookkeeping());
        assert_eq!(writes.len(), world.owned().len());

        let times = |resource| writes.iter().filter(move |write| write.resource == resource).map(|write| write.time);
        assert!(times("clusterroles").max().unwrap() < times("clusterrolebindings").min().unwrap());
        // A refusal is remembered only briefly, so how often it is asked for depends on the machine's speed.
        let (reviews, rest): (Vec<_>, Vec<_>) = others.iter().partition(|other| other.resource.ends_with("reviews"));
        assert!(reviews.len() < 100, "{} access reviews", reviews.len());
        rest.len()
    };
    assert_eq!(overhead(20), overhead(1));
}

#[test]
fn polls_ask_nothing_and_a_change_and_a_restart_only_what_they_must() {
    let mut world = World::new();
    // Three Services each, which is more than a page of them.
    push_fleet(world.set("interval", "20ms"), 40, &json!({}));
    let daemon = world.start();
    daemon.sync();
    let mut audit = world.audit();
    let mut asked = || beyond_the_lease(&mut audit).iter().map(Request::brief).collect::<Vec<_>>();
    for _ in 0..3 {
        let last_poll = || daemon.status()["lastSync"]["started"].clone();
        let before = last_poll();
        eventually("it has polled again", || last_poll() != before);
    }
    assert_eq!(asked(), NO_WRITES);

    daemon.await_commit(&world.push("c7.yaml", collector("c7", json!({"replicas": 2}))));
    let state = format!("patch configmaps otelsync-{}", world.ns);
    assert_eq!(asked(), ["patch deployments c7-collector", &state]);

    daemon.stop();
    world.start().sync();
    let mut after_restart = asked();
    assert_eq!(after_restart.iter().filter(|request| *request == "list services ").count(), 2);
    after_restart.retain(|request| !request.starts_with("list ") && !request.starts_with("watch "));
    after_restart.dedup();
    assert_eq!(after_restart, [state.replace("patch", "get")]);
}

#[test]
fn a_repair_passes_a_sync_that_has_taken_every_slot() {
    let mut world = World::new();
    let proxy = world.set("concurrency", 2).proxy();
    world.write("other.yaml", gateway("other"));
    push_fleet(&world, 4, &json!({}));
    let daemon = world.start();
    daemon.sync();

    let (gate, waiting) = (Arc::new(RwLock::new(())), Arc::new(AtomicUsize::new(0)));
    let (closed, held) = (gate.write(), (gate.clone(), waiting.clone()));
    proxy.set(move |request| {
        if request.target.contains("/deployments/c") {
            held.1.fetch_add(1, Ordering::SeqCst);
            drop(held.0.read());
        }
        Fault::None
    });
    push_fleet(&world, 4, &json!({"replicas": 2}));
    daemon.post("/sync");
    eventually("both slots are taken", || waiting.load(Ordering::SeqCst) == 2);
    world.admin.delete(&world.path("Service", "other-collector"));
    eventually("it repairs meanwhile", || world.has("Service", "other-collector"));
    assert_eq!((waiting.load(Ordering::SeqCst), &daemon.status()["syncing"]), (2, &json!(true)));
    drop(closed);
    daemon.sync();
}
