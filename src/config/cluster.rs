//! The clusters: the one that the top-level settings describe, and those of `[clusters.NAME]`.

use std::collections::BTreeMap;

use secrecy::SecretString;

use super::keys::{BROKERS, REGISTRY};
use super::layer::Scope;
use super::{Sources, kafka, plain_name};
use crate::domain::error::Result;
use crate::registry::{RegistryAuth, RegistryConfig};

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub name: String,
    /// In librdkafka's names, checked, and with `bootstrap.servers`.
    pub kafka: BTreeMap<String, SecretString>,
    pub registry: Option<RegistryConfig>,
}

pub fn all(sources: &Sources, _warnings: &mut Vec<String>) -> Result<Vec<ClusterSettings>> {
    let mut clusters = Vec::new();
    if sources.file.clusters.is_empty() || sources.top().has(BROKERS) {
        clusters.push(one("default".to_owned(), &sources.top())?);
    }
    for (name, layer) in &sources.file.clusters {
        clusters.push(one(plain_name(name)?, &sources.scope(vec![layer]))?);
    }
    Ok(clusters)
}

fn one(name: String, scope: &Scope) -> Result<ClusterSettings> {
    let mut kafka: BTreeMap<_, _> =
        kafka::properties(scope)?.into_iter().map(|(name, value)| (name, value.into_secret())).collect();
    let brokers: Vec<_> = scope.list(BROKERS)?.iter().map(|broker| broker.text().to_owned()).collect();
    kafka.entry("bootstrap.servers".to_owned()).or_insert(brokers.join(",").into());
    let registry = scope.optional(REGISTRY)?;
    let registry = registry.map(|url| RegistryConfig {
        url: url.text().to_owned(),
        auth: RegistryAuth::None,
        ca_pem: None,
    });
    Ok(ClusterSettings { name, kafka, registry })
}
