//! `key`, `contains` and `filter` together, decoding no more than they need.

use crate::decode::{Charset, Decoder};
use crate::domain::error::{Code, Result};
use crate::domain::read_options::ReadOptions;
use crate::domain::record::Record;
use crate::encode::{Extras, Field, Origin, Side};
use crate::filter::{Contains, Filter, KeySearch};

/// Records that a search has dropped, though it saw only their stored bytes.
#[derive(Default)]
pub struct Undecoded {
    pub searched: u64,
    /// Apart from those that the filter has counted.
    pub misses: u64,
    pub values: u64,
    /// Of a value.
    pub first_reason: Option<String>,
}

impl Undecoded {
    #[inline]
    pub fn count(&mut self, key: Option<&str>, value: Option<&str>, is_counted: bool) {
        self.misses += u64::from(key.or(value).is_some() && !is_counted);
        if let Some(reason) = value {
            self.values += 1;
            self.first_reason.get_or_insert_with(|| reason.to_owned());
        }
    }
}

pub struct Search {
    pub key: Option<KeySearch>,
    contains: Option<Contains>,
    pub filter: Option<Filter>,
}

impl Search {
    pub fn new(options: &ReadOptions, charset: Option<Charset>) -> Result<Self> {
        if options.partitioner.is_some() && options.key.is_none() {
            return Err(Code::InvalidRequest
                .because("`partitioner` finds the partition of one key. Give `key` too, or leave it out."));
        }
        let key =
            |key| KeySearch::new(key, options.key_format.unwrap_or_default(), charset, options.partitioner);
        let filter = options.filter.as_deref().map(Filter::new).transpose()?;
        filter.iter().try_for_each(|filter| filter.fits(options, charset.is_some()))?;
        Ok(Self {
            key: options.key.as_deref().map(key).transpose()?,
            contains: options.contains.as_deref().map(Contains::new),
            filter,
        })
    }

    pub fn errors(&self) -> u64 {
        self.filter.as_ref().map_or(0, Filter::errors)
    }

    pub fn is_empty(&self) -> bool {
        self.key.is_none() && self.contains.is_none() && self.filter.is_none()
    }

    /// The cheapest test comes first.
    #[inline]
    pub fn matches(
        &mut self,
        record: &Record,
        key: &mut Lazy,
        value: &mut Lazy,
        extras: Extras,
    ) -> Result<bool> {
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
        let key = key.get_if(filter.reads(Side::Key))?.unwrap_or(Field::stored(None));
        let value = value.get_if(filter.reads(Side::Value))?.unwrap_or(Field::stored(None));
        filter.matches(record, key, value, extras)
    }
}

/// A key or a value that is decoded when it is first needed, and only once.
pub struct Lazy<'a> {
    pub record: &'a Record<'a>,
    pub decoder: Option<&'a mut Decoder>,
    pub field: Option<Field<'a>>,
}

impl<'a> Lazy<'a> {
    fn verbatim(&mut self) -> Option<&'a [u8]> {
        self.decoder.as_mut()?.verbatim(self.record)
    }

    /// Why it could not be decoded, if that was tried.
    pub fn failure(&self) -> Option<&'a str> {
        if let Origin::Failed(reason) = self.field?.origin { Some(reason) } else { None }
    }

    #[inline]
    fn get(&mut self) -> Result<Field<'a>> {
        if let Some(decoder) = self.decoder.take() {
            self.field = Some(decoder.decode(self.record)?);
        }
        Ok(self.field.expect("a failure to decode ends the record"))
    }

    #[inline]
    pub fn get_if(&mut self, needed: bool) -> Result<Option<Field<'a>>> {
        needed.then(|| self.get()).transpose()
    }
}
