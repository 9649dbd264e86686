//! OpenPGP keys as they are exported.

use pgp::composed::{Deserializable, SignedPublicKey};
use pgp::types::KeyDetails;

use crate::problem::Problem;

pub const HOW_TO_EXPORT: &str =
    "paste the whole output of `gpg --armor --export KEY`; import a revocation certificate first";

pub fn parse(block: &str) -> Result<Vec<SignedPublicKey>, Problem> {
    let parsed = SignedPublicKey::from_string_many(block);
    let keys: Result<Vec<_>, _> = parsed.and_then(|(keys, _)| keys.collect());
    let keys = keys.ok().filter(|keys| !keys.is_empty());
    keys.ok_or_else(|| Problem::error("this OpenPGP block can't be read").fix(HOW_TO_EXPORT))
}

/// Exports of one key become one, as in a keyring, so that an old one can't outlive a later expiry or revocation.
pub fn merge(keys: &mut Vec<SignedPublicKey>, new: SignedPublicKey) {
    let Some(known) = keys
        .iter_mut()
        .find(|it| it.fingerprint() == new.fingerprint())
    else {
        return keys.push(new);
    };
    let details = &mut known.details;
    details
        .revocation_signatures
        .extend(new.details.revocation_signatures);
    details
        .direct_signatures
        .extend(new.details.direct_signatures);
    details.users.extend(new.details.users);
    for subkey in new.public_subkeys {
        let mut subkeys = known.public_subkeys.iter_mut();
        match subkeys.find(|it| it.fingerprint() == subkey.fingerprint()) {
            Some(same) => same.signatures.extend(subkey.signatures),
            None => known.public_subkeys.push(subkey),
        }
    }
}
