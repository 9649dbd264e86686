//! A JSON Schema of the definitions for editors, made from the types that read them.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::allocator::Allocator;
use super::allocator_kind::{ALLOCATOR_FIELDS, OWN_FIELDS, Own, POD_FIELDS};
use super::header::{LAYER_VERSION, V1ALPHA1, V1BETA1};
use super::instrumentation;
use super::layer;
use super::spec::Spec;
use crate::object::{Kind, remove};

/// Its `allOf` has one entry for each kind.
pub fn of_all_kinds() -> Value {
    let mut generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let mut collector = collector(&mut generator);
    let shared = take_shared_fields(&mut collector);
    let layer = layer(&collector);
    let kinds = [
        (Kind::COLLECTOR, V1BETA1, collector),
        (
            Kind::INSTRUMENTATION,
            V1ALPHA1,
            spec_of::<instrumentation::Spec>(&mut generator),
        ),
        (
            Kind::TARGET_ALLOCATOR,
            V1ALPHA1,
            target_allocator(&mut generator),
        ),
        (Kind::LAYER, LAYER_VERSION, layer),
    ];
    let mut definitions = generator.take_definitions(true);
    for (name, definition) in &mut definitions {
        // Kubernetes' own descriptions would make the file ten times the size.
        tighten(definition, !name.starts_with("io.k8s."));
        if name.ends_with(".Quantity") || name.ends_with(".IntOrString") {
            *definition = json!({"type": ["string", "number"]});
        }
    }
    let case = |(kind, api_version, spec): &(Kind, &str, Value)| {
        json!({
            "if": {"properties": {"kind": {"const": kind.name}}},
            "then": {"properties": {"apiVersion": {"const": api_version}, "spec": spec}},
        })
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An otelsync definition",
        "type": "object",
        "required": ["apiVersion", "kind", "metadata"],
        "properties": {
            "apiVersion": {"enum": [V1BETA1, V1ALPHA1, LAYER_VERSION]},
            "kind": {"enum": Vec::from_iter(kinds.iter().map(|(kind, ..)| &kind.name))},
            "metadata": {"type": "object", "required": ["name"]},
            "spec": {"type": "object", "properties": shared},
            "status": {},
        },
        "additionalProperties": false,
        "allOf": Vec::from_iter(kinds.iter().map(case).chain([whole_unless_layered()])),
        "definitions": definitions,
    })
}

fn spec_of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    let mut spec = generator.root_schema_for::<T>().to_value();
    for key in ["$schema", "title", "description", "definitions"] {
        remove(&mut spec, key);
    }
    tighten(&mut spec, true);
    spec
}

fn collector(generator: &mut SchemaGenerator) -> Value {
    let mut spec = spec_of::<Spec>(generator);
    let components = json!({"type": ["object", "null"]});
    spec["properties"]["config"] = json!({
        "description": "The collector's own configuration.",
        "type": "object",
        "properties": {
            "receivers": components, "processors": components, "exporters": components,
            "connectors": components, "extensions": components, "service": {"type": "object"},
        },
        "patternProperties": {"^(x-|x_|[._])": {}},
        "additionalProperties": false,
    });
    spec
}

fn layer(collector: &Value) -> Value {
    let mut spec = collector.clone();
    let description =
        "NAMESPACE/NAME of the shared collector that a team's layer adds its pipelines to.";
    spec["properties"]["attachTo"] = json!({"type": "string", "description": description});
    spec
}

/// A collector that takes no layers must bring its own pipelines.
fn whole_unless_layered() -> Value {
    let layered = json!({"required": ["annotations"], "properties": {"annotations": {"required": [layer::ANNOTATION]}}});
    json!({
        "if": {"properties": {"kind": {"const": Kind::COLLECTOR.name}, "metadata": {"not": layered}}},
        "then": {"required": ["spec"], "properties": {"spec": {"required": ["config"], "properties": {"config": {"required": ["service"]}}}}},
    })
}

/// Programs look for a collector's fields under `properties.spec`, where all can stand that no other kind has in
/// another form.
fn take_shared_fields(collector: &mut Value) -> Map<String, Value> {
    let mut shared = Map::new();
    for (field, schema) in collector["properties"]
        .as_object_mut()
        .into_iter()
        .flatten()
    {
        let mut anything = json!({});
        if !OWN_FIELDS.contains(&&**field) {
            std::mem::swap(schema, &mut anything);
        }
        shared.insert(field.clone(), anything);
    }
    shared
}

fn target_allocator(generator: &mut SchemaGenerator) -> Value {
    let mut properties = Map::new();
    for (mut part, fields) in [
        (spec_of::<Allocator>(generator), &ALLOCATOR_FIELDS[..]),
        (spec_of::<Spec>(generator), &POD_FIELDS),
        (spec_of::<Own>(generator), &OWN_FIELDS),
    ] {
        for field in fields {
            properties.insert((*field).to_owned(), part["properties"][field].take());
        }
    }
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// Makes unknown fields errors, as they are to the reader.
fn tighten(schema: &mut Value, keep_descriptions: bool) {
    remove(schema, "default");
    if !keep_descriptions {
        remove(schema, "description");
    }
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        for property in properties.values_mut() {
            tighten(property, keep_descriptions);
        }
        schema["additionalProperties"] = false.into();
        // By this a definition removes what a layer brings.
        schema["patternProperties"] = json!({r"^\$patch$": {}});
    }
}
