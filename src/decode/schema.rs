//! A schema from a registry or a file, compiled for decoding.

use std::sync::Arc;

use serde::Deserialize;

use super::avro::Avro;
use super::protobuf::Protobuf;
use crate::domain::near::near_names;
use crate::domain::patterns::Patterns;
use crate::encode::Side;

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
pub struct Schema {
    pub(super) compiled: Compiled,
    /// Why a part of it could not be had. That matters only to records that hold one of that part's types.
    pub missing: Option<String>,
}

#[derive(Debug)]
pub(super) enum Compiled {
    Avro(Avro),
    Protobuf(Protobuf),
    /// The payload is JSON already, and is not checked against its schema.
    Json,
}

/// For payloads that do not name their schema.
#[derive(Clone, Debug)]
pub struct SchemaFile {
    pub topics: Patterns,
    pub side: Side,
    pub schema: Arc<Schema>,
    /// What `Schema::type_named` gave.
    pub root: usize,
}

impl Schema {
    /// Compiles the last of `sources`. Each source follows those that it refers to. An error ends a sentence.
    pub fn compile(kind: SchemaKind, sources: &[SchemaSource]) -> Result<Self, String> {
        let compiled = match kind {
            SchemaKind::Avro => Compiled::Avro(Avro::parse(sources.iter().map(|source| &*source.text))?),
            SchemaKind::Protobuf => Compiled::Protobuf(Protobuf::compile(sources)?),
            SchemaKind::Json => Compiled::Json,
            SchemaKind::Other => return Err("it is neither Avro, Protobuf nor JSON Schema".into()),
        };
        Ok(Self { compiled, missing: None })
    }

    pub fn of_descriptor_set(bytes: &[u8]) -> Result<Self, String> {
        Ok(Self { compiled: Compiled::Protobuf(Protobuf::of_descriptor_set(bytes)?), missing: None })
    }

    /// The paths that a `.proto` text imports, less those that are built in.
    pub fn imports_of(proto: &str) -> Vec<String> {
        Protobuf::imports(proto)
    }

    /// Why some of its types are not known.
    pub fn gap(&self) -> Option<&String> {
        let gap = match &self.compiled {
            Compiled::Avro(avro) => avro.gap.as_ref(),
            Compiled::Protobuf(protobuf) => protobuf.gap.as_ref(),
            Compiled::Json => None,
        };
        gap.map(|gap| self.missing.as_ref().unwrap_or(gap))
    }

    /// By its full name, or by the end of that. Without a name it is the schema's only type.
    pub fn type_named(&self, name: Option<&str>) -> Result<usize, String> {
        if let Compiled::Avro(avro) = &self.compiled {
            let listed = avro.listed();
            match name.map(str::trim) {
                _ if !avro.is_defined() => return Err("it is no Avro schema. JSON payloads need none".into()),
                Some("union") if !listed.is_empty() => return Ok(avro.root),
                None if !listed.is_empty() => {
                    return Err(format!(
                        "it is a list. Set `message` to one of {}, or to `union` if each payload starts with its branch",
                        listed.join(", ")
                    ));
                }
                _ => {}
            }
        }
        let (all, own): (Vec<_>, _) = match &self.compiled {
            Compiled::Avro(avro) => (avro.records().collect(), std::slice::from_ref(&avro.root)),
            Compiled::Protobuf(protobuf) => (protobuf.types().collect(), protobuf.top_level()),
            Compiled::Json => (Vec::new(), &[0][..]),
        };
        let name = name.map(|name| name.trim().trim_start_matches('.'));
        let mut fits: Vec<_> = match name {
            Some(name) if let Some(&(_, index)) = all.iter().find(|(full, _)| *full == name) => {
                return Ok(index);
            }
            Some(name) => all.iter().filter(|(full, _)| full.ends_with(&format!(".{name}"))).collect(),
            None if let [only] = own => return Ok(*only),
            None => all.iter().filter(|(_, index)| own.contains(index)).collect(),
        };
        fits.sort();
        match fits[..] {
            [&(_, only)] => Ok(only),
            [] => {
                let near = near_names(name.unwrap_or_default(), all.iter().map(|(full, _)| *full));
                let hint = near.first().map(|near| format!(". Did you mean `{near}`?"));
                Err(format!("it has no such message{}", hint.unwrap_or_default()))
            }
            _ => {
                let names: Vec<_> = fits.iter().take(20).map(|(full, _)| *full).collect();
                Err(format!("it has several messages. Set `message` to one of {}", names.join(", ")))
            }
        }
    }
}
