//! What the server and its clients agree on, beyond the status.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::problem::Problem;

/// Marks a request from a standby, so that two standbys never pass one back and forth.
pub const FORWARDED: &str = "x-otelsync-forwarded";

/// The answer to a request that failed: `{"error": problem}`.
pub fn failure(status: StatusCode, problem: Problem) -> Response {
    (status, Json(json!({"error": problem}))).into_response()
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
