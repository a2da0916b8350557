//! kafspan streams what a Kafka consumer group has consumed, reports its lag and resets it, over HTTP.
//!
//! Imports point one way: `http` → `service` → `kafka`, `registry`, `decode`, `filter`, `encode` → `domain`.

pub mod auth;
mod blocking;
pub mod cli;
pub mod config;
pub mod decode;
pub mod domain;
pub mod encode;
pub mod filter;
pub mod http;
pub mod kafka;
pub mod outbound;
pub mod registry;
pub mod service;
pub mod telemetry;
pub mod token;
mod varint;
