//! Decode, filter, encode: the one way from a record to its line, for every kind of stream.

use std::sync::Arc;

use super::schemas::{SchemaLoader, StreamSchemas};
use crate::decode::{Decoder, Schemas};
use crate::domain::error::{Code, Error, Result};
use crate::domain::format::Format;
use crate::domain::read_options::ReadOptions;
use crate::domain::record::Record;
use crate::encode::{Content, Field, LineWriter, Side};
use crate::filter::{Contains, Filter, KeySearch};

/// What a thread needs for the deepest filter. Unoptimised, the CEL interpreter takes tens of KiB for each level.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 32 << 20 } else { 2 << 20 };

pub struct Pipeline {
    keys: Decoder,
    values: Decoder,
    shows_key: bool,
    shows_value: bool,
    search: Search,
    lines: LineWriter,
    schemas: Option<Arc<StreamSchemas>>,
}

impl Pipeline {
    /// Refuses whatever is wrong with the options, without any I/O.
    pub fn new(options: &ReadOptions, registry: Option<Arc<SchemaLoader>>) -> Result<Self> {
        let schemas = registry.map(StreamSchemas::new);
        let for_decoder = || schemas.clone().map(|schemas| schemas as Arc<dyn Schemas>);
        let [key_format, value_format] =
            [options.key_format, options.value_format].map(Option::unwrap_or_default);
        Ok(Self {
            keys: Decoder::new(Side::Key, key_format, for_decoder())?,
            values: Decoder::new(Side::Value, value_format, for_decoder())?,
            shows_key: key_format != Format::None,
            shows_value: value_format != Format::None,
            search: Search::new(options)?,
            lines: LineWriter::default(),
            schemas,
        })
    }

    /// Appends the record's line if it matches. An error leaves `out` as it was.
    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<bool> {
        if self.search.is_empty() {
            let key = if self.shows_key { Some(self.keys.decode(record)?) } else { None };
            let value = if self.shows_value { Some(self.values.decode(record)?) } else { None };
            self.lines.write(record, key, value, out);
            return Ok(true);
        }
        let (mut key, mut value) = (Lazy::new(&mut self.keys, record), Lazy::new(&mut self.values, record));
        if !self.search.matches(record, &mut key, &mut value)? {
            return Ok(false);
        }
        self.lines.write(record, key.get_if(self.shows_key)?, value.get_if(self.shows_value)?, out);
        Ok(true)
    }

    pub fn matches(&mut self, record: &Record) -> Result<bool> {
        self.search.matches(
            record,
            &mut Lazy::new(&mut self.keys, record),
            &mut Lazy::new(&mut self.values, record),
        )
    }

    /// After a record has failed: loads the schema that it lacked, if that was why.
    pub fn load_missing_schema(&self) -> impl Future<Output = Option<Result<()>>> + use<> {
        let schemas = self.schemas.clone();
        async move { schemas?.load_missing().await }
    }

    /// The records on which the filter failed.
    pub fn filter_errors(&self) -> u64 {
        self.search.filter.as_ref().map_or(0, Filter::errors)
    }

    /// `invalid_filter`, if the filter failed on every record that it saw.
    pub fn filter_never_worked(&self) -> Option<Error> {
        self.search.filter.as_ref()?.never_worked()
    }

    /// The only partition that can hold the key, if a partitioner was named.
    pub fn key_partition(&self, partition_count: i32) -> Option<i32> {
        self.search.key.as_ref()?.partition(partition_count)
    }
}

struct Search {
    key: Option<KeySearch>,
    contains: Option<Contains>,
    filter: Option<Filter>,
}

impl Search {
    fn new(options: &ReadOptions) -> Result<Self> {
        if options.partitioner.is_some() && options.key.is_none() {
            return Err(Code::InvalidRequest
                .because("`partitioner` finds the partition of one key. Give `key` too, or leave it out."));
        }
        let key = |key| KeySearch::new(key, options.key_format.unwrap_or_default(), options.partitioner);
        Ok(Self {
            key: options.key.as_deref().map(key).transpose()?,
            contains: options.contains.as_deref().map(Contains::new),
            filter: options.filter.as_deref().map(Filter::new).transpose()?,
        })
    }

    fn is_empty(&self) -> bool {
        self.key.is_none() && self.contains.is_none() && self.filter.is_none()
    }

    /// The cheapest test comes first.
    #[inline]
    fn matches(&mut self, record: &Record, key: &mut Lazy, value: &mut Lazy) -> Result<bool> {
        if let Some(search) = &self.key
            && !search.matches(key.get()?, record.key)?
        {
            return Ok(false);
        }
        if let Some(contains) = &self.contains {
            let found = match value.verbatim().and_then(|stored| contains.in_verbatim(stored)) {
                Some(found) => found,
                None => contains.in_content(value.get()?.content),
            };
            if !found {
                return Ok(false);
            }
        }
        let Some(filter) = &mut self.filter else { return Ok(true) };
        let key = key.get_if(filter.reads("key"))?.map_or(Content::Null, |field| field.content);
        let value = value.get_if(filter.reads("value"))?.map_or(Content::Null, |field| field.content);
        filter.matches(record, key, value)
    }
}

/// A key or a value that is decoded when it is first needed, and only once.
struct Lazy<'a> {
    record: &'a Record<'a>,
    decoder: Option<&'a mut Decoder>,
    field: Option<Field<'a>>,
}

impl<'a> Lazy<'a> {
    fn new(decoder: &'a mut Decoder, record: &'a Record<'a>) -> Self {
        Self { record, decoder: Some(decoder), field: None }
    }

    fn verbatim(&self) -> Option<&'a [u8]> {
        self.decoder.as_ref()?.verbatim(self.record)
    }

    #[inline]
    fn get(&mut self) -> Result<Field<'a>> {
        if let Some(decoder) = self.decoder.take() {
            self.field = Some(decoder.decode(self.record)?);
        }
        Ok(self.field.expect("a failure to decode ends the record"))
    }

    #[inline]
    fn get_if(&mut self, needed: bool) -> Result<Option<Field<'a>>> {
        needed.then(|| self.get()).transpose()
    }
}
