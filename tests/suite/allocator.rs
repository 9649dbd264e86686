//! A Target Allocator on a cluster: the rights that only some monitors need, and the kind of its own.

use crate::prelude::*;

#[test]
fn a_daemon_that_lacks_them_applies_the_collector_and_adds_them_once_it_may() {
    let mut world = World::new();
    world.set("allow", "allocator-secrets");
    let definition = |selector| {
        let monitors =
            json!({"enabled": true, "allowNamespaces": ["$NS"], "podMonitorSelector": selector});
        let allocator = json!({"enabled": true, "prometheusCR": monitors});
        let spec = json!({"mode": "statefulset", "targetAllocator": allocator});
        collector("a", merged(scraping(&["$NS"]), spec))
    };
    // With no selector there are no such rights, so the daemon's role is made without them.
    world.push("a.yaml", definition(json!(null)));
    world.write("a.yaml", definition(json!({})));
    world.repo.commit("Select monitors");
    let cluster_roles = || {
        let owned = world.owned().into_iter();
        let roles = owned.filter(|(at, _)| at.starts_with(&(path("ClusterRole", "", "") + "/")));
        roles.map(|(_, role)| role).collect::<Vec<_>>()
    };

    let daemon = world.start();
    daemon.sync();
    assert!(world.has("StatefulSet", "a-collector"));
    assert!(cluster_roles().is_empty());
    assert_mentions(
        daemon.status(),
        &["monitor-rights", "list, watch nodes cluster-wide"],
    );

    world.grant(&world.run(&["permissions", "."]).stdout);
    crate::harness::eventually("the allocator may read nodes", || {
        daemon.sync();
        !cluster_roles().is_empty()
    });
    assert_mentions(&cluster_roles()[0]["rules"], &["nodes"]);
}

#[test]
fn a_target_allocator_follows_its_collector_and_outlasts_a_mistake_in_it() {
    let world = World::new();
    let labels = json!({"metadata": {"labels": {"opentelemetry.io/target-allocator": "ta"}}});
    let scraper = |namespace: &str| {
        merged(
            collector(
                "c",
                merged(scraping(&[namespace]), json!({"mode": "statefulset"})),
            ),
            labels.clone(),
        )
    };
    let jobs = || {
        text(&world.get("ConfigMap", "ta-targetallocator")["data"]["targetallocator.yaml"])
            .to_owned()
    };
    world.write(
        "ta.yaml",
        manifest(
            "TargetAllocator",
            "ta",
            json!({"spec": {"args": {"zap-log-level": "debug"}}}),
        ),
    );
    world.push("c.yaml", scraper("$NS"));
    let daemon = world.start();
    daemon.sync();
    assert_mentions(
        jobs(),
        &[
            "job_name: pods",
            &format!("app.kubernetes.io/instance: {}.c", world.ns),
        ],
    );
    let allocator = world.admin.as_account(&world.ns, "ta-targetallocator");
    eventually("it may find its targets", || {
        allocator.code(&world.path("Pod", "")) == 200
    });

    let before = jobs();
    world.push("c.yaml", "kind: [");
    daemon.failing_sync();
    assert_eq!(jobs(), before);

    world.push("c.yaml", scraper("default"));
    daemon.sync();
    assert_mentions(jobs(), &["- default"]);
    eventually("it may find the new ones", || {
        allocator.code(&path("Pod", "default", "")) == 200
    });

    world.write("other.yaml", manifest("ConfigMap", "stays", json!({})));
    world.push_removal("ta.yaml");
    daemon.failing_sync();
    assert!(
        world.has("Deployment", "ta-targetallocator"),
        "its collector still asks it for targets"
    );

    world.push_removal("c.yaml");
    daemon.sync();
    eventually("all is pruned", || world.owned().len() == 1);
}
