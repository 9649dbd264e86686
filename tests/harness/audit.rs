//! What an account asked of the API server, from the server's own audit log.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use serde_json::Value;

use super::plane::Plane;
use super::{eventually, text};

#[derive(Clone, Debug)]
pub struct Request {
    id: String,
    pub verb: String,
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub code: u64,
    pub uri: String,
    pub agent: String,
    pub time: jiff::Timestamp,
}

impl Request {
    /// Reviews and dry runs store nothing.
    pub fn is_write(&self) -> bool {
        ["create", "update", "patch", "delete"].contains(&&*self.verb)
            && !self.uri.contains("dryRun")
            && !self.resource.ends_with("reviews")
    }

    /// The Lease, Events, the state and the stored forms.
    pub fn is_bookkeeping(&self) -> bool {
        ["leases", "events"].contains(&&*self.resource)
            || self.uri.contains("bookkeeping")
            || self.name.contains("-form-")
    }

    pub fn brief(&self) -> String {
        format!("{} {} {}", self.verb, self.resource, self.name)
    }
}

/// Reads the log from the moment when it was made.
pub struct Audit<'a> {
    plane: &'a Plane,
    user: String,
    offset: u64,
}

impl<'a> Audit<'a> {
    pub fn begin(plane: &'a Plane, namespace: &str, account: &str) -> Self {
        let offset = std::fs::metadata(plane.folder.join("audit.log"))
            .unwrap()
            .len();
        let mut audit = Self {
            plane,
            user: format!("\"username\":\"system:serviceaccount:{namespace}:{account}\""),
            offset,
        };
        audit.take();
        audit
    }

    /// The requests since the last call. A watch counts once, when it opens.
    pub fn take(&mut self) -> Vec<Request> {
        // The log is written after the answer, so a request of our own marks how far it must have got.
        let marker = format!("/version?marker={}", fastrand::u64(..));
        self.plane.admin.get(&marker);
        let mut log = BufReader::new(File::open(self.plane.folder.join("audit.log")).unwrap());
        let mut requests = Vec::new();
        let mut line = String::new();
        eventually("the audit log is current", || {
            log.seek(SeekFrom::Start(self.offset)).unwrap();
            loop {
                line.clear();
                if log.read_line(&mut line).unwrap() == 0 || !line.ends_with('\n') {
                    return false;
                }
                self.offset += line.len() as u64;
                if line.contains(&marker) {
                    return true;
                }
                requests.extend(line.contains(&self.user).then(|| parse(&line)).flatten());
            }
        });
        // Kubernetes 1.30 logs the start of a watch twice.
        let mut seen = std::collections::HashSet::new();
        requests.retain(|request: &Request| seen.insert(request.id.clone()));
        requests
    }

    /// As [`Self::take`], less the renewals that go on in any case.
    pub fn beyond_the_lease(&mut self) -> Vec<Request> {
        self.take()
            .into_iter()
            .filter(|request| request.resource != "leases")
            .collect()
    }

    /// The writes that landed on the units' objects since the last call, each as `verb resource name`.
    pub fn writes(&mut self) -> Vec<String> {
        self.take()
            .iter()
            .filter(|request| request.is_write() && !request.is_bookkeeping() && request.code < 300)
            .map(Request::brief)
            .collect()
    }
}

fn parse(line: &str) -> Option<Request> {
    let event: Value = serde_json::from_str(line).ok()?;
    let about = |field: &str| text(&event["objectRef"][field]).to_owned();
    let subresource = event["objectRef"]["subresource"]
        .as_str()
        .map(|name| format!("/{name}"))
        .unwrap_or_default();
    (event["verb"] != "watch" || event["stage"] == "ResponseStarted").then(|| Request {
        id: text(&event["auditID"]).to_owned(),
        verb: text(&event["verb"]).to_owned(),
        resource: about("resource") + &subresource,
        namespace: about("namespace"),
        name: about("name"),
        code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        uri: text(&event["requestURI"]).to_owned(),
        agent: text(&event["userAgent"]).to_owned(),
        time: text(&event["stageTimestamp"]).parse().unwrap(),
    })
}
