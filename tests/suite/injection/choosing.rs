//! Which definition a pod gets.

use super::prelude::*;
use crate::harness::injection::{RELEASE, SHARED};

#[test]
fn a_pod_and_its_namespace_choose_a_definition_as_with_the_operator() {
    let mut world = injection::world();
    world.set("allow", "protected-namespaces");
    let ns = world.ns.clone();
    let [two, system, unshared] = [
        format!("{ns}-two"),
        format!("kube-{ns}"),
        format!("{ns}-unshared"),
    ];
    let places = [
        (&*ns, "only"),
        (&two, "a"),
        (&two, "b"),
        (SHARED, &ns),
        (&unshared, "u"),
        (&system, "k"),
        (RELEASE, &ns),
    ];
    let place = |(namespace, name): &(&str, &str)| {
        prepare(world.admin, namespace, json!({}));
        merged(
            instrumentation(name, json!({})),
            json!({"metadata": {"namespace": namespace}}),
        )
    };
    sync(
        &world,
        &Vec::from_iter(places.iter().map(place)),
        "inject-sdk=true",
    );
    for (namespace, name) in &places[1..5] {
        await_injection(world.admin, namespace, &format!("inject-sdk={name}"));
    }
    let got = |namespace: &str, ask: &str| {
        let admitted = admit(
            world.admin,
            namespace,
            &pod(&format!("inject-sdk={ask}"), json!({})),
        );
        mark(&admitted, "injected-sdk")
            .split('@')
            .next()
            .unwrap()
            .to_owned()
    };
    let [only, a, b, shared] = [
        format!("{ns}/only"),
        format!("{two}/a"),
        format!("{two}/b"),
        format!("{SHARED}/{ns}"),
    ];
    for (namespace, ask, want) in [
        (&*ns, "True", &*only),
        (&ns, "only", &only),
        (&ns, &only, &only),
        (&ns, &shared, &shared),
        (SHARED, &shared, &shared),
        (&ns, "false", ""),
        (&ns, &ns, ""),
        (&ns, "unknown", ""),
        (&ns, &format!("{unshared}/u"), ""),
        (&two, "true", ""),
        (&system, "k", ""),
        (&system, &shared, ""),
        (RELEASE, &ns, ""),
    ] {
        assert_eq!(got(namespace, ask), want, "{namespace} {ask}");
    }

    prepare(
        world.admin,
        &two,
        json!({"annotations": asking("inject-sdk=b")}),
    );
    eventually("the Namespace's annotation counts", || got(&two, "") == b);
    assert_eq!(
        ["true", "a", "false"].map(|ask| got(&two, ask)),
        [&*b, &a, ""]
    );
    let bare = pod(
        "",
        json!({"metadata": {"annotations": null, "labels": null}}),
    );
    assert_mentions(
        mark(&admit(world.admin, &two, &bare), "injected-sdk"),
        &[&b],
    );
    for label in ["app.kubernetes.io/managed-by", "app.kubernetes.io/name"] {
        let ours = pod("", json!({"metadata": {"labels": {label: "otelsync"}}}));
        assert_eq!(mark(&admit(world.admin, &two, &ours), "injected-sdk"), "");
    }

    prepare(
        world.admin,
        &ns,
        json!({"annotations": asking("inject-sdk=false")}),
    );
    assert_eq!(["", "true"].map(|ask| got(&ns, ask)), ["", &*only]);
}

#[test]
fn a_pod_template_without_the_mark_is_no_parameter() {
    let world = injection::world();
    sync(
        &world,
        &[instrumentation("i", json!({}))],
        "inject-sdk=true",
    );
    let unmarked = json!({"metadata": {"labels": {"otelsync/injects": null}}});
    world.admin.patch(
        &world.path("PodTemplate", "i-instrumentation"),
        "someone",
        unmarked,
    );
    let asking = pod("inject-sdk=true", json!({}));
    eventually("nothing is injected", || {
        mark(&admit(world.admin, &world.ns, &asking), "injected-sdk").is_empty()
    });
}
