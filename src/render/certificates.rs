//! Mutual TLS between a collector and its Target Allocator.

use serde_json::{Value, json};

use super::meta::Part;
use crate::definition::allocator::{KeyReference, Mtls};
use crate::definition::spec::given;

const VOLUME: &str = "ta-certificates";
pub const AUTHORITY_FILE: &str = "/tls/ca.crt";
pub const CERTIFICATE_FILE: &str = "/tls/tls.crt";
pub const KEY_FILE: &str = "/tls/tls.key";

#[derive(Clone, Copy)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    fn secret(self, part: &Part) -> String {
        part.named_after_allocator(match self {
            Self::Client => "-ta-client-cert",
            Self::Server => "-ta-server-cert",
        })
    }
}

pub fn mtls<'a>(part: &Part<'a>) -> Option<&'a Mtls> {
    part.spec
        .allocator()
        .map(|allocator| &allocator.mtls)
        .filter(|mtls| mtls.enabled)
}

pub fn mount(part: &Part) -> Option<Value> {
    mtls(part).map(|_| json!({"name": VOLUME, "mountPath": "/tls", "readOnly": true}))
}

pub fn volume(part: &Part, side: Side) -> Option<Value> {
    let mtls = mtls(part)?;
    if mtls.uses_cert_manager() {
        return Some(json!({"name": VOLUME, "secret": {"secretName": side.secret(part)}}));
    }
    let source = |kind: &str, reference: &KeyReference, file: &str| {
        let key = given(&reference.key).unwrap_or(file);
        json!({kind: {"name": reference.name, "items": [{"key": key, "path": file}]}})
    };
    let pair = match side {
        Side::Client => mtls.tls.client_certificate.as_ref()?,
        Side::Server => mtls.tls.server_certificate.as_ref()?,
    };
    let authority = mtls.tls.certificate_authority_certificate.as_ref()?;
    let mut sources = vec![
        source("secret", &pair.certificate_secret, "tls.crt"),
        source("secret", &pair.key_secret, "tls.key"),
    ];
    if let Some(reference) = &authority.secret {
        sources.push(source("secret", reference, "ca.crt"));
    }
    if let Some(reference) = &authority.config_map {
        sources.push(source("configMap", reference, "ca.crt"));
    }
    Some(json!({"name": VOLUME, "projected": {"sources": sources}}))
}

/// What asks cert-manager for a private authority and a certificate for each side.
pub fn issued(part: &Part) -> Vec<Value> {
    if !mtls(part).is_some_and(Mtls::uses_cert_manager) {
        return Vec::new();
    }
    let object = |kind, name: &str, spec| {
        part.object("cert-manager.io/v1", kind, name, json!({"spec": spec}))
    };
    let root = part.named("-self-signed-issuer");
    let authority = part.named("-ca-cert");
    let issuer = part.named("-ca-issuer");
    let service = part.named("-targetallocator");
    let qualified = format!("{service}.{}.svc", part.definition.namespace);
    let leaf = |side: Side| {
        let spec = json!({
            "secretName": side.secret(part),
            "dnsNames": [service, qualified, format!("{qualified}.cluster.local")],
            "usages": ["client auth", "server auth"],
            "issuerRef": {"kind": "Issuer", "name": issuer},
        });
        object("Certificate", &side.secret(part), spec)
    };
    let signing = json!({
        "isCA": true, "commonName": authority, "secretName": authority,
        // Longer than the leaves' 90 days, so that it is not renewed at the same time as they are.
        "duration": "17520h0m0s",
        "issuerRef": {"kind": "Issuer", "name": root},
    });
    vec![
        object("Issuer", &root, json!({"selfSigned": {}})),
        object("Certificate", &authority, signing),
        object("Issuer", &issuer, json!({"ca": {"secretName": authority}})),
        leaf(Side::Server),
        leaf(Side::Client),
    ]
}
