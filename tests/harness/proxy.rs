//! A proxy in front of the real API server, which injects faults.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::kube::Kube;
use super::server::{Request, respond, serve};

pub enum Fault {
    None,
    /// Answers with this code, and a 429 with `Retry-After: 1`.
    Refuse(u16),
    /// Closes the connection before the request reaches the server.
    DropRequest,
    /// Closes it after the server has acted.
    DropAnswer,
}

type Rule = Arc<dyn Fn(&Request) -> Fault + Send + Sync>;

pub struct Proxy {
    pub url: String,
    rule: Arc<Mutex<Rule>>,
    watches: Arc<Mutex<Vec<TcpStream>>>,
}

impl Proxy {
    pub fn start(server: &Kube) -> Self {
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Arc::new(|_| Fault::None)));
        let watches = Arc::<Mutex<Vec<TcpStream>>>::default();
        let server = server.clone();
        let shared_rule = rule.clone();
        let shared_watches = watches.clone();
        let port = serve(move |request, stream| {
            let rule = shared_rule.lock().unwrap().clone();
            match rule(&request) {
                Fault::DropRequest => {}
                Fault::DropAnswer => drop(forward(&server, request)),
                Fault::Refuse(code) => {
                    let status = json!({"kind": "Status", "code": code, "message": "injected"});
                    respond(
                        &stream,
                        code,
                        if code == 429 {
                            "retry-after: 1\r\n"
                        } else {
                            ""
                        },
                        &status.to_string(),
                    );
                }
                Fault::None => {
                    shared_watches.lock().unwrap().extend(
                        request
                            .target
                            .contains("watch=true")
                            .then(|| stream.try_clone().unwrap()),
                    );
                    forward(&server, request).map(|reply| relay(reply, &stream));
                    stream.shutdown(Shutdown::Both).ok();
                }
            }
        });
        Self {
            url: format!("http://127.0.0.1:{port}"),
            rule,
            watches,
        }
    }

    /// The rule runs on the request's own thread, so it may also hold the request up.
    pub fn set(&self, rule: impl Fn(&Request) -> Fault + Send + Sync + 'static) {
        *self.rule.lock().unwrap() = Arc::new(rule);
    }

    pub fn heal(&self) {
        self.set(|_| Fault::None);
    }

    pub fn cut_watches(&self) {
        self.watches
            .lock()
            .unwrap()
            .drain(..)
            .for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }
}

fn forward(server: &Kube, request: Request) -> Option<reqwest::blocking::Response> {
    let upstream = server.http.request(
        request.method.parse().unwrap(),
        format!("{}{}", server.url, request.target),
    );
    let passed = request.headers.iter().filter(|(name, _)| {
        ["authorization", "accept", "content-type", "user-agent"].contains(&name.as_str())
    });
    passed
        .fold(upstream, |upstream, (name, value)| {
            upstream.header(name, value)
        })
        .body(request.body)
        .send()
        .ok()
}

fn relay(mut reply: reqwest::blocking::Response, mut stream: &TcpStream) -> std::io::Result<u64> {
    let passed = reply
        .headers()
        .iter()
        .filter(|(name, _)| ["warning", "retry-after"].contains(&name.as_str()));
    let headers: String = passed
        .map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap_or_default()))
        .collect();
    stream.write_all(
        format!(
            "HTTP/1.1 {} X\r\nconnection: close\r\n{headers}\r\n",
            reply.status().as_u16()
        )
        .as_bytes(),
    )?;
    std::io::copy(&mut reply, &mut stream)
}
