//! The collector's ConfigMap.

use serde_json::{Value, json};

use super::allocator;
use super::inputs::Inputs;
use super::meta::{NAME_LABEL, Part};
use crate::collector::ports::{Listener, READERS};
use crate::collector::resolved::spelling;
use crate::definition::Node;
use crate::object::{Digest, entries, names, to_yaml};

const CONFIG_FILE: &str = "collector.yaml";
/// A second file, which the collector merges into the first, so that the user's config stays as it is written.
const DEFAULTS_FILE: &str = "defaults.yaml";

/// The config's files, by name.
fn files(part: &Part, inputs: &Inputs) -> Value {
    let mut config = part.definition.config.to_json();
    allocator::redirect_receiver(part, &mut config);
    let mut data = json!({CONFIG_FILE: config});
    let has_readers = inputs.collector.image.has_readers != Some(false);
    for listener in inputs.listeners {
        if listener.component.is_some() || has_readers {
            open_to_the_pod_network(listener, &part.definition.config, &mut data);
        }
    }
    data
}

/// The config with its defaults, as one text.
pub fn in_one(part: &Part, inputs: &Inputs) -> String {
    let mut files = files(part, inputs);
    let mut config = files[CONFIG_FILE].take();
    fill_in(&mut config, &files[DEFAULTS_FILE]);
    to_yaml(&config)
}

fn fill_in(config: &mut Value, defaults: &Value) {
    match defaults {
        Value::Null => {}
        Value::Object(settings) if config.is_object() => {
            for (key, default) in settings {
                fill_in(&mut config[key], default);
            }
        }
        _ => *config = defaults.clone(),
    }
}

pub fn config_map(part: &Part, inputs: &Inputs) -> Value {
    let data = files(part, inputs);
    // The name follows the data and not its YAML text, so that a new YAML writer rolls no collector.
    let suffix = format!("-collector-{}", Digest::of_json(&data).short());
    let name = names::object_name(&part.definition.name, &suffix, names::SUBDOMAIN_LIMIT);
    let files: Value = entries(&data)
        .map(|(file, content)| (file, to_yaml(content)))
        .collect();
    let mut object = part.object("v1", "ConfigMap", &name, json!({"data": files}));
    object["metadata"]["labels"][NAME_LABEL] = part.labels(&part.name()).remove(NAME_LABEL).into();
    object
}

/// A listener with no address would bind localhost, where no Service reaches it.
fn open_to_the_pod_network(listener: &Listener, written: &Node, files: &mut Value) {
    let Some(unset) = listener.unset else { return };
    let (path, value) = match listener.component {
        Some(component) => (
            [&[component.class.section(), component.id], unset].concat(),
            json!(format!("0.0.0.0:{}", listener.number)),
        ),
        None => {
            // These three keep the metrics' names as the collector's default reader has them.
            let exporter = json!({
                "host": "0.0.0.0", "port": listener.number,
                "without_scope_info": true, "without_type_suffix": true, "without_units": true,
            });
            (
                READERS.to_vec(),
                json!([{"pull": {"exporter": {"prometheus": exporter}}}]),
            )
        }
    };
    let mut setting = &mut files[DEFAULTS_FILE];
    for key in spelling(written, &path) {
        setting = &mut setting[key];
    }
    *setting = value;
}
