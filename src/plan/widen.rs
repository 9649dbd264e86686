//! The shape of an object that serves a collector's old pods and its new ones at once.

use serde_json::{Value, json};

use crate::object::{Digest, Kind, Object, items, marks};

/// In which shape an object is applied.
#[derive(Clone, Debug)]
pub enum Shape {
    /// As the commit has it.
    Exact,
    /// With what old pods need added to it: all that we hold of the live object, and all of `outgoing`.
    Wide { outgoing: Option<Object> },
}

pub fn is_network_policy(kind: &Kind) -> bool {
    kind.group == "networking.k8s.io" && kind.name == "NetworkPolicy"
}

/// Whether objects of this kind have a wide shape.
pub fn applies_to(kind: &Kind) -> bool {
    *kind == Kind::SERVICE || kind.is_role() || kind.is_binding() || is_network_policy(kind)
}

/// What the wide shape of an object is known by. It doesn't depend on what was added, so a restart can tell it.
pub fn hash(object: &Object) -> Digest {
    Digest::of(format!("wide {}", object.hash).as_bytes())
}

/// `object` with what the `earlier` bodies have besides. If they have nothing besides, that is `object` itself.
pub fn widen(object: &Object, earlier: &[Value]) -> Object {
    let exact = object.body();
    let mut wide = exact.clone();
    for body in earlier {
        add(&object.id.kind, &mut wide, body);
    }
    if wide == exact {
        return object.clone();
    }
    Object::with_hash(wide, hash(object))
}

fn add(kind: &Kind, wide: &mut Value, earlier: &Value) {
    // An object that has moved here from another unit was not there for our pods.
    let unit = |body: &Value| body["metadata"]["annotations"][marks::UNIT].clone();
    if unit(wide) != unit(earlier) {
        return;
    }
    if *kind == Kind::SERVICE {
        add_routes(&mut wide["spec"], &earlier["spec"]);
    } else if kind.is_role() {
        add_rules(wide, earlier);
    } else if kind.is_binding() {
        add_items(wide, earlier, "subjects");
    } else if is_network_policy(kind) {
        add_items(&mut wide["spec"], &earlier["spec"], "ingress");
        add_items(&mut wide["spec"], &earlier["spec"], "egress");
    }
}

fn push(parent: &mut Value, list: &str, item: Value) {
    match &mut parent[list] {
        Value::Array(present) => present.push(item),
        absent => *absent = json!([item]),
    }
}

/// Adds the earlier items of a list that no present item covers.
fn add_items(wide: &mut Value, earlier: &Value, list: &str) {
    for item in items(&earlier[list]) {
        let present = wide.get(list).map_or(&[][..], items);
        if !present.iter().any(|other| covers(other, item, "ports")) {
            push(wide, list, item.clone());
        }
    }
}

/// Whether `wider` is `item`, perhaps with more entries in its list `key`.
fn covers(wider: &Value, item: &Value, key: &str) -> bool {
    let (Some(more), Some(fewer)) = (wider[key].as_array(), item[key].as_array()) else {
        return wider == item;
    };
    let mut rest = item.clone();
    rest[key] = wider[key].clone();
    rest == *wider && fewer.iter().all(|entry| more.contains(entry))
}

fn add_rules(wide: &mut Value, earlier: &Value) {
    for rule in items(&earlier["rules"]) {
        let is_covered = |other| covers(other, rule, "verbs") || covers(other, rule, "resources");
        let present = wide.get("rules").map_or(&[][..], items);
        if !present.iter().any(is_covered) {
            push(wide, "rules", rule.clone());
        }
    }
}

fn add_routes(wide: &mut Value, earlier: &Value) {
    for port in items(&earlier["ports"]) {
        add_port(wide, port);
    }
    // `Local` drops what is sent from a node that has no new pod yet.
    let policy = "internalTrafficPolicy";
    if earlier[policy] == "Cluster" && wide[policy] == "Local" {
        wide[policy] = "Cluster".into();
    }
}

/// An old port keeps its name, by which Ingresses and monitors know it, and a new one of that name stands aside.
fn add_port(spec: &mut Value, old: &Value) {
    let Some(ports) = spec["ports"].as_array_mut() else {
        return;
    };
    let is_same = |port: &Value| port["port"] == old["port"] && port["protocol"] == old["protocol"];
    if ports.iter().any(is_same) {
        return;
    }
    for port in ports.iter_mut().filter(|port| port["name"] == old["name"]) {
        let protocol = port["protocol"].as_str().unwrap_or("TCP").to_lowercase();
        port["name"] = format!("next-{}-{protocol}", port["port"]).into();
    }
    ports.push(old.clone());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{Instance, UnitId};

    fn object(api_version: &str, kind: &str, content: Value) -> Object {
        let mut body = content;
        body["apiVersion"] = api_version.into();
        body["kind"] = kind.into();
        body["metadata"] = json!({"name": "a", "namespace": "ns"});
        Object::new(body, &Instance::default(), &UnitId::from("ns/a"))
    }

    fn service(port: u16) -> Object {
        let port = json!({"name": "otlp", "port": port, "protocol": "TCP"});
        object("v1", "Service", json!({"spec": {"ports": [port]}}))
    }

    fn role(resources: &[&str]) -> Object {
        let rule = json!({"apiGroups": [""], "resources": resources, "verbs": ["get"]});
        object(
            "rbac.authorization.k8s.io/v1",
            "Role",
            json!({"rules": [rule]}),
        )
    }

    #[test]
    fn an_old_port_keeps_its_name() {
        let wide = widen(&service(5317), &[service(4317).body()]);
        let want = json!([
            {"name": "next-5317-tcp", "port": 5317, "protocol": "TCP"},
            {"name": "otlp", "port": 4317, "protocol": "TCP"},
        ]);
        assert_eq!(wide.body()["spec"]["ports"], want);
        assert_eq!(wide.hash, hash(&service(5317)));
    }

    #[test]
    fn widening_twice_adds_nothing() {
        let once = widen(&service(5317), &[service(4317).body()]);
        let twice = widen(&service(5317), &[once.body(), service(4317).body()]);
        assert_eq!(twice.body(), once.body());
    }

    #[test]
    fn a_rule_is_added_only_if_it_grants_more() {
        let new = role(&["pods", "nodes"]);
        assert_eq!(widen(&new, &[role(&["pods"]).body()]).hash, new.hash);
        let wide = widen(&new, &[role(&["events"]).body()]);
        assert_eq!(wide.body()["rules"][1]["resources"], json!(["events"]));
    }
}
