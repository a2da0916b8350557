//! Schemas by id, from a registry that speaks Confluent's API.

mod cache;
mod client;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use secrecy::SecretString;

use self::cache::Cache;
use self::client::{Client, Reference, Registered};
use crate::decode::{Lookup, Schema, SchemaKind, SchemaSource, Schemas};
use crate::domain::error::Result;
use crate::encode::SchemaId;

/// For one schema with all that it refers to.
const MOST_REFERENCES: usize = 500;
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct RegistryConfig {
    /// Several nodes of one registry may be listed, with commas between them.
    pub url: String,
    pub auth: RegistryAuth,
    /// The authority to trust in place of the system's.
    pub ca_pem: Option<String>,
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for RegistryConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RegistryConfig").field("auth", &self.auth).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, Default)]
pub enum RegistryAuth {
    #[default]
    None,
    Basic {
        username: String,
        password: SecretString,
    },
    Bearer(SecretString),
}

/// One registry, shared by all streams of a cluster. Its look-ups block.
pub struct Registry {
    client: Client,
    cache: Cache,
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Registry").finish_non_exhaustive()
    }
}

impl Registry {
    /// Checks the settings without calling the registry.
    pub fn new(config: RegistryConfig) -> Result<Self> {
        Ok(Self { client: Client::new(config)?, cache: Cache::default() })
    }

    /// The outcome, and the size of the text behind it.
    fn load(&self, id: SchemaId) -> Result<(Lookup, usize)> {
        let Some(schema) = self.client.by_id(id)? else { return Ok((Lookup::Unknown, 0)) };
        let kind = schema.kind.unwrap_or_default();
        let sources = if kind == SchemaKind::Json { Ok(Vec::new()) } else { self.with_references(schema)? };
        let size = sources.iter().flatten().map(|source| source.text.len()).sum();
        Ok(match sources.and_then(|sources| Schema::compile(kind, sources)) {
            Ok(schema) => (Lookup::Found(Arc::new(schema)), size),
            Err(reason) => (Lookup::Broken(reason.chars().take(300).collect::<String>().into()), 0),
        })
    }

    /// Each schema once, after all that it refers to. The inner error is the schema's own fault.
    fn with_references(&self, root: Registered) -> Result<Result<Vec<SchemaSource>, String>> {
        let (mut sources, mut seen) = (Vec::new(), HashSet::<Reference>::new());
        let mut size = root.schema.len();
        let mut open = vec![(String::new(), root)];
        while let Some((name, mut schema)) = open.pop() {
            if size > MOST_BYTES || seen.len() > MOST_REFERENCES {
                let limits = format!("{} MiB or {MOST_REFERENCES} references", MOST_BYTES >> 20);
                return Ok(Err(format!("it has more than {limits}")));
            }
            let Some(reference) = schema.references.as_mut().and_then(|references| references.pop_front())
            else {
                sources.push(SchemaSource { name, text: schema.schema });
                continue;
            };
            open.push((name, schema));
            if seen.insert(reference.clone()) {
                let Some(referred) = self.client.by_reference(&reference)? else {
                    let Reference { subject, version, .. } = reference;
                    return Ok(Err(format!("it refers to version {version} of `{subject}`, which is gone")));
                };
                size += referred.schema.len();
                open.push((reference.name, referred));
            }
        }
        Ok(Ok(sources))
    }
}

impl Schemas for Registry {
    fn cached(&self, id: SchemaId) -> Option<Lookup> {
        self.cache.get(id)
    }

    fn fetch(&self, id: SchemaId) -> Result<Lookup> {
        self.cache.get_or_load(id, || self.load(id))
    }
}
