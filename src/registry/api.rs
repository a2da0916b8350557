//! Which schema an id or a reference stands for, asked as Confluent's deserializers ask.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lru::LruCache;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::client::{Client, Reply};
use crate::decode::{SchemaKey, SchemaKind};
use crate::domain::error::Result;
use crate::encode::SchemaId;

const ASSOCIATION_LIFE: Duration = Duration::from_secs(60);
const MOST_ASSOCIATIONS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub schema: String,
    pub schema_type: Option<SchemaKind>,
    /// With its context, as in `:.team:orders-value`.
    pub subject: Option<String>,
    pub references: Option<VecDeque<Reference>>,
    rule_set: Option<RuleSet>,
}

#[derive(Deserialize)]
pub struct Reference {
    pub name: String,
    pub subject: String,
    pub version: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RuleSet {
    encoding_rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
struct Rule {
    disabled: Option<bool>,
}

#[derive(Deserialize)]
struct Association {
    subject: String,
}

impl Registered {
    /// Whether a rule, such as one of encryption, stands between the schema and a payload's bytes.
    pub fn has_encoding_rule(&self) -> bool {
        let mut rules = self.rule_set.iter().flat_map(|set| set.encoding_rules.iter().flatten());
        rules.any(|rule| rule.disabled != Some(true))
    }
}

pub struct Api {
    client: Client,
    /// By a topic's usual subject, the one that the registry associates with it instead.
    associations: Mutex<LruCache<String, (Instant, Option<String>)>>,
}

impl Api {
    pub fn new(client: Client) -> Self {
        Self { client, associations: Mutex::new(LruCache::sparse(MOST_ASSOCIATIONS)) }
    }

    /// Given a subject, Confluent's registry looks for the id under that name in every context, and then in the default one.
    pub fn by_id(&self, key: &SchemaKey) -> Result<Reply<Registered>> {
        let path = match key.id {
            SchemaId::Guid(guid) => return self.client.get(&format!("/schemas/guids/{guid}")),
            SchemaId::Number(id) => format!("/schemas/ids/{id}"),
        };
        let under =
            |subject: &str| self.client.get::<Registered>(&format!("{path}?subject={}", escaped(subject)));
        let usual = format!("{}-{}", key.topic, key.side.name());
        let mut reply = under(&usual)?;
        let is_its_own =
            |found: &Registered| found.subject.as_deref().is_none_or(|it| split_context(it).1 == usual);
        if !matches!(&reply, Reply::Found(found) if is_its_own(found))
            && let Some(subject) = self.association(key, &usual)?
        {
            reply = under(&subject)?;
        }
        match reply {
            // Other registries take the subject as a condition.
            Reply::Missing => self.client.get(&path),
            reply => Ok(reply),
        }
    }

    /// A subject without a context is in that of the schema that refers to it. Old records still need a version that
    /// has since been soft-deleted.
    pub fn by_reference(&self, reference: &Reference, parent: Option<&str>) -> Result<Reply<Registered>> {
        let subject = match split_context(&reference.subject) {
            ("" | ":.:", subject) => format!("{}{subject}", split_context(parent.unwrap_or_default()).0),
            _ => reference.subject.clone(),
        };
        let reply = self.client.get::<Registered>(&format!(
            "/subjects/{}/versions/{}?deleted=true",
            escaped(&subject),
            reference.version
        ))?;
        Ok(match reply {
            Reply::Found(found) => {
                Reply::Found(Registered { subject: found.subject.or(Some(subject)), ..found })
            }
            reply => reply,
        })
    }

    fn association(&self, SchemaKey { topic, side, .. }: &SchemaKey, usual: &str) -> Result<Option<String>> {
        let known = self
            .associations
            .lock()
            .unwrap()
            .get(usual)
            .filter(|(at, _)| at.elapsed() < ASSOCIATION_LIFE)
            .cloned();
        if let Some((_, subject)) = known {
            return Ok(subject);
        }
        // The `-` stands for any Kafka cluster.
        let path =
            format!("/associations/resources/-/{topic}?resourceType=topic&associationType={}", side.name());
        let subject = self.client.get_if_known::<[Association; 1]>(&path)?.map(|[only]| only.subject);
        self.associations.lock().unwrap().put(usual.to_owned(), (Instant::now(), subject.clone()));
        Ok(subject)
    }
}

/// `:.team:orders` is `:.team:` and `orders`.
fn split_context(subject: &str) -> (&str, &str) {
    let length = subject.strip_prefix(":.").and_then(|rest| rest.find(':')).map_or(0, |colon| colon + 3);
    subject.split_at(length)
}

fn escaped(subject: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(subject, RESERVED)
}
