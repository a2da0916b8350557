//! A setting's text and where it was written. Complaints name the place and never the text, since any
//! text may be a secret in the wrong place.

use std::fmt::Display;
use std::io::Read;
use std::str::FromStr;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use crate::domain::duration::parse_duration;
use crate::domain::error::{Code, Error, Result};

pub const HIDDEN: &str = "[redacted]";
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Value {
    text: SecretString,
    /// Such as "`max_reads` (kafspan.toml, line 3)".
    pub origin: String,
    /// It came through a reference, so whoever wrote it holds it secret.
    is_hidden: bool,
}

/// One `name=value` of a table, of `-X` or of a properties file.
#[derive(Clone, Debug)]
pub struct Pair {
    pub name: String,
    pub value: Value,
    /// Where it was written, without the name.
    pub place: String,
}

impl Pair {
    pub fn new(name: &str, text: &str, place: &str) -> Self {
        let value = Value::new(text, format!("`{name}` ({place})"));
        Self { name: name.to_owned(), value, place: place.to_owned() }
    }
}

pub fn refuse(detail: impl Into<String>) -> Error {
    Code::InvalidRequest.because(detail)
}

impl Value {
    pub fn new(text: &str, origin: String) -> Self {
        Self { text: text.into(), origin, is_hidden: false }
    }

    /// Other text from the same place.
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), origin: self.origin.clone(), is_hidden: self.is_hidden }
    }

    /// What a reference in this value stands for.
    pub fn with_secret(&self, text: &str) -> Self {
        Self { is_hidden: true, ..self.with_text(text) }
    }

    pub fn shown(&self, is_secret: bool) -> String {
        if is_secret || self.is_hidden { HIDDEN } else { self.text() }.to_owned()
    }

    pub fn text(&self) -> &str {
        self.text.expose_secret()
    }

    pub fn into_secret(self) -> SecretString {
        self.text
    }

    /// `complaint` continues a sentence whose subject is the setting.
    pub fn refuse(&self, complaint: impl Display) -> Error {
        refuse(format!("{} {complaint}", self.origin))
    }

    pub fn parse<T: FromStr>(&self, expected: &str) -> Result<T> {
        self.text().trim().parse().map_err(|_| self.refuse(format!("must be {expected}.")))
    }

    pub fn duration(&self) -> Result<Duration> {
        const YEAR: Duration = Duration::from_secs(365 * 86_400);
        parse_duration(self.text().trim()).ok().filter(|duration| *duration <= YEAR).ok_or_else(|| {
            self.refuse("must be a number and its unit, such as `500ms`, `30s` or `5m`, and at most a year.")
        })
    }

    pub fn switch(&self) -> Result<bool> {
        match self.text().trim().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.refuse("must be `true` or `false`.")),
        }
    }

    /// Errors quote paths, so a key that was given in place of its path must not pass for one.
    pub fn path(&self) -> Result<&str> {
        let path = self.text();
        if path.contains('\n') || path.contains("-----") || path.contains("AGE-SECRET-KEY") {
            return Err(self.refuse("holds a file's content. Give the path of the file."));
        }
        Ok(path)
    }

    /// The bytes of the file that this value names.
    pub fn file_bytes(&self) -> Result<Vec<u8>> {
        let (path, mut bytes) = (self.path()?, Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .map_err(|error| self.refuse(format!("names {path}, which cannot be read: {error}.")))?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(self.refuse(format!("names {path}, which has over 4 MiB. Is it the right file?")));
        }
        Ok(bytes)
    }

    /// The text of the file that this value names: UTF-8, or what its byte order mark says.
    pub fn file_text(&self) -> Result<String> {
        let bytes = self.file_bytes()?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed || text.contains('\0') {
            return Err(self.refuse(format!("names {}, which is not UTF-8. Save it as UTF-8.", self.text())));
        }
        Ok(text.into_owned())
    }
}
