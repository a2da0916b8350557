//! Decode, filter, encode: the one way from a record to its line, for every kind of stream.

mod search;

use std::sync::Arc;

use self::search::{Lazy, Search, Undecoded};
use super::schemas::{ClusterSchemas, StreamSchemas};
use crate::decode::{Charset, Decoder, HeaderDecoder, Schemas, Sources, Windowing};
use crate::domain::error::{Code, Error, Result};
use crate::domain::format::Format;
use crate::domain::read_options::ReadOptions;
use crate::domain::record::Record;
use crate::encode::{Extras, Field, LineWriter, Origin, Side, Window};

/// What a thread needs for the deepest filter. Unoptimised, the CEL interpreter takes tens of KiB for each level.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 32 << 20 } else { 2 << 20 };

pub struct Pipeline {
    keys: Decoder,
    values: Decoder,
    headers: Option<HeaderDecoder>,
    windowing: Option<Windowing>,
    /// It has none of those two, and no search.
    is_plain: bool,
    shows_key: bool,
    shows_value: bool,
    search: Search,
    undecoded: Undecoded,
    lines: LineWriter,
    schemas: Option<Arc<StreamSchemas>>,
}

impl Pipeline {
    /// Refuses whatever is wrong with the options, without any I/O.
    pub fn new(options: &ReadOptions, sources: &ClusterSchemas) -> Result<Self> {
        let schemas = sources.registry.clone().map(StreamSchemas::new);
        let registry = schemas.clone().map(|schemas| schemas as Arc<dyn Schemas>);
        let sources = Sources { registry, files: sources.files.clone() };
        let [key_format, value_format] =
            [options.key_format, options.value_format].map(Option::unwrap_or_default);
        let charset = options.charset.as_deref().map(Charset::named).transpose()?.flatten();
        let (search, headers) =
            (Search::new(options, charset)?, HeaderDecoder::new(options.header_formats.as_deref(), charset)?);
        let windowing = Windowing::new(options.key_window, options.window_size.map(|size| size.0))?;
        Ok(Self {
            keys: Decoder::new(Side::Key, key_format, charset, &sources)?,
            values: Decoder::new(Side::Value, value_format, charset, &sources)?,
            is_plain: search.is_empty() && headers.is_none() && windowing.is_none(),
            headers,
            windowing,
            shows_key: key_format != Format::None,
            shows_value: value_format != Format::None,
            search,
            undecoded: Undecoded::default(),
            lines: LineWriter::default(),
            schemas,
        })
    }

    /// Appends the record's line if it matches. An error leaves `out` as it was.
    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<bool> {
        if !self.is_plain {
            return self.search_and_write(record, Some(out));
        }
        let key = if self.shows_key { Some(self.keys.decode(record)?) } else { None };
        let value = if self.shows_value { Some(self.values.decode(record)?) } else { None };
        self.lines.write(record, key, value, Extras::default(), out);
        Ok(true)
    }

    pub fn matches(&mut self, record: &Record) -> Result<bool> {
        Ok(self.search.is_empty() || self.search_and_write(record, None)?)
    }

    fn search_and_write(&mut self, record: &Record, out: Option<&mut Vec<u8>>) -> Result<bool> {
        let (mut record, mut window, mut misfit) = (*record, self.windowing.map(|_| Window::default()), None);
        match self.windowing.zip(record.key).map(|(windowing, key)| windowing.split(key)) {
            Some(Ok((key, its))) => (record.key, window) = (Some(key), Some(its)),
            Some(Err(reason)) => {
                misfit = Some(Field { origin: Origin::Failed(reason), ..Field::stored(record.key) })
            }
            None => {}
        }
        let extras =
            Extras { window, headers: self.headers.as_mut().map(|headers| headers.decode(record.headers)) };
        let mut key =
            Lazy { record: &record, decoder: misfit.is_none().then_some(&mut self.keys), field: misfit };
        let mut value = Lazy { record: &record, decoder: Some(&mut self.values), field: None };
        let errors = self.search.errors();
        let is_match = self.search.matches(&record, &mut key, &mut value, extras)?;
        self.undecoded.searched += 1;
        if !is_match {
            self.undecoded.count(key.failure(), value.failure(), self.search.errors() > errors);
            return Ok(false);
        }
        if let Some(out) = out {
            self.lines.write(
                &record,
                key.get_if(self.shows_key)?,
                value.get_if(self.shows_value)?,
                extras,
                out,
            );
        }
        Ok(true)
    }

    /// After a record has failed: loads the schema that it lacked, if that was why.
    pub fn load_missing_schema(&self) -> impl Future<Output = Option<Result<()>>> + use<> {
        let schemas = self.schemas.clone();
        async move { schemas?.load_missing().await }
    }

    /// The records on which the filter failed, and those that might have matched had they been decoded.
    pub fn filter_errors(&self) -> u64 {
        self.search.errors() + self.undecoded.misses
    }

    /// `invalid_filter`, if the search could judge none of the records that it saw.
    pub fn filter_never_worked(&self) -> Option<Error> {
        let Undecoded { searched, values, first_reason, .. } = &self.undecoded;
        let all_undecoded = first_reason.as_ref().filter(|_| values == searched).map(|reason| {
            Code::InvalidFilter.because(format!(
                "The search could not see any of {searched} values, since none could be decoded. {reason} To search the \
                 stored bytes, ask for `value_format=base64`."
            ))
        });
        all_undecoded.or_else(|| self.search.filter.as_ref()?.never_worked())
    }

    /// The only partition that can hold the key, if a partitioner was named.
    pub fn key_partition(&self, partition_count: i32) -> Option<i32> {
        self.search.key.as_ref()?.partition(partition_count)
    }
}
