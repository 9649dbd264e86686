//! Keys from the real `ssh-keygen` and `gpg`, and commits that the real `git` signs with them.

use std::path::PathBuf;
use std::process::Command;

use super::process::{Scratch, output, run};
use super::repo::Repo;
use super::tools;

pub struct SshKey {
    pub file: PathBuf,
    pub public: String,
}

impl SshKey {
    /// `kind` is as in `-t ecdsa -b 521`.
    pub fn new(file: PathBuf, kind: &str) -> Self {
        let mut keygen = tools::command("ssh-keygen");
        output(
            keygen
                .args(["-q", "-N", ""])
                .args(kind.split(' '))
                .arg("-f")
                .arg(&file),
        );
        let public = std::fs::read_to_string(file.with_extension("pub")).unwrap();
        Self { file, public }
    }

    pub fn fingerprint(&self) -> String {
        let line = output(tools::command("ssh-keygen").arg("-lf").arg(&self.file));
        line.split(' ').nth(1).unwrap().to_owned()
    }

    pub fn commit(&self, repo: &Repo) -> String {
        let program = format!("gpg.ssh.program={}", tools::find("ssh-keygen").display());
        let key = self.file.to_str().unwrap();
        commit(repo, &["-c", "gpg.format=ssh", "-c", &program], key)
    }
}

fn commit(repo: &Repo, settings: &[&str], key: &str) -> String {
    repo.git(&["add", "--all"]);
    let signing = format!("--gpg-sign={key}");
    repo.git(
        &[
            settings,
            &[
                "commit",
                "--allow-empty",
                "--message",
                "Signed\n\nÜber",
                &signing,
            ],
        ]
        .concat(),
    );
    repo.git(&["rev-parse", "HEAD"])
}

pub struct Keyring {
    home: Scratch,
}

impl Keyring {
    pub fn new() -> Self {
        let home = Scratch::new();
        // Git passes no flags on, so a script names the home.
        let script = format!(
            "#!/bin/sh\nexec '{}' --homedir '{}' \"$@\"\n",
            tools::find("gpg").display(),
            home.display()
        );
        let source = home.write("script", script);
        output(Command::new("install").arg(source).arg(home.join("gpg")));
        Self { home }
    }

    /// Replaces `gpg.conf`.
    pub fn configure(&self, lines: &str) {
        self.home.write("gpg.conf", lines);
    }

    #[track_caller]
    pub fn gpg(&self, arguments: &[&str]) -> String {
        let mut gpg = Command::new(self.home.join("gpg"));
        gpg.args([
            "--batch",
            "--no-tty",
            "--pinentry-mode=loopback",
            "--passphrase=",
        ]);
        output(gpg.args(arguments))
    }

    /// Returns its fingerprint.
    pub fn add_key(&self, name: &str, algorithm: &str, usage: &str, expiry: &str) -> String {
        let id = format!("{name}@example.com");
        self.gpg(&["--quick-generate-key", &id, algorithm, usage, expiry]);
        self.newest_fingerprint(&id)
    }

    pub fn add_subkey(&self, key: &str, expiry: &str) -> String {
        self.gpg(&["--quick-add-key", key, "ed25519", "sign", expiry]);
        self.newest_fingerprint(key)
    }

    fn newest_fingerprint(&self, key: &str) -> String {
        let listed = self.gpg(&["--list-keys", "--with-colons", key]);
        let line = listed.lines().rfind(|line| line.starts_with("fpr:"));
        line.unwrap().split(':').nth(9).unwrap().to_owned()
    }

    /// Answers the prompts of `--edit-key`, one on each line.
    pub fn edit(&self, key: &str, answers: &str) {
        let file = self.home.write("answers", answers);
        self.gpg(&["--command-file", file.to_str().unwrap(), "--edit-key", key]);
    }

    pub fn export(&self, keys: &[&str]) -> String {
        self.gpg(&[&["--armor", "--export"], keys].concat())
    }

    pub fn commit(&self, repo: &Repo, key: &str) -> String {
        let program = format!("gpg.program={}", self.home.join("gpg").display());
        commit(repo, &["-c", &program], &format!("{key}!"))
    }
}

impl Drop for Keyring {
    fn drop(&mut self) {
        let mut gpgconf = tools::command("gpgconf");
        run(gpgconf
            .arg("--homedir")
            .arg(&*self.home)
            .args(["--kill", "gpg-agent"]));
    }
}
