//! The recorder's settings.

use std::time::Duration;

use super::keys::Key;
use super::layer::Scope;
use super::value::Value;
use super::{keys, plain_name, timeout};
use crate::domain::error::Result;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct HistorySettings {
    /// `None` if nothing is recorded. The topic is kept from callers all the same, since another service may fill it.
    pub keep: Option<Duration>,
    pub topic: String,
    pub every: Duration,
}

impl HistorySettings {
    pub(super) fn read(top: &Scope, warnings: &mut Vec<String>) -> Result<Self> {
        let (topic, every) = (top.one(keys::HISTORY_TOPIC)?, top.one(keys::HISTORY_EVERY)?);
        let settings = Self {
            keep: top.optional(keys::HISTORY)?.map(|_| timeout(top, keys::HISTORY)).transpose()?,
            topic: plain_name(&topic)?,
            every: every.duration()?,
        };
        if !(SHORTEST_PAUSE..=LONGEST_PAUSE).contains(&settings.every) {
            return Err(every.refuse("must be from `100ms` to `1h`."));
        }
        if top.optional(keys::STATE_TOPIC)?.is_some_and(|state| state.text() == settings.topic) {
            return Err(topic.refuse("is the state topic too. Give each a topic of its own."));
        }
        let is_given = |value: &Value, key: &Key| key.default != Some(value.text());
        if settings.keep.is_none()
            && (is_given(&topic, keys::HISTORY_TOPIC) || is_given(&every, keys::HISTORY_EVERY))
        {
            warnings.push("No history is recorded without `--history`, such as `--history 7d`.".into());
        }
        Ok(settings)
    }
}
