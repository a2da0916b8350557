//! Decodes payloads that name a schema.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::frame::Frame;
use super::json::Checker;
use super::protobuf::Scratch;
use super::schema::{Compiled, Schema};
use super::wire::Input;
use crate::domain::error::Result;
use crate::encode::{Content, Field, Origin, SchemaId};

/// Where schemas come from.
pub trait Schemas: Send + Sync {
    /// What is known without asking anyone.
    fn cached(&self, id: SchemaId) -> Option<Lookup>;

    /// An error means that there was no answer, and says nothing about the schema.
    fn fetch(&self, id: SchemaId) -> Result<Lookup>;
}

#[derive(Clone, Debug)]
pub enum Lookup {
    Found(Arc<Schema>),
    Unknown,
    /// It exists but cannot be used, for this reason.
    Broken(Arc<str>),
}

pub struct FramedDecoder {
    schemas: Arc<dyn Schemas>,
    last: Option<(SchemaId, Arc<Schema>)>,
    /// Present if a leading zero may be chance.
    guesses: Option<Guesses>,
    scratch: Scratch,
    json: Vec<u8>,
}

impl FramedDecoder {
    pub fn new(schemas: Arc<dyn Schemas>, guessing: bool) -> Self {
        let guesses = guessing.then(Guesses::new);
        Self { schemas, last: None, guesses, scratch: Scratch::default(), json: Vec::new() }
    }

    pub fn is_guessing(&self) -> bool {
        self.guesses.is_some()
    }

    /// The inner error is this record's alone.
    pub fn decode<'a>(
        &'a mut self,
        frame: Frame<'a>,
        checker: &'a mut Checker,
    ) -> Result<Result<Field<'a>, String>> {
        if self.last.as_ref().is_none_or(|(id, _)| *id != frame.id) {
            match self.look_up(frame)? {
                Ok(schema) => self.last = Some((frame.id, schema)),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        let (id, schema) = self.last.as_ref().expect("it was just set");
        let misfit = |fault| format!("The payload does not fit schema {id}: {fault}.");
        let out = &mut self.json;
        out.clear();
        let json = match &schema.0 {
            Compiled::Json => checker.value(frame.payload),
            Compiled::Avro(avro) => avro.decode(frame.payload, out).map(|()| &out[..]).map_err(misfit),
            Compiled::Protobuf(protobuf) => {
                let mut payload = Input(frame.payload);
                match frame.header_rest {
                    Some([]) => protobuf.message_at(&mut Input(&[0])),
                    Some(path) => protobuf.message_at(&mut Input(path)),
                    None => protobuf.message_at(&mut payload),
                }
                .and_then(|message| protobuf.decode(message, payload.0, &mut self.scratch, out))
                .map(|()| &out[..])
                .map_err(misfit)
            }
        };
        let origin = Origin::Schema { encoding: schema.encoding(), id };
        Ok(json.map(|json| Field { content: Content::Json(json), origin }))
    }

    fn look_up(&mut self, Frame { id, header_rest, payload }: Frame) -> Result<Result<Arc<Schema>, String>> {
        let guesses = self.guesses.as_mut().filter(|_| header_rest.is_none());
        let lookup = match (self.schemas.cached(id), guesses.map(|guesses| guesses.left_for(payload))) {
            (Some(lookup), _) => lookup,
            (None, None) => self.schemas.fetch(id)?,
            (None, Some(0)) => {
                return Ok(Err(format!(
                    "Schema {id} was not looked up, as too many records like this one named unknown schemas. \
                     Ask for a format such as `int64`, or for `registry` to look up every id."
                )));
            }
            (None, Some(left)) => {
                let lookup = self.schemas.fetch(id)?;
                *left -= u8::from(matches!(lookup, Lookup::Unknown));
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
