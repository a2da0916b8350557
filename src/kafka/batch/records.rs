//! Reading a batch's records. It can stop after any one and go on later, and holds at most one large record.

use std::io::Read;
use std::ops::ControlFlow;

use super::{Batch, Flaw, LOG_APPEND_TIME, codec, legacy};
use crate::domain::partition::TopicPartition;
use crate::domain::record::{Header, Record};
use crate::domain::topic::OffsetAndTimestamp;
use crate::varint;

/// A compressed batch is unpacked this much at a time, so its size does not matter, only that of a record.
pub(super) const WINDOW: usize = 256 << 10;
/// A record's attributes and two deltas take at most this much.
const LONGEST_STAMP: usize = 21;

pub enum Entry<'a> {
    Record(&'a Record<'a>),
    /// Longer than the limit, so only its start was read.
    Oversize(OffsetAndTimestamp),
}

pub enum Progress<B> {
    /// The entry that the visitor broke on comes again at the next call.
    Broke(B),
    /// A window's worth has been unpacked.
    More,
    Ended,
}

pub struct Records {
    batch: Batch,
    /// For a compressed batch: what unpacks it, and its bytes that are unpacked and not yet passed.
    unpacking: Option<(Box<dyn Read + Send>, Vec<u8>)>,
    /// The next record's place in the batch or the window. Within an oversize one, it lies past the window's end.
    at: usize,
    left: i32,
}

impl Records {
    /// A compressed message of the old formats is unpacked whole, up to `most` bytes.
    pub fn open(batch: Batch, most: usize) -> Result<Self, Flaw> {
        let batch = if batch.is_legacy { legacy::converted(&batch, most)? } else { batch };
        let unpacking = batch.packed_bytes().map(|_| codec::unpack(batch.codec(), batch.records.clone()));
        let unpacking = unpacking.transpose()?.map(|source| (source, Vec::new()));
        Ok(Self { left: batch.count, batch, unpacking, at: 0 })
    }

    pub fn last_offset(&self) -> i64 {
        self.batch.last_offset
    }

    /// Visits the next entries in order. A record of more than `most` bytes is never held.
    #[inline]
    pub fn visit<B>(
        &mut self,
        of: &TopicPartition,
        most: usize,
        mut visit: impl FnMut(Entry) -> ControlFlow<B>,
    ) -> Result<Progress<B>, Flaw> {
        let bytes = self.unpacking.as_ref().map_or(&self.batch.records[..], |(_, window)| window);
        let (mut headers, mut wanted) = (Vec::new(), 0);
        loop {
            let mut rest = bytes.get(self.at..).unwrap_or_default();
            let Some(length) = varint::signed(&mut rest) else { break };
            let length = u32::try_from(length).ok().filter(|&length| length > 0).ok_or(MALFORMED)? as usize;
            let flow = match rest.get(..length) {
                Some(fields) if length <= most => {
                    visit(Entry::Record(&self.batch.record(fields, of, &mut headers).ok_or(MALFORMED)?))
                }
                _ if length > most && rest.len() >= length.min(LONGEST_STAMP) => {
                    visit(Entry::Oversize(self.batch.stamp(&mut &rest[..]).ok_or(MALFORMED)?))
                }
                _ => {
                    wanted = length.min(most);
                    break;
                }
            };
            if let ControlFlow::Break(reason) = flow {
                return Ok(Progress::Broke(reason));
            }
            (self.at, self.left) = (bytes.len() - rest.len() + length, self.left.saturating_sub(1));
        }
        let is_whole = self.at == bytes.len() && self.left == 0;
        match self.unpack_more(wanted)? {
            true => Ok(Progress::More),
            false if is_whole => Ok(Progress::Ended),
            false => Err("its records do not match its head".into()),
        }
    }

    /// Returns whether there was more. `wanted` is the length of the record that is under way.
    fn unpack_more(&mut self, wanted: usize) -> Result<bool, Flaw> {
        let Some((source, window)) = &mut self.unpacking else { return Ok(false) };
        let passed = self.at.min(window.len());
        window.drain(..passed);
        self.at -= passed;
        // Only a length that cannot be read leaves so much behind with nothing wanted.
        if window.len() > wanted + 2 * LONGEST_STAMP {
            return Err(MALFORMED.into());
        }
        if wanted > WINDOW {
            window.reserve_exact((wanted + WINDOW).saturating_sub(window.len()));
        }
        Ok(source.take(WINDOW as u64).read_to_end(window).map_err(|error| error.to_string())? > 0)
    }
}

const MALFORMED: &str = "a record is malformed";

impl Batch {
    #[inline(always)]
    fn stamp(&self, fields: &mut &[u8]) -> Option<OffsetAndTimestamp> {
        fields.split_off_first()?;
        let own_time = self.base_timestamp.wrapping_add(varint::signed(fields)?);
        let offset = self.base_offset.checked_add(varint::signed(fields)?)?;
        // The broker's stamp, where there is one, stands for every record's own.
        let time = if self.attributes & LOG_APPEND_TIME == 0 { own_time } else { self.max_timestamp };
        let stamp = OffsetAndTimestamp { offset, timestamp: (time >= 0).then_some(time) };
        (self.base_offset..=self.last_offset).contains(&offset).then_some(stamp)
    }

    #[inline(always)]
    fn record<'r, 'b: 'r>(
        &self,
        mut fields: &'b [u8],
        of: &'r TopicPartition,
        headers: &'r mut Vec<Header<'b>>,
    ) -> Option<Record<'r>> {
        let fields = &mut fields;
        let OffsetAndTimestamp { offset, timestamp } = self.stamp(fields)?;
        let (key, value) = (sized(fields)?, sized(fields)?);
        headers.clear();
        for _ in 0..varint::signed(fields)? {
            headers.push(Header { name: sized(fields)?.unwrap_or_default(), value: sized(fields)? });
        }
        Some(Record { topic: &of.topic, partition: of.partition, offset, timestamp, key, value, headers })
    }
}

pub(super) fn first_key(mut records: &[u8]) -> Option<&[u8]> {
    let fields = &mut sized(&mut records)??.get(1..)?;
    let _deltas = [varint::signed(fields)?, varint::signed(fields)?];
    sized(fields)?
}

/// Bytes after their length; a negative length is null.
#[inline(always)]
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(varint::signed(bytes)?) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

/// The reverse of `sized`.
pub(super) fn write_sized(bytes: Option<&[u8]>, out: &mut Vec<u8>) {
    varint::write_signed(bytes.map_or(-1, |bytes| bytes.len() as i64), out);
    out.extend_from_slice(bytes.unwrap_or_default());
}
