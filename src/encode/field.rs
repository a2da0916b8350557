//! A key or a value as the caller sees it.

use std::fmt;

use uuid::Uuid;

use super::line::write_note;
use super::{HeaderValues, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Key,
    Value,
}

impl Side {
    pub fn name(self) -> &'static str {
        if self == Self::Key { "key" } else { "value" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field<'a> {
    pub content: Content<'a>,
    pub origin: Origin<'a>,
}

impl<'a> Field<'a> {
    #[inline]
    pub fn stored(bytes: Option<&'a [u8]>) -> Self {
        Self { content: bytes.map_or(Content::Null, Content::Exact), origin: Origin::Plain }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    Null,
    /// Valid JSON without a line break.
    Json(&'a [u8]),
    /// A string if the bytes are UTF-8, else base64.
    Exact(&'a [u8]),
    Base64(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin<'a> {
    Plain,
    Schema(&'a Provenance),
    /// Not decoded as asked, for this reason.
    Failed(&'a str),
}

/// The schema that decoded a field.
#[derive(Debug, Default, PartialEq)]
pub struct Provenance {
    /// The members of the line that tell of it, which are the same for many records.
    pub(super) notes: Vec<u8>,
    /// The Protobuf message's full name, or the Avro record's.
    pub type_name: Option<String>,
    /// Bytes that followed what the schema describes.
    pub trailing: Vec<u8>,
}

impl Provenance {
    pub fn describe(&mut self, side: Side, encoding: &str, id: Option<SchemaId>, type_name: Option<&str>) {
        let (side, out) = (side.name(), &mut self.notes);
        out.clear();
        write_note(side, "encoding", out);
        text::string(encoding, out);
        if let Some(id) = id {
            write_note(side, "schema_id", out);
            match id {
                SchemaId::Number(number) => text::integer(number, out),
                SchemaId::Guid(guid) => text::quoted(guid, out),
            }
        }
        if let Some(name) = type_name {
            write_note(side, "type", out);
            text::string(name, out);
        }
        self.type_name = type_name.map(str::to_owned);
    }
}

/// What only some options add to a record.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    pub window: Option<Window>,
    pub headers: Option<&'a HeaderValues>,
}

/// In epoch milliseconds. Each is `None` where the key does not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub start: Option<i64>,
    pub end: Option<i64>,
}

/// How a record names its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaId {
    Number(i32),
    Guid(Uuid),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Guid(guid) => guid.fmt(formatter),
        }
    }
}
