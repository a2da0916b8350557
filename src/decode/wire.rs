//! What the binary formats share: reading bytes, and the limits on what they may turn into.

use super::json::MAX_DEPTH;
use crate::varint;

/// Why a payload does not fit its schema, as the end of a sentence.
pub type Fault = &'static str;

pub const TRUNCATED: Fault = "it ends too early";
pub const UNDEFINED_TYPE: Fault = "it holds a type that the schema does not define";
pub const NOT_UTF8: Fault = "a string is not UTF-8";

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, length: u64) -> Result<&'a [u8], Fault> {
        usize::try_from(length).ok().and_then(|length| self.0.split_off(..length)).ok_or(TRUNCATED)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (array, rest) = self.0.split_first_chunk().ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Fault> {
        let length = self.0.len();
        varint::unsigned(&mut self.0).ok_or(if length < 10 {
            TRUNCATED
        } else {
            "a number has more than 64 bits"
        })
    }

    #[inline]
    pub fn signed(&mut self) -> Result<i64, Fault> {
        self.varint().map(varint::zigzag)
    }
}

/// How deep and how long the JSON of one payload may get. A few bytes can claim billions of empty items, and
/// every step of a decoder writes something, so this bounds time as well.
#[derive(Clone, Copy)]
pub struct Room {
    depth: usize,
    length: usize,
}

impl Room {
    pub fn for_payload(payload: &[u8]) -> Self {
        // A leaf may open one more level, as Avro's duration does.
        Self { depth: MAX_DEPTH - 1, length: ((1 << 20) + 100 * payload.len()).min(64 << 20) }
    }

    /// The room inside one more array or object.
    #[inline]
    pub fn inner(self) -> Result<Self, Fault> {
        Ok(Self { depth: self.depth.checked_sub(1).ok_or("it is nested too deeply")?, ..self })
    }

    #[inline]
    pub fn holds(self, out: &[u8]) -> Result<(), Fault> {
        if out.len() > self.length { Err("it would grow too large as JSON") } else { Ok(()) }
    }
}
