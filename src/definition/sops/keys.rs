//! The age keys with which a file's own key is decrypted.

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use age::armor::ArmoredReader;
use age::{Decryptor, Identity, IdentityFile};

use super::value::DataKey;

#[derive(Clone)]
pub struct AgeKeys(Arc<[Box<dyn Identity + Send + Sync>]>);

impl fmt::Debug for AgeKeys {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} age keys", self.0.len())
    }
}

impl AgeKeys {
    /// From a file as `age-keygen` writes it, which may hold several. `None` if it holds none, or anything else.
    pub fn parse(text: &str) -> Option<Self> {
        let file = IdentityFile::from_buffer(text.as_bytes()).ok()?;
        let keys = file.into_identities().ok()?;
        (!keys.is_empty()).then(|| Self(keys.into()))
    }

    pub fn open(&self, armored: &str) -> Option<DataKey> {
        let decryptor = Decryptor::new_buffered(ArmoredReader::new(armored.as_bytes())).ok()?;
        let keys = self.0.iter().map(|key| &**key as &dyn Identity);
        let mut key = DataKey::default();
        decryptor.decrypt(keys).ok()?.read_exact(&mut key).ok()?;
        Some(key)
    }
}
