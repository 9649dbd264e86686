//! Taking over a live Helm release, with the controller manager at work.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::harness::pod::Pod;
use crate::harness::process::{output, run};
use crate::harness::stand_ins::{self, StandIns, add_nodes, run_as_endpoint};
use crate::harness::task::Task;
use crate::prelude::*;

const NAME: &str = "shop-opentelemetry-collector";
const NODES: usize = 3;

fn ready_endpoints(world: &World) -> impl Fn() -> usize + Send + 'static {
    let (admin, namespace) = (world.admin.clone(), world.ns.clone());
    move || stand_ins::ready_endpoints(&admin, &namespace, NAME)
}

/// Returns the fewest ready endpoints that there were.
fn take_over(plane: &Plane, kind: &str, pods: usize) -> usize {
    let mut world = World::on(plane);
    world.set("flow-interval", "0");
    let helm = |arguments: &[&str]| {
        output(
            plane
                .command("helm")
                .args(arguments)
                .args(["--namespace", &world.ns]),
        )
    };
    let chart = project("tests/releases");
    helm(&[
        "install",
        "shop",
        chart.to_str().unwrap(),
        "--set",
        &format!("kind={kind}"),
    ]);
    let _kubelets = StandIns::start(world.admin, &world.ns, "", run_as_endpoint);
    let ready = ready_endpoints(&world);
    eventually("the release serves", || ready() == pods);
    let before = ["Service", kind].map(|kind| world.get(kind, NAME));

    let manifests = world
        .folder
        .write("manifests", helm(&["get", "manifest", "shop"]));
    let imported = run(world.command(&["import", "--from"]).arg(manifests).arg(".")).expect(0);
    assert_mentions(
        &imported.stdout,
        &[
            &format!("--adopt {}/{NAME}\n", world.ns),
            "list, watch pods",
            &format!("Role {NAME}"),
        ],
    );
    assert_eq!(imported.stderr, "");

    // Each sample is the count of ready endpoints, and whether some node had two pods that want its port.
    let samples = Arc::new(Mutex::new(BTreeSet::new()));
    let (seen, admin, namespace) = (samples.clone(), world.admin.clone(), world.ns.clone());
    let sampler = Task::repeat(Duration::from_millis(10), move || {
        let pods = admin.list("Pod", &namespace, "");
        let holds_port =
            |pod: &&Value| pod["spec"]["containers"][0]["ports"][0]["hostPort"].is_number();
        let nodes: Vec<_> = pods
            .iter()
            .filter(holds_port)
            .filter_map(|pod| pod["spec"]["nodeName"].as_str())
            .collect();
        seen.lock()
            .insert((ready(), BTreeSet::from_iter(&nodes).len() < nodes.len()));
    });
    world.set("adopt", format!("$NS/{NAME}")).commit();
    let daemon = world.start();
    eventually("all pods are ours", || {
        let all = world.admin.list("Pod", &world.ns, "");
        let is_ours = |pod: &Value| {
            pod["spec"]["containers"]
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it["name"] == "otc-container")
        };
        all.len() == pods && all.iter().all(is_ours) && ready_endpoints(&world)() == pods
    });
    eventually("all is healthy", || {
        let status = daemon.status();
        let units = items(&status["units"]);
        units.len() == 3 && units.iter().all(|it| it["state"] == "Healthy")
    });
    for old in before {
        let new = world.get(text(&old["kind"]), NAME);
        assert_eq!(new["metadata"]["uid"], old["metadata"]["uid"]);
        assert_eq!(new["spec"]["clusterIP"], old["spec"]["clusterIP"]);
    }
    drop(sampler);
    let first = world.admin.list("Pod", &world.ns, "").remove(0);
    Pod::existing(world.admin, first).mark_crashing();
    eventually("its pods are known to be its", || {
        items(&daemon.status()["units"])
            .iter()
            .any(|it| it["state"] == "Degraded")
    });
    let samples = samples.lock();
    assert!(samples.iter().all(|(_, is_contested)| !is_contested));
    samples.first().unwrap().0
}

#[test]
fn a_release_is_taken_over_in_place_and_serves_throughout() {
    let plane = Plane::start(Controllers::All);
    add_nodes(&plane.admin, NODES);
    std::thread::scope(|scope| {
        for (kind, pods, least) in [
            ("Deployment", 1, 1),
            ("StatefulSet", 2, 1),
            ("DaemonSet", NODES, NODES - 1),
        ] {
            let plane = &plane;
            scope.spawn(move || assert!(take_over(plane, kind, pods) >= least, "{kind}"));
        }
    });
}
