//! `--verify-commits`, on what the real `git`, `ssh-keygen` and `gpg` produce.

use crate::harness::daemon::otelsync;
use crate::harness::process::{Ran, Scratch, run};
use crate::harness::repo::Repo;
use crate::harness::signing::{Keyring, SshKey};
use crate::prelude::*;

/// A repository that is read with no cluster.
struct Signed {
    repo: Repo,
    folder: Scratch,
}

impl Signed {
    fn new() -> Self {
        let folder = Scratch::new();
        let repo = Repo::init(folder.join("repo"));
        repo.write("a.yaml", gateway("a").to_string().replace("$NS", "a"));
        Self { repo, folder }
    }

    fn read_with(&self, signers: &str) -> Ran {
        let mut diff = otelsync();
        diff.args(["diff", "--base", "HEAD", "--repo"])
            .arg(&self.repo.root);
        run(diff
            .arg("--verify-commits")
            .arg(self.folder.write("signers", signers)))
    }

    #[track_caller]
    fn assert_taken(&self, signers: &str) {
        self.read_with(signers).expect(0);
    }

    #[track_caller]
    fn assert_refused(&self, signers: &str, words: &[&str]) {
        assert_mentions(self.read_with(signers).expect(1).all(), words);
    }

    /// Makes the head a commit with other files and the same signature.
    fn tamper(&self) {
        let old_tree = self.repo.git(&["rev-parse", "HEAD^{tree}"]);
        self.repo.write("b.yaml", "{}");
        self.repo.git(&["add", "--all"]);
        let new_tree = self.repo.git(&["write-tree"]);
        let commit = self.repo.git(&["cat-file", "commit", "HEAD"]) + "\n";
        let file = self
            .folder
            .write("commit", commit.replace(&old_tree, &new_tree));
        let id = self
            .repo
            .git(&["hash-object", "-w", "-t", "commit", file.to_str().unwrap()]);
        self.repo.git(&["update-ref", "HEAD", &id]);
    }
}

#[test]
fn each_kind_of_ssh_key_is_taken_only_if_it_is_listed() {
    let signed = Signed::new();
    let mut listed = SshKey::new(signed.folder.join("first"), "-t ed25519").public;
    // Most signatures on the last curve have a number that is shorter than its field.
    let kinds = [
        "-t ed25519",
        "-t rsa -b 2048",
        "-t ecdsa -b 256",
        "-t ecdsa -b 384",
        "-t ecdsa -b 521",
    ];
    for (index, kind) in kinds.into_iter().enumerate() {
        let key = SshKey::new(signed.folder.join(format!("key{index}")), kind);
        let commit = key.commit(&signed.repo);
        let whose = [
            &commit[..12],
            "otelsync@example.com",
            &key.fingerprint(),
            "not allowed",
        ];
        signed.assert_refused(&listed, &whose);
        let line = |options| format!("{listed}team@example.com {options} {}", key.public);
        signed.assert_refused(&line("valid-before=\"20200101\""), &["has expired"]);
        listed = line("namespaces=\"git\"");
        signed.assert_taken(&listed);
    }
    signed.tamper();
    signed.assert_refused(&listed, &["is not of this commit"]);
}

#[test]
fn each_kind_of_openpgp_key_is_taken_only_if_it_is_listed() {
    let signed = Signed::new();
    let keyring = Keyring::new();
    let ssh = SshKey::new(signed.folder.join("key"), "-t ed25519").public;
    let mut listed = ssh.clone();
    let mut keys = Vec::new();
    for algorithm in ["ed25519", "nistp256", "rsa2048"] {
        let key = keyring.add_key(algorithm, algorithm, "sign", "1y");
        keyring.commit(&signed.repo, &key);
        signed.assert_refused(&listed, &[&key, "not allowed"]);
        listed += &keyring.export(&[&key]);
        signed.assert_taken(&listed);
        keys.push(key);
    }
    // As a keyring is exported: in one block, and with one key's signature on another.
    keyring.gpg(&["--local-user", &keys[0], "--quick-sign-key", &keys[2]]);
    let saved_on_windows = format!("\u{feff}{}{ssh}", keyring.export(&[])).replace('\n', "\r\n");
    signed.assert_taken(&saved_on_windows);
    signed.tamper();
    signed.assert_refused(&listed, &["is not of this commit"]);
    keyring.configure("digest-algo SHA1");
    keyring.commit(&signed.repo, &keys[2]);
    signed.assert_refused(&listed, &["SHA-1"]);
    keyring.configure("");
    let rare = keyring.add_key("rare", "brainpoolP256r1", "sign", "1y");
    keyring.commit(&signed.repo, &rare);
    signed.assert_refused(&keyring.export(&[&rare]), &["not supported"]);
}

#[test]
fn an_openpgp_key_or_subkey_is_refused_once_it_has_expired_or_is_revoked() {
    let signed = Signed::new();
    let keyring = Keyring::new();
    keyring.configure("faked-system-time 20200101T000000");
    let key = keyring.add_key("a", "ed25519", "cert", "1d");
    let without_subkey = keyring.export(&[&key]);
    let subkey = keyring.add_subkey(&key, "2d");
    keyring.configure("faked-system-time 20200101T010000");
    keyring.commit(&signed.repo, &subkey);
    signed.assert_refused(&without_subkey, &[&subkey, "not allowed"]);
    let expired = keyring.export(&[&key]);
    signed.assert_refused(&expired, &["has expired"]);

    keyring.configure("faked-system-time 20200101T020000");
    keyring.gpg(&["--quick-set-expire", &key, "never"]);
    signed.assert_refused(&keyring.export(&[&key]), &["has expired"]);
    keyring.gpg(&["--quick-set-expire", &key, "never", &subkey]);
    let renewed = keyring.export(&[&key]);
    signed.assert_taken(&(expired + &renewed));
    for (hour, part) in [(3, &[][..]), (5, &[&*subkey])] {
        let set_expiry = |hour, expiry| {
            keyring.configure(&format!("faked-system-time 20200101T0{hour}0000"));
            keyring.gpg(&[&["--quick-set-expire", &key, expiry], part].concat());
        };
        set_expiry(hour, "1d");
        signed.assert_refused(&(keyring.export(&[&key]) + &renewed), &["has expired"]);
        set_expiry(hour + 1, "never");
    }

    keyring.configure("");
    keyring.edit(&key, "key 1\nrevkey\ny\n0\n\ny\nsave\n");
    signed.assert_refused(&(renewed + &keyring.export(&[&key])), &["is revoked"]);
    let second = keyring.add_subkey(&key, "never");
    keyring.commit(&signed.repo, &second);
    signed.assert_taken(&keyring.export(&[&key]));
    keyring.edit(&key, "revkey\ny\n0\n\ny\nsave\n");
    signed.assert_refused(&keyring.export(&[&key]), &["is revoked"]);
}

#[test]
fn an_unsigned_head_keeps_the_last_verified_commit_and_prunes_nothing() {
    let mut world = World::new();
    let key = SshKey::new(world.folder.join("key"), "-t ed25519");
    let signers = world.folder.write("signers", &key.public);
    world.write("a.yaml", gateway("a"));
    world.push("b.yaml", gateway("b"));
    let verified = key.commit(&world.repo);
    let (_git, url) = world.repo.serve();
    world
        .set("repo", url)
        .set("verify-commits", signers.display());
    let daemon = world.start_healthy(&["a", "b"]);

    world.repo.remove("b.yaml");
    let unsigned = world.push("a.yaml", collector("a", json!({"replicas": 3})));
    let assert_kept = |daemon: &crate::harness::daemon::Daemon| {
        assert_mentions(daemon.failing_sync(), &[&unsigned[..12], "is not signed"]);
        world.admin.delete(&world.path("Service", "b-collector"));
        eventually("drift is repaired", || world.has("Service", "b-collector"));
        assert_ne!(
            world.get("Deployment", "a-collector")["spec"]["replicas"],
            3
        );
        assert_eq!(world.state()["commit"], verified);
    };
    assert_kept(&daemon);
    assert_eq!(daemon.status()["commit"], verified);
    daemon.stop();
    world.run(&["sync", "--ref", &unsigned]).expect(1);
    let daemon = world.start();
    assert_kept(&daemon);

    let newcomer = SshKey::new(world.folder.join("newcomer"), "-t ed25519");
    newcomer.commit(&world.repo);
    assert_mentions(daemon.failing_sync(), &[&newcomer.fingerprint()]);
    world.folder.write("signers", &newcomer.public);
    daemon.sync();
    assert_eq!(
        world.get("Deployment", "a-collector")["spec"]["replicas"],
        3
    );
    assert!(!world.has("Deployment", "b-collector"));

    // A file that can't be used never means that anything goes.
    world.folder.write("signers", "");
    assert_mentions(daemon.failing_sync(), &["holds no key"]);
    world.folder.write("signers", &key.public);
    assert_mentions(daemon.failing_sync(), &["not allowed"]);
    let plain = project("tests/plain");
    let folder = world.run(&["sync", "--repo", plain.to_str().unwrap()]);
    assert_mentions(folder.expect(1).stderr, &["no commits to verify"]);
}
