//! The rights and the bindings that are gained and lost.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::accounts::{Accounts, BoundRole};
use super::form::Form;
use super::pod::is_allocators;
use crate::diff::finding::Section::{PermissionsGained, PermissionsLost};
use crate::diff::finding::{Finding, Section, beyond};
use crate::diff::forecast::{Action, Change};
use crate::object::{items, text};
use crate::rbac::{self, Right};

/// Rights, by the words that tell whose they are.
type RightsByHolder = BTreeMap<&'static str, BTreeSet<Right>>;

pub fn of_roles(before: &Form, after: &Form) -> Vec<Finding> {
    let had = rights(before);
    let has = rights(after);
    let mut found = rights_beyond(PermissionsGained, &has, &had);
    found.extend(rights_beyond(PermissionsLost, &had, &has));
    found
}

fn rights(form: &Form) -> RightsByHolder {
    let mut rights = RightsByHolder::new();
    for (_, role) in form.objects.iter().filter(|(id, _)| id.kind.is_role()) {
        let holder = if is_allocators(role) {
            " (Target Allocator)"
        } else {
            ""
        };
        let held = rights.entry(holder).or_default();
        for (_, right) in rbac::granted_by(role).into_iter().flatten() {
            held.insert(right);
        }
    }
    rights
}

/// What each holder has in `ours` that nothing of its in `theirs` covers.
fn rights_beyond(section: Section, ours: &RightsByHolder, theirs: &RightsByHolder) -> Vec<Finding> {
    let nothing = BTreeSet::new();
    let mut found = Vec::new();
    for (holder, rights) in ours {
        let others = theirs.get(holder).unwrap_or(&nothing);
        let is_new = |right: &&Right| !others.iter().any(|other| other.covers(right));
        let new = rights.difference(others).filter(is_new);
        let (dangerous, plain): (Vec<_>, Vec<_>) = new.partition(|right| right.is_dangerous());
        for (rights, is_dangerous) in [(dangerous, true), (plain, false)] {
            for rule in rbac::phrases(rights) {
                let less_namespace = rule.split(" in ").next().unwrap_or_default();
                let finding = section.says(format!("{rule}{holder}"));
                found.push(
                    finding
                        .with_topic(less_namespace)
                        .dangerous_if(is_dangerous),
                );
            }
        }
    }
    found
}

pub fn of_binding(change: &Change, accounts: &Accounts) -> Vec<Finding> {
    // A new binding of a collector's comes with a role, whose rules say it all.
    let comes_or_goes = matches!(change.action, Action::Create | Action::Delete);
    if !change.id.kind.is_binding() || (change.unit.is_rendered() && comes_or_goes) {
        return Vec::new();
    }
    let had = change.before.as_ref().map(grants).unwrap_or_default();
    let has = change.after.as_ref().map(grants).unwrap_or_default();
    let lost = beyond(&had, &has).into_iter();
    let mut found: Vec<_> = lost.map(|grant| PermissionsLost.says(grant)).collect();
    if let Some(binding) = &change.after {
        let allowance = accounts.allowance([&BoundRole::of(binding)]);
        for grant in beyond(&has, &had) {
            let finding = PermissionsGained.says(grant);
            let finding = finding.with_topic(kind_and_name(&binding["roleRef"]));
            let finding = finding.with_detail(format!("it may {}", allowance.words));
            found.push(finding.dangerous_if(allowance.is_dangerous));
        }
    }
    found
}

fn grants(binding: &Value) -> Vec<String> {
    let role = kind_and_name(&binding["roleRef"]);
    let grant = |subject| format!("{role} for {}", kind_and_name(subject));
    items(&binding["subjects"]).iter().map(grant).collect()
}

fn kind_and_name(reference: &Value) -> String {
    let parts: Vec<_> = ["namespace", "name"]
        .iter()
        .filter_map(|field| reference[field].as_str())
        .collect();
    format!("{} {}", text(&reference["kind"]), parts.join("/"))
}
