//! Protobuf, written straight to JSON. Fields may come in any order and more than once, so a message is first
//! scanned into entries, which are then written in the order of their numbers.

mod builtin;
mod compile;
mod descriptor;
mod names;
mod parse;
mod scan;
#[cfg(test)]
mod tests;
mod well_known;
mod write;

use std::collections::HashMap;

pub use scan::Scratch;

use super::wire::{Fault, Input, Room};
use crate::encode::text::Snippet;

/// Every message type of a file and of its imports. They refer to each other by index.
#[derive(Debug)]
pub struct Protobuf {
    messages: Vec<Message>,
    enums: Vec<Enum>,
    by_name: HashMap<Box<str>, usize>,
    top_level: Vec<usize>,
    /// Why some field's type is not known.
    pub gap: Option<String>,
}

#[derive(Debug)]
struct Message {
    name: Box<str>,
    /// By number.
    fields: Vec<Field>,
    oneofs: usize,
    form: Form,
    /// The types inside it, as a record's path counts them.
    nested: Vec<usize>,
}

#[derive(Debug)]
struct Field {
    number: u32,
    name: Snippet,
    kind: Kind,
    wire: Wire,
    shape: Shape,
    oneof: Option<usize>,
}

/// Sorted by number.
type Enum = Vec<(i32, Snippet)>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Int32,
    Int64,
    Unsigned32,
    Unsigned64,
    Zigzag32,
    Zigzag64,
    Float,
    Double,
    Bool,
    String,
    /// Before proto3, writers did not have to check that it is UTF-8.
    UnverifiedString,
    Bytes,
    Null,
    Enum(usize),
    Message(usize),
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Wire {
    Varint,
    Fixed64,
    Delimited,
    Group,
    GroupEnd,
    Fixed32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// Absent means its zero value.
    Implicit,
    /// Absent means unset.
    Optional,
    List,
    Map,
}

/// How a message is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Object,
    /// As its only field.
    Wrapper,
    /// As whichever field is set.
    Value,
    Timestamp,
    Duration,
    FieldMask,
    Any,
    Decimal,
}

impl Protobuf {
    /// Reads the path to a message type: a count and that many indexes. No indexes mean the first type.
    pub fn message_at(&self, path: &mut Input) -> Result<usize, Fault> {
        const NO_SUCH_TYPE: Fault = "its message indexes name no type";
        let mut message = self.top_level.first();
        let mut choices = &self.top_level;
        for _ in 0..u64::try_from(path.signed()?).map_err(|_| NO_SUCH_TYPE)? {
            message = usize::try_from(path.signed()?).ok().and_then(|index| choices.get(index));
            choices = &self.messages[*message.ok_or(NO_SUCH_TYPE)?].nested;
        }
        message.copied().ok_or(NO_SUCH_TYPE)
    }

    pub fn name_of(&self, message: usize) -> &str {
        &self.messages[message].name
    }

    pub fn types(&self) -> impl Iterator<Item = (&str, usize)> {
        self.by_name.iter().map(|(name, &index)| (&**name, index))
    }

    pub fn top_level(&self) -> &[usize] {
        &self.top_level
    }

    pub fn decode(
        &self,
        message: usize,
        payload: &[u8],
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        let whole = scratch.start(payload);
        write::Writer { schema: self, payload, scratch, out }.message(
            message,
            whole,
            Room::for_payload(payload),
        )
    }
}
