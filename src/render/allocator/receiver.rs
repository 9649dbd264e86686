//! The change that makes the Prometheus receiver ask the allocator.

use serde_json::Value;

use crate::definition::spec::given;
use crate::object::remove;
use crate::render::certificates::{AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE};
use crate::render::meta::Part;

/// How soon a renewed certificate is presented. Without this setting the collector reads it once.
const CERTIFICATE_RELOAD_INTERVAL: &str = "5m";

pub fn redirect_receiver(part: &Part, config: &mut Value) {
    let Some(allocator) = part.spec.allocator() else {
        return;
    };
    let Some(receiver) = config.pointer_mut("/receivers/prometheus").and_then(open) else {
        return;
    };
    if let Some(scraping) = receiver.get_mut("config") {
        remove(scraping, "scrape_configs");
    }
    let Some(client) = open(&mut receiver["target_allocator"]) else {
        return;
    };
    let service = part.named_after_allocator("-targetallocator");
    client["endpoint"] = format!("http://{service}:80").into();
    client["collector_id"] = "${POD_NAME}".into();
    if let Some(interval) = given(&allocator.collector_target_reload_interval) {
        client["interval"] = interval.into();
    } else if client["interval"].is_null() {
        client["interval"] = "30s".into();
    }
    if allocator.mtls.enabled {
        client["endpoint"] = format!("https://{service}:443").into();
        if let Some(tls) = open(&mut client["tls"]) {
            add_certificates(tls);
        }
    }
}

/// `setting`, if entries can be added to it. Text is a `${…}`, which only the running collector sees into.
fn open(setting: &mut Value) -> Option<&mut Value> {
    (setting.is_null() || setting.is_object()).then_some(setting)
}

/// Adds what the user's `tls` lacks.
fn add_certificates(tls: &mut Value) {
    for (by_file, inline, path) in [
        ("ca_file", "ca_pem", AUTHORITY_FILE),
        ("cert_file", "cert_pem", CERTIFICATE_FILE),
        ("key_file", "key_pem", KEY_FILE),
    ] {
        let is_set = |key: &str| tls.get(key).is_some_and(|value| !value.is_null());
        if !is_set(by_file) && !is_set(inline) {
            tls[by_file] = path.into();
        }
    }
    if tls["reload_interval"].is_null() {
        tls["reload_interval"] = CERTIFICATE_RELOAD_INTERVAL.into();
    }
}
