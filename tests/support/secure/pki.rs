//! An authority for one test, and its certificates in every form that users have them.

use std::fs;
use std::process::Command;

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::symm::Cipher;
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};
use xtask::process::{self, Scratch};

pub const STORE_PASSWORD: &str = "canary-of-the-store";

pub struct Identity {
    pub certificate: X509,
    pub key: PKey<Private>,
}

impl Identity {
    fn new(name: &str, authority: Option<&Identity>) -> Self {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let subject = subject.build();
        let mut draft = X509::builder().unwrap();
        draft.set_version(2).unwrap();
        draft
            .set_serial_number(&BigNum::from_u32(fastrand::u32(1..)).unwrap().to_asn1_integer().unwrap())
            .unwrap();
        draft.set_subject_name(&subject).unwrap();
        draft.set_issuer_name(authority.map_or(&subject, |it| it.certificate.subject_name())).unwrap();
        draft.set_pubkey(&key).unwrap();
        draft.set_not_before(&Asn1Time::days_from_now(0).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::days_from_now(2).unwrap()).unwrap();
        let extension = match authority {
            None => BasicConstraints::new().critical().ca().build(),
            Some(_) => SubjectAlternativeName::new().ip("127.0.0.1").build(&draft.x509v3_context(None, None)),
        };
        draft.append_extension(extension.unwrap()).unwrap();
        draft.sign(authority.map_or(&key, |it| &it.key), MessageDigest::sha256()).unwrap();
        Self { certificate: draft.build(), key }
    }
}

/// A folder that starts with `ca.pem`.
pub struct Pki {
    authority: Identity,
    folder: Scratch,
}

impl Pki {
    pub fn new() -> Self {
        let pki = Self { authority: Identity::new("authority", None), folder: Scratch::new().unwrap() };
        pki.write("ca.pem", pki.authority.certificate.to_pem().unwrap());
        pki
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// For 127.0.0.1: `NAME.crt`, `NAME.key`, both as `NAME.pem`, and with a password `NAME.locked` and `NAME.p12`.
    pub fn issue(&self, name: &str) -> Identity {
        let identity = Identity::new(name, Some(&self.authority));
        let (certificate, key) =
            (identity.certificate.to_pem().unwrap(), identity.key.private_key_to_pem_pkcs8().unwrap());
        let locked = identity
            .key
            .private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), STORE_PASSWORD.as_bytes());
        let store = Pkcs12::builder().pkey(&identity.key).cert(&identity.certificate).build2(STORE_PASSWORD);
        self.write(&format!("{name}.pem"), [key.as_slice(), &certificate].concat());
        self.write(&format!("{name}.crt"), certificate);
        self.write(&format!("{name}.key"), key);
        self.write(&format!("{name}.locked"), locked.unwrap());
        self.write(&format!("{name}.p12"), store.unwrap().to_der().unwrap());
        identity
    }

    /// The authority in a store made by Java's own tool, which gets these further options.
    pub fn truststore(&self, name: &str, options: &[&str]) -> String {
        let mut keytool = Command::new("keytool");
        keytool.args(["-importcert", "-noprompt", "-storepass", STORE_PASSWORD]).args(options);
        process::output(keytool.args(["-file", &self.path("ca.pem"), "-keystore", &self.path(name)]))
            .unwrap();
        self.path(name)
    }
}
