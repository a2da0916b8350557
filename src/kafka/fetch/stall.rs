//! A wait for offsets that are owed, with a reader that has nothing left to read: how long it may last, and why it did.

use std::time::Duration;

use tokio::time::Instant;

use super::partition::Partition;
use super::state::Config;
use super::{Delivery, Purpose};
use crate::domain::error::{Code, Error};
use crate::domain::partition::TopicPartition;

/// A read that only a quota holds up waits this many broker timeouts.
const QUOTA_PATIENCE: u32 = 10;

#[derive(Default)]
pub struct Stall {
    pub since: Option<Instant>,
    pub throttled_until: Option<Instant>,
    pub last_failure: Option<String>,
    /// Set while a look-up gets no answer.
    pub outage: Option<Error>,
}

impl Stall {
    pub fn deadline(&self, Config { purpose, timeout, .. }: Config) -> Option<Instant> {
        let since = self.since?;
        // A probe's caller waits for a whole answer.
        let patience = if purpose == Purpose::Probe { timeout } else { QUOTA_PATIENCE * timeout };
        let quiet_since = self.throttled_until.map_or(since, |until| until.max(since));
        Some((quiet_since + timeout).min(since + patience))
    }

    pub fn give_up(&self, partition: &mut Partition, config: Config, out: &mut Vec<Delivery>) {
        let Config { isolation, timeout, .. } = config;
        let (offset, end) = (partition.offset, partition.end.unwrap_or_default());
        // An answer from before the trouble says nothing about the log now.
        let is_answering =
            self.last_failure.is_none() && self.outage.is_none() && self.throttled_until.is_none();
        match partition
            .log
            .filter(|log| is_answering && !partition.is_troubled() && offset >= log.visible_end(isolation))
        {
            Some(log) if log.end < end => partition.lose(offset..end, end, out),
            Some(log) => partition.fail(open_transaction(&partition.at, log.last_stable, timeout), out),
            None => partition.fail(self.explain(&partition.at, timeout), out),
        }
    }

    fn explain(&self, at: &TopicPartition, timeout: Duration) -> Error {
        if self.throttled_until.is_some() && self.outage.is_none() {
            return Code::KafkaTimeout.because(format!(
                "A quota of Kafka's has kept back {at} for too long. Raise `consumer_byte_rate` for kafspan's user or \
                 client id, or read less at once, then go on with `resume`."
            ));
        }
        self.outage.clone().unwrap_or_else(|| {
            let reason = self.last_failure.as_ref().map(|failure| format!(" ({failure})")).unwrap_or_default();
            Code::KafkaTimeout.because(format!(
                "Kafka sent nothing from {at} for {timeout:?}{reason}. Check its leader, then go on with `resume`."
            ))
        })
    }
}

fn open_transaction(at: &TopicPartition, first_offset: i64, waited: Duration) -> Error {
    let detail = format!(
        "A transaction that began at offset {first_offset} of {at} is still open after {waited:?}, and the range \
         reaches past it. Go on with `resume` once it has ended, or read with isolation=read_uncommitted."
    );
    Code::OpenTransaction.because(detail).with("partition", at.partition).with("offset", first_offset)
}
