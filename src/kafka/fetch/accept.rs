//! Which of the batches in one partition's answer a reader is to get.

use std::collections::HashSet;

use bytes::Bytes;
use kafka_protocol::messages::fetch_response::AbortedTransaction;

use crate::kafka::batch::{self, Batch, Flaw};

#[derive(Default)]
pub struct Accepted {
    pub batches: Vec<Batch>,
    /// The offset to fetch next.
    pub next: i64,
    /// Why the batch at `next` cannot be read.
    pub flaw: Option<Flaw>,
    /// The offset and length of the batch that follows, if the answer shows them.
    pub announced: Option<(i64, usize)>,
    /// Of the whole batches, dropped ones included.
    pub bytes: usize,
    pub largest_batch: usize,
}

/// `aborted` is empty under `read_uncommitted`.
///
/// No checksum covers a batch's base offset, and a wrong one looks like a gap that compaction left. So a batch after
/// a gap must lie below the high watermark, and every batch below the one that follows. Without a gap the high
/// watermark proves nothing: a broker notes it before it reads the log (`Partition.readRecords`).
pub fn accept(
    mut records: Bytes,
    range: std::ops::Range<i64>,
    high_watermark: i64,
    mut aborted: Vec<AbortedTransaction>,
    keeps_markers: bool,
) -> Accepted {
    aborted.sort_by_key(|transaction| std::cmp::Reverse(transaction.first_offset));
    let (mut accepted, mut aborting) =
        (Accepted { next: range.start, ..Accepted::default() }, HashSet::new());
    while accepted.next < range.end && accepted.flaw.is_none() {
        let before = records.len();
        let Some(batch) =
            Batch::split(&mut records).map_err(|flaw| accepted.flaw = Some(flaw)).ok().flatten()
        else {
            break;
        };
        accepted.bytes += before - records.len();
        accepted.largest_batch = accepted.largest_batch.max(before - records.len());

        let gap_end = batch.base_offset().filter(|&base| base > accepted.next);
        let is_overlapped =
            batch::announced(&records).is_some_and(|(following, _)| following <= batch.last_offset);
        if gap_end.is_some() && (is_overlapped || batch.last_offset >= high_watermark) {
            accepted.flaw =
                Some("its offset lies beyond the log, or beyond the batch that follows it".into());
            break;
        }
        // Fetched again at the head of an answer, it comes with the start of the batch that follows.
        let is_unchecked = records.len() < batch::PREFIX_BYTES;
        if let Some(base) = gap_end.filter(|_| is_unchecked && accepted.next > range.start) {
            accepted.announced = Some((base, before - records.len()));
            return accepted;
        }
        if let Some(base) = gap_end.filter(|&base| base >= range.end) {
            accepted.next = base;
            return accepted;
        }

        // A producer's records are aborted from its transaction's first offset until its abort marker (KIP-98).
        while let Some(transaction) =
            aborted.pop_if(|transaction| transaction.first_offset <= batch.last_offset)
        {
            aborting.insert(transaction.producer_id.0);
        }
        let is_aborted =
            batch.transactional_producer().is_some_and(|producer| match batch.is_abort_marker() {
                true => aborting.remove(&producer),
                false => aborting.contains(&producer),
            });
        if batch.last_offset >= accepted.next {
            accepted.next = batch.last_offset + 1;
            if !is_aborted && (keeps_markers || !batch.is_control()) && !batch.is_empty() {
                accepted.batches.push(batch);
            }
        }
        if is_overlapped && accepted.next < range.end {
            accepted.flaw = Some("its offset lies within the batch before it".into());
        }
    }
    accepted.announced = batch::announced(&records);
    accepted
}
