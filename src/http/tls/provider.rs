//! The cryptography behind all of our TLS.

use rustls::crypto::CryptoProvider;

#[expect(
    deprecated,
    reason = "kube uses ring too, and a second provider would double the size of this part"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Why choosing the protocol's versions can't fail.
pub(super) const HAS_VERSIONS: &str = "ring supports the default versions";
