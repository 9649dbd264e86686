//! The daemon's own measurements. Times are taken from outside, and requests are counted in the audit log.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;

use crate::fleet::{Fleet, HEADLINE, namespace};
use crate::harness::audit::{Audit, Request};
use crate::harness::daemon::Daemon;
use crate::harness::kube::path;
use crate::harness::{items, until};
use crate::samples::Samples;
use crate::usage::{self, cpu_seconds, plane_cpu_seconds};

const REPAIRS: usize = 15;

fn milliseconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1000.0
}

fn mebibytes(daemon: &Daemon, field: &str) -> f64 {
    usage::mebibytes(daemon.process.child.id(), field)
}

/// From the start of the process until it has synced.
fn start(fleet: &Fleet) -> (Daemon, f64) {
    let began = Instant::now();
    let daemon = fleet.world.start();
    daemon.sync();
    (daemon, began.elapsed().as_secs_f64())
}

pub fn first_sync(fleet: &Fleet, samples: &mut Samples) -> (Daemon, f64) {
    let plane_before = plane_cpu_seconds(fleet.world.plane);
    let (daemon, seconds) = start(fleet);
    samples.add("first sync, otelsync (s)", seconds);
    samples.add(
        "CPU in a first sync, otelsync (s)",
        cpu_seconds(daemon.process.child.id()),
    );
    let plane_seconds = plane_cpu_seconds(fleet.world.plane) - plane_before;
    samples.add(
        "CPU in a first sync, control plane under otelsync (s)",
        plane_seconds,
    );
    samples.add(
        "memory, peak in the first sync (MiB)",
        mebibytes(&daemon, "VmHWM"),
    );
    (daemon, seconds)
}

/// All that is measured on a converged cluster.
pub fn afterwards(fleet: &Fleet, mut daemon: Daemon, samples: &mut Samples) {
    let status = daemon.status();
    let first_sync = items(&status["syncs"]).last().unwrap();
    samples.add(
        "objects",
        first_sync["changes"]["created"].as_f64().unwrap(),
    );
    let mut audit = fleet.world.audit();
    for _ in 0..21 {
        let elapsed = milliseconds(|| drop(daemon.sync()));
        samples.add("nothing changed, otelsync (ms)", elapsed);
    }
    std::thread::sleep(Duration::from_secs(5));
    samples.add(
        "requests in 21 unchanged syncs and 5 idle seconds, the Lease aside",
        audit.beyond_the_lease().len() as f64,
    );

    for _ in 0..3 {
        daemon.stop();
        let (restarted, seconds) = start(fleet);
        daemon = restarted;
        samples.add("restart, otelsync (ms)", seconds * 1000.0);
    }
    samples.add(
        "memory, peak in a restart (MiB)",
        mebibytes(&daemon, "VmHWM"),
    );
    let writes = audit
        .beyond_the_lease()
        .into_iter()
        .filter(Request::is_write);
    samples.add(
        "writes in 3 restarts, the Lease aside",
        writes.count() as f64,
    );

    for revision in 1..=21 {
        samples.add(
            "one changed, otelsync (ms)",
            change_one(fleet, &daemon, revision, revision),
        );
        samples.add(
            "requests for one changed, the Lease aside",
            audit.beyond_the_lease().len() as f64,
        );
    }
    repairs(fleet, 0, "at rest", &mut audit, samples);

    if fleet.size == HEADLINE {
        many_commits(fleet, &daemon, samples);
    }
    for index in 2 * REPAIRS..fleet.size {
        fleet.write(index, 4000);
    }
    fleet.world.repo.commit("Change all");
    audit.take();
    daemon.post("/sync");
    until("the large sync is writing", || audit.writes().pop());
    // The large sync of a smaller fleet is over before the edits are.
    if fleet.size >= HEADLINE {
        repairs(fleet, REPAIRS, "during a large sync", &mut audit, samples);
        assert_eq!(
            daemon.status()["syncing"],
            true,
            "the sync ended before the repairs did"
        );
    }
    daemon.sync();
    daemon.get("/");
    samples.add(
        "memory, peak after all commits, the last changing nearly all (MiB)",
        mebibytes(&daemon, "VmHWM"),
    );
    samples.add(
        "memory, mapped from files at the end (MiB)",
        mebibytes(&daemon, "RssFile"),
    );
}

/// Returns the milliseconds from the trigger to the answer.
fn change_one(fleet: &Fleet, daemon: &Daemon, index: usize, revision: usize) -> f64 {
    fleet.write(index, revision);
    fleet.world.repo.commit("Change one");
    milliseconds(|| drop(daemon.sync()))
}

/// A collector keeps its last few configs. In the first series the cluster thus grows, and in the second it doesn't.
fn many_commits(fleet: &Fleet, daemon: &Daemon, samples: &mut Samples) {
    let mut series = |name: &str, commit: &dyn Fn(usize)| {
        for count in 1..=1000 {
            commit(count);
            if [100, 500, 1000].contains(&count) {
                samples.add(
                    &format!("memory, {name}, after {count:4} (MiB)"),
                    mebibytes(daemon, "VmRSS"),
                );
            }
        }
    };
    series("commits to each collector in turn", &|count| {
        change_one(fleet, daemon, count % fleet.size, 1000 + count);
    });
    series("commits to ten collectors that roll out", &|count| {
        let gateway = 3 * (count % 10);
        change_one(fleet, daemon, gateway, 2000 + count);
        let name = format!("c{gateway}-collector");
        let deployment = path("Deployment", &namespace(gateway), &name);
        fleet.world.admin.mark_available(&deployment);
    });
}

/// Edits some ServiceAccounts. A repair lasts from the sending of the edit until the server has answered the daemon.
fn repairs(fleet: &Fleet, first: usize, when: &str, audit: &mut Audit, samples: &mut Samples) {
    let account = fleet.world.admin.as_account(&fleet.world.home, "otelsync");
    let mut edits = Vec::new();
    for index in first..first + REPAIRS {
        let name = format!("c{index}-collector");
        let path = path("ServiceAccount", &namespace(index), &name);
        let edit = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "drift"}}});
        edits.push((name, Timestamp::now()));
        samples.add(
            &format!("bare PATCH {when} (ms)"),
            milliseconds(|| drop(account.patch(&path, "someone", edit))),
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    until("all are repaired", || {
        for repair in audit.take().into_iter().filter(is_repair) {
            for (_, edited) in edits.extract_if(.., |(name, _)| *name == repair.name) {
                let seconds = repair.time.duration_since(edited).as_secs_f64();
                samples.add(&format!("repair {when} (ms)"), seconds * 1000.0);
            }
        }
        edits.is_empty().then_some(())
    });
}

fn is_repair(request: &Request) -> bool {
    request.is_write()
        && request.resource == "serviceaccounts"
        && request.agent.starts_with("otelsync")
}
