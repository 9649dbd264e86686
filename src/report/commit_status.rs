//! Posts a sync's result on its commit. It runs beside the syncs, so a slow host delays none.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::json;
use tokio::sync::Notify;

use crate::model::status::SyncReport;
use crate::problem::{Problem, one_line, root_cause, shorten};
use crate::source::address::Address;
use crate::{backoff, secret};

const TRIES: u32 = 5;
const BACKLOG: usize = 32;
/// GitHub keeps at most 1,000 statuses on a commit, and a flapping error must not use them up.
const POSTS_PER_COMMIT: u32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitlab,
    /// Gitea or Forgejo
    Gitea,
}

#[derive(Clone, Debug, PartialEq)]
struct Post {
    commit: String,
    /// Absent while the sync is running.
    is_ok: Option<bool>,
    description: String,
}

pub struct Settings {
    pub host: Host,
    pub api: Option<String>,
    pub token_file: PathBuf,
    pub context: String,
    pub link: Option<String>,
}

pub struct Poster {
    settings: Settings,
    client: reqwest::Client,
    /// The URL of a commit's statuses, less the commit.
    endpoint: String,
    backlog: Mutex<VecDeque<Post>>,
    /// The last post that was queued, and how many its commit has had.
    last: Mutex<Option<(Post, u32)>>,
    wake: Notify,
    idle: Notify,
}

impl Poster {
    pub fn new(
        settings: Settings,
        address: &Address,
        client: reqwest::Client,
    ) -> Result<Arc<Self>, Problem> {
        secret::read(&settings.token_file)?;
        let local = || {
            Problem::error("--commit-status needs a repository on a host")
                .fix("give --repo as a URL")
        };
        let (origin, mut path) = address.on_host().ok_or_else(local)?;
        let mut base = origin.clone();
        // Gitea may be served under a path, and its repositories are always OWNER/NAME.
        if let Some((split, _)) = path
            .rmatch_indices('/')
            .nth(1)
            .filter(|_| settings.host == Host::Gitea)
        {
            base = format!("{origin}/{}", &path[..split]);
            path = path[split + 1..].to_owned();
        }
        let api = settings.api.clone().unwrap_or(match settings.host {
            Host::Github if origin == "https://github.com" => "https://api.github.com".to_owned(),
            Host::Github => format!("{base}/api/v3"),
            Host::Gitlab => format!("{base}/api/v4"),
            Host::Gitea => format!("{base}/api/v1"),
        });
        let endpoint = match settings.host {
            Host::Gitlab => format!(
                "{}/projects/{}/statuses",
                api.trim_end_matches('/'),
                path.replace('/', "%2F")
            ),
            Host::Github | Host::Gitea => {
                format!("{}/repos/{path}/statuses", api.trim_end_matches('/'))
            }
        };
        Ok(Arc::new(Self {
            settings,
            client,
            endpoint,
            backlog: Mutex::default(),
            last: Mutex::default(),
            wake: Notify::new(),
            idle: Notify::new(),
        }))
    }

    pub fn begun(&self, commit: &str) {
        if self
            .last
            .lock()
            .as_ref()
            .is_none_or(|(last, _)| last.commit != commit)
        {
            self.queue(Post {
                commit: commit.to_owned(),
                is_ok: None,
                description: "Syncing".to_owned(),
            });
        }
    }

    pub fn ended(&self, report: &SyncReport) {
        let Some(commit) = report.commit.clone().filter(|_| report.concerns_commit) else {
            return;
        };
        let description = report.error.as_ref().map_or("Synced".to_owned(), |error| {
            one_line(
                &Problem {
                    fix: None,
                    ..error.clone()
                }
                .to_string(),
            )
        });
        self.queue(Post {
            commit,
            is_ok: Some(report.ok),
            description,
        });
    }

    fn queue(&self, post: Post) {
        let mut last = self.last.lock();
        let count = last
            .as_ref()
            .filter(|(last, _)| last.commit == post.commit)
            .map_or(0, |(_, count)| *count);
        if count >= POSTS_PER_COMMIT || last.as_ref().is_some_and(|(last, _)| *last == post) {
            return;
        }
        *last = Some((post.clone(), count + 1));
        let mut backlog = self.backlog.lock();
        // The first is on its way.
        if backlog.len() == BACKLOG {
            backlog.remove(1);
        }
        backlog.push_back(post);
        self.wake.notify_one();
    }

    /// Runs until it is dropped.
    pub async fn run(self: Arc<Self>) {
        loop {
            let Some(post) = self.backlog.lock().front().cloned() else {
                self.idle.notify_waiters();
                self.wake.notified().await;
                continue;
            };
            if let Err(cause) = self.deliver(&post).await {
                tracing::warn!(
                    "can't post the status of {}: {}",
                    post.commit,
                    one_line(&cause)
                );
            }
            self.backlog.lock().pop_front();
        }
    }

    /// Waits until all posts so far are delivered or given up on.
    pub async fn flush(&self) {
        let idle = self.idle.notified();
        if !self.backlog.lock().is_empty() {
            idle.await;
        }
    }

    async fn deliver(&self, post: &Post) -> Result<(), String> {
        let mut failures = 0;
        loop {
            let token =
                secret::read(&self.settings.token_file).map_err(|problem| problem.to_string())?;
            let (cause, asked) = match self.request(post, &token).send().await {
                Ok(response) if response.status().is_success() => return Ok(()),
                // GitLab refuses to move a status to the state that it is in.
                Ok(response)
                    if response.status() == StatusCode::BAD_REQUEST && post.is_ok.is_none() =>
                {
                    return Ok(());
                }
                Ok(response) => {
                    let (status, asked) = (response.status(), pause_asked_by(&response));
                    let is_passing = status.is_server_error()
                        || matches!(status.as_u16(), 409 | 429)
                        || asked.is_some();
                    if !is_passing {
                        return Err(format!(
                            "the host answered {status}; check the token's rights and --commit-status-api"
                        ));
                    }
                    (format!("the host answered {status}"), asked)
                }
                Err(error) => (root_cause(&error), None),
            };
            failures += 1;
            // A pending status is not worth a wait once its result is known.
            if failures == TRIES || (post.is_ok.is_none() && asked.is_none()) {
                return Err(cause);
            }
            tokio::time::sleep(asked.unwrap_or(backoff::delay(
                failures,
                Duration::from_millis(500),
                Duration::from_secs(30),
            )))
            .await;
        }
    }

    fn request(&self, post: &Post, token: &str) -> RequestBuilder {
        let Settings {
            host,
            context,
            link,
            ..
        } = &self.settings;
        let state = match (post.is_ok, host) {
            (None, _) => "pending",
            (Some(true), _) => "success",
            (Some(false), Host::Gitlab) => "failed",
            (Some(false), _) => "failure",
        };
        // GitHub refuses characters outside the Basic Multilingual Plane.
        let description: String = post
            .description
            .chars()
            .map(|character| {
                if character.len_utf8() == 4 {
                    '?'
                } else {
                    character
                }
            })
            .collect();
        let mut body = json!({"state": state, "description": shorten(&description, if *host == Host::Github { 140 } else { 255 })});
        body[if *host == Host::Gitlab {
            "name"
        } else {
            "context"
        }] = context.as_str().into();
        if let Some(link) = link {
            body["target_url"] = link.as_str().into();
        }
        self.client
            .post(format!("{}/{}", self.endpoint, post.commit))
            .bearer_auth(token)
            .json(&body)
    }
}

fn pause_asked_by(response: &reqwest::Response) -> Option<Duration> {
    let number = |name: &str| {
        response
            .headers()
            .get(name)?
            .to_str()
            .ok()?
            .parse::<i64>()
            .ok()
    };
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let seconds = number("retry-after")
        .or(reset.map(|at| at.saturating_sub(jiff::Timestamp::now().as_second())))?;
    Some(Duration::from_secs(seconds.clamp(1, 3600).unsigned_abs()))
}
