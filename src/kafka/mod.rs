//! Everything that talks to Kafka, behind owned Rust types.

mod batch;
mod cluster;
mod coordinator;
mod directory;
mod failure;
mod ffi;
mod journal;
mod membership;
mod offsets;
mod pool;
mod probe;
mod properties;
mod reader;
mod retry;
mod scan;
mod token;
mod window;

pub use cluster::Cluster;
pub use failure::topic_changed;
pub use ffi::{Properties, check_property, is_secret_property, property_names};
pub use journal::Journal;
pub use membership::{Change, CommitFailure, Membership};
pub use offsets::OffsetQuery;
pub use probe::{FirstRecord, Probe};
pub use properties::{PROTECTED_PROPERTIES, Pace};
pub use scan::{Scan, Step};
pub use token::{MSK_IAM, TOKEN_PROPERTIES};
