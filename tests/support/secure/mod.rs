//! Certificates, an identity provider, and a Kafka that asks for them.

mod cluster;
mod issuer;
mod pki;

pub use self::cluster::{PASSWORD, SecureKafka, with_secure_listeners};
pub use self::issuer::{AUDIENCE, CLIENT_SECRET, Issuer};
pub use self::pki::{Identity, Pki, STORE_PASSWORD};
