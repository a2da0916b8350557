//! A key or a value as the caller sees it.

use std::fmt;

use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Key,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field<'a> {
    pub content: Content<'a>,
    pub origin: Origin<'a>,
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
    /// Decoded with a schema from the registry.
    Schema {
        encoding: &'static str,
        id: &'a SchemaId,
    },
    /// Not decoded as asked, for this reason.
    Failed(&'a str),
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
