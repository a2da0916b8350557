//! A reset as it is posted, and as it stands once checked.

use std::ops::Not;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{OffsetEntry, by_partition};
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::PerPartition;
use crate::domain::position::{Position, PositionText};
use crate::domain::selection::Selection;
use crate::domain::time::TimeContext;

/// In bytes. The name goes into the log.
const LONGEST_NAME: usize = 1024;
/// Each entry of `topics` can stand for thousands of partitions.
const MOST_TOPICS: usize = 10_000;

/// Which way commits may move. A partition that would move the other way is left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Back,
    Forward,
    Any,
}

/// The target is exactly one of `to`, `shift` and `offsets`. Without `execute`, nothing changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"topics": ["orders", "refunds:0,1"], "to": "2026-03-01T14:05:00Z"})))]
pub struct ResetRequest {
    /// For `to` and `shift`: whole topics, or some partitions of one, as in `refunds:0,3-5`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topics: Option<Vec<String>>,
    /// In place of `topics`: every partition on which the group has a commit, or had one at the time of `committed:TIME`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub all_topics: bool,
    /// A position, or `current`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<PositionText>,
    /// `epoch_ms`, `epoch_s`, a Java pattern or a strftime one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_format: Option<String>,
    /// The IANA zone of a time without an offset. UTC by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// Moves each commit by this many offsets; back if negative.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift: Option<i64>,
    /// The new commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offsets: Option<Vec<OffsetEntry>>,
    /// Refuse with `offsets_changed` unless these are the commits now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Vec<OffsetEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// When executing, wait this long for the members to leave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_for_empty: Option<DurationText>,
    /// Allow a group that does not exist yet.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub create: bool,
    /// Allow a Kafka Streams app to read records again while its state stores keep what they made of them.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub keep_state: bool,
    /// What the reset is for. It goes into the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Needed to execute where several clusters are configured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(default)]
    pub execute: bool,
}

/// A checked request.
#[derive(Debug)]
pub struct Order {
    pub scope: Scope,
    pub target: Target,
    pub expect: PerPartition<OffsetEntry>,
    pub direction: Option<Direction>,
    /// Zero for a plan.
    pub patience: Duration,
    pub create: bool,
    pub keep_state: bool,
    pub name: Option<String>,
    pub execute: bool,
}

#[derive(Debug)]
pub enum Scope {
    /// Each with some of its partitions, or all.
    Topics(Vec<(Arc<str>, Option<Selection>)>),
    /// The partitions on which the group has commits.
    Committed,
}

#[derive(Debug)]
pub enum Target {
    Position(Position),
    Current,
    Shift(i64),
    Offsets(PerPartition<OffsetEntry>),
}

impl ResetRequest {
    /// Relative times count from `now_ms`, however long the reset then waits.
    pub fn checked(self, group: &str, now_ms: i64) -> Result<Order> {
        let times = TimeContext::new(now_ms, self.time_format.as_deref(), self.time_zone.as_deref())?;
        let expect = by_partition((1..).zip(self.expect.unwrap_or_default()), "`expect` entries")?;
        let target = match (self.to, self.shift, self.offsets) {
            (Some(to), None, None) if to.0.trim().eq_ignore_ascii_case("current") => Target::Current,
            (Some(to), None, None) => Target::Position(Position::parse(&to.0, &times, Some(group))?),
            (None, Some(shift), None) => Target::Shift(shift),
            // With `expect`, this is the `apply` of a plan that left everything alone.
            (None, None, Some(offsets)) if offsets.is_empty() && expect.is_empty() => {
                return Err(invalid("`offsets` is empty. List each partition's new offset."));
            }
            (None, None, Some(offsets)) => {
                Target::Offsets(by_partition((1..).zip(offsets), "`offsets` entries")?)
            }
            _ => {
                return Err(invalid(
                    "A reset has one target. Give exactly one of `to`, `shift` and `offsets`.",
                ));
            }
        };
        let scope = match (&target, self.topics, self.all_topics) {
            (Target::Offsets(offsets), None, false) => Scope::Topics(
                offsets
                    .keys()
                    .map(|at| (at.topic.clone(), Some(Selection::One(at.partition as u32))))
                    .collect(),
            ),
            (Target::Offsets(_), ..) => {
                return Err(invalid(
                    "`offsets` names its own partitions. Leave out `topics` and `all_topics`.",
                ));
            }
            (_, Some(topics), _) if topics.len() > MOST_TOPICS => {
                return Err(invalid(format!("`topics` has over {MOST_TOPICS} entries. Use `all_topics`.")));
            }
            (_, Some(topics), false) if !topics.is_empty() => {
                Scope::Topics(topics.iter().map(|it| chosen(it)).collect())
            }
            (_, None, true) => Scope::Committed,
            _ => {
                return Err(invalid(
                    "Say what to reset: either list `topics`, or set `\"all_topics\":true` for every partition on \
                     which the group has a commit.",
                ));
            }
        };
        if self.name.as_ref().is_some_and(|name| name.len() > LONGEST_NAME) {
            return Err(invalid(format!("`name` is longer than {LONGEST_NAME} bytes. Shorten it.")));
        }
        Ok(Order {
            scope,
            target,
            expect,
            direction: self.direction,
            patience: self.wait_for_empty.filter(|_| self.execute).unwrap_or_default().0,
            create: self.create,
            keep_state: self.keep_state,
            name: self.name,
            execute: self.execute,
        })
    }
}

impl Scope {
    /// The topics that the request names.
    pub fn topics(&self) -> impl Iterator<Item = &Arc<str>> {
        let chosen = if let Self::Topics(chosen) = self { &chosen[..] } else { &[] };
        chosen.iter().map(|(topic, _)| topic)
    }
}

impl Order {
    pub fn time(&self) -> Option<i64> {
        if let Target::Position(position) = &self.target { position.time() } else { None }
    }

    /// The topics, if all that it does is to remove commits.
    pub fn removals(&self) -> Option<impl Iterator<Item = &Arc<str>>> {
        let Target::Offsets(entries) = &self.target else { return None };
        let is_removal = !entries.is_empty() && entries.values().all(|entry| entry.offset.is_none());
        is_removal.then(|| entries.keys().map(|at| &at.topic))
    }

    /// The group whose commits are to be copied.
    pub fn source(&self) -> Option<&str> {
        match &self.target {
            Target::Position(Position::Group(source)) => Some(source),
            _ => None,
        }
    }
}

/// `orders` or `refunds:0,1`
fn chosen(text: &str) -> (Arc<str>, Option<Selection>) {
    match text.split_once(':') {
        Some((topic, partitions)) => (topic.trim().into(), Some(Selection::Text(partitions.to_owned()))),
        None => (text.trim().into(), None),
    }
}

fn invalid(detail: impl Into<String>) -> Error {
    Code::InvalidRequest.because(detail)
}
