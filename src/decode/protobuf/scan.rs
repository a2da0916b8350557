//! Splits a message into its fields, without looking inside them.

use std::ops::Range;

use super::{Kind, Message, Shape, Wire};
use crate::decode::wire::{Fault, Input, TRUNCATED, UNDEFINED_TYPE};

/// The `field` of an entry that the schema does not know. Its data spans the tag too.
const UNKNOWN: u32 = u32::MAX;

/// Entries held at once, at 16 bytes each.
const MOST_ENTRIES: usize = 2 << 20;

/// One occurrence of a field.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// An index into the message's fields.
    pub field: u32,
    pub is_packed: bool,
    pub data: Data,
}

/// A number, or the start and the length of some bytes of the payload. All zeros is every type's zero value.
#[derive(Clone, Copy, Default)]
pub struct Data(pub u64);

impl Data {
    fn spanning(start: usize, end: usize) -> Self {
        Self((start as u64) << 32 | (end - start) as u64)
    }

    fn span(self) -> Range<usize> {
        let start = (self.0 >> 32) as usize;
        start..start + self.0 as u32 as usize
    }

    #[inline]
    pub fn bytes(self, payload: &[u8]) -> Result<&[u8], Fault> {
        payload.get(self.span()).ok_or(TRUNCATED)
    }
}

/// Working memory that is kept from one record to the next.
#[derive(Default)]
pub struct Scratch {
    /// A stack: the entries of each open message, outermost first.
    pub(super) entries: Vec<Entry>,
    /// For each oneof, the field that was set last and its first entry since another one was.
    winners: Vec<(u32, usize)>,
    /// Fields that are unset write nothing, so the room for output does not bound the time spent on them.
    steps_left: usize,
}

impl Scratch {
    /// Returns the one entry that spans the payload.
    pub(super) fn start(&mut self, payload: &[u8]) -> Range<usize> {
        self.steps_left = (1 << 20) + 500 * payload.len();
        self.entries.clear();
        self.entries.push(Entry { data: Data::spanning(0, payload.len()), ..Entry::default() });
        0..1
    }

    /// Pushes the entries of the message whose parts are the entries `parts`, sorted by field.
    #[inline]
    pub(super) fn scan(
        &mut self,
        message: &Message,
        parts: Range<usize>,
        payload: &[u8],
    ) -> Result<Range<usize>, Fault> {
        self.steps_left =
            self.steps_left.checked_sub(message.fields.len()).ok_or("it has too many fields")?;
        let first = self.entries.len();
        for part in parts {
            let data = self.entries[part].data;
            let mut input = Input(data.bytes(payload)?);
            while !input.0.is_empty() {
                if self.entries.len() == MOST_ENTRIES {
                    return Err("it has too many fields");
                }
                self.entries.push(entry(message, &mut input, data.span().end)?);
            }
        }
        if message.oneofs > 0 {
            self.settle_oneofs(message, first);
        }
        let entries = &mut self.entries[first..];
        if !entries.is_sorted_by_key(|entry| entry.field) {
            entries.sort_by_key(|entry| entry.field);
        }
        Ok(first..self.entries.len())
    }

    /// Setting one member of a oneof clears the others.
    fn settle_oneofs(&mut self, message: &Message, first: usize) {
        let oneof = |entry: Entry| message.fields.get(entry.field as usize)?.oneof;
        self.winners.clear();
        self.winners.resize(message.oneofs, (UNKNOWN, 0));
        for (at, &entry) in self.entries.iter().enumerate().skip(first) {
            if let Some(oneof) = oneof(entry).filter(|&oneof| self.winners[oneof].0 != entry.field) {
                self.winners[oneof] = (entry.field, at);
            }
        }
        let mut kept = first;
        for at in first..self.entries.len() {
            if oneof(self.entries[at]).is_none_or(|oneof| at >= self.winners[oneof].1) {
                self.entries[kept] = self.entries[at];
                kept += 1;
            }
        }
        self.entries.truncate(kept);
    }

    /// Splits the entries of one field off the front of `entries`.
    #[inline]
    pub(super) fn take(&self, field: usize, entries: &mut Range<usize>) -> Range<usize> {
        let start = entries.start;
        while entries.start < entries.end && self.entries[entries.start].field as usize == field {
            entries.start += 1;
        }
        start..entries.start
    }

    /// What a single field holds: its last entry, or its zero value.
    #[inline]
    pub(super) fn last(&self, mut entries: Range<usize>) -> Data {
        entries.next_back().map_or(Data(0), |last| self.entries[last].data)
    }
}

/// Reads one field. `end` is where `input` ends in the payload.
#[inline(always)]
fn entry(message: &Message, input: &mut Input, end: usize) -> Result<Entry, Fault> {
    let here = |input: &Input| end - input.0.len();
    let start = here(input);
    let (number, wire) = tag(input)?;
    let data = match wire {
        Wire::Delimited => {
            let length = delimited(input)?.len();
            Data::spanning(here(input) - length, here(input))
        }
        Wire::Group => Data::spanning(here(input), end - skip_group(input, number)?),
        _ => number_of(wire, input)?,
    };
    let fields = &message.fields;
    let dense =
        Some(number as usize - 1).filter(|&index| fields.get(index).is_some_and(|at| at.number == number));
    let unknown = Entry { field: UNKNOWN, is_packed: false, data: Data::spanning(start, here(input)) };
    let Some(index) = dense.or_else(|| fields.binary_search_by_key(&number, |field| field.number).ok())
    else {
        return Ok(unknown);
    };
    let field = &fields[index];
    let is_packed = wire != field.wire;
    // To Google's parsers, a field with another wire type than in the schema is an unknown one.
    if is_packed && (wire != Wire::Delimited || field.shape != Shape::List || field.wire == Wire::Group) {
        return if field.kind == Kind::Undefined { Err(UNDEFINED_TYPE) } else { Ok(unknown) };
    }
    Ok(Entry { field: index as u32, is_packed, data })
}

#[inline(always)]
fn tag(input: &mut Input) -> Result<(u32, Wire), Fault> {
    const WIRES: [Wire; 6] =
        [Wire::Varint, Wire::Fixed64, Wire::Delimited, Wire::Group, Wire::GroupEnd, Wire::Fixed32];
    let tag = input.varint()?;
    match (u32::try_from(tag >> 3), WIRES.get(tag as usize & 7)) {
        (Ok(number @ 1..), Some(&wire)) => Ok((number, wire)),
        _ => Err("a field's tag is not valid"),
    }
}

#[inline(always)]
fn delimited<'a>(input: &mut Input<'a>) -> Result<&'a [u8], Fault> {
    let length = input.varint()?;
    input.take(length)
}

#[inline(always)]
pub(super) fn number_of(wire: Wire, input: &mut Input) -> Result<Data, Fault> {
    Ok(Data(match wire {
        Wire::Varint => input.varint()?,
        Wire::Fixed64 => u64::from_le_bytes(input.array()?),
        Wire::Fixed32 => u32::from_le_bytes(input.array()?).into(),
        _ => return Err("a group ends that was not begun"),
    }))
}

/// Reads past the group's end tag, and returns how many bytes were left before that tag.
fn skip_group(input: &mut Input, group: u32) -> Result<usize, Fault> {
    let mut depth = 0_usize;
    loop {
        let left = input.0.len();
        match tag(input)? {
            (number, Wire::GroupEnd) if depth == 0 && number == group => return Ok(left),
            (_, Wire::GroupEnd) if depth > 0 => depth -= 1,
            (_, Wire::Group) => depth += 1,
            (_, Wire::Delimited) => _ = delimited(input)?,
            (_, wire) => _ = number_of(wire, input)?,
        }
    }
}
