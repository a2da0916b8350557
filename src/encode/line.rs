//! The record line.

use super::{Content, Field, Origin, SchemaId, text};
use crate::domain::record::{Header, Record};

#[derive(Default)]
pub struct LineWriter {
    head: Head,
}

impl LineWriter {
    /// Appends one line. A key or value that is `None` is left out.
    #[inline]
    pub fn write(&mut self, record: &Record, key: Option<Field>, value: Option<Field>, out: &mut Vec<u8>) {
        self.head.write(record, out);
        if let Some(key) = key {
            out.extend_from_slice(br#","key":"#);
            write_field("key", key, out);
        }
        if let Some(value) = value {
            out.extend_from_slice(br#","value":"#);
            write_field("value", value, out);
        }
        out.extend_from_slice(br#","headers":["#);
        for header in record.headers {
            write_header(header, out);
        }
        text::close(b']', out);
        out.extend_from_slice(b"}\n");
    }
}

#[inline(always)]
fn write_field(name: &str, field: Field, out: &mut Vec<u8>) {
    if write_content(field.content, out) {
        write_note(name, "encoding", out);
        out.extend_from_slice(br#""base64""#);
    }
    match field.origin {
        Origin::Plain => {}
        Origin::Schema { encoding, id } => {
            write_note(name, "encoding", out);
            text::string(encoding, out);
            write_note(name, "schema_id", out);
            match *id {
                SchemaId::Number(number) => text::integer(number, out),
                SchemaId::Guid(guid) => text::quoted(guid, out),
            }
        }
        Origin::Failed(reason) => {
            write_note(name, "error", out);
            text::string(reason, out);
        }
    }
}

#[inline(always)]
fn write_note(name: &str, note: &str, out: &mut Vec<u8>) {
    for part in [",\"", name, "_", note, "\":"] {
        out.extend_from_slice(part.as_bytes());
    }
}

/// Whether it came out as base64.
#[inline(always)]
fn write_content(content: Content, out: &mut Vec<u8>) -> bool {
    match content {
        Content::Null => out.extend_from_slice(b"null"),
        Content::Json(json) => out.extend_from_slice(json),
        Content::Exact(bytes) if text::utf8(bytes, out) => {}
        Content::Exact(bytes) | Content::Base64(bytes) => {
            text::base64(bytes, out);
            return true;
        }
    }
    false
}

fn write_header(header: &Header, out: &mut Vec<u8>) {
    out.extend_from_slice(br#"{"key":"#);
    if write_content(Content::Exact(header.name), out) {
        out.extend_from_slice(br#","key_encoding":"base64""#);
    }
    out.extend_from_slice(br#","value":"#);
    if write_content(header.value.map_or(Content::Null, Content::Exact), out) {
        out.extend_from_slice(br#","encoding":"base64""#);
    }
    out.extend_from_slice(b"},");
}

/// The start of the last line, up to its timestamp. Neighbours in a log differ only in the last digits of
/// the offset and the timestamp, so the text is copied and those are written over.
#[derive(Default)]
struct Head {
    text: Vec<u8>,
    topic: String,
    /// The partition, and the offset and the timestamp without their last digits.
    shared: Option<(i32, i64, i64)>,
    offset_end: usize,
}

/// Four digits are written over.
const LAST_DIGITS: i64 = 10_000;

impl Head {
    #[inline]
    fn write(&mut self, record: &Record, out: &mut Vec<u8>) {
        let (offset @ LAST_DIGITS.., Some(timestamp @ LAST_DIGITS..)) = (record.offset, record.timestamp)
        else {
            write_head(record, out);
            return;
        };
        let shared = Some((record.partition, offset / LAST_DIGITS, timestamp / LAST_DIGITS));
        if self.shared != shared || self.topic != record.topic {
            self.text.clear();
            self.offset_end = write_head(record, &mut self.text);
            record.topic.clone_into(&mut self.topic);
            self.shared = shared;
        }
        let start = out.len();
        out.extend_from_slice(&self.text);
        for (number, end) in [(offset, self.offset_end), (timestamp, self.text.len())] {
            let last = (number % LAST_DIGITS) as u32;
            let digits = [last / 1000, last / 100 % 10, last / 10 % 10, last % 10];
            out[start + end - 4..start + end].copy_from_slice(&digits.map(|digit| b'0' + digit as u8));
        }
    }
}

/// Returns where the offset ends in `out`.
fn write_head(record: &Record, out: &mut Vec<u8>) -> usize {
    out.extend_from_slice(br#"{"topic":""#);
    out.extend_from_slice(record.topic.as_bytes());
    out.extend_from_slice(br#"","partition":"#);
    text::integer(record.partition, out);
    out.extend_from_slice(br#","offset":"#);
    text::integer(record.offset, out);
    let offset_end = out.len();
    out.extend_from_slice(br#","timestamp":"#);
    match record.timestamp {
        Some(timestamp) => text::integer(timestamp, out),
        None => out.extend_from_slice(b"null"),
    }
    offset_end
}
