//! Kafka's record batch (format 2), from its attributes on: the part that its checksum covers.

mod codec;
mod lz4_frame;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::ops::ControlFlow;

pub use self::codec::GZIP;
use crate::domain::partition::TopicPartition;
use crate::domain::record::{Header, Record};
use crate::varint;

/// Attributes 2, last offset delta 4, base and highest timestamp 8 each, producer 14, record count 4.
pub const HEAD_BYTES: usize = 40;
const CODEC: u8 = 0b111;
const LOG_APPEND_TIME: u8 = 1 << 3;
const CONTROL: u8 = 1 << 5;
/// A compressed batch is unpacked this much at a time, so its size does not matter, only that of a record.
const WINDOW: u64 = 256 << 10;
/// The most that is unpacked ahead of the reader for one batch: what a producer's largest usually is.
const LARGEST_EXPANDED: usize = 1 << 20;

type Head = [u8; HEAD_BYTES];
/// Why a batch cannot be read.
pub type Flaw = String;

pub fn is_control(head: &Head) -> bool {
    head[1] & CONTROL != 0
}

pub fn is_compressed(head: &Head) -> bool {
    head[1] & CODEC != 0
}

/// Whether the batch is one record, uncompressed and without headers.
pub fn is_one_bare_record(head: &Head, mut records: &[u8]) -> bool {
    let mut headers = || {
        let fields = &mut sized(&mut records)??.get(1..)?;
        let _deltas = [varint::signed(fields)?, varint::signed(fields)?];
        let _key_and_value = [sized(fields)?, sized(fields)?];
        varint::signed(fields)
    };
    count(head) == 1 && !is_compressed(head) && headers() == Some(0)
}

fn count(head: &Head) -> i32 {
    i32::from_be_bytes(field(head, 36))
}

pub fn with_codec(mut head: Head, codec: u8) -> Head {
    head[1] = head[1] & !CODEC | codec;
    head
}

/// Unpacks a compressed batch into `plain` if it fits in `most` bytes, and returns its head as it then is.
pub fn expand(head: &Head, records: &[u8], most: usize, plain: &mut Vec<u8>) -> Option<Head> {
    let most = most.min(LARGEST_EXPANDED);
    (is_compressed(head) && most > 0 && codec::unpack_whole(head[1] & CODEC, records, most, plain))
        .then(|| with_codec(*head, 0))
}

/// Writes all that precedes the value in a record at the batch's last offset, with this key and no headers.
pub fn carrier_start(head: &Head, key: &[u8], value_bytes: usize, start: &mut Vec<u8>) {
    start.clear();
    // Attributes and timestamp delta.
    start.extend_from_slice(&[0, 0]);
    varint::write_signed(i32::from_be_bytes(field(head, 2)).into(), start);
    varint::write_signed(key.len() as i64, start);
    start.extend_from_slice(key);
    varint::write_signed(value_bytes as i64, start);
    // The record's length goes in front.
    let fields = start.len();
    varint::write_signed((fields + value_bytes) as i64, start);
    start.rotate_left(fields);
}

fn field<const N: usize>(head: &Head, at: usize) -> [u8; N] {
    std::array::from_fn(|index| head[at + index])
}

/// Visits the records of a batch in order, until `visit` breaks.
pub fn read<B>(
    batch: &[u8],
    last_offset: i64,
    of: &TopicPartition,
    mut visit: impl FnMut(&Record) -> ControlFlow<B>,
) -> Result<ControlFlow<B>, Flaw> {
    let (head, mut records) = batch.split_first_chunk::<HEAD_BYTES>().ok_or("its head is cut short")?;
    let stamp = |at| i64::from_be_bytes(field(head, at));
    let mut reader = RecordReader {
        of,
        offsets: last_offset - i64::from(i32::from_be_bytes(field(head, 2)))..=last_offset,
        base_timestamp: stamp(6),
        append_time: (head[1] & LOG_APPEND_TIME != 0).then(|| stamp(14)),
        left: count(head),
    };
    let mut window = Vec::new();
    if is_compressed(head) {
        let mut unpacking = codec::unpack(head[1] & CODEC, records)?;
        while (&mut unpacking).take(WINDOW).read_to_end(&mut window).map_err(|error| error.to_string())? > 0 {
            let mut unread = &window[..];
            if let done @ ControlFlow::Break(_) = reader.whole_records(&mut unread, &mut visit)? {
                return Ok(done);
            }
            window.drain(..window.len() - unread.len());
        }
        records = &window;
    }
    match reader.whole_records(&mut records, &mut visit)? {
        ControlFlow::Continue(()) if !records.is_empty() || reader.left != 0 => {
            Err("its records do not match its head".into())
        }
        outcome => Ok(outcome),
    }
}

struct RecordReader<'a> {
    of: &'a TopicPartition,
    offsets: std::ops::RangeInclusive<i64>,
    base_timestamp: i64,
    /// The broker's stamp, which then stands for every record's own.
    append_time: Option<i64>,
    left: i32,
}

impl RecordReader<'_> {
    /// Leaves in `bytes` the start of a record that is not all there.
    #[inline]
    fn whole_records<B>(
        &mut self,
        bytes: &mut &[u8],
        visit: &mut impl FnMut(&Record) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, Flaw> {
        let mut headers = Vec::new();
        loop {
            let mut rest = *bytes;
            let Some(Some(fields)) = sized(&mut rest) else { return Ok(ControlFlow::Continue(())) };
            let record = self.record(fields, &mut headers).ok_or("a record is malformed")?;
            if let done @ ControlFlow::Break(_) = visit(&record) {
                return Ok(done);
            }
            (*bytes, self.left) = (rest, self.left.saturating_sub(1));
        }
    }

    #[inline(always)]
    fn record<'r, 'b: 'r>(
        &'r self,
        mut fields: &'b [u8],
        headers: &'r mut Vec<Header<'b>>,
    ) -> Option<Record<'r>> {
        let fields = &mut fields;
        fields.split_off_first()?;
        let own_time = self.base_timestamp.wrapping_add(varint::signed(fields)?);
        let offset = self
            .offsets
            .start()
            .checked_add(varint::signed(fields)?)
            .filter(|it| self.offsets.contains(it))?;
        let (key, value) = (sized(fields)?, sized(fields)?);
        headers.clear();
        for _ in 0..varint::signed(fields)? {
            headers.push(Header { name: sized(fields)?.unwrap_or_default(), value: sized(fields)? });
        }
        let timestamp = Some(self.append_time.unwrap_or(own_time)).filter(|&stamp| stamp >= 0);
        Some(Record {
            topic: &self.of.topic,
            partition: self.of.partition,
            offset,
            timestamp,
            key,
            value,
            headers,
        })
    }
}

/// Bytes after their length; a negative length is null.
#[inline(always)]
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(varint::signed(bytes)?) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}
