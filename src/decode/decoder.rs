//! Shows the keys, or the values, of one stream in one format.

use std::sync::Arc;

use uuid::Uuid;

use super::frame::Frame;
use super::framed::{FramedDecoder, Schemas};
use super::json::Checker;
use crate::domain::error::{Code, Result};
use crate::domain::format::Format;
use crate::domain::record::Record;
use crate::encode::{Content, Field, Origin, Side, text};

pub struct Decoder {
    side: Side,
    format: Format,
    framed: Option<FramedDecoder>,
    checker: Checker,
    scalar: Vec<u8>,
    reason: String,
}

impl Decoder {
    /// What the format `none` hides from the line, a search still sees as `auto` shows it.
    pub fn new(side: Side, format: Format, schemas: Option<Arc<dyn Schemas>>) -> Result<Self> {
        let format = if format == Format::None { Format::Auto } else { format };
        if format == Format::Registry && schemas.is_none() {
            return Err(Code::InvalidRequest.because(
                "The format `registry` needs a schema registry, and this cluster has none. \
                 Start kafspan with `--registry URL`, or ask for another format.",
            ));
        }
        let schemas = schemas.filter(|_| matches!(format, Format::Auto | Format::Registry));
        let framed = schemas.map(|schemas| FramedDecoder::new(schemas, format == Format::Auto));
        Ok(Self {
            side,
            format,
            framed,
            checker: Checker::default(),
            scalar: Vec::new(),
            reason: String::new(),
        })
    }

    #[inline]
    fn bytes<'a>(&self, record: &Record<'a>) -> Option<&'a [u8]> {
        match self.side {
            Side::Key => record.key,
            Side::Value => record.value,
        }
    }

    /// The stored bytes, if they are what the caller sees, apart from JSON's escapes and layout.
    #[inline]
    pub fn verbatim<'a>(&self, record: &Record<'a>) -> Option<&'a [u8]> {
        let is_framed =
            |bytes| self.framed.is_some() && Frame::find(self.side, bytes, record.headers, true).is_some();
        let is_textual = matches!(self.format, Format::Auto | Format::Json | Format::Text);
        self.bytes(record).filter(|bytes| is_textual && !is_framed(bytes))
    }

    /// Fails only if the registry does. Bytes that do not fit the format come back exact, with the reason.
    #[inline]
    pub fn decode<'a>(&'a mut self, record: &Record<'a>) -> Result<Field<'a>> {
        let plain = |content| Field { content, origin: Origin::Plain };
        let Some(bytes) = self.bytes(record) else { return Ok(plain(Content::Null)) };
        let decoded = if let Some(framed) = &mut self.framed
            && let Some(frame) = Frame::find(self.side, bytes, record.headers, framed.is_guessing())
        {
            framed.decode(frame, &mut self.checker)?
        } else if self.format == Format::Auto {
            return Ok(plain(self.checker.container(bytes).map_or(Content::Exact(bytes), Content::Json)));
        } else {
            as_format(self.format, bytes, &mut self.checker, &mut self.scalar).map(plain)
        };
        Ok(decoded.unwrap_or_else(|reason| {
            self.reason = reason;
            Field { content: Content::Exact(bytes), origin: Origin::Failed(&self.reason) }
        }))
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
