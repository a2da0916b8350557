//! The HTTP client for the services that kafspan calls: a schema registry, an identity provider.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use ureq::Agent;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, TlsProvider, parse_pem};

use crate::domain::error::{Code, Result};

/// A client's certificate, with its key in PKCS #8.
#[derive(Clone)]
pub struct Identity {
    pub chain_pem: String,
    pub key_pem: SecretString,
}

/// A blocking client whose calls end within `timeout`. It trusts `ca_pem` if given, else the system's
/// authorities. Every status is an answer, and no redirect is followed, so credentials stay with one host.
pub fn agent(timeout: Duration, ca_pem: Option<&str>) -> Result<Agent> {
    agent_as(timeout, ca_pem, None)
}

/// The same, for a server that asks for a certificate.
pub fn agent_as(timeout: Duration, ca_pem: Option<&str>, identity: Option<&Identity>) -> Result<Agent> {
    let client = identity.map(|Identity { chain_pem, key_pem }| {
        let key = PrivateKey::from_pem(key_pem.expose_secret().as_bytes());
        let key =
            key.map_err(|_| Code::InvalidRequest.because("The private key cannot be read. Give it as PEM."))?;
        Ok(ClientCert::new_with_certs(&certificates(chain_pem, "certificate chain")?, key))
    });
    let roots = ca_pem.map(|pem| certificates(pem, "CA")).transpose()?;
    let roots = roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&roots));
    let tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(roots)
        .client_cert(client.transpose()?);
    Ok(Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("kafspan/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent())
}

/// Whether one side did not accept the other's certificate, as opposed to a connection that broke.
pub fn is_refused_handshake(error: &ureq::Error) -> bool {
    error.to_string().contains("certificate")
}

fn certificates(pem: &str, what: &str) -> Result<Vec<Certificate<'static>>> {
    let certificates: Vec<_> = parse_pem(pem.as_bytes())
        .filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        })
        .collect();
    if certificates.is_empty() {
        return Err(Code::InvalidRequest.because(format!(
            "The {what} holds no certificate. Give PEM text with a `BEGIN CERTIFICATE` block."
        )));
    }
    Ok(certificates)
}
