//! The first record at or after an offset: what time lag, `drained` and the search by time all ask.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};

use super::{Cluster, Pace, Scan, Step};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Result};
use crate::domain::partition::{Isolation, PerPartition};
use crate::domain::range::OnDataLoss;
use crate::domain::topic::{Log, Stamped, Topic};

/// Each holds a client and a thread.
pub(super) const MOST_PROBES_AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Probe {
    pub topic: Arc<Topic>,
    pub partition: i32,
    pub from: i64,
    /// The partition as just looked up. Nothing past its end is found.
    pub log: Log,
    /// Pass over records stamped before this.
    pub not_before: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstRecord {
    At(Stamped),
    /// Only markers, aborted records and compacted offsets are left.
    NoneLeft,
    /// None can be read yet, but an open transaction holds back the rest of the log.
    BehindTransaction,
}

impl Cluster {
    /// One answer for each probe, in their order. Probes of one partition share their fetches.
    pub async fn first_records(
        self: &Arc<Self>,
        probes: Vec<Probe>,
        isolation: Isolation,
    ) -> Vec<Result<FirstRecord>> {
        let count = probes.len();
        if count == 0 {
            return Vec::new();
        }
        let (cluster, turn) = (self.clone(), Semaphore::acquire_owned(self.probe_turns.clone()).await);
        let pace =
            if probes.iter().any(|probe| probe.not_before.is_some()) { Pace::Bulk } else { Pace::Probe };
        let (caller, answered) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let mut scan = Scan::new(cluster, pace, isolation, OnDataLoss::Skip).outliving_failures();
            let mut answers = vec![None; count];
            let outcome = run(&mut scan, &probes, isolation, &mut answers, || !caller.is_closed());
            let rest = outcome.map(|()| FirstRecord::NoneLeft);
            // Sent before the scan is dropped, which waits for the client to stop each partition.
            let _ = caller.send(answers.into_iter().map(|it| it.unwrap_or_else(|| rest.clone())).collect());
        });
        answered.await.unwrap_or_else(|_| {
            vec![Err(Code::Internal.because("A probe ended without an answer. Call again.")); count]
        })
    }
}

fn run(
    scan: &mut Scan,
    probes: &[Probe],
    isolation: Isolation,
    answers: &mut [Option<Result<FirstRecord>>],
    is_awaited: impl Fn() -> bool,
) -> Result<()> {
    let mut by_partition: PerPartition<Vec<usize>> = PerPartition::new();
    for (index, probe) in probes.iter().enumerate() {
        let from = probe.from.max(probe.log.start);
        if from >= probe.log.end {
            answers[index] = Some(Ok(FirstRecord::NoneLeft));
        } else if from >= probe.log.visible_end(isolation) {
            answers[index] = Some(Ok(FirstRecord::BehindTransaction));
        } else {
            by_partition.entry(probe.topic.partition(probe.partition)).or_default().push(index);
        }
    }
    // By lane, the probes still unanswered, with the lowest offset last.
    let mut lanes: Vec<Vec<usize>> = by_partition.into_values().collect();
    for waiting in &mut lanes {
        waiting.sort_by_key(|&index| std::cmp::Reverse(probes[index].from));
        let first = &probes[waiting[waiting.len() - 1]];
        let end = waiting.iter().map(|&index| probes[index].log.visible_end(isolation)).max();
        scan.add(&first.topic, first.partition, Cursor::new(first.from.max(first.log.start), end))?;
    }
    while !scan.is_done() {
        if !is_awaited() {
            return Err(Code::Cancelled.because("The caller left."));
        }
        scan.poll(POLL, |lane, record| {
            let waiting = &mut lanes[lane];
            let matches = |index: &mut usize| {
                let probe = &probes[*index];
                record.offset >= probe.from
                    && (probe.not_before.is_none() || record.timestamp >= probe.not_before)
            };
            while let Some(index) = waiting.pop_if(matches) {
                answers[index] =
                    Some(Ok(FirstRecord::At(Stamped { offset: record.offset, timestamp: record.timestamp })));
            }
            Ok(Step::SkipTo(waiting.last().map_or(i64::MAX, |&index| probes[index].from)))
        })?;
    }
    for (lane, error) in scan.failures() {
        lanes[*lane].drain(..).for_each(|index| answers[index] = Some(Err(error.clone())));
    }
    for index in lanes.into_iter().flatten() {
        let log = probes[index].log;
        answers[index] = (log.visible_end(isolation) < log.end).then_some(Ok(FirstRecord::BehindTransaction));
    }
    Ok(())
}
