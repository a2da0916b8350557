//! Decode, filter, encode: the one way from a record to its line, for every kind of stream.

use std::sync::Arc;

use crate::decode::decode;
use crate::domain::error::{Code, Error, Result};
use crate::domain::format::{Format, Partitioner};
use crate::domain::record::Record;
use crate::encode::LineWriter;
use crate::registry::Registry;

/// Which records a stream carries, and how it shows them.
#[derive(Clone, Debug, Default)]
pub struct RecordOptions {
    pub key_format: Format,
    pub value_format: Format,
    pub key: Option<String>,
    pub contains: Option<String>,
    pub filter: Option<String>,
    pub partitioner: Option<Partitioner>,
}

pub struct Pipeline {
    formats: [Format; 2],
    scratch: [Vec<u8>; 2],
    lines: LineWriter,
}

impl Pipeline {
    pub fn new(options: &RecordOptions, _registry: Option<Arc<Registry>>) -> Result<Self> {
        let formats = [options.key_format, options.value_format];
        let searches = options.key.is_some() || options.contains.is_some() || options.filter.is_some();
        let typed =
            |format| matches!(format, Format::Registry | Format::Int32 | Format::Int64 | Format::Uuid);
        if searches || formats.into_iter().any(typed) {
            return Err(Code::InvalidRequest.because("Searches and typed formats are not supported."));
        }
        Ok(Self { formats, scratch: Default::default(), lines: LineWriter::default() })
    }

    /// Appends the record's line if it matches. An error leaves `out` as it was.
    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<bool> {
        let [key, value] = &mut self.scratch;
        let key = decode(self.formats[0], record.key, key);
        let value = decode(self.formats[1], record.value, value);
        self.lines.write(record, key, value, out);
        Ok(true)
    }

    pub fn matches(&mut self, _record: &Record) -> Result<bool> {
        Ok(true)
    }

    /// The records on which the filter failed.
    pub fn filter_errors(&self) -> u64 {
        0
    }

    /// `invalid_filter`, if the filter failed on every record that it saw.
    pub fn filter_never_worked(&self) -> Option<Error> {
        None
    }

    /// The only partition that can hold the key, if a partitioner was named.
    pub fn key_partition(&self, _partition_count: i32) -> Option<i32> {
        None
    }
}
