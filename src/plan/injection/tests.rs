use serde_json::{Value, json};

use super::*;
use crate::model::applications::{Metadata, Watched};

const JAVA: &str = "instrumentation.opentelemetry.io/inject-java";

fn set(known: &mut Applications, kind: Watched, metadata: Value, is_gone: bool) {
    let object = json!({"metadata": metadata}).to_string();
    known.set(kind, &Metadata::parse(object.as_bytes()).unwrap(), is_gone);
}

/// Each of `definitions` is `NAMESPACE/NAME`, at the revision `r2`.
fn cluster(definitions: &[&str], of_namespace: &str) -> Applications {
    let mut known = Applications::default();
    set(
        &mut known,
        Watched::Namespaces,
        json!({"name": "ns", "annotations": {JAVA: of_namespace}}),
        false,
    );
    for definition in definitions {
        let (namespace, name) = definition.split_once('/').unwrap();
        let is_only = definitions
            .iter()
            .filter(|it| it.starts_with(namespace))
            .count()
            == 1;
        let annotations = json!({"otelsync/definition": name, "otelsync/only": is_only.to_string(), "otelsync/revision-java": "r2"});
        let metadata = json!({
            "name": name, "namespace": namespace, "creationTimestamp": "2026-06-01T00:00:00Z",
            "labels": {"otelsync/injects": "instrumentation"}, "annotations": annotations,
        });
        set(&mut known, Watched::Parameters, metadata, false);
    }
    known
}

fn pod(name: &str, ask: &str, injected: &str) -> Value {
    json!({
        "name": name, "namespace": "ns", "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {"pod-template-hash": "abc"},
        "annotations": {JAVA: ask, "otelsync/injected-java": injected},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "shop-abc", "controller": true}],
    })
}

fn status_of(known: &Applications) -> InjectionStatus {
    let policies = Policies {
        shared_namespaces: Some(vec!["shared".to_owned()]),
        ..Policies::default()
    };
    status(known, &policies, false)
}

#[test]
fn each_pod_that_is_short_of_something_has_its_reason() {
    for (definitions, of_namespace, ask, injected, want) in [
        (&["ns/a"][..], "", "", "", ""),
        (&["ns/a"], "true", "False", "", ""),
        (&["ns/a"], "", "true", "ns/a@r2", ""),
        (&["ns/a", "ns/b"], "b", "true", "ns/b@r2", ""),
        (&["shared/a"], "shared/a", "", "shared/a@r2", ""),
        (
            &["ns/a"],
            "true",
            "",
            "",
            "Missing: it was created before ns/a was applied",
        ),
        (
            &["ns/a"],
            "false",
            "TRUE",
            "",
            "Missing: it was created before ns/a was applied",
        ),
        (
            &["ns/a"],
            "",
            "b",
            "",
            "Missing: ns has no Instrumentation named `b`",
        ),
        (
            &["shared/a"],
            "",
            "true",
            "",
            "Missing: ns has no Instrumentation",
        ),
        (
            &["ns/a", "ns/b"],
            "",
            "true",
            "",
            "Missing: `true` could mean more than one Instrumentation in ns, such as a or b",
        ),
        (
            &["other/a"],
            "",
            "other/a",
            "",
            "Missing: it asks for other/a, and that namespace is not shared",
        ),
        (
            &["ns/a"],
            "",
            "a",
            "ns/a@r1",
            "Outdated: ns/a has changed since it was created",
        ),
        (
            &["ns/a", "ns/b"],
            "b",
            "",
            "ns/a@r2",
            "Outdated: it carries ns/a, and now asks for ns/b",
        ),
        (
            &[],
            "",
            "true",
            "ns/a@r2",
            "Outdated: it carries ns/a, but a new pod would get nothing: ns has no Instrumentation",
        ),
    ] {
        let mut known = cluster(definitions, of_namespace);
        set(&mut known, Watched::Pods, pod("p", ask, injected), false);
        let gaps = status_of(&known).gaps;
        let found: String = gaps
            .iter()
            .map(|it| format!("{:?}: {}", it.state, it.reason))
            .collect();
        assert_eq!(
            found, want,
            "{definitions:?} {of_namespace} {ask} {injected}"
        );
    }
}

#[test]
fn pods_are_counted_by_workload_and_follow_their_changes() {
    let mut known = cluster(&["ns/a"], "");
    for number in 0..8 {
        set(
            &mut known,
            Watched::Pods,
            pod(&format!("p{number}"), "true", ""),
            false,
        );
    }
    set(&mut known, Watched::Pods, pod("p0", "true", ""), true);
    set(
        &mut known,
        Watched::Pods,
        pod("p1", "true", "ns/a@r2"),
        false,
    );
    set(&mut known, Watched::Pods, pod("p2", "true", ""), false);
    let status = status_of(&known);
    assert_eq!(
        (
            status.current,
            status.missing,
            status.outdated,
            status.gaps.len()
        ),
        (1, 6, 0, 1)
    );
    assert_eq!(status.gaps[0].pod_names(), "p2, p3, p4, p5, p6 and 1 more");
    assert_eq!(
        status.gaps[0].remedy(),
        "run `kubectl rollout restart deployment/shop -n ns`"
    );
}

#[test]
fn only_a_real_workloads_name_goes_into_a_command() {
    for (workload, has_command) in [
        ("daemonset/a.b", true),
        ("job/a", false),
        ("pod/a", false),
        ("deployment/a; rm x", false),
    ] {
        assert_eq!(restart("ns", workload).is_some(), has_command, "{workload}");
    }
}

#[test]
fn a_confined_instance_takes_a_pods_word_for_a_definition_that_it_cannot_see() {
    let mut known = cluster(&[], "");
    set(
        &mut known,
        Watched::Pods,
        pod("has", "shared/a", "shared/a@r1"),
        false,
    );
    set(
        &mut known,
        Watched::Pods,
        pod("lacks", "shared/a", ""),
        false,
    );
    let policies = Policies {
        shared_namespaces: Some(vec!["shared".to_owned()]),
        watched_namespaces: vec!["ns".to_owned()],
        ..Policies::default()
    };
    let found = status(&known, &policies, false);
    assert_eq!((found.current, found.missing, found.outdated), (1, 1, 0));
    assert!(found.gaps[0].reason.contains("can't see"));
}

#[test]
fn a_kept_parameter_that_still_answers_to_true_is_named() {
    let mut known = cluster(&["ns/new", "ns/old"], "");
    for parameter in known.parameters.get_mut("ns").unwrap().values_mut() {
        parameter.is_only = true;
    }
    set(
        &mut known,
        Watched::Pods,
        pod("p", "true", "ns/old@r2"),
        false,
    );
    assert_eq!(
        status_of(&known).gaps[0].reason,
        "it carries ns/old, but a new pod may not: `true` means both new and old in ns"
    );
}
