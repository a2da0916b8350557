//! The values of one record's headers, where they are not shown as they are stored.

use std::ops::Range;

use super::{Content, Field, Origin};

#[derive(Default)]
pub struct HeaderValues {
    bytes: Vec<u8>,
    values: Vec<Value>,
}

struct Value {
    /// Makes the content of its bytes.
    kind: fn(&[u8]) -> Content<'_>,
    bytes: Range<usize>,
    error: Option<String>,
    is_hidden: bool,
}

impl HeaderValues {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.values.clear();
    }

    /// One that `is_hidden` is left out of the line, and a filter still sees it.
    pub fn push(&mut self, content: Content, error: Option<String>, is_hidden: bool) {
        let (kind, bytes): (fn(&[u8]) -> Content<'_>, _) = match content {
            Content::Null => (|_| Content::Null, &[][..]),
            Content::Json(bytes) => (|bytes| Content::Json(bytes), bytes),
            Content::Exact(bytes) => (|bytes| Content::Exact(bytes), bytes),
            Content::Base64(bytes) => (|bytes| Content::Base64(bytes), bytes),
        };
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.values.push(Value { kind, bytes: start..self.bytes.len(), error, is_hidden });
    }

    /// By the header's place in its record.
    pub fn get(&self, index: usize) -> Field<'_> {
        let Value { kind, bytes, error, .. } = &self.values[index];
        Field {
            content: kind(&self.bytes[bytes.clone()]),
            origin: error.as_deref().map_or(Origin::Plain, Origin::Failed),
        }
    }

    pub fn is_hidden(&self, index: usize) -> bool {
        self.values[index].is_hidden
    }
}
