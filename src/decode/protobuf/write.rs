//! Writes scanned messages as JSON. A `Range` here is a run of entries on the scratch stack.

use std::ops::Range;

use super::scan::{Data, Scratch, number_of};
use super::{Field, Form, Kind, Message, Protobuf, Shape};
use crate::decode::wire::{Fault, Input, NOT_UTF8, Room, UNDEFINED_TYPE};
use crate::encode::text;
use crate::varint::zigzag;

pub struct Writer<'a> {
    pub schema: &'a Protobuf,
    pub payload: &'a [u8],
    pub scratch: &'a mut Scratch,
    pub out: &'a mut Vec<u8>,
}

impl Writer<'_> {
    /// A message that occurs in several `parts` is their merger.
    pub fn message(&mut self, index: usize, parts: Range<usize>, room: Room) -> Result<(), Fault> {
        let (message, room) = (&self.schema.messages[index], room.inner()?);
        let entries = self.scratch.scan(message, parts, self.payload)?;
        if message.form == Form::Object || !self.well_known(message, entries.clone(), room)? {
            self.out.push(b'{');
            self.members(message, entries.clone(), room)?;
            text::close(b'}', self.out);
        }
        self.scratch.entries.truncate(entries.start);
        room.holds(self.out)
    }

    /// Each member ends in a comma.
    #[inline]
    pub fn members(&mut self, message: &Message, mut entries: Range<usize>, room: Room) -> Result<(), Fault> {
        for (index, field) in message.fields.iter().enumerate() {
            let own = self.scratch.take(index, &mut entries);
            if field.shape != Shape::Optional || !own.is_empty() {
                field.name.write(self.out);
                self.field(field, own, room)?;
                self.out.push(b',');
            }
        }
        if !entries.is_empty() {
            let mut unknown = Vec::new();
            for entry in &self.scratch.entries[entries] {
                unknown.extend_from_slice(entry.data.bytes(self.payload)?);
            }
            self.out.extend_from_slice(br#""@unknown":"#);
            text::base64(&unknown, self.out);
            self.out.push(b',');
        }
        Ok(())
    }

    #[inline(always)]
    pub fn field(&mut self, field: &Field, entries: Range<usize>, room: Room) -> Result<(), Fault> {
        match (field.shape, field.kind) {
            (Shape::Map, Kind::Message(pair)) => {
                self.map(&self.schema.messages[pair], entries, room.inner()?)
            }
            (Shape::List, _) => self.list(field, entries, room.inner()?),
            _ => self.single(field.kind, entries, room),
        }
    }

    fn list(&mut self, field: &Field, entries: Range<usize>, room: Room) -> Result<(), Fault> {
        self.out.push(b'[');
        for at in entries {
            let entry = self.scratch.entries[at];
            if entry.is_packed {
                let mut packed = Input(entry.data.bytes(self.payload)?);
                while !packed.0.is_empty() {
                    self.scalar(field.kind, number_of(field.wire, &mut packed)?)?;
                    self.out.push(b',');
                    room.holds(self.out)?;
                }
            } else {
                self.single(field.kind, at..at + 1, room)?;
                self.out.push(b',');
                room.holds(self.out)?;
            }
        }
        text::close(b']', self.out);
        Ok(())
    }

    fn map(&mut self, pair: &Message, entries: Range<usize>, room: Room) -> Result<(), Fault> {
        let [key, value] = [0, 1].map(|index| pair.fields[index].kind);
        let quote: &[u8] = if matches!(key, Kind::String | Kind::UnverifiedString) { b"" } else { b"\"" };
        self.out.push(b'{');
        for at in entries {
            let mut inner = self.scratch.scan(pair, at..at + 1, self.payload)?;
            let [keys, values] = [0, 1].map(|index| self.scratch.take(index, &mut inner));
            self.out.extend_from_slice(quote);
            self.single(key, keys.clone(), room)?;
            self.out.extend_from_slice(quote);
            self.out.push(b':');
            self.single(value, values, room)?;
            self.out.push(b',');
            self.scratch.entries.truncate(keys.start);
            room.holds(self.out)?;
        }
        text::close(b'}', self.out);
        Ok(())
    }

    #[inline(always)]
    fn single(&mut self, kind: Kind, entries: Range<usize>, room: Room) -> Result<(), Fault> {
        match kind {
            Kind::Message(index) => self.message(index, entries, room),
            _ => self.scalar(kind, self.scratch.last(entries)),
        }
    }

    #[inline(always)]
    pub fn scalar(&mut self, kind: Kind, data: Data) -> Result<(), Fault> {
        let (bits, out) = (data.0, &mut *self.out);
        match kind {
            Kind::Int32 => text::integer(bits as i32, out),
            Kind::Int64 => text::integer(bits.cast_signed(), out),
            Kind::Unsigned32 => text::integer(bits as u32, out),
            Kind::Unsigned64 => text::integer(bits, out),
            Kind::Zigzag32 => text::integer(zigzag((bits as u32).into()), out),
            Kind::Zigzag64 => text::integer(zigzag(bits), out),
            Kind::Float => text::float(f32::from_bits(bits as u32), out),
            Kind::Double => text::float(f64::from_bits(bits), out),
            Kind::Bool => text::boolean(bits != 0, out),
            Kind::String if text::utf8(data.bytes(self.payload)?, out) => {}
            Kind::String => return Err(NOT_UTF8),
            Kind::UnverifiedString => text::lossy(data.bytes(self.payload)?, out),
            Kind::Undefined => return Err(UNDEFINED_TYPE),
            Kind::Bytes => text::base64(data.bytes(self.payload)?, out),
            Kind::Null => out.extend_from_slice(b"null"),
            Kind::Enum(index) => {
                let values = &self.schema.enums[index];
                match values.binary_search_by_key(&(bits as i32), |(number, _)| *number) {
                    Ok(known) => values[known].1.write(out),
                    Err(_) => text::integer(bits as i32, out),
                }
            }
            Kind::Message(_) => return Err("a message stands where a scalar belongs"),
        }
        Ok(())
    }
}
