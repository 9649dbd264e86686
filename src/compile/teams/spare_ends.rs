//! A collector doesn't start with a connector that has only one end. One that is offered must not depend on a team.

use serde_json::json;

use crate::collector::is_type;
use crate::collector::signals::Signals;
use crate::definition::Node;
use crate::definition::layer::admission::Admission;

const NOTHING: &str = "nop/unclaimed";

/// Gives each offered `forward` connector a pipeline that does nothing, for each signal that lacks its other end.
pub fn add(config: &mut Node, admission: &Admission) {
    let [fed, drained] = ["exporters", "receivers"].map(|side| Signals::by_component(config, side));
    let connectors = config.get("connectors").entries().map(|(id, _)| id);
    let mut missing = Vec::new();
    for id in connectors.filter(|id| is_type(id, &["forward"]) && admission.offers_to_some(id)) {
        let [fed, drained] = [&fed, &drained].map(|all| all.get(id).copied().unwrap_or_default());
        for signal in fed
            .with(drained)
            .names()
            .filter(|it| fed.has(it) != drained.has(it))
        {
            let (own_side, other_side) = if fed.has(signal) {
                ("receivers", "exporters")
            } else {
                ("exporters", "receivers")
            };
            let pipeline = json!({own_side: [id], other_side: [NOTHING]});
            missing.push((format!("{signal}/unclaimed/{id}"), other_side, pipeline));
        }
    }
    for (name, section, pipeline) in missing {
        put(config, &[section, NOTHING], Node::of_json(&json!({})));
        put(
            config,
            &["service", "pipelines", &name],
            Node::of_json(&pipeline),
        );
    }
}

fn put(config: &mut Node, path: &[&str], value: Node) {
    if let Some(slot) = config.slot_at(path) {
        *slot = value;
    }
}
