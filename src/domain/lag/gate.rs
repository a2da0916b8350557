//! Limits on lag, for pipelines. Whatever leaves a doubt is a breach.

use std::time::Duration;

use super::{GroupLag, PartitionLag};
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Error, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Gates {
    pub max_lag: Option<u64>,
    pub max_time_lag: Option<DurationText>,
}

impl Gates {
    pub fn check(&self, lag: &GroupLag) -> Result<()> {
        if self.max_lag.is_none() && self.max_time_lag.is_none() {
            return Ok(());
        }
        lag.require_every_answer()?;
        let Some(breach) = self.breach(&lag.partitions) else { return Ok(()) };
        Err(lag.explaining(Code::LagExceeded.because(format!("The group `{}` {breach}.", lag.summary.group))))
    }

    fn breach(&self, rows: &[PartitionLag]) -> Option<String> {
        if rows.is_empty() {
            return Some(
                "has no commits and no partitions, so its lag is not known. Start its consumers".into(),
            );
        }
        let undrained = || rows.iter().filter(|row| !row.drained);
        let lag = undrained().filter_map(|row| row.lag).fold(0, i64::saturating_add).unsigned_abs();
        rows.iter()
            .find_map(doubt)
            .or_else(|| {
                let most = self.max_lag.filter(|&most| lag > most)?;
                Some(format!("is {lag} offsets behind, and `max_lag` is {most}. Let it catch up"))
            })
            .or_else(|| undrained().find_map(|row| too_old(row, self.max_time_lag?)))
    }
}

/// What keeps a row's lag from telling the whole story.
fn doubt(row: &PartitionLag) -> Option<String> {
    let at = &row.at;
    match row.expired {
        _ if row.ahead => Some(format!("has a commit past the end of {at}. Reset it to a place in the log")),
        Some(expired @ 1..) => Some(format!(
            "lost {expired} unread offsets of {at} to retention. Reset it to `earliest` to accept that"
        )),
        _ if row.is_partial() => {
            Some(format!("has no commit on {at}, which holds records. Let it commit there"))
        }
        _ => None,
    }
}

fn too_old(row: &PartitionLag, most: DurationText) -> Option<String> {
    let at = &row.at;
    match row.time_lag_ms.map(|age| DurationText(Duration::from_millis(age.unsigned_abs()))) {
        None => Some(format!("has an unread record of unknown age on {at}. Gate on `max_lag` instead")),
        Some(age) if age > most => {
            Some(format!("is {age} behind on {at}, and `max_time_lag` is {most}. Let it catch up"))
        }
        Some(_) => None,
    }
}

impl GroupLag {
    pub fn require_every_answer(&self) -> Result<()> {
        let failed = self.partitions.iter().find_map(|row| Some((&row.at, row.error.as_ref()?)));
        let Some((at, error)) = failed else { return Ok(()) };
        let detail = format!("The lag of `{}` on {at} is not known. {error}", self.summary.group);
        Err(self.explaining(Code::KafkaUnavailable.because(detail)))
    }

    /// Adds the totals and rows behind a refusal, which saves its reader a second call.
    pub fn explaining(&self, refusal: Error) -> Error {
        refusal
            .with("group", &self.summary.group)
            .with("lag", self.summary.lag)
            .with("time_lag_ms", self.summary.time_lag_ms)
            .with("partitions", &self.partitions)
    }
}
