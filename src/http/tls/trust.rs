//! Which certificate a caller accepts as a daemon's.

use std::path::Path;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::pem;
use super::provider::{HAS_VERSIONS, provider};
use crate::problem::Problem;

#[derive(Debug, Default)]
pub struct Trust {
    /// The fingerprints of certificates that are accepted whatever their names and dates.
    exact: Vec<String>,
    authorities: Option<Arc<WebPkiServerVerifier>>,
    /// What a certificate must name, in place of the address's host.
    name: Option<ServerName<'static>>,
}

impl Trust {
    /// The one that the leader has noted on the Lease. It is reached at its pod's address, which no certificate names.
    pub fn exactly(fingerprint: &str) -> Self {
        Self {
            exact: vec![fingerprint.to_owned()],
            ..Self::default()
        }
    }

    /// The certificates in `file`, and those that they have issued.
    pub fn by_file(file: &Path, name: Option<ServerName<'static>>) -> Result<Self, Problem> {
        let certificates = pem::certificates(file)?;
        let exact = certificates.iter().map(pem::fingerprint).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into());
        Ok(Self {
            exact,
            authorities: verifier.build().ok(),
            name,
        })
    }

    pub fn into_config(self) -> ClientConfig {
        // Offered as a protocol, which is the one way to ask a server for a certificate without naming a host.
        let wanted = self.exact.first().filter(|_| self.authorities.is_none());
        let wanted = wanted.filter(|it| (1..=255).contains(&it.len()));
        let protocols = wanted.map(|it| vec![it.clone().into_bytes()]);
        let mut config = ClientConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .expect(HAS_VERSIONS)
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self))
            .with_no_client_auth();
        config.alpn_protocols = protocols.unwrap_or_default();
        config
    }
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    provider().signature_verification_algorithms
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.exact.contains(&pem::fingerprint(own)) {
            return Ok(ServerCertVerified::assertion());
        }
        let authorities = self.authorities.as_ref();
        let authorities = authorities.ok_or(CertificateError::UnknownIssuer)?;
        let name = self.name.as_ref().unwrap_or(host);
        authorities.verify_server_cert(own, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &algorithms())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}
