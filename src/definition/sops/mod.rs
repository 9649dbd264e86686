//! Secrets that SOPS has encrypted with age keys.
//!
//! No other kind may be encrypted, and no field but a Secret's data. So plain text goes only where a Secret's does.

mod keys;
mod opening;
mod secret;
mod value;

pub use self::keys::AgeKeys;
pub use self::secret::{Opener, Seal, hand_down, is_encrypted_whole};
