//! `otelsync doctor`: each failure is found, and its fix mends it.

use crate::chart::printed_values;
use crate::harness::chart::Release;
use crate::harness::daemon::{Daemon, otelsync};
use crate::harness::pod::Pod;
use crate::harness::process::{Ran, run};
use crate::harness::scripted::{Script, Scripted};
use crate::harness::signing::SshKey;
use crate::harness::write_certificates;
use crate::prelude::*;

struct Report(Value);

impl Report {
    fn of(ran: Ran) -> Self {
        let report = Self(ran.json());
        assert_eq!(ran.code, i32::from(!report.failed().is_empty()));
        report
    }

    fn with(&self, result: &str) -> Vec<&str> {
        let checks = items(&self.0["checks"]).iter();
        let found = checks.filter(|check| check["result"] == result);
        found.map(|check| text(&check["name"])).collect()
    }

    fn failed(&self) -> Vec<&str> {
        self.with("failed")
    }

    fn check(&self, name: &str) -> &Value {
        let mut checks = items(&self.0["checks"]).iter();
        checks
            .find(|check| check["name"] == name)
            .unwrap_or_else(|| panic!("{}", self.0))
    }

    #[track_caller]
    fn assert_fails(&self, name: &str, words: &[&str]) -> &Value {
        let check = self.check(name);
        assert_eq!(check["result"], "failed", "{}", self.0);
        assert!(
            items(&check["problems"])
                .iter()
                .all(|it| it["fix"].is_string()),
            "{check}"
        );
        assert_mentions(check, words);
        &check["problems"][0]
    }
}

fn examine(world: &World, flags: &[&str]) -> Report {
    Report::of(world.run(&[&["doctor", "--format", "json"], flags].concat()))
}

#[test]
fn with_the_daemons_flags_it_finds_each_failure_and_writes_nothing() {
    let mut world = World::new();
    world.write("a.yaml", gateway("a"));
    world.repo.commit("Add a collector");
    let lacking = examine(&world, &[]);
    let problem = lacking.assert_fails("rights", &["deployments.apps", "leases"]);
    world.grant(&crate::chart::roles_of_chart(
        &world,
        printed_values(problem),
    ));
    let mut audit = world.audit();
    let before_start = examine(&world, &[]);
    assert_eq!(
        before_start.with("ok"),
        [
            "cluster",
            "credentials",
            "source",
            "rights",
            "state",
            "apis"
        ]
    );
    assert!(!audit.take().iter().any(|request| request.is_write()));

    let token = world.folder.write("token", "secret");
    let mut daemon = world.set("token-file", token.display()).start();
    daemon.token = Some("secret".into());
    daemon.sync();
    let silent = Pod::of(&world, "a");
    silent.mark_running();
    examine(&world, &[]).assert_fails("metrics", &["/a: its pods refuse connections on port 8888"]);
    let _pod = Scripted::run(silent, "debug", Script::Idle);
    let all_well = examine(&world, &[]);
    assert_eq!(all_well.with("ok").len(), 8, "{}", all_well.0);

    let wrong = world.folder.write("wrong", "hunter2");
    let wrong = wrong.to_str().unwrap();
    for (flags, check, words) in [
        (["--token-file", wrong], "daemon", "token is wrong"),
        (
            ["--git-token-file", "/absent"],
            "credentials",
            "can't read /absent",
        ),
        (
            ["--verify-commits", wrong],
            "credentials",
            "no SSH public key",
        ),
        (
            ["--commit-status", "gitea"],
            "credentials",
            "--commit-status needs",
        ),
        (["--state-namespace", "absent"], "state", "absent"),
        (["--ref", "absent"], "source", "no branch, tag or commit"),
        (["--path", "absent"], "state", "belongs to"),
        (
            ["--context", "absent"],
            "cluster",
            "no cluster is configured",
        ),
    ] {
        let report = examine(&world, &flags);
        report.assert_fails(check, &[words]);
        assert!(!report.0.to_string().contains("hunter2"));
    }

    daemon.post("/pause");
    let widget = json!({"apiVersion": "absent.example/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "$NS"}});
    world.write("b.yaml", collector("b", json!({"replcas": 1})));
    world.push("w.yaml", widget);
    let report = examine(&world, &[]);
    report.assert_fails("source", &["b.yaml", "replcas"]);
    report.assert_fails("apis", &["Widget", "install its CRD"]);
    assert_eq!(report.with("warning"), ["state"]);
    assert_mentions(
        world.run(&["doctor"]).expect(1).stdout,
        &[
            "FAILED   apis",
            "    warning: it is paused\n    fix: run `otelsync resume`\n",
        ],
    );
}

/// As someone with `kubeconfig` and no flag of the daemon's.
fn from_a_laptop(release: &Release, kubeconfig: &std::path::Path, flags: &[&str]) -> Report {
    let temporary = release.0.folder.join("laptop");
    std::fs::create_dir_all(&temporary).unwrap();
    let mut doctor = otelsync();
    doctor
        .env("KUBECONFIG", kubeconfig)
        .env("TMPDIR", &temporary);
    doctor.args([
        "doctor",
        "--format",
        "json",
        "--instance",
        &release.instance(),
    ]);
    let ran = run(doctor.args(flags));
    assert_eq!(temporary.read_dir().unwrap().count(), 0, "a copy is left");
    Report::of(ran)
}

/// With the chart's arguments and account, and its volumes in the world's folder.
fn start_installed(release: &Release) -> Daemon {
    let world = release.0;
    let token = release.account_token();
    let kubeconfig =
        world
            .plane
            .kubeconfig(&release.instance(), &world.admin.url, &token, &world.ns);
    let container = &release.pod()["containers"][0];
    let mut command = otelsync();
    for argument in items(&container["args"]).iter().map(text) {
        let (flag, value) = argument.split_once('=').unwrap_or((argument, ""));
        let mut mounts = items(&container["volumeMounts"]).iter();
        let moved = mounts.find_map(|mount| {
            let file = value
                .strip_prefix(text(&mount["mountPath"]))?
                .strip_prefix('/')?;
            let folder = release.volume(&world.folder, text(&mount["name"]));
            Some(format!("{flag}={}", folder.join(file).display()))
        });
        command.arg(moved.as_deref().unwrap_or(argument));
    }
    Daemon::start(
        command.env("KUBECONFIG", kubeconfig),
        world.folder.join("pod.log"),
    )
}

#[test]
fn from_a_laptop_it_finds_the_charts_daemon_and_checks_as_its_account() {
    let world = World::new();
    let release = Release(&world);
    let admin = world.plane.folder.join("kubeconfig");
    from_a_laptop(&release, &admin, &[]).assert_fails("installation", &["no daemon", "--repo"]);

    let work = &world.home;
    let key = SshKey::new(world.folder.join("key"), "-t ed25519");
    let definition = collector("a", json!({"priorityClassName": "${var:class}"}));
    world.write("a.yaml", definition.to_string().replace("$NS", work));
    world.repo.commit("Unsigned");
    let (_git, url) = world.repo.serve();
    let authority = write_certificates(&world.folder);
    let read = |name| std::fs::read_to_string(world.folder.join(name)).unwrap();
    let pair = json!({"tls.crt": read("tls.crt"), "tls.key": read("tls.key")});
    world.put(&manifest("Secret", "served", json!({"stringData": pair})));
    release.set(&json!({
        "repo": {"url": url},
        "vars": {"class": "high"},
        "rbac": {"namespaces": [work]},
        "http": {"address": "127.0.0.1", "port": crate::harness::free_port(), "tlsSecret": "served"},
        "credentials": {"allowedSigners": {"existingSecret": "signers"}, "readToken": {"value": "reading"}},
    }));
    let report = from_a_laptop(&release, &admin, &[]);
    report.assert_fails(
        "installation",
        &["no replica is ready", "logs deployment/otelsync"],
    );
    report.assert_fails("credentials", &["signers does not exist"]);
    report.assert_fails("daemon", &["no replica holds the Lease"]);

    let signers = json!({"stringData": {"allowed-signers": key.public}});
    world.put(&manifest("Secret", "signers", signers));
    let unsigned = from_a_laptop(&release, &admin, &[]);
    unsigned.assert_fails(
        "source",
        &["is not signed", "a key in /etc/otelsync/allowedSigners"],
    );

    key.commit(&world.repo);
    let mut daemon = start_installed(&release);
    daemon.trust(&authority);
    daemon.token = Some(release.api_token());
    daemon.sync();
    world
        .admin
        .mark_available(&world.path("Deployment", "otelsync"));
    let report = from_a_laptop(&release, &admin, &["--url", &daemon.url]);
    assert_eq!(report.with("ok").len(), 8, "{}", report.0);
    assert_mentions(report.check("daemon"), &["leads, with 1 unit(s)"]);

    let binding = &world.admin.list("RoleBinding", work, "")[0];
    world.admin.delete(&crate::harness::kube::path_of(binding));
    eventually("the lost rights are found", || {
        from_a_laptop(&release, &admin, &[])
            .failed()
            .contains(&"rights")
    });

    let viewer = std::path::PathBuf::from(&world.env["KUBECONFIG"]);
    from_a_laptop(&release, &viewer, &[]).assert_fails("installation", &["may not list"]);
    let rules = json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list"]}]);
    let subjects = json!([{"kind": "ServiceAccount", "namespace": work, "name": "otelsync"}]);
    let role = manifest("ClusterRole", "view", json!({"rules": rules}));
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects});
    world.grant(&format!(
        "{role}\n---\n{}",
        manifest("ClusterRoleBinding", "view", binding)
    ));
    from_a_laptop(&release, &viewer, &[])
        .assert_fails("rights", &["impersonate", "exec deployment/otelsync"]);
}

#[test]
fn from_a_laptop_it_reads_the_values_as_the_pod_would_and_finds_what_keeps_that_from_starting() {
    let world = World::new();
    let release = Release(&world);
    let admin = world.plane.folder.join("kubeconfig");
    let commit = world.repo.commit("Start");
    world.repo.commit("Go on");
    let (_git, url) = world.repo.serve();
    let with = |values: Value| {
        release.set(&values);
        from_a_laptop(&release, &admin, &[])
    };
    let source = json!({"configMapKeyRef": {"name": "pinned", "key": "commit"}});
    let report = with(json!({
        "repo": {"url": url},
        "serviceAccount": {"create": false},
        "extraEnv": [{"name": "PINNED", "valueFrom": source}],
        "extraArgs": ["--ref=$(PINNED)"],
    }));
    report.assert_fails("installation", &["ServiceAccount", "does not exist"]);
    report.assert_fails("credentials", &["pinned does not exist"]);

    world.put(&manifest(
        "ConfigMap",
        "pinned",
        json!({"data": {"commit": commit}}),
    ));
    let stuck = json!({"type": "Progressing", "status": "False", "message": "It has timed out."});
    let status = json!({"status": {"replicas": 2, "readyReplicas": 1, "conditions": [stuck]}});
    world.admin.patch(
        &(world.path("Deployment", "otelsync") + "/status"),
        "admin",
        status,
    );
    let report = with(json!({"serviceAccount": {"create": true}}));
    assert_mentions(report.check("source"), &[&commit[..12]]);
    report.assert_fails("installation", &["It has timed out."]);

    let only_in_pod = with(json!({"extraArgs": ["--git-ca-file=/absent/ca.crt"]}));
    assert!(only_in_pod.with("skipped").contains(&"credentials"));
    with(json!({"extraArgs": ["--interval=5s"]}))
        .assert_fails("installation", &["--interval", "twice"]);
    let report =
        with(json!({"extraArgs": [], "credentials": {"sopsAgeKey": {"value": "hunter2"}}}));
    report.assert_fails("installation", &["not a file of age keys"]);
    assert!(!report.0.to_string().contains("hunter2"));
}
