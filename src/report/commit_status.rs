//! Posts a sync's result on its commit. It runs beside the syncs, so a slow host delays none.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::json;
use tokio::sync::watch;

use crate::model::status::SyncReport;
use crate::problem::{Problem, one_line, root_cause, shorten};
use crate::source::address::Address;
use crate::{backoff, secret};

const TRIES: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(30);
const MAX_BACKLOG: usize = 32;
/// GitHub keeps at most 1,000 statuses on a commit, and a flapping error must not use them up.
const POSTS_PER_COMMIT: u32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitlab,
    /// Gitea or Forgejo
    Gitea,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Pending,
    Success,
    Failure,
}

#[derive(Clone, Debug, PartialEq)]
struct Post {
    commit: String,
    state: State,
    description: String,
}

/// Why a status was not posted.
#[derive(Debug, thiserror::Error)]
enum PostError {
    #[error(transparent)]
    UnreadableToken(Problem),
    #[error("{}", root_cause(.0))]
    Unreachable(#[source] reqwest::Error),
    #[error("the host answered {status}")]
    Busy {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    #[error("the host answered {0}; check the token's rights and --commit-status-api")]
    Refused(StatusCode),
}

/// The posts that are yet to be delivered.
#[derive(Default)]
struct Backlog {
    /// The first stays here while it is on its way.
    posts: VecDeque<Post>,
    /// The last post that was queued.
    last: Option<Post>,
    /// How many posts the commit of `last` has had.
    count: u32,
}

impl Backlog {
    fn is_at(&self, commit: &str) -> bool {
        self.last.as_ref().is_some_and(|last| last.commit == commit)
    }

    /// Tells whether the post was taken. A repeat is not, nor is one too many for its commit.
    fn push(&mut self, post: Post) -> bool {
        if !self.is_at(&post.commit) {
            self.count = 0;
        }
        if self.count >= POSTS_PER_COMMIT || self.last.as_ref() == Some(&post) {
            return false;
        }
        self.count += 1;
        self.last = Some(post.clone());
        if self.posts.len() == MAX_BACKLOG {
            // The oldest that is not on its way.
            self.posts.remove(1);
        }
        self.posts.push_back(post);
        true
    }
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
    backlog: watch::Sender<Backlog>,
}

impl Poster {
    pub fn new(
        settings: Settings,
        address: &Address,
        client: reqwest::Client,
    ) -> Result<Arc<Self>, Problem> {
        secret::read(&settings.token_file)?;
        let Some((origin, path)) = address.on_host() else {
            return Err(
                Problem::error("--commit-status needs a repository on a host")
                    .fix("give --repo as a URL"),
            );
        };
        let endpoint = endpoint(&settings, &origin, &path);
        Ok(Arc::new(Self {
            settings,
            client,
            endpoint,
            backlog: watch::Sender::default(),
        }))
    }

    pub fn begun(&self, commit: &str) {
        if self.backlog.borrow().is_at(commit) {
            return;
        }
        self.queue(Post {
            commit: commit.to_owned(),
            state: State::Pending,
            description: "Syncing".to_owned(),
        });
    }

    pub fn ended(&self, report: &SyncReport) {
        let commit = match &report.commit {
            Some(commit) if report.concerns_commit => commit.clone(),
            _ => return,
        };
        let state = if report.ok {
            State::Success
        } else {
            State::Failure
        };
        let description = match report.error.clone() {
            Some(error) => one_line(&Problem { fix: None, ..error }.to_string()),
            None => "Synced".to_owned(),
        };
        self.queue(Post {
            commit,
            state,
            description,
        });
    }

    fn queue(&self, post: Post) {
        self.backlog.send_if_modified(|backlog| backlog.push(post));
    }

    /// Runs until it is dropped.
    pub async fn run(self: Arc<Self>) {
        loop {
            let post = self.next_post().await;
            if let Err(error) = self.deliver(&post).await {
                let cause = one_line(&error.to_string());
                tracing::warn!("can't post the status of {}: {cause}", post.commit);
            }
            self.backlog.send_modify(|backlog| {
                backlog.posts.pop_front();
            });
        }
    }

    /// Waits until all posts are delivered or given up on.
    pub async fn flush(&self) {
        let mut changes = self.backlog.subscribe();
        let emptied = changes.wait_for(|backlog| backlog.posts.is_empty()).await;
        emptied.map(drop).expect("the poster holds the sender");
    }

    async fn next_post(&self) -> Post {
        let mut changes = self.backlog.subscribe();
        let filled = changes.wait_for(|backlog| !backlog.posts.is_empty()).await;
        let backlog = filled.expect("the poster holds the sender");
        backlog.posts[0].clone()
    }

    /// Tries until the post is taken, or is not worth another try.
    async fn deliver(&self, post: &Post) -> Result<(), PostError> {
        let mut failures = 0;
        while let Err(error) = self.send(post).await {
            let retry_after = match error {
                PostError::Busy { retry_after, .. } => retry_after,
                PostError::Unreachable(_) => None,
                PostError::UnreadableToken(_) | PostError::Refused(_) => return Err(error),
            };
            failures += 1;
            // A pending status is not worth a wait once its result is known.
            if failures == TRIES || (post.state == State::Pending && retry_after.is_none()) {
                return Err(error);
            }
            let delay = backoff::delay(failures, FIRST_DELAY, MAX_DELAY);
            tokio::time::sleep(retry_after.unwrap_or(delay)).await;
        }
        Ok(())
    }

    async fn send(&self, post: &Post) -> Result<(), PostError> {
        let token = secret::read(&self.settings.token_file).map_err(PostError::UnreadableToken)?;
        let request = self.request(post, &token);
        let response = request.send().await.map_err(PostError::Unreachable)?;
        let status = response.status();
        // GitLab refuses to move a status to the state that it is in.
        let is_already_pending = status == StatusCode::BAD_REQUEST && post.state == State::Pending;
        if status.is_success() || is_already_pending {
            return Ok(());
        }
        let retry_after = retry_after(&response);
        let is_temporary = status.is_server_error()
            || matches!(status, StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS);
        if is_temporary || retry_after.is_some() {
            return Err(PostError::Busy {
                status,
                retry_after,
            });
        }
        Err(PostError::Refused(status))
    }

    fn request(&self, post: &Post, token: &str) -> RequestBuilder {
        let host = self.settings.host;
        let state = match (post.state, host) {
            (State::Pending, _) => "pending",
            (State::Success, _) => "success",
            (State::Failure, Host::Gitlab) => "failed",
            (State::Failure, Host::Github | Host::Gitea) => "failure",
        };
        let name_field = match host {
            Host::Gitlab => "name",
            Host::Github | Host::Gitea => "context",
        };
        let max_bytes = match host {
            Host::Github => 140,
            Host::Gitlab | Host::Gitea => 255,
        };
        // GitHub refuses characters outside the Basic Multilingual Plane.
        let description = post
            .description
            .replace(|character| character > '\u{ffff}', "?");
        let mut body = json!({
            "state": state,
            "description": shorten(&description, max_bytes),
            name_field: self.settings.context,
        });
        if let Some(link) = &self.settings.link {
            body["target_url"] = link.as_str().into();
        }
        let url = format!("{}/{}", self.endpoint, post.commit);
        self.client.post(url).bearer_auth(token).json(&body)
    }
}

/// Where the repository at `origin` and `path` has its statuses.
fn endpoint(settings: &Settings, origin: &str, mut path: &str) -> String {
    let mut base = origin.to_owned();
    // Gitea may be served under a path, and its repositories are always OWNER/NAME.
    if settings.host == Host::Gitea
        && let Some((split, _)) = path.rmatch_indices('/').nth(1)
    {
        base = format!("{origin}/{}", &path[..split]);
        path = &path[split + 1..];
    }
    let usual_api = match settings.host {
        Host::Github if origin == "https://github.com" => "https://api.github.com".to_owned(),
        Host::Github => format!("{base}/api/v3"),
        Host::Gitlab => format!("{base}/api/v4"),
        Host::Gitea => format!("{base}/api/v1"),
    };
    let api = settings.api.as_deref().unwrap_or(&usual_api);
    let api = api.trim_end_matches('/');
    match settings.host {
        Host::Gitlab => format!("{api}/projects/{}/statuses", path.replace('/', "%2F")),
        Host::Github | Host::Gitea => format!("{api}/repos/{path}/statuses"),
    }
}

/// How long the host asks us to wait, if it does.
fn retry_after(response: &Response) -> Option<Duration> {
    let number = |name: &str| {
        let text = response.headers().get(name)?.to_str().ok()?;
        text.parse::<i64>().ok()
    };
    let seconds = match number("retry-after") {
        Some(seconds) => seconds,
        None if number("x-ratelimit-remaining") == Some(0) => {
            let now = jiff::Timestamp::now().as_second();
            number("x-ratelimit-reset")?.saturating_sub(now)
        }
        None => return None,
    };
    Some(Duration::from_secs(seconds.clamp(1, 3600).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(commit: &str, description: impl ToString) -> Post {
        Post {
            commit: commit.to_owned(),
            state: State::Failure,
            description: description.to_string(),
        }
    }

    #[test]
    fn a_commit_gets_no_repeat_and_no_more_than_its_share() {
        let mut backlog = Backlog::default();
        for number in 0..POSTS_PER_COMMIT {
            assert!(backlog.push(post("a", number)));
            assert!(!backlog.push(post("a", number)));
        }
        assert!(!backlog.push(post("a", "one too many")));
        assert!(backlog.push(post("b", "another commit")));
    }

    #[test]
    fn a_full_backlog_drops_the_oldest_post_that_is_waiting() {
        let mut backlog = Backlog::default();
        for number in 0..=MAX_BACKLOG {
            backlog.push(post("a", number));
        }
        assert_eq!(backlog.posts.len(), MAX_BACKLOG);
        assert_eq!(backlog.posts[0], post("a", 0));
        assert_eq!(backlog.posts[1], post("a", 2));
    }
}
