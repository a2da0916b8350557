//! The options of a member's stream.

use std::time::Duration;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Result};
use crate::domain::format::{Format, KeyWindow};
use crate::domain::group::Protocol;
use crate::domain::partition::Isolation;
use crate::domain::position::PositionText;
use crate::domain::range::{IfUncommitted, OnDataLoss};
use crate::domain::read_options::ReadOptions;

/// Bounds the member's books, which have a row for each checkpoint that waits.
const MOST_UNACKED: u64 = 1_000_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"topics": ["orders"]})))]
pub struct ConsumeOptions {
    #[schema(min_items = 1)]
    pub topics: Vec<String>,
    /// A label for the job.
    pub name: Option<String>,
    /// Which cluster; required where there are several.
    pub cluster: Option<String>,
    /// `committed`, the default, or a position that overrides stored offsets on this stream's first assignment.
    pub from: Option<PositionText>,
    pub time_format: Option<String>,
    pub time_zone: Option<String>,
    /// Where to start on a partition without a commit.
    pub if_uncommitted: Option<IfUncommitted>,
    /// Whether to fail or to skip when retention has passed the place to start from.
    pub on_data_loss: Option<OnDataLoss>,
    pub isolation: Option<Isolation>,
    /// Join although the group has members that are not kafspan's, and take partitions from them.
    pub share: Option<bool>,
    /// By default that of the group's present members, or else `eager`.
    pub protocol: Option<Protocol>,
    /// Records between checkpoints, at most; 500 by default.
    #[schema(minimum = 1, maximum = 1_000_000)]
    pub max_batch: Option<u64>,
    /// Pause, still a member, while this many records are unacknowledged; 10000 by default.
    #[schema(minimum = 1, maximum = 1_000_000)]
    pub max_unacked: Option<u64>,
    /// Leave the group when records have waited this long without any acknowledgement; `5m` by default.
    pub ack_timeout: Option<DurationText>,
    pub key_format: Option<Format>,
    pub value_format: Option<Format>,
    /// Formats for headers, such as `retries:int32,origin:int64`.
    pub header_formats: Option<String>,
    /// Take Kafka Streams' window off each key, and show it as `window_start` and `window_end`.
    pub key_window: Option<KeyWindow>,
    /// The length of a time window, whose key holds only its start. Without it, `window_end` is null.
    pub window_size: Option<DurationText>,
    /// The encoding of the records' text where it is not UTF-8, such as `latin1`.
    pub charset: Option<String>,
    /// Only records with exactly this key. Checkpoints cover the records that a filter drops.
    pub key: Option<String>,
    /// Only records whose value holds this text.
    pub contains: Option<String>,
    /// Only records for which this CEL expression is true.
    pub filter: Option<String>,
    /// Add a `plan` line, and a `progress` line every second, which keeps proxies from closing a quiet stream.
    pub events: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_batch: u64,
    pub max_unacked: u64,
    pub ack_timeout: Duration,
}

impl ConsumeOptions {
    pub(super) fn limits(&self) -> Result<Limits> {
        let count = |name: &str, given: Option<u64>, default| match given.unwrap_or(default) {
            count @ 1..=MOST_UNACKED => Ok(count),
            _ => Err(Code::InvalidRequest.because(format!("`{name}` must be from 1 to {MOST_UNACKED}."))),
        };
        let ack_timeout = self.ack_timeout.map_or(Duration::from_secs(300), |timeout| timeout.0);
        if ack_timeout.is_zero() {
            return Err(Code::InvalidRequest.because("`ack_timeout` must be more than 0, such as `5m`."));
        }
        let (max_batch, max_unacked) =
            (count("max_batch", self.max_batch, 500)?, count("max_unacked", self.max_unacked, 10_000)?);
        Ok(Limits { max_batch, max_unacked, ack_timeout })
    }

    /// The options that a member has in common with a read.
    pub(super) fn of_read(&self) -> ReadOptions {
        ReadOptions {
            isolation: self.isolation,
            if_uncommitted: self.if_uncommitted,
            on_data_loss: self.on_data_loss,
            key_format: self.key_format,
            value_format: self.value_format,
            header_formats: self.header_formats.clone(),
            key_window: self.key_window,
            window_size: self.window_size,
            charset: self.charset.clone(),
            key: self.key.clone(),
            contains: self.contains.clone(),
            filter: self.filter.clone(),
            events: self.events,
            ..ReadOptions::default()
        }
    }
}
