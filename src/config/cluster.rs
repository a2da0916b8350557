//! The clusters: the one that the top-level settings describe, and those of `[clusters.NAME]`.

use std::collections::BTreeMap;

use super::layer::Scope;
use super::{Sources, kafka, plain_name, registry};
use crate::decode::SchemaFile;
use crate::domain::error::Result;
use crate::kafka::{ClientSettings, Properties, is_secret_property};
use crate::registry::RegistryConfig;

const DEFAULT: &str = "default";

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub name: String,
    /// In librdkafka's names, checked, and with `bootstrap.servers`.
    pub kafka: Properties,
    /// What they mean.
    pub client: ClientSettings,
    /// The same properties with their secrets hidden.
    pub shown: BTreeMap<String, String>,
    pub registry: Option<RegistryConfig>,
    pub schemas: Vec<SchemaFile>,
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
    let properties = kafka.iter().map(|(name, value)| (name.clone(), value.clone().into_secret())).collect();
    let client = ClientSettings::new(&properties).map_err(|it| kafka[&it.property].refuse(it.complaint))?;
    Ok(ClusterSettings {
        name,
        registry: registry::read(scope, of_registry, (&kafka, client.token_issuer()), warnings)?,
        schemas: Vec::new(),
        client,
        shown: kafka
            .iter()
            .map(|(name, value)| (name.clone(), value.shown(is_secret_property(name))))
            .collect(),
        kafka: properties,
    })
}
