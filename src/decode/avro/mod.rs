//! Avro, written straight to JSON by the writer's schema, with no tree of values between.

mod parse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use jiff::SignedDuration;
use uuid::Uuid;

use super::logical::{self, Clock};
use super::wire::{Fault, Input, Room, UNDEFINED_TYPE};
use crate::encode::text::{self, Snippet};

/// A schema's types, which refer to each other by index because they may form cycles.
#[derive(Debug)]
pub struct Avro {
    types: Vec<Type>,
    pub root: usize,
    /// Of the records.
    names: HashMap<usize, String>,
    /// Why some type is not known.
    pub gap: Option<String>,
}

#[derive(Debug)]
enum Type {
    Undefined,
    Null,
    Boolean,
    Integer,
    Float,
    Double,
    String,
    /// `bytes`, or a `fixed` of this size.
    Binary(Option<u64>, Meaning),
    /// A count of days, or of the fractions of a second that have this many digits.
    Time(Clock, u8),
    Enum(Vec<Snippet>),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Record(Vec<(Snippet, usize)>),
}

#[derive(Clone, Copy, Debug)]
enum Meaning {
    Opaque,
    Decimal {
        scale: i64,
    },
    /// A decimal that carries its own scale.
    BigDecimal,
    Uuid,
    Duration,
}

impl Avro {
    /// Returns the type of the whole value, and the bytes that follow it.
    pub fn decode<'a>(
        &self,
        root: usize,
        payload: &'a [u8],
        out: &mut Vec<u8>,
    ) -> Result<(usize, &'a [u8]), Fault> {
        let mut input = Input(payload);
        let whole = match &self.types[root] {
            // Confluent's serializers leave out the length when the whole schema is `bytes`, whatever they mean.
            Type::Binary(None, meaning) => return binary(payload, *meaning, out).map(|()| (root, &[][..])),
            Type::Union(branches) => choose(branches, &mut input.clone())?.copied(),
            _ => None,
        };
        self.value(root, &mut input, Room::for_payload(payload), out)?;
        Ok((whole.unwrap_or(root), input.0))
    }

    /// A record's full name.
    pub fn name_of(&self, index: usize) -> Option<&str> {
        self.names.get(&index).map(String::as_str)
    }

    /// The records that a file lists, which reads as their union too.
    pub fn listed(&self) -> Vec<&str> {
        let Type::Union(branches) = &self.types[self.root] else { return Vec::new() };
        branches.iter().filter_map(|&branch| self.name_of(branch)).collect()
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.types[self.root], Type::Undefined)
    }

    pub fn records(&self) -> impl Iterator<Item = (&str, usize)> {
        self.names.iter().map(|(&index, name)| (name.as_str(), index))
    }

    #[inline(always)]
    fn value(&self, index: usize, input: &mut Input, room: Room, out: &mut Vec<u8>) -> Result<(), Fault> {
        let mut kind = &self.types[index];
        if let Type::Union(branches) = kind {
            kind = &self.types[*choose(branches, input)?.ok_or("a union has no such branch")?];
        }
        match kind {
            Type::Null => out.extend_from_slice(b"null"),
            Type::Boolean => text::boolean(input.array()? == [1], out),
            Type::Integer => text::integer(input.signed()?, out),
            Type::Float => text::float(f32::from_le_bytes(input.array()?), out),
            Type::Double => text::float(f64::from_le_bytes(input.array()?), out),
            Type::String => string(input, out)?,
            Type::Binary(Some(size), meaning) => binary(input.take(*size)?, *meaning, out)?,
            Type::Binary(None, meaning) => binary(bytes(input)?, *meaning, out)?,
            Type::Time(clock, digits) => time(*clock, *digits, input.signed()?, out),
            Type::Enum(symbols) => choose(symbols, input)?.ok_or("an enum has no such symbol")?.write(out),
            Type::Array(item) => self.collection(*item, *b"[]", input, room.inner()?, out)?,
            Type::Map(item) => self.collection(*item, *b"{}", input, room.inner()?, out)?,
            Type::Record(fields) => self.record(fields, input, room.inner()?, out)?,
            Type::Undefined => return Err(UNDEFINED_TYPE),
            Type::Union(_) => return Err("a union lies directly in another"),
        }
        room.holds(out)
    }

    fn record(
        &self,
        fields: &[(Snippet, usize)],
        input: &mut Input,
        room: Room,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        out.push(b'{');
        for (name, index) in fields {
            name.write(out);
            self.value(*index, input, room, out)?;
            out.push(b',');
        }
        text::close(b'}', out);
        Ok(())
    }

    fn collection(
        &self,
        item: usize,
        [open, close]: [u8; 2],
        input: &mut Input,
        room: Room,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        out.push(open);
        loop {
            let count = input.signed()?;
            if count == 0 {
                break;
            } else if count < 0 {
                let _block_size = input.signed()?;
            }
            for _ in 0..count.unsigned_abs() {
                if open == b'{' {
                    string(input, out)?;
                    out.push(b':');
                }
                self.value(item, input, room, out)?;
                out.push(b',');
            }
        }
        text::close(close, out);
        Ok(())
    }
}

#[inline]
fn choose<'a, T>(choices: &'a [T], input: &mut Input) -> Result<Option<&'a T>, Fault> {
    Ok(usize::try_from(input.signed()?).ok().and_then(|index| choices.get(index)))
}

#[inline]
fn bytes<'a>(input: &mut Input<'a>) -> Result<&'a [u8], Fault> {
    let length = input.signed()?;
    input.take(length.try_into().map_err(|_| "a length is negative")?)
}

#[inline(always)]
fn string(input: &mut Input, out: &mut Vec<u8>) -> Result<(), Fault> {
    bytes(input).map(|bytes| text::lossy(bytes, out))
}

fn binary(content: &[u8], meaning: Meaning, out: &mut Vec<u8>) -> Result<(), Fault> {
    let mut input = Input(content);
    match meaning {
        Meaning::Opaque => text::base64(content, out),
        Meaning::Decimal { scale } => logical::decimal(content, scale, out)?,
        Meaning::BigDecimal => logical::decimal(bytes(&mut input)?, input.signed()?, out)?,
        Meaning::Uuid => text::quoted(Uuid::from_bytes(input.array()?), out),
        Meaning::Duration => {
            for name in [r#"{"months":"#, r#","days":"#, r#","milliseconds":"#] {
                out.extend_from_slice(name.as_bytes());
                text::integer(u32::from_le_bytes(input.array()?), out);
            }
            out.push(b'}');
        }
    }
    Ok(())
}

/// A count that names no time in the calendar, such as a sentinel, stays a number.
fn time(clock: Clock, digits: u8, count: i64, out: &mut Vec<u8>) {
    let since = match (clock, digits) {
        (Clock::Date, _) => SignedDuration::from_secs(count.saturating_mul(24 * 60 * 60)),
        (_, 3) => SignedDuration::from_millis(count),
        (_, 6) => SignedDuration::from_micros(count),
        _ => SignedDuration::from_nanos(count),
    };
    if !logical::time(clock, since, digits, out) {
        text::integer(count, out);
    }
}
