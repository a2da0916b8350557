//! Headers' values in the formats that a caller has asked for.

use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::plain::{Charset, PlainDecoder};
use crate::domain::error::{Code, Error, Result};
use crate::domain::format::Format;
use crate::domain::record::Header;
use crate::encode::{Field, HeaderValues};

const MOST_FORMATS: usize = 100;
const LONGEST_LIST: usize = 16 << 10;

pub struct HeaderDecoder {
    formats: Vec<(String, Format)>,
    charset: Option<Charset>,
    plain: PlainDecoder,
    values: HeaderValues,
}

impl HeaderDecoder {
    /// `None` if every header is shown as it is stored. `formats` is such as `retries:int32,origin:int64`.
    pub fn new(formats: Option<&str>, charset: Option<Charset>) -> Result<Option<Self>> {
        // Tracing and frameworks add headers in ASCII, whatever the application writes.
        let charset = charset.filter(|charset| charset.is_ascii_compatible());
        let formats = parse(formats.unwrap_or_default())?;
        let (plain, values) = Default::default();
        Ok((charset.is_some() || !formats.is_empty()).then_some(Self { formats, charset, plain, values }))
    }

    pub fn decode(&mut self, headers: &[Header]) -> &HeaderValues {
        self.values.clear();
        for &Header { name, value } in headers {
            let named =
                self.formats.iter().find(|(named, _)| named.as_bytes() == name).map(|(_, format)| *format);
            let (format, is_hidden) = match named {
                Some(Format::None) | None => (self.charset.map(|_| Format::Text), named.is_some()),
                format => (format, false),
            };
            let stored = Field::stored(value).content;
            let decoded =
                value.zip(format).map(|(bytes, format)| self.plain.decode(format, self.charset, bytes));
            let (content, error) = match decoded.unwrap_or(Ok(stored)) {
                Ok(content) => (content, None),
                Err(error) => (stored, Some(error)),
            };
            self.values.push(content, error, is_hidden);
        }
        &self.values
    }
}

fn parse(list: &str) -> Result<Vec<(String, Format)>> {
    let invalid = |cause: String| -> Error {
        Code::InvalidRequest.because(format!(
            "`header_formats` {cause}. Write it like `retries:int32,origin:int64`, with `int32`, `int64`, `uuid`, `json`, \
             `text`, `base64`, `auto` or `none`."
        ))
    };
    let mut formats: Vec<(String, Format)> = Vec::new();
    for item in list.split(',').filter(|item| !item.trim().is_empty()) {
        if formats.len() == MOST_FORMATS || list.len() > LONGEST_LIST {
            return Err(invalid(format!("has over {MOST_FORMATS} headers or {} KiB", LONGEST_LIST >> 10)));
        }
        // A header's name may hold a colon.
        let (name, word) =
            item.rsplit_once(':').ok_or_else(|| invalid(format!("gives no format for `{item:.60}`")))?;
        let format: Result<_, serde::de::value::Error> =
            Format::deserialize(word.trim().to_lowercase().into_deserializer());
        let format = format.ok().filter(|format| *format != Format::Registry);
        if formats.iter().any(|(earlier, _)| earlier == name.trim()) {
            return Err(invalid(format!("names `{name:.60}` twice")));
        }
        formats.push((
            name.trim().to_owned(),
            format.ok_or_else(|| invalid(format!("has no format `{word:.20}`")))?,
        ));
    }
    Ok(formats)
}
