//! The steps of docs/migrating.md, beside the running operator and the real controller manager.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::cluster::Cluster;
use crate::harness::daemon::Daemon;
use crate::harness::kube::path_of;
use crate::harness::plane::Controllers;
use crate::harness::process::{output, run};
use crate::harness::stand_ins::{StandIns, add_nodes, ready_endpoints, run_as_endpoint};
use crate::harness::task::Task;
use crate::harness::world::{World, collector, merged, scraping};
use crate::harness::{assert_mentions, eventually, items, text};

const NAMES: [&str; 3] = ["agent", "gateway", "scraper"];

fn definitions(namespace: &str) -> [Value; 3] {
    let attributes = json!({"processors": {"k8s_attributes": {}}, "service": {"pipelines": {"metrics": {"processors": ["k8s_attributes"]}}}});
    let agent = json!({"mode": "daemonset", "config": attributes});
    let gateway = json!({"autoscaler": {"minReplicas": 2, "maxReplicas": 4}, "resources": {"requests": {"cpu": "100m"}}});
    let scraper =
        json!({"mode": "statefulset", "replicas": 2, "targetAllocator": {"enabled": true}});
    let scraper = merged(scraping(&[]), scraper);
    [("agent", agent), ("gateway", gateway), ("scraper", scraper)].map(|(name, spec)| {
        // The operator's own default image, which `import` must write down.
        let definition = collector(name, spec);
        merged(
            definition,
            json!({"metadata": {"namespace": namespace}, "spec": {"image": null}}),
        )
    })
}

fn services() -> Vec<String> {
    let of_collectors = NAMES.map(|name| format!("{name}-collector-monitoring"));
    let others = ["gateway-collector", "scraper-targetallocator"].map(String::from);
    [&of_collectors[..], &others].concat()
}

/// Runs the command that each refusal prints, until none is left.
fn let_operator_go(world: &World, daemon: &Daemon) {
    let mut obeyed = BTreeSet::new();
    eventually("every unit is healthy", || {
        daemon.try_sync();
        let units = NAMES.map(|name| daemon.unit(name));
        for fix in units.iter().map(|unit| text(&unit["error"]["fix"])) {
            if let Some(start) = fix
                .find("kubectl ")
                .filter(|_| obeyed.insert(fix.to_owned()))
            {
                let words = fix[start..].trim_end_matches('`').split(' ').skip(1);
                let arguments = words.map(|word| word.trim_matches('\''));
                output(world.plane.command("kubectl").args(arguments));
            }
        }
        units.iter().all(|unit| unit["state"] == "Healthy")
    });
    assert_mentions(
        format!("{obeyed:?}"),
        &["targetallocators scraper", "opentelemetrycollectors agent"],
    );
}

/// The operator writes as `manager` or under its program's name, and Kubernetes writes statuses and its own marks.
fn assert_only_ours(objects: &BTreeMap<String, Value>) {
    for (path, object) in objects {
        assert!(object["metadata"]["ownerReferences"].is_null(), "{path}");
        for entry in items(&object["metadata"]["managedFields"]) {
            let manager = text(&entry["manager"]);
            let is_expected =
                manager.starts_with("otelsync") || manager == "kube-controller-manager";
            assert!(
                is_expected || entry["subresource"] == "status",
                "{path}: {entry}"
            );
        }
    }
}

fn uids(objects: &BTreeMap<String, Value>) -> BTreeMap<&String, &Value> {
    objects
        .iter()
        .map(|(path, it)| (path, &it["metadata"]["uid"]))
        .collect()
}

#[test]
fn running_collectors_are_taken_over_with_no_fight_and_no_gap() {
    Cluster::prepare();
    let cluster = Cluster::start();
    cluster.plane.start_controllers(Controllers::All);
    let mut world = World::on(&cluster.plane);
    world.set("flow-interval", 0);
    let namespace = world.ns.clone();
    add_nodes(world.admin, 2);
    let _pods = StandIns::start(world.admin, &namespace, "", run_as_endpoint);
    for definition in definitions(&namespace) {
        cluster.reconcile(&definition).unwrap();
    }
    for service in services() {
        eventually(&service, || {
            ready_endpoints(world.admin, &namespace, &service) > 0
        });
    }
    let addresses = |world: &World| -> Vec<_> {
        let each = services().into_iter();
        each.map(|name| world.get("Service", &name)["spec"]["clusterIP"].clone())
            .collect()
    };
    let addresses_before = addresses(&world);
    let gaps = std::sync::Arc::<parking_lot::Mutex<BTreeSet<String>>>::default();
    let (admin, watched, seen) = (world.admin.clone(), namespace.clone(), gaps.clone());
    let _watching = Task::repeat(std::time::Duration::from_millis(50), move || {
        let empty = services()
            .into_iter()
            .filter(|it| ready_endpoints(&admin, &watched, it) == 0);
        seen.lock().extend(empty);
    });

    let mut import = world.command(&["import", "."]);
    run(import.env("KUBECONFIG", world.plane.folder.join("kubeconfig"))).expect(0);
    world.run(&["check", "."]).expect(0);
    world.commit();
    assert_mentions(world.run(&["sync"]).expect(1).stdout, &["is not ours"]);
    world.set("adopt", "$NS/*").commit();
    assert_mentions(world.run(&["sync"]).expect(1).stdout, &["still manages"]);
    let daemon = world.start();
    let_operator_go(&world, &daemon);
    daemon.sync();
    let taken = world.owned();
    assert_only_ours(&taken);

    // The operator is made to look at each resource again, and then at a newcomer, by when it has done so.
    let mut audit = world.audit();
    for name in NAMES {
        let touch = json!({"metadata": {"annotations": {"touched": "yes"}}, "spec": {"priorityClassName": "other"}});
        world
            .admin
            .patch(&world.path("OpenTelemetryCollector", name), "admin", touch);
    }
    let newcomer = json!({"metadata": {"name": "newcomer", "namespace": world.home}});
    cluster
        .reconcile(&merged(definitions(&namespace)[1].clone(), newcomer))
        .unwrap();

    let resources = [
        "delete",
        "opentelemetrycollectors",
        "--all",
        "--namespace",
        &namespace,
    ];
    output(world.plane.command("kubectl").args(resources));
    eventually("all that was left to the operator is gone", || {
        let mut paths = cluster.objects().into_iter().map(|it| path_of(&it));
        paths.all(|path| path.contains("newcomer") || taken.contains_key(&path))
    });
    let after = world.owned();
    assert_eq!(uids(&after), uids(&taken));
    assert_only_ours(&after);
    assert_eq!(audit.writes(), [""; 0]);
    assert_eq!(daemon.metric("otelsync_drift_repairs_total"), 0.0);
    assert_eq!(addresses(&world), addresses_before);
    assert_eq!(*gaps.lock(), BTreeSet::new());

    daemon.stop();
    world.env.remove("OTELSYNC_ADOPT");
    world.run(&["sync", "--wait"]).expect(0);
}
