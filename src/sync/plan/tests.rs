use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::fate::{self, PruneDecision};
use super::orphans::{self, Pruning, Situation};
use super::shields::{Past, ProtectedUnits};
use super::{Step, clashes, replacement, step};
use crate::cluster::observed::Observed;
use crate::cluster::seen::{Fit, LiveObject, Ownership};
use crate::compile::Desired;
use crate::model::settings::Limits;
use crate::model::state::State;
use crate::object::{Digest, Kind, ObjectId, UnitId, fields};
use crate::testing::compile;

fn proven() -> LiveObject {
    LiveObject {
        ownership: Ownership::Proven,
        ..LiveObject::default()
    }
}

#[test]
fn deleting_needs_proof() {
    for (case, kind, seen, is_deleted) in [
        ("ours", Kind::SERVICE, proven(), true),
        (
            "our label, copied",
            Kind::SERVICE,
            LiveObject::default(),
            false,
        ),
        (
            "our fields without the label",
            Kind::SERVICE,
            LiveObject {
                ownership: Ownership::Unproven,
                ..proven()
            },
            false,
        ),
        (
            "controlled",
            Kind::SERVICE,
            LiveObject {
                controlled: true,
                ..proven()
            },
            false,
        ),
        (
            "annotated to stay",
            Kind::SERVICE,
            LiveObject {
                prune: Some(false),
                ..proven()
            },
            false,
        ),
        (
            "suspended",
            Kind::SERVICE,
            LiveObject {
                suspended: true,
                ..proven()
            },
            false,
        ),
        ("a claim", Kind::CLAIM, proven(), false),
        ("a CRD", Kind::CRD, proven(), false),
        (
            "a deletable Namespace",
            Kind::NAMESPACE,
            LiveObject {
                prune: Some(true),
                ..proven()
            },
            true,
        ),
        (
            "a shared Namespace",
            Kind::NAMESPACE,
            LiveObject {
                prune: Some(true),
                ownership: Ownership::Shared,
                ..proven()
            },
            false,
        ),
    ] {
        assert_eq!(
            fate::fate(&ObjectId::new(kind, None, "x"), &seen) == PruneDecision::Delete,
            is_deleted,
            "{case}"
        );
    }
}

fn account(number: usize) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: u{number}x, namespace: ns}}}}\n"
    )
}

fn accounts(count: usize) -> Desired {
    compile(&[("all.yaml", &(0..count).map(account).collect::<String>())])
}

#[test]
fn the_quick_look_at_a_unit_agrees_with_the_plan_for_each_object() {
    let desired = accounts(1);
    let unit = desired.units.values().next().unwrap();
    let object = &unit.objects[0];
    let intact = LiveObject {
        unit: Some(unit.id.clone()),
        hash: Some(object.hash),
        fit: Fit::Whole,
        ..proven()
    };
    let mut observed = Observed::default();
    for (seen, is_in_place) in [
        (intact.clone(), true),
        (
            LiveObject {
                fit: Fit::Drifted,
                ..intact.clone()
            },
            false,
        ),
        (
            LiveObject {
                fit: Fit::Unchecked,
                ..intact.clone()
            },
            false,
        ),
        (
            LiveObject {
                hash: Some(Digest::default()),
                ..intact.clone()
            },
            false,
        ),
        (
            LiveObject {
                ownership: Ownership::Unproven,
                ..intact.clone()
            },
            false,
        ),
        (
            LiveObject {
                terminating: Some("".into()),
                ..intact.clone()
            },
            false,
        ),
        (intact.clone(), true),
    ] {
        observed.insert(object.id.clone(), seen.clone());
        assert_eq!(
            observed.holds_all(&unit.id, &unit.objects),
            is_in_place,
            "{seen:?}"
        );
        assert_eq!(
            step(object, Some(&seen), &Default::default()) == Step::Nothing,
            is_in_place,
            "{seen:?}"
        );
    }
    observed.remove(&object.id);
    assert!(!observed.holds_all(&unit.id, &unit.objects));
}

fn cluster_of(desired: &Desired) -> Observed {
    let mut observed = Observed::default();
    for (id, unit) in &desired.owners {
        observed.insert(
            id.clone(),
            LiveObject {
                unit: Some(unit.clone()),
                ..proven()
            },
        );
    }
    observed
}

fn prune(
    desired: &Desired,
    observed: &Observed,
    state: &State,
    confirmations: &[String],
) -> Pruning {
    let (shields, doubted, failing) = (
        &ProtectedUnits::default(),
        &BTreeSet::new(),
        &BTreeSet::new(),
    );
    orphans::plan(&Situation {
        desired,
        observed,
        shields,
        state,
        doubted,
        failing,
        confirmations,
        limits: Limits::default(),
    })
}

fn deleted(pruning: &Pruning) -> usize {
    pruning
        .units
        .values()
        .flatten()
        .filter(|left| left.is_due())
        .count()
}

#[test]
fn a_large_prune_is_held() {
    for (all, removed, is_held) in [
        (4, 3, false),
        (5, 4, true),
        (20, 4, false),
        (19, 4, true),
        (200, 25, false),
        (200, 26, true),
        (1, 1, true),
    ] {
        let pruning = prune(
            &accounts(all - removed),
            &cluster_of(&accounts(all)),
            &State::default(),
            &[],
        );
        assert_eq!(
            (pruning.hold.is_some(), deleted(&pruning)),
            (is_held, if is_held { 0 } else { removed }),
            "{removed} of {all}"
        );
    }
}

#[test]
fn a_confirmation_covers_only_what_was_shown_for_its_commit() {
    let observed = cluster_of(&accounts(10));
    let (first, fewer, more) = (accounts(5), accounts(9), accounts(4));
    let state = State {
        hold: prune(&first, &observed, &State::default(), &[]).hold,
        ..State::default()
    };
    let confirm = |desired: &Desired| [desired.revision.id[..7].to_owned()];
    assert_eq!(deleted(&prune(&fewer, &observed, &state, &[])), 0);
    assert_eq!(
        deleted(&prune(&fewer, &observed, &state, &confirm(&first))),
        1
    );
    assert_eq!(
        deleted(&prune(&more, &observed, &state, &confirm(&first))),
        0
    );
    assert_eq!(
        deleted(&prune(&more, &observed, &state, &confirm(&more))),
        6
    );
    assert_eq!(
        deleted(&prune(
            &first,
            &observed,
            &state,
            &[first.revision.id[..6].to_owned()]
        )),
        0
    );
    assert_eq!(prune(&accounts(10), &observed, &state, &[]).hold, None);
}

#[test]
fn an_unreadable_file_shields_what_it_may_hold() {
    let before = compile(&[("a.yaml", &account(0)), ("b.yaml", &account(1))]);
    let units = [0, 1].map(|number| UnitId::from(&*format!("ServiceAccount/ns/u{number}x")));
    for (case, past, file, want) in [
        ("broken", Some(&before), ("a.yaml", "a: ["), [true, false]),
        (
            "broken while the other moved in",
            Some(&before),
            ("a.yaml", "name: u1x\na: ["),
            [true, true],
        ),
        (
            "broken under a new name",
            Some(&before),
            ("new.yaml", "a: ["),
            [true, true],
        ),
        (
            "broken before the start",
            None,
            ("a.yaml", "a: ["),
            [true, true],
        ),
        (
            "overwritten with other YAML",
            Some(&before),
            ("a.yaml", "replicaCount: 1"),
            [true, false],
        ),
        (
            "other YAML in a new file",
            Some(&before),
            ("new.yaml", "replicaCount: 1"),
            [false, false],
        ),
        (
            "other YAML from before the start",
            None,
            ("a.yaml", "replicaCount: 1"),
            [true, true],
        ),
    ] {
        let shields = ProtectedUnits::of(
            &compile(&[file]),
            Past {
                desired: past,
                shields: &BTreeMap::new(),
            },
            &units.clone().into(),
        );
        assert_eq!(
            units.each_ref().map(|unit| shields.cover(unit)),
            want,
            "{case}"
        );
    }
}

#[test]
fn only_what_cant_stand_beside_ours_clashes() {
    let pod = |container| json!({"template": {"spec": {"containers": [container]}}});
    for (ours, live, want) in [
        (
            json!({"ports": [{"name": "a", "port": 1}]}),
            json!({"ports": [{"name": "a", "port": 2}, {"name": "b", "port": 3}]}),
            "spec.ports[2 TCP]",
        ),
        (
            json!({"strategy": {"type": "Recreate"}}),
            json!({"strategy": {"rollingUpdate": {}}, "paused": true}),
            "spec.strategy.rollingUpdate",
        ),
        (
            pod(json!({"name": "c", "env": [{"name": "A", "value": "1"}]})),
            pod(
                json!({"name": "c", "command": ["x"], "env": [{"name": "A", "valueFrom": {}}, {"name": "B", "valueFrom": {}}]}),
            ),
            "spec.template.spec.containers[c].env[A].valueFrom",
        ),
    ] {
        let found = clashes::find(&json!({"spec": ours}), &json!({"spec": live}));
        assert_eq!(
            found
                .iter()
                .map(|path| fields::show(path))
                .collect::<Vec<_>>(),
            [want]
        );
    }
}

#[test]
fn pods_are_kept_wherever_the_selectors_allow_it() {
    let workload = |labels| json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
    let way = |old| {
        replacement::way(
            &Kind::DEPLOYMENT,
            &workload(json!({"a": "1"})),
            &workload(old),
        )
    };
    assert_eq!(way(json!({"a": "1", "b": "2"})), replacement::Way::KeepPods);
    assert!(matches!(
        way(json!({"b": "2"})),
        replacement::Way::Relabel(_)
    ));
    assert_eq!(way(json!({"a": "2"})), replacement::Way::Recreate);
}
