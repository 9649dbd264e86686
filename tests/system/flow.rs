//! The verdicts on real collectors under load, each at the loopback address that its Pod's status names.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::backend::{Backend, Condition};
use crate::harness::collector::{Collector, forwarding};
use crate::harness::daemon::Daemon;
use crate::harness::load::{Load, burst};
use crate::harness::node::{Node, allow_logs};
use crate::harness::pod::Pod;
use crate::harness::rounds::Rounds;
use crate::harness::world::{World, merged};
use crate::harness::{assert_mentions, eventually, items, text, until};

/// One collector `a` that sends to a backend, and a daemon that may read its log.
struct Scene {
    daemon: Daemon,
    collector: Collector,
    backend: Backend,
    _node: Node,
    world: World<'static>,
}

impl Scene {
    /// `config` is merged into the collector's. `$BACKEND` in it stands for the backend's URL.
    fn new(condition: Condition, config: Value) -> Self {
        let mut world = World::new();
        world.set("flow-interval", "500ms");
        allow_logs(&world, &world.ns);
        let backend = Backend::start(condition);
        push(&world, &backend, config);
        let daemon = world.start_healthy(&["a"]);
        let collector = Collector::start(&world, "a");
        let node = Node::start(world.admin);
        node.host(&collector.pod, collector.log_file());
        Self {
            daemon,
            collector,
            backend,
            _node: node,
            world,
        }
    }

    fn rounds(&self) -> Rounds<'_> {
        Rounds::of(&self.daemon, "a")
    }

    fn load(&self) -> Load {
        Load::on(self.collector.pod.ip)
    }

    /// Waits until it is Degraded, with a cause that names the component, its line and its `error`.
    #[track_caller]
    fn assert_blames(&self, component: &str, error: Option<&str>) -> Value {
        let file = std::fs::read_to_string(self.world.repo.root.join("a.yaml")).unwrap();
        let key = format!("\"{component}\": {{");
        let line = file.lines().position(|line| line.contains(&key)).unwrap() + 1;
        let unit = self.rounds().degrade();
        assert_mentions(
            &unit["detail"],
            &[&format!("`{component}` (a.yaml:{line})")],
        );
        let Some(error) = error else { return unit };
        let has_error = |unit: &Value| unit["flow"]["lastError"].is_string();
        let unit = until("the log is read", || {
            Some(self.daemon.unit("a")).filter(has_error)
        });
        assert_mentions(&unit["flow"]["lastError"], &[error]);
        assert_mentions(&unit["detail"], &[error]);
        eventually("the log and an Event tell of it", || {
            self.daemon.process.log().contains(error)
                && self.world.events().concat().contains(error)
        });
        println!("{}", text(&unit["detail"]));
        unit
    }

    #[track_caller]
    fn assert_recovers(&self) {
        let unit = self.rounds().reach("Flowing");
        assert_eq!(unit["state"], "Healthy", "{unit}");
        assert_eq!(unit["flow"]["lastError"], Value::Null);
        assert!(rate(&unit["flow"], "sent") > 0.0, "{unit}");
    }
}

/// Each key gets a line of its own, so that a cause can name it.
fn push(world: &World, backend: &Backend, config: Value) {
    let definition = forwarding("a", "$BACKEND", json!({"config": config}));
    world.push(
        "a.yaml",
        format!("{definition:#}").replace("$BACKEND", &backend.url),
    );
}

fn rate(flow: &Value, name: &str) -> f64 {
    flow[format!("{name}PerSecond")].as_f64().unwrap()
}

#[track_caller]
fn component<'a>(unit: &'a Value, id: &str) -> &'a Value {
    let mut components = items(&unit["flow"]["components"]).iter();
    let found = components.find(|component| component["id"] == id);
    found.unwrap_or_else(|| panic!("no {id} in {unit}"))
}

fn in_pipeline(lists: Value) -> Value {
    json!({"service": {"pipelines": {"traces": lists}}})
}

#[test]
fn a_dead_backend_is_a_backlog_that_a_working_debug_does_not_hide() {
    // The pauses are shortened as the rounds are. It still gives up only after five minutes, so nothing fails.
    let retries = json!({"initial_interval": "150ms", "max_interval": "500ms"});
    let exporters = json!({"exporters": {"debug": {}, "otlp_http": {"retry_on_failure": retries}}});
    let both = in_pipeline(json!({"exporters": ["debug", "otlp_http"]}));
    let mut scene = Scene::new(Condition::Dead, merged(exporters, both));
    let _load = scene.load();

    let unit = scene.rounds().reach("Backlogged");
    assert_eq!(component(&unit, "debug")["verdict"], "Flowing");
    let exporter = component(&unit, "otlp_http");
    assert_eq!(exporter["verdict"], "Backlogged");
    assert_eq!(
        (rate(exporter, "sent"), rate(exporter, "failed")),
        (0.0, 0.0)
    );
    scene.assert_blames("otlp_http", Some("connection refused"));

    scene.backend.set(Condition::Good);
    scene.assert_recovers();
}

#[test]
fn a_backend_that_answers_401_loses_data() {
    let config = json!({
        "exporters": {"otlp_http": {"traces_endpoint": "$BACKEND/v1/traces?k=hunter2"}},
        "service": {"telemetry": {"logs": {"encoding": "json"}}},
    });
    let mut scene = Scene::new(Condition::Good, config);
    let _load = scene.load();
    scene.rounds().reach("Flowing");

    scene.backend.set(Condition::Unauthorized);
    let unit = scene.rounds().reach("Losing");
    assert!(rate(&unit["flow"], "failed") > 0.0, "{unit}");
    let unit = scene.assert_blames("otlp_http", Some("HTTP Status Code 401"));
    assert_mentions(scene.collector.process.log(), &["hunter2"]);
    let told = format!(
        "{unit} {} {:?}",
        scene.daemon.process.log(),
        scene.world.events()
    );
    assert!(!told.contains("hunter2"), "{told}");

    scene.backend.set(Condition::Good);
    scene.assert_recovers();
}

#[test]
fn a_slow_backend_is_a_backlog() {
    let config = json!({"exporters": {"otlp_http": {"sending_queue": {"num_consumers": 1}}}});
    let mut scene = Scene::new(Condition::Slow(Duration::from_millis(300)), config);
    let _load = scene.load();

    scene.rounds().reach("Backlogged");
    let unit = scene.assert_blames("otlp_http", None);
    assert_eq!(rate(&unit["flow"], "failed"), 0.0);
    assert!(component(&unit, "otlp_http")["queue"]["size"].as_f64() > Some(1.0));

    scene.backend.set(Condition::Good);
    scene.assert_recovers();
}

#[test]
fn a_memory_limiter_that_refuses_loses_data_until_a_push_gives_it_room() {
    let limited_to = |mebibytes: u32| {
        let limiter =
            json!({"check_interval": "100ms", "limit_mib": mebibytes, "spike_limit_mib": 1});
        let used = in_pipeline(json!({"processors": ["memory_limiter"]}));
        merged(json!({"processors": {"memory_limiter": limiter}}), used)
    };
    let mut scene = Scene::new(Condition::Good, limited_to(2));
    let _load = scene.load();

    scene.rounds().reach("Losing");
    scene.assert_blames("memory_limiter", Some("Memory usage is above"));

    push(&scene.world, &scene.backend, limited_to(2000));
    scene.daemon.sync();
    let old = std::mem::replace(&mut scene.collector, Collector::start(&scene.world, "a"));
    let _load = scene.load();
    old.pod.delete();
    let workload = scene.world.path("Deployment", "a-collector");
    scene.world.admin.mark_available(&workload);
    scene.assert_recovers();
}

#[test]
fn with_no_traffic_it_is_idle_on_the_port_that_its_config_gives() {
    // With this reader's defaults, the counters' names get `_total` and units.
    let reader = json!({"pull": {"exporter": {"prometheus": {"host": "0.0.0.0", "port": 9464}}}});
    let config = json!({"service": {"telemetry": {"metrics": {"readers": [reader]}}}});
    let scene = Scene::new(Condition::Good, config);

    assert_eq!(scene.rounds().reach("Idle")["state"], "Healthy");
    let load = scene.load();
    scene.assert_recovers();
    drop(load);
    let unit = scene.rounds().reach("Idle");
    assert_eq!(rate(&unit["flow"], "accepted"), 0.0);
}

#[test]
fn a_restart_and_a_reused_address_give_no_spike() {
    let mut scene = Scene::new(Condition::Good, json!({}));
    let ip = scene.collector.pod.ip;
    let count_a_lot = |scene: &Scene| {
        burst(ip, 20_000);
        let mut rounds = scene.rounds();
        rounds.reach("Idle");
        rounds.reach("Idle");
    };
    let assert_calm = |scene: &Scene| {
        let _load = scene.load();
        let mut rounds = scene.rounds();
        let mut flowing = 0;
        until("two rounds have a rate", || {
            let unit = rounds.next();
            let flow = &unit["flow"];
            assert!(
                rate(flow, "accepted") < 5.0 * Load::SPANS_PER_SECOND,
                "{flow}"
            );
            assert_eq!(
                (text(&unit["state"]), rate(flow, "failed")),
                ("Healthy", 0.0)
            );
            flowing += usize::from(rate(flow, "accepted") > 0.0);
            (flowing == 2).then_some(())
        });
    };

    count_a_lot(&scene);
    scene.collector.pod.delete();
    let mut successor = Pod::of(&scene.world, "a");
    successor.ip = ip;
    successor.mark_running();
    scene.collector.pod = successor;
    assert_calm(&scene);

    // The kubelet reports a restart some time after it.
    scene.collector.restart();
    assert_calm(&scene);
    scene.collector.pod.mark_restarted();
    assert_calm(&scene);
}

#[test]
fn what_cannot_be_read_is_unknown_and_never_degraded() {
    let assert_unknown = |scene: &Scene, cause: &str| {
        let mut rounds = scene.rounds();
        rounds.reach("Unknown");
        for _ in 0..5 {
            let unit = rounds.next();
            assert_eq!(unit["state"], "Healthy");
            assert_eq!(unit["flow"]["verdict"], "Unknown");
        }
        let flow = &scene.daemon.unit("a")["flow"];
        assert_mentions(&flow["cause"], &[cause]);
        assert_mentions(&flow["fix"], &["service.telemetry"]);
    };
    let off = json!({"service": {"telemetry": {"metrics": {"level": "none"}}}});
    let mut scene = Scene::new(Condition::Dead, off);
    let _load = scene.load();
    assert_unknown(&scene, "does not serve its own metrics");

    // Nothing listens at the new pod's address.
    push(&scene.world, &scene.backend, json!({}));
    scene.daemon.sync();
    let workload = scene.world.path("Deployment", "a-collector");
    scene.world.admin.mark_available(&workload);
    scene.collector.pod.delete();
    scene.collector.pod = Pod::of(&scene.world, "a");
    scene.collector.pod.mark_running();
    assert_unknown(&scene, "refuse connections on port 8888");
}

#[test]
fn each_team_has_its_own_flow_in_a_shared_collector() {
    let mut world = World::new();
    world.set("flow-interval", "500ms");
    let backends = [Condition::Good, Condition::Unauthorized].map(Backend::start);
    let annotations = json!({"otelsync/teams": "*", "otelsync/offers": "receivers.otlp", "otelsync/team-types": "exporters.otlp_http"});
    let shared = forwarding("a", &backends[0].url, json!({}));
    world.write(
        "a.yaml",
        merged(shared, json!({"metadata": {"annotations": annotations}})),
    );
    for (team, signal, backend) in [
        ("flowing", "traces", 0),
        ("idle", "logs", 0),
        ("losing", "traces", 1),
    ] {
        let pipelines = json!({signal: {"receivers": ["otlp"], "exporters": ["otlp_http"]}});
        let config = json!({"exporters": {"otlp_http": {"endpoint": backends[backend].url}}, "service": {"pipelines": pipelines}});
        let layer = json!({
            "apiVersion": "otelsync/v1", "kind": "Layer", "metadata": {"name": "own", "namespace": team},
            "spec": {"attachTo": "$NS/a", "config": config},
        });
        world.write(&format!("{team}.yaml"), layer);
    }
    world.commit();
    let daemon = world.start_healthy(&["a"]);
    let collector = Collector::start(&world, "a");
    let _load = Load::on(collector.pod.ip);
    let unit = until("each team has its verdict", || {
        let unit = daemon.unit("a");
        let verdicts = items(&unit["teams"])
            .iter()
            .map(|team| text(&team["verdict"]));
        verdicts
            .eq(["Flowing", "Idle", "Losing"])
            .then(|| unit.clone())
    });
    let [flowing, _, losing] = items(&unit["teams"]) else {
        panic!("{unit}")
    };
    assert!(
        rate(flowing, "sent") > 0.0 && rate(flowing, "failed") == 0.0,
        "{flowing}"
    );
    assert!(
        rate(losing, "sent") == 0.0 && rate(losing, "failed") > 0.0,
        "{losing}"
    );
    assert_mentions(&unit["flow"]["cause"], &["losing.yaml:1"]);
    let printed = world.run(&["status", "--url", &daemon.url]).stdout;
    assert_mentions(
        printed,
        &["team flowing/own: Flowing", "team losing/own: Losing"],
    );
    let page = daemon.get(&format!("/?unit={}/a", world.ns));
    assert_mentions(page.replace("<wbr>", ""), &["Teams", "losing/own"]);
}
