//! The daemon behind a proxy that fails.

use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::harness::process::output;
use crate::prelude::*;

#[test]
fn a_crash_between_apply_and_prune_is_finished_by_the_next_start() {
    let mut world = World::new();
    let proxy = world.set("lease-duration", "3s").proxy();
    world.push("a.yaml", gateway("old"));
    world.run(&["sync"]).expect(0);
    proxy.set(|request| {
        if request.method == "DELETE" {
            Fault::DropRequest
        } else {
            Fault::None
        }
    });
    world.push("a.yaml", gateway("new"));
    let daemon = world.start();
    eventually("the new one is applied", || {
        world.has("PodDisruptionBudget", "new-collector")
    });
    drop(daemon);
    proxy.heal();
    world.run(&["sync"]).expect(0);
    assert!(world.owned().keys().all(|path| path.contains("new-")));
}

#[test]
fn an_expired_watch_is_a_quiet_relist() {
    let mut world = World::new();
    let proxy = world.proxy();
    world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.sync();
    proxy.set(|request| {
        if request.target.contains("watch=true") {
            Fault::Refuse(410)
        } else {
            Fault::None
        }
    });
    proxy.cut_watches();
    world.admin.delete(&world.path("Service", "a-collector"));
    eventually("what was deleted meanwhile is repaired", || {
        world.has("Service", "a-collector")
    });
    assert!(!daemon.process.log().contains("WARN") && !daemon.process.log().contains("ERROR"));
}

#[test]
fn a_restart_of_the_api_server_is_routine() {
    let plane = Plane::start(Controllers::None);
    let world = World::on(&plane);
    world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.sync();
    let before = world.versions();
    plane.restart_api_server();
    eventually("it syncs again", || daemon.try_sync()["ok"] == true);
    assert_eq!(world.versions(), before);
    world.admin.delete(&world.path("Service", "a-collector"));
    eventually("it still repairs", || world.has("Service", "a-collector"));
}

#[test]
fn a_cluster_that_is_restored_from_a_backup_is_brought_forward_again_even_within_one_lease() {
    let plane = Plane::start(Controllers::None);
    let mut world = World::on(&plane);
    world
        .set("lease-duration", "60s")
        .push("a.yaml", gateway("a"));
    world.run(&["sync"]).expect(0);
    let backup = world.folder.join("backup");
    plane.restart_etcd(|data| drop(output(Command::new("cp").arg("-R").arg(data).arg(&backup))));
    // The restored server's own start must not carry its version past the one that the daemon knows.
    (0..50).for_each(|index| {
        drop(world.put(&manifest("ConfigMap", &format!("other{index}"), json!({}))))
    });

    world.write("b.yaml", gateway("b"));
    world.push("a.yaml", collector("a", json!({"replicas": 3})));
    let daemon = world.start();
    daemon.sync();
    plane.restart_etcd(|data| {
        std::fs::remove_dir_all(data)
            .and_then(|()| std::fs::rename(&backup, data))
            .unwrap()
    });
    eventually("the newest commit is back", || {
        world.get("Deployment", "a-collector")["spec"]["replicas"] == 3
            && world.has("Deployment", "b-collector")
    });
}

#[test]
fn a_kind_that_cant_be_listed_prunes_nothing_that_it_may_cover() {
    let mut world = World::new();
    let proxy = world.proxy();
    world
        .admin
        .define(&format!("{}.example/v1", world.ns), "Widget");
    world.write(
        "w.yaml",
        json!({"apiVersion": "$NS.example/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "$NS"}}),
    );
    world.push("a.yaml", gateway("a"));
    world.run(&["sync"]).expect(0);
    world.repo.remove("w.yaml");
    world.push("a.yaml", manifest("ConfigMap", "new", json!({})));
    let mut audit = world.audit();
    for code in [503, 403] {
        proxy.set(move |request| {
            if request.target.contains(".example") || request.target.contains("/deployments") {
                Fault::Refuse(code)
            } else {
                Fault::None
            }
        });
        assert_mentions(
            world.run(&["sync"]).stdout,
            &["can't list Widget", "can't list Deployment"],
        );
    }
    assert_eq!(audit.writes(), ["patch configmaps new"]);
    proxy.heal();
    world.run(&["sync"]).expect(0);
    assert_mentions(
        audit.writes().concat(),
        &["delete widgets w", "delete deployments a-collector"],
    );
}

#[test]
fn a_repair_never_overwrites_a_newer_commit() {
    let mut world = World::new();
    let proxy = world.proxy();
    world.push("a.yaml", collector("a", json!({"replicas": 2})));
    let daemon = world.start();
    daemon.sync();
    let (arrived, arrival) = mpsc::channel();
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    proxy.set(move |request| {
        if String::from_utf8_lossy(&request.body).contains(r#""replicas":2"#) {
            arrived.send(()).ok();
            gate.lock().unwrap().recv().ok();
        }
        Fault::None
    });
    world.admin.patch(
        &world.path("Deployment", "a-collector"),
        "someone",
        json!({"spec": {"replicas": 9}}),
    );
    arrival.recv().unwrap();
    let newer = world.push("a.yaml", collector("a", json!({"replicas": 3})));
    daemon.post("/sync");
    eventually("the newer commit is the goal", || {
        daemon.status()["commit"] == *newer
    });
    drop(release);
    daemon.await_commit(&newer);
    assert_eq!(
        world.get("Deployment", "a-collector")["spec"]["replicas"],
        3
    );
}

#[test]
fn a_repair_of_a_broken_unit_that_keeps_failing_is_tried_ever_more_seldom() {
    let mut world = World::new();
    let proxy = world.proxy();
    world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.sync();
    world.push("a.yaml", "spec: [");
    daemon.failing_sync();
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    proxy.set(move |request| {
        let is_the_repair =
            request.method == "PATCH" && request.target.contains("/serviceaccounts/");
        seen.lock()
            .unwrap()
            .extend(is_the_repair.then(Instant::now));
        if is_the_repair {
            Fault::Refuse(422)
        } else {
            Fault::None
        }
    });
    world
        .admin
        .delete(&world.path("ServiceAccount", "a-collector"));
    let gap = until("it was tried four times", || {
        times
            .lock()
            .unwrap()
            .get(2..4)
            .map(|pair| pair[1] - pair[0])
    });
    assert!(gap >= Duration::from_secs(1), "{gap:?}");
    proxy.heal();
    eventually("it is repaired", || {
        world.has("ServiceAccount", "a-collector")
    });
}

#[test]
fn retry_after_is_honoured_and_a_silent_server_times_out() {
    let mut world = World::new();
    let proxy = world.set("request-timeout", "2s").proxy();
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    proxy.set(move |request| {
        let mut times = seen.lock().unwrap();
        times.extend(
            request
                .target
                .contains("/serviceaccounts/")
                .then(Instant::now),
        );
        if request.target.contains("/serviceaccounts/") && times.len() < 3 {
            Fault::Refuse(429)
        } else {
            Fault::None
        }
    });
    world.push("a.yaml", gateway("a"));
    world.run(&["sync"]).expect(0);
    let gaps: Vec<_> = times
        .lock()
        .unwrap()
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .collect();
    assert!(
        gaps.len() == 2 && gaps.iter().all(|gap| *gap >= Duration::from_secs(1)),
        "{gaps:?}"
    );

    proxy.set(|request| {
        while request.target.contains("/serviceaccounts/b-") {
            std::thread::park();
        }
        Fault::None
    });
    world.write("c.yaml", gateway("c"));
    world.push("b.yaml", gateway("b"));
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["no answer within 2 s"],
    );
    assert!(world.has("Deployment", "c-collector"));
}
