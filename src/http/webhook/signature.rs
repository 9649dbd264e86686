//! Whether a webhook comes from a host that knows the secret.

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::http::auth::same_secret;
use crate::http::protocol::header_text;

/// The headers that may hold the body's HMAC in hex, each with the prefix of its value.
const DIGEST_HEADERS: [(&str, &str); 4] = [
    ("x-hub-signature-256", "sha256="), // GitHub
    ("x-hub-signature", "sha256="),     // Bitbucket
    ("x-gitea-signature", ""),
    ("x-forgejo-signature", ""),
];
/// How old a signed timestamp may be.
const MAX_AGE_SECONDS: u64 = 300;
/// Each costs a pass over a body that anyone may have sent.
const MAX_SIGNATURES: usize = 4;

/// `now` is in seconds since the epoch.
pub fn is_authentic(headers: &HeaderMap, body: &[u8], secret: &str, now: i64) -> bool {
    has_body_digest(headers, body, secret)
        || has_gitlab_token(headers, secret)
        || has_standard_signature(headers, body, secret, now)
}

/// Only the first digest counts.
fn has_body_digest(headers: &HeaderMap, body: &[u8], secret: &str) -> bool {
    let digest = DIGEST_HEADERS
        .iter()
        .find_map(|(name, prefix)| header_text(headers, name)?.strip_prefix(prefix));
    let Some(Ok(signature)) = digest.map(hex::decode) else {
        return false;
    };
    verify(secret.as_bytes(), &[body], &signature)
}

/// GitLab sends the secret itself, unless it is given a signing token.
fn has_gitlab_token(headers: &HeaderMap, secret: &str) -> bool {
    let token = headers.get("x-gitlab-token");
    token.is_some_and(|token| same_secret(token.as_bytes(), secret.as_bytes()))
}

/// Given a signing token, GitLab signs as Standard Webhooks says.
fn has_standard_signature(headers: &HeaderMap, body: &[u8], secret: &str, now: i64) -> bool {
    if let Some(key) = signing_key(secret)
        && let Some(id) = header_text(headers, "webhook-id")
        && let Some(time) = header_text(headers, "webhook-timestamp")
        && let Some(entries) = header_text(headers, "webhook-signature")
        && let Ok(sent) = time.parse()
        && now.abs_diff(sent) <= MAX_AGE_SECONDS
    {
        let message = [id.as_bytes(), b".", time.as_bytes(), b".", body];
        let entries = entries.split(' ').take(MAX_SIGNATURES);
        let mut signatures = entries.filter_map(standard_signature);
        return signatures.any(|signature| verify(&key, &message, &signature));
    }
    false
}

fn signing_key(secret: &str) -> Option<Vec<u8>> {
    let encoded = secret.strip_prefix("whsec_")?;
    let key = BASE64_STANDARD.decode(encoded).ok()?;
    if key.is_empty() { None } else { Some(key) }
}

fn standard_signature(entry: &str) -> Option<Vec<u8>> {
    let encoded = entry.strip_prefix("v1,")?;
    BASE64_STANDARD.decode(encoded).ok()
}

fn verify(key: &[u8], message: &[&[u8]], signature: &[u8]) -> bool {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    for part in message {
        mac.update(part);
    }
    mac.verify_slice(signature).is_ok()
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
        let secret = "It's a Secret to Everybody";
        let now = 1_614_265_330;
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
}
