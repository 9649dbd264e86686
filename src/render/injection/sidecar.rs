//! A collector of `mode: sidecar`. Its parameter holds the containers and volumes just as a pod gets them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::parameter::Parameter;
use crate::object::injection::{Payload, Role};
use crate::object::{items, text};
use crate::rbac::pod_security::Level;
use crate::render::inputs::Inputs;
use crate::render::meta::{Part, instance_label};
use crate::render::{config, monitors, pod};

pub const CONFIG_VARIABLE: &str = "OTEL_CONFIG";
/// Setting: the pod's label.
pub const LABEL: &str = "label";
/// Setting: the volumes that are the pod's own. The parameter has stand-ins for them, without which it is invalid.
pub const BORROWED: &str = "borrowed-volumes";

pub fn objects(part: &Part, inputs: &Inputs) -> Vec<Value> {
    let mut objects = vec![parameter(part, inputs)];
    objects.extend(monitors::of_sidecar(part, inputs.ports));
    objects
}

fn parameter(part: &Part, inputs: &Inputs) -> Value {
    let definition = part.definition;
    let collector = collector(part, inputs);
    let init_containers = pod::users_containers(&part.spec.init_containers);
    let containers = || init_containers.iter().chain([&collector]);
    let mut volumes = pod::users_volumes(part);
    let level = Level::of(containers(), &volumes);

    let mounts = containers().flat_map(|container| items(&container["volumeMounts"]));
    let mut borrowed: BTreeSet<_> = mounts.map(|mount| text(&mount["name"])).collect();
    borrowed.retain(|name| volumes.iter().all(|volume| volume["name"] != *name));
    volumes.extend(
        borrowed
            .iter()
            .map(|name| json!({"name": name, "emptyDir": {}})),
    );

    let (namespace, name) = (&definition.namespace, &definition.name);
    let mut parameter = Parameter::new(
        Role::Sidecar,
        namespace,
        name,
        &definition.labels,
        &definition.annotations,
    );
    parameter.set(LABEL, &instance_label(namespace, name));
    parameter.set(BORROWED, &Vec::from_iter(borrowed).join(","));
    let spec = json!({
        "initContainers": init_containers,
        "containers": [collector],
        "volumes": volumes,
        "imagePullSecrets": part.spec.image_pull_secrets,
    });
    parameter.offer(Payload::Sidecar, &spec, level);
    parameter.with_spec(spec)
}

fn collector(part: &Part, inputs: &Inputs) -> Value {
    let source = format!("env:{CONFIG_VARIABLE}");
    let mut container = pod::container(part, inputs, &[source], pod::users_mounts(part));
    let mut variables = items(&container["env"]).to_vec();
    variables.retain(|variable| variable["name"] != CONFIG_VARIABLE);
    variables.push(json!({"name": CONFIG_VARIABLE, "value": config::in_one(part, inputs)}));
    container["env"] = variables.into();
    container
}

/// The config in a sidecar's parameter.
pub fn config_of(parameter: &Value) -> Option<&str> {
    let variables = items(&parameter["template"]["spec"]["containers"][0]["env"]);
    let variable = variables.iter().find(|it| it["name"] == CONFIG_VARIABLE)?;
    variable["value"].as_str()
}
