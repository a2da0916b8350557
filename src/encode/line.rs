//! The record line.

use super::text;
use crate::domain::record::Record;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    Null,
    /// Valid JSON without a line break.
    Json(&'a [u8]),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl<'a> Content<'a> {
    /// The exact bytes, in the most readable form.
    pub fn exact(bytes: &'a [u8]) -> Self {
        simdutf8::basic::from_utf8(bytes).map_or(Self::Bytes(bytes), Self::Text)
    }

    fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Json(json) => out.extend_from_slice(json),
            Self::Text(string) => text::string(string, out),
            Self::Bytes(bytes) => text::base64(bytes, out),
        }
    }
}

/// A key or a value as the caller sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field<'a> {
    pub content: Content<'a>,
    pub error: Option<&'a str>,
}

#[derive(Default)]
pub struct LineWriter {}

impl LineWriter {
    pub fn write(&mut self, record: &Record, key: Option<Field>, value: Option<Field>, out: &mut Vec<u8>) {
        out.extend_from_slice(br#"{"topic":""#);
        out.extend_from_slice(record.topic.as_bytes());
        out.extend_from_slice(br#"","partition":"#);
        text::integer(record.partition, out);
        out.extend_from_slice(br#","offset":"#);
        text::integer(record.offset, out);
        out.extend_from_slice(br#","timestamp":"#);
        match record.timestamp {
            Some(timestamp) => text::integer(timestamp, out),
            None => out.extend_from_slice(b"null"),
        }
        for (name, field) in [("key", key), ("value", value)] {
            let Some(field) = field else { continue };
            let open = |suffix: &str, out: &mut Vec<u8>| {
                [",\"", name, suffix, "\":"].iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
            };
            open("", out);
            field.content.write(out);
            if let Content::Bytes(_) = field.content {
                open("_encoding", out);
                out.extend_from_slice(br#""base64""#);
            }
            if let Some(error) = field.error {
                open("_error", out);
                text::string(error, out);
            }
        }
        out.extend_from_slice(br#","headers":["#);
        for (index, header) in record.headers.iter().enumerate() {
            out.extend_from_slice(if index == 0 { br#"{"key":"# } else { br#",{"key":"# });
            let name = Content::exact(header.name);
            name.write(out);
            if let Content::Bytes(_) = name {
                out.extend_from_slice(br#","key_encoding":"base64""#);
            }
            out.extend_from_slice(br#","value":"#);
            let value = header.value.map_or(Content::Null, Content::exact);
            value.write(out);
            if let Content::Bytes(_) = value {
                out.extend_from_slice(br#","encoding":"base64""#);
            }
            out.push(b'}');
        }
        out.extend_from_slice(b"]}\n");
    }
}
