//! TLS for the HTTP API: the certificate that is served, and which certificates a caller of a daemon accepts.

mod pem;
mod provider;
mod served;
mod trust;

pub use self::provider::provider;
pub use self::served::Certificates;
pub use self::trust::Trust;
