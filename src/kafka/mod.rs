//! Everything that talks to Kafka, behind owned Rust types. docs/architecture.md has the picture.

pub mod batch;
mod cluster;
mod commit_log;
mod connection;
mod error;
mod fetch;
mod groups;
mod librdkafka;
mod messages;
mod offsets;
mod probe;
mod redact;
mod retention;
mod routing;
mod scan;
mod settings;
mod transactions;

pub use cluster::{Cluster, ClusterLimits};
pub use commit_log::{CommitLog, Entry as LogEntry, OFFSETS_TOPIC};
pub use connection::{Limits, frame};
pub use error::{KafkaError, Kind, Obstacle, topic_changed};
pub use fetch::{Budget, Purpose};
pub use librdkafka::{Change, CommitFailure, Journal, Layout, Membership, Waker};
pub use offsets::OffsetQuery;
pub use probe::{FirstRecord, Probe};
pub use redact::is_secret_property;
pub use scan::{Scan, Step, unpackers};
pub use settings::{ClientSettings, MSK_IAM, PROTECTED_PROPERTIES, Properties, is_property, property_names};
