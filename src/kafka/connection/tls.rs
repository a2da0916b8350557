//! TLS to brokers, through OpenSSL.

use std::error::Error;
use std::path::Path;
use std::pin::Pin;

use openssl::pkey::PKey;
use openssl::ssl::{SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslVerifyMode, SslVersion};
use openssl::x509::store::{X509Lookup, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509VerifyResult};
use secrecy::ExposeSecret;
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::kafka::error::{KafkaError, KafkaResult, Kind, Obstacle};
use crate::kafka::settings::{Pem, Tls};

/// OpenSSL reads each record of 16 KiB in two calls, which a buffer keeps from the kernel.
const READ_AHEAD: usize = 128 << 10;

type Fallible<T> = Result<T, Box<dyn Error>>;

pub struct Connector {
    connector: SslConnector,
    verifies_certificate: bool,
    verifies_host: bool,
}

type Step = fn(&mut SslConnectorBuilder, &Tls) -> Fallible<()>;

impl Connector {
    pub fn new(tls: &Tls) -> Result<Self, String> {
        let mut builder =
            SslConnector::builder(SslMethod::tls_client()).map_err(|error| error.to_string())?;
        let steps: [(&str, Step); 3] = [
            ("the authorities or the revocation list", trust),
            ("the client's certificate, its key or the key's password", identify),
            ("the cipher suites, curves or signature algorithms", restrict),
        ];
        for (what, step) in steps {
            step(&mut builder, tls).map_err(|error| format!("{what} cannot be used ({error})"))?;
        }
        let (verifies_certificate, verifies_host) = (tls.verifies_certificate, tls.verifies_host);
        Ok(Self { connector: builder.build(), verifies_certificate, verifies_host })
    }

    pub async fn shake_hands(
        &self,
        host: &str,
        socket: TcpStream,
    ) -> KafkaResult<SslStream<BufReader<TcpStream>>> {
        let failed = |error: &dyn Error| KafkaError::new(Kind::Disconnected, format!("TLS failed: {error}"));
        let mut stream = (self.connector.configure())
            .and_then(|session| session.verify_hostname(self.verifies_host).into_ssl(host))
            .and_then(|ssl| SslStream::new(ssl, BufReader::with_capacity(READ_AHEAD, socket)))
            .map_err(|error| failed(&error))?;
        match (Pin::new(&mut stream).connect().await, stream.ssl().verify_result()) {
            (Ok(()), _) => Ok(stream),
            (Err(_), verdict) if self.verifies_certificate && verdict != X509VerifyResult::OK => {
                Err(KafkaError::connect(
                    Obstacle::UntrustedCertificate,
                    format!("certificate verify failed: {verdict}"),
                ))
            }
            (Err(error), _) => Err(failed(&error)),
        }
    }
}

/// Whether the peer ended the connection with a TLS alert.
pub fn is_alert(error: &KafkaError) -> bool {
    error.to_string().contains(" alert ")
}

fn trust(builder: &mut SslConnectorBuilder, tls: &Tls) -> Fallible<()> {
    // A new store, since named authorities take the place of the system's.
    let mut store = X509StoreBuilder::new()?;
    match &tls.authorities {
        None => store.set_default_paths()?,
        Some(Pem::Path(folder)) if Path::new(folder).is_dir() => {
            store.add_lookup(X509Lookup::hash_dir())?.add_dir(folder, SslFiletype::PEM)?;
        }
        Some(pem) => certificates(pem)?.into_iter().try_for_each(|authority| store.add_cert(authority))?,
    }
    if let Some(path) = &tls.revocation_list {
        store.add_lookup(X509Lookup::file())?.load_crl_file(path, SslFiletype::PEM)?;
        store.set_flags(X509VerifyFlags::CRL_CHECK)?;
    }
    builder.set_cert_store(store.build());
    builder.set_verify(if tls.verifies_certificate { SslVerifyMode::PEER } else { SslVerifyMode::NONE });
    Ok(())
}

fn identify(builder: &mut SslConnectorBuilder, tls: &Tls) -> Fallible<()> {
    if let Some(pem) = &tls.certificate {
        let mut chain = certificates(pem)?;
        builder.set_certificate(&chain.remove(0))?;
        chain.into_iter().try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
    }
    if let Some(pem) = &tls.key {
        let password = tls.key_password.as_ref().map_or("", ExposeSecret::expose_secret).replace('\0', "");
        let key = PKey::private_key_from_pem_passphrase(&bytes(pem)?, password.as_bytes())?;
        builder.set_private_key(&key)?;
        builder.check_private_key()?;
    }
    Ok(())
}

fn restrict(builder: &mut SslConnectorBuilder, tls: &Tls) -> Fallible<()> {
    builder.set_min_proto_version(Some(if tls.needs_tls_1_3 {
        SslVersion::TLS1_3
    } else {
        SslVersion::TLS1_2
    }))?;
    tls.cipher_suites.as_ref().map_or(Ok(()), |list| builder.set_cipher_list(list))?;
    tls.curves.as_ref().map_or(Ok(()), |list| builder.set_groups_list(list))?;
    tls.signature_algorithms.as_ref().map_or(Ok(()), |list| builder.set_sigalgs_list(list))?;
    Ok(())
}

/// At least one.
fn certificates(pem: &Pem) -> Fallible<Vec<X509>> {
    let certificates = X509::stack_from_pem(&bytes(pem)?)?;
    if certificates.is_empty() { Err("no certificate is in the PEM text".into()) } else { Ok(certificates) }
}

fn bytes(pem: &Pem) -> Fallible<Vec<u8>> {
    match pem {
        Pem::Path(path) => Ok(std::fs::read(path).map_err(|error| format!("{path}: {error}"))?),
        Pem::Text(text) => Ok(text.expose_secret().into()),
    }
}
