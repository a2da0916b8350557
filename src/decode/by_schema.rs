//! Finds the schema of a key or a value: a file's for its topic, or the registry's that it names.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::frame::Frame;
use super::payload::{PayloadDecoder, Root};
use super::schema::{Schema, SchemaFile};
use crate::domain::error::Result;
use crate::domain::record::Record;
use crate::encode::{Field, SchemaId, Side};

/// What is left of a big-endian long after five bytes that look like a prefix.
const REST_OF_A_LONG: usize = 3;

/// An id means something only within a context, which the registry tells by the topic's subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SchemaKey {
    pub id: SchemaId,
    pub topic: Arc<str>,
    pub side: Side,
}

/// A registry.
pub trait Schemas: Send + Sync {
    /// What is known without asking anyone.
    fn cached(&self, key: &SchemaKey) -> Option<Lookup>;

    /// An error means that there was no answer, and says nothing about the schema.
    fn fetch(&self, key: &SchemaKey) -> Result<Lookup>;
}

#[derive(Clone, Debug)]
pub enum Lookup {
    Found(Arc<Schema>),
    Unknown,
    /// It may exist but cannot be used, for this reason.
    Broken(Arc<str>),
}

/// Where a cluster's schemas come from.
#[derive(Clone, Default)]
pub struct Sources {
    pub registry: Option<Arc<dyn Schemas>>,
    /// The first that fits counts.
    pub files: Arc<[SchemaFile]>,
}

pub struct SchemaDecoder {
    side: Side,
    registry: Option<Arc<dyn Schemas>>,
    files: Vec<SchemaFile>,
    /// Of the last record. The next two are about it.
    topic: Arc<str>,
    file: Option<usize>,
    last: Option<(SchemaId, Arc<Schema>)>,
    /// Present if a leading zero may be chance.
    guesses: Option<Guesses>,
    /// Text in UTF-16 starts with a zero as often as not, but never with two.
    wants_two_zeros: bool,
    payloads: PayloadDecoder,
}

impl SchemaDecoder {
    /// `None` if there is no source for this side.
    pub fn new(side: Side, sources: &Sources, guessing: bool, is_text_wide: bool) -> Option<Self> {
        let files: Vec<_> = sources.files.iter().filter(|file| file.side == side).cloned().collect();
        (sources.registry.is_some() || !files.is_empty()).then(|| Self {
            side,
            registry: sources.registry.clone(),
            files,
            topic: Arc::default(),
            file: None,
            last: None,
            guesses: guessing.then(Guesses::new),
            wants_two_zeros: guessing && is_text_wide,
            payloads: PayloadDecoder::default(),
        })
    }

    #[inline]
    fn frame<'a>(&self, record: &Record<'a>, bytes: &'a [u8]) -> Option<Frame<'a>> {
        self.registry
            .as_ref()
            .and_then(|_| Frame::find(self.side, bytes, record.headers, self.guesses.is_some()))
            .filter(|frame| !self.wants_two_zeros || frame.header_rest.is_some() || bytes[1] == 0)
    }

    /// Whether these bytes of the record are to be decoded by a schema.
    #[inline]
    pub fn applies(&mut self, record: &Record, bytes: &[u8]) -> bool {
        let is_framed = self.frame(record, bytes).is_some();
        if (is_framed || !self.files.is_empty()) && *self.topic != *record.topic {
            self.file = self.files.iter().position(|file| file.topics.cover(record.topic));
            (self.topic, self.last) = (record.topic.into(), None);
        }
        is_framed || self.file.is_some()
    }

    /// Only after `applies`. The inner error is this record's alone.
    #[inline]
    pub fn decode(&mut self, record: &Record, bytes: &[u8]) -> Result<Result<Field<'_>, String>> {
        let frame = self.frame(record, bytes);
        // A bare Avro payload may start with a zero too, so under `auto` a prefix counts only if the file does not fit.
        let by_file = self
            .file
            .filter(|_| frame.is_none_or(|frame| frame.header_rest.is_none() && self.guesses.is_some()))
            .map(|file| {
                let SchemaFile { schema, root, .. } = &self.files[file];
                let decoded = self.payloads.decode(self.side, (schema, None), Root::Given(*root), bytes);
                decoded
                    .and_then(|()| self.require_whole())
                    .map_err(|fault| format!("The payload does not fit its topic's schema file: {fault}."))
            });
        let decoded = match (by_file, frame) {
            (Some(Err(misfit)), Some(frame)) => {
                self.by_registry(frame)?.map_err(|reason| format!("{misfit} {reason}"))
            }
            (None, Some(frame)) => self.by_registry(frame)?,
            (by_file, _) => by_file.expect("it applies"),
        };
        Ok(decoded.map(|()| self.payloads.field()))
    }

    /// Where nothing else shows that the schema is the right one.
    fn require_whole(&self) -> Result<(), String> {
        if self.payloads.has_trailing_bytes() { Err("bytes are left over".into()) } else { Ok(()) }
    }

    #[inline]
    fn by_registry(&mut self, frame: Frame) -> Result<Result<(), String>> {
        let Frame { id, header_rest, payload } = frame;
        if self.last.as_ref().is_none_or(|(last, _)| *last != id) {
            match self.look_up(frame)? {
                Ok(schema) => self.last = Some((id, schema)),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        let (_, schema) = self.last.as_ref().expect("it was just set");
        let decoded =
            self.payloads.decode(self.side, (schema, Some(id)), Root::Framed { header_rest }, payload);
        let may_be_a_long =
            self.guesses.is_some() && header_rest.is_none() && payload.len() == REST_OF_A_LONG;
        let decoded = decoded.and_then(|()| if may_be_a_long { self.require_whole() } else { Ok(()) });
        Ok(decoded.map_err(|fault| format!("The payload does not fit schema {id}: {fault}.")))
    }

    fn look_up(&mut self, Frame { id, header_rest, payload }: Frame) -> Result<Result<Arc<Schema>, String>> {
        let registry = self.registry.as_ref().expect("only then is there a frame");
        let key = SchemaKey { id, topic: self.topic.clone(), side: self.side };
        let guesses = self.guesses.as_mut().filter(|_| header_rest.is_none());
        let lookup = match (registry.cached(&key), guesses.map(|guesses| guesses.left_for(payload))) {
            (Some(lookup), _) => lookup,
            (None, None) => registry.fetch(&key)?,
            (None, Some(0)) => {
                return Ok(Err(format!(
                    "Schema {id} was not looked up, as too many records like this one named schemas that could not be \
                     had. Ask for a format such as `int64`, or for `registry` to look up every id."
                )));
            }
            (None, Some(left)) => {
                let lookup = registry.fetch(&key)?;
                *left -= u8::from(!matches!(lookup, Lookup::Found(_)));
                lookup
            }
        };
        Ok(match lookup {
            Lookup::Found(schema) => Ok(schema),
            Lookup::Unknown => Err(format!("The registry has no schema {id}.")),
            Lookup::Broken(reason) => Err(format!("Schema {id} cannot be used: {reason}.")),
        })
    }
}

/// Limits the look-ups that find nothing. Big-endian numbers start with a zero, and each may seem to name another
/// schema. They all have one length, so counting by length keeps them from crowding out real frames.
struct Guesses {
    left_by_length: [u8; 32],
    since: Instant,
}

impl Guesses {
    const ALLOWED: u8 = 32;
    const PERIOD: Duration = Duration::from_secs(60);

    fn new() -> Self {
        Self { left_by_length: [Self::ALLOWED; _], since: Instant::now() }
    }

    fn left_for(&mut self, payload: &[u8]) -> &mut u8 {
        if self.since.elapsed() > Self::PERIOD {
            *self = Self::new();
        }
        &mut self.left_by_length[payload.len() % self.left_by_length.len()]
    }
}
