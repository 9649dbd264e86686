//! Secrets that the real `sops` has encrypted.

use std::path::PathBuf;

use crate::commands::run_in;
use crate::harness::process::{Scratch, output};
use crate::harness::tools;
use crate::prelude::*;

const PLAIN: &str = "hunter2-${var:x}";
const ENCODED: &str = "aHVudGVyMi0ke3Zhcjp4fQ==";
const ONLY_DATA: [&str; 2] = ["--encrypted-regex", "^(data|stringData)$"];

struct Key {
    file: PathBuf,
    recipient: String,
    folder: Scratch,
}

impl Key {
    fn new() -> Self {
        let folder = Scratch::new();
        let file = folder.write("key", output(&mut tools::command("age-keygen")));
        let recipient = output(tools::command("age-keygen").arg("-y").arg(&file));
        Self {
            file,
            recipient: recipient.trim().to_owned(),
            folder,
        }
    }

    fn path(&self) -> &str {
        self.file.to_str().unwrap()
    }

    fn encrypt(&self, name: &str, plain: &str, flags: &[&str]) -> String {
        let mut sops = tools::command("sops");
        sops.env("SOPS_DISABLE_VERSION_CHECK", "1")
            .args(["--encrypt", "--age", &self.recipient])
            .args(flags);
        output(sops.arg(self.folder.write(name, plain)))
    }
}

fn secret(namespace: &str, value: &str) -> String {
    format!(
        "# The backend's key\napiVersion: v1\nkind: Secret\nmetadata: {{name: key, namespace: {namespace}, labels: {{a: 'yes'}}}}\n\
         immutable: false\nstringData:\n  # Rotate it yearly\n  token: '{value}'\n  empty: ''\ndata: {{raw: AAEC}}\n"
    )
}

#[test]
fn every_form_that_sops_writes_gives_the_plain_secret_and_any_change_is_noticed() {
    let (key, other) = (Key::new(), Key::new());
    let plain = secret("obs", PLAIN);
    let encrypted = key.encrypt("s.yaml", &plain, &ONLY_DATA);
    let render = |name: &str, written: &str, key: &str| {
        let folder = Scratch::new();
        folder.write(name, written);
        run_in(&folder, &["render", ".", "--sops-age-key-file", key])
    };
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: obs}\n";
    let both = format!(
        "{}\n{}",
        std::fs::read_to_string(&other.file).unwrap(),
        std::fs::read_to_string(&key.file).unwrap()
    );
    let both = key.folder.write("both", both.replace('\n', "\r\n"));
    let second = key.encrypt(
        "s.yaml",
        &plain.replace("name: key", "name: second"),
        &ONLY_DATA,
    );
    for (name, written) in [
        ("s.yaml", encrypted.clone()),
        (
            "s.yaml",
            key.encrypt(
                "s.yaml",
                &json!({"apiVersion": "v1", "kind": "List", "items": documents(&plain)})
                    .to_string(),
                &ONLY_DATA,
            ),
        ),
        (
            "s.yaml",
            format!("\u{feff}{}", encrypted.replace('\n', "\r\n")),
        ),
        (
            "s.yaml",
            key.encrypt("s.yaml", &format!("{namespace}---\n{plain}"), &ONLY_DATA),
        ),
        ("s.yaml", format!("{encrypted}\n---\n{second}")),
        (
            "s.yaml",
            key.encrypt(
                "s.yaml",
                &plain,
                &[&ONLY_DATA[..], &["--mac-only-encrypted"]].concat(),
            ),
        ),
        (
            "s.json",
            key.encrypt("s.json", &documents(&plain)[0].to_string(), &ONLY_DATA),
        ),
    ] {
        let objects = documents(
            &render(name, &written, both.to_str().unwrap())
                .expect(0)
                .stdout,
        );
        let secret = objects
            .iter()
            .find(|it| it["metadata"]["name"] == "key")
            .unwrap();
        assert_eq!(
            secret["data"],
            json!({"token": ENCODED, "empty": "", "raw": "AAEC"}),
            "{written}"
        );
        assert_eq!(secret["sops"], Value::Null);
    }

    let without_line = |word: &str| {
        Vec::from_iter(encrypted.lines().filter(|line| !line.contains(word))).join("\n")
    };
    let config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m, namespace: obs}\ndata: {a: hunter2}\n";
    for (written, with, want) in [
        (encrypted.clone(), &other, "none of the keys"),
        (
            encrypted.replace("namespace: obs", "namespace: other"),
            &key,
            "has changed since",
        ),
        (
            encrypted.replace("token:", "other:"),
            &key,
            "has changed since",
        ),
        (
            without_line("raw:").replace("token: ENC", "token: pasted # "),
            &key,
            "has changed since",
        ),
        (
            encrypted.replace(
                "stringData:",
                "stringData:\n    more: ENC[AES256_GCM,a,type:comment]",
            ),
            &key,
            "has changed since",
        ),
        (without_line("raw:"), &key, "has changed since"),
        (
            encrypted.replace("lastmodified: \"2", "lastmodified: \"1"),
            &key,
            "has changed since",
        ),
        (
            key.encrypt("s.yaml", &plain, &[]),
            &key,
            "--encrypted-regex",
        ),
        (
            key.encrypt("s.yaml", config_map, &ONLY_DATA),
            &key,
            "is not the data of a Secret",
        ),
    ] {
        let printed = render("s.yaml", &written, with.path()).expect(1).all();
        assert!(
            printed.contains(want) && !printed.contains("hunter2") && !printed.contains(ENCODED),
            "{printed}"
        );
    }

    let folder = Scratch::new();
    folder.write("base/s.yaml", &encrypted);
    folder.write(
        "base/kustomization.yaml",
        "{resources: [s.yaml], namespace: eu, namePrefix: eu-, labels: [{pairs: {b: c}}]}",
    );
    assert_mentions(
        run_in(
            &folder,
            &["render", "base", "--sops-age-key-file", key.path()],
        )
        .expect(0)
        .stdout,
        &[ENCODED, "eu-key"],
    );
    run_in(&folder, &["check", "base"]).expect(0);
    let sealed = run_in(&folder, &["render", "base"]).expect(0);
    assert!(
        sealed.stdout.is_empty() && sealed.stderr.contains("left out"),
        "{}",
        sealed.all()
    );
    folder.write(
        "base/s.yaml",
        encrypted.replace("immutable: false", "immutable: true"),
    );
    run_in(
        &folder,
        &["check", "base", "--sops-age-key-file", key.path()],
    )
    .expect(1);
    folder.write(
        "base/kustomization.yaml",
        "{secretGenerator: [{name: g, namespace: eu, files: [s.yaml]}]}",
    );
    assert_mentions(
        run_in(&folder, &["check", "base"]).all(),
        &["applied as SOPS encrypted it"],
    );
}

#[test]
fn a_secret_that_cannot_be_opened_fails_alone_and_its_plain_text_shows_nowhere() {
    let (key, other) = (Key::new(), Key::new());
    let mut world = World::new();
    let encrypted =
        |key: &Key, value: &str| key.encrypt("s.yaml", &secret(&world.ns, value), &ONLY_DATA);
    let [first, foreign, second] = [
        encrypted(&key, PLAIN),
        encrypted(&other, "hunter3"),
        encrypted(&key, "hunter4"),
    ];
    world.write(
        "a.yaml",
        collector("a", json!({"envFrom": [{"secretRef": {"name": "key"}}]})),
    );
    let base = world.push("s.yaml", &first);
    let mut shown = world.run(&["sync"]).expect(1).all();
    assert_mentions(&shown, &["there is no key", "credentials.sopsAgeKey"]);
    assert!(!world.has("Secret", "key"));

    let keyless = world.env.clone();
    world.set("sops-age-key-file", key.path());
    let daemon = world.start();
    daemon.sync();
    world.env = keyless;
    assert_eq!(world.get("Secret", "key")["data"]["token"], ENCODED);
    let template = || world.get("Deployment", "a-collector")["spec"]["template"].take();
    let before = template();
    let compared = world.run(&["diff"]).expect(0).all();
    assert_mentions(&compared, &["no change", "is not compared"]);

    for written in [&*foreign, &format!("{first}\n]")] {
        world.push("s.yaml", written);
        shown += &daemon.failing_sync();
        assert_eq!(daemon.unit("a")["error"], Value::Null);
        assert_eq!(template(), before, "the collector is not restarted");
        assert_eq!(world.get("Secret", "key")["data"]["token"], ENCODED);
    }

    world.push("s.yaml", second);
    let changed = world.run(&["diff", "--base", &base]).all();
    assert_mentions(&changed, &["Secret", "a-collector"]);
    shown += &changed;
    shown += &world
        .run(&["diff", "--sops-age-key-file", key.path()])
        .all();
    daemon.sync();
    assert_ne!(template(), before);

    shown += &daemon.get("/status?detail=true");
    shown += &daemon.process.log();
    shown += &world.events().concat();
    shown += &json!(world.admin.list("ConfigMap", &world.home, "")).to_string();
    for word in ["hunter", "aHVudGVy"] {
        assert!(!shown.contains(word), "{shown}");
    }
}
