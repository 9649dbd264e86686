//! Walks through a push, a sync, a prune, a broken exporter and its rollback on a throwaway control plane. With `--stay` it then
//! stays up.

#[path = "../harness/mod.rs"]
mod harness;

mod flow;
mod pods;
mod rollout;

use std::process::ExitCode;
use std::sync::LazyLock;

use self::harness::backend::{Backend, Condition};
use self::harness::collector::COLLECTOR;
use self::harness::node::allow_logs;
use self::harness::plane::{Controllers, Plane};
use self::harness::process::output;
use self::harness::world::World;
use self::harness::{daemon, project};

fn print_owned_objects(plane: &Plane) {
    let kinds = [
        "serviceaccounts",
        "roles",
        "rolebindings",
        "clusterroles",
        "clusterrolebindings",
        "configmaps",
        "deployments",
        "daemonsets",
        "statefulsets",
        "services",
    ];
    let names = output(plane.command("kubectl").args([
        "get",
        &kinds.join(","),
        "--namespace=observability",
        "--selector=otelsync/owner=demo",
        "--output=name",
    ]));
    println!("The cluster holds:");
    for name in names.lines() {
        println!("  {name}");
    }
    println!();
}

fn stdout_of(world: &World, arguments: &[&str]) -> String {
    world.run(arguments).expect(0).stdout
}

fn main() -> ExitCode {
    if std::env::args()
        .next()
        .is_some_and(|name| name.ends_with("/otelsync"))
    {
        return otelsync::main();
    }
    walk_through();
    ExitCode::SUCCESS
}

fn walk_through() {
    let collector = std::thread::spawn(|| LazyLock::force(&COLLECTOR));

    println!(
        "== Starting etcd, kube-apiserver and the controller manager on 127.0.0.1. \
         No kubelet joins, so the examples' pods don't run."
    );
    let plane = Plane::start(Controllers::All);
    let mut world = World::on(&plane);
    world.set("instance", "demo").set("interval", "1s");
    world.set("flow-interval", "1s");
    world.grant(&stdout_of(&world, &["permissions"]));

    println!(
        "== Starting the daemon, with only the rights that `otelsync permissions` prints, \
         and pushing examples/."
    );
    world.repo.commit("Start");
    let polling = world.start();
    world.repo.copy_from(&project("examples"));
    let commit = world.repo.commit("Add the collectors");
    polling.await_commit(&commit);
    print_owned_objects(&plane);
    println!(
        "== `otelsync explain` says why the collectors have those roles.\n{}",
        stdout_of(&world, &["explain", "."])
    );

    println!(
        "== Restarting the daemon with --interval 1h, scaling the gateway in Git, \
         and asking for a sync over HTTP."
    );
    polling.stop();
    let daemon = world.set("interval", "1h").start();
    daemon.sync();
    let gateway = std::fs::read_to_string(world.repo.root.join("gateway.yaml")).unwrap();
    world.write(
        "gateway.yaml",
        gateway.replace("replicas: 2", "replicas: 3"),
    );
    world.repo.commit("Scale the gateway");
    println!("POST /sync?wait=true answers: {}", daemon.sync());
    let path = harness::kube::path("Deployment", "observability", "gateway-collector");
    let deployment = plane.admin.get(&path);
    let replicas = &deployment["spec"]["replicas"];
    println!("The Deployment has {replicas} replicas.\n");

    println!("== Removing agent.yaml. Its objects are pruned, the cluster-scoped ones too.");
    world.repo.remove("agent.yaml");
    world.repo.commit("Remove the agent");
    print!(
        "{}",
        stdout_of(&world, &["trigger", "--wait", "--url", &daemon.url])
    );
    print_owned_objects(&plane);

    println!(
        "== Giving the daemon the optional right to read logs, as `flow.readLogs` in the chart does."
    );
    allow_logs(&world, "observability");
    if !collector.is_finished() {
        println!(
            "== Waiting for Go to build a small collector. The first time, that takes a minute."
        );
    }
    collector.join().unwrap();
    let backend = Backend::start(Condition::Good);
    let _pods = pods::run(&plane.admin, "observability", "shop");
    flow::break_and_revert(&world, &daemon, &backend);
    println!(
        "== `otelsync status`\n{}",
        stdout_of(&world, &["status", "--url", &daemon.url])
    );

    println!("== Restarting the daemon with --rollout and a soak of 5 s. No pod restarts.");
    daemon.stop();
    world.set("rollout", "true").set("rollout-soak", "5s");
    world.grant(&stdout_of(&world, &["permissions"]));
    let daemon = world.start();
    daemon.sync();
    rollout::break_under_guard(&world, &daemon, &backend);

    if std::env::args().any(|argument| argument == "--stay") {
        println!(
            "== It is yours until you press Ctrl-C. Commit in the repository, \
             then press Sync on the page."
        );
        println!(
            "page        {}\nrepository  {}",
            daemon.url,
            world.repo.root.display()
        );
        println!(
            "cluster     {} --kubeconfig {} get all -A",
            harness::tools::find("kubectl").display(),
            plane.folder.join("kubeconfig").display()
        );
        println!(
            "sync        {} trigger --wait --url {}",
            daemon::binary().display(),
            daemon.url
        );
        loop {
            std::thread::park();
        }
    }
}
