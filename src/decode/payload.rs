//! A payload as JSON, by a schema that is at hand.

use std::sync::{Arc, LazyLock};

use regex::bytes::{Captures, Regex};
use serde::de::IgnoredAny;

use super::json::Checker;
use super::protobuf::Scratch;
use super::schema::{Compiled, Schema};
use super::wire::{Fault, Input, UNDEFINED_TYPE};
use crate::encode::{Content, Field, Origin, Provenance, SchemaId, Side};

/// Which of a schema's types a payload is.
#[derive(Clone, Copy)]
pub enum Root<'a> {
    Given(usize),
    /// For Protobuf, the path stands here, or else before the payload.
    Framed {
        header_rest: Option<&'a [u8]>,
    },
}

#[derive(Default)]
pub struct PayloadDecoder {
    scratch: Scratch,
    checker: Checker,
    json: Vec<u8>,
    provenance: Provenance,
    /// What `provenance` is about.
    described: Option<(Arc<Schema>, Option<SchemaId>, usize)>,
}

impl PayloadDecoder {
    /// `field` then gives it. An error ends a sentence.
    #[inline]
    pub fn decode(
        &mut self,
        side: Side,
        (schema, id): (&Arc<Schema>, Option<SchemaId>),
        root: Root,
        payload: &[u8],
    ) -> Result<(), String> {
        let explained = |fault: Fault| match schema.gap().filter(|_| fault == UNDEFINED_TYPE) {
            Some(gap) => format!("{fault} ({gap})"),
            None => fault.to_owned(),
        };
        self.json.clear();
        let (whole, trailing) = match &schema.compiled {
            Compiled::Json => (0, self.embed(payload)?),
            Compiled::Avro(avro) => {
                let root = if let Root::Given(root) = root { root } else { avro.root };
                avro.decode(root, payload, &mut self.json).map_err(explained)?
            }
            Compiled::Protobuf(protobuf) => {
                let mut payload = Input(payload);
                let message = match root {
                    Root::Given(message) => Ok(message),
                    Root::Framed { header_rest: Some([]) } => protobuf.message_at(&mut Input(&[0])),
                    Root::Framed { header_rest: Some(path) } => protobuf.message_at(&mut Input(path)),
                    Root::Framed { header_rest: None } => protobuf.message_at(&mut payload),
                };
                let message = message.map_err(explained)?;
                protobuf.decode(message, payload.0, &mut self.scratch, &mut self.json).map_err(explained)?;
                (message, &[][..])
            }
        };
        if !self
            .described
            .as_ref()
            .is_some_and(|last| Arc::ptr_eq(&last.0, schema) && (last.1, last.2) == (id, whole))
        {
            let (encoding, name) = match &schema.compiled {
                Compiled::Avro(avro) => ("avro", avro.name_of(whole)),
                Compiled::Protobuf(protobuf) => ("protobuf", Some(protobuf.name_of(whole))),
                Compiled::Json => ("json", None),
            };
            self.provenance.describe(side, encoding, id, name);
            self.described = Some((schema.clone(), id, whole));
        }
        self.provenance.trailing.clear();
        if !trailing.is_empty() {
            self.provenance.trailing.extend_from_slice(trailing);
        }
        Ok(())
    }

    pub fn has_trailing_bytes(&self) -> bool {
        !self.provenance.trailing.is_empty()
    }

    #[inline]
    pub fn field(&self) -> Field<'_> {
        Field { content: Content::Json(&self.json), origin: Origin::Schema(&self.provenance) }
    }

    /// Returns what follows the JSON. Confluent's reader stops after one value, and takes NaN and the infinities bare.
    fn embed<'a>(&mut self, payload: &'a [u8]) -> Result<&'a [u8], String> {
        static NOT_FINITE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?s-u)"(?:\\.|[^"\\])*"|(NaN|-?Infinity)"#).expect("valid"));
        let Err(reason) = self.checker.value(payload).map(|json| self.json.extend_from_slice(json)) else {
            return Ok(&[]);
        };
        let quoted = NOT_FINITE.replace_all(payload, |found: &Captures| match found.get(1) {
            Some(number) => [b"\"", number.as_bytes(), b"\""].concat(),
            None => found[0].to_vec(),
        });
        let mut values = serde_json::Deserializer::from_slice(&quoted).into_iter::<IgnoredAny>();
        let (first, rest) =
            quoted.split_at(values.next().and_then(Result::ok).map_or(0, |_| values.byte_offset()));
        let json = self.checker.value(first).ok().filter(|_| payload.ends_with(rest));
        self.json.extend_from_slice(
            json.ok_or_else(|| reason.trim_end_matches('.').replacen("Not", "it is not", 1))?,
        );
        Ok(&payload[payload.len() - rest.len()..])
    }
}
