//! The clusters: the one that the top-level settings describe, and those of `[clusters.NAME]`.

use std::collections::BTreeMap;

use secrecy::SecretString;

use super::layer::Scope;
use super::{Sources, kafka, plain_name, registry};
use crate::domain::error::Result;
use crate::kafka::is_secret_property;
use crate::registry::RegistryConfig;

const DEFAULT: &str = "default";

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub name: String,
    /// In librdkafka's names, checked, and with `bootstrap.servers`.
    pub kafka: BTreeMap<String, SecretString>,
    /// The same properties with their secrets hidden.
    pub shown: BTreeMap<String, String>,
    pub registry: Option<RegistryConfig>,
}

/// Top-level settings that name brokers are a cluster of their own. Otherwise they hold for every cluster.
pub fn all(sources: &Sources, warnings: &mut Vec<String>) -> Result<Vec<ClusterSettings>> {
    let has_default = sources.file.clusters.is_empty() || kafka::names_brokers(&sources.top())?;
    let mut clusters = Vec::new();
    if has_default {
        clusters.push(one(DEFAULT.to_owned(), &sources.top(), warnings)?);
    }
    for (name, table) in &sources.file.clusters {
        let shared = vec![&sources.file.top, table, &sources.variables, &sources.flags];
        let scope = sources.scope(if has_default { vec![table] } else { shared });
        if has_default && name.text() == DEFAULT {
            return Err(name.refuse(
                "is the name of the cluster that top-level brokers make. Rename it, or drop those.",
            ));
        }
        if !kafka::names_brokers(&scope)? {
            return Err(name.refuse("needs `brokers`."));
        }
        clusters.push(one(plain_name(name)?, &scope, warnings)?);
    }
    Ok(clusters)
}

fn one(name: String, scope: &Scope, warnings: &mut Vec<String>) -> Result<ClusterSettings> {
    let (kafka, of_registry) = kafka::read(scope, warnings)?;
    Ok(ClusterSettings {
        name,
        registry: registry::read(scope, of_registry, &kafka, warnings)?,
        shown: kafka
            .iter()
            .map(|(name, value)| (name.clone(), value.shown(is_secret_property(name))))
            .collect(),
        kafka: kafka.into_iter().map(|(name, value)| (name, value.into_secret())).collect(),
    })
}

impl ClusterSettings {
    fn property(&self, name: &str) -> Option<&str> {
        self.kafka.get(name).map(secrecy::ExposeSecret::expose_secret)
    }

    /// Each as `host:port`.
    pub fn brokers(&self) -> impl Iterator<Item = &str> {
        self.property(kafka::BOOTSTRAP).unwrap_or_default().split(',')
    }

    pub fn uses_tls(&self) -> bool {
        self.property(kafka::PROTOCOL).is_some_and(|protocol| protocol.to_uppercase().contains("SSL"))
    }

    pub fn uses_sasl(&self) -> bool {
        self.property(kafka::MECHANISM).is_some()
    }
}
