//! What the policies add to the creation of a pod, and what it costs the daemon to know of every pod.

use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::daemon::Daemon;
use crate::harness::injection::{self, await_injection, instrumentation, pod, prepare};
use crate::harness::kube::path;
use crate::harness::plane::{Controllers, Plane};
use crate::harness::world::{World, collector, merged};
use crate::harness::{eventually, items};
use crate::samples::{Samples, figure};
use crate::usage::{cpu_seconds, mebibytes};

pub const PODS: usize = 50_000;
const ROUNDS: usize = 500;
const TEAMS: usize = 50;
const PODS_OF_A_WORKLOAD: usize = 10;
const WRITERS: usize = 8;

pub fn measure(pods: usize) {
    let plane = Plane::start(Controllers::None);
    let mut world = World::on(&plane);
    injection::install(&plane, &[]).expect(0);
    let agents = instrumentation(
        "i",
        json!({"exporter": {"endpoint": "http://localhost:4318"}, "propagators": ["b3"]}),
    );
    let sidecar = collector("s", json!({"mode": "sidecar"}));
    let teams = Vec::from_iter((0..TEAMS).map(|number| format!("team-{number}")));
    let mut places = vec![
        ("none", vec![]),
        ("agents", vec![&agents]),
        ("sidecar", vec![&sidecar]),
        ("both", vec![&agents, &sidecar]),
    ];
    places.extend(teams.iter().map(|team| (&**team, vec![&agents])));
    let mut file = String::new();
    for (namespace, definitions) in places {
        prepare(world.admin, namespace, json!({}));
        for definition in definitions {
            file += &format!(
                "---\n{}\n",
                merged(
                    definition.clone(),
                    json!({"metadata": {"namespace": namespace}})
                )
            );
        }
    }
    world
        .set("injection", "policy")
        .push("definitions.yaml", file);
    world.run(&["sync"]).expect(0);
    for (namespace, asks) in [
        ("agents", "inject-sdk=true"),
        ("sidecar", "sidecar=true"),
        ("both", "sidecar=true"),
    ] {
        await_injection(world.admin, namespace, asks);
    }
    admission(&world);
    memory(&world, &teams, pods);
}

/// The cases take turns, so that a drift in the machine's speed reaches all alike.
fn admission(world: &World) {
    let ours = json!({"metadata": {"labels": {"app.kubernetes.io/name": "otelsync"}}});
    let cases = [
        (
            "a bare create, which no policy matches",
            "agents",
            pod("", ours),
        ),
        (
            "asks for nothing, beside no definition",
            "none",
            pod("", json!({})),
        ),
        (
            "asks for nothing, beside a sidecar",
            "sidecar",
            pod("", json!({})),
        ),
        (
            "asks for nothing, beside an Instrumentation",
            "agents",
            pod("", json!({})),
        ),
        ("asks for nothing, beside both", "both", pod("", json!({}))),
        (
            "asks for a sidecar",
            "sidecar",
            pod("sidecar=true", json!({})),
        ),
        (
            "asks for Java",
            "agents",
            pod("inject-java=true", json!({})),
        ),
        (
            "asks for nginx",
            "agents",
            pod("inject-nginx=true", json!({})),
        ),
        (
            "asks for a sidecar and Java",
            "both",
            pod("sidecar=true, inject-java=true", json!({})),
        ),
    ];
    let mut samples = Samples::default();
    for _ in 0..ROUNDS {
        for (name, namespace, pod) in &cases {
            let began = Instant::now();
            let created = world.admin.post(&path("Pod", namespace, ""), pod);
            samples.add(name, began.elapsed().as_secs_f64() * 1000.0);
            let is_injected = created["spec"]["initContainers"].is_array();
            assert_eq!(
                is_injected,
                name.starts_with("asks") && !name.contains("nothing"),
                "{name}"
            );
        }
    }
    let bare = samples.median(cases[0].0).unwrap();
    println!("| a pod that | median (ms) | more (ms) | ÷ bare |\n| --- | --- | --- | --- |");
    for (name, namespace, _) in &cases {
        let median = samples.median(name).unwrap();
        println!(
            "| {name} | {} | {} | {}× |",
            figure(median),
            figure(median - bare),
            figure(median / bare)
        );
        world.admin.delete(&path("Pod", namespace, ""));
    }
}

/// A third of the workloads ask, and a tenth of those for a name that doesn't exist.
fn fill(world: &World, teams: &[String], pods: usize) {
    let create = |number: usize| {
        let workload = number / PODS_OF_A_WORKLOAD;
        let asks = match workload % 30 {
            0 => "inject-java=unknown",
            1..10 => "inject-java=true",
            _ => "",
        };
        let owner = format!("service-of-a-team-{workload}-5d8f");
        let mut pod = pod(
            asks,
            json!({"metadata": {"name": format!("{owner}-{number:05}")}}),
        );
        pod["metadata"]["ownerReferences"][0]["name"] = owner.into();
        world
            .admin
            .post(&path("Pod", &teams[workload % teams.len()], ""), &pod);
    };
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || (writer..pods).step_by(WRITERS).for_each(create));
        }
    });
}

fn listed(world: &World) -> (Daemon, f64) {
    let began = Instant::now();
    let daemon = world.start();
    daemon.await_first_sync();
    let is_listed = |pods: &Value| pods.is_object() && pods["incomplete"].is_null();
    eventually("all pods are listed", || {
        is_listed(&daemon.status()["injection"])
    });
    (daemon, began.elapsed().as_secs_f64())
}

fn memory(world: &World, teams: &[String], pods: usize) {
    println!(
        "\n| pods | resident (MiB) | peak (MiB) | start to listed (s) | CPU for that (s) | a status (ms) | gaps |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for count in [0, pods] {
        fill(world, teams, count);
        let (daemon, seconds) = listed(world);
        let process = daemon.process.child.id();
        let cpu = cpu_seconds(process);
        let began = Instant::now();
        let status = daemon.status();
        let answer = began.elapsed().as_secs_f64() * 1000.0;
        let row = [
            mebibytes(process, "VmRSS"),
            mebibytes(process, "VmHWM"),
            seconds,
            cpu,
            answer,
        ]
        .map(figure);
        println!(
            "| {count} | {} | {} |",
            row.join(" | "),
            items(&status["injection"]["gaps"]).len()
        );
        daemon.stop();
    }
}
