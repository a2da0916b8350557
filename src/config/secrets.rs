//! Values that stand for a secret: `enc:…`, `${env:NAME}` and `${file:PATH}`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use age::x25519::Identity;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use secrecy::ExposeSecret;

use super::properties;
use super::value::Value;
use crate::domain::error::{Code, Result};

const ENCRYPTED: &str = "enc:";

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(env|file|dir):([^}]*)(\}?)").expect("a valid pattern"));

/// The age identities of a key file. The first encrypts and any decrypts, so keys can be rotated.
pub struct Keys(Vec<Identity>);

impl Keys {
    /// The text of a new key file.
    pub fn generate() -> String {
        #[expect(deprecated, reason = "a post-quantum key would make every value 2,000 characters long")]
        let identity = Identity::generate();
        format!("# public key: {}\n{}\n", identity.to_public(), identity.to_string().expose_secret())
    }

    pub(super) fn read(file: &Value) -> Result<Self> {
        let text = file.file_text()?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        match lines.map(str::parse).collect::<Result<Vec<Identity>, _>>() {
            Ok(identities) if !identities.is_empty() => Ok(Self(identities)),
            _ => Err(file.refuse("is not a key file. Make one with `kafspan keygen`.")),
        }
    }

    pub fn encrypt(&self, secret: &str) -> Result<String> {
        let sealed = age::encrypt(&self.0[0].to_public(), secret.as_bytes())
            .map_err(|error| Code::Internal.because(format!("Encryption failed: {error}.")))?;
        Ok(format!("{ENCRYPTED}{}", STANDARD.encode(sealed)))
    }

    fn decrypt(&self, encoded: &str) -> Option<String> {
        let sealed = STANDARD.decode(encoded.split_whitespace().collect::<String>()).ok()?;
        String::from_utf8(self.0.iter().find_map(|identity| age::decrypt(identity, &sealed).ok())?).ok()
    }
}

/// What references are looked up in.
#[derive(Default)]
pub struct Secrets {
    pub variables: BTreeMap<String, String>,
    pub keys: Option<Keys>,
    /// The variables that references have named so far.
    pub referred_to: RefCell<BTreeSet<String>>,
}

pub fn less_last_newline(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(text)
}

impl Secrets {
    /// What a reference yields is not searched for further references, but it may be `enc:…`.
    pub fn resolve(&self, value: &Value) -> Result<Value> {
        let text = self.substitute(value)?;
        let Some(encoded) = text.trim_start().strip_prefix(ENCRYPTED) else {
            return Ok(if text == value.text() { value.clone() } else { value.with_secret(&text) });
        };
        let keys = self.keys.as_ref().ok_or_else(|| value.refuse("is encrypted. Give `--key-file`."))?;
        let secret = keys.decrypt(encoded).ok_or_else(|| {
            value.refuse(
                "cannot be decrypted: it is cut short, or was made with another key. \
                 Make it again with `kafspan encrypt --key-file FILE`.",
            )
        })?;
        Ok(value.with_secret(&secret))
    }

    fn substitute(&self, value: &Value) -> Result<String> {
        let text = value.text();
        // Taken as it stands, `${TOKEN}` would be a token that anyone can guess.
        if text.trim_start().starts_with("${") && !REFERENCE.is_match(text) {
            return Err(
                value.refuse("is no reference that kafspan knows. Write `${env:NAME}` or `${file:PATH}`.")
            );
        }
        let (mut result, mut done) = (String::new(), 0);
        for reference in REFERENCE.captures_iter(text) {
            let (_, [provider, target, brace]) = reference.extract();
            if brace.is_empty() {
                return Err(
                    value.refuse(format!("opens `${{{provider}:` and never closes it. Add the `}}`."))
                );
            }
            result += &text[done..reference.get_match().start()];
            result += less_last_newline(&self.look_up(provider, target.trim(), value)?);
            done = reference.get_match().end();
        }
        Ok(result + &text[done..])
    }

    /// `file:PATH:KEY` and `dir:PATH:FILE` are how Java's configuration providers write it.
    fn look_up(&self, provider: &str, target: &str, value: &Value) -> Result<String> {
        match (provider, target.rsplit_once(':')) {
            ("env", _) => {
                self.referred_to.borrow_mut().insert(target.to_owned());
                let unset =
                    || value.refuse(format!("needs the variable `{target}`, which is not set. Set it."));
                self.variables.get(target).cloned().ok_or_else(unset)
            }
            ("dir", Some((folder, file))) => value.with_text(&format!("{folder}/{file}")).file_text(),
            ("file", Some((path, key))) if !std::path::Path::new(target).exists() => {
                let pairs = properties::read(&value.with_text(path))?;
                let pair = pairs.iter().rfind(|pair| pair.name == key);
                pair.map(|pair| pair.value.text().to_owned()).ok_or_else(|| {
                    value.refuse(format!("needs the key `{key}`, which {path} lacks. Add it."))
                })
            }
            _ => value.with_text(target).file_text(),
        }
    }
}
