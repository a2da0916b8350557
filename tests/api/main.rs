//! The HTTP API, against one real Kafka that all tests share. Run with `cargo xtask test`.

#[path = "../support/mod.rs"]
mod support;

mod harness;
