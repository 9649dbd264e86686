//! Who may call: the holder of a token, and never another site's page.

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

use super::protocol::{advised_failure, failure, header_text};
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

pub struct Tokens {
    pub full: Token,
    pub read_only: Token,
}

/// What the caller's token allows. Each guarded request gets it as an extension.
#[derive(Clone, Copy, PartialEq)]
pub enum Allowed {
    Reading,
    Everything,
}

impl Tokens {
    /// `None` if the token is wrong or missing.
    fn allowed(&self, offered: Option<&[u8]>) -> Result<Option<Allowed>, Problem> {
        let is_offered =
            |token: &str| offered.is_some_and(|given| same_secret(given, token.as_bytes()));
        // Asked first, so that it never allows more, even if both files come to hold the same.
        let read_only = self.read_only.current();
        if matches!(&read_only, Ok(Some(token)) if is_offered(token)) {
            return Ok(Some(Allowed::Reading));
        }
        if self.full.current()?.is_none_or(|token| is_offered(&token)) {
            return Ok(Some(Allowed::Everything));
        }
        Ok(None)
    }
}

/// Compares digests, so that the time tells nothing of the length either.
pub fn same_secret(given: &[u8], expected: &[u8]) -> bool {
    let given = Sha256::digest(given);
    let expected = Sha256::digest(expected);
    given.as_slice().ct_eq(expected.as_slice()).into()
}

/// A Bearer token, or the password of Basic authentication under any user name.
fn offered_token(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, credentials) = header_text(headers, "authorization")?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.trim().into());
    }
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    let pair = BASE64_STANDARD.decode(credentials.trim()).ok()?;
    let colon = pair.iter().position(|byte| *byte == b':')?;
    Some(pair[colon + 1..].to_vec())
}

pub async fn require_token(
    State(tokens): State<Arc<Tokens>>,
    mut request: Request,
    next: Next,
) -> Response {
    let allowed = match tokens.allowed(offered_token(request.headers()).as_deref()) {
        Ok(Some(allowed)) => allowed,
        Ok(None) => return ask_for_token(),
        Err(cause) => {
            tracing::debug!("{cause}");
            let problem =
                Problem::error("the daemon can't read its token").fix("check its --token-file");
            let advice = "Nobody can sign in until whoever runs otelsync restores it.";
            return advised_failure(StatusCode::SERVICE_UNAVAILABLE, problem, advice);
        }
    };
    if allowed == Allowed::Reading && !request.method().is_safe() {
        let problem = Problem::error("this token is read-only").fix("pass the daemon's full token");
        return failure(StatusCode::FORBIDDEN, problem);
    }
    request.extensions_mut().insert(allowed);
    next.run(request).await
}

/// The challenge makes a browser ask for a password.
fn ask_for_token() -> Response {
    let problem = Problem::error("the token is wrong or missing").fix("pass --token-file");
    let challenge = HeaderValue::from_static("Basic realm=\"otelsync\"");
    let mut response = failure(StatusCode::UNAUTHORIZED, problem);
    response
        .headers_mut()
        .insert(header::WWW_AUTHENTICATE, challenge);
    response
}

/// Without a token, a site that points its own name at 127.0.0.1 would pass the cross-site check.
pub async fn require_local_host(
    State(tokens): State<Arc<Tokens>>,
    request: Request,
    next: Next,
) -> Response {
    let has_token = !matches!(tokens.full, Token::None);
    let host = header_text(request.headers(), "host");
    if has_token || host.is_none_or(is_local) {
        return next.run(request).await;
    }
    let problem =
        Problem::error("without a token, only localhost is served").fix("set --token-file");
    let advice = "Open it as localhost, or ask whoever runs otelsync to give it a token.";
    advised_failure(StatusCode::FORBIDDEN, problem, advice)
}

/// The answer to a request that fails the cross-site check.
pub fn refuse_other_site(_: ProtectionError) -> Response {
    let problem = Problem::error("a request from another site is refused");
    let advice = "Nothing was changed. Use the buttons on otelsync's own page.";
    advised_failure(StatusCode::FORBIDDEN, problem, advice)
}

fn is_local(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    match name.parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => name.eq_ignore_ascii_case("localhost"),
    }
}
