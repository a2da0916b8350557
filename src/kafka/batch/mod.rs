//! Record batches, as a fetch brings them: <https://kafka.apache.org/documentation/#recordbatch>.
//!
//! Splitting and checking a batch is cheap, and is the fetcher's. Unpacking it and reading its records is not.

mod codec;
mod legacy;
mod lz4_frame;
mod records;
#[cfg(test)]
pub(super) mod tests;

use bytes::{Buf, Bytes};

pub use self::records::{Entry, Progress, Records};

/// The base offset and the length, which the length does not count.
pub const PREFIX_BYTES: usize = 12;
const MAGIC_AT: usize = 16;
/// The checksum covers all from here on, so not the base offset, the length or the leader epoch.
const ATTRIBUTES_AT: usize = 21;
const RECORDS_AT: usize = 61;

const CODEC: u8 = 0b111;
const LOG_APPEND_TIME: u8 = 1 << 3;
const TRANSACTIONAL: u8 = 1 << 4;
const CONTROL: u8 = 1 << 5;

/// Why a batch cannot be read.
pub type Flaw = String;

#[derive(Clone, Debug)]
pub struct Batch {
    base_offset: i64,
    /// Compaction may have removed the record there, or all of them.
    pub last_offset: i64,
    base_timestamp: i64,
    max_timestamp: i64,
    producer_id: i64,
    count: i32,
    attributes: u8,
    /// Of format 0 or 1. `records` is then the whole message.
    is_legacy: bool,
    records: Bytes,
}

/// The offset and the whole length that the next batch claims, even if it is cut short.
pub fn announced(mut bytes: &[u8]) -> Option<(i64, usize)> {
    Some((bytes.try_get_i64().ok()?, PREFIX_BYTES + bytes.try_get_u32().ok()? as usize))
}

impl Batch {
    /// Takes the first batch off `bytes` and checks its sum. `None` if it is cut short, as a fetch's last may be.
    pub fn split(bytes: &mut Bytes) -> Result<Option<Self>, Flaw> {
        let Some((offset, length)) = announced(bytes).filter(|&(_, length)| length <= bytes.len()) else {
            return Ok(None);
        };
        // Beyond this, adding to an offset could overflow. No log comes near it.
        if !(0..1 << 62).contains(&offset) {
            return Err("its offset is impossible".into());
        }
        let mut whole = bytes.split_to(length);
        let (stated, computed, batch) = match whole.get(MAGIC_AT) {
            Some(2) if length >= RECORDS_AT => {
                let computed = crc_fast::crc32_iscsi(&whole[ATTRIBUTES_AT..]);
                whole.advance(MAGIC_AT + 1);
                (whole.get_u32(), computed, Self::of_format_2(offset, whole))
            }
            Some(0 | 1) if length > MAGIC_AT + 1 => {
                whole.advance(PREFIX_BYTES);
                (whole.get_u32(), crc_fast::crc32_iso_hdlc(&whole), legacy::batch(offset, whole))
            }
            _ => return Err("it is too short, or of an unknown format".into()),
        };
        if stated != computed || batch.last_offset < batch.base_offset {
            return Err("its checksum does not match".into());
        }
        Ok(Some(batch))
    }

    fn of_format_2(base_offset: i64, mut rest: Bytes) -> Self {
        let (attributes, last_offset) = (rest.get_u16() as u8, base_offset + i64::from(rest.get_i32()));
        let (base_timestamp, max_timestamp, producer_id) = (rest.get_i64(), rest.get_i64(), rest.get_i64());
        // The producer's epoch and sequence.
        rest.advance(6);
        let (count, is_legacy) = (rest.get_i32(), false);
        Self {
            base_offset,
            last_offset,
            base_timestamp,
            max_timestamp,
            producer_id,
            count,
            attributes,
            is_legacy,
            records: rest,
        }
    }

    /// A compressed message of the old formats tells only its last offset.
    pub fn base_offset(&self) -> Option<i64> {
        (!self.is_legacy || self.codec() == codec::NONE).then_some(self.base_offset)
    }

    /// The producer, if the batch is part of a transaction or ends one.
    pub fn transactional_producer(&self) -> Option<i64> {
        (self.attributes & TRANSACTIONAL != 0).then_some(self.producer_id)
    }

    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL != 0
    }

    pub fn is_abort_marker(&self) -> bool {
        // A marker's key is a version and a type, and the type of an abort is 0.
        self.is_control() && matches!(records::first_key(&self.records), Some([_, _, 0, 0, ..]))
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Its size, if `unpack` would work on it.
    pub fn packed_bytes(&self) -> Option<usize> {
        (self.codec() != codec::NONE && !self.is_legacy).then_some(self.records.len())
    }

    fn codec(&self) -> u8 {
        self.attributes & CODEC
    }
}

/// Unpacks batches into one buffer of `most` bytes, and returns how many it holds. From the first that does not
/// fit or is damaged they stay as they are, and `Records` unpacks them bit by bit or names the flaw.
pub fn unpack(batches: &mut [Batch], most: usize) -> usize {
    let (mut plain, mut spans) = (Vec::with_capacity(most), Vec::new());
    for batch in batches.iter().filter(|batch| batch.packed_bytes().is_some()) {
        let start = plain.len();
        if !codec::unpack_onto(batch.codec(), &batch.records, most, &mut plain) {
            break;
        }
        spans.push(start..plain.len());
    }
    let plain = Bytes::from(plain);
    for (batch, span) in batches.iter_mut().filter(|batch| batch.packed_bytes().is_some()).zip(spans) {
        (batch.records, batch.attributes) = (plain.slice(span), batch.attributes & !CODEC);
    }
    plain.len()
}
