//! Schemas by id, from a registry that speaks Confluent's API.

mod api;
mod cache;
mod client;
mod login;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use self::api::{Api, Registered};
use self::cache::Cache;
use self::client::{Client, Reply};
pub use self::login::RegistryAuth;
use crate::decode::{Lookup, Schema, SchemaKey, SchemaKind, SchemaSource, Schemas};
use crate::domain::error::Result;
use crate::encode::{SchemaId, Side};
use crate::outbound::Identity;

/// For one schema with all that it refers to.
const MOST_REFERENCES: usize = 500;
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct RegistryConfig {
    /// Several nodes of one registry may be listed, with commas between them.
    pub url: String,
    pub auth: RegistryAuth,
    /// Beside the credentials, as Confluent Cloud wants them.
    pub headers: Vec<(&'static str, String)>,
    /// The authority to trust in place of the system's.
    pub ca_pem: Option<String>,
    pub identity: Option<Identity>,
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for RegistryConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RegistryConfig").field("auth", &self.auth.manner()).finish_non_exhaustive()
    }
}

/// One registry, shared by all streams of a cluster. Its look-ups block.
pub struct Registry {
    api: Api,
    cache: Cache,
}

impl Registry {
    /// Checks the settings without calling the registry. Must be called within the runtime.
    pub fn new(config: RegistryConfig, timeout: Duration) -> Result<Self> {
        Ok(Self { api: Api::new(Client::new(config, timeout)?), cache: Cache::default() })
    }

    /// Whether it answers now. It need not have the schema that is asked for.
    pub fn check(config: RegistryConfig, timeout: Duration) -> Result<()> {
        let mut client = Client::new(config, timeout)?;
        client.has_retries = false;
        let key = SchemaKey { id: SchemaId::Number(1), topic: "kafspan-check".into(), side: Side::Value };
        Api::new(client).by_id(&key).map(drop)
    }

    /// The outcome, and the size of the text behind it.
    fn load(&self, key: &SchemaKey) -> Result<(Lookup, usize)> {
        let compiled = match self.api.by_id(key)? {
            Reply::Missing => return Ok((Lookup::Unknown, 0)),
            Reply::Refused(reason) => Err(reason),
            Reply::Found(schema) if schema.has_encoding_rule() => {
                Err("a rule of its data contract encrypts or transforms whole payloads, which kafspan cannot undo".into())
            }
            Reply::Found(schema) => self.compile(schema)?,
        };
        Ok(match compiled {
            Ok((schema, size)) => (Lookup::Found(Arc::new(schema)), size),
            Err(reason) => (Lookup::Broken(reason.chars().take(300).collect::<String>().into()), 0),
        })
    }

    /// With all that it refers to. The inner error is the schema's own fault.
    fn compile(&self, mut root: Registered) -> Result<Result<(Schema, usize), String>> {
        let kind = root.schema_type.unwrap_or_default();
        root.references.take_if(|_| kind == SchemaKind::Json);
        let (mut sources, mut seen, mut missing) = (Vec::new(), HashSet::new(), None);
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
            // Of two versions under one name, Confluent's reader takes the first that it meets.
            let is_new = seen.insert(reference.name.clone());
            let reply =
                is_new.then(|| self.api.by_reference(&reference, schema.subject.as_deref())).transpose()?;
            open.push((name, schema));
            let lacks = |reason: &str| {
                format!(
                    "it refers to version {} of `{:.200}`, and {reason}",
                    reference.version, reference.subject
                )
            };
            match reply {
                Some(Reply::Found(referred)) => {
                    size += referred.schema.len();
                    open.push((reference.name, referred));
                }
                Some(Reply::Missing) => missing = Some(lacks("that is gone")),
                Some(Reply::Refused(reason)) => missing = Some(lacks(&reason)),
                None => {}
            }
        }
        Ok(Schema::compile(kind, &sources).map(|mut schema| {
            schema.missing = missing;
            (schema, size)
        }))
    }
}

impl Schemas for Registry {
    fn cached(&self, key: &SchemaKey) -> Option<Lookup> {
        self.cache.get(key)
    }

    fn fetch(&self, key: &SchemaKey) -> Result<Lookup> {
        self.cache.get_or_load(key, || self.load(key))
    }
}
