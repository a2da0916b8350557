//! Java's trust and key stores, as PEM text. A store is known by its content:
//! Java too reads PKCS12 from a file that is declared, and often named, JKS.

use std::sync::LazyLock;

use openssl::error::ErrorStack;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;
use regex::{Captures, Regex};

use super::Values;
use crate::config::value::Value;
use crate::domain::error::Result;

pub const NAMES: [&str; 5] = [
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.truststore.certificates",
    "ssl.truststore.location",
    "ssl.truststore.password",
];

const JKS: &[u8] = &[0xFE, 0xED, 0xFE, 0xED];
const JCEKS: &[u8] = &[0xCE; 4];

pub fn translate(values: &mut Values) -> Result<()> {
    for (_, file) in values.iter().filter(|(name, _)| name.ends_with(".location")) {
        file.path()?;
    }
    // `probe` asks for the system's authorities, which are the default.
    if let Some(file) = values.remove("https.ca.location").filter(|file| file.text() != "probe") {
        put(values, "https.ca.pem", Store::open(&file, None)?.certificates(&file)?)?;
    }
    for family in ["ssl", "https"] {
        if let Some(authorities) = take_trust(values, family)? {
            put(values, &format!("{family}.ca.pem"), authorities)?;
        }
    }
    for (java, ours) in
        [("ssl.keystore.key", "ssl.key.pem"), ("ssl.keystore.certificate.chain", "ssl.certificate.pem")]
    {
        values.remove(java).map_or(Ok(()), |value| put(values, ours, value))?;
    }
    let password = values.remove("ssl.keystore.password");
    if let Some(file) = values.remove("ssl.keystore.location") {
        let store = Store::open(&file, password.as_ref())?;
        let key = store.key(&file, values.remove("ssl.key.password").as_ref())?;
        put(values, "ssl.key.pem", key)?;
        put(values, "ssl.certificate.pem", store.certificates(&file)?)?;
    }
    for (_, value) in values.iter_mut().filter(|(name, _)| name.ends_with(".pem")) {
        *value = with_line_breaks(value);
    }
    Ok(())
}

/// Removes the `{family}.truststore.…` properties, and gives their certificates.
pub fn take_trust(values: &mut Values, family: &str) -> Result<Option<Value>> {
    let mut take = |part| values.remove(&format!("{family}.truststore.{part}"));
    match (take("location"), take("password"), take("certificates")) {
        (Some(file), _, Some(inline)) => {
            Err(file.refuse(format!("conflicts with {}. Remove one.", inline.origin)))
        }
        (Some(file), password, None) => Store::open(&file, password.as_ref())?.certificates(&file).map(Some),
        (None, _, inline) => Ok(inline.as_ref().map(with_line_breaks)),
    }
}

/// Removes the properties of a client's certificate, as Java's client or librdkafka names them, and gives its key and chain.
pub fn take_identity(values: &mut Values, family: &str) -> Result<Option<(Value, Value)>> {
    let mut take = |part| values.remove(&format!("{family}.{part}"));
    let (password, key_password) = (take("keystore.password"), take("key.password"));
    let mut open = |file, text| match (take(file), take(text)) {
        (Some(file), _) => Store::open(&file, password.as_ref()).map(|store| Some((store, file))),
        (None, text) => Ok(text.map(|text| (Store::Pem(with_line_breaks(&text)), text))),
    };
    let (store, chain) = (
        open("keystore.location", "keystore.key")?,
        open("certificate.location", "keystore.certificate.chain")?,
    );
    let key = open("key.location", "key.pem")?;
    // One file may hold both.
    let (key, chain) = (
        key.as_ref().or(store.as_ref()).or(chain.as_ref()),
        chain.as_ref().or(store.as_ref()).or(key.as_ref()),
    );
    let pair = |((key, of_key), (chain, of_chain)): (&(Store, Value), &(Store, Value))| {
        Ok((key.key(of_key, key_password.as_ref())?, chain.certificates(of_chain)?))
    };
    if let Some(idle) = password.as_ref().or(key_password.as_ref()).filter(|_| key.is_none()) {
        return Err(idle.refuse(format!(
            "cannot be honoured without `{family}.keystore.location`. Add that, or remove it."
        )));
    }
    key.zip(chain).map(pair).transpose()
}

fn put(values: &mut Values, name: &str, value: Value) -> Result<()> {
    let origin = value.origin.clone();
    values
        .insert(name.to_owned(), value)
        .map_or(Ok(()), |other| Err(other.refuse(format!("conflicts with {origin}. Remove one."))))
}

/// A properties file joins the lines of inline PEM, and OpenSSL needs them apart.
fn with_line_breaks(value: &Value) -> Value {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\s*(-----BEGIN [A-Z0-9 ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z0-9 ]+-----)\s*")
            .expect("a valid pattern")
    });
    value.with_text(&BLOCK.replace_all(&value.text().replace("\\n", "\n"), |block: &Captures| {
        let body: Vec<char> = block[2].split_whitespace().flat_map(str::chars).collect();
        let lines: Vec<String> = body.chunks(64).map(String::from_iter).collect();
        format!("{}\n{}\n{}\n", &block[1], lines.join("\n"), &block[3])
    }))
}

enum Store {
    Pem(Value),
    Pkcs12 { key: Option<PKey<Private>>, chain: Vec<X509> },
}

impl Store {
    fn open(file: &Value, password: Option<&Value>) -> Result<Self> {
        let bytes = file.file_bytes()?;
        if let Some((_, kind)) =
            [(JKS, "JKS"), (JCEKS, "JCEKS")].iter().find(|(magic, _)| bytes.starts_with(magic))
        {
            let path = file.text();
            return Err(file.refuse(format!(
                "names a {kind} store, which only Java reads. Convert it, and name the new file: keytool \
                 -importkeystore -srckeystore '{path}' -srcstoretype {kind} -destkeystore '{path}.p12' -deststoretype PKCS12"
            )));
        }
        let Ok(store) = Pkcs12::from_der(&bytes) else {
            let text = file.file_text().ok().filter(|text| text.contains("-----BEGIN"));
            let text = text
                .ok_or_else(|| file.refuse("names a file that is neither PEM nor PKCS12. Check the path."))?;
            return Ok(Self::Pem(file.with_text(&text)));
        };
        let password = password.map_or("", Value::text).replace('\0', "");
        let with_old_ciphers = |_| {
            // Java 8 encrypted its stores with RC2, which OpenSSL keeps apart.
            let _loaded = Provider::try_load(None, "legacy", true)?;
            store.parse2(&password)
        };
        let parsed = store.parse2(&password).or_else(with_old_ciphers).map_err(|_: ErrorStack| {
            file.refuse("names a PKCS12 store that its password does not open. Check the store's `password` property.")
        })?;
        Ok(Self::Pkcs12 {
            key: parsed.pkey,
            chain: parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect(),
        })
    }

    fn certificates(&self, file: &Value) -> Result<Value> {
        let chain = match self {
            Self::Pem(text) => X509::stack_from_pem(text.text().as_bytes()).unwrap_or_default(),
            Self::Pkcs12 { chain, .. } => chain.clone(),
        };
        let pem: Vec<u8> =
            chain.iter().filter_map(|certificate| certificate.to_pem().ok()).flatten().collect();
        if pem.is_empty() {
            return Err(file.refuse("names a store without a certificate. Check the path."));
        }
        Ok(file.with_text(&String::from_utf8_lossy(&pem)))
    }

    fn key(&self, file: &Value, password: Option<&Value>) -> Result<Value> {
        let key = match self {
            Self::Pem(text) => {
                let password = password.map_or("", Value::text).replace('\0', "");
                PKey::private_key_from_pem_passphrase(text.text().as_bytes(), password.as_bytes()).ok()
            }
            Self::Pkcs12 { key, .. } => key.clone(),
        };
        let pem = key.and_then(|key| key.private_key_to_pem_pkcs8().ok()).ok_or_else(|| {
            file.refuse("names a store without a private key that can be read. Check the path and `ssl.key.password`.")
        })?;
        Ok(file.with_text(&String::from_utf8_lossy(&pem)))
    }
}
