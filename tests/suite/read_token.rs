//! The token that shows all and changes nothing.

use reqwest::Method;

use crate::harness::daemon::Daemon;
use crate::prelude::*;

fn code(daemon: &Daemon, method: Method, route: &str) -> u16 {
    let request = daemon.request(method, route);
    request.send().unwrap().status().as_u16()
}

#[test]
fn it_shows_the_page_without_buttons_and_changes_nothing_on_either_replica() {
    let mut world = World::new();
    world.push("a.yaml", gateway("a"));
    let (full, reading) = (
        world.folder.write("full", "full\n"),
        world.folder.write("reading", "full"),
    );
    world.set("read-token-file", reading.display());
    assert_mentions(world.run(&["run"]).expect(2).stderr, &["--token-file"]);
    world
        .set("token-file", full.display())
        .set("hold-max-units", 0);
    assert_mentions(world.run(&["run"]).expect(1).stderr, &["is the same"]);

    world.folder.write("reading", "reading\r\n");
    let mut leader = world.start();
    leader.token = Some("full".into());
    leader.sync();
    let held = world.push_removal("a.yaml");
    leader.failing_sync();
    leader.post("/pause");
    assert_mentions(
        leader.get("/"),
        &["Confirm the prune", ">Resume<", ">Sync</button>"],
    );

    let mut standby = world.start();
    eventually("it stands by", || standby.get("/readyz") == "standby\n");
    let confirm = format!("/sync?wait=true&confirm-prune={held}");
    for replica in [&mut leader, &mut standby] {
        replica.token = Some("reading".into());
        for route in [
            "/",
            "/sync",
            &confirm,
            "/pause",
            "/resume",
            "/rollout/abort",
        ] {
            assert_eq!(code(replica, Method::POST, route), 403, "{route}");
        }
        let page = replica.get("/?is_read_only=false");
        assert_mentions(&page, &["Read-only", "Review the 1 unit"]);
        assert!(!page.contains("method=\"post\""));
        let status = replica.status();
        assert_eq!(
            (&status["paused"], &status["hold"]["commit"]),
            (&json!(true), &json!(held))
        );
    }
    let as_reader = [
        "resume",
        "--url",
        &leader.url,
        "--token-file",
        reading.to_str().unwrap(),
    ];
    assert_mentions(world.run(&as_reader).expect(1).stderr, &["read-only"]);
    assert!(world.has("Deployment", "a-collector"));

    std::fs::remove_file(&reading).unwrap();
    assert_eq!(code(&leader, Method::GET, "/status"), 401);
    leader.token = Some("full".into());
    assert_eq!(code(&leader, Method::POST, "/resume"), 200);
}
