//! From the last release to this build and back, by the chart and with the real programs of both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::audit::Audit;
use crate::harness::chart::Release;
use crate::harness::daemon::{Daemon, binary};
use crate::harness::kube::{RENDERED, path, path_of};
use crate::harness::plane::{Controllers, Plane};
use crate::harness::process::{Process, output};
use crate::harness::world::{World, collector, gateway, merged, scraping};
use crate::harness::{assert_mentions, eventually, free_port, items, project, text, tools};
use crate::sandbox::Sandbox;

/// Version 0.1.0, which knows the state's first format.
const RELEASED: &str = "f37f742";

/// That commit's tree, with its program built.
static OLD: LazyLock<PathBuf> = LazyLock::new(|| {
    let tree = tools::cache().join(format!("released-{RELEASED}"));
    std::fs::create_dir_all(&tree).unwrap();
    let archive = tree.with_extension("tar");
    let mut git = tools::command("git");
    git.current_dir(project(""))
        .args(["archive", RELEASED, "--output"]);
    output(git.arg(&archive));
    tar::Archive::new(std::fs::File::open(archive).unwrap())
        .unpack(&tree)
        .unwrap();
    let mut cargo = tools::cargo(&tree);
    cargo.args([
        "build",
        "--locked",
        "--bin",
        "otelsync",
        "--target-dir",
        "target",
    ]);
    cargo.envs([("OPENSSL_NO_VENDOR", "1"), ("CARGO_INCREMENTAL", "0")]);
    output(cargo.stderr(Stdio::inherit()));
    tree
});

fn old_program() -> PathBuf {
    OLD.join("target/debug/otelsync")
}

/// A daemon, and the files of its pod.
struct Running {
    daemon: Daemon,
    _sandbox: Sandbox,
}

fn start(release: &Release, program: &Path) -> Running {
    let world = release.0;
    let sandbox = Sandbox::new(world.plane, &world.ns, &release.account_token());
    let volume = |name: &str| release.volume(&sandbox.files, name);
    let container = &release.pod()["containers"][0];
    let mut command = sandbox.command(world.plane, program, &world.ns, container, &volume);
    let mut daemon = Daemon::start(&mut command, sandbox.files.join("log"));
    daemon.token = Some(release.api_token());
    Running {
        daemon,
        _sandbox: sandbox,
    }
}

fn install_old(release: &Release) -> (Process, Running) {
    let (git, url) = release.0.repo.serve();
    let values = json!({
        "repo": {"url": url},
        "http": {"address": "127.0.0.1", "port": free_port()},
        // The pod is killed, so its successor waits this long.
        "extraArgs": ["--lease-duration=3s"],
    });
    release.set_from(&OLD.join("charts/otelsync"), &values);
    (git, start(release, &old_program()))
}

fn write(world: &World, name: &str, definition: Value) {
    let definition = definition.to_string().replace("$NS", &world.home);
    world.write(&format!("{name}.yaml"), definition);
}

/// Of all that the instance has made for its units.
fn versions(release: &Release) -> BTreeMap<String, Value> {
    let selector = format!("otelsync/owner={}", release.instance());
    let objects = RENDERED
        .iter()
        .flat_map(|kind| release.0.admin.list(kind, "", &selector));
    objects
        .map(|it| (path_of(&it), it["metadata"]["resourceVersion"].clone()))
        .collect()
}

fn version_of(program: &Path) -> Vec<u32> {
    let printed = output(Command::new(program).arg("--version"));
    let (_, version) = printed.trim().split_once(' ').unwrap();
    version.split('.').map(|it| it.parse().unwrap()).collect()
}

#[track_caller]
fn assert_held_and_broken(daemon: &Daemon, hold: &Value, is_paused: bool) {
    daemon.try_sync();
    daemon.await_state("broken", "Failed");
    let status = daemon.status();
    assert_eq!(
        (&status["hold"], &status["paused"]),
        (hold, &json!(is_paused))
    );
}

#[test]
fn a_hold_a_pause_and_a_broken_unit_outlast_an_upgrade_and_a_downgrade() {
    assert!(
        version_of(&old_program()) < version_of(&binary()),
        "the pod would keep its image"
    );
    let plane = Plane::start(Controllers::None);
    let world = World::on(&plane);
    let release = Release(&world);
    let leaving = ["l0", "l1", "l2", "l3"];
    for name in leaving.into_iter().chain(["gateway", "broken"]) {
        write(&world, name, gateway(name));
    }
    write(
        &world,
        "agent",
        collector("agent", json!({"mode": "daemonset"})),
    );
    let scraper = merged(
        scraping(&[]),
        json!({"mode": "statefulset", "targetAllocator": {"enabled": true}}),
    );
    write(&world, "scraper", collector("scraper", scraper));
    world.repo.commit("Add the collectors");
    let (_git, old) = install_old(&release);
    old.daemon.sync();

    leaving
        .iter()
        .for_each(|name| world.repo.remove(&format!("{name}.yaml")));
    world.write("broken.yaml", "spec: [");
    let held = world.repo.commit("Remove half, and break one");
    old.daemon.failing_sync();
    old.daemon.post("/pause");
    let hold = old.daemon.status()["hold"].clone();
    assert_eq!(items(&hold["units"]).len(), leaving.len());
    assert_held_and_broken(&old.daemon, &hold, true);
    drop(old);
    let before = versions(&release);
    let mut audit = Audit::begin(&plane, &world.ns, "otelsync");

    // A pause stops every write, so each build is also seen without it.
    let mut take_turn = |program: &Path| {
        let Running { daemon, _sandbox } = start(&release, program);
        assert_held_and_broken(&daemon, &hold, true);
        daemon.post("/resume");
        assert_held_and_broken(&daemon, &hold, false);
        daemon.post("/pause");
        assert_eq!(audit.writes(), [""; 0]);
        assert_eq!(versions(&release), before);
    };
    release.set(&json!({}));
    take_turn(&binary());
    release.helm(&["rollback", "otelsync", "1"]);
    take_turn(&old_program());

    release.set(&json!({}));
    let Running { daemon, _sandbox } = start(&release, &binary());
    assert_held_and_broken(&daemon, &hold, true);
    daemon.post("/resume");
    daemon.post(&format!("/sync?wait=true&confirm-prune={held}"));
    let runs = |name| {
        world.admin.has(&path(
            "Deployment",
            &world.home,
            &format!("{name}-collector"),
        ))
    };
    eventually("the confirmed prune is done", || {
        !leaving.into_iter().any(runs)
    });
    assert!(runs("broken"));
}

#[test]
fn going_back_is_refused_while_the_old_release_would_misread_the_repository() {
    let plane = Plane::start(Controllers::None);
    let world = World::on(&plane);
    let release = Release(&world);
    write(&world, "a", gateway("a"));
    world.repo.commit("Add a collector");
    let (_git, old) = install_old(&release);
    old.daemon.sync();
    drop(old);

    release.set(&json!({}));
    let layers =
        json!({"metadata": {"annotations": {"otelsync/layers": "kubernetes-attributes@v1"}}});
    write(&world, "a", merged(gateway("a"), layers));
    world.repo.commit("Take a layer");
    start(&release, &binary()).daemon.sync();
    // The layer is out of Git, and still in what runs.
    write(&world, "a", collector("a", json!({"replcas": 2})));
    world.repo.commit("Make a typo");
    start(&release, &binary()).daemon.failing_sync();
    let before = versions(&release);

    let go_back = || {
        release.helm(&["rollback", "otelsync", "1"]);
        start(&release, &old_program())
    };
    let old = go_back();
    assert_mentions(
        old.daemon.failing_sync(),
        &["has format 2", "upgrade otelsync"],
    );
    assert_eq!(versions(&release), before);
    drop(old);

    release.set(&json!({}));
    write(&world, "a", gateway("a"));
    let plain = world.repo.commit("Do without the layer");
    start(&release, &binary()).daemon.sync();
    assert_eq!(text(&go_back().daemon.sync()["commit"]), plain);
}
