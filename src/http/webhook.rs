//! `POST /webhook`. A verified push only says "look now": nothing in it is used but the name of its ref.

use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde_json::Value;
use sha2::Sha256;
use tokio::sync::Semaphore;

use super::auth::same_secret;
use super::dispatcher::Dispatcher;
use super::protocol::header_text;
use super::server::READ_TIMEOUT;
use crate::model::request::Reason;
use crate::object::items;
use crate::secret;

const MAX_BODY_BYTES: usize = 4 << 20;
/// All bodies together, as they are read before they can be verified.
const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// How old a signed timestamp may be.
const MAX_AGE_SECONDS: u64 = 300;

const EVENT_HEADERS: [&str; 5] = [
    "x-forgejo-event",
    "x-gitea-event",
    "x-github-event",
    "x-gitlab-event",
    "x-event-key",
];
const PUSH_EVENTS: [&str; 7] = [
    "push",
    "create",
    "Push Hook",
    "Tag Push Hook",
    "System Hook",
    "repo:push",
    "repo:refs_changed",
];

pub struct Receiver {
    dispatcher: Arc<Dispatcher>,
    secret_file: Option<PathBuf>,
    reference: Option<String>,
    buffers: Semaphore,
}

impl Receiver {
    pub fn new(
        dispatcher: Arc<Dispatcher>,
        secret_file: Option<PathBuf>,
        reference: Option<String>,
    ) -> Self {
        Self {
            dispatcher,
            secret_file,
            reference,
            buffers: Semaphore::new(MAX_BUFFERED_BYTES),
        }
    }
}

pub async fn receive(
    State(receiver): State<Arc<Receiver>>,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, &'static str) {
    let secret = match receiver.secret_file.as_deref().map(secret::read) {
        None => {
            return (
                StatusCode::NOT_FOUND,
                "webhooks are off; set --webhook-secret-file\n",
            );
        }
        Some(Err(_)) => {
            return (
                StatusCode::SERVICE_UNAVAILABLE,
                "the daemon can't read its webhook secret\n",
            );
        }
        Some(Ok(secret)) => secret,
    };
    let too_large = (
        StatusCode::PAYLOAD_TOO_LARGE,
        "the body is over 4 MiB, or was cut off\n",
    );
    let length = header_text(&headers, "content-length")
        .and_then(|length| length.parse().ok())
        .unwrap_or(MAX_BODY_BYTES);
    if length > MAX_BODY_BYTES {
        return too_large;
    }
    let reading = async {
        (
            receiver.buffers.acquire_many(length as u32).await,
            axum::body::to_bytes(body, length).await,
        )
    };
    let (_buffer, body) = match tokio::time::timeout(READ_TIMEOUT, reading).await {
        Ok((buffer, Ok(body))) => (buffer, body),
        Ok((_, Err(_))) => return too_large,
        Err(_) => return (StatusCode::REQUEST_TIMEOUT, "the body came too slowly\n"),
    };
    if !is_authentic(&headers, &body, &secret, jiff::Timestamp::now().as_second()) {
        (
            StatusCode::UNAUTHORIZED,
            "the signature is wrong or missing\n",
        )
    } else if !concerns(&headers, &body, receiver.reference.as_deref()) {
        (
            StatusCode::OK,
            "ignored: not a push to the ref that is synced\n",
        )
    } else if receiver.dispatcher.is_scheduled {
        (
            StatusCode::OK,
            "ignored: new commits are taken on a schedule\n",
        )
    } else {
        receiver.dispatcher.queue.push(Reason::Webhook);
        (StatusCode::ACCEPTED, "queued\n")
    }
}

fn signs(key: &[u8], parts: &[&[u8]], signature: Option<Vec<u8>>) -> bool {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    signature.is_some_and(|signature| {
        parts
            .iter()
            .fold(mac, Mac::chain_update)
            .verify_slice(&signature)
            .is_ok()
    })
}

fn is_authentic(headers: &HeaderMap, body: &[u8], secret: &str, now: i64) -> bool {
    let header = |name| header_text(headers, name);
    // GitHub, then Bitbucket; Gitea and Forgejo send theirs with no prefix.
    let prefixed = ["x-hub-signature-256", "x-hub-signature"]
        .map(|name| header(name).and_then(|value| value.strip_prefix("sha256=")));
    let mut digests = prefixed
        .into_iter()
        .chain(["x-gitea-signature", "x-forgejo-signature"].map(header))
        .flatten();
    // GitLab sends either the secret itself or, given a signing token, a Standard Webhooks signature.
    let signed_by_gitlab = || {
        let key = BASE64_STANDARD
            .decode(secret.strip_prefix("whsec_")?)
            .ok()
            .filter(|key| !key.is_empty())?;
        let (id, time) = (header("webhook-id")?, header("webhook-timestamp")?);
        let mut signatures = header("webhook-signature")?
            .split(' ')
            .take(4)
            .filter_map(|entry| entry.strip_prefix("v1,"));
        let parts = [id.as_bytes(), b".", time.as_bytes(), b".", body];
        Some(
            now.abs_diff(time.parse().ok()?) <= MAX_AGE_SECONDS
                && signatures.any(|entry| signs(&key, &parts, BASE64_STANDARD.decode(entry).ok())),
        )
    };
    digests
        .next()
        .is_some_and(|digest| signs(secret.as_bytes(), &[body], hex::decode(digest).ok()))
        || headers
            .get("x-gitlab-token")
            .is_some_and(|token| same_secret(token.as_bytes(), secret.as_bytes()))
        || signed_by_gitlab() == Some(true)
}

/// Only these parts are kept: a push may list thousands of files.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Push {
    r#ref: Option<String>,
    repository: Repository,
    project: Repository,
    /// Bitbucket Cloud's.
    push: Value,
    /// Bitbucket Data Center's.
    changes: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    default_branch: Option<String>,
    mainbranch: Value,
}

/// Whether the event may have moved `reference`. Where the payload doesn't tell, it may.
fn concerns(headers: &HeaderMap, body: &[u8], reference: Option<&str>) -> bool {
    if EVENT_HEADERS
        .iter()
        .find_map(|name| header_text(headers, name))
        .is_some_and(|event| !PUSH_EVENTS.contains(&event))
    {
        return false;
    }
    let from_form = || {
        url::form_urlencoded::parse(body)
            .find(|(key, _)| key == "payload")
            .and_then(|(_, json)| serde_json::from_str(&json).ok())
    };
    let push: Push = serde_json::from_slice(body)
        .ok()
        .or_else(from_form)
        .unwrap_or_default();
    let cloud = items(&push.push["changes"]).iter().filter_map(|change| {
        change["new"]["name"]
            .as_str()
            .or(change["old"]["name"].as_str())
    });
    let data_center = items(&push.changes)
        .iter()
        .filter_map(|change| change["refId"].as_str().or(change["ref"].as_str()));
    let pushed: Vec<_> = push
        .r#ref
        .as_deref()
        .into_iter()
        .chain(cloud)
        .chain(data_center)
        .collect();
    let default = push
        .repository
        .default_branch
        .as_deref()
        .or(push.project.default_branch.as_deref())
        .or(push.repository.mainbranch["name"].as_str());
    fn bare(name: &str) -> &str {
        name.strip_prefix("refs/heads/")
            .or(name.strip_prefix("refs/tags/"))
            .unwrap_or(name)
    }
    let followed = reference
        .filter(|reference| *reference != "HEAD")
        .or(default);
    pushed.is_empty()
        || followed.is_none_or(|followed| pushed.iter().any(|name| bare(name) == bare(followed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect()
    }

    #[test]
    fn verifies_the_hosts_published_examples() {
        // GitHub's and Atlassian's documentation, and the Standard Webhooks test vector that GitLab follows.
        let github = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let bitbucket = "sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9";
        let (secret, now) = ("It's a Secret to Everybody", 1_614_265_330);
        let standard = [
            ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("webhook-timestamp", "1614265330"),
            (
                "webhook-signature",
                "v1,bm8= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
            ),
        ];
        let signing_token = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
        for (pairs, body, secret) in [
            (
                &[("x-hub-signature-256", &*format!("sha256={github}"))][..],
                "Hello, World!",
                secret,
            ),
            (&[("x-gitea-signature", github)], "Hello, World!", secret),
            (&[("x-forgejo-signature", github)], "Hello, World!", secret),
            (&[("x-hub-signature", bitbucket)], "Hello World!", secret),
            (&standard, r#"{"test": 2432232314}"#, signing_token),
        ] {
            assert!(
                is_authentic(&headers(pairs), body.as_bytes(), secret, now),
                "{pairs:?}"
            );
            assert!(
                !is_authentic(&headers(pairs), b"tampered", secret, now),
                "{pairs:?}"
            );
            assert!(
                !is_authentic(&headers(pairs), body.as_bytes(), "whsec_b3RoZXI=", now),
                "{pairs:?}"
            );
        }
        assert!(!is_authentic(
            &headers(&standard),
            br#"{"test": 2432232314}"#,
            signing_token,
            now + 301
        ));
        assert!(is_authentic(
            &headers(&[("x-gitlab-token", "abc")]),
            b"",
            "abc",
            now
        ));
        for pairs in [
            &[][..],
            &[("x-gitlab-token", "")],
            &[("x-gitlab-token", "ab")],
            &[("x-hub-signature-256", "sha256=")],
        ] {
            assert!(!is_authentic(&headers(pairs), b"", "abc", now), "{pairs:?}");
        }
    }

    #[test]
    fn only_a_push_to_the_followed_ref_counts() {
        let github = r#"{"ref": "refs/heads/main", "repository": {"default_branch": "main"}}"#;
        let gitlab = r#"{"ref": "refs/heads/topic", "repository": {"name": "r"}, "project": {"default_branch": "main"}}"#;
        let cloud = r#"{"push": {"changes": [{"new": null, "old": {"name": "a"}}, {"new": {"name": "main"}}]}}"#;
        let data_center =
            r#"{"changes": [{"ref": {"id": "refs/tags/v1"}, "refId": "refs/tags/v1"}]}"#;
        for (event, body, reference, want) in [
            (("x-github-event", "push"), github, None, true),
            (("x-github-event", "push"), github, Some("prod"), false),
            (("x-github-event", "ping"), github, None, false),
            (
                ("x-github-event", "push"),
                "payload=%7B%22ref%22%3A%22refs%2Fheads%2Fa%22%7D",
                Some("b"),
                false,
            ),
            (("x-gitlab-event", "Push Hook"), gitlab, None, false),
            (
                ("x-gitlab-event", "Push Hook"),
                gitlab,
                Some("refs/heads/topic"),
                true,
            ),
            (("x-event-key", "repo:push"), cloud, Some("main"), true),
            (("x-event-key", "repo:push"), cloud, Some("prod"), false),
            (
                ("x-event-key", "repo:refs_changed"),
                data_center,
                Some("v1"),
                true,
            ),
            (
                ("x-event-key", "repo:refs_changed"),
                data_center,
                Some("v2"),
                false,
            ),
            (("x-event-key", "diagnostics:ping"), "{}", None, false),
            (("x-gitea-event", "push"), "not JSON", Some("main"), true),
        ] {
            assert_eq!(
                concerns(&headers(&[event]), body.as_bytes(), reference),
                want,
                "{event:?} {reference:?}"
            );
        }
    }
}
