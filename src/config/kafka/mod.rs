//! Kafka client properties: librdkafka's as they are, Java's translated, and none unknown.

mod brokers;
mod jaas;
mod java;
mod login;
mod stores;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::keys::{BROKERS, KAFKA_CONFIG};
use super::layer::Scope;
use super::properties;
use super::value::{Pair, Value, refuse};
use crate::domain::error::{Error, Result};
use crate::domain::near::near_names;
use crate::kafka::{PROTECTED_PROPERTIES, is_property, property_names};

pub use self::stores::{take_identity, take_trust};

pub const BOOTSTRAP: &str = "bootstrap.servers";
pub const PROTOCOL: &str = "security.protocol";
pub const MECHANISM: &str = "sasl.mechanism";
/// What Confluent's clients keep in the same file.
pub const REGISTRY_PREFIX: &str = "schema.registry.";

pub type Values = BTreeMap<String, Value>;

/// A cluster's properties. Those of its registry, which start with [`REGISTRY_PREFIX`], come second.
pub fn read(scope: &Scope, warnings: &mut Vec<String>) -> Result<(Values, Values)> {
    let mut values = Values::new();
    for pair in pairs(scope, warnings)? {
        let name = java::rename(&pair.name);
        if PROTECTED_PROPERTIES.contains(&name.trim_start_matches("topic.")) {
            let origin = &pair.value.origin;
            warnings.push(format!(
                "{origin} is ignored: kafspan sets it, to keep reads exact and groups undisturbed."
            ));
        } else if java::is_irrelevant(&name) {
            warnings.push(format!("{} is skipped: it is for Java's clients alone.", pair.value.origin));
        } else if name == jaas::PROPERTY {
            values.extend(jaas::translate(&pair.value, scope.secrets, warnings)?);
        } else if is_known(&name) {
            values.insert(name, scope.secrets.resolve(&pair.value)?);
        } else {
            return Err(unknown(&pair));
        }
    }
    let (registry, mut values): (Values, Values) =
        values.into_iter().partition(|(name, _)| name.starts_with(REGISTRY_PREFIX));
    java::translate(&mut values, warnings)?;
    stores::translate(&mut values)?;
    brokers::normalize(&mut values)?;
    login::complete(&mut values, &scope.secrets.variables, warnings)?;
    Ok((values, registry))
}

/// In rising precedence: by layer, and within one the file, then single properties, then `brokers`.
fn pairs(scope: &Scope, warnings: &mut Vec<String>) -> Result<Vec<Pair>> {
    let last_with = |key: &str| scope.layers.iter().rposition(|layer| layer.entries.contains_key(key));
    let brokers = || -> Result<Pair> {
        let brokers = scope.list(BROKERS)?;
        let first =
            brokers.first().ok_or_else(|| refuse("`brokers` is empty. Give at least one `host:port`."))?;
        let joined = brokers.iter().map(Value::text).collect::<Vec<_>>().join(",");
        Ok(Pair { name: BOOTSTRAP.to_owned(), value: first.with_text(&joined), place: String::new() })
    };
    let mut pairs = Vec::new();
    for (index, layer) in scope.layers.iter().enumerate() {
        if last_with(KAFKA_CONFIG.name) == Some(index) {
            let in_file = properties::read(&scope.one(KAFKA_CONFIG)?)?;
            warnings.extend(properties::doubts(&in_file));
            pairs.extend(in_file);
        }
        pairs.extend(layer.pairs.iter().cloned());
        if last_with(BROKERS.name) == Some(index) {
            pairs.push(brokers()?);
        }
    }
    Ok(pairs)
}

/// Whether these layers say where a cluster is.
pub fn names_brokers(scope: &Scope) -> Result<bool> {
    Ok(pairs(scope, &mut Vec::new())?.iter().any(|pair| java::rename(&pair.name) == BOOTSTRAP))
}

fn known_names() -> impl Iterator<Item = &'static str> {
    property_names().chain(java::names()).chain(stores::NAMES).chain(login::CLASSES).chain([jaas::PROPERTY])
}

fn is_known(name: &str) -> bool {
    name.starts_with(REGISTRY_PREFIX) || known_names().any(|known| known == name) || is_property(name)
}

/// What stands before an `=` may be the rest of a secret on a broken line, so it is shown only if it is like a name.
fn unknown(pair: &Pair) -> Error {
    static DOTTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z]+(\.[a-z]+)+$").expect("a valid pattern"));
    let is_near = !near_names(&pair.name, known_names()).is_empty();
    let is_jaas_option = !pair.name.contains('.') && pair.value.text().starts_with(['"', '\'']);
    if !is_jaas_option && (is_near || (DOTTED.is_match(&pair.name) && !pair.value.text().is_empty())) {
        return pair.value.refuse("is not a Kafka property.").suggesting(&pair.name, known_names());
    }
    refuse(format!(
        "{} holds something that is not a Kafka property. Write `name=value`; in a file, start a comment with `#`, \
         and end a line that goes on with `\\`.",
        pair.place
    ))
}

/// `security.protocol` in capitals.
pub fn protocol(values: &Values) -> String {
    values.get(PROTOCOL).map_or("PLAINTEXT".to_owned(), |value| value.text().trim().to_uppercase())
}
