//! The certificate that the server presents, which follows its files.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::UnixTime;
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, Error, RootCertStore, ServerConfig};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use super::pem;
use super::provider::{HAS_VERSIONS, provider};
use crate::problem::{Problem, one_line};
use crate::task;

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Certificates {
    certificate_file: PathBuf,
    key_file: PathBuf,
    pairs: RwLock<Pairs>,
    fingerprint: watch::Sender<String>,
}

#[derive(Debug)]
struct Pairs {
    current: Pair,
    /// Standbys ask for this one until the next renewal of the Lease has told them of the other.
    previous: Option<Pair>,
}

#[derive(Clone, Debug)]
struct Pair {
    certified: Arc<CertifiedKey>,
    fingerprint: String,
}

impl Pair {
    fn read(certificate_file: &Path, key_file: &Path) -> Result<Self, Problem> {
        let chain = pem::certificates(certificate_file)?;
        let key = pem::private_key(key_file)?;
        let fingerprint = pem::fingerprint(&chain[0]);
        let certified = CertifiedKey::from_der(chain, key, &provider()).map_err(|error| {
            let (certificate, key) = (certificate_file.display(), key_file.display());
            let fix = match error {
                Error::InconsistentKeys(_) => "put first the certificate that belongs to that key",
                Error::InvalidCertificate(_) => "give a certificate of X.509 version 3",
                _ => "use Ed25519, ECDSA on P-256 or P-384, or RSA with 2048 to 4096 bits",
            };
            Problem::error(format!("can't serve {certificate} with {key}: {error}")).fix(fix)
        })?;
        Ok(Self {
            certified: certified.into(),
            fingerprint,
        })
    }
}

impl Certificates {
    pub fn read(certificate_file: &Path, key_file: &Path) -> Result<Arc<Self>, Problem> {
        let current = Pair::read(certificate_file, key_file)?;
        Ok(Arc::new(Self {
            certificate_file: certificate_file.to_owned(),
            key_file: key_file.to_owned(),
            fingerprint: watch::Sender::new(current.fingerprint.clone()),
            pairs: RwLock::new(Pairs {
                current,
                previous: None,
            }),
        }))
    }

    /// That of the current certificate.
    pub fn fingerprint(&self) -> watch::Receiver<String> {
        self.fingerprint.subscribe()
    }

    /// One that has expired is still served, as the probes and the standbys get by with it.
    pub fn check_expiry(&self) -> Result<(), Problem> {
        let certified = self.pairs.read().current.certified.clone();
        // With no authority it is never accepted, but its dates are looked at first.
        let verdict = ParsedCertificate::try_from(&certified.cert[0]).and_then(|own| {
            let nobody = RootCertStore::empty();
            verify_server_cert_signed_by_trust_anchor(&own, &nobody, &[], UnixTime::now(), &[])
        });
        let Err(Error::InvalidCertificate(
            CertificateError::Expired | CertificateError::ExpiredContext { .. },
        )) = verdict
        else {
            return Ok(());
        };
        let file = self.certificate_file.display();
        Err(Problem::error(format!("the certificate from {file} has expired")).fix("renew it"))
    }

    pub fn acceptor(self: &Arc<Self>) -> TlsAcceptor {
        let builder = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .expect(HAS_VERSIONS)
            .with_no_client_auth();
        Arc::new(builder.with_cert_resolver(self.clone())).into()
    }

    /// Files that can't be used, as in the middle of a renewal, leave the last good certificate in place.
    pub async fn follow_files(self: Arc<Self>) -> Infallible {
        let mut told = None;
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let own = self.clone();
            let failure = task::blocking(move || own.reload()).await.err();
            if let Some(problem) = failure.as_ref().filter(|_| failure != told) {
                tracing::warn!("{}", one_line(&problem.to_string()));
            }
            told = failure;
        }
    }

    fn reload(&self) -> Result<(), Problem> {
        let pair =
            Pair::read(&self.certificate_file, &self.key_file).map_err(|problem| Problem {
                cause: format!("the earlier certificate stays: {}", problem.cause),
                ..problem
            })?;
        self.switch_to(pair);
        self.check_expiry()
    }

    fn switch_to(&self, pair: Pair) {
        let fingerprint = pair.fingerprint.clone();
        let mut pairs = self.pairs.write();
        // Replaced in any case, as the rest of the chain may be new.
        let earlier = std::mem::replace(&mut pairs.current, pair);
        if earlier.fingerprint != fingerprint {
            pairs.previous = Some(earlier);
            tracing::info!("serving a new certificate");
            self.fingerprint.send_replace(fingerprint);
        }
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        let pairs = self.pairs.read();
        let is_asked_for = |pair: &&Pair| {
            let mut protocols = hello.alpn().into_iter().flatten();
            protocols.any(|it| it == pair.fingerprint.as_bytes())
        };
        let previous = pairs.previous.as_ref().filter(is_asked_for);
        Some(previous.unwrap_or(&pairs.current).certified.clone())
    }
}
