//! A line of the log says which sync, commit and unit it is about.

use crate::harness::daemon::Daemon;
use crate::prelude::*;

#[track_caller]
fn line_with(daemon: &Daemon, words: &[&str]) -> String {
    until(&format!("the log mentions {words:?}"), || {
        let log = daemon.process.log();
        let has_all = |line: &&str| words.iter().all(|word| line.contains(word));
        log.lines().find(has_all).map(str::to_owned)
    })
}

#[track_caller]
fn span_of_line_with(daemon: &Daemon, words: &[&str]) -> Value {
    let line: Value = serde_json::from_str(&line_with(daemon, words)).unwrap();
    line["span"].clone()
}

fn misspelt(name: &str) -> Value {
    collector(name, json!({"replicsa": 2}))
}

#[test]
fn a_failure_shares_its_sync_and_commit_with_the_summary_and_names_its_unit() {
    let mut world = World::new();
    world.set("log-format", "json");
    let good = world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.await_first_sync();
    let bad = world.push("b.yaml", misspelt("b"));
    daemon.failing_sync();

    let first = span_of_line_with(&daemon, &["synced"]);
    assert_eq!(
        first,
        json!({"name": "engine", "sync": 1, "commit": good[..12]})
    );
    let second = span_of_line_with(&daemon, &["did not fully sync"]);
    assert_eq!(
        second,
        json!({"name": "engine", "sync": 2, "commit": bad[..12]})
    );
    let failure = span_of_line_with(&daemon, &["replicsa"]);
    let unit = format!("{}/b", world.ns);
    assert_eq!(failure, merged(second, json!({"unit": unit})));
}

#[test]
fn a_line_between_syncs_has_a_commit_and_a_unit_but_no_sync() {
    let mut world = World::new();
    world.set("log-format", "json");
    let commit = world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.await_first_sync();
    world.admin.delete(&world.path("Service", "a-collector"));

    let unit = format!("{}/a", world.ns);
    assert_eq!(
        span_of_line_with(&daemon, &["repaired"]),
        json!({"name": "engine", "commit": commit[..12], "unit": unit})
    );
}

#[test]
fn the_text_log_has_the_fields_even_when_it_shows_only_errors() {
    let mut world = World::new();
    world.set("log-level", "error");
    let commit = world.push("a.yaml", misspelt("a"));
    let ran = world.run(&["sync"]).expect(1);
    let fields = format!(r#"sync=1 commit="{}" unit="{}/a""#, &commit[..12], world.ns);
    assert_mentions(ran.stderr, &[&fields]);
}
