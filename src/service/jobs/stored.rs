//! A job as it is kept, and the records of the state topic. Both are a stored format: every later release must
//! read them, so fields are only ever added, with defaults, unless `VERSION` goes up with a migration.

use serde::{Deserialize, Serialize};

use crate::auth::Caller;
use crate::domain::commit::Committed;
use crate::domain::error::Result;
use crate::domain::job::Job;
use crate::domain::read_options::ReadOptions;
use crate::domain::reset::StoredReset;
use crate::service::now_ms;

const VERSION: u32 = 1;
const KEY_PREFIX: &str = "kafspan/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Posted,
    OneCall,
    Member,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredJob {
    pub kind: JobKind,
    pub owner: String,
    /// When it was last stored, in epoch milliseconds.
    pub touched: i64,
    pub options: ReadOptions,
    pub job: Job,
}

impl StoredJob {
    pub fn new(kind: JobKind, caller: &Caller, job: Job, options: ReadOptions) -> Self {
        Self { kind, owner: caller.id().to_owned(), touched: now_ms(), options, job }
    }
}

/// Each kind has its own key per job, so compaction cannot let the end of a stream erase a cancellation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Job,
    Cancel,
    Ack,
    Acked,
    Claim,
    Reset,
}

/// A replica's place in the queue of those that want to write to a group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub cluster: String,
    pub group: String,
    /// In epoch milliseconds.
    pub until: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Job(Box<StoredJob>),
    Cancel {},
    /// A checkpoint for the replica that holds the member to commit.
    Ack {
        ticket: String,
        checkpoint: String,
    },
    /// That replica's answer.
    Acked {
        ticket: String,
        outcome: Result<Committed>,
    },
    Claim(Claim),
    Reset(Box<StoredReset>),
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    entry: T,
}

impl Subject {
    const ALL: [(Self, &str); 6] = [
        (Self::Job, "job"),
        (Self::Cancel, "cancel"),
        (Self::Ack, "ack"),
        (Self::Acked, "acked"),
        (Self::Claim, "claim"),
        (Self::Reset, "reset"),
    ];

    pub fn key(self, job: &str) -> String {
        format!("{KEY_PREFIX}{}/{job}", Self::ALL[self as usize].1)
    }

    /// Whether any release of kafspan wrote this key.
    pub fn is_ours(key: &[u8]) -> bool {
        key.starts_with(KEY_PREFIX.as_bytes())
    }

    pub fn parse(key: &[u8]) -> Option<(Self, &str)> {
        let (name, job) = str::from_utf8(key).ok()?.strip_prefix(KEY_PREFIX)?.split_once('/')?;
        Some((Self::ALL.into_iter().find(|(_, known)| *known == name)?.0, job))
    }
}

impl Entry {
    pub fn subject(&self) -> Subject {
        match self {
            Self::Job(_) => Subject::Job,
            Self::Cancel {} => Subject::Cancel,
            Self::Ack { .. } => Subject::Ack,
            Self::Acked { .. } => Subject::Acked,
            Self::Claim(_) => Subject::Claim,
            Self::Reset(_) => Subject::Reset,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut value = serde_json::json!(Versioned { version: VERSION, entry: self });
        // Options that a later release adds then reach an older replica only when they are used.
        if let Self::Job(stored) = self {
            value["entry"]["job"]["options"] = stored.options.to_body().into();
        }
        value.to_string().into_bytes()
    }

    /// `None` for what a later release wrote and this one cannot honour.
    pub fn decode(value: &[u8]) -> Option<Self> {
        let versioned: Versioned<Self> = serde_json::from_slice(value).ok()?;
        (versioned.version == VERSION).then_some(versioned.entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Never edit these: they are what users' topics hold.
    const VERSION_1: [(&str, &str); 6] = [
        (
            "kafspan/job/a1",
            r#"{"version":1,"entry":{"job":{"kind":"posted","owner":"anonymous","touched":1772373900000,
            "options":{"topic":"orders","reference_group":"billing","limit":5},
            "job":{"id":"a1","name":"audit","state":"failed","created":"2026-03-01T14:05:00Z","cluster":"default",
            "topic":"orders","topic_id":"Qk3vXh0aRk2m1lYb6sJ8wA","from_time":null,"to_time":null,
            "partitions":[{"partition":0,"from":2,"to":10,"position":4,"note":"clamped"}],"records":2,"scanned":2,
            "filter_errors":0,"lost":[{"partition":0,"from":0,"to":2}],"resume":null,"resume_body":null,
            "error":{"code":"kafka_timeout","detail":"Kafka sent nothing.","offset":4}}}}}"#,
        ),
        ("kafspan/cancel/a1", r#"{"version":1,"entry":{"cancel":{}}}"#),
        ("kafspan/ack/a1", r#"{"version":1,"entry":{"ack":{"ticket":"t","checkpoint":"a1-3"}}}"#),
        (
            "kafspan/acked/a1",
            r#"{"version":1,"entry":{"acked":{"ticket":"t","outcome":{"Ok":{"group":"billing",
            "offsets":[{"topic":"orders","partition":0,"offset":4}],"stale":[{"topic":"orders","partition":1}]}}}}}"#,
        ),
        (
            "kafspan/claim/a1",
            r#"{"version":1,"entry":{"claim":{"cluster":"default","group":"billing","until":1772373990000}}}"#,
        ),
        (
            "kafspan/reset/a1",
            r#"{"version":1,"entry":{"reset":{"time":1772373900000,"cluster":"default","group":"billing",
            "caller":"on-call","name":"replay","state":"unknown","replays":6,"skips":0,
            "undo":{"offsets":[{"topic":"orders","partition":0,"offset":10,"metadata":"m"}],
            "expect":[{"topic":"orders","partition":0,"offset":4}],"execute":true}}}}"#,
        ),
    ];

    #[test]
    fn records_of_version_1_open_whole() {
        for (key, value) in VERSION_1 {
            let entry = Entry::decode(value.as_bytes()).unwrap();
            assert_eq!(Subject::parse(key.as_bytes()), Some((entry.subject(), "a1")));
            assert_eq!(entry.subject().key("a1"), key);
            let json = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).unwrap();
            assert_eq!(json(&entry.encode()), json(value.as_bytes()));
        }
    }

    #[test]
    fn a_later_version_is_not_misread() {
        assert!(Entry::decode(br#"{"version":2,"entry":{"cancel":{}}}"#).is_none());
    }
}
