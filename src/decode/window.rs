//! The window that Kafka Streams appends to a key (`WindowKeySchema`, `SessionKeySchema`).

use std::time::Duration;

use crate::domain::error::{Code, Result};
use crate::domain::format::KeyWindow;
use crate::encode::Window;

/// The year 10000. Eight bytes of text, or of most other data, are a later time than this.
const TIMES: std::ops::Range<i64> = 0..253_402_300_800_000;

#[derive(Clone, Copy)]
pub struct Windowing {
    kind: KeyWindow,
    /// A time window's key holds only its start.
    size_ms: Option<i64>,
}

impl Windowing {
    pub fn new(kind: Option<KeyWindow>, size: Option<Duration>) -> Result<Option<Self>> {
        if size.is_some() && kind.is_none_or(|kind| kind == KeyWindow::Session) {
            return Err(Code::InvalidRequest
                .because("`window_size` is that of a time window. Add `key_window=time`, or leave it out."));
        }
        let size_ms = size.map(|size| size.as_millis().try_into().unwrap_or(i64::MAX));
        Ok(kind.map(|kind| Self { kind, size_ms }))
    }

    /// The key without its window. An error is a sentence.
    pub fn split(self, key: &[u8]) -> Result<(&[u8], Window), &'static str> {
        let time = |bytes| {
            let (rest, time) = <[u8]>::split_last_chunk(bytes)?;
            Some((rest, i64::from_be_bytes(*time))).filter(|(_, time)| TIMES.contains(time))
        };
        let fixed =
            |(key, start): (_, i64)| (key, start, self.size_ms.map(|size| start.saturating_add(size)));
        let split = match self.kind {
            KeyWindow::Time => time(key).map(fixed),
            // A sequence number follows.
            KeyWindow::TimeChangelog => key.split_last_chunk::<4>().and_then(|(key, _)| time(key)).map(fixed),
            KeyWindow::Session => time(key).and_then(|(rest, start)| {
                time(rest).filter(|(_, end)| start <= *end).map(|(key, end)| (key, start, Some(end)))
            }),
        };
        let (key, start, end) = split.ok_or("The key does not end in such a window. Check `key_window`.")?;
        Ok((key, Window { start: Some(start), end }))
    }
}
