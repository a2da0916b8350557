//! The listener's certificate.

use openssl::pkey::{PKey, Private};
use openssl::x509::X509;

use super::keys::{TLS_CERT, TLS_KEY};
use super::layer::Scope;
use crate::domain::error::Result;

#[derive(Clone, Debug)]
pub struct TlsSettings {
    /// Never empty, and the key's own certificate comes first.
    pub chain: Vec<X509>,
    pub key: PKey<Private>,
}

impl TlsSettings {
    pub(super) fn read(scope: &Scope) -> Result<Option<Self>> {
        let (chain_file, key_file) = match (scope.optional(TLS_CERT)?, scope.optional(TLS_KEY)?) {
            (Some(chain), Some(key)) => (chain, key),
            (None, None) => return Ok(None),
            (Some(given), None) | (None, Some(given)) => {
                return Err(given.refuse("needs both `tls_cert` and `tls_key`."));
            }
        };
        let chain = X509::stack_from_pem(chain_file.file_text()?.as_bytes()).unwrap_or_default();
        let own =
            chain.first().ok_or_else(|| chain_file.refuse("names a file without a PEM certificate."))?;
        // Without a passphrase to try, OpenSSL would ask for one at the terminal.
        let key = PKey::private_key_from_pem_passphrase(key_file.file_text()?.as_bytes(), b"")
            .map_err(|_| key_file.refuse("names a file without an unencrypted PEM private key."))?;
        if !own.public_key().is_ok_and(|public| public.public_eq(&key)) {
            return Err(
                key_file.refuse("is not the key of the first certificate in `tls_cert`. Put that one first.")
            );
        }
        Ok(Some(Self { chain, key }))
    }
}
