//! What a reviewer needs to know of a forecast.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::forecast::{Action, Change, Forecast};
use super::text::unified;
use crate::model::status::Kept;
use crate::object::{Kind, items, marks, text};
use crate::problem::Problem;
use crate::rbac::{self, Right};

#[derive(Debug, Serialize)]
pub struct Item {
    pub unit: String,
    pub what: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dangerous: bool,
}

impl Item {
    fn new(unit: &str, what: impl ToString) -> Self {
        Self {
            unit: unit.to_owned(),
            what: what.to_string(),
            dangerous: false,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct ObjectDiff {
    pub unit: String,
    pub object: String,
    pub action: Action,
    pub diff: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub from: String,
    pub to: String,
    pub problems: Vec<Problem>,
    pub hold: Option<String>,
    pub permissions_gained: Vec<Item>,
    pub permissions_lost: Vec<Item>,
    pub ports_opened: Vec<Item>,
    pub ports_closed: Vec<Item>,
    pub restarts: Vec<Item>,
    pub replaced: Vec<Item>,
    pub deleted: Vec<Item>,
    pub kept: Vec<Kept>,
    pub changes: Vec<ObjectDiff>,
}

impl From<Forecast> for Summary {
    fn from(forecast: Forecast) -> Self {
        let mut summary = Self {
            from: forecast.from,
            to: forecast.to,
            problems: forecast.problems,
            hold: forecast.hold,
            kept: forecast.kept,
            ..Self::default()
        };
        for of_unit in forecast.changes.chunk_by(|a, b| a.unit == b.unit) {
            summary.add_unit(of_unit);
        }
        summary
    }
}

impl Summary {
    fn add_unit(&mut self, changes: &[Change]) {
        let unit = &changes[0].unit;
        let before = bodies(changes, |change| change.before.as_ref());
        let after = bodies(changes, |change| change.after.as_ref());

        let had = rights(&before);
        let has = rights(&after);
        self.permissions_gained
            .extend(rights_beyond(unit, &has, &had));
        self.permissions_lost
            .extend(rights_beyond(unit, &had, &has));

        // A new binding of a collector's comes with a role, whose rules say it all.
        if !unit.is_collector() || changes.iter().any(alters_binding) {
            let had = bindings(&before);
            let has = bindings(&after);
            self.permissions_gained.extend(difference(unit, &has, &had));
            self.permissions_lost.extend(difference(unit, &had, &has));
        }

        let had = ports(&before);
        let has = ports(&after);
        self.ports_opened.extend(difference(unit, &has, &had));
        self.ports_closed.extend(difference(unit, &had, &has));

        let deletes_workload = changes
            .iter()
            .any(|change| change.id.kind.is_workload() && change.action == Action::Delete);
        for change in changes {
            if restarts_pods(change, deletes_workload) {
                self.restarts.push(Item::new(unit, &change.id));
            }
            if change.action == Action::Replace {
                self.replaced.push(Item::new(unit, &change.id));
            }
            if change.action == Action::Delete {
                self.deleted.push(Item::new(unit, &change.id));
            }
            self.changes.push(ObjectDiff {
                unit: unit.to_string(),
                object: change.id.to_string(),
                action: change.action,
                diff: unified(change),
            });
        }
    }
}

fn alters_binding(change: &Change) -> bool {
    change.id.kind.is_binding() && !matches!(change.action, Action::Create | Action::Delete)
}

fn restarts_pods(change: &Change, unit_deletes_workload: bool) -> bool {
    if !change.id.kind.is_workload() {
        return false;
    }
    match (&change.before, &change.after) {
        (Some(before), Some(after)) => before["spec"]["template"] != after["spec"]["template"],
        // It takes the place of a workload of another kind or name.
        (None, Some(_)) => unit_deletes_workload,
        (_, None) => false,
    }
}

type Body<'a> = (&'a Kind, &'a Value);

/// The objects that exist on one side of the changes.
fn bodies(changes: &[Change], side: fn(&Change) -> Option<&Value>) -> Vec<Body<'_>> {
    let mut bodies = Vec::new();
    for change in changes {
        if let Some(body) = side(change) {
            bodies.push((&change.id.kind, body));
        }
    }
    bodies
}

fn difference(unit: &str, ours: &BTreeSet<String>, theirs: &BTreeSet<String>) -> Vec<Item> {
    ours.difference(theirs)
        .map(|what| Item::new(unit, what))
        .collect()
}

/// Rights, by the words that tell whose they are.
type RightsByHolder = BTreeMap<&'static str, BTreeSet<Right>>;

fn rights(bodies: &[Body]) -> RightsByHolder {
    let mut rights = RightsByHolder::new();
    for (_, role) in bodies.iter().filter(|(kind, _)| kind.is_role()) {
        let component = &role["metadata"]["labels"][marks::COMPONENT_LABEL];
        let holder = match component.as_str() {
            Some("opentelemetry-targetallocator") => " (Target Allocator)",
            _ => "",
        };
        let held = rights.entry(holder).or_default();
        for (_, right) in rbac::granted_by(role).into_iter().flatten() {
            held.insert(right);
        }
    }
    rights
}

/// What each holder has in `ours` that nothing of its in `theirs` covers.
fn rights_beyond(unit: &str, ours: &RightsByHolder, theirs: &RightsByHolder) -> Vec<Item> {
    let mut items = Vec::new();
    for (holder, rights) in ours {
        let is_covered = |right: &Right| {
            let mut others = theirs.get(holder).into_iter().flatten();
            others.any(|other| other.covers(right))
        };
        let beyond = rights.iter().filter(|right| !is_covered(right));
        let (dangerous, plain): (Vec<_>, Vec<_>) = beyond.partition(|right| right.is_dangerous());
        for rule in rbac::phrases(dangerous) {
            items.push(Item {
                dangerous: true,
                ..Item::new(unit, rule + holder)
            });
        }
        for rule in rbac::phrases(plain) {
            items.push(Item::new(unit, rule + holder));
        }
    }
    items
}

fn bindings(bodies: &[Body]) -> BTreeSet<String> {
    let mut bindings = BTreeSet::new();
    for (_, binding) in bodies.iter().filter(|(kind, _)| kind.is_binding()) {
        let role = kind_and_name(&binding["roleRef"]);
        for subject in items(&binding["subjects"]) {
            bindings.insert(format!("{role} for {}", kind_and_name(subject)));
        }
    }
    bindings
}

fn kind_and_name(reference: &Value) -> String {
    let parts: Vec<_> = ["namespace", "name"]
        .iter()
        .filter_map(|field| reference[field].as_str())
        .collect();
    format!("{} {}", text(&reference["kind"]), parts.join("/"))
}

/// The ports of Services, and those of the node that pods take.
fn ports(bodies: &[Body]) -> BTreeSet<String> {
    let mut ports = BTreeSet::new();
    for &(kind, body) in bodies {
        if *kind == Kind::SERVICE {
            ports.extend(service_ports(body));
        }
        ports.extend(node_ports(&body["spec"]["template"]["spec"]));
    }
    ports
}

fn service_ports(service: &Value) -> Vec<String> {
    let suffix = match service["spec"]["type"].as_str() {
        None | Some("ClusterIP") => String::new(),
        Some(other) => format!(" ({other})"),
    };
    let describe = |port: &Value| format!("{}/{}{suffix}", port["port"], protocol(port));
    items(&service["spec"]["ports"])
        .iter()
        .map(describe)
        .collect()
}

fn node_ports(pod: &Value) -> Vec<String> {
    let field = if pod["hostNetwork"] == true {
        "containerPort"
    } else {
        "hostPort"
    };
    let mut ports = Vec::new();
    for container in items(&pod["containers"]) {
        for port in items(&container["ports"]) {
            if let Some(number) = port[field].as_u64() {
                ports.push(format!("{number}/{} on the node", protocol(port)));
            }
        }
    }
    ports
}

fn protocol(port: &Value) -> &str {
    port["protocol"].as_str().unwrap_or("TCP")
}
