//! The record line.

use super::{Content, Extras, Field, Origin, text};
use crate::domain::record::Record;

#[derive(Default)]
pub struct LineWriter {
    head: Head,
}

impl LineWriter {
    /// Appends one line. A key or value that is `None` is left out.
    #[inline(always)]
    pub fn write(
        &mut self,
        record: &Record,
        key: Option<Field>,
        value: Option<Field>,
        extras: Extras,
        out: &mut Vec<u8>,
    ) {
        self.head.write(record, out);
        if let Some(key) = key {
            out.extend_from_slice(br#","key":"#);
            write_field("key", key, out);
        }
        if let Some(window) = extras.window {
            write_time(r#","window_start":"#, window.start, out);
            write_time(r#","window_end":"#, window.end, out);
        }
        if let Some(value) = value {
            out.extend_from_slice(br#","value":"#);
            write_field("value", value, out);
        }
        out.extend_from_slice(br#","headers":["#);
        for (index, header) in record.headers.iter().enumerate() {
            let value = match extras.headers {
                Some(values) => (!values.is_hidden(index)).then(|| values.get(index)),
                None => Some(Field::stored(header.value)),
            };
            write_header(header.name, value, out);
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
        Origin::Schema(provenance) => {
            out.extend_from_slice(&provenance.notes);
            if !provenance.trailing.is_empty() {
                write_note(name, "trailing", out);
                text::base64(&provenance.trailing, out);
            }
        }
        Origin::Failed(reason) => {
            write_note(name, "error", out);
            text::string(reason, out);
        }
    }
}

#[inline(always)]
pub(super) fn write_note(name: &str, note: &str, out: &mut Vec<u8>) {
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

/// A value that is `None` is left out.
#[inline(always)]
fn write_header(name: &[u8], value: Option<Field>, out: &mut Vec<u8>) {
    out.extend_from_slice(br#"{"key":"#);
    if write_content(Content::Exact(name), out) {
        out.extend_from_slice(br#","key_encoding":"base64""#);
    }
    if let Some(Field { content, origin }) = value {
        out.extend_from_slice(br#","value":"#);
        if write_content(content, out) {
            out.extend_from_slice(br#","encoding":"base64""#);
        }
        if let Origin::Failed(reason) = origin {
            out.extend_from_slice(br#","error":"#);
            text::string(reason, out);
        }
    }
    out.extend_from_slice(b"},");
}

fn write_time(member: &str, time: Option<i64>, out: &mut Vec<u8>) {
    out.extend_from_slice(member.as_bytes());
    match time {
        Some(time) => text::integer(time, out),
        None => out.extend_from_slice(b"null"),
    }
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
    write_time(r#","timestamp":"#, record.timestamp, out);
    offset_end
}
