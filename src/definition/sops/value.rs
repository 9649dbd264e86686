//! One value, which SOPS writes as `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine as _};

pub const OPENING: &str = "ENC[AES256_GCM,";

pub type DataKey = [u8; 32];

pub fn is_encrypted(text: &str) -> bool {
    text.starts_with(OPENING)
}

pub fn is_comment(text: &str) -> bool {
    is_encrypted(text) && text.ends_with(",type:comment]")
}

/// `None` unless it was encrypted with this key for this `place`, and has not been changed.
pub fn decrypt(text: &str, key: &DataKey, place: &str) -> Option<String> {
    let mut fields = text.strip_prefix(OPENING)?.split(',');
    let mut field = |name: &str| {
        BASE64_STANDARD
            .decode(fields.next()?.strip_prefix(name)?)
            .ok()
    };
    let (data, nonce, tag) = (field("data:")?, field("iv:")?, field("tag:")?);
    let nonce = <[u8; 32]>::try_from(nonce).ok()?;
    let payload = Payload {
        msg: &[data, tag].concat(),
        aad: place.as_bytes(),
    };
    let cipher = AesGcm::<Aes256, U32>::new(key.into());
    String::from_utf8(cipher.decrypt(&nonce.into(), payload).ok()?).ok()
}
