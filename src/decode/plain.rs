//! The formats that need no schema, for keys, values and headers alike.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use uuid::Uuid;

use super::json::Checker;
use crate::domain::error::{Code, Result};
use crate::domain::format::Format;
use crate::encode::{Content, text};

/// The encoding that a caller says the text has.
#[derive(Clone, Copy)]
pub struct Charset(&'static Encoding);

impl Charset {
    /// `None` for UTF-8.
    pub fn named(label: &str) -> Result<Option<Self>> {
        let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_', ' '], "")];
        let encoding =
            spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let encoding = encoding.ok_or_else(|| {
            Code::InvalidRequest.because(format!(
                "`{label:.40}` is no character set that kafspan knows. Give one such as `latin1`, `windows-1251`, \
                 `shift_jis` or `utf-16le`."
            ))
        })?;
        // To Java, plain UTF-16 is big-endian unless a mark says otherwise. To browsers it is little-endian.
        let is_javas = encoding == UTF_16LE && !label.trim().to_lowercase().ends_with("le");
        Ok((encoding != UTF_8).then_some(Self(if is_javas { UTF_16BE } else { encoding })))
    }

    pub fn is_ascii_compatible(self) -> bool {
        self.0.is_ascii_compatible()
    }

    /// `None` if the text has no one form in it.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let (bytes, used, has_unmappable) = self.0.encode(text);
        (used == self.0 && !has_unmappable).then(|| bytes.into_owned())
    }

    fn decode<'a>(self, bytes: &[u8], text: &'a mut String) -> Result<&'a [u8], String> {
        let marked = Encoding::for_bom(bytes).filter(|(marked, _)| self.0 == UTF_16BE || *marked == self.0);
        let (encoding, mark) = marked.unwrap_or((self.0, 0));
        let decoded = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
        *text = decoded.ok_or_else(|| format!("Not text in {}.", encoding.name()))?.into_owned();
        Ok(text.as_bytes())
    }
}

#[derive(Default)]
pub struct PlainDecoder {
    checker: Checker,
    scalar: Vec<u8>,
    text: String,
}

impl PlainDecoder {
    /// An error is a sentence.
    #[inline(always)]
    pub fn decode<'a>(
        &'a mut self,
        format: Format,
        charset: Option<Charset>,
        bytes: &'a [u8],
    ) -> Result<Content<'a>, String> {
        let bytes = match charset.filter(|_| format.is_textual()) {
            Some(charset) => charset.decode(bytes, &mut self.text)?,
            None => bytes,
        };
        match format {
            Format::Auto => Ok(self.checker.container(bytes).map_or(Content::Exact(bytes), Content::Json)),
            _ => as_format(format, bytes, &mut self.checker, &mut self.scalar),
        }
    }
}

fn as_format<'a>(
    format: Format,
    bytes: &'a [u8],
    checker: &'a mut Checker,
    scalar: &'a mut Vec<u8>,
) -> Result<Content<'a>, String> {
    let wrong_length = |name, length| format!("An {name} has {length} bytes, and this has {}.", bytes.len());
    scalar.clear();
    match format {
        Format::Json => return checker.value(bytes).map(Content::Json),
        Format::Base64 => return Ok(Content::Base64(bytes)),
        Format::Text => {
            let text = simdutf8::compat::from_utf8(bytes).map_err(|error| format!("Not text: {error}."));
            return text.map(|_| Content::Exact(bytes));
        }
        Format::Int32 => {
            text::integer(
                i32::from_be_bytes(bytes.try_into().map_err(|_| wrong_length("int32", 4))?),
                scalar,
            );
        }
        Format::Int64 => {
            text::integer(
                i64::from_be_bytes(bytes.try_into().map_err(|_| wrong_length("int64", 8))?),
                scalar,
            );
        }
        Format::Uuid => {
            let uuid = Uuid::from_slice(bytes).or_else(|_| Uuid::try_parse_ascii(bytes));
            text::quoted(uuid.map_err(|_| "Not a UUID, neither as text nor as 16 bytes.")?, scalar);
        }
        Format::Auto | Format::None | Format::Registry => {
            return Err("No schema id stands before the payload or in a header.".into());
        }
    }
    Ok(Content::Json(scalar))
}
