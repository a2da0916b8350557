//! What Kafka's messages have in common.

use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::StrBytes;

use crate::domain::partition::{Isolation, TopicPartition};

/// Requests list partitions under their topic. Those of one topic must be neighbours in `items`.
pub fn by_topic<'a, I, P, T>(
    items: impl IntoIterator<Item = (&'a TopicPartition, I)>,
    partition: impl Fn(i32, I) -> P,
    topic: impl Fn(TopicName, Vec<P>) -> T,
) -> Vec<T> {
    let mut topics: Vec<(&str, Vec<P>)> = Vec::new();
    for (at, item) in items {
        match topics.last_mut() {
            Some((name, partitions)) if **name == *at.topic => partitions.push(partition(at.partition, item)),
            _ => topics.push((&at.topic, vec![partition(at.partition, item)])),
        }
    }
    topics.into_iter().map(|(name, partitions)| topic(topic_name(name), partitions)).collect()
}

/// The reverse, for an answer. `partition` gives the number of one, and what is wanted of it.
pub fn by_partition<P, T>(
    topics: impl IntoIterator<Item = (TopicName, Vec<P>)>,
    partition: impl Fn(P) -> (i32, T),
) -> Vec<(TopicPartition, T)> {
    let mut rows = Vec::new();
    for (name, partitions) in topics {
        let name: std::sync::Arc<str> = name.as_str().into();
        let row = |(index, value)| (TopicPartition::new(name.clone(), index), value);
        rows.extend(partitions.into_iter().map(&partition).map(row));
    }
    rows
}

pub fn topic_name(name: &str) -> TopicName {
    StrBytes::from(name.to_owned()).into()
}

pub fn isolation_level(isolation: Isolation) -> i8 {
    (isolation == Isolation::ReadCommitted).into()
}

/// -1 stands for none.
pub fn known<N: PartialOrd + Default>(number: N) -> Option<N> {
    (number >= N::default()).then_some(number)
}

pub fn millis(duration: std::time::Duration) -> i32 {
    duration.as_millis().try_into().unwrap_or(i32::MAX)
}
