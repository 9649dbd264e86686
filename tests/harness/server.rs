//! A bare HTTP server on loopback, whose handler may do anything to a connection.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

/// Serves one request on each connection until the process ends, and returns the port.
pub fn serve(handler: impl Fn(Request, TcpStream) + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let handler = Arc::new(handler);
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handler = handler.clone();
            std::thread::spawn(move || read(&stream).map(|request| handler(request, stream)));
        }
    });
    port
}

fn read(stream: &TcpStream) -> Option<Request> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut start = head.first()?.split(' ').map(str::to_owned);
    let headers: HashMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(Some(0), |length| length.parse().ok())?
    ];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        method: start.next()?,
        target: start.next()?,
        headers,
        body,
    })
}

/// `headers` are whole lines.
pub fn respond(mut stream: &TcpStream, code: u16, headers: &str, body: &str) {
    write!(
        stream,
        "HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
    .ok();
}
