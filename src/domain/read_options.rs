//! The options of a read: one set for query strings, JSON bodies, stored jobs and `resume`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::duration::DurationText;
use super::format::{Format, KeyWindow, Partitioner};
use super::partition::Isolation;
use super::position::PositionText;
use super::range::{IfUncommitted, OnDataLoss, Rules};
use super::selection::Selection;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[schema(examples(json!({"topic": "orders", "reference_group": "billing"})))]
pub struct ReadOptions {
    /// The topic. Needed only where the path does not name it.
    #[param(ignore)]
    pub topic: Option<String>,
    /// A label for the job.
    pub name: Option<String>,
    /// Which cluster, where there are several.
    pub cluster: Option<String>,
    /// Never read past this group's commits. With `to` as well, the smaller end wins. If `from` or `to` is `committed` or
    /// `committed:TIME`, it only says whose commits those are.
    pub reference_group: Option<String>,
    /// The first position; `earliest` by default.
    pub from: Option<PositionText>,
    /// The position to stop before; `latest` by default.
    pub to: Option<PositionText>,
    /// How times are written: `epoch_ms`, `epoch_s`, a Java pattern or a strftime one.
    pub time_format: Option<String>,
    /// The IANA zone of times without an offset; UTC by default.
    pub time_zone: Option<String>,
    /// Where `from=group:…` starts on a partition without a commit.
    pub if_uncommitted: Option<IfUncommitted>,
    /// Where `reference_group` and `to=group:…` end on a partition without a commit. By default it gives nothing.
    pub if_end_uncommitted: Option<IfUncommitted>,
    /// Only these partitions, such as `0,3,5-7`.
    #[param(value_type = Option<String>)]
    pub partitions: Option<Selection>,
    /// At most this many record lines.
    #[schema(format = "uint64")]
    #[param(format = "uint64")]
    pub limit: Option<u64>,
    pub isolation: Option<Isolation>,
    /// Whether to fail when records of the range are gone, or to skip them and list them under `lost`.
    pub on_data_loss: Option<OnDataLoss>,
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
    /// Only records with exactly this key, as `key_format` shows it.
    pub key: Option<String>,
    /// Only records whose value holds this text.
    pub contains: Option<String>,
    /// Only records for which this CEL expression is true.
    pub filter: Option<String>,
    /// With `key`, scan only the partition that this partitioner gives the key.
    pub partitioner: Option<Partitioner>,
    /// Send one `summary` line and no records.
    pub count_only: Option<bool>,
    /// Keep streaming new records. With `reference_group`, trail that group's commits.
    pub follow: Option<bool>,
    /// Refuse if the topic is no longer the one with this id.
    pub topic_id: Option<String>,
    /// Add `plan`, `progress` and `summary` lines.
    pub events: Option<bool>,
    /// Set by `resume`: the range was planned before, so a log that has since shrunk is data loss.
    pub resumed: Option<bool>,
    /// Set by `resume`: each partition's leader epoch, such as `0=3,1=5`, by which a truncated log is noticed.
    pub leader_epochs: Option<String>,
    /// Set by the `resume` of a follower: partitions from this number on are new, and are read from their start.
    #[schema(format = "uint32")]
    #[param(format = "uint32")]
    pub known_partitions: Option<u32>,
}

impl ReadOptions {
    pub fn rules(&self) -> Rules {
        Rules {
            isolation: self.isolation.unwrap_or_default(),
            if_uncommitted: self.if_uncommitted.unwrap_or_default(),
            if_end_uncommitted: self.if_end_uncommitted.unwrap_or_default(),
            on_data_loss: self.on_data_loss.unwrap_or_default(),
        }
    }

    /// The group whose present commits no record may pass.
    pub fn bounding_group(&self) -> Option<&str> {
        let is_only_named = [&self.from, &self.to].into_iter().flatten().any(PositionText::is_committed);
        self.reference_group.as_deref().filter(|_| !is_only_named)
    }

    pub fn follows(&self) -> bool {
        self.follow == Some(true)
    }

    pub fn counts_only(&self) -> bool {
        self.count_only == Some(true)
    }

    pub fn has_events(&self) -> bool {
        self.events == Some(true)
    }

    pub fn is_resumed(&self) -> bool {
        self.resumed == Some(true)
    }

    /// The options that are set, as a JSON body.
    pub fn to_body(&self) -> Map<String, Value> {
        let Value::Object(mut body) = serde_json::json!(self) else { unreachable!("a struct is an object") };
        body.retain(|_, value| !value.is_null());
        body
    }
}
