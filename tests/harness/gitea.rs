//! A real Gitea, over HTTPS and SSH.

use reqwest::Method;
use serde_json::{Value, json};

use super::process::{Process, Scratch, output};
use super::world::World;
use super::{eventually, free_port, http_client, items, text, tools, until, write_certificates};

pub const PASSWORD: &str = "throwaway-password";

pub struct Gitea {
    _process: Process,
    pub url: String,
    pub ssh_port: u16,
    http: reqwest::blocking::Client,
    pub folder: Scratch,
}

impl Gitea {
    /// With the private repository `team/config`.
    pub fn start() -> Self {
        let folder = Scratch::new();
        let port = free_port();
        let ssh_port = free_port();
        let http = http_client(Some(&write_certificates(&folder)));
        let url = format!("https://127.0.0.1:{port}");
        let root = folder.display();
        output(
            tools::command("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(folder.join("host")),
        );
        folder.write(
            "app.ini",
            format!(
                "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nPROTOCOL = https\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\n\
                 LOCAL_ROOT_URL = {url}/\nCERT_FILE = {root}/tls.crt\nKEY_FILE = {root}/tls.key\nSTART_SSH_SERVER = true\nSSH_LISTEN_HOST = 127.0.0.1\n\
                 SSH_LISTEN_PORT = {ssh_port}\nSSH_SERVER_HOST_KEYS = {root}/host\nBUILTIN_SSH_SERVER_USER = git\nSSH_ROOT_PATH = {root}/ssh\nOFFLINE_MODE = true\n\
                 [database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n[webhook]\nALLOWED_HOST_LIST = loopback\n\
                 [oauth2]\nJWT_SIGNING_ALGORITHM = HS256\n[cron.update_checker]\nENABLED = false\n"
            ),
        );
        let gitea = |arguments: &[&str]| {
            let mut command = tools::command("gitea");
            command
                .env_clear()
                .env("HOME", &*folder)
                .env("USER", "gitea")
                .env(
                    "PATH",
                    std::env::join_paths([
                        tools::find("git").parent().unwrap(),
                        "/bin".as_ref(),
                        "/usr/bin".as_ref(),
                    ])
                    .unwrap(),
                );
            command
                .args(arguments)
                .arg("--work-path")
                .arg(&*folder)
                .arg("--config")
                .arg(folder.join("app.ini"));
            command
        };
        output(&mut gitea(&["migrate"]));
        output(&mut gitea(&[
            "admin",
            "user",
            "create",
            "--username=team",
            &format!("--password={PASSWORD}"),
            "--email=team@example.com",
            "--must-change-password=false",
        ]));
        let mut process = Process::start(&mut gitea(&["web"]), folder.join("gitea.log"));
        eventually("Gitea answers", || {
            process.assert_running();
            http.get(format!("{url}/api/healthz")).send().is_ok()
        });
        let gitea = Self {
            _process: process,
            url,
            ssh_port,
            http,
            folder,
        };
        gitea.call(
            Method::POST,
            "user/repos",
            json!({"name": "config", "private": true}),
        );
        gitea
    }

    pub fn call(&self, method: Method, route: &str, body: Value) -> Value {
        let reply = self
            .http
            .request(method, format!("{}/api/v1/{route}", self.url))
            .basic_auth("team", Some(PASSWORD))
            .json(&body)
            .send()
            .unwrap();
        reply.error_for_status().unwrap().json().unwrap_or_default()
    }

    pub fn token(&self, name: &str) -> String {
        text(
            &self.call(
                Method::POST,
                "users/team/tokens",
                json!({"name": name, "scopes": ["write:repository"]}),
            )["sha1"],
        )
        .to_owned()
    }

    pub fn push(&self, world: &World) {
        let url = format!(
            "{}/team/config.git",
            self.url.replace("://", &format!("://team:{PASSWORD}@"))
        );
        world
            .repo
            .git(&["-c", "http.sslVerify=false", "push", &url, "main"]);
    }

    /// Those of one name, oldest first.
    pub fn statuses(&self, commit: &str, name: &str) -> Vec<Value> {
        let mut statuses = items(&self.call(
            Method::GET,
            &format!("repos/team/config/statuses/{commit}"),
            Value::Null,
        ))
        .to_vec();
        statuses.retain(|status| status["context"] == name);
        statuses.sort_by_key(|status| status["id"].as_u64());
        statuses
    }

    /// Has the world's daemon read from here, and post the statuses `eu` and `eu/health`.
    pub fn attach(&self, world: &mut World) {
        let token = world.folder.write("git-token", self.token("daemon"));
        world
            .set("repo", format!("{}/team/config.git", self.url))
            .set("git-ca-file", self.folder.join("ca.crt").display())
            .set("git-token-file", token.display())
            .set("commit-status", "gitea")
            .set("commit-status-name", "eu");
    }

    /// The posts of `eu/health`, oldest first, each as `STATE: DESCRIPTION`.
    pub fn health(&self, commit: &str) -> Vec<String> {
        let line = |it: &Value| format!("{}: {}", text(&it["status"]), text(&it["description"]));
        let statuses = self.statuses(commit, "eu/health");
        statuses.iter().map(line).collect()
    }

    #[track_caller]
    pub fn await_health(&self, commit: &str, state: &str) -> Vec<String> {
        until(&format!("the commit's health is {state}"), || {
            let health = self.health(commit);
            health.last()?.starts_with(state).then_some(health)
        })
    }
}
