//! The HTTP API, against one real Kafka that all tests share. Run with `cargo xtask test`.

#[path = "../support/mod.rs"]
mod support;

mod broker_faults;
mod consume;
mod data_loss;
mod errors;
mod group_names;
mod harness;
mod jobs;
mod lag;
mod load;
mod logs;
mod look_alikes;
mod paging;
mod past;
mod positions;
mod records;
mod reference_group;
mod reset;
mod security;
mod serving;
mod slow_links;
mod smoke;
mod state_topic;
mod topics;
