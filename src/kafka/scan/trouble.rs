//! Why a scan does not advance. Silence is never taken for the end: Kafka is asked for the reason.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::task::JoinHandle;

use super::{Fetch, Lane, Scan};
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{Isolation, PerPartition};
use crate::domain::range::{Lost, OnDataLoss};
use crate::domain::topic::Log;
use crate::kafka::ffi::{KafkaError, has_fetched_by_name};

const INQUIRY_INTERVAL: Duration = Duration::from_secs(1);

type Findings = Result<PerPartition<Result<Log>>>;

pub struct Silence {
    /// Time spent waiting on the broker since the scan last advanced. Waiting on the caller does not count.
    waited: Duration,
    next_inquiry: Duration,
    inquiry: Option<JoinHandle<Findings>>,
    findings: Option<Findings>,
    last_failure: Option<KafkaError>,
}

impl Silence {
    pub fn new() -> Self {
        Self {
            waited: Duration::ZERO,
            next_inquiry: Duration::ZERO,
            inquiry: None,
            findings: None,
            last_failure: None,
        }
    }
}

impl Scan {
    /// Fails once records have been owed, and none has come, for the broker timeout.
    pub(super) fn mind_silence(
        &mut self,
        began: Instant,
        advanced: bool,
        failure: Option<KafkaError>,
    ) -> Result<()> {
        if advanced || !self.lanes.iter().any(|lane| lane.cursor.is_owed()) {
            self.silence = Silence::new();
            return Ok(());
        }
        self.silence.waited += began.elapsed();
        self.silence.last_failure = failure.or(self.silence.last_failure.take());
        if let Some(findings) = self.silence.inquiry.as_mut().and_then(|inquiry| inquiry.now_or_never()) {
            (self.silence.inquiry, self.silence.findings) = (None, findings.ok());
        }
        if let Some(Err(error)) = &self.silence.findings
            && matches!(error.code, Code::TopicChanged | Code::KafkaDenied)
        {
            return Err(error.clone());
        }
        let interval = INQUIRY_INTERVAL.min(self.cluster.timeout / 2);
        if self.silence.inquiry.is_none() && self.silence.waited >= self.silence.next_inquiry + interval {
            self.silence.next_inquiry = self.silence.waited;
            self.silence.inquiry = Some(self.runtime.spawn(self.inquire(|lane| lane.cursor.is_owed())));
        }
        if self.silence.waited < self.cluster.timeout {
            return Ok(());
        }
        let silence = std::mem::replace(&mut self.silence, Silence::new());
        let logs = silence.findings.unwrap_or(Ok(PerPartition::new()))?;
        for index in 0..self.lanes.len() {
            let lane = &self.lanes[index];
            let Some(end) = lane.cursor.end().filter(|_| lane.cursor.is_owed()) else { continue };
            match logs.get(&lane.partition).cloned().transpose()? {
                Some(log) if log.end < end => self.lose(index, lane.cursor.position(), end, end)?,
                Some(log) if log.stable < end && self.isolation == Isolation::ReadCommitted => {
                    return Err(open_transaction(lane, log.stable, self.cluster.timeout));
                }
                _ => {
                    let reason =
                        silence.last_failure.map(|failure| format!(" ({failure})")).unwrap_or_default();
                    return Err(Code::KafkaTimeout.because(format!(
                        "Kafka sent nothing from {} for {:?}{reason}. Check its leader, then go on with `resume`.",
                        lane.partition, self.cluster.timeout
                    )));
                }
            }
        }
        Ok(())
    }

    /// Before a read is called whole. An old broker serves a topic that was deleted and made again without a word.
    pub fn confirm_topics(&self) -> Result<()> {
        if has_fetched_by_name() { self.runtime.block_on(self.inquire(|_| true)).map(drop) } else { Ok(()) }
    }

    /// Finds out what became of the offsets that the broker refused.
    pub(super) fn recover_refused(&mut self) -> Result<()> {
        let is_refused = |lane: &Lane| matches!(lane.fetch, Fetch::Refused { .. });
        if !self.lanes.iter().any(is_refused) {
            return Ok(());
        }
        let logs = self.runtime.block_on(self.inquire(is_refused))?;
        for index in 0..self.lanes.len() {
            let lane = &mut self.lanes[index];
            let Fetch::Refused { truncated } = lane.fetch else { continue };
            lane.fetch = Fetch::Resting(Instant::now() + super::REST);
            let (log, position, end) =
                (logs[&lane.partition].clone()?, lane.cursor.position(), lane.cursor.end());
            if let Some(lost) = Lost::below(log.start, lane.partition.partition, position, end) {
                self.lose(index, lost.from, lost.to, lost.to)?;
            } else if truncated || position > log.end {
                // What now lies at these offsets is not what was asked for.
                let cut = log.end.min(position);
                match end {
                    Some(end) => self.lose(index, position, end, end)?,
                    None => self.lose(index, cut, position, cut)?,
                }
            }
        }
        Ok(())
    }

    fn lose(&mut self, index: usize, from: i64, to: i64, resume_at: i64) -> Result<()> {
        let lane = &mut self.lanes[index];
        let lost = Lost { partition: lane.partition.partition, from, to };
        if self.on_data_loss == OnDataLoss::Fail {
            return Err(Lost::error(&lane.partition.topic, &[lost]));
        }
        lane.cursor.jump_to(resume_at);
        self.lost.push(lost);
        Ok(())
    }

    /// The logs of some lanes as they are now, provided that their topics are still the same ones.
    fn inquire<F: Fn(&Lane) -> bool>(&self, wanted: F) -> impl Future<Output = Findings> + Send + use<F> {
        let lanes = || self.lanes.iter().filter(|lane| wanted(lane));
        let topic_of = |lane: &Lane| self.reader.as_ref().map(|reader| reader.topic(lane.slot).clone());
        let topics: BTreeMap<Arc<str>, _> =
            lanes().filter_map(topic_of).map(|it| (it.name.clone(), it)).collect();
        let partitions: Vec<_> = lanes().map(|lane| lane.partition.clone()).collect();
        let cluster = self.cluster.clone();
        async move {
            let logs = cluster.logs(&partitions).await?;
            for topic in topics.values() {
                cluster.same_topic(&topic.name, &topic.id).await?;
            }
            Ok(logs)
        }
    }
}

fn open_transaction(lane: &Lane, first_offset: i64, waited: Duration) -> Error {
    let detail = format!(
        "A transaction that began at offset {first_offset} of {} is still open after {waited:?}, and the range \
         reaches past it. Go on with `resume` once it has ended, or read with isolation=read_uncommitted.",
        lane.partition
    );
    Code::OpenTransaction
        .because(detail)
        .with("partition", lane.partition.partition)
        .with("offset", first_offset)
}
