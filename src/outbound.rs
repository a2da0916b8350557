//! The HTTP client for the services that kafspan calls: a schema registry, an identity provider.

use std::time::Duration;

use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig, TlsProvider, parse_pem};

use crate::domain::error::{Code, Result};

/// A blocking client whose calls end within `timeout`. It trusts `ca_pem` if given, else the system's
/// authorities. Every status is an answer, and no redirect is followed, so credentials stay with one host.
pub fn agent(timeout: Duration, ca_pem: Option<&str>) -> Result<Agent> {
    let roots = ca_pem.map_or(Ok(RootCerts::PlatformVerifier), authorities)?;
    Ok(Agent::config_builder()
        .tls_config(TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).build())
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("kafspan/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent())
}

fn authorities(pem: &str) -> Result<RootCerts> {
    let certificates: Vec<_> = parse_pem(pem.as_bytes())
        .filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        })
        .collect();
    if certificates.is_empty() {
        return Err(Code::InvalidRequest
            .because("The CA holds no certificate. Give PEM text with a `BEGIN CERTIFICATE` block."));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
