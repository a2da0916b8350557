//! A group's consumption and lag over time.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::auth::{Caller, Right};
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Result};
use crate::domain::past::{Account, Jump, Point, Wanted, Window, points};
use crate::domain::time::{TimeContext, rfc3339};
use crate::service::names::no_such_group;
use crate::service::resolve::refuse_share_group;
use crate::service::{Service, now_ms, sentences};

const DEFAULT_LENGTH: i64 = 6 * 3_600_000;
/// Without a `step`, it is the first of these that gives no more than `USUAL_POINTS`, and holds two samples.
const ROUND_STEPS_IN_SECONDS: [i64; 8] = [10, 60, 300, 900, 3600, 6 * 3600, 86_400, 30 * 86_400];
const USUAL_POINTS: i64 = 1000;
const MOST_POINTS: usize = 50_000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryOptions {
    /// A time. By default six hours before `to`.
    #[param(example = "-6h")]
    pub from: Option<String>,
    /// A time. By default now.
    #[param(example = "now")]
    pub to: Option<String>,
    /// The time between two points. By default a round one that gives up to 1,000 of them.
    pub step: Option<DurationText>,
    /// How times are written: `epoch_ms`, `epoch_s`, a Java pattern or a strftime one.
    pub time_format: Option<String>,
    /// The IANA zone of times without an offset; UTC by default.
    pub time_zone: Option<String>,
    pub cluster: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "group": "billing", "from": "2026-03-01T14:04:00Z", "to": "2026-03-01T14:06:00Z", "step_ms": 60000,
    "points": [
        {"time": "2026-03-01T14:05:00Z", "consumed": 120, "lag": 40},
        {"time": "2026-03-01T14:06:00Z", "consumed": 90, "lag": 310}
    ],
    "jumps": [{
        "time": "2026-03-01T14:05:31.204Z", "known_within_ms": 0, "topic": "orders", "partition": 0, "before": 500,
        "after": 200
    }],
    "partial": false, "detail": null
})))]
pub struct GroupHistory {
    group: String,
    from: String,
    to: String,
    step_ms: i64,
    /// One for the end of each step. What is not known is null.
    points: Vec<Point>,
    /// Each time that a commit went back or was removed, by whatever tool. Oldest first.
    jumps: Vec<Jump>,
    /// Leaves out a topic that the caller may not see, the lag of a partition without a commit, or jumps after the
    /// first 10,000.
    partial: bool,
    /// Why some points are null or approximate, and the mend.
    detail: Option<String>,
}

impl HistoryOptions {
    fn window(&self, every: Duration) -> Result<Window> {
        let times = TimeContext::new(now_ms(), self.time_format.as_deref(), self.time_zone.as_deref())?;
        let to = times.parse_past(self.to.as_deref().unwrap_or("now"))?;
        let from =
            self.from.as_deref().map_or(Ok((to - DEFAULT_LENGTH).max(0)), |from| times.parse_past(from))?;
        if from >= to {
            let detail =
                format!("`from` is {}, and must be before `to`, which is {}.", rfc3339(from), rfc3339(to));
            return Err(Code::InvalidTime.because(detail));
        }
        let round = ROUND_STEPS_IN_SECONDS.map(|seconds| seconds * 1000);
        let round = round
            .into_iter()
            .find(|&step| step * USUAL_POINTS >= to - from && step as u128 >= 2 * every.as_millis());
        let round = round.unwrap_or(to - from);
        let step = self.step.map_or(round, |step| step.0.as_millis().min((to - from) as u128) as i64);
        let window = Window { from, to, step };
        if step == 0 || window.steps() > MOST_POINTS {
            let least =
                DurationText(Duration::from_millis((to - from).unsigned_abs().div_ceil(MOST_POINTS as u64)));
            return Err(Code::InvalidRequest.because(format!(
                "`step` gives over {MOST_POINTS} points. Make it at least {least}, or leave it out."
            )));
        }
        Ok(window)
    }
}

impl Service {
    pub async fn history(
        &self,
        caller: &Caller,
        group: &str,
        options: HistoryOptions,
    ) -> Result<GroupHistory> {
        caller.require_group(Right::Lag, group)?;
        let archive = self.archive(options.cluster.as_deref())?;
        let every = archive.recorded.as_ref().map_or(Duration::ZERO, |recorded| recorded.every);
        let window = options.window(every)?;
        let (present, may_see) =
            (archive.present(group, None).await?, |topic: &str| caller.may_topic(Right::Lag, topic));
        let wanted = Wanted::Topics(&may_see);
        let (exact, sampling) =
            tokio::join!(archive.exact(&present, window, wanted), archive.sampled(&present, window, wanted));
        let mut readings = Vec::new();
        let sampled = sampling.map(|sampling| {
            sampling.map(|sampling| {
                readings = sampling.readings;
                sampling.timeline
            })
        });
        let account = Account { exact, sampled };

        let hides_some = account.leaves_out() || present.commits.keys().any(|at| !wanted.includes(at));
        if present.commits.is_empty() && account.partitions().is_empty() && !hides_some {
            refuse_share_group(&archive.cluster, group).await?;
            if archive.cluster.describe_group(group).await?.is_none() {
                return Err(no_such_group(&archive.cluster, caller, group, "Check its name.").await);
            }
        }
        let (points, (jumps, has_more_jumps)) =
            (points(&account, window, wanted, &readings), account.jumps());
        let known_since = account.all_known_since(wanted);
        let what = format!("The past of `{group}` at {}", rfc3339(window.from));
        let lack = known_since
            .is_none_or(|since| since > window.from)
            .then(|| account.unavailable(&what, known_since));
        if let Some(error) = lack.as_ref().filter(|_| known_since.is_none_or(|since| since >= window.to)) {
            return Err(error.clone());
        }
        let no_lag = match &account.sampled {
            None => Some("Only the recorder knows past lag. Run kafspan with `--history 7d`.".into()),
            Some(Err(error)) => Some(format!("Past lag is not known. {error}")),
            Some(Ok(_)) if points.iter().any(|point| point.lag.is_some()) => None,
            Some(Ok(_)) => Some("No sample of the recorder has the group's lag in this window.".into()),
        };
        let exact_since = account.exact_since(wanted);
        let is_sampled =
            exact_since.is_none_or(|since| since > window.from) && readings.iter().any(Option::is_some);
        let approximate = is_sampled.then(|| {
            let until =
                exact_since.filter(|&since| since < window.to).map(|it| format!(" up to {}", rfc3339(it)));
            format!(
                "`consumed`{} is from samples, one each {}, and null in a step without one.",
                until.unwrap_or_default(),
                DurationText(every)
            )
        });
        let lacks_commits = readings.iter().skip(1).flatten().any(|reading| reading.is_partial);
        Ok(GroupHistory {
            group: group.to_owned(),
            from: rfc3339(window.from),
            to: rfc3339(window.to),
            step_ms: window.step,
            points,
            jumps,
            partial: hides_some || has_more_jumps || lacks_commits,
            detail: sentences([lack.map(|error| error.detail).or(no_lag), approximate]),
        })
    }
}
