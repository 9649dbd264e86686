//! The real `otelsync` binary.

use std::path::PathBuf;
use std::process::Command;

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::Value;

use super::process::Process;
use super::{eventually, http_client, items, until};

/// `OTELSYNC_BINARY` names another build, such as the image's.
pub fn binary() -> PathBuf {
    let chosen = std::env::var_os("OTELSYNC_BINARY").map(PathBuf::from);
    let built = option_env!("CARGO_BIN_EXE_otelsync").map(PathBuf::from);
    chosen.or(built).unwrap_or_else(own_link)
}

/// Cargo builds no program for an example, so the demo is `otelsync` when it is called by that name.
fn own_link() -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let link = own.with_file_name("otelsync");
    if !link.is_symlink() {
        std::os::unix::fs::symlink(own.file_name().unwrap(), &link).unwrap();
    }
    link
}

/// The program, with none of the user's variables and no way to find the user's cluster.
pub fn otelsync() -> Command {
    let mut command = Command::new(binary());
    command
        .env_clear()
        .env("KUBECONFIG", "/dev/null")
        .env("HOME", "/nonexistent");
    command
}

pub struct Daemon {
    pub process: Process,
    pub url: String,
    pub token: Option<String>,
    http: reqwest::blocking::Client,
}

impl Daemon {
    /// Returns once it serves HTTP.
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let mut process = Process::start(command, log);
        let url = until("the daemon listens", || {
            process.assert_running();
            Some(
                process
                    .log()
                    .split_once("listening on ")?
                    .1
                    .split_once(['\n', '"'])?
                    .0
                    .to_owned(),
            )
        });
        Self {
            process,
            url,
            token: None,
            http: http_client(None),
        }
    }

    /// For one that serves TLS.
    pub fn trust(&mut self, authority: &str) {
        self.http = http_client(Some(authority));
    }

    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let request = self.request_without_token(method, route);
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn request_without_token(&self, method: Method, route: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{route}", self.url))
    }

    pub fn get(&self, route: &str) -> String {
        self.request(Method::GET, route)
            .send()
            .unwrap()
            .text()
            .unwrap()
    }

    pub fn post(&self, route: &str) -> Value {
        self.request(Method::POST, route)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap()
            .json()
            .unwrap()
    }

    /// The report of a sync, whatever its result.
    pub fn try_sync(&self) -> Value {
        self.post("/sync?wait=true")
    }

    #[track_caller]
    pub fn sync(&self) -> Value {
        let report = self.try_sync();
        assert_eq!(report["ok"], true, "{report}");
        report
    }

    /// The error of a sync that must fail, as text.
    #[track_caller]
    pub fn failing_sync(&self) -> String {
        let report = self.try_sync();
        assert_eq!(report["ok"], false, "{report}");
        report["error"].to_string()
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.get("/status")).unwrap()
    }

    /// The status of the unit with this name, in whichever namespace.
    pub fn unit(&self, name: &str) -> Value {
        self.unit_at("/status", name)
    }

    pub fn detailed_unit(&self, name: &str) -> Value {
        self.unit_at("/status?detail=true", name)
    }

    fn unit_at(&self, route: &str, name: &str) -> Value {
        let status: Value = serde_json::from_str(&self.get(route)).unwrap();
        items(&status["units"])
            .iter()
            .find(|unit| super::text(&unit["id"]).ends_with(&format!("/{name}")))
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn await_state(&self, name: &str, state: &str) -> Value {
        until(&format!("{name} is {state}"), || {
            Some(self.unit(name)).filter(|unit| unit["state"] == state)
        })
    }

    #[track_caller]
    pub fn await_commit(&self, commit: &str) {
        eventually("the commit is synced", || {
            self.status()["lastSync"]["commit"] == commit
        });
    }

    /// Waits for the sync that a daemon starts with. Asking for one would take a new commit.
    #[track_caller]
    pub fn await_first_sync(&self) {
        eventually("the first sync has ended", || {
            self.status()["lastSync"].is_object()
        });
    }

    pub fn metric(&self, series: &str) -> f64 {
        self.get("/metrics")
            .lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
            .unwrap()
    }

    pub fn is_leader(&self) -> bool {
        self.get("/readyz") == "leader\n"
    }

    #[track_caller]
    pub fn stop(mut self) {
        assert!(self.process.terminate().success());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.process.log();
            eprintln!(
                "the daemon's log ends:\n{}",
                &log[log.ceil_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }
}
