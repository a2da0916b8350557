//! Whom a cluster's clients trust, and which certificate they show.

use secrecy::SecretString;

use super::{Refusal, Unread, refuse};

#[derive(Clone)]
pub enum Pem {
    /// For authorities, also a folder of them under their hashes.
    Path(String),
    Text(SecretString),
}

#[derive(Clone)]
pub struct Tls {
    /// The system's, if `None`.
    pub authorities: Option<Pem>,
    pub revocation_list: Option<String>,
    pub certificate: Option<Pem>,
    pub key: Option<Pem>,
    pub key_password: Option<SecretString>,
    pub verifies_certificate: bool,
    pub verifies_host: bool,
    /// Otherwise TLS 1.2 will do.
    pub needs_tls_1_3: bool,
    /// These three are in OpenSSL's notation.
    pub cipher_suites: Option<String>,
    pub curves: Option<String>,
    pub signature_algorithms: Option<String>,
}

impl Tls {
    pub(super) fn take(unread: &mut Unread) -> Result<Self, Refusal> {
        // It names stores of Windows, and has no effect elsewhere.
        unread.secret("ssl.ca.certificate.stores");
        let authorities = pem(unread, "ssl.ca")?;
        let versions = unread.text("ssl.enabled.protocols").map(|versions| versions.to_uppercase());
        Ok(Self {
            authorities: authorities.filter(|pem| !matches!(pem, Pem::Path(path) if path == "probe")),
            revocation_list: unread.text("ssl.crl.location"),
            certificate: pem(unread, "ssl.certificate")?,
            key: pem(unread, "ssl.key")?,
            key_password: unread.secret("ssl.key.password"),
            verifies_certificate: unread.switch("enable.ssl.certificate.verification")?.unwrap_or(true),
            verifies_host: unread
                .either("ssl.endpoint.identification.algorithm", &["https"], &["none"])?
                .unwrap_or(true),
            needs_tls_1_3: versions
                .is_some_and(|it| it.split(',').all(|version| version.trim() == "TLSV1.3")),
            cipher_suites: unread.text("ssl.cipher.suites"),
            curves: unread.text("ssl.curves.list"),
            signature_algorithms: unread.text("ssl.sigalgs.list"),
        })
    }
}

fn pem(unread: &mut Unread, stem: &str) -> Result<Option<Pem>, Refusal> {
    let location = format!("{stem}.location");
    match (unread.text(&location), unread.secret(&format!("{stem}.pem"))) {
        (Some(_), Some(_)) => {
            Err(refuse(&location, &format!("conflicts with `{stem}.pem`, or with a store. Remove one.")))
        }
        (path, text) => Ok(path.map(Pem::Path).or(text.map(Pem::Text))),
    }
}
