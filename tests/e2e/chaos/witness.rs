//! An independent client that reads every record once, and so knows what each answer should have been.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::world::{PARTITIONS, TOPICS};
use crate::support::Fixtures;

/// The key at each offset, by topic and partition.
type Logs = HashMap<(String, i32), BTreeMap<i64, String>>;

pub struct Witness(Arc<Mutex<Logs>>);

impl Witness {
    pub fn start(kafka: &Fixtures) -> Self {
        let properties =
            [("group.id", "witness"), ("enable.auto.commit", "false"), ("socket.timeout.ms", "5000")];
        let client: BaseConsumer = kafka.client(&properties).create().unwrap();
        let mut everything = TopicPartitionList::new();
        TOPICS.iter().for_each(|topic| everything.add_partition_range(topic, 0, PARTITIONS - 1));
        everything.set_all_offsets(Offset::Beginning).unwrap();
        client.assign(&everything).unwrap();

        let logs = Arc::new(Mutex::new(Logs::new()));
        let wanted = Arc::downgrade(&logs);
        thread::spawn(move || {
            while let Some(logs) = wanted.upgrade() {
                if let Some(Ok(record)) = client.poll(Duration::from_millis(200)) {
                    let key = String::from_utf8(record.key().unwrap().into()).unwrap();
                    let mut logs = logs.lock().unwrap();
                    logs.entry((record.topic().into(), record.partition()))
                        .or_default()
                        .insert(record.offset(), key);
                }
            }
        });
        Self(logs)
    }

    /// The offset after the last record that it has seen.
    pub fn end(&self, topic: &str, partition: i32) -> i64 {
        let logs = self.0.lock().unwrap();
        logs.get(&(topic.into(), partition))
            .and_then(BTreeMap::last_key_value)
            .map_or(0, |(offset, _)| offset + 1)
    }

    /// The offset and key of each record in the range, once it has read that far.
    pub fn records(&self, topic: &str, partition: i32, range: Range<i64>) -> Vec<(i64, String)> {
        if range.is_empty() {
            return Vec::new();
        }
        let caught_up = || (self.end(topic, partition) >= range.end).then_some(());
        xtask::wait::until("the witness to catch up", Duration::from_secs(180), caught_up).unwrap();
        let logs = self.0.lock().unwrap();
        logs[&(topic.into(), partition)].range(range).map(|(&offset, key)| (offset, key.clone())).collect()
    }
}
