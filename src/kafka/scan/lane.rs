//! One partition of a scan: what it makes of each batch and of each piece of news.

use std::ops::ControlFlow;
use std::time::Instant;

use super::{REST, Step};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::TopicPartition;
use crate::domain::record::Record;
use crate::kafka::batch;
use crate::kafka::failure::About;
use crate::kafka::ffi::{ErrorCode, Fetched, KafkaError};
use crate::kafka::reader::TopicSlot;

/// Skipping further than this is quicker by a new fetch than by passing records.
const FAR: i64 = 1000;

pub struct Lane {
    pub partition: TopicPartition,
    pub slot: TopicSlot,
    pub cursor: Cursor,
    pub fetch: Fetch,
    /// The log ended here when last fetched, and no record has come since.
    pub at_log_end: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fetch {
    Stopped,
    Running,
    /// Running, but at the wrong place.
    Astray,
    Resting(Instant),
    /// The broker has no such offset, or has rewritten the log below it.
    Refused {
        truncated: bool,
    },
}

impl Lane {
    pub fn is_held_up(&self) -> bool {
        self.at_log_end && self.cursor.is_owed()
    }

    /// Visits the records that the cursor admits, of a batch or of a lone record.
    pub fn take_records(
        &mut self,
        fetched: &Fetched,
        mut visit: impl FnMut(&Record) -> Result<Step>,
    ) -> Result<Step> {
        let (last_offset, cursor, fetch) = (fetched.offset(), &mut self.cursor, &mut self.fetch);
        if cursor.is_done() || last_offset < cursor.position() {
            return Ok(Step::Next);
        }
        self.at_log_end = false;
        let mut take = |record: &Record| {
            if cursor.admits(record.offset) {
                let step = visit(record);
                if step.is_ok() {
                    cursor.advance_to(record.offset + 1);
                }
                match step {
                    Ok(Step::Next) => {}
                    Ok(Step::SkipTo(next)) => {
                        cursor.advance_to(next);
                        if next - last_offset > FAR {
                            *fetch = Fetch::Astray;
                        }
                    }
                    stop => return ControlFlow::Break(stop),
                }
            }
            let wants_more = !cursor.is_done() && cursor.position() <= last_offset + 1;
            if wants_more { ControlFlow::Continue(()) } else { ControlFlow::Break(Ok(Step::Next)) }
        };
        let taken = match fetched.batch() {
            Some(batch) => batch::read(batch, last_offset, &self.partition, take),
            None if fetched.has_headers() => {
                Err("this build would drop its headers; please report it".into())
            }
            None => Ok(take(&Record {
                topic: &self.partition.topic,
                partition: self.partition.partition,
                offset: last_offset,
                timestamp: fetched.timestamp(),
                key: fetched.key(),
                value: fetched.value(),
                headers: &[],
            })),
        };
        taken.map_err(|flaw| self.corrupt(self.cursor.position(), &flaw))?.break_value().unwrap_or_else(
            || {
                // Compaction may have removed the batch's last records.
                self.cursor.advance_to(last_offset + 1);
                Ok(Step::Next)
            },
        )
    }

    /// Returns an error that the client recovers from by itself, in case it does not.
    pub fn take_news(&mut self, offset: i64, error: KafkaError) -> Result<Option<KafkaError>> {
        use ErrorCode::*;
        // Trouble past the end is no trouble of this read.
        if self.cursor.is_done() {
            return Ok(None);
        }
        match error.code {
            PartitionEOF => {
                self.cursor.advance_to(offset);
                self.at_log_end = true;
                if self.is_held_up() {
                    self.fetch = Fetch::Resting(Instant::now() + REST);
                }
            }
            AutoOffsetReset | OffsetOutOfRange => self.fetch = Fetch::Refused { truncated: false },
            LogTruncation => self.fetch = Fetch::Refused { truncated: true },
            BadMessage | BadCompression | InvalidMessage | NotImplemented | UnsupportedCompressionType => {
                return Err(self.corrupt(offset.max(self.cursor.position()), &error.reason));
            }
            TopicAuthorizationFailed => {
                return Err(error.explain(About::Topic { topic: &self.partition.topic, needs: "Read" }));
            }
            _ => return Ok(Some(error)),
        }
        Ok(None)
    }

    fn corrupt(&self, offset: i64, reason: &str) -> Error {
        let detail = format!(
            "The batch at offset {offset} of {} cannot be read ({reason}). Read on from a later offset.",
            self.partition
        );
        Code::CorruptRecord.because(detail).with("partition", self.partition.partition).with("offset", offset)
    }
}
