//! A real Git repository, driven by the real `git`.

use std::fs;
use std::path::{Path, PathBuf};

use super::process::{Process, output};
use super::{eventually, free_port, tools};

pub struct Repo {
    pub root: PathBuf,
}

impl Repo {
    pub fn init(root: PathBuf) -> Self {
        fs::create_dir_all(&root).unwrap();
        let repo = Self { root };
        repo.git(&["init", "--initial-branch=main"]);
        repo
    }

    fn command(&self) -> std::process::Command {
        let mut git = tools::command("git");
        git.current_dir(&self.root).envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("NO_PROXY", "127.0.0.1"),
        ]);
        git.env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE");
        git.args([
            "-c",
            "user.name=otelsync",
            "-c",
            "user.email=otelsync@example.com",
            "-c",
            "maintenance.auto=false",
        ]);
        git
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        output(self.command().args(arguments)).trim().to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    pub fn copy_from(&self, folder: &Path) {
        output(
            std::process::Command::new("cp")
                .arg("-R")
                .arg(folder.join("."))
                .arg(&self.root),
        );
    }

    /// Commits all that is there, and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Replaces the last commit with all that is there, and leaves no trace of it, as a force-push does in time.
    pub fn rewrite_last_commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--amend", "--message", "Rewrite history"]);
        self.git(&["reflog", "expire", "--expire=now", "--all"]);
        self.git(&["gc", "--prune=now"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Makes every fetch fail until [`Self::come_back`].
    pub fn go_down(&self) {
        fs::rename(self.root.join(".git"), self.root.with_extension("down")).unwrap();
    }

    pub fn come_back(&self) {
        fs::rename(self.root.with_extension("down"), self.root.join(".git")).unwrap();
    }

    /// Serves the repository over Git's own protocol, and returns its URL.
    pub fn serve(&self) -> (Process, String) {
        let port = free_port();
        let mut daemon = self.command();
        daemon
            .args([
                "daemon",
                "--export-all",
                "--reuseaddr",
                "--listen=127.0.0.1",
                &format!("--port={port}"),
            ])
            .arg(format!("--base-path={}", self.root.display()));
        let process = Process::start(&mut daemon, self.root.with_extension("log"));
        eventually("git daemon listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        (process, format!("git://127.0.0.1:{port}/.git"))
    }
}
