//! Shows the keys, or the values, of one stream in one format.

use super::by_schema::{SchemaDecoder, Sources};
use super::plain::{Charset, PlainDecoder};
use crate::domain::error::{Code, Result};
use crate::domain::format::Format;
use crate::domain::record::Record;
use crate::encode::{Content, Field, Origin, Side};

pub struct Decoder {
    side: Side,
    format: Format,
    charset: Option<Charset>,
    by_schema: Option<SchemaDecoder>,
    plain: PlainDecoder,
    reason: String,
}

impl Decoder {
    /// What the format `none` hides from the line, a search still sees as `auto` shows it.
    pub fn new(side: Side, format: Format, charset: Option<Charset>, sources: &Sources) -> Result<Self> {
        let format = if format == Format::None { Format::Auto } else { format };
        let by_schema = match format {
            Format::Auto | Format::Registry => {
                let is_text_wide = charset.is_some_and(|charset| !charset.is_ascii_compatible());
                SchemaDecoder::new(side, sources, format == Format::Auto, is_text_wide)
            }
            _ => None,
        };
        if format == Format::Registry && by_schema.is_none() {
            return Err(Code::InvalidRequest.because(
                "The format `registry` needs a schema registry, and this cluster has none. \
                 Start kafspan with `--registry URL`, or ask for another format.",
            ));
        }
        Ok(Self { side, format, charset, by_schema, plain: PlainDecoder::default(), reason: String::new() })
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
    pub fn verbatim<'a>(&mut self, record: &Record<'a>) -> Option<&'a [u8]> {
        let bytes = self.bytes(record).filter(|_| self.format.is_textual() && self.charset.is_none())?;
        (!self.by_schema.as_mut().is_some_and(|it| it.applies(record, bytes))).then_some(bytes)
    }

    /// Fails only if the registry does. Bytes that do not fit the format come back exact, with the reason.
    #[inline]
    pub fn decode<'a>(&'a mut self, record: &Record<'a>) -> Result<Field<'a>> {
        let plain = |content| Field { content, origin: Origin::Plain };
        let Some(bytes) = self.bytes(record) else { return Ok(plain(Content::Null)) };
        let decoded = if let Some(by_schema) = &mut self.by_schema
            && by_schema.applies(record, bytes)
        {
            by_schema.decode(record, bytes)?
        } else {
            self.plain.decode(self.format, self.charset, bytes).map(plain)
        };
        Ok(decoded.unwrap_or_else(|reason| {
            self.reason = reason;
            Field { content: Content::Exact(bytes), origin: Origin::Failed(&self.reason) }
        }))
    }
}
