//! The metrics and the alert rules, as Prometheus reads them.

use crate::harness::process::output;
use crate::harness::world::{World, gateway};
use crate::harness::{documents, items, project, text, tools};

#[test]
fn promtool_accepts_the_metrics_and_the_alerts_use_only_those() {
    let world = World::new();
    world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.sync();
    let metrics = daemon.get("/metrics");
    let metrics_file = std::fs::File::open(world.folder.write("metrics", &metrics)).unwrap();
    output(
        tools::command("promtool")
            .args(["check", "metrics"])
            .stdin(metrics_file),
    );

    let values = [
        "repo.url=https://git.example.com/r",
        "alerts.enabled=true",
        "alerts.labels.x=y",
        "serviceMonitor.enabled=true",
    ];
    let mut helm = world.plane.command("helm");
    helm.args(["template", "--set", &values.join(",")]);
    helm.arg(project("charts/otelsync"));
    let rendered = documents(&output(&mut helm));
    let rules = rendered
        .iter()
        .find(|object| object["kind"] == "PrometheusRule")
        .unwrap();
    assert_eq!(rules["metadata"]["labels"]["x"], "y");
    let rules_file = world.folder.write("rules.json", rules["spec"].to_string());
    output(
        tools::command("promtool")
            .args(["check", "rules"])
            .arg(rules_file),
    );
    for alert in items(&rules["spec"]["groups"][0]["rules"]) {
        let words = text(&alert["expr"]).split(['(', '{', ' ']);
        for name in words.filter(|word| word.starts_with("otelsync_")) {
            assert!(metrics.contains(&format!("# TYPE {name} ")), "{name}");
        }
    }
}
