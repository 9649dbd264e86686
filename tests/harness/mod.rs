//! Real parts for the tests, the demo and the benchmark: a control plane, Git repositories and the daemon.
#![allow(
    dead_code,
    reason = "each of the programs that include this module uses a part of it"
)]

pub mod audit;
pub mod backend;
pub mod chart;
pub mod collector;
pub mod daemon;
pub mod gitea;
pub mod injection;
pub mod kube;
pub mod load;
pub mod node;
pub mod plane;
pub mod pod;
pub mod process;
pub mod proxy;
pub mod repo;
pub mod rounds;
pub mod scripted;
pub mod server;
pub mod signing;
pub mod stand_ins;
pub mod task;
pub mod tools;
pub mod world;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

const LONGEST_WAIT: Duration = Duration::from_secs(90);

/// Waits until `probe` gives something.
#[track_caller]
pub fn until<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait(LONGEST_WAIT, what, probe)
}

/// As [`eventually`], for what would be too late after `limit`.
#[track_caller]
pub fn within(limit: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    wait(limit, what, || holds().then_some(()));
}

#[track_caller]
fn wait<T>(limit: Duration, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < limit, "gave up waiting until {what}");
        std::thread::sleep(
            (began.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
        );
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    until(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

pub fn project(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn documents(yaml: &str) -> Vec<Value> {
    let options = serde_saphyr::options! { budget: None };
    let all: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options)
        .unwrap_or_else(|error| panic!("{error}"));
    all.into_iter()
        .filter(|document| !document.is_null())
        .collect()
}

pub fn free_port() -> u16 {
    // Below the range that the kernel hands to clients, so that none takes it before its server does.
    until("a port is free", || {
        std::net::TcpListener::bind(("127.0.0.1", fastrand::u16(12_000..32_000))).ok()
    })
    .local_addr()
    .unwrap()
    .port()
}

/// One of 16 million addresses on loopback, so that its holder can use the ports that it would in a pod.
pub fn own_address() -> Ipv4Addr {
    let [second, third, fourth] = [(); 3].map(|()| fastrand::u8(1..255));
    Ipv4Addr::new(127, second, third, fourth)
}

/// A client that trusts only `authority`, and uses no proxy.
pub fn http_client(authority: Option<&str>) -> reqwest::blocking::Client {
    #[expect(deprecated, reason = "it is the provider that the program has")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let certificates = authority.map(|pem| reqwest::Certificate::from_pem(pem.as_bytes()).unwrap());
    reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only(certificates)
        .timeout(None)
        .build()
        .unwrap()
}

/// Writes `ca.crt`, and `tls.crt` and `tls.key` for 127.0.0.1, and returns the authority's certificate.
pub fn write_certificates(folder: &std::path::Path) -> String {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(rcgen::DnType::CommonName, "throwaway authority");
    let authority =
        rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap())
            .unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = rcgen::CertificateParams::new(["127.0.0.1".to_owned()])
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    for (name, pem) in [
        ("ca.crt", authority.pem()),
        ("tls.crt", leaf.pem()),
        ("tls.key", key.serialize_pem()),
    ] {
        std::fs::write(folder.join(name), pem).unwrap();
    }
    authority.pem()
}
