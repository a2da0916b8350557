//! What Kafka's Java consumer reads from each log, and how that lies on disk.

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::logs::{CODECS, TOPICS};

/// Offset, timestamp, key, value and headers, with bytes in base64.
pub type Row = (i64, Value, Value, Value, Vec<(Value, Value)>);

/// One partition.
#[derive(Deserialize)]
pub struct Log {
    pub topic: String,
    batches: Vec<Batch>,
    committed: View,
    uncommitted: View,
}

#[derive(Deserialize)]
pub struct View {
    pub end: i64,
    records: Vec<Row>,
}

#[derive(Deserialize)]
struct Batch {
    first: i64,
    last: i64,
    format: u8,
    codec: String,
    stamps: String,
    marker: bool,
    empty: bool,
}

pub fn ask(brokers: &str, data: &Path) -> Vec<Log> {
    let arguments = [&[brokers, data.to_str().unwrap()][..], &TOPICS.map(|(topic, ..)| topic)].concat();
    super::java("Oracle.java", &arguments).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl View {
    pub fn within(&self, range: &Range<i64>) -> Vec<&Row> {
        self.records.iter().filter(|row| range.contains(&row.0)).collect()
    }

    fn has(&self, offset: i64) -> bool {
        self.records.binary_search_by_key(&offset, |row| row.0).is_ok()
    }
}

impl Log {
    pub fn view(&self, isolation: &str) -> &View {
        if isolation == "read_committed" { &self.committed } else { &self.uncommitted }
    }

    /// The offsets at which it is hard to start or stop, by kind.
    pub fn awkward_offsets(&self) -> [Vec<i64>; 4] {
        [self.within_batches(), self.aborted(), self.gaps(), self.markers()]
    }

    fn within_batches(&self) -> Vec<i64> {
        self.batches.iter().flat_map(|batch| batch.first + 1..=batch.last).collect()
    }

    fn aborted(&self) -> Vec<i64> {
        (0..self.committed.end)
            .filter(|&offset| self.uncommitted.has(offset) && !self.committed.has(offset))
            .collect()
    }

    fn gaps(&self) -> Vec<i64> {
        let markers = self.markers();
        (0..self.uncommitted.end)
            .filter(|&offset| !self.uncommitted.has(offset) && !markers.contains(&offset))
            .collect()
    }

    fn markers(&self) -> Vec<i64> {
        self.batches.iter().filter(|batch| batch.marker).map(|batch| batch.first).collect()
    }
}

/// Checks that the logs have the shapes that they were written for.
pub fn assert_all_shapes(logs: &[Log]) {
    let log = |topic: &str, partition| logs.iter().filter(|log| log.topic == topic).nth(partition).unwrap();
    for (topic, format, codecs) in
        [("librdkafka", 2, 5), ("java", 2, 5), ("format0", 0, 4), ("format1", 1, 4)]
    {
        for (partition, codec) in CODECS[..codecs].iter().enumerate() {
            let log = log(topic, partition);
            assert!(
                log.batches.iter().any(|batch| batch.format == format && batch.codec == *codec),
                "{topic} {codec}"
            );
            assert_eq!(log.gaps().is_empty(), format == 2, "{topic} {codec}");
        }
    }
    for log in [log("appended", 0), log("format1", 0), log("format1", 3)] {
        assert!(log.batches.iter().any(|batch| batch.stamps == "LogAppendTime"), "{}", log.topic);
    }
    let transactions = log("transactions", 0);
    assert!(!transactions.aborted().is_empty() && transactions.committed.end < transactions.uncommitted.end);
    let compacted = log("compacted", 0);
    assert!(!compacted.gaps().is_empty() && !compacted.markers().is_empty());
    assert!(compacted.batches.iter().any(|batch| batch.empty), "no batch was emptied");
    assert!(compacted.committed.records.iter().any(|row| row.3.is_null()), "no tombstone is left");
}
