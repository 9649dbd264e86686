//! Who may call the daemon, and what a call sets off.

use std::io::{Read, Write};
use std::sync::{Mutex, mpsc};

use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use reqwest::blocking::RequestBuilder;

use crate::harness::daemon::Daemon;
use crate::prelude::*;

fn code(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn syncs(daemon: &Daemon) -> f64 {
    daemon.metric("otelsync_sync_duration_seconds_count")
}

#[test]
fn the_token_guards_all_but_the_probes_and_the_metrics() {
    let mut world = World::new();
    let file = world.folder.write("token", "first\n");
    world
        .set("token-file", file.display())
        .set("log-format", "json")
        .push("a.yaml", gateway("a"));
    let daemon = world.start();
    eventually("it is ready", || daemon.is_leader());
    for (method, route) in [
        (Method::GET, "/"),
        (Method::GET, "/status"),
        (Method::POST, "/sync"),
        (Method::POST, "/pause"),
        (Method::POST, "/resume"),
    ] {
        let request = || daemon.request(method.clone(), route);
        assert_eq!(
            [
                request(),
                request().bearer_auth("firs"),
                request().bearer_auth(""),
                request().basic_auth("first", Some(""))
            ]
            .map(code),
            [401; 4]
        );
        assert!(
            [
                request().bearer_auth("first"),
                request().basic_auth("anyone", Some("first"))
            ]
            .map(code)
            .iter()
            .all(|code| *code < 300),
            "{route}"
        );
    }
    assert_eq!(
        ["/healthz", "/readyz", "/metrics"].map(|route| code(daemon.request(Method::GET, route))),
        [200; 3]
    );
    assert_eq!(
        code(
            daemon
                .request(Method::POST, "/sync")
                .bearer_auth("first")
                .header("origin", "https://other.example")
        ),
        403
    );

    world.folder.write("token", "second");
    assert_eq!(
        code(daemon.request(Method::GET, "/status").bearer_auth("first")),
        401
    );
    assert_mentions(
        world
            .run(&["trigger", "--wait", "--url", &daemon.url])
            .expect(0)
            .stdout,
        &["synced"],
    );
    let status = world
        .run(&[
            "status",
            "--url",
            &daemon.url,
            "--format",
            "json",
            "--detail",
        ])
        .expect(0)
        .json();
    assert_eq!(status["units"][0]["objects"][0]["state"], "in sync");
    world.folder.write("token", "");
    assert_eq!(
        code(daemon.request(Method::GET, "/status").bearer_auth("")),
        503
    );
    assert!(
        daemon
            .process
            .log()
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["message"].is_string())
    );
}

#[test]
fn without_a_token_other_sites_and_other_hosts_are_refused() {
    let world = World::new();
    let daemon = world.start();
    let post =
        |name: &str, value: &str| code(daemon.request(Method::POST, "/sync").header(name, value));
    assert_eq!(
        [
            post("origin", &daemon.url),
            post("sec-fetch-site", "same-origin"),
            post("host", "localhost:1")
        ],
        [202; 3]
    );
    assert_eq!(
        [
            post("origin", "http://127.0.0.1:1"),
            post("origin", "null"),
            post("sec-fetch-site", "same-site"),
            post("host", "rebound.example")
        ],
        [403; 4]
    );
    assert_eq!(
        code(
            daemon
                .request(Method::GET, "/status")
                .header("host", "127.0.0.1.example")
        ),
        403
    );
    assert_eq!(code(daemon.request(Method::POST, "/webhook")), 404);
}

#[test]
fn only_a_verified_push_syncs_and_a_burst_is_one_more_sync() {
    let mut world = World::new();
    let file = world.folder.write("secret", "shared\n");
    let proxy = world
        .set("webhook-secret-file", file.display())
        .set("ref", "main")
        .proxy();
    world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    daemon.sync();
    let deliver = |event: &str, branch: &str, secret: &str| {
        let body = json!({"ref": format!("refs/heads/{branch}")}).to_string();
        let signature = hex::encode(
            Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
                .unwrap()
                .chain_update(&body)
                .finalize()
                .into_bytes(),
        );
        code(
            daemon
                .request(Method::POST, "/webhook")
                .header("x-github-event", event)
                .header("x-hub-signature-256", format!("sha256={signature}"))
                .body(body),
        )
    };
    let before = syncs(&daemon);
    assert_eq!(
        [
            deliver("push", "topic", "shared"),
            deliver("ping", "main", "shared"),
            deliver("push", "main", "wrong")
        ],
        [200, 200, 401]
    );
    assert_eq!(
        code(daemon.request(Method::POST, "/webhook").body("{}")),
        401
    );
    assert_eq!(daemon.sync()["reasons"], json!(["manual"]));
    assert_eq!(syncs(&daemon), before + 1.0);

    let (arrived, arrival) = mpsc::channel();
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    proxy.set(move |request| {
        if request.target.contains("b-collector") {
            arrived.send(()).ok();
            gate.lock().unwrap().recv().ok();
        }
        Fault::None
    });
    world.push("b.yaml", gateway("b"));
    assert_eq!(deliver("push", "main", "shared"), 202);
    arrival.recv().unwrap();
    let newest = world.push("c.yaml", gateway("c"));
    (0..200).for_each(|_| assert_eq!(deliver("push", "main", "shared"), 202));
    drop(release);
    daemon.await_commit(&newest);
    assert_eq!(syncs(&daemon), before + 3.0);
}

#[test]
fn a_large_or_slow_request_is_cut_off() {
    let mut world = World::new();
    let file = world.folder.write("secret", "shared");
    let daemon = world.set("webhook-secret-file", file.display()).start();
    let requests = [
        "content-length: 99999999\r\n\r\n",
        "content-length: 10\r\n\r\nhalf",
        "unfinished: ",
    ]
    .map(|rest| {
        let mut stream =
            std::net::TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
        write!(stream, "POST /webhook HTTP/1.1\r\nhost: x\r\n{rest}").unwrap();
        stream
    });
    let answers = requests.map(|mut stream| {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer.split(' ').nth(1).unwrap_or("closed").to_owned()
    });
    assert_eq!(answers, ["413", "408", "closed"]);
}
