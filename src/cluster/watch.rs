//! Lists in pages, then watches, for as long as the server lets it.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::api::{Api, Call, parse, timed_out, unreachable};
use super::error::ApiError;
use crate::backoff;

/// A connection keeps a buffer as large as the pages that came through it.
const PAGE: &str = "100";
/// The server sends a bookmark about once a minute, so a longer silence means a dead connection.
const SILENCE: Duration = Duration::from_secs(150);
const MAX_EVENT_BYTES: usize = 8 << 20;

/// Where a watch's news goes.
pub trait Sink {
    fn begin_list(&mut self);
    fn listed(&mut self, object: &[u8]) -> Result<(), ApiError>;
    fn end_list(&mut self, version: &str);
    fn watched(&mut self, object: &[u8], is_gone: bool) -> Result<(), ApiError>;
    /// Called with the error when the watch falls behind, and without when it is current again.
    fn health(&mut self, _error: Option<&ApiError>) {}
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: String,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    object: &'a RawValue,
}

/// Calls `each` on every item, and returns the list's version.
pub async fn list(
    api: &Api,
    call: &Call,
    mut each: impl FnMut(&[u8]) -> Result<(), ApiError>,
) -> Result<String, ApiError> {
    let mut next = call.clone().query("limit", PAGE);
    loop {
        let reply = api.call(&next).await?;
        let page: Page = reply.parse()?;
        page.items
            .iter()
            .flatten()
            .try_for_each(|item| each(item.get().as_bytes()))?;
        if page.metadata.r#continue.is_empty() {
            return Ok(page.metadata.resource_version);
        }
        next = call
            .clone()
            .query("limit", PAGE)
            .query("continue", page.metadata.r#continue);
    }
}

/// Opens a watch from `version`, or from the present if that is empty.
pub async fn open(api: &Api, call: &Call, version: &str) -> Result<Body, ApiError> {
    let call = call
        .clone()
        .query("watch", "true")
        .query("allowWatchBookmarks", "true")
        .query("resourceVersion", version);
    match tokio::time::timeout(api.timeout, api.send(&call, None))
        .await
        .map_err(|_| timed_out(api.timeout))?
    {
        Ok(response) => Ok(response.into_body()),
        Err((error, asked)) => {
            tokio::time::sleep(asked.unwrap_or_default()).await;
            Err(error)
        }
    }
}

/// Calls `each` with the type and object of every event, until the stream ends.
pub async fn read(
    stream: Body,
    mut each: impl FnMut(&str, &[u8]) -> Result<(), ApiError>,
) -> Result<(), ApiError> {
    let bytes = StreamReader::new(stream.into_data_stream().map_err(std::io::Error::other));
    let mut lines = FramedRead::new(bytes, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
    while let Ok(Some(line)) = tokio::time::timeout(SILENCE, lines.next()).await {
        let line = line.map_err(|error| unreachable(&error))?;
        let event: Event = parse(line.as_bytes())?;
        let object = event.object.get().as_bytes();
        if event.r#type == "ERROR" {
            let code = parse::<Value>(object)?["code"]
                .as_u64()
                .and_then(|code| code.try_into().ok());
            return Err(ApiError::from_status(code.unwrap_or(500), object, None));
        }
        each(event.r#type, object)?;
    }
    Ok(())
}

pub struct Watch<S> {
    pub api: Api,
    pub list: Call,
    pub watch: Call,
    pub sink: S,
}

impl<S: Sink> Watch<S> {
    async fn relist(&mut self) -> Result<String, ApiError> {
        self.sink.begin_list();
        let version = list(&self.api, &self.list, |object| self.sink.listed(object)).await?;
        self.sink.end_list(&version);
        Ok(version)
    }

    /// Lists and opens the watch. The future then follows it, until the kind is gone or may not be read any more.
    pub async fn start(mut self) -> Result<impl Future<Output = ApiError>, ApiError> {
        let version = self.relist().await?;
        let stream = open(&self.api, &self.watch, &version).await;
        match stream {
            Err(error) if is_final(&error) => Err(error),
            stream => Ok(self.follow(Some(version), stream.ok())),
        }
    }

    async fn follow(mut self, mut version: Option<String>, mut stream: Option<Body>) -> ApiError {
        let mut failures = 0;
        loop {
            let began = tokio::time::Instant::now();
            match self.resume(&mut version, stream.take()).await {
                Err(error) if is_final(&error) => return error,
                Err(error) if error.code() == 410 => version = None,
                Err(error) => self.sink.health(Some(&error)),
                Ok(()) => {}
            }
            failures = if began.elapsed() > Duration::from_secs(2) {
                0
            } else {
                failures + 1
            };
            tokio::time::sleep(backoff::delay(
                failures,
                Duration::from_millis(50),
                Duration::from_secs(3),
            ))
            .await;
        }
    }

    async fn resume(
        &mut self,
        version: &mut Option<String>,
        stream: Option<Body>,
    ) -> Result<(), ApiError> {
        #[derive(Deserialize)]
        struct Versioned {
            metadata: Position,
        }
        let reached = match version {
            Some(reached) => reached,
            None => version.insert(self.relist().await?),
        };
        let stream = match stream {
            Some(stream) => stream,
            None => open(&self.api, &self.watch, reached).await?,
        };
        self.sink.health(None);
        read(stream, |change, object| {
            if change != "BOOKMARK" {
                self.sink.watched(object, change == "DELETED")?;
            }
            *reached = parse::<Versioned>(object)?.metadata.resource_version;
            Ok(())
        })
        .await
    }
}

fn is_final(error: &ApiError) -> bool {
    matches!(error.code(), 403..=405)
}
