//! The image from a registry, run as a kubelet would run the chart's pod.

use std::fs;
use std::path::Path;
use std::process::Command;

use jiff::Timestamp;
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::chart::Release;
use crate::harness::daemon::Daemon;
use crate::harness::gitea::Gitea;
use crate::harness::kube::path;
use crate::harness::plane::{Controllers, Plane};
use crate::harness::process::{output, run};
use crate::harness::signing::SshKey;
use crate::harness::world::{World, gateway, manifest};
use crate::harness::{
    assert_mentions, eventually, free_port, items, text, tools, until, write_certificates,
};
use crate::registry::{Pulled, Registry};
use crate::sandbox::Sandbox;

const MAX_COMPRESSED_BYTES: u64 = 25_000_000;
/// Only the pod's /etc/hosts knows it.
const GIT_HOST: &str = "git.test";

struct Pod<'a> {
    release: &'a Release<'a>,
    image: &'a Pulled,
    container: Value,
    sandbox: Sandbox,
}

impl<'a> Pod<'a> {
    fn of(release: &'a Release<'a>, image: &'a Pulled) -> Self {
        let world = release.0;
        Self {
            release,
            image,
            container: release.pod()["containers"][0].clone(),
            sandbox: Sandbox::new(world.plane, &world.ns, &release.account_token()),
        }
    }

    /// `more` are further arguments of bubblewrap's. The program is yet to be added.
    fn bwrap(&self, more: &[&str]) -> Command {
        let world = self.release.0;
        let config = &self.image.config;
        let (user, group) = text(&config["User"]).split_once(':').unwrap();
        assert_ne!(
            user.parse::<u32>().unwrap(),
            0,
            "runAsNonRoot would refuse it"
        );
        let mut bwrap = tools::command("bwrap");
        bwrap.args([
            "--unshare-user",
            "--uid",
            user,
            "--gid",
            group,
            "--clearenv",
        ]);
        bwrap.arg("--bind").arg(&self.image.root).arg("/");
        bwrap.args(["--dev", "/dev", "--chdir", text(&config["WorkingDir"])]);
        let hosts = self
            .sandbox
            .files
            .write("hosts", format!("127.0.0.1 {GIT_HOST}\n"));
        bwrap
            .arg("--ro-bind")
            .arg(hosts)
            .arg("/etc/hosts")
            .args(more);
        for variable in items(&config["Env"]) {
            let (name, value) = text(variable).split_once('=').unwrap();
            bwrap.args(["--setenv", name, value]);
        }
        let volume = |name: &str| self.release.volume(&self.sandbox.files, name);
        self.sandbox
            .add_pod(&mut bwrap, world.plane, &world.ns, &self.container, &volume);
        bwrap
    }

    /// With `emulator`, the entrypoint is run by that.
    fn start(&self, more: &[&str], emulator: &[&str]) -> Daemon {
        let own_processes = ["--unshare-pid", "--as-pid-1", "--proc", "/proc"];
        let mut bwrap = self.bwrap(&[&own_processes, more].concat());
        let entrypoint = text(&self.image.config["Entrypoint"][0]);
        match emulator {
            [] => bwrap.arg(entrypoint),
            _ => bwrap
                .args(emulator)
                .arg(format!("/usr/local/bin/{entrypoint}")),
        };
        bwrap.args(items(&self.container["args"]).iter().map(text));
        let mut daemon = Daemon::start(&mut bwrap, self.sandbox.files.join("pod.log"));
        daemon.token = Some(self.release.api_token());
        daemon
    }

    /// Each as the kubelet would call it.
    fn pass_probes(&self, daemon: &Daemon) {
        let port = &self.container["ports"][0];
        for name in ["startupProbe", "livenessProbe", "readinessProbe"] {
            let probe = &self.container[name]["httpGet"];
            assert_eq!(probe["port"], port["name"]);
            let scheme = text(&probe["scheme"]).to_lowercase();
            assert_eq!(
                daemon.url,
                format!("{scheme}://127.0.0.1:{}", port["containerPort"])
            );
            let request = || daemon.request_without_token(Method::GET, text(&probe["path"]));
            eventually(name, || request().send().unwrap().status().is_success());
        }
    }

    /// As `kubectl exec` would, in a sandbox whose first process is the daemon.
    fn exec(&self, daemon: &Daemon, command: &[&str]) -> Command {
        let process = format!("/proc/{}", first_process(daemon));
        let mut bwrap = self.bwrap(&["--tmpfs", "/proc", "--ro-bind", &process, "/proc/1"]);
        bwrap.args(command);
        bwrap
    }

    /// The first process of a namespace gets only the signals that it has a handler for.
    fn terminate(&self, mut daemon: Daemon) {
        kill_process(Pid::from_raw(first_process(&daemon)).unwrap(), Signal::TERM).unwrap();
        let status = until("it ends", || daemon.process.child.try_wait().unwrap());
        assert!(status.success());
        let world = self.release.0;
        let lease = world.get("Lease", &format!("otelsync-{}", self.release.instance()));
        assert_eq!(lease["spec"]["holderIdentity"], "");
    }
}

fn first_process(daemon: &Daemon) -> i32 {
    let bwrap = daemon.process.child.id();
    let children = fs::read_to_string(format!("/proc/{bwrap}/task/{bwrap}/children"));
    children.unwrap().trim().parse().unwrap()
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap()
}

fn assert_described(image: &Pulled) {
    assert!(
        image.compressed_bytes <= MAX_COMPRESSED_BYTES,
        "{}",
        image.compressed_bytes
    );
    let sbom = read(image.root.join("usr/share/otelsync/sbom.cdx.json"));
    let sbom: Value = serde_json::from_str(&sbom).unwrap();
    let urls: Vec<_> = items(&sbom["components"])
        .iter()
        .map(|it| text(&it["purl"]))
        .collect();
    let own = format!("cargo/otelsync@{}", env!("CARGO_PKG_VERSION"));
    assert_mentions(
        urls.join(" "),
        &[
            &own,
            "cargo/rustls@",
            "generic/libgit2@1.9",
            "generic/openssl@",
            "/kustomize/v5@v5",
            "conda/tzdata@",
        ],
    );
    let roots = read(image.root.join("etc/ssl/certs/ca-certificates.crt"));
    assert!(roots.matches("BEGIN CERTIFICATE").count() > 50);
}

/// A repository with a plain folder and an overlay of it, and a release that is yet to be told which to follow.
struct Stage<'a> {
    release: Release<'a>,
    gitea: &'a Gitea,
    key: SshKey,
}

impl Stage<'_> {
    fn push(&self, name: &str) -> String {
        let world = self.release.0;
        let definition = gateway(name).to_string().replace("$NS", &world.home);
        world.write("plain/a.yaml", &definition);
        world.write("overlay/a.yaml", &definition);
        world.write(
            "overlay/kustomization.yaml",
            "resources: [a.yaml]\nnamePrefix: built-\n",
        );
        let commit = self.key.commit(&world.repo);
        self.gitea.push(world);
        commit
    }

    fn runs(&self, collector: &str) -> bool {
        let world = self.release.0;
        world.admin.has(&path(
            "Deployment",
            &world.home,
            &format!("{collector}-collector"),
        ))
    }

    fn follow_over_https(&self, folder: &str, authority: &str) {
        self.release.set(&json!({
            "repo": {"url": format!("{}/team/config.git", self.gitea.url), "path": folder},
            "credentials": {"gitCA": {"value": authority}},
            "commitStatus": {"host": "gitea", "name": folder},
            "schedule": "",
        }));
    }

    fn follow_over_ssh(&self, folder: &str, schedule: &str) {
        let port = self.gitea.ssh_port;
        let known_host = format!(
            "[{GIT_HOST}]:{port} {}",
            read(self.gitea.folder.join("host.pub"))
        );
        self.release.set(&json!({
            "repo": {"url": format!("ssh://git@{GIT_HOST}:{port}/team/config.git"), "path": folder},
            "credentials": {"sshKey": {"value": read(&self.key.file)}, "sshKnownHosts": {"value": known_host}},
            "commitStatus": {"host": ""},
            "schedule": schedule,
        }));
    }
}

/// Each minute of this hour and the next in a zone, which in UTC are half a day away.
fn schedule_that_is_due_only_in_its_zone() -> String {
    const ZONE: &str = "Pacific/Auckland";
    let hour = Timestamp::now().in_tz(ZONE).unwrap().hour();
    format!("TZ={ZONE} * {hour},{} * * *", (hour + 1) % 24)
}

fn run_natively(stage: &Stage, image: &Pulled) {
    let release = &stage.release;
    let commit = stage.push("a");
    stage.follow_over_https("overlay", &read(stage.gitea.folder.join("ca.crt")));
    let pod = Pod::of(release, image);
    let daemon = pod.start(&[], &[]);
    pod.pass_probes(&daemon);
    daemon.sync();
    assert!(stage.runs("built-a"));
    eventually("the commit has its status", || {
        !stage.gitea.statuses(&commit, "overlay").is_empty()
    });
    let doctor = output(&mut pod.exec(&daemon, &["otelsync", "doctor"]));
    assert_mentions(&doctor, &[&commit[..12], "signed", "leads, with 1 unit(s)"]);
    assert!(!doctor.contains("installation"), "{doctor}");
    pod.terminate(daemon);

    let world = release.0;
    let authority = write_certificates(&world.folder);
    let pair = json!({"tls.crt": read(world.folder.join("tls.crt")), "tls.key": read(world.folder.join("tls.key"))});
    world.put(&manifest("Secret", "served", json!({"stringData": pair})));
    release.set(&json!({"http": {"tlsSecret": "served"}}));
    stage.follow_over_ssh("overlay", &schedule_that_is_due_only_in_its_zone());
    let pod = Pod::of(release, image);
    let mut daemon = pod.start(&[], &[]);
    daemon.trust(&authority);
    pod.pass_probes(&daemon);
    daemon.await_first_sync();
    daemon.await_commit(&stage.push("b"));
    assert!(stage.runs("built-b"));
    assert_eq!(
        daemon.status()["lastChange"]["reasons"],
        json!(["schedule"])
    );
    pod.terminate(daemon);
    release.set(&json!({"http": {"tlsSecret": ""}}));
}

/// The emulator can't start kustomize for the daemon, so that is run by itself.
fn run_emulated(stage: &Stage, image: &Pulled) {
    let qemu = tools::install("qemu-execve-aarch64");
    let installed = qemu.ancestors().nth(2).unwrap().to_str().unwrap();
    let qemu = [qemu.to_str().unwrap()];
    // In place of the image's own, so that the fetch shows where authorities are looked for.
    let authority = stage.gitea.folder.join("ca.crt");
    let mut mounts = vec![
        "--ro-bind",
        authority.to_str().unwrap(),
        "/etc/ssl/certs/ca-certificates.crt",
    ];
    for for_the_emulator in [installed, "/lib", "/lib64"] {
        mounts.extend(["--ro-bind", for_the_emulator, for_the_emulator]);
    }
    stage.follow_over_https("plain", "");
    for name in ["c", "d"] {
        stage.push(name);
        let pod = Pod::of(&stage.release, image);
        let daemon = pod.start(&mounts, &qemu);
        pod.pass_probes(&daemon);
        daemon.sync();
        assert!(stage.runs(name));
        pod.terminate(daemon);
        stage.follow_over_ssh("plain", &schedule_that_is_due_only_in_its_zone());
    }
    let mut kustomize = Command::new(qemu[0]);
    kustomize
        .arg(image.root.join("usr/local/bin/kustomize"))
        .arg("build");
    let built = run(kustomize.arg(stage.release.0.repo.root.join("overlay")));
    assert_mentions(built.expect(0).stdout, &["name: built-d"]);
}

#[test]
fn the_image_comes_from_a_registry_and_runs_as_the_chart_starts_it() {
    assert_eq!(
        std::env::consts::ARCH,
        "x86_64",
        "this test runs amd64 and emulates arm64"
    );
    let gitea = Gitea::start();
    let registry = Registry::push(&gitea);
    let [native, emulated] = ["amd64", "arm64"].map(|it| registry.pull(it));
    assert_described(&native);
    assert_described(&emulated);

    let plane = Plane::start(Controllers::None);
    let world = World::on(&plane);
    let key = SshKey::new(world.folder.join("key"), "-t ed25519");
    let deploy_key = json!({"title": "deploy", "key": key.public, "read_only": true});
    gitea.call(Method::POST, "repos/team/config/keys", deploy_key);
    let release = Release(&world);
    release.set(&json!({
        "image": {"repository": registry.image.rsplit_once(':').unwrap().0},
        "repo": {"url": gitea.url},
        "http": {"address": "127.0.0.1", "port": free_port()},
        "credentials": {"gitToken": {"value": gitea.token("daemon")}, "allowedSigners": {"value": key.public}},
        // Each step follows another address or path.
        "rebind": true,
    }));
    assert_eq!(release.pod()["containers"][0]["image"], registry.image);
    let stage = Stage {
        release,
        gitea: &gitea,
        key,
    };
    run_natively(&stage, &native);
    run_emulated(&stage, &emulated);
}
