//! HTTPS on the listener.

use std::pin::Pin;
use std::time::Duration;

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslAcceptor, SslMethod};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::connection::REQUEST_TIMEOUT;
use crate::config::TlsSettings;
use crate::domain::error::{Code, Result};

/// TLS 1.2 and 1.3.
#[derive(Clone)]
pub struct Tls(SslAcceptor);

impl Tls {
    pub fn new(settings: &TlsSettings) -> Result<Self> {
        let build = || -> Result<_, ErrorStack> {
            let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
            builder.set_certificate(&settings.chain[0])?;
            builder.set_private_key(&settings.key)?;
            for issuer in &settings.chain[1..] {
                builder.add_extra_chain_cert(issuer.clone())?;
            }
            Ok(Self(builder.build()))
        };
        build()
            .map_err(|error| Code::InvalidRequest.because(format!("`tls_cert` cannot be served: {error}.")))
    }

    /// A handshake gets as long as a request's head does.
    pub async fn accept(&self, socket: TcpStream, client_timeout: Duration) -> Option<SslStream<TcpStream>> {
        let mut stream = SslStream::new(Ssl::new(self.0.context()).ok()?, socket).ok()?;
        let handshake =
            tokio::time::timeout(REQUEST_TIMEOUT.min(client_timeout), Pin::new(&mut stream).accept());
        handshake.await.ok()?.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()?;
        Some(stream)
    }
}
