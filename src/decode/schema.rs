//! A registry's schema, compiled for decoding.

use serde::Deserialize;

use super::avro::Avro;
use super::protobuf::Protobuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum SchemaKind {
    #[default]
    Avro,
    Protobuf,
    Json,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug)]
pub struct SchemaSource {
    /// What other schemas call it. For Protobuf, the path that they import.
    pub name: String,
    pub text: String,
}

#[derive(Debug)]
pub struct Schema(pub(super) Compiled);

#[derive(Debug)]
pub(super) enum Compiled {
    Avro(Avro),
    Protobuf(Protobuf),
    /// The payload is JSON already, and is not checked against its schema.
    Json,
}

impl Schema {
    /// Compiles the last of `sources`. Each source follows those that it refers to. An error ends a sentence.
    pub fn compile(kind: SchemaKind, sources: Vec<SchemaSource>) -> Result<Self, String> {
        Ok(Self(match kind {
            SchemaKind::Avro => Compiled::Avro(Avro::parse(sources.iter().map(|source| &*source.text))?),
            SchemaKind::Protobuf => Compiled::Protobuf(Protobuf::compile(sources)?),
            SchemaKind::Json => Compiled::Json,
            SchemaKind::Other => return Err("it is neither Avro, Protobuf nor JSON Schema".into()),
        }))
    }

    /// The `value_encoding` of what it decodes.
    pub(super) fn encoding(&self) -> &'static str {
        match self.0 {
            Compiled::Avro(_) => "avro",
            Compiled::Protobuf(_) => "protobuf",
            Compiled::Json => "json",
        }
    }
}
