//! Lists of offsets, as `GET …/offsets` gives them and a reset takes them.

use std::collections::btree_map::Entry;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::error::{Code, Result};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

/// A group's commit on one partition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OffsetEntry {
    pub topic: String,
    #[serde(deserialize_with = "required_number")]
    pub partition: i32,
    /// The next offset to read. Null stands for no commit, so as a target it removes the commit.
    #[serde(deserialize_with = "number")]
    #[schema(required)]
    pub offset: Option<i64>,
    /// What the consumer stored beside the offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl OffsetEntry {
    pub fn bare(at: &TopicPartition, offset: Option<i64>) -> Self {
        Self { topic: at.topic.to_string(), partition: at.partition, offset, metadata: None }
    }

    pub fn of(at: &TopicPartition, commit: Option<&Commit>) -> Self {
        let metadata = commit.map(|commit| commit.metadata.clone()).filter(|metadata| !metadata.is_empty());
        Self { metadata, ..Self::bare(at, commit.map(|commit| commit.offset)) }
    }
}

/// Entries by partition. Each comes with its number among the `places` of its source, such as "lines".
pub fn by_partition(
    entries: impl IntoIterator<Item = (usize, OffsetEntry)>,
    places: &str,
) -> Result<PerPartition<OffsetEntry>> {
    let mut known = PerPartition::new();
    for (place, entry) in entries {
        match known.entry(TopicPartition::new(entry.topic.as_str(), entry.partition)) {
            Entry::Vacant(slot) => drop(slot.insert((place, entry))),
            Entry::Occupied(first) if first.get().1 == entry => {}
            Entry::Occupied(first) => {
                return Err(Code::InvalidRequest.because(format!(
                    "The {places} {} and {place} disagree about {}. Keep one of them.",
                    first.get().0,
                    first.key()
                )));
            }
        }
    }
    Ok(known.into_iter().map(|(at, (_, entry))| (at, entry)).collect())
}

/// Takes `"5"` and `5.0` too, which scripts and data frames make of a CSV's numbers. Never a negative one.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    const LARGEST_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;
    let value = Value::deserialize(deserializer)?;
    let whole = match &value {
        Value::Null => return Ok(None),
        Value::String(digits) => digits.trim().parse().ok(),
        _ => value.as_i64().or_else(|| {
            let exact = value.as_f64().filter(|float| float.fract() == 0.0 && *float < LARGEST_EXACT_FLOAT);
            exact.map(|float| float as i64)
        }),
    };
    match whole {
        Some(0..) => Ok(whole),
        _ => Err(D::Error::custom(format!("{value} is not a whole number from 0 up"))),
    }
}

fn required_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    let partition = number(deserializer)?.and_then(|number| number.try_into().ok());
    partition.ok_or_else(|| D::Error::custom("this is not the number of a partition"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offset(fields: &str) -> serde_json::Result<Option<i64>> {
        serde_json::from_str::<OffsetEntry>(&format!(r#"{{"topic":"t","partition":"0"{fields}}}"#))
            .map(|entry| entry.offset)
    }

    #[test]
    fn only_an_explicit_null_removes_a_commit() {
        assert_eq!(offset(r#","offset":null"#).unwrap(), None);
        assert!(offset("").is_err());
        assert!(offset(r#","offset":"""#).is_err());
    }

    #[test]
    fn takes_whole_numbers_only() {
        for text in ["5", "5.0", r#""5""#] {
            assert_eq!(offset(&format!(r#","offset":{text}"#)).unwrap(), Some(5));
        }
        for text in ["-1", "5.5", "1e17", "true", "9223372036854775808"] {
            assert!(offset(&format!(r#","offset":{text}"#)).is_err(), "{text}");
        }
    }
}
