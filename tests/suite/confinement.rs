//! Under `--namespaces`, trouble in one namespace stays there.

use crate::prelude::*;

/// The collectors `stays` and `goes` in the world's namespace, and two more in a second one, which is returned.
fn synced_in_two_namespaces() -> (World<'static>, String) {
    let mut world = World::new();
    let second = format!("{}-second", world.ns);
    world.admin.create_namespace(&second);
    world.set("namespaces", format!("$NS,{second}"));
    for name in ["stays", "goes"] {
        world.write(&format!("first/{name}.yaml"), gateway(name));
        // A failing namesake would be a reason of its own to keep a unit.
        let other = gateway(&format!("{name}-too"));
        world.write(
            &format!("second/{name}.yaml"),
            merged(other, json!({"metadata": {"namespace": second}})),
        );
    }
    world.commit();
    world.run(&["sync"]).expect(0);
    (world, second)
}

/// How many objects the collector of `goes.yaml` has in `namespace`.
fn objects_left(world: &World, namespace: &str) -> usize {
    let prefix = format!("/namespaces/{namespace}/");
    let is_left = |path: &String| path.contains(&prefix) && path.contains("/goes-");
    world.owned().into_keys().filter(is_left).count()
}

#[test]
fn a_deleted_namespace_does_not_end_pruning_in_the_others() {
    let (world, second) = synced_in_two_namespaces();
    world.admin.delete(&path("Namespace", "", &second));
    let listing =
        json!({"namespace": second, "verb": "list", "group": "apps", "resource": "deployments"});
    eventually(
        "the namespace is gone, with the daemon's rights in it",
        || !world.admin.has(&path("Namespace", "", &second)) && !world.may(&listing),
    );
    world.repo.remove("first/goes.yaml");
    world.repo.commit("Remove a collector");
    world.run(&["sync"]);
    assert_eq!(objects_left(&world, &world.ns), 0);
    assert!(world.has("Deployment", "stays-collector"));
}

#[test]
fn a_list_that_fails_in_one_namespace_stops_pruning_only_there() {
    let (mut world, second) = synced_in_two_namespaces();
    let before = objects_left(&world, &second);
    assert_ne!(before, 0);
    let proxy = world.proxy();
    let failing = path("Deployment", &second, "");
    proxy.set(move |request| {
        if request.target.starts_with(&failing) {
            Fault::Refuse(403)
        } else {
            Fault::None
        }
    });
    world.repo.remove("first/goes.yaml");
    world.push_removal("second/goes.yaml");
    world.run(&["sync"]);
    assert_eq!(objects_left(&world, &second), before);
    assert_eq!(objects_left(&world, &world.ns), 0);

    proxy.heal();
    world.run(&["sync"]).expect(0);
    assert_eq!(objects_left(&world, &second), 0);
}
