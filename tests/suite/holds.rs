//! What a held prune counts, and what it says.

use std::ops::Range;

use crate::prelude::*;

fn write_config_maps(world: &World, indices: Range<usize>) {
    for index in indices {
        let name = format!("m{index}");
        world.write(
            &format!("{name}.yaml"),
            manifest("ConfigMap", &name, json!({})),
        );
    }
}

fn remove_config_maps(world: &World, indices: Range<usize>) {
    for index in indices {
        world.repo.remove(&format!("m{index}.yaml"));
    }
}

#[test]
fn units_that_arrive_with_a_commit_do_not_thin_out_what_it_removes() {
    let world = World::new();
    for index in 0..10 {
        world.write(&format!("c{index}.yaml"), gateway(&format!("c{index}")));
    }
    world.commit();
    let daemon = world.start();
    daemon.sync();
    let collectors = || world.admin.list("Deployment", &world.ns, "").len();

    for index in 0..10 {
        world.repo.remove(&format!("c{index}.yaml"));
    }
    write_config_maps(&world, 0..40);
    let pushed = world.repo.rewrite_last_commit();
    daemon.try_sync();
    assert_eq!(collectors(), 10);
    assert_eq!(items(&daemon.status()["hold"]["units"]).len(), 10);

    // By now the ConfigMaps are in the cluster.
    daemon.stop();
    assert!(world.has("ConfigMap", "m39"));
    world.run(&["sync"]).expect(1);
    assert_eq!(collectors(), 10);

    world.run(&["sync", "--confirm-prune", &pushed]).expect(0);
    assert_eq!(collectors(), 0);
}

#[test]
fn a_holds_reason_counts_the_units_that_confirming_it_would_delete() {
    let world = World::new();
    write_config_maps(&world, 0..12);
    world.commit();
    let daemon = world.start();
    daemon.sync();
    let assert_holds = |count: usize| {
        world.commit();
        daemon.failing_sync();
        let hold = &daemon.status()["hold"];
        let share = format!("{count} of 12");
        assert_eq!(items(&hold["units"]).len(), count);
        assert_mentions(&hold["reason"], &[&share]);
        assert_mentions(daemon.get("/"), &[&share]);
    };

    remove_config_maps(&world, 0..5);
    assert_holds(5);
    remove_config_maps(&world, 5..9);
    assert_holds(9);
    write_config_maps(&world, 0..2);
    assert_holds(7);
}

#[test]
fn units_that_arrive_earlier_in_a_pause_do_not_thin_out_a_removal() {
    let world = World::new();
    write_config_maps(&world, 0..6);
    world.commit();
    let daemon = world.start();
    daemon.sync();
    daemon.post("/pause");
    write_config_maps(&world, 6..46);
    world.commit();
    daemon.try_sync();
    remove_config_maps(&world, 0..5);
    world.commit();
    daemon.try_sync();

    daemon.post("/resume");
    daemon.try_sync();
    assert_mentions(&daemon.status()["hold"]["reason"], &["5 of 6"]);
    assert!(world.has("ConfigMap", "m0"));
}
