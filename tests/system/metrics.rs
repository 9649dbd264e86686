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
    output(
        tools::command("promtool")
            .args(["check", "metrics"])
            .stdin(std::fs::File::open(world.folder.write("metrics", &metrics)).unwrap()),
    );

    let values = "repo.url=https://git.example.com/r,alerts.enabled=true,alerts.labels.x=y,serviceMonitor.enabled=true";
    let rendered = documents(&output(
        world
            .plane
            .command("helm")
            .args(["template", "--set", values])
            .arg(project("charts/otelsync")),
    ));
    let rules = rendered
        .iter()
        .find(|object| object["kind"] == "PrometheusRule")
        .unwrap();
    assert_eq!(rules["metadata"]["labels"]["x"], "y");
    output(
        tools::command("promtool")
            .args(["check", "rules"])
            .arg(world.folder.write("rules.json", rules["spec"].to_string())),
    );
    for alert in items(&rules["spec"]["groups"][0]["rules"]) {
        for name in text(&alert["expr"])
            .split(['(', '{', ' '])
            .filter(|word| word.starts_with("otelsync_"))
        {
            assert!(metrics.contains(&format!("# TYPE {name} ")), "{name}");
        }
    }
}
