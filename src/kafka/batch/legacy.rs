//! Messages of formats 0 and 1, from before Kafka 0.11. Brokers no longer take them, but serve what their logs
//! hold. Each is rewritten as a batch of format 2, so there is one reader of records.

use std::io::Read;

use bytes::{Buf, Bytes};

use super::records::write_sized;
use super::{Batch, CODEC, Flaw, LOG_APPEND_TIME, codec};
use crate::varint;

const MALFORMED: &str = "a message is malformed";

/// `message` begins with its format and attributes.
pub fn batch(offset: i64, message: Bytes) -> Batch {
    Batch {
        base_offset: offset,
        last_offset: offset,
        base_timestamp: 0,
        max_timestamp: 0,
        producer_id: -1,
        count: 1,
        attributes: message[1] & (CODEC | LOG_APPEND_TIME),
        is_legacy: true,
        records: message,
    }
}

struct Message {
    offset: i64,
    /// Format 0 has none.
    timestamp: Option<i64>,
    key: Option<Bytes>,
    value: Option<Bytes>,
}

pub fn converted(batch: &Batch, most: usize) -> Result<Batch, Flaw> {
    let outer = message(batch).ok_or(MALFORMED)?;
    let max_timestamp = outer.timestamp.unwrap_or(-1);
    let messages = if batch.codec() == codec::NONE { vec![outer] } else { unwrapped(batch, outer, most)? };
    let base_offset = messages.first().ok_or("a compressed message holds none")?.offset;
    let (mut records, mut fields) = (Vec::new(), Vec::new());
    for message in &messages {
        fields.clear();
        fields.push(0);
        varint::write_signed(message.timestamp.unwrap_or(-1), &mut fields);
        varint::write_signed(message.offset - base_offset, &mut fields);
        write_sized(message.key.as_deref(), &mut fields);
        write_sized(message.value.as_deref(), &mut fields);
        // No headers.
        fields.push(0);
        write_sized(Some(&fields), &mut records);
    }
    let (count, attributes) = (messages.len() as i32, batch.attributes & LOG_APPEND_TIME);
    Ok(Batch {
        base_offset,
        max_timestamp,
        count,
        attributes,
        is_legacy: false,
        records: records.into(),
        ..*batch
    })
}

/// A compressed message's value is a set of plain ones, and its offset is that of their last.
fn unwrapped(batch: &Batch, wrapper: Message, most: usize) -> Result<Vec<Message>, Flaw> {
    let (source, mut plain) = (codec::unpack(batch.codec(), wrapper.value.unwrap_or_default())?, Vec::new());
    if source
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut plain)
        .map_err(|error| error.to_string())?
        > most
    {
        return Err("it is of an old format, and unpacks to more than --max-record-mib".into());
    }
    let (mut plain, mut messages) = (Bytes::from(plain), Vec::new());
    while !plain.is_empty() {
        let inner = Batch::split(&mut plain)?.filter(|inner| inner.is_legacy && inner.codec() == codec::NONE);
        messages.push(inner.as_ref().and_then(message).ok_or(MALFORMED)?);
    }
    // In format 1 the inner offsets are relative (KIP-31).
    if let (Some(_), Some(last)) = (wrapper.timestamp, messages.last()) {
        let base = (wrapper.offset - last.offset).max(0);
        messages.iter_mut().for_each(|message| message.offset += base);
    }
    Ok(messages)
}

fn message(batch: &Batch) -> Option<Message> {
    let mut rest = batch.records.clone();
    let (format, _attributes) = (rest.try_get_u8().ok()?, rest.try_get_u8().ok()?);
    let timestamp = if format == 0 { None } else { Some(rest.try_get_i64().ok()?) };
    let mut sized = || match usize::try_from(rest.try_get_i32().ok()?) {
        Ok(length) => (length <= rest.len()).then(|| Some(rest.split_to(length))),
        Err(_) => Some(None),
    };
    Some(Message { offset: batch.last_offset, timestamp, key: sized()?, value: sized()? })
}
