//! Who may call: the holder of the token, and never another site's page.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tower_http::csrf::ProtectionError;

use super::protocol::{failure, header_text};
use crate::problem::Problem;
use crate::secret;

#[derive(Clone)]
pub enum Token {
    None,
    /// Read for each request, so that it can be rotated.
    File(PathBuf),
    Fixed(String),
}

impl Token {
    pub fn current(&self) -> Result<Option<String>, Problem> {
        match self {
            Self::None => Ok(None),
            Self::File(file) => secret::read(file).map(Some),
            Self::Fixed(token) => Ok(Some(token.clone())),
        }
    }
}

/// Compares digests, so that the time tells nothing of the length either.
pub fn same_secret(given: &[u8], expected: &[u8]) -> bool {
    Sha256::digest(given)
        .as_slice()
        .ct_eq(Sha256::digest(expected).as_slice())
        .into()
}

/// A Bearer token, or the password of Basic authentication under any user name.
fn offered(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, credentials) = header_text(headers, "authorization")?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.trim().into());
    }
    let pair = BASE64_STANDARD
        .decode(credentials.trim())
        .ok()
        .filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(pair[pair.iter().position(|byte| *byte == b':')? + 1..].to_vec())
}

pub async fn require_token(
    State(token): State<Arc<Token>>,
    request: Request,
    next: Next,
) -> Response {
    match token.current() {
        Err(problem) => {
            tracing::debug!("{problem}");
            failure(
                StatusCode::SERVICE_UNAVAILABLE,
                Problem::error("the daemon can't read its token").fix("check its --token-file"),
            )
        }
        Ok(Some(token))
            if !offered(request.headers())
                .is_some_and(|given| same_secret(&given, token.as_bytes())) =>
        {
            let mut response = failure(
                StatusCode::UNAUTHORIZED,
                Problem::error("the token is wrong or missing").fix("pass --token-file"),
            );
            response.headers_mut().insert(
                header::WWW_AUTHENTICATE,
                HeaderValue::from_static("Basic realm=\"otelsync\""),
            );
            response
        }
        Ok(_) => next.run(request).await,
    }
}

/// Without a token, a site that points its own name at 127.0.0.1 would pass the cross-site check.
pub async fn require_local_host(
    State(token): State<Arc<Token>>,
    request: Request,
    next: Next,
) -> Response {
    let has_token = !matches!(*token, Token::None);
    let host = header_text(request.headers(), "host");
    if has_token || host.is_none_or(is_local) {
        return next.run(request).await;
    }
    let problem =
        Problem::error("without a token, only localhost is served").fix("set --token-file");
    failure(StatusCode::FORBIDDEN, problem)
}

/// The answer to a request that fails the cross-site check.
pub fn refuse_other_site(_: ProtectionError) -> Response {
    let problem = Problem::error("a request from another site is refused");
    failure(StatusCode::FORBIDDEN, problem)
}

fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name
                .parse::<IpAddr>()
                .is_ok_and(|address| address.is_loopback())
    })
}
