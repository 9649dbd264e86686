//! The HTTP API over TLS.

use std::path::Path;

use reqwest::Method;

use crate::harness::daemon::Daemon;
use crate::harness::process::Scratch;
use crate::harness::{http_client, write_certificates};
use crate::prelude::*;

/// A replica with a certificate of its own, as the kubelets of two nodes renew a Secret at different times.
struct Replica {
    daemon: Daemon,
    files: Scratch,
}

fn name_files(world: &mut World, folder: &Path) {
    world.set("tls-cert-file", folder.join("tls.crt").display());
    world.set("tls-key-file", folder.join("tls.key").display());
}

impl Replica {
    fn start(world: &mut World) -> Self {
        let files = Scratch::new();
        let authority = write_certificates(&files);
        name_files(world, &files);
        let mut daemon = world.start();
        daemon.trust(&authority);
        daemon.token = Some("secret".into());
        Self { daemon, files }
    }

    fn answers(&self) -> bool {
        self.daemon.request(Method::GET, "/healthz").send().is_ok()
    }

    fn renew(&mut self) {
        self.daemon.trust(&write_certificates(&self.files));
        eventually("the new certificate is served", || self.answers());
    }
}

fn with_token() -> World<'static> {
    let mut world = World::new();
    let token = world.folder.write("token", "secret");
    world.set("token-file", token.display());
    world.push("a.yaml", gateway("a"));
    world
}

#[test]
fn a_renewed_certificate_is_served_and_a_broken_one_is_not() {
    let mut world = with_token();
    let mut replica = Replica::start(&mut world);
    replica.daemon.sync();
    let plain = replica.daemon.url.replace("https", "http");
    assert!(http_client(None).get(&plain).send().is_err());
    assert_mentions(
        world.run(&["status", "--url", &plain]).expect(1).stderr,
        &["https://"],
    );
    replica.renew();

    let url = replica.daemon.url.clone();
    let status = |file: &Path, more: &[&str]| {
        world.run(
            &[
                &["status", "--url", &url, "--ca-file", file.to_str().unwrap()],
                more,
            ]
            .concat(),
        )
    };
    let authority = replica.files.join("ca.crt");
    status(&authority, &[]).expect(0);
    status(&replica.files.join("tls.crt"), &[]).expect(0);
    for refused in [
        status(&authority, &["--server-name", "other.example"]),
        status(&world.plane.folder.join("ca.crt"), &[]),
    ] {
        assert_mentions(refused.expect(1).stderr, &["certificate", "--ca-file"]);
    }

    let key = std::fs::read_to_string(world.plane.folder.join("tls.key")).unwrap();
    replica.files.write("tls.key", &key);
    eventually("it tells of the wrong key", || {
        replica.daemon.process.log().contains("KeyMismatch")
    });
    status(&authority, &[]).expect(0);
    let at_start = world.run(&["run"]).expect(1).stderr;
    assert_mentions(&at_start, &["can't serve", "tls.key"]);
    let shown = at_start + &replica.daemon.process.log();
    assert!(!shown.contains(key.lines().nth(1).unwrap()));

    let mut old = rcgen::CertificateParams::default();
    old.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let old = old.self_signed(&rcgen::KeyPair::from_pem(&key).unwrap());
    replica.files.write("tls.crt", old.unwrap().pem());
    eventually("it tells of the expiry", || {
        replica.daemon.process.log().contains("has expired")
    });
    assert_mentions(status(&authority, &[]).expect(1).stderr, &["renew"]);
    assert_mentions(world.run(&["doctor"]).expect(1).stdout, &["has expired"]);
}

#[test]
fn a_standby_knows_the_leader_by_the_certificate_on_the_lease() {
    let mut world = with_token();
    // So long that the Lease still names the earlier certificate after a renewal.
    world.set("lease-duration", "1h");
    let mut leader = Replica::start(&mut world);
    leader.daemon.sync();
    let standby = Replica::start(&mut world);
    eventually("it stands by", || {
        standby.daemon.get("/readyz") == "standby\n"
    });
    leader.renew();
    let commit = world.push("b.yaml", gateway("b"));
    assert_eq!(standby.daemon.sync()["commit"], commit);

    let lease = path("Lease", &world.home, &format!("otelsync-{}", world.ns));
    let other = json!({"metadata": {"annotations": {"otelsync/certificate": "0".repeat(64)}}});
    world.admin.patch(&lease, "someone", other);
    eventually(
        "the standby refuses a leader with another certificate",
        || standby.daemon.status()["noLeader"].is_object(),
    );
}

#[test]
fn a_standby_follows_the_leader_through_renewals() {
    let mut world = with_token();
    world.set("lease-duration", "10s");
    let mut leader = Replica::start(&mut world);
    leader.daemon.sync();
    leader.renew();
    leader.renew();
    let standby = Replica::start(&mut world);
    eventually("the standby has the leader's status", || {
        standby.daemon.unit("a").is_object()
    });
    standby.daemon.post("/pause");
    assert_eq!(leader.daemon.status()["paused"], true);
}
