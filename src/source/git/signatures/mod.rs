//! Whether a commit is signed by one of the keys in the file of `--verify-commits`.

mod allowed;
mod openpgp;
mod openpgp_keys;
mod refusal;
mod ssh;

use std::path::Path;

use git2::{ErrorCode, Oid, Repository};
use jiff::Timestamp;

pub use self::allowed::AllowedSigners;
use self::refusal::Refusal;
use super::failure::Failure;

/// Real ones have a few hundred bytes, and anyone who can push chooses what is parsed.
const MAX_SIGNATURE_BYTES: usize = 16 << 10;

/// Reads `file` anew, so that changing the keys needs no restart.
pub fn verify(repository: &Repository, id: Oid, file: &Path) -> Result<(), Failure> {
    let signers = AllowedSigners::read(file)?;
    let commit = repository.find_commit(id)?;
    let verdict = match repository.extract_signature(&id, None) {
        Ok((signature, signed)) => judge(&signers, &signature, &signed, Timestamp::now()),
        Err(error) if error.code() == ErrorCode::NotFound => Err(Refusal::Unsigned),
        Err(error) => return Err(error.into()),
    };
    verdict.map_err(|refusal| refusal.problem(&commit, file).into())
}

/// Keys are held to `now` and not to the commit's date, which whoever has an expired key may choose.
fn judge(
    signers: &AllowedSigners,
    signature: &[u8],
    signed: &[u8],
    now: Timestamp,
) -> Result<(), Refusal> {
    if signature.len() > MAX_SIGNATURE_BYTES {
        Err(Refusal::Unreadable)
    } else if signature.starts_with(b"-----BEGIN SSH SIGNATURE-----") {
        ssh::verify(&signers.ssh, signature, signed, now)
    } else if signature.starts_with(b"-----BEGIN PGP SIGNATURE-----") {
        openpgp::verify(&signers.openpgp, signature, signed, now)
    } else {
        Err(Refusal::Unreadable)
    }
}
