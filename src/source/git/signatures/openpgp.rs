//! OpenPGP signatures. The library checks the mathematics, and whether a key may still sign is decided here.

use jiff::Timestamp;
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::errors::Error;
use pgp::packet::{Signature, SignatureType};
use pgp::types::{ExpirationDuration, KeyDetails, Tag, VerifyingKey};

use super::refusal::{Flaw, Refusal};

pub fn verify(
    keys: &[SignedPublicKey],
    signature: &[u8],
    signed: &[u8],
    now: Timestamp,
) -> Result<(), Refusal> {
    let parsed = DetachedSignature::from_armor_single(signature);
    let signature = &parsed.map_err(|_| Refusal::Unreadable)?.0.signature;
    let issuer = issuer(signature).ok_or(Refusal::Unreadable)?;
    let check = Check {
        signature,
        signed,
        now,
    };
    let verdicts = keys.iter().filter_map(|key| check.by(key));
    let best = verdicts.min_by_key(Result::is_err);
    let Err(flaw) = best.unwrap_or(Err(Flaw::Unlisted)) else {
        return Ok(());
    };
    let key = format!("the OpenPGP key {issuer}");
    Err(Refusal::SignedBy { key, flaw })
}

/// As `gpg` prints it.
fn issuer(signature: &Signature) -> Option<String> {
    let fingerprint = signature
        .issuer_fingerprint()
        .first()
        .map(hex::encode_upper);
    fingerprint.or(signature.issuer_key_id().first().map(hex::encode_upper))
}

struct Check<'a> {
    signature: &'a Signature,
    signed: &'a [u8],
    now: Timestamp,
}

impl Check<'_> {
    /// `None` if the signature names neither this key nor one of its subkeys.
    fn by(&self, key: &SignedPublicKey) -> Option<Result<(), Flaw>> {
        if self.names(&key.primary_key) {
            return Some(self.by_primary(key));
        }
        let subkey = key.public_subkeys.iter().find(|it| self.names(&it.key))?;
        Some(self.by_subkey(key, subkey))
    }

    fn names(&self, key: &impl KeyDetails) -> bool {
        let fingerprints = self.signature.issuer_fingerprint();
        fingerprints.contains(&&key.fingerprint())
            || self
                .signature
                .issuer_key_id()
                .contains(&&key.legacy_key_id())
    }

    fn by_primary(&self, key: &SignedPublicKey) -> Result<(), Flaw> {
        self.is_made_by(&key.primary_key)?;
        self.is_in_force(key)
    }

    fn by_subkey(&self, key: &SignedPublicKey, subkey: &SignedPublicSubKey) -> Result<(), Flaw> {
        self.is_made_by(&subkey.key)?;
        let is_revocation = |it: &Signature| it.typ() == Some(SignatureType::SubkeyRevocation);
        if subkey.signatures.iter().any(is_revocation) {
            return Err(Flaw::Revoked);
        }
        self.is_in_force(key)?;
        let bindings = subkey.verify_bindings(&key.primary_key);
        let newest = newest(&subkey.signatures).filter(|it| it.key_flags().sign());
        let binding = bindings.ok().and(newest).ok_or(Flaw::NotForCommits)?;
        self.is_within(subkey.key.created_at(), binding.key_expiration_time())
    }

    fn is_made_by(&self, key: &impl VerifyingKey) -> Result<(), Flaw> {
        use HashAlgorithm::{Md5, Ripemd160, Sha1};
        if matches!(self.signature.hash_alg(), Some(Md5 | Ripemd160 | Sha1)) {
            return Err(Flaw::WeakHash);
        }
        let verified = self.signature.verify(key, self.signed);
        verified.map_err(|error| match error {
            Error::Unsupported { .. } | Error::Unimplemented { .. } => Flaw::Unsupported,
            _ => Flaw::Mismatch,
        })?;
        let made = self.signature.created().ok_or(Flaw::Mismatch)?;
        self.is_within(made, self.signature.signature_expiration_time())
    }

    fn is_in_force(&self, key: &SignedPublicKey) -> Result<(), Flaw> {
        if !key.details.revocation_signatures.is_empty() {
            return Err(Flaw::Revoked);
        }
        let newest = newest(self_signatures(key)).ok_or(Flaw::NotForCommits)?;
        self.is_within(key.primary_key.created_at(), newest.key_expiration_time())
    }

    fn is_within(
        &self,
        start: pgp::types::Timestamp,
        lifetime: Option<ExpirationDuration>,
    ) -> Result<(), Flaw> {
        let age = self.now.as_second() - i64::from(start.as_secs());
        match lifetime.and_then(ExpirationDuration::as_secs) {
            Some(seconds) if age >= seconds.into() => Err(Flaw::Expired),
            _ => Ok(()),
        }
    }
}

/// What the key says of itself. Others' signatures on it, and the revocation of a user id, tell nothing of its expiry.
fn self_signatures(key: &SignedPublicKey) -> Vec<&Signature> {
    let primary = &key.primary_key;
    let direct = key.details.direct_signatures.iter();
    let mut found: Vec<_> = direct.filter(|it| it.verify_key(primary).is_ok()).collect();
    for user in &key.details.users {
        found.extend(user.signatures.iter().filter(|it| {
            it.typ() != Some(SignatureType::CertRevocation)
                && it
                    .verify_certification(primary, Tag::UserId, &user.id)
                    .is_ok()
        }));
    }
    found
}

fn newest<'a>(signatures: impl IntoIterator<Item = &'a Signature>) -> Option<&'a Signature> {
    let made = |it: &&Signature| it.created().map(|time| time.as_secs());
    signatures.into_iter().max_by_key(made)
}
