//! What a reviewer needs to know of a forecast.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::{Action, Change, Forecast, text};
use crate::model::status::Kept;
use crate::object::{Kind, items};
use crate::problem::Problem;
use crate::rbac::{self, Right};

#[derive(Debug, Serialize)]
pub struct Item {
    pub unit: String,
    pub what: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dangerous: bool,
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
    fn from(
        Forecast {
            from,
            to,
            changes,
            kept,
            hold,
            problems,
        }: Forecast,
    ) -> Self {
        let mut summary = Self {
            from,
            to,
            problems,
            hold,
            kept,
            ..Self::default()
        };
        for of_unit in changes.chunk_by(|a, b| a.unit == b.unit) {
            summary.add(of_unit);
        }
        summary
    }
}

impl Summary {
    fn add(&mut self, changes: &[Change]) {
        let unit = &changes[0].unit;
        let item = |what: String| Item {
            unit: unit.to_string(),
            what,
            dangerous: false,
        };
        let before = || {
            changes
                .iter()
                .filter_map(|change| Some((&change.id.kind, change.before.as_ref()?)))
        };
        let after = || {
            changes
                .iter()
                .filter_map(|change| Some((&change.id.kind, change.after.as_ref()?)))
        };

        let (had, has) = (rights(before()), rights(after()));
        for (list, ours, theirs) in [
            (&mut self.permissions_gained, &has, &had),
            (&mut self.permissions_lost, &had, &has),
        ] {
            for (holder, rights) in ours {
                let is_new = |right: &&Right| {
                    !theirs
                        .get(holder)
                        .is_some_and(|others| others.iter().any(|other| other.covers(right)))
                };
                let (dangerous, plain): (Vec<_>, Vec<_>) = rights
                    .iter()
                    .filter(is_new)
                    .partition(|right| right.is_dangerous());
                list.extend(rbac::phrases(dangerous).into_iter().map(|rule| Item {
                    dangerous: true,
                    ..item(format!("{rule}{holder}"))
                }));
                list.extend(
                    rbac::phrases(plain)
                        .into_iter()
                        .map(|rule| item(format!("{rule}{holder}"))),
                );
            }
        }
        // A new binding of a collector's comes with a role, whose rules say it all.
        if !unit.is_collector()
            || changes.iter().any(|change| {
                change.id.kind.is_binding()
                    && change.action != Action::Create
                    && change.action != Action::Delete
            })
        {
            let (had, has) = (bindings(before()), bindings(after()));
            self.permissions_gained
                .extend(has.difference(&had).cloned().map(item));
            self.permissions_lost
                .extend(had.difference(&has).cloned().map(item));
        }
        let (had, has) = (ports(before()), ports(after()));
        self.ports_opened
            .extend(has.difference(&had).cloned().map(item));
        self.ports_closed
            .extend(had.difference(&has).cloned().map(item));

        let drops_workload = changes
            .iter()
            .any(|change| change.id.kind.is_workload() && change.action == Action::Delete);
        for change in changes {
            let template =
                |body: &Option<Value>| body.as_ref().map(|body| body["spec"]["template"].clone());
            let rolls = change.after.is_some()
                && template(&change.before) != template(&change.after)
                && (change.before.is_some() || drops_workload);
            self.restarts.extend(
                (change.id.kind.is_workload() && rolls).then(|| item(change.id.to_string())),
            );
            self.replaced
                .extend((change.action == Action::Replace).then(|| item(change.id.to_string())));
            self.deleted
                .extend((change.action == Action::Delete).then(|| item(change.id.to_string())));
            self.changes.push(ObjectDiff {
                unit: unit.to_string(),
                object: change.id.to_string(),
                action: change.action,
                diff: text::unified(change),
            });
        }
    }
}

type Bodies<'a> = (&'a Kind, &'a Value);

/// By the words that tell whose they are.
fn rights<'a>(bodies: impl Iterator<Item = Bodies<'a>>) -> BTreeMap<&'static str, BTreeSet<Right>> {
    let mut rights = BTreeMap::<_, BTreeSet<_>>::new();
    for (_, role) in bodies.filter(|(kind, _)| kind.is_role()) {
        let is_allocators = role["metadata"]["labels"][crate::object::marks::COMPONENT_LABEL]
            == "opentelemetry-targetallocator";
        let granted = rbac::granted_by(role)
            .into_iter()
            .flatten()
            .map(|(_, right)| right);
        rights
            .entry(if is_allocators {
                " (Target Allocator)"
            } else {
                ""
            })
            .or_default()
            .extend(granted);
    }
    rights
}

fn bindings<'a>(bodies: impl Iterator<Item = Bodies<'a>>) -> BTreeSet<String> {
    let name = |reference: &Value| {
        let parts: Vec<_> = ["namespace", "name"]
            .iter()
            .filter_map(|field| reference[field].as_str())
            .collect();
        format!(
            "{} {}",
            crate::object::text(&reference["kind"]),
            parts.join("/")
        )
    };
    let each = |(_, binding): Bodies<'a>| {
        items(&binding["subjects"])
            .iter()
            .map(move |subject| format!("{} for {}", name(&binding["roleRef"]), name(subject)))
    };
    bodies
        .filter(|(kind, _)| kind.is_binding())
        .flat_map(each)
        .collect()
}

/// The ports of Services, and those of the node that pods take.
fn ports<'a>(bodies: impl Iterator<Item = Bodies<'a>>) -> BTreeSet<String> {
    let mut ports = BTreeSet::new();
    for (kind, body) in bodies {
        let protocol = |port: &Value| port["protocol"].as_str().unwrap_or("TCP").to_owned();
        if *kind == Kind::SERVICE {
            let reach = body["spec"]["type"]
                .as_str()
                .filter(|reach| *reach != "ClusterIP")
                .map(|reach| format!(" ({reach})"))
                .unwrap_or_default();
            ports.extend(
                items(&body["spec"]["ports"])
                    .iter()
                    .map(|port| format!("{}/{}{reach}", port["port"], protocol(port))),
            );
        }
        let pod = &body["spec"]["template"]["spec"];
        for port in items(&pod["containers"])
            .iter()
            .flat_map(|container| items(&container["ports"]))
        {
            let number = if pod["hostNetwork"] == true {
                &port["containerPort"]
            } else {
                &port["hostPort"]
            };
            ports.extend(
                number
                    .as_u64()
                    .map(|number| format!("{number}/{} on the node", protocol(port))),
            );
        }
    }
    ports
}
