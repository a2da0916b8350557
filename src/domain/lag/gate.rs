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
    pub fn is_any(&self) -> bool {
        self.max_lag.is_some() || self.max_time_lag.is_some()
    }

    pub fn check(&self, lag: &GroupLag) -> Result<()> {
        if !self.is_any() {
            return Ok(());
        }
        lag.require_every_answer()?;
        let Some(Breach { fact, mend, row }) = self.breach(&lag.partitions) else { return Ok(()) };
        let cause = row.map_or_else(|| lag.detail.clone(), PartitionLag::explanation);
        let advice: Vec<_> = mend.into_iter().chain(cause.as_deref()).collect();
        let advice = if advice.is_empty() { "Let it catch up.".into() } else { advice.join(" ") };
        let detail = format!("The group `{}` {fact}. {advice}", lag.summary.group);
        Err(lag.explaining(Code::LagExceeded.because(detail)))
    }

    fn breach<'a>(&self, rows: &'a [PartitionLag]) -> Option<Breach<'a>> {
        if rows.is_empty() {
            let fact = "has no commits and no partitions, so its lag is not known".into();
            return Some(Breach { fact, mend: Some("Start its consumers."), row: None });
        }
        let undrained = || rows.iter().filter(|row| !row.drained);
        let lag = undrained().filter_map(|row| row.lag).fold(0, i64::saturating_add).unsigned_abs();
        rows.iter()
            .find_map(doubt)
            .or_else(|| {
                let most = self.max_lag.filter(|&most| lag > most)?;
                let fact = format!("is {lag} offsets behind, and `max_lag` is {most}");
                Some(Breach { fact, mend: None, row: None })
            })
            .or_else(|| undrained().find_map(|row| too_old(row, self.max_time_lag?)))
    }
}

struct Breach<'a> {
    fact: String,
    /// The cause of `row`, or else the group's, follows it.
    mend: Option<&'static str>,
    row: Option<&'a PartitionLag>,
}

/// What keeps a row's lag from telling the whole story.
fn doubt(row: &PartitionLag) -> Option<Breach<'_>> {
    let at = &row.at;
    let (fact, mend) = match row.expired {
        _ if row.ahead => ("has a lag that is not known".into(), None),
        Some(expired @ 1..) => (
            format!(
                "lost {expired} unread offsets of {at} to retention. Reset it to `earliest` to accept that"
            ),
            Some("An alert on `expires_in_ms` tells in time."),
        ),
        _ if !row.is_partial() => return None,
        _ if row.committed.is_none() => {
            (format!("has no commit on {at}, which holds records"), Some("Let it commit there."))
        }
        _ => {
            (format!("has a lag on {at} that Kafka does not tell"), Some("A share group's needs Kafka 4.2."))
        }
    };
    Some(Breach { fact, mend, row: Some(row) })
}

fn too_old(row: &PartitionLag, most: DurationText) -> Option<Breach<'_>> {
    let at = &row.at;
    let age = row.time_lag_at_most.map(|age| DurationText(Duration::from_millis(age.unsigned_abs())));
    let (fact, mend) = match age {
        None => (
            format!("has an unread record of unknown age on {at}, with no stamp or one in the future"),
            Some("Check the producer's clock, or gate on `max_lag` instead."),
        ),
        Some(age) if age <= most => return None,
        Some(age) => {
            let up_to = if row.has_holes { "up to " } else { "" };
            (format!("is {up_to}{age} behind on {at}, and `max_time_lag` is {most}"), None)
        }
    };
    Some(Breach { fact, mend, row: Some(row) })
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
            .with("cause", self.summary.cause)
            .with("lag", self.summary.lag)
            .with("time_lag_ms", self.summary.time_lag_ms)
            .with("partitions", &self.partitions)
    }
}
