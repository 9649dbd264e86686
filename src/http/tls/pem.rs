//! Certificates and keys from files.

use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};

use crate::problem::Problem;
use crate::secret;

/// At least one.
pub fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let text = read(file)?;
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    parsed.ok().filter(|it| !it.is_empty()).ok_or_else(|| {
        Problem::error(format!("{} holds no certificate", file.display())).fix("give it as PEM")
    })
}

pub fn private_key(file: &Path) -> Result<PrivateKeyDer<'static>, Problem> {
    // The parser's error may quote the key.
    PrivateKeyDer::from_pem_slice(read(file)?.as_bytes()).map_err(|_| {
        Problem::error(format!("{} holds no private key", file.display()))
            .fix("give it as PEM, with no passphrase")
    })
}

fn read(file: &Path) -> Result<String, Problem> {
    Ok(secret::read(file)?.replace('\u{feff}', ""))
}

pub fn fingerprint(certificate: &CertificateDer) -> String {
    hex::encode(Sha256::digest(certificate))
}
