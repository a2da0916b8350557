//! A choice of partitions, written `0,3,5-7`.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::error::{Code, Result};
use super::topic::Topic;

/// Partition numbers and ranges, such as `0,3,5-7`. In JSON, also a list of numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected partitions such as \"0,3,5-7\" or [0,3]")]
pub enum Selection {
    Text(String),
    One(u32),
    List(Vec<u32>),
}

impl Selection {
    /// The chosen partitions in order, each once. Fails if the topic lacks one.
    pub fn of(&self, topic: &Topic) -> Result<Vec<i32>> {
        let single = |number: &u32| *number..=*number;
        let mut spans = match self {
            Self::Text(text) => text.split(',').map(span).collect::<Result<_>>()?,
            Self::One(number) => vec![single(number)],
            Self::List(numbers) => numbers.iter().map(single).collect(),
        };
        if spans.is_empty() {
            return Err(Code::InvalidRequest
                .because("The list of partitions is empty. Leave it out to get them all."));
        }
        spans.sort_by_key(|span| *span.start());
        let mut chosen: Vec<i32> = Vec::new();
        for span in spans {
            let last = topic.require_partition((*span.end()).try_into().unwrap_or(i32::MAX))?.partition;
            let first = chosen.last().map_or(0, |taken| taken + 1).max(*span.start() as i32);
            chosen.extend(first..=last);
        }
        Ok(chosen)
    }
}

fn span(text: &str) -> Result<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => {
            Err(Code::InvalidRequest
                .because(format!("`{text}` names no partitions. Write them like 0,3,5-7.")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::topic::PartitionInfo;

    fn chosen(text: &str) -> Result<Vec<i32>, Code> {
        let info = |partition| PartitionInfo {
            partition,
            leader: None,
            leader_epoch: None,
            replicas: vec![],
            in_sync: vec![],
        };
        let topic = Topic { name: "orders".into(), id: "id".into(), partitions: (0..8).map(info).collect() };
        Selection::Text(text.into()).of(&topic).map_err(|error| error.code)
    }

    #[test]
    fn merges_overlaps_and_refuses_what_the_topic_lacks() {
        assert_eq!(chosen("5-7, 0,3,6,3"), Ok(vec![0, 3, 5, 6, 7]));
        assert_eq!(chosen("0-4000000000"), Err(Code::PartitionNotFound));
        for nonsense in ["", "7-5", "-1", "1,,2", "a"] {
            assert_eq!(chosen(nonsense), Err(Code::InvalidRequest), "{nonsense}");
        }
    }
}
