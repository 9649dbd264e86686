//! The routes, and the handlers of all but the webhook and the rollouts.

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Form, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use tower_http::csrf::CsrfLayer;

use super::answers::Answers;
use super::auth::Allowed;
use super::connections::{Connection, MAX_CALLS, keep_while_calling};
use super::dispatcher::{Dispatcher, Role};
use super::page::view::View;
use super::protocol::{FORWARDED, PAGE_UPDATE, failure};
use super::{auth, page, rollouts, webhook};
use crate::model::request::{Reason, Request};
use crate::model::rollout_status::{Choice, Order, Verb};
use crate::model::status::Detail;
use crate::problem::Problem;
use crate::task;

const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn router(
    dispatcher: Arc<Dispatcher>,
    webhook_secret: Option<PathBuf>,
    reference: Option<String>,
) -> Router {
    let tokens = dispatcher.tokens.clone();
    let require_token = middleware::from_fn_with_state(tokens.clone(), auth::require_token);
    let require_local_host = middleware::from_fn_with_state(tokens, auth::require_local_host);
    // A standby forwards none of a browser's headers, so only the replica that was called checks.
    let refuse_other_sites = CsrfLayer::new().with_rejection_response(auth::refuse_other_site);
    let receiver = webhook::Receiver::new(dispatcher.clone(), webhook_secret, reference);

    let calls = Arc::new(Semaphore::new(MAX_CALLS));
    let keep_while_calling = middleware::from_fn_with_state(calls, keep_while_calling);
    // Anyone may ask for the metrics, which must not hold up those who have the token.
    let answers = || Extension(Answers::default());

    let guarded = Router::new()
        .route("/", get(show_page).post(press_button))
        .route("/status", get(status))
        .route("/sync", post(sync))
        .route("/pause", post(pause))
        .route("/resume", post(resume))
        .route("/rollout/{verb}", post(rollouts::steer))
        .route("/history", get(rollouts::history))
        .layer(DefaultBodyLimit::max(4096))
        .layer(answers())
        .route_layer(keep_while_calling)
        .route_layer(require_token);
    // A layer covers the routes above it, and the last layer runs first.
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics).layer(answers()))
        .merge(guarded)
        .route_layer(refuse_other_sites)
        .route_layer(require_local_host)
        .route(
            "/webhook",
            post(webhook::receive).with_state(Arc::new(receiver)),
        )
        .layer(middleware::from_fn(page::refusal::put_into_words))
        .with_state(dispatcher)
}

async fn ready(State(dispatcher): State<Arc<Dispatcher>>) -> (StatusCode, &'static str) {
    match dispatcher.role() {
        Role::Leader(_) => (StatusCode::OK, "leader\n"),
        Role::Standby(_) => (StatusCode::OK, "standby\n"),
        Role::Starting | Role::Blocked(_) => {
            (StatusCode::SERVICE_UNAVAILABLE, "not ready; see /status\n")
        }
    }
}

async fn metrics(
    State(dispatcher): State<Arc<Dispatcher>>,
    Extension(answers): Extension<Answers>,
    Extension(reader): Extension<Arc<Connection>>,
) -> impl IntoResponse {
    let make = async move {
        let census = if let Role::Leader(leader) = dispatcher.role() {
            leader.census().await.ok()
        } else {
            None
        };
        dispatcher.metrics.encode(census).into_bytes()
    };
    let body = answers.answer(reader, make).await;
    ([(header::CONTENT_TYPE, METRICS_TYPE)], body)
}

async fn status(
    State(dispatcher): State<Arc<Dispatcher>>,
    Extension(answers): Extension<Answers>,
    Extension(reader): Extension<Arc<Connection>>,
    headers: HeaderMap,
    Query(detail): Query<Detail>,
) -> impl IntoResponse {
    let is_forwarded = headers.contains_key(FORWARDED);
    let make = async move {
        let status = dispatcher.status(&detail, is_forwarded).await;
        // A fleet's status is megabytes, and this thread renews the Lease.
        task::blocking(move || serde_json::to_vec(&status).expect("a status has a JSON form")).await
    };
    let body = answers.answer(reader, make).await;
    ([(header::CONTENT_TYPE, "application/json")], body)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct SyncOptions {
    wait: bool,
    /// Commits, with commas between them.
    confirm_prune: String,
}

fn manual_sync(confirmed_commits: &str) -> Request {
    let confirmations = confirmed_commits
        .split(',')
        .filter(|commit| !commit.is_empty())
        .map(str::to_owned)
        .collect();
    Request {
        confirmations,
        ..Reason::Manual.into()
    }
}

async fn sync(
    State(dispatcher): State<Arc<Dispatcher>>,
    headers: HeaderMap,
    Query(options): Query<SyncOptions>,
) -> Response {
    let unavailable = |cause| {
        let problem = Problem::error(cause).fix("try again");
        failure(StatusCode::SERVICE_UNAVAILABLE, problem)
    };
    if headers.contains_key(FORWARDED) && !matches!(dispatcher.role(), Role::Leader(_)) {
        return unavailable("this replica is not leading");
    }
    let request = manual_sync(&options.confirm_prune);
    if !options.wait {
        dispatcher.queue.push(request);
        return (StatusCode::ACCEPTED, Json(json!({"queued": true}))).into_response();
    }
    match dispatcher.queue.push_and_wait(request).await {
        Ok(report) => Json(report).into_response(),
        Err(_) => unavailable("the daemon is shutting down"),
    }
}

async fn pause(State(dispatcher): State<Arc<Dispatcher>>, headers: HeaderMap) -> Response {
    set_paused(&dispatcher, &headers, true).await
}

async fn resume(State(dispatcher): State<Arc<Dispatcher>>, headers: HeaderMap) -> Response {
    set_paused(&dispatcher, &headers, false).await
}

async fn set_paused(dispatcher: &Dispatcher, headers: &HeaderMap, paused: bool) -> Response {
    let is_forwarded = headers.contains_key(FORWARDED);
    match dispatcher.set_paused(paused, is_forwarded).await {
        Ok(()) => Json(json!({"paused": paused})).into_response(),
        Err(problem) => failure(StatusCode::SERVICE_UNAVAILABLE, problem),
    }
}

async fn show_page(
    State(dispatcher): State<Arc<Dispatcher>>,
    Extension(answers): Extension<Answers>,
    Extension(reader): Extension<Arc<Connection>>,
    Extension(allowed): Extension<Allowed>,
    headers: HeaderMap,
    Query(mut view): Query<View>,
) -> Response {
    view.is_read_only = allowed == Allowed::Reading;
    let is_update = headers.contains_key(PAGE_UPDATE);
    let detail = Detail {
        detail: false,
        unit: view.unit.clone(),
    };
    let make = async move {
        let status = dispatcher.status(&detail, false).await;
        let render = move || {
            let page = page::render(&status, &view, Timestamp::now());
            let markup = if is_update {
                page.update()
            } else {
                page.whole()
            };
            markup.into_string().into_bytes()
        };
        task::blocking(render).await
    };
    let page = answers.answer(reader, make).await;
    (page::frame::headers(), page).into_response()
}

/// What the page's buttons post.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Pressed {
    resume: bool,
    rollout: Option<Verb>,
    /// The commit whose rollout the page showed.
    commit: String,
    confirm_prune: String,
}

async fn press_button(
    State(dispatcher): State<Arc<Dispatcher>>,
    headers: HeaderMap,
    Query(view): Query<View>,
    Form(pressed): Form<Pressed>,
) -> Response {
    if let Some(verb) = pressed.rollout {
        let choice = Choice {
            target: Some(pressed.commit),
            all: false,
        };
        let answer = rollouts::give(&dispatcher, Order { verb, choice }, false).await;
        if !answer.status().is_success() {
            return answer;
        }
    } else if pressed.resume {
        if let Err(problem) = dispatcher.set_paused(false, false).await {
            return failure(StatusCode::SERVICE_UNAVAILABLE, problem);
        }
    } else {
        let request = manual_sync(&pressed.confirm_prune);
        // The page shows the result, whatever it is.
        dispatcher.queue.push_and_wait(request).await.ok();
    }
    if headers.contains_key(PAGE_UPDATE) {
        return StatusCode::NO_CONTENT.into_response();
    }
    Redirect::to(&view.address()).into_response()
}
