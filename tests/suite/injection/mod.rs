//! Sidecars and agents, as the real API server injects them by the chart's policies.

mod agents;
mod choosing;
mod commands;
mod lifecycle;
mod safety;
mod sidecars;
mod status;
mod web_servers;

mod prelude {
    pub use crate::harness::injection::{
        self, admit, asking, await_injection, container, instrumentation, pod, prepare, variable,
    };
    pub use crate::prelude::*;

    pub fn sidecar(name: &str, spec: Value) -> Value {
        collector(name, merged(json!({"mode": "sidecar"}), spec))
    }

    /// Syncs once, and returns when a pod that `asks` gets it. No daemon runs afterwards.
    pub fn sync(world: &World, definitions: &[Value], asks: &str) {
        let file: String = definitions
            .iter()
            .map(|it| format!("---\n{it}\n"))
            .collect();
        world.push("definitions.yaml", file);
        world.run(&["sync"]).expect(0);
        await_injection(world.admin, &world.ns, asks);
    }

    pub fn names(list: &Value) -> Vec<&str> {
        items(list).iter().map(|it| text(&it["name"])).collect()
    }

    pub fn mark<'a>(pod: &'a Value, key: &str) -> &'a str {
        text(&pod["metadata"]["annotations"][format!("otelsync/{key}")])
    }

    /// Changes for [`pod`] that give its one container these fields.
    pub fn with_app(fields: Value) -> Value {
        json!({"spec": {"containers": [merged(json!({"name": "app", "image": "shop:1.2"}), fields)]}})
    }

    pub fn variables(pairs: &[(&str, &str)]) -> Value {
        pairs
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect()
    }
}
