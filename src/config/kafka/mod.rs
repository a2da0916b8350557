//! Kafka client properties, in librdkafka's names.

use std::collections::BTreeMap;

use super::keys::KAFKA_CONFIG;
use super::layer::Scope;
use super::properties;
use super::value::Value;
use crate::domain::error::Result;

pub fn properties(scope: &Scope) -> Result<BTreeMap<String, Value>> {
    let from_file = scope.optional(KAFKA_CONFIG)?.as_ref().map(properties::read).transpose()?;
    let pairs = from_file.iter().flatten().chain(scope.layers.iter().flat_map(|layer| &layer.pairs));
    pairs.map(|pair| Ok((pair.name.clone(), scope.secrets.resolve(&pair.value)?))).collect()
}
