//! The `key` option: one key, as `key_format` shows it.

use base64::prelude::{BASE64_STANDARD, Engine};
use uuid::Uuid;

use super::partitioner::partition_of;
use crate::decode::Charset;
use crate::decode::json::{Checker, unescape};
use crate::domain::error::{Code, Error, Result};
use crate::domain::format::{Format, Partitioner};
use crate::encode::{Content, Field, Origin};

pub struct KeySearch {
    shown: Vec<u8>,
    /// The same without spaces, if it is a JSON object or array.
    compact: Option<Vec<u8>>,
    /// The bytes that would be shown as this base64 text.
    binary: Option<Vec<u8>>,
    /// What a producer hashes.
    stored: Vec<u8>,
    partitioner: Option<Partitioner>,
}

impl KeySearch {
    pub fn new(
        key: &str,
        format: Format,
        charset: Option<Charset>,
        partitioner: Option<Partitioner>,
    ) -> Result<Self> {
        let not_a = |what| {
            Code::InvalidRequest.because(format!(
                "`key` is not {what}, so no key can match. Write it as `key_format` shows it, or change that."
            ))
        };
        // A query string turns `+` into a space.
        let mut binary = BASE64_STANDARD.decode(key.replace(' ', "+")).ok();
        let mut checker = Checker::default();
        let (shown, stored) = match format {
            Format::Int32 => {
                let number: i32 = key.trim().parse().map_err(|_| not_a("an int32"))?;
                (number.to_string(), number.to_be_bytes().into())
            }
            Format::Int64 => {
                let number: i64 = key.trim().parse().map_err(|_| not_a("an int64"))?;
                (number.to_string(), number.to_be_bytes().into())
            }
            Format::Uuid => {
                let uuid = Uuid::try_parse(key.trim()).map_err(|_| not_a("a UUID"))?;
                (uuid.to_string(), uuid.to_string().into())
            }
            Format::Base64 => (key.into(), binary.clone().ok_or_else(|| not_a("base64"))?),
            Format::Registry if partitioner.is_some() => return Err(cannot_hash()),
            Format::Json if checker.value(key.as_bytes()).is_err() => {
                (key.into(), serde_json::Value::from(key).to_string().into())
            }
            _ => (key.into(), key.into()),
        };
        let stored = match charset.filter(|_| format.is_textual() || format == Format::None) {
            Some(charset) => {
                binary = None;
                let encoded = charset.encode(&String::from_utf8_lossy(&stored));
                encoded.or(partitioner.is_none().then_some(stored)).ok_or_else(cannot_hash)?
            }
            None => stored,
        };
        binary.take_if(|bytes| format != Format::Base64 && str::from_utf8(bytes).is_ok());
        let compact = checker.compact(key.as_bytes()).map(Vec::from);
        Ok(Self { shown: shown.into(), compact, binary, stored, partitioner })
    }

    /// The only partition that can hold the key, if a partitioner was named.
    pub fn partition(&self, partition_count: i32) -> Option<i32> {
        partition_of(self.partitioner?, &self.stored, partition_count)
    }

    /// `stored` is the key behind `field`. Fails if it proves that the wrong bytes were hashed.
    #[inline]
    pub fn matches(&self, field: Field, stored: Option<&[u8]>) -> Result<bool> {
        let Some(stored) = stored else { return Ok(false) };
        if self.partitioner.is_some() && self.is_stored_otherwise(field, stored) {
            return Err(cannot_hash());
        }
        Ok(match field.content {
            Content::Null => false,
            Content::Base64(bytes) => bytes == self.stored,
            Content::Exact(bytes) => bytes == self.shown || self.binary.as_deref() == Some(bytes),
            Content::Json(json @ [b'"', string @ .., b'"']) => {
                json == self.shown || unescape(string) == self.shown
            }
            Content::Json(json) => {
                json == self.shown || stored == self.stored || self.compact.as_deref() == Some(json)
            }
        })
    }

    fn is_stored_otherwise(&self, field: Field, stored: &[u8]) -> bool {
        match (field.origin, field.content) {
            (Origin::Schema(_), _) => true,
            // Only a UUID of 16 bytes is shown longer than it is stored.
            (Origin::Plain, Content::Json(json @ [b'"', ..])) => stored.len() == 16 && json.len() > 16,
            (Origin::Plain, Content::Exact(bytes)) => self.binary.is_some() && str::from_utf8(bytes).is_err(),
            _ => false,
        }
    }
}

fn cannot_hash() -> Error {
    Code::InvalidRequest.because(
        "`partitioner` needs the key's stored bytes, and these keys are not stored as they are shown. \
         Leave `partitioner` out, or give those bytes with `key_format=base64` or `key_format=text`.",
    )
}
