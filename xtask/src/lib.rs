//! What the development tasks and the tests share: a throwaway Kafka, the service as a child process, and a
//! proxy that injects faults between them.

pub mod fetched;
pub mod install;
pub mod kafka;
pub mod ports;
pub mod process;
pub mod proxy;
pub mod python;
pub mod service;
pub mod usage;
pub mod wait;
pub mod workspace;
